//! Makes a module of each entry point.

use super::{Index, Module, id_operand, ids};
use crate::{Result, ensure};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionModel, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// Each entry point is stored as a module of its own, so their number is bounded, far above real use.
const MAX_ENTRY_POINTS: usize = 256;

impl Module {
    /// One module for each entry point, without the code that it never reaches or its source text and lines.
    pub fn split_entry_points(mut self) -> Result<Vec<Module>> {
        let count = self.0.entry_points.len();
        ensure!(
            count <= MAX_ENTRY_POINTS,
            LimitExceeded,
            "{count} entry points are past the limit of {MAX_ENTRY_POINTS}"
        );
        self.strip_debug_information();
        let callees = |function: &rspirv::dr::Function| {
            let calls = function
                .all_inst_iter()
                .filter(|instruction| instruction.class.opcode == Op::FunctionCall);
            (
                function.def_id().unwrap_or(0),
                calls.map(|call| id_operand(call, 0)).collect::<Vec<_>>(),
            )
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
            module.remove_unread_inputs();
            if count > 1 {
                module.remove_unreferenced_variables();
            }
            module.remove_other_stages();
            module
        };
        Ok(self.0.entry_points.iter().map(split).collect())
    }

    /// wgpu wants every input to be fed. And glslang declares both indices in every vertex shader, which makes small
    /// draws ten times slower on NVIDIA.
    fn remove_unread_inputs(&mut self) {
        let index = Index::new(self);
        let read: HashSet<u32> = index
            .code()
            .chain(&self.0.types_global_values)
            .flat_map(ids)
            .collect();
        let is_unread =
            |&(id, class): &(u32, _)| class == StorageClass::Input && !read.contains(&id);
        let unread = index
            .variables()
            .filter(is_unread)
            .map(|(id, _)| id)
            .collect();
        self.remove(&unread);
    }

    /// Removes the variables that neither the code nor the entry point mentions.
    fn remove_unreferenced_variables(&mut self) {
        let index = Index::new(self);
        let mut unused: HashSet<u32> = index.variables().map(|(id, _)| id).collect();
        let mentions = index
            .code()
            .chain(&self.0.entry_points)
            .chain(&self.0.types_global_values);
        for id in mentions.flat_map(ids) {
            unused.remove(&id);
        }
        self.remove(&unused);
    }

    /// rust-gpu declares the same capabilities for a whole crate, which would make each stage need those of all.
    fn remove_other_stages(&mut self) {
        use {BuiltIn as B, Capability as C, ExecutionModel as M};
        let needs_them = |operand: &Operand| match *operand {
            Operand::ExecutionModel(model) => {
                !matches!(model, M::Vertex | M::Fragment | M::GLCompute)
            }
            Operand::BuiltIn(built_in) => matches!(
                built_in,
                B::PrimitiveId
                    | B::Layer
                    | B::InvocationId
                    | B::PatchVertices
                    | B::TessCoord
                    | B::TessLevelInner
                    | B::TessLevelOuter
            ),
            _ => *operand == Decoration::Patch.into(),
        };
        if !self
            .0
            .entry_points
            .iter()
            .chain(&self.0.annotations)
            .flat_map(|line| &line.operands)
            .any(needs_them)
        {
            let stages = [
                C::Geometry,
                C::GeometryPointSize,
                C::Tessellation,
                C::TessellationPointSize,
            ]
            .map(Operand::from);
            // Each of them implies `Shader`, which a module need not declare itself.
            let is_implied = self
                .0
                .capabilities
                .iter()
                .all(|line| line.operands != [C::Shader.into()]);
            self.0.capabilities.retain(|line| {
                is_implied || !line.operands.iter().any(|operand| stages.contains(operand))
            });
        }
    }

    fn strip_debug_information(&mut self) {
        let module = &mut self.0;
        let extensions = [
            "SPV_KHR_non_semantic_info",
            "SPV_KHR_relaxed_extended_instruction",
        ]
        .map(Operand::from);
        let is_debug =
            |instruction: &Instruction| matches!(instruction.class.opcode, Op::Line | Op::NoLine);
        module.extensions.retain(|extension| {
            !extension
                .operands
                .iter()
                .any(|name| extensions.contains(name))
        });
        module.debug_string_source.clear();
        module.debug_module_processed.clear();
        module
            .types_global_values
            .retain(|global| !is_debug(global));
        for block in module
            .functions
            .iter_mut()
            .flat_map(|function| &mut function.blocks)
        {
            block
                .instructions
                .retain(|instruction| !is_debug(instruction));
        }
    }
}
