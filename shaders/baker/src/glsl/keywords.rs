//! Keeps Vulkan's keywords from breaking shaders that were written for OpenGL.
//!
//! glslang reads every shader by Vulkan's rules, where `sampler` and `texture2D` are types. In OpenGL's GLSL they are
//! free names or old functions. So a call to an old function becomes one to its successor, and a word that the
//! shader never uses as a type is renamed while it compiles. Debug names and messages get the original word back.

use super::edits::{self, Edit};
use super::tokens::{Token, after_brackets, code_tokens};
use rhi_shader::spirv::Module;
use rspirv::dr::Operand;
use std::collections::HashSet;

const RENAMED_PREFIX: &str = "rhi_renamed_";

/// The shapes that follow `texture` in the names of both Vulkan's types and OpenGL's old functions.
const BASIC_SHAPES: [&str; 4] = ["1D", "2D", "3D", "Cube"];
/// The shapes that follow `texture` only in the names of types.
const OTHER_SHAPES: [&str; 7] = [
    "2DRect",
    "1DArray",
    "2DArray",
    "CubeArray",
    "Buffer",
    "2DMS",
    "2DMSArray",
];

/// Renames the words of a preprocessed text that glslang would misread.
pub(super) fn rename_conflicts(text: &str) -> String {
    let code = code_tokens(text);
    let conflicts: Vec<usize> = (0..code.len())
        .filter(|&position| may_conflict(code[position].text))
        .collect();

    let mut used_as_types = HashSet::new();
    let mut declared_functions = HashSet::new();
    for &position in &conflicts {
        if is_used_as_type(&code, position) {
            used_as_types.insert(code[position].text);
        } else if is_function_declaration(&code, position) {
            declared_functions.insert(code[position].text);
        }
    }

    let mut edits = Vec::new();
    for position in conflicts {
        let token = code[position];
        let word = token.text;
        let is_function = has_arguments(&code, position);
        if is_function
            && !declared_functions.contains(word)
            && let Some(successor) = successor_function(word)
        {
            edits.push(Edit::replace(token, successor));
            continue;
        }
        let is_harmless_function = is_function && !is_vulkan_type(word);
        if !is_harmless_function && !used_as_types.contains(word) {
            edits.push(Edit::replace(token, format!("{RENAMED_PREFIX}{word}")));
        }
    }
    edits::apply(text, edits)
}

/// Returns a name or a message in the author's words.
pub(super) fn restore(text: &str) -> String {
    text.replace(RENAMED_PREFIX, "")
}

/// Gives a module the author's names back, since reflection reports them.
pub(super) fn restore_debug_names(module: &mut Module) {
    for instruction in &mut module.0.debug_names {
        for operand in &mut instruction.operands {
            if let Operand::LiteralString(name) = operand {
                *name = restore(name);
            }
        }
    }
}

fn may_conflict(word: &str) -> bool {
    // A variable named `texture` would hide the function that `texture2D` becomes.
    is_vulkan_type(word) || successor_function(word).is_some() || word == "texture"
}

/// Whether `word` is a type in Vulkan's GLSL, and not in OpenGL's.
fn is_vulkan_type(word: &str) -> bool {
    // The types for integer texels have a letter before the name of the one for floats.
    let float_type = word.strip_prefix(['i', 'u']).unwrap_or(word);
    if let Some(shape) = float_type.strip_prefix("texture") {
        return BASIC_SHAPES.contains(&shape) || OTHER_SHAPES.contains(&shape);
    }
    matches!(word, "sampler" | "samplerShadow")
        || matches!(float_type, "subpassInput" | "subpassInputMS")
}

/// The function that took the place of an old one, such as `textureLod` for `texture2DLod`.
fn successor_function(word: &str) -> Option<String> {
    let rest = word.strip_prefix("texture")?;
    let variant = BASIC_SHAPES
        .iter()
        .find_map(|shape| rest.strip_prefix(shape))?;
    matches!(variant, "" | "Lod" | "Proj" | "ProjLod").then(|| format!("texture{variant}"))
}

/// Only a type follows a precision, or is followed by a name after any array lengths.
fn is_used_as_type(code: &[Token<'_>], position: usize) -> bool {
    let mut rest = &code[position + 1..];
    while rest.first().is_some_and(|next| next.text == "[") {
        rest = after_brackets(rest);
    }
    let precedes_name = rest.first().is_some_and(|next| next.is_word());
    precedes_name
        || matches!(
            word_before(code, position),
            Some("lowp" | "mediump" | "highp")
        )
}

/// In a declaration the function's name follows a type. In a call, the only words that it can follow are keywords.
fn is_function_declaration(code: &[Token<'_>], position: usize) -> bool {
    let follows_type =
        word_before(code, position).is_some_and(|word| !matches!(word, "return" | "else" | "do"));
    follows_type && has_arguments(code, position)
}

fn has_arguments(code: &[Token<'_>], position: usize) -> bool {
    code.get(position + 1).is_some_and(|next| next.text == "(")
}

/// The token before `position`, if it is a word.
fn word_before<'t>(code: &[Token<'t>], position: usize) -> Option<&'t str> {
    let previous = code[..position].last()?;
    previous.is_word().then_some(previous.text)
}
