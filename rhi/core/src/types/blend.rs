//! How fragments are blended into colour attachments.

/// A factor by which blending multiplies the source or the destination. The source is the fragment
/// shader's output; the destination is the attachment's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlendFactor {
    /// The factor 0.
    Zero,
    /// The factor 1.
    One,
    /// The source colour.
    SrcColor,
    /// One minus the source colour.
    OneMinusSrcColor,
    /// The destination colour.
    DstColor,
    /// One minus the destination colour.
    OneMinusDstColor,
    /// The source alpha.
    SrcAlpha,
    /// One minus the source alpha.
    OneMinusSrcAlpha,
    /// The destination alpha.
    DstAlpha,
    /// One minus the destination alpha.
    OneMinusDstAlpha,
    /// The blend constant.
    ConstantColor,
    /// One minus the blend constant.
    OneMinusConstantColor,
    /// The blend constant's alpha.
    ConstantAlpha,
    /// One minus the blend constant's alpha.
    OneMinusConstantAlpha,
    /// The minimum of the source alpha and one minus the destination alpha.
    SrcAlphaSaturate,
    /// The second source colour of dual-source blending.
    Src1Color,
    /// One minus the second source colour of dual-source blending.
    OneMinusSrc1Color,
    /// The second source alpha of dual-source blending.
    Src1Alpha,
    /// One minus the second source alpha of dual-source blending.
    OneMinusSrc1Alpha,
}

/// The operation that combines the source and the destination, after each is multiplied by its
/// blend factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlendOp {
    /// The source plus the destination.
    Add,
    /// The source minus the destination.
    Subtract,
    /// The destination minus the source.
    ReverseSubtract,
    /// The minimum of the source and the destination, ignoring the factors.
    Min,
    /// The maximum of the source and the destination, ignoring the factors.
    Max,
}

flags! {
    /// The channels of a colour attachment that a pipeline writes.
    ColorMask {
        /// The red channel.
        R = 0,
        /// The green channel.
        G = 1,
        /// The blue channel.
        B = 2,
        /// The alpha channel.
        A = 3,
    }
}

impl ColorMask {
    /// All four channels.
    pub const RGBA: Self = Self::R.union(Self::G).union(Self::B).union(Self::A);
}

/// The blend equations and the write mask of a colour attachment.
///
/// ```
/// # use rhi::{Stage, TextureDesc, TextureFormat, TextureUsage};
/// use rhi::{
///     Blend, BlendFactor, BlendOp, ColorAttachment, ColorMask, GraphicsPipelineDesc,
///     RenderTarget,
/// };
///
/// # let rhi = rhi::open()?;
/// # let vertex = "void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0.5, 1); }";
/// # let fragment = "out vec4 color; void main() { color = vec4(1); }";
/// # let shader = rhi::bake::Baker::new()
/// #     .source(rhi::bake::Source::glsl(Stage::Vertex, vertex))
/// #     .source(rhi::bake::Source::glsl(Stage::Fragment, fragment))
/// #     .bake()?;
/// # let desc = TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 1, 1);
/// # let picture = rhi.new_texture(desc.usage(TextureUsage::RENDER_TARGET))?;
/// // `shader` draws white. Subtract that from the picture's red, and leave the other channels.
/// let blend = Blend::new(BlendFactor::One, BlendFactor::One, BlendOp::ReverseSubtract)
///     .write_mask(ColorMask::R);
/// let target = RenderTarget::new().color(ColorAttachment::new(&picture).clear([1.0; 4]));
/// let desc = GraphicsPipelineDesc::new(&shader, &target).blend(blend);
/// let pipeline = rhi.new_graphics_pipeline(desc)?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame.render_pass(&target)?.set_pipeline(&pipeline).draw(0..3, 0..1)?;
/// let pixels = frame.read_back_texture::<u8>(&picture)?;
/// frame.end()?;
/// assert_eq!(pixels.wait()?, [0, 255, 255, 255]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "TargetBlend")]
pub struct Blend(pub(crate) BlendState);

impl Blend {
    /// No blending: the source overwrites the destination. This is the default.
    pub const REPLACE: Self = Self::new(BlendFactor::One, BlendFactor::Zero, BlendOp::Add);
    /// Additive blending: the source is added to the destination.
    pub const ADD: Self = Self::new(BlendFactor::One, BlendFactor::One, BlendOp::Add);
    /// Alpha blending for a source colour that is already multiplied by its alpha.
    pub const PREMULTIPLIED_ALPHA: Self = Self::new(
        BlendFactor::One,
        BlendFactor::OneMinusSrcAlpha,
        BlendOp::Add,
    );
    /// Alpha blending for a source colour with straight alpha, which is not premultiplied.
    pub const ALPHA: Self = Self::new(
        BlendFactor::SrcAlpha,
        BlendFactor::OneMinusSrcAlpha,
        BlendOp::Add,
    )
    .alpha(
        BlendFactor::One,
        BlendFactor::OneMinusSrcAlpha,
        BlendOp::Add,
    );

    /// Describes blending with one equation for all four channels.
    pub const fn new(source: BlendFactor, destination: BlendFactor, op: BlendOp) -> Self {
        let equation = Equation::new(source, destination, op);
        Self(BlendState {
            color: equation,
            alpha: equation,
            mask: ColorMask::RGBA,
        })
    }

    /// Sets a separate blend equation for the alpha channel.
    #[must_use]
    pub const fn alpha(
        mut self,
        source: BlendFactor,
        destination: BlendFactor,
        op: BlendOp,
    ) -> Self {
        self.0.alpha = Equation::new(source, destination, op);
        self
    }

    setters! {
        /// Limits writes to the channels in `mask`.
        write_mask(mask: ColorMask) => 0.mask = mask;
    }
}

impl Default for Blend {
    fn default() -> Self {
        Self::REPLACE
    }
}

/// How blending combines the source with the destination, for the colour or for alpha.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Equation {
    /// The factor of the fragment's value.
    pub source: BlendFactor,
    /// The factor of the attachment's value.
    pub destination: BlendFactor,
    /// How the two products are combined.
    pub op: BlendOp,
}

impl Equation {
    const fn new(source: BlendFactor, destination: BlendFactor, op: BlendOp) -> Self {
        // These ignore their factors, and some APIs insist that the factors are then 1.
        if matches!(op, BlendOp::Min | BlendOp::Max) {
            return Self {
                source: BlendFactor::One,
                destination: BlendFactor::One,
                op,
            };
        }
        Self {
            source,
            destination,
            op,
        }
    }
}

/// The contents of a [`Blend`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlendState {
    /// For red, green and blue.
    pub color: Equation,
    /// For alpha.
    pub alpha: Equation,
    /// What is written.
    pub mask: ColorMask,
}

impl BlendState {
    /// The channels that are written, with red in bit 0.
    pub fn mask_bits(&self) -> u32 {
        self.mask.0
    }

    /// Says whether the result depends on anything but the source.
    pub fn blends(&self) -> bool {
        let replace = Blend::REPLACE.0;
        self.color != replace.color || self.alpha != replace.alpha
    }

    /// The four factors.
    pub fn factors(&self) -> [BlendFactor; 4] {
        [
            self.color.source,
            self.color.destination,
            self.alpha.source,
            self.alpha.destination,
        ]
    }
}
