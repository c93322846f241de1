//! Checks and claims what a render pass draws to.

use super::Recording;
use super::segment::{AttachedTexture, MovedResolve};
use crate::backend::{Access, Attachment, Pass, ViewId, ViewSpec, ViewUse, view_mask};
use crate::resource::{AttachmentState, RenderTarget, TextureView};
use crate::sync::{Contents, Interval, ResourceIndex};
use crate::types::{Channel, TextureFormat};
use rhi_shader::{Feature, Result, bail, ensure};
use smallvec::SmallVec;

/// A render target that has been checked and claimed.
#[derive(Default)]
pub(super) struct ClaimedTarget {
    pub pass: Pass,
    /// What reads as zeros after the pass, unless the driver sees to that.
    pub discards: SmallVec<[Discard; 2]>,
    pub read_only_depth: Option<AttachedTexture>,
    pub moved_resolves: Vec<MovedResolve>,
    /// The attachments that it writes, if the driver's scissor leaks with their number of samples.
    pub behind_leaky_scissor: Option<Vec<AttachedTexture>>,
    /// Whether the texture of an attachment has several layers, faces or slices.
    pub is_in_layered_texture: bool,
    shape: Option<Shape>,
}

pub(super) struct Discard {
    pub resource: ResourceIndex,
    pub range: Interval,
}

/// What the attachments of a pass have to agree in.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Shape {
    width: u32,
    height: u32,
    layers: u32,
    samples: u32,
}

struct ClaimedView {
    id: ViewId,
    spec: ViewSpec,
    shape: Shape,
}

impl Recording {
    /// After an error the caller has to roll the claims back.
    pub(super) fn claim_target(&mut self, target: &RenderTarget) -> Result<ClaimedTarget> {
        let limits = &self.device.capabilities.limits;
        within_limit!(
            target.colors.len(),
            limits.max_color_attachments,
            "the number of colour attachments"
        );
        let mut claimed = ClaimedTarget::default();
        for color in &target.colors {
            let attachment = self.claim_attachment(color, Access::COLOR, &mut claimed)?;
            claimed.pass.colors.push(attachment);
        }
        if let Some(depth) = &target.depth_stencil {
            let access = if depth.read_only {
                Access::DEPTH_READ
            } else {
                Access::DEPTH
            };
            claimed.pass.depth_stencil =
                Some(self.claim_attachment(depth, access, &mut claimed)?);
        }
        let Some(shape) = claimed.shape else {
            bail!(InvalidInput, "the render target has no attachment");
        };
        if shape.layers > 1 {
            self.device
                .require(Feature::Multiview, "drawing to several layers")?;
            let limits = &self.device.capabilities.limits;
            within_limit!(
                shape.layers,
                limits.max_multiview_count,
                "the number of layers drawn to"
            );
        }
        claimed.pass.size = [shape.width, shape.height];
        claimed.pass.views = shape.layers;
        claimed.pass.view_mask = view_mask(shape.layers);
        Ok(claimed)
    }

    fn claim_attachment(
        &mut self,
        state: &AttachmentState,
        access: Access,
        target: &mut ClaimedTarget,
    ) -> Result<Attachment> {
        let texture = &state.view.texture;
        let name = texture.name();
        let format = state.view.format;
        ensure!(
            format.has_depth() == (access != Access::COLOR),
            InvalidInput,
            "{name} is {format:?}; a depth attachment needs a depth format, and a colour attachment any other"
        );
        let clear = state
            .clear
            .map(|color| clear_value(format, color))
            .transpose()?;
        if let Some(color) = clear
            && self.device.capabilities.clears_through_floats
        {
            ensure!(
                survives_floats(format, color)?,
                Unsupported,
                "this device clears through 32-bit floats, which cannot hold {color:?}; \
                 clear {name} to a number that they hold, or to the format's largest, or draw the value"
            );
        }
        let clear_stencil = state.clear_stencil.filter(|_| format.has_stencil());
        let changes_it =
            clear.is_some() || clear_stencil.is_some() || state.resolve.is_some() || state.discard;
        ensure!(
            !(state.read_only && changes_it),
            InvalidInput,
            "{name} is a read-only attachment, so it cannot be cleared, resolved or discarded; do that in another pass"
        );

        let clears_everything = clear.is_some() && clear_stencil.is_some() == format.has_stencil();
        let view = self.claim_view(&state.view, access, clears_everything)?;
        let wanted = *target.shape.get_or_insert(view.shape);
        ensure!(
            view.shape == wanted,
            InvalidInput,
            "attachments differ in width, height, layers or samples: {name} has {:?}, not {wanted:?}",
            view.shape
        );
        let mut resolve = None;
        if let Some(destination) = &state.resolve {
            let resolved = self.claim_resolve(&state.view, view.shape, destination, access)?;
            resolve = Some(resolved.id);
            if self
                .device
                .pass_faults
                .spoil_resolve(destination.texture.spec(), &resolved.spec)
            {
                target.moved_resolves.push(MovedResolve {
                    id: resolved.id,
                    texture: destination.texture.clone(),
                    view: resolved.spec,
                });
            }
        }
        target.is_in_layered_texture |= texture.layers() > 1 || texture.is_volume();

        // A slice is not the whole of a volume's level, and the host's textures are not ours to throw away.
        let discards = state.discard && !texture.is_volume() && !texture.is_borrowed();
        if discards && !self.device.capabilities.zeroes_textures {
            let resource = self.segment.resources.track_texture(texture);
            for range in texture.unit_ranges(&state.view.subresources(&view.spec)) {
                target.discards.push(Discard { resource, range });
            }
        }
        if self.device.pass_faults.scissor_leaks_samples && view.shape.samples > 1 {
            let written = target.behind_leaky_scissor.get_or_insert_default();
            if !state.read_only {
                written.push(AttachedTexture {
                    texture: texture.clone(),
                    view: view.spec.clone(),
                });
            }
        }
        if state.read_only {
            target.read_only_depth = Some(AttachedTexture {
                texture: texture.clone(),
                view: view.spec,
            });
        }
        Ok(Attachment {
            view: view.id,
            format,
            resolve,
            clear,
            clear_stencil,
            store: !discards,
            read_only: state.read_only,
        })
    }

    fn claim_resolve(
        &mut self,
        source: &TextureView,
        shape: Shape,
        destination: &TextureView,
        access: Access,
    ) -> Result<ClaimedView> {
        let name = source.texture.name();
        if source.format.has_depth() {
            self.device
                .require(Feature::DepthResolve, "resolving depth")?;
        }
        let is_integer = matches!(source.format.info().channel, Channel::Uint | Channel::Sint);
        ensure!(
            shape.samples > 1 && !is_integer,
            InvalidInput,
            "{name} has one sample or an integer format, so it cannot be resolved"
        );
        let view = self.claim_view(destination, access, true)?;
        let has_the_shape = view.shape
            == Shape {
                samples: 1,
                ..shape
            }
            && !destination.texture.is_volume();
        ensure!(
            has_the_shape && destination.format == source.format,
            InvalidInput,
            "{name} resolves only to a 2D texture of its size and format, with one sample"
        );
        Ok(view)
    }

    fn claim_view(
        &mut self,
        view: &TextureView,
        access: Access,
        is_overwritten: bool,
    ) -> Result<ClaimedView> {
        let texture = &view.texture;
        texture.check_user(&self.device, self.frame)?;
        let spec = view.resolve(ViewUse::Attachment, None)?;
        // The other slices of a volume's level stay as they are.
        let contents = if is_overwritten && !texture.is_volume() {
            Contents::Overwritten
        } else {
            Contents::Needed
        };
        self.segment.resources.claim_texture(
            texture,
            &view.subresources(&spec),
            access,
            contents,
        )?;
        let [width, height, _] = texture.level_size(spec.levels.start);
        let shape = Shape {
            width,
            height,
            layers: spec.layers.len() as u32,
            samples: texture.samples(),
        };
        Ok(ClaimedView {
            id: texture.native_view(&spec)?,
            spec,
            shape,
        })
    }
}

/// Says whether a value in the format's range comes back from a 32-bit float, as far as the format can tell.
fn survives_floats(format: TextureFormat, color: [f64; 4]) -> Result<bool> {
    let is_integer = matches!(format.info().channel, Channel::Uint | Channel::Sint);
    let rounded = color.map(|value| f64::from(value as f32));
    Ok(!is_integer || clear_value(format, rounded)? == color)
}

/// Brings a clear value into the format's range, since APIs differ in how they do that.
fn clear_value(format: TextureFormat, mut color: [f64; 4]) -> Result<[f64; 4]> {
    let info = format.info();
    if format.has_depth() {
        let depth = color[0];
        ensure!(
            (0.0..=1.0).contains(&depth),
            InvalidInput,
            "depth is cleared to 0 to 1, not {depth}"
        );
    }
    for (value, bits) in color.iter_mut().zip(info.bits) {
        let steps = 2f64.powi(bits.max(1).into());
        // Unlike `clamp`, `max` turns a NaN into a number.
        *value = match info.channel {
            Channel::Uint => value.trunc().max(0.0).min(steps - 1.0),
            Channel::Sint => value.trunc().max(-steps / 2.0).min(steps / 2.0 - 1.0),
            Channel::Unorm | Channel::Srgb => value.clamp(0.0, 1.0),
            Channel::Snorm => value.clamp(-1.0, 1.0),
            Channel::Float | Channel::Depth => *value,
        };
    }
    Ok(color)
}
