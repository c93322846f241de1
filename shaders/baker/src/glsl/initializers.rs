//! Keeps the initialisers of loose uniforms, which glslang drops.
//!
//! `uniform float x = 1.0;` is followed by a private twin, `float rhi_initial_x = 1.0;`. Reflection reads the value
//! from that.

use super::edits::Edit;
use super::tokens::{Token, after_brackets, before, declared_name, positions_of, split};
use rhi_shader::spirv::INITIALIZER_PREFIX;

/// Returns the edits that add the twins. `code` is the tokens of `text`.
pub(super) fn keep(text: &str, code: &[Token<'_>]) -> Vec<Edit> {
    let mut edits = Vec::new();
    for position in positions_of(code, "uniform") {
        let rest = &code[position + 1..];
        let declaration = before(rest, ";");
        if let Some(&semicolon) = rest.get(declaration.len()) {
            for twin in declare_twins(text, declaration) {
                edits.push(Edit::insert_after(semicolon, twin));
            }
        }
    }
    edits
}

/// The declaration of a twin for each variable with an initialiser, in a declaration such as `float a = 1.0, b`.
fn declare_twins(text: &str, declaration: &[Token<'_>]) -> Vec<String> {
    let mut twins = Vec::new();
    let mut shared_type = None;
    for declarator in split(declaration, ",") {
        let target = before(declarator, "=");
        let Some(name_position) = declared_name(target) else {
            break;
        };
        // Only the first declarator has the type before its name.
        let ty = shared_type.get_or_insert_with(|| twin_type(text, &target[..name_position]));
        let has_initializer = target.len() < declarator.len();
        if has_initializer {
            let name_and_value = on_one_line(text, &declarator[name_position..]);
            twins.push(format!(" {ty} {INITIALIZER_PREFIX}{name_and_value};"));
        }
    }
    twins
}

/// A uniform's type as its twin repeats it: with no layout, and no second definition of a named structure.
fn twin_type(text: &str, mut ty: &[Token<'_>]) -> String {
    while let Some(layout) = positions_of(ty, "layout").next() {
        ty = after_brackets(&ty[layout + 1..]);
    }
    if let Some(keyword) = positions_of(ty, "struct").next()
        && let [name, body @ ..] = &ty[keyword + 1..]
        && name.is_word()
    {
        let array_lengths = on_one_line(text, after_brackets(body));
        return format!("{} {array_lengths}", name.text);
    }
    on_one_line(text, ty)
}

/// The text that `tokens` span, without the line breaks that would renumber the lines after it.
fn on_one_line(text: &str, tokens: &[Token<'_>]) -> String {
    match (tokens.first(), tokens.last()) {
        (Some(first), Some(last)) => text[first.start..last.end()].replace(['\n', '\r'], " "),
        _ => String::new(),
    }
}
