//! What a physical device has, which of that is turned on, and what follows for users.

use crate::convert;
use ash::{ext, khr, vk};
use rhi_core::backend::{Candidate, Capabilities, Settings, Supported};
use rhi_core::{AdapterInfo, AdapterKind, Backend, Feature, FormatUses, Limits, Result, TextureFormat, ensure};
use std::ffi::CStr;

/// The extensions that are used where they exist.
const EXTENSIONS: [&CStr; 4] = [
    khr::swapchain::NAME,
    ext::robustness2::NAME,
    ext::vertex_attribute_divisor::NAME,
    ext::external_memory_host::NAME,
];

/// The features and extensions of a device, or some of them.
#[derive(Clone, Default)]
pub(crate) struct Enabled {
    pub core: vk::PhysicalDeviceFeatures,
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
    pub robustness: vk::PhysicalDeviceRobustness2FeaturesEXT<'static>,
    pub divisor: vk::PhysicalDeviceVertexAttributeDivisorFeaturesEXT<'static>,
    pub extensions: Vec<&'static CStr>,
}

macro_rules! used_features {
    (required { $($needed_in:ident.$needed:ident)* } optional { $($group:ident: $($optional:ident)*;)* }) => {
        impl Enabled {
            /// Keeps only the features that rhi uses, and fails if one that it needs is missing.
            pub fn select(&self) -> Result<Self> {
                let mut used = Self { extensions: self.extensions.clone(), ..Self::default() };
                $(
                    ensure!(self.$needed_in.$needed != 0, Unavailable, "the Vulkan feature {} is off", stringify!($needed));
                    used.$needed_in.$needed = vk::TRUE;
                )*
                $($(used.$group.$optional = self.$group.$optional;)*)*
                Ok(used)
            }
        }
    };
}

used_features! {
    required {
        core.robust_buffer_access v12.timeline_semaphore v12.host_query_reset v13.synchronization2 v13.dynamic_rendering
    }
    optional {
        core: full_draw_index_uint32 image_cube_array independent_blend geometry_shader tessellation_shader
            sample_rate_shading dual_src_blend multi_draw_indirect draw_indirect_first_instance depth_clamp
            fill_mode_non_solid wide_lines large_points sampler_anisotropy texture_compression_etc2
            texture_compression_astc_ldr texture_compression_bc vertex_pipeline_stores_and_atomics
            fragment_stores_and_atomics shader_tessellation_and_geometry_point_size shader_image_gather_extended
            shader_storage_image_extended_formats shader_storage_image_read_without_format
            shader_storage_image_write_without_format shader_uniform_buffer_array_dynamic_indexing
            shader_sampled_image_array_dynamic_indexing shader_storage_buffer_array_dynamic_indexing
            shader_storage_image_array_dynamic_indexing shader_clip_distance shader_cull_distance shader_float64
            shader_int64 shader_int16;
        v11: storage_buffer16_bit_access uniform_and_storage_buffer16_bit_access multiview shader_draw_parameters
            variable_pointers variable_pointers_storage_buffer;
        v12: draw_indirect_count storage_buffer8_bit_access uniform_and_storage_buffer8_bit_access
            shader_buffer_int64_atomics shader_float16 shader_int8 scalar_block_layout uniform_buffer_standard_layout
            shader_subgroup_extended_types vulkan_memory_model vulkan_memory_model_device_scope
            subgroup_broadcast_dynamic_id shader_shared_int64_atomics;
        v13: robust_image_access shader_demote_to_helper_invocation shader_terminate_invocation
            shader_zero_initialize_workgroup_memory maintenance4;
        robustness: robust_buffer_access2 robust_image_access2;
        divisor: vertex_attribute_instance_rate_divisor;
    }
}

impl Enabled {
    /// All that rhi can use of a device.
    pub fn available(instance: &ash::Instance, physical: vk::PhysicalDevice, settings: &Settings) -> Result<Self> {
        // SAFETY: `physical` is of this instance.
        let listed = unsafe { instance.enumerate_device_extension_properties(physical) }.unwrap_or_default();
        let mut all = Self::default();
        all.keep_extensions(listed.iter().filter_map(|extension| extension.extension_name_as_c_str().ok()), settings);
        let mut features = all.chain();
        // SAFETY: as above, and the chain holds only structures that the device knows.
        unsafe { instance.get_physical_device_features2(physical, &mut features) };
        all.core = features.features;
        all.select()
    }

    pub fn keep_extensions<'a>(&mut self, names: impl Iterator<Item = &'a CStr>, settings: &Settings) {
        let known = names.filter_map(|name| EXTENSIONS.into_iter().find(|&known| known == name));
        self.extensions = known.filter(|name| settings.allows(&name.to_string_lossy())).collect();
    }

    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.contains(&extension)
    }

    /// Links the structures. They must not be linked already.
    pub fn chain(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        let (has_robustness, has_divisor) =
            (self.has(ext::robustness2::NAME), self.has(ext::vertex_attribute_divisor::NAME));
        let features = vk::PhysicalDeviceFeatures2::default().features(self.core);
        let mut features = features.push_next(&mut self.v11).push_next(&mut self.v12).push_next(&mut self.v13);
        if has_robustness {
            features = features.push_next(&mut self.robustness);
        }
        if has_divisor {
            features = features.push_next(&mut self.divisor);
        }
        features
    }
}

/// The properties of a physical device.
#[derive(Default)]
pub(crate) struct Properties {
    pub core: vk::PhysicalDeviceProperties,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub families: Vec<vk::QueueFamilyProperties>,
    v11: vk::PhysicalDeviceVulkan11Properties<'static>,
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
            ensure!(version >= vk::API_VERSION_1_3, Unavailable, "it has {}, and 1.3 is needed", all.version());
            let chain = vk::PhysicalDeviceProperties2::default().push_next(&mut all.v11).push_next(&mut all.v12);
            instance.get_physical_device_properties2(physical, &mut chain.push_next(&mut all.v13));
            all.memory = instance.get_physical_device_memory_properties(physical);
            all.families = instance.get_physical_device_queue_family_properties(physical);
        }
        Ok(all)
    }

    fn version(&self) -> String {
        let version = self.core.api_version;
        format!("Vulkan {}.{}", vk::api_version_major(version), vk::api_version_minor(version))
    }

    /// The first queue family that does graphics and compute.
    pub fn queue_family(&self) -> Result<u32> {
        let wanted = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let family = self.families.iter().position(|family| family.queue_flags.contains(wanted));
        family.map(|family| family as u32).ok_or_else(|| rhi_core::error!(Unavailable, "it has no graphics queue"))
    }

    pub fn adapter(&self, index: usize) -> AdapterInfo {
        let (name, kind) = name_and_kind(&self.core);
        let text = |text: Result<&CStr, _>| text.unwrap_or_default().to_string_lossy().into_owned();
        let (driver, release) = (text(self.v12.driver_name_as_c_str()), text(self.v12.driver_info_as_c_str()));
        let mut info =
            Candidate::info(Backend::Vulkan, index, name, kind, format!("{}, {driver} {release}", self.version()));
        (info.vendor_id, info.device_id) = (self.core.vendor_id, self.core.device_id);
        info
    }

    pub fn capabilities(&self, index: usize, on: &Enabled, family: u32, has_markers: bool) -> Capabilities {
        Capabilities {
            adapter: self.adapter(index),
            features: self.features(on, family).chain(has_markers.then_some(Feature::DebugMarkers)).collect(),
            limits: self.limits(on),
            maps: true,
            suballocates: true,
            fills: true,
            offsets_indirect_indices: true,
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
            (GraphicsSubgroups, self.v11.subgroup_supported_stages.contains(drawing).into()),
            (Float64, core.shader_float64),
            (Int64, core.shader_int64),
            (Int64Atomics, v12.shader_buffer_int64_atomics & v12.shader_shared_int64_atomics),
            (Float16, v12.shader_float16),
            (Int16, core.shader_int16),
            (Int8, v12.shader_int8),
            (Storage16, v11.storage_buffer16_bit_access & v11.uniform_and_storage_buffer16_bit_access),
            (Storage8, v12.storage_buffer8_bit_access & v12.uniform_and_storage_buffer8_bit_access),
            (Timestamps, self.families[family as usize].timestamp_valid_bits),
            (HostMemory, on.has(ext::external_memory_host::NAME).into()),
            (Tessellation, core.tessellation_shader),
            (GeometryShader, core.geometry_shader),
            (Multiview, v11.multiview),
            (InstanceStepRate, on.divisor.vertex_attribute_instance_rate_divisor),
            (DrawParameters, v11.shader_draw_parameters),
            (DrawIndirectFirstInstance, core.draw_indirect_first_instance),
            (DrawIndirectCount, v12.draw_indirect_count & core.multi_draw_indirect),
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
            (TextureBindingArrays, core.shader_sampled_image_array_dynamic_indexing),
            (Anisotropy, core.sampler_anisotropy),
        ];
        optional.into_iter().filter(|&(_, has)| has != 0).map(|(feature, _)| feature).chain(always)
    }

    fn limits(&self, on: &Enabled) -> Limits {
        let (native, mut limits) = (&self.core.limits, rhi_core::backend::no_limits());
        limits.max_workgroup_count = native.max_compute_work_group_count;
        limits.max_workgroup_size = native.max_compute_work_group_size;
        limits.max_workgroup_invocations = native.max_compute_work_group_invocations;
        limits.max_shared_memory_size = native.max_compute_shared_memory_size.into();
        limits.min_subgroup_size = self.v13.min_subgroup_size;
        limits.max_subgroup_size = self.v13.max_subgroup_size;
        limits.max_buffer_size = self.v13.max_buffer_size.min(self.v11.max_memory_allocation_size);
        limits.max_storage_buffer_range = native.max_storage_buffer_range.into();
        limits.max_uniform_buffer_range = native.max_uniform_buffer_range.into();
        limits.storage_buffer_alignment = native.min_storage_buffer_offset_alignment.max(4) as u32;
        limits.uniform_buffer_alignment = native.min_uniform_buffer_offset_alignment.max(16) as u32;
        limits.max_push_constant_size = native.max_push_constants_size;
        limits.max_binding_sets = native.max_bound_descriptor_sets;
        limits.max_dynamic_uniform_buffers = native.max_descriptor_set_uniform_buffers_dynamic;
        limits.max_dynamic_storage_buffers = native.max_descriptor_set_storage_buffers_dynamic;
        limits.max_uniform_buffers_per_stage = native.max_per_stage_descriptor_uniform_buffers;
        limits.max_storage_buffers_per_stage = native.max_per_stage_descriptor_storage_buffers;
        limits.max_sampled_textures_per_stage = native.max_per_stage_descriptor_sampled_images;
        limits.max_samplers_per_stage = native.max_per_stage_descriptor_samplers;
        limits.max_storage_textures_per_stage = native.max_per_stage_descriptor_storage_images;
        let drawable = native.max_framebuffer_width.min(native.max_framebuffer_height);
        limits.max_texture_size = native.max_image_dimension2_d.min(native.max_image_dimension1_d).min(drawable);
        limits.max_texture_size_3d = native.max_image_dimension3_d.min(drawable);
        limits.max_texture_size_cube = native.max_image_dimension_cube.min(drawable);
        limits.max_texture_layers = native.max_image_array_layers;
        limits.max_anisotropy = if on.core.sampler_anisotropy != 0 { native.max_sampler_anisotropy as u32 } else { 1 };
        limits.max_color_attachments = native.max_color_attachments;
        limits.max_multiview_count = if on.v11.multiview != 0 { self.v11.max_multiview_view_count.min(32) } else { 1 };
        limits.max_vertex_attributes = native.max_vertex_input_attributes;
        limits.max_vertex_buffers = native.max_vertex_input_bindings;
        limits.max_vertex_stride =
            native.max_vertex_input_binding_stride.min(native.max_vertex_input_attribute_offset + 1);
        // Built-ins count against the components too.
        limits.max_varyings = native.max_vertex_output_components.min(native.max_fragment_input_components) / 4 - 2;
        limits.max_patch_size = native.max_tessellation_patch_size;
        limits
    }
}

pub(crate) fn name_and_kind(properties: &vk::PhysicalDeviceProperties) -> (String, AdapterKind) {
    let kind = match properties.device_type {
        vk::PhysicalDeviceType::DISCRETE_GPU => AdapterKind::Discrete,
        vk::PhysicalDeviceType::INTEGRATED_GPU => AdapterKind::Integrated,
        vk::PhysicalDeviceType::VIRTUAL_GPU => AdapterKind::Virtual,
        vk::PhysicalDeviceType::CPU => AdapterKind::Software,
        _ => AdapterKind::Unknown,
    };
    (properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned(), kind)
}

impl crate::driver::Vulkan {
    pub(crate) fn query_format(&self, format: TextureFormat) -> Supported {
        use vk::FormatFeatureFlags as F;
        let (instance, native, core) = (&self.instance.raw, convert::format(format), &self.enabled.core);
        let family_is_on = match format as u32 {
            n if n >= TextureFormat::Astc4x4Unorm as u32 => core.texture_compression_astc_ldr,
            n if n >= TextureFormat::Etc2Rgb8Unorm as u32 => core.texture_compression_etc2,
            n if n >= TextureFormat::Bc1Unorm as u32 => core.texture_compression_bc,
            _ => vk::TRUE,
        };
        // SAFETY: the physical device is of this instance.
        let has =
            unsafe { instance.get_physical_device_format_properties(self.physical, native) }.optimal_tiling_features;
        if family_is_on == 0 || !has.contains(F::SAMPLED_IMAGE | F::TRANSFER_SRC | F::TRANSFER_DST) {
            return Supported::default();
        }
        let optional = [
            (FormatUses::FILTER, F::SAMPLED_IMAGE_FILTER_LINEAR),
            (FormatUses::STORAGE | FormatUses::STORAGE_READ_WRITE, F::STORAGE_IMAGE),
            (FormatUses::RENDER_TARGET, F::COLOR_ATTACHMENT),
            (FormatUses::RENDER_TARGET, F::DEPTH_STENCIL_ATTACHMENT),
            (FormatUses::BLEND, F::COLOR_ATTACHMENT_BLEND),
            (FormatUses::GENERATE_MIPS, F::BLIT_SRC | F::BLIT_DST | F::SAMPLED_IMAGE_FILTER_LINEAR),
        ];
        let uses = optional.into_iter().filter(|&(_, needs)| has.contains(needs)).map(|(uses, _)| uses);
        let uses: FormatUses = uses.chain([FormatUses::SAMPLED | FormatUses::COPY | FormatUses::READBACK]).collect();
        let usage = crate::resource::attachment_usage(format) | vk::ImageUsageFlags::SAMPLED;
        let image = uses.contains(FormatUses::RENDER_TARGET).then(|| {
            self.image_limits(
                &vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D).format(native).usage(usage),
            )
        });
        Supported { uses, sample_counts: image.and_then(Result::ok).map_or(0, |image| image.sample_counts.as_raw()) }
    }
}

pub(crate) const MAPPED_DEVICE_MEMORY: &str = "host-visible device memory";
pub(crate) const COHERENT_READBACK: &str = "coherent readback";

/// The names of all that the backend can do without, for tests to mask.
pub fn optional_parts() -> impl Iterator<Item = &'static str> {
    let extensions = EXTENSIONS.into_iter().filter(|&name| name != ash::khr::swapchain::NAME);
    extensions.filter_map(|name| name.to_str().ok()).chain([MAPPED_DEVICE_MEMORY, COHERENT_READBACK])
}
