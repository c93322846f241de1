//! What a program gives if its steps run one by one, on the CPU.

use super::program::*;
use std::collections::BTreeMap;

/// The bytes of each readback of a submitted frame, by its step.
pub type Readbacks = BTreeMap<usize, Vec<u8>>;

/// The memory that each buffer and each texture stands for, as an index.
#[derive(Clone, Copy)]
struct Names([usize; BUFFERS], [usize; TEXTURES]);

pub struct Model {
    pub readbacks: Readbacks,
    /// The steps whose operations ran, in order.
    pub order: Vec<usize>,
    scale: Scale,
    buffers: Vec<Vec<u32>>,
    textures: Vec<[[Vec<u32>; LAYERS as usize]; LEVELS as usize]>,
    groups: u32,
}

impl Model {
    pub fn run(steps: &[Step], scale: Scale) -> Self {
        let (readbacks, order, buffers, textures) = Default::default();
        let mut model = Self {
            readbacks,
            order,
            scale,
            buffers,
            textures,
            groups: 0,
        };
        let mut names = Names(
            std::array::from_fn(|n| model.new_buffer(n)),
            std::array::from_fn(|_| model.new_texture()),
        );
        let mut recorded: [Vec<(usize, &Op, Names)>; RECORDERS] = Default::default();
        let mut list = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            match *step {
                Step::Record(recorder, ref op) => recorded[recorder].push((index, op, names)),
                Step::Submit(LIST) => list = std::mem::take(&mut recorded[LIST]),
                Step::Submit(frame) | Step::End(frame) => recorded[frame]
                    .drain(..)
                    .for_each(|(index, op, names)| model.apply(index, op, names)),
                Step::Abandon(recorder) => recorded[recorder].clear(),
                Step::Run(frame) => recorded[frame].extend(&list),
                Step::NewBuffer(buffer) => names.0[buffer] = model.new_buffer(buffer),
                Step::NewTexture(texture) => names.1[texture] = model.new_texture(),
            }
        }
        model
    }

    fn new_buffer(&mut self, buffer: usize) -> usize {
        self.buffers
            .push(vec![0; self.scale.words(buffer) as usize]);
        self.buffers.len() - 1
    }

    fn new_texture(&mut self) -> usize {
        let layer =
            |level: usize| vec![0; self.scale.size(level as u32).iter().product::<u32>() as usize];
        self.textures.push(std::array::from_fn(|level| {
            std::array::from_fn(|_| layer(level))
        }));
        self.textures.len() - 1
    }

    fn words(&mut self, names: Names, Slice(buffer, range): &Slice) -> &mut [u32] {
        &mut self.buffers[names.0[*buffer]][range.start as usize..range.end as usize]
    }

    fn bytes(&mut self, names: Names, Slice(buffer, range): &Slice) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.buffers[names.0[*buffer]])
            [range.start as usize..range.end as usize]
    }

    fn layer(&mut self, names: Names, patch: &Patch) -> &mut [u32] {
        &mut self.textures[names.1[patch.texture]][patch.level as usize][patch.layer as usize]
    }

    fn texels(&mut self, names: Names, patch: &Patch) -> impl Iterator<Item = &mut u32> {
        let ([x, y], [width, height]) = (
            patch.origin.map(|at| at as usize),
            patch.size.map(|side| side as usize),
        );
        let stride = self.scale.size(patch.level)[0] as usize;
        self.layer(names, patch)
            .chunks_mut(stride)
            .skip(y)
            .take(height)
            .flat_map(move |row| &mut row[x..x + width])
    }

    fn read_texels(&mut self, names: Names, patch: &Patch) -> Vec<u32> {
        self.texels(names, patch).map(|texel| *texel).collect()
    }

    fn write_texels(&mut self, names: Names, patch: &Patch, bytes: &[u8]) {
        self.texels(names, patch)
            .zip(bytes.as_chunks().0)
            .for_each(|(texel, bytes)| *texel = u32::from_le_bytes(*bytes));
    }

    fn apply(&mut self, index: usize, op: &Op, names: Names) {
        self.order.push(index);
        // As `random.glsl` has it.
        let salt =
            (0..self.scale.delay()).fold(1u32, |salt, _| salt.wrapping_mul(1664525) ^ salt >> 7);
        let mixed = |old: u32, new: u32| old.wrapping_mul(31).wrapping_add(new).wrapping_add(salt);
        let mix = |(old, new): (&mut u32, &u32)| *old = mixed(*old, *new);
        match op {
            Op::Upload(to, seed) => self
                .bytes(names, to)
                .copy_from_slice(&noise(*seed, to.1.len())),
            Op::Fill(to, value) => self
                .bytes(names, to)
                .iter_mut()
                .zip(value.to_le_bytes().iter().cycle())
                .for_each(|(old, new)| *old = *new),
            Op::Copy { from, to } => {
                let bytes = self.bytes(names, from).to_vec();
                self.bytes(names, to).copy_from_slice(&bytes);
            }
            Op::Mix {
                from,
                to,
                is_indirect,
            } => {
                let (words, count) = (
                    self.words(names, from).to_vec(),
                    if *is_indirect {
                        self.groups * GROUP
                    } else {
                        u32::MAX
                    },
                );
                self.words(names, to)
                    .iter_mut()
                    .zip(words.iter().cycle())
                    .take(count as usize)
                    .for_each(mix);
            }
            Op::MixUniform { from, to } => {
                let word = self.words(names, from)[0];
                self.words(names, to)
                    .iter_mut()
                    .zip(std::iter::repeat(&word))
                    .for_each(mix);
            }
            Op::Count(from) => self.groups = mixed(0, self.words(names, from)[0]) % self.scale.0,
            Op::UploadTexels(to, seed) => self.write_texels(
                names,
                to,
                &noise(*seed, (4 * to.size[0] * to.size[1]) as usize),
            ),
            Op::CopyTexels { from, to } => {
                let texels = self.read_texels(names, from);
                self.write_texels(names, to, bytemuck::cast_slice(&texels));
            }
            Op::Unpack { from, to } => {
                let bytes = self.bytes(names, from).to_vec();
                self.write_texels(names, to, &bytes);
            }
            Op::Pack { from, to } => {
                let texels = self.read_texels(names, from);
                self.bytes(names, to)
                    .copy_from_slice(bytemuck::cast_slice(&texels));
            }
            Op::Store { from, to } => {
                let words = self.words(names, from).to_vec();
                self.texels(names, to)
                    .zip(words.iter().cycle())
                    .for_each(mix);
            }
            Op::Fetch { from, to } => {
                let texels = self.read_texels(names, from);
                self.words(names, to)
                    .iter_mut()
                    .zip(texels.iter().cycle())
                    .for_each(mix);
            }
            Op::Draw {
                from,
                vertices,
                to,
                clear,
                discards,
            } => {
                let (texels, word) = (
                    self.read_texels(names, from),
                    self.words(names, vertices)[0],
                );
                clear.inspect(|&value| self.layer(names, to).fill(value.into()));
                self.texels(names, to)
                    .zip(texels.iter().cycle())
                    .for_each(|(old, new)| *old = mixed(word, *new));
                if *discards {
                    self.layer(names, to).fill(0);
                }
            }
            Op::Read(from) => {
                let bytes = self.bytes(names, from).to_vec();
                self.readbacks.insert(index, bytes);
            }
            Op::ReadTexels(from) => {
                let texels = self.read_texels(names, from);
                self.readbacks
                    .insert(index, bytemuck::cast_slice(&texels).to_vec());
            }
        }
    }
}
