//! Reduces the decorations of a module from outside to the plain ones that the rest of rhi reads.

use super::{Index, Module, id_operand, ids};
use crate::{Result, ensure};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// A few words can give many decorations to many targets, so the product is bounded, far above real use.
const MAX_GROUPED_DECORATIONS: usize = 1 << 20;

impl Module {
    /// Gives each target of a decoration group its own copy of the group's decorations, and removes the groups.
    pub(super) fn expand_decoration_groups(&mut self) -> Result<()> {
        let mut groups: HashMap<u32, Vec<Instruction>> = HashMap::new();
        for annotation in &self.0.annotations {
            if annotation.class.opcode == Op::DecorationGroup {
                groups.extend(annotation.result_id.map(|id| (id, Vec::new())));
            }
        }
        if groups.is_empty() {
            return Ok(());
        }

        let mut applications = Vec::new();
        for annotation in std::mem::take(&mut self.0.annotations) {
            match annotation.class.opcode {
                Op::DecorationGroup => {}
                Op::GroupDecorate | Op::GroupMemberDecorate => applications.push(annotation),
                _ => match groups.get_mut(&id_operand(&annotation, 0)) {
                    Some(decorations) => decorations.push(annotation),
                    None => self.0.annotations.push(annotation),
                },
            }
        }

        let mut count = 0;
        for application in applications {
            let Some(decorations) = groups.get(&id_operand(&application, 0)) else {
                continue;
            };
            // A member is named by its structure and its position.
            let is_for_members = application.class.opcode == Op::GroupMemberDecorate;
            let target_len = if is_for_members { 2 } else { 1 };
            for target in application.operands[1..].chunks(target_len) {
                count += decorations.len();
                ensure!(
                    count <= MAX_GROUPED_DECORATIONS,
                    LimitExceeded,
                    "the SPIR-V's groups make more than {MAX_GROUPED_DECORATIONS} decorations"
                );
                for decoration in decorations {
                    self.0.annotations.push(retarget(decoration, target));
                }
            }
        }
        self.remove(&groups.into_keys().collect());
        Ok(())
    }

    /// Removes what DXC and Slang record for HLSL's own reflection. It changes no result, yet a Vulkan driver takes
    /// it only with an extension.
    pub(super) fn remove_hlsl_reflection(&mut self) {
        self.remove_decoration(Decoration::UserSemantic);
        self.remove_decoration(Decoration::UserTypeGOOGLE);
        self.remove_decoration(Decoration::CounterBuffer);
        self.remove_extension("SPV_GOOGLE_hlsl_functionality1");
        self.remove_extension("SPV_GOOGLE_user_type");
        self.remove_extension("SPV_GOOGLE_decorate_string");
    }

    /// Removes `NonUniform` if the code chooses no resource by a variable index, which is all that it bears on.
    pub(super) fn remove_needless_non_uniform(&mut self) {
        let index = Index::new(self);
        let arrays = index.resource_arrays();
        let may_choose_resource = |instruction: &Instruction| {
            let has_constant_index = index.opcode(id_operand(instruction, 1)) == Op::Constant;
            let is_chain = instruction.result_id.is_some_and(|id| index.is_chain(id));
            ids(instruction).any(|id| arrays.contains(&id)) && !(is_chain && has_constant_index)
        };
        if !index.code().any(may_choose_resource) {
            self.remove_decoration(Decoration::NonUniform);
        }
    }
}

impl Index<'_> {
    /// The variables that are arrays of textures, samplers or blocks.
    pub(super) fn resource_arrays(&self) -> HashSet<u32> {
        use StorageClass::{StorageBuffer, Uniform, UniformConstant};
        let mut arrays = HashSet::new();
        for (variable, class) in self.variables() {
            let ty = self.pointee(variable);
            if matches!(class, Uniform | UniformConstant | StorageBuffer)
                && self.innermost(ty) != ty
            {
                arrays.insert(variable);
            }
        }
        arrays
    }
}

/// A copy of a group's decoration for `target`, which is an id, or a structure and the position of a member.
fn retarget(decoration: &Instruction, target: &[Operand]) -> Instruction {
    let is_member = target.len() > 1;
    let opcode = match decoration.class.opcode {
        Op::Decorate if is_member => Op::MemberDecorate,
        Op::DecorateString if is_member => Op::MemberDecorateString,
        opcode => opcode,
    };
    let operands = [target, &decoration.operands[1..]].concat();
    Instruction::new(opcode, None, None, operands)
}
