//! Copies, fills, uploads and mips.

mod buffer;
mod mips;
mod texture;

pub(crate) use mips::Downsampler;

use crate::commands::Encoder;
use rhi_core::backend::Transfer;

impl Encoder<'_> {
    pub(crate) fn transfer(&mut self, transfer: Transfer) {
        let objects = self.objects;
        match transfer {
            Transfer::Copy { from, to, size } => self.copy(
                (&objects[from.buffer].raw, from.offset),
                (&objects[to.buffer].raw, to.offset),
                size,
            ),
            Transfer::Fill { to, size, value } => {
                self.fill((&objects[to.buffer].raw, to.offset), size, value)
            }
            Transfer::Write { from, stride, to } => self.write_texels(from, stride, to),
            Transfer::Read { from, to, stride } => self.read_texels(from, to, stride),
            Transfer::CopyTexture { from, to } => self.copy_texels(from, to),
            Transfer::Downsample { texture, level } => self.downsample(&objects[texture], level),
        }
    }
}
