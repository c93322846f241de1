//! Reads, reflects and edits SPIR-V.

mod capabilities;
mod check;
mod constants;
mod edit;
mod index;
mod parse;
mod position;
mod reflect;
mod types;
mod usage;

pub use edit::Placement;
pub use index::{Index, id_operand, literal_operand};
pub use position::ClipSpace;
pub use reflect::{INITIALIZER_PREFIX, Variables};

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
