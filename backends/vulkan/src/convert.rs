//! From the core's types to Vulkan's, and from Vulkan's errors to ours.

use ash::vk::{self, AccessFlags2 as A, PipelineStageFlags2 as S};
use rhi_core::backend::{Access, Aspect, BindingType, Channel, LayoutEntry, Stages, VertexInfo};
use rhi_core::*;
use std::ffi::CString;

/// Turns a Vulkan result into ours.
pub(crate) trait Check<T> {
    /// `doing` completes "could not".
    fn check(self, doing: &str) -> Result<T>;
}

impl<T> Check<T> for Result<T, vk::Result> {
    fn check(self, doing: &str) -> Result<T> {
        use vk::Result as R;
        self.map_err(|code| {
            let kind = match code {
                R::ERROR_OUT_OF_HOST_MEMORY
                | R::ERROR_OUT_OF_DEVICE_MEMORY
                | R::ERROR_TOO_MANY_OBJECTS => ErrorKind::OutOfMemory,
                R::ERROR_DEVICE_LOST => ErrorKind::DeviceLost,
                R::ERROR_SURFACE_LOST_KHR => ErrorKind::SurfaceLost,
                R::ERROR_FORMAT_NOT_SUPPORTED => ErrorKind::Unsupported,
                R::ERROR_INCOMPATIBLE_DRIVER | R::ERROR_INITIALIZATION_FAILED => {
                    ErrorKind::Unavailable
                }
                _ => ErrorKind::Driver,
            };
            Error::new(kind, format!("Vulkan could not {doing}: {code:?}"))
        })
    }
}

/// A label as a C string, in which a NUL would end it early.
pub(crate) fn c_string(label: &str) -> CString {
    CString::new(label.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// Vulkan numbers the formats of each width in a grid, by components and then by channel.
pub(crate) fn vertex_format(
    VertexInfo {
        channel,
        bits,
        components,
    }: VertexInfo,
) -> vk::Format {
    use vk::Format as F;
    let row = match bits {
        8 => [
            F::R8_UNORM,
            F::R8G8_UNORM,
            F::R8G8B8_UNORM,
            F::R8G8B8A8_UNORM,
        ],
        16 => [
            F::R16_UNORM,
            F::R16G16_UNORM,
            F::R16G16B16_UNORM,
            F::R16G16B16A16_UNORM,
        ],
        _ => [
            F::R32_UINT,
            F::R32G32_UINT,
            F::R32G32B32_UINT,
            F::R32G32B32A32_UINT,
        ],
    };
    let column = match channel {
        Channel::Snorm => 1,
        Channel::Uint => 4,
        Channel::Sint => 5,
        Channel::Float => 6,
        _ => 0,
    };
    F::from_raw(row[components as usize - 1].as_raw() + column - if bits == 32 { 4 } else { 0 })
}

pub(crate) fn aspects(format: TextureFormat) -> vk::ImageAspectFlags {
    match (format.has_depth(), format.has_stencil()) {
        (true, true) => vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL,
        (true, false) => vk::ImageAspectFlags::DEPTH,
        _ => vk::ImageAspectFlags::COLOR,
    }
}

pub(crate) fn aspect(aspect: Aspect) -> vk::ImageAspectFlags {
    match aspect {
        Aspect::Color => vk::ImageAspectFlags::COLOR,
        Aspect::Depth => vk::ImageAspectFlags::DEPTH,
        Aspect::Stencil => vk::ImageAspectFlags::STENCIL,
    }
}

pub(crate) fn view_type(kind: TextureKind) -> vk::ImageViewType {
    match kind {
        TextureKind::D1 => vk::ImageViewType::TYPE_1D,
        TextureKind::D1Array => vk::ImageViewType::TYPE_1D_ARRAY,
        TextureKind::D2Array => vk::ImageViewType::TYPE_2D_ARRAY,
        TextureKind::D3 => vk::ImageViewType::TYPE_3D,
        TextureKind::Cube => vk::ImageViewType::CUBE,
        TextureKind::CubeArray => vk::ImageViewType::CUBE_ARRAY,
        _ => vk::ImageViewType::TYPE_2D,
    }
}

/// Our comparisons, stencil operations and blending are numbered as Vulkan's are.
pub(crate) fn compare_op(op: CompareOp) -> vk::CompareOp {
    vk::CompareOp::from_raw(op as i32)
}

pub(crate) fn stencil_op(op: StencilOp) -> vk::StencilOp {
    vk::StencilOp::from_raw(op as i32)
}

pub(crate) fn equation(
    (from, to, op): (BlendFactor, BlendFactor, BlendOp),
) -> (vk::BlendFactor, vk::BlendFactor, vk::BlendOp) {
    (
        vk::BlendFactor::from_raw(from as i32),
        vk::BlendFactor::from_raw(to as i32),
        vk::BlendOp::from_raw(op as i32),
    )
}

pub(crate) fn topology(topology: Topology) -> vk::PrimitiveTopology {
    match topology {
        Topology::Points => vk::PrimitiveTopology::POINT_LIST,
        Topology::Lines => vk::PrimitiveTopology::LINE_LIST,
        Topology::LineStrip => vk::PrimitiveTopology::LINE_STRIP,
        Topology::TriangleStrip => vk::PrimitiveTopology::TRIANGLE_STRIP,
        Topology::TriangleFan => vk::PrimitiveTopology::TRIANGLE_FAN,
        Topology::Patches(_) => vk::PrimitiveTopology::PATCH_LIST,
        _ => vk::PrimitiveTopology::TRIANGLE_LIST,
    }
}

pub(crate) fn stage(stage: Stage) -> vk::ShaderStageFlags {
    vk::ShaderStageFlags::from_raw(1 << stage as u32)
}

pub(crate) fn stages(stages: Stages) -> vk::ShaderStageFlags {
    stages
        .iter()
        .map(stage)
        .fold(vk::ShaderStageFlags::empty(), |all, one| all | one)
}

pub(crate) fn descriptor_type(entry: &LayoutEntry) -> vk::DescriptorType {
    match entry.ty {
        BindingType::UniformBuffer if entry.dynamic => vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
        BindingType::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
        BindingType::StorageBuffer if entry.dynamic => vk::DescriptorType::STORAGE_BUFFER_DYNAMIC,
        BindingType::StorageBuffer => vk::DescriptorType::STORAGE_BUFFER,
        BindingType::SampledTexture(_) => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        BindingType::Texture(_) => vk::DescriptorType::SAMPLED_IMAGE,
        BindingType::StorageTexture(_) => vk::DescriptorType::STORAGE_IMAGE,
        BindingType::Sampler => vk::DescriptorType::SAMPLER,
    }
}

/// The stages and the memory accesses of some work.
pub(crate) fn scope(accesses: Access) -> (S, A) {
    let (compute, graphics) = (
        S::COMPUTE_SHADER,
        S::PRE_RASTERIZATION_SHADERS | S::FRAGMENT_SHADER,
    );
    let storage = A::SHADER_STORAGE_READ | A::SHADER_STORAGE_WRITE;
    let color = A::COLOR_ATTACHMENT_READ | A::COLOR_ATTACHMENT_WRITE;
    let one = |access| match access {
        Access::INDIRECT => (S::DRAW_INDIRECT, A::INDIRECT_COMMAND_READ),
        Access::INDEX => (S::INDEX_INPUT, A::INDEX_READ),
        Access::VERTEX => (S::VERTEX_ATTRIBUTE_INPUT, A::VERTEX_ATTRIBUTE_READ),
        Access::COMPUTE_UNIFORM => (compute, A::UNIFORM_READ),
        Access::COMPUTE_SAMPLED | Access::COMPUTE_READ => (compute, A::SHADER_READ),
        Access::COMPUTE_WRITE => (compute, storage),
        Access::GRAPHICS_UNIFORM => (graphics, A::UNIFORM_READ),
        Access::GRAPHICS_SAMPLED | Access::GRAPHICS_READ => (graphics, A::SHADER_READ),
        Access::GRAPHICS_WRITE => (graphics, storage),
        Access::COPY_READ => (S::ALL_TRANSFER, A::TRANSFER_READ),
        Access::COPY_WRITE => (S::ALL_TRANSFER, A::TRANSFER_WRITE),
        Access::COLOR => (S::COLOR_ATTACHMENT_OUTPUT, color),
        // A depth resolve counts as colour output.
        Access::DEPTH => (
            S::EARLY_FRAGMENT_TESTS | S::LATE_FRAGMENT_TESTS | S::COLOR_ATTACHMENT_OUTPUT,
            A::DEPTH_STENCIL_ATTACHMENT_READ | A::DEPTH_STENCIL_ATTACHMENT_WRITE | color,
        ),
        Access::HOST_READ => (S::HOST, A::HOST_READ),
        Access::PRESENT => (S::ALL_COMMANDS, A::NONE),
        _ => (S::ALL_COMMANDS, A::MEMORY_READ | A::MEMORY_WRITE),
    };
    accesses
        .iter()
        .map(one)
        .fold((S::NONE, A::NONE), |all, (stages, access)| {
            (all.0 | stages, all.1 | access)
        })
}
