//! Compiling and linking programs, and the cache of their binaries.

use crate::context::creation_failed;
use crate::convert;
use crate::extensions::Extension;
use crate::functions::Functions;
use crate::source::StageSource;
use glow::HasContext;
use rhi_core::backend::{Capabilities, Settings};
use rhi_core::{Feature, Result};
use rhi_translate::refused_by_driver;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The most pipelines that the core compiles at once.
const COMPILER_THREADS: u32 = 8;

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
    /// Whether the driver has been asked for threads. NVIDIA starts them anew each time.
    has_compiler_threads: bool,
}

/// A program that the driver is compiling and linking on its own threads.
#[derive(Clone, Copy)]
pub(crate) struct StartedProgram {
    program: glow::Program,
    hash: SourceHash,
}

impl StartedProgram {
    pub fn has_ended(self, gl: &Functions) -> bool {
        // SAFETY: programs are started only with `Extension::ParallelCompile`.
        unsafe { gl.get_program_completion_status(self.program) }
    }
}

fn hash_of(sources: &[StageSource]) -> SourceHash {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(sources)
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
            has_compiler_threads: false,
        }
    }

    /// Makes a linked program, from the cache if that has it.
    pub fn create(&mut self, gl: &Functions, sources: &[StageSource]) -> Result<glow::Program> {
        let hash = hash_of(sources);
        let program = match self.load_binary(gl, hash) {
            Some(program) => program,
            None => build(gl, sources, self.is_caching)?,
        };
        self.live.insert(program, hash);
        Ok(program)
    }

    /// Has the driver's threads build a program, if it has any and the cache lacks the program. It asks for no status,
    /// since that would wait for them.
    pub fn start(&mut self, gl: &Functions, sources: &[StageSource]) -> Option<StartedProgram> {
        let hash = hash_of(sources);
        if !gl.has(Extension::ParallelCompile) || self.loaded.contains_key(&hash) {
            return None;
        }
        if !std::mem::replace(&mut self.has_compiler_threads, true) {
            // SAFETY: the context has `Extension::ParallelCompile`.
            unsafe { gl.max_shader_compiler_threads(COMPILER_THREADS) };
        }
        // SAFETY: a baseline call with no arguments.
        let program = unsafe { gl.create_program() }.ok()?;
        for source in sources {
            // A stage that is missing would still link, and so must not be passed over.
            if start_compiling(gl, program, source).is_err() {
                delete_program(gl, program);
                return None;
            }
        }
        start_linking(gl, program, self.is_caching);
        Some(StartedProgram { program, hash })
    }

    /// Gives a started program if it has linked. Otherwise [`create`](Self::create) finds out why not.
    pub fn finish(&mut self, gl: &Functions, started: StartedProgram) -> Option<glow::Program> {
        let StartedProgram { program, hash } = started;
        // SAFETY: a baseline call, on a live program.
        if !unsafe { gl.get_program_link_status(program) } {
            delete_program(gl, program);
            return None;
        }
        self.live.insert(program, hash);
        Some(program)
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
        let shader = start_compiling(gl, program, source)?;
        // SAFETY: a baseline call, on a shader that its program keeps alive.
        if !unsafe { gl.get_shader_compile_status(shader) } {
            let StageSource { stage, text } = source;
            log::debug!("the driver refused this GLSL:\n{text}");
            let what = format!("the OpenGL driver does not compile its {stage} shader");
            // SAFETY: the program keeps the shader alive.
            let log = unsafe { gl.get_shader_info_log(shader) };
            return Err(refused_by_driver(&what, log));
        }
    }
    start_linking(gl, program, is_cached);
    // SAFETY: a baseline call, on a live program.
    if !unsafe { gl.get_program_link_status(program) } {
        // SAFETY: the program is alive.
        let log = unsafe { gl.get_program_info_log(program) };
        return Err(refused_by_driver(
            "the OpenGL driver does not link its stages",
            log,
        ));
    }
    Ok(())
}

/// Attaches a new shader to a program, with which it is deleted.
fn start_compiling(
    gl: &Functions,
    program: glow::Program,
    source: &StageSource,
) -> Result<glow::Shader> {
    // SAFETY: a baseline call, which fails if the context lacks the stage.
    let shader =
        unsafe { gl.create_shader(convert::shader_type(source.stage)) }.map_err(creation_failed)?;
    // SAFETY: baseline calls, on a live shader. Deleting an attached one only makes it go with its program.
    unsafe {
        gl.shader_source(shader, &source.text);
        gl.compile_shader(shader);
        gl.attach_shader(program, shader);
        gl.delete_shader(shader);
    }
    Ok(shader)
}

fn start_linking(gl: &Functions, program: glow::Program, is_cached: bool) {
    if is_cached {
        // SAFETY: programs are cached only with `Extension::ProgramBinary`.
        unsafe { gl.program_binary_retrievable_hint(program, true) };
    }
    // SAFETY: a baseline call, on a live program.
    unsafe { gl.link_program(program) };
}
