//! Compiles ray-tracing pipelines, and writes their shader binding tables.

use crate::convert::Context;
use crate::driver::Vulkan;
use crate::resource::Buffer;
use ash::vk;
use rhi_core::Result;
use rhi_core::backend::{Backing, BufferSpec, Memory, RayTracingState, Record, ShaderGroup};

/// The records of a pipeline, as the GPU reads them. They never change.
pub(crate) struct BindingTable {
    pub buffer: Buffer,
    /// For ray generation, misses, hits and calls.
    pub regions: [vk::StridedDeviceAddressRegionKHR; 4],
}

fn group_info(group: &ShaderGroup) -> vk::RayTracingShaderGroupCreateInfoKHR<'static> {
    let ty = if group.general.is_some() {
        vk::RayTracingShaderGroupTypeKHR::GENERAL
    } else if group.intersection.is_some() {
        vk::RayTracingShaderGroupTypeKHR::PROCEDURAL_HIT_GROUP
    } else {
        vk::RayTracingShaderGroupTypeKHR::TRIANGLES_HIT_GROUP
    };
    let position = |stage: Option<u32>| stage.unwrap_or(vk::SHADER_UNUSED_KHR);
    vk::RayTracingShaderGroupCreateInfoKHR::default()
        .ty(ty)
        .general_shader(position(group.general))
        .closest_hit_shader(position(group.closest_hit))
        .any_hit_shader(position(group.any_hit))
        .intersection_shader(position(group.intersection))
}

impl Vulkan {
    /// # Safety
    /// The device must have ray-tracing pipelines. The groups must name `stages`, whose modules must be alive, and
    /// `layout` must cover all that those use.
    pub(crate) unsafe fn compile_ray_tracing(
        &self,
        state: &RayTracingState,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline, vk::Result> {
        let groups = Vec::from_iter(state.groups.iter().map(group_info));
        let info = vk::RayTracingPipelineCreateInfoKHR::default()
            .stages(stages)
            .groups(&groups)
            .max_pipeline_ray_recursion_depth(state.max_recursion)
            .layout(layout);
        let at_once = vk::DeferredOperationKHR::null();
        // SAFETY: all that `info` points to outlives the call, since nothing is deferred.
        let pipelines = unsafe {
            self.khr_ray_tracing.create_ray_tracing_pipelines(
                at_once,
                self.pipeline_cache,
                &[info],
                None,
            )
        };
        pipelines
            .map(|pipelines| pipelines[0])
            .map_err(|(_, code)| code)
    }

    /// # Safety
    /// `pipeline` must have been compiled from `state`.
    pub(crate) unsafe fn new_binding_table(
        &self,
        pipeline: vk::Pipeline,
        state: &RayTracingState,
    ) -> Result<BindingTable> {
        let properties = &self.properties.modern.ray_tracing;
        let group_count = state.groups.len();
        let handle_size = properties.shader_group_handle_size as usize;
        // SAFETY: the pipeline has this many groups.
        let handles = unsafe {
            self.khr_ray_tracing.get_ray_tracing_shader_group_handles(
                pipeline,
                0,
                group_count as u32,
                group_count * handle_size,
            )
        };
        let handles = handles.context("find its shaders")?;

        let mut bytes = Vec::new();
        let mut regions = state
            .records
            .each_ref()
            .map(|records| self.append_records(&mut bytes, records, &handles));
        let spec = BufferSpec {
            size: bytes.len() as u64,
            backing: Backing::New(Memory::Transient),
            label: "",
        };
        // SAFETY: there is at least one record, and the records' limits keep the size far below that of a buffer.
        let (buffer, mapping) = unsafe { self.new_buffer(&spec) }?;
        let mapping = mapping.expect("every Vulkan device has coherent memory for uploads");
        // SAFETY: the buffer is new, and has this size.
        unsafe {
            mapping
                .0
                .as_ptr()
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        for region in &mut regions {
            // SAFETY: a device that traces rays has addresses, and makes its own buffers for them.
            region.device_address += unsafe { self.address_of(&buffer) };
        }
        Ok(BindingTable { buffer, regions })
    }

    /// Adds one list of records to a table, and gives its region, with an offset in place of the address.
    fn append_records(
        &self,
        bytes: &mut Vec<u8>,
        records: &[Record],
        handles: &[u8],
    ) -> vk::StridedDeviceAddressRegionKHR {
        let properties = &self.properties.modern.ray_tracing;
        let handle_size = properties.shader_group_handle_size as usize;
        let longest_data = records
            .iter()
            .map(|record| record.data.len())
            .max()
            .unwrap_or(0);
        let stride = (handle_size + longest_data)
            .next_multiple_of(properties.shader_group_handle_alignment as usize);
        let start = bytes
            .len()
            .next_multiple_of(properties.shader_group_base_alignment as usize);
        // An empty list gets one handle of zeros, which runs nothing. With a stride of 0, every number finds that.
        let size = stride * records.len().max(1);
        bytes.resize(start + size, 0);
        for (record, place) in records.iter().zip(bytes[start..].chunks_mut(stride)) {
            let (handle, data) = place.split_at_mut(handle_size);
            handle.copy_from_slice(&handles[record.group * handle_size..][..handle_size]);
            data[..record.data.len()].copy_from_slice(&record.data);
        }
        vk::StridedDeviceAddressRegionKHR {
            device_address: start as u64,
            stride: if records.is_empty() { 0 } else { stride as u64 },
            size: size as u64,
        }
    }
}
