//! WebGL 2 neither copies nor reads depth. It can sample that, so both are done by drawing.

use crate::commands::Encoder;
use crate::convert;
use crate::shader::{built_in, built_in_pipeline_desc};
use parking_lot::Mutex;
use rhi_core::backend::{Span, TextureBox};
use std::collections::HashMap;
use wgpu::{TextureFormat, TextureViewDimension};

/// It follows a texture `source`, and a function `depth_at` of a texel and a layer. The instance index is the layer.
const SHADERS: &str = "
struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat, either) layer: u32,
}

@vertex fn cover_target(@builtin(vertex_index) vertex: u32, @builtin(instance_index) layer: u32) -> Varyings {
    return Varyings(vec4f(f32(vertex & 1) * 4 - 1, f32(vertex >> 1) * 4 - 1, 0, 1), layer);
}

@fragment fn to_depth(varyings: Varyings) -> @builtin(frag_depth) f32 {
    return depth_at(varyings.position.xy, varyings.layer);
}

@fragment fn to_16_bits(varyings: Varyings) -> @location(0) vec4u {
    return vec4u(u32(depth_at(varyings.position.xy, varyings.layer) * 65535 + 0.5));
}

@fragment fn to_32_bits(varyings: Varyings) -> @location(0) vec4u {
    return vec4u(bitcast<u32>(depth_at(varyings.position.xy, varyings.layer)));
}";

const FROM_PICTURE: &str = "
@group(0) @binding(0) var source: texture_2d<f32>;
fn depth_at(texel: vec2f, layer: u32) -> f32 { return textureLoad(source, vec2i(texel), 0).r; }";

const FROM_ARRAY: &str = "
@group(0) @binding(0) var source: texture_2d_array<f32>;
fn depth_at(texel: vec2f, layer: u32) -> f32 { return textureLoad(source, vec2i(texel), i32(layer), 0).r; }";

const FROM_CUBE: &str = "
@group(0) @binding(0) var source: texture_cube<f32>;
@group(0) @binding(1) var nearest: sampler;
fn depth_at(texel: vec2f, face: u32) -> f32 {
    let place = texel / vec2f(textureDimensions(source)) * 2 - 1;
    let side = select(-1.0, 1.0, face % 2 == 0);
    var direction = vec3f(side * place.x, -place.y, side);
    if face < 2 {
        direction = vec3f(side, -place.y, -side * place.x);
    } else if face < 4 {
        direction = vec3f(place.x, side, side * place.y);
    }
    return textureSampleLevel(source, nearest, direction, 0).r;
}";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PipelineKey {
    source: TextureViewDimension,
    target: TextureFormat,
}

/// The pipelines that have been needed so far.
#[derive(Default)]
pub(super) struct DepthReader(Mutex<HashMap<PipelineKey, wgpu::RenderPipeline>>);

fn new_pipeline(device: &wgpu::Device, key: PipelineKey) -> wgpu::RenderPipeline {
    let source = match key.source {
        TextureViewDimension::Cube => FROM_CUBE,
        TextureViewDimension::D2Array => FROM_ARRAY,
        _ => FROM_PICTURE,
    };
    let module = built_in(device, &format!("{source}{SHADERS}"));
    let color = [Some(key.target.into())];
    let mut desc = match key.target {
        TextureFormat::R16Uint => built_in_pipeline_desc(&module, "to_16_bits", &color),
        TextureFormat::R32Uint => built_in_pipeline_desc(&module, "to_32_bits", &color),
        _ => built_in_pipeline_desc(&module, "to_depth", &[]),
    };
    desc.depth_stencil = key
        .target
        .has_depth_aspect()
        .then(|| wgpu::DepthStencilState {
            format: key.target,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Always),
            stencil: Default::default(),
            bias: Default::default(),
        });
    // A layout that wgpu derives would let the texture be filtered, which depth cannot be.
    let texture = wgpu::BindingType::Texture {
        sample_type: wgpu::TextureSampleType::Float { filterable: false },
        view_dimension: key.source,
        multisampled: false,
    };
    let sampler = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::NonFiltering);
    let entry = |binding, ty| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::FRAGMENT,
        ty,
        count: None,
    };
    let group = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &[entry(0, texture), entry(1, sampler)],
    });
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &[Some(&group)],
        immediate_size: 0,
    });
    desc.layout = Some(&layout);
    device.create_render_pipeline(&desc)
}

impl Encoder<'_> {
    /// Copies whole layers, through a plain texture in case both are of one texture.
    pub(super) fn copy_depth(&mut self, from: TextureBox, to: TextureBox) {
        let size = crate::transfer::extent(from.layer(0));
        let texels = u64::from(size.width) * u64::from(size.height);
        let make = || Ok(self.plain_texture(convert::format(from.format), size, 1));
        let Ok(plain) = self.driver.complete_texture(texels, make) else {
            if let Some(webgl) = &self.driver.browser.webgl {
                webgl.keep_error(super::Gl::OUT_OF_MEMORY);
            }
            return;
        };
        for layer in 0..from.size[2] {
            self.draw_depth(
                &self.objects[from.texture],
                from.level,
                from.origin[2] + layer,
                &plain.create_view(&Default::default()),
            );
            let target = self.objects[to.texture].create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(TextureViewDimension::D2),
                base_mip_level: to.level,
                mip_level_count: Some(1),
                base_array_layer: to.origin[2] + layer,
                array_layer_count: Some(1),
                ..Default::default()
            });
            self.draw_depth(&plain, 0, 0, &target);
        }
    }

    /// Reads whole layers.
    pub(super) fn read_depth(&mut self, from: TextureBox, to: Span, stride: u32) {
        let size = crate::transfer::extent(from.layer(0));
        let format = if from.block_size() == 2 {
            TextureFormat::R16Uint
        } else {
            TextureFormat::R32Uint
        };
        let bits = self.plain_texture(format, size, 1);
        for layer in 0..from.size[2] {
            self.draw_depth(
                &self.objects[from.texture],
                from.level,
                from.origin[2] + layer,
                &bits.create_view(&Default::default()),
            );
            self.read_layer_from(&bits, from, layer, to, stride);
        }
    }

    fn draw_depth(
        &mut self,
        source: &wgpu::Texture,
        level: u32,
        layer: u32,
        target: &wgpu::TextureView,
    ) {
        let device = &self.driver.device;
        let key = PipelineKey {
            source: source.texture_binding_view_dimension().unwrap_or_default(),
            target: target.texture().format(),
        };
        let webgl = self
            .driver
            .browser
            .webgl
            .as_ref()
            .expect("only WebGL needs this");
        let mut pipelines = webgl.depth_reader.0.lock();
        let pipeline = pipelines
            .entry(key)
            .or_insert_with(|| new_pipeline(device, key));
        let view = source.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(key.source),
            aspect: wgpu::TextureAspect::DepthOnly,
            base_mip_level: level,
            mip_level_count: Some(1),
            ..Default::default()
        });
        let sampler = device.create_sampler(&Default::default());
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[
                wgpu::BindGroupEntry {
                    binding: 0,
                    resource: wgpu::BindingResource::TextureView(&view),
                },
                wgpu::BindGroupEntry {
                    binding: 1,
                    resource: wgpu::BindingResource::Sampler(&sampler),
                },
            ],
        });

        let color = [Some(wgpu::RenderPassColorAttachment {
            view: target,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })];
        let mut desc = wgpu::RenderPassDescriptor::default();
        if key.target.has_depth_aspect() {
            desc.depth_stencil_attachment = Some(wgpu::RenderPassDepthStencilAttachment {
                view: target,
                depth_ops: Some(Default::default()),
                stencil_ops: None,
            });
        } else {
            desc.color_attachments = &color;
        }
        let mut pass = self.raw.begin_render_pass(&desc);
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, layer..layer + 1);
    }
}
