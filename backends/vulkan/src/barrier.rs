//! Translates barriers.
//!
//! The core finds the hazards, and describes each barrier by the kinds of access before and after
//! it. That becomes one global memory barrier, which covers all buffers and images at once. Image
//! barriers are added only to change layouts.

use crate::commands::Encoder;
use crate::convert;
use crate::features::DeviceFeatures;
use crate::workarounds::Workarounds;
use ash::vk::{self, AccessFlags2, PipelineStageFlags2};
use rhi_core::backend::{Access, Barrier, Layout, ShaderAccess, ShaderUse, Transition, WorkStage};
use smallvec::SmallVec;

/// Without ray queries, Vulkan forbids the exact access in a barrier that also names an ordinary shader stage.
const STRUCTURE_READ: AccessFlags2 = AccessFlags2::MEMORY_READ;

impl Encoder<'_> {
    /// Records a barrier with its layout transitions.
    ///
    /// # Safety
    /// The barrier must be [valid work](Encoder#valid-work), and no render pass may be open.
    pub(crate) unsafe fn barrier(&self, barrier: &Barrier) {
        let workarounds = self.vulkan.workarounds;
        let copies = Access::COPIES;
        let orders_copies = barrier.before.intersects(copies) && barrier.after.intersects(copies);
        if workarounds.separates_copies && orders_copies && !barrier.transitions.is_empty() {
            let memory = [memory_barrier(
                barrier.before & copies,
                barrier.after & copies,
                workarounds,
            )];
            let info = vk::DependencyInfo::default().memory_barriers(&memory);
            // SAFETY: no render pass is open, and this barrier names no objects.
            unsafe {
                self.device
                    .cmd_pipeline_barrier2(self.command_buffer, &info)
            };
        }

        // The core may name every stage, whether or not the device has it.
        let known = self.vulkan.known_accesses;
        let memory = memory_barrier(barrier.before & known, barrier.after & known, workarounds);
        let images: SmallVec<[_; 4]> = barrier
            .transitions
            .iter()
            .map(|transition| self.image_barrier(transition, &memory))
            .collect();
        let info = vk::DependencyInfo::default()
            .memory_barriers(std::slice::from_ref(&memory))
            .image_memory_barriers(&images);
        // SAFETY: no render pass is open, and each image is alive and in its old layout.
        unsafe {
            self.device
                .cmd_pipeline_barrier2(self.command_buffer, &info)
        };
    }

    /// Describes a layout transition that happens between the two sides of `memory`.
    fn image_barrier(
        &self,
        transition: &Transition,
        memory: &vk::MemoryBarrier2<'_>,
    ) -> vk::ImageMemoryBarrier2<'static> {
        let texture = &self.objects[transition.texture];
        // A window's image, or the host's, may be guarded by a semaphore that all stages wait for.
        let is_shared = texture.memory.shared().is_some();
        let source_stages = if texture.is_borrowed() || is_shared {
            PipelineStageFlags2::ALL_COMMANDS
        } else {
            memory.src_stage_mask
        };
        let is_outside =
            |layout| is_shared && matches!(layout, Layout::HostEntry | Layout::HostExit);
        let [source_family, destination_family] =
            match (is_outside(transition.from), is_outside(transition.to)) {
                (true, false) => [vk::QUEUE_FAMILY_EXTERNAL, self.vulkan.queue.family],
                (false, true) => [self.vulkan.queue.family, vk::QUEUE_FAMILY_EXTERNAL],
                _ => [vk::QUEUE_FAMILY_IGNORED; 2],
            };
        let layer_count = if texture.is_volume() {
            vk::REMAINING_ARRAY_LAYERS
        } else {
            transition.layers
        };
        vk::ImageMemoryBarrier2::default()
            .src_stage_mask(source_stages)
            .src_access_mask(memory.src_access_mask)
            .dst_stage_mask(memory.dst_stage_mask)
            .dst_access_mask(memory.dst_access_mask)
            .old_layout(texture.image_layout(transition.from))
            .new_layout(texture.image_layout(transition.to))
            .src_queue_family_index(source_family)
            .dst_queue_family_index(destination_family)
            .image(texture.raw)
            .subresource_range(vk::ImageSubresourceRange {
                aspect_mask: convert::format_aspects(texture.spec.format),
                base_mip_level: transition.level,
                level_count: 1,
                base_array_layer: transition.layer,
                layer_count,
            })
    }
}

/// The accesses that a barrier may name on a device with these features.
pub(crate) fn known_accesses(features: &DeviceFeatures) -> Access {
    let mut known = Access::all();
    if !features.has_structures() {
        known -= Access::BUILD_READ | Access::BUILD_WRITE | Access::STRUCTURES;
    }
    if features.ray_query.ray_query == vk::FALSE {
        known -= Access::COMPUTE_STRUCTURE | Access::GRAPHICS_STRUCTURE;
    }
    if !features.has_ray_tracing() {
        known -= Access::RAY_UNIFORM
            | Access::RAY_SAMPLED
            | Access::RAY_READ
            | Access::RAY_WRITE
            | Access::RAY_STRUCTURE;
    }
    known
}

/// Describes a barrier that orders the accesses `after` behind the accesses `before`.
fn memory_barrier(
    before: Access,
    after: Access,
    workarounds: Workarounds,
) -> vk::MemoryBarrier2<'static> {
    // The GPU has nothing to wait for where the CPU has read, and only writes need flushing.
    let source_stages = Scope::of_all(before - Access::CPU_READ).stages;
    let writes = Scope::of_all(before & Access::WRITES);
    let destination = Scope::of_all(after);
    let mut barrier = vk::MemoryBarrier2::default()
        .src_stage_mask(source_stages)
        .src_access_mask(writes.accesses)
        .dst_stage_mask(destination.stages)
        .dst_access_mask(destination.accesses);

    if workarounds.names_writes_after_reads && source_stages != writes.stages {
        barrier.src_access_mask = AccessFlags2::MEMORY_WRITE;
    }
    if workarounds.names_all_memory_after_copies && before.contains(Access::COPY_WRITE) {
        barrier.src_access_mask = AccessFlags2::MEMORY_WRITE;
        barrier.dst_access_mask |= AccessFlags2::MEMORY_READ | AccessFlags2::MEMORY_WRITE;
    }
    barrier
}

/// One side of a barrier: the pipeline stages in which some work runs, and how it touches memory.
struct Scope {
    stages: PipelineStageFlags2,
    accesses: AccessFlags2,
}

impl Scope {
    fn new(stages: PipelineStageFlags2, accesses: AccessFlags2) -> Self {
        Self { stages, accesses }
    }

    /// Returns the scope that covers each of several accesses.
    fn of_all(accesses: Access) -> Self {
        let mut all = Self::new(PipelineStageFlags2::NONE, AccessFlags2::NONE);
        for access in accesses.iter() {
            let scope = Self::of_one(access);
            all.stages |= scope.stages;
            all.accesses |= scope.accesses;
        }
        all
    }

    fn of_one(access: Access) -> Self {
        use {AccessFlags2 as Memory, PipelineStageFlags2 as Stage};

        if let Some(shader) = access.as_shader() {
            return Self::of_shader(shader);
        }
        let tests = Stage::EARLY_FRAGMENT_TESTS | Stage::LATE_FRAGMENT_TESTS;
        let color = Memory::COLOR_ATTACHMENT_READ | Memory::COLOR_ATTACHMENT_WRITE;
        match access {
            Access::INDIRECT => Self::new(Stage::DRAW_INDIRECT, Memory::INDIRECT_COMMAND_READ),
            Access::INDEX => Self::new(Stage::INDEX_INPUT, Memory::INDEX_READ),
            Access::VERTEX => {
                Self::new(Stage::VERTEX_ATTRIBUTE_INPUT, Memory::VERTEX_ATTRIBUTE_READ)
            }
            Access::COPY_READ => Self::new(Stage::ALL_TRANSFER, Memory::TRANSFER_READ),
            Access::COPY_WRITE => Self::new(Stage::ALL_TRANSFER, Memory::TRANSFER_WRITE),
            Access::COLOR => Self::new(Stage::COLOR_ATTACHMENT_OUTPUT, color),
            // Vulkan counts the resolve of a depth attachment as colour output.
            Access::DEPTH => Self::new(
                tests | Stage::COLOR_ATTACHMENT_OUTPUT,
                Memory::DEPTH_STENCIL_ATTACHMENT_READ
                    | Memory::DEPTH_STENCIL_ATTACHMENT_WRITE
                    | color,
            ),
            Access::DEPTH_READ => Self::new(tests, Memory::DEPTH_STENCIL_ATTACHMENT_READ),
            Access::SHADING_RATE => Self::new(
                Stage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
                Memory::FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR,
            ),
            Access::BUILD_READ => Self::new(
                Stage::ACCELERATION_STRUCTURE_BUILD_KHR,
                Memory::SHADER_READ | STRUCTURE_READ,
            ),
            Access::BUILD_WRITE => Self::new(
                Stage::ACCELERATION_STRUCTURE_BUILD_KHR,
                STRUCTURE_READ | Memory::ACCELERATION_STRUCTURE_WRITE_KHR,
            ),
            Access::CPU_READ => Self::new(Stage::HOST, Memory::HOST_READ),
            Access::PRESENT => Self::new(Stage::ALL_COMMANDS, Memory::NONE),
            // Code outside the library may do anything.
            _ => Self::new(
                Stage::ALL_COMMANDS,
                Memory::MEMORY_READ | Memory::MEMORY_WRITE,
            ),
        }
    }

    fn of_shader(access: ShaderAccess) -> Self {
        use {AccessFlags2 as Memory, PipelineStageFlags2 as Stage};

        let stages = match access.stage {
            WorkStage::Compute => Stage::COMPUTE_SHADER,
            WorkStage::Graphics => Stage::PRE_RASTERIZATION_SHADERS | Stage::FRAGMENT_SHADER,
            WorkStage::RayTracing => Stage::RAY_TRACING_SHADER_KHR,
        };
        let accesses = match access.kind {
            ShaderUse::Uniform => Memory::UNIFORM_READ,
            ShaderUse::Structure => STRUCTURE_READ,
            ShaderUse::Sampled | ShaderUse::StorageRead => Memory::SHADER_READ,
            ShaderUse::StorageWrite => Memory::SHADER_STORAGE_READ | Memory::SHADER_STORAGE_WRITE,
        };
        Self::new(stages, accesses)
    }
}
