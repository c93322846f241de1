//! Adds, changes and removes a module's declarations.

use super::Module;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::HashSet;

impl Module {
    /// An id that nothing uses yet.
    pub fn new_id(&mut self) -> u32 {
        let header = self
            .0
            .header
            .as_mut()
            .expect("a parsed module has a header");
        header.bound += 1;
        header.bound - 1
    }

    /// The id of this type or constant, which is added after the others if it is new.
    pub fn declare(&mut self, opcode: Op, ty: Option<u32>, operands: Vec<Operand>) -> u32 {
        let same = |i: &&Instruction| {
            i.class.opcode == opcode && i.result_type == ty && i.operands == operands
        };
        let known = self
            .0
            .types_global_values
            .iter()
            .find(same)
            .and_then(|instruction| instruction.result_id);
        known.unwrap_or_else(|| self.add_global(opcode, ty, operands))
    }

    /// Adds a type, constant or variable after the others.
    pub fn add_global(&mut self, opcode: Op, ty: Option<u32>, operands: Vec<Operand>) -> u32 {
        let id = self.new_id();
        self.0
            .types_global_values
            .push(Instruction::new(opcode, ty, Some(id), operands));
        id
    }

    /// The id of a 32-bit integer type.
    pub fn integer_type(&mut self, is_signed: bool) -> u32 {
        self.declare(
            Op::TypeInt,
            None,
            [32, is_signed.into()].map(Operand::LiteralBit32).into(),
        )
    }

    /// The id of a pointer type.
    pub fn pointer_type(&mut self, class: StorageClass, pointee: u32) -> u32 {
        self.declare(
            Op::TypePointer,
            None,
            vec![class.into(), Operand::IdRef(pointee)],
        )
    }

    /// Adds a global variable, and lists it in the entry point if the module's version wants that.
    pub fn add_variable(&mut self, class: StorageClass, pointee: u32) -> u32 {
        let pointer = self.pointer_type(class, pointee);
        let id = self.add_global(Op::Variable, Some(pointer), vec![class.into()]);
        let lists_all = self
            .0
            .header
            .as_ref()
            .is_some_and(|header| header.version() >= (1, 4));
        if lists_all || matches!(class, StorageClass::Input | StorageClass::Output) {
            self.0
                .entry_points
                .iter_mut()
                .for_each(|entry| entry.operands.push(Operand::IdRef(id)));
        }
        id
    }

    /// Gives the variable `id` another type, and moves it after that type.
    pub fn retype_variable(&mut self, id: u32, class: StorageClass, pointee: u32) {
        let pointer = self.pointer_type(class, pointee);
        self.0
            .types_global_values
            .retain(|global| global.result_id != Some(id));
        self.0.types_global_values.push(Instruction::new(
            Op::Variable,
            Some(pointer),
            Some(id),
            vec![class.into()],
        ));
    }

    /// Sets a decoration, replacing any of the same kind.
    pub fn decorate(&mut self, id: u32, decoration: Decoration, value: Option<Operand>) {
        let head = [Operand::IdRef(id), Operand::Decoration(decoration)];
        self.0
            .annotations
            .retain(|annotation| !annotation.operands.starts_with(&head));
        self.0.annotations.push(Instruction::new(
            Op::Decorate,
            None,
            None,
            head.into_iter().chain(value).collect(),
        ));
    }

    /// Removes globals and functions, with their names, decorations and mentions in entry points.
    pub fn remove(&mut self, ids: &HashSet<u32>) {
        let module = &mut self.0;
        let mut gone = ids.clone();
        for function in module
            .functions
            .extract_if(.., |f| f.def_id().is_some_and(|id| ids.contains(&id)))
        {
            gone.extend(
                function
                    .all_inst_iter()
                    .filter_map(|instruction| instruction.result_id),
            );
        }
        let is_gone = |operand: &Operand| operand.id_ref_any().is_some_and(|id| gone.contains(&id));
        module
            .types_global_values
            .retain(|global| !global.result_id.is_some_and(|id| gone.contains(&id)));
        for list in [
            &mut module.debug_names,
            &mut module.annotations,
            &mut module.execution_modes,
        ] {
            list.retain(|instruction| !instruction.operands.first().is_some_and(is_gone));
        }
        module
            .entry_points
            .iter_mut()
            .for_each(|entry| entry.operands.retain(|operand| !is_gone(operand)));
    }
}
