//! Readies for naga the code that DXC, Slang, rust-gpu and optimizers write, and glslang does not.

use super::copies::redeclare_privately;
use super::structure;
use crate::{Refusal, normalize};
use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Module, id_operand};
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

/// Applies every rewrite. They come before the others, which then meet only what glslang could have written.
pub(super) fn rewrite(module: &mut Module) -> Result<(), Refusal> {
    structure::straighten(module);
    normalize(module)?;
    store_output_initializers(module);
    make_workgroup_count_unsigned(module);
    Ok(())
}

struct Initializer {
    variable: u32,
    value: u32,
}

/// Replaces the initialiser of each output with a store. naga reads it, and then drops it.
fn store_output_initializers(module: &mut Module) {
    let mut initializers = Vec::new();
    for global in &mut module.0.types_global_values {
        if global.class.opcode == Op::Variable
            && global.operands[0] == StorageClass::Output.into()
            && global.operands.len() > 1
            && let Some(variable) = global.result_id
        {
            let value = id_operand(global, 1);
            initializers.push(Initializer { variable, value });
            global.operands.truncate(1);
        }
    }
    if initializers.is_empty() {
        return;
    }
    module.at_start(|writer| {
        for Initializer { variable, value } in initializers {
            writer.store(variable, value);
        }
    });
}

/// naga converts the other built-ins of a compute shader by itself if they are declared as signed.
fn make_workgroup_count_unsigned(module: &mut Module) {
    let index = Index::new(module);
    let is_signed_count = |&variable: &u32| {
        let ty = index.numeric(index.pointee(variable));
        index.built_in(variable, None) == Some(BuiltIn::NumWorkgroups)
            && ty.is_some_and(|ty| ty.scalar == ScalarType::Int(32))
    };
    let Some(signed) = index
        .variables_in(StorageClass::Input)
        .find(is_signed_count)
    else {
        return;
    };
    let signed_type = index.pointee(signed);
    redeclare_privately(module, signed, signed_type);

    let uint = module.integer_type(false);
    let unsigned_type = module.vector_type(uint, 3);
    let unsigned = module.add_variable(StorageClass::Input, unsigned_type);
    let built_in = BuiltIn::NumWorkgroups.into();
    module.decorate(unsigned, Decoration::BuiltIn, Some(built_in));
    module.at_start(|writer| {
        let count = writer.apply(Op::Load, unsigned_type, [unsigned]);
        let converted = writer.apply(Op::Bitcast, signed_type, [count]);
        writer.store(signed, converted);
    });
}
