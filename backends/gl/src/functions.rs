//! Which optional parts of OpenGL a context has, and the functions that glow lacks.

use glow::HasContext;
use rhi_core::backend::Settings;
use rhi_core::{Result, ensure};
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::ops::Deref;

pub(crate) type Loader<'a> = &'a mut dyn FnMut(&CStr) -> *const c_void;

/// A version that no API has reached.
const NEVER: u32 = u32::MAX;

macro_rules! parts {
    ($($name:ident: $gl:expr, $es:expr, $extensions:literal $(, $functions:literal)?;)*) => {
        /// Something that not every context has.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Part { $($name,)* }

        /// Each part's name, the OpenGL and ES versions that have it, the extensions that add it, and the functions
        /// to which those give a suffix.
        const PARTS: &[(&str, u32, u32, &str, &str)] =
            &[$((stringify!($name), $gl, $es, $extensions, concat!("" $(, $functions)?)),)*];
    };
}

parts! {
    Anisotropy: 46, NEVER, "EXT_texture_filter_anisotropic ARB_texture_filter_anisotropic";
    BaseInstance: 42, NEVER, "ARB_base_instance";
    BaseVertex: 32, 32, "OES_draw_elements_base_vertex EXT_draw_elements_base_vertex", "DrawElementsInstancedBaseVertex";
    BufferStorage: 44, NEVER, "ARB_buffer_storage EXT_buffer_storage", "BufferStorage";
    ClearBuffer: 43, NEVER, "ARB_clear_buffer_object";
    ClipControl: 45, NEVER, "ARB_clip_control EXT_clip_control", "ClipControl";
    ClipDistance: 30, NEVER, "EXT_clip_cull_distance";
    CopyImage: 43, 32, "ARB_copy_image OES_copy_image EXT_copy_image", "CopyImageSubData";
    Debug: 43, 32, "KHR_debug", "PushDebugGroup PopDebugGroup ObjectLabel DebugMessageCallback";
    DepthClamp: 32, NEVER, "EXT_depth_clamp";
    DrawIndirect: 40, 31, "ARB_draw_indirect";
    DrawParameters: NEVER, NEVER, "ARB_shader_draw_parameters";
    FixedRestartIndex: 43, 30, "ARB_ES3_compatibility";
    GetTextureSubImage: 45, NEVER, "ARB_get_texture_sub_image";
    IndexedBlend: 40, 32, "";
    IndirectCount: 46, NEVER, "ARB_indirect_parameters", "MultiDrawArraysIndirectCount MultiDrawElementsIndirectCount";
    Invalidate: 43, 30, "ARB_invalidate_subdata";
    MultiDrawIndirect: 43, NEVER, "ARB_multi_draw_indirect EXT_multi_draw_indirect", "MultiDrawArraysIndirect MultiDrawElementsIndirect";
    MultisampleArrays: 43, 32, "ARB_texture_storage_multisample";
    MultisampleTextures: 43, 31, "ARB_texture_storage_multisample";
    PolygonOffsetClamp: 46, NEVER, "ARB_polygon_offset_clamp EXT_polygon_offset_clamp", "PolygonOffsetClamp";
    ProgramBinary: 41, 30, "ARB_get_program_binary";
    Timer: 33, NEVER, "EXT_disjoint_timer_query", "QueryCounter GetQueryiv GetQueryObjectui64v";
    TextureView: 43, NEVER, "ARB_texture_view OES_texture_view EXT_texture_view", "TextureView";
}

/// The names by which [`Hooks::masked`](rhi_core::backend::Hooks::masked) makes this backend do without something.
pub fn optional_parts() -> impl Iterator<Item = &'static str> {
    PARTS.iter().map(|part| part.0)
}

macro_rules! functions {
    ($($name:ident = $symbol:literal($($argument:ident: $ty:ty),*) $(-> $result:ty)?;)*) => {
        /// A context's functions. Those of glow are reached through `Deref`.
        pub(crate) struct Functions {
            pub glow: glow::Context,
            pub is_es: bool,
            /// Ten times the major version, plus the minor.
            pub version: u32,
            parts: Vec<bool>,
            /// The `glUniform…v` functions, by name.
            pub uniform_setters: HashMap<String, usize>,
            $($name: *const c_void,)*
        }

        impl Functions {
            fn with(glow: glow::Context, parts: Vec<bool>, loader: Loader<'_>) -> Self {
                let (is_es, version) = version_of(&glow);
                let mut find = |name: &str| CString::new(name).map_or(std::ptr::null(), |name| loader(&name));
                let setters = crate::push_constants::setter_names().map(|name| (find(&name) as usize, name));
                let uniform_setters = setters.map(|(address, name)| (name, address)).collect();
                Self { glow, is_es, version, parts, uniform_setters, $($name: find($symbol),)* }
            }

            $(
                #[allow(clippy::too_many_arguments, reason = "OpenGL's own signatures")]
                pub unsafe fn $name(&self, $($argument: $ty),*) $(-> $result)? {
                    assert!(!self.$name.is_null(), concat!("the driver claims ", $symbol, " but does not have it"));
                    // SAFETY: this is the signature in the specification, and the caller upholds the contract.
                    unsafe {
                        std::mem::transmute::<*const c_void, unsafe extern "system" fn($($ty),*) $(-> $result)?>(self.$name)($($argument),*)
                    }
                }
            )*
        }
    };
}

functions! {
    bind_buffers_range = "glBindBuffersRange"(target: u32, first: u32, count: i32, names: *const u32, offsets: *const isize, sizes: *const isize);
    clear_buffer_sub_data = "glClearBufferSubData"(target: u32, internal: u32, offset: isize, size: isize, format: u32, ty: u32, data: *const u32);
    clip_control = "glClipControl"(origin: u32, depth: u32);
    depth_range_indexed = "glDepthRangeIndexed"(index: u32, near: f64, far: f64);
    get_float_indexed = "glGetFloati_v"(name: u32, index: u32, values: *mut f32);
    get_integer_indexed = "glGetIntegeri_v"(name: u32, index: u32, values: *mut i32);
    get_query = "glGetQueryiv"(target: u32, name: u32, value: *mut i32);
    get_texture_sub_image = "glGetTextureSubImage"(texture: u32, level: i32, x: i32, y: i32, z: i32, width: i32, height: i32, depth: i32, format: u32, ty: u32, size: i32, offset: usize);
    is_enabled_indexed = "glIsEnabledi"(switch: u32, index: u32) -> u8;
    multi_draw_arrays_indirect = "glMultiDrawArraysIndirect"(mode: u32, offset: usize, count: i32, stride: i32);
    multi_draw_arrays_indirect_count = "glMultiDrawArraysIndirectCount"(mode: u32, offset: usize, counter: isize, most: i32, stride: i32);
    multi_draw_elements_indirect = "glMultiDrawElementsIndirect"(mode: u32, ty: u32, offset: usize, count: i32, stride: i32);
    multi_draw_elements_indirect_count = "glMultiDrawElementsIndirectCount"(mode: u32, ty: u32, offset: usize, counter: isize, most: i32, stride: i32);
    point_parameter = "glPointParameteri"(name: u32, value: i32);
    polygon_offset_clamp = "glPolygonOffsetClamp"(factor: f32, units: f32, clamp: f32);
    primitive_restart_index = "glPrimitiveRestartIndex"(index: u32);
    provoking_vertex = "glProvokingVertex"(mode: u32);
    tex_storage_3d_multisample = "glTexStorage3DMultisample"(target: u32, samples: i32, format: u32, width: i32, height: i32, depth: i32, fixed: u8);
    tex_sub_image_1d = "glTexSubImage1D"(target: u32, level: i32, x: i32, width: i32, format: u32, ty: u32, offset: usize);
    texture_view = "glTextureView"(view: u32, target: u32, texture: u32, format: u32, level: u32, levels: u32, layer: u32, layers: u32);
}

fn version_of(gl: &glow::Context) -> (bool, u32) {
    (
        gl.version().is_embedded,
        gl.version().major * 10 + gl.version().minor,
    )
}

impl Functions {
    /// # Safety
    /// A context has to be current, and `loader` has to find its functions.
    pub unsafe fn load(loader: Loader<'_>, settings: &Settings) -> Result<Self> {
        type GetString = unsafe extern "system" fn(u32) -> *const u8;
        // SAFETY: that is its signature, and it may be called with no context. glow panics if there is none.
        let is_current = unsafe {
            let get_string =
                std::mem::transmute::<*const c_void, Option<GetString>>(loader(c"glGetString"));
            get_string.is_some_and(|get_string| !get_string(glow::VERSION).is_null())
        };
        ensure!(
            is_current,
            Unavailable,
            "no OpenGL context is current on this thread"
        );
        // SAFETY: the caller's promise.
        let mut glow = unsafe { glow::Context::from_loader_function_cstr(&mut *loader) };
        let (is_es, version) = version_of(&glow);
        let has = |extension: &&str| {
            glow.supported_extensions()
                .contains(&format!("GL_{extension}"))
        };
        let (api, floor, has_storage) = match is_es {
            true => ("OpenGL ES", 30, true),
            false => ("OpenGL", 33, version >= 42 || has(&"ARB_texture_storage")),
        };
        ensure!(
            version >= floor,
            Unavailable,
            "{api} {}.{} is too old",
            version / 10,
            version % 10
        );
        ensure!(
            has_storage,
            Unavailable,
            "the driver lacks GL_ARB_texture_storage"
        );

        let mut renamed = HashMap::new();
        let mut find = |&(name, gl, es, extensions, functions): &(&str, u32, u32, &str, &str)| {
            let is_core = version >= if is_es { es } else { gl };
            let extension = extensions.split(' ').find(has).filter(|_| !is_core);
            // The desktop's extensions are mostly cut from a later version, and keep its names.
            let has_suffix = |name: &&str| {
                is_es || name.starts_with("EXT") || *name == "ARB_indirect_parameters"
            };
            if let Some(extension) = extension.filter(has_suffix) {
                for function in functions.split_whitespace() {
                    let suffixed = CString::new(format!("gl{function}{}", &extension[..3]))
                        .unwrap_or_default();
                    renamed.insert(format!("gl{function}").into_bytes(), suffixed);
                }
            }
            settings.allows(name) && (is_core || extension.is_some())
        };
        let parts = PARTS.iter().map(&mut find).collect();
        let mut loader =
            |name: &CStr| loader(renamed.get(name.to_bytes()).map_or(name, CString::as_c_str));
        if !renamed.is_empty() {
            // SAFETY: as above; a suffix does not change a signature.
            glow = unsafe { glow::Context::from_loader_function_cstr(&mut loader) };
        }
        Ok(Self::with(glow, parts, &mut loader))
    }

    #[inline]
    pub fn has(&self, part: Part) -> bool {
        self.parts[part as usize]
    }

    /// Is this at least OpenGL `gl`, or OpenGL ES `es`?
    pub fn at_least(&self, gl: u32, es: u32) -> bool {
        self.version >= if self.is_es { es } else { gl }
    }

    /// Is this desktop OpenGL of at least this version?
    pub fn is_desktop(&self, version: u32) -> bool {
        self.at_least(version, NEVER)
    }

    /// Takes the name without `GL_`.
    pub fn has_extension(&self, name: &str) -> bool {
        self.supported_extensions().contains(&format!("GL_{name}"))
    }

    pub fn has_compute(&self) -> bool {
        self.at_least(43, 31)
    }

    /// Do draws take a first instance that shaders can see?
    pub fn has_first_instance(&self) -> bool {
        self.has(Part::BaseInstance) && self.has(Part::DrawParameters)
    }

    pub fn number(&self, name: u32) -> u32 {
        // SAFETY: the contract; every name that is passed has one value.
        unsafe { self.get_parameter_i32(name) as u32 }
    }

    /// Reads a limit. One that does not fit in an `i32` comes back negative, and no call could use more anyway.
    pub fn limit(&self, name: u32) -> u32 {
        self.number(name).min(i32::MAX as u32)
    }

    pub fn is_enabled_at(&self, switch: u32, index: u32) -> bool {
        // SAFETY: the contract.
        unsafe { self.is_enabled_indexed(switch, index) != 0 }
    }

    /// Reads and clears the error flags, of which there are a few.
    pub fn take_errors(&self) -> impl Iterator<Item = u32> {
        // SAFETY: the contract.
        std::iter::from_fn(|| {
            Some(unsafe { self.get_error() }).filter(|&code| code != glow::NO_ERROR)
        })
        .take(8)
    }

    /// Clears the errors that the host has left, which would be taken for ours.
    pub fn forget_errors(&self) {
        self.take_errors()
            .for_each(|code| log::debug!("the host left OpenGL error {code:#06x}"));
    }

    #[inline]
    pub fn switch(&self, capability: u32, on: bool) {
        // SAFETY: the contract.
        unsafe {
            if on {
                self.enable(capability)
            } else {
                self.disable(capability)
            }
        }
    }
}

impl Deref for Functions {
    type Target = glow::Context;

    #[inline]
    fn deref(&self) -> &glow::Context {
        &self.glow
    }
}
