//! The textures and the buffer through which a recording passes what no single command can do.
//!
//! They are tracked like the user's own. One call after another reuses them, and they grow by doubling, so their memory
//! is bounded however many calls there are.

use super::Recording;
use crate::backend::STRUCTURE_ALIGNMENT;
use crate::resource::{Buffer, BufferElement, Texture};
use crate::sync::Role;
use crate::types::{
    BufferUsage, FormatUses, TextureDesc, TextureFormat, TextureSpec, TextureUsage,
};
use rhi_shader::Result;

/// Builds take ranges of one buffer in turn, and can run side by side until it has this size and they start it again.
const MAX_SHARED_BY_BUILDS: u64 = 32 << 20;

#[derive(Default)]
pub(super) struct Scratch {
    textures: Vec<Texture>,
    buffer: Option<Buffer>,
    /// The range that the last build took.
    last_build: Option<BufferElement>,
}

impl Recording {
    /// Gives a texture with any contents. Two that are needed at once have different labels.
    pub(super) fn scratch_texture(&mut self, spec: TextureSpec) -> Result<Texture> {
        let held = &mut self.scratch.textures;
        if let Some(known) = held.iter().find(|texture| *texture.spec() == spec) {
            return Ok(known.clone());
        }
        let texture = self.pool.texture(&self.device, spec)?;
        held.push(texture.clone());
        Ok(texture)
    }

    /// Gives a 2D texture of at least this size, to sample, and to draw to if its format allows.
    pub fn scratch_picture(
        &mut self,
        label: &str,
        format: TextureFormat,
        mut size: [u32; 2],
    ) -> Result<Texture> {
        let is_alike = |texture: &&Texture| texture.label() == label && texture.format() == format;
        if let Some(last) = self.scratch.textures.iter().rfind(is_alike) {
            let [width, height] = size;
            if width <= last.width() && height <= last.height() {
                return Ok(last.clone());
            }
            let most = self.device.capabilities.limits.max_texture_size;
            let grown = |wanted: u32, held: u32| {
                if wanted > held {
                    wanted.next_power_of_two().min(most)
                } else {
                    held
                }
            };
            size = [grown(width, last.width()), grown(height, last.height())];
        }
        let mut usage = TextureUsage::SAMPLED;
        if self
            .device
            .format_support(format)?
            .allows(FormatUses::RENDER_TARGET)
        {
            usage |= TextureUsage::RENDER_TARGET;
        }
        let [width, height] = size;
        let desc = TextureDesc::new_2d(format, width, height)
            .usage(usage)
            .label(label);
        self.scratch_texture(desc.into_spec())
    }

    /// Gives at least this many bytes for building an acceleration structure.
    pub(super) fn scratch_for_build(&mut self, size: u64) -> Result<BufferElement> {
        let size = size.max(1).next_multiple_of(STRUCTURE_ALIGNMENT);
        let last = self.scratch.last_build.as_ref();
        let capacity = last.map_or(0, |last| last.buffer.size());
        let taken = match last {
            Some(last) if last.range.end + size <= capacity => last
                .buffer
                .slice(last.range.end..last.range.end + size)
                .into(),
            Some(last) if capacity >= size.max(MAX_SHARED_BY_BUILDS) => {
                last.buffer.slice(..size).into()
            }
            _ => {
                let capacity = size.max((2 * capacity).min(MAX_SHARED_BY_BUILDS));
                Buffer::create_for(Role::Plain, &self.device, capacity, "")?
                    .slice(..size)
                    .into()
            }
        };
        Ok(self.scratch.last_build.insert(taken).clone())
    }

    /// Gives a buffer of at least this size.
    pub(super) fn scratch_buffer(&mut self, mut size: u64) -> Result<Buffer> {
        if let Some(last) = &self.scratch.buffer {
            if size <= last.size() {
                return Ok(last.clone());
            }
            let most = self.device.capabilities.limits.max_buffer_size;
            size = size.max((2 * last.size()).min(most));
        }
        let buffer = Buffer::create(&self.device, BufferUsage::empty().into(), size)?;
        Ok(self.scratch.buffer.insert(buffer).clone())
    }
}
