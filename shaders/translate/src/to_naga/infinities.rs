//! Removes the constants that naga refuses: infinities, NaNs, 16-bit integers, and the expressions
//! that specialization could not fold, such as a division by zero.
//!
//! Each function starts by computing those that it uses, and uses the results in place of the
//! constants. A variable that was initialized with one is assigned it instead.

use rhi_shader::spirv::{Index, Module, Walk, Writer, id_operand, ids};
use rhi_shader::{Scalar, ScalarType};
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// The constants that naga refuses, and those that are made from them.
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

/// Replaces every refused constant with code that computes it.
pub(super) fn compute_at_run_time(module: &mut Module) {
    let original = module.clone();
    let index = Index::new(&original);
    let refused = RefusedConstants::find(&index);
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
        rewrite_function(writer, &index, function, &refused, &global_initializers);
    }
    module.0.functions = functions;
    module.remove(&refused.ids);
}

impl<'a> RefusedConstants<'a> {
    fn find(index: &Index<'a>) -> Self {
        // An array's length cannot wait until run time.
        let globals = &index.module.types_global_values;
        let arrays = globals
            .iter()
            .filter(|global| global.class.opcode == Op::TypeArray);
        let lengths: HashSet<u32> = arrays.map(|array| id_operand(array, 1)).collect();

        let mut refused = Self::default();
        for global in globals {
            if global.class.opcode == Op::Variable {
                continue;
            }
            let Some(id) = global.result_id.filter(|id| !lengths.contains(id)) else {
                continue;
            };
            let has_refused_part = ids(global).any(|part| refused.ids.contains(&part));
            if has_refused_part || is_refused(index, global) {
                refused.ids.insert(id);
                refused.definitions.push(global);
            }
        }
        refused
    }

    /// The definitions of the refused constants among `used`, and of those that they are made from.
    fn needed_for(&self, mut used: HashSet<u32>) -> Vec<&'a Instruction> {
        let mut needed = Vec::new();
        for &constant in self.definitions.iter().rev() {
            if constant.result_id.is_some_and(|id| used.contains(&id)) {
                used.extend(ids(constant));
                needed.push(constant);
            }
        }
        needed.reverse();
        needed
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

fn is_refused(index: &Index<'_>, global: &Instruction) -> bool {
    match global.class.opcode {
        Op::SpecConstantOp => true,
        Op::Constant => match scalar_type(index, global) {
            Some(ScalarType::Int(16) | ScalarType::Uint(16)) => true,
            Some(ScalarType::Float(_)) => !as_float(index, global).is_finite(),
            _ => false,
        },
        _ => false,
    }
}

fn scalar_type(index: &Index<'_>, constant: &Instruction) -> Option<ScalarType> {
    index.scalar_type(constant.result_type?)
}

/// The value of a constant that is a float of any width.
fn as_float(index: &Index<'_>, constant: &Instruction) -> f64 {
    let bits = constant.result_id.and_then(|id| index.bits(id));
    let value = bits.zip(scalar_type(index, constant));
    let double =
        value.and_then(|(bits, ty)| Scalar::from_bits(bits, ty).to_bits(ScalarType::Float(64)));
    f64::from_bits(double.unwrap_or_default())
}

/// Makes one function compute the refused constants when it starts, and use the results.
fn rewrite_function(
    mut writer: Writer<'_>,
    index: &Index<'_>,
    function: &mut Function,
    refused: &RefusedConstants<'_>,
    global_initializers: &[Initializer],
) {
    let mut used: HashSet<u32> = function.walk().flat_map(ids).collect();
    if writer.is_in_entry_point {
        used.extend(global_initializers.iter().map(|global| global.constant));
    }
    let mut computed = HashMap::new();
    for constant in refused.needed_for(used) {
        let value = compute(&mut writer, index, constant, &computed);
        let id = constant.result_id.expect("a constant has an id");
        computed.insert(id, value);
    }

    for local in refused.take_initializers(function.walk_mut()) {
        writer.store(local.variable, computed[&local.constant]);
    }
    if writer.is_in_entry_point {
        for global in global_initializers {
            writer.store(global.variable, computed[&global.constant]);
        }
    }

    for instruction in function.walk_mut() {
        use_computed(&mut instruction.operands, &computed);
    }

    if let Some(first_block) = function.blocks.first_mut() {
        // A function's variables have to come before all its other instructions.
        let instructions = &mut first_block.instructions;
        let start = instructions
            .iter()
            .rposition(|instruction| instruction.class.opcode == Op::Variable)
            .map_or(0, |last| last + 1);
        instructions.splice(start..start, writer.code);
    }
}

/// Replaces each refused constant among `operands` with its result in `computed`.
fn use_computed(operands: &mut [Operand], computed: &HashMap<u32, u32>) {
    for id in operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
        if let Some(&value) = computed.get(id) {
            *id = value;
        }
    }
}

/// Writes the code for one constant, and returns its result.
fn compute(
    writer: &mut Writer<'_>,
    index: &Index<'_>,
    constant: &Instruction,
    computed: &HashMap<u32, u32>,
) -> u32 {
    let ty = constant.result_type.unwrap_or_default();
    let mut operands = constant.operands.clone();
    use_computed(&mut operands, computed);
    match (scalar_type(index, constant), &operands[..]) {
        (_, [Operand::LiteralSpecConstantOpInteger(opcode), rest @ ..]) => {
            writer.add(*opcode, ty, rest.to_vec())
        }
        (Some(ScalarType::Float(32)), &[Operand::LiteralBit32(bits)]) => {
            float_from_bits(writer, bits)
        }
        // The device may have no integers as wide as these floats.
        (Some(ScalarType::Float(_)), _) => {
            let float = float_from_bits(writer, (as_float(index, constant) as f32).to_bits());
            writer.apply(Op::FConvert, ty, [float])
        }
        (Some(ScalarType::Int(_)), &[Operand::LiteralBit32(bits)]) => {
            let int = writer.module.integer_type(true);
            let wide = writer.constant(int, i32::from(bits as i16) as u32);
            writer.apply(Op::SConvert, ty, [wide])
        }
        (Some(ScalarType::Uint(_)), &[Operand::LiteralBit32(bits)]) => {
            let uint = writer.module.integer_type(false);
            let wide = writer.constant(uint, bits);
            writer.apply(Op::UConvert, ty, [wide])
        }
        _ => writer.add(Op::CompositeConstruct, ty, operands),
    }
}

/// The bits pass through a variable, since WGSL refuses a constant expression that is not finite.
fn float_from_bits(writer: &mut Writer<'_>, bits: u32) -> u32 {
    let width = vec![Operand::LiteralBit32(32)];
    let float_type = writer.module.declare(Op::TypeFloat, None, width);
    let uint = writer.module.integer_type(false);
    let variable = writer.module.add_variable(StorageClass::Private, uint);
    let bits = writer.constant(uint, bits);
    writer.store(variable, bits);
    let bits = writer.apply(Op::Load, uint, [variable]);
    writer.apply(Op::Bitcast, float_type, [bits])
}
