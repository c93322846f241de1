//! The fixed-function state of graphics pipelines.

use super::TextureFormat;
use smallvec::SmallVec;

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $(#[doc = $text] $variant,)* }
    )*};
}

choices! {
    /// When a new value passes against a stored one.
    CompareOp {
        Never "Never." Less "If it is less." Equal "If it is equal." LessOrEqual "If it is less or equal."
        Greater "If it is greater." NotEqual "If it differs." GreaterOrEqual "If it is greater or equal." Always "Always."
    }
    /// Which triangles are left out.
    CullMode { None "None." Front "Those that face the viewer." Back "Those that face away." }
    /// How the corners of a triangle that faces the viewer run, as seen in the picture.
    FrontFace { CounterClockwise "Counter-clockwise." Clockwise "Clockwise." }
    /// What happens to a stored stencil value.
    StencilOp {
        Keep "It stays." Zero "It becomes 0." Replace "It becomes the reference."
        IncrementAndClamp "It goes up, to 255 at most." DecrementAndClamp "It goes down, to 0 at least."
        Invert "Its bits are flipped." IncrementAndWrap "It goes up, and wraps." DecrementAndWrap "It goes down, and wraps."
    }
    /// What a colour is multiplied by in blending. The source is the shader's; the destination is the attachment's.
    BlendFactor {
        Zero "0." One "1."
        SrcColor "The source." OneMinusSrcColor "1 less the source."
        DstColor "The destination." OneMinusDstColor "1 less the destination."
        SrcAlpha "The source's alpha." OneMinusSrcAlpha "1 less the source's alpha."
        DstAlpha "The destination's alpha." OneMinusDstAlpha "1 less the destination's alpha."
        ConstantColor "The blend constant." OneMinusConstantColor "1 less the blend constant."
        ConstantAlpha "The blend constant's alpha." OneMinusConstantAlpha "1 less the blend constant's alpha."
        SrcAlphaSaturate "The least of the source's alpha and 1 less the destination's. Only as a source factor."
        Src1Color "The second source." OneMinusSrc1Color "1 less the second source."
        Src1Alpha "The second source's alpha." OneMinusSrc1Alpha "1 less the second source's alpha."
    }
    /// How the multiplied source and destination are combined.
    BlendOp {
        Add "Their sum." Subtract "The source less the destination." ReverseSubtract "The destination less the source."
        Min "The least, ignoring the factors." Max "The greatest, ignoring the factors."
    }
}

/// How vertices form primitives. In strips and fans, the highest index of the index format starts a new one; in
/// lists that index must not be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Topology {
    /// A point for each vertex.
    Points,
    /// A line for each two.
    Lines,
    /// A line from each to the next.
    LineStrip,
    /// A triangle for each three.
    Triangles,
    /// A triangle from each and the two before.
    TriangleStrip,
    /// A triangle from each, the one before and the first.
    TriangleFan,
    /// Patches of this many control points, for tessellation.
    Patches(u32),
}

flags! {
    /// The channels of an attachment that are written.
    ColorMask {
        /// Red.
        R = 0,
        /// Green.
        G = 1,
        /// Blue.
        B = 2,
        /// Alpha.
        A = 3,
    }
}

impl ColorMask {
    /// All four channels.
    pub const RGBA: Self = Self::R.union(Self::G).union(Self::B).union(Self::A);
}

/// How a fragment's colour is written to an attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "TargetBlend")]
pub struct Blend(pub(crate) BlendState);

impl Blend {
    /// Overwrites. This is the default.
    pub const REPLACE: Self = Self::new(BlendFactor::One, BlendFactor::Zero, BlendOp::Add);
    /// Adds.
    pub const ADD: Self = Self::new(BlendFactor::One, BlendFactor::One, BlendOp::Add);
    /// Lays a colour over the attachment that is already multiplied by its alpha.
    pub const PREMULTIPLIED_ALPHA: Self = Self::new(
        BlendFactor::One,
        BlendFactor::OneMinusSrcAlpha,
        BlendOp::Add,
    );
    /// Lays a colour over the attachment, by its alpha.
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

    /// Blends all four channels alike.
    pub const fn new(source: BlendFactor, destination: BlendFactor, op: BlendOp) -> Self {
        let equation = Self::equation(source, destination, op);
        Self(BlendState {
            color: equation,
            alpha: equation,
            mask: ColorMask::RGBA,
        })
    }

    /// Blends alpha in its own way.
    #[must_use]
    pub const fn alpha(
        mut self,
        source: BlendFactor,
        destination: BlendFactor,
        op: BlendOp,
    ) -> Self {
        self.0.alpha = Self::equation(source, destination, op);
        self
    }

    setters! {
        /// Writes only these channels.
        write_mask(mask: ColorMask) => 0.mask = mask;
    }

    const fn equation(source: BlendFactor, destination: BlendFactor, op: BlendOp) -> Equation {
        match op {
            BlendOp::Min | BlendOp::Max => Equation {
                source: BlendFactor::One,
                destination: BlendFactor::One,
                op,
            },
            _ => Equation {
                source,
                destination,
                op,
            },
        }
    }
}

impl Default for Blend {
    fn default() -> Self {
        Self::REPLACE
    }
}

/// The stencil test of front or back faces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "StencilOpState")]
pub struct StencilFace(pub(crate) StencilState);

impl StencilFace {
    /// Passes fragments whose reference compares so with the stored value, and keeps that value.
    pub fn new(compare: CompareOp) -> Self {
        Self(StencilState {
            compare,
            fail: StencilOp::Keep,
            depth_fail: StencilOp::Keep,
            pass: StencilOp::Keep,
        })
    }

    setters! {
        /// What happens where the stencil test fails.
        on_fail(op: StencilOp) => 0.fail = op;
        /// What happens where it passes and the depth test fails.
        on_depth_fail(op: StencilOp) => 0.depth_fail = op;
        /// What happens where both pass.
        on_pass(op: StencilOp) => 0.pass = op;
    }
}

/// The formats, samples and views that a graphics pipeline draws to. A colour format alone converts to one, and
/// render targets and swapchains give their own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "QRhiRenderPassDescriptor")]
pub struct TargetLayout {
    pub(crate) colors: SmallVec<[TextureFormat; 8]>,
    pub(crate) depth_stencil: Option<TextureFormat>,
    pub(crate) samples: u32,
    pub(crate) views: u32,
}

impl TargetLayout {
    /// Colour attachments of these formats, with one sample, one view and no depth.
    pub fn new(colors: impl IntoIterator<Item = TextureFormat>) -> Self {
        Self {
            colors: colors.into_iter().collect(),
            depth_stencil: None,
            samples: 1,
            views: 1,
        }
    }

    setters! {
        /// Adds a depth and stencil attachment.
        depth_stencil(format: TextureFormat) => depth_stencil = Some(format);
        /// Sets the samples per pixel.
        samples(samples: u32) => samples = samples;
        /// Sets the number of layers that multiview draws to.
        views(views: u32) => views = views;
    }

    /// The formats of its colour attachments.
    pub fn color_formats(&self) -> &[TextureFormat] {
        &self.colors
    }

    /// The format of its depth and stencil attachment, if it has one.
    pub fn depth_stencil_format(&self) -> Option<TextureFormat> {
        self.depth_stencil
    }

    /// Its samples per pixel.
    pub fn sample_count(&self) -> u32 {
        self.samples
    }

    /// The number of layers that it draws to.
    pub fn view_count(&self) -> u32 {
        self.views
    }
}

impl From<TextureFormat> for TargetLayout {
    fn from(color: TextureFormat) -> Self {
        Self::new([color])
    }
}

/// The contents of a [`StencilFace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the setters of `StencilFace` describe these")]
pub struct StencilState {
    pub compare: CompareOp,
    pub fail: StencilOp,
    pub depth_fail: StencilOp,
    pub pass: StencilOp,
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

    /// Does the result depend on anything but the source?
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
