//! Changes to a module's entry points and bindings.

use super::types::IMAGE_FORMATS;
use super::{Index, Module, id_operand};
use crate::{Result, ensure};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, ImageFormat, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// Each entry point is stored as a module of its own, so their number is bounded, far above real use.
const MAX_ENTRY_POINTS: usize = 256;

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
    /// An id that nothing uses yet.
    pub fn new_id(&mut self) -> u32 {
        let header = self.0.header.as_mut().expect("a parsed module has a header");
        header.bound += 1;
        header.bound - 1
    }

    /// The id of this type or constant, which is added after the others if it is new.
    pub fn declare(&mut self, opcode: Op, ty: Option<u32>, operands: Vec<Operand>) -> u32 {
        let same = |i: &&Instruction| i.class.opcode == opcode && i.result_type == ty && i.operands == operands;
        let known = self.0.types_global_values.iter().find(same).and_then(|instruction| instruction.result_id);
        known.unwrap_or_else(|| self.add_global(opcode, ty, operands))
    }

    /// Adds a type, constant or variable after the others.
    pub fn add_global(&mut self, opcode: Op, ty: Option<u32>, operands: Vec<Operand>) -> u32 {
        let id = self.new_id();
        self.0.types_global_values.push(Instruction::new(opcode, ty, Some(id), operands));
        id
    }

    /// The id of a pointer type.
    pub fn pointer_type(&mut self, class: StorageClass, pointee: u32) -> u32 {
        self.declare(Op::TypePointer, None, vec![class.into(), Operand::IdRef(pointee)])
    }

    /// Adds a global variable, and lists it in the entry point if the module's version wants that.
    pub fn add_variable(&mut self, class: StorageClass, pointee: u32) -> u32 {
        let pointer = self.pointer_type(class, pointee);
        let id = self.add_global(Op::Variable, Some(pointer), vec![class.into()]);
        let lists_all = self.0.header.as_ref().is_some_and(|header| header.version() >= (1, 4));
        if lists_all || matches!(class, StorageClass::Input | StorageClass::Output) {
            self.0.entry_points.iter_mut().for_each(|entry| entry.operands.push(Operand::IdRef(id)));
        }
        id
    }

    /// Gives the variable `id` another type, and moves it after that type.
    pub fn retype_variable(&mut self, id: u32, class: StorageClass, pointee: u32) {
        let pointer = self.pointer_type(class, pointee);
        self.0.types_global_values.retain(|global| global.result_id != Some(id));
        self.0.types_global_values.push(Instruction::new(Op::Variable, Some(pointer), Some(id), vec![class.into()]));
    }

    /// Sets a decoration, replacing any of the same kind.
    pub fn decorate(&mut self, id: u32, decoration: Decoration, value: Option<Operand>) {
        let head = [Operand::IdRef(id), Operand::Decoration(decoration)];
        self.0.annotations.retain(|annotation| !annotation.operands.starts_with(&head));
        self.0.annotations.push(Instruction::new(Op::Decorate, None, None, head.into_iter().chain(value).collect()));
    }

    /// Removes globals and functions, with their names, decorations and mentions in entry points.
    pub fn remove(&mut self, ids: &HashSet<u32>) {
        let module = &mut self.0;
        let mut gone = ids.clone();
        for function in module.functions.extract_if(.., |f| f.def_id().is_some_and(|id| ids.contains(&id))) {
            gone.extend(function.all_inst_iter().filter_map(|instruction| instruction.result_id));
        }
        let is_gone = |operand: &Operand| operand.id_ref_any().is_some_and(|id| gone.contains(&id));
        module.types_global_values.retain(|global| !global.result_id.is_some_and(|id| gone.contains(&id)));
        for list in [&mut module.debug_names, &mut module.annotations, &mut module.execution_modes] {
            list.retain(|instruction| !instruction.operands.first().is_some_and(is_gone));
        }
        module.entry_points.iter_mut().for_each(|entry| entry.operands.retain(|operand| !is_gone(operand)));
    }

    /// One module for each entry point, without the code that it never reaches or non-semantic debug information.
    pub fn split_entry_points(mut self) -> Result<Vec<Module>> {
        let count = self.0.entry_points.len();
        ensure!(
            count <= MAX_ENTRY_POINTS,
            LimitExceeded,
            "{count} entry points are past the limit of {MAX_ENTRY_POINTS}"
        );
        self.strip_debug_information();
        let callees = |function: &rspirv::dr::Function| {
            let calls = function.all_inst_iter().filter(|instruction| instruction.class.opcode == Op::FunctionCall);
            (function.def_id().unwrap_or(0), calls.map(|call| id_operand(call, 0)).collect::<Vec<_>>())
        };
        let calls: HashMap<u32, Vec<u32>> = self.0.functions.iter().map(callees).collect();
        let split = |entry: &Instruction| {
            let mut unreached: HashSet<u32> = calls.keys().copied().collect();
            let mut pending = vec![id_operand(entry, 1)];
            while let Some(function) = pending.pop() {
                if unreached.remove(&function) {
                    pending.extend(&calls[&function]);
                }
            }
            let mut module = self.clone();
            module.0.entry_points = vec![entry.clone()];
            module.remove(&unreached);
            if count > 1 {
                module.remove_unreferenced_variables();
            }
            module
        };
        Ok(self.0.entry_points.iter().map(split).collect())
    }

    /// Removes the variables that neither the code nor the entry point mentions.
    fn remove_unreferenced_variables(&mut self) {
        let index = Index::new(self);
        let mut unused: HashSet<u32> = index.variables().map(|(id, _)| id).collect();
        let mentions = index.code().chain(&self.0.entry_points).chain(&self.0.types_global_values);
        for id in mentions.flat_map(|instruction| &instruction.operands).filter_map(Operand::id_ref_any) {
            unused.remove(&id);
        }
        self.remove(&unused);
    }

    fn strip_debug_information(&mut self) {
        let module = &mut self.0;
        let mentions = |instruction: &Instruction, text: &str| matches!(instruction.operands.first(), Some(Operand::LiteralString(name)) if name.contains(text));
        let imports = module.ext_inst_imports.extract_if(.., |import| mentions(import, "NonSemantic."));
        let sets: Vec<u32> = imports.filter_map(|import| import.result_id).collect();
        let is_debug = |instruction: &Instruction| match instruction.class.opcode {
            Op::ExtInst => sets.contains(&id_operand(instruction, 0)),
            opcode => matches!(opcode, Op::Line | Op::NoLine),
        };
        module.extensions.retain(|extension| !mentions(extension, "non_semantic_info"));
        module.debug_string_source.clear();
        module.debug_module_processed.clear();
        module.types_global_values.retain(|global| !is_debug(global));
        for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
            block.instructions.retain(|instruction| !is_debug(instruction));
        }
    }

    /// Moves each of the reflected resources, and the loose uniforms, to its place, and removes those with none.
    pub fn place_resources(
        &mut self,
        resources: &[Option<Placement>],
        loose_uniforms: Option<Placement>,
    ) -> Result<()> {
        let variables = Index::new(self).bound_variables();
        let placed = variables.resources.into_iter().zip(resources.iter().copied());
        let mut unused = HashSet::new();
        for (id, placement) in placed.chain(variables.loose_uniforms.map(|id| (id, loose_uniforms))) {
            let Some(Placement { set, binding, format }) = placement else {
                unused.insert(id);
                continue;
            };
            self.decorate(id, Decoration::DescriptorSet, Some(Operand::LiteralBit32(set)));
            self.decorate(id, Decoration::Binding, Some(Operand::LiteralBit32(binding)));
            if let Some(format) = format {
                self.set_image_format(id, format)?;
            }
        }
        self.remove(&unused);
        // Every storage texture has a format by now.
        let formatless = [Capability::StorageImageReadWithoutFormat, Capability::StorageImageWriteWithoutFormat];
        for capability in &mut self.0.capabilities {
            if formatless.iter().any(|&formatless| capability.operands == [formatless.into()]) {
                capability.operands = vec![Capability::StorageImageExtendedFormats.into()];
            }
        }
        Ok(())
    }

    /// Gives a storage texture variable this format qualifier.
    pub fn set_image_format(&mut self, variable: u32, format: &str) -> Result<()> {
        let format = IMAGE_FORMATS.iter().find(|(_, name)| *name == format).map_or(ImageFormat::Unknown, |row| row.0);
        self.edit_image_type(variable, |operands| {
            operands.iter_mut().filter(|o| matches!(o, Operand::ImageFormat(_))).for_each(|o| *o = format.into());
        })
    }

    /// Changes the operands of the image type of one variable, and retypes the values that come from it.
    pub fn edit_image_type(&mut self, variable: u32, edit: impl FnOnce(&mut Vec<Operand>)) -> Result<()> {
        let index = Index::new(self);
        let mut layers = vec![index.pointee(variable)];
        while matches!(index.opcode(layers[layers.len() - 1]), Op::TypeArray | Op::TypeSampledImage) {
            layers.push(index.operand(layers[layers.len() - 1], 0));
        }
        let mut layers: Vec<Instruction> = layers.iter().filter_map(|&ty| index.definition(ty).cloned()).collect();
        let name = index.name(variable, None).to_owned();
        let Some(mut image) = layers.pop() else { return Ok(()) };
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
            if let (Op::TypePointer | Op::TypeSampledImage, Some(new)) = (opcode, replaced(position)) {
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
        for instruction in self.0.functions.iter_mut().flat_map(|function| function.all_inst_iter_mut()) {
            if instruction.operands.iter().filter_map(Operand::id_ref_any).any(|id| derived.contains(&id)) {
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
