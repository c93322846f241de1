//! Encodes copies, fills and the generation of mip levels.

mod bytes;
mod mips;
mod texture;

pub(crate) use mips::Downsampler;
#[cfg(target_family = "wasm")]
pub(crate) use texture::extent;

use crate::commands::Encoder;
use rhi_core::backend::Transfer;

impl Encoder<'_> {
    /// Encodes one transfer.
    pub(crate) fn transfer(&mut self, transfer: Transfer) {
        let objects = self.objects;
        match transfer {
            Transfer::Copy { from, to, size } => {
                let source = &objects[from.buffer].raw;
                let destination = &objects[to.buffer].raw;
                self.raw
                    .copy_buffer_to_buffer(source, from.offset, destination, to.offset, size);
            }
            // The copy rules allow only fills with zeros.
            Transfer::Fill { to, size, .. } => {
                self.raw
                    .clear_buffer(&objects[to.buffer].raw, to.offset, Some(size));
            }
            Transfer::MoveBytes {
                buffer,
                size,
                words,
            } => {
                self.move_bytes(&objects[buffer].raw, size, words);
            }
            Transfer::Write { from, stride, to } => self.write_texels(from, stride, to),
            Transfer::Read { from, to, stride } => self.read_texels(from, to, stride),
            Transfer::CopyTexture { from, to } => self.copy_texels(from, to),
            Transfer::Downsample { texture, level } => self.downsample(&objects[texture], level),
        }
    }
}
