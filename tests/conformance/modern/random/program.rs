//! Random programs of tables, addresses, meshes and rays, and the model that says what they give.
//!
//! Every cell, which is half of a buffer or a layer of a texture, holds one value all over.

use fastrand::Rng;

/// The number of cells of each kind.
pub const CELLS: usize = 4;
/// The number of slots in each table.
pub const SLOTS: usize = 3;
/// The number of structures of each level.
pub const STRUCTURES: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Words(usize),
    Texels(usize),
}

/// Where a shader runs. The first two write words, and the others texels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Compute,
    RayGeneration,
    Fragment,
    Mesh,
}

/// What a shader reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// One slot of both tables.
    Tables,
    /// Words, by their address.
    Address,
    /// The nearest hit in a top-level structure.
    Scene,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kernel {
    pub place: Place,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub enum Op {
    Upload(Cell, u32),
    /// Fills words, or clears texels in a pass.
    Fill(Cell, u32),
    Copy {
        from: Cell,
        to: Cell,
    },
    Put {
        slot: usize,
        cell: Cell,
    },
    /// Empties a slot of both tables.
    Clear {
        slot: usize,
    },
    /// Mixes the slot, the words or the structure with this index into a cell.
    Run {
        kernel: Kernel,
        index: usize,
        to: Cell,
    },
    /// Writes the vertices of a bottom-level structure.
    Move {
        blas: usize,
        distance: u32,
    },
    Build {
        blas: usize,
        is_update: bool,
    },
    BuildScene {
        tlas: usize,
        blases: Vec<usize>,
    },
    Read(Cell),
}

/// Operations that a frame records, or that it runs as a list which was recorded before any frame.
#[derive(Debug)]
pub struct Batch {
    pub ops: Vec<Op>,
    pub is_list: bool,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    GoOn,
    Submit,
    Wait,
}

pub struct Program {
    pub batches: Vec<Batch>,
    /// The value of each read.
    pub expected: Vec<u32>,
}

#[derive(Clone, Default)]
struct Model {
    words: [u32; CELLS],
    texels: [u32; CELLS],
    word_slots: [Option<Cell>; SLOTS],
    texel_slots: [Option<Cell>; SLOTS],
    vertices: [Option<u32>; STRUCTURES],
    blases: [Option<u32>; STRUCTURES],
    /// The instances of each scene that is fit to be traced.
    scenes: [Option<Vec<usize>>; STRUCTURES],
    reads: Vec<u32>,
}

impl Model {
    fn cell(&mut self, cell: Cell) -> &mut u32 {
        match cell {
            Cell::Words(index) => &mut self.words[index],
            Cell::Texels(index) => &mut self.texels[index],
        }
    }

    /// Does an operation, or gives `None` and changes nothing if a program may not.
    fn apply(&mut self, op: &Op) -> Option<()> {
        match *op {
            Op::Upload(cell, value) | Op::Fill(cell, value) => *self.cell(cell) = value,
            Op::Copy { from, to } if from == to => return None,
            Op::Copy { from, to } => *self.cell(to) = *self.cell(from),
            Op::Put {
                slot,
                cell: cell @ Cell::Words(_),
            } => self.word_slots[slot] = Some(cell),
            Op::Put { slot, cell } => self.texel_slots[slot] = Some(cell),
            Op::Clear { slot } => {
                self.word_slots[slot] = None;
                self.texel_slots[slot] = None;
            }
            Op::Run { kernel, index, to } => {
                let value = self.fetch(kernel.source, index, to)?;
                *self.cell(to) = value.wrapping_mul(31).wrapping_add(7);
            }
            Op::Move { blas, distance } => self.vertices[blas] = Some(distance),
            Op::Build { blas, is_update } => {
                if is_update {
                    self.blases[blas]?;
                }
                self.blases[blas] = Some(self.vertices[blas]?);
                for scene in &mut self.scenes {
                    scene.take_if(|blases| blases.contains(&blas));
                }
            }
            Op::BuildScene { tlas, ref blases } => {
                for &blas in blases {
                    self.blases[blas]?;
                }
                self.scenes[tlas] = Some(blases.clone());
            }
            Op::Read(cell) => {
                let value = *self.cell(cell);
                self.reads.push(value);
            }
        }
        Some(())
    }

    fn fetch(&mut self, source: Source, index: usize, to: Cell) -> Option<u32> {
        let cells = match source {
            Source::Tables => [self.word_slots[index], self.texel_slots[index]],
            Source::Address => [Some(Cell::Words(index)), None],
            Source::Scene => {
                let blases = self.scenes[index].as_ref()?;
                let nearest = blases.iter().filter_map(|&blas| self.blases[blas]).min();
                return Some(nearest.unwrap_or(0));
            }
        };
        if cells.contains(&Some(to)) {
            return None;
        }
        let [words, texels] = cells.map(|cell| cell.map_or(0, |cell| *self.cell(cell)));
        Some(words ^ texels.rotate_left(8))
    }
}

fn random_op(rng: &mut Rng, kernels: &[Kernel]) -> Op {
    let mut random_cell = || {
        let index = rng.usize(..CELLS);
        if rng.bool() {
            Cell::Words(index)
        } else {
            Cell::Texels(index)
        }
    };
    let (cell, other) = (random_cell(), random_cell());
    let slot = rng.usize(..SLOTS);
    let structure = rng.usize(..STRUCTURES);
    let has_rays = kernels.iter().any(|kernel| kernel.source == Source::Scene);
    match rng.u8(..if has_rays { 25 } else { 18 }) {
        0 | 1 => Op::Upload(cell, rng.u32(..)),
        2 => Op::Fill(cell, rng.u32(..)),
        3 => Op::Copy {
            from: other,
            to: cell,
        },
        4..=6 => Op::Put { slot, cell },
        7 => Op::Clear { slot },
        8 | 9 => Op::Read(cell),
        10..=17 => {
            let kernel = kernels[rng.usize(..kernels.len())];
            let index = match kernel.source {
                Source::Tables => slot,
                Source::Address => rng.usize(..CELLS),
                Source::Scene => structure,
            };
            let to = match kernel.place {
                Place::Compute | Place::RayGeneration => Cell::Words(rng.usize(..CELLS)),
                Place::Fragment | Place::Mesh => Cell::Texels(rng.usize(..CELLS)),
            };
            Op::Run { kernel, index, to }
        }
        18 | 19 => Op::Move {
            blas: structure,
            distance: rng.u32(1..90),
        },
        20 | 21 => Op::Build {
            blas: structure,
            is_update: rng.bool(),
        },
        _ => Op::BuildScene {
            tlas: structure,
            blases: Vec::from_iter((0..STRUCTURES).filter(|_| rng.u8(..4) > 0)),
        },
    }
}

pub fn generate(seed: u32, kernels: &[Kernel]) -> Program {
    let mut rng = Rng::with_seed(seed.into());
    let mut model = Model::default();
    let mut batches = Vec::new();
    for _ in 0..rng.u8(3..10) {
        let mut ops = Vec::new();
        let is_list = rng.u8(..3) == 0;
        for _ in 0..rng.u8(1..20) {
            let mut op = random_op(&mut rng, kernels);
            // The validation layer wants to have seen a build by the time that an update is recorded.
            if let Op::Build { is_update, .. } = &mut op {
                *is_update &= !is_list;
            }

            if model.apply(&op).is_none() {
                continue;
            }
            // A wrong result would often be overwritten before the end.
            if let Op::Run { to, .. } = op
                && rng.bool()
            {
                model.apply(&Op::Read(to));
                ops.extend([op, Op::Read(to)]);
            } else {
                ops.push(op);
            }
        }
        let ending = [Ending::GoOn, Ending::Submit, Ending::Submit, Ending::Wait][rng.usize(..4)];
        batches.push(Batch {
            ops,
            is_list,
            ending,
        });
    }
    let cells = (0..CELLS).flat_map(|index| [Cell::Words(index), Cell::Texels(index)]);
    let ops = Vec::from_iter(cells.map(Op::Read));
    for op in &ops {
        model.apply(op);
    }
    batches.push(Batch {
        ops,
        is_list: false,
        ending: Ending::Wait,
    });
    Program {
        batches,
        expected: model.reads,
    }
}
