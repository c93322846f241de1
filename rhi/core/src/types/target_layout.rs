//! The attachments that a graphics pipeline is compiled for.

use super::TextureFormat;
use smallvec::SmallVec;
use std::fmt::Debug;

/// The attachment formats, sample count and view count that a graphics pipeline draws to. A colour
/// format alone converts to one, and render targets and swapchains give their own.
///
/// ```
/// use rhi::{RenderTarget, TargetLayout, TextureDesc, TextureFormat, TextureUsage};
///
/// # let rhi = rhi::open()?;
/// // A layout lets a pipeline compile before its textures exist.
/// let layout = TargetLayout::new([TextureFormat::Rgba8Srgb]).depth_stencil(TextureFormat::Depth16);
///
/// let desc = TextureDesc::new_2d(TextureFormat::Rgba8Srgb, 64, 64);
/// let color = rhi.new_texture(desc.usage(TextureUsage::RENDER_TARGET))?;
/// let depth = rhi.new_texture(TextureDesc::new_2d(TextureFormat::Depth16, 64, 64))?;
/// assert_eq!(RenderTarget::new().color(&color).depth_stencil(&depth).layout(), layout);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "QRhiRenderPassDescriptor")]
pub struct TargetLayout {
    pub(crate) colors: SmallVec<[TextureFormat; 8]>,
    pub(crate) depth_stencil: Option<TextureFormat>,
    pub(crate) samples: u32,
    pub(crate) views: u32,
    pub(crate) has_shading_rate_image: bool,
    /// A `VkRenderPass` of the host's, and its subpass.
    pub(crate) native_pass: Option<(u64, u32)>,
}

impl TargetLayout {
    /// Describes colour attachments of these formats, with one sample, one view and no depth.
    pub fn new(colors: impl IntoIterator<Item = TextureFormat>) -> Self {
        Self {
            colors: colors.into_iter().collect(),
            depth_stencil: None,
            samples: 1,
            views: 1,
            has_shading_rate_image: false,
            native_pass: None,
        }
    }

    /// Ties the layout to a subpass of the host's `VkRenderPass`, for
    /// [`HostedFrame::draw`](crate::native::HostedFrame::draw). A pass that the host begins by
    /// dynamic rendering needs only the formats.
    ///
    /// # Safety
    /// The subpass has to have these formats, samples and views. The render pass has to belong to the device that is given
    /// this layout. It has to live while a pipeline for this layout compiles, and while draws with such a pipeline are
    /// recorded, since a draw may compile a variant of its pipeline.
    #[must_use]
    pub unsafe fn vulkan_render_pass(mut self, render_pass: u64, subpass: u32) -> Self {
        self.native_pass = Some((render_pass, subpass));
        self
    }

    setters! {
        /// Adds a depth and stencil attachment.
        depth_stencil(format: TextureFormat) => depth_stencil = Some(format);
        /// Sets the samples per pixel.
        samples(samples: u32) => samples = samples;
        /// Sets the number of layers that multiview draws to. A [layered](crate::RenderTarget::layered) target has 1.
        views(views: u32) => views = views;
        /// Adds a [shading rate image](crate::RenderTarget::shading_rate_image).
        shading_rate_image() => has_shading_rate_image = true;
    }

    /// Returns the formats of the layout's colour attachments.
    pub fn color_formats(&self) -> &[TextureFormat] {
        &self.colors
    }

    /// Returns the format of the layout's depth and stencil attachment, if it has one.
    pub fn depth_stencil_format(&self) -> Option<TextureFormat> {
        self.depth_stencil
    }

    /// Returns the layout's number of samples per pixel.
    pub fn sample_count(&self) -> u32 {
        self.samples
    }

    /// Returns the number of layers that the layout draws to with multiview.
    pub fn view_count(&self) -> u32 {
        self.views
    }
}

impl From<TextureFormat> for TargetLayout {
    fn from(color: TextureFormat) -> Self {
        Self::new([color])
    }
}

impl TargetLayout {
    /// Says how the layout that something is made for differs from that of its target.
    #[cold]
    pub(crate) fn mismatch(&self, target: &Self) -> String {
        let say = |what: &str, own: &dyn Debug, other: &dyn Debug| {
            format!(
                "is made for {what} {own:?}, and the target has {other:?}; make it with the target as its layout"
            )
        };
        if self.colors != target.colors {
            say("the colour formats", &self.colors, &target.colors)
        } else if self.depth_stencil != target.depth_stencil {
            say(
                "the depth format",
                &self.depth_stencil,
                &target.depth_stencil,
            )
        } else if self.samples != target.samples {
            say("the number of samples", &self.samples, &target.samples)
        } else {
            say("the layout", self, target)
        }
    }
}
