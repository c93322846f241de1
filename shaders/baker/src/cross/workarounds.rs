//! Rewrites the valid SPIR-V that SPIRV-Cross refuses, or turns into wrong GLSL.

use rhi_shader::Result;
use rhi_shader::spirv::{Index, Module, id_operand, ids, looks_at_neighbours};
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// Applies every workaround. `index` is that of the module as it was before.
pub(super) fn apply(module: &mut Module, index: &Index<'_>) -> Result<()> {
    module.discard_by_killing();
    module.repeat_chains_where_used();
    copy_loop_indices(module, index);
    add_case_to_bare_switches(module, index);
    cut_off_dead_code(module);
    separate_result_types_from_blocks(module, index);
    keep_derivatives_out_of_choices(module);
    rhi_translate::glsl::split_wide_locals(module);
    rhi_translate::glsl::rewrite_arithmetic(module);
    drop_restrict(module);
    // ESSL has no `component`. The names between stages hold it, and such programs are linked by name.
    module.remove_decoration(Decoration::Component);
    Ok(())
}

/// In optimized code a loop's variable is a phi. SPIRV-Cross may step one before it reads the element at the old
/// value, so an access chain is given a copy of the value.
fn copy_loop_indices(module: &mut Module, index: &Index<'_>) {
    module.rewrite_code(|writer, mut instruction| {
        if let Op::AccessChain | Op::InBoundsAccessChain = instruction.class.opcode {
            let steps = instruction.operands.iter_mut().skip(1);
            for step in steps.filter_map(Operand::id_ref_any_mut) {
                if index.opcode(*step) == Op::Phi {
                    *step = writer.apply(Op::CopyObject, index.type_of(*step), [*step]);
                }
            }
        }
        writer.code.push(instruction);
    });
}

/// SPIRV-Cross writes an expression where it is used, which may be one side of `?:`, `&&` or `||`. Only some invocations
/// would then work out a derivative in it. So such a derivative is first stored in a variable.
fn keep_derivatives_out_of_choices(module: &mut Module) {
    let index = Index::new(module);
    let mut pending = Vec::new();
    for choice in index.code() {
        if let Op::Select | Op::LogicalAnd | Op::LogicalOr = choice.class.opcode {
            pending.extend(ids(choice).skip(1));
        }
    }
    let mut inside = HashSet::new();
    while let Some(id) = pending.pop() {
        let is_statement = matches!(index.opcode(id), Op::Phi | Op::FunctionCall);
        if !is_statement && inside.insert(id) {
            pending.extend(index.definition(id).into_iter().flat_map(ids));
        }
    }

    module.rewrite_code(|writer, instruction| {
        if let Some(id) = instruction.result_id.filter(|id| inside.contains(id))
            && let Some(ty) = instruction.result_type
            && looks_at_neighbours(&instruction)
        {
            let variable = writer.module.add_variable(StorageClass::Private, ty);
            let value = writer.add(instruction.class.opcode, ty, instruction.operands);
            writer.store(variable, value);
            let operands = vec![Operand::IdRef(variable)];
            let load = Instruction::new(Op::Load, Some(ty), Some(id), operands);
            return writer.code.push(load);
        }
        writer.code.push(instruction);
    });
}

/// SPIRV-Cross writes a switch that has only a default as a loop, which then takes any `continue` for its own.
/// A `case 0` that leads to the default keeps it a switch.
fn add_case_to_bare_switches(module: &mut Module, index: &Index<'_>) {
    let has_32_bits = |value| {
        let ty = index.numeric(index.type_of(value));
        ty.is_some_and(|ty| ty.scalar.size() == 4)
    };
    module.rewrite_code(|writer, mut instruction| {
        if instruction.class.opcode == Op::Switch
            && let [Operand::IdRef(selector), Operand::IdRef(default)] = instruction.operands[..]
            && has_32_bits(selector)
        {
            let case = [Operand::LiteralBit32(0), Operand::IdRef(default)];
            instruction.operands.extend(case);
        }
        writer.code.push(instruction);
    });
}

/// NVIDIA runs the code after a switch all of whose cases return, up to the end of the case around it. So a selection
/// that no branch leaves gets an empty block to merge at, and SPIRV-Cross never comes to the old one.
fn cut_off_dead_code(module: &mut Module) {
    let mut functions = std::mem::take(&mut module.0.functions);
    for function in &mut functions {
        let written = written_blocks(function);
        let mut empty_blocks = Vec::new();
        for block in &mut function.blocks {
            if let [.., merge, _branch] = &mut block.instructions[..]
                && merge.class.opcode == Op::SelectionMerge
                && !written.contains(&id_operand(merge, 0))
            {
                let label = module.new_id();
                merge.operands[0] = Operand::IdRef(label);
                empty_blocks.push(Block {
                    label: Some(Instruction::new(Op::Label, None, Some(label), Vec::new())),
                    instructions: vec![Instruction::new(Op::Unreachable, None, None, Vec::new())],
                });
            }
        }
        function.blocks.extend(empty_blocks);
    }
    module.0.functions = functions;
}

/// The labels that SPIRV-Cross comes to from the start of a function, by branches and by the structure of loops.
fn written_blocks(function: &Function) -> HashSet<u32> {
    let mut blocks = HashMap::new();
    for block in &function.blocks {
        blocks.extend(block.label_id().map(|label| (label, block)));
    }
    let mut pending = Vec::from_iter(function.blocks.first().and_then(Block::label_id));
    let mut written = HashSet::new();
    while let Some(id) = pending.pop() {
        // A branch also names its condition or selector, which is no block.
        let Some(block) = blocks.get(&id) else {
            continue;
        };
        if !written.insert(id) {
            continue;
        }
        if let [.., merge, _branch] = &block.instructions[..]
            && merge.class.opcode == Op::LoopMerge
        {
            pending.extend(ids(merge));
        }
        pending.extend(block.instructions.last().into_iter().flat_map(ids));
    }
    written
}

/// glslang may give the two results of a function such as `frexp` the type of a block that has the same members.
/// They get a plain structure instead.
fn separate_result_types_from_blocks(module: &mut Module, index: &Index<'_>) {
    let is_block =
        |ty| index.has(ty, None, Decoration::Block) || index.has(ty, None, Decoration::BufferBlock);
    module.rewrite_code(|writer, mut instruction| {
        let may_have_two_results = matches!(
            instruction.class.opcode,
            Op::ExtInst | Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended
        );
        if may_have_two_results
            && let Some(ty) = instruction.result_type
            && is_block(ty)
        {
            let members = index.members(ty).map(Operand::IdRef).collect();
            let structure = writer.module.add_global(Op::TypeStruct, None, members);
            instruction.result_type = Some(structure);
        }
        writer.code.push(instruction);
    });
}

/// SPIRV-Cross moves a load past a store to another resource if either is `Restrict`. The text has to keep their
/// order, because the backend deletes `restrict` from it for a dispatch whose bindings overlap.
fn drop_restrict(module: &mut Module) {
    module.remove_decoration(Decoration::Restrict);
}
