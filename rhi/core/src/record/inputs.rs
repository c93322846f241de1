//! Draws that read an attachment of their own pass.
//!
//! No API that rhi has in common can do that, so the pass is *interrupted*: what has been recorded is committed as a
//! pass of its own, and another begins in which the attachment is out of the way. Its shaders then sample the texture as
//! they would any other.

use super::Recording;
use super::attachments::resolve_attachment;
use super::kept_draws::KeptDraws;
use super::scissor::LeakyScissor;
use crate::backend::{Access, GraphicsState, ViewSpec};
use crate::resource::{Area, AttachmentState, RenderTarget, Texture};
use crate::types::{TextureSpec, TextureUsage};
use rhi_shader::{Result, TextureKind, ensure};

/// What a draw needs in the place of one attachment.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// The attachment itself, since the draw does not read it.
    Own,
    /// The same depth, read-only.
    ReadOnly,
    /// Any texture of its format, since the draw reads the colours and does not write them.
    Idle,
    /// A copy, which the draw writes while it reads the original. That is copied back afterwards.
    Copy,
}

/// An open pass that has [inputs](crate::ColorAttachment::input).
pub(super) struct Inputs {
    /// Its target, with no clears.
    target: RenderTarget,
    /// One for each attachment, as the pass stands.
    places: Vec<Place>,
    copies: Vec<StandIn>,
}

/// A texture that is attached in place of part of another.
struct StandIn {
    original: Texture,
    view: ViewSpec,
    texture: Texture,
}

impl StandIn {
    /// Gives the attached texels of the original, and its own.
    fn areas(&self) -> [Area<'_>; 2] {
        let size = [self.texture.width(), self.texture.height()];
        let [mut original, mut own] =
            [&self.original, &self.texture].map(|texture| Area::corner(texture, size));
        own.texels.size[2] = self.texture.layers();
        original.texels.size[2] = self.texture.layers();
        original.texels.level = self.view.levels.start;
        original.texels.origin[2] = self.view.layers.start;
        [original, own]
    }
}

impl Inputs {
    /// Gives `None` if a target has no inputs.
    #[inline]
    pub fn of(target: &RenderTarget) -> Option<Box<Self>> {
        if !target.attachments().any(|attachment| attachment.is_input) {
            return None;
        }
        let mut target = target.clone();
        for attachment in target.attachments_mut() {
            attachment.clear = None;
            attachment.clear_stencil = None;
        }
        let places = vec![Place::Own; target.attachments().count()];
        Some(Box::new(Self {
            target,
            places,
            copies: Vec::new(),
        }))
    }

    fn own_places(&self) -> Vec<Place> {
        vec![Place::Own; self.places.len()]
    }
}

/// Chooses the place of attachment `position`, for a draw that reads it.
fn place_of_input(state: &GraphicsState, position: usize) -> Place {
    match state.colors.get(position) {
        Some(color) if color.blend.mask.is_empty() => Place::Idle,
        None if !state.depth_write && !state.writes_stencil() => Place::ReadOnly,
        _ => Place::Copy,
    }
}

fn places_for_list(inputs: &Inputs, draws: &KeptDraws) -> Result<Vec<Place>> {
    let mut places = inputs.own_places();
    for (position, attachment) in inputs.target.attachments().enumerate() {
        let view = &attachment.view;
        let part = view.subresources(&resolve_attachment(view, inputs.target.is_layered)?);
        if !attachment.is_input || attachment.read_only || !draws.samples(&view.texture, &part) {
            continue;
        }
        for pipeline in &draws.pipelines {
            places[position] = place_of_input(pipeline.graphics(), position);
            ensure!(
                places[position] != Place::Copy,
                Unsupported,
                "the draw list both reads and writes {}; put those draws in separate lists, or in the pass itself",
                view.texture.name()
            );
        }
    }
    Ok(places)
}

impl Recording {
    /// Interrupts the pass if the next draw needs other attachments than the last.
    pub(super) fn arrange_inputs_for_draw(&mut self) -> Result<()> {
        self.with_inputs(|recording, inputs| {
            let places = recording.places_for_draw(inputs)?;
            recording.arrange(inputs, places)
        })
    }

    /// Does the same for kept draws, between which the pass cannot be interrupted.
    pub(super) fn arrange_inputs_for_list(&mut self, draws: &KeptDraws) -> Result<()> {
        self.with_inputs(|recording, inputs| {
            let places = places_for_list(inputs, draws)?;
            recording.arrange(inputs, places)
        })
    }

    /// Puts every attachment back in its own place, if the pass has inputs.
    fn restore_inputs(&mut self) -> Result<()> {
        self.with_inputs(|recording, inputs| recording.arrange(inputs, inputs.own_places()))
    }

    /// Leaves the pass so that its end copies, resolves and discards all that it has to.
    pub(super) fn finish_inputs(&mut self) {
        let Some(inputs) = &self.pass.render.inputs else {
            return;
        };
        let has_last_step =
            |attachment: &AttachmentState| attachment.resolve.is_some() || attachment.discard;
        if !inputs.copies.is_empty() || inputs.target.attachments().any(has_last_step) {
            self.end_occlusion_query();
            // The pass has had these views before, and the copies have been made the other way.
            if let Err(error) = self.restore_inputs() {
                log::error!("a render pass could not be completed: {error}");
            }
        }
        self.pass.render.inputs = None;
    }

    fn with_inputs(
        &mut self,
        work: impl FnOnce(&mut Self, &mut Inputs) -> Result<()>,
    ) -> Result<()> {
        let Some(mut inputs) = self.pass.render.inputs.take() else {
            return Ok(());
        };
        let outcome = work(self, &mut inputs);
        self.pass.render.inputs = Some(inputs);
        outcome
    }

    fn places_for_draw(&mut self, inputs: &Inputs) -> Result<Vec<Place>> {
        let bound = &mut self.pass.bound;
        let pipeline = &self.segment.pipelines[bound.pipeline()?.get()];
        let mut sampled = Vec::new();
        for used in &pipeline.sets {
            // The draw itself reports a set that is missing.
            if let Some(set) = bound.sets[used.number].set {
                let prepared = self.segment.resources.sets[set.get()].prepare(&used.layout)?;
                sampled.extend(
                    prepared
                        .textures
                        .iter()
                        .filter(|used| Access::SAMPLED.contains(used.access)),
                );
            }
        }

        let mut places = inputs.own_places();
        for (position, attachment) in inputs.target.attachments().enumerate() {
            let view = &attachment.view;
            let part = view.subresources(&resolve_attachment(view, inputs.target.is_layered)?);
            let is_read = sampled
                .iter()
                .any(|used| used.texture == view.texture && used.part.overlaps(&part));
            if is_read && attachment.is_input && !attachment.read_only {
                places[position] = place_of_input(pipeline.graphics(), position);
            }
        }
        Ok(places)
    }

    fn arrange(&mut self, inputs: &mut Inputs, places: Vec<Place>) -> Result<()> {
        if places == inputs.places && inputs.copies.is_empty() {
            return Ok(());
        }
        ensure!(
            self.pass.render.open_query.is_none(),
            Unsupported,
            "reading an attachment interrupts the pass, which an occlusion query cannot span; end the query first"
        );
        // All that can fail comes before the interruption.
        let mut target = inputs.target.clone();
        let copies = self.put_in_places(&mut target, &places)?;

        let bounds = self
            .pass
            .render
            .leaky_scissor
            .as_ref()
            .map(|leaky| leaky.bounds);
        self.pass.render.interrupt(&mut self.segment);
        for copy in &inputs.copies {
            let [original, own] = copy.areas();
            self.copy_between_layers(own, original)?;
        }
        for copy in &copies {
            let [original, own] = copy.areas();
            self.copy_between_layers(original, own)?;
        }
        inputs.places = places;
        inputs.copies = copies;

        let claimed = self.claim_target(&target)?;
        self.pass.render.attach(claimed, &self.segment);
        if let (Some(LeakyScissor { bounds: new, .. }), Some(old)) =
            (&mut self.pass.render.leaky_scissor, bounds)
        {
            *new = old;
        }
        self.reopen_groups();
        self.restate();
        Ok(())
    }

    /// Changes the attachments of a target for these places, and gives the copies among them.
    fn put_in_places(
        &mut self,
        target: &mut RenderTarget,
        places: &[Place],
    ) -> Result<Vec<StandIn>> {
        let is_layered = target.is_layered;
        let can_be_last = places.iter().all(|&place| place == Place::Own);
        let mut copies = Vec::new();
        for (position, (attachment, &place)) in target.attachments_mut().zip(places).enumerate() {
            if !can_be_last {
                attachment.resolve = None;
                attachment.discard = false;
            }
            attachment.read_only |= place == Place::ReadOnly;
            if place == Place::Own || place == Place::ReadOnly {
                continue;
            }
            let original = attachment.view.texture.clone();
            ensure!(
                place == Place::Idle || original.samples() == 1,
                Unsupported,
                "{} has several samples, so one draw cannot both read and write it",
                original.name()
            );
            let view = resolve_attachment(&attachment.view, is_layered)?;
            let texture = self.scratch_texture(stand_in_spec(&original, &view, position))?;
            attachment.view = texture.view().layers(..).format(view.format);
            texture.native_view(&resolve_attachment(&attachment.view, is_layered)?)?;
            if place == Place::Copy {
                copies.push(StandIn {
                    original,
                    view,
                    texture,
                });
            } else {
                attachment.clear = Some([0.0; 4]);
            }
        }
        Ok(copies)
    }
}

fn stand_in_spec(original: &Texture, view: &ViewSpec, position: usize) -> TextureSpec {
    let [width, height, _] = original.level_size(view.levels.start);
    TextureSpec {
        kind: if original.is_1d() && view.layers.len() > 1 {
            TextureKind::D1Array
        } else {
            view.kind
        },
        size: [width, height, 1],
        layers: view.layers.len() as u32,
        levels: 1,
        usage: original.usage() & (TextureUsage::RENDER_TARGET | TextureUsage::SRGB_VIEWS),
        label: format!("stand-in {position}"),
        ..*original.spec()
    }
}
