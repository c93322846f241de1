//! Assembles as much of `spirv-as`'s language as the cells need: one instruction on each line, and no spaces in strings.
//!
//! A number is one word, and is a float if it has a point. A wider one is written word by word, as in `!5 !0`.

use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv;
use std::collections::HashMap;

/// SPIR-V 1.6, unless the text has a comment such as `; Version: 1.3`.
const DEFAULT_MINOR_VERSION: u32 = 6;

/// Assembles a module. The text is the suite's own, so a mistake in it is a panic.
pub fn assemble(text: &str) -> Vec<u32> {
    let mut assembler = Assembler::default();
    let mut minor_version = DEFAULT_MINOR_VERSION;
    for line in text.lines() {
        let (code, comment) = line.split_once(';').unwrap_or((line, ""));
        if let Some(minor) = comment.trim().strip_prefix("Version: 1.") {
            minor_version = minor.parse().expect("a version ends in a number");
        }
        match code.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            [result, "=", name, ref operands @ ..] => assembler.add(Some(result), name, operands),
            [name, ref operands @ ..] => assembler.add(None, name, operands),
        }
    }
    let version = 0x1_0000 | (minor_version << 8);
    let id_bound = assembler.ids.len() as u32 + 1;
    let mut words = vec![spirv::MAGIC_NUMBER, version, 0, id_bound, 0];
    words.extend(assembler.words);
    words
}

#[derive(Default)]
struct Assembler<'t> {
    ids: HashMap<&'t str, u32>,
    words: Vec<u32>,
}

impl<'t> Assembler<'t> {
    fn add(&mut self, result: Option<&'t str>, name: &str, operands: &[&'t str]) {
        let grammar = INSTRUCTION_TABLE
            .iter()
            .find(|grammar| name.strip_prefix("Op") == Some(grammar.opname))
            .unwrap_or_else(|| panic!("there is no instruction `{name}`"));
        let mut kinds: Vec<OperandKind> = grammar.operands.iter().map(|each| each.kind).collect();
        // A built-in is an argument of a decoration, so the instruction does not list it.
        if operands.contains(&"BuiltIn") {
            kinds.insert(0, OperandKind::BuiltIn);
        }

        // In the words, the result comes after its type.
        let mut tokens = operands.to_vec();
        if let Some(result) = result {
            let has_type = kinds.contains(&OperandKind::IdResultType);
            tokens.insert(has_type.into(), result);
        }
        let start = self.words.len();
        self.words.push(grammar.opcode as u32);
        for token in tokens {
            self.add_operand(token, &kinds);
        }
        let length = (self.words.len() - start) as u32;
        self.words[start] |= length << 16;
    }

    fn add_operand(&mut self, token: &'t str, kinds: &[OperandKind]) {
        if token.starts_with('%') {
            let next_id = self.ids.len() as u32 + 1;
            self.words.push(*self.ids.entry(token).or_insert(next_id));
        } else if token.starts_with('"') {
            let mut bytes = token.trim_matches('"').as_bytes().to_vec();
            bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
            let (chunks, _) = bytes.as_chunks();
            self.words
                .extend(chunks.iter().copied().map(u32::from_le_bytes));
        } else {
            let word = number(token).or_else(|| kinds.iter().find_map(|&kind| named(kind, token)));
            self.words
                .push(word.unwrap_or_else(|| panic!("`{token}` is no operand")));
        }
    }
}

fn number(token: &str) -> Option<u32> {
    if token.contains('.') {
        return token.parse().ok().map(f32::to_bits);
    }
    let integer: i64 = token.trim_start_matches('!').parse().ok()?;
    Some(integer as u32)
}

/// The value that has this name among the operands of one kind.
fn named(kind: OperandKind, name: &str) -> Option<u32> {
    macro_rules! look_up {
        (values: $($values:ident)*; masks: $($masks:ident)*) => {
            match kind {
                $(OperandKind::$values => Some(name.parse::<spirv::$values>().ok()? as u32),)*
                $(OperandKind::$masks => mask(name, |flag| Some(spirv::$masks::from_name(flag)?.bits())),)*
                OperandKind::Dim => Some(format!("Dim{name}").parse::<spirv::Dim>().ok()? as u32),
                OperandKind::LiteralExtInstInteger => {
                    let mut functions = GLSL_STD_450_INSTRUCTION_TABLE.iter();
                    Some(functions.find(|function| function.opname == name)?.opcode.into())
                }
                _ => None,
            }
        };
    }
    look_up! {
        values: AddressingModel BuiltIn Capability Decoration ExecutionMode ExecutionModel GroupOperation ImageFormat
            MemoryModel SourceLanguage StorageClass;
        masks: FunctionControl ImageOperands LoopControl MemoryAccess SelectionControl
    }
}

/// Combines flags such as `Lod|ConstOffset`. `bits_of` takes them as rspirv spells them: `CONST_OFFSET`.
fn mask(flags: &str, bits_of: impl Fn(&str) -> Option<u32>) -> Option<u32> {
    let mut bits = 0;
    for flag in flags.split('|') {
        let mut spelling = String::new();
        for letter in flag.chars() {
            if letter.is_uppercase() && !spelling.is_empty() {
                spelling.push('_');
            }
            spelling.push(letter.to_ascii_uppercase());
        }
        bits |= bits_of(&spelling)?;
    }
    Some(bits)
}
