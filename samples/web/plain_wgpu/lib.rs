//! A triangle in plain wgpu, on WebGPU or else on WebGL 2.

#![cfg(target_family = "wasm")]

use wasm_bindgen::prelude::*;
use web_sys::HtmlCanvasElement;

const SHADERS: &str = "
@vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(f32(index) - 1, f32(index & 1) * 2 - 1, 0, 1);
}
@fragment fn paint() -> @location(0) vec4f { return vec4f(1, 0, 0, 1); }";

/// Draws one frame, and resolves to whether that worked.
#[wasm_bindgen]
pub fn triangle(canvas: HtmlCanvasElement) -> js_sys::Promise {
    js_sys::futures::future_to_promise(async { Ok(draw(canvas).await.is_some().into()) })
}

async fn draw(canvas: HtmlCanvasElement) -> Option<()> {
    let (width, height) = (canvas.width(), canvas.height());
    let desc = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance = wgpu::util::new_instance_with_webgpu_detection(desc).await;
    let surface = instance
        .create_surface(wgpu::SurfaceTarget::Canvas(canvas))
        .ok()?;
    let wishes = wgpu::RequestAdapterOptions {
        compatible_surface: Some(&surface),
        ..Default::default()
    };
    let adapter = instance.request_adapter(&wishes).await.ok()?;
    let desc = wgpu::DeviceDescriptor {
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) = adapter.request_device(&desc).await.ok()?;
    let configuration = surface.get_default_config(&adapter, width, height)?;
    surface.configure(&device, &configuration);

    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SHADERS.into()),
    });
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(configuration.format.into())],
        }),
        multiview_mask: None,
        cache: None,
    });

    let wgpu::CurrentSurfaceTexture::Success(image) = surface.get_current_texture() else {
        return None;
    };
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &image.texture.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })],
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    pass.draw(0..3, 0..1);
    drop(pass);
    queue.submit([encoder.finish()]);
    queue.present(image);
    Some(())
}
