//! Paints egui's output. egui blends encoded colours, so the target's format should not be sRGB.

use egui::epaint::{ImageDelta, Primitive, Vertex};
use egui::{
    ClippedPrimitive, ImageData, TextureFilter, TextureId, TextureOptions, TextureWrapMode,
    TexturesDelta,
};
use rhi::bake::{Baker, Source};
use rhi::*;
use std::collections::HashMap;
use std::mem::offset_of;

pub struct Painter {
    rhi: Rhi,
    pipeline: GraphicsPipeline,
    textures: HashMap<TextureId, (Texture, ShaderResourceBindings)>,
}

impl Painter {
    pub fn new(rhi: &Rhi, target: impl Into<TargetLayout>) -> Result<Self> {
        let shader = Baker::new()
            .source(Source::glsl(Stage::Vertex, include_str!("mesh.vert")))
            .source(Source::glsl(Stage::Fragment, include_str!("mesh.frag")))
            .bake()?;
        let vertex = VertexLayout::per_vertex(size_of::<Vertex>() as u32)
            .attribute(0, VertexFormat::Float32x2, offset_of!(Vertex, pos) as u32)
            .attribute(1, VertexFormat::Float32x2, offset_of!(Vertex, uv) as u32)
            .attribute(2, VertexFormat::Unorm8x4, offset_of!(Vertex, color) as u32);
        let desc = GraphicsPipelineDesc::new(&shader, target)
            .vertex_buffer(vertex)
            .blend(Blend::PREMULTIPLIED_ALPHA);
        Ok(Self {
            rhi: rhi.clone(),
            pipeline: rhi.new_graphics_pipeline(desc)?,
            textures: HashMap::new(),
        })
    }

    /// Makes and changes textures. Call it before [`paint`](Self::paint).
    pub fn update_textures(&mut self, frame: &mut Frame, delta: &mut TexturesDelta) -> Result<()> {
        for (id, changes) in delta.set.drain() {
            changes
                .iter()
                .try_for_each(|change| self.update(frame, id, change))?;
        }
        Ok(())
    }

    /// Drops textures, after [`paint`](Self::paint). The frame keeps those that it uses.
    pub fn free_textures(&mut self, delta: &mut TexturesDelta) {
        delta
            .free
            .drain()
            .for_each(|id| _ = self.textures.remove(&id));
    }

    fn update(&mut self, frame: &mut Frame, id: TextureId, change: &ImageDelta) -> Result<()> {
        let ImageData::Color(image) = &change.image;
        let [width, height] = image.resolution().map(|side| side as u32);
        if change.is_whole() {
            let texture = self.rhi.new_texture(TextureDesc::new_2d(
                TextureFormat::Rgba8Unorm,
                width,
                height,
            ))?;
            let binding = Binding::sampled_texture(
                0,
                &texture,
                &self.rhi.new_sampler(sampler(change.options))?,
            );
            self.textures.insert(
                id,
                (texture, self.rhi.new_shader_resource_bindings([binding])?),
            );
        }
        let [x, y] = change.pos.unwrap_or_default().map(|at| at as u32);
        frame.upload_texture(
            self.textures[&id].0.region().rect(x, y, width, height),
            image.pixels(),
        )
    }

    /// Paints to a target of `size` pixels, with `scale` pixels to a point.
    pub fn paint(
        &self,
        pass: &mut RenderPass<'_>,
        primitives: &[ClippedPrimitive],
        size: [u32; 2],
        scale: f32,
    ) -> Result<()> {
        pass.set_pipeline(&self.pipeline)
            .set_push_constants(&size.map(|side| side as f32 / scale));
        for ClippedPrimitive {
            clip_rect,
            primitive,
        } in primitives
        {
            let Primitive::Mesh(mesh) = primitive else {
                continue;
            };
            let (min, max) = (
                (clip_rect.min * scale).round(),
                (clip_rect.max * scale).round(),
            );
            pass.set_scissor(Rect::new(
                min.x as i32,
                min.y as i32,
                (max.x - min.x) as u32,
                (max.y - min.y) as u32,
            ))
            .set_shader_resources(&self.textures[&mesh.texture_id].1)
            .set_vertex_data(0, &mesh.vertices)
            .set_index_data(IndexFormat::Uint32, &mesh.indices)
            .draw_indexed(0..mesh.indices.len() as u32, 0, 0..1)?;
        }
        Ok(())
    }
}

fn sampler(options: TextureOptions) -> SamplerDesc {
    let filter = |filter| {
        if filter == TextureFilter::Linear {
            Filter::Linear
        } else {
            Filter::Nearest
        }
    };
    SamplerDesc::new(filter(options.magnification))
        .min_filter(filter(options.minification))
        .address_mode(match options.wrap_mode {
            TextureWrapMode::ClampToEdge => AddressMode::ClampToEdge,
            TextureWrapMode::Repeat => AddressMode::Repeat,
            TextureWrapMode::MirroredRepeat => AddressMode::Mirror,
        })
}
