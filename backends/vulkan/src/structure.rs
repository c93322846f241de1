//! Creates acceleration structures, and translates the work on them.

use crate::commands::Encoder;
use crate::convert::{self, Context};
use crate::driver::Vulkan;
use ash::vk::{self, BuildAccelerationStructureFlagsKHR as BuildFlags};
use rhi_core::Result;
use rhi_core::backend::{
    BOX_SIZE, Build, GeometrySpec, Objects, Primitives, Span, StructureInput, StructureSizes,
    StructureSpec,
};

/// An input in Vulkan's terms.
struct NativeInput {
    level: vk::AccelerationStructureTypeKHR,
    flags: BuildFlags,
    geometries: Vec<vk::AccelerationStructureGeometryKHR<'static>>,
    /// The primitives of each geometry.
    counts: Vec<u32>,
}

impl NativeInput {
    fn new(input: &StructureInput, address_of: impl Fn(Span) -> u64) -> Self {
        let place = |span| vk::DeviceOrHostAddressConstKHR {
            device_address: address_of(span),
        };
        let mut flags = BuildFlags::PREFER_FAST_TRACE;
        match *input {
            StructureInput::Geometries {
                ref geometries,
                is_updatable,
                is_compactable,
            } => {
                if is_updatable {
                    flags |= BuildFlags::ALLOW_UPDATE;
                }
                if is_compactable {
                    flags |= BuildFlags::ALLOW_COMPACTION;
                }
                Self {
                    level: vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL,
                    flags,
                    geometries: geometries
                        .iter()
                        .map(|spec| geometry(spec, place))
                        .collect(),
                    counts: geometries.iter().map(|spec| spec.count).collect(),
                }
            }
            StructureInput::Instances { start, count } => {
                let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
                    .data(start.map(place).unwrap_or_default());
                let geometry = vk::AccelerationStructureGeometryKHR::default()
                    .geometry_type(vk::GeometryTypeKHR::INSTANCES)
                    .geometry(vk::AccelerationStructureGeometryDataKHR { instances });
                Self {
                    level: vk::AccelerationStructureTypeKHR::TOP_LEVEL,
                    flags,
                    geometries: vec![geometry],
                    counts: vec![count],
                }
            }
        }
    }

    fn info(&self) -> vk::AccelerationStructureBuildGeometryInfoKHR<'_> {
        vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(self.level)
            .flags(self.flags)
            .geometries(&self.geometries)
    }
}

fn geometry(
    spec: &GeometrySpec,
    place: impl Fn(Span) -> vk::DeviceOrHostAddressConstKHR,
) -> vk::AccelerationStructureGeometryKHR<'static> {
    // Otherwise a driver may report one hit twice, and a shader that counts or blends would differ between drivers.
    let flags = if spec.is_opaque {
        vk::GeometryFlagsKHR::OPAQUE
    } else {
        vk::GeometryFlagsKHR::NO_DUPLICATE_ANY_HIT_INVOCATION
    };
    let geometry = vk::AccelerationStructureGeometryKHR::default().flags(flags);
    match spec.primitives {
        Primitives::Triangles {
            vertices,
            stride,
            vertex_count,
            indices,
        } => {
            let mut triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                .vertex_format(vk::Format::R32G32B32_SFLOAT)
                .vertex_data(place(vertices))
                .vertex_stride(stride.into())
                .max_vertex(vertex_count - 1)
                .index_type(vk::IndexType::NONE_KHR);
            if let Some((format, start)) = indices {
                triangles = triangles
                    .index_type(convert::index_type(format))
                    .index_data(place(start));
            }
            geometry
                .geometry_type(vk::GeometryTypeKHR::TRIANGLES)
                .geometry(vk::AccelerationStructureGeometryDataKHR { triangles })
        }
        Primitives::Boxes(start) => {
            let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default()
                .data(place(start))
                .stride(BOX_SIZE);
            geometry
                .geometry_type(vk::GeometryTypeKHR::AABBS)
                .geometry(vk::AccelerationStructureGeometryDataKHR { aabbs })
        }
    }
}

impl Vulkan {
    /// # Safety
    /// The device must have acceleration structures, and the input must be within its limits.
    pub(crate) unsafe fn query_structure_sizes(&self, input: &StructureInput) -> StructureSizes {
        // Addresses are ignored here.
        let input = NativeInput::new(input, |_| 0);
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
        // SAFETY: there is a count for each geometry.
        unsafe {
            self.khr_structures.get_acceleration_structure_build_sizes(
                on_device,
                &input.info(),
                &input.counts,
                &mut sizes,
            )
        };
        StructureSizes {
            structure: sizes.acceleration_structure_size,
            build_scratch: sizes.build_scratch_size,
            update_scratch: sizes.update_scratch_size,
        }
    }

    /// Creates a structure, and gives its address.
    ///
    /// # Safety
    /// The device must have acceleration structures, and the bytes must be aligned and inside their buffer.
    pub(crate) unsafe fn new_structure(
        &self,
        spec: &StructureSpec,
        objects: &Objects<Self>,
    ) -> Result<(vk::AccelerationStructureKHR, u64)> {
        let level = if spec.is_top_level {
            vk::AccelerationStructureTypeKHR::TOP_LEVEL
        } else {
            vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL
        };
        let info = vk::AccelerationStructureCreateInfoKHR::default()
            .ty(level)
            .buffer(objects[spec.start.buffer].raw)
            .offset(spec.start.offset)
            .size(spec.size);
        // SAFETY: every buffer of such a device can hold structures.
        let raw = unsafe {
            self.khr_structures
                .create_acceleration_structure(&info, None)
        }
        .context("make an acceleration structure")?;
        let info =
            vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(raw);
        // SAFETY: the structure was just made, in a buffer that has memory.
        Ok((raw, unsafe {
            self.khr_structures
                .get_acceleration_structure_device_address(&info)
        }))
    }
}

impl Encoder<'_> {
    /// # Safety
    /// The build must be [valid work](Encoder#valid-work), and no render pass may be open.
    pub(crate) unsafe fn build(&self, build: &Build) {
        let functions = &self.vulkan.khr_structures;
        let objects = self.objects;
        // SAFETY: a device with structures has addresses, and their inputs have that usage.
        let address_of =
            |span: Span| unsafe { self.vulkan.address_of(&objects[span.buffer]) } + span.offset;
        match *build {
            Build::FromInput {
                structure,
                ref input,
                is_update,
                scratch,
                ..
            } => {
                let input = NativeInput::new(input, address_of);
                let mut info = input
                    .info()
                    .dst_acceleration_structure(objects[structure])
                    .scratch_data(vk::DeviceOrHostAddressKHR {
                        device_address: address_of(scratch),
                    });
                if is_update {
                    info = info
                        .mode(vk::BuildAccelerationStructureModeKHR::UPDATE)
                        .src_acceleration_structure(objects[structure]);
                }
                let range_of = |&count: &u32| {
                    vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count)
                };
                let ranges = Vec::from_iter(input.counts.iter().map(range_of));
                // SAFETY: the structure and the scratch memory have the sizes that this input needs.
                unsafe {
                    functions.cmd_build_acceleration_structures(
                        self.command_buffer,
                        &[info],
                        &[&ranges],
                    )
                };
            }
            Build::Measure { structure, queries } => {
                let ty = vk::QueryType::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR;
                let pool = objects[queries].raw;
                // SAFETY: the structure was built to be compacted, and the query has not been written.
                unsafe {
                    functions.cmd_write_acceleration_structures_properties(
                        self.command_buffer,
                        &[objects[structure]],
                        ty,
                        pool,
                        0,
                    )
                };
            }
            Build::Compact { from, to } => {
                let info = vk::CopyAccelerationStructureInfoKHR::default()
                    .src(objects[from])
                    .dst(objects[to])
                    .mode(vk::CopyAccelerationStructureModeKHR::COMPACT);
                // SAFETY: the destination has the size that was measured.
                unsafe { functions.cmd_copy_acceleration_structure(self.command_buffer, &info) };
            }
        }
    }
}
