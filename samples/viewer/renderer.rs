//! Draws a frame: what is opaque, the sky, what is blended, and then the bloom.

use crate::bloom::Bloom;
use crate::camera::Camera;
use crate::effect::HDR;
use crate::environment::Environment;
use crate::geometry::{Geometry, Piece};
use crate::model::Model;
use crate::shadows::draw_shadows;
use rhi_sample_shaders::sky;
use rhi_sample_shaders::surface::{self, View};

use image::Rgba32FImage;
use rhi::{
    Blend, Buffer, BufferUsage, ColorAttachment, CompareOp, CullMode, DepthStencilAttachment,
    DrawList, Filter, GraphicsPipeline, GraphicsPipelineDesc, Recorder, RenderTarget, Result, Rhi,
    SamplerDesc, ShaderResourceBindings, TargetLayout, Texture, TextureDesc, TextureFormat,
    TextureUsage,
};

const DEPTH: TextureFormat = TextureFormat::Depth32Float;
/// Every device has this many for the formats above.
const SAMPLES: u32 = 4;

/// A pipeline for materials with one side, and one for those with two.
struct BySides {
    single: GraphicsPipeline,
    double: GraphicsPipeline,
}

impl BySides {
    fn new(rhi: &Rhi, desc: GraphicsPipelineDesc) -> Result<Self> {
        Ok(Self {
            single: rhi.new_graphics_pipeline(desc.clone().cull_mode(CullMode::Back))?,
            double: rhi.new_graphics_pipeline(desc)?,
        })
    }

    fn for_piece(&self, piece: &Piece) -> &GraphicsPipeline {
        if piece.is_double_sided {
            &self.double
        } else {
            &self.single
        }
    }
}

pub struct Renderer {
    rhi: Rhi,
    geometry: Geometry,
    view: Buffer,
    lighting: ShaderResourceBindings,
    /// The opaque pieces and the sky, which need no sorting.
    background: DrawList,
    blended: BySides,
    bloom: Bloom,
    target: RenderTarget,
    target_size: [u32; 2],
}

impl Renderer {
    /// The `output` format is given sRGB's numbers, so it must not encode them again.
    pub fn new(
        rhi: &Rhi,
        model: &Model,
        sky: &Rgba32FImage,
        output: TextureFormat,
    ) -> Result<Self> {
        let geometry = Geometry::new(rhi, model)?;
        let environment = Environment::new(rhi, sky)?;
        let view = rhi.new_buffer(BufferUsage::UNIFORM, size_of::<View>() as u64)?;
        let linear = rhi.new_sampler(Filter::Linear)?;
        let comparing =
            rhi.new_sampler(SamplerDesc::new(Filter::Linear).compare(CompareOp::LessOrEqual))?;
        let lighting = surface::Set0 {
            view: view.slice(..),
            reflections: (environment.reflections.view(), &linear),
            irradiance: (environment.irradiance.view(), &linear),
            shadows: (draw_shadows(rhi, &geometry)?.view(), &comparing),
        }
        .create(rhi)?;

        let layout = TargetLayout::from(HDR)
            .depth_stencil(DEPTH)
            .samples(SAMPLES);
        let surface = GraphicsPipelineDesc::new(&surface::shader()?, layout.clone())
            .vertex_buffer(Geometry::layout());
        let opaque = BySides::new(rhi, surface.clone().depth_test(CompareOp::Less))?;
        let blended = BySides::new(
            rhi,
            surface
                .depth_test_read_only(CompareOp::Less)
                .blend(Blend::ALPHA),
        )?;
        let sky = GraphicsPipelineDesc::new(&sky::shader()?, layout.clone());
        let sky = rhi.new_graphics_pipeline(sky.depth_test_read_only(CompareOp::LessOrEqual))?;
        let background = rhi.new_draw_list(layout, |pass| {
            geometry.bind(pass.set_shader_resources(&lighting));
            for piece in geometry.opaque() {
                piece.draw(pass.set_pipeline(opaque.for_piece(piece)), 0..1)?;
            }
            pass.set_pipeline(&sky).draw(0..3, 0..1)
        })?;
        Ok(Self {
            rhi: rhi.clone(),
            geometry,
            view,
            lighting,
            background,
            blended,
            bloom: Bloom::new(rhi, output)?,
            target: RenderTarget::new(),
            target_size: [0; 2],
        })
    }

    pub fn draw(
        &mut self,
        recorder: &mut Recorder,
        camera: &Camera,
        output: &Texture,
    ) -> Result<()> {
        let size = [output.width(), output.height()];
        if size != self.target_size {
            self.resize(size)?;
        }
        let eye = camera.position();
        let world_to_clip = camera.world_to_clip(output.width() as f32 / output.height() as f32);
        let view = View {
            world_to_clip: world_to_clip.to_cols_array_2d(),
            clip_to_world: world_to_clip.inverse().to_cols_array_2d(),
            eye: eye.into(),
        };
        recorder.upload_buffer(&self.view, 0, &[view])?;

        let mut far_to_near =
            Vec::from_iter(self.geometry.pieces.iter().filter(|piece| piece.is_blended));
        far_to_near.sort_by(|a, b| b.centre.distance(eye).total_cmp(&a.centre.distance(eye)));
        let mut pass = recorder.render_pass(&self.target)?;
        pass.run(&self.background)?;
        self.geometry
            .bind(pass.set_shader_resources(&self.lighting));
        for piece in far_to_near {
            piece.draw(pass.set_pipeline(self.blended.for_piece(piece)), 0..1)?;
        }
        drop(pass);
        self.bloom.finish(&self.rhi, recorder, output)
    }

    fn resize(&mut self, size: [u32; 2]) -> Result<()> {
        let [width, height] = size;
        let samples = |format| {
            self.rhi.new_texture(
                TextureDesc::new_2d(format, width, height)
                    .samples(SAMPLES)
                    .usage(TextureUsage::RENDER_TARGET),
            )
        };
        let light = self.bloom.resize(&self.rhi, size)?;
        self.target = RenderTarget::new()
            .color(
                ColorAttachment::new(&samples(HDR)?)
                    .clear([0.0; 4])
                    .resolve_to(light)
                    .discard(),
            )
            .depth_stencil(
                DepthStencilAttachment::new(&samples(DEPTH)?)
                    .clear_depth(1.0)
                    .discard(),
            );
        self.target_size = size;
        Ok(())
    }
}
