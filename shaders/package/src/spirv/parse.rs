//! From words to a module that is sound enough to walk. `check` looks further into those that come from outside.

use super::{Module, id_operand, ids};
use crate::{Result, ensure, error};
use rspirv::binary::{Consumer, ParseAction};
use rspirv::dr::{Instruction, Loader, ModuleHeader, Operand};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use std::collections::HashSet;

const HEADER_WORDS: usize = 5;
/// The universal limit in the SPIR-V specification.
const MAX_ID_BOUND: u32 = 4_194_303;

impl Module {
    /// Parses and checks a file, of either byte order.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (words, rest) = bytes.as_chunks::<4>();
        let big_endian = words.first() == Some(&MAGIC_NUMBER.to_be_bytes());
        let decode = if big_endian {
            u32::from_be_bytes
        } else {
            u32::from_le_bytes
        };
        let module = Self::parse(&words.iter().copied().map(decode).collect::<Vec<_>>())?;
        ensure!(
            rest.is_empty(),
            Shader,
            "the SPIR-V is truncated in the middle of a word"
        );
        module.check_types().map(|()| module)
    }

    /// Parses words that a compiler has just made, or that a checksum covers.
    pub fn parse(words: &[u32]) -> Result<Self> {
        ensure!(
            words.first() == Some(&MAGIC_NUMBER),
            Shader,
            "this is not SPIR-V: the magic number is missing"
        );
        ensure!(
            words.len() > HEADER_WORDS,
            Shader,
            "the SPIR-V is truncated"
        );
        let (version, bound) = (words[1], words[3]);
        ensure!(
            (0x1_0000..=0x1_0600).contains(&version),
            Shader,
            "SPIR-V version {version:#x} is not 1.0 to 1.6"
        );
        ensure!(
            bound <= MAX_ID_BOUND,
            Shader,
            "the SPIR-V is damaged: it claims {bound} ids"
        );

        let (plain, wrapped) = unwrap_constant_operations(words)?;
        let mut consumer = Mender {
            wrapped,
            ..Mender::default()
        };
        rspirv::binary::parse_words(plain, &mut consumer)
            .map_err(|cause| error!(Shader, "the SPIR-V is truncated or damaged: {cause}"))?;
        let mut module = Self(consumer.loader.module());
        module.0.execution_modes.extend(consumer.modes);
        module.check_ids(bound)?;
        Ok(module)
    }

    fn check_ids(&self, bound: u32) -> Result<()> {
        let module = &self.0;
        ensure!(
            module.memory_model.is_some(),
            Shader,
            "the SPIR-V is truncated: it has no memory model"
        );
        let mut defined = HashSet::new();
        for id in module
            .all_inst_iter()
            .filter_map(|instruction| instruction.result_id)
        {
            ensure!(
                id > 0 && id < bound && defined.insert(id),
                Shader,
                "the SPIR-V is damaged: bad result id {id}"
            );
        }
        let used = |instruction| ids(instruction).chain(instruction.result_type);
        for id in module.all_inst_iter().flat_map(used) {
            ensure!(
                defined.contains(&id),
                Shader,
                "the SPIR-V is truncated or damaged: id {id} is never defined"
            );
        }

        // With types and constants defined before use, walking them always ends.
        let mut earlier: HashSet<u32> = module
            .ext_inst_imports
            .iter()
            .chain(&module.debug_string_source)
            .filter_map(|i| i.result_id)
            .collect();
        for global in &module.types_global_values {
            if global.class.opcode == Op::TypeForwardPointer {
                return Err(super::capabilities::device_addresses());
            }
            let ordered = used(global).all(|id| earlier.contains(&id));
            ensure!(
                ordered,
                Shader,
                "the SPIR-V is damaged: Op{} precedes its operands",
                global.class.opname
            );
            earlier.extend(global.result_id);
        }
        for entry in &module.entry_points {
            let has_body = |function: &rspirv::dr::Function| {
                function.def_id() == Some(id_operand(entry, 1)) && !function.blocks.is_empty()
            };
            ensure!(
                module.functions.iter().any(has_body),
                Shader,
                "the SPIR-V is damaged: an entry point has no code"
            );
        }
        Ok(())
    }
}

/// Turns each `OpSpecConstantOp` into the operation that it wraps, and returns their result ids. rspirv cannot
/// parse wrapped operations with lists of operands, such as the shuffle in `gl_WorkGroupSize.xy`.
fn unwrap_constant_operations(words: &[u32]) -> Result<(Vec<u32>, HashSet<u32>)> {
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let (mut plain, mut wrapped) = (header.to_vec(), HashSet::new());
    while let Some(&first) = rest.first() {
        let length = first >> 16;
        let parts = rest
            .split_at_checked(length as usize)
            .filter(|_| length > 0);
        let (instruction, after) =
            parts.ok_or_else(|| error!(Shader, "the SPIR-V is truncated or damaged"))?;
        match instruction {
            [_, ty, id, opcode, operands @ ..]
                if first as u16 == Op::SpecConstantOp as u16
                    && *opcode as u16 != Op::SpecConstantOp as u16 =>
            {
                plain.extend(
                    [(length - 1) << 16 | opcode & 0xFFFF, *ty, *id]
                        .iter()
                        .chain(operands),
                );
                wrapped.insert(*id);
            }
            _ if first as u16 == Op::SpecConstantOp as u16 => {
                crate::bail!(Shader, "the SPIR-V has a damaged constant")
            }
            _ => plain.extend(instruction),
        }
        rest = after;
    }
    Ok((plain, wrapped))
}

/// Stands before rspirv's loader, and deals with what that cannot take.
#[derive(Default)]
struct Mender {
    loader: Loader,
    wrapped: HashSet<u32>,
    /// Each `OpExecutionModeId`. From SPIR-V 1.6 one gives the workgroup size.
    modes: Vec<Instruction>,
    /// The sets of instructions that are only for debuggers. Those are dropped, since some stand outside any block.
    debug_sets: HashSet<u32>,
}

impl Consumer for Mender {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, mut parsed: Instruction) -> ParseAction {
        match (parsed.class.opcode, parsed.operands.first()) {
            (Op::ExecutionModeId, _) => self.modes.push(parsed),
            (Op::ExtInstImport, Some(Operand::LiteralString(name)))
                if name.starts_with("NonSemantic.") =>
            {
                self.debug_sets.extend(parsed.result_id)
            }
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, Some(Operand::IdRef(set)))
                if self.debug_sets.contains(set) => {}
            (opcode, _) => {
                if parsed
                    .result_id
                    .is_some_and(|id| self.wrapped.contains(&id))
                {
                    parsed
                        .operands
                        .insert(0, Operand::LiteralSpecConstantOpInteger(opcode));
                    parsed = Instruction::new(
                        Op::SpecConstantOp,
                        parsed.result_type,
                        parsed.result_id,
                        parsed.operands,
                    );
                }
                return self.loader.consume_instruction(parsed);
            }
        }
        ParseAction::Continue
    }
}
