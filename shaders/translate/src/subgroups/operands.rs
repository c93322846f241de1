//! Moves values of any type between lanes, as 32-bit numbers or doubles.

use crate::math::{Math, Type, UINT, Value};
use rhi_shader::ScalarType::{self, Bool, Float, Int, Uint};
use rspirv::dr::Operand;
use rspirv::spirv::Op;

impl Math<'_, '_> {
    /// Converts a boolean or a narrow number to 32 bits.
    pub(super) fn widen(&mut self, value: Value) -> Value {
        match value.ty.scalar {
            Bool => {
                let [one, zero] = [1, 0].map(|number| self.uint(number));
                let one = self.splat(one, value.ty.len);
                let zero = self.splat(zero, value.ty.len);
                self.select(value, one, zero)
            }
            Int(..32) => self.convert(Op::SConvert, value, Int(32)),
            Uint(..32) => self.convert(Op::UConvert, value, UINT),
            Float(..32) => self.convert(Op::FConvert, value, Float(32)),
            _ => value,
        }
    }

    /// Undoes [`Self::widen`].
    pub(super) fn narrow(&mut self, value: Value, scalar: ScalarType) -> Value {
        match scalar {
            Int(_) => self.convert(Op::SConvert, value, scalar),
            Uint(_) => self.convert(Op::UConvert, value, scalar),
            Float(_) => self.convert(Op::FConvert, value, scalar),
            _ => self.compare_with(Op::INotEqual, value, 0),
        }
    }

    /// Writes a broadcast, a shuffle or a swap. `source` is the operand that says from which lane, if it has one.
    pub(super) fn exchange(&mut self, opcode: Op, value: Value, source: Option<Value>) -> Value {
        if matches!(value.ty.scalar, Int(64) | Uint(64)) {
            return self.exchange_halves(opcode, value, source);
        }
        let wide = self.widen(value);
        let mut operands = vec![Operand::IdRef(wide.id)];
        operands.extend(source.map(|source| Operand::IdRef(source.id)));
        let exchanged = self.in_subgroup(opcode, wide.ty, operands);
        self.narrow(exchanged, value.ty.scalar)
    }

    fn exchange_halves(&mut self, opcode: Op, value: Value, source: Option<Value>) -> Value {
        let low = self.convert(Op::Bitcast, value, Uint(64));
        let high = self.shift(Op::ShiftRightLogical, low, 32);
        let [low, high] = [low, high].map(|half| {
            let half = self.convert(Op::UConvert, half, UINT);
            let exchanged = self.exchange(opcode, half, source);
            self.convert(Op::UConvert, exchanged, Uint(64))
        });
        let high = self.shift(Op::ShiftLeftLogical, high, 32);
        let joined = self.binary(Op::BitwiseOr, low, high);
        self.convert(Op::Bitcast, joined, value.ty.scalar)
    }

    pub(super) fn shuffle(&mut self, value: Value, lane: Value) -> Value {
        self.exchange(Op::GroupNonUniformShuffle, value, Some(lane))
    }

    /// Broadcasts in each quad from a position that is no constant.
    pub(super) fn broadcast_in_quad(&mut self, value: Value, position: Value) -> Value {
        let first = self.uint(0);
        let mut result = self.exchange(Op::GroupNonUniformQuadBroadcast, value, Some(first));
        for candidate in 1..4 {
            let candidate = self.uint(candidate);
            let exchanged = self.exchange(Op::GroupNonUniformQuadBroadcast, value, Some(candidate));
            let is_wanted = self.compare(Op::IEqual, position, candidate);
            result = self.select(is_wanted, exchanged, result);
        }
        result
    }

    /// Works out whether all active lanes have the same value, by comparing each with the first.
    pub(super) fn equals_first_lane_everywhere(&mut self, value: Value) -> Value {
        let value = self.widen(value);
        // llvmpipe 22 aborts if the value itself is broadcast.
        let lane = self.lane();
        let first_lane = self.exchange(Op::GroupNonUniformBroadcastFirst, lane, None);
        let first = self.shuffle(value, first_lane);
        let comparison = match value.ty.scalar {
            Float(_) => Op::FOrdEqual,
            _ => Op::IEqual,
        };
        let mut is_equal = self.compare(comparison, value, first);
        if value.ty.len > 1 {
            is_equal = self.apply(Op::All, Type::new(Bool, 1), &[is_equal]);
        }
        let operands = [Operand::IdRef(is_equal.id)];
        self.in_subgroup(Op::GroupNonUniformAll, Type::new(Bool, 1), operands)
    }
}
