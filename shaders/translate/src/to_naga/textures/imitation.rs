//! Does the work of a sampler in the shader, for the lookups that wgpu lacks.
//!
//! wgpu cannot sample integers, compare at a chosen level, or tell the level of detail. All of those follow from fetched
//! texels and the sampler's state, by the formulas in Vulkan's specification. A pipeline that has such a lookup is
//! compiled for the state of the sampler that is bound. Anisotropy, which each device does in its own way, is left out.

use super::Bindings;
use crate::Refusal;
use crate::images::{Code, Float, Kind, MajorAxis, Operation, Position};
use rhi_shader::spirv::{ImageOptions, Sampling, Wrap};

/// Writes a lookup that is not projected, and returns the id of its result.
pub(super) fn write(
    code: &Code<'_>,
    mut operation: Operation,
    bindings: &Bindings,
) -> Result<u32, Refusal> {
    let sampling_of = |variable| {
        let binding = bindings.get(&variable);
        binding
            .and_then(|own| own.texture.sampling)
            .unwrap_or_default()
    };
    let mut sampling = sampling_of(operation.texture.variable);
    if let Some(sampler) = operation.sampler {
        sampling.sampler = sampling_of(sampler.variable).sampler;
    }

    let compares = operation.reference.is_some();
    let sampler = sampling.sampler;
    let has_one_filter = sampler.blends_magnified == sampler.blends_minified;
    if compares && !sampling.has_several_levels && has_one_filter {
        // The level of detail can change nothing, so the device does the lookup.
        operation.options = ImageOptions {
            level: Some(code.number(0.0).id),
            constant_offset: operation.options.constant_offset,
            ..Default::default()
        };
        return Ok(operation.write(code));
    }

    let lookup = Lookup {
        code,
        operation,
        sampling,
        position: operation.position(code),
    };
    if operation.kind == Kind::LevelOfDetail {
        return Ok(lookup.query());
    }
    // wgpu cannot fetch from a cube.
    match (operation.shape.is_cube(), compares) {
        (false, false) => Ok(lookup.integers()),
        (false, true) => Ok(lookup.comparison().id),
        (true, false) if !sampling.has_several_levels => Ok(lookup.integers_of_cube()),
        (true, false) => Err(Refusal::new(
            "sampling of a cube of integers, which fails if that has several levels",
            "bind a view of one level",
        )),
        (true, true) => Err(Refusal::new(
            "a comparison in a cube with a level, a bias or gradients, which fails if that has several levels or its \
             sampler two filters",
            "bind a view of one level and a sampler with one filter, or compare with none of those",
        )),
    }
}

struct Lookup<'c> {
    code: &'c Code<'c>,
    operation: Operation,
    sampling: Sampling,
    position: Position<'c>,
}

/// One level of the texture.
struct Level<'c> {
    /// The id of its number.
    number: u32,
    /// Its size along each axis, and then the number of any layers.
    size: Vec<Float<'c>>,
}

impl<'c> Lookup<'c> {
    /// The level of detail, before the sampler's range limits it.
    fn detail(&self) -> Float<'c> {
        let code = self.code;
        let options = self.operation.options;
        if let Some(level) = options.level {
            return code.float(level);
        }
        let gradients = match options.gradients {
            Some(gradients) => gradients.map(|gradient| code.floats(gradient)),
            None => self.operation.implicit_gradients(code),
        };
        let size = self.operation.size(code, code.int(0));
        let [along_x, along_y] = gradients.map(|gradient| self.squared_texels(gradient, &size));
        let longer = along_x.max(along_y).max(code.number(f32::MIN_POSITIVE));
        let detail = longer.log2() * 0.5;
        options.bias.map_or(detail, |id| detail + code.float(id))
    }

    /// The square of the length of a gradient, in texels of a level of this size.
    fn squared_texels(&self, gradient: Vec<Float<'c>>, size: &[Float<'c>]) -> Float<'c> {
        let steps = if self.operation.shape.is_cube() {
            self.steps_on_face(&gradient, size[0])
        } else {
            let axes = gradient.into_iter().zip(size);
            axes.map(|(step, &size)| step * size).collect()
        };
        let squares = steps.into_iter().map(|step| step * step);
        squares.fold(self.code.number(0.0), |sum, square| sum + square)
    }

    /// How many texels a change of direction moves across a cube's face, along each axis.
    fn steps_on_face(&self, gradient: &[Float<'c>], side: Float<'c>) -> Vec<Float<'c>> {
        let direction = &self.position.point;
        let major = MajorAxis::of(direction);
        let mut growth = self.code.number(0.0);
        for ((&step, component), is_major) in gradient.iter().zip(direction).zip(major.is_major) {
            growth = growth + step * component.sign() * is_major;
        }
        let scale = side * 0.5 / major.length;
        let mut steps = Vec::new();
        for (&step, &component) in gradient.iter().zip(direction) {
            steps.push((step - component * growth / major.length) * scale);
        }
        steps
    }

    fn within_sampler_range(&self, detail: Float<'c>) -> Float<'c> {
        let range = self.sampling.sampler.level_range.map(f32::from_bits);
        // No texture has more levels, and the bound may be infinite.
        let [least, greatest] = range.map(|bound| self.code.number(bound.clamp(-32.0, 32.0)));
        detail.clamp(least, greatest)
    }

    /// The level that is read at a limited level of detail. It has a fraction only if the sampler blends levels.
    fn level_for(&self, detail: Float<'c>) -> Float<'c> {
        let code = self.code;
        if !self.sampling.has_several_levels {
            return code.number(0.0);
        }
        let query = self
            .operation
            .on_same_texture(Kind::Levels, code.int_type());
        let last = code.ints_as_floats(query.write(code))[0] - 1.0;
        let level = detail.clamp(code.number(0.0), last);
        if self.sampling.sampler.blends_levels {
            return level;
        }
        (level + 0.5).ceil() - 1.0
    }

    fn level(&self, number: Float<'c>) -> Level<'c> {
        let number = number.to_int();
        let size = self.operation.size(self.code, number);
        Level { number, size }
    }

    /// The position in texels of a level, with any offset.
    fn in_texels(&self, level: &Level<'c>) -> Vec<Float<'c>> {
        let axes = self.position.point.iter().zip(&level.size);
        let mut texels: Vec<Float<'c>> = axes.map(|(&own, &size)| own * size).collect();
        let options = self.operation.options;
        if let Some(offset) = options.constant_offset.or(options.variable_offset) {
            for (texel, offset) in texels.iter_mut().zip(self.code.ints_as_floats(offset)) {
                *texel = *texel + offset;
            }
        }
        texels
    }

    /// Fetches the texel at whole coordinates, which may lie outside the level.
    fn fetch(&self, level: &Level<'c>, texel: &[Float<'c>]) -> u32 {
        let code = self.code;
        let mut coordinate = Vec::new();
        for ((&own, &size), wrap) in texel
            .iter()
            .zip(&level.size)
            .zip(self.sampling.sampler.wraps)
        {
            coordinate.push(self.wrapped(own, size, wrap).to_int());
        }
        if let Some(layer) = self.position.layer {
            let layers = level.size[texel.len()];
            coordinate.push(self.wrapped(layer.round(), layers, Wrap::Clamp).to_int());
        }
        let texel_type = code.vector_type(self.operation.shape.scalar_type, 4);
        let mut fetch = self.operation.on_same_texture(Kind::Fetch, texel_type);
        fetch.coordinate = Some(code.vector(&coordinate));
        fetch.options.level = Some(level.number);
        fetch.write(code)
    }

    fn wrapped(&self, texel: Float<'c>, size: Float<'c>, wrap: Wrap) -> Float<'c> {
        // The half keeps the quotient away from whole numbers, where an inexact division would matter.
        let repeat = |period: Float<'c>| texel - ((texel + 0.5) / period).floor() * period;
        let inside = match wrap {
            Wrap::Clamp => texel,
            Wrap::Repeat => repeat(size),
            Wrap::Mirror => {
                let period = size * 2.0;
                let repeated = repeat(period);
                repeated.min(period - 1.0 - repeated)
            }
        };
        inside.clamp(self.code.number(0.0), size - 1.0)
    }

    fn query(&self) -> u32 {
        let detail = self.detail();
        let level = self.level_for(self.within_sampler_range(detail));
        self.code.float_vector([level, detail])
    }

    /// Integers are never blended.
    fn integers(&self) -> u32 {
        let level = self.level(self.level_for(self.within_sampler_range(self.detail())));
        let texel: Vec<_> = self
            .in_texels(&level)
            .into_iter()
            .map(Float::floor)
            .collect();
        let fetched = self.fetch(&level, &texel);
        self.code.cast(self.operation.result_type, fetched)
    }

    /// Gathers each component from a square whose origin is the nearest texel.
    fn integers_of_cube(&self) -> u32 {
        let code = self.code;
        let direction = &self.position.point;
        let side = self.operation.size(code, code.int(0))[0];
        let major = MajorAxis::of(direction);
        let [is_x, is_y, is_z] = major.is_major;
        let [x, y, z] = [0, 1, 2].map(|axis| direction[axis].sign());
        // Whether the face's own coordinates grow or shrink along each axis.
        let growth = [is_y + is_z * z, is_y - 1.0, is_y * y - is_x * x];

        let mut point = Vec::new();
        for ((&component, growth), is_major) in direction.iter().zip(growth).zip(major.is_major) {
            let on_cube = component / major.length;
            let texel = self.wrapped(((on_cube + 1.0) * side * 0.5).floor(), side, Wrap::Clamp);
            let past_centre = (texel + 0.5 + growth * 0.25) * 2.0 / side - 1.0;
            point.push(past_centre.mix(on_cube, is_major));
        }
        let layer = self.position.layer;
        let mut gather = self.operation;
        gather.kind = Kind::Gather;
        gather.options = ImageOptions::default();
        gather.coordinate = Position { point, layer }.write(code);
        let components = [0, 1, 2, 3].map(|component| {
            gather.argument = Some(code.int(component));
            code.component(gather.write(code), 3)
        });
        code.vector(&components)
    }

    fn comparison(&self) -> Float<'c> {
        let detail = self.within_sampler_range(self.detail());
        let number = self.level_for(detail);
        if !self.sampling.sampler.blends_levels || !self.sampling.has_several_levels {
            return self.comparison_in(&self.level(number), detail);
        }
        let [finer, coarser] =
            [number.floor(), number.ceil()].map(|own| self.comparison_in(&self.level(own), detail));
        finer.mix(coarser, number - number.floor())
    }

    /// Compares within one level of a 2D texture.
    fn comparison_in(&self, level: &Level<'c>, detail: Float<'c>) -> Float<'c> {
        let sampler = self.sampling.sampler;
        let texels = self.in_texels(level);
        if !sampler.blends_magnified && !sampler.blends_minified {
            let nearest: Vec<_> = texels.into_iter().map(Float::floor).collect();
            return self.compare(level, &nearest);
        }

        let from_centres = [texels[0] - 0.5, texels[texels.len() - 1] - 0.5];
        let [left, top] = from_centres.map(Float::floor);
        let [across, down] = from_centres.map(|own| self.weight(own - own.floor(), detail));
        let [upper, lower] = [top, top + 1.0].map(|row| {
            let first = self.compare(level, &[left, row]);
            first.mix(self.compare(level, &[left + 1.0, row]), across)
        });
        upper.mix(lower, down)
    }

    /// The weight of the second of two texels. With the nearest filter it is 0 or 1.
    fn weight(&self, fraction: Float<'c>, detail: Float<'c>) -> Float<'c> {
        let sampler = self.sampling.sampler;
        if sampler.blends_magnified == sampler.blends_minified {
            return fraction;
        }
        let nearest = self.code.number(0.5).is_at_most(fraction);
        let is_magnified = detail.is_at_most(self.code.number(0.0));
        if sampler.blends_magnified {
            nearest.mix(fraction, is_magnified)
        } else {
            fraction.mix(nearest, is_magnified)
        }
    }

    /// Gives 1 if the reference passes against a texel, and otherwise 0.
    fn compare(&self, level: &Level<'c>, texel: &[Float<'c>]) -> Float<'c> {
        let code = self.code;
        let depth = code.float(code.component(self.fetch(level, texel), 0));
        let mut reference = code.float(self.operation.reference.unwrap_or(0));
        if self.sampling.has_integer_depth {
            reference = reference.clamp(code.number(0.0), code.number(1.0));
        }
        let at_most = reference.is_at_most(depth);
        let at_least = depth.is_at_most(reference);

        let sampler = self.sampling.sampler;
        let mut passes = code.number(0.0);
        if sampler.passes_less {
            passes = passes + at_least.complement();
        }
        if sampler.passes_equal {
            passes = passes + at_most * at_least;
        }
        if sampler.passes_greater {
            passes = passes + at_most.complement();
        }
        passes
    }
}
