//! The optional parts of OpenGL, and the versions and extensions that provide each.

use crate::workarounds::Workarounds;
use rhi_core::backend::Settings;
use std::collections::HashMap;
use std::ffi::{CStr, CString};

/// The API and version of a context.
#[derive(Clone, Copy)]
pub(crate) struct Version {
    pub is_es: bool,
    /// Ten times the major version, plus the minor.
    pub number: u32,
}

/// What provides one [`Extension`].
struct Providers {
    extension: Extension,
    /// The name by which the settings mask it.
    name: &'static str,
    /// The first version of desktop OpenGL that has it, if one does.
    desktop: Option<u32>,
    /// The first version of OpenGL ES that has it, if one does.
    es: Option<u32>,
    /// The extensions that add it to earlier versions, without `GL_`, best first.
    extensions: &'static [&'static str],
    /// The functions to which such an extension gives its vendor's suffix, without `gl`.
    functions: &'static [&'static str],
}

macro_rules! extensions {
    ($($name:ident {
        desktop: $desktop:expr,
        es: $es:expr,
        extensions: $extensions:expr,
        $(functions: $functions:expr,)?
    })*) => {
        /// Something that not every context has. It counts as present whether it comes from the
        /// context's version or from an extension proper.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Extension {
            $($name,)*
        }

        /// The providers of each [`Extension`], in the enum's order.
        const PROVIDERS: &[Providers] = &[$(Providers {
            extension: Extension::$name,
            name: stringify!($name),
            desktop: $desktop,
            es: $es,
            extensions: &$extensions,
            functions: extensions!(@or_none $($functions)?),
        },)*];
    };
    (@or_none) => { &[] };
    (@or_none $functions:expr) => { &$functions };
}

extensions! {
    Anisotropy {
        desktop: Some(46),
        es: None,
        extensions: ["EXT_texture_filter_anisotropic", "ARB_texture_filter_anisotropic"],
    }
    MemoryFd {
        desktop: None,
        es: None,
        extensions: ["EXT_memory_object_fd"],
    }
    SemaphoreFd {
        desktop: None,
        es: None,
        extensions: ["EXT_semaphore_fd"],
    }
    BaseInstance {
        desktop: Some(42),
        es: None,
        extensions: ["ARB_base_instance"],
    }
    BaseVertex {
        desktop: Some(32),
        es: Some(32),
        extensions: ["OES_draw_elements_base_vertex", "EXT_draw_elements_base_vertex"],
        functions: ["DrawElementsInstancedBaseVertex"],
    }
    BorderClamp {
        desktop: Some(33),
        es: Some(32),
        extensions: ["OES_texture_border_clamp", "EXT_texture_border_clamp"],
    }
    BufferTextures {
        desktop: Some(43),
        es: Some(32),
        extensions: [],
    }
    BufferStorage {
        desktop: Some(44),
        es: None,
        extensions: ["ARB_buffer_storage", "EXT_buffer_storage"],
        functions: ["BufferStorage"],
    }
    ClearBuffer {
        desktop: Some(43),
        es: None,
        extensions: ["ARB_clear_buffer_object"],
    }
    ClipControl {
        desktop: Some(45),
        es: None,
        extensions: ["ARB_clip_control", "EXT_clip_control"],
        functions: ["ClipControl"],
    }
    ClipDistance {
        desktop: Some(30),
        es: None,
        extensions: ["EXT_clip_cull_distance"],
    }
    CopyImage {
        desktop: Some(43),
        es: Some(32),
        extensions: ["ARB_copy_image", "OES_copy_image", "EXT_copy_image"],
        functions: ["CopyImageSubData"],
    }
    Debug {
        desktop: Some(43),
        es: Some(32),
        extensions: ["KHR_debug"],
        functions: ["PushDebugGroup", "PopDebugGroup", "ObjectLabel", "DebugMessageCallback"],
    }
    DepthClamp {
        desktop: Some(32),
        es: None,
        extensions: ["EXT_depth_clamp"],
    }
    DrawIndirect {
        desktop: Some(40),
        es: Some(31),
        extensions: ["ARB_draw_indirect"],
    }
    DrawParameters {
        desktop: None,
        es: None,
        extensions: ["ARB_shader_draw_parameters"],
    }
    FixedRestartIndex {
        desktop: Some(43),
        es: Some(30),
        extensions: ["ARB_ES3_compatibility"],
    }
    GetTextureSubImage {
        desktop: Some(45),
        es: None,
        extensions: ["ARB_get_texture_sub_image"],
    }
    IndexedBlend {
        desktop: Some(40),
        es: Some(32),
        extensions: [],
    }
    IndirectCount {
        desktop: Some(46),
        es: None,
        extensions: ["ARB_indirect_parameters"],
        functions: ["MultiDrawArraysIndirectCount", "MultiDrawElementsIndirectCount"],
    }
    // The arguments of indirect draws have a first instance, which vertex buffers heed.
    IndirectFirstInstance {
        desktop: Some(42),
        es: None,
        extensions: ["ARB_base_instance", "EXT_base_instance"],
    }
    Invalidate {
        desktop: Some(43),
        es: Some(30),
        extensions: ["ARB_invalidate_subdata"],
    }
    MultiDrawIndirect {
        desktop: Some(43),
        es: None,
        extensions: ["ARB_multi_draw_indirect", "EXT_multi_draw_indirect"],
        functions: ["MultiDrawArraysIndirect", "MultiDrawElementsIndirect"],
    }
    MultisampleArrays {
        desktop: Some(43),
        es: Some(32),
        extensions: ["ARB_texture_storage_multisample"],
    }
    MultisampleTextures {
        desktop: Some(43),
        es: Some(31),
        extensions: ["ARB_texture_storage_multisample"],
    }
    PolygonOffsetClamp {
        desktop: Some(46),
        es: None,
        extensions: ["ARB_polygon_offset_clamp", "EXT_polygon_offset_clamp"],
        functions: ["PolygonOffsetClamp"],
    }
    ParallelCompile {
        desktop: None,
        es: None,
        extensions: ["KHR_parallel_shader_compile", "ARB_parallel_shader_compile"],
    }
    ProgramBinary {
        desktop: Some(41),
        es: Some(30),
        extensions: ["ARB_get_program_binary"],
    }
    ResetStatus {
        desktop: Some(45),
        es: Some(32),
        extensions: ["KHR_robustness", "EXT_robustness"],
        functions: ["GetGraphicsResetStatus"],
    }
    Timer {
        desktop: Some(33),
        es: None,
        extensions: ["EXT_disjoint_timer_query"],
        functions: ["QueryCounter", "GetQueryiv", "GetQueryObjectui64v"],
    }
    // It also defines what sampling an attachment gives, if no draw writes that.
    TextureBarrier {
        desktop: Some(45),
        es: None,
        extensions: ["ARB_texture_barrier"],
        functions: ["TextureBarrier"],
    }
    TextureView {
        desktop: Some(43),
        es: None,
        extensions: ["ARB_texture_view", "OES_texture_view", "EXT_texture_view"],
        functions: ["TextureView"],
    }
}

/// The names by which [`Hooks::masked`](rhi_core::backend::Hooks::masked) makes this backend do
/// without something.
pub fn optional_parts() -> impl Iterator<Item = &'static str> {
    PROVIDERS.iter().map(|providers| providers.name)
}

/// The extensions that one context has.
pub(crate) struct Extensions {
    present: Vec<bool>,
    /// The symbol of each function that has a suffix in this context, by its plain symbol.
    suffixed: HashMap<CString, CString>,
}

impl Extensions {
    /// Finds what a context has. `is_listed` says whether the driver lists an extension's name.
    pub fn find(
        version: Version,
        is_listed: impl Fn(&str) -> bool,
        settings: &Settings,
        workarounds: Workarounds,
    ) -> Self {
        let mut found = Self {
            present: Vec::new(),
            suffixed: HashMap::new(),
        };
        for providers in PROVIDERS {
            let first_version = if version.is_es {
                providers.es
            } else {
                providers.desktop
            };
            let mut is_present = first_version.is_some_and(|first| version.number >= first);
            if !is_present
                && let Some(extension) = providers.extensions.iter().find(|name| is_listed(name))
            {
                is_present = true;
                if let Some(suffix) = function_suffix(extension, version) {
                    found.add_suffix(providers.functions, suffix);
                }
            }
            let is_wanted =
                settings.allows(providers.name) && !workarounds.avoids(providers.extension);
            found.present.push(is_present && is_wanted);
        }
        found
    }

    fn add_suffix(&mut self, functions: &[&str], suffix: &str) {
        for function in functions {
            let plain = CString::new(format!("gl{function}")).unwrap_or_default();
            let suffixed = CString::new(format!("gl{function}{suffix}")).unwrap_or_default();
            self.suffixed.insert(plain, suffixed);
        }
    }

    #[inline]
    pub fn has(&self, extension: Extension) -> bool {
        self.present[extension as usize]
    }

    /// Does any function go by a suffixed symbol in this context?
    pub fn renames_functions(&self) -> bool {
        !self.suffixed.is_empty()
    }

    /// The symbol under which this context has a function.
    pub fn symbol<'a>(&'a self, plain: &'a CStr) -> &'a CStr {
        self.suffixed.get(plain).map_or(plain, CString::as_c_str)
    }
}

/// The vendor's suffix on the functions of an extension, if they have one.
fn function_suffix(extension: &str, version: Version) -> Option<&str> {
    // The desktop's extensions are mostly cut from a later version, and keep its names.
    let has_suffix =
        version.is_es || extension.starts_with("EXT") || extension == "ARB_indirect_parameters";
    has_suffix.then(|| &extension[..3])
}
