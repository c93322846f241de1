//! Readies for SPIRV-Cross the code that DXC, Slang, rust-gpu and optimizers write, and glslang does not.

use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Module, id_operand, ids};
use rhi_translate::Refusal;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// Applies every rewrite.
pub(super) fn rewrite(module: &mut Module) -> Result<(), Refusal> {
    check_pointers(module)?;
    make_selectors_signed(module);
    make_built_ins_signed(module);
    index_outputs_directly(module);
    Ok(())
}

/// GLSL has no pointers. The only ones that it can imitate are those that SPIR-V allows with no capability.
fn check_pointers(module: &Module) -> Result<(), Refusal> {
    let needs_capability = module.0.capabilities.iter().any(|declaration| {
        use Capability::{VariablePointers, VariablePointersStorageBuffer};
        matches!(
            declaration.operands[..],
            [Operand::Capability(
                VariablePointers | VariablePointersStorageBuffer
            )]
        )
    });
    if needs_capability {
        return Err(Refusal::new(
            "a function that takes a pointer into a buffer or shared memory",
            "pass it an index instead",
        ));
    }
    Ok(())
}

/// Where one case falls into another that has a phi, SPIRV-Cross compares the selector with a signed literal.
fn make_selectors_signed(module: &mut Module) {
    let index = Index::new(module);
    let mut blocks_with_phis = HashSet::new();
    let mut switches = Vec::new();
    for block in module.0.functions.iter().flat_map(|each| &each.blocks) {
        for instruction in &block.instructions {
            match instruction.class.opcode {
                Op::Phi => blocks_with_phis.extend(block.label_id()),
                Op::Switch => switches.push(instruction),
                _ => {}
            }
        }
    }
    let mut selectors = HashSet::new();
    for switch in switches {
        let selector = id_operand(switch, 0);
        if index.scalar_type(index.type_of(selector)) == Some(ScalarType::Uint(32))
            && ids(switch).any(|target| blocks_with_phis.contains(&target))
        {
            selectors.insert(selector);
        }
    }

    module.rewrite_code(|writer, mut instruction| {
        let selector = id_operand(&instruction, 0);
        if instruction.class.opcode == Op::Switch && selectors.contains(&selector) {
            // The merge instruction has to stay directly before its switch.
            let merge = writer
                .code
                .pop_if(|last| last.class.opcode == Op::SelectionMerge);
            let int = writer.module.integer_type(true);
            instruction.operands[0] = Operand::IdRef(writer.apply(Op::Bitcast, int, [selector]));
            writer.code.extend(merge);
        }
        writer.code.push(instruction);
    });
}

/// Makes `int`s of the built-ins that SPIRV-Cross does not convert by itself. ESSL has no implicit conversions.
fn make_built_ins_signed(module: &mut Module) {
    use BuiltIn::{InvocationId, PatchVertices};
    let index = Index::new(module);
    let mut unsigned = Vec::new();
    for variable in index.variables_in(StorageClass::Input) {
        let built_in = index.built_in(variable, None);
        let scalar = index.scalar_type(index.pointee(variable));
        if matches!(built_in, Some(InvocationId | PatchVertices))
            && scalar == Some(ScalarType::Uint(32))
        {
            unsigned.push(variable);
        }
    }
    if unsigned.is_empty() {
        return;
    }

    let int = module.integer_type(true);
    for &variable in &unsigned {
        module.retype_variable(variable, StorageClass::Input, int);
    }
    module.rewrite_code(|writer, mut instruction| {
        let pointer = id_operand(&instruction, 0);
        if instruction.class.opcode == Op::Load && unsigned.contains(&pointer) {
            let signed = writer.apply(Op::Load, int, [pointer]);
            instruction = Instruction::new(
                Op::Bitcast,
                instruction.result_type,
                instruction.result_id,
                vec![Operand::IdRef(signed)],
            );
        }
        writer.code.push(instruction);
    });
}

/// Has outputs indexed by `gl_InvocationID` itself, and not by a copy or a conversion of it. GLSL lets a tessellation
/// control shader write its vertex in no other way.
fn index_outputs_directly(module: &mut Module) {
    let index = Index::new(module);
    let is_invocation_id = |&id: &u32| index.built_in(id, None) == Some(BuiltIn::InvocationId);
    let Some(invocation_id) = index
        .variables_in(StorageClass::Input)
        .find(is_invocation_id)
    else {
        return;
    };
    let ty = index.pointee(invocation_id);
    let outputs: HashSet<u32> = index.variables_in(StorageClass::Output).collect();
    let copies = copies_of(&index, invocation_id);

    module.rewrite_code(|writer, mut instruction| {
        let is_chain = matches!(
            instruction.class.opcode,
            Op::AccessChain | Op::InBoundsAccessChain
        );
        if is_chain
            && outputs.contains(&id_operand(&instruction, 0))
            && copies.contains(&id_operand(&instruction, 1))
        {
            instruction.operands[1] = Operand::IdRef(writer.apply(Op::Load, ty, [invocation_id]));
        }
        writer.code.push(instruction);
    });
}

/// The values that equal that of the input `variable`, and the variables that only ever hold it.
fn copies_of(index: &Index<'_>, variable: u32) -> HashSet<u32> {
    // A local variable with one use other than its loads has nothing but that to set it.
    let mut uses_besides_loads: HashMap<u32, u32> = HashMap::new();
    for instruction in index.code().filter(|code| code.class.opcode != Op::Load) {
        for id in ids(instruction) {
            *uses_besides_loads.entry(id).or_default() += 1;
        }
    }
    let is_set_once = |pointer| {
        let has_initializer = index.operand(pointer, 1) != 0;
        let is_local = index.definition(pointer).is_some_and(|definition| {
            definition.class.opcode == Op::Variable
                && definition.operands[0] == StorageClass::Function.into()
        });
        is_local && !has_initializer && uses_besides_loads[&pointer] == 1
    };
    let is_integer = |ty| index.opcode(ty) == Op::TypeInt;

    let mut copies = HashSet::from([variable]);
    for instruction in index.code() {
        let first = id_operand(instruction, 0);
        match instruction.class.opcode {
            Op::Load | Op::Bitcast | Op::CopyObject
                if copies.contains(&first) && instruction.result_type.is_some_and(is_integer) =>
            {
                copies.extend(instruction.result_id);
            }
            Op::Store if copies.contains(&id_operand(instruction, 1)) && is_set_once(first) => {
                copies.insert(first);
            }
            _ => {}
        }
    }
    copies
}
