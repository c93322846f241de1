//! The ways in which devices are opened. A `lean` one does without every optional part of its API, so that the paths
//! for poorer drivers run too.

use rhi::{Backend, Options};

pub struct Profile {
    pub name: &'static str,
    pub backend: Backend,
    pub is_lean: bool,
}

pub static ALL: [Profile; 9] = [
    Profile {
        name: "null",
        backend: Backend::Null,
        is_lean: false,
    },
    Profile {
        name: "vulkan",
        backend: Backend::Vulkan,
        is_lean: false,
    },
    Profile {
        name: "gl",
        backend: Backend::Gl,
        is_lean: false,
    },
    Profile {
        name: "gles",
        backend: Backend::Gles,
        is_lean: false,
    },
    Profile {
        name: "wgpu",
        backend: Backend::Wgpu,
        is_lean: false,
    },
    Profile {
        name: "vulkan-lean",
        backend: Backend::Vulkan,
        is_lean: true,
    },
    Profile {
        name: "gl-lean",
        backend: Backend::Gl,
        is_lean: true,
    },
    Profile {
        name: "gles-lean",
        backend: Backend::Gles,
        is_lean: true,
    },
    Profile {
        name: "wgpu-lean",
        backend: Backend::Wgpu,
        is_lean: true,
    },
];

fn validates() -> bool {
    super::setting("VALIDATION", 1) != 0
}

impl Profile {
    /// Does it run under Vulkan's validation layer?
    pub fn uses_layer(&self) -> bool {
        matches!(self.backend, Backend::Vulkan | Backend::Wgpu) && validates()
    }

    pub fn options(&self) -> Options {
        let mut options = Options::new()
            .backend(self.backend)
            .native_validation(validates());
        if self.is_lean {
            let masked = &mut rhi_core::backend::settings(&mut options).hooks.masked;
            #[cfg(not(target_family = "wasm"))]
            masked.extend(rhi_gl::optional_parts());
            #[cfg(not(target_family = "wasm"))]
            masked.extend(rhi_vulkan::optional_parts());
            masked.extend(rhi_wgpu::optional_parts());
        }
        options
    }
}
