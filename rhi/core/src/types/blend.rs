//! How fragments are blended into colour attachments.

/// What a colour is multiplied by in blending. The source is the shader's; the destination is the
/// attachment's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlendFactor {
    /// 0.
    Zero,
    /// 1.
    One,
    /// The source.
    SrcColor,
    /// 1 less the source.
    OneMinusSrcColor,
    /// The destination.
    DstColor,
    /// 1 less the destination.
    OneMinusDstColor,
    /// The source's alpha.
    SrcAlpha,
    /// 1 less the source's alpha.
    OneMinusSrcAlpha,
    /// The destination's alpha.
    DstAlpha,
    /// 1 less the destination's alpha.
    OneMinusDstAlpha,
    /// The blend constant.
    ConstantColor,
    /// 1 less the blend constant.
    OneMinusConstantColor,
    /// The blend constant's alpha.
    ConstantAlpha,
    /// 1 less the blend constant's alpha.
    OneMinusConstantAlpha,
    /// The least of the source's alpha and 1 less the destination's.
    SrcAlphaSaturate,
    /// The second source.
    Src1Color,
    /// 1 less the second source.
    OneMinusSrc1Color,
    /// The second source's alpha.
    Src1Alpha,
    /// 1 less the second source's alpha.
    OneMinusSrc1Alpha,
}

/// How the multiplied source and destination are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlendOp {
    /// Their sum.
    Add,
    /// The source less the destination.
    Subtract,
    /// The destination less the source.
    ReverseSubtract,
    /// The least, ignoring the factors.
    Min,
    /// The greatest, ignoring the factors.
    Max,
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
        let equation = Equation::new(source, destination, op);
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
        self.0.alpha = Equation::new(source, destination, op);
        self
    }

    setters! {
        /// Writes only these channels.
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
