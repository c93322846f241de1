//! Declares a compute shader's workgroup size in a form that glslang takes.
//!
//! glslang refuses to read `gl_WorkGroupSize` with no declared size, so a shader without one is given a size of 1.
//!
//! It also either refuses `local_size_x = N` for a specialization constant N, or fixes it at N's default. Such an
//! axis becomes `local_size_x = default, local_size_x_id = hidden`. The package records that the hidden constant is
//! an alias of N, and a pipeline gives both the same value.

use super::edits::Edit;
use super::tokens::{Token, inside_brackets, positions_of, split};
use rhi_shader::{Error, Result, error};
use std::collections::HashMap;

/// The ids for hidden workgroup size constants start here, just under glslang's highest.
const FIRST_HIDDEN_ID: u32 = 2044;

const AXES: [&str; 3] = ["local_size_x", "local_size_y", "local_size_z"];

/// Returns the edits, and adds the id of each hidden constant and of the one that it follows to `aliases`.
pub(super) fn declare(code: &[Token<'_>], aliases: &mut Vec<(u32, u32)>) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    let qualifiers = size_qualifiers(code);
    if qualifiers.is_empty() {
        if let Some(&first) = code.first() {
            edits.push(Edit::insert_before(first, "layout(local_size_x = 1) in; "));
        }
        return Ok(edits);
    }

    let constants = specialization_constants(code);
    for tokens in qualifiers {
        let [qualifier, _equals, value @ ..] = tokens else {
            continue;
        };
        let qualifier = qualifier.text;
        let Some(axis) = AXES.iter().position(|&name| name == qualifier) else {
            continue;
        };
        let Some((name, constant)) = value
            .iter()
            .find_map(|token| constants.get_key_value(token.text))
        else {
            continue;
        };
        let Some(id) = constant.id else {
            return Err(cannot_follow(qualifier, name));
        };
        let &[name_token] = value else {
            return Err(cannot_follow(qualifier, name));
        };
        let hidden_id = FIRST_HIDDEN_ID + axis as u32;
        let replacement = format!("{}, {qualifier}_id = {hidden_id}", constant.default);
        edits.push(Edit::replace(name_token, replacement));
        aliases.push((hidden_id, id));
    }
    Ok(edits)
}

fn cannot_follow(qualifier: &str, constant: &str) -> Error {
    error!(
        Shader,
        "`{qualifier}` would not follow the specialization constant `{constant}`; \
         set it to a constant alone, whose `constant_id` is a decimal number"
    )
}

/// The tokens of each layout qualifier such as `local_size_x = 64` or `local_size_x_id = 0`.
fn size_qualifiers<'c, 't>(code: &'c [Token<'t>]) -> Vec<&'c [Token<'t>]> {
    let mut qualifiers = Vec::new();
    for position in positions_of(code, "layout") {
        for qualifier in split(inside_brackets(&code[position + 1..]), ",") {
            if qualifier
                .first()
                .is_some_and(|name| name.text.starts_with("local_size_"))
            {
                qualifiers.push(qualifier);
            }
        }
    }
    qualifiers
}

/// What `layout(constant_id = id) const int name = default;` declares.
struct SpecializationConstant {
    /// The `constant_id`, if it is written as a decimal number.
    id: Option<u32>,
    /// The text of the default value.
    default: String,
}

/// The specialization constants that the code declares, by name.
fn specialization_constants<'t>(code: &[Token<'t>]) -> HashMap<&'t str, SpecializationConstant> {
    let mut constants = HashMap::new();
    for position in positions_of(code, "constant_id") {
        // This starts inside the layout's brackets, so the end is found without counting those.
        let rest = &code[position..];
        let end = positions_of(rest, ";").next().unwrap_or(rest.len());
        let declaration = &rest[..end];
        let Some(equals) = positions_of(declaration, "=").last() else {
            continue;
        };

        let name = declaration[equals - 1].text;
        let default = declaration[equals + 1..]
            .iter()
            .map(|token| token.text)
            .collect();
        let id = rest.get(2).and_then(|&number| parse_decimal(number));
        constants.insert(name, SpecializationConstant { id, default });
    }
    constants
}

fn parse_decimal(number: Token<'_>) -> Option<u32> {
    number.text.trim_end_matches(['u', 'U']).parse().ok()
}
