//! Chooses the inputs of lookups, and works out their results on the CPU.
//!
//! Positions stay a quarter of a texel from any edge, and levels of detail a quarter from any change of level, so
//! that every device has to read the same texel.

use super::form::{CONSTANT_OFFSET, FOUR_OFFSETS, Form, Level, Offset, Operation};
use super::texture::{Contents, DEPTH_STEP, Place, SAMPLES, Shape};
use rhi::AddressMode;

/// The length of the shaders' array of probes.
pub const MAX_PROBES: usize = 96;

/// The number of positions at which each lookup is done.
const POSITIONS: u32 = 12;

/// The state of a sampler.
#[derive(Clone, Copy)]
pub struct Sampler {
    pub name: &'static str,
    pub modes: [AddressMode; 3],
    pub least_level: f64,
    /// Whether it blends texels and levels.
    pub blends: bool,
    /// Whether a comparison passes if the reference is less, rather than at least as great.
    pub passes_less: bool,
}

/// The inputs of one lookup.
#[derive(Clone, Copy)]
pub struct Probe {
    /// The position in texels of the first level. That of a cube lies on `face`.
    position: [f64; 3],
    face: u32,
    /// The layer that is meant, and a float that is rounded and clamped to it.
    layer: u32,
    inexact_layer: f64,
    /// The level of detail that the coordinate's derivatives give.
    detail: f64,
    /// Whether the longer derivative is that along x.
    is_wide: bool,
    level: f64,
    bias: f64,
    reference: f64,
    divisor: f64,
    /// The level or sample, and the texel, of a fetch.
    fetched_level: u32,
    fetched: [i32; 3],
    offset: [i32; 3],
}

/// The direction of a point on a face, whose coordinates run from -1 to 1.
fn direction(face: u32, [s, t]: [f64; 2]) -> [f64; 3] {
    match face {
        0 => [1.0, -t, -s],
        1 => [-1.0, -t, s],
        2 => [s, 1.0, t],
        3 => [s, -1.0, -t],
        4 => [s, -t, 1.0],
        _ => [-s, -t, -1.0],
    }
}

impl Probe {
    /// The coordinate of the point that lies `steps` texels from the probe's.
    fn coordinate(&self, shape: Shape, steps: [f64; 2]) -> [f64; 3] {
        let size = shape.size(0).map(f64::from);
        let [x, y, z] = self.position;
        let unit = [
            (x + steps[0]) / size[0],
            (y + steps[1]) / size[1],
            z / size[2],
        ];
        if !shape.is_cube() {
            return unit;
        }
        // A direction need not have any one length.
        direction(self.face, [unit[0] * 2.0 - 1.0, unit[1] * 2.0 - 1.0]).map(|own| own * 4.0)
    }

    /// The probe as the shaders declare it.
    pub fn words(&self, shape: Shape) -> Vec<u32> {
        let point = self.coordinate(shape, [0.0; 2]);
        let long = self.detail.exp2();
        let mut steps = [[long, 0.0], [0.0, long / 4.0]];
        if !self.is_wide {
            let along_y = if shape.axes() == 1 {
                [long, 0.0]
            } else {
                [0.0, long]
            };
            steps = [[long / 4.0, 0.0], along_y];
        }

        let mut floats = point.to_vec();
        floats.push(self.inexact_layer);
        for step in steps {
            let neighbour = self.coordinate(shape, step);
            floats.extend([0, 1, 2].map(|axis| neighbour[axis] - point[axis]));
            floats.push(0.0);
        }
        floats.extend([self.level, self.bias, self.reference, self.divisor]);
        let mut words: Vec<u32> = floats.iter().map(|&own| (own as f32).to_bits()).collect();
        words.extend(self.fetched.map(i32::cast_unsigned));
        words.push(self.layer);
        words.extend([self.offset[0], self.offset[1]].map(i32::cast_unsigned));
        words.extend([self.fetched_level, 0]);
        words
    }
}

/// A form of lookup, in a texture and through a sampler.
pub struct Model {
    pub contents: Contents,
    pub sampler: Sampler,
    pub form: Form,
}

impl Model {
    /// A comparison is done just below and just above each depth that it should read.
    pub fn probes(&self) -> Vec<Probe> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut probes = Vec::new();
        for number in 0..POSITIONS {
            let probe = self.probe(number, &mut random);
            if !self.form.compares {
                probes.push(probe);
                continue;
            }
            let places: Vec<Place> = match self.form.operation {
                Operation::Gather(_) => self.gathered(&probe).into(),
                _ => self.taps(&probe).iter().map(|tap| tap.place).collect(),
            };
            for place in places.into_iter().take(4) {
                let depth = self.contents.texel(place)[0];
                for reference in [depth - DEPTH_STEP / 2.0, depth + DEPTH_STEP / 2.0] {
                    probes.push(Probe { reference, ..probe });
                }
            }
        }
        probes
    }

    fn probe(&self, number: u32, random: &mut fastrand::Rng) -> Probe {
        let shape = self.contents.shape;
        let position = shape.size(0).map(|side| {
            let side = side as i32;
            // A cube's probes and their neighbours stay on one face. The others go past both ends.
            let range = if shape.is_cube() {
                1..11
            } else {
                -side / 2..side * 3 / 2 + 1
            };
            f64::from(random.i32(range)) + if random.bool() { 0.25 } else { 0.75 }
        });

        let last_layer = shape.array_len() - 1;
        let layer = random.u32(0..=last_layer);
        let inexact_layer = match number % 4 {
            0 if layer == 0 => -2.0,
            0 if layer == last_layer => 7.0,
            1 => f64::from(layer) + 0.3,
            _ => f64::from(layer) - 0.3,
        };

        let mut fetched_level = number % self.contents.levels;
        let mut fetched_size = shape.size(fetched_level);
        if shape.is_multisampled() {
            fetched_level = number % SAMPLES;
            fetched_size = shape.size(0);
        }
        let mut probe = Probe {
            position,
            face: number % 6,
            layer,
            inexact_layer,
            detail: f64::from(number % 4) - 1.0,
            is_wide: !number.is_multiple_of(3),
            level: [0.75, 2.0, 0.0, 1.25, 5.0][number as usize % 5],
            bias: [1.0, -1.0, 2.0][number as usize % 3],
            reference: 0.0,
            divisor: [2.0, -0.5][number as usize % 2],
            fetched_level,
            fetched: fetched_size.map(|side| random.i32(0..side as i32)),
            offset: [random.i32(-8..8), random.i32(-8..8), 0],
        };
        if self.sampler.blends {
            // Devices agree on the weights of two levels only halfway between them.
            probe.level = f64::from(number % 5) / 2.0;
        }
        let offset = self.offset(&probe);
        for (coordinate, offset) in probe.fetched.iter_mut().zip(offset) {
            *coordinate -= offset;
        }
        probe
    }

    fn offset(&self, probe: &Probe) -> [i32; 3] {
        let mut offset = match self.form.offset {
            Offset::Constant => CONSTANT_OFFSET,
            Offset::Variable => probe.offset,
            Offset::None | Offset::Four => [0; 3],
        };
        offset[self.contents.shape.axes()..].fill(0);
        offset
    }

    /// The texel that whole coordinates wrap to.
    fn place(&self, probe: &Probe, level: u32, coordinates: [i32; 3]) -> Place {
        let shape = self.contents.shape;
        let size = shape.size(level);
        let texel = [0, 1, 2].map(|axis| {
            let side = size[axis] as i32;
            let own = coordinates[axis];
            let wrapped = match self.sampler.modes[axis] {
                AddressMode::Repeat => own.rem_euclid(side),
                AddressMode::Mirror => {
                    let repeated = own.rem_euclid(2 * side);
                    repeated.min(2 * side - 1 - repeated)
                }
                _ => own.clamp(0, side - 1),
            };
            wrapped as u32
        });
        let mut layer = probe.layer;
        if shape.is_cube() {
            layer = 6 * layer + probe.face;
        }
        Place {
            level,
            layer,
            texel,
        }
    }

    /// The position in texels of a level, with the form's offset.
    fn in_level(&self, probe: &Probe, level: u32) -> [f64; 3] {
        let shape = self.contents.shape;
        let offset = self.offset(probe);
        [0, 1, 2].map(|axis| {
            let scale = f64::from(shape.size(level)[axis]) / f64::from(shape.size(0)[axis]);
            probe.position[axis] * scale + f64::from(offset[axis])
        })
    }

    /// The level that is read, before any rounding.
    fn level(&self, probe: &Probe) -> f64 {
        let detail = match self.form.level {
            Level::Implicit => probe.detail,
            Level::Bias => probe.detail + probe.bias,
            Level::Explicit => probe.level,
            Level::Gradients => probe.detail + 1.0,
            Level::First | Level::NoGradients => 0.0,
        };
        let last = f64::from(self.contents.levels - 1);
        detail.max(self.sampler.least_level).min(last)
    }

    /// The texels that a sample blends.
    fn taps(&self, probe: &Probe) -> Vec<Tap> {
        let level = self.level(probe);
        if !self.sampler.blends {
            let level = level.round() as u32;
            let nearest = self.in_level(probe, level).map(|own| own.floor() as i32);
            let place = self.place(probe, level, nearest);
            return vec![Tap { place, weight: 1.0 }];
        }
        let mut taps = Vec::new();
        for (level, level_weight) in neighbours(level) {
            let [x, y, _] = self.in_level(probe, level as u32);
            for (row, row_weight) in neighbours(y - 0.5) {
                for (column, column_weight) in neighbours(x - 0.5) {
                    let place = self.place(probe, level as u32, [column, row, 0]);
                    let weight = level_weight * row_weight * column_weight;
                    taps.push(Tap { place, weight });
                }
            }
        }
        taps
    }

    fn gathered(&self, probe: &Probe) -> [Place; 4] {
        let [x, y, _] = self
            .in_level(probe, 0)
            .map(|own| (own - 0.5).floor() as i32);
        let steps = match self.form.offset {
            Offset::Four => FOUR_OFFSETS,
            _ => [[0, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0]],
        };
        steps.map(|[across, down, _]| self.place(probe, 0, [x + across, y + down, 0]))
    }

    /// A texel, or the outcome of comparing with it.
    fn read(&self, probe: &Probe, place: Place) -> [f64; 4] {
        let texel = self.contents.texel(place);
        if !self.form.compares {
            return texel;
        }
        let passes = (probe.reference < texel[0]) == self.sampler.passes_less;
        [f64::from(passes), 0.0, 0.0, 0.0]
    }

    pub fn expected(&self, probe: &Probe) -> [f64; 4] {
        let shape = self.contents.shape;
        let mut result = [0.0; 4];
        match self.form.operation {
            Operation::Sample => {
                for Tap { place, weight } in self.taps(probe) {
                    for (sum, value) in result.iter_mut().zip(self.read(probe, place)) {
                        *sum += weight * value;
                    }
                }
            }
            Operation::Gather(component) => {
                let read = |place| self.read(probe, place)[component.unwrap_or(0)];
                result = self.gathered(probe).map(read);
            }
            Operation::Fetch => {
                let offset = self.offset(probe);
                result = self.contents.texel(Place {
                    level: probe.fetched_level,
                    layer: probe.layer,
                    texel: [0, 1, 2].map(|axis| (probe.fetched[axis] + offset[axis]) as u32),
                });
            }
            Operation::Size => {
                let level = if shape.is_multisampled() {
                    0
                } else {
                    probe.fetched_level
                };
                let axes = shape.size_axes();
                result[..axes].copy_from_slice(&shape.size(level).map(f64::from)[..axes]);
                if shape.is_array() {
                    result[axes] = shape.array_len().into();
                }
            }
            Operation::Levels => result[0] = self.contents.levels.into(),
            Operation::Samples => result[0] = SAMPLES.into(),
            Operation::LevelOfDetail => result = [self.level(probe), probe.detail, 0.0, 0.0],
        }
        result
    }

    /// How far a result may be from the expected one.
    pub fn tolerance(&self) -> f64 {
        if self.form.operation == Operation::LevelOfDetail {
            // Vulkan asks for only four bits after the point.
            return 1.0 / 16.0;
        }
        if self.sampler.blends { 1.0 / 16.0 } else { 0.0 }
    }
}

/// A texel that takes part in a sample.
struct Tap {
    place: Place,
    weight: f64,
}

/// The one or two whole numbers around `position`, with their weights.
fn neighbours(position: f64) -> Vec<(i32, f64)> {
    let below = position.floor();
    let mut neighbours = vec![(below as i32, 1.0 - (position - below))];
    if position > below {
        neighbours.push((below as i32 + 1, position - below));
    }
    neighbours
}
