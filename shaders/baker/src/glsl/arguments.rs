//! Has each argument of a call read in its turn, from left to right, as GLSL promises.
//!
//! glslang reads a variable for a plain `in` parameter only after it has evaluated all the arguments, so in
//! `f(x, x++)` the first would get the new value. It reads one for a `const` parameter at once. So where a later
//! argument may have an effect, `void f(int x, …) { … }` becomes `void f(const int y, …) { int x = y; { … } }`.

use super::edits::Edit;
use super::tokens::{Token, after_brackets, declared_name, inside_brackets, positions_of, split};
use std::collections::{HashMap, HashSet};

/// The qualifiers that a parameter can have and still be a copy that the function may change.
const PLAIN_QUALIFIERS: [&str; 5] = ["in", "precise", "highp", "mediump", "lowp"];
/// The other words that can come before the type of a parameter, or in its place.
const OTHER_QUALIFIERS: [&str; 9] = [
    "const",
    "out",
    "inout",
    "void",
    "coherent",
    "volatile",
    "restrict",
    "readonly",
    "writeonly",
];
/// How the names of the types that cannot be copied begin, after any letter for their scalars.
const OPAQUE_PREFIXES: [&str; 5] = ["sampler", "image", "texture", "subpass", "atomic_"];

pub(super) fn read_in_order(code: &[Token<'_>]) -> Vec<Edit> {
    let mut functions = Vec::new();
    let mut calls = Vec::new();
    let mut depth = 0;
    for (position, pair) in code.windows(2).enumerate() {
        depth += pair[0].depth_change();
        if !pair[0].is_word() || pair[1].text != "(" || pair[0].text == "layout" {
            continue;
        }
        // The type of a function's result comes before its name.
        let follows_type = position > 0 && {
            let previous = code[position - 1];
            previous.is_word() || previous.text == "]"
        };
        if depth == 0 && follows_type {
            functions.push(position);
        } else {
            calls.push(position);
        }
    }

    let names: HashSet<&str> = functions.iter().map(|&name| code[name].text).collect();
    // For each function, the parameters before this position may be read too late.
    let mut last_effects: HashMap<&str, usize> = HashMap::new();
    for name in calls {
        if !names.contains(code[name].text) {
            continue;
        }
        let arguments = split(inside_brackets(&code[name + 1..]), ",");
        for (position, argument) in arguments.enumerate() {
            if may_have_effect(argument, &names) {
                let last = last_effects.entry(code[name].text).or_default();
                *last = position.max(*last);
            }
        }
    }

    let opaque_structures = find_opaque_structures(code);
    let mut edits = Vec::new();
    for name in functions {
        if let Some(&count) = last_effects.get(code[name].text) {
            edits.extend(copy_parameters(
                &code[name + 1..],
                count,
                &opaque_structures,
            ));
        }
    }
    edits
}

fn may_have_effect(expression: &[Token<'_>], functions: &HashSet<&str>) -> bool {
    let text_at = |position: Option<usize>| {
        let token = position.and_then(|position| expression.get(position));
        token.map_or("", |token| token.text)
    };
    (0..expression.len()).any(|position| {
        let [before, previous] = [2, 1].map(|back| text_at(position.checked_sub(back)));
        let next = text_at(Some(position + 1));
        match expression[position].text {
            sign @ ("+" | "-") => next == sign,
            "=" if matches!(previous, "<" | ">") => before == previous,
            "=" => next != "=" && !matches!(previous, "=" | "!"),
            name => next == "(" && (functions.contains(name) || name.starts_with("atomic")),
        }
    })
}

fn is_opaque(ty: &str, opaque_structures: &HashSet<&str>) -> bool {
    let has_prefix = |name: &str| OPAQUE_PREFIXES.iter().any(|start| name.starts_with(start));
    opaque_structures.contains(ty)
        || has_prefix(ty)
        || ty.strip_prefix(['i', 'u']).is_some_and(has_prefix)
}

/// Names the structures that may hold a sampler or an image.
fn find_opaque_structures<'t>(code: &[Token<'t>]) -> HashSet<&'t str> {
    let mut opaque = HashSet::new();
    for position in positions_of(code, "struct") {
        if let [_, name, body @ ..] = &code[position..] {
            let mut words = inside_brackets(body).iter();
            if words.any(|word| is_opaque(word.text, &opaque)) {
                opaque.insert(name.text);
            }
        }
    }
    opaque
}

/// Makes the plain ones among the first `count` parameters constant. `code` starts at their opening bracket.
fn copy_parameters(
    code: &[Token<'_>],
    count: usize,
    opaque_structures: &HashSet<&str>,
) -> Vec<Edit> {
    let parameters = inside_brackets(code);
    let mut edits = Vec::new();
    let mut copies = String::new();
    for (position, parameter) in split(parameters, ",").take(count).enumerate() {
        let is_qualifier = |token: &Token<'_>| PLAIN_QUALIFIERS.contains(&token.text);
        let Some(ty) = parameter.iter().position(|token| !is_qualifier(token)) else {
            continue;
        };
        let word = parameter[ty].text;
        if OTHER_QUALIFIERS.contains(&word) || is_opaque(word, opaque_structures) {
            continue;
        }
        // Old versions want `const` after `precise`, and before the other qualifiers.
        let first = usize::from(parameter[0].text == "precise");
        edits.push(Edit::insert_before(parameter[first], "const "));
        if let Some(name) = declared_name(parameter).filter(|&name| name > ty) {
            let argument = format!("rhi_argument{position}");
            copies += &declaration_of_copy(parameter);
            copies += &format!(" = {argument};");
            edits.push(Edit::replace(parameter[name], argument));
        }
    }

    let body = after_brackets(code);
    if let Some(&open) = body.first().filter(|token| token.text == "{")
        && let Some(&close) = body.get(inside_brackets(body).len() + 1)
        && !copies.is_empty()
    {
        edits.push(Edit::insert_before(open, format!("{{{copies} ")));
        edits.push(Edit::insert_after(close, "}"));
    }
    edits
}

/// Repeats the declaration of a parameter on one line, without `in`.
fn declaration_of_copy(parameter: &[Token<'_>]) -> String {
    let mut text = String::new();
    let mut end = 0;
    for token in parameter.iter().filter(|token| token.text != "in") {
        // An operator such as `<<` is two tokens, which have to stay together.
        if token.start != end {
            text.push(' ');
        }
        text += token.text;
        end = token.end();
    }
    text
}
