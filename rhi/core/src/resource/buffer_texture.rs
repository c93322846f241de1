//! Checks a buffer that is bound as a row of texels.

use super::bindings::BufferElement;
use crate::backend::{BindingType, LayoutEntry};
use crate::types::{BufferUsage, Channel, FormatUses, TextureFormat};
use rhi_shader::{Result, TextureType, ensure};

/// Fails unless a buffer can fill an entry for a buffer texture, in this format.
pub(super) fn check_buffer_texture(
    entry: &LayoutEntry,
    element: &BufferElement,
    format: TextureFormat,
) -> Result<()> {
    let BufferElement { buffer, range } = element;
    buffer.check_usage(BufferUsage::TEXTURE)?;
    match entry.ty {
        BindingType::BufferTexture(ty) => check_format(ty, format)?,
        BindingType::StorageBufferTexture(ty) => {
            check_format(ty, format)?;
            let uses = buffer.device().format_support(format)?.uses();
            check_storage_format(entry, ty, format, uses)?;
        }
        _ => unreachable!("a buffer texture fills no other entry"),
    }

    let name = buffer.name();
    let limits = &buffer.device().capabilities.limits;
    let alignment = limits.buffer_texture_alignment;
    ensure!(
        buffer
            .span(range.start)
            .offset
            .is_multiple_of(alignment.into()),
        Binding,
        "{name} is bound at offset {}; make that a multiple of this device's `buffer_texture_alignment` of {alignment}",
        range.start
    );
    let size = range.len();
    let texel_size = u64::from(format.block_size());
    ensure!(
        size > 0 && size.is_multiple_of(texel_size),
        Binding,
        "{size} bytes of {name} are bound; bind one or more whole texels of {format:?}"
    );
    within_limit!(
        size / texel_size,
        limits.max_buffer_texture_size,
        "the number of texels of {name}"
    );
    Ok(())
}

/// Takes the formats that both Vulkan and OpenGL promise.
fn check_format(ty: TextureType, format: TextureFormat) -> Result<()> {
    let info = format.info();
    let [red_bits, ..] = info.bits;
    let is_promised = match info.channel {
        Channel::Unorm => red_bits == 8,
        Channel::Uint | Channel::Sint | Channel::Float => red_bits.is_power_of_two(),
        _ => false,
    };
    ensure!(
        is_promised && info.qualifier.is_some(),
        Unsupported,
        "a buffer texture cannot be {format:?}; use 1, 2 or 4 channels of integers, floats or 8-bit `Unorm`"
    );
    let wanted = ty.sample_type;
    ensure!(
        wanted == info.sample_type(),
        Binding,
        "it reads {wanted:?} texels, and is given {format:?}"
    );
    Ok(())
}

fn check_storage_format(
    entry: &LayoutEntry,
    ty: TextureType,
    format: TextureFormat,
    uses: FormatUses,
) -> Result<()> {
    let info = format.info();
    let declared = ty.format_qualifier.unwrap_or_default();
    ensure!(
        info.qualifier == Some(declared),
        Binding,
        "it is declared `{declared}`, and is given {format:?}"
    );
    let [.., alpha_bits] = info.bits;
    ensure!(
        alpha_bits > 0 || info.bits == [32, 0, 0, 0],
        Unsupported,
        "a storage buffer texture cannot be {format:?}; use 4 channels, or one of 32 bits"
    );
    let needed = if entry.read && entry.written {
        FormatUses::STORAGE_READ_WRITE
    } else {
        FormatUses::STORAGE
    };
    ensure!(
        uses.contains(needed),
        Unsupported,
        "{format:?} lacks {needed} on this device"
    );
    Ok(())
}
