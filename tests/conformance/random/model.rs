//! What a program gives if its steps run one by one, on the CPU.

use super::program::{
    BUFFERS, DEPTH, DEPTH_STEPS, GROUP, LAYERS, LEVELS, LIST, Op, Patch, RECORDERS, Scale, Slice,
    Step, noise,
};
use std::collections::BTreeMap;
use std::ops::Range;

/// The bytes of each readback of a submitted frame, by its step.
pub type Readbacks = BTreeMap<usize, Vec<u8>>;

/// The memory that each buffer and each texture of the program stands for, as an index into the model's.
#[derive(Clone, Copy)]
struct Names {
    buffers: [usize; BUFFERS],
    textures: [usize; DEPTH + 1],
}

/// An operation, with the memory that it named when it was recorded.
#[derive(Clone, Copy)]
struct Recorded<'a> {
    step: usize,
    op: &'a Op,
    names: Names,
}

/// Some of the model's memory. Its buffers and textures are those that [`Names`] gives.
#[derive(Clone, Debug)]
pub enum Area {
    Bytes(Slice),
    Texels(Patch),
    /// The arguments of indirect dispatches.
    Arguments,
}

/// One run of an operation.
#[derive(Clone, Debug, Default)]
pub struct Executed {
    pub step: usize,
    pub reads: Vec<Area>,
    pub writes: Vec<Area>,
}

pub struct Model {
    pub readbacks: Readbacks,
    /// The operations that ran, in order.
    pub order: Vec<Executed>,
    scale: Scale,
    buffers: Vec<Vec<u32>>,
    /// Depths are held as numbers of steps.
    textures: Vec<[[Vec<u32>; LAYERS as usize]; LEVELS as usize]>,
    groups: u32,
}

impl Model {
    pub fn run(steps: &[Step], scale: Scale) -> Self {
        let mut model = Self {
            readbacks: Readbacks::new(),
            order: Vec::new(),
            scale,
            buffers: Vec::new(),
            textures: Vec::new(),
            groups: 0,
        };
        let mut names = Names {
            buffers: std::array::from_fn(|buffer| model.new_buffer(buffer)),
            textures: std::array::from_fn(|_| model.new_texture()),
        };
        let mut recorders: [Vec<Recorded>; RECORDERS] = Default::default();
        let mut list = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            match *step {
                Step::Record(recorder, ref op) => recorders[recorder].push(Recorded {
                    step: index,
                    op,
                    names,
                }),
                Step::Submit(LIST) => list = std::mem::take(&mut recorders[LIST]),
                Step::Submit(frame) | Step::End(frame) => {
                    for recorded in recorders[frame].drain(..) {
                        model.execute(recorded);
                    }
                }
                Step::Abandon(recorder) => recorders[recorder].clear(),
                Step::Run(frame) => recorders[frame].extend(&list),
                Step::Collect => {}
                Step::NewBuffer(buffer) => names.buffers[buffer] = model.new_buffer(buffer),
                Step::NewTexture(texture) => names.textures[texture] = model.new_texture(),
            }
        }
        model
    }

    fn new_buffer(&mut self, buffer: usize) -> usize {
        let words = self.scale.words(buffer);
        self.buffers.push(vec![0; words as usize]);
        self.buffers.len() - 1
    }

    fn new_texture(&mut self) -> usize {
        let levels = std::array::from_fn(|level| {
            let [width, height] = self.scale.size(level as u32);
            std::array::from_fn(|_| vec![0; (width * height) as usize])
        });
        self.textures.push(levels);
        self.textures.len() - 1
    }

    fn execute(&mut self, Recorded { step, op, names }: Recorded) {
        let mut salt = 1u32;
        for _ in 0..self.scale.delay() {
            salt = salt.wrapping_mul(1664525) ^ salt >> 7;
        }
        let mut execution = Execution {
            model: self,
            names,
            salt,
            log: Executed {
                step,
                ..Executed::default()
            },
        };
        execution.apply(op);
        let log = execution.log;
        self.order.push(log);
    }
}

/// Runs one operation, and notes the memory that it touches.
struct Execution<'a> {
    model: &'a mut Model,
    names: Names,
    /// What the idle turns of `random.glsl` come to.
    salt: u32,
    log: Executed,
}

impl Execution<'_> {
    fn apply(&mut self, op: &Op) {
        match op {
            Op::Upload(to, seed) => self.write_bytes(to, &noise(*seed, to.range.len())),
            Op::Fill(to, value) => {
                let pattern = value.to_le_bytes().repeat(to.range.len().div_ceil(4));
                self.write_bytes(to, &pattern[..to.range.len()]);
            }
            Op::Copy { from, to } => {
                let bytes = self.read_bytes(from);
                self.write_bytes(to, &bytes);
            }
            Op::Mix {
                from,
                to,
                is_indirect,
                ..
            } => {
                let mut to = to.clone();
                if *is_indirect {
                    self.log.reads.push(Area::Arguments);
                    to.truncate(self.model.groups * GROUP);
                }
                let words = self.read_words(from);
                self.mix_into_words(&to, &words);
            }
            Op::MixUniform { from, to, .. } => {
                let word = self.read_first_word(from);
                self.mix_into_words(to, &[word]);
            }
            Op::Count(from) => {
                let word = self.read_first_word(from);
                self.model.groups = self.mixed(0, word) % self.model.scale.0;
                self.log.writes.push(Area::Arguments);
            }
            Op::UploadTexels(to, seed) => {
                let bytes = noise(*seed, 4 * to.texel_count() as usize);
                self.write_texels(to, &words_of(&bytes));
            }
            Op::CopyTexels { from, to } => {
                let texels = self.read_texels(from);
                self.write_texels(to, &texels);
            }
            Op::Unpack { from, to } => {
                let bytes = self.read_bytes(from);
                self.write_texels(to, &words_of(&bytes));
            }
            Op::Pack { from, to } => {
                let texels = self.read_texels(from);
                self.write_bytes(to, bytemuck::cast_slice(&texels));
            }
            Op::Store { from, to } => {
                let words = self.read_words(from);
                let mut texels = self.read_texels(to);
                self.mix(&mut texels, &words);
                self.write_texels(to, &texels);
            }
            Op::Fetch { from, to } => {
                let texels = self.read_texels(from);
                self.mix_into_words(to, &texels);
            }
            Op::Draw {
                from,
                vertices,
                to,
                clear,
                discards,
            } => {
                let word = self.read_first_word(vertices);
                let fragments = self.shade(from, word, to);
                if let Some(value) = *clear {
                    self.clear_layer(to, value.into());
                }
                self.write_texels(to, &fragments);
                if *discards {
                    self.clear_layer(to, 0);
                }
            }
            Op::DrawDepth {
                vertices,
                to,
                clear,
            } => {
                if let Some(depth) = *clear {
                    self.clear_layer(to, depth);
                }
                let depth = self.read_first_word(vertices) % DEPTH_STEPS;
                self.write_texels(to, &vec![depth; to.texel_count() as usize]);
            }
            Op::TestDepth { from, vertices, to } => self.test_depth(from, vertices, to),
            Op::Read(from) => {
                let bytes = self.read_bytes(from);
                self.model.readbacks.insert(self.log.step, bytes);
            }
            Op::ReadTexels(from) => {
                let bytes = bytemuck::cast_slice(&self.read_texels(from)).to_vec();
                self.model.readbacks.insert(self.log.step, bytes);
            }
        }
    }

    fn test_depth(&mut self, from: &Patch, vertices: &Slice, to: &Patch) {
        let word = self.read_first_word(vertices);
        let fragments = self.shade(from, word, to);
        let depths = self.read_texels(&Patch {
            texture: DEPTH,
            ..*to
        });
        let mut texels = self.read_texels(to);
        for (index, texel) in texels.iter_mut().enumerate() {
            if word % DEPTH_STEPS >= depths[index] {
                *texel = fragments[index];
            }
        }
        self.write_texels(to, &texels);
    }

    /// Gives the colour of each fragment of a draw whose vertex attribute is `word`.
    fn shade(&mut self, from: &Patch, word: u32, to: &Patch) -> Vec<u32> {
        let sampled = self.read_texels(from);
        let mut fragments = vec![word; to.texel_count() as usize];
        self.mix(&mut fragments, &sampled);
        fragments
    }

    /// As `random.glsl` has it.
    fn mixed(&self, old: u32, new: u32) -> u32 {
        let sum = old.wrapping_mul(31).wrapping_add(new);
        sum.wrapping_add(self.salt)
    }

    /// Mixes `values` into `words`, starting over if they run out.
    fn mix(&self, words: &mut [u32], values: &[u32]) {
        for (word, &value) in words.iter_mut().zip(values.iter().cycle()) {
            *word = self.mixed(*word, value);
        }
    }

    fn mix_into_words(&mut self, to: &Slice, values: &[u32]) {
        let mut words = self.read_words(to);
        self.mix(&mut words, values);
        self.write_bytes(&to.in_bytes(), bytemuck::cast_slice(&words));
    }

    fn read_first_word(&mut self, from: &Slice) -> u32 {
        let mut first = from.clone();
        first.truncate(1);
        self.read_words(&first)[0]
    }

    fn read_words(&mut self, from: &Slice) -> Vec<u32> {
        words_of(&self.read_bytes(&from.in_bytes()))
    }

    fn read_bytes(&mut self, from: &Slice) -> Vec<u8> {
        let buffer = self.names.buffers[from.buffer];
        let area = Area::Bytes(Slice::new(buffer, from.range.clone()));
        self.log.reads.push(area);
        let memory: &[u8] = bytemuck::cast_slice(&self.model.buffers[buffer]);
        memory[indices(&from.range)].to_vec()
    }

    fn write_bytes(&mut self, to: &Slice, bytes: &[u8]) {
        let buffer = self.names.buffers[to.buffer];
        let area = Area::Bytes(Slice::new(buffer, to.range.clone()));
        self.log.writes.push(area);
        let memory: &mut [u8] = bytemuck::cast_slice_mut(&mut self.model.buffers[buffer]);
        memory[indices(&to.range)].copy_from_slice(bytes);
    }

    fn read_texels(&mut self, from: &Patch) -> Vec<u32> {
        self.log.reads.push(self.area(from));
        let mut texels = Vec::new();
        for row in 0..from.size[1] {
            texels.extend_from_slice(self.row(from, row));
        }
        texels
    }

    fn write_texels(&mut self, to: &Patch, texels: &[u32]) {
        self.log.writes.push(self.area(to));
        for (row, values) in (0..).zip(texels.chunks(to.size[0] as usize)) {
            self.row(to, row).copy_from_slice(values);
        }
    }

    fn clear_layer(&mut self, patch: &Patch, value: u32) {
        let scale = self.model.scale;
        let layer = scale.whole(patch.texture, patch.level, patch.layer);
        self.write_texels(&layer, &vec![value; layer.texel_count() as usize]);
    }

    fn area(&self, patch: &Patch) -> Area {
        Area::Texels(Patch {
            texture: self.names.textures[patch.texture],
            ..*patch
        })
    }

    fn row(&mut self, patch: &Patch, row: u32) -> &mut [u32] {
        let [layer_width, _] = self.model.scale.size(patch.level);
        let [x, y] = patch.origin;
        let start = (y + row) * layer_width + x;
        let levels = &mut self.model.textures[self.names.textures[patch.texture]];
        let layer = &mut levels[patch.level as usize][patch.layer as usize];
        &mut layer[indices(&(start..start + patch.size[0]))]
    }
}

fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

fn words_of(bytes: &[u8]) -> Vec<u32> {
    let mut words = vec![0; bytes.len() / 4];
    bytemuck::cast_slice_mut(&mut words).copy_from_slice(bytes);
    words
}
