//! Random programs. Every step is valid by itself, so a program stays valid when steps are taken out.

use fastrand::Rng;
use std::ops::Range;

pub const BUFFERS: usize = 5;
pub const TEXTURES: usize = 3;
pub const LEVELS: u32 = 2;
pub const LAYERS: u32 = 2;
/// Two frames, and a command list.
pub const RECORDERS: usize = 3;
pub const LIST: usize = 2;
/// Words in the coarsest binding alignment.
const ALIGNMENT: u32 = 64;
pub const GROUP: u32 = 64;

/// How large the resources are. Textures are `R32Uint`.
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
pub struct Slice(pub usize, pub Range<u32>);

/// A rectangle in one layer of one level.
#[derive(Clone, Copy, Debug)]
pub struct Patch {
    pub texture: usize,
    pub level: u32,
    pub layer: u32,
    pub origin: [u32; 2],
    pub size: [u32; 2],
}

#[derive(Clone, Debug)]
pub enum Op {
    Upload(Slice, u32),
    Fill(Slice, u32),
    Copy {
        from: Slice,
        to: Slice,
    },
    /// Mixes storage into storage, with as many groups as the argument buffer says if it is indirect.
    Mix {
        from: Slice,
        to: Slice,
        is_indirect: bool,
    },
    /// Mixes a uniform into storage.
    MixUniform {
        from: Slice,
        to: Slice,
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
    /// Drops a buffer, and makes another in its place.
    NewBuffer(usize),
    NewTexture(usize),
}

struct Generator(Rng, Scale);

/// A program, which ends by reading everything back.
pub fn generate(seed: u64, scale: Scale) -> Vec<Step> {
    let mut generator = Generator(Rng::with_seed(seed), scale);
    let mut steps: Vec<Step> = (0..generator.0.usize(10..80))
        .map(|_| generator.step())
        .collect();
    steps.push(Step::Submit(1));
    steps.extend(
        (0..BUFFERS)
            .map(|buffer| Step::Record(0, Op::Read(Slice(buffer, 0..4 * scale.words(buffer))))),
    );
    for (texture, level) in
        (0..TEXTURES).flat_map(|texture| (0..LEVELS).map(move |level| (texture, level)))
    {
        steps.extend(
            (0..LAYERS)
                .map(|layer| Step::Record(0, Op::ReadTexels(scale.whole(texture, level, layer)))),
        );
    }
    steps.push(Step::End(0));
    steps
}

impl Generator {
    fn step(&mut self) -> Step {
        let (recorder, frame) = (
            [0, 0, 0, 0, 1, LIST][self.0.usize(..6)],
            self.0.usize(..LIST),
        );
        match self.0.u32(..100) {
            0..5 => Step::Submit(frame),
            5..8 => Step::Submit(LIST),
            8 => Step::End(frame),
            9 => Step::Abandon(recorder),
            10..15 => Step::Run(frame),
            15..17 => Step::NewBuffer(self.0.usize(..BUFFERS)),
            17 => Step::NewTexture(self.0.usize(..TEXTURES)),
            18..23 => Step::Record(frame, Op::Read(self.bytes())),
            23..26 => Step::Record(frame, Op::ReadTexels(self.patch(None))),
            _ => Step::Record(recorder, self.op()),
        }
    }

    fn op(&mut self) -> Op {
        let (mut words, mut patch, value) = (self.words(None), self.patch(None), self.0.u32(..));
        let other = self.words(Some(words.0));
        match self.0.u32(..16) {
            0 | 1 => Op::Upload(self.bytes(), value),
            2 => Op::Fill(self.bytes(), value),
            3 => {
                let (mut from, mut to) = (self.bytes(), self.bytes());
                let size = from.1.len().min(to.1.len()) as u32;
                (from.1.end, to.1.end) = (from.1.start + size, to.1.start + size);
                Op::Copy { from, to }
            }
            4..7 => Op::Mix {
                from: words,
                to: other,
                is_indirect: self.0.u32(..3) == 0,
            },
            7 => Op::MixUniform {
                from: words,
                to: other,
            },
            8 => Op::Count(words),
            9 => Op::UploadTexels(patch, value),
            10 => {
                let mut to = self.patch(None);
                patch.size = [0, 1].map(|axis| patch.size[axis].min(to.size[axis]));
                to.size = patch.size;
                Op::CopyTexels { from: patch, to }
            }
            11 => {
                let size = patch.size[0] * patch.size[1];
                let start = self.0.u32(..=self.1.words(words.0) - size);
                words.1 = 4 * start..4 * (start + size);
                if self.0.bool() {
                    Op::Unpack {
                        from: words,
                        to: patch,
                    }
                } else {
                    Op::Pack {
                        from: patch,
                        to: words,
                    }
                }
            }
            12 => Op::Store {
                from: words,
                to: patch,
            },
            13 => Op::Fetch {
                from: patch,
                to: words,
            },
            _ => {
                let (clear, discards) = (
                    (self.0.u32(..3) == 0).then_some(value as u16),
                    self.0.u32(..8) == 0,
                );
                Op::Draw {
                    from: self.patch(Some(patch.texture)),
                    vertices: words,
                    to: patch,
                    clear,
                    discards,
                }
            }
        }
    }

    fn other_than(&mut self, taken: Option<usize>, count: usize) -> usize {
        match taken {
            Some(taken) => (taken + self.0.usize(1..count)) % count,
            None => self.0.usize(..count),
        }
    }

    /// Often the whole, since that is what lets zeroing be skipped.
    fn range(&mut self, len: u32) -> Range<u32> {
        let start = self.0.u32(..len);
        if self.0.u32(..3) == 0 {
            0..len
        } else {
            start..self.0.u32(start + 1..=len)
        }
    }

    fn bytes(&mut self) -> Slice {
        let buffer = self.0.usize(..BUFFERS);
        Slice(buffer, self.range(4 * self.1.words(buffer)))
    }

    fn words(&mut self, taken: Option<usize>) -> Slice {
        let buffer = self.other_than(taken, BUFFERS);
        let range = self.range(self.1.words(buffer));
        Slice(buffer, range.start / ALIGNMENT * ALIGNMENT..range.end)
    }

    fn patch(&mut self, taken: Option<usize>) -> Patch {
        let (texture, level, layer) = (
            self.other_than(taken, TEXTURES),
            self.0.u32(..LEVELS),
            self.0.u32(..LAYERS),
        );
        let [x, y] = self.1.size(level).map(|side| self.range(side));
        Patch {
            texture,
            level,
            layer,
            origin: [x.start, y.start],
            size: [x.len() as u32, y.len() as u32],
        }
    }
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
