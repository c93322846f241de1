//! All the memory that lowering takes.
//!
//! One frame's transfers pass through the same few buffers and textures, one after another with barriers between. So
//! scratch memory is bounded, however many there are. Only readbacks and what one pass reads at once add up.

use super::Scatterer;
use crate::backend::{BINDING_ALIGNMENT, Memory, SetId, Span};
use crate::device::{Block, Device, MAX_GATHERED, Owned, Staging};
use crate::resource::Texture;
use crate::types::{Capabilities, TextureSpec};
use rhi_shader::Result;
use std::sync::Arc;

/// Most plans stage a few words at the most.
const SMALLEST_CHUNK: usize = 256;
/// The most zeros that are staged at once. They are copied over and over.
pub(super) const MAX_ZEROS: u64 = 1 << 20;
/// Once this much is staged, a fill starts from a single word.
const PATTERN_BUDGET: u64 = 4 << 20;
/// Readbacks share blocks of up to this size, unless they are larger themselves.
const MAX_READBACK_CHUNK: u64 = 1 << 20;

/// Bytes that the CPU has staged.
#[derive(Clone, Copy)]
pub(super) struct StagedBytes {
    pub span: Span,
    pub size: u64,
}

/// A block that is handed out from its start on.
struct Arena {
    block: Arc<Block>,
    used: u64,
}

impl Arena {
    /// Gives the offset of `size` more bytes, if they fit.
    fn take(&mut self, size: u64, alignment: u64) -> Option<u64> {
        let offset = self.used.next_multiple_of(alignment);
        let end = offset + size;
        (end <= self.block.capacity()).then(|| {
            self.used = end;
            offset
        })
    }
}

/// Room for one readback.
pub(super) struct ReadbackRoom {
    pub block: Arc<Block>,
    pub offset: u64,
}

/// The fields drop in this order, so each set goes before the memory that it binds.
pub(crate) struct Scratch {
    pub(super) device: Arc<Device>,
    pub(super) scatterer: Arc<Scatterer>,
    sets: Vec<Owned<SetId>>,
    staging: Staging,
    zeros: Option<StagedBytes>,
    for_transfers: Option<Arc<Block>>,
    for_rectangles: Option<Arc<Block>>,
    for_passes: Option<Arena>,
    for_readbacks: Option<Arena>,
    textures: Vec<Texture>,
    /// The bytes of its blocks in the device's own memory.
    device_bytes: u64,
    /// Everything else that has to live until the work is done.
    held: Vec<Arc<dyn Send + Sync>>,
}

impl Scratch {
    pub(super) fn new(device: &Arc<Device>, scatterer: Arc<Scatterer>) -> Self {
        Self {
            device: device.clone(),
            scatterer,
            sets: Vec::new(),
            staging: Staging::new(device, SMALLEST_CHUNK),
            zeros: None,
            for_transfers: None,
            for_rectangles: None,
            for_passes: None,
            for_readbacks: None,
            textures: Vec::new(),
            device_bytes: 0,
            held: Vec::new(),
        }
    }

    pub(super) fn capabilities(&self) -> &Capabilities {
        &self.device.capabilities
    }

    /// The bytes of its buffers, without those of readbacks.
    pub(super) fn size(&self) -> u64 {
        self.staging.size() + self.device_bytes
    }

    /// Keeps something alive until the work is done.
    pub fn hold(&mut self, value: Arc<dyn Send + Sync>) {
        self.held.push(value);
    }

    pub(super) fn hold_set(&mut self, set: SetId) {
        self.sets.push(Owned::new(&self.device, set));
    }

    /// Stages a few words.
    pub(super) fn words(&mut self, words: &[u32]) -> Result<Span> {
        Ok(self
            .staging
            .gather(bytemuck::cast_slice(words), size_of::<u32>())?
            .span)
    }

    /// Stages bytes that a shader reads.
    pub(super) fn bindable_bytes(&mut self, bytes: &[u8]) -> Result<Span> {
        if bytes.len() > MAX_GATHERED {
            return self.staging.stage(bytes, Memory::Upload);
        }
        let piece = self.staging.gather(bytes, BINDING_ALIGNMENT as usize)?;
        Ok(piece.span)
    }

    /// Stages a word over and over, for at most `size` bytes, which is a multiple of 4.
    pub(super) fn pattern(&mut self, value: u32, size: u64) -> Result<StagedBytes> {
        let most = if self.staging.size() < PATTERN_BUDGET {
            MAX_GATHERED
        } else {
            size_of::<u32>()
        };
        let size = size.min(most as u64);
        let span = self.words(&vec![value.to_le(); size as usize / size_of::<u32>()])?;
        Ok(StagedBytes { span, size })
    }

    /// Gives at least `size` staged zeros, which are shared. That is at most [`MAX_ZEROS`], or one row of a texture.
    pub(super) fn zeros(&mut self, size: u64) -> Result<Span> {
        if let Some(zeros) = self.zeros
            && zeros.size >= size
        {
            return Ok(zeros.span);
        }
        let size = size.next_power_of_two();
        let bytes: Vec<u8> = self.device.zeroed_vec(size as usize)?;
        let span = self.staging.stage(&bytes, Memory::Staging)?;
        self.zeros = Some(StagedBytes { span, size });
        Ok(span)
    }

    /// Writes what has been staged so far. It has to precede the submission of the work that reads that.
    pub(super) fn write_staging(&mut self) -> Result<()> {
        self.staging.write()
    }

    /// Lets go of the CPU's copy of what was staged, once nothing more will be planned.
    pub fn release_bytes(&mut self) {
        self.staging.release_bytes();
    }

    /// Gives the start of a native buffer of at least `size` bytes. Every transfer gets the same one, so each has to
    /// put a barrier after all earlier copies.
    pub(super) fn transfer_buffer(&mut self, size: u64) -> Result<Span> {
        if let Some(block) = &self.for_transfers
            && block.capacity() >= size
        {
            return Ok(block.span(0));
        }
        let block = self.device_block(size.next_power_of_two())?;
        Ok(self.for_transfers.insert(block).span(0))
    }

    /// Gives at least `size` bytes that every scattered layer shares, likewise. An atlas may need them in every frame,
    /// so they come from the memory that is kept.
    pub(super) fn rectangle_buffer(&mut self, size: u64) -> Result<Span> {
        if let Some(block) = &self.for_rectangles
            && block.capacity() >= size
        {
            return Ok(block.span(0));
        }
        let alignment = self.capabilities().copy_rules.rows_offset_alignment;
        let size = size.max(alignment.into());
        let block = Arc::new(Block::in_slab(&self.device, size, Memory::Device)?);
        self.device_bytes += block.capacity();
        self.hold(block.clone());
        Ok(self.for_rectangles.insert(block).span(0))
    }

    /// Gives the start of a native buffer that nothing else uses.
    pub(super) fn own_buffer(&mut self, size: u64) -> Result<Span> {
        Ok(self.device_block(size)?.span(0))
    }

    fn device_block(&mut self, size: u64) -> Result<Arc<Block>> {
        let block = Arc::new(Block::alone(&self.device, size, Memory::Device, "")?);
        self.device_bytes += block.capacity();
        self.hold(block.clone());
        Ok(block)
    }

    /// Lets the next dispatch or pass reuse the memory of the last, after a barrier.
    pub(super) fn start_pass(&mut self) {
        if let Some(arena) = &mut self.for_passes {
            arena.used = 0;
        }
    }

    /// Gives bytes that the current dispatch or pass can bind in any way.
    pub(super) fn pass_bytes(&mut self, size: u64) -> Result<Span> {
        let size = size.next_multiple_of(BINDING_ALIGNMENT);
        let mut last_capacity = 0;
        if let Some(arena) = &mut self.for_passes {
            if let Some(offset) = arena.take(size, BINDING_ALIGNMENT) {
                return Ok(arena.block.span(offset));
            }
            last_capacity = arena.block.capacity();
        }
        let doubled = (2 * last_capacity).min(self.capabilities().limits.max_buffer_size);
        let block = self.device_block(size.max(doubled))?;
        Ok(self
            .for_passes
            .insert(Arena { block, used: size })
            .block
            .span(0))
    }

    /// Gives bytes that the CPU can read. Small readbacks share blocks, so that their number costs no native buffers.
    pub(super) fn readback_room(&mut self, size: u64, alignment: u64) -> Result<ReadbackRoom> {
        let mut last_capacity = 0;
        if let Some(arena) = &mut self.for_readbacks {
            if let Some(offset) = arena.take(size, alignment) {
                return Ok(ReadbackRoom {
                    block: arena.block.clone(),
                    offset,
                });
            }
            last_capacity = arena.block.capacity();
        }
        let doubled = (2 * last_capacity).min(MAX_READBACK_CHUNK);
        let block = Arc::new(Block::new(
            &self.device,
            size.max(doubled),
            Memory::Readback,
        )?);
        self.hold(block.clone());
        if size <= MAX_READBACK_CHUNK {
            self.for_readbacks = Some(Arena {
                block: block.clone(),
                used: size,
            });
        }
        Ok(ReadbackRoom { block, offset: 0 })
    }

    /// Gives a texture with any contents and in any layout. Every use of one spec gets the same one.
    pub(super) fn texture(&mut self, spec: TextureSpec) -> Result<Texture> {
        if let Some(known) = self.textures.iter().find(|texture| *texture.spec() == spec) {
            return Ok(known.clone());
        }
        let texture = Texture::create(&self.device, spec)?;
        self.textures.push(texture.clone());
        Ok(texture)
    }
}
