//! Walks the instructions of a module or a function.

use rspirv::dr::{Function, Instruction, Module};

/// Stands in for rspirv's iterators. Those are long chains, and each use of one takes a while to compile.
pub trait Walk {
    /// Gives every instruction, in order.
    fn walk(&self) -> Box<dyn Iterator<Item = &Instruction> + '_>;
    /// Gives every instruction, in order, to be changed.
    fn walk_mut(&mut self) -> Box<dyn Iterator<Item = &mut Instruction> + '_>;
}

impl Walk for Module {
    fn walk(&self) -> Box<dyn Iterator<Item = &Instruction> + '_> {
        Box::new(self.all_inst_iter())
    }

    fn walk_mut(&mut self) -> Box<dyn Iterator<Item = &mut Instruction> + '_> {
        Box::new(self.all_inst_iter_mut())
    }
}

impl Walk for Function {
    fn walk(&self) -> Box<dyn Iterator<Item = &Instruction> + '_> {
        Box::new(self.all_inst_iter())
    }

    fn walk_mut(&mut self) -> Box<dyn Iterator<Item = &mut Instruction> + '_> {
        Box::new(self.all_inst_iter_mut())
    }
}
