//! Makes a uniform block of the push constants, for a device that has none.

use rhi_shader::spirv::{Index, Module};
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, StorageClass};

/// Moves them to binding 0 of a group. `blocks` then mends whatever a uniform block cannot lay out as they do.
pub(super) fn move_to_group(module: &mut Module, group: u32) {
    let mut variables = Vec::new();
    for (variable, class) in Index::new(module).variables() {
        if class == StorageClass::PushConstant {
            variables.push(variable);
        }
    }
    for variable in variables {
        let set = Operand::LiteralBit32(group);
        module.decorate(variable, Decoration::DescriptorSet, Some(set));
        module.decorate(
            variable,
            Decoration::Binding,
            Some(Operand::LiteralBit32(0)),
        );
    }
    for global in &mut module.0.types_global_values {
        if let Some(Operand::StorageClass(class @ StorageClass::PushConstant)) =
            global.operands.first_mut()
        {
            *class = StorageClass::Uniform;
        }
    }
}
