//! Makes a module of each entry point.

use super::{Index, Module, Walk, id_operand, ids};
use crate::{Result, ensure};
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// Each entry point is stored as a module of its own, so their number is bounded, far above real use.
const MAX_ENTRY_POINTS: usize = 256;

impl Module {
    /// Makes one module for each entry point, without the code that it never reaches or its source text and lines.
    pub fn split_entry_points(mut self) -> Result<Vec<Module>> {
        let count = self.0.entry_points.len();
        ensure!(
            count <= MAX_ENTRY_POINTS,
            LimitExceeded,
            "{count} entry points are past the limit of {MAX_ENTRY_POINTS}"
        );
        self.strip_debug_information();
        let call_graph = CallGraph::new(&self);

        let mut modules = Vec::new();
        for entry_point in &self.0.entry_points {
            let mut module = self.clone();
            module.0.entry_points = vec![entry_point.clone()];
            module.remove(&call_graph.unreachable_from(id_operand(entry_point, 1)));
            module.remove_unread_inputs();
            // A lone entry point keeps its unused resources, which reflection reports. Among several, they would
            // be those of the others.
            if count > 1 {
                module.remove_unreferenced_variables();
            }
            module.remove_locations_of_placed_blocks();
            if !module.is_mesh_stage() {
                module.widen_varyings();
            }
            module.remove_unused_capabilities();
            modules.push(module);
        }
        Ok(modules)
    }

    /// Removes source text and line numbers. Names stay, because reflection reads them.
    fn strip_debug_information(&mut self) {
        self.remove_extension("SPV_KHR_non_semantic_info");
        self.remove_extension("SPV_KHR_relaxed_extended_instruction");

        let module = &mut self.0;
        module.debug_string_source.clear();
        module.debug_module_processed.clear();
        let is_kept =
            |instruction: &Instruction| !matches!(instruction.class.opcode, Op::Line | Op::NoLine);
        module.types_global_values.retain(is_kept);
        for function in &mut module.functions {
            for block in &mut function.blocks {
                block.instructions.retain(is_kept);
            }
        }
    }

    /// wgpu wants every input to be fed. And glslang declares both indices in every vertex shader, which makes small
    /// draws ten times slower on NVIDIA.
    fn remove_unread_inputs(&mut self) {
        let index = Index::new(self);
        let mut unread: HashSet<u32> = index.variables_in(StorageClass::Input).collect();
        let users = index.code().chain(&self.0.types_global_values);
        for id in users.flat_map(ids) {
            unread.remove(&id);
        }
        self.remove(&unread);
    }

    /// Removes the variables that neither the code nor the entry point mentions.
    fn remove_unreferenced_variables(&mut self) {
        let index = Index::new(self);
        let mut unreferenced: HashSet<u32> = index.variables().map(|(id, _)| id).collect();
        let users = index
            .code()
            .chain(&self.0.entry_points)
            .chain(&self.0.types_global_values);
        for id in users.flat_map(ids) {
            unreferenced.remove(&id);
        }
        self.remove(&unreferenced);
    }
}

/// Which functions each function calls.
struct CallGraph {
    callees: HashMap<u32, Vec<u32>>,
}

impl CallGraph {
    fn new(module: &Module) -> Self {
        let mut callees = HashMap::new();
        for function in &module.0.functions {
            let Some(caller) = function.def_id() else {
                continue;
            };
            let calls = function
                .walk()
                .filter(|instruction| instruction.class.opcode == Op::FunctionCall);
            callees.insert(caller, calls.map(|call| id_operand(call, 0)).collect());
        }
        Self { callees }
    }

    /// The functions that no chain of calls from `root` leads to.
    fn unreachable_from(&self, root: u32) -> HashSet<u32> {
        let mut unreachable: HashSet<u32> = self.callees.keys().copied().collect();
        let mut pending = vec![root];
        while let Some(function) = pending.pop() {
            if unreachable.remove(&function) {
                pending.extend(&self.callees[&function]);
            }
        }
        unreachable
    }
}
