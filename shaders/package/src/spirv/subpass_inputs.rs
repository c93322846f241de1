//! Turns each `subpassInput` into a 2D texture that is fetched at the fragment's own pixel, which every API can do.

use super::{Index, Module, Walk, Writer, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Dim, ImageOperands, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// The position of `Sampled` among the operands of an image type.
const SAMPLED_OPERAND: usize = 5;

impl Module {
    /// Replaces subpass inputs by textures, and loads from them by fetches. The module has one entry point.
    pub fn fetch_subpass_inputs(&mut self) {
        let types = self.subpass_types();
        if types.is_empty() {
            return;
        }
        let mut inputs = HashSet::new();
        for instruction in self.0.walk() {
            if instruction
                .result_type
                .is_some_and(|ty| types.contains(&ty))
            {
                inputs.extend(instruction.result_id);
            }
        }
        let mut position =
            Index::new(self).built_in_variable(StorageClass::Input, BuiltIn::FragCoord);
        self.rewrite_code(|writer, instruction| {
            if instruction.class.opcode == Op::ImageRead
                && inputs.contains(&id_operand(&instruction, 0))
            {
                let position =
                    *position.get_or_insert_with(|| writer.module.add_fragment_position());
                write_fetch(writer, instruction, position);
            } else {
                writer.code.push(instruction);
            }
        });

        for global in &mut self.0.types_global_values {
            if global.result_id.is_some_and(|id| types.contains(&id)) {
                global.operands[1] = Operand::Dim(Dim::Dim2D);
                global.operands[SAMPLED_OPERAND] = Operand::LiteralBit32(1);
            }
        }
        self.merge_equal_image_types();
        self.remove_decoration(Decoration::InputAttachmentIndex);
        self.remove_capability(Capability::InputAttachment);
        self.remove_capability(Capability::InputAttachmentArrayDynamicIndexing);
    }

    fn subpass_types(&self) -> HashSet<u32> {
        let mut types = HashSet::new();
        for global in &self.0.types_global_values {
            if global.class.opcode == Op::TypeImage
                && global.operands[1] == Operand::Dim(Dim::DimSubpassData)
            {
                types.extend(global.result_id);
            }
        }
        types
    }

    fn add_fragment_position(&mut self) -> u32 {
        let float = self.declare(Op::TypeFloat, None, vec![Operand::LiteralBit32(32)]);
        let vector = self.vector_type(float, 4);
        let variable = self.add_variable(StorageClass::Input, vector);
        self.decorate(
            variable,
            Decoration::BuiltIn,
            Some(BuiltIn::FragCoord.into()),
        );
        variable
    }

    /// SPIR-V allows an image type only once, and the shader may have had 2D textures already.
    fn merge_equal_image_types(&mut self) {
        let mut kept: Vec<&Instruction> = Vec::new();
        let mut replacements = HashMap::new();
        for global in &self.0.types_global_values {
            if global.class.opcode != Op::TypeImage {
                continue;
            }
            match kept
                .iter()
                .find(|earlier| earlier.operands == global.operands)
            {
                Some(earlier) => replacements.extend(global.result_id.zip(earlier.result_id)),
                None => kept.push(global),
            }
        }
        self.remove(&replacements.keys().copied().collect());
        for instruction in self.0.walk_mut() {
            let operands = instruction
                .operands
                .iter_mut()
                .filter_map(Operand::id_ref_any_mut);
            for id in operands.chain(&mut instruction.result_type) {
                *id = replacements.get(id).copied().unwrap_or(*id);
            }
        }
    }
}

/// Writes a load from a subpass input as `texelFetch(input, ivec2(gl_FragCoord.xy), …)`.
fn write_fetch(writer: &mut Writer<'_>, load: Instruction, position: u32) {
    let float = writer
        .module
        .declare(Op::TypeFloat, None, vec![Operand::LiteralBit32(32)]);
    let int = writer.module.integer_type(true);
    let coordinates = [0, 1].map(|axis| {
        let pointer = writer.pointer(StorageClass::Input, float, position, &[axis]);
        let value = writer.apply(Op::Load, float, [pointer]);
        writer.apply(Op::ConvertFToS, int, [value])
    });
    let vector = writer.module.vector_type(int, 2);
    let texel = writer.apply(Op::CompositeConstruct, vector, coordinates);

    let mut operands = vec![load.operands[0].clone(), Operand::IdRef(texel)];
    match load.operands.get(2..) {
        Some(options @ [Operand::ImageOperands(mask), ..])
            if mask.contains(ImageOperands::SAMPLE) =>
        {
            operands.extend_from_slice(options);
        }
        _ => operands.extend([
            ImageOperands::LOD.into(),
            Operand::IdRef(writer.constant(int, 0)),
        ]),
    }
    writer.code.push(Instruction::new(
        Op::ImageFetch,
        load.result_type,
        load.result_id,
        operands,
    ));
}
