//! Expresses one option of a lookup through others.

use super::{Code, Float, Kind, Operation};
use rspirv::dr::Operand;
use rspirv::spirv::Op;

/// Where a lookup reads.
pub struct Position<'c> {
    /// The coordinate along each axis, or the direction in a cube.
    pub point: Vec<Float<'c>>,
    /// The layer of an array, not yet rounded.
    pub layer: Option<Float<'c>>,
}

impl Position<'_> {
    /// Writes the coordinate that an instruction takes.
    pub fn write(self, code: &Code<'_>) -> Option<u32> {
        Some(code.float_vector(self.point.into_iter().chain(self.layer)))
    }
}

/// The axis that passes through the face of a cube at which a direction points.
pub struct MajorAxis<'c> {
    /// 1 for that axis, and 0 for the others.
    pub is_major: [Float<'c>; 3],
    /// The length of the direction along it.
    pub length: Float<'c>,
}

impl<'c> MajorAxis<'c> {
    /// Finds it. As in Vulkan, z wins a tie, and then y.
    pub fn of(direction: &[Float<'c>]) -> Self {
        let [x, y, z] = [0, 1, 2].map(|axis| direction[axis].abs());
        let is_z = x.max(y).is_at_most(z);
        let is_y = is_z.complement() * x.is_at_most(y);
        Self {
            is_major: [(is_y + is_z).complement(), is_y, is_z],
            length: x.max(y).max(z),
        }
    }
}

impl Operation {
    /// Takes apart a coordinate of floats, which must not be projected.
    pub fn position<'c>(&self, code: &'c Code<'c>) -> Position<'c> {
        let mut point = code.floats(self.coordinate.unwrap_or(0));
        let axes = self.shape.axes();
        let layer = point.get(axes).copied().filter(|_| self.shape.is_array);
        point.resize(axes, point[0]);
        Position { point, layer }
    }

    /// Writes a query of the size of the level that has the id `level`. The number of any layers comes last.
    pub fn size<'c>(&self, code: &'c Code<'c>, level: u32) -> Vec<Float<'c>> {
        let len = self.shape.size_axes() + usize::from(self.shape.is_array);
        let mut query = self.on_same_texture(Kind::Size, code.vector_type(code.int_type(), len));
        query.argument = Some(level);
        code.ints_as_floats(query.write(code))
    }

    /// Divides the coordinate and the reference of a projected lookup, and makes it a plain one.
    pub fn unproject(&mut self, code: &Code<'_>) {
        if !self.is_projected {
            return;
        }
        self.is_projected = false;
        let mut point = code.floats(self.coordinate.unwrap_or(0));
        point.resize(self.shape.axes() + 1, point[0]);
        let divisor = point.remove(self.shape.axes());
        self.coordinate = Some(code.float_vector(point.into_iter().map(|own| own / divisor)));
        self.reference = self.reference.map(|id| (code.float(id) / divisor).id);
    }

    /// Replaces the explicit level, or the implicit one and any bias, with gradients that lead to it.
    pub fn use_gradients(&mut self, code: &Code<'_>) {
        self.unproject(code);
        if self.options.gradients.is_some() {
            return;
        }
        let gradients = match self.options.level.take() {
            Some(level) => self.gradients_for_level(code, code.float(level)),
            None => {
                let scale = self.options.bias.take().map(|bias| code.float(bias).exp2());
                let scaled = |derivative| scale.map_or(derivative, |scale| scale * derivative);
                let gradients = self.implicit_gradients(code);
                gradients.map(|gradient| gradient.into_iter().map(scaled).collect())
            }
        };
        self.options.gradients = Some(gradients.map(|gradient| code.float_vector(gradient)));
    }

    /// Writes the derivatives of the coordinate along x and y.
    pub fn implicit_gradients<'c>(&self, code: &'c Code<'c>) -> [Vec<Float<'c>>; 2] {
        let mut gradients = [Vec::new(), Vec::new()];
        for coordinate in self.position(code).point {
            let [along_x, along_y] = coordinate.derivatives();
            gradients[0].push(along_x);
            gradients[1].push(along_y);
        }
        gradients
    }

    /// Gives two steps at right angles, each one texel of `level` long. The texture is 2D or a cube.
    fn gradients_for_level<'c>(&self, code: &'c Code<'c>, level: Float<'c>) -> [Vec<Float<'c>>; 2] {
        let size = self.size(code, code.int(0));
        // No texture has more levels, and far larger powers would be infinite.
        let texels = level.min(code.number(32.0)).exp2();
        let zero = code.number(0.0);
        if !self.shape.is_cube() {
            return [vec![texels / size[0], zero], vec![zero, texels / size[1]]];
        }
        let major = MajorAxis::of(&self.position(code).point);
        let [is_x, _, is_z] = major.is_major;
        let step = texels * major.length * 2.0 / size[0];
        [
            vec![step * is_x.complement(), step * is_x, zero],
            vec![zero, step * is_z, step * is_z.complement()],
        ]
    }

    /// Writes a gather that has offsets as one or four that have none, or only a small constant one.
    pub fn write_plain_gather(mut self, code: &Code<'_>) -> u32 {
        let Some(offsets) = self.options.four_offsets.take() else {
            let options = &mut self.options;
            let offset = options.constant_offset.take();
            let Some(offset) = offset.or(options.variable_offset.take()) else {
                return self.write(code);
            };
            return match code.fixed_integers(offset, 2) {
                Some(texels) => self.gather_at_constant(code, &texels),
                None => self.gather_at(code, offset),
            };
        };

        let fixed = code.fixed_integers(offsets, 8);
        let mut texels = Vec::new();
        for position in 0..4 {
            let gathered = match &fixed {
                Some(all) => self.gather_at_constant(code, &all[2 * position..][..2]),
                None => {
                    let ty = code.index.operand(code.type_of(offsets), 0);
                    let operands = vec![
                        Operand::IdRef(offsets),
                        Operand::LiteralBit32(position as u32),
                    ];
                    let offset = code.add(Op::CompositeExtract, ty, operands);
                    self.gather_at(code, offset)
                }
            };
            // Each offset picks the texel at the origin of its square, which a gather gives last.
            texels.push(code.component(gathered, 3));
        }
        code.vector(&texels)
    }

    fn gather_at_constant(mut self, code: &Code<'_>, texels: &[i32]) -> u32 {
        let offset = code.int_vector(texels);
        // Every API takes offsets in this range.
        if texels.iter().all(|texel| (-8..8).contains(texel)) {
            self.options.constant_offset = Some(offset);
            return self.write(code);
        }
        self.gather_at(code, offset)
    }

    /// A gather reads the first level, so an offset in texels is a known part of the texture.
    fn gather_at(mut self, code: &Code<'_>, offset: u32) -> u32 {
        let size = self.size(code, code.int(0));
        let mut position = self.position(code);
        let texels = code.ints_as_floats(offset);
        for ((coordinate, texels), size) in position.point.iter_mut().zip(texels).zip(size) {
            *coordinate = *coordinate + texels / size;
        }
        self.coordinate = position.write(code);
        self.write(code)
    }
}
