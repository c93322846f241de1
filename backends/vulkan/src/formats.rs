//! Texture formats, and what a device can do with each.

use crate::driver::Vulkan;
use ash::vk;
use rhi_core::backend::Supported;
use rhi_core::{FormatUses, Result, TextureFormat};

pub(crate) fn native(format: TextureFormat) -> vk::Format {
    let counted_from = |ours: TextureFormat, theirs: vk::Format| {
        vk::Format::from_raw(theirs.as_raw() + format as i32 - ours as i32)
    };
    macro_rules! table {
        ($($ours:ident $theirs:ident)*) => {
            match format {
                $(TextureFormat::$ours => vk::Format::$theirs,)*
                // Vulkan numbers each of these families in our order.
                _ if format as i32 >= TextureFormat::Astc4x4Unorm as i32 => {
                    counted_from(TextureFormat::Astc4x4Unorm, vk::Format::ASTC_4X4_UNORM_BLOCK)
                }
                _ => counted_from(TextureFormat::Etc2Rgb8Unorm, vk::Format::ETC2_R8G8B8_UNORM_BLOCK),
            }
        };
    }
    table! {
        R8Unorm R8_UNORM  R8Snorm R8_SNORM  R8Uint R8_UINT  R8Sint R8_SINT
        Rg8Unorm R8G8_UNORM  Rg8Snorm R8G8_SNORM  Rg8Uint R8G8_UINT  Rg8Sint R8G8_SINT
        Rgba8Unorm R8G8B8A8_UNORM  Rgba8Snorm R8G8B8A8_SNORM  Rgba8Uint R8G8B8A8_UINT  Rgba8Sint R8G8B8A8_SINT
        R16Unorm R16_UNORM  R16Uint R16_UINT  R16Sint R16_SINT  R16Float R16_SFLOAT
        Rg16Unorm R16G16_UNORM  Rg16Uint R16G16_UINT  Rg16Sint R16G16_SINT  Rg16Float R16G16_SFLOAT
        Rgba16Unorm R16G16B16A16_UNORM  Rgba16Uint R16G16B16A16_UINT  Rgba16Sint R16G16B16A16_SINT
        Rgba16Float R16G16B16A16_SFLOAT
        R32Uint R32_UINT  R32Sint R32_SINT  R32Float R32_SFLOAT
        Rg32Uint R32G32_UINT  Rg32Sint R32G32_SINT  Rg32Float R32G32_SFLOAT
        Rgba32Uint R32G32B32A32_UINT  Rgba32Sint R32G32B32A32_SINT  Rgba32Float R32G32B32A32_SFLOAT
        Rgba8Srgb R8G8B8A8_SRGB  Bgra8Unorm B8G8R8A8_UNORM  Bgra8Srgb B8G8R8A8_SRGB
        Rgb10A2Unorm A2B10G10R10_UNORM_PACK32  Rg11B10Float B10G11R11_UFLOAT_PACK32
        Depth16 D16_UNORM  Depth24 X8_D24_UNORM_PACK32  Depth24Stencil8 D24_UNORM_S8_UINT
        Depth32Float D32_SFLOAT  Depth32FloatStencil8 D32_SFLOAT_S8_UINT
        Bc1Unorm BC1_RGBA_UNORM_BLOCK  Bc1Srgb BC1_RGBA_SRGB_BLOCK  Bc2Unorm BC2_UNORM_BLOCK  Bc2Srgb BC2_SRGB_BLOCK
        Bc3Unorm BC3_UNORM_BLOCK  Bc3Srgb BC3_SRGB_BLOCK  Bc4Unorm BC4_UNORM_BLOCK  Bc5Unorm BC5_UNORM_BLOCK
        Bc6hUfloat BC6H_UFLOAT_BLOCK  Bc7Unorm BC7_UNORM_BLOCK  Bc7Srgb BC7_SRGB_BLOCK
    }
}

impl Vulkan {
    pub(crate) fn query_format(&self, format: TextureFormat) -> Supported {
        use vk::FormatFeatureFlags as F;
        let (instance, native, core) = (&self.instance.raw, native(format), &self.enabled.core);
        let family_is_on = match format as u32 {
            n if n >= TextureFormat::Astc4x4Unorm as u32 => core.texture_compression_astc_ldr,
            n if n >= TextureFormat::Etc2Rgb8Unorm as u32 => core.texture_compression_etc2,
            n if n >= TextureFormat::Bc1Unorm as u32 => core.texture_compression_bc,
            _ => vk::TRUE,
        };
        // SAFETY: the physical device is of this instance.
        let has = unsafe { instance.get_physical_device_format_properties(self.physical, native) }
            .optimal_tiling_features;
        if family_is_on == 0 || !has.contains(F::SAMPLED_IMAGE | F::TRANSFER_SRC | F::TRANSFER_DST)
        {
            return Supported::default();
        }
        let optional = [
            (FormatUses::FILTER, F::SAMPLED_IMAGE_FILTER_LINEAR),
            (
                FormatUses::STORAGE | FormatUses::STORAGE_READ_WRITE,
                F::STORAGE_IMAGE,
            ),
            (FormatUses::RENDER_TARGET, F::COLOR_ATTACHMENT),
            (FormatUses::RENDER_TARGET, F::DEPTH_STENCIL_ATTACHMENT),
            (FormatUses::BLEND, F::COLOR_ATTACHMENT_BLEND),
            (
                FormatUses::GENERATE_MIPS,
                F::BLIT_SRC | F::BLIT_DST | F::SAMPLED_IMAGE_FILTER_LINEAR,
            ),
        ];
        let uses = optional
            .into_iter()
            .filter(|&(_, needs)| has.contains(needs))
            .map(|(uses, _)| uses);
        let uses: FormatUses = uses
            .chain([FormatUses::SAMPLED | FormatUses::COPY | FormatUses::READBACK])
            .collect();
        let usage = crate::resource::attachment_usage(format) | vk::ImageUsageFlags::SAMPLED;
        let image = uses.contains(FormatUses::RENDER_TARGET).then(|| {
            self.image_limits(
                &vk::ImageCreateInfo::default()
                    .image_type(vk::ImageType::TYPE_2D)
                    .format(native)
                    .usage(usage),
            )
        });
        Supported {
            uses,
            sample_counts: image
                .and_then(Result::ok)
                .map_or(0, |image| image.sample_counts.as_raw()),
        }
    }
}
