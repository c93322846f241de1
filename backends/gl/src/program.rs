//! Compiling and linking programs, and the cache of their binaries.

use crate::context::no_name;
use crate::convert;
use crate::functions::Functions;
use glow::HasContext;
use rhi_core::backend::{Capabilities, Settings};
use rhi_core::{Feature, Result, Stage, error};
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The format and the bytes of each binary, by the hash of its source.
type Binaries = BTreeMap<u64, (u32, Vec<u8>)>;

pub(crate) struct Programs {
    is_caching: bool,
    loaded: Binaries,
    live: HashMap<glow::Program, u64>,
}

impl Programs {
    pub fn new(capabilities: &Capabilities, settings: &Settings) -> Self {
        let is_caching = capabilities.features.contains(Feature::PipelineCache);
        let loaded = postcard::from_bytes(settings.pipeline_cache(&capabilities.adapter))
            .ok()
            .filter(|_| is_caching);
        Self {
            is_caching,
            loaded: loaded.unwrap_or_default(),
            live: HashMap::new(),
        }
    }

    pub fn create(&mut self, gl: &Functions, sources: &[(Stage, String)]) -> Result<glow::Program> {
        let key = BuildHasherDefault::<DefaultHasher>::new().hash_one(sources);
        let program = self
            .restore(gl, key)
            .map_or_else(|| link(gl, sources, self.is_caching), Ok)?;
        self.live.insert(program, key);
        Ok(program)
    }

    fn restore(&mut self, gl: &Functions, key: u64) -> Option<glow::Program> {
        let (format, buffer) = self.loaded.get(&key).cloned()?;
        // SAFETY: the contract; the core has checked that the cache is whole and from this driver.
        unsafe {
            let program = gl.create_program().ok()?;
            gl.program_binary(program, &glow::ProgramBinary { buffer, format });
            if gl.get_error() == glow::NO_ERROR && gl.get_program_link_status(program) {
                return Some(program);
            }
            gl.delete_program(program);
        }
        self.loaded.remove(&key);
        None
    }

    pub fn delete(&mut self, gl: &Functions, program: glow::Program) {
        self.live.remove(&program);
        // SAFETY: the contract.
        unsafe { gl.delete_program(program) };
    }

    /// The binaries of the live programs, and those that were loaded.
    pub fn save(&self, gl: &Functions) -> Vec<u8> {
        if !self.is_caching {
            return Vec::new();
        }
        let mut binaries = self.loaded.clone();
        for (&program, &key) in self
            .live
            .iter()
            .filter(|(_, key)| !self.loaded.contains_key(key))
        {
            // SAFETY: the contract.
            binaries.extend(
                unsafe { gl.get_program_binary(program) }
                    .map(|binary| (key, (binary.format, binary.buffer))),
            );
        }
        postcard::to_stdvec(&binaries).unwrap_or_default()
    }
}

pub(crate) fn link(
    gl: &Functions,
    sources: &[(Stage, String)],
    is_retrievable: bool,
) -> Result<glow::Program> {
    // SAFETY: the contract.
    unsafe {
        let program = gl.create_program().map_err(no_name)?;
        let compile = |(stage, source): &(Stage, String)| {
            let shader = gl.create_shader(convert::stage(*stage)).map_err(no_name)?;
            gl.shader_source(shader, source);
            gl.compile_shader(shader);
            let failure =
                (!gl.get_shader_compile_status(shader)).then(|| gl.get_shader_info_log(shader));
            gl.attach_shader(program, shader);
            gl.delete_shader(shader);
            failure.map_or(Ok(()), |log| {
                log::debug!("the driver refused this GLSL:\n{source}");
                Err(error!(
                    Unsupported,
                    "the OpenGL driver refused the {stage} shader: {}",
                    log.trim()
                ))
            })
        };
        let linked = sources.iter().try_for_each(compile).and_then(|()| {
            if is_retrievable {
                gl.program_binary_retrievable_hint(program, true);
            }
            gl.link_program(program);
            let refusal = || {
                error!(
                    Unsupported,
                    "the OpenGL driver could not link the shaders: {}",
                    gl.get_program_info_log(program).trim()
                )
            };
            gl.get_program_link_status(program)
                .then_some(program)
                .ok_or_else(refusal)
        });
        linked.inspect_err(|_| gl.delete_program(program))
    }
}
