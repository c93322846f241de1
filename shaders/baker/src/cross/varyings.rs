//! Simplifies the inputs, outputs and derivatives that ESSL lacks, or that a driver gets wrong.

use rhi_shader::Stage;
use rhi_shader::spirv::{Index, Leaf, Module, Slot, id_operand};
use rhi_translate::Refusal;
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, StorageClass};

pub(super) fn simplify(module: &mut Module, stage: Stage) {
    match stage {
        Stage::Vertex => {
            // ESSL has no arrays of vertex inputs.
            let is_array = |index: &Index<'_>, leaf: &Leaf| {
                index.opcode(index.pointee(leaf.variable)) == Op::TypeArray
            };
            split_if_any(module, StorageClass::Input, is_array);
        }
        Stage::TessellationControl => module.store_patch_components_apart(),
        Stage::Fragment => {
            split_if_any(module, StorageClass::Output, has_variable_index);
            leave_coarseness_to_driver(module);
        }
        _ => {}
    }
    module.index_varyings_by_constants();
}

/// Gives each location one variable, if any leaf is `forbidden` or starts past a location's first component.
fn split_if_any(
    module: &mut Module,
    class: StorageClass,
    forbidden: impl Fn(&Index<'_>, &Leaf) -> bool,
) {
    let index = Index::new(module);
    let leaves = index.leaves(index.variables_in(class));
    if leaves
        .iter()
        .any(|leaf| leaf.component > 0 || forbidden(&index, leaf))
    {
        module.replace_varyings(class, &leaves, &Slot::for_leaves(&leaves));
    }
}

/// ESSL takes only constant indices into a fragment output.
fn has_variable_index(index: &Index<'_>, leaf: &Leaf) -> bool {
    let varies = |chain: &Instruction| {
        let is_chain = chain.result_id.is_some_and(|id| index.is_chain(id));
        is_chain
            && id_operand(chain, 0) == leaf.variable
            && index.bits(id_operand(chain, 1)).is_none()
    };
    index.code().any(varies)
}

/// Refuses the derivatives and the interpolation that ESSL has no words for.
pub(super) fn check_for_es(module: &Module) -> Result<(), Refusal> {
    let index = Index::new(module);
    for instruction in index.code() {
        let opcode = instruction.class.opcode;
        // The plain ones may be coarse.
        if matches!(opcode, Op::DPdxFine | Op::DPdyFine | Op::FwidthFine) {
            let refusal = Refusal::new(
                "a fine derivative",
                "take the plain one, which may be the same for four pixels",
            );
            return Err(refusal.at(instruction.result_id));
        }
        if opcode == Op::ExtInst && takes_part_of_input(&index, instruction) {
            let refusal = Refusal::new(
                "an `interpolateAt` function of a member or a component",
                "pass it a whole input",
            );
            return Err(refusal.at(instruction.result_id));
        }
    }
    Ok(())
}

/// Whether the first argument of a built-in function points into an input, at anything but an element of an array.
fn takes_part_of_input(index: &Index<'_>, call: &Instruction) -> bool {
    let pointer = id_operand(call, 2);
    let Some(variable) = index.bases(pointer).last() else {
        return false;
    };
    let mut inputs = index.variables_in(StorageClass::Input);
    let whole = index.innermost(index.pointee(variable));
    inputs.any(|input| input == variable) && index.pointee(pointer) != whole
}

/// ESSL has only the plain derivatives. Those are coarse or fine, and a coarse one may be as exact as a fine one.
fn leave_coarseness_to_driver(module: &mut Module) {
    module.rewrite_code(|writer, instruction| {
        let plain = match instruction.class.opcode {
            Op::DPdxCoarse => Op::DPdx,
            Op::DPdyCoarse => Op::DPdy,
            Op::FwidthCoarse => Op::Fwidth,
            _ => return writer.code.push(instruction),
        };
        writer.code.push(Instruction::new(
            plain,
            instruction.result_type,
            instruction.result_id,
            instruction.operands,
        ));
    });
}
