//! Transfers that the library does by drawing, so that they give one result on every backend: blits, video, and all
//! that moves part of a depth or a stencil.
//!
//! Each is recorded as ordinary passes and copies, one layer at a time. What cannot be sampled or drawn to where it is
//! goes through a scratch texture.

mod blit;
mod depth_stencil;
mod pipelines;
mod video;

pub(super) use pipelines::Pipelines;

use super::Recording;
use crate::backend::Access;
use crate::resource::{
    Area, Binding, ColorAttachment, RenderTarget, ShaderResourceBindings, TextureView,
};
use crate::types::{FormatUses, Rect, TextureDesc, TextureUsage};
use bytemuck::{Pod, Zeroable};
use pipelines::{Job, UNIFORMS};
use rhi_shader::{Feature, Result, TextureKind};

/// The uniform block of `paint.frag`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Uniforms {
    source_origin: [u32; 2],
    source_size: [u32; 2],
    target_origin: [u32; 2],
    target_size: [u32; 2],
    flips: [u32; 2],
    level: u32,
    detail: u32,
    to_rgb: [[f32; 4]; 3],
}

/// One draw, but for its target.
#[derive(Clone)]
struct Stroke {
    job: Job,
    /// The textures at bindings 0 and on.
    sources: Vec<TextureView>,
    uniforms: Uniforms,
    stencil_reference: u8,
}

impl Stroke {
    /// Draws from one layer of a plain 2D texture.
    fn new(job: Job, source: Area<'_>) -> Self {
        let [x, y, _] = source.texels.origin;
        let uniforms = Uniforms {
            source_origin: [x, y],
            source_size: source.size_2d(),
            level: source.texels.level,
            ..Uniforms::default()
        };
        Self {
            job,
            sources: vec![source.texture.view()],
            uniforms,
            stencil_reference: 0,
        }
    }
}

impl Recording {
    /// Records a pass that the user's pass times do not list.
    pub(super) fn own_pass(
        &mut self,
        target: &RenderTarget,
        draw: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.make_room_for_pass();
        let timings = self.timings.take();
        let mark = self.segment.mark();
        let outcome = self.begin_render_pass(target).and_then(|()| draw(self));
        if outcome.is_err() {
            self.abandon_own_pass(mark);
        }
        self.end_pass();
        self.timings = timings;
        outcome
    }

    /// Prepares a draw from one layer, which is first copied if it cannot be sampled while `to` is drawn to.
    fn stroke_from(&mut self, job: Job, from: Area<'_>, to: Area<'_>) -> Result<Stroke> {
        let texture = from.texture;
        let is_one_texture = texture == to.texture;
        let is_drawn_to = is_one_texture && from.subresources().overlaps(&to.subresources());
        if texture.usage().contains(TextureUsage::SAMPLED) && !texture.is_volume() && !is_drawn_to {
            let mut stroke = Stroke::new(job, from);
            if texture.kind() == TextureKind::D2 && !is_one_texture {
                return Ok(stroke);
            }
            // OpenGL has no views of a texture that the host made with mutable storage.
            let features = self.device.capabilities.features;
            if features.contains(Feature::TextureViews) && !texture.is_borrowed() {
                stroke.sources[0] = from.attachment();
                stroke.uniforms.level = 0;
                return Ok(stroke);
            }
        }

        texture.check_format_allows(FormatUses::COPY)?;
        texture.check_copy(Access::COPY_READ)?;
        let format = texture.format();
        if !format.has_depth() && !format.is_compressed() {
            let copy = self.scratch_picture("source", format, from.size_2d())?;
            let copied = Area::corner(&copy, from.size_2d());
            self.copy_between_layers(from, copied)?;
            return Ok(Stroke::new(job, copied));
        }
        // Depth, and the last blocks of a level, are copied only to a level of the same size.
        let whole = from.whole_layers();
        let [width, height] = whole.size_2d();
        let desc = TextureDesc::new_2d(format, width, height).label("whole source");
        let copy = self.scratch_texture(desc.into_spec())?;
        let mut copied = Area::corner(&copy, whole.size_2d());
        self.copy_between_layers(whole, copied)?;
        copied.texels.origin[..2].copy_from_slice(&from.texels.origin[..2]);
        copied.texels.size = from.texels.size;
        Ok(Stroke::new(job, copied))
    }

    /// Covers an area of one layer with each of some strokes. Its format has to be one that can be drawn to.
    fn paint(&mut self, strokes: &[Stroke], to: Area<'_>) -> Result<()> {
        if to.texture.usage().contains(TextureUsage::RENDER_TARGET) {
            return self.paint_target(strokes, to);
        }
        to.texture.check_copy(Access::COPY_WRITE)?;
        let canvas = self.scratch_picture("canvas", to.texels.format, to.size_2d())?;
        let painted = Area::corner(&canvas, to.size_2d());
        self.paint_target(strokes, painted)?;
        self.copy_between_layers(painted, to)
    }

    fn paint_target(&mut self, strokes: &[Stroke], to: Area<'_>) -> Result<()> {
        let format = to.texels.format;
        let mut pipelines = Vec::new();
        for stroke in strokes {
            pipelines.push(self.pool.pipelines.get(&self.device, stroke.job, format)?);
        }
        let target = if format.has_depth() {
            RenderTarget::new().depth_stencil(to.attachment())
        } else if to.is_whole() {
            // Clearing spares the loading, and the zeroing of a new texture.
            RenderTarget::new().color(ColorAttachment::new(to.attachment()).clear([0.0; 4]))
        } else {
            RenderTarget::new().color(to.attachment())
        };
        let [x, y, _] = to.texels.origin;
        let [width, height] = to.size_2d();
        let rect = Rect::new(x as i32, y as i32, width, height);
        self.own_pass(&target, |recording| {
            recording.set_viewport(rect.into());
            recording.set_scissor(rect);
            for (stroke, pipeline) in strokes.iter().zip(&pipelines) {
                let bindings = (0..)
                    .zip(&stroke.sources)
                    .map(|(number, view)| Binding::texture(number, view));
                let set = ShaderResourceBindings::new(&recording.device, bindings.collect())?;
                let uniforms = Uniforms {
                    target_origin: [x, y],
                    target_size: [width, height],
                    ..stroke.uniforms
                };
                recording.set_pipeline(&pipeline.0);
                recording.set_shader_resources(0, &set, &[]);
                recording.set_uniform_block(UNIFORMS, bytemuck::bytes_of(&uniforms));
                recording.set_stencil_reference(stroke.stencil_reference);
                recording.draw(0..3, 0..1)?;
            }
            Ok(())
        })
    }
}
