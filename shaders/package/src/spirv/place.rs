//! Gives resources the bindings and formats that a pipeline wants.

use super::types::image_format;
use super::{HandleKinds, Index, Module, Walk, id_operand, ids};
use crate::{Result, ensure};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// Where a pipeline wants one of a shader's resources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The descriptor set.
    pub set: u32,
    /// The binding in that set.
    pub binding: u32,
    /// The format for a storage texture that declares none.
    pub format: Option<&'static str>,
}

/// The id of the new type that takes the place of each old one.
type Replacements = HashMap<u32, u32>;

impl Module {
    /// Moves each of the reflected resources, and the loose uniforms, to its place, and removes those with none.
    pub fn place_resources(
        &mut self,
        resources: &[Option<Placement>],
        loose_uniforms: Option<Placement>,
    ) -> Result<()> {
        // A parameter may lack the format that its argument has, or is about to be given.
        self.replace_handle_parameters(HandleKinds::Storage);
        let variables = Index::new(self).bound_variables();
        let mut placements: Vec<(u32, Option<Placement>)> = variables
            .resources
            .into_iter()
            .zip(resources.iter().copied())
            .collect();
        if let Some(variable) = variables.loose_uniforms {
            placements.push((variable, loose_uniforms));
        }

        let mut unused = HashSet::new();
        for (variable, placement) in placements {
            if let Some(placement) = placement {
                self.place_variable(variable, placement)?;
            } else {
                unused.insert(variable);
            }
        }
        self.remove(&unused);
        self.replace_formatless_capabilities();
        Ok(())
    }

    pub(super) fn place_variable(&mut self, variable: u32, placement: Placement) -> Result<()> {
        let set = Operand::LiteralBit32(placement.set);
        let binding = Operand::LiteralBit32(placement.binding);
        self.decorate(variable, Decoration::DescriptorSet, Some(set));
        self.decorate(variable, Decoration::Binding, Some(binding));
        if let Some(format) = placement.format {
            self.set_image_format(variable, format)?;
        }
        Ok(())
    }

    /// Once every storage texture has a format, the device need not support those without one. The formats that
    /// were filled in may be extended ones, though.
    fn replace_formatless_capabilities(&mut self) {
        use Capability::{
            StorageImageExtendedFormats, StorageImageReadWithoutFormat,
            StorageImageWriteWithoutFormat,
        };
        for declaration in &mut self.0.capabilities {
            if let [Operand::Capability(capability)] = &mut declaration.operands[..]
                && matches!(
                    capability,
                    StorageImageReadWithoutFormat | StorageImageWriteWithoutFormat
                )
            {
                *capability = StorageImageExtendedFormats;
            }
        }
    }

    /// Gives a storage texture variable this format qualifier.
    pub fn set_image_format(&mut self, variable: u32, format: &str) -> Result<()> {
        let format = image_format(format);
        self.edit_image_type(variable, |operands| {
            for operand in operands {
                if let Operand::ImageFormat(declared) = operand {
                    *declared = format;
                }
            }
        })
    }

    /// Changes the operands of the image type of one variable, and retypes the values that come from it.
    ///
    /// Other variables may share that type, so it is not changed in place. A new one is declared, together with a
    /// counterpart of each type that is built on the old one.
    pub fn edit_image_type(
        &mut self,
        variable: u32,
        edit: impl FnOnce(&mut Vec<Operand>),
    ) -> Result<()> {
        let index = Index::new(self);
        let name = index.name(variable, None).to_owned();
        let mut wrappers = types_down_to_image(&index, variable);
        let Some(mut image) = wrappers.pop() else {
            return Ok(());
        };
        edit(&mut image.operands);

        let mut replacements = Replacements::new();
        let mut variable_type = self.declare_replacement(image, &mut replacements);
        for mut wrapper in wrappers.into_iter().rev() {
            wrapper.operands[0] = Operand::IdRef(variable_type);
            variable_type = self.declare_replacement(wrapper, &mut replacements);
        }
        self.replace_dependent_types(&mut replacements);
        if replacements.iter().all(|(old, new)| old == new) {
            return Ok(());
        }

        self.retype_variable(variable, StorageClass::UniformConstant, variable_type);
        self.retype_derived_values(variable, &name, &replacements)
    }

    /// Declares `edited`, a changed copy of a type, as the replacement of that type. Returns the new id.
    fn declare_replacement(&mut self, edited: Instruction, replacements: &mut Replacements) -> u32 {
        let new = self.declare(edited.class.opcode, None, edited.operands);
        if let Some(old) = edited.result_id {
            replacements.insert(old, new);
        }
        new
    }

    /// Adds a replacement for each pointer type and sampled image type that refers to a replaced type.
    fn replace_dependent_types(&mut self, replacements: &mut Replacements) {
        for mut global in self.0.types_global_values.clone() {
            let position = match global.class.opcode {
                Op::TypeSampledImage => 0,
                Op::TypePointer => 1,
                _ => continue,
            };
            let is_replaced = global
                .result_id
                .is_some_and(|id| replacements.contains_key(&id));
            if !is_replaced && let Some(&new) = replacements.get(&id_operand(&global, position)) {
                global.operands[position] = Operand::IdRef(new);
                self.declare_replacement(global, replacements);
            }
        }
    }

    /// Gives the new types to the pointers and handles that the code derives from `variable`.
    fn retype_derived_values(
        &mut self,
        variable: u32,
        name: &str,
        replacements: &Replacements,
    ) -> Result<()> {
        let mut derived = HashSet::from([variable]);
        for function in &mut self.0.functions {
            for instruction in function.walk_mut() {
                if !ids(instruction).any(|id| derived.contains(&id)) {
                    continue;
                }
                // Other callers may pass the same function textures of the old type.
                ensure!(
                    instruction.class.opcode != Op::FunctionCall,
                    Unsupported,
                    "`{name}` is passed to a function, so its type cannot be completed; state it in the shader"
                );
                if let Some(old) = instruction.result_type
                    && let Some(&new) = replacements.get(&old)
                {
                    instruction.result_type = Some(new);
                    derived.extend(instruction.result_id);
                }
            }
        }
        Ok(())
    }
}

/// Copies of the types that a texture variable is made of, from the outside in: any array, any sampled image, and
/// last the image.
fn types_down_to_image(index: &Index<'_>, variable: u32) -> Vec<Instruction> {
    let mut types = Vec::new();
    let mut ty = index.pointee(variable);
    while let Some(definition) = index.definition(ty) {
        types.push(definition.clone());
        if !matches!(
            definition.class.opcode,
            Op::TypeArray | Op::TypeSampledImage
        ) {
            break;
        }
        ty = id_operand(definition, 0);
    }
    types
}
