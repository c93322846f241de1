//! The fixed-function state that a driver is asked to compile.

use crate::types::{
    BlendState, CompareOp, CullMode, FrontFace, StencilOp, StencilState, TargetLayout,
    TextureFormat, Topology, VertexInfo,
};

/// The fixed-function state of a pipeline to compile.
#[derive(Clone, Debug)]
#[expect(
    missing_docs,
    reason = "the setters of `GraphicsPipelineDesc` describe these"
)]
pub struct GraphicsState {
    pub vertex_buffers: Vec<VertexBufferState>,
    /// Whether it has a mesh stage, and so no vertex input.
    pub is_mesh: bool,
    pub topology: Topology,
    pub cull_mode: CullMode,
    pub front_face: FrontFace,
    pub wireframe: bool,
    pub line_width: f32,
    pub depth_bias: DepthBias,
    pub depth_clamp: bool,
    pub depth_compare: CompareOp,
    pub depth_write: bool,
    /// For front faces, then back faces.
    pub stencil: Option<[StencilState; 2]>,
    pub stencil_read_mask: u8,
    pub stencil_write_mask: u8,
    pub colors: Vec<ColorTarget>,
    pub depth_stencil: Option<TextureFormat>,
    pub samples: u32,
    pub alpha_to_coverage: bool,
    pub sample_mask: u32,
    /// The width and height of the pixels that share one fragment.
    pub shading_rate: [u32; 2],
    /// The number of viewports, which is 1 unless a shader writes `gl_ViewportIndex`.
    pub viewports: u32,
    /// The [mask](super::Pass::view_mask) of the passes that it draws in.
    pub view_mask: u32,
    /// Whether a shader writes `gl_Layer`.
    pub(crate) chooses_layer: bool,
    /// The attachments that it draws to.
    pub target: TargetLayout,
}

impl GraphicsState {
    /// Says whether the depth test is on. Depth is written only then.
    pub fn tests_depth(&self) -> bool {
        self.depth_write || self.depth_compare != CompareOp::Always
    }

    /// Says whether there is a depth bias.
    pub fn is_biased(&self) -> bool {
        self.depth_bias.constant != 0 || self.depth_bias.slope != 0.0
    }

    /// Says whether the shading rates come from the pass's image.
    pub fn has_shading_rate_image(&self) -> bool {
        self.target.has_shading_rate_image
    }

    /// Gives the host's `VkRenderPass` and subpass, if it is for those.
    pub fn native_pass(&self) -> Option<(u64, u32)> {
        self.target.native_pass
    }

    /// Says whether its passes have no attachment.
    pub fn has_no_attachments(&self) -> bool {
        self.colors.is_empty() && self.depth_stencil.is_none()
    }

    /// Says whether a draw can change the stencil.
    pub fn writes_stencil(&self) -> bool {
        let changes =
            |face: &StencilState| [face.fail, face.depth_fail, face.pass] != [StencilOp::Keep; 3];
        self.stencil_write_mask != 0 && self.stencil.iter().flatten().any(changes)
    }

    /// Says whether the highest index starts a new strip or fan.
    pub fn restarts(&self) -> bool {
        matches!(
            self.topology,
            Topology::LineStrip | Topology::TriangleStrip | Topology::TriangleFan
        )
    }
}

/// What is added to the depth of triangles.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    /// A number of the format's least steps.
    pub constant: i32,
    /// A factor of the triangle's slope.
    pub slope: f32,
    /// The furthest that the sum may be from 0, on this number's side of it; 0 for no bound.
    pub clamp: f32,
}

/// One colour attachment of a pipeline.
#[derive(Clone, Copy, Debug)]
pub struct ColorTarget {
    /// The attachment's format.
    pub format: TextureFormat,
    /// How fragments are written to it.
    pub blend: BlendState,
}

/// One vertex buffer of a pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VertexBufferState {
    /// The slot that the user binds it to. The driver's slot is its position among the pipeline's.
    pub(crate) slot: usize,
    /// Bytes between elements. With 0 there is only one, and no step rate.
    pub stride: u32,
    /// Instances for each element, or 0 for one vertex each.
    pub step_rate: u32,
    /// The attributes that the shader reads; never empty.
    pub attributes: Vec<Attribute>,
    /// Bytes from the start of an element to the end of its last attribute.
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
