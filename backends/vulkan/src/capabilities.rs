//! Reads the properties of a physical device, and derives rhi's features and limits from them.

use crate::features::DeviceFeatures;
use crate::modern::ModernProperties;
use crate::promoted::{Version, VersionFeatures};
use ash::{ext, khr, vk};
use rhi_core::backend::{Capabilities, CopyRules, Tuning, no_limits};
use rhi_core::{
    AdapterInfo, AdapterKind, Backend, Candidate, CooperativeMatrix, Feature, Features, Limits,
    Result, bail, error,
};
use std::ffi::{CStr, FromBytesUntilNulError};

/// The features that every device has that rhi can open.
const GUARANTEED_FEATURES: [Feature; 20] = [
    Feature::Compute,
    Feature::StorageReadback,
    Feature::VertexStorage,
    Feature::TextureAtomics,
    Feature::PipelineCache,
    Feature::NativeInterop,
    Feature::BaseVertex,
    Feature::DrawIndirect,
    Feature::FirstProvokingVertex,
    Feature::MultisampleTextures,
    Feature::DepthResolve,
    Feature::StencilReadback,
    Feature::TextureViews,
    Feature::Texture1dExtended,
    Feature::SampleMask,
    Feature::BorderColors,
    Feature::StencilSampling,
    Feature::BufferTextures,
    Feature::PartialBlocks,
    Feature::BgraVertices,
];

/// The properties of a physical device.
#[derive(Default)]
pub(crate) struct Properties {
    pub core: vk::PhysicalDeviceProperties,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    queue_families: Vec<vk::QueueFamilyProperties>,
    /// The version that rhi uses.
    pub version: Version,
    subgroups: vk::PhysicalDeviceSubgroupProperties<'static>,
    subgroup_sizes: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    pub ids: vk::PhysicalDeviceIDProperties<'static>,
    multiview: vk::PhysicalDeviceMultiviewProperties<'static>,
    maintenance3: vk::PhysicalDeviceMaintenance3Properties<'static>,
    maintenance4: vk::PhysicalDeviceMaintenance4Properties<'static>,
    driver: vk::PhysicalDeviceDriverProperties<'static>,
    shading_rate: vk::PhysicalDeviceFragmentShadingRatePropertiesKHR<'static>,
    pub modern: ModernProperties,
    /// Whether vertex attributes can be signed 10-bit numbers, which Vulkan does not promise.
    has_signed_packed_vertices: bool,
}

impl Properties {
    /// Reads the properties of a physical device. Fails if it is older than Vulkan 1.1.
    ///
    /// # Safety
    /// `physical_device` must belong to `instance`, which must have been created for `newest` or a later version.
    pub unsafe fn query(
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        newest: Version,
    ) -> Result<Self> {
        let mut properties = Self {
            // SAFETY: the physical device belongs to the instance.
            core: unsafe { instance.get_physical_device_properties(physical_device) },
            ..Self::default()
        };
        let Some(version) = Version::of(properties.core.api_version) else {
            bail!(
                Unavailable,
                "it has {}, and 1.1 is needed",
                properties.version_name()
            );
        };
        let version = version.min(newest);
        properties.version = version;

        // SAFETY: the physical device belongs to the instance.
        let extensions = unsafe { instance.enumerate_device_extension_properties(physical_device) };
        let extensions = extensions.unwrap_or_default();
        let offers = |name| {
            extensions
                .iter()
                .any(|extension| extension.extension_name_as_c_str() == Ok(name))
        };
        let mut chain = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut properties.subgroups)
            .push_next(&mut properties.multiview)
            .push_next(&mut properties.ids)
            .push_next(&mut properties.maintenance3);
        if version >= Version::V1_2 || offers(khr::driver_properties::NAME) {
            chain = chain.push_next(&mut properties.driver);
        }
        if version >= Version::V1_3 || offers(khr::maintenance4::NAME) {
            chain = chain.push_next(&mut properties.maintenance4);
        }
        if version >= Version::V1_3 {
            chain = chain.push_next(&mut properties.subgroup_sizes);
        }
        if offers(khr::fragment_shading_rate::NAME) {
            chain = chain.push_next(&mut properties.shading_rate);
        }
        chain = properties.modern.link(chain, version, offers);
        // SAFETY: the physical device knows every structure in the chain.
        unsafe {
            instance.get_physical_device_properties2(physical_device, &mut chain);
            properties.memory = instance.get_physical_device_memory_properties(physical_device);
            properties.queue_families =
                instance.get_physical_device_queue_family_properties(physical_device);
        }
        // SAFETY: the physical device belongs to the instance.
        let packed = unsafe {
            instance.get_physical_device_format_properties(
                physical_device,
                vk::Format::A2B10G10R10_SNORM_PACK32,
            )
        };
        properties.has_signed_packed_vertices = packed
            .buffer_features
            .contains(vk::FormatFeatureFlags::VERTEX_BUFFER);
        if version < Version::V1_3 {
            // Subgroups vary in size only from SPIR-V 1.6 on.
            properties.subgroup_sizes.min_subgroup_size = properties.subgroups.subgroup_size;
            properties.subgroup_sizes.max_subgroup_size = properties.subgroups.subgroup_size;
        }
        Ok(properties)
    }

    /// Returns whether all of these stages can use subgroup operations.
    pub fn has_subgroups_in(&self, stages: vk::ShaderStageFlags) -> bool {
        self.subgroups.supported_stages.contains(stages)
    }

    fn controls_subgroup_size(&self, enabled: &DeviceFeatures) -> bool {
        let stages = self.subgroup_sizes.required_subgroup_size_stages;
        enabled.whole.v13.subgroup_size_control != vk::FALSE
            && stages.contains(vk::ShaderStageFlags::COMPUTE)
    }

    /// Returns how many draws one indirect command may hold, which is at least 1.
    pub fn max_draws_per_command(&self, enabled: &DeviceFeatures) -> u32 {
        if enabled.core.multi_draw_indirect == vk::FALSE {
            return 1;
        }
        self.core.limits.max_draw_indirect_count.max(1)
    }

    /// Returns the side of the smallest square that a texel of a shading rate image can stand for.
    pub fn shading_rate_tile_size(&self) -> u32 {
        let least = self
            .shading_rate
            .min_fragment_shading_rate_attachment_texel_size;
        least.width.max(least.height)
    }

    /// Rounds a size up to the units in which memory that is not coherent is invalidated. A size
    /// that would wrap becomes one that no heap can hold.
    pub fn round_up_to_atoms(&self, size: u64) -> u64 {
        let atom_size = self.core.limits.non_coherent_atom_size.max(1);
        size.checked_next_multiple_of(atom_size).unwrap_or(u64::MAX)
    }

    /// Returns the width of a queue family's timestamps, or 0 if it has none.
    pub fn timestamp_valid_bits(&self, queue_family: u32) -> u32 {
        self.queue_families[queue_family as usize].timestamp_valid_bits
    }

    /// Returns whether a queue family exists, and does both graphics and compute.
    pub fn is_usable_queue_family(&self, queue_family: u32) -> bool {
        let needed = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        self.queue_families
            .get(queue_family as usize)
            .is_some_and(|family| family.queue_flags.contains(needed))
    }

    /// Finds the first queue family that does both graphics and compute.
    pub fn find_queue_family(&self) -> Result<u32> {
        (0..self.queue_families.len() as u32)
            .find(|&family| self.is_usable_queue_family(family))
            .ok_or_else(|| error!(Unavailable, "it has no graphics queue"))
    }

    /// Describes to the core a device that was created with the features in `enabled`.
    pub fn capabilities(
        &self,
        adapter_index: usize,
        enabled: &DeviceFeatures,
        queue_family: u32,
        has_debug_utils: bool,
        cooperative_matrices: Vec<CooperativeMatrix>,
    ) -> Capabilities {
        let adapter = self.adapter_info(adapter_index);
        let mut features = self.features(enabled, queue_family, has_debug_utils);
        if !cooperative_matrices.is_empty() {
            features.insert(Feature::CooperativeMatrices);
        }
        Capabilities {
            tuning: Tuning::for_adapter(adapter.kind),
            adapter,
            features,
            cooperative_matrices,
            limits: self.limits(enabled),
            maps: true,
            suballocates: true,
            copy_rules: CopyRules::UNRESTRICTED,
            tracks_whole_buffers: false,
            // The signal of the timeline makes all earlier writes available to the device.
            completion_is_barrier: true,
            samples_read_only_depth: true,
            offsets_indirect_indices: true,
            forgets_draw_counter: true,
            max_counted_draws: self.max_draws_per_command(enabled),
            max_target_layers: self.core.limits.max_framebuffer_layers,
            zeroes_textures: false,
            clears_through_floats: false,
            typed_filtering: false,
            keeps_draws: true,
            starts_early: false,
            single_threaded: false,
            never_blocks: false,
        }
    }

    fn version_name(&self) -> String {
        let major = vk::api_version_major(self.core.api_version);
        let minor = vk::api_version_minor(self.core.api_version);
        format!("Vulkan {major}.{minor}")
    }

    fn adapter_info(&self, adapter_index: usize) -> AdapterInfo {
        let version = self.version_name();
        let driver_name = string_or_empty(self.driver.driver_name_as_c_str());
        let driver_release = string_or_empty(self.driver.driver_info_as_c_str());
        let mut info = Candidate::info(
            Backend::Vulkan,
            adapter_index,
            adapter_name(&self.core),
            adapter_kind(&self.core),
            format!("{version}, {driver_name} {driver_release}")
                .trim_end_matches([',', ' '])
                .into(),
        );
        info.vendor_id = self.core.vendor_id;
        info.device_id = self.core.device_id;
        info
    }

    fn features(
        &self,
        enabled: &DeviceFeatures,
        queue_family: u32,
        has_debug_utils: bool,
    ) -> Features {
        use vk::SubgroupFeatureFlags as Subgroup;

        let has_operations = |operations| self.subgroups.supported_operations.contains(operations);
        let drawing_stages = vk::ShaderStageFlags::VERTEX | vk::ShaderStageFlags::FRAGMENT;
        let optional = [
            (Feature::Subgroups, has_operations(Subgroup::BASIC)),
            (Feature::SubgroupVote, has_operations(Subgroup::VOTE)),
            (
                Feature::SubgroupArithmetic,
                has_operations(Subgroup::ARITHMETIC),
            ),
            (Feature::SubgroupBallot, has_operations(Subgroup::BALLOT)),
            (Feature::SubgroupShuffle, has_operations(Subgroup::SHUFFLE)),
            (
                Feature::SubgroupShuffleRelative,
                has_operations(Subgroup::SHUFFLE_RELATIVE),
            ),
            (
                Feature::SubgroupClustered,
                has_operations(Subgroup::CLUSTERED),
            ),
            (Feature::SubgroupQuad, has_operations(Subgroup::QUAD)),
            (
                Feature::GraphicsSubgroups,
                self.has_subgroups_in(drawing_stages),
            ),
            (
                Feature::Timestamps,
                self.timestamp_valid_bits(queue_family) > 0,
            ),
            (
                Feature::HostMemory,
                enabled.has_extension(ext::external_memory_host::NAME),
            ),
            (
                Feature::ExternalMemory,
                cfg!(unix) && enabled.has_extension(khr::external_memory_fd::NAME),
            ),
            (Feature::DebugMarkers, has_debug_utils),
            (
                Feature::SubgroupSizeControl,
                self.controls_subgroup_size(enabled),
            ),
            (Feature::VertexLayer, enabled.has_vertex_layer()),
            (
                Feature::SignedPackedVertices,
                self.has_signed_packed_vertices,
            ),
        ];
        optional
            .into_iter()
            .filter(|&(_, is_supported)| is_supported)
            .map(|(feature, _)| feature)
            .chain(features_from_flags(enabled))
            .chain(self.modern.features(enabled))
            .chain(GUARANTEED_FEATURES)
            .collect()
    }

    fn limits(&self, enabled: &DeviceFeatures) -> Limits {
        let mut limits = no_limits();
        self.set_compute_limits(&mut limits);
        self.set_buffer_limits(&mut limits);
        self.set_binding_limits(&mut limits);
        self.set_texture_limits(&mut limits, enabled);
        self.set_graphics_limits(&mut limits, enabled);
        self.modern.set_limits(&mut limits, enabled);
        if self.controls_subgroup_size(enabled) {
            limits.max_workgroup_subgroups = self.subgroup_sizes.max_compute_workgroup_subgroups;
        }
        limits
    }

    fn set_compute_limits(&self, limits: &mut Limits) {
        let native = &self.core.limits;
        limits.max_workgroup_count = native.max_compute_work_group_count;
        limits.max_workgroup_size = native.max_compute_work_group_size;
        limits.max_workgroup_invocations = native.max_compute_work_group_invocations;
        limits.max_shared_memory_size = native.max_compute_shared_memory_size.into();
        limits.min_subgroup_size = self.subgroup_sizes.min_subgroup_size;
        limits.max_subgroup_size = self.subgroup_sizes.max_subgroup_size;
    }

    fn set_buffer_limits(&self, limits: &mut Limits) {
        let native = &self.core.limits;
        let largest_allocation = self.maintenance3.max_memory_allocation_size;
        limits.max_buffer_size = self.maintenance4.max_buffer_size.min(largest_allocation);
        limits.max_storage_buffer_range = native.max_storage_buffer_range.into();
        limits.max_uniform_buffer_range = native.max_uniform_buffer_range.into();
        limits.storage_buffer_alignment =
            narrow_alignment(native.min_storage_buffer_offset_alignment).max(4);
        limits.uniform_buffer_alignment =
            narrow_alignment(native.min_uniform_buffer_offset_alignment).max(16);
    }

    fn set_binding_limits(&self, limits: &mut Limits) {
        let native = &self.core.limits;
        limits.max_push_constant_size = native.max_push_constants_size;
        limits.max_binding_sets = native.max_bound_descriptor_sets;
        limits.max_dynamic_uniform_buffers = native.max_descriptor_set_uniform_buffers_dynamic;
        limits.max_dynamic_storage_buffers = native.max_descriptor_set_storage_buffers_dynamic;
        limits.max_uniform_buffers_per_stage = native.max_per_stage_descriptor_uniform_buffers;
        limits.max_storage_buffers_per_stage = native.max_per_stage_descriptor_storage_buffers;
        limits.max_sampled_textures_per_stage = native.max_per_stage_descriptor_sampled_images;
        limits.max_samplers_per_stage = native.max_per_stage_descriptor_samplers;
        limits.max_storage_textures_per_stage = native.max_per_stage_descriptor_storage_images;
    }

    fn set_texture_limits(&self, limits: &mut Limits, enabled: &DeviceFeatures) {
        let native = &self.core.limits;
        // Any texture may be a render target, so none may be larger than a framebuffer.
        let framebuffer_size = native
            .max_framebuffer_width
            .min(native.max_framebuffer_height);
        limits.max_texture_size = native
            .max_image_dimension2_d
            .min(native.max_image_dimension1_d)
            .min(framebuffer_size);
        limits.max_texture_size_3d = native.max_image_dimension3_d.min(framebuffer_size);
        limits.max_texture_size_cube = native.max_image_dimension_cube.min(framebuffer_size);
        limits.max_texture_layers = native.max_image_array_layers;
        limits.max_buffer_texture_size = native.max_texel_buffer_elements;
        limits.buffer_texture_alignment =
            narrow_alignment(native.min_texel_buffer_offset_alignment);
        limits.max_anisotropy = if enabled.core.sampler_anisotropy != vk::FALSE {
            native.max_sampler_anisotropy as u32
        } else {
            1
        };
    }

    fn set_graphics_limits(&self, limits: &mut Limits, enabled: &DeviceFeatures) {
        let native = &self.core.limits;
        limits.max_color_attachments = native.max_color_attachments;
        limits.max_multiview_count = if enabled.whole.v11.multiview != vk::FALSE {
            // A view mask has one bit for each view.
            self.multiview.max_multiview_view_count.min(u32::BITS)
        } else {
            1
        };
        if enabled.core.multi_viewport != vk::FALSE {
            limits.max_viewports = native.max_viewports;
        }
        if enabled.shading_rate.attachment_fragment_shading_rate != vk::FALSE {
            limits.shading_rate_tile_size = self.shading_rate_tile_size();
        }
        limits.max_vertex_attributes = native.max_vertex_input_attributes;
        limits.max_vertex_buffers = native.max_vertex_input_bindings;
        limits.max_patch_size = native.max_tessellation_patch_size;

        // Any byte of a stride can be an attribute's offset. AMD's largest offset is `u32::MAX`.
        let reachable_bytes = native.max_vertex_input_attribute_offset.saturating_add(1);
        limits.max_vertex_stride = native.max_vertex_input_binding_stride.min(reachable_bytes);

        // A location holds four components. Built-ins count too, so two locations are left to them.
        let components = native
            .max_vertex_output_components
            .min(native.max_fragment_input_components);
        limits.max_varyings = (components / 4).saturating_sub(2);
    }
}

/// Lists the features of rhi that follow from Vulkan's feature flags alone.
fn features_from_flags(enabled: &DeviceFeatures) -> impl Iterator<Item = Feature> {
    let DeviceFeatures {
        core,
        whole: VersionFeatures { v11, v12, .. },
        subset,
        divisor,
        shading_rate,
        ..
    } = enabled;
    let in_subset = |flag| vk::Bool32::from(enabled.is_in_subset(flag));
    let flags = [
        (Feature::TriangleFans, in_subset(subset.triangle_fans)),
        (
            Feature::MultisampleArrays,
            in_subset(subset.multisample_array_image),
        ),
        (Feature::LodBias, in_subset(subset.sampler_mip_lod_bias)),
        (
            Feature::VertexStorageWrites,
            core.vertex_pipeline_stores_and_atomics,
        ),
        (Feature::FragmentStorage, core.fragment_stores_and_atomics),
        (Feature::Float64, core.shader_float64),
        (Feature::Int64, core.shader_int64),
        (
            Feature::Int64Atomics,
            v12.shader_buffer_int64_atomics & v12.shader_shared_int64_atomics,
        ),
        (Feature::Float16, v12.shader_float16),
        (Feature::Int16, core.shader_int16),
        (Feature::Int8, v12.shader_int8),
        (
            Feature::Storage16,
            v11.storage_buffer16_bit_access & v11.uniform_and_storage_buffer16_bit_access,
        ),
        (
            Feature::Storage8,
            v12.storage_buffer8_bit_access & v12.uniform_and_storage_buffer8_bit_access,
        ),
        (Feature::Tessellation, core.tessellation_shader),
        (Feature::GeometryShader, core.geometry_shader),
        (Feature::Multiview, v11.multiview),
        (
            Feature::InstanceStepRate,
            divisor.vertex_attribute_instance_rate_divisor,
        ),
        (Feature::DrawParameters, v11.shader_draw_parameters),
        (
            Feature::DrawIndirectFirstInstance,
            core.draw_indirect_first_instance,
        ),
        (
            Feature::DrawIndirectCount,
            v12.draw_indirect_count & core.multi_draw_indirect,
        ),
        (Feature::PointSize, core.large_points),
        (Feature::WideLines, core.wide_lines),
        (Feature::Wireframe, core.fill_mode_non_solid),
        (Feature::DepthClamp, core.depth_clamp),
        (Feature::ClipDistance, core.shader_clip_distance),
        (Feature::CullDistance, core.shader_cull_distance),
        (Feature::IndependentBlend, core.independent_blend),
        (Feature::DualSourceBlend, core.dual_src_blend),
        (Feature::SampleShading, core.sample_rate_shading),
        (Feature::CubeArrays, core.image_cube_array),
        (
            Feature::TextureBindingArrays,
            core.shader_sampled_image_array_dynamic_indexing,
        ),
        (Feature::Anisotropy, core.sampler_anisotropy),
        (Feature::DepthBiasClamp, core.depth_bias_clamp),
        (Feature::OcclusionCounts, core.occlusion_query_precise),
        (Feature::MultipleViewports, core.multi_viewport),
        (
            Feature::ShadingRate,
            shading_rate.pipeline_fragment_shading_rate,
        ),
        (
            Feature::ShadingRateImage,
            shading_rate.attachment_fragment_shading_rate,
        ),
        (
            Feature::TextureSwizzle,
            in_subset(subset.image_view_format_swizzle),
        ),
        (
            Feature::BufferBindingArrays,
            core.shader_uniform_buffer_array_dynamic_indexing
                & core.shader_storage_buffer_array_dynamic_indexing,
        ),
    ];
    flags
        .into_iter()
        .filter(|&(_, flag)| flag != vk::FALSE)
        .map(|(feature, _)| feature)
}

/// Narrows an alignment to 32 bits, in which it stays a power of two.
fn narrow_alignment(alignment: vk::DeviceSize) -> u32 {
    u32::try_from(alignment).unwrap_or(1 << 31)
}

pub(crate) fn adapter_name(properties: &vk::PhysicalDeviceProperties) -> String {
    string_or_empty(properties.device_name_as_c_str())
}

pub(crate) fn adapter_kind(properties: &vk::PhysicalDeviceProperties) -> AdapterKind {
    match properties.device_type {
        vk::PhysicalDeviceType::DISCRETE_GPU => AdapterKind::Discrete,
        vk::PhysicalDeviceType::INTEGRATED_GPU => AdapterKind::Integrated,
        vk::PhysicalDeviceType::VIRTUAL_GPU => AdapterKind::Virtual,
        vk::PhysicalDeviceType::CPU => AdapterKind::Software,
        _ => AdapterKind::Unknown,
    }
}

fn string_or_empty(text: Result<&CStr, FromBytesUntilNulError>) -> String {
    text.unwrap_or_default().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_attribute_offset_leaves_the_stride_limit_alone() {
        let mut properties = Properties::default();
        properties.core.limits.max_vertex_input_attribute_offset = u32::MAX;
        properties.core.limits.max_vertex_input_binding_stride = 2048;
        let limits = properties.limits(&DeviceFeatures::default());
        assert_eq!(limits.max_vertex_stride, 2048);
        assert_eq!(limits.max_varyings, 0);
    }

    #[test]
    fn what_a_subset_lacks_is_missing() {
        let has = |enabled: &DeviceFeatures, wanted| {
            features_from_flags(enabled).any(|feature| feature == wanted)
        };
        let mut enabled = DeviceFeatures::default();
        assert!(has(&enabled, Feature::TriangleFans));
        enabled.extensions.push(khr::portability_subset::NAME);
        enabled.subset.multisample_array_image = vk::TRUE;
        assert!(!has(&enabled, Feature::TriangleFans));
        assert!(!has(&enabled, Feature::LodBias));
        assert!(has(&enabled, Feature::MultisampleArrays));
    }

    #[test]
    fn a_wide_alignment_is_not_truncated() {
        let mut properties = Properties::default();
        properties.core.limits.min_storage_buffer_offset_alignment = 1 << 32;
        properties.core.limits.min_uniform_buffer_offset_alignment = 1;
        let limits = properties.limits(&DeviceFeatures::default());
        assert_eq!(limits.storage_buffer_alignment, 1 << 31);
        assert_eq!(limits.uniform_buffer_alignment, 16);
    }

    #[test]
    fn an_indirect_command_holds_at_least_one_draw() {
        let mut enabled = DeviceFeatures::default();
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
