//! Render passes: attaching, clearing, discarding and resolving. `draw` runs the commands inside.
//!
//! Multiview is emulated. A pass with several views runs once for each, on one layer at a time.

use crate::context::Context;
use crate::draw::DrawExecutor;
use crate::driver::Gl;
use crate::extensions::Extension;
use crate::framebuffer::{Blit, ImageLayer, PixelStorage, attachment_point};
use glow::HasContext;
use rhi_core::Result;
use rhi_core::backend::{Attachment, Channel, Command, FormatInfo, Objects, Pass, Payload};
use smallvec::SmallVec;

/// A list with room for eight colour attachments, and one for depth and stencil.
type PerAttachment<T> = SmallVec<[T; 9]>;

/// Writes the first sample of each pixel as its depth. The words in capitals are replaced.
const FIRST_SAMPLE: &str = "
uniform highp SAMPLER source;
uniform highp int layer;

void main() {
    gl_FragDepth = texelFetch(source, PLACE, 0).x;
}";

/// An attachment of a pass, and where it goes in the framebuffer.
struct PlacedAttachment<'a> {
    point: u32,
    attachment: &'a Attachment,
}

/// Lists the colour attachments in order, and then that for depth and stencil.
fn place_attachments(pass: &Pass) -> PerAttachment<PlacedAttachment<'_>> {
    let mut placed = PerAttachment::new();
    for (point, attachment) in (glow::COLOR_ATTACHMENT0..).zip(&pass.colors) {
        placed.push(PlacedAttachment { point, attachment });
    }
    if let Some(attachment) = &pass.depth_stencil {
        let point = attachment_point(attachment.format);
        placed.push(PlacedAttachment { point, attachment });
    }
    placed
}

/// Lists the points of the attachments that pass a test.
fn points_where(
    attachments: &[PlacedAttachment<'_>],
    test: impl Fn(&Attachment) -> bool,
) -> PerAttachment<u32> {
    attachments
        .iter()
        .filter(|placed| test(placed.attachment))
        .map(|placed| placed.point)
        .collect()
}

impl Context {
    pub fn render(
        &mut self,
        pass: &Pass,
        commands: &[Command],
        payload: &Payload,
        queries: &[glow::Query],
        objects: &Objects<Gl>,
    ) -> Result<()> {
        let attachments = place_attachments(pass);
        let mut failure = None;
        self.set_srgb_conversion(true);
        for view_index in 0..pass.views {
            if let Some(depth) = &pass.depth_stencil
                && self.gl.workarounds.renews_depth_framebuffers
            {
                let image = objects[depth.view].image;
                let renewed = self.framebuffers.renew_for_drawing(&self.gl, image);
                failure = failure.or(renewed.err());
            }
            self.begin_view(pass, &attachments, view_index, objects);
            let mut executor = DrawExecutor::new(self, objects, view_index, queries);
            for command in commands {
                executor.run(command, payload);
            }
            failure = failure.or(executor.failure);
            self.enabled_attributes = executor.enabled_attributes;
            self.end_view(&attachments);
            for layer in view_index..view_index + pass.layers {
                let resolved = self.resolve(&attachments, pass.size, layer, objects);
                failure = failure.or(resolved.err());
            }
        }
        self.set_srgb_conversion(false);
        failure.map_or(Ok(()), Err)
    }

    /// Attaches and clears one layer of each attachment, or all of a layered one.
    fn begin_view(
        &self,
        pass: &Pass,
        attachments: &[PlacedAttachment<'_>],
        view_index: u32,
        objects: &Objects<Gl>,
    ) {
        self.unbind_pipeline();
        // Attachments have equal numbers of samples, so they are all renderbuffers or all textures.
        match attachments.first() {
            Some(first) => self
                .bind_framebuffer_for(glow::DRAW_FRAMEBUFFER, objects[first.attachment.view].image),
            None => self.bind_empty_framebuffer(pass.size),
        }
        for placed in attachments {
            let layer = ImageLayer::of_view(&objects[placed.attachment.view], view_index);
            if pass.layers > 1 {
                self.attach_all_layers(placed.point, layer);
            } else {
                self.attach(glow::DRAW_FRAMEBUFFER, placed.point, layer);
            }
        }

        let mut colors = points_where(attachments, |attachment| !attachment.format.has_depth());
        if colors.is_empty() {
            colors.push(glow::NONE);
        }
        // SAFETY: a baseline call, which reads only the slice.
        unsafe { self.gl.draw_buffers(&colors) };

        for (draw_buffer, placed) in (0..).zip(attachments) {
            self.clear(draw_buffer, placed.attachment);
        }
        // A driver may not notice that a pass has begun, if the last one had the same attachments.
        let may_be_sampled = attachments.iter().any(|placed| placed.attachment.read_only);
        if may_be_sampled && self.gl.has(Extension::TextureBarrier) {
            // SAFETY: the context has `Extension::TextureBarrier`.
            unsafe { self.gl.texture_barrier() };
        }
        // The scissor would limit clears and blits too, so it is on only for the draws.
        self.gl.set_enabled(glow::SCISSOR_TEST, true);
    }

    /// Clears an attachment if the pass asks for that. `draw_buffer` matters only for colours.
    fn clear(&self, draw_buffer: u32, attachment: &Attachment) {
        let gl = &self.gl;
        if let Some(value) = attachment.clear {
            // SAFETY: baseline calls, given one value for depth and four for a colour.
            unsafe {
                match FormatInfo::of(attachment.format).channel {
                    Channel::Depth => gl.clear_buffer_f32_slice(glow::DEPTH, 0, &[value[0] as f32]),
                    Channel::Uint => gl.clear_buffer_u32_slice(
                        glow::COLOR,
                        draw_buffer,
                        &value.map(|n| n as u32),
                    ),
                    Channel::Sint => gl.clear_buffer_i32_slice(
                        glow::COLOR,
                        draw_buffer,
                        &value.map(|n| n as i32),
                    ),
                    _ => gl.clear_buffer_f32_slice(
                        glow::COLOR,
                        draw_buffer,
                        &value.map(|n| n as f32),
                    ),
                }
            }
        }
        if let Some(value) = attachment.clear_stencil {
            // SAFETY: a baseline call, given the one value that a stencil has.
            unsafe { gl.clear_buffer_i32_slice(glow::STENCIL, 0, &[value.into()]) };
        }
    }

    /// Undoes the state that would hinder clears and blits, discards what nobody needs, and
    /// detaches everything.
    fn end_view(&self, attachments: &[PlacedAttachment<'_>]) {
        let gl = &self.gl;
        gl.set_enabled(glow::SCISSOR_TEST, false);
        self.allow_all_writes();
        let discarded = points_where(attachments, |attachment| {
            !attachment.store && attachment.resolve.is_none()
        });
        if gl.has(Extension::Invalidate) && !discarded.is_empty() {
            // SAFETY: the context has `Extension::Invalidate`, and the call reads only the slice.
            unsafe { gl.invalidate_framebuffer(glow::DRAW_FRAMEBUFFER, &discarded) };
        }
        for placed in attachments {
            self.detach(glow::DRAW_FRAMEBUFFER, placed.point);
        }
    }

    fn resolve(
        &mut self,
        attachments: &[PlacedAttachment<'_>],
        size: [u32; 2],
        layer: u32,
        objects: &Objects<Gl>,
    ) -> Result<()> {
        let layer_of = |id| ImageLayer::of_view(&objects[id], layer);
        for PlacedAttachment { attachment, .. } in attachments {
            let Some(resolved) = attachment.resolve else {
                continue;
            };
            let from = layer_of(attachment.view);
            let to = PixelStorage::Image(layer_of(resolved));
            self.blit(&Blit::whole(PixelStorage::Image(from), to, size));
            // A blit may give any depth between the extremes, but no shader can read a renderbuffer.
            if attachment.format.has_depth() && !from.image.is_renderbuffer() {
                self.copy_first_depths(from, to, size)?;
            }
        }
        Ok(())
    }

    fn copy_first_depths(
        &mut self,
        from: ImageLayer,
        to: PixelStorage,
        size: [u32; 2],
    ) -> Result<()> {
        let (sampler, place) = if from.image.target == glow::TEXTURE_2D_MULTISAMPLE {
            ("sampler2DMS", "ivec2(gl_FragCoord.xy)")
        } else {
            ("sampler2DMSArray", "ivec3(gl_FragCoord.xy, layer)")
        };
        let shader = FIRST_SAMPLE.replace("SAMPLER", sampler);
        let program = self.covering_program(&shader.replace("PLACE", place))?;
        self.set_plain_state();
        self.bind_for_editing(from.image);
        let gl = &self.gl;
        gl.set_enabled(glow::DEPTH_TEST, true);
        let [width, height] = size.map(|n| n as i32);
        // SAFETY: baseline calls, with a location in the program that the first puts in use.
        unsafe {
            gl.use_program(Some(program));
            gl.uniform_1_i32(
                gl.get_uniform_location(program, "layer").as_ref(),
                from.layer as i32,
            );
            gl.bind_sampler(0, Some(self.nearest_sampler));
            gl.depth_func(glow::ALWAYS);
            gl.viewport(0, 0, width, height);
        }
        self.cover(to);
        Ok(())
    }
}
