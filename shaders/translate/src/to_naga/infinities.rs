//! Removes the constants that are infinite or NaN, which naga refuses.
//!
//! Each function starts by computing those values from their bits, and uses the results in place of
//! the constants. A variable that was initialized with one is assigned it instead.

use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Module, Writer, id_operand, ids};
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::Op;
use std::collections::{HashMap, HashSet};

/// The constants that are not finite, or that have a part which is not.
#[derive(Default)]
struct RefusedConstants<'a> {
    ids: HashSet<u32>,
    /// Their definitions, in which the parts of a composite come before it.
    definitions: Vec<&'a Instruction>,
}

/// A variable, with the refused constant that it was initialized with.
struct Initializer {
    variable: u32,
    constant: u32,
}

/// Replaces every constant that is not finite with code that computes it.
pub(super) fn compute_at_run_time(module: &mut Module) {
    let original = module.clone();
    let refused = RefusedConstants::find(&original);
    if refused.ids.is_empty() {
        return;
    }

    let global_initializers = refused.take_initializers(&mut module.0.types_global_values);
    let entry_point = id_operand(&module.0.entry_points[0], 1);
    // The functions are taken out so that the rest of the module can gain declarations meanwhile.
    let mut functions = std::mem::take(&mut module.0.functions);
    for function in &mut functions {
        let writer = Writer {
            module,
            label: function.blocks.first().and_then(Block::label_id),
            code: Vec::new(),
            is_in_entry_point: function.def_id() == Some(entry_point),
        };
        rewrite_function(writer, function, &refused, &global_initializers);
    }
    module.0.functions = functions;
    module.remove(&refused.ids);
}

impl<'a> RefusedConstants<'a> {
    fn find(module: &'a Module) -> Self {
        let index = Index::new(module);
        let mut refused = Self::default();
        for global in &module.0.types_global_values {
            if global.class.opcode == Op::Variable {
                continue;
            }
            let Some(id) = global.result_id else {
                continue;
            };
            let has_refused_part = ids(global).any(|part| refused.ids.contains(&part));
            if has_refused_part || is_infinite_or_nan(&index, global) {
                refused.ids.insert(id);
                refused.definitions.push(global);
            }
        }
        refused
    }

    /// Strips the variables among `instructions` of their refused initializers, and returns those.
    fn take_initializers<'i>(
        &self,
        instructions: impl IntoIterator<Item = &'i mut Instruction>,
    ) -> Vec<Initializer> {
        let mut initializers = Vec::new();
        for instruction in instructions {
            if instruction.class.opcode != Op::Variable {
                continue;
            }
            let constant = ids(instruction).find(|id| self.ids.contains(id));
            if let Some(constant) = constant
                && let Some(variable) = instruction.result_id
            {
                // The initializer is a variable's last operand.
                instruction.operands.pop();
                initializers.push(Initializer { variable, constant });
            }
        }
        initializers
    }
}

fn is_infinite_or_nan(index: &Index<'_>, constant: &Instruction) -> bool {
    let scalar_type = constant.result_type.and_then(|ty| index.scalar_type(ty));
    match (scalar_type, &constant.operands[..]) {
        (Some(ScalarType::Float(32)), &[Operand::LiteralBit32(bits)]) => {
            !f32::from_bits(bits).is_finite()
        }
        (Some(ScalarType::Float(64)), &[Operand::LiteralBit64(bits)]) => {
            !f64::from_bits(bits).is_finite()
        }
        _ => false,
    }
}

/// Makes one function compute the refused constants when it starts, and use the results.
fn rewrite_function(
    mut writer: Writer<'_>,
    function: &mut Function,
    refused: &RefusedConstants<'_>,
    global_initializers: &[Initializer],
) {
    let mut computed = HashMap::new();
    for constant in &refused.definitions {
        let value = compute(&mut writer, constant, &computed);
        let id = constant.result_id.expect("a constant has an id");
        computed.insert(id, value);
    }

    for local in refused.take_initializers(function.all_inst_iter_mut()) {
        writer.store(local.variable, computed[&local.constant]);
    }
    if writer.is_in_entry_point {
        for global in global_initializers {
            writer.store(global.variable, computed[&global.constant]);
        }
    }

    for instruction in function.all_inst_iter_mut() {
        for operand in &mut instruction.operands {
            if let Some(id) = operand.id_ref_any_mut()
                && let Some(&value) = computed.get(id)
            {
                *id = value;
            }
        }
    }

    if let Some(first_block) = function.blocks.first_mut() {
        // A function's variables have to come before all its other instructions.
        let instructions = &mut first_block.instructions;
        let start = instructions
            .iter()
            .take_while(|instruction| instruction.class.opcode == Op::Variable)
            .count();
        instructions.splice(start..start, writer.code);
    }
}

/// Writes the code for one constant, and returns its result. `computed` maps the refused parts of
/// a composite to their results.
fn compute(writer: &mut Writer<'_>, constant: &Instruction, computed: &HashMap<u32, u32>) -> u32 {
    let ty = constant.result_type.unwrap_or_default();
    match constant.operands[..] {
        [Operand::LiteralBit32(bits)] => {
            let bits = uint_constant(writer, bits);
            writer.apply(Op::Bitcast, ty, [bits])
        }
        // A double is widened from a float, since the device may have no 64-bit integers.
        [Operand::LiteralBit64(bits)] => {
            let narrow = f64::from_bits(bits) as f32;
            let bits = uint_constant(writer, narrow.to_bits());
            let width = vec![Operand::LiteralBit32(32)];
            let float_type = writer.module.declare(Op::TypeFloat, None, width);
            let float = writer.apply(Op::Bitcast, float_type, [bits]);
            writer.apply(Op::FConvert, ty, [float])
        }
        _ => {
            let parts = ids(constant).map(|part| computed.get(&part).copied().unwrap_or(part));
            writer.apply(Op::CompositeConstruct, ty, parts)
        }
    }
}

fn uint_constant(writer: &mut Writer<'_>, value: u32) -> u32 {
    let uint = writer.module.integer_type(false);
    writer.constant(uint, value)
}
