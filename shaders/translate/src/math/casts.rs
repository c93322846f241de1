//! Spells out the bit casts between types of different lengths, of which GLSL and HLSL have only a few.

use super::{Math, Type, UINT, Value};
use rhi_shader::ScalarType::{Float, Uint};
use rspirv::spirv::{GlslStd450Op, Op};

const WORD: Type = Type {
    scalar: UINT,
    len: 1,
};
const TWO_WORDS: Type = Type { len: 2, ..WORD };

impl Math<'_, '_> {
    /// Casts a value by way of its 32-bit words. The components of both types need at least 16 bits.
    pub fn regroup(&mut self, value: Value, ty: Type) -> Value {
        let components: Vec<Value> = (0..value.ty.len)
            .map(|position| self.component(value, position))
            .collect();
        let mut words = Vec::new();
        match value.ty.width() {
            16 => words.extend(components.chunks(2).map(|pair| self.join(pair, WORD))),
            32 => words.extend(components.iter().map(|&one| self.bitcast(one, WORD))),
            _ => words.extend(components.iter().flat_map(|&one| self.split(one, WORD))),
        }

        let part = ty.component();
        let mut parts = Vec::new();
        match ty.width() {
            16 => parts.extend(words.iter().flat_map(|&word| self.split(word, part))),
            32 => parts.extend(words.iter().map(|&word| self.bitcast(word, part))),
            _ => parts.extend(words.chunks(2).map(|pair| self.join(pair, part))),
        }
        self.gather(&parts)
    }

    /// Puts two scalars side by side in one of twice their width, with the first lowest.
    fn join(&mut self, halves: &[Value], ty: Type) -> Value {
        // The device may have no integers as wide as these floats.
        if halves[0].ty.scalar == Float(16) {
            let vector = self.gather(halves);
            return self.bitcast(vector, ty);
        }
        if ty.scalar == Float(64) {
            let vector = self.gather(halves);
            return self.call(GlslStd450Op::PackDouble2x32, ty, &[vector]);
        }
        let [low, high] = [halves[0], halves[1]].map(|half| {
            let unsigned = self.bitcast(half, half.ty.with_sign(false));
            self.resize(unsigned, ty.width())
        });
        let count = self.constant(WORD, (ty.width() / 2).into());
        let high = self.binary(Op::ShiftLeftLogical, high, count);
        let joined = self.binary(Op::BitwiseOr, low, high);
        self.bitcast(joined, ty)
    }

    /// The reverse of [`Self::join`], where `ty` is the type of each half.
    fn split(&mut self, value: Value, ty: Type) -> [Value; 2] {
        let vector = if ty.scalar == Float(16) {
            self.bitcast(value, Type { len: 2, ..ty })
        } else if value.ty.scalar == Float(64) {
            self.call(GlslStd450Op::UnpackDouble2x32, TWO_WORDS, &[value])
        } else {
            let low = self.bitcast(value, WORD.of(Uint(value.ty.width())));
            let count = self.constant(WORD, ty.width().into());
            let high = self.binary(Op::ShiftRightLogical, low, count);
            return [low, high].map(|half| {
                let narrow = self.resize(half, ty.width());
                self.bitcast(narrow, ty)
            });
        };
        [0, 1].map(|position| self.component(vector, position))
    }
}
