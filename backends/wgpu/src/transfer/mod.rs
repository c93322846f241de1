//! Encodes copies, fills and the generation of mip levels.

mod buffer;
mod mips;
mod texture;

pub(crate) use mips::Downsampler;

use crate::commands::Encoder;
use rhi_core::backend::Transfer;

impl Encoder<'_> {
    /// Encodes one transfer.
    pub(crate) fn transfer(&mut self, transfer: Transfer) {
        let objects = self.objects;
        match transfer {
            Transfer::Copy { from, to, size } => {
                let source = (&objects[from.buffer].raw, from.offset);
                let destination = (&objects[to.buffer].raw, to.offset);
                self.copy(source, destination, size);
            }
            Transfer::Fill { to, size, value } => {
                let destination = (&objects[to.buffer].raw, to.offset);
                self.fill(destination, size, value);
            }
            Transfer::Write { from, stride, to } => self.write_texels(from, stride, to),
            Transfer::Read { from, to, stride } => self.read_texels(from, to, stride),
            Transfer::CopyTexture { from, to } => self.copy_texels(from, to),
            Transfer::Downsample { texture, level } => self.downsample(&objects[texture], level),
        }
    }
}
