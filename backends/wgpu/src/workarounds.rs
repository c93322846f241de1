//! The faults of wgpu and of the drivers under it that this backend works around, and where each one is.

#[derive(Clone, Copy)]
pub(crate) struct Workarounds {
    /// For arrays of textures, wgpu enables updates of buffers after binding, which SwiftShader does not allow along
    /// with robust access. So each element is bound by itself.
    pub avoids_binding_arrays: bool,
    /// Metal loses the device at 4,096 command buffers that are not submitted, and each pass takes two. So a frame is
    /// neither translated ahead nor divided into more passes.
    pub spares_command_buffers: bool,
}

impl Workarounds {
    pub fn for_adapter(adapter: &wgpu::AdapterInfo) -> Self {
        Self {
            avoids_binding_arrays: adapter.name.contains("SwiftShader"),
            spares_command_buffers: adapter.backend == wgpu::Backend::Metal,
        }
    }
}
