//! Work whose arguments are in a buffer.

use super::Recording;
use crate::backend::{Access, Command, DrawKind, Indirect};
use crate::resource::BufferSlice;
use crate::sync::Contents;
use crate::types::BufferUsage;
use rhi_shader::{Feature, Result, ensure};

const COUNTER_BYTES: u64 = 4;

/// One or more indirect draws, whose arguments are in a buffer. A buffer or a slice alone converts
/// to one draw.
///
/// The arguments of a draw are four `u32`: vertices, instances, first vertex, first instance. Those of an indexed
/// draw are five: indices, instances, first index, base vertex (signed), first instance. The first instance has to be
/// 0 on a device that lacks [`Feature::DrawIndirectFirstInstance`]. Those of mesh tasks are three: the workgroups along
/// each axis.
///
/// ```
/// # use rhi::{
/// #     GraphicsPipelineDesc, RenderTarget, Stage, TextureDesc, TextureFormat, TextureUsage,
/// #     Topology,
/// # };
/// use rhi::{BufferUsage, IndirectDraws};
///
/// # let rhi = rhi::open()?;
/// # let vertex = "void main() { gl_Position = vec4(gl_VertexID - 1.0, 0, 0, 1); gl_Position.x /= 1.5; gl_PointSize = 1; }";
/// # let fragment = "out vec4 color; void main() { color = vec4(1); }";
/// # let shader = rhi::bake::Baker::new()
/// #     .source(rhi::bake::Source::glsl(Stage::Vertex, vertex))
/// #     .source(rhi::bake::Source::glsl(Stage::Fragment, fragment))
/// #     .bake()?;
/// # let desc = TextureDesc::new_2d(TextureFormat::R8Unorm, 3, 1);
/// # let picture = rhi.new_texture(desc.usage(TextureUsage::RENDER_TARGET))?;
/// # let target = RenderTarget::new().color(&picture);
/// # let pipeline = rhi.new_graphics_pipeline(GraphicsPipelineDesc::new(&shader, &target).topology(Topology::Points))?;
/// // `pipeline` draws vertex N as a white point on pixel N. Draw vertex 0, and then vertex 2.
/// let arguments = rhi.new_buffer_with(BufferUsage::INDIRECT, &[[1u32, 1, 0, 0], [1, 1, 2, 0]])?;
/// let draws = IndirectDraws::new(&arguments, 2);
///
/// let mut frame = rhi.begin_frame()?;
/// frame.render_pass(&target)?.set_pipeline(&pipeline).draw_indirect(draws)?;
/// let pixels = frame.read_back_texture::<u8>(&picture)?;
/// frame.end()?;
/// assert_eq!(pixels.wait()?, [255, 0, 255]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct IndirectDraws<'a> {
    pub(crate) arguments: BufferSlice<'a>,
    pub(crate) count: u32,
    pub(crate) stride: Option<u32>,
    pub(crate) counter: Option<BufferSlice<'a>>,
}

impl<'a> IndirectDraws<'a> {
    /// Describes `count` indirect draws, whose arguments are tightly packed.
    pub fn new(arguments: impl Into<BufferSlice<'a>>, count: u32) -> Self {
        Self {
            arguments: arguments.into(),
            count,
            stride: None,
            counter: None,
        }
    }

    setters! {
        /// Sets the bytes between the arguments of each draw, a multiple of 4.
        stride(bytes: u32) => stride = Some(bytes);
        /// Limits the number of draws to the `u32` at the start of `counter`. The arguments have to
        /// be tightly packed.
        #[doc(alias = "drawIndirectCount")]
        counted_by(counter: impl Into<BufferSlice<'a>>) => counter = Some(counter.into());
    }
}

impl<'a, T: Into<BufferSlice<'a>>> From<T> for IndirectDraws<'a> {
    fn from(arguments: T) -> Self {
        Self::new(arguments, 1)
    }
}

impl Recording {
    pub fn draw_indirect(&mut self, draws: IndirectDraws<'_>, kind: DrawKind) -> Result<()> {
        self.device
            .require(Feature::DrawIndirect, "an indirect draw")?;
        let each = kind.packed_stride();
        let stride = draws.stride.unwrap_or(each);
        ensure!(
            stride >= each && stride.is_multiple_of(4),
            InvalidInput,
            "the stride of {stride} has to be a multiple of 4, and at least {each}"
        );
        draws.arguments.check(&self.device)?;
        let mut command = Indirect {
            kind,
            arguments: draws.arguments.span(),
            stride,
            count: draws.count,
            counter: None,
        };
        let arguments = self.check_arguments(draws.arguments, command.argument_bytes())?;
        let mut counter = None;
        if let Some(slice) = draws.counter {
            self.device
                .require(Feature::DrawIndirectCount, "a counted draw")?;
            ensure!(
                stride == each,
                InvalidInput,
                "counted draws are tightly packed, {each} bytes apart"
            );
            let most = self.device.capabilities.max_counted_draws;
            ensure!(
                draws.count <= most,
                LimitExceeded,
                "this device counts at most {most} draws at once, not {}; \
                 make several calls, each with its own counter",
                draws.count
            );
            counter = Some(self.check_arguments(slice, COUNTER_BYTES)?);
        }
        self.pass.render.has_indirect_draws = true;
        command.counter = counter.map(BufferSlice::span);
        self.record_draw(draws.count > 0, |input, segment| {
            if kind == DrawKind::MeshTasks {
                input.check_is_mesh()?;
            } else {
                input.check_counts(1, &(0..1))?;
            }
            if kind == DrawKind::Indices {
                input.encode_indices(segment, 1)?;
            }
            for slice in counter.into_iter().chain([arguments]) {
                segment
                    .resources
                    .claim_buffer(slice, Access::INDIRECT, Contents::Needed)?;
            }
            let index = segment.payload.indirect.len() as u32;
            segment.payload.indirect.push(command);
            Ok(Command::DrawIndirect(index))
        })
    }

    /// Checks a slice from whose start the GPU will read `size` bytes of indirect arguments, and gives those bytes.
    pub(super) fn check_arguments<'a>(
        &self,
        slice: BufferSlice<'a>,
        size: u64,
    ) -> Result<BufferSlice<'a>> {
        slice.check(&self.device)?;
        slice.buffer.check_usage(BufferUsage::INDIRECT)?;
        let name = slice.buffer.name();
        let given = slice.size();
        ensure!(
            size <= given,
            OutOfRange,
            "the arguments take {size} bytes, and {given} of {name} are given"
        );
        ensure!(
            slice.span().offset.is_multiple_of(4),
            InvalidInput,
            "arguments start at a multiple of 4, not at {} of {name}",
            slice.start
        );
        Ok(BufferSlice::at(slice.buffer, slice.start, size))
    }
}
