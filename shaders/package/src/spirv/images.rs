//! Looks into the instructions that use textures.

use super::{Index, Module, Walk, id_operand, ids, literal_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Dim, ImageOperands, Op};
use std::collections::{HashMap, HashSet};

/// The optional operands of an instruction on a texture. Those that only order memory or extend signs are left out.
#[derive(Clone, Copy, Default)]
pub struct ImageOptions {
    /// What is added to the implicit level.
    pub bias: Option<u32>,
    /// The explicit level.
    pub level: Option<u32>,
    /// The derivatives of the coordinate along x and y.
    pub gradients: Option<[u32; 2]>,
    /// An offset in texels that is a constant.
    pub constant_offset: Option<u32>,
    /// An offset in texels that may vary.
    pub variable_offset: Option<u32>,
    /// A constant array with an offset for each texel of a gather.
    pub four_offsets: Option<u32>,
    /// The sample of a multisampled texel.
    pub sample: Option<u32>,
}

impl ImageOptions {
    /// Reads the options of an instruction.
    pub fn of(instruction: &Instruction) -> Self {
        let is_mask = |operand: &&Operand| matches!(operand, Operand::ImageOperands(_));
        let all = instruction.operands.iter();
        let mut operands = all.skip_while(|operand| !is_mask(operand));
        let Some(&Operand::ImageOperands(mask)) = operands.next() else {
            return Self::default();
        };
        // The operands come in the order of their bits.
        let mut take = |bit| {
            if !mask.contains(bit) {
                return None;
            }
            operands.next()?.id_ref_any()
        };
        let bias = take(ImageOperands::BIAS);
        let level = take(ImageOperands::LOD);
        let along_x = take(ImageOperands::GRAD);
        let along_y = take(ImageOperands::GRAD);
        Self {
            bias,
            level,
            gradients: along_x.zip(along_y).map(Into::into),
            constant_offset: take(ImageOperands::CONST_OFFSET),
            variable_offset: take(ImageOperands::OFFSET),
            four_offsets: take(ImageOperands::CONST_OFFSETS),
            sample: take(ImageOperands::SAMPLE),
        }
    }

    /// The mask and the ids that end an instruction with these options.
    pub fn operands(&self) -> Vec<Operand> {
        let options = [
            (ImageOperands::BIAS, self.bias),
            (ImageOperands::LOD, self.level),
            (ImageOperands::GRAD, self.gradients.map(|pair| pair[0])),
            (ImageOperands::GRAD, self.gradients.map(|pair| pair[1])),
            (ImageOperands::CONST_OFFSET, self.constant_offset),
            (ImageOperands::OFFSET, self.variable_offset),
            (ImageOperands::CONST_OFFSETS, self.four_offsets),
            (ImageOperands::SAMPLE, self.sample),
        ];
        let mut mask = ImageOperands::empty();
        let mut operands = Vec::new();
        for (bit, id) in options {
            if let Some(id) = id {
                mask |= bit;
                operands.push(Operand::IdRef(id));
            }
        }
        if !mask.is_empty() {
            operands.insert(0, Operand::ImageOperands(mask));
        }
        operands
    }
}

/// What a shader has to know of a bound texture and sampler in order to do a lookup by itself, which it does where
/// wgpu has no such lookup. The default is the plainest sampler, with a texture of one level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sampling {
    /// Whether the texture's view may have more than one level.
    pub has_several_levels: bool,
    /// Whether the texture holds depths as integers, so that a reference is clamped between 0 and 1.
    pub has_integer_depth: bool,
    /// The number of layers of a storage or multisampled texture's view, and otherwise 0.
    pub layers: u32,
    /// The sampler.
    pub sampler: SamplerFacts,
}

/// The state of a sampler, as far as it is the same on every device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SamplerFacts {
    /// What lies outside the texture, along each axis.
    pub wraps: [Wrap; 3],
    /// Whether texels are blended where the texture is magnified.
    pub blends_magnified: bool,
    /// Whether texels are blended where it is minified.
    pub blends_minified: bool,
    /// Whether levels are blended.
    pub blends_levels: bool,
    /// The bits of the least and the greatest level of detail, which are floats.
    pub level_range: [u32; 2],
    /// Whether a comparison passes if the reference is less than the texel.
    pub passes_less: bool,
    /// Whether it passes if they are equal.
    pub passes_equal: bool,
    /// Whether it passes if the reference is greater.
    pub passes_greater: bool,
}

/// What lies outside a texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// The texel at the edge.
    #[default]
    Clamp,
    /// The texture again.
    Repeat,
    /// Its mirror image.
    Mirror,
}

impl Index<'_> {
    /// Whether `id` is a constant of all zeros, which no specialization can change.
    pub fn is_fixed_zero(&self, id: u32) -> bool {
        match self.opcode(id) {
            Op::ConstantNull => true,
            Op::Constant => self.bits(id) == Some(0),
            Op::ConstantComposite => self.operand_ids(id).all(|part| self.is_fixed_zero(part)),
            _ => false,
        }
    }

    /// Whether an instruction is a lookup that wgpu lacks, and that takes a [`Sampling`] to imitate: a query of the
    /// level, sampling of integers, or a comparison at a level that is neither implicit nor the first.
    pub fn needs_sampler_state(&self, instruction: &Instruction) -> bool {
        let name = instruction.class.opname;
        if !name.starts_with("ImageSample") {
            return instruction.class.opcode == Op::ImageQueryLod;
        }
        if name.contains("Dref") {
            let options = ImageOptions::of(instruction);
            let gradients = options.gradients.into_iter().flatten();
            let mut levels = gradients.chain(options.level).chain(options.bias);
            return levels.any(|id| !self.is_fixed_zero(id));
        }
        let texel_type = instruction.result_type.unwrap_or(0);
        self.opcode(self.operand(texel_type, 0)) == Op::TypeInt
    }

    /// The queries of a storage or multisampled array's size whose number of layers may be used. naga writes invalid
    /// SPIR-V for that number, so it comes from a [`Sampling`] too.
    pub(super) fn queries_of_layers(&self) -> HashSet<u32> {
        let mut last_components = HashMap::new();
        for query in self
            .code()
            .filter(|own| own.class.opcode == Op::ImageQuerySize)
        {
            let image = self.definition(self.type_of(id_operand(query, 0)));
            if image.is_some_and(|image| literal_operand(image, 3) == 1)
                && let Some(size) = query.result_type.and_then(|ty| self.numeric(ty))
            {
                last_components.extend(query.result_id.map(|id| (id, size.rows - 1)));
            }
        }
        let mut queries = HashSet::new();
        if last_components.is_empty() {
            return queries;
        }
        for user in self.code() {
            let takes_parts = matches!(user.class.opcode, Op::CompositeExtract | Op::VectorShuffle);
            for id in ids(user) {
                let Some(&last) = last_components.get(&id) else {
                    continue;
                };
                let is_side = |position| literal_operand(user, position) < last;
                if !takes_parts || !(0..user.operands.len()).all(is_side) {
                    queries.insert(id);
                }
            }
        }
        queries
    }

    /// Whether an instruction takes an element of an array by an index that is no constant.
    pub(super) fn indexes_by_variable(&self, instruction: &Instruction) -> bool {
        let is_chain = instruction.result_id.is_some_and(|id| self.is_chain(id));
        is_chain
            && !self.is_chain(id_operand(instruction, 0))
            && instruction.operands.len() > 1
            && self.bits(id_operand(instruction, 1)).is_none()
    }

    /// Whether `ty` is a texture or a sampler, an array of them, or a pointer to one of those.
    pub fn is_handle_type(&self, ty: u32) -> bool {
        matches!(
            self.opcode(self.element_behind(ty)),
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage
        )
    }

    /// The type that is left of `ty` without any pointer and arrays.
    pub(super) fn element_behind(&self, ty: u32) -> u32 {
        if self.opcode(ty) == Op::TypePointer {
            return self.innermost(self.operand(ty, 1));
        }
        self.innermost(ty)
    }
}

impl Module {
    /// Makes four gathers of each that compares at four offsets. lavapipe 22 can leave out the comparison of those.
    pub fn split_compared_gathers(&mut self) {
        let has_four_offsets = |gather: &Instruction| {
            gather.class.opcode == Op::ImageDrefGather
                && ImageOptions::of(gather).four_offsets.is_some()
        };
        if !self.0.walk().any(has_four_offsets) {
            return;
        }
        let original = self.clone();
        let index = Index::new(&original);
        self.rewrite_code(|writer, gather| {
            let array = ImageOptions::of(&gather).four_offsets.unwrap_or(0);
            if !has_four_offsets(&gather) || index.opcode(array) != Op::ConstantComposite {
                return writer.code.push(gather);
            }
            let ty = gather.result_type.unwrap_or(0);
            let mut outcomes = Vec::new();
            for offset in index.operand_ids(array) {
                let options = ImageOptions {
                    constant_offset: Some(offset),
                    ..Default::default()
                };
                let required = gather.operands.iter().take(3).cloned();
                let square =
                    writer.add(Op::ImageDrefGather, ty, required.chain(options.operands()));
                // Each offset picks the texel at the origin of its square, which a gather gives last.
                let last = [Operand::IdRef(square), Operand::LiteralBit32(3)];
                let outcome = writer.add(Op::CompositeExtract, index.operand(ty, 0), last);
                outcomes.push(Operand::IdRef(outcome));
            }
            let joined =
                Instruction::new(Op::CompositeConstruct, Some(ty), gather.result_id, outcomes);
            writer.code.push(joined);
        });
    }

    /// Whether the code asks for the level of detail in a cube that is not one of an array.
    pub fn queries_detail_of_cube(&self) -> bool {
        let index = Index::new(self);
        let is_single_cube = |image: &Instruction| {
            image.operands.get(1) == Some(&Dim::DimCube.into()) && literal_operand(image, 3) == 0
        };
        index.code().any(|query| {
            let pair_type = index.type_of(id_operand(query, 0));
            let image = index.definition(index.operand(pair_type, 0));
            query.class.opcode == Op::ImageQueryLod && image.is_some_and(is_single_cube)
        })
    }

    /// Whether the code asks for the size of a level that is no constant.
    pub fn has_size_of_variable_level(&self) -> bool {
        let mut code = self.0.functions.iter().flat_map(|own| own.walk());
        if !code.any(|own| own.class.opcode == Op::ImageQuerySizeLod) {
            return false;
        }
        let index = Index::new(self);
        index
            .code()
            .any(|own| is_size_of_variable_level(&index, own))
    }

    /// Works out each such size from that of the first level. llvmpipe gives every invocation the size of the level
    /// that the first of its group names.
    pub fn derive_sizes_from_first_level(&mut self) {
        if !self.has_size_of_variable_level() {
            return;
        }
        let original = self.clone();
        let index = Index::new(&original);
        self.rewrite_code(|writer, mut query| {
            let ty = query.result_type.unwrap_or(0);
            let numeric = index.numeric(ty).filter(|own| own.scalar.size() == 4);
            let Some(numeric) = numeric.filter(|_| is_size_of_variable_level(&index, &query))
            else {
                return writer.code.push(query);
            };
            let image = id_operand(&query, 0);
            let level = id_operand(&query, 1);
            let level_type = index.type_of(level);
            let zero = writer
                .module
                .declare(Op::ConstantNull, Some(level_type), Vec::new());
            let first = writer.apply(Op::ImageQuerySizeLod, ty, [image, zero]);

            let image_type = index.definition(index.type_of(image));
            let has_layers = image_type.is_some_and(|own| literal_operand(own, 3) == 1);
            let axes = numeric.rows - u32::from(has_layers);
            let scalar = if numeric.rows == 1 {
                ty
            } else {
                index.operand(ty, 0)
            };
            let bool_type = writer.module.declare(Op::TypeBool, None, Vec::new());
            let one = writer.constant(scalar, 1);
            query.operands.clear();
            for position in 0..numeric.rows {
                let mut side = first;
                if numeric.rows > 1 {
                    let operands = [Operand::IdRef(first), Operand::LiteralBit32(position)];
                    side = writer.add(Op::CompositeExtract, scalar, operands);
                }
                if position < axes {
                    let halved = writer.apply(Op::ShiftRightLogical, scalar, [side, level]);
                    let is_gone = writer.apply(Op::ULessThan, bool_type, [halved, one]);
                    side = writer.apply(Op::Select, scalar, [is_gone, one, halved]);
                }
                query.operands.push(Operand::IdRef(side));
            }
            let opcode = if numeric.rows == 1 {
                Op::CopyObject
            } else {
                Op::CompositeConstruct
            };
            let size = Instruction::new(opcode, Some(ty), query.result_id, query.operands);
            writer.code.push(size);
        });
    }
}

fn is_size_of_variable_level(index: &Index<'_>, instruction: &Instruction) -> bool {
    let level = id_operand(instruction, 1);
    instruction.class.opcode == Op::ImageQuerySizeLod
        && index.bits(level).is_none()
        && !index.is_fixed_zero(level)
}
