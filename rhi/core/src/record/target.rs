//! What a render pass draws to.

use super::Recorder;
use crate::backend::{Access, Attachment, Channel, Pass, ViewId, ViewUse};
use crate::resource::Provenance;
use crate::{Feature, Result, TargetLayout, Texture, TextureView, ensure, error, within_limit};
use smallvec::SmallVec;

#[derive(Clone, Debug)]
struct AttachmentState {
    view: TextureView,
    resolve: Option<TextureView>,
    clear: Option<[f64; 4]>,
    clear_stencil: Option<u8>,
    discard: bool,
}

macro_rules! attachment {
    ($(#[$doc:meta])* $name:ident, $resolve:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name(AttachmentState);

        impl $name {
            /// An attachment whose contents are loaded before the pass and stored after it.
            pub fn new(view: impl Into<TextureView>) -> Self {
                Self(AttachmentState { view: view.into(), resolve: None, clear: None, clear_stencil: None, discard: false })
            }

            setters! {
                #[doc = $resolve]
                resolve_to(view: impl Into<TextureView>) => 0.resolve = Some(view.into());
                /// Throws its contents away after the pass, which saves bandwidth. It then reads as zeros, but a
                /// volume or a wrapped texture keeps what was drawn.
                discard() => 0.discard = true;
            }
        }

        impl From<&Texture> for $name {
            fn from(texture: &Texture) -> Self {
                Self::new(texture)
            }
        }

        impl From<&TextureView> for $name {
            fn from(view: &TextureView) -> Self {
                Self::new(view)
            }
        }

        impl From<TextureView> for $name {
            fn from(view: TextureView) -> Self {
                Self::new(view)
            }
        }
    };
}

attachment! {
    /// A texture that a render pass draws colour to.
    #[doc(alias = "QRhiColorAttachment")]
    ColorAttachment, "Stores the mean of each pixel's samples in a texture of the same size and format."
}
attachment! {
    /// A texture that holds a render pass's depth, and perhaps its stencil.
    DepthStencilAttachment, "Stores each pixel's first sample in a texture of the same size and format."
}

impl ColorAttachment {
    setters! {
        /// Clears it first. The colour is linear even for sRGB formats; integer formats take whole numbers.
        clear(color: [f64; 4]) => 0.clear = Some(color);
    }
}

impl DepthStencilAttachment {
    setters! {
        /// Clears the depth first, to a value from 0 to 1.
        clear_depth(depth: f32) => 0.clear = Some([depth.into(), 0.0, 0.0, 0.0]);
        /// Clears the stencil first, if there is one.
        clear_stencil(value: u8) => 0.clear_stencil = Some(value);
    }
}

/// The attachments of a render pass. They all have the same size, samples and number of layers.
#[derive(Clone, Debug, Default)]
#[doc(alias = "QRhiTextureRenderTarget")]
pub struct RenderTarget {
    colors: SmallVec<[AttachmentState; 2]>,
    depth_stencil: Option<AttachmentState>,
    pub(super) label: String,
}

impl RenderTarget {
    /// A target with no attachments yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a colour attachment. Their locations count from 0 in the order added.
    #[must_use]
    pub fn color(mut self, attachment: impl Into<ColorAttachment>) -> Self {
        self.colors.push(attachment.into().0);
        self
    }

    setters! {
        /// Sets the depth and stencil attachment.
        depth_stencil(attachment: impl Into<DepthStencilAttachment>) => depth_stencil = Some(attachment.into().0);
        /// Names its passes in debuggers and in [pass times](crate::Frame::time_passes).
        label(label: impl Into<String>) => label = label.into();
    }

    /// The layout that pipelines need to draw to it.
    pub fn layout(&self) -> TargetLayout {
        let first = self
            .colors
            .iter()
            .chain(&self.depth_stencil)
            .next()
            .map(|slot| &slot.view);
        TargetLayout {
            colors: self.colors.iter().map(|slot| slot.view.format).collect(),
            depth_stencil: self.depth_stencil.as_ref().map(|slot| slot.view.format),
            samples: first.map_or(1, |view| view.texture.samples()),
            views: first.map_or(1, TextureView::view_count),
        }
    }
}

impl From<&RenderTarget> for TargetLayout {
    fn from(target: &RenderTarget) -> Self {
        target.layout()
    }
}

/// What the attachments of a pass have to agree in: width, height, views and samples.
type Shape = [u32; 4];

impl Recorder {
    /// Checks and claims the attachments. The tracks of those that are discarded go into `discards`.
    pub(super) fn claim_target(
        &mut self,
        target: &RenderTarget,
        discards: &mut Vec<u32>,
    ) -> Result<Pass> {
        let limits = &self.device.capabilities.limits;
        within_limit!(
            target.colors.len(),
            limits.max_color_attachments,
            "the number of colour attachments"
        );
        let (mut pass, mut shape) = (Pass::default(), None);
        for slot in &target.colors {
            pass.colors
                .push(self.claim_attachment(slot, Access::COLOR, &mut shape, discards)?);
        }
        if let Some(slot) = &target.depth_stencil {
            pass.depth_stencil =
                Some(self.claim_attachment(slot, Access::DEPTH, &mut shape, discards)?);
        }
        let [width, height, views, _] =
            shape.ok_or_else(|| error!(InvalidInput, "the render target has no attachment"))?;
        if views > 1 {
            self.device
                .require(Feature::Multiview, "drawing to several layers")?;
            let limits = &self.device.capabilities.limits;
            within_limit!(
                views,
                limits.max_multiview_count,
                "the number of layers drawn to"
            );
        }
        Ok(Pass {
            size: [width, height],
            views,
            ..pass
        })
    }

    fn claim_attachment(
        &mut self,
        slot: &AttachmentState,
        access: Access,
        shape: &mut Option<Shape>,
        discards: &mut Vec<u32>,
    ) -> Result<Attachment> {
        let (texture, name, format) = (
            &slot.view.texture,
            slot.view.texture.name(),
            slot.view.format,
        );
        ensure!(
            format.has_depth() == (access == Access::DEPTH),
            InvalidInput,
            "{name} is {format:?}; a depth attachment needs a depth format, and a colour attachment any other"
        );
        let clear = slot
            .clear
            .map(|color| clear_value(format, color))
            .transpose()?;
        let clear_stencil = slot.clear_stencil.filter(|_| format.has_stencil());
        let overwrites = clear.is_some() && clear_stencil.is_some() == format.has_stencil();
        let (view, own, tracks) = self.claim_view(&slot.view, access, overwrites)?;
        let wanted = *shape.get_or_insert(own);
        ensure!(
            own == wanted,
            InvalidInput,
            "attachments differ in width, height, layers or samples: {name} has {own:?}, not {wanted:?}"
        );

        let mut resolve = None;
        if let Some(target) = &slot.resolve {
            if format.has_depth() {
                self.device
                    .require(Feature::DepthResolve, "resolving depth")?;
            }
            let is_integer = matches!(format.info().channel, Channel::Uint | Channel::Sint);
            ensure!(
                own[3] > 1 && !is_integer,
                InvalidInput,
                "{name} has one sample or an integer format, so it cannot be resolved"
            );
            let (view, found, _) = self.claim_view(target, access, true)?;
            let fits = found == [own[0], own[1], own[2], 1]
                && target.format == format
                && !target.texture.is_volume();
            ensure!(
                fits,
                InvalidInput,
                "{name} resolves only to a 2D texture of its size and format, with one sample"
            );
            resolve = Some(view);
        }
        // A slice is not the whole of a volume's level, and the host's textures are not ours to throw away.
        let may_discard =
            !texture.is_volume() && !matches!(texture.0.provenance, Provenance::Borrowed(_));
        let store = !(slot.discard && may_discard);
        discards.extend(tracks.into_iter().filter(|_| !store));
        Ok(Attachment {
            view,
            format,
            resolve,
            clear,
            clear_stencil,
            store,
        })
    }

    fn claim_view(
        &mut self,
        view: &TextureView,
        access: Access,
        overwrites: bool,
    ) -> Result<(ViewId, Shape, SmallVec<[u32; 4]>)> {
        let (texture, resources) = (&view.texture, &mut self.segment.resources);
        resources.check_texture(&self.device, texture)?;
        let spec = view.resolve(ViewUse::Attachment, None)?;
        let tracks: SmallVec<[u32; 4]> = resources
            .texture(texture, view.subresources(&spec))
            .collect();
        let mark = resources.tracker.mark();
        tracks.iter().try_for_each(|&track| {
            resources.claim(track, access, overwrites && !texture.is_volume())
        })?;
        ensure!(
            resources.tracker.mark() == mark + tracks.len(),
            UsageConflict,
            "{} is attached twice",
            texture.name()
        );
        let [width, height, _] = texture.level_size(spec.levels.start);
        Ok((
            texture.native_view(&spec)?,
            [width, height, spec.layers.len() as u32, texture.samples()],
            tracks,
        ))
    }
}

/// Brings a clear value into the format's range, since APIs differ in how they do that.
fn clear_value(format: crate::TextureFormat, color: [f64; 4]) -> Result<[f64; 4]> {
    let info = format.info();
    ensure!(
        !format.has_depth() || (0.0..=1.0).contains(&color[0]),
        InvalidInput,
        "depth is cleared to 0 to 1, not {}",
        color[0]
    );
    Ok(std::array::from_fn(|channel| {
        let (value, steps) = (color[channel], 2f64.powi(info.bits[channel].max(1).into()));
        match info.channel {
            Channel::Uint => value.trunc().max(0.0).min(steps - 1.0),
            Channel::Sint => value.trunc().max(-steps / 2.0).min(steps / 2.0 - 1.0),
            Channel::Unorm | Channel::Srgb => value.clamp(0.0, 1.0),
            Channel::Snorm => value.clamp(-1.0, 1.0),
            Channel::Float | Channel::Depth => value,
        }
    }))
}
