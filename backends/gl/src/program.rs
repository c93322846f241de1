//! Compiling and linking programs, and the cache of their binaries.

use crate::context::creation_failed;
use crate::convert;
use crate::functions::Functions;
use crate::source::StageSource;
use glow::HasContext;
use rhi_core::backend::{Capabilities, Settings};
use rhi_core::{Feature, Result};
use rhi_translate::refused_by_driver;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The hash of a program's sources, by which the cache knows it.
type SourceHash = u64;

/// The pipeline cache as it is serialized: the driver's format and the bytes of each binary.
type Binaries = BTreeMap<SourceHash, (u32, Vec<u8>)>;

/// The programs of a context's pipelines.
pub(crate) struct Programs {
    /// Whether the context has `Feature::PipelineCache`, and so the functions for binaries.
    is_caching: bool,
    /// The binaries that came with the settings. There are none unless `is_caching`.
    loaded: Binaries,
    live: HashMap<glow::Program, SourceHash>,
}

impl Programs {
    pub fn new(capabilities: &Capabilities, settings: &Settings) -> Self {
        let is_caching = capabilities.features.contains(Feature::PipelineCache);
        let cache = settings.pipeline_cache(&capabilities.adapter);
        let loaded = if is_caching {
            postcard::from_bytes(cache).unwrap_or_default()
        } else {
            Binaries::new()
        };
        Self {
            is_caching,
            loaded,
            live: HashMap::new(),
        }
    }

    /// Makes a linked program, from the cache if that has it.
    pub fn create(&mut self, gl: &Functions, sources: &[StageSource]) -> Result<glow::Program> {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(sources);
        let program = match self.load_binary(gl, hash) {
            Some(program) => program,
            None => build(gl, sources, self.is_caching)?,
        };
        self.live.insert(program, hash);
        Ok(program)
    }

    /// Makes a program from the cache. A binary that the driver refuses is dropped from it.
    fn load_binary(&mut self, gl: &Functions, hash: SourceHash) -> Option<glow::Program> {
        let (format, buffer) = self.loaded.get(&hash).cloned()?;
        // SAFETY: a baseline call with no arguments.
        let program = unsafe { gl.create_program() }.ok()?;
        // SAFETY: binaries are loaded only with `Extension::ProgramBinary`, and the core has
        // checked that the cache is whole and from this driver.
        let is_accepted = unsafe {
            gl.program_binary(program, &glow::ProgramBinary { buffer, format });
            gl.get_error() == glow::NO_ERROR && gl.get_program_link_status(program)
        };
        if is_accepted {
            return Some(program);
        }
        delete_program(gl, program);
        self.loaded.remove(&hash);
        None
    }

    pub fn delete(&mut self, gl: &Functions, program: glow::Program) {
        self.live.remove(&program);
        delete_program(gl, program);
    }

    /// Serializes the binaries of the live programs, and those that were loaded.
    pub fn save(&self, gl: &Functions) -> Vec<u8> {
        if !self.is_caching {
            return Vec::new();
        }
        let mut binaries = self.loaded.clone();
        for (&program, &hash) in &self.live {
            if self.loaded.contains_key(&hash) {
                continue;
            }
            // SAFETY: caching needs `Extension::ProgramBinary`, and live programs are linked.
            if let Some(binary) = unsafe { gl.get_program_binary(program) } {
                binaries.insert(hash, (binary.format, binary.buffer));
            }
        }
        postcard::to_stdvec(&binaries).unwrap_or_default()
    }
}

fn delete_program(gl: &Functions, program: glow::Program) {
    // SAFETY: a baseline call, on a program that is not used again.
    unsafe { gl.delete_program(program) };
}

/// Compiles and links a program. `is_cached` says whether its binary may be asked for later.
pub(crate) fn build(
    gl: &Functions,
    sources: &[StageSource],
    is_cached: bool,
) -> Result<glow::Program> {
    // SAFETY: a baseline call with no arguments.
    let program = unsafe { gl.create_program() }.map_err(creation_failed)?;
    if let Err(error) = compile_and_link(gl, program, sources, is_cached) {
        delete_program(gl, program);
        return Err(error);
    }
    Ok(program)
}

fn compile_and_link(
    gl: &Functions,
    program: glow::Program,
    sources: &[StageSource],
    is_cached: bool,
) -> Result<()> {
    for source in sources {
        compile_and_attach(gl, program, source)?;
    }
    if is_cached {
        // SAFETY: programs are cached only with `Extension::ProgramBinary`.
        unsafe { gl.program_binary_retrievable_hint(program, true) };
    }
    // SAFETY: baseline calls, on a live program.
    let is_linked = unsafe {
        gl.link_program(program);
        gl.get_program_link_status(program)
    };
    if !is_linked {
        // SAFETY: a baseline call, on a live program.
        let log = unsafe { gl.get_program_info_log(program) };
        return Err(refused_by_driver(
            "the OpenGL driver does not link its stages",
            log,
        ));
    }
    Ok(())
}

fn compile_and_attach(gl: &Functions, program: glow::Program, source: &StageSource) -> Result<()> {
    let StageSource { stage, text } = source;
    // SAFETY: a baseline call, which fails if the context lacks the stage.
    let shader =
        unsafe { gl.create_shader(convert::shader_type(*stage)) }.map_err(creation_failed)?;
    // SAFETY: baseline calls, on a live shader.
    let refusal = unsafe {
        gl.shader_source(shader, text);
        gl.compile_shader(shader);
        let is_compiled = gl.get_shader_compile_status(shader);
        (!is_compiled).then(|| gl.get_shader_info_log(shader))
    };
    // SAFETY: baseline calls. Deleting an attached shader only makes it go with its program.
    unsafe {
        gl.attach_shader(program, shader);
        gl.delete_shader(shader);
    }
    if let Some(log) = refusal {
        log::debug!("the driver refused this GLSL:\n{text}");
        let what = format!("the OpenGL driver does not compile its {stage} shader");
        return Err(refused_by_driver(&what, log));
    }
    Ok(())
}
