//! The faults of wgpu and of the drivers under it that this backend works around, and where each one is.

use rhi_core::backend::Settings;

/// The name by which tests turn on the workarounds for Metal, which are valid on any API.
pub const FAULTS_OF_METAL: &str = "an API without Metal's faults";

#[derive(Clone, Copy)]
pub(crate) struct Workarounds {
    /// For arrays of textures, wgpu enables updates of buffers after binding, which SwiftShader does not allow along
    /// with robust access. So each element is bound by itself.
    pub avoids_binding_arrays: bool,
    /// On WebGL 2, wgpu makes loose uniforms of push constants, and panics on most of their types.
    pub avoids_immediates: bool,
    /// On WebGL 2, wgpu resolves only what lies in the last scissor of a pass.
    pub scissors_resolves: bool,
    /// WebGL 2 takes a stride of 0 for that of tightly packed vertices.
    pub refuses_stride_of_zero: bool,
    /// wgpu does not give a pass's occlusion queries to WebGPU.
    pub refuses_occlusion_queries: bool,
    /// Metal loses the device at 4,096 command buffers that are not submitted, and each pass takes two. So work is
    /// submitted after this many passes, and is never translated ahead.
    pub passes_per_submission: Option<u32>,
    /// Metal leaves the timestamp of an empty pass at 0, so such a pass gets a dispatch.
    pub times_only_work: bool,
    /// Metal loses the device when it is asked for more live sets of timestamps than this.
    pub max_timestamp_sets: Option<usize>,
}

impl Workarounds {
    pub fn for_adapter(adapter: &wgpu::AdapterInfo, settings: &Settings) -> Self {
        let is_metal = adapter.backend == wgpu::Backend::Metal || !settings.allows(FAULTS_OF_METAL);
        Self {
            avoids_binding_arrays: adapter.name.contains("SwiftShader"),
            avoids_immediates: cfg!(target_family = "wasm"),
            scissors_resolves: adapter.backend == wgpu::Backend::Gl,
            refuses_stride_of_zero: adapter.backend == wgpu::Backend::Gl,
            refuses_occlusion_queries: adapter.backend == wgpu::Backend::BrowserWebGpu,
            passes_per_submission: is_metal.then_some(512),
            times_only_work: is_metal,
            max_timestamp_sets: is_metal.then_some(32),
        }
    }
}
