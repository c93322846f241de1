//! Converts the core's types to Vulkan's, and Vulkan's errors to the core's.

use ash::vk;
use rhi_core::backend::{
    Aspect, BindingType, Channel, LayoutEntry, NO_SWIZZLE, Packing, Stages, VertexInfo,
    ViewportState,
};
use rhi_core::{
    AddressMode, BlendFactor, BlendOp, BorderColor, CompareOp, CullMode, Error, ErrorKind, Filter,
    FrontFace, IndexFormat, Rect, Result, Stage, StencilOp, Swizzle, TextureFormat, TextureKind,
    Topology,
};
use std::ffi::CString;

/// Turns the result of a Vulkan call into rhi's kind of result.
pub(crate) trait Context<T> {
    /// Gives an error the message "Vulkan could not `action`", followed by Vulkan's code.
    fn context(self, action: &str) -> Result<T>;
}

impl<T> Context<T> for Result<T, vk::Result> {
    fn context(self, action: &str) -> Result<T> {
        self.map_err(|code| {
            let mut message = format!("Vulkan could not {action}: {code:?}");
            if code == vk::Result::ERROR_NATIVE_WINDOW_IN_USE_KHR {
                message += "; the window has a swapchain already, so drop that swapchain first";
            }
            Error::new(error_kind(code), message)
        })
    }
}

fn error_kind(code: vk::Result) -> ErrorKind {
    match code {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY
        | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
        | vk::Result::ERROR_TOO_MANY_OBJECTS => ErrorKind::OutOfMemory,
        vk::Result::ERROR_INVALID_EXTERNAL_HANDLE => ErrorKind::InvalidInput,
        vk::Result::ERROR_DEVICE_LOST => ErrorKind::DeviceLost,
        vk::Result::ERROR_SURFACE_LOST_KHR | vk::Result::ERROR_NATIVE_WINDOW_IN_USE_KHR => {
            ErrorKind::SurfaceLost
        }
        vk::Result::ERROR_FORMAT_NOT_SUPPORTED => ErrorKind::Unsupported,
        vk::Result::ERROR_INCOMPATIBLE_DRIVER | vk::Result::ERROR_INITIALIZATION_FAILED => {
            ErrorKind::Unavailable
        }
        _ => ErrorKind::Driver,
    }
}

/// Converts a label to a C string. A NUL would end it early, so each is replaced.
pub(crate) fn c_string(label: &str) -> CString {
    CString::new(label.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// Returns Vulkan's name for the format of a vertex attribute.
///
/// Formats that differ only in their channel type have consecutive numbers, in the order UNORM,
/// SNORM, USCALED, SSCALED, UINT, SINT, SFLOAT. Every width has UINT, so this counts from there.
pub(crate) fn vertex_format(info: VertexInfo) -> vk::Format {
    let uint_format = match (info.bits, info.components) {
        _ if info.packing == Packing::Bgra => vk::Format::B8G8R8A8_UINT,
        _ if info.packing == Packing::TenBits => vk::Format::A2B10G10R10_UINT_PACK32,
        (8, 1) => vk::Format::R8_UINT,
        (8, 2) => vk::Format::R8G8_UINT,
        (8, 3) => vk::Format::R8G8B8_UINT,
        (8, _) => vk::Format::R8G8B8A8_UINT,
        (16, 1) => vk::Format::R16_UINT,
        (16, 2) => vk::Format::R16G16_UINT,
        (16, 3) => vk::Format::R16G16B16_UINT,
        (16, _) => vk::Format::R16G16B16A16_UINT,
        (_, 1) => vk::Format::R32_UINT,
        (_, 2) => vk::Format::R32G32_UINT,
        (_, 3) => vk::Format::R32G32B32_UINT,
        (_, _) => vk::Format::R32G32B32A32_UINT,
    };
    let distance_from_uint = match info.channel {
        Channel::Snorm => -3,
        Channel::Uint => 0,
        Channel::Sint => 1,
        Channel::Float => 2,
        // This leaves UNORM.
        _ => -4,
    };
    vk::Format::from_raw(uint_format.as_raw() + distance_from_uint)
}

pub(crate) fn index_type(format: IndexFormat) -> vk::IndexType {
    if format == IndexFormat::Uint16 {
        vk::IndexType::UINT16
    } else {
        vk::IndexType::UINT32
    }
}

/// Returns every aspect that a format has.
pub(crate) fn format_aspects(format: TextureFormat) -> vk::ImageAspectFlags {
    if !format.has_depth() {
        vk::ImageAspectFlags::COLOR
    } else if format.has_stencil() {
        vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL
    } else {
        vk::ImageAspectFlags::DEPTH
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

/// Returns the layout in which an image of this format is drawn to.
pub(crate) fn attachment_layout(format: TextureFormat) -> vk::ImageLayout {
    if format.has_depth() {
        vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL
    } else {
        vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL
    }
}

/// Returns the usage that an image of this format needs in order to be drawn to.
pub(crate) fn attachment_usage(format: TextureFormat) -> vk::ImageUsageFlags {
    if format.has_depth() {
        vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT
    } else {
        vk::ImageUsageFlags::COLOR_ATTACHMENT
    }
}

pub(crate) fn filter(filter: Filter) -> vk::Filter {
    if filter == Filter::Linear {
        vk::Filter::LINEAR
    } else {
        vk::Filter::NEAREST
    }
}

pub(crate) fn mipmap_mode(filter: Filter) -> vk::SamplerMipmapMode {
    if filter == Filter::Linear {
        vk::SamplerMipmapMode::LINEAR
    } else {
        vk::SamplerMipmapMode::NEAREST
    }
}

pub(crate) fn address_mode(mode: AddressMode) -> vk::SamplerAddressMode {
    match mode {
        AddressMode::Repeat => vk::SamplerAddressMode::REPEAT,
        AddressMode::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
        AddressMode::ClampToBorder => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        _ => vk::SamplerAddressMode::CLAMP_TO_EDGE,
    }
}

pub(crate) fn border_color(color: BorderColor) -> vk::BorderColor {
    match color {
        BorderColor::OpaqueBlack => vk::BorderColor::FLOAT_OPAQUE_BLACK,
        BorderColor::OpaqueWhite => vk::BorderColor::FLOAT_OPAQUE_WHITE,
        _ => vk::BorderColor::FLOAT_TRANSPARENT_BLACK,
    }
}

pub(crate) fn swizzle(sources: [Swizzle; 4]) -> vk::ComponentMapping {
    if sources == NO_SWIZZLE {
        return vk::ComponentMapping::default();
    }
    let [r, g, b, a] = sources.map(|source| match source {
        Swizzle::R => vk::ComponentSwizzle::R,
        Swizzle::G => vk::ComponentSwizzle::G,
        Swizzle::B => vk::ComponentSwizzle::B,
        Swizzle::A => vk::ComponentSwizzle::A,
        Swizzle::Zero => vk::ComponentSwizzle::ZERO,
        _ => vk::ComponentSwizzle::ONE,
    });
    vk::ComponentMapping { r, g, b, a }
}

// The core numbers comparisons, stencil operations, blend factors and blend operations exactly as
// Vulkan does, so the next four conversions are casts.

pub(crate) fn compare_op(op: CompareOp) -> vk::CompareOp {
    vk::CompareOp::from_raw(op as i32)
}

pub(crate) fn stencil_op(op: StencilOp) -> vk::StencilOp {
    vk::StencilOp::from_raw(op as i32)
}

pub(crate) fn blend_factor(factor: BlendFactor) -> vk::BlendFactor {
    vk::BlendFactor::from_raw(factor as i32)
}

pub(crate) fn blend_op(op: BlendOp) -> vk::BlendOp {
    vk::BlendOp::from_raw(op as i32)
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

pub(crate) fn cull_mode(mode: CullMode) -> vk::CullModeFlags {
    match mode {
        CullMode::Front => vk::CullModeFlags::FRONT,
        CullMode::Back => vk::CullModeFlags::BACK,
        _ => vk::CullModeFlags::NONE,
    }
}

pub(crate) fn front_face(face: FrontFace) -> vk::FrontFace {
    match face {
        FrontFace::Clockwise => vk::FrontFace::CLOCKWISE,
        _ => vk::FrontFace::COUNTER_CLOCKWISE,
    }
}

/// Returns the layout for sampling, which also allows a read-only depth attachment. `READ_ONLY_OPTIMAL` means the same,
/// but old validation layers do not know that in secondary command buffers.
pub(crate) fn read_only_layout(format: TextureFormat) -> vk::ImageLayout {
    if format.has_depth() {
        vk::ImageLayout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
    } else {
        vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL
    }
}

/// Returns a viewport whose height is negative, which makes Y point up in clip space.
pub(crate) fn viewport(state: ViewportState) -> vk::Viewport {
    let ViewportState {
        rect,
        min_depth,
        max_depth,
    } = state;
    let height = rect.height as f32;
    vk::Viewport {
        x: rect.x as f32,
        y: rect.y as f32 + height,
        width: rect.width as f32,
        height: -height,
        min_depth,
        max_depth,
    }
}

pub(crate) fn rect(rect: Rect) -> vk::Rect2D {
    vk::Rect2D {
        offset: vk::Offset2D {
            x: rect.x,
            y: rect.y,
        },
        extent: extent_2d([rect.width, rect.height]),
    }
}

pub(crate) fn extent_2d([width, height]: [u32; 2]) -> vk::Extent2D {
    vk::Extent2D { width, height }
}

pub(crate) fn extent_3d([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D {
        width,
        height,
        depth,
    }
}

/// Returns the flag of a stage. The core numbers stages in the order of Vulkan's bits.
pub(crate) fn shader_stage(stage: Stage) -> vk::ShaderStageFlags {
    vk::ShaderStageFlags::from_raw(1 << stage as u32)
}

pub(crate) fn shader_stages(stages: Stages) -> vk::ShaderStageFlags {
    let mut flags = vk::ShaderStageFlags::empty();
    for stage in stages.iter() {
        flags |= shader_stage(stage);
    }
    flags
}

pub(crate) fn descriptor_type(entry: &LayoutEntry) -> vk::DescriptorType {
    match entry.ty {
        BindingType::UniformBuffer if entry.dynamic => vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
        BindingType::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
        BindingType::StorageBuffer if entry.dynamic => vk::DescriptorType::STORAGE_BUFFER_DYNAMIC,
        BindingType::Structure => vk::DescriptorType::ACCELERATION_STRUCTURE_KHR,
        BindingType::StorageBuffer | BindingType::Table(_) => vk::DescriptorType::STORAGE_BUFFER,
        BindingType::SampledTexture(_) => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        BindingType::Texture(_) => vk::DescriptorType::SAMPLED_IMAGE,
        BindingType::StorageTexture(_) => vk::DescriptorType::STORAGE_IMAGE,
        BindingType::Sampler => vk::DescriptorType::SAMPLER,
        BindingType::BufferTexture(_) => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        BindingType::StorageBufferTexture(_) => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
    }
}
