//! The calls into glslang's C interface. The safe `glslang` crate cannot map inputs and outputs after linking.

use super::includes::Includes;
use super::keywords::restore;
use super::limits::limits;
use glslang_sys::*;
use rhi_shader::{LOOSE_UNIFORM_BLOCK, Result, Stage, error};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::{LazyLock, Once};

const MESSAGES: glslang_messages_t =
    glslang_messages_t(glslang_messages_t::SPV_RULES.0 | glslang_messages_t::VULKAN_RULES.0);

/// A glslang object and its destructor.
struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: each `Owned` holds a live object with the matching destructor.
        unsafe { self.1(self.0) }
    }
}

/// One stage's source, on its way to being parsed.
pub(super) struct Unit {
    pub stage: Stage,
    shader: Owned<glslang_shader_t>,
    /// glslang keeps pointers to these.
    input: Box<glslang_input_t>,
    _text: CString,
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("decoding refuses NUL bytes")
}

/// # Safety
/// `text` is a NUL-terminated string.
unsafe fn string(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned()
}

fn native_stage(stage: Stage) -> glslang_stage_t {
    match stage {
        Stage::Vertex => glslang_stage_t::Vertex,
        Stage::TessellationControl => glslang_stage_t::TesselationControl,
        Stage::TessellationEvaluation => glslang_stage_t::TesselationEvaluation,
        Stage::Geometry => glslang_stage_t::Geometry,
        Stage::Fragment => glslang_stage_t::Fragment,
        _ => glslang_stage_t::Compute,
    }
}

impl Unit {
    /// Expands includes and macros, and returns the resulting text too. Relaxed rules admit OpenGL's GLSL.
    pub fn preprocess(
        stage: Stage,
        text: &str,
        is_relaxed: bool,
        includes: &mut Includes<'_>,
    ) -> Result<(Self, String)> {
        static START: Once = Once::new();
        static LIMITS: LazyLock<glslang_resource_t> = LazyLock::new(limits);
        let text = c_string(text);
        let input = Box::new(glslang_input_t {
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
        });
        let mut options = glslang_shader_options_t::AUTO_MAP_BINDINGS
            | glslang_shader_options_t::AUTO_MAP_LOCATIONS;
        if is_relaxed {
            options |= glslang_shader_options_t::VULKAN_RULES_RELAXED;
        }
        // SAFETY: the unit keeps `input` and its text alive as long as the shader. The callbacks run only inside
        // the call to preprocess, while `includes` is borrowed. glslang copies the block's name.
        unsafe {
            START.call_once(|| _ = glslang_initialize_process());
            let shader = Owned(glslang_shader_create(&*input), glslang_shader_delete);
            glslang_shader_set_options(shader.0, options.0);
            glslang_shader_set_default_uniform_block_name(
                shader.0,
                c_string(LOOSE_UNIFORM_BLOCK).as_ptr(),
            );
            if glslang_shader_preprocess(shader.0, &*input) == 0 || includes.failure.is_some() {
                return Err(includes.explain(&string(glslang_shader_get_info_log(shader.0))));
            }
            let preprocessed = string(glslang_shader_get_preprocessed_code(shader.0));
            Ok((
                Self {
                    stage,
                    shader,
                    input,
                    _text: text,
                },
                preprocessed,
            ))
        }
    }

    /// Parses `text` in place of the preprocessed source.
    pub fn parse(&mut self, text: &str, includes: &Includes<'_>) -> Result<()> {
        // SAFETY: the shader is live and copies the text. Parsing does not use the include callbacks.
        unsafe {
            glslang_shader_set_preprocessed_code(self.shader.0, c_string(text).as_ptr());
            match glslang_shader_parse(self.shader.0, &*self.input) {
                0 => Err(includes.explain(&string(glslang_shader_get_info_log(self.shader.0)))),
                _ => Ok(()),
            }
        }
    }
}

/// Links parsed units of different stages, gives out missing locations and bindings, and returns each one's SPIR-V.
pub(super) fn link(units: &[&Unit]) -> Result<Vec<Vec<u32>>> {
    // SAFETY: the units outlive the program, and the resolver and mapper are dropped before it. The generated
    // words are copied before the next stage replaces them.
    unsafe {
        let program = Owned(glslang_program_create(), glslang_program_delete);
        units
            .iter()
            .for_each(|unit| glslang_program_add_shader(program.0, unit.shader.0));
        let linked = glslang_program_link(program.0, MESSAGES.0) != 0 && {
            let first = native_stage(units[0].stage);
            let resolver = Owned(
                glslang_glsl_resolver_create(program.0, first),
                glslang_glsl_resolver_delete,
            );
            let mapper = Owned(glslang_glsl_mapper_create(), glslang_glsl_mapper_delete);
            glslang_program_map_io_with_resolver_and_mapper(program.0, resolver.0, mapper.0) != 0
        };
        if !linked {
            return Err(error!(
                Shader,
                "{}",
                restore(&string(glslang_program_get_info_log(program.0))).trim()
            ));
        }
        let generate = |unit: &&Unit| {
            glslang_program_SPIRV_generate(program.0, native_stage(unit.stage));
            let mut words = vec![0; glslang_program_SPIRV_get_size(program.0)];
            glslang_program_SPIRV_get(program.0, words.as_mut_ptr());
            words
        };
        Ok(units.iter().map(generate).collect())
    }
}

/// What glslang is given for an include, followed by the strings that this points into.
#[repr(C)]
struct Included(glsl_include_result_t, CString, String);

unsafe extern "C" fn include(
    context: *mut c_void,
    name: *const c_char,
    includer: *const c_char,
    depth: usize,
) -> *mut glsl_include_result_t {
    // SAFETY: the context is the `Includes` that `preprocess` borrowed, and glslang passes C strings.
    let found = unsafe {
        (*context.cast::<Includes<'_>>()).include(&string(name), &string(includer), depth)
    };
    let Some((number, text)) = found else {
        return std::ptr::null_mut();
    };
    let name = c_string(&number.to_string());
    let result = glsl_include_result_t {
        header_name: name.as_ptr(),
        header_data: text.as_ptr().cast(),
        header_length: text.len(),
    };
    Box::into_raw(Box::new(Included(result, name, text))).cast()
}

unsafe extern "C" fn free_include(_: *mut c_void, result: *mut glsl_include_result_t) -> c_int {
    if !result.is_null() {
        // SAFETY: glslang returns each pointer from `include` once.
        drop(unsafe { Box::from_raw(result.cast::<Included>()) });
    }
    0
}
