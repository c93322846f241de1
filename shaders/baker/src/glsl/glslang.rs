//! The calls into glslang's C interface. The safe `glslang` crate cannot map inputs and outputs after linking.

use super::includes::Includes;
use super::keywords;
use super::limits::resource_limits;
use glslang_sys::*;
use rhi_shader::{Error, LOOSE_UNIFORM_BLOCK, Result, Stage, bail};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::{LazyLock, Once};

const MESSAGES: glslang_messages_t =
    glslang_messages_t(glslang_messages_t::SPV_RULES.0 | glslang_messages_t::VULKAN_RULES.0);

/// A glslang object, which is deleted when this is dropped.
struct Owned<T> {
    raw: *mut T,
    delete: unsafe extern "C" fn(*mut T),
}

impl<T> Owned<T> {
    /// # Safety
    /// `raw` is a live object that nothing else deletes, and `delete` is its destructor.
    unsafe fn new(raw: *mut T, delete: unsafe extern "C" fn(*mut T)) -> Self {
        Self { raw, delete }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: `new` was given a live object with its destructor, and this is the only call to that.
        unsafe { (self.delete)(self.raw) }
    }
}

/// One stage's source, which is preprocessed and on its way to being parsed.
pub(super) struct Unit {
    pub stage: Stage,
    /// The shader keeps pointers to the two fields below, so it is declared, and dropped, before them.
    shader: Owned<glslang_shader_t>,
    input: Box<glslang_input_t>,
    _text: CString,
}

impl Unit {
    /// Expands the includes and macros of `text`. The relaxed rules admit OpenGL's GLSL as well as Vulkan's.
    pub fn preprocess(
        stage: Stage,
        text: &str,
        is_relaxed: bool,
        includes: &mut Includes<'_>,
    ) -> Result<Self> {
        use glslang_target_language_version_t::{SPIRV1_3, SPIRV1_4};
        // The stages after compute are newer than SPIR-V 1.3. So are their extensions, which any stage's includes may name.
        if stage <= Stage::Compute {
            let unit = Self::preprocess_for(SPIRV1_3, stage, text, is_relaxed, includes);
            let is_too_old = |error: &Error| error.to_string().contains("targeted SPIR-V version");
            if !unit.as_ref().is_err_and(is_too_old) {
                return unit;
            }
        }
        Self::preprocess_for(SPIRV1_4, stage, text, is_relaxed, includes)
    }

    fn preprocess_for(
        target_language_version: glslang_target_language_version_t,
        stage: Stage,
        text: &str,
        is_relaxed: bool,
        includes: &mut Includes<'_>,
    ) -> Result<Self> {
        initialize();
        let text = c_string(text);
        let input = Box::new(glslang_input_t {
            target_language_version,
            ..describe_input(stage, &text, includes)
        });
        // SAFETY: glslang is initialized, and the unit keeps `input` and `text` for as long as the shader. Moving
        // them into it does not move what they point to.
        let shader = unsafe { Owned::new(glslang_shader_create(&*input), glslang_shader_delete) };
        let mut unit = Self {
            stage,
            shader,
            input,
            _text: text,
        };
        unit.set_options(is_relaxed);

        // SAFETY: the shader is live. The include callbacks run only inside this call, when nothing else uses the
        // `includes` that the input points to.
        let succeeded = unsafe { glslang_shader_preprocess(unit.shader.raw, &*unit.input) } != 0;
        if !succeeded || includes.has_failed() {
            return Err(includes.error_from_log(&unit.log()));
        }
        Ok(unit)
    }

    fn set_options(&mut self, is_relaxed: bool) {
        let mut options = glslang_shader_options_t::AUTO_MAP_BINDINGS
            | glslang_shader_options_t::AUTO_MAP_LOCATIONS;
        if is_relaxed {
            options |= glslang_shader_options_t::VULKAN_RULES_RELAXED;
        }
        let block_name = c_string(LOOSE_UNIFORM_BLOCK);
        // SAFETY: the shader is live, and copies the name.
        unsafe {
            glslang_shader_set_options(self.shader.raw, options.0);
            glslang_shader_set_default_uniform_block_name(self.shader.raw, block_name.as_ptr());
        }
    }

    /// The source with its includes and macros expanded.
    pub fn preprocessed_text(&self) -> String {
        // SAFETY: the shader is live, and owns the C string that it returns.
        unsafe { copy_string(glslang_shader_get_preprocessed_code(self.shader.raw)) }
    }

    /// Parses `text` in place of the preprocessed source.
    pub fn parse(&mut self, text: &str, includes: &Includes<'_>) -> Result<()> {
        let text = c_string(text);
        // SAFETY: the shader is live and copies the text. Parsing does not use the input's include callbacks.
        let succeeded = unsafe {
            glslang_shader_set_preprocessed_code(self.shader.raw, text.as_ptr());
            glslang_shader_parse(self.shader.raw, &*self.input) != 0
        };
        if !succeeded {
            return Err(includes.error_from_log(&self.log()));
        }
        Ok(())
    }

    fn log(&self) -> String {
        // SAFETY: the shader is live, and owns the C string that it returns.
        unsafe { copy_string(glslang_shader_get_info_log(self.shader.raw)) }
    }
}

/// Parses finished GLSL as an OpenGL driver would. If that fails, gives the first error.
pub(crate) fn check_for_opengl(stage: Stage, text: &str) -> Result<(), String> {
    initialize();
    let text = c_string(text);
    let mut dependencies = Vec::new();
    let mut includes = Includes::new("".as_ref(), &[], &mut dependencies);
    let input = glslang_input_t {
        client: glslang_client_t::None,
        target_language: glslang_target_language_t::None,
        messages: glslang_messages_t::DEFAULT,
        ..describe_input(stage, &text, &mut includes)
    };
    // SAFETY: glslang is initialized. The shader is dropped at the end of this block, before all that `input` names.
    let log = unsafe {
        let shader = Owned::new(glslang_shader_create(&input), glslang_shader_delete);
        glslang_shader_set_preprocessed_code(shader.raw, text.as_ptr());
        if glslang_shader_parse(shader.raw, &input) != 0 {
            return Ok(());
        }
        copy_string(glslang_shader_get_info_log(shader.raw))
    };
    let first_error = log.lines().find_map(|line| line.strip_prefix("ERROR: "));
    // Its place in a text that the author never sees would only mislead.
    let message = first_error.and_then(|error| error.splitn(3, ':').last());
    Err(message.unwrap_or(&log).trim().into())
}

/// Starts glslang, once in a process. It is never shut down, since another thread may be baking.
fn initialize() {
    static INITIALIZE: Once = Once::new();
    INITIALIZE.call_once(|| {
        // SAFETY: every other call into glslang comes after this one has returned.
        unsafe { glslang_initialize_process() };
    });
}

/// Describes a stage to glslang. The result points to `text` and `includes`.
fn describe_input(stage: Stage, text: &CStr, includes: &mut Includes<'_>) -> glslang_input_t {
    static LIMITS: LazyLock<glslang_resource_t> = LazyLock::new(resource_limits);
    glslang_input_t {
        language: glslang_source_t::GLSL,
        stage: native_stage(stage),
        client: glslang_client_t::Vulkan,
        client_version: glslang_target_client_version_t::Vulkan1_1,
        target_language: glslang_target_language_t::SPIRV,
        target_language_version: glslang_target_language_version_t::SPIRV1_3,
        code: text.as_ptr(),
        default_version: 450,
        default_profile: glslang_profile_t::None,
        force_default_version_and_profile: 0,
        forward_compatible: 0,
        messages: MESSAGES,
        resource: &*LIMITS,
        callbacks: glsl_include_callbacks_t {
            include_system: Some(include),
            include_local: Some(include),
            free_include_result: Some(free_include),
        },
        callbacks_ctx: std::ptr::from_mut(includes).cast(),
    }
}

/// Links parsed units of different stages, gives out missing locations and bindings, and returns each one's SPIR-V.
/// There has to be one unit at least.
pub(super) fn link(units: &[&Unit]) -> Result<Vec<Vec<u32>>> {
    let mut program = Program::new(units);
    if !program.link() || !program.map_inputs_and_outputs() {
        bail!(Shader, "{}", keywords::restore(&program.log()).trim());
    }
    Ok(program.generate_spirv())
}

/// Stages that are linked together. It borrows them, because glslang keeps pointers to their shaders.
struct Program<'u> {
    program: Owned<glslang_program_t>,
    units: &'u [&'u Unit],
}

impl<'u> Program<'u> {
    fn new(units: &'u [&'u Unit]) -> Self {
        // SAFETY: the program is new, and is paired with its destructor.
        let program = unsafe { Owned::new(glslang_program_create(), glslang_program_delete) };
        for unit in units {
            // SAFETY: both objects are live, and the borrow of `units` makes the shader outlive the program.
            unsafe { glslang_program_add_shader(program.raw, unit.shader.raw) };
        }
        Self { program, units }
    }

    /// Returns whether linking succeeded.
    fn link(&mut self) -> bool {
        // SAFETY: the program and its shaders are live.
        unsafe { glslang_program_link(self.program.raw, MESSAGES.0) != 0 }
    }

    /// Gives out the locations and bindings that the linked stages leave open. Returns whether that succeeded.
    fn map_inputs_and_outputs(&mut self) -> bool {
        let program = self.program.raw;
        let first_stage = native_stage(self.units[0].stage);
        // SAFETY: the program is linked and has that stage. The resolver and the mapper are new, and are deleted
        // here, before the program that they refer to.
        unsafe {
            let resolver = Owned::new(
                glslang_glsl_resolver_create(program, first_stage),
                glslang_glsl_resolver_delete,
            );
            let mapper = Owned::new(glslang_glsl_mapper_create(), glslang_glsl_mapper_delete);
            glslang_program_map_io_with_resolver_and_mapper(program, resolver.raw, mapper.raw) != 0
        }
    }

    /// Returns the words of each stage of the linked program, in the order of the units.
    fn generate_spirv(&mut self) -> Vec<Vec<u32>> {
        let program = self.program.raw;
        let mut modules = Vec::new();
        for unit in self.units {
            let stage = native_stage(unit.stage);
            // SAFETY: the options are flags and nullable pointers, for which zero is valid.
            let mut options: glslang_spv_options_t = unsafe { std::mem::zeroed() };
            options.disable_optimizer = true;
            // This gives line numbers for warnings. They do not stay in the package.
            options.generate_debug_info = true;
            // SAFETY: the program is linked and has this stage. `words` has the length that glslang reports, and is
            // filled before the next stage replaces the program's own copy.
            unsafe {
                glslang_program_set_source_file(program, stage, c"0".as_ptr());
                glslang_program_SPIRV_generate_with_options(program, stage, &mut options);
                let mut words = vec![0; glslang_program_SPIRV_get_size(program)];
                glslang_program_SPIRV_get(program, words.as_mut_ptr());
                modules.push(words);
            }
        }
        modules
    }

    fn log(&self) -> String {
        // SAFETY: the program is live, and owns the C string that it returns.
        unsafe { copy_string(glslang_program_get_info_log(self.program.raw)) }
    }
}

/// What glslang is given for an include, and the strings that this points into. `result` comes first, so that a
/// pointer to it is also one to the whole.
#[repr(C)]
struct IncludeResult {
    result: glsl_include_result_t,
    _name: CString,
    _text: String,
}

/// Answers an `#include`, with null if the file cannot be included.
///
/// # Safety
/// `context` points to an [`Includes`] that nothing else is using, and `name` and `includer` are C strings.
unsafe extern "C" fn include(
    context: *mut c_void,
    name: *const c_char,
    includer: *const c_char,
    depth: usize,
) -> *mut glsl_include_result_t {
    // SAFETY: the context is the `Includes` that `Unit::preprocess` has borrowed for the call that runs this.
    let includes = unsafe { &mut *context.cast::<Includes<'_>>() };
    // SAFETY: glslang passes the name as a C string that lasts for this call.
    let name = unsafe { copy_string(name) };
    // SAFETY: glslang passes the includer's name as a C string that lasts for this call.
    let includer = unsafe { copy_string(includer) };
    let Some(file) = includes.include(&name, &includer, depth) else {
        return std::ptr::null_mut();
    };

    let number = c_string(&file.number.to_string());
    let result = glsl_include_result_t {
        header_name: number.as_ptr(),
        header_data: file.text.as_ptr().cast(),
        header_length: file.text.len(),
    };
    let owner = Box::new(IncludeResult {
        result,
        _name: number,
        _text: file.text,
    });
    Box::into_raw(owner).cast()
}

/// Frees an answer to an `#include`.
///
/// # Safety
/// `result` was returned by [`include()`], and has not been freed yet.
unsafe extern "C" fn free_include(_: *mut c_void, result: *mut glsl_include_result_t) -> c_int {
    if !result.is_null() {
        // SAFETY: `include` made this pointer from such a box, and glslang hands each one back once.
        drop(unsafe { Box::from_raw(result.cast::<IncludeResult>()) });
    }
    0
}

fn native_stage(stage: Stage) -> glslang_stage_t {
    match stage {
        Stage::Vertex => glslang_stage_t::Vertex,
        Stage::TessellationControl => glslang_stage_t::TesselationControl,
        Stage::TessellationEvaluation => glslang_stage_t::TesselationEvaluation,
        Stage::Geometry => glslang_stage_t::Geometry,
        Stage::Fragment => glslang_stage_t::Fragment,
        Stage::Task => glslang_stage_t::Task,
        Stage::Mesh => glslang_stage_t::Mesh,
        Stage::RayGeneration => glslang_stage_t::RayGeneration,
        Stage::AnyHit => glslang_stage_t::AnyHit,
        Stage::ClosestHit => glslang_stage_t::ClosestHit,
        Stage::Miss => glslang_stage_t::Miss,
        Stage::Intersection => glslang_stage_t::Intersect,
        Stage::Callable => glslang_stage_t::Callable,
        _ => glslang_stage_t::Compute,
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("decoding refuses NUL bytes")
}

/// Copies a string that glslang owns.
///
/// # Safety
/// `text` points to a NUL-terminated string.
unsafe fn copy_string(text: *const c_char) -> String {
    // SAFETY: the string is NUL-terminated, and is borrowed only until it is copied below.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_string_lossy().into_owned()
}
