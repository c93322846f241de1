//! Reads, reflects and edits SPIR-V.
//!
//! A [`Module`] owns the instructions, and has the methods that change them. An [`Index`] borrows a module, and
//! answers questions about it by id. A pass that has to do both either gathers its facts first, or indexes a copy.
//!
//! | Job | Files |
//! | --- | --- |
//! | Reading a module | `parse`, `decorations`, `check`, `lines` |
//! | Looking things up | `index`, `types`, `constants`, `chains`, `images` |
//! | Reflection | `reflect`, `resources`, `usage`, `capabilities`, `matrices`, `mesh` |
//! | Tools for editing | `edit`, `writer`, `branches`, `varyings`, `built_in_inputs` |
//! | Passes for baking | `split`, `pruning`, `simplify`, `vertices`, `discard`, `narrow_varyings`, `subpass_inputs` |
//! | Passes for making a pipeline | `specialize`, `aliasing`, `load_order`, `parameters`, `place`, `tables`, `llvmpipe`, `interfaces`, `varying_access`, `kill_in_loops` |

mod aliasing;
mod branches;
mod built_in_inputs;
mod capabilities;
mod chains;
mod check;
mod constants;
mod decorations;
mod discard;
mod edit;
mod images;
mod index;
mod interfaces;
mod kill_in_loops;
mod lines;
mod llvmpipe;
mod load_order;
mod matrices;
mod mesh;
mod narrow_varyings;
mod parameters;
mod parse;
mod place;
mod pruning;
mod reflect;
mod resources;
mod simplify;
mod specialize;
mod split;
mod subpass_inputs;
mod tables;
mod types;
mod usage;
mod varying_access;
mod varyings;
mod vertices;
mod walk;
mod writer;

pub use discard::looks_at_neighbours;
pub use edit::GLSL_LIBRARY;
pub use images::{ImageOptions, SamplerFacts, Sampling, Wrap};
pub use index::{Index, id_operand, ids, literal_operand};
pub use lines::Lines;
pub use matrices::{CooperativeMatrix, MatrixType};
pub use mesh::MeshOutputs;
pub use parameters::HandleKinds;
pub use place::Placement;
pub use resources::{INITIALIZER_PREFIX, Variables};
pub use tables::{BUFFER_HEAP, TEXTURE_HEAP};
pub use varyings::{Leaf, Slot};
pub use vertices::ClipSpace;
pub use walk::Walk;
pub use writer::Writer;

use rspirv::binary::Assemble;
use rspirv::dr;

/// A SPIR-V module whose ids are all defined, once each.
#[derive(Clone, Debug)]
pub struct Module(pub dr::Module, writer::IdLimit);

impl Module {
    /// Assembles the module into words.
    pub fn words(&self) -> Vec<u32> {
        self.0.assemble()
    }
}
