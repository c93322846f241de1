//! What a physical device has, and what follows for users.

use crate::features::Enabled;
use ash::{ext, vk};
use rhi_core::backend::{Candidate, Capabilities};
use rhi_core::{AdapterInfo, AdapterKind, Backend, Feature, Limits, Result, ensure};
use std::ffi::CStr;

/// The properties of a physical device.
#[derive(Default)]
pub(crate) struct Properties {
    pub core: vk::PhysicalDeviceProperties,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub families: Vec<vk::QueueFamilyProperties>,
    pub v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    v13: vk::PhysicalDeviceVulkan13Properties<'static>,
}

impl Properties {
    pub fn of(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<Self> {
        let mut all = Self::default();
        // SAFETY: `physical` is of this instance, and the chain is used only if it has Vulkan 1.3.
        unsafe {
            all.core = instance.get_physical_device_properties(physical);
            let version = all.core.api_version;
            ensure!(
                version >= vk::API_VERSION_1_3,
                Unavailable,
                "it has {}, and 1.3 is needed",
                all.version()
            );
            let chain = vk::PhysicalDeviceProperties2::default()
                .push_next(&mut all.v11)
                .push_next(&mut all.v12);
            instance.get_physical_device_properties2(physical, &mut chain.push_next(&mut all.v13));
            all.memory = instance.get_physical_device_memory_properties(physical);
            all.families = instance.get_physical_device_queue_family_properties(physical);
        }
        Ok(all)
    }

    fn version(&self) -> String {
        let version = self.core.api_version;
        format!(
            "Vulkan {}.{}",
            vk::api_version_major(version),
            vk::api_version_minor(version)
        )
    }

    /// Before Mesa 23.3, llvmpipe ignores a barrier that is the first or the last command of its buffer.
    pub fn skips_outer_barriers(&self) -> bool {
        self.v12.driver_id == vk::DriverId::MESA_LLVMPIPE
    }

    /// Returns how many draws one indirect command may hold, which is at least 1.
    pub fn max_draws_per_command(&self, enabled: &Enabled) -> u32 {
        if enabled.core.multi_draw_indirect == vk::FALSE {
            return 1;
        }
        self.core.limits.max_draw_indirect_count.max(1)
    }

    /// Rounds a size up to the units in which memory that is not coherent is invalidated. A size
    /// that would wrap becomes one that no heap can hold.
    pub fn round_up_to_atoms(&self, size: u64) -> u64 {
        let atom_size = self.core.limits.non_coherent_atom_size.max(1);
        size.checked_next_multiple_of(atom_size).unwrap_or(u64::MAX)
    }

    /// The first queue family that does graphics and compute.
    pub fn queue_family(&self) -> Result<u32> {
        let wanted = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let family = self
            .families
            .iter()
            .position(|family| family.queue_flags.contains(wanted));
        family
            .map(|family| family as u32)
            .ok_or_else(|| rhi_core::error!(Unavailable, "it has no graphics queue"))
    }

    pub fn adapter(&self, index: usize) -> AdapterInfo {
        let (name, kind) = name_and_kind(&self.core);
        let text = |text: Result<&CStr, _>| text.unwrap_or_default().to_string_lossy().into_owned();
        let (driver, release) = (
            text(self.v12.driver_name_as_c_str()),
            text(self.v12.driver_info_as_c_str()),
        );
        let mut info = Candidate::info(
            Backend::Vulkan,
            index,
            name,
            kind,
            format!("{}, {driver} {release}", self.version()),
        );
        (info.vendor_id, info.device_id) = (self.core.vendor_id, self.core.device_id);
        info
    }

    pub fn capabilities(
        &self,
        index: usize,
        on: &Enabled,
        family: u32,
        has_markers: bool,
    ) -> Capabilities {
        Capabilities {
            adapter: self.adapter(index),
            features: self
                .features(on, family)
                .chain(has_markers.then_some(Feature::DebugMarkers))
                .collect(),
            limits: self.limits(on),
            maps: true,
            suballocates: true,
            fills: true,
            offsets_indirect_indices: true,
            forgets_draw_counter: true,
            zeroes_textures: false,
            typed_filtering: false,
            starts_early: false,
            single_threaded: false,
            row_alignment: 4,
        }
    }

    fn features(&self, on: &Enabled, family: u32) -> impl Iterator<Item = Feature> {
        use {Feature::*, vk::SubgroupFeatureFlags as Ops};
        let Enabled { core, v11, v12, .. } = on;
        let subgroups = |ops| u32::from(self.v11.subgroup_supported_operations.contains(ops));
        let drawing = vk::ShaderStageFlags::VERTEX | vk::ShaderStageFlags::FRAGMENT;
        let always = [
            Compute,
            StorageReadback,
            VertexStorage,
            TextureAtomics,
            PipelineCache,
            NativeInterop,
            BaseVertex,
            DrawIndirect,
            TriangleFans,
            FirstProvokingVertex,
            MultisampleTextures,
            MultisampleArrays,
            DepthResolve,
            StencilReadback,
            TextureViews,
            Texture1dExtended,
            LodBias,
        ];
        let optional = [
            (VertexStorageWrites, core.vertex_pipeline_stores_and_atomics),
            (FragmentStorage, core.fragment_stores_and_atomics),
            (Subgroups, subgroups(Ops::BASIC)),
            (SubgroupVote, subgroups(Ops::VOTE)),
            (SubgroupArithmetic, subgroups(Ops::ARITHMETIC)),
            (SubgroupBallot, subgroups(Ops::BALLOT)),
            (SubgroupShuffle, subgroups(Ops::SHUFFLE)),
            (SubgroupShuffleRelative, subgroups(Ops::SHUFFLE_RELATIVE)),
            (SubgroupClustered, subgroups(Ops::CLUSTERED)),
            (SubgroupQuad, subgroups(Ops::QUAD)),
            (
                GraphicsSubgroups,
                self.v11.subgroup_supported_stages.contains(drawing).into(),
            ),
            (Float64, core.shader_float64),
            (Int64, core.shader_int64),
            (
                Int64Atomics,
                v12.shader_buffer_int64_atomics & v12.shader_shared_int64_atomics,
            ),
            (Float16, v12.shader_float16),
            (Int16, core.shader_int16),
            (Int8, v12.shader_int8),
            (
                Storage16,
                v11.storage_buffer16_bit_access & v11.uniform_and_storage_buffer16_bit_access,
            ),
            (
                Storage8,
                v12.storage_buffer8_bit_access & v12.uniform_and_storage_buffer8_bit_access,
            ),
            (
                Timestamps,
                self.families[family as usize].timestamp_valid_bits,
            ),
            (HostMemory, on.has(ext::external_memory_host::NAME).into()),
            (Tessellation, core.tessellation_shader),
            (GeometryShader, core.geometry_shader),
            (Multiview, v11.multiview),
            (
                InstanceStepRate,
                on.divisor.vertex_attribute_instance_rate_divisor,
            ),
            (DrawParameters, v11.shader_draw_parameters),
            (DrawIndirectFirstInstance, core.draw_indirect_first_instance),
            (
                DrawIndirectCount,
                v12.draw_indirect_count & core.multi_draw_indirect,
            ),
            (PointSize, core.large_points),
            (WideLines, core.wide_lines),
            (Wireframe, core.fill_mode_non_solid),
            (DepthClamp, core.depth_clamp),
            (ClipDistance, core.shader_clip_distance),
            (CullDistance, core.shader_cull_distance),
            (IndependentBlend, core.independent_blend),
            (DualSourceBlend, core.dual_src_blend),
            (SampleShading, core.sample_rate_shading),
            (CubeArrays, core.image_cube_array),
            (
                TextureBindingArrays,
                core.shader_sampled_image_array_dynamic_indexing,
            ),
            (Anisotropy, core.sampler_anisotropy),
        ];
        optional
            .into_iter()
            .filter(|&(_, has)| has != 0)
            .map(|(feature, _)| feature)
            .chain(always)
    }

    fn limits(&self, on: &Enabled) -> Limits {
        let (native, mut limits) = (&self.core.limits, rhi_core::backend::no_limits());
        limits.max_workgroup_count = native.max_compute_work_group_count;
        limits.max_workgroup_size = native.max_compute_work_group_size;
        limits.max_workgroup_invocations = native.max_compute_work_group_invocations;
        limits.max_shared_memory_size = native.max_compute_shared_memory_size.into();
        limits.min_subgroup_size = self.v13.min_subgroup_size;
        limits.max_subgroup_size = self.v13.max_subgroup_size;
        limits.max_buffer_size = self
            .v13
            .max_buffer_size
            .min(self.v11.max_memory_allocation_size);
        limits.max_storage_buffer_range = native.max_storage_buffer_range.into();
        limits.max_uniform_buffer_range = native.max_uniform_buffer_range.into();
        limits.storage_buffer_alignment =
            narrow_alignment(native.min_storage_buffer_offset_alignment).max(4);
        limits.uniform_buffer_alignment =
            narrow_alignment(native.min_uniform_buffer_offset_alignment).max(16);
        limits.max_push_constant_size = native.max_push_constants_size;
        limits.max_binding_sets = native.max_bound_descriptor_sets;
        limits.max_dynamic_uniform_buffers = native.max_descriptor_set_uniform_buffers_dynamic;
        limits.max_dynamic_storage_buffers = native.max_descriptor_set_storage_buffers_dynamic;
        limits.max_uniform_buffers_per_stage = native.max_per_stage_descriptor_uniform_buffers;
        limits.max_storage_buffers_per_stage = native.max_per_stage_descriptor_storage_buffers;
        limits.max_sampled_textures_per_stage = native.max_per_stage_descriptor_sampled_images;
        limits.max_samplers_per_stage = native.max_per_stage_descriptor_samplers;
        limits.max_storage_textures_per_stage = native.max_per_stage_descriptor_storage_images;
        let drawable = native
            .max_framebuffer_width
            .min(native.max_framebuffer_height);
        limits.max_texture_size = native
            .max_image_dimension2_d
            .min(native.max_image_dimension1_d)
            .min(drawable);
        limits.max_texture_size_3d = native.max_image_dimension3_d.min(drawable);
        limits.max_texture_size_cube = native.max_image_dimension_cube.min(drawable);
        limits.max_texture_layers = native.max_image_array_layers;
        limits.max_anisotropy = if on.core.sampler_anisotropy != 0 {
            native.max_sampler_anisotropy as u32
        } else {
            1
        };
        limits.max_color_attachments = native.max_color_attachments;
        limits.max_multiview_count = if on.v11.multiview != 0 {
            self.v11.max_multiview_view_count.min(32)
        } else {
            1
        };
        limits.max_vertex_attributes = native.max_vertex_input_attributes;
        limits.max_vertex_buffers = native.max_vertex_input_bindings;
        // Any byte of a stride can be an attribute's offset. AMD's largest offset is `u32::MAX`.
        let reachable_bytes = native.max_vertex_input_attribute_offset.saturating_add(1);
        limits.max_vertex_stride = native.max_vertex_input_binding_stride.min(reachable_bytes);
        // Built-ins count against the components too.
        let components = native
            .max_vertex_output_components
            .min(native.max_fragment_input_components);
        limits.max_varyings = (components / 4).saturating_sub(2);
        limits.max_patch_size = native.max_tessellation_patch_size;
        limits
    }
}

/// Narrows an alignment to 32 bits, in which it stays a power of two.
fn narrow_alignment(alignment: vk::DeviceSize) -> u32 {
    u32::try_from(alignment).unwrap_or(1 << 31)
}

pub(crate) fn name_and_kind(properties: &vk::PhysicalDeviceProperties) -> (String, AdapterKind) {
    let kind = match properties.device_type {
        vk::PhysicalDeviceType::DISCRETE_GPU => AdapterKind::Discrete,
        vk::PhysicalDeviceType::INTEGRATED_GPU => AdapterKind::Integrated,
        vk::PhysicalDeviceType::VIRTUAL_GPU => AdapterKind::Virtual,
        vk::PhysicalDeviceType::CPU => AdapterKind::Software,
        _ => AdapterKind::Unknown,
    };
    (
        properties
            .device_name_as_c_str()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        kind,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_attribute_offset_leaves_the_stride_limit_alone() {
        let mut properties = Properties::default();
        properties.core.limits.max_vertex_input_attribute_offset = u32::MAX;
        properties.core.limits.max_vertex_input_binding_stride = 2048;
        let limits = properties.limits(&Enabled::default());
        assert_eq!(limits.max_vertex_stride, 2048);
        assert_eq!(limits.max_varyings, 0);
    }

    #[test]
    fn a_wide_alignment_is_not_truncated() {
        let mut properties = Properties::default();
        properties.core.limits.min_storage_buffer_offset_alignment = 1 << 32;
        properties.core.limits.min_uniform_buffer_offset_alignment = 1;
        let limits = properties.limits(&Enabled::default());
        assert_eq!(limits.storage_buffer_alignment, 1 << 31);
        assert_eq!(limits.uniform_buffer_alignment, 16);
    }

    #[test]
    fn an_indirect_command_holds_at_least_one_draw() {
        let mut enabled = Enabled::default();
        enabled.core.multi_draw_indirect = vk::TRUE;
        assert_eq!(Properties::default().max_draws_per_command(&enabled), 1);
    }

    #[test]
    fn rounding_to_atoms_does_not_wrap() {
        let mut properties = Properties::default();
        properties.core.limits.non_coherent_atom_size = 64;
        assert_eq!(properties.round_up_to_atoms(65), 128);
        assert_eq!(properties.round_up_to_atoms(u64::MAX - 3), u64::MAX);
    }
}
