//! Access chains, which are pointers to parts of a variable.

use super::{Index, Module, Writer, ids};
use rspirv::dr::Operand;
use rspirv::spirv::Op;
use std::collections::HashSet;

impl Index<'_> {
    /// Is this pointer an access chain?
    pub fn is_chain(&self, pointer: u32) -> bool {
        matches!(
            self.opcode(pointer),
            Op::AccessChain | Op::InBoundsAccessChain
        )
    }

    /// A pointer, the one that it is a chain from, and so on back to one that is no chain.
    pub fn bases(&self, pointer: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(pointer), |&pointer| {
            self.is_chain(pointer).then(|| self.operand(pointer, 0))
        })
    }
}

impl Module {
    /// Works each chain out again where it is used outside its own block. Optimizers make such uses; naga refuses
    /// some, and SPIRV-Cross aborts on others.
    pub fn repeat_chains_where_used(&mut self) {
        let original = self.clone();
        let (index, mut in_block) = (Index::new(&original), HashSet::new());
        self.rewrite_code(|writer, mut instruction| {
            if writer.code.is_empty() {
                in_block.clear();
            }
            // Nothing may come before a phi.
            if instruction.class.opcode != Op::Phi {
                let ids = instruction
                    .operands
                    .iter_mut()
                    .filter_map(Operand::id_ref_any_mut);
                ids.filter(|id| !in_block.contains(*id))
                    .for_each(|id| *id = repeat(writer, &index, *id));
            }
            in_block.extend(instruction.result_id);
            writer.code.push(instruction);
        });
    }
}

fn repeat(writer: &mut Writer<'_>, index: &Index<'_>, id: u32) -> u32 {
    let links = Vec::from_iter(index.bases(id)).into_iter().rev();
    let again = |base, chain| {
        let steps = index.definition(chain).into_iter().flat_map(ids).skip(1);
        writer.apply(
            index.opcode(chain),
            index.type_of(chain),
            [base].into_iter().chain(steps),
        )
    };
    links.reduce(again).unwrap_or(id)
}
