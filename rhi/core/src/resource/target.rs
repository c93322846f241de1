//! What a render pass draws to.

use super::{Texture, TextureView};
use crate::types::TargetLayout;
use smallvec::SmallVec;

/// The contents of a [`ColorAttachment`] or a [`DepthStencilAttachment`].
#[derive(Clone, Debug)]
pub(crate) struct AttachmentState {
    pub view: TextureView,
    pub resolve: Option<TextureView>,
    /// The colour, or the depth in element 0.
    pub clear: Option<[f64; 4]>,
    pub clear_stencil: Option<u8>,
    pub discard: bool,
    pub read_only: bool,
}

macro_rules! attachment {
    ($(#[$doc:meta])* $name:ident, $resolve:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name(AttachmentState);

        impl $name {
            /// An attachment whose contents are loaded before the pass and stored after it.
            pub fn new(view: impl Into<TextureView>) -> Self {
                Self(AttachmentState { view: view.into(), resolve: None, clear: None, clear_stencil: None, discard: false, read_only: false })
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
        /// Promises that the pass only tests against the depth and the stencil, so that its draws may also sample
        /// the texture. It cannot then be cleared, resolved or discarded, and a draw whose pipeline writes depth or
        /// stencil fails with [`UsageConflict`](crate::ErrorKind::UsageConflict).
        read_only() => 0.read_only = true;
    }
}

/// The attachments of a render pass. They all have the same size, samples and number of layers.
#[derive(Clone, Debug, Default)]
#[doc(alias = "QRhiTextureRenderTarget")]
pub struct RenderTarget {
    pub(crate) colors: SmallVec<[AttachmentState; 2]>,
    pub(crate) depth_stencil: Option<AttachmentState>,
    pub(crate) label: String,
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
            .map(|attachment| &attachment.view);
        TargetLayout {
            colors: self
                .colors
                .iter()
                .map(|attachment| attachment.view.format)
                .collect(),
            depth_stencil: self
                .depth_stencil
                .as_ref()
                .map(|attachment| attachment.view.format),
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
