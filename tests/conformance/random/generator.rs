//! Makes a program from a seed.

use super::program::{
    ALIGNMENT, BUFFERS, DEPTH, DEPTH_STEPS, LAYERS, LEVELS, LIST, Op, Patch, Scale, Slice, Step,
    TEXTURES,
};
use fastrand::Rng;
use std::ops::Range;

/// What programs are made of.
#[derive(Clone, Copy, PartialEq)]
pub enum Repertoire {
    /// Every operation.
    Full,
    /// No depth, no dynamic offsets, and no buffer twice in a dispatch. Some of these seeds are known to find faults
    /// in drivers, so the random numbers that this draws, and their order, must never change.
    Frozen,
}

struct Generator {
    rng: Rng,
    scale: Scale,
    repertoire: Repertoire,
    /// The layer that small copies go to, so that many of them meet there.
    atlas: Patch,
}

/// Makes a program, which ends by reading everything back.
pub fn generate(seed: u64, scale: Scale, repertoire: Repertoire) -> Vec<Step> {
    let new_generator = |seed| Generator {
        rng: Rng::with_seed(seed),
        scale,
        repertoire,
        atlas: scale.whole(0, 0, 0),
    };
    let mut generator = new_generator(seed);
    // Runs of uploads have numbers of their own, so that the other steps do not depend on them.
    let mut uploader = new_generator(!seed);
    let length = generator.rng.usize(10..80);
    let mut steps = Vec::new();
    for _ in 0..length {
        steps.push(generator.step());
        if uploader.extends(20) {
            uploader.add_small_uploads(&mut steps);
        }
    }
    steps.push(Step::Submit(1));
    for buffer in 0..BUFFERS {
        let whole = Slice::new(buffer, 0..4 * scale.words(buffer));
        steps.push(Step::Record(0, Op::Read(whole)));
    }
    for texture in 0..TEXTURES {
        for level in 0..LEVELS {
            for layer in 0..LAYERS {
                let whole = scale.whole(texture, level, layer);
                steps.push(Step::Record(0, Op::ReadTexels(whole)));
            }
        }
    }
    steps.push(Step::End(0));
    steps
}

impl Generator {
    fn step(&mut self) -> Step {
        let recorder = [0, 0, 0, 0, 1, LIST][self.rng.usize(..6)];
        let frame = self.rng.usize(..LIST);
        match self.rng.u32(..100) {
            0..5 => Step::Submit(frame),
            5..8 => Step::Submit(LIST),
            8 => Step::End(frame),
            9 => Step::Abandon(recorder),
            10..15 => Step::Run(frame),
            15..17 => Step::NewBuffer(self.rng.usize(..BUFFERS)),
            17 if self.extends(4) => Step::NewTexture(DEPTH),
            17 => Step::NewTexture(self.rng.usize(..TEXTURES)),
            18..20 if self.extends(2) => Step::Collect,
            18..23 => Step::Record(frame, Op::Read(self.bytes())),
            23..26 => Step::Record(frame, Op::ReadTexels(self.patch(None))),
            _ if self.extends(3) => Step::Record(recorder, self.sharing_op()),
            _ => Step::Record(recorder, self.plain_op()),
        }
    }

    /// Adds a run of uploads of a few words to two buffers, and of a few texels to the atlas.
    fn add_small_uploads(&mut self, steps: &mut Vec<Step>) {
        let recorder = [0, 0, 1, LIST][self.rng.usize(..4)];
        let buffers = [self.rng.usize(..BUFFERS), self.rng.usize(..BUFFERS)];
        for _ in 0..self.rng.usize(..7) {
            let buffer = buffers[self.rng.usize(..2)];
            let length = self.rng.u32(1..9);
            let start = self.rng.u32(..=self.scale.words(buffer) - length);
            let words = Slice::new(buffer, start..start + length);
            let upload = Op::Upload(words.in_bytes(), self.rng.u32(..));
            steps.push(Step::Record(recorder, upload));
        }
        for _ in 0..self.rng.usize(..4) {
            let size = [self.rng.u32(1..3), self.rng.u32(1..3)];
            let origin = [0, 1].map(|axis| self.rng.u32(..=self.atlas.size[axis] - size[axis]));
            let glyph = Patch {
                origin,
                size,
                ..self.atlas
            };
            let upload = Op::UploadTexels(glyph, self.rng.u32(..));
            steps.push(Step::Record(recorder, upload));
        }
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    /// Says, one time in so many, to do what the frozen repertoire lacks. For that one it draws no number.
    fn extends(&mut self, times: u32) -> bool {
        self.repertoire == Repertoire::Full && self.one_in(times)
    }

    fn plain_op(&mut self) -> Op {
        let words = self.words(None);
        let patch = self.patch(None);
        let value = self.rng.u32(..);
        let other = self.words(Some(words.buffer));
        match self.rng.u32(..16) {
            0 | 1 => Op::Upload(self.bytes(), value),
            2 => Op::Fill(self.bytes(), value),
            3 => {
                let mut from = self.bytes();
                let mut to = self.bytes();
                from.truncate(to.len());
                to.truncate(from.len());
                Op::Copy { from, to }
            }
            4..7 => Op::Mix {
                from: words,
                to: other,
                is_indirect: self.one_in(3),
                is_dynamic: self.extends(3),
            },
            7 => Op::MixUniform {
                from: words,
                to: other,
                is_dynamic: self.extends(3),
            },
            8 => Op::Count(words),
            9 => Op::UploadTexels(patch, value),
            10 => {
                let to = self.patch(None);
                copy_texels(patch, to)
            }
            11 => {
                let rows = self.rows(words.buffer, patch);
                if self.rng.bool() {
                    Op::Unpack {
                        from: rows,
                        to: patch,
                    }
                } else {
                    Op::Pack {
                        from: patch,
                        to: rows,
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
                let clear = self.one_in(3).then_some(value as u16);
                let discards = self.one_in(8);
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

    /// Makes an operation that shares a resource: between its own uses, or with its neighbours.
    fn sharing_op(&mut self) -> Op {
        match self.rng.u32(..12) {
            0..2 => {
                let [from, to] = self.disjoint_words();
                self.mix(from, to)
            }
            2 => {
                let [from, to] = self.disjoint_words();
                let is_dynamic = self.rng.bool();
                Op::MixUniform {
                    from,
                    to,
                    is_dynamic,
                }
            }
            // WebGPU refuses bindings that overlap.
            3..5 if !crate::harness::IN_BROWSER => self.overlapping_mix(),
            5..9 => self.copy_to_atlas(),
            9 => Op::DrawDepth {
                vertices: self.words(None),
                to: self.depth_patch(),
                clear: self.rng.bool().then_some(self.rng.u32(..DEPTH_STEPS)),
            },
            _ => self.test_depth(),
        }
    }

    fn mix(&mut self, from: Slice, to: Slice) -> Op {
        Op::Mix {
            from,
            to,
            is_indirect: self.one_in(4),
            is_dynamic: self.rng.bool(),
        }
    }

    /// Invocation `n` reads word `n` of the source, which has to be the word that it writes or one that none does.
    fn overlapping_mix(&mut self) -> Op {
        let mut to = self.words(None);
        let buffer_end = self.scale.words(to.buffer);
        let start = self.rng.u32(..=to.range.start / ALIGNMENT) * ALIGNMENT;
        if start < to.range.start {
            to.truncate(to.range.start - start);
        }
        let end = if self.rng.bool() {
            to.range.end
        } else {
            self.rng.u32(to.range.end..=buffer_end)
        };
        self.mix(Slice::new(to.buffer, start..end), to)
    }

    fn copy_to_atlas(&mut self) -> Op {
        if self.one_in(8) {
            self.atlas = self.patch(None);
        }
        let level_size = self.scale.size(self.atlas.level);
        let [x, y] = level_size.map(|side| self.short_range(side));
        let to = with_rectangle(self.atlas, x, y);
        match self.rng.u32(..4) {
            0 => copy_texels(self.patch(None), to),
            1 => {
                let buffer = self.rng.usize(..BUFFERS);
                let from = self.rows(buffer, to);
                Op::Unpack { from, to }
            }
            _ => Op::UploadTexels(to, self.rng.u32(..)),
        }
    }

    fn test_depth(&mut self) -> Op {
        let to = self.patch(None);
        let from = match self.rng.u32(..4) {
            0 => self.patch(Some(to.texture)),
            1 => self.depth_patch(),
            // Each fragment samples the very texel that it is tested against.
            _ => Patch {
                texture: DEPTH,
                ..to
            },
        };
        let vertices = self.words(None);
        Op::TestDepth { from, vertices, to }
    }

    fn other_than(&mut self, taken: Option<usize>, count: usize) -> usize {
        match taken {
            Some(taken) => (taken + self.rng.usize(1..count)) % count,
            None => self.rng.usize(..count),
        }
    }

    /// Often the whole, since that is what lets zeroing be skipped.
    fn range(&mut self, len: u32) -> Range<u32> {
        if self.extends(2) {
            return self.short_range(len);
        }
        let start = self.rng.u32(..len);
        if self.one_in(3) {
            0..len
        } else {
            start..self.rng.u32(start + 1..=len)
        }
    }

    /// Short ranges seldom overlap, so they leave a resource in many states at once.
    fn short_range(&mut self, len: u32) -> Range<u32> {
        let size = self.rng.u32(1..=len.div_ceil(4));
        let start = self.rng.u32(..=len - size);
        start..start + size
    }

    fn bytes(&mut self) -> Slice {
        let buffer = self.rng.usize(..BUFFERS);
        Slice::new(buffer, self.range(4 * self.scale.words(buffer)))
    }

    /// Gives the bytes for the rows of a patch.
    fn rows(&mut self, buffer: usize, patch: Patch) -> Slice {
        let size = patch.texel_count();
        let start = self.rng.u32(..=self.scale.words(buffer) - size);
        Slice::new(buffer, start..start + size).in_bytes()
    }

    fn words(&mut self, taken: Option<usize>) -> Slice {
        let buffer = self.other_than(taken, BUFFERS);
        self.words_within(buffer, 0..self.scale.words(buffer))
    }

    /// Gives words that can be bound, among some whose start can be.
    fn words_within(&mut self, buffer: usize, within: Range<u32>) -> Slice {
        let range = self.range(within.end - within.start);
        let aligned_start = range.start / ALIGNMENT * ALIGNMENT;
        Slice::new(
            buffer,
            within.start + aligned_start..within.start + range.end,
        )
    }

    /// Gives two slices of one buffer, which may touch.
    fn disjoint_words(&mut self) -> [Slice; 2] {
        let buffer = self.rng.usize(..BUFFERS);
        let end = self.scale.words(buffer);
        let border = self.rng.u32(1..end.div_ceil(ALIGNMENT)) * ALIGNMENT;
        let low = self.words_within(buffer, 0..border);
        let high = self.words_within(buffer, border..end);
        if self.rng.bool() {
            [low, high]
        } else {
            [high, low]
        }
    }

    fn patch(&mut self, taken: Option<usize>) -> Patch {
        let texture = self.other_than(taken, TEXTURES);
        let level = self.rng.u32(..LEVELS);
        let layer = self.rng.u32(..LAYERS);
        let [x, y] = self.scale.size(level).map(|side| self.range(side));
        with_rectangle(self.scale.whole(texture, level, layer), x, y)
    }

    fn depth_patch(&mut self) -> Patch {
        Patch {
            texture: DEPTH,
            ..self.patch(None)
        }
    }
}

fn with_rectangle(layer: Patch, x: Range<u32>, y: Range<u32>) -> Patch {
    Patch {
        origin: [x.start, y.start],
        size: [x.end - x.start, y.end - y.start],
        ..layer
    }
}

/// Copies as much as fits in both patches.
fn copy_texels(mut from: Patch, mut to: Patch) -> Op {
    from.size = [0, 1].map(|axis| from.size[axis].min(to.size[axis]));
    to.size = from.size;
    Op::CopyTexels { from, to }
}
