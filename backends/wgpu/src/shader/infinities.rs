//! naga refuses a constant that is infinite or NaN. Each function starts by making them from their bits.

use rhi_core::shader::ScalarType;
use rhi_core::shader::spirv::{Index, Module, Writer, id_operand, ids};
use rspirv::dr::{Block, Instruction, Operand};
use rspirv::spirv::Op;
use std::collections::{HashMap, HashSet};

fn is_finite(index: &Index<'_>, constant: &Instruction) -> bool {
    match (
        constant.result_type.and_then(|ty| index.scalar_type(ty)),
        &constant.operands[..],
    ) {
        (Some(ScalarType::Float(32)), &[Operand::LiteralBit32(bits)]) => {
            f32::from_bits(bits).is_finite()
        }
        (Some(ScalarType::Float(64)), &[Operand::LiteralBit64(bits)]) => {
            f64::from_bits(bits).is_finite()
        }
        _ => true,
    }
}

/// Writes the code for a constant, after that of its parts, and returns the result.
fn compute(writer: &mut Writer<'_>, constant: &Instruction, made: &HashMap<u32, u32>) -> u32 {
    let ty = constant.result_type.unwrap_or_default();
    let mut bits = |float: f32| {
        let uint = writer.module.integer_type(false);
        writer.constant(uint, float.to_bits())
    };
    match constant.operands[..] {
        [Operand::LiteralBit32(value)] => {
            let bits = bits(f32::from_bits(value));
            writer.apply(Op::Bitcast, ty, [bits])
        }
        [Operand::LiteralBit64(value)] => {
            let bits = bits(f64::from_bits(value) as f32);
            let float = writer
                .module
                .declare(Op::TypeFloat, None, vec![Operand::LiteralBit32(32)]);
            let narrow = writer.apply(Op::Bitcast, float, [bits]);
            writer.apply(Op::FConvert, ty, [narrow])
        }
        _ => writer.apply(
            Op::CompositeConstruct,
            ty,
            ids(constant).map(|part| *made.get(&part).unwrap_or(&part)),
        ),
    }
}

pub(super) fn compute_at_run_time(module: &mut Module) {
    let original = module.clone();
    let (index, mut refused, mut constants) = (Index::new(&original), HashSet::new(), Vec::new());
    for global in original
        .0
        .types_global_values
        .iter()
        .filter(|global| global.class.opcode != Op::Variable)
    {
        if !is_finite(&index, global) || ids(global).any(|part| refused.contains(&part)) {
            refused.extend(global.result_id);
            constants.extend(global.result_id.map(|id| (id, global)));
        }
    }
    if refused.is_empty() {
        return;
    }
    // A variable that starts as one is assigned it instead.
    let take_initializer = |variable: &mut Instruction| {
        let value = ids(variable)
            .find(|value| variable.class.opcode == Op::Variable && refused.contains(value))?;
        variable.operands.pop();
        Some((variable.result_id?, value))
    };
    let globals = Vec::from_iter(
        module
            .0
            .types_global_values
            .iter_mut()
            .filter_map(take_initializer),
    );
    let (mut functions, main) = (
        std::mem::take(&mut module.0.functions),
        id_operand(&module.0.entry_points[0], 1),
    );
    for function in &mut functions {
        let is_in_entry_point = function.def_id() == Some(main);
        let label = function.blocks.first().and_then(Block::label_id);
        let (mut writer, mut made) = (
            Writer {
                module,
                label,
                code: Vec::new(),
                is_in_entry_point,
            },
            HashMap::new(),
        );
        for &(id, constant) in &constants {
            made.insert(id, compute(&mut writer, constant, &made));
        }
        let locals = function.all_inst_iter_mut().filter_map(take_initializer);
        for (variable, value) in locals.chain(globals.iter().copied().filter(|_| is_in_entry_point))
        {
            writer.store(variable, made[&value]);
        }
        let operands = function
            .all_inst_iter_mut()
            .flat_map(|instruction| &mut instruction.operands);
        operands
            .filter_map(Operand::id_ref_any_mut)
            .for_each(|id| *id = *made.get(id).unwrap_or(id));
        if let Some(first) = function.blocks.first_mut() {
            let start = first
                .instructions
                .iter()
                .take_while(|code| code.class.opcode == Op::Variable)
                .count();
            first.instructions.splice(start..start, writer.code);
        }
    }
    module.0.functions = functions;
    module.remove(&refused);
}
