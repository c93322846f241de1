//! Wraps each array that belongs to a whole patch in a block, since glslang cannot link one otherwise.
//!
//! `patch out float a[2];` becomes `patch out rhi_patch_a { float a[2]; };`.

use super::edits::Edit;
use super::tokens::{Token, before, declared_name, positions_of};

pub(super) fn wrap_in_blocks(code: &[Token<'_>]) -> Vec<Edit> {
    let mut edits = Vec::new();
    for position in positions_of(code, "patch") {
        // In older versions `patch` may be a name, which no word follows.
        let is_qualifier = code.get(position + 1).is_some_and(|next| next.is_word());
        if is_qualifier && let Some(braces) = wrap_declaration(&code[position..]) {
            edits.extend(braces);
        }
    }
    edits
}

/// The edits that open and close a block, if `code` starts with the declaration of an array that is in none.
fn wrap_declaration(code: &[Token<'_>]) -> Option<[Edit; 2]> {
    let declaration = before(code, ";");
    let semicolon = *code.get(declaration.len())?;
    let contains = |text| declaration.iter().any(|token| token.text == text);
    if !contains("[") || contains("{") {
        return None;
    }

    // The storage qualifiers stay outside, and become those of the block.
    let last_qualifier = declaration
        .iter()
        .rposition(|token| matches!(token.text, "patch" | "in" | "out"))?;
    let type_start = *declaration.get(last_qualifier + 1)?;
    let first_declarator = before(declaration, ",");
    let name = first_declarator[declared_name(first_declarator)?].text;
    Some([
        Edit::insert_before(type_start, format!("rhi_patch_{name} {{ ")),
        Edit::insert_after(semicolon, " };"),
    ])
}
