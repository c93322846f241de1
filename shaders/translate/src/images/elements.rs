//! Replaces an index that varies, into an array of textures, with a test for each element.

use super::{Code, Kind, Operation};
use rspirv::dr::Operand;
use rspirv::spirv::{Op, SelectionControl};

impl Operation {
    /// Moves the operation to a new function with a branch for each of `count` values of `selector`, and writes a call
    /// of that. `write_case` is given the operation and the selector as that function knows them, and a value.
    pub fn write_for_each_element(
        mut self,
        code: &Code<'_>,
        selector: u32,
        count: usize,
        write_case: impl Fn(Self, u32, usize) -> u32,
    ) -> u32 {
        let mut arguments = vec![selector];
        for &mut value in self.values_mut() {
            if code.index.bits(value).is_none() && !arguments.contains(&value) {
                arguments.push(value);
            }
        }
        let result_type = if self.kind == Kind::Store {
            code.declare(Op::TypeVoid, None, Vec::new())
        } else {
            self.result_type
        };
        code.call_new_function(result_type, &arguments, |parameters| {
            for value in self.values_mut() {
                if let Some(position) = arguments.iter().position(|argument| argument == value) {
                    *value = parameters[position];
                }
            }
            write_branches(code, parameters[0], count, |position| {
                let value = write_case(self, parameters[0], position);
                if self.kind == Kind::Store {
                    code.statement(Op::Return, Vec::new());
                } else {
                    code.statement(Op::ReturnValue, vec![Operand::IdRef(value)]);
                }
            });
        })
    }
}

/// `write_branch` has to end its block. The last branch also takes every value that is out of range.
fn write_branches(code: &Code<'_>, selector: u32, count: usize, write_branch: impl Fn(usize)) {
    let bool_type = code.declare(Op::TypeBool, None, Vec::new());
    let signed = code.cast(code.int_type(), selector);
    let last = count.saturating_sub(1);
    for position in 0..last {
        let is_chosen = code.apply(Op::IEqual, bool_type, &[signed, code.int(position as i32)]);
        let branch = code.new_id();
        let next = code.new_id();
        let merge = vec![Operand::IdRef(next), SelectionControl::NONE.into()];
        code.statement(Op::SelectionMerge, merge);
        let operands = [is_chosen, branch, next].map(Operand::IdRef);
        code.statement(Op::BranchConditional, operands.into());
        code.label(branch);
        write_branch(position);
        code.label(next);
    }
    write_branch(last);
}
