//! OpenGL's names for texture formats, and what a context can do with each.

use crate::convert;
use crate::extensions::Extension;
use crate::functions::Functions;
use glow::HasContext;
use rhi_core::backend::{Channel, Compression, FormatInfo, Supported};
use rhi_core::{FormatUses, TextureFormat};

/// The internal format in which a texture is stored. BGRA is stored as RGBA, and swapped in
/// transfers.
pub(crate) fn internal(format: TextureFormat) -> u32 {
    match format {
        TextureFormat::R8Unorm => glow::R8,
        TextureFormat::R8Snorm => glow::R8_SNORM,
        TextureFormat::R8Uint => glow::R8UI,
        TextureFormat::R8Sint => glow::R8I,
        TextureFormat::Rg8Unorm => glow::RG8,
        TextureFormat::Rg8Snorm => glow::RG8_SNORM,
        TextureFormat::Rg8Uint => glow::RG8UI,
        TextureFormat::Rg8Sint => glow::RG8I,
        TextureFormat::Rgba8Unorm | TextureFormat::Bgra8Unorm => glow::RGBA8,
        TextureFormat::Rgba8Snorm => glow::RGBA8_SNORM,
        TextureFormat::Rgba8Uint => glow::RGBA8UI,
        TextureFormat::Rgba8Sint => glow::RGBA8I,
        TextureFormat::R16Unorm => glow::R16,
        TextureFormat::R16Uint => glow::R16UI,
        TextureFormat::R16Sint => glow::R16I,
        TextureFormat::R16Float => glow::R16F,
        TextureFormat::Rg16Unorm => glow::RG16,
        TextureFormat::Rg16Uint => glow::RG16UI,
        TextureFormat::Rg16Sint => glow::RG16I,
        TextureFormat::Rg16Float => glow::RG16F,
        TextureFormat::Rgba16Unorm => glow::RGBA16,
        TextureFormat::Rgba16Uint => glow::RGBA16UI,
        TextureFormat::Rgba16Sint => glow::RGBA16I,
        TextureFormat::Rgba16Float => glow::RGBA16F,
        TextureFormat::R32Uint => glow::R32UI,
        TextureFormat::R32Sint => glow::R32I,
        TextureFormat::R32Float => glow::R32F,
        TextureFormat::Rg32Uint => glow::RG32UI,
        TextureFormat::Rg32Sint => glow::RG32I,
        TextureFormat::Rg32Float => glow::RG32F,
        TextureFormat::Rgba32Uint => glow::RGBA32UI,
        TextureFormat::Rgba32Sint => glow::RGBA32I,
        TextureFormat::Rgba32Float => glow::RGBA32F,
        TextureFormat::Rgba8Srgb | TextureFormat::Bgra8Srgb => glow::SRGB8_ALPHA8,
        TextureFormat::Rgb10A2Unorm => glow::RGB10_A2,
        TextureFormat::Rg11B10Float => glow::R11F_G11F_B10F,
        TextureFormat::Depth16 => glow::DEPTH_COMPONENT16,
        TextureFormat::Depth24 => glow::DEPTH_COMPONENT24,
        TextureFormat::Depth24Stencil8 => glow::DEPTH24_STENCIL8,
        TextureFormat::Depth32Float => glow::DEPTH_COMPONENT32F,
        TextureFormat::Depth32FloatStencil8 => glow::DEPTH32F_STENCIL8,
        TextureFormat::Bc1Unorm => glow::COMPRESSED_RGBA_S3TC_DXT1_EXT,
        TextureFormat::Bc1Srgb => glow::COMPRESSED_SRGB_ALPHA_S3TC_DXT1_EXT,
        TextureFormat::Bc2Unorm => glow::COMPRESSED_RGBA_S3TC_DXT3_EXT,
        TextureFormat::Bc2Srgb => glow::COMPRESSED_SRGB_ALPHA_S3TC_DXT3_EXT,
        TextureFormat::Bc3Unorm => glow::COMPRESSED_RGBA_S3TC_DXT5_EXT,
        TextureFormat::Bc3Srgb => glow::COMPRESSED_SRGB_ALPHA_S3TC_DXT5_EXT,
        TextureFormat::Bc4Unorm => glow::COMPRESSED_RED_RGTC1,
        TextureFormat::Bc5Unorm => glow::COMPRESSED_RG_RGTC2,
        TextureFormat::Bc6hUfloat => glow::COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT,
        TextureFormat::Bc7Unorm => glow::COMPRESSED_RGBA_BPTC_UNORM,
        TextureFormat::Bc7Srgb => glow::COMPRESSED_SRGB_ALPHA_BPTC_UNORM,
        TextureFormat::Etc2Rgb8Unorm => glow::COMPRESSED_RGB8_ETC2,
        TextureFormat::Etc2Rgb8Srgb => glow::COMPRESSED_SRGB8_ETC2,
        TextureFormat::Etc2Rgb8A1Unorm => glow::COMPRESSED_RGB8_PUNCHTHROUGH_ALPHA1_ETC2,
        TextureFormat::Etc2Rgb8A1Srgb => glow::COMPRESSED_SRGB8_PUNCHTHROUGH_ALPHA1_ETC2,
        TextureFormat::Etc2Rgba8Unorm => glow::COMPRESSED_RGBA8_ETC2_EAC,
        TextureFormat::Etc2Rgba8Srgb => glow::COMPRESSED_SRGB8_ALPHA8_ETC2_EAC,
        TextureFormat::Bc4Snorm => glow::COMPRESSED_SIGNED_RED_RGTC1,
        TextureFormat::Bc5Snorm => glow::COMPRESSED_SIGNED_RG_RGTC2,
        TextureFormat::Bc6hFloat => glow::COMPRESSED_RGB_BPTC_SIGNED_FLOAT,
        TextureFormat::EacR11Unorm => glow::COMPRESSED_R11_EAC,
        TextureFormat::EacR11Snorm => glow::COMPRESSED_SIGNED_R11_EAC,
        TextureFormat::EacRg11Unorm => glow::COMPRESSED_RG11_EAC,
        TextureFormat::EacRg11Snorm => glow::COMPRESSED_SIGNED_RG11_EAC,
        TextureFormat::Rgb9E5Float => glow::RGB9_E5,
        _ => astc_internal(format),
    }
}

/// OpenGL numbers the block sizes of each encoding in the order of [`TextureFormat::ALL`], where
/// the two encodings alternate.
fn astc_internal(format: TextureFormat) -> u32 {
    let first = if format.is_srgb() {
        glow::COMPRESSED_SRGB8_ALPHA8_ASTC_4x4_KHR
    } else {
        glow::COMPRESSED_RGBA_ASTC_4x4_KHR
    };
    let block_size_index = (format as u32 - TextureFormat::Astc4x4Unorm as u32) / 2;
    first + block_size_index
}

/// Does the CPU have to swap red and blue in transfers of this format? ES cannot do that itself.
pub(crate) fn is_swapped_on_cpu(gl: &Functions, format: TextureFormat) -> bool {
    gl.is_es && format.is_bgra()
}

/// Turns BGRA texels of four bytes into RGBA, or the other way round.
pub(crate) fn swap_red_and_blue(texels: &mut [u8]) {
    for texel in texels.chunks_exact_mut(4) {
        texel.swap(0, 2);
    }
}

/// How texels are laid out in a buffer, as the `format` and `type` that pixel transfers take.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PixelFormat {
    pub format: u32,
    pub ty: u32,
}

/// The layout in a buffer of an uncompressed format. ES has no BGRA, and gets RGBA for it.
pub(crate) fn external(format: TextureFormat, is_es: bool) -> PixelFormat {
    let FormatInfo { channel, bits, .. } = FormatInfo::of(format);
    let channel_count = bits.iter().filter(|&&bits| bits > 0).count();
    let channels = match channel {
        Channel::Depth => glow::DEPTH_COMPONENT,
        Channel::Uint | Channel::Sint => match channel_count {
            4 => glow::RGBA_INTEGER,
            3 => glow::RGB_INTEGER,
            2 => glow::RG_INTEGER,
            _ => glow::RED_INTEGER,
        },
        _ if format.is_bgra() && !is_es => glow::BGRA,
        _ => match channel_count {
            4 => glow::RGBA,
            3 => glow::RGB,
            2 => glow::RG,
            _ => glow::RED,
        },
    };
    let ty = match bits[0] {
        9 => glow::UNSIGNED_INT_5_9_9_9_REV,
        10 => glow::UNSIGNED_INT_2_10_10_10_REV,
        11 => glow::UNSIGNED_INT_10F_11F_11F_REV,
        32 if channel == Channel::Depth => glow::FLOAT,
        bits => convert::component_type(channel, bits.into()),
    };
    PixelFormat {
        format: channels,
        ty,
    }
}

/// Can textures of this format be attached to a framebuffer?
pub(crate) fn is_renderable(gl: &Functions, format: TextureFormat) -> bool {
    let FormatInfo { channel, bits, .. } = FormatInfo::of(format);
    if format.is_compressed() || channel == Channel::Snorm || format == TextureFormat::Rgb9E5Float {
        return false;
    }
    if channel == Channel::Float && !gl.at_least(30, 32) {
        let is_half = bits[0] == 16;
        return gl.lists("EXT_color_buffer_float")
            || (is_half && gl.lists("EXT_color_buffer_half_float"));
    }
    true
}

/// Does the context have this format at all?
fn exists(gl: &Functions, format: TextureFormat) -> bool {
    match format {
        TextureFormat::R16Unorm | TextureFormat::Rg16Unorm | TextureFormat::Rgba16Unorm => {
            !gl.is_es || gl.lists("EXT_texture_norm16")
        }
        TextureFormat::Bc1Unorm | TextureFormat::Bc2Unorm | TextureFormat::Bc3Unorm => {
            gl.lists("EXT_texture_compression_s3tc")
        }
        TextureFormat::Bc1Srgb | TextureFormat::Bc2Srgb | TextureFormat::Bc3Srgb => {
            let has_srgb =
                gl.lists("EXT_texture_sRGB") || gl.lists("EXT_texture_compression_s3tc_srgb");
            has_srgb && exists(gl, TextureFormat::Bc1Unorm)
        }
        TextureFormat::Bc4Unorm
        | TextureFormat::Bc4Snorm
        | TextureFormat::Bc5Unorm
        | TextureFormat::Bc5Snorm => !gl.is_es || gl.lists("EXT_texture_compression_rgtc"),
        TextureFormat::Bc6hFloat
        | TextureFormat::Bc6hUfloat
        | TextureFormat::Bc7Unorm
        | TextureFormat::Bc7Srgb => {
            gl.is_desktop(42)
                || gl.lists("ARB_texture_compression_bptc")
                || gl.lists("EXT_texture_compression_bptc")
        }
        _ if Compression::of(format) == Some(Compression::Astc) => {
            gl.lists("KHR_texture_compression_astc_ldr")
        }
        // This leaves ETC2 and EAC. Desktop drivers mostly decompress it on the CPU, and then cannot copy.
        _ if format.is_compressed() => gl.is_es,
        _ => true,
    }
}

/// Finds what a context can do with a format.
pub(crate) fn support(gl: &Functions, format: TextureFormat) -> Supported {
    if !exists(gl, format) {
        return Supported::default();
    }
    let FormatInfo { channel, bits, .. } = FormatInfo::of(format);
    // ES filters and blends 32-bit floats only with an extension for each.
    let is_es_float32 = gl.is_es && channel == Channel::Float && bits[0] == 32;
    let filters = !is_es_float32 || gl.lists("OES_texture_float_linear");
    let blends = !is_es_float32 || gl.lists("EXT_float_blend");

    let mut uses = FormatUses::SAMPLED | FormatUses::READBACK | storage_uses(gl, format);
    if filters {
        uses |= FormatUses::FILTER;
    }
    let can_be_read = !format.is_compressed() && format != TextureFormat::Rgb9E5Float;
    if can_be_read || gl.has(Extension::CopyImage) {
        uses |= FormatUses::COPY;
    }
    if !is_renderable(gl, format) {
        return Supported {
            uses,
            sample_counts: 0,
        };
    }
    uses |= FormatUses::RENDER_TARGET;
    if blends {
        uses |= FormatUses::BLEND;
    }
    if filters {
        uses |= FormatUses::GENERATE_MIPS;
    }
    Supported {
        uses,
        sample_counts: sample_counts(gl, format),
    }
}

/// ES stores to most formats of four equal channels, but reads and writes in one shader only those
/// that are a single 32-bit channel.
fn storage_uses(gl: &Functions, format: TextureFormat) -> FormatUses {
    if !gl.has_compute() {
        return FormatUses::default();
    }
    let bits = FormatInfo::of(format).bits;
    let [red_bits, _, _, alpha_bits] = bits;
    if !gl.is_es || bits == [32, 0, 0, 0] {
        FormatUses::STORAGE | FormatUses::STORAGE_READ_WRITE
    } else if red_bits == alpha_bits && format != TextureFormat::Rgba16Unorm {
        FormatUses::STORAGE
    } else {
        FormatUses::default()
    }
}

/// The numbers of samples that a renderable format can have, or'ed together.
fn sample_counts(gl: &Functions, format: TextureFormat) -> u32 {
    if !gl.at_least(42, 30) && !gl.lists("ARB_internalformat_query") {
        // Such a context cannot be asked. Each has 4 samples, except for integers.
        let is_integer = matches!(
            FormatInfo::of(format).channel,
            Channel::Uint | Channel::Sint
        );
        return if is_integer { 1 } else { 1 | 4 };
    }
    let target = if gl.has(Extension::MultisampleTextures) {
        glow::TEXTURE_2D_MULTISAMPLE
    } else {
        glow::RENDERBUFFER
    };
    let mut listed = [0; 16];
    // SAFETY: the version or the extension has this function, which writes no more than the slice
    // holds.
    unsafe {
        gl.get_internal_format_i32_slice(target, internal(format), glow::SAMPLES, &mut listed)
    };
    let mut counts = 1;
    for count in listed.map(|count| count as u32) {
        if count.is_power_of_two() {
            counts |= count;
        }
    }
    counts
}
