//! Gives resources the bindings and formats that a pipeline wants.

use super::types::IMAGE_FORMATS;
use super::{Index, Module, id_operand, ids};
use crate::{Result, ensure};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, ImageFormat, Op, StorageClass};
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

impl Module {
    /// Moves each of the reflected resources, and the loose uniforms, to its place, and removes those with none.
    pub fn place_resources(
        &mut self,
        resources: &[Option<Placement>],
        loose_uniforms: Option<Placement>,
    ) -> Result<()> {
        let variables = Index::new(self).bound_variables();
        let placed = variables
            .resources
            .into_iter()
            .zip(resources.iter().copied());
        let mut unused = HashSet::new();
        for (id, placement) in placed.chain(variables.loose_uniforms.map(|id| (id, loose_uniforms)))
        {
            let Some(Placement {
                set,
                binding,
                format,
            }) = placement
            else {
                unused.insert(id);
                continue;
            };
            self.decorate(
                id,
                Decoration::DescriptorSet,
                Some(Operand::LiteralBit32(set)),
            );
            self.decorate(
                id,
                Decoration::Binding,
                Some(Operand::LiteralBit32(binding)),
            );
            if let Some(format) = format {
                self.set_image_format(id, format)?;
            }
        }
        self.remove(&unused);
        // Every storage texture has a format by now.
        let formatless = [
            Capability::StorageImageReadWithoutFormat,
            Capability::StorageImageWriteWithoutFormat,
        ];
        for capability in &mut self.0.capabilities {
            if formatless
                .iter()
                .any(|&formatless| capability.operands == [formatless.into()])
            {
                capability.operands = vec![Capability::StorageImageExtendedFormats.into()];
            }
        }
        Ok(())
    }

    /// Gives a storage texture variable this format qualifier.
    pub fn set_image_format(&mut self, variable: u32, format: &str) -> Result<()> {
        let format = IMAGE_FORMATS
            .iter()
            .find(|(_, name)| *name == format)
            .map_or(ImageFormat::Unknown, |row| row.0);
        self.edit_image_type(variable, |operands| {
            operands
                .iter_mut()
                .filter(|o| matches!(o, Operand::ImageFormat(_)))
                .for_each(|o| *o = format.into());
        })
    }

    /// Changes the operands of the image type of one variable, and retypes the values that come from it.
    pub fn edit_image_type(
        &mut self,
        variable: u32,
        edit: impl FnOnce(&mut Vec<Operand>),
    ) -> Result<()> {
        let index = Index::new(self);
        let mut layers = vec![index.pointee(variable)];
        while matches!(
            index.opcode(layers[layers.len() - 1]),
            Op::TypeArray | Op::TypeSampledImage
        ) {
            layers.push(index.operand(layers[layers.len() - 1], 0));
        }
        let mut layers: Vec<Instruction> = layers
            .iter()
            .filter_map(|&ty| index.definition(ty).cloned())
            .collect();
        let name = index.name(variable, None).to_owned();
        let Some(mut image) = layers.pop() else {
            return Ok(());
        };
        edit(&mut image.operands);

        // Pairs of an old type and its replacement: the image, what wraps it, and pointers to each.
        let mut replacements = HashMap::new();
        let mut inner = 0;
        for mut layer in std::iter::once(image).chain(layers.into_iter().rev()) {
            if inner != 0 {
                layer.operands[0] = Operand::IdRef(inner);
            }
            inner = self.declare(layer.class.opcode, None, layer.operands);
            replacements.insert(layer.result_id.unwrap_or(0), inner);
        }
        for global in self.0.types_global_values.clone() {
            let replaced = |position| replacements.get(&id_operand(&global, position)).copied();
            let (opcode, mut operands) = (global.class.opcode, global.operands.clone());
            let position = usize::from(opcode == Op::TypePointer);
            if let (Op::TypePointer | Op::TypeSampledImage, Some(new)) =
                (opcode, replaced(position))
            {
                operands[position] = Operand::IdRef(new);
                replacements
                    .entry(global.result_id.unwrap_or(0))
                    .or_insert_with(|| self.declare(opcode, None, operands));
            }
        }
        if replacements.iter().all(|(old, new)| old == new) {
            return Ok(());
        }
        self.retype_variable(variable, StorageClass::UniformConstant, inner);

        let mut derived = HashSet::from([variable]);
        for instruction in self
            .0
            .functions
            .iter_mut()
            .flat_map(|function| function.all_inst_iter_mut())
        {
            if ids(instruction).any(|id| derived.contains(&id)) {
                ensure!(
                    instruction.class.opcode != Op::FunctionCall,
                    Unsupported,
                    "`{name}` is passed to a function, so its type cannot be completed; state it in the shader"
                );
                if let Some(&new) = instruction.result_type.and_then(|ty| replacements.get(&ty)) {
                    instruction.result_type = Some(new);
                    derived.extend(instruction.result_id);
                }
            }
        }
        Ok(())
    }
}
