//! Adds, changes and removes a module's declarations.

use super::{Module, Walk, id_operand, ids};
use crate::ScalarType;
use rspirv::dr::{Function, Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};
use std::collections::HashSet;

/// The name of the only set of built-in functions that a module may import.
pub const GLSL_LIBRARY: &str = "GLSL.std.450";

impl Module {
    /// Returns an id that nothing uses yet.
    pub fn new_id(&mut self) -> u32 {
        let header = self
            .0
            .header
            .as_mut()
            .expect("a parsed module has a header");
        let id = header.bound;
        header.bound += 1;
        id
    }

    /// Returns the id of this type or constant, which is added after the others if it is new.
    pub fn declare(&mut self, opcode: Op, ty: Option<u32>, operands: Vec<Operand>) -> u32 {
        let existing = self.0.types_global_values.iter().find(|global| {
            global.class.opcode == opcode && global.result_type == ty && global.operands == operands
        });
        match existing.and_then(|global| global.result_id) {
            Some(id) => id,
            None => self.add_global(opcode, ty, operands),
        }
    }

    /// Adds a type, constant or variable after the others, and returns its id.
    pub fn add_global(&mut self, opcode: Op, ty: Option<u32>, operands: Vec<Operand>) -> u32 {
        let id = self.new_id();
        let global = Instruction::new(opcode, ty, Some(id), operands);
        self.0.types_global_values.push(global);
        id
    }

    /// Returns the id of GLSL's standard library, which is imported if it is new.
    pub fn import_glsl(&mut self) -> u32 {
        let name = vec![Operand::from(GLSL_LIBRARY)];
        let imports = &self.0.ext_inst_imports;
        let existing = imports.iter().find(|import| import.operands == name);
        if let Some(id) = existing.and_then(|import| import.result_id) {
            return id;
        }
        let id = self.new_id();
        let import = Instruction::new(Op::ExtInstImport, None, Some(id), name);
        self.0.ext_inst_imports.push(import);
        id
    }

    /// Returns the id of a 32-bit integer type.
    pub fn integer_type(&mut self, is_signed: bool) -> u32 {
        let width = Operand::LiteralBit32(32);
        let signedness = Operand::LiteralBit32(is_signed.into());
        self.declare(Op::TypeInt, None, vec![width, signedness])
    }

    /// Returns the id of the type of a scalar, or of a vector if `len` is more than 1.
    pub fn numeric_type(&mut self, scalar: ScalarType, len: u32) -> u32 {
        let literal = Operand::LiteralBit32;
        let component = match scalar {
            ScalarType::Bool => self.declare(Op::TypeBool, None, Vec::new()),
            ScalarType::Int(bits) => {
                self.declare(Op::TypeInt, None, vec![literal(bits), literal(1)])
            }
            ScalarType::Uint(bits) => {
                self.declare(Op::TypeInt, None, vec![literal(bits), literal(0)])
            }
            ScalarType::Float(bits) => self.declare(Op::TypeFloat, None, vec![literal(bits)]),
        };
        self.vector_type(component, len)
    }

    /// Returns the id of a vector type, or the scalar type itself if `len` is 1.
    pub fn vector_type(&mut self, scalar: u32, len: u32) -> u32 {
        if len == 1 {
            return scalar;
        }
        let operands = vec![Operand::IdRef(scalar), Operand::LiteralBit32(len)];
        self.declare(Op::TypeVector, None, operands)
    }

    /// Returns the id of a pointer type.
    pub fn pointer_type(&mut self, class: StorageClass, pointee: u32) -> u32 {
        let operands = vec![class.into(), Operand::IdRef(pointee)];
        self.declare(Op::TypePointer, None, operands)
    }

    /// Adds a global variable, and lists it in the entry point if the module's version wants that.
    pub fn add_variable(&mut self, class: StorageClass, pointee: u32) -> u32 {
        let pointer = self.pointer_type(class, pointee);
        let id = self.add_global(Op::Variable, Some(pointer), vec![class.into()]);

        // Before SPIR-V 1.4, an entry point lists only its inputs and outputs.
        let header = self.0.header.as_ref();
        let lists_all_variables = header.is_some_and(|header| header.version() >= (1, 4));
        if lists_all_variables || matches!(class, StorageClass::Input | StorageClass::Output) {
            for entry_point in &mut self.0.entry_points {
                entry_point.operands.push(Operand::IdRef(id));
            }
        }
        id
    }

    /// Declares the variable `id` again with another type. It moves to the end, since it has to follow that type.
    pub fn retype_variable(&mut self, id: u32, class: StorageClass, pointee: u32) {
        let pointer = self.pointer_type(class, pointee);
        let variable = Instruction::new(Op::Variable, Some(pointer), Some(id), vec![class.into()]);
        let globals = &mut self.0.types_global_values;
        globals.retain(|global| global.result_id != Some(id));
        globals.push(variable);
    }

    /// Sets a decoration of `id`, replacing any of the same kind.
    pub fn decorate(&mut self, id: u32, decoration: Decoration, value: Option<Operand>) {
        let annotations = &mut self.0.annotations;
        let mut operands = vec![Operand::IdRef(id), Operand::Decoration(decoration)];
        annotations.retain(|annotation| !annotation.operands.starts_with(&operands));
        operands.extend(value);
        annotations.push(Instruction::new(Op::Decorate, None, None, operands));
    }

    /// Adds a decoration to one member of a structure.
    pub fn decorate_member(
        &mut self,
        structure: u32,
        member: u32,
        decoration: Decoration,
        value: Option<Operand>,
    ) {
        let mut operands = vec![
            Operand::IdRef(structure),
            Operand::LiteralBit32(member),
            Operand::Decoration(decoration),
        ];
        operands.extend(value);
        let annotation = Instruction::new(Op::MemberDecorate, None, None, operands);
        self.0.annotations.push(annotation);
    }

    /// Removes a decoration from every id and member that has it.
    pub fn remove_decoration(&mut self, decoration: Decoration) {
        let operand = Operand::Decoration(decoration);
        let annotations = &mut self.0.annotations;
        annotations.retain(|annotation| !annotation.operands.contains(&operand));
    }

    /// Removes the declaration of a capability, if there is one.
    pub fn remove_capability(&mut self, capability: Capability) {
        let declarations = &mut self.0.capabilities;
        declarations.retain(|declaration| declaration.operands != [capability.into()]);
    }

    /// Declares an extension, unless it is declared.
    pub fn require_extension(&mut self, name: &str) {
        self.remove_extension(name);
        let declaration = Instruction::new(Op::Extension, None, None, vec![name.into()]);
        self.0.extensions.push(declaration);
    }

    /// Removes the declaration of an extension, if there is one.
    pub fn remove_extension(&mut self, name: &str) {
        let declarations = &mut self.0.extensions;
        declarations.retain(|declaration| declaration.operands != [name.into()]);
    }

    /// Removes the types that nothing uses.
    pub fn remove_unused_types(&mut self) {
        let mut used = HashSet::new();
        for function in &self.0.functions {
            used.extend(function.walk().flat_map(mentioned_ids));
        }

        for global in &self.0.types_global_values {
            if global.class.opcode == Op::TypeForwardPointer {
                used.extend(ids(global));
            }
        }
        // Any other declaration comes before its uses, so going backwards sees all of those first.
        let mut unused = HashSet::new();
        for global in self.0.types_global_values.iter().rev() {
            let is_type = global.result_type.is_none();
            match global.result_id {
                Some(id) if is_type && !used.contains(&id) => {
                    unused.insert(id);
                }
                _ => used.extend(mentioned_ids(global)),
            }
        }
        self.remove(&unused);
    }

    /// Removes globals and functions, with their names, decorations and mentions in entry points.
    pub fn remove(&mut self, ids: &HashSet<u32>) {
        let module = &mut self.0;

        // The ids that a function defines go with it.
        let mut removed = ids.clone();
        let is_listed =
            |function: &mut Function| function.def_id().is_some_and(|id| ids.contains(&id));
        for function in module.functions.extract_if(.., is_listed) {
            for instruction in function.walk() {
                removed.extend(instruction.result_id);
            }
        }

        let is_kept = |id: Option<u32>| id.is_none_or(|id| !removed.contains(&id));
        module
            .types_global_values
            .retain(|global| is_kept(global.result_id));
        let has_kept_target =
            |annotation: &Instruction| !removed.contains(&id_operand(annotation, 0));
        module.debug_names.retain(has_kept_target);
        module.annotations.retain(has_kept_target);
        module.execution_modes.retain(has_kept_target);
        for entry_point in &mut module.entry_points {
            entry_point
                .operands
                .retain(|operand| is_kept(operand.id_ref_any()));
        }
    }
}

fn mentioned_ids(instruction: &Instruction) -> impl Iterator<Item = u32> {
    ids(instruction).chain(instruction.result_type)
}
