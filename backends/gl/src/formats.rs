//! OpenGL's names for texture formats, and what a context can do with each.

use crate::functions::{Functions, Part};
use glow::*;
use rhi_core::backend::{Channel, FormatInfo, Supported};
use rhi_core::{FormatUses, TextureFormat};

/// The first ASTC format of each encoding. The others follow in the order of [`TextureFormat::ALL`].
const ASTC: [u32; 2] = [0x93B0, 0x93D0];

/// How a format is stored. BGRA is stored as RGBA, and swapped in transfers.
pub(crate) fn internal(format: TextureFormat) -> u32 {
    use TextureFormat::*;
    match format {
        R8Unorm => R8,
        R8Snorm => R8_SNORM,
        R8Uint => R8UI,
        R8Sint => R8I,
        Rg8Unorm => RG8,
        Rg8Snorm => RG8_SNORM,
        Rg8Uint => RG8UI,
        Rg8Sint => RG8I,
        Rgba8Unorm | Bgra8Unorm => RGBA8,
        Rgba8Snorm => RGBA8_SNORM,
        Rgba8Uint => RGBA8UI,
        Rgba8Sint => RGBA8I,
        R16Unorm => R16,
        R16Uint => R16UI,
        R16Sint => R16I,
        R16Float => R16F,
        Rg16Unorm => RG16,
        Rg16Uint => RG16UI,
        Rg16Sint => RG16I,
        Rg16Float => RG16F,
        Rgba16Unorm => RGBA16,
        Rgba16Uint => RGBA16UI,
        Rgba16Sint => RGBA16I,
        Rgba16Float => RGBA16F,
        R32Uint => R32UI,
        R32Sint => R32I,
        R32Float => R32F,
        Rg32Uint => RG32UI,
        Rg32Sint => RG32I,
        Rg32Float => RG32F,
        Rgba32Uint => RGBA32UI,
        Rgba32Sint => RGBA32I,
        Rgba32Float => RGBA32F,
        Rgba8Srgb | Bgra8Srgb => SRGB8_ALPHA8,
        Rgb10A2Unorm => RGB10_A2,
        Rg11B10Float => R11F_G11F_B10F,
        Depth16 => DEPTH_COMPONENT16,
        Depth24 => DEPTH_COMPONENT24,
        Depth24Stencil8 => DEPTH24_STENCIL8,
        Depth32Float => DEPTH_COMPONENT32F,
        Depth32FloatStencil8 => DEPTH32F_STENCIL8,
        Bc1Unorm => COMPRESSED_RGBA_S3TC_DXT1_EXT,
        Bc1Srgb => COMPRESSED_SRGB_ALPHA_S3TC_DXT1_EXT,
        Bc2Unorm => COMPRESSED_RGBA_S3TC_DXT3_EXT,
        Bc2Srgb => COMPRESSED_SRGB_ALPHA_S3TC_DXT3_EXT,
        Bc3Unorm => COMPRESSED_RGBA_S3TC_DXT5_EXT,
        Bc3Srgb => COMPRESSED_SRGB_ALPHA_S3TC_DXT5_EXT,
        Bc4Unorm => COMPRESSED_RED_RGTC1,
        Bc5Unorm => COMPRESSED_RG_RGTC2,
        Bc6hUfloat => COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT,
        Bc7Unorm => COMPRESSED_RGBA_BPTC_UNORM,
        Bc7Srgb => COMPRESSED_SRGB_ALPHA_BPTC_UNORM,
        Etc2Rgb8Unorm => COMPRESSED_RGB8_ETC2,
        Etc2Rgb8Srgb => COMPRESSED_SRGB8_ETC2,
        Etc2Rgb8A1Unorm => COMPRESSED_RGB8_PUNCHTHROUGH_ALPHA1_ETC2,
        Etc2Rgb8A1Srgb => COMPRESSED_SRGB8_PUNCHTHROUGH_ALPHA1_ETC2,
        Etc2Rgba8Unorm => COMPRESSED_RGBA8_ETC2_EAC,
        Etc2Rgba8Srgb => COMPRESSED_SRGB8_ALPHA8_ETC2_EAC,
        _ => ASTC[usize::from(format.is_srgb())] + (format as u32 - Astc4x4Unorm as u32) / 2,
    }
}

pub(crate) fn is_bgra(format: TextureFormat) -> bool {
    matches!(format, TextureFormat::Bgra8Unorm | TextureFormat::Bgra8Srgb)
}

/// The pixel format and type of an uncompressed format's texels in a buffer. ES has no BGRA.
pub(crate) fn external(format: TextureFormat, is_es: bool) -> (u32, u32) {
    let FormatInfo { channel, bits, .. } = FormatInfo::of(format);
    let layouts = match channel {
        Channel::Depth => [DEPTH_COMPONENT; 4],
        Channel::Uint | Channel::Sint => [RED_INTEGER, RG_INTEGER, RGB_INTEGER, RGBA_INTEGER],
        _ if is_bgra(format) && !is_es => [BGRA; 4],
        _ => [RED, RG, RGB, RGBA],
    };
    let ty = match bits[0] {
        10 => UNSIGNED_INT_2_10_10_10_REV,
        11 => UNSIGNED_INT_10F_11F_11F_REV,
        32 if channel == Channel::Depth => FLOAT,
        bits => crate::convert::component_type(channel, bits.into()),
    };
    (
        layouts[bits.iter().filter(|&&bits| bits > 0).count().max(1) - 1],
        ty,
    )
}

/// Can textures of this format be attached to a framebuffer?
pub(crate) fn is_renderable(gl: &Functions, format: TextureFormat) -> bool {
    let FormatInfo { channel, bits, .. } = FormatInfo::of(format);
    match channel {
        _ if format.is_compressed() => false,
        Channel::Snorm => false,
        Channel::Float if !gl.at_least(30, 32) => {
            gl.has_extension("EXT_color_buffer_float")
                || bits[0] == 16 && gl.has_extension("EXT_color_buffer_half_float")
        }
        _ => true,
    }
}

fn exists(gl: &Functions, format: TextureFormat) -> bool {
    use TextureFormat::*;
    let any = |extensions: &str| extensions.split(' ').any(|name| gl.has_extension(name));
    match format {
        R16Unorm | Rg16Unorm | Rgba16Unorm => !gl.is_es || any("EXT_texture_norm16"),
        Bc1Unorm | Bc2Unorm | Bc3Unorm => any("EXT_texture_compression_s3tc"),
        Bc1Srgb | Bc2Srgb | Bc3Srgb => {
            exists(gl, Bc1Unorm) && any("EXT_texture_sRGB EXT_texture_compression_s3tc_srgb")
        }
        Bc4Unorm | Bc5Unorm => !gl.is_es || any("EXT_texture_compression_rgtc"),
        Bc6hUfloat | Bc7Unorm | Bc7Srgb => {
            gl.is_desktop(42) || any("ARB_texture_compression_bptc EXT_texture_compression_bptc")
        }
        _ if internal(format) >= ASTC[0] => any("KHR_texture_compression_astc_ldr"),
        // Desktop drivers mostly decompress ETC2 on the CPU, and then cannot copy it.
        _ if format.is_compressed() => gl.is_es,
        _ => true,
    }
}

/// The uses of a format, and its sample counts or'ed together.
pub(crate) fn support(gl: &Functions, format: TextureFormat) -> Supported {
    if !exists(gl, format) {
        return Default::default();
    }
    let FormatInfo { channel, bits, .. } = FormatInfo::of(format);
    let is_es_float32 = gl.is_es && channel == Channel::Float && bits[0] == 32;
    let filters = !is_es_float32 || gl.has_extension("OES_texture_float_linear");
    let renders = is_renderable(gl, format);
    let is_one_word = bits == [32, 0, 0, 0];
    let es_stores = is_one_word || bits[0] == bits[3] && internal(format) != RGBA16;
    let uses = [
        (FormatUses::SAMPLED | FormatUses::READBACK, true),
        (FormatUses::FILTER, filters),
        (
            FormatUses::STORAGE,
            gl.has_compute() && (!gl.is_es || es_stores),
        ),
        (
            FormatUses::STORAGE_READ_WRITE,
            gl.has_compute() && (!gl.is_es || is_one_word),
        ),
        (FormatUses::RENDER_TARGET, renders),
        (
            FormatUses::BLEND,
            renders && (!is_es_float32 || gl.has_extension("EXT_float_blend")),
        ),
        (FormatUses::GENERATE_MIPS, renders && filters),
        (
            FormatUses::COPY,
            !format.is_compressed() || gl.has(Part::CopyImage),
        ),
    ];
    let uses = uses
        .into_iter()
        .filter_map(|(uses, present)| present.then_some(uses))
        .collect();
    Supported {
        uses,
        sample_counts: if renders {
            sample_counts(gl, format)
        } else {
            0
        },
    }
}

fn sample_counts(gl: &Functions, format: TextureFormat) -> u32 {
    let mut counts = [0; 16];
    if gl.at_least(42, 30) || gl.has_extension("ARB_internalformat_query") {
        let target = if gl.has(Part::MultisampleTextures) {
            TEXTURE_2D_MULTISAMPLE
        } else {
            RENDERBUFFER
        };
        // SAFETY: the contract; it writes no more than the slice holds.
        unsafe { gl.get_internal_format_i32_slice(target, internal(format), SAMPLES, &mut counts) };
    } else if !matches!(
        FormatInfo::of(format).channel,
        Channel::Uint | Channel::Sint
    ) {
        // The one count that every such context has.
        counts[0] = 4;
    }
    counts
        .into_iter()
        .map(|count| count as u32)
        .filter(|count| count.is_power_of_two())
        .fold(1, |all, one| all | one)
}
