//! What the recordings of one device keep for each other.

use super::paint::Pipelines;
use super::segment::Segment;
use crate::device::Device;
use crate::resource::Texture;
use crate::types::TextureSpec;
use parking_lot::Mutex;
use rhi_shader::Result;
use std::collections::VecDeque;
use std::sync::Arc;

const MAX_SEGMENTS: usize = 64;
const MAX_TEXTURES: usize = 32;
/// This holds the planes of a few 4K pictures in flight.
const MAX_TEXTURE_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub(crate) struct Pool {
    /// Empty segments that have kept their capacity.
    #[expect(clippy::vec_box, reason = "segments are large, and move often")]
    segments: Mutex<Vec<Box<Segment>>>,
    /// Scratch textures, oldest first. One is free when nothing else holds it.
    textures: Mutex<VecDeque<Texture>>,
    pub(super) pipelines: Pipelines,
}

impl Pool {
    pub(super) fn take(&self, device: &Device, frame: Option<u64>) -> Box<Segment> {
        let mut segment = self.segments.lock().pop().unwrap_or_default();
        segment.resources.frame = frame;
        segment.resources.tracker.keeps_order = !device.reorders;
        segment
    }

    /// Lets go of all that a segment holds, and keeps its capacity.
    pub fn recycle(&self, mut segment: Box<Segment>) {
        segment.clear();
        let mut segments = self.segments.lock();
        if segments.len() < MAX_SEGMENTS {
            segments.push(segment);
        }
    }

    /// Gives a texture with any contents, which no other recording and no unfinished work has.
    pub(super) fn texture(&self, device: &Arc<Device>, spec: TextureSpec) -> Result<Texture> {
        let is_free = |texture: &&Texture| *texture.spec() == spec && !texture.is_shared();
        if let Some(free) = self.textures.lock().iter().find(is_free) {
            return Ok(free.clone());
        }
        let texture = Texture::create(device, spec)?;
        let mut kept = self.textures.lock();
        kept.push_back(texture.clone());
        while kept.len() > MAX_TEXTURES || bytes_of(&kept) > MAX_TEXTURE_BYTES {
            kept.pop_front();
        }
        Ok(texture)
    }

    pub fn clear(&self) {
        self.segments.lock().clear();
        self.textures.lock().clear();
        self.pipelines.clear();
    }
}

fn bytes_of(textures: &VecDeque<Texture>) -> u64 {
    textures.iter().map(|texture| texture.spec().bytes()).sum()
}
