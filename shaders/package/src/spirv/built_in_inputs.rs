//! Finds and declares the variables of built-in inputs.

use super::{Module, id_operand};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionModel, StorageClass};

impl Module {
    /// Finds the variable that stands for a built-in.
    pub fn find_built_in(&self, built_in: BuiltIn) -> Option<u32> {
        let decoration = [Decoration::BuiltIn.into(), built_in.into()];
        let mut annotations = self.0.annotations.iter();
        let annotation = annotations.find(|annotation| annotation.operands[1..] == decoration)?;
        Some(id_operand(annotation, 0))
    }

    /// Returns the variable of a built-in input of integers, which is declared with the type `ty` if it is new.
    pub fn built_in_input(&mut self, built_in: BuiltIn, ty: u32) -> u32 {
        if let Some(variable) = self.find_built_in(built_in) {
            return variable;
        }
        let variable = self.add_variable(StorageClass::Input, ty);
        self.decorate(variable, Decoration::BuiltIn, Some(built_in.into()));
        let fragment = ExecutionModel::Fragment.into();
        let mut entry_points = self.0.entry_points.iter();
        if entry_points.any(|entry_point| entry_point.operands[0] == fragment) {
            self.decorate(variable, Decoration::Flat, None);
        }
        variable
    }
}
