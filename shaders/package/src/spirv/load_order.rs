//! Finds code that a translator may have reordered on the strength of `Restrict`.
//!
//! SPIRV-Cross writes a load where its value is used, unless it knows of a store between the two that could change
//! it. The first release showed it `Restrict`, so the GLSL in its packages may load too late once bindings overlap.

use super::aliasing::points_to_resource;
use super::{Index, Module, Walk, id_operand, ids};
use rspirv::dr::{Function, Instruction};
use rspirv::spirv::Op;
use std::collections::HashSet;

impl Module {
    /// Whether a value that is loaded from a marked resource may be used after a store to one, with no variable to
    /// hold it in between. It errs towards `true`.
    ///
    /// `is_aliased` is as for [`Module::mark_aliased`].
    pub fn holds_load_across_store(&self, is_aliased: &[bool]) -> bool {
        let mut search = Search {
            index: Index::new(self),
            marked: HashSet::new(),
            storing_functions: HashSet::new(),
        };
        let variables = search.index.bound_variables().resources;
        for (&variable, &is_marked) in variables.iter().zip(is_aliased) {
            if is_marked {
                search.marked.insert(variable);
            }
        }
        let functions = &self.0.functions;
        search.follow_pointers(functions);
        search.find_storing_functions(functions);
        functions
            .iter()
            .any(|function| search.holds_load_across_store(function))
    }
}

struct Search<'m> {
    index: Index<'m>,
    /// The marked variables, with the pointers and images that may come from them.
    marked: HashSet<u32>,
    /// The functions that store to any of those, themselves or through others.
    storing_functions: HashSet<u32>,
}

impl Search<'_> {
    fn follow_pointers(&mut self, functions: &[Function]) {
        for function in functions {
            for instruction in function.walk() {
                let Some(result) = instruction.result_id else {
                    continue;
                };
                let is_image = self.index.opcode(self.index.type_of(result)) == Op::TypeImage;
                if !is_image && !points_to_resource(&self.index, result) {
                    continue;
                }
                // A parameter may be given any resource.
                let is_parameter = instruction.class.opcode == Op::FunctionParameter;
                if is_parameter || ids(instruction).any(|id| self.marked.contains(&id)) {
                    self.marked.insert(result);
                }
            }
        }
    }

    fn find_storing_functions(&mut self, functions: &[Function]) {
        loop {
            let known = self.storing_functions.len();
            for function in functions {
                if function.walk().any(|step| self.stores(step)) {
                    self.storing_functions.extend(function.def_id());
                }
            }
            if self.storing_functions.len() == known {
                return;
            }
        }
    }

    fn stores(&self, instruction: &Instruction) -> bool {
        let target = id_operand(instruction, 0);
        match instruction.class.opcode {
            Op::FunctionCall => self.storing_functions.contains(&target),
            Op::Store | Op::CopyMemory | Op::ImageWrite => self.marked.contains(&target),
            _ => instruction.class.opname.starts_with("Atomic") && self.marked.contains(&target),
        }
    }

    fn may_load(&self, instruction: &Instruction, result: u32) -> bool {
        match instruction.class.opcode {
            Op::FunctionCall => true,
            // Loading an image's handle reads none of its texels.
            Op::Load | Op::ImageRead => {
                self.marked.contains(&id_operand(instruction, 0)) && !self.marked.contains(&result)
            }
            _ => false,
        }
    }

    fn holds_load_across_store(&self, function: &Function) -> bool {
        // The values that depend on a load, since the latest store and before it.
        let mut fresh = HashSet::new();
        let mut stale = HashSet::new();
        for instruction in function.walk() {
            if ids(instruction).any(|id| stale.contains(&id)) {
                return true;
            }
            if self.stores(instruction) {
                stale.extend(fresh.drain());
            } else if let Some(result) = instruction.result_id {
                let has_fresh_operand = ids(instruction).any(|id| fresh.contains(&id));
                if has_fresh_operand || self.may_load(instruction, result) {
                    fresh.insert(result);
                }
            }
        }
        false
    }
}
