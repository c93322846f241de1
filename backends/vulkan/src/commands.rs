//! Translates steps into a command buffer.

use crate::convert::{self, c_string};
use crate::driver::Vulkan;
use crate::pipeline::Pipeline;
use crate::render::viewport;
use ash::vk::{self, Handle};
use rhi_core::backend::*;
use rhi_core::native::NativeCommands;
use rhi_core::{IndexFormat, Rect};
use smallvec::SmallVec;

/// Every call on `commands` is sound by the contract, and because it is recording and belongs to this thread.
pub(crate) struct Encoder<'a> {
    pub vulkan: &'a Vulkan,
    pub device: &'a ash::Device,
    pub objects: &'a Objects<Vulkan>,
    pub commands: vk::CommandBuffer,
    pipeline: Pipeline,
    /// The sets without dynamic offsets that are bound under `pipeline`. Each dispatch names all of its own.
    sets: [Option<SetId>; MAX_SETS],
}

impl<'a> Encoder<'a> {
    pub fn new(
        vulkan: &'a Vulkan,
        objects: &'a Objects<Vulkan>,
        commands: vk::CommandBuffer,
    ) -> Self {
        Self {
            vulkan,
            device: &vulkan.device,
            objects,
            commands,
            pipeline: Pipeline::default(),
            sets: [None; MAX_SETS],
        }
    }

    pub fn step(&mut self, step: &Step<'_>) {
        match *step {
            Step::Barrier(ref barrier) => self.barrier(barrier),
            Step::Transfers(transfers) => transfers
                .iter()
                .for_each(|transfer| self.transfer(transfer)),
            Step::Compute(dispatches, payload) => dispatches.iter().for_each(|commands| {
                self.run(commands, payload, vk::PipelineBindPoint::COMPUTE, None)
            }),
            Step::Render(pass, commands, payload, queries) => {
                self.begin_rendering(pass);
                self.run(commands, payload, vk::PipelineBindPoint::GRAPHICS, queries);
                // SAFETY: see `Encoder`.
                unsafe { self.device.cmd_end_rendering(self.commands) };
            }
            // SAFETY: see `Encoder`.
            Step::Timestamp(queries, index) => unsafe {
                let (stage, pool) = (
                    vk::PipelineStageFlags2::ALL_COMMANDS,
                    self.objects[queries].pool,
                );
                self.device
                    .cmd_write_timestamp2(self.commands, stage, pool, index);
            },
            Step::PushGroup(label) => self.group(Some(label)),
            Step::PopGroup => self.group(None),
            Step::Native(run) => {
                run(NativeCommands::vulkan(self.commands.as_raw()));
                self.pipeline = Pipeline::default();
            }
            Step::List(..) => unreachable!("a list is a command buffer of its own"),
        }
    }

    /// Adds a command that does nothing, where the driver needs one at each end.
    pub fn pad(&self) {
        if self.vulkan.properties.skips_outer_barriers() {
            // SAFETY: see `Encoder`. That driver has no groups of devices.
            unsafe { self.device.cmd_set_device_mask(self.commands, 1) };
        }
    }

    fn group(&self, label: Option<&str>) {
        let Some(debug) = &self.vulkan.debug else {
            return;
        };
        // SAFETY: see `Encoder`.
        unsafe {
            match label.map(c_string) {
                Some(name) => debug.cmd_begin_debug_utils_label(
                    self.commands,
                    &vk::DebugUtilsLabelEXT::default().label_name(&name),
                ),
                None => debug.cmd_end_debug_utils_label(self.commands),
            }
        }
    }

    fn barrier(&self, barrier: &Barrier) {
        // NVIDIA lets copies of buffers overlap across a barrier that also changes a layout.
        let copies = Access::COPY_READ | Access::COPY_WRITE;
        if !barrier.transitions.is_empty()
            && barrier.before.intersects(copies)
            && barrier.after.intersects(copies)
        {
            self.barrier(&Barrier::new(
                barrier.before & copies,
                barrier.after & copies,
            ));
        }
        let src_stage_mask = convert::scope(barrier.before - Access::HOST_READ).0;
        let mut src_access_mask = convert::scope(barrier.before & Access::WRITES).1;
        let (dst_stage_mask, mut dst_access_mask) = convert::scope(barrier.after);
        // It also shows a copy to host memory only in part, if a dispatch came after that, unless all memory is named.
        if barrier.before.contains(Access::COPY_WRITE) {
            src_access_mask = vk::AccessFlags2::MEMORY_WRITE;
            dst_access_mask |= vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE;
        }
        let memory = [vk::MemoryBarrier2 {
            src_stage_mask,
            src_access_mask,
            dst_stage_mask,
            dst_access_mask,
            ..Default::default()
        }];
        let image = |transition: &Transition| {
            let texture = &self.objects[transition.texture];
            let is_volume = texture.spec.kind == rhi_core::TextureKind::D3;
            vk::ImageMemoryBarrier2::default()
                // A window's image, or the host's, may be waiting for a semaphore.
                .src_stage_mask(if texture.is_borrowed() {
                    vk::PipelineStageFlags2::ALL_COMMANDS
                } else {
                    src_stage_mask
                })
                .src_access_mask(src_access_mask)
                .dst_stage_mask(dst_stage_mask)
                .dst_access_mask(dst_access_mask)
                .old_layout(texture.layout(transition.from))
                .new_layout(texture.layout(transition.to))
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .image(texture.raw)
                .subresource_range(vk::ImageSubresourceRange {
                    aspect_mask: convert::aspects(texture.spec.format),
                    base_mip_level: transition.level,
                    level_count: 1,
                    base_array_layer: transition.layer,
                    layer_count: if is_volume {
                        vk::REMAINING_ARRAY_LAYERS
                    } else {
                        transition.layers
                    },
                })
        };
        let images: SmallVec<[_; 4]> = barrier.transitions.iter().map(image).collect();
        let info = vk::DependencyInfo::default()
            .memory_barriers(&memory)
            .image_memory_barriers(&images);
        // SAFETY: see `Encoder`.
        unsafe { self.device.cmd_pipeline_barrier2(self.commands, &info) };
    }

    fn run(
        &mut self,
        commands: &[Command],
        payload: &Payload,
        point: vk::PipelineBindPoint,
        queries: Option<QueriesId>,
    ) {
        let (device, objects, buffer) = (self.device, self.objects, self.commands);
        let queries = queries.map(|id| objects[id].pool).unwrap_or_default();
        for command in commands {
            // SAFETY: see `Encoder`.
            unsafe {
                match *command {
                    Command::SetPipeline(id) if objects[id].raw == self.pipeline.raw => {}
                    Command::SetPipeline(id) => {
                        (self.pipeline, self.sets) = (objects[id], [None; MAX_SETS]);
                        device.cmd_bind_pipeline(buffer, point, self.pipeline.raw);
                    }
                    Command::SetBindings {
                        index,
                        set,
                        offsets,
                    } => {
                        if self.sets[usize::from(index)].replace(set) != Some(set)
                            || offsets.len > 0
                        {
                            let (layout, offsets) =
                                (self.pipeline.layout, &payload.words[offsets.range()]);
                            device.cmd_bind_descriptor_sets(
                                buffer,
                                point,
                                layout,
                                index.into(),
                                &[objects[set].raw],
                                offsets,
                            );
                        }
                    }
                    Command::PushConstants(words) => {
                        let bytes = payload.words[words.range()].align_to().1;
                        device.cmd_push_constants(
                            buffer,
                            self.pipeline.layout,
                            self.pipeline.stages,
                            0,
                            bytes,
                        );
                    }
                    Command::Dispatch([x, y, z]) => device.cmd_dispatch(buffer, x, y, z),
                    Command::DispatchIndirect(at) => {
                        device.cmd_dispatch_indirect(buffer, objects[at.buffer].raw, at.offset)
                    }
                    Command::SetVertexBuffer {
                        slot,
                        size,
                        start: at,
                    } => {
                        // Mesa fetches whole words.
                        let (vertices, size) = (
                            &objects[at.buffer],
                            size.checked_next_multiple_of(4).map_or(u64::MAX, u64::from),
                        );
                        let sizes = [size.min(vertices.end - at.offset)];
                        device.cmd_bind_vertex_buffers2(
                            buffer,
                            slot.into(),
                            &[vertices.raw],
                            &[at.offset],
                            Some(&sizes),
                            None,
                        );
                    }
                    Command::SetIndexBuffer {
                        format, start: at, ..
                    } => {
                        let ty = if format == IndexFormat::Uint16 {
                            vk::IndexType::UINT16
                        } else {
                            vk::IndexType::UINT32
                        };
                        device.cmd_bind_index_buffer(buffer, objects[at.buffer].raw, at.offset, ty);
                    }
                    Command::SetViewport(index) => device.cmd_set_viewport(
                        buffer,
                        0,
                        &[viewport(payload.viewports[index as usize])],
                    ),
                    Command::SetScissor(Rect {
                        x,
                        y,
                        width,
                        height,
                    }) => {
                        let (offset, extent) =
                            (vk::Offset2D { x, y }, vk::Extent2D { width, height });
                        device.cmd_set_scissor(buffer, 0, &[vk::Rect2D { offset, extent }]);
                    }
                    Command::SetBlendConstant(color) => {
                        device.cmd_set_blend_constants(buffer, &color)
                    }
                    Command::SetStencilReference(value) => {
                        device.cmd_set_stencil_reference(
                            buffer,
                            vk::StencilFaceFlags::FRONT_AND_BACK,
                            value,
                        );
                    }
                    Command::Draw {
                        first,
                        count,
                        first_instance,
                        instances,
                    } => {
                        device.cmd_draw(buffer, count, instances, first, first_instance);
                    }
                    Command::DrawIndexed {
                        first,
                        count,
                        base_vertex,
                        first_instance,
                        instances,
                    } => {
                        device.cmd_draw_indexed(
                            buffer,
                            count,
                            instances,
                            first,
                            base_vertex,
                            first_instance,
                        );
                    }
                    Command::DrawIndirect(index) => {
                        self.draw_indirect(payload.indirect[index as usize])
                    }
                    Command::BeginQuery(index) => {
                        device.cmd_begin_query(buffer, queries, index, Default::default())
                    }
                    Command::EndQuery(index) => device.cmd_end_query(buffer, queries, index),
                    Command::PushGroup(label) => self.group(Some(&payload.text[label.range()])),
                    Command::PopGroup => self.group(None),
                }
            }
        }
    }
}
