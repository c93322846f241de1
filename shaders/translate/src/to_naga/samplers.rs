//! Splits each sampled texture into a texture and a sampler, since wgpu has no combined binding.
//!
//! Every pointer to a sampled texture, be it a variable or an access chain, becomes
//! two. The original keeps its id and points to the texture, and a new one points to the sampler. A
//! load through the original loads both, and combines them. The binding of a sampler is one higher
//! than that of its texture.

use super::emit::decorate_with_number;
use rhi_shader::spirv::{Index, Module, id_operand};
use rspirv::dr::{Function, Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::HashMap;

/// The two types that take the place of one.
#[derive(Clone, Copy)]
struct SplitType {
    texture: u32,
    sampler: u32,
}

#[derive(Default)]
struct Splitter {
    /// The replacements of the types of sampled textures, arrays of them, and pointers to either.
    split_types: HashMap<u32, SplitType>,
    /// Maps each pointer to a texture to the new pointer to its sampler.
    sampler_pointers: HashMap<u32, u32>,
}

/// Splits all the sampled textures of a module whose functions take none as parameters.
pub(super) fn split(module: &mut Module) {
    let mut splitter = Splitter::default();
    for global in module.0.types_global_values.clone() {
        splitter.split_global(module, &global);
    }
    // The functions are taken out so that the rest of the module can gain declarations meanwhile.
    let mut functions = std::mem::take(&mut module.0.functions);
    for function in &mut functions {
        splitter.split_function(module, function);
    }
    module.0.functions = functions;
}

impl Splitter {
    fn split_global(&mut self, module: &mut Module, global: &Instruction) {
        let Some(id) = global.result_id else { return };
        match global.class.opcode {
            Op::TypeSampledImage => {
                let texture = id_operand(global, 0);
                let sampler = module.declare(Op::TypeSampler, None, Vec::new());
                self.split_types.insert(id, SplitType { texture, sampler });
            }
            Op::TypeArray | Op::TypePointer => self.split_outer_type(module, id, global),
            Op::Variable if self.split_result_type(global).is_some() => {
                self.split_variable(module, id);
            }
            _ => {}
        }
    }

    /// Splits an array or pointer type, if the type inside it is split.
    fn split_outer_type(&mut self, module: &mut Module, id: u32, definition: &Instruction) {
        let opcode = definition.class.opcode;
        // A pointer names its storage class before the type that it points to.
        let inner_position = if opcode == Op::TypePointer { 1 } else { 0 };
        let inner_type = id_operand(definition, inner_position);
        let Some(&inner) = self.split_types.get(&inner_type) else {
            return;
        };

        let mut declare_around = |inner_type| {
            let mut operands = definition.operands.clone();
            operands[inner_position] = Operand::IdRef(inner_type);
            module.declare(opcode, None, operands)
        };
        let texture = declare_around(inner.texture);
        let sampler = declare_around(inner.sampler);
        self.split_types.insert(id, SplitType { texture, sampler });
    }

    /// Makes a variable hold only its textures, and adds another for its samplers.
    fn split_variable(&mut self, module: &mut Module, variable: u32) {
        let index = Index::new(module);
        let types = self.split_types[&index.pointee(variable)];
        let set = index.number(variable, None, Decoration::DescriptorSet);
        let binding = index.number(variable, None, Decoration::Binding);

        module.retype_variable(variable, StorageClass::UniformConstant, types.texture);
        let sampler = module.add_variable(StorageClass::UniformConstant, types.sampler);
        let Some(set) = set else { return };
        decorate_with_number(module, sampler, Decoration::DescriptorSet, set);
        let Some(binding) = binding else { return };
        decorate_with_number(module, sampler, Decoration::Binding, binding + 1);
        self.sampler_pointers.insert(variable, sampler);
    }

    fn split_function(&mut self, module: &mut Module, function: &mut Function) {
        for block in &mut function.blocks {
            self.split_instructions(module, &mut block.instructions);
        }
    }

    fn split_instructions(&mut self, module: &mut Module, code: &mut Vec<Instruction>) {
        for instruction in std::mem::take(code) {
            let split_type = self.split_result_type(&instruction);
            match (instruction.class.opcode, split_type) {
                (Op::Load, Some(types)) => self.split_load(module, instruction, types, code),
                (Op::AccessChain | Op::InBoundsAccessChain, Some(types)) => {
                    self.split_pointer(module, instruction, types, code);
                }
                _ => code.push(instruction),
            }
        }
    }

    /// Returns the replacements of an instruction's result type, if that type is split.
    fn split_result_type(&self, instruction: &Instruction) -> Option<SplitType> {
        self.split_types.get(&instruction.result_type?).copied()
    }

    /// Writes a load of the texture and one of the sampler, and combines them under the old id.
    fn split_load(
        &self,
        module: &mut Module,
        load: Instruction,
        types: SplitType,
        code: &mut Vec<Instruction>,
    ) {
        let texture_pointer = id_operand(&load, 0);
        let Some(&sampler_pointer) = self.sampler_pointers.get(&texture_pointer) else {
            code.push(load);
            return;
        };
        let mut write_load = |ty, pointer| {
            let id = module.new_id();
            let operands = vec![Operand::IdRef(pointer)];
            code.push(Instruction::new(Op::Load, Some(ty), Some(id), operands));
            Operand::IdRef(id)
        };
        let texture = write_load(types.texture, texture_pointer);
        let sampler = write_load(types.sampler, sampler_pointer);
        code.push(Instruction::new(
            Op::SampledImage,
            load.result_type,
            load.result_id,
            vec![texture, sampler],
        ));
    }

    /// Writes an access chain twice: for the texture, and then for the sampler.
    fn split_pointer(
        &mut self,
        module: &mut Module,
        mut texture: Instruction,
        types: SplitType,
        code: &mut Vec<Instruction>,
    ) {
        let sampler_id = module.new_id();
        let mut sampler = texture.clone();
        sampler.result_id = Some(sampler_id);
        sampler.result_type = Some(types.sampler);
        texture.result_type = Some(types.texture);

        if let Some(&sampler_base) = self.sampler_pointers.get(&id_operand(&texture, 0)) {
            sampler.operands[0] = Operand::IdRef(sampler_base);
        }

        if let Some(texture_id) = texture.result_id {
            self.sampler_pointers.insert(texture_id, sampler_id);
        }
        code.push(texture);
        code.push(sampler);
    }
}
