//! A context's functions: those of glow, those that glow lacks, and safe wrappers for a few.

use crate::extensions::{Extension, Extensions, Version};
use crate::push_constants;
use crate::workarounds::Workarounds;
use glow::HasContext;
use rhi_core::backend::Settings;
use rhi_core::{Result, ensure};
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::num::NonZeroUsize;
use std::ops::Deref;

/// Finds the address of an OpenGL function, or returns null.
pub(crate) type Loader<'a> = &'a mut dyn FnMut(&CStr) -> *const c_void;

/// OpenGL has one flag for each kind of error. A lost context may report its own forever.
const MAX_ERROR_FLAGS: usize = 8;

/// The functions of the current context. Those of glow are reached through `Deref`.
pub(crate) struct Functions {
    pub glow: glow::Context,
    pub is_es: bool,
    /// Ten times the major version, plus the minor.
    pub version: u32,
    /// The address of each `glUniform…v` function that the driver has, by name.
    pub uniform_setters: HashMap<String, NonZeroUsize>,
    pub workarounds: Workarounds,
    extensions: Extensions,
    addresses: Addresses,
}

/// Declares the functions that glow lacks, as methods of [`Functions`].
macro_rules! functions {
    ($($name:ident = $symbol:literal($($argument:ident: $ty:ty),*) $(-> $result:ty)?;)*) => {
        /// The address of each function that glow lacks, or null if the driver lacks it too.
        struct Addresses {
            $($name: *const c_void,)*
        }

        impl Addresses {
            fn load(loader: Loader<'_>) -> Self {
                Self { $($name: find(loader, $symbol),)* }
            }
        }

        impl Functions {$(
            #[doc = concat!("Calls `", $symbol, "`.")]
            ///
            /// # Safety
            /// The context has to have this function, and pointers and offsets have to be valid
            /// for all that it reads or writes through them.
            #[allow(clippy::too_many_arguments, reason = "OpenGL's own signatures")]
            pub unsafe fn $name(&self, $($argument: $ty),*) $(-> $result)? {
                type Signature = unsafe extern "system" fn($($ty),*) $(-> $result)?;
                let address = self.addresses.$name;
                assert!(
                    !address.is_null(),
                    concat!("the driver claims ", $symbol, " but does not have it")
                );
                // SAFETY: this is the signature in the specification, and the caller vouches for
                // the arguments.
                unsafe { std::mem::transmute::<*const c_void, Signature>(address)($($argument),*) }
            }
        )*}
    };
}

functions! {
    bind_buffers_range = "glBindBuffersRange"(
        target: u32, first: u32, count: i32, names: *const u32, offsets: *const isize,
        sizes: *const isize
    );
    clear_buffer_sub_data = "glClearBufferSubData"(
        target: u32, internal: u32, offset: isize, size: isize, format: u32, ty: u32,
        data: *const u32
    );
    buffer_storage_mem = "glBufferStorageMemEXT"(target: u32, size: isize, memory: u32, offset: u64);
    create_memory_objects = "glCreateMemoryObjectsEXT"(count: i32, names: *mut u32);
    delete_memory_objects = "glDeleteMemoryObjectsEXT"(count: i32, names: *const u32);
    delete_semaphores = "glDeleteSemaphoresEXT"(count: i32, names: *const u32);
    gen_semaphores = "glGenSemaphoresEXT"(count: i32, names: *mut u32);
    get_bytes_indexed = "glGetUnsignedBytei_vEXT"(name: u32, index: u32, bytes: *mut u8);
    import_memory_fd = "glImportMemoryFdEXT"(memory: u32, size: u64, kind: u32, descriptor: i32);
    import_semaphore_fd = "glImportSemaphoreFdEXT"(semaphore: u32, kind: u32, descriptor: i32);
    memory_object_parameter = "glMemoryObjectParameterivEXT"(memory: u32, name: u32, value: *const i32);
    signal_semaphore = "glSignalSemaphoreEXT"(
        semaphore: u32, buffer_count: u32, buffers: *const u32, texture_count: u32, textures: *const u32,
        layouts: *const u32
    );
    tex_storage_mem_2d = "glTexStorageMem2DEXT"(
        target: u32, levels: i32, format: u32, width: i32, height: i32, memory: u32, offset: u64
    );
    tex_storage_mem_3d = "glTexStorageMem3DEXT"(
        target: u32, levels: i32, format: u32, width: i32, height: i32, depth: i32, memory: u32, offset: u64
    );
    wait_semaphore = "glWaitSemaphoreEXT"(
        semaphore: u32, buffer_count: u32, buffers: *const u32, texture_count: u32, textures: *const u32,
        layouts: *const u32
    );
    clip_control = "glClipControl"(origin: u32, depth: u32);
    depth_range_indexed = "glDepthRangeIndexed"(index: u32, near: f64, far: f64);
    framebuffer_parameter = "glFramebufferParameteri"(target: u32, name: u32, value: i32);
    get_float_indexed = "glGetFloati_v"(name: u32, index: u32, values: *mut f32);
    get_graphics_reset_status = "glGetGraphicsResetStatus"() -> u32;
    get_integer_indexed = "glGetIntegeri_v"(name: u32, index: u32, values: *mut i32);
    get_query = "glGetQueryiv"(target: u32, name: u32, value: *mut i32);
    get_texture_sub_image = "glGetTextureSubImage"(
        texture: u32, level: i32, x: i32, y: i32, z: i32, width: i32, height: i32, depth: i32,
        format: u32, ty: u32, size: i32, offset: usize
    );
    is_enabled_indexed = "glIsEnabledi"(capability: u32, index: u32) -> u8;
    multi_draw_arrays_indirect = "glMultiDrawArraysIndirect"(
        mode: u32, offset: usize, count: i32, stride: i32
    );
    multi_draw_arrays_indirect_count = "glMultiDrawArraysIndirectCount"(
        mode: u32, offset: usize, counter: isize, max_count: i32, stride: i32
    );
    multi_draw_elements_indirect = "glMultiDrawElementsIndirect"(
        mode: u32, ty: u32, offset: usize, count: i32, stride: i32
    );
    multi_draw_elements_indirect_count = "glMultiDrawElementsIndirectCount"(
        mode: u32, ty: u32, offset: usize, counter: isize, max_count: i32, stride: i32
    );
    point_parameter = "glPointParameteri"(name: u32, value: i32);
    polygon_offset_clamp = "glPolygonOffsetClamp"(factor: f32, units: f32, clamp: f32);
    primitive_restart_index = "glPrimitiveRestartIndex"(index: u32);
    provoking_vertex = "glProvokingVertex"(mode: u32);
    sample_mask = "glSampleMaski"(word: u32, mask: u32);
    tex_buffer_range = "glTexBufferRange"(target: u32, format: u32, buffer: u32, offset: isize, size: isize);
    tex_storage_3d_multisample = "glTexStorage3DMultisample"(
        target: u32, samples: i32, format: u32, width: i32, height: i32, depth: i32, fixed: u8
    );
    tex_sub_image_1d = "glTexSubImage1D"(
        target: u32, level: i32, x: i32, width: i32, format: u32, ty: u32, offset: usize
    );
    texture_barrier = "glTextureBarrier"();
    texture_view = "glTextureView"(
        view: u32, target: u32, texture: u32, format: u32, level: u32, levels: u32, layer: u32,
        layers: u32
    );
}

fn find(loader: Loader<'_>, symbol: &str) -> *const c_void {
    CString::new(symbol).map_or(std::ptr::null(), |symbol| loader(&symbol))
}

fn find_uniform_setters(loader: Loader<'_>) -> HashMap<String, NonZeroUsize> {
    let mut setters = HashMap::new();
    for name in push_constants::setter_names() {
        if let Some(address) = NonZeroUsize::new(find(loader, &name) as usize) {
            setters.insert(name, address);
        }
    }
    setters
}

/// Is a context current on this thread? glow panics if it is loaded without one.
///
/// # Safety
/// `loader` has to find OpenGL's functions.
unsafe fn is_context_current(loader: Loader<'_>) -> bool {
    type GetString = unsafe extern "system" fn(u32) -> *const u8;
    let address = loader(c"glGetString");
    // SAFETY: that is the signature of `glGetString`, and null becomes `None`.
    let get_string = unsafe { std::mem::transmute::<*const c_void, Option<GetString>>(address) };
    // SAFETY: `glGetString` may be called with no context, and then returns null.
    get_string.is_some_and(|get_string| !unsafe { get_string(glow::VERSION) }.is_null())
}

fn lists_extension(glow: &glow::Context, name: &str) -> bool {
    glow.supported_extensions().contains(&format!("GL_{name}"))
}

/// Refuses a context that lacks what the backend cannot do without.
fn check_baseline(glow: &glow::Context, version: Version) -> Result<()> {
    let api = if version.is_es { "OpenGL ES" } else { "OpenGL" };
    let oldest = if version.is_es { 30 } else { 33 };
    ensure!(
        version.number >= oldest,
        Unavailable,
        "{api} {}.{} is too old",
        version.number / 10,
        version.number % 10
    );
    ensure!(
        version.is_es || version.number >= 42 || lists_extension(glow, "ARB_texture_storage"),
        Unavailable,
        "the driver lacks GL_ARB_texture_storage"
    );
    Ok(())
}

impl Functions {
    /// Loads the functions of the current context.
    ///
    /// # Safety
    /// `loader` has to find that context's functions, and the context has to be current whenever
    /// the result is used.
    pub unsafe fn load(loader: Loader<'_>, settings: &Settings) -> Result<Self> {
        // SAFETY: the caller vouches for the loader.
        let is_current = unsafe { is_context_current(loader) };
        ensure!(
            is_current,
            Unavailable,
            "no OpenGL context is current on this thread"
        );
        // SAFETY: a context is current, and the caller vouches for the loader.
        let mut glow = unsafe { glow::Context::from_loader_function_cstr(&mut *loader) };
        let version = Version {
            is_es: glow.version().is_embedded,
            number: glow.version().major * 10 + glow.version().minor,
        };
        check_baseline(&glow, version)?;
        // SAFETY: baseline calls, with names that every context has.
        let [vendor, renderer, release] = [glow::VENDOR, glow::RENDERER, glow::VERSION]
            .map(|name| unsafe { glow.get_parameter_string(name) });
        let workarounds = Workarounds::for_driver(&vendor, &renderer, &release);

        // glow knows functions by their plain symbols, so it is loaded again if some have a suffix.
        let extensions = Extensions::find(
            version,
            |name| lists_extension(&glow, name),
            settings,
            workarounds,
        );
        let mut renaming_loader = |plain: &CStr| loader(extensions.symbol(plain));
        if extensions.renames_functions() {
            // SAFETY: the context is still current, and a suffix does not change a signature.
            glow = unsafe { glow::Context::from_loader_function_cstr(&mut renaming_loader) };
        }
        Ok(Self {
            glow,
            is_es: version.is_es,
            version: version.number,
            uniform_setters: find_uniform_setters(&mut renaming_loader),
            addresses: Addresses::load(&mut renaming_loader),
            workarounds,
            extensions,
        })
    }

    /// Does the context have this, with the settings allowing its use?
    #[inline]
    pub fn has(&self, extension: Extension) -> bool {
        self.extensions.has(extension)
    }

    /// Is this at least OpenGL `desktop`, or OpenGL ES `es`? Version 4.3 is written as 43.
    pub fn at_least(&self, desktop: u32, es: u32) -> bool {
        self.version >= if self.is_es { es } else { desktop }
    }

    /// Is this desktop OpenGL of at least this version?
    pub fn is_desktop(&self, version: u32) -> bool {
        !self.is_es && self.version >= version
    }

    /// Does the driver list an extension? The name is given without `GL_`.
    pub fn lists(&self, extension: &str) -> bool {
        lists_extension(&self.glow, extension)
    }

    /// Does the context have compute shaders, and with them storage and memory barriers?
    pub fn has_compute(&self) -> bool {
        self.at_least(43, 31)
    }

    /// Do draws take a first instance that shaders can see?
    pub fn has_first_instance(&self) -> bool {
        // Before 4.3 a stride of 0 is imitated by a divisor, which does not divide the first instance.
        self.has(Extension::BaseInstance)
            && self.has(Extension::DrawParameters)
            && self.at_least(43, 31)
    }

    /// Reads state that is a single integer, such as an enum, a mask or an object's name.
    pub fn integer(&self, name: u32) -> u32 {
        // SAFETY: a baseline call, and this crate passes only names that have one value.
        unsafe { self.get_parameter_i32(name) as u32 }
    }

    /// Reads a limit. One that does not fit in an `i32` comes back negative, and no call could use
    /// more than `i32::MAX` anyway.
    pub fn limit(&self, name: u32) -> u32 {
        self.integer(name).min(i32::MAX as u32)
    }

    /// Reads and clears the error flags.
    pub fn take_errors(&self) -> impl Iterator<Item = u32> {
        // SAFETY: a baseline call with no arguments.
        std::iter::repeat_with(|| unsafe { self.get_error() })
            .take(MAX_ERROR_FLAGS)
            .take_while(|&code| code != glow::NO_ERROR)
    }

    /// Clears the errors that the host has left, which would be taken for ours.
    pub fn discard_host_errors(&self) {
        for code in self.take_errors() {
            log::debug!("the host left OpenGL error {code:#06x}");
        }
    }

    /// Calls `glEnable` or `glDisable`.
    #[inline]
    pub fn set_enabled(&self, capability: u32, is_enabled: bool) {
        // SAFETY: baseline calls, which touch no memory.
        unsafe {
            if is_enabled {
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
