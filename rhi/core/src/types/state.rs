//! The fixed-function state of graphics pipelines: primitives, culling, and the depth and stencil
//! tests.

/// The comparison of a new value with a stored one, in depth tests, stencil tests and shadow
/// samplers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CompareOp {
    /// The comparison never passes.
    Never,
    /// The comparison passes if the new value is less than the stored one.
    Less,
    /// The comparison passes if the new value equals the stored one.
    Equal,
    /// The comparison passes if the new value is less than or equal to the stored one.
    LessOrEqual,
    /// The comparison passes if the new value is greater than the stored one.
    Greater,
    /// The comparison passes if the new value differs from the stored one.
    NotEqual,
    /// The comparison passes if the new value is greater than or equal to the stored one.
    GreaterOrEqual,
    /// The comparison always passes.
    Always,
}

/// The triangles that a pipeline culls, by the way that they face.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CullMode {
    /// No triangles are culled.
    None,
    /// Front-facing triangles are culled.
    Front,
    /// Back-facing triangles are culled.
    Back,
}

/// The winding order of a front-facing triangle, as seen in the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FrontFace {
    /// Triangles with counter-clockwise vertices face the viewer.
    CounterClockwise,
    /// Triangles with clockwise vertices face the viewer.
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

/// An operation that the stencil test applies to a stored stencil value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StencilOp {
    /// Keeps the stencil value.
    Keep,
    /// Sets the stencil value to 0.
    Zero,
    /// Replaces the stencil value with the reference value.
    Replace,
    /// Increments the stencil value, to 255 at most.
    IncrementAndClamp,
    /// Decrements the stencil value, to 0 at least.
    DecrementAndClamp,
    /// Inverts the bits of the stencil value.
    Invert,
    /// Increments the stencil value, and wraps from 255 to 0.
    IncrementAndWrap,
    /// Decrements the stencil value, and wraps from 0 to 255.
    DecrementAndWrap,
}

/// The way in which vertices form primitives. In strips and fans, the highest index of the index
/// format starts a new one; in lists that index must not be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Topology {
    /// A point for each vertex.
    Points,
    /// A line for each pair of vertices.
    Lines,
    /// A line from each vertex to the next.
    LineStrip,
    /// A triangle for every three vertices.
    Triangles,
    /// A triangle from each vertex and the two before it.
    TriangleStrip,
    /// A triangle from each vertex, the one before it and the first vertex.
    TriangleFan,
    /// Patches of this many control points, for tessellation.
    Patches(u32),
}

/// The stencil test of front or back faces.
///
/// ```
/// # use rhi::{Stage, TextureFormat, TextureUsage};
/// use rhi::{
///     CompareOp, DepthStencilAttachment, GraphicsPipelineDesc, Rect, RenderTarget, StencilFace,
///     StencilOp, TextureDesc,
/// };
///
/// # let rhi = rhi::open()?;
/// # let vertex = "void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0.5, 1); }";
/// # let fragment = "out vec4 color; void main() { color = vec4(1); }";
/// # let shader = rhi::bake::Baker::new()
/// #     .source(rhi::bake::Source::glsl(Stage::Vertex, vertex))
/// #     .source(rhi::bake::Source::glsl(Stage::Fragment, fragment))
/// #     .bake()?;
/// # let desc = TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 1);
/// # let picture = rhi.new_texture(desc.usage(TextureUsage::RENDER_TARGET))?;
/// let stencil = rhi.new_texture(TextureDesc::new_2d(rhi.depth_stencil_format(), 2, 1))?;
/// let target = RenderTarget::new()
///     .color(&picture)
///     .depth_stencil(DepthStencilAttachment::new(&stencil).clear_stencil(0));
///
/// // `shader` covers the target in white. One pipeline marks pixels, and the other draws the rest.
/// let mark = StencilFace::new(CompareOp::Never).on_fail(StencilOp::Replace);
/// let unmarked = StencilFace::new(CompareOp::NotEqual);
/// let desc = GraphicsPipelineDesc::new(&shader, &target);
/// let mask = rhi.new_graphics_pipeline(desc.clone().stencil_test(mark, mark))?;
/// let fill = rhi.new_graphics_pipeline(desc.stencil_test(unmarked, unmarked))?;
///
/// let mut frame = rhi.begin_frame()?;
/// let mut pass = frame.render_pass(&target)?;
/// pass.set_stencil_reference(1);
/// pass.set_pipeline(&mask).set_scissor(Rect::new(0, 0, 1, 1)).draw(0..3, 0..1)?;
/// pass.set_pipeline(&fill).set_scissor(Rect::new(0, 0, 2, 1)).draw(0..3, 0..1)?;
/// drop(pass);
/// let pixels = frame.read_back_texture::<u8>(&picture)?;
/// frame.end()?;
/// assert_eq!(pixels.wait()?, [0, 255]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "StencilOpState")]
pub struct StencilFace(pub(crate) StencilState);

impl StencilFace {
    /// Describes a stencil test that compares the reference value with the stored value by
    /// `compare`, and keeps the stored value.
    pub fn new(compare: CompareOp) -> Self {
        Self(StencilState {
            compare,
            fail: StencilOp::Keep,
            depth_fail: StencilOp::Keep,
            pass: StencilOp::Keep,
        })
    }

    setters! {
        /// Sets the stencil operation for fragments that fail the stencil test.
        on_fail(op: StencilOp) => 0.fail = op;
        /// Sets the stencil operation for fragments that pass the stencil test and fail the depth
        /// test.
        on_depth_fail(op: StencilOp) => 0.depth_fail = op;
        /// Sets the stencil operation for fragments that pass both the stencil and the depth test.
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
