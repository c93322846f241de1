//! Random programs. Every step is valid by itself, so a program stays valid when steps are taken out.

use fastrand::Rng;
use std::ops::Range;

pub const BUFFERS: usize = 5;
/// The buffer that the CPU can read where it is.
pub const READABLE: usize = 2;
/// The number of colour textures.
pub const TEXTURES: usize = 3;
/// The one depth texture follows those, and has their shape.
pub const DEPTH: usize = TEXTURES;
/// Depths are multiples of one over this, which every API stores exactly.
pub const DEPTH_STEPS: u32 = 16;
pub const LEVELS: u32 = 2;
pub const LAYERS: u32 = 2;
/// Two frames, and a command list.
pub const RECORDERS: usize = 3;
pub const LIST: usize = 2;
/// Words in the coarsest binding alignment.
pub const ALIGNMENT: u32 = 64;
pub const GROUP: u32 = 64;

/// How large the resources are. Colour textures are `R32Uint`.
#[derive(Clone, Copy, Debug)]
pub struct Scale(pub u32);

impl Scale {
    pub fn words(self, buffer: usize) -> u32 {
        (2 + buffer as u32) * self.0 * self.0 + 3
    }

    pub fn size(self, level: u32) -> [u32; 2] {
        [(self.0 + 1) >> level, (self.0 - 1) >> level]
    }

    pub fn whole(self, texture: usize, level: u32, layer: u32) -> Patch {
        Patch {
            texture,
            level,
            layer,
            origin: [0, 0],
            size: self.size(level),
        }
    }

    /// Idle turns of each shader invocation, which give a missing barrier the time to show.
    pub fn delay(self) -> u32 {
        self.0 * self.0 / 16
    }
}

/// Part of a buffer: bytes for transfers, and words for shaders.
#[derive(Clone, Debug)]
pub struct Slice {
    pub buffer: usize,
    pub range: Range<u32>,
}

impl Slice {
    pub fn new(buffer: usize, range: Range<u32>) -> Self {
        Self { buffer, range }
    }

    pub fn len(&self) -> u32 {
        self.range.end - self.range.start
    }

    /// Turns a slice of words into the same slice of bytes.
    pub fn in_bytes(&self) -> Self {
        Self::new(self.buffer, 4 * self.range.start..4 * self.range.end)
    }

    pub fn truncate(&mut self, len: u32) {
        self.range.end = self.range.end.min(self.range.start + len);
    }
}

/// A rectangle in one layer of one level.
#[derive(Clone, Copy, Debug)]
pub struct Patch {
    pub texture: usize,
    pub level: u32,
    pub layer: u32,
    pub origin: [u32; 2],
    pub size: [u32; 2],
}

impl Patch {
    pub fn texel_count(&self) -> u32 {
        self.size[0] * self.size[1]
    }
}

#[derive(Clone, Debug)]
pub enum Op {
    Upload(Slice, u32),
    Fill(Slice, u32),
    Copy {
        from: Slice,
        to: Slice,
    },
    /// Mixes storage into storage, with as many groups as the argument buffer says if it is indirect. The two
    /// slices may overlap, where no invocation reads what another writes.
    Mix {
        from: Slice,
        to: Slice,
        is_indirect: bool,
        /// Whether both slices are bound at the start of their buffer, and moved by dynamic offsets.
        is_dynamic: bool,
    },
    /// Mixes a uniform into storage.
    MixUniform {
        from: Slice,
        to: Slice,
        is_dynamic: bool,
    },
    /// Writes the argument buffer, from a word.
    Count(Slice),
    UploadTexels(Patch, u32),
    CopyTexels {
        from: Patch,
        to: Patch,
    },
    Unpack {
        from: Slice,
        to: Patch,
    },
    Pack {
        from: Patch,
        to: Slice,
    },
    /// Mixes storage into a storage image.
    Store {
        from: Slice,
        to: Patch,
    },
    /// Mixes sampled texels into storage.
    Fetch {
        from: Patch,
        to: Slice,
    },
    /// Draws sampled texels mixed with a vertex attribute.
    Draw {
        from: Patch,
        vertices: Slice,
        to: Patch,
        clear: Option<u16>,
        discards: bool,
    },
    /// Draws the depth that a vertex attribute gives, into the depth texture.
    DrawDepth {
        vertices: Slice,
        to: Patch,
        clear: Option<u32>,
    },
    /// Draws as `Draw` does, but only where the attribute's depth is at least that in the depth texture. That is
    /// attached read-only, at the level and the layer of `to`, and `from` may be any part of it.
    TestDepth {
        from: Patch,
        vertices: Slice,
        to: Patch,
    },
    Read(Slice),
    ReadTexels(Patch),
}

#[derive(Clone, Debug)]
pub enum Step {
    Record(usize, Op),
    /// Submits a frame, or finishes the list.
    Submit(usize),
    /// Submits a frame and waits for it.
    End(usize),
    Abandon(usize),
    /// Runs the last finished list in a frame.
    Run(usize),
    /// Waits for the readbacks of the frames that were submitted, which frees their memory.
    Collect,
    /// Drops a buffer, and makes another in its place.
    NewBuffer(usize),
    NewTexture(usize),
}

/// The bytes of an upload.
pub fn noise(seed: u32, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    Rng::with_seed(seed.into()).fill(&mut bytes);
    bytes
}

/// Takes steps out for as long as the program still fails.
pub fn shrink(mut steps: Vec<Step>, mut fails: impl FnMut(&[Step]) -> bool) -> Vec<Step> {
    loop {
        let before = steps.len();
        for index in (0..before).rev() {
            let removed = steps.remove(index);
            if !fails(&steps) {
                steps.insert(index, removed);
            }
        }
        if steps.len() == before {
            return steps;
        }
    }
}
