//! Makes a module of each entry point.

use super::{Index, Module, id_operand, ids};
use crate::{Result, ensure};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::Op;
use std::collections::{HashMap, HashSet};

/// Each entry point is stored as a module of its own, so their number is bounded, far above real use.
const MAX_ENTRY_POINTS: usize = 256;

impl Module {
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
        for id in mentions.flat_map(ids) {
            unused.remove(&id);
        }
        self.remove(&unused);
    }

    fn strip_debug_information(&mut self) {
        let module = &mut self.0;
        let mentions = |instruction: &Instruction, text: &str| match instruction.operands.first() {
            Some(Operand::LiteralString(name)) => name.contains(text),
            _ => false,
        };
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
}
