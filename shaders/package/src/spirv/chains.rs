//! Follows and repeats access chains, which are pointers to parts of a variable.

use super::{Index, Module, Writer};
use rspirv::dr::Operand;
use rspirv::spirv::Op;
use std::collections::HashSet;

impl Index<'_> {
    /// Whether `pointer` is the result of an access chain.
    pub fn is_chain(&self, pointer: u32) -> bool {
        matches!(
            self.opcode(pointer),
            Op::AccessChain | Op::InBoundsAccessChain
        )
    }

    /// Yields `pointer`, then the base that it is an access chain from, and so on back to one that is no chain.
    pub fn bases(&self, pointer: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(pointer), |&pointer| {
            self.is_chain(pointer).then(|| self.operand(pointer, 0))
        })
    }

    /// The last of the [bases](Self::bases) of `pointer`, which is its variable or a parameter.
    pub fn root(&self, pointer: u32) -> u32 {
        self.bases(pointer).last().unwrap_or(pointer)
    }
}

impl Module {
    /// Computes each access chain again where it is used outside its own block. Optimizers make such uses; naga
    /// refuses some, and SPIRV-Cross aborts on others.
    pub fn repeat_chains_where_used(&mut self) {
        let original = self.clone();
        let index = Index::new(&original);
        let mut defined_in_block = HashSet::new();
        self.rewrite_code(|writer, mut instruction| {
            let starts_block = writer.code.is_empty();
            if starts_block {
                defined_in_block.clear();
            }
            // Nothing may come before a phi.
            if instruction.class.opcode != Op::Phi {
                for id in instruction
                    .operands
                    .iter_mut()
                    .filter_map(Operand::id_ref_any_mut)
                {
                    if index.is_chain(*id) && !defined_in_block.contains(id) {
                        *id = repeat_chain(writer, &index, *id);
                    }
                }
            }
            defined_in_block.extend(instruction.result_id);
            writer.code.push(instruction);
        });
    }
}

/// Writes a copy of `chain` and of each chain that it is based on, and returns the new pointer.
fn repeat_chain(writer: &mut Writer<'_>, index: &Index<'_>, chain: u32) -> u32 {
    let mut links: Vec<u32> = index.bases(chain).collect();
    let mut pointer = links.pop().expect("the bases include the chain itself");
    for link in links.into_iter().rev() {
        let mut operands = vec![pointer];
        operands.extend(index.operand_ids(link).skip(1));
        pointer = writer.apply(index.opcode(link), index.type_of(link), operands);
    }
    pointer
}
