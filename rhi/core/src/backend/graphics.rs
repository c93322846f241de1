//! The fixed-function state that a driver is asked to compile.

use super::Channel;

use crate::{
    BlendFactor, BlendOp, ColorMask, CompareOp, CullMode, FrontFace, StencilOp, TargetLayout,
    TextureFormat, Topology,
};

/// The fixed-function state of a pipeline to compile.
#[derive(Clone, Debug)]
#[expect(
    missing_docs,
    reason = "the setters of `GraphicsPipelineDesc` describe these"
)]
pub struct GraphicsState {
    pub vertex_buffers: Vec<VertexBufferState>,
    pub topology: Topology,
    pub cull_mode: CullMode,
    pub front_face: FrontFace,
    pub wireframe: bool,
    pub line_width: f32,
    pub depth_bias: (i32, f32),
    pub depth_clamp: bool,
    pub depth_compare: CompareOp,
    pub depth_write: bool,
    /// For front faces, then back faces.
    pub stencil: Option<[StencilState; 2]>,
    /// For reading, then writing.
    pub stencil_masks: [u8; 2],
    pub colors: Vec<(TextureFormat, BlendState)>,
    pub depth_stencil: Option<TextureFormat>,
    pub samples: u32,
    pub views: u32,
    pub(crate) target: TargetLayout,
}

impl GraphicsState {
    /// Is the depth test on? Depth is written only then.
    pub fn tests_depth(&self) -> bool {
        self.depth_write || self.depth_compare != CompareOp::Always
    }

    /// Is there a depth bias?
    pub fn is_biased(&self) -> bool {
        self.depth_bias != (0, 0.0)
    }

    /// Does the highest index start a new strip or fan?
    pub fn restarts(&self) -> bool {
        matches!(
            self.topology,
            Topology::LineStrip | Topology::TriangleStrip | Topology::TriangleFan
        )
    }
}

/// One vertex buffer of a pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VertexBufferState {
    /// The slot that the user binds it to. The driver's slot is its position among the pipeline's.
    pub(crate) slot: usize,
    /// Bytes between elements; never 0.
    pub stride: u32,
    /// Instances for each element, or 0 for one vertex each.
    pub step_rate: u32,
    /// The attributes that the shader reads; never none.
    pub attributes: Vec<Attribute>,
    /// Bytes of an element up to the end of the last of those.
    pub(crate) extent: u32,
}

/// One attribute of a [`VertexBufferState`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute {
    /// The shader's location.
    pub location: u32,
    /// Bytes from the start of an element.
    pub offset: u32,
    /// Its format.
    pub format: VertexInfo,
}

/// The facts about a [`VertexFormat`](crate::VertexFormat).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexInfo {
    /// How each component is stored.
    pub channel: Channel,
    /// The bits of each component.
    pub bits: u32,
    /// The number of components. It is 3 only with 32 bits.
    pub components: u32,
}

/// The contents of a [`StencilFace`](crate::StencilFace).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the setters of `StencilFace` describe these")]
pub struct StencilState {
    pub compare: CompareOp,
    pub fail: StencilOp,
    pub depth_fail: StencilOp,
    pub pass: StencilOp,
}

/// The source factor, the destination factor and the operation.
pub type Equation = (BlendFactor, BlendFactor, BlendOp);

/// The contents of a [`Blend`](crate::Blend).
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
        [self.color, self.alpha] != [(BlendFactor::One, BlendFactor::Zero, BlendOp::Add); 2]
    }

    /// The four factors.
    pub fn factors(&self) -> [BlendFactor; 4] {
        [self.color.0, self.color.1, self.alpha.0, self.alpha.1]
    }
}
