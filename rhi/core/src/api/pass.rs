//! The guards through which passes are recorded.

use super::draw_list::DrawList;
use super::recorder::Recorder;
use super::ticket::Query;
use crate::backend::DrawKind;
use crate::capture::format::{self, Call, Command, Setting};
use crate::capture::{Name, Object, Tape};
use crate::pipeline::{ComputePipeline, GraphicsPipeline, Pipeline, RayTracingPipeline};
use crate::record::{IndirectDraws, OcclusionQuery};
use crate::resource::{BufferSlice, ShaderResourceBindings};
use crate::types::{IndexFormat, Rect, UniformValue, Viewport};
use bytemuck::Pod;
use rhi_shader::{Feature, Result};
use std::ops::Range;
use std::sync::Arc;

impl Recorder {
    #[inline(always)]
    fn note_setting(&mut self, describe: impl FnOnce(&mut Tape) -> Setting) {
        self.note(|tape| Call::Set(describe(tape)));
    }

    /// Notes a draw or a dispatch with this outcome, and passes that on.
    #[inline(always)]
    fn note_command(
        &mut self,
        outcome: Result<()>,
        describe: impl FnOnce(&mut Tape) -> Command,
    ) -> Result<()> {
        let has_failed = outcome.is_err();
        self.note(move |tape| {
            if has_failed {
                Call::Set(Setting::Failure)
            } else {
                Call::Run(describe(tape))
            }
        });
        outcome
    }

    #[inline(always)]
    fn set_pipeline(&mut self, pipeline: &Arc<Pipeline>) {
        self.recording().set_pipeline(pipeline);
        // One that has no description is another device's, and every draw with it fails.
        self.note_setting(move |tape| match pipeline.recipe.source {
            Some(_) => Setting::Pipeline(tape.mention(Object::Pipeline(pipeline.clone()))),
            None => Setting::Failure,
        });
    }
}

fn describe_indirect(draws: IndirectDraws<'_>, tape: &mut Tape) -> format::Indirect {
    format::Indirect {
        arguments: tape.slice(draws.arguments),
        count: draws.count,
        stride: draws.stride,
        counter: draws.counter.map(|counter| tape.slice(counter)),
    }
}

/// The setters that every kind of pass has.
macro_rules! binding_setters {
    () => {
        /// Binds set 0.
        #[inline]
        pub fn set_shader_resources(&mut self, bindings: &ShaderResourceBindings) -> &mut Self {
            self.set_shader_resources_at(0, bindings, &[])
        }

        /// Binds any set, with an offset in bytes for each of the pipeline's dynamic bindings in it. Sets stay
        /// bound when the pipeline changes.
        #[inline]
        pub fn set_shader_resources_at(
            &mut self,
            set: u32,
            bindings: &ShaderResourceBindings,
            dynamic_offsets: &[u32],
        ) -> &mut Self {
            let recording = self.0.recording();
            recording.set_shader_resources(set, bindings, dynamic_offsets);
            self.0.note_setting(move |tape| Setting::Bindings {
                set,
                bindings: tape.mention(Object::Bindings(bindings.clone())),
                offsets: dynamic_offsets.to_vec(),
            });
            self
        }

        /// Sets the push constants, from their first byte.
        #[inline]
        pub fn set_push_constants<T: Pod>(&mut self, value: &T) -> &mut Self {
            self.set_push_constant_bytes(bytemuck::bytes_of(value))
        }

        /// Sets the push constants from bytes whose number is only known at run time.
        #[inline]
        pub fn set_push_constant_bytes(&mut self, bytes: &[u8]) -> &mut Self {
            self.0.recording().set_push_constants(bytes);
            self.0
                .note_setting(move |_| Setting::PushConstants(bytes.to_vec().into()));
            self
        }

        /// Sets an OpenGL-style loose uniform, or part of one such as `lights[2].color`, for the rest of the pass.
        /// The next pipeline to run has to have it. Uniforms that are never set hold their initialiser, or zeros.
        pub fn set_uniform(&mut self, name: &str, value: impl UniformValue) -> &mut Self {
            self.0.recording().set_uniform(name, &value);
            self.0.note_setting(|_| {
                let mut numbers = Vec::new();
                value.for_each_scalar(&mut |scalar| numbers.push(scalar.into()));
                Setting::Uniform {
                    name: name.into(),
                    numbers,
                }
            });
            self
        }

        /// Gives the contents of a block that the pipeline's description named in `transient_uniforms`, laid out
        /// as the shader has it.
        #[inline]
        pub fn set_uniform_block<T: Pod>(&mut self, name: &str, value: &T) -> &mut Self {
            self.set_uniform_block_bytes(name, bytemuck::bytes_of(value))
        }

        /// Gives the contents of such a block as bytes whose number is only known at run time.
        #[inline]
        pub fn set_uniform_block_bytes(&mut self, name: &str, bytes: &[u8]) -> &mut Self {
            self.0.recording().set_uniform_block(name, bytes);
            self.0.note_setting(move |_| Setting::UniformBlock {
                name: name.into(),
                bytes: bytes.to_vec().into(),
            });
            self
        }

        /// Says which bytes shaders reach by [addresses](crate::Buffer::address), until the next such call or the end of
        /// the pass. rhi orders them and keeps them alive as if they were bound. What is written may be read too.
        ///
        /// # Safety
        /// By their addresses, those shaders read only these slices, and write only those in `written`. Each such access
        /// is aligned as its shader declares.
        pub unsafe fn declare_buffers(
            &mut self,
            read: &[BufferSlice<'_>],
            written: &[BufferSlice<'_>],
        ) -> &mut Self {
            self.0.recording().declare_buffers(read, written);
            self
        }
    };
}

/// Records dispatches, and ends when dropped. Each dispatch sees the results of all before it.
///
/// Setters never fail; the next dispatch reports their mistakes.
#[derive(Debug)]
pub struct ComputePass<'a>(pub(super) &'a mut Recorder);

impl ComputePass<'_> {
    /// Sets the pipeline.
    #[inline]
    #[doc(alias = "setComputePipeline")]
    pub fn set_pipeline(&mut self, pipeline: &ComputePipeline) -> &mut Self {
        self.0.set_pipeline(&pipeline.0);
        self
    }

    binding_setters!();

    /// Runs this many workgroups along each axis.
    #[inline]
    pub fn dispatch(&mut self, x: u32, y: u32, z: u32) -> Result<()> {
        let outcome = self.0.recording().dispatch(x, y, z);
        self.0
            .note_command(outcome, move |_| Command::Dispatch([x, y, z]))
    }

    /// Runs enough workgroups for this many invocations along each axis. The last group may reach past that number,
    /// so the shader has to check its index.
    pub fn dispatch_threads(&mut self, x: u32, y: u32, z: u32) -> Result<()> {
        let size = self.0.recording().workgroup_size();
        if size.is_err() {
            self.0.note_setting(|_| Setting::Failure);
        }
        let [width, height, depth] = size?;
        self.dispatch(x.div_ceil(width), y.div_ceil(height), z.div_ceil(depth))
    }

    /// Runs the workgroups that three `u32` at the start of `arguments` count. They cannot be checked, and have to
    /// be within [`max_workgroup_count`](crate::Limits::max_workgroup_count).
    pub fn dispatch_indirect<'b>(&mut self, arguments: impl Into<BufferSlice<'b>>) -> Result<()> {
        let arguments = arguments.into();
        let outcome = self.0.recording().dispatch_indirect(arguments);
        self.0.note_command(outcome, |tape| {
            Command::DispatchIndirect(tape.slice(arguments))
        })
    }
}

impl Drop for ComputePass<'_> {
    fn drop(&mut self) {
        self.0.recording().end_pass();
    }
}

/// Records traces, and ends when dropped. Each trace sees the results of all before it.
///
/// Setters never fail; the next trace reports their mistakes.
#[derive(Debug)]
pub struct RayTracingPass<'a>(pub(super) &'a mut Recorder);

impl RayTracingPass<'_> {
    /// Sets the pipeline.
    pub fn set_pipeline(&mut self, pipeline: &RayTracingPipeline) -> &mut Self {
        self.0.set_pipeline(&pipeline.0);
        self
    }

    binding_setters!();

    /// Runs the ray generation shader once for each point of a grid.
    pub fn trace_rays(&mut self, width: u32, height: u32, depth: u32) -> Result<()> {
        let outcome = self.0.recording().trace_rays([width, height, depth]);
        self.0
            .note_command(outcome, |_| Command::TraceRays([width, height, depth]))
    }
}

impl Drop for RayTracingPass<'_> {
    fn drop(&mut self) {
        self.0.recording().end_pass();
    }
}

/// Records draws, and ends when dropped.
///
/// Clip space has Y up and depth from 0 to 1; pixels count from the top left. The viewport and the scissor start as
/// the whole target. Setters never fail; the next draw reports their mistakes.
#[derive(Debug)]
pub struct RenderPass<'a>(pub(super) &'a mut Recorder);

impl RenderPass<'_> {
    /// Sets the pipeline, which has to be made for the target's layout.
    #[inline]
    #[doc(alias = "setGraphicsPipeline")]
    pub fn set_pipeline(&mut self, pipeline: &GraphicsPipeline) -> &mut Self {
        self.0.set_pipeline(&pipeline.0);
        self
    }

    binding_setters!();

    /// Binds a buffer, or a slice that starts at a multiple of 4, to one of the pipeline's slots.
    #[doc(alias = "setVertexInput")]
    pub fn set_vertex_buffer<'b>(
        &mut self,
        slot: u32,
        vertices: impl Into<BufferSlice<'b>>,
    ) -> &mut Self {
        let vertices = vertices.into();
        self.0.recording().set_vertex_buffer(slot, vertices);
        self.0.note_setting(move |tape| Setting::VertexBuffer {
            slot,
            slice: tape.slice(vertices),
        });
        self
    }

    /// Copies vertices for the draws that follow, with no buffer to make.
    pub fn set_vertex_data<T: Pod>(&mut self, slot: u32, vertices: &[T]) -> &mut Self {
        let bytes = bytemuck::cast_slice(vertices);
        self.0.recording().set_vertex_data(slot, bytes);
        self.0.note_setting(move |_| Setting::VertexData {
            slot,
            bytes: bytes.to_vec().into(),
        });
        self
    }

    /// Binds a buffer of indices, or a slice that starts at a whole index.
    pub fn set_index_buffer<'b>(
        &mut self,
        format: IndexFormat,
        indices: impl Into<BufferSlice<'b>>,
    ) -> &mut Self {
        let indices = indices.into();
        self.0.recording().set_index_buffer(format, indices);
        self.0.note_setting(move |tape| Setting::IndexBuffer {
            format: Name(format),
            slice: tape.slice(indices),
        });
        self
    }

    /// Copies indices for the draws that follow, with no buffer to make. They are integers of that format, or bytes.
    pub fn set_index_data<T: Pod>(&mut self, format: IndexFormat, indices: &[T]) -> &mut Self {
        self.0.recording().set_index_data(format, indices);
        self.0.note_setting(move |_| Setting::IndexData {
            format: Name(format),
            bytes: bytemuck::cast_slice(indices).to_vec().into(),
        });
        self
    }

    /// Maps clip space to a rectangle, which may reach outside the target.
    pub fn set_viewport(&mut self, viewport: impl Into<Viewport>) -> &mut Self {
        let viewport = viewport.into();
        self.0.recording().set_viewport(viewport);
        self.note_viewport(0, viewport)
    }

    /// Keeps draws inside a rectangle, which may reach outside the target.
    pub fn set_scissor(&mut self, rect: Rect) -> &mut Self {
        self.0.recording().set_scissor(rect);
        self.0.note_setting(move |_| Setting::Scissor {
            index: 0,
            rect: rect.into(),
        });
        self
    }

    /// Sets one of the viewports that a shader chooses among by `gl_ViewportIndex`. Number 0 is that of
    /// [`set_viewport`](Self::set_viewport), and the others need
    /// [`Feature::MultipleViewports`](crate::Feature::MultipleViewports).
    pub fn set_viewport_at(&mut self, index: u32, viewport: impl Into<Viewport>) -> &mut Self {
        let viewport = viewport.into();
        self.0.recording().set_viewport_at(index, viewport);
        self.note_viewport(index, viewport)
    }

    #[inline]
    fn note_viewport(&mut self, index: u32, viewport: Viewport) -> &mut Self {
        self.0.note_setting(move |_| Setting::Viewport {
            index,
            rect: viewport.rect.into(),
            depths: viewport.depths,
        });
        self
    }

    /// Sets the scissor of one of the viewports.
    pub fn set_scissor_at(&mut self, index: u32, rect: Rect) -> &mut Self {
        self.0.recording().set_scissor_at(index, rect);
        self.0.note_setting(move |_| Setting::Scissor {
            index,
            rect: rect.into(),
        });
        self
    }

    /// Sets the constant of blending. It starts as zeros.
    pub fn set_blend_constant(&mut self, color: [f32; 4]) -> &mut Self {
        self.0.recording().set_blend_constant(color);
        self.0.note_setting(move |_| Setting::BlendConstant(color));
        self
    }

    /// Sets the reference of the stencil test. It starts as 0.
    pub fn set_stencil_reference(&mut self, reference: u8) -> &mut Self {
        self.0.recording().set_stencil_reference(reference);
        self.0
            .note_setting(move |_| Setting::StencilReference(reference));
        self
    }

    /// Opens a group that graphics debuggers show around the draws until it is popped.
    pub fn push_debug_group(&mut self, label: &str) -> &mut Self {
        self.0.recording().push_draw_group(label);
        self.0.note_setting(|_| Setting::PushGroup(label.into()));
        self
    }

    /// Closes the last group that was opened in this pass, if there is one.
    pub fn pop_debug_group(&mut self) -> &mut Self {
        self.0.recording().pop_draw_group();
        self.0.note_setting(|_| Setting::PopGroup);
        self
    }

    /// Asks whether any sample passes the depth and stencil tests, in the draws from here until the next query,
    /// [`end_occlusion_query`](Self::end_occlusion_query) or the end of the pass. A pass holds up to 4,096 queries.
    pub fn begin_occlusion_query(&mut self) -> Result<Query<bool>> {
        self.begin_query(false, |samples| samples != 0)
    }

    /// Begins an [occlusion query](Self::begin_occlusion_query) that counts the samples which pass. It needs
    /// [`Feature::OcclusionCounts`](crate::Feature::OcclusionCounts).
    pub fn begin_counting_occlusion_query(&mut self) -> Result<Query<u64>> {
        self.begin_query(true, |samples| samples)
    }

    fn begin_query<T: 'static>(&mut self, counts: bool, result: fn(u64) -> T) -> Result<Query<T>> {
        let completion = self.0.frame("an occlusion query")?.completion();
        let OcclusionQuery { queries, index } = self.0.recording().begin_occlusion_query(counts)?;
        let mut captured = None;
        self.0.note_setting(|tape| Setting::BeginQuery {
            ticket: captured.insert(tape.new_ticket()).id,
            counts,
        });
        Ok(Query::new(completion, move || {
            // SAFETY: a query reads its result only once its frame is complete.
            let samples_passed = unsafe { queries.values() }?;
            let samples = samples_passed[index as usize];
            if let Some(ticket) = &captured {
                ticket.answer(&if counts { samples } else { samples.min(1) }.to_le_bytes());
            }
            Ok(result(samples))
        }))
    }

    /// Ends the open occlusion query, if there is one.
    pub fn end_occlusion_query(&mut self) -> &mut Self {
        self.0.recording().end_occlusion_query();
        self.0.note_setting(|_| Setting::EndQuery);
        self
    }

    /// Draws a range of vertices for a range of instances. `gl_InstanceIndex` counts from the first of those.
    #[inline]
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) -> Result<()> {
        let outcome = self.0.recording().draw(vertices.clone(), instances.clone());
        self.0.note_command(outcome, move |_| Command::Draw {
            vertices: [vertices.start, vertices.end],
            instances: [instances.start, instances.end],
        })
    }

    /// Draws a range of indices, with `base_vertex` added to each, for a range of instances.
    #[inline]
    pub fn draw_indexed(
        &mut self,
        indices: Range<u32>,
        base_vertex: i32,
        instances: Range<u32>,
    ) -> Result<()> {
        let outcome =
            self.0
                .recording()
                .draw_indexed(indices.clone(), base_vertex, instances.clone());
        self.0.note_command(outcome, move |_| Command::DrawIndexed {
            indices: [indices.start, indices.end],
            base_vertex,
            instances: [instances.start, instances.end],
        })
    }

    /// Runs a list's draws at this point. They start with the pass's viewport, scissor, blend constant and stencil
    /// reference, and nothing that they set outlasts them.
    pub fn run(&mut self, list: &DrawList) -> Result<()> {
        let outcome = self.0.recording().run_kept_draws(&list.0);
        let Some(kept) = &list.1 else {
            return outcome;
        };
        self.0.note_command(outcome, |tape| {
            Command::DrawList(tape.mention(Object::List(kept.clone())))
        })
    }

    /// Draws vertices as a buffer says.
    pub fn draw_indirect<'b>(&mut self, draws: impl Into<IndirectDraws<'b>>) -> Result<()> {
        self.draw_from_buffer(draws.into(), DrawKind::Vertices, Command::DrawIndirect)
    }

    fn draw_from_buffer(
        &mut self,
        draws: IndirectDraws<'_>,
        kind: DrawKind,
        command: fn(format::Indirect) -> Command,
    ) -> Result<()> {
        let outcome = self.0.recording().draw_indirect(draws, kind);
        self.0
            .note_command(outcome, |tape| command(describe_indirect(draws, tape)))
    }

    /// Draws indices as a buffer says.
    pub fn draw_indexed_indirect<'b>(&mut self, draws: impl Into<IndirectDraws<'b>>) -> Result<()> {
        self.draw_from_buffer(
            draws.into(),
            DrawKind::Indices,
            Command::DrawIndexedIndirect,
        )
    }

    /// Runs this many workgroups of the pipeline's task stage, or of its mesh stage if it has none.
    pub fn draw_mesh_tasks(&mut self, x: u32, y: u32, z: u32) -> Result<()> {
        let outcome = self.0.recording().draw_mesh_tasks([x, y, z]);
        self.0
            .note_command(outcome, |_| Command::DrawMeshTasks([x, y, z]))
    }

    /// Runs such workgroups as a buffer says. Their numbers cannot be checked, and have to be within the device's limits.
    pub fn draw_mesh_tasks_indirect<'b>(
        &mut self,
        draws: impl Into<IndirectDraws<'b>>,
    ) -> Result<()> {
        self.0
            .device()
            .require(Feature::MeshShaders, "drawing mesh tasks")?;
        self.draw_from_buffer(
            draws.into(),
            DrawKind::MeshTasks,
            Command::DrawMeshTasksIndirect,
        )
    }
}

impl Drop for RenderPass<'_> {
    fn drop(&mut self) {
        self.0.recording().end_pass();
    }
}
