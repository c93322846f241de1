//! Turns words into a module that is sound enough to walk. `check` looks further into those that come from outside.

use super::capabilities::feature_for_capability;
use super::{Module, Walk, id_operand, ids};
use crate::{Error, Result, bail, ensure, error};
use rspirv::binary::{Consumer, ParseAction, ParseState};
use rspirv::dr::{Function, Instruction, Loader, ModuleHeader, Operand};
use rspirv::spirv::{Capability, MAGIC_NUMBER, Op, SourceLanguage, StorageClass};
use std::collections::HashSet;

const HEADER_WORDS: usize = 5;
/// The first word of an instruction has its length in the high half, and its opcode in the low half.
const OPCODE_MASK: u32 = 0xFFFF;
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
        let mut module = Self::parse(&words)?;
        ensure!(
            leftover.is_empty(),
            Shader,
            "the SPIR-V is truncated in the middle of a word"
        );
        module.expand_decoration_groups()?;
        module.remove_hlsl_reflection();
        module.check_types()?;
        Ok(module)
    }

    /// Parses words that a compiler has just made, or that a checksum covers.
    pub fn parse(words: &[u32]) -> Result<Self> {
        let id_bound = check_header(words)?;
        let unwrapped = unwrap_constant_operations(words)?;
        let mut loader = LenientLoader::new(unwrapped.result_ids);
        rspirv::binary::parse_words(unwrapped.words, &mut loader)
            .map_err(|cause| unwrapped.preamble.explain(&cause))?;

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
        for instruction in self.0.walk() {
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
        for id in self.0.walk().flat_map(used_ids) {
            ensure!(
                defined.contains(&id),
                Shader,
                "the SPIR-V is truncated or damaged: id {id} is never defined"
            );
        }
        Ok(())
    }

    /// Types and constants have to be defined before they are used, so that walking them always ends. Addresses
    /// are the exception, and no walk follows those.
    fn check_globals_are_in_order(&self) -> Result<()> {
        let module = &self.0;
        let preamble = module
            .ext_inst_imports
            .iter()
            .chain(&module.debug_string_source);
        let mut defined: HashSet<u32> = preamble
            .filter_map(|instruction| instruction.result_id)
            .collect();
        let mut address_types = HashSet::new();
        for global in &module.types_global_values {
            if global.class.opcode == Op::TypePointer
                && global.operands[0] == StorageClass::PhysicalStorageBuffer.into()
            {
                address_types.extend(global.result_id);
            }
        }
        for global in &module.types_global_values {
            if global.class.opcode == Op::TypeForwardPointer {
                let pointer = id_operand(global, 0);
                ensure!(
                    address_types.contains(&pointer),
                    Shader,
                    "the SPIR-V is damaged: what it declares ahead is no address"
                );
                defined.insert(pointer);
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
    preamble: Preamble,
}

fn unwrap_constant_operations(words: &[u32]) -> Result<Unwrapped> {
    let is_wrapper = |word: u32| word & OPCODE_MASK == Op::SpecConstantOp as u32;

    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut unwrapped = Unwrapped {
        words: header.to_vec(),
        result_ids: HashSet::new(),
        preamble: Preamble::default(),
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

        unwrapped.preamble.note(instruction);
        if is_from_new_language(instruction) {
            unwrapped
                .words
                .extend([first_word, SourceLanguage::Unknown as u32]);
            unwrapped.words.extend(&instruction[2..]);
        } else if !is_wrapper(first_word) {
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

/// Whether an instruction names a source language that rspirv would refuse as unknown. The language has no effect.
fn is_from_new_language(instruction: &[u32]) -> bool {
    let [first_word, language, ..] = *instruction else {
        return false;
    };
    first_word & OPCODE_MASK == Op::Source as u32 && SourceLanguage::from_u32(language).is_none()
}

/// The capabilities and extensions that a module declares. They are read from its words, since they tell a module
/// that is too new to parse from one that is damaged.
#[derive(Default)]
struct Preamble {
    capabilities: Vec<u32>,
    extensions: Vec<String>,
}

impl Preamble {
    /// The most extensions that an error names.
    const MAX_EXTENSIONS: usize = 8;
    /// The most bytes that it shows of each name.
    const MAX_NAME_LEN: usize = 64;

    fn note(&mut self, instruction: &[u32]) {
        match (
            Op::from_u32(instruction[0] & OPCODE_MASK),
            &instruction[1..],
        ) {
            (Some(Op::Capability), &[number]) => self.capabilities.push(number),
            (Some(Op::Extension), name) if self.extensions.len() < Self::MAX_EXTENSIONS => {
                let bytes = name.iter().flat_map(|word| word.to_le_bytes());
                let shown = bytes
                    .take_while(u8::is_ascii_graphic)
                    .take(Self::MAX_NAME_LEN);
                self.extensions.push(shown.map(char::from).collect());
            }
            _ => {}
        }
    }

    /// The error for a module that rspirv cannot parse.
    fn explain(&self, cause: &ParseState) -> Error {
        let is_new = |number: &&u32| Capability::from_u32(**number).is_none();
        if let Some(number) = self.capabilities.iter().find(is_new) {
            let mut extensions = String::new();
            if !self.extensions.is_empty() {
                extensions = format!(" (it declares {})", self.extensions.join(", "));
            }
            return error!(
                Unsupported,
                "the shader uses the SPIR-V capability {number}, which is newer than this release of rhi\
                 {extensions}; compile it without that extension"
            );
        }
        // rspirv knows the names of some extensions, but not where their instructions may stand.
        if let ParseState::ConsumerError(_) = cause {
            let known = self.capabilities.iter().copied();
            for capability in known.filter_map(Capability::from_u32) {
                if let Err(error) = feature_for_capability(capability) {
                    return error;
                }
            }
        }
        error!(Shader, "the SPIR-V is truncated or damaged: {cause}")
    }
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
        Module(module, Default::default())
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
