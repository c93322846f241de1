//! Checks and claims what a render pass draws to.

use super::Recording;
use super::segment::{AttachedTexture, MovedResolve};
use crate::backend::{Access, Attachment, Pass, ViewId, ViewSpec, ViewUse, view_mask};
use crate::resource::{AttachmentState, RenderTarget, TextureView};
use crate::sync::{Contents, Interval, ResourceIndex, Role};
use crate::types::{Channel, TextureFormat};
use rhi_shader::{Feature, Result, TextureKind, bail, ensure};
use smallvec::SmallVec;
use std::fmt;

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
    /// Whether shaders may choose among those.
    pub is_layered: bool,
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

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            width,
            height,
            layers,
            samples,
        } = self;
        write!(
            f,
            "{width}x{height} pixels, layers: {layers}, samples: {samples}"
        )
    }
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
        let mut claimed = ClaimedTarget {
            is_layered: target.is_layered,
            ..ClaimedTarget::default()
        };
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
        let shape = self.check_shape(claimed.shape, target)?;
        let pass = &mut claimed.pass;
        pass.size = [shape.width, shape.height];
        pass.layers = if target.is_layered { shape.layers } else { 1 };
        pass.views = if target.is_layered { 1 } else { shape.layers };
        pass.view_mask = view_mask(pass.views);
        if let Some(rates) = &target.shading_rates {
            pass.shading_rates = Some(self.claim_shading_rates(rates, shape)?);
        }
        Ok(claimed)
    }

    /// Gives the shape of a target, from that of its attachments if it has any.
    fn check_shape(&self, attached: Option<Shape>, target: &RenderTarget) -> Result<Shape> {
        let capabilities = &self.device.capabilities;
        let limits = &capabilities.limits;
        let shape = match (attached, target.size) {
            (Some(shape), None) => shape,
            (None, Some([width, height])) => {
                self.device
                    .require(Feature::FragmentStorage, "drawing to no attachment")?;
                ensure!(
                    width > 0 && height > 0,
                    InvalidInput,
                    "the render target's size cannot be 0"
                );
                within_limit!(
                    width.max(height),
                    limits.max_texture_size,
                    "the render target's size"
                );
                Shape {
                    width,
                    height,
                    layers: 1,
                    samples: 1,
                }
            }
            (None, None) => bail!(
                InvalidInput,
                "the render target has no attachment; add one, or give it a `size`"
            ),
            (Some(_), Some(_)) => bail!(
                InvalidInput,
                "the render target has attachments, so it takes no `size`; set a viewport"
            ),
        };
        let layers = shape.layers;
        if target.is_layered {
            check_kinds_agree(target, layers)?;
            if !capabilities.features.contains(Feature::GeometryShader) {
                self.device
                    .require(Feature::VertexLayer, "a layered target")?;
            }
            let most = capabilities.max_target_layers;
            ensure!(
                layers <= most,
                LimitExceeded,
                "the render target has {layers} layers, and this device draws to {most} at once"
            );
        } else if layers > 1 {
            self.device
                .require(Feature::Multiview, "drawing to several layers")?;
            within_limit!(
                layers,
                limits.max_multiview_count,
                "the number of layers drawn to"
            );
        }
        Ok(shape)
    }

    fn claim_shading_rates(&mut self, view: &TextureView, shape: Shape) -> Result<ViewId> {
        let texture = &view.texture;
        texture.check_user(&self.device, self.frame)?;
        let spec = view.resolve(ViewUse::ShadingRate, Some(TextureKind::D2))?;
        let tile = self.device.capabilities.limits.shading_rate_tile_size;
        let [columns, rows] = [shape.width, shape.height].map(|side| side.div_ceil(tile));
        let [width, height, _] = texture.level_size(spec.levels.start);
        ensure!(
            width >= columns && height >= rows,
            OutOfRange,
            "{} is {width}x{height}, and the target has {columns}x{rows} tiles of {tile} pixels",
            texture.name()
        );
        let part = view.subresources(&spec);
        self.segment.resources.claim_texture(
            texture,
            &part,
            Access::SHADING_RATE,
            Contents::Needed,
        )?;
        texture.native_view(&spec)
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
        let view = self.claim_view(&state.view, access, clears_everything, target.is_layered)?;
        let wanted = *target.shape.get_or_insert(view.shape);
        ensure!(
            view.shape == wanted,
            InvalidInput,
            "attachments differ in width, height, layers or samples: {name} has {}, and an earlier one has {wanted}",
            view.shape
        );
        let mut resolve = None;
        if let Some(destination) = &state.resolve {
            let resolved = self.claim_resolve(
                &state.view,
                view.shape,
                destination,
                access,
                target.is_layered,
            )?;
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
        // A table would show what was thrown away, since reaching through it zeroes nothing.
        let may_discard =
            !texture.is_volume() && !texture.is_borrowed() && texture.key().role == Role::Plain;
        let discards = state.discard && may_discard;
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
        is_layered: bool,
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
        let view = self.claim_view(destination, access, true, is_layered)?;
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
        is_layered: bool,
    ) -> Result<ClaimedView> {
        let texture = &view.texture;
        texture.check_user(&self.device, self.frame)?;
        let spec = resolve_attachment(view, is_layered)?;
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

/// Checks the view of an attachment.
pub(super) fn resolve_attachment(view: &TextureView, is_layered: bool) -> Result<ViewSpec> {
    let texture = &view.texture;
    let mut spec = if is_layered {
        view.with_all_layers_by_default()
            .resolve(ViewUse::Attachment, None)?
    } else {
        view.resolve(ViewUse::Attachment, None)?
    };
    let layers = spec.layers.len() as u32;
    spec.is_layered = is_layered && layers > 1;
    let [.., all_layers] = texture.level_size(spec.levels.start);
    if texture.is_volume() && layers > 1 {
        ensure!(
            is_layered && layers == all_layers,
            Binding,
            "{} is a volume; draw to one of its slices, or to all in a layered target",
            texture.name()
        );
    } else if spec.is_layered && layers < all_layers {
        texture.device().require(
            Feature::TextureViews,
            "a layered target of only some layers",
        )?;
    }
    Ok(spec)
}

/// Says whether a value in the format's range comes back from a 32-bit float, as far as the format can tell.
pub(super) fn survives_floats(format: TextureFormat, color: [f64; 4]) -> Result<bool> {
    let is_integer = matches!(format.info().channel, Channel::Uint | Channel::Sint);
    let rounded = color.map(|value| f64::from(value as f32));
    Ok(!is_integer || clear_value(format, rounded)? == color)
}

/// Brings a clear value into the format's range, since APIs differ in how they do that.
pub(super) fn clear_value(format: TextureFormat, mut color: [f64; 4]) -> Result<[f64; 4]> {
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

/// OpenGL needs the colour attachments of a layered target to be of one kind. Some of a texture's layers are an array.
fn check_kinds_agree(target: &RenderTarget, layers: u32) -> Result<()> {
    let mut first = None;
    for color in &target.colors {
        let texture = &color.view.texture;
        let kind = match texture.kind() {
            TextureKind::Cube | TextureKind::CubeArray if layers < texture.layers() => {
                TextureKind::D2Array
            }
            own => own,
        };
        let wanted = *first.get_or_insert(kind);
        ensure!(
            kind == wanted || layers == 1,
            Unsupported,
            "the colour attachments of a layered target are of one kind, and {} is {kind:?}, not {wanted:?}",
            texture.name()
        );
    }
    Ok(())
}
