//! Replaces the instructions that reach into a block with ones that reach its words.

use super::places::{Place, derives_pointer};
use super::{BlockKind, Plan, VECTOR_LEN, WORD_SIZE};
use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Writer, id_operand, literal_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{MemorySemantics, Op, Scope};
use std::collections::HashMap;

/// Rewrites the accesses to one block.
pub(super) struct Access<'a> {
    index: &'a Index<'a>,
    plan: &'a Plan,
    /// The ids of unsigned constants. A large copy needs too many to search the module for each.
    constants: HashMap<u32, u32>,
}

impl<'a> Access<'a> {
    pub fn new(index: &'a Index<'a>, plan: &'a Plan) -> Self {
        Self {
            index,
            plan,
            constants: HashMap::new(),
        }
    }

    /// Writes the replacement of an instruction, or the instruction itself if it leaves the block alone.
    pub fn rewrite(&mut self, writer: &mut Writer<'_>, instruction: Instruction) {
        let opcode = instruction.class.opcode;
        if opcode == Op::CopyMemory {
            return self.split_copy(writer, instruction);
        }
        let Some(place) = self.plan.places.get(&id_operand(&instruction, 0)) else {
            return writer.code.push(instruction);
        };
        // The address is worked out at each use of the pointer.
        if derives_pointer(opcode) {
            return;
        }

        let mut emitter = Emitter::new(self, writer, place);
        let result = match opcode {
            Op::Load => {
                emitter.memory_operands = &instruction.operands[1..];
                Some(emitter.load(place))
            }
            Op::Store => {
                emitter.memory_operands = &instruction.operands[2..];
                emitter.store(place, id_operand(&instruction, 1));
                None
            }
            Op::ArrayLength => Some(emitter.array_length(place, literal_operand(&instruction, 1))),
            _ => emitter.atomic(place, instruction.clone()),
        };
        if let Some(result) = result {
            writer.code.push(Instruction::new(
                Op::CopyObject,
                instruction.result_type,
                instruction.result_id,
                vec![Operand::IdRef(result)],
            ));
        }
    }

    /// Turns a copy between two pointers into a load and a store, if either is into the block.
    fn split_copy(&mut self, writer: &mut Writer<'_>, copy: Instruction) {
        let target = id_operand(&copy, 0);
        let source = id_operand(&copy, 1);
        let places = &self.plan.places;
        let Some(place) = places.get(&target).or(places.get(&source)) else {
            return writer.code.push(copy);
        };
        let value = writer.module.new_id();
        let operands = vec![Operand::IdRef(source)];
        let load = Instruction::new(Op::Load, Some(place.ty), Some(value), operands);
        self.rewrite(writer, load);
        let operands = vec![Operand::IdRef(target), Operand::IdRef(value)];
        self.rewrite(writer, Instruction::new(Op::Store, None, None, operands));
    }
}

/// Writes the code of one access.
struct Emitter<'e, 'm> {
    writer: &'e mut Writer<'m>,
    index: &'e Index<'e>,
    plan: &'e Plan,
    constants: &'e mut HashMap<u32, u32>,
    uint: u32,
    word_type: u32,
    word_pointer_type: u32,
    /// The id of the bytes that variable indices add to the address, if there are any.
    variable_offset: Option<u32>,
    /// The operands, such as `Volatile`, that each load or store of a word repeats.
    memory_operands: &'e [Operand],
}

impl<'e, 'm> Emitter<'e, 'm> {
    /// Starts an access to `place` or to its parts.
    fn new(access: &'e mut Access<'_>, writer: &'e mut Writer<'m>, place: &Place) -> Self {
        let plan = access.plan;
        let word_type = writer.module.integer_type(plan.has_signed_words);
        let mut emitter = Self {
            index: access.index,
            plan,
            constants: &mut access.constants,
            uint: writer.module.integer_type(false),
            word_type,
            word_pointer_type: writer.module.pointer_type(plan.class, word_type),
            variable_offset: None,
            memory_operands: &[],
            writer,
        };
        for term in &place.terms {
            let position = emitter.widen(term.index, emitter.index.type_of(term.index));
            let mut bytes = emitter.with_constant(Op::IMul, position, term.stride);
            if let Some(earlier) = emitter.variable_offset {
                bytes = emitter.uint_operation(Op::IAdd, earlier, bytes);
            }
            emitter.variable_offset = Some(bytes);
        }
        emitter
    }

    fn constant(&mut self, value: u32) -> u32 {
        *self.constants.entry(value).or_insert_with(|| {
            let operands = vec![Operand::LiteralBit32(value)];
            let module = &mut self.writer.module;
            module.add_global(Op::Constant, Some(self.uint), operands)
        })
    }

    fn uint_operation(&mut self, opcode: Op, left: u32, right: u32) -> u32 {
        self.writer.apply(opcode, self.uint, [left, right])
    }

    fn with_constant(&mut self, opcode: Op, left: u32, right: u32) -> u32 {
        let right = self.constant(right);
        self.uint_operation(opcode, left, right)
    }

    fn bitcast(&mut self, value: u32, from: u32, to: u32) -> u32 {
        if from == to {
            return value;
        }
        self.writer.apply(Op::Bitcast, to, [value])
    }

    fn extract(&mut self, ty: u32, composite: u32, position: u32) -> u32 {
        let operands = [Operand::IdRef(composite), Operand::LiteralBit32(position)];
        self.writer.add(Op::CompositeExtract, ty, operands)
    }

    fn uint64_type(&mut self) -> u32 {
        let operands = vec![Operand::LiteralBit32(u64::BITS), Operand::LiteralBit32(0)];
        self.writer.module.declare(Op::TypeInt, None, operands)
    }

    /// Converts an integer of any type to an unsigned one of 32 bits.
    fn widen(&mut self, value: u32, ty: u32) -> u32 {
        match self.index.scalar_type(ty) {
            Some(ScalarType::Uint(8 | 16 | 64)) => {
                self.writer.apply(Op::UConvert, self.uint, [value])
            }
            Some(ScalarType::Int(8 | 16 | 64)) => {
                let int = self.writer.module.integer_type(true);
                let wide = self.writer.apply(Op::SConvert, int, [value]);
                self.bitcast(wide, int, self.uint)
            }
            _ => self.bitcast(value, ty, self.uint),
        }
    }

    /// Gives the address of a place in units of a power of two bytes, rounded down.
    fn address_in(&mut self, place: &Place, unit: u32) -> u32 {
        let Some(bytes) = self.variable_offset else {
            return self.constant(place.offset / unit);
        };
        // A constant that is added last lets a compiler see that neighbouring words are such.
        if place.term_alignment() >= unit {
            let units = self.with_constant(Op::ShiftRightLogical, bytes, unit.ilog2());
            return self.with_constant(Op::IAdd, units, place.offset / unit);
        }
        let address = self.with_constant(Op::IAdd, bytes, place.offset);
        self.with_constant(Op::ShiftRightLogical, address, unit.ilog2())
    }

    /// Gives the position of a place within a group of `count` units.
    fn position_in_group(&mut self, place: &Place, unit: u32, count: u32) -> u32 {
        if place.term_alignment() >= unit * count {
            return self.constant(place.offset / unit % count);
        }
        let address = self.address_in(place, unit);
        self.with_constant(Op::BitwiseAnd, address, count - 1)
    }

    /// Gives the number of bits below a place in its word.
    fn shift_in_word(&mut self, place: &Place) -> u32 {
        let bytes = self.position_in_group(place, 1, WORD_SIZE);
        self.with_constant(Op::IMul, bytes, u8::BITS)
    }

    /// Gives a pointer to the word in which a place starts.
    fn word_pointer(&mut self, place: &Place) -> u32 {
        let mut operands = vec![self.plan.variable, self.constant(0)];
        if self.plan.kind == BlockKind::Uniform {
            operands.push(self.address_in(place, WORD_SIZE * VECTOR_LEN));
            operands.push(self.position_in_group(place, WORD_SIZE, VECTOR_LEN));
        } else {
            operands.push(self.address_in(place, WORD_SIZE));
        }
        self.writer
            .apply(Op::AccessChain, self.word_pointer_type, operands)
    }

    /// Loads the word at a place, as a value of the 32-bit type `ty`.
    fn load_word(&mut self, place: &Place, ty: u32) -> u32 {
        let mut operands = vec![Operand::IdRef(self.word_pointer(place))];
        operands.extend_from_slice(self.memory_operands);
        let word = self.writer.add(Op::Load, self.word_type, operands);
        self.bitcast(word, self.word_type, ty)
    }

    /// Stores a value of the 32-bit type `ty` in the word at a place.
    fn store_word(&mut self, place: &Place, value: u32, ty: u32) {
        let word = self.bitcast(value, ty, self.word_type);
        let pointer = self.word_pointer(place);
        let mut operands = vec![Operand::IdRef(pointer), Operand::IdRef(word)];
        operands.extend_from_slice(self.memory_operands);
        let store = Instruction::new(Op::Store, None, None, operands);
        self.writer.code.push(store);
    }

    fn parts(&self, place: &Place) -> Vec<Place> {
        let index = self.index;
        let count = match index.numeric(place.ty) {
            Some(matrix) if matrix.columns > 1 => matrix.columns,
            Some(vector) => vector.rows,
            None if index.opcode(place.ty) == Op::TypeStruct => {
                index.members(place.ty).count() as u32
            }
            None => index.array_len(place.ty).unwrap_or(0),
        };
        let positions = 0..count;
        positions
            .map(|position| place.part(index, position))
            .collect()
    }

    fn load(&mut self, place: &Place) -> u32 {
        let Some(scalar) = self.index.scalar_type(place.ty) else {
            let parts = self.parts(place);
            let values: Vec<u32> = parts.iter().map(|part| self.load(part)).collect();
            return self.writer.apply(Op::CompositeConstruct, place.ty, values);
        };
        match scalar.size() {
            WORD_SIZE => self.load_word(place, place.ty),
            ..WORD_SIZE => self.load_narrow(place, scalar),
            _ => self.load_wide(place, scalar),
        }
    }

    fn store(&mut self, place: &Place, value: u32) {
        let Some(scalar) = self.index.scalar_type(place.ty) else {
            for (position, part) in (0..).zip(self.parts(place)) {
                let part_value = self.extract(part.ty, value, position);
                self.store(&part, part_value);
            }
            return;
        };
        match scalar.size() {
            WORD_SIZE => self.store_word(place, value, place.ty),
            ..WORD_SIZE => self.store_narrow(place, value, scalar),
            _ => self.store_wide(place, value, scalar),
        }
    }

    /// Integers are put together by shifts, since naga has no such cast for them in HLSL or WGSL.
    fn load_wide(&mut self, place: &Place, scalar: ScalarType) -> u32 {
        let words = both_words(place).map(|word| self.load_word(&word, self.uint));
        if let ScalarType::Float(_) = scalar {
            let pair_type = self.writer.module.vector_type(self.uint, 2);
            let pair = self.writer.apply(Op::CompositeConstruct, pair_type, words);
            return self.bitcast(pair, pair_type, place.ty);
        }
        let wide = self.uint64_type();
        let [low, high] = words.map(|word| self.writer.apply(Op::UConvert, wide, [word]));
        let shift = self.constant(u32::BITS);
        let high = self.writer.apply(Op::ShiftLeftLogical, wide, [high, shift]);
        let bits = self.writer.apply(Op::BitwiseOr, wide, [low, high]);
        self.bitcast(bits, wide, place.ty)
    }

    fn store_wide(&mut self, place: &Place, value: u32, scalar: ScalarType) {
        let words = if let ScalarType::Float(_) = scalar {
            let pair_type = self.writer.module.vector_type(self.uint, 2);
            let pair = self.bitcast(value, place.ty, pair_type);
            [0, 1].map(|position| self.extract(self.uint, pair, position))
        } else {
            let wide = self.uint64_type();
            let bits = self.bitcast(value, place.ty, wide);
            let shift = self.constant(u32::BITS);
            let high = self
                .writer
                .apply(Op::ShiftRightLogical, wide, [bits, shift]);
            [bits, high].map(|half| self.writer.apply(Op::UConvert, self.uint, [half]))
        };
        for (word, bits) in both_words(place).iter().zip(words) {
            self.store_word(word, bits, self.uint);
        }
    }

    fn load_narrow(&mut self, place: &Place, scalar: ScalarType) -> u32 {
        let word = self.load_word(place, self.uint);
        let shift = self.shift_in_word(place);
        let bits = self.uint_operation(Op::ShiftRightLogical, word, shift);
        match scalar {
            // A target may have floats of 16 bits, and no such integers.
            ScalarType::Float(_) => {
                let pair_type = self.writer.module.vector_type(place.ty, 2);
                let pair = self.bitcast(bits, self.uint, pair_type);
                self.extract(place.ty, pair, 0)
            }
            ScalarType::Int(_) => {
                let int = self.writer.module.integer_type(true);
                let signed = self.bitcast(bits, self.uint, int);
                self.writer.apply(Op::SConvert, place.ty, [signed])
            }
            _ => self.writer.apply(Op::UConvert, place.ty, [bits]),
        }
    }

    /// Another invocation may be storing to the rest of the word, so this clears and sets its own bits atomically.
    fn store_narrow(&mut self, place: &Place, value: u32, scalar: ScalarType) {
        let bits = if let ScalarType::Float(_) = scalar {
            let pair_type = self.writer.module.vector_type(place.ty, 2);
            let pair = self
                .writer
                .apply(Op::CompositeConstruct, pair_type, [value, value]);
            self.bitcast(pair, pair_type, self.uint)
        } else {
            self.widen(value, place.ty)
        };
        let mask = self.constant((1 << (u8::BITS * scalar.size())) - 1);
        let shift = self.shift_in_word(place);
        let bits = self.uint_operation(Op::BitwiseAnd, bits, mask);
        let to_set = self.uint_operation(Op::ShiftLeftLogical, bits, shift);
        let to_clear = self.uint_operation(Op::ShiftLeftLogical, mask, shift);
        let to_keep = self.writer.apply(Op::Not, self.uint, [to_clear]);
        for (opcode, operand) in [(Op::AtomicAnd, to_keep), (Op::AtomicOr, to_set)] {
            let operands = [
                Operand::IdRef(self.word_pointer(place)),
                Operand::IdScope(self.constant(Scope::Device as u32)),
                Operand::IdMemorySemantics(self.constant(MemorySemantics::empty().bits())),
                Operand::IdRef(self.bitcast(operand, self.uint, self.word_type)),
            ];
            self.writer.add(opcode, self.word_type, operands);
        }
    }

    /// Repeats an atomic operation on the word at a place, and returns its result if it has one.
    fn atomic(&mut self, place: &Place, mut atomic: Instruction) -> Option<u32> {
        // Scopes and semantics are operands of other kinds, so these are the values.
        for operand in &mut atomic.operands[1..] {
            if let Operand::IdRef(value) = operand {
                *value = self.bitcast(*value, place.ty, self.word_type);
            }
        }
        atomic.operands[0] = Operand::IdRef(self.word_pointer(place));
        if atomic.result_id.is_none() {
            self.writer.code.push(atomic);
            return None;
        }
        let opcode = atomic.class.opcode;
        let word = self.writer.add(opcode, self.word_type, atomic.operands);
        Some(self.bitcast(word, self.word_type, place.ty))
    }

    /// Gives the length of the open array that is a member of the block.
    fn array_length(&mut self, block: &Place, member: u32) -> u32 {
        let array = block.part(self.index, member);
        let operands = [Operand::IdRef(self.plan.variable), Operand::LiteralBit32(0)];
        let words = self.writer.add(Op::ArrayLength, self.uint, operands);
        let bytes = self.with_constant(Op::IMul, words, WORD_SIZE);
        let array_bytes = self.with_constant(Op::ISub, bytes, array.offset);
        self.with_constant(Op::UDiv, array_bytes, array.stride(self.index).max(1))
    }
}

/// Returns the places of the low and the high word of a 64-bit number.
fn both_words(place: &Place) -> [Place; 2] {
    let mut high = place.clone();
    high.offset = place.offset.wrapping_add(WORD_SIZE);
    [place.clone(), high]
}
