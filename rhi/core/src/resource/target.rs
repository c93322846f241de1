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
    pub is_input: bool,
}

macro_rules! attachment {
    ($(#[$doc:meta])* $name:ident, $resolve:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name(AttachmentState);

        impl $name {
            /// Makes an attachment whose contents are loaded before the pass and stored after it.
            pub fn new(view: impl Into<TextureView>) -> Self {
                Self(AttachmentState { view: view.into(), resolve: None, clear: None, clear_stencil: None, discard: false, read_only: false, is_input: false })
            }

            setters! {
                #[doc = $resolve]
                resolve_to(view: impl Into<TextureView>) => 0.resolve = Some(view.into());
                /// Discards the attachment's contents after the pass, which saves bandwidth. The
                /// attachment then reads as zeros, but a volume, a wrapped texture and one with the
                /// usage `TABLE` keep what was drawn.
                discard() => 0.discard = true;
                /// Lets the draws of the pass also read the attachment, as a `subpassInput` or as
                /// any sampled texture. Each draw sees the attachment as the earlier draws left it.
                ///
                /// The pass is interrupted before a draw that reads it, unless that and the one before leave it as it
                /// is. A draw that both reads and writes it costs two copies, and cannot have several samples.
                input() => 0.is_input = true;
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
    ///
    /// ```
    /// use rhi::{ColorAttachment, RenderTarget, TextureDesc, TextureFormat, TextureUsage};
    ///
    /// # let rhi = rhi::open()?;
    /// let desc = TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 1, 1).usage(TextureUsage::RENDER_TARGET);
    /// let multisampled = rhi.new_texture(desc.clone().samples(4))?;
    /// let resolved = rhi.new_texture(desc)?;
    /// let attachment = ColorAttachment::new(&multisampled)
    ///     .clear([0.0, 1.0, 0.0, 1.0])
    ///     .resolve_to(&resolved)
    ///     .discard();
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// frame.render_pass(&RenderTarget::new().color(attachment))?;
    /// let pixels = frame.read_back_texture::<u8>(&resolved)?;
    /// frame.end()?;
    /// assert_eq!(pixels.wait()?, [0, 255, 0, 255]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    #[doc(alias = "QRhiColorAttachment")]
    ColorAttachment, "Resolves the multisampled attachment, by storing the mean of each pixel's samples in a texture of the same size and format."
}
attachment! {
    /// A texture that holds a render pass's depth, and perhaps its stencil.
    ///
    /// ```
    /// # use rhi::Stage;
    /// use rhi::{
    ///     CompareOp, DepthStencilAttachment, GraphicsPipelineDesc, RenderTarget, TextureDesc,
    ///     TextureFormat,
    /// };
    ///
    /// # let rhi = rhi::open()?;
    /// # let vertex = "void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0.5, 1); }";
    /// # let fragment = "out vec4 color; void main() { color = vec4(1); }";
    /// # let shader = rhi::bake::Baker::new()
    /// #     .source(rhi::bake::Source::glsl(Stage::Vertex, vertex))
    /// #     .source(rhi::bake::Source::glsl(Stage::Fragment, fragment))
    /// #     .bake()?;
    /// let depth = rhi.new_texture(TextureDesc::new_2d(TextureFormat::Depth32Float, 1, 1))?;
    /// let target = RenderTarget::new().depth_stencil(DepthStencilAttachment::new(&depth).clear_depth(1.0));
    /// // `shader` covers the target at a depth of 0.5.
    /// let desc = GraphicsPipelineDesc::new(&shader, &target).depth_test(CompareOp::Less);
    /// let pipeline = rhi.new_graphics_pipeline(desc)?;
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// frame.render_pass(&target)?.set_pipeline(&pipeline).draw(0..3, 0..1)?;
    /// let depths = frame.read_back_texture::<f32>(&depth)?;
    /// frame.end()?;
    /// assert_eq!(depths.wait()?, [0.5]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    DepthStencilAttachment, "Resolves the multisampled attachment, by storing each pixel's first sample in a texture of the same size and format."
}

impl ColorAttachment {
    setters! {
        /// Clears the attachment to a colour at the start of the pass. The colour is linear even
        /// for sRGB formats; integer formats take whole numbers.
        clear(color: [f64; 4]) => 0.clear = Some(color);
    }
}

impl DepthStencilAttachment {
    setters! {
        /// Clears the depth at the start of the pass, to a value from 0 to 1.
        clear_depth(depth: f32) => 0.clear = Some([depth.into(), 0.0, 0.0, 0.0]);
        /// Clears the stencil at the start of the pass, if the format has one.
        clear_stencil(value: u8) => 0.clear_stencil = Some(value);
        /// Promises that the pass only tests against the depth and the stencil, so that its draws may also sample
        /// the texture. It cannot then be cleared, resolved or discarded, and a draw whose pipeline writes depth or
        /// stencil fails with [`UsageConflict`](crate::ErrorKind::UsageConflict).
        read_only() => 0.read_only = true;
    }
}

/// The attachments of a render pass. They all have the same size, samples and number of layers.
///
/// ```
/// use rhi::{ColorAttachment, RenderTarget, TextureDesc, TextureFormat, TextureUsage};
///
/// # let rhi = rhi::open()?;
/// let desc = |format| TextureDesc::new_2d(format, 1, 1).usage(TextureUsage::RENDER_TARGET);
/// let albedo = rhi.new_texture(desc(TextureFormat::Rgba8Unorm))?;
/// let ids = rhi.new_texture(desc(TextureFormat::R32Uint))?;
/// let target = RenderTarget::new()
///     .color(&albedo) // Location 0 keeps its contents.
///     .color(ColorAttachment::new(&ids).clear([7.0, 0.0, 0.0, 0.0])) // Location 1 is cleared.
///     .label("G-buffer");
///
/// let mut frame = rhi.begin_frame()?;
/// frame.render_pass(&target)?;
/// let id = frame.read_back_texture::<u32>(&ids)?;
/// frame.end()?;
/// assert_eq!(id.wait()?, [7]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[doc(alias = "QRhiTextureRenderTarget")]
pub struct RenderTarget {
    pub(crate) colors: SmallVec<[AttachmentState; 2]>,
    pub(crate) depth_stencil: Option<AttachmentState>,
    pub(crate) shading_rates: Option<TextureView>,
    /// The size of a target with no attachments.
    pub(crate) size: Option<[u32; 2]>,
    pub(crate) is_layered: bool,
    pub(crate) label: String,
}

impl RenderTarget {
    /// Makes a render target with no attachments yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a colour attachment. The locations of colour attachments count from 0 in the order
    /// added.
    #[must_use]
    pub fn color(mut self, attachment: impl Into<ColorAttachment>) -> Self {
        self.colors.push(attachment.into().0);
        self
    }

    setters! {
        /// Sets the depth and stencil attachment.
        depth_stencil(attachment: impl Into<DepthStencilAttachment>) => depth_stencil = Some(attachment.into().0);
        /// Gives a size to a target with no attachments, for draws that only write storage. It needs
        /// [`Feature::FragmentStorage`](crate::Feature::FragmentStorage).
        size(width: u32, height: u32) => size = Some([width, height]);
        /// Lets shaders send each primitive to a layer of the attachments, by `gl_Layer`. An attachment then has every
        /// layer, unless its view is narrowed. A layer outside that gives undefined results.
        ///
        /// It needs [`Feature::GeometryShader`](crate::Feature::GeometryShader) or
        /// [`Feature::VertexLayer`](crate::Feature::VertexLayer). Without those, multiview draws to several layers.
        layered() => is_layered = true;
        /// Takes the shading rates from a texture, in place of the pipelines' own. The texture is
        /// `R8Uint` with [`TextureUsage::SHADING_RATE`](crate::TextureUsage::SHADING_RATE), and has
        /// a texel for each [tile](crate::Limits::shading_rate_tile_size) of the target:
        /// `4 * log2(width) + log2(height)`.
        #[doc(alias = "setShadingRateMap")]
        shading_rate_image(view: impl Into<TextureView>) => shading_rates = Some(view.into());
        /// Names the target's passes in debuggers and in [pass times](crate::Frame::time_passes).
        label(label: impl Into<String>) => label = label.into();
    }

    pub(crate) fn attachments(&self) -> impl Iterator<Item = &AttachmentState> {
        self.colors.iter().chain(&self.depth_stencil)
    }

    pub(crate) fn attachments_mut(&mut self) -> impl Iterator<Item = &mut AttachmentState> {
        self.colors.iter_mut().chain(&mut self.depth_stencil)
    }

    /// Returns the layout that a pipeline needs to draw to this render target.
    pub fn layout(&self) -> TargetLayout {
        let first = self.attachments().next().map(|attachment| &attachment.view);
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
            views: first
                .filter(|_| !self.is_layered)
                .map_or(1, TextureView::view_count),
            native_pass: None,
            has_shading_rate_image: self.shading_rates.is_some(),
        }
    }
}

impl From<&RenderTarget> for TargetLayout {
    fn from(target: &RenderTarget) -> Self {
        target.layout()
    }
}
