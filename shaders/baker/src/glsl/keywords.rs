//! glslang reads every shader by Vulkan's rules, where `sampler` and `texture2D` are types. In OpenGL's GLSL they are
//! free names or old functions, so a shader that never uses one as a type has it renamed while it compiles.

use super::rewrite::apply;
use super::tokens::{Token, after_brackets, code};
use rhi_shader::spirv::Module;
use rspirv::dr::Operand;
use std::collections::HashSet;

const PREFIX: &str = "rhi_renamed_";

const SHAPES: [&str; 11] = [
    "1D",
    "2D",
    "3D",
    "Cube",
    "2DRect",
    "1DArray",
    "2DArray",
    "CubeArray",
    "Buffer",
    "2DMS",
    "2DMSArray",
];

fn is_vulkan_type(word: &str) -> bool {
    let float = word.strip_prefix(['i', 'u']).unwrap_or(word);
    matches!(word, "sampler" | "samplerShadow")
        || matches!(float, "subpassInput" | "subpassInputMS")
        || float
            .strip_prefix("texture")
            .is_some_and(|shape| SHAPES.contains(&shape))
}

/// The function that took the place of one such as `texture2DLod`.
fn successor(word: &str) -> Option<String> {
    let rest = word.strip_prefix("texture")?;
    let variant = SHAPES[..4]
        .iter()
        .find_map(|shape| rest.strip_prefix(shape))?;
    matches!(variant, "" | "Lod" | "Proj" | "ProjLod").then(|| format!("texture{variant}"))
}

/// Renames such words in preprocessed text.
pub(super) fn avoid(text: &str) -> String {
    let code = code(text);
    let before = |at: usize| at.checked_sub(1).map(|at| code[at]);
    let is_called = |at: usize| code.get(at + 1).is_some_and(|next| next.text == "(");
    // A variable named `texture` would hide the function that `texture2D` becomes.
    let is_contested =
        |word| is_vulkan_type(word) || successor(word).is_some() || word == "texture";
    let contested = || {
        code.iter()
            .enumerate()
            .filter(|(_, token)| is_contested(token.text))
    };

    let (mut types, mut functions) = (HashSet::new(), HashSet::new());
    for (at, word) in contested() {
        let previous = before(at)
            .filter(|previous| previous.is_word())
            .map(|previous| previous.text);
        if starts_with_name(&code[at + 1..])
            || matches!(previous, Some("lowp" | "mediump" | "highp"))
        {
            types.insert(word.text);
        } else if is_called(at) && !matches!(previous, None | Some("return" | "else" | "do")) {
            functions.insert(word.text);
        }
    }
    let rename = |(at, word): (usize, &Token<'_>)| {
        let name = match successor(word.text) {
            Some(successor) if is_called(at) && !functions.contains(word.text) => successor,
            _ if types.contains(word.text) || is_called(at) && !is_vulkan_type(word.text) => {
                return None;
            }
            _ => format!("{PREFIX}{}", word.text),
        };
        Some((word.start..word.end(), name))
    };
    apply(text, contested().filter_map(rename).collect())
}

/// Is there a name here, after any array lengths? Only a type is followed by one.
fn starts_with_name(mut rest: &[Token<'_>]) -> bool {
    while rest.first().is_some_and(|first| first.text == "[") {
        rest = after_brackets(rest);
    }
    rest.first().is_some_and(|first| first.is_word())
}

/// A name or a message, in the author's words.
pub(super) fn restore(text: &str) -> String {
    text.replace(PREFIX, "")
}

pub(super) fn restore_names(module: &mut Module) {
    for operand in module
        .0
        .debug_names
        .iter_mut()
        .flat_map(|name| &mut name.operands)
    {
        if let Operand::LiteralString(name) = operand {
            *name = restore(name);
        }
    }
}
