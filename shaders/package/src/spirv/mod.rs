//! Reads, reflects and edits SPIR-V.

mod aliasing;
mod capabilities;
mod chains;
mod check;
mod constants;
mod discard;
mod edit;
mod index;
mod parse;
mod place;
mod reflect;
mod split;
mod types;
mod usage;
mod vertices;
mod writer;

pub use index::{Index, id_operand, ids, literal_operand};
pub use place::Placement;
pub use reflect::{INITIALIZER_PREFIX, Variables};
pub use vertices::ClipSpace;
pub use writer::Writer;

use rspirv::binary::Assemble;
use rspirv::dr;

/// A SPIR-V module whose ids are all defined, once each.
#[derive(Clone, Debug)]
pub struct Module(pub dr::Module);

impl Module {
    /// The module as words.
    pub fn words(&self) -> Vec<u32> {
        self.0.assemble()
    }
}
