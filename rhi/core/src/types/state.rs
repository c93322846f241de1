//! The fixed-function state of graphics pipelines: primitives, culling, and the depth and stencil
//! tests.

/// When a new value passes against a stored one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CompareOp {
    /// Never.
    Never,
    /// If it is less.
    Less,
    /// If it is equal.
    Equal,
    /// If it is less or equal.
    LessOrEqual,
    /// If it is greater.
    Greater,
    /// If it differs.
    NotEqual,
    /// If it is greater or equal.
    GreaterOrEqual,
    /// Always.
    Always,
}

/// Which triangles are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CullMode {
    /// None.
    None,
    /// Those that face the viewer.
    Front,
    /// Those that face away.
    Back,
}

/// How the corners of a triangle that faces the viewer run, as seen in the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FrontFace {
    /// Counter-clockwise.
    CounterClockwise,
    /// Clockwise.
    Clockwise,
}

impl FrontFace {
    /// How the same corners run once the picture is upside down.
    pub(crate) fn mirrored(self) -> Self {
        match self {
            Self::CounterClockwise => Self::Clockwise,
            Self::Clockwise => Self::CounterClockwise,
        }
    }
}

/// What happens to a stored stencil value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StencilOp {
    /// It stays.
    Keep,
    /// It becomes 0.
    Zero,
    /// It becomes the reference.
    Replace,
    /// It goes up, to 255 at most.
    IncrementAndClamp,
    /// It goes down, to 0 at least.
    DecrementAndClamp,
    /// Its bits are flipped.
    Invert,
    /// It goes up, and wraps.
    IncrementAndWrap,
    /// It goes down, and wraps.
    DecrementAndWrap,
}

/// How vertices form primitives. In strips and fans, the highest index of the index format starts a
/// new one; in lists that index must not be used.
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
        /// Sets what happens where the stencil test fails.
        on_fail(op: StencilOp) => 0.fail = op;
        /// Sets what happens where the stencil test passes and the depth test fails.
        on_depth_fail(op: StencilOp) => 0.depth_fail = op;
        /// Sets what happens where both tests pass.
        on_pass(op: StencilOp) => 0.pass = op;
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
