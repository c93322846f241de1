//! Readbacks as they are recorded, and the result that each shares with its ticket.

use super::Recording;
use super::segment::Work;
use crate::backend::{Access, TextureBox};
use crate::device::{Block, Device};
use crate::resource::{Area, Buffer, BufferSlice, ImportedBytes, TextureRegion};
use crate::sync::{Claim, Contents, Interval, ResourceIndex};
use parking_lot::Mutex;
use rhi_shader::{Result, ensure};
use smallvec::SmallVec;
use std::sync::{Arc, OnceLock, Weak};

/// The bytes of a readback, wherever they are. The plan chooses a place, and the queue may move them later.
pub(crate) struct ReadbackResult {
    /// Their number, tightly packed.
    pub size: u64,
    pub place: Mutex<Place>,
    /// The memory that its ticket will fill, if the GPU can write that.
    pub destination: OnceLock<ImportedBytes>,
}

pub(crate) enum Place {
    /// The readback has not been submitted, or has no bytes.
    Nowhere,
    /// Still in the user's buffer. The queue moves them before later work gets in their way.
    InBuffer {
        buffer: Buffer,
        offset: u64,
    },
    Staged(Staged),
    /// In the program's own memory, where they outlive the device.
    Copied(Vec<u8>),
    /// In its [destination](ReadbackResult::destination), which its ticket holds.
    Delivered,
}

/// A copy that the CPU can read.
pub(crate) struct Staged {
    /// A large one has several, so that its blocks are of the size that is kept, and threads can read one each.
    pub parts: SmallVec<[StagedPart; 1]>,
    /// `None` for the bytes of a buffer.
    pub rows: Option<Rows>,
    /// The serial of the copy, once it is submitted.
    pub serial: u64,
}

/// Consecutive bytes or rows of a readback. Many may share one block.
pub(crate) struct StagedPart {
    pub block: Arc<Block>,
    pub offset: u64,
    /// The number of its bytes, tightly packed.
    pub size: u64,
}

/// How staged texels differ from tightly packed ones.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub bytes: u32,
    pub stride: u32,
    /// Whether the top byte of each word is undefined.
    pub is_24_bit: bool,
}

pub(crate) struct RecordedReadback {
    pub source: ReadbackSource,
    /// If its ticket is dropped before the frame is planned, nothing is copied.
    pub result: Weak<ReadbackResult>,
}

#[derive(Clone, Copy)]
pub(crate) enum ReadbackSource {
    Buffer {
        resource: ResourceIndex,
        range: Interval,
    },
    Texture {
        texels: TextureBox,
        level_size: [u32; 3],
    },
}

/// The bytes of a buffer that this device has to copy in order to read a range back.
pub(crate) fn copied_range(device: &Device, range: Interval) -> Interval {
    if device.capabilities.copy_rules.whole_words {
        Interval::new(range.start & !3, range.end.next_multiple_of(4))
    } else {
        range
    }
}

impl ReadbackResult {
    pub fn new(size: u64) -> Arc<Self> {
        Arc::new(Self {
            size,
            place: Mutex::new(Place::Nowhere),
            destination: OnceLock::new(),
        })
    }

    /// The user's buffer, if the bytes are still there.
    pub fn buffer(&self) -> Option<Buffer> {
        match &*self.place.lock() {
            Place::InBuffer { buffer, .. } => Some(buffer.clone()),
            _ => None,
        }
    }
}

impl Recording {
    /// Records a readback of a checked slice.
    pub fn read_back_buffer(
        &mut self,
        slice: BufferSlice<'_>,
        result: &Arc<ReadbackResult>,
    ) -> Result<()> {
        self.end_pass();
        let range = slice.range();
        if range.is_empty() {
            return Ok(());
        }
        let mut claimed = copied_range(&self.device, range);
        claimed.end = claimed.end.min(slice.buffer.size());
        let resources = &mut self.segment.resources;
        let resource = resources.track_buffer(slice.buffer);
        resources.claim(&Claim {
            resource,
            range: claimed,
            access: Access::COPY_READ,
            contents: Contents::Needed,
        })?;
        self.commit_readback(ReadbackSource::Buffer { resource, range }, result);
        Ok(())
    }

    pub fn check_texture_readback<'r>(&self, region: &'r TextureRegion) -> Result<Area<'r>> {
        let rows = self.check_source(region)?;
        ensure!(
            rows.stride == rows.area.texels.row_bytes(),
            InvalidInput,
            "a readback is tightly packed, so it takes no row stride"
        );
        Ok(rows.area)
    }

    pub fn read_back_texture(
        &mut self,
        area: Area<'_>,
        result: &Arc<ReadbackResult>,
    ) -> Result<()> {
        self.end_pass();
        let texels = area.texels;
        if texels.is_empty() {
            return Ok(());
        }
        self.segment.resources.claim_texels_to_read(area)?;
        let level_size = area.texture.level_size(texels.level);
        self.commit_readback(ReadbackSource::Texture { texels, level_size }, result);
        Ok(())
    }

    fn commit_readback(&mut self, source: ReadbackSource, result: &Arc<ReadbackResult>) {
        let index = self.segment.readbacks.len() as u32;
        self.segment.readbacks.push(RecordedReadback {
            source,
            result: Arc::downgrade(result),
        });
        self.segment.commit(Work::Readback(index));
    }
}
