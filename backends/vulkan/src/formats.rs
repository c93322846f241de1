//! Translates texture formats, and finds out what a device can do with each.

use crate::convert;
use crate::driver::Vulkan;
use ash::vk::{self, FormatFeatureFlags};
use rhi_core::backend::{Compression, Supported};
use rhi_core::{FormatUses, TextureFormat};

/// Returns Vulkan's name for a texture format.
pub(crate) fn texture_format(format: TextureFormat) -> vk::Format {
    // Vulkan numbers the ASTC and the ETC2 formats in the same order as `TextureFormat` does.
    let count_from = |our_first: TextureFormat, vulkan_first: vk::Format| {
        let position = format as i32 - our_first as i32;
        vk::Format::from_raw(vulkan_first.as_raw() + position)
    };
    match format {
        TextureFormat::R8Unorm => vk::Format::R8_UNORM,
        TextureFormat::R8Snorm => vk::Format::R8_SNORM,
        TextureFormat::R8Uint => vk::Format::R8_UINT,
        TextureFormat::R8Sint => vk::Format::R8_SINT,
        TextureFormat::Rg8Unorm => vk::Format::R8G8_UNORM,
        TextureFormat::Rg8Snorm => vk::Format::R8G8_SNORM,
        TextureFormat::Rg8Uint => vk::Format::R8G8_UINT,
        TextureFormat::Rg8Sint => vk::Format::R8G8_SINT,
        TextureFormat::Rgba8Unorm => vk::Format::R8G8B8A8_UNORM,
        TextureFormat::Rgba8Snorm => vk::Format::R8G8B8A8_SNORM,
        TextureFormat::Rgba8Uint => vk::Format::R8G8B8A8_UINT,
        TextureFormat::Rgba8Sint => vk::Format::R8G8B8A8_SINT,
        TextureFormat::R16Unorm => vk::Format::R16_UNORM,
        TextureFormat::R16Uint => vk::Format::R16_UINT,
        TextureFormat::R16Sint => vk::Format::R16_SINT,
        TextureFormat::R16Float => vk::Format::R16_SFLOAT,
        TextureFormat::Rg16Unorm => vk::Format::R16G16_UNORM,
        TextureFormat::Rg16Uint => vk::Format::R16G16_UINT,
        TextureFormat::Rg16Sint => vk::Format::R16G16_SINT,
        TextureFormat::Rg16Float => vk::Format::R16G16_SFLOAT,
        TextureFormat::Rgba16Unorm => vk::Format::R16G16B16A16_UNORM,
        TextureFormat::Rgba16Uint => vk::Format::R16G16B16A16_UINT,
        TextureFormat::Rgba16Sint => vk::Format::R16G16B16A16_SINT,
        TextureFormat::Rgba16Float => vk::Format::R16G16B16A16_SFLOAT,
        TextureFormat::R32Uint => vk::Format::R32_UINT,
        TextureFormat::R32Sint => vk::Format::R32_SINT,
        TextureFormat::R32Float => vk::Format::R32_SFLOAT,
        TextureFormat::Rg32Uint => vk::Format::R32G32_UINT,
        TextureFormat::Rg32Sint => vk::Format::R32G32_SINT,
        TextureFormat::Rg32Float => vk::Format::R32G32_SFLOAT,
        TextureFormat::Rgba32Uint => vk::Format::R32G32B32A32_UINT,
        TextureFormat::Rgba32Sint => vk::Format::R32G32B32A32_SINT,
        TextureFormat::Rgba32Float => vk::Format::R32G32B32A32_SFLOAT,
        TextureFormat::Rgba8Srgb => vk::Format::R8G8B8A8_SRGB,
        TextureFormat::Bgra8Unorm => vk::Format::B8G8R8A8_UNORM,
        TextureFormat::Bgra8Srgb => vk::Format::B8G8R8A8_SRGB,
        TextureFormat::Rgb10A2Unorm => vk::Format::A2B10G10R10_UNORM_PACK32,
        TextureFormat::Rg11B10Float => vk::Format::B10G11R11_UFLOAT_PACK32,
        TextureFormat::Depth16 => vk::Format::D16_UNORM,
        TextureFormat::Depth24 => vk::Format::X8_D24_UNORM_PACK32,
        TextureFormat::Depth24Stencil8 => vk::Format::D24_UNORM_S8_UINT,
        TextureFormat::Depth32Float => vk::Format::D32_SFLOAT,
        TextureFormat::Depth32FloatStencil8 => vk::Format::D32_SFLOAT_S8_UINT,
        TextureFormat::Bc1Unorm => vk::Format::BC1_RGBA_UNORM_BLOCK,
        TextureFormat::Bc1Srgb => vk::Format::BC1_RGBA_SRGB_BLOCK,
        TextureFormat::Bc2Unorm => vk::Format::BC2_UNORM_BLOCK,
        TextureFormat::Bc2Srgb => vk::Format::BC2_SRGB_BLOCK,
        TextureFormat::Bc3Unorm => vk::Format::BC3_UNORM_BLOCK,
        TextureFormat::Bc3Srgb => vk::Format::BC3_SRGB_BLOCK,
        TextureFormat::Bc4Unorm => vk::Format::BC4_UNORM_BLOCK,
        TextureFormat::Bc5Unorm => vk::Format::BC5_UNORM_BLOCK,
        TextureFormat::Bc6hUfloat => vk::Format::BC6H_UFLOAT_BLOCK,
        TextureFormat::Bc7Unorm => vk::Format::BC7_UNORM_BLOCK,
        TextureFormat::Bc7Srgb => vk::Format::BC7_SRGB_BLOCK,
        TextureFormat::Bc4Snorm => vk::Format::BC4_SNORM_BLOCK,
        TextureFormat::Bc5Snorm => vk::Format::BC5_SNORM_BLOCK,
        TextureFormat::Bc6hFloat => vk::Format::BC6H_SFLOAT_BLOCK,
        TextureFormat::EacR11Unorm => vk::Format::EAC_R11_UNORM_BLOCK,
        TextureFormat::EacR11Snorm => vk::Format::EAC_R11_SNORM_BLOCK,
        TextureFormat::EacRg11Unorm => vk::Format::EAC_R11G11_UNORM_BLOCK,
        TextureFormat::EacRg11Snorm => vk::Format::EAC_R11G11_SNORM_BLOCK,
        TextureFormat::Rgb9E5Float => vk::Format::E5B9G9R9_UFLOAT_PACK32,
        _ if Compression::of(format) == Some(Compression::Astc) => count_from(
            TextureFormat::Astc4x4Unorm,
            vk::Format::ASTC_4X4_UNORM_BLOCK,
        ),
        _ => count_from(
            TextureFormat::Etc2Rgb8Unorm,
            vk::Format::ETC2_R8G8B8_UNORM_BLOCK,
        ),
    }
}

impl Vulkan {
    /// Asks the device what it can do with a format.
    pub(crate) fn query_format(&self, format: TextureFormat) -> Supported {
        // SAFETY: the physical device belongs to this instance.
        let properties = unsafe {
            self.instance
                .raw
                .get_physical_device_format_properties(self.physical_device, texture_format(format))
        };
        let features = properties.optimal_tiling_features;
        // The core takes for granted that every texture can be sampled and copied.
        let required = FormatFeatureFlags::SAMPLED_IMAGE
            | FormatFeatureFlags::TRANSFER_SRC
            | FormatFeatureFlags::TRANSFER_DST;
        if self.lacks_compression_of(format) || !features.contains(required) {
            return Supported::default();
        }

        let uses = format_uses(features);
        let sample_counts = if uses.contains(FormatUses::RENDER_TARGET) {
            self.render_target_sample_counts(format)
        } else {
            vk::SampleCountFlags::empty()
        };
        Supported {
            uses,
            sample_counts: sample_counts.as_raw(),
        }
    }

    /// Returns whether a format is compressed in a way whose feature is not enabled.
    fn lacks_compression_of(&self, format: TextureFormat) -> bool {
        let features = &self.features.core;
        let flag = match Compression::of(format) {
            Some(Compression::Astc) => features.texture_compression_astc_ldr,
            Some(Compression::Etc2) => features.texture_compression_etc2,
            Some(Compression::Bc) => features.texture_compression_bc,
            None => vk::TRUE,
        };
        flag == vk::FALSE
    }

    fn render_target_sample_counts(&self, format: TextureFormat) -> vk::SampleCountFlags {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(texture_format(format))
            .usage(convert::attachment_usage(format) | vk::ImageUsageFlags::SAMPLED);
        match self.image_limits(&info) {
            Ok(limits) => limits.sample_counts,
            Err(_) => vk::SampleCountFlags::empty(),
        }
    }
}

/// Returns the uses of a format that can be sampled and copied, and that has these features.
fn format_uses(features: FormatFeatureFlags) -> FormatUses {
    let mut uses = FormatUses::SAMPLED | FormatUses::COPY | FormatUses::READBACK;
    if features.contains(FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR) {
        uses |= FormatUses::FILTER;
        // Mip levels are generated by blits with a linear filter.
        if features.contains(FormatFeatureFlags::BLIT_SRC | FormatFeatureFlags::BLIT_DST) {
            uses |= FormatUses::GENERATE_MIPS;
        }
    }
    if features.contains(FormatFeatureFlags::STORAGE_IMAGE) {
        uses |= FormatUses::STORAGE | FormatUses::STORAGE_READ_WRITE;
    }
    if features.intersects(
        FormatFeatureFlags::COLOR_ATTACHMENT | FormatFeatureFlags::DEPTH_STENCIL_ATTACHMENT,
    ) {
        uses |= FormatUses::RENDER_TARGET;
    }
    if features.contains(FormatFeatureFlags::COLOR_ATTACHMENT_BLEND) {
        uses |= FormatUses::BLEND;
    }
    uses
}
