//! Generates mip levels by drawing, since wgpu has no scaling copy.

use crate::commands::Encoder;
use crate::shader::built_in_pipeline_desc;
use parking_lot::Mutex;
use std::collections::HashMap;
use wgpu::{TextureUsages, TextureViewDimension};

/// Draws one triangle over the target, which samples the mip level above. The instance index is the slice of a volume.
const SHADERS: &str = "
@group(0) @binding(0) var linear_sampler: sampler;
@group(0) @binding(1) var image: texture_2d<f32>;
@group(0) @binding(1) var volume: texture_3d<f32>;

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
    @location(1) @interpolate(flat) slice: u32,
}

@vertex fn cover_target(@builtin(vertex_index) vertex: u32, @builtin(instance_index) slice: u32) -> Varyings {
    let uv = vec2f(f32(vertex & 1), f32(vertex >> 1)) * 2;
    return Varyings(vec4f(uv.x * 2 - 1, 1 - uv.y * 2, 0, 1), uv, slice);
}

@fragment fn from_image(varyings: Varyings) -> @location(0) vec4f {
    return textureSampleLevel(image, linear_sampler, varyings.uv, 0);
}

@fragment fn from_volume(varyings: Varyings) -> @location(0) vec4f {
    let w = (f32(varyings.slice) + 0.5) / f32(max(textureDimensions(volume).z / 2, 1));
    return textureSampleLevel(volume, linear_sampler, vec3f(varyings.uv, w), 0);
}";

/// The objects that generating mip levels needs, shared by all textures.
pub(crate) struct Downsampler {
    module: wgpu::ShaderModule,
    sampler: wgpu::Sampler,
    /// The pipelines that have been needed so far.
    pipelines: Mutex<HashMap<PipelineKey, wgpu::RenderPipeline>>,
}

/// The facts about a texture that decide which pipeline downsamples it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PipelineKey {
    format: wgpu::TextureFormat,
    is_volume: bool,
}

impl Downsampler {
    fn new(device: &wgpu::Device) -> Self {
        Self {
            module: crate::shader::built_in(device, SHADERS),
            sampler: device.create_sampler(&wgpu::SamplerDescriptor {
                mag_filter: wgpu::FilterMode::Linear,
                min_filter: wgpu::FilterMode::Linear,
                ..Default::default()
            }),
            pipelines: Mutex::default(),
        }
    }

    /// Returns the pipeline for `key`, and compiles it if this is its first use.
    fn pipeline(&self, device: &wgpu::Device, key: PipelineKey) -> wgpu::RenderPipeline {
        let mut pipelines = self.pipelines.lock();
        let pipeline = pipelines
            .entry(key)
            .or_insert_with(|| self.new_pipeline(device, key));
        pipeline.clone()
    }

    fn new_pipeline(&self, device: &wgpu::Device, key: PipelineKey) -> wgpu::RenderPipeline {
        let fragment_entry_point = if key.is_volume {
            "from_volume"
        } else {
            "from_image"
        };
        let targets = [Some(key.format.into())];
        device.create_render_pipeline(&built_in_pipeline_desc(
            &self.module,
            fragment_entry_point,
            &targets,
        ))
    }

    /// Makes the bind group through which `pipeline` samples `source`.
    fn bind_source(
        &self,
        device: &wgpu::Device,
        pipeline: &wgpu::RenderPipeline,
        source: &wgpu::TextureView,
    ) -> wgpu::BindGroup {
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[
                wgpu::BindGroupEntry {
                    binding: 0,
                    resource: wgpu::BindingResource::Sampler(&self.sampler),
                },
                wgpu::BindGroupEntry {
                    binding: 1,
                    resource: wgpu::BindingResource::TextureView(source),
                },
            ],
        })
    }
}

impl Encoder<'_> {
    /// Fills mip level `level` from the one above, with a render pass for each layer or slice.
    pub(crate) fn downsample(&mut self, texture: &wgpu::Texture, level: u32) {
        let device = &self.driver.device;
        let downsampler = self
            .driver
            .downsampler
            .get_or_init(|| Downsampler::new(device));
        let is_volume = texture.dimension() == wgpu::TextureDimension::D3;
        let key = PipelineKey {
            format: texture.format(),
            is_volume,
        };
        let pipeline = downsampler.pipeline(device, key);

        let size = texture.size().mip_level_size(level, texture.dimension());
        for layer in 0..size.depth_or_array_layers {
            let source = layer_view(texture, level - 1, layer, TextureUsages::TEXTURE_BINDING);
            let target = layer_view(texture, level, layer, TextureUsages::RENDER_ATTACHMENT);
            let bind_group = downsampler.bind_source(device, &pipeline, &source);
            let attachment = wgpu::RenderPassColorAttachment {
                view: &target,
                depth_slice: is_volume.then_some(layer),
                resolve_target: None,
                ops: Default::default(),
            };
            self.count_pass();
            let mut pass = self.raw.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &[Some(attachment)],
                ..Default::default()
            });
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &bind_group, &[]);
            pass.draw(0..3, layer..layer + 1);
        }
    }
}

/// Makes a view of one layer of a mip level. For a volume, the view has the whole mip level.
fn layer_view(
    texture: &wgpu::Texture,
    level: u32,
    layer: u32,
    usage: TextureUsages,
) -> wgpu::TextureView {
    let mut desc = wgpu::TextureViewDescriptor {
        usage: Some(usage),
        base_mip_level: level,
        mip_level_count: Some(1),
        array_layer_count: Some(1),
        ..Default::default()
    };
    if texture.dimension() == wgpu::TextureDimension::D3 {
        desc.dimension = Some(TextureViewDimension::D3);
    } else {
        desc.dimension = Some(TextureViewDimension::D2);
        desc.base_array_layer = layer;
    }
    texture.create_view(&desc)
}
