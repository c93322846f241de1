//! Turns words into a module that is sound enough to walk. `check` looks further into those that come from outside.

use super::capabilities::device_addresses_error;
use super::{Module, id_operand, ids};
use crate::{Result, bail, ensure, error};
use rspirv::binary::{Consumer, ParseAction};
use rspirv::dr::{Function, Instruction, Loader, ModuleHeader, Operand};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use std::collections::HashSet;

const HEADER_WORDS: usize = 5;
/// The universal limit on ids in the SPIR-V specification.
const MAX_ID_BOUND: u32 = 4_194_303;

impl Module {
    /// Parses and checks a file, of either byte order.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (chunks, leftover) = bytes.as_chunks::<4>();
        let is_big_endian = chunks.first() == Some(&MAGIC_NUMBER.to_be_bytes());
        let decode = if is_big_endian {
            u32::from_be_bytes
        } else {
            u32::from_le_bytes
        };
        let words: Vec<u32> = chunks.iter().copied().map(decode).collect();

        // Parsing comes first, so that a file which is no SPIR-V at all is reported as that.
        let module = Self::parse(&words)?;
        ensure!(
            leftover.is_empty(),
            Shader,
            "the SPIR-V is truncated in the middle of a word"
        );
        module.check_types()?;
        Ok(module)
    }

    /// Parses words that a compiler has just made, or that a checksum covers.
    pub fn parse(words: &[u32]) -> Result<Self> {
        let id_bound = check_header(words)?;
        let unwrapped = unwrap_constant_operations(words)?;
        let mut loader = LenientLoader::new(unwrapped.result_ids);
        rspirv::binary::parse_words(unwrapped.words, &mut loader)
            .map_err(|cause| error!(Shader, "the SPIR-V is truncated or damaged: {cause}"))?;

        let module = loader.into_module();
        ensure!(
            module.0.memory_model.is_some(),
            Shader,
            "the SPIR-V is truncated: it has no memory model"
        );
        module.check_ids_are_defined_once(id_bound)?;
        module.check_globals_are_in_order()?;
        module.check_entry_points_have_code()?;
        Ok(module)
    }

    fn check_ids_are_defined_once(&self, id_bound: u32) -> Result<()> {
        let mut defined = HashSet::new();
        for instruction in self.0.all_inst_iter() {
            let Some(id) = instruction.result_id else {
                continue;
            };
            let is_new = defined.insert(id);
            ensure!(
                is_new && (1..id_bound).contains(&id),
                Shader,
                "the SPIR-V is damaged: bad result id {id}"
            );
        }
        for id in self.0.all_inst_iter().flat_map(used_ids) {
            ensure!(
                defined.contains(&id),
                Shader,
                "the SPIR-V is truncated or damaged: id {id} is never defined"
            );
        }
        Ok(())
    }

    /// Types and constants have to be defined before they are used, so that walking them always ends.
    fn check_globals_are_in_order(&self) -> Result<()> {
        let module = &self.0;
        let preamble = module
            .ext_inst_imports
            .iter()
            .chain(&module.debug_string_source);
        let mut defined: HashSet<u32> = preamble
            .filter_map(|instruction| instruction.result_id)
            .collect();
        for global in &module.types_global_values {
            // Only a device address can point to a type that is defined later.
            if global.class.opcode == Op::TypeForwardPointer {
                return Err(device_addresses_error());
            }
            ensure!(
                used_ids(global).all(|id| defined.contains(&id)),
                Shader,
                "the SPIR-V is damaged: Op{} precedes its operands",
                global.class.opname
            );
            defined.extend(global.result_id);
        }
        Ok(())
    }

    fn check_entry_points_have_code(&self) -> Result<()> {
        for entry_point in &self.0.entry_points {
            let id = id_operand(entry_point, 1);
            let is_its_body =
                |function: &Function| function.def_id() == Some(id) && !function.blocks.is_empty();
            ensure!(
                self.0.functions.iter().any(is_its_body),
                Shader,
                "the SPIR-V is damaged: an entry point has no code"
            );
        }
        Ok(())
    }
}

/// The ids of an instruction's operands and of its type.
fn used_ids(instruction: &Instruction) -> impl Iterator<Item = u32> {
    ids(instruction).chain(instruction.result_type)
}

/// Checks the module's header, and returns the bound that all ids are below.
fn check_header(words: &[u32]) -> Result<u32> {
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
    let version = words[1];
    ensure!(
        (0x1_0000..=0x1_0600).contains(&version),
        Shader,
        "SPIR-V version {version:#x} is not 1.0 to 1.6"
    );
    let bound = words[3];
    ensure!(
        bound <= MAX_ID_BOUND,
        Shader,
        "the SPIR-V is damaged: it claims {bound} ids"
    );
    Ok(bound)
}

/// A module in which each `OpSpecConstantOp` is replaced by the operation that it wraps.
///
/// rspirv cannot parse wrapped operations that have lists of operands, such as the shuffle in `gl_WorkGroupSize.xy`.
/// So it is given the bare operations, and [`LenientLoader`] wraps them again once they are parsed.
struct Unwrapped {
    words: Vec<u32>,
    /// The result id of each operation that was wrapped.
    result_ids: HashSet<u32>,
}

fn unwrap_constant_operations(words: &[u32]) -> Result<Unwrapped> {
    // The first word of an instruction has its length in the high half, and its opcode in the low half.
    const OPCODE_MASK: u32 = 0xFFFF;
    let is_wrapper = |word: u32| word & OPCODE_MASK == Op::SpecConstantOp as u32;

    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut unwrapped = Unwrapped {
        words: header.to_vec(),
        result_ids: HashSet::new(),
    };
    while let Some(&first_word) = rest.first() {
        let length = first_word >> 16;
        ensure!(
            (1..=rest.len()).contains(&(length as usize)),
            Shader,
            "the SPIR-V is truncated or damaged"
        );
        let (instruction, after) = rest.split_at(length as usize);
        rest = after;

        if !is_wrapper(first_word) {
            unwrapped.words.extend(instruction);
        } else if let &[_, ty, id, opcode, ref operands @ ..] = instruction
            && !is_wrapper(opcode)
        {
            let bare_first_word = ((length - 1) << 16) | (opcode & OPCODE_MASK);
            unwrapped.words.extend([bare_first_word, ty, id]);
            unwrapped.words.extend(operands);
            unwrapped.result_ids.insert(id);
        } else {
            bail!(Shader, "the SPIR-V has a damaged constant");
        }
    }
    Ok(unwrapped)
}

/// Passes instructions on to rspirv's loader, and deals with the valid ones that it would refuse.
struct LenientLoader {
    loader: Loader,
    /// The result ids of the operations to wrap in `OpSpecConstantOp` again.
    unwrapped_ids: HashSet<u32>,
    /// Each `OpExecutionModeId`. From SPIR-V 1.6 one gives the workgroup size.
    execution_modes: Vec<Instruction>,
    /// The sets of instructions that are only for debuggers. Those are dropped, since some stand outside any block.
    debug_sets: HashSet<u32>,
}

impl LenientLoader {
    fn new(unwrapped_ids: HashSet<u32>) -> Self {
        Self {
            loader: Loader::new(),
            unwrapped_ids,
            execution_modes: Vec::new(),
            debug_sets: HashSet::new(),
        }
    }

    fn into_module(self) -> Module {
        let mut module = self.loader.module();
        module.execution_modes.extend(self.execution_modes);
        Module(module)
    }

    /// Undoes [`unwrap_constant_operations`] for one instruction.
    fn wrap_again(&self, instruction: Instruction) -> Instruction {
        let was_wrapped = instruction
            .result_id
            .is_some_and(|id| self.unwrapped_ids.contains(&id));
        if !was_wrapped {
            return instruction;
        }
        let mut operands = vec![Operand::LiteralSpecConstantOpInteger(
            instruction.class.opcode,
        )];
        operands.extend(instruction.operands);
        Instruction::new(
            Op::SpecConstantOp,
            instruction.result_type,
            instruction.result_id,
            operands,
        )
    }
}

impl Consumer for LenientLoader {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        match (instruction.class.opcode, instruction.operands.first()) {
            (Op::ExecutionModeId, _) => self.execution_modes.push(instruction),
            (Op::ExtInstImport, Some(Operand::LiteralString(name)))
                if name.starts_with("NonSemantic.") =>
            {
                self.debug_sets.extend(instruction.result_id);
            }
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, Some(Operand::IdRef(set)))
                if self.debug_sets.contains(set) => {}
            _ => {
                let instruction = self.wrap_again(instruction);
                return self.loader.consume_instruction(instruction);
            }
        }
        ParseAction::Continue
    }
}
