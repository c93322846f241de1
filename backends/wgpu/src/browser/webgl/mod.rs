//! WebGL 2. wgpu offers more there than it can do, and asks WebGL neither for errors nor whether its context is lost.
//!
//! This file takes away what cannot work, and asks. The others make up for the rest.

mod depth;
mod indices;
mod shaders;
mod textures;
mod transfers;

pub(super) use indices::IndexTwin;
pub(super) use shaders::fit_shader;

use super::canvas::AnyCanvas;
use super::reports::next_turn;
use js_sys::{Function, Reflect};
use rhi_core::backend::{Capabilities, OtherFormats, Supported};
use rhi_core::{
    AdapterInfo, AdapterKind, Feature, FormatUses, Result, TextureFormat, bail, ensure, error,
};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use wasm_bindgen::JsCast;
use web_sys::WebGl2RenderingContext as Gl;

/// What wgpu has on its other APIs, and so does not report.
const LACKING: [Feature; 8] = [
    Feature::SampleShading,
    Feature::MultisampleTextures,
    Feature::TextureViews,
    Feature::StencilSampling,
    Feature::BgraVertices,
    Feature::SampleMask,
    Feature::DebugMarkers,
    Feature::Multiview,
];

/// Of `WEBGL_debug_renderer_info`.
const UNMASKED_RENDERER: u32 = 0x9246;
/// Of `WEBGL_provoking_vertex`.
const FIRST_VERTEX_CONVENTION: u32 = 0x8E4D;

/// The context of a device, with the canvas that it belongs to.
pub(super) struct WebGl {
    pub canvas: AnyCanvas,
    pub surface: Arc<wgpu::Surface<'static>>,
    gl: Gl,
    depth_reader: depth::DepthReader,
    has_first_provoking_vertex: bool,
    /// An error that has been taken from the context, and that no frame has reported yet.
    kept_error: Arc<AtomicU32>,
}

impl WebGl {
    pub fn new(instance: &wgpu::Instance, canvas: AnyCanvas) -> Result<Self> {
        let surface = Arc::new(canvas.new_surface(instance)?);
        let gl = canvas
            .webgl_context()
            .ok_or_else(|| error!(Unavailable, "the canvas gives no context"))?;
        ensure!(
            !gl.is_context_lost(),
            Unavailable,
            "the canvas's context is lost; use a new canvas"
        );
        let has_first_provoking_vertex = choose_first_provoking_vertex(&gl).is_some();
        Ok(Self {
            canvas,
            surface,
            gl,
            depth_reader: Default::default(),
            kept_error: Arc::default(),
            has_first_provoking_vertex,
        })
    }

    /// Gives the adapter its real name, by which the core knows the faults of drivers.
    pub fn complete(&self, info: &mut AdapterInfo) {
        if let Ok(Some(_)) = self.gl.get_extension("WEBGL_debug_renderer_info")
            && let Some(name) = self
                .gl
                .get_parameter(UNMASKED_RENDERER)
                .ok()
                .and_then(|name| name.as_string())
        {
            info.name = name;
        }
        if info.name.contains("SwiftShader") || info.name.contains("llvmpipe") {
            info.kind = AdapterKind::Software;
        }
    }

    pub fn check_alive(&self) -> Result<()> {
        check_context(&self.gl)
    }

    pub fn restrict(&self, capabilities: &mut Capabilities) {
        let is_offered = |feature: &Feature| match feature {
            Feature::FirstProvokingVertex => self.has_first_provoking_vertex,
            other => !LACKING.contains(other),
        };
        capabilities.features = capabilities.features.iter().filter(is_offered).collect();
        capabilities.limits.max_multiview_count = 1;
        capabilities.samples_read_only_depth = false;
        let rules = &mut capabilities.copy_rules;
        rules.other_formats = OtherFormats::None;
        rules.best_row_alignment = 4;
    }

    pub fn restrict_format(&self, format: TextureFormat, mut supported: Supported) -> Supported {
        if matches!(format, TextureFormat::Bgra8Unorm | TextureFormat::Bgra8Srgb) {
            return Supported::default();
        }
        // wgpu reads a texture by attaching it to a framebuffer.
        if !supported.uses.contains(FormatUses::RENDER_TARGET) {
            supported.uses -= FormatUses::COPY | FormatUses::READBACK;
        }
        // Depth is copied by drawing, and a shader cannot see a stencil.
        if format.has_stencil() {
            supported.uses -= FormatUses::COPY;
        }
        supported.uses -= FormatUses::STORAGE | FormatUses::STORAGE_READ_WRITE;
        supported
    }

    /// Has the next frame that ends fail with an error, unless one is kept already.
    fn keep_error(&self, code: u32) {
        _ = self
            .kept_error
            .compare_exchange(Gl::NO_ERROR, code, Relaxed, Relaxed);
    }

    /// Gives a future of the end of all work so far, which fails if WebGL has refused any call.
    pub fn end_of_work(&self) -> impl Future<Output = Result<()>> + use<> {
        let gl = self.gl.clone();
        let kept_error = self.kept_error.clone();
        let fence = gl.fence_sync(Gl::SYNC_GPU_COMMANDS_COMPLETE, 0);
        gl.flush();
        async move {
            while let Some(fence) = &fence
                && gl.client_wait_sync_with_u32(fence, 0, 0) == Gl::TIMEOUT_EXPIRED
            {
                next_turn().await;
            }
            gl.delete_sync(fence.as_ref());
            check_context(&gl)?;
            let code = match kept_error.swap(Gl::NO_ERROR, Relaxed) {
                Gl::NO_ERROR => gl.get_error(),
                kept => kept,
            };
            match code {
                Gl::NO_ERROR => Ok(()),
                Gl::OUT_OF_MEMORY => bail!(OutOfMemory, "the device is out of memory"),
                code => {
                    while gl.get_error() != Gl::NO_ERROR {}
                    bail!(
                        Driver,
                        "WebGL refused a call of this frame or a later one, with error {code:#x}; the browser's console says why"
                    )
                }
            }
        }
    }
}

fn check_context(gl: &Gl) -> Result<()> {
    ensure!(
        !gl.is_context_lost(),
        DeviceLost,
        "the browser has taken the WebGL context away"
    );
    Ok(())
}

/// Gives `None` if the context cannot do that.
fn choose_first_provoking_vertex(gl: &Gl) -> Option<()> {
    let extension = gl.get_extension("WEBGL_provoking_vertex").ok()??;
    let choose: Function = Reflect::get(&extension, &"provokingVertexWEBGL".into())
        .ok()?
        .dyn_into()
        .ok()?;
    choose
        .call1(&extension, &FIRST_VERTEX_CONVENTION.into())
        .ok()
        .map(drop)
}
