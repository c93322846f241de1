//! Translates the core's steps, and the commands of its passes, into a command buffer.
//!
//! The [`Encoder`] has further methods in `barrier`, `render`, `kept_draws`, `structure` and `transfer`.

use crate::convert::{self, c_string};
use crate::driver::Vulkan;
use crate::pipeline::Pipeline;
use ash::vk::{self, Handle};
use rhi_core::backend::{
    Command, MAX_SETS, Objects, Payload, PipelineId, QueriesId, Run, SetId, Step,
};
use rhi_core::native::NativeCommands;

/// Records into one command buffer, which is in the recording state and belongs to this thread for
/// as long as the encoder lives.
///
/// # Valid work
/// The `unsafe` methods of an encoder need *valid work*, which is what the core produces: every
/// object that the work names is alive until the GPU is done with it, every argument is within the
/// device's capabilities and the bounds of its resource, every texture is in the layout that its
/// use needs, and steps and commands come in the order that [`Step`] and [`Command`] describe.
pub(crate) struct Encoder<'a> {
    pub vulkan: &'a Vulkan,
    pub device: &'a ash::Device,
    pub objects: &'a Objects<Vulkan>,
    pub command_buffer: vk::CommandBuffer,
    /// The pipeline that was bound last. Each dispatch names its pipeline and all its sets again,
    /// so this and `bound_sets` save many calls.
    pub bound_pipeline: Option<&'a Pipeline>,
    /// The sets that have been bound since that pipeline was.
    bound_sets: [Option<SetId>; MAX_SETS],
}

impl<'a> Encoder<'a> {
    /// Creates an encoder that takes nothing to be bound.
    ///
    /// # Safety
    /// While the encoder lives, the command buffer must be recording, and no other thread may use
    /// it or its pool.
    pub unsafe fn new(
        vulkan: &'a Vulkan,
        objects: &'a Objects<Vulkan>,
        command_buffer: vk::CommandBuffer,
    ) -> Self {
        Self {
            vulkan,
            device: &vulkan.device,
            objects,
            command_buffer,
            bound_pipeline: None,
            bound_sets: [None; MAX_SETS],
        }
    }

    /// Records the whole contents of the command buffer.
    ///
    /// # Safety
    /// The steps must be [valid work](Encoder#valid-work).
    pub unsafe fn encode(mut self, steps: &[Step<'_>]) {
        self.protect_outer_barrier();
        for step in steps {
            // SAFETY: the steps are valid, and are recorded in their order.
            unsafe { self.encode_step(step) };
        }
        self.protect_outer_barrier();
    }

    /// Records a command that does nothing, if the driver would ignore a barrier at either end of
    /// the command buffer.
    fn protect_outer_barrier(&self) {
        if self.vulkan.workarounds.pads_outer_barriers {
            // SAFETY: that driver has no device groups, so 1 is the mask of its only device.
            unsafe { self.device.cmd_set_device_mask(self.command_buffer, 1) };
        }
    }

    /// Records one step.
    ///
    /// # Safety
    /// The step must be [valid work](Encoder#valid-work), and no render pass may be open.
    unsafe fn encode_step(&mut self, step: &Step<'_>) {
        // SAFETY: each part of a valid step is valid, and only a pass's own commands are recorded
        // between its beginning and its end.
        unsafe {
            match *step {
                Step::Barrier(ref barrier) => self.barrier(barrier),
                Step::Transfers(transfers) => {
                    for transfer in transfers {
                        self.transfer(transfer);
                    }
                }
                Step::Compute {
                    dispatches,
                    payload,
                } => {
                    for commands in dispatches.iter() {
                        self.encode_commands(commands, payload, None);
                    }
                }
                Step::Render {
                    pass,
                    commands,
                    payload,
                    queries,
                } => self.render(pass, commands, payload, queries),
                Step::Timestamp { queries, index } => {
                    let stage = vk::PipelineStageFlags2::ALL_COMMANDS;
                    let pool = self.objects[queries].raw;
                    self.device
                        .cmd_write_timestamp2(self.command_buffer, stage, pool, index);
                }
                Step::Build(build) => self.build(build),
                Step::PushGroup(label) => self.push_debug_group(label),
                Step::PopGroup => self.pop_debug_group(),
                Step::Native(record) => {
                    record(NativeCommands::vulkan(self.command_buffer.as_raw()));
                    // The host may have bound anything.
                    self.bound_pipeline = None;
                }
                Step::List(_) => unreachable!("a list is a command buffer of its own"),
            }
        }
    }

    /// Records the commands of a dispatch or of a render pass. Every draw and dispatch goes through
    /// this loop.
    ///
    /// # Safety
    /// The commands must be [valid work](Encoder#valid-work), with `payload` and
    /// `queries` their own. Their render pass must be open, or none if they are a dispatch.
    pub unsafe fn encode_commands(
        &mut self,
        commands: &[Command],
        payload: &Payload,
        queries: Option<QueriesId>,
    ) {
        let device = self.device;
        let objects = self.objects;
        let command_buffer = self.command_buffer;
        // Only commands that come with queries use the pool.
        let query_pool = queries.map_or(vk::QueryPool::null(), |id| objects[id].raw);

        for command in commands {
            // SAFETY: the command's objects are alive and its arguments in bounds, and the commands
            // before it have set all the state that it needs.
            unsafe {
                match *command {
                    Command::SetPipeline(id) => self.set_pipeline(id),
                    Command::SetBindings {
                        index,
                        set,
                        offsets,
                    } => self.set_bindings(index, set, offsets, payload),
                    Command::PushConstants(words) => {
                        self.push_constants(&payload.words[words.range()])
                    }
                    Command::Dispatch([x, y, z]) => device.cmd_dispatch(command_buffer, x, y, z),
                    Command::DispatchIndirect(arguments) => {
                        let buffer = objects[arguments.buffer].raw;
                        device.cmd_dispatch_indirect(command_buffer, buffer, arguments.offset);
                    }
                    Command::TraceRays(size) => self.trace_rays(size),
                    Command::DeclareBuffers(_) => {}
                    Command::DrawMeshTasks([x, y, z]) => {
                        self.vulkan
                            .ext_mesh
                            .cmd_draw_mesh_tasks(command_buffer, x, y, z)
                    }
                    Command::SetVertexBuffer { slot, size, start } => {
                        self.set_vertex_buffer(slot, start, size)
                    }
                    Command::SetIndexBuffer { format, start, .. } => {
                        let buffer = objects[start.buffer].raw;
                        let index_type = convert::index_type(format);
                        device.cmd_bind_index_buffer(
                            command_buffer,
                            buffer,
                            start.offset,
                            index_type,
                        );
                    }
                    Command::SetViewport(index) => {
                        let viewport = convert::viewport(payload.viewports[index as usize]);
                        device.cmd_set_viewport(command_buffer, 0, &[viewport]);
                    }
                    Command::SetFurtherViewports(run) => {
                        for (index, further) in (1..).zip(&payload.further_viewports[run.range()]) {
                            device.cmd_set_viewport(
                                command_buffer,
                                index,
                                &[convert::viewport(further.viewport)],
                            );
                            device.cmd_set_scissor(
                                command_buffer,
                                index,
                                &[convert::rect(further.scissor)],
                            );
                        }
                    }
                    Command::SetScissor(rect) => {
                        device.cmd_set_scissor(command_buffer, 0, &[convert::rect(rect)]);
                    }
                    Command::SetBlendConstant(color) => {
                        device.cmd_set_blend_constants(command_buffer, &color);
                    }
                    Command::SetStencilReference(reference) => {
                        let faces = vk::StencilFaceFlags::FRONT_AND_BACK;
                        device.cmd_set_stencil_reference(command_buffer, faces, reference);
                    }
                    Command::Draw {
                        first,
                        count,
                        first_instance,
                        instances,
                    } => {
                        device.cmd_draw(command_buffer, count, instances, first, first_instance);
                    }
                    Command::DrawIndexed {
                        first,
                        count,
                        base_vertex,
                        first_instance,
                        instances,
                    } => {
                        device.cmd_draw_indexed(
                            command_buffer,
                            count,
                            instances,
                            first,
                            base_vertex,
                            first_instance,
                        );
                    }
                    Command::DrawIndirect(index) => {
                        self.draw_indirect(&payload.indirect[index as usize]);
                    }
                    Command::RunDraws(_) => unreachable!("a pass is divided at its kept draws"),
                    Command::BeginQuery { index, counts } => {
                        let flags = if counts {
                            vk::QueryControlFlags::PRECISE
                        } else {
                            vk::QueryControlFlags::empty()
                        };
                        device.cmd_begin_query(command_buffer, query_pool, index, flags);
                    }
                    Command::EndQuery(index) => {
                        device.cmd_end_query(command_buffer, query_pool, index);
                    }
                    Command::PushGroup(label) => {
                        self.push_debug_group(&payload.text[label.range()]);
                    }
                    Command::PopGroup => self.pop_debug_group(),
                }
            }
        }
    }

    /// Binds a pipeline, unless it is bound already.
    ///
    /// # Safety
    /// The pipeline must be alive.
    #[inline]
    unsafe fn set_pipeline(&mut self, id: PipelineId) {
        let pipeline = &self.objects[id];
        if self
            .bound_pipeline
            .is_some_and(|bound| bound.raw == pipeline.raw)
        {
            return;
        }
        self.bound_pipeline = Some(pipeline);
        // Each pipeline has a layout of its own, under which the earlier sets may not be valid.
        self.bound_sets = [None; MAX_SETS];
        let Pipeline {
            bind_point, layout, ..
        } = *pipeline;
        // SAFETY: the pipeline is alive, and its layout has the heap's at that number.
        unsafe {
            self.device
                .cmd_bind_pipeline(self.command_buffer, bind_point, pipeline.raw);
            if let Some(heap) = pipeline.heap {
                self.device.cmd_bind_descriptor_sets(
                    self.command_buffer,
                    bind_point,
                    layout,
                    heap.number,
                    &[heap.set],
                    &[],
                );
            }
        }
    }

    #[inline]
    fn pipeline(&self) -> &Pipeline {
        self.bound_pipeline
            .expect("the core sets a pipeline before all that it uses")
    }

    /// Binds a set, unless it is bound already and has no dynamic offsets that could have changed.
    ///
    /// # Safety
    /// The set must have the layout that the bound pipeline has at `index`, and `offsets` must name
    /// an aligned offset within bounds for each of its dynamic entries.
    #[inline]
    unsafe fn set_bindings(&mut self, index: u8, set: SetId, offsets: Run, payload: &Payload) {
        let bound_set = &mut self.bound_sets[usize::from(index)];
        if *bound_set == Some(set) && offsets.len == 0 {
            return;
        }
        *bound_set = Some(set);
        // SAFETY: the set and its offsets match the layout of the bound pipeline.
        unsafe {
            self.device.cmd_bind_descriptor_sets(
                self.command_buffer,
                self.pipeline().bind_point,
                self.pipeline().layout,
                index.into(),
                &[self.objects[set].raw],
                &payload.words[offsets.range()],
            );
        }
    }

    /// Sets all the push constants of the bound pipeline.
    ///
    /// # Safety
    /// The words must have the size of that pipeline's push constants.
    #[inline]
    unsafe fn push_constants(&self, words: &[u32]) {
        let pipeline = self.pipeline();
        // SAFETY: words have no padding, so all of their bytes can be read.
        let bytes =
            unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) };
        // SAFETY: the layout has one range of this size, for exactly these stages.
        unsafe {
            self.device.cmd_push_constants(
                self.command_buffer,
                pipeline.layout,
                pipeline.stages,
                0,
                bytes,
            );
        }
    }

    /// # Safety
    /// A ray-tracing pipeline must be bound with all that it uses, and the size must be within the limits.
    unsafe fn trace_rays(&self, [width, height, depth]: [u32; 3]) {
        let table = self.pipeline().binding_table.as_ref();
        let [generation, misses, hits, calls] =
            &table.expect("the core traces with such a pipeline").regions;
        // SAFETY: the regions are those of the bound pipeline.
        unsafe {
            self.vulkan.khr_ray_tracing.cmd_trace_rays(
                self.command_buffer,
                generation,
                misses,
                hits,
                calls,
                width,
                height,
                depth,
            )
        };
    }

    fn push_debug_group(&self, label: &str) {
        if let Some(debug_utils) = &self.vulkan.debug_utils {
            let name = c_string(label);
            let label = vk::DebugUtilsLabelEXT::default().label_name(&name);
            // SAFETY: the extension is enabled, and the command buffer is recording.
            unsafe { debug_utils.cmd_begin_debug_utils_label(self.command_buffer, &label) };
        }
    }

    /// Closes the innermost debug group.
    ///
    /// # Safety
    /// A group must be open on the queue when this command runs.
    unsafe fn pop_debug_group(&self) {
        if let Some(debug_utils) = &self.vulkan.debug_utils {
            // SAFETY: the extension is enabled, and a group is open.
            unsafe { debug_utils.cmd_end_debug_utils_label(self.command_buffer) };
        }
    }
}
