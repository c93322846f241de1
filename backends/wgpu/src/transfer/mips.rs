//! Generates mip levels by drawing, since wgpu has no scaling copy.

use crate::commands::Encoder;
use parking_lot::Mutex;
use std::collections::HashMap;
use wgpu::{TextureUsages, TextureViewDimension};

const SHADERS: &str = "
@group(0) @binding(0) var linear: sampler;
@group(0) @binding(1) var picture: texture_2d<f32>;
@group(0) @binding(1) var volume: texture_3d<f32>;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
    @location(1) @interpolate(flat) slice: u32,
}

@vertex fn cover(@builtin(vertex_index) vertex: u32, @builtin(instance_index) slice: u32) -> Corner {
    let uv = vec2f(f32(vertex & 1), f32(vertex >> 1)) * 2;
    return Corner(vec4f(uv.x * 2 - 1, 1 - uv.y * 2, 0, 1), uv, slice);
}

@fragment fn from_picture(corner: Corner) -> @location(0) vec4f {
    return textureSampleLevel(picture, linear, corner.uv, 0);
}

@fragment fn from_volume(corner: Corner) -> @location(0) vec4f {
    let w = (f32(corner.slice) + 0.5) / f32(max(textureDimensions(volume).z / 2, 1));
    return textureSampleLevel(volume, linear, vec3f(corner.uv, w), 0);
}";

pub(crate) struct Downsampler {
    module: wgpu::ShaderModule,
    sampler: wgpu::Sampler,
    /// By format, and by whether they are for volumes.
    pipelines: Mutex<HashMap<(wgpu::TextureFormat, bool), wgpu::RenderPipeline>>,
}

impl Downsampler {
    fn new(device: &wgpu::Device) -> Self {
        let linear = wgpu::FilterMode::Linear;
        Self {
            module: crate::shader::built_in(device, SHADERS),
            sampler: device.create_sampler(&wgpu::SamplerDescriptor {
                mag_filter: linear,
                min_filter: linear,
                ..Default::default()
            }),
            pipelines: Mutex::default(),
        }
    }

    fn pipeline(
        &self,
        device: &wgpu::Device,
        format: wgpu::TextureFormat,
        is_volume: bool,
    ) -> wgpu::RenderPipeline {
        let create = || {
            let (module, entry_point) = (
                &self.module,
                Some(if is_volume {
                    "from_volume"
                } else {
                    "from_picture"
                }),
            );
            let (label, layout, primitive, depth_stencil, multisample, multiview_mask, cache) =
                Default::default();
            let vertex = wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            };
            let targets = &[Some(format.into())];
            let fragment = Some(wgpu::FragmentState {
                module,
                entry_point,
                compilation_options: Default::default(),
                targets,
            });
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label,
                layout,
                vertex,
                primitive,
                depth_stencil,
                multisample,
                fragment,
                multiview_mask,
                cache,
            })
        };
        self.pipelines
            .lock()
            .entry((format, is_volume))
            .or_insert_with(create)
            .clone()
    }
}

impl Encoder<'_> {
    pub(crate) fn downsample(&mut self, texture: &wgpu::Texture, level: u32) {
        let (device, is_volume) = (
            &self.driver.device,
            texture.dimension() == wgpu::TextureDimension::D3,
        );
        let downsampler = self
            .driver
            .downsampler
            .get_or_init(|| Downsampler::new(device));
        let pipeline = downsampler.pipeline(device, texture.format(), is_volume);
        for layer in 0..texture
            .size()
            .mip_level_size(level, texture.dimension())
            .depth_or_array_layers
        {
            let view = |base_mip_level, usage| {
                texture.create_view(&wgpu::TextureViewDescriptor {
                    dimension: Some(if is_volume {
                        TextureViewDimension::D3
                    } else {
                        TextureViewDimension::D2
                    }),
                    usage: Some(usage),
                    base_mip_level,
                    mip_level_count: Some(1),
                    base_array_layer: if is_volume { 0 } else { layer },
                    array_layer_count: Some(1),
                    ..Default::default()
                })
            };
            let (source, view) = (
                &view(level - 1, TextureUsages::TEXTURE_BINDING),
                &view(level, TextureUsages::RENDER_ATTACHMENT),
            );
            let entries = &[
                wgpu::BindGroupEntry {
                    binding: 0,
                    resource: wgpu::BindingResource::Sampler(&downsampler.sampler),
                },
                wgpu::BindGroupEntry {
                    binding: 1,
                    resource: wgpu::BindingResource::TextureView(source),
                },
            ];
            let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.get_bind_group_layout(0),
                entries,
            });
            let depth_slice = is_volume.then_some(layer);
            let color = wgpu::RenderPassColorAttachment {
                view,
                depth_slice,
                resolve_target: None,
                ops: Default::default(),
            };
            let mut pass = self.raw.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &[Some(color)],
                ..Default::default()
            });
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.draw(0..3, layer..layer + 1);
        }
    }
}
