//! Works with ballots and masks, which are vectors of four words with a bit for each lane.

use crate::math::{Math, Type, UINT, Value};
use rhi_shader::ScalarType;
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, GroupOperation, Op, Scope};

/// No API has larger subgroups.
pub(crate) const MAX_LANES: u32 = 128;

impl Math<'_, '_> {
    /// Writes a subgroup instruction. `operands` are those after its scope.
    pub fn in_subgroup(
        &mut self,
        opcode: Op,
        ty: Type,
        operands: impl IntoIterator<Item = Operand>,
    ) -> Value {
        let mut all = vec![Operand::IdScope(self.uint(Scope::Subgroup as u32).id)];
        all.extend(operands);
        let type_id = self.declare(ty);
        let id = self.writer.add(opcode, type_id, all);
        Value { id, ty }
    }

    /// Loads a built-in input of `len` unsigned integers, which is declared if the module lacks it.
    pub fn built_in(&mut self, built_in: BuiltIn, len: u32) -> Value {
        let ty = Type::new(UINT, len);
        let type_id = self.declare(ty);
        let variable = self.writer.module.built_in_input(built_in, type_id);
        let id = self.writer.apply(Op::Load, type_id, [variable]);
        Value { id, ty }
    }

    /// The position of this invocation in its subgroup.
    pub fn lane(&mut self) -> Value {
        self.built_in(BuiltIn::SubgroupLocalInvocationId, 1)
    }

    /// The number of active lanes below this one.
    pub fn rank(&mut self) -> Value {
        let one = Operand::IdRef(self.uint(1).id);
        let operands = [GroupOperation::ExclusiveScan.into(), one];
        self.in_subgroup(Op::GroupNonUniformIAdd, Type::new(UINT, 1), operands)
    }

    pub fn active_lanes(&mut self) -> Value {
        let always = Operand::IdRef(self.constant(Type::new(ScalarType::Bool, 1), 1).id);
        self.in_subgroup(Op::GroupNonUniformBallot, Type::new(UINT, 4), [always])
    }

    pub fn all_lanes(&mut self) -> Value {
        let size = self.built_in(BuiltIn::SubgroupSize, 1);
        self.lanes_below(size)
    }

    pub fn lanes_below(&mut self, end: Value) -> Value {
        let positions = [0, 1, 2, 3].map(|position| self.uint(position));
        let positions = self.gather(&positions);
        let end = self.splat(end, 4);
        let last_word = self.shift(Op::ShiftRightLogical, end, 5);
        let last_bit = self.binary_with(Op::BitwiseAnd, end, 31);

        let one = self.constant(end.ty, 1);
        let partial = self.binary(Op::ShiftLeftLogical, one, last_bit);
        let partial = self.binary(Op::ISub, partial, one);
        let empty = self.constant(end.ty, 0);
        let full = self.constant(end.ty, u32::MAX.into());
        let is_partial = self.compare(Op::IEqual, positions, last_word);
        let is_full = self.compare(Op::ULessThan, positions, last_word);
        let unless_full = self.select(is_partial, partial, empty);
        self.select(is_full, full, unless_full)
    }

    /// The mask of `last` and the lanes below it.
    pub fn lanes_through(&mut self, last: Value) -> Value {
        let end = self.binary_with(Op::IAdd, last, 1);
        self.lanes_below(end)
    }

    pub fn only_lane(&mut self, lane: Value) -> Value {
        let through = self.lanes_through(lane);
        let below = self.lanes_below(lane);
        self.without(through, below)
    }

    pub fn without(&mut self, mask: Value, removed: Value) -> Value {
        let kept = self.unary(Op::Not, removed);
        self.binary(Op::BitwiseAnd, mask, kept)
    }

    /// Counts the lanes that are in both masks.
    pub fn count_common(&mut self, left: Value, right: Value) -> Value {
        let common = self.binary(Op::BitwiseAnd, left, right);
        let counts = self.unary(Op::BitCount, common);
        let mut sum = self.component(counts, 0);
        for position in 1..4 {
            let count = self.component(counts, position);
            sum = self.binary(Op::IAdd, sum, count);
        }
        sum
    }

    pub fn has_lane(&mut self, mask: Value, lane: Value) -> Value {
        let only = self.only_lane(lane);
        let count = self.count_common(mask, only);
        self.compare_with(Op::INotEqual, count, 0)
    }

    /// The highest lane of a mask, which is undefined if there is none.
    pub fn last_lane(&mut self, mask: Value) -> Value {
        let mask = Operand::IdRef(mask.id);
        self.in_subgroup(Op::GroupNonUniformBallotFindMSB, Type::new(UINT, 1), [mask])
    }
}
