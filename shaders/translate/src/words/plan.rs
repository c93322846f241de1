//! Finds out whether a block can become words, and of which type.

use super::places::{self, Place, derives_pointer};
use super::{Block, BlockKind, WORD_SIZE};
use crate::Refusal;
use rhi_shader::DataType;
use rhi_shader::spirv::{Index, ids};
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, StorageClass};
use std::collections::HashMap;

/// Each number that is copied gets code of its own, so this bounds those of all the arrays and structures.
const MAX_COPIED_NUMBERS: u64 = 1 << 16;

/// The remedy for whatever keeps a block from becoming words.
const USE_PLAIN_LAYOUT: &str = "keep that data in a std430 storage block of its own, with no explicit offsets and no row-major matrices";

/// How one block is to be rewritten.
pub struct Plan {
    pub(super) variable: u32,
    pub(super) kind: BlockKind,
    pub(super) class: StorageClass,
    pub(super) size: u32,
    pub(super) places: HashMap<u32, Place>,
    /// An atomic minimum or maximum takes its sign from the memory in most languages.
    pub(super) has_signed_words: bool,
    /// Whether the words will be accessed atomically, which most languages then ask of all of them.
    pub has_atomics: bool,
}

impl Plan {
    /// Plans to rewrite a block, or says which use of it prevents that.
    pub fn new(index: &Index<'_>, block: &Block) -> Result<Self, Refusal> {
        let places = places::find(index, block.variable);
        let mut uses = Uses::default();
        for instruction in index.code() {
            for (position, id) in ids(instruction).enumerate() {
                if let Some(place) = places.get(&id) {
                    uses.add(index, instruction, position, place)
                        .map_err(|what| refusal(index, block, what).at(instruction.result_id))?;
                }
            }
        }
        let Ok(size) = u32::try_from(block.layout.size()) else {
            return Err(refusal(index, block, "members beyond 4 GiB"));
        };
        Ok(Self {
            variable: block.variable,
            kind: block.kind,
            class: block.class,
            size,
            places,
            has_signed_words: uses.compares_signed,
            has_atomics: uses.has_atomics,
        })
    }
}

fn refusal(index: &Index<'_>, block: &Block, what: &str) -> Refusal {
    let name = match index.name(index.pointee(block.variable), None) {
        "" => "a block".into(),
        name => format!("`{name}`"),
    };
    let construct = format!("{what} in {name}, whose layout the target lacks");
    Refusal::new(construct, USE_PLAIN_LAYOUT)
}

/// What the code does with a block.
#[derive(Default)]
struct Uses {
    has_atomics: bool,
    compares_signed: bool,
    compares_unsigned: bool,
    copied_numbers: u64,
}

impl Uses {
    /// Notes an instruction whose id at `position` points to `place`. The error names a use that words cannot have.
    fn add(
        &mut self,
        index: &Index<'_>,
        instruction: &Instruction,
        position: usize,
        place: &Place,
    ) -> Result<(), &'static str> {
        let opcode = instruction.class.opcode;
        match (opcode, position) {
            (Op::Load, 0) | (Op::CopyMemory, 1) => self.add_copy(index, place, false),
            (Op::Store | Op::CopyMemory, 0) => self.add_copy(index, place, true),
            (Op::ArrayLength, 0) => Ok(()),
            (_, 0) if derives_pointer(opcode) => Ok(()),
            (_, 0) if instruction.class.opname.starts_with("Atomic") => {
                self.add_atomic(index, opcode, place)
            }
            _ => Err("a pointer that is passed on or selected"),
        }
    }

    fn add_copy(
        &mut self,
        index: &Index<'_>,
        place: &Place,
        is_store: bool,
    ) -> Result<(), &'static str> {
        const TOO_LARGE: &str = "copies of very large arrays";
        let ty = index.data_type(place.ty).map_err(|_| TOO_LARGE)?;
        if !matches!(ty, DataType::Numeric(_)) {
            self.copied_numbers = self.copied_numbers.saturating_add(count_numbers(&ty));
            if self.copied_numbers > MAX_COPIED_NUMBERS {
                return Err(TOO_LARGE);
            }
        }
        if is_store {
            let has_whole_words = ty.visit_scalars(0, &mut |_, scalar| scalar.size() >= WORD_SIZE);
            self.has_atomics |= !has_whole_words;
        }
        Ok(())
    }

    fn add_atomic(
        &mut self,
        index: &Index<'_>,
        opcode: Op,
        place: &Place,
    ) -> Result<(), &'static str> {
        let scalar = index.scalar_type(place.ty);
        if scalar.is_none_or(|scalar| scalar.size() != WORD_SIZE) {
            return Err("an atomic operation on 64 bits");
        }
        self.has_atomics = true;
        self.compares_signed |= matches!(opcode, Op::AtomicSMin | Op::AtomicSMax);
        self.compares_unsigned |= matches!(opcode, Op::AtomicUMin | Op::AtomicUMax);
        if self.compares_signed && self.compares_unsigned {
            return Err("`atomicMin` or `atomicMax` on both signed and unsigned members");
        }
        Ok(())
    }
}

/// Counts the scalars in a type. An open array cannot be copied, and counts as endless.
fn count_numbers(ty: &DataType) -> u64 {
    match ty {
        DataType::Numeric(numeric) => u64::from(numeric.rows * numeric.columns),
        DataType::Array {
            element,
            len: Some(len),
            ..
        } => count_numbers(element).saturating_mul(u64::from(*len)),
        DataType::Struct { members, .. } => {
            let counts = members.iter().map(|member| count_numbers(&member.ty));
            counts.fold(0, u64::saturating_add)
        }
        _ => u64::MAX,
    }
}
