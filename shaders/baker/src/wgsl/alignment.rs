//! Gives structures the alignment that WGSL does.
//!
//! A structure is as aligned as its most aligned member, `@align` included. naga forgets that attribute once the
//! structure is nested in another, and places it too early. So the outer member gets an `@align` of its own, in the
//! text, since that is what wgpu is given too.

use super::limits::{Token, tokens};
use naga::proc::Layouter;
use naga::{ArraySize, Handle, Module, Type, TypeInner};
use std::collections::HashMap;

/// A member of a structure, as the text declares it.
struct Member<'t> {
    /// The byte at which its name starts.
    start: usize,
    /// The argument of its `@align`.
    align: Option<&'t str>,
}

/// Returns the text with each alignment stated that naga would miss, if there are any. Lines keep their numbers.
pub(super) fn state_missed(text: &str, module: &Module) -> Option<String> {
    let structures = find_structures(text);
    let stated = evaluate_alignments(text, &structures)?;
    let mut layouter = Layouter::default();
    layouter.update(module.to_ctx()).ok()?;

    // A type comes after those that it is made of.
    let mut alignments: HashMap<Handle<Type>, u32> = HashMap::new();
    let mut missed = Vec::new();
    let known_to_naga = |ty: Handle<Type>| layouter[ty].alignment.round_up(1);
    for (handle, ty) in module.types.iter() {
        let mut alignment = known_to_naga(handle);
        if let TypeInner::Array { base, .. } = ty.inner {
            alignment = alignments[&base];
        } else if let TypeInner::Struct { members, .. } = &ty.inner
            && let Some(declared) = structures.get(ty.name.as_deref().unwrap_or_default())
        {
            for (member, declared) in members.iter().zip(declared) {
                let of_type = alignments[&member.ty];
                let own = declared.align.and_then(|argument| stated.get(argument));
                if own.is_none() && of_type > known_to_naga(member.ty) {
                    missed.push((declared.start, of_type));
                }
                alignment = alignment.max(*own.unwrap_or(&of_type));
            }
        }
        alignments.insert(handle, alignment);
    }
    if missed.is_empty() {
        return None;
    }

    missed.sort_unstable();
    let mut edited = String::new();
    let mut copied = 0;
    for (start, alignment) in missed {
        edited += &format!("{}@align({alignment}) ", &text[copied..start]);
        copied = start;
    }
    Some(edited + &text[copied..])
}

/// Lists the members of each structure in a valid text.
fn find_structures(text: &str) -> HashMap<&str, Vec<Member<'_>>> {
    let tokens: Vec<Token<'_>> = tokens(text).collect();
    let mut structures = HashMap::new();
    for declaration in tokens.split(|token| token.text == "struct").skip(1) {
        let mut members = Vec::new();
        let mut align = None;
        for (position, pair) in declaration.windows(2).enumerate() {
            match (pair[0].text, pair[1].text) {
                ("}", _) => break,
                ("@", "align") => align = in_parentheses(text, &declaration[position + 2..]),
                (_, ":") => members.push(Member {
                    start: pair[0].start,
                    align: align.take(),
                }),
                _ => {}
            }
        }
        if let Some(name) = declaration.first() {
            structures.insert(name.text, members);
        }
    }
    structures
}

/// Returns the text between the parenthesis that `tokens` start with and its partner.
fn in_parentheses<'t>(text: &'t str, tokens: &[Token<'_>]) -> Option<&'t str> {
    let mut depth = 0;
    for token in tokens {
        match token.text {
            "(" => depth += 1,
            ")" if depth == 1 => return Some(&text[tokens[0].start + 1..token.start]),
            ")" => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Has naga evaluate the argument of each `@align`, as the length of an array. Returns `None` if there are none.
fn evaluate_alignments<'t>(
    text: &str,
    structures: &HashMap<&str, Vec<Member<'t>>>,
) -> Option<HashMap<&'t str, u32>> {
    let members = structures.values().flatten();
    let mut arguments: Vec<&str> = members.filter_map(|member| member.align).collect();
    arguments.sort_unstable();
    arguments.dedup();
    if arguments.is_empty() {
        return None;
    }

    const PREFIX: &str = "rhi_alignment_";
    let mut probe = text.to_owned();
    for (number, argument) in arguments.iter().enumerate() {
        probe += &format!("\nvar<private> {PREFIX}{number}: array<bool, {argument}>;");
    }
    let module = naga::front::wgsl::parse_str(&probe).ok()?;
    let mut values = HashMap::new();
    for (_, global) in module.global_variables.iter() {
        let name = global.name.as_deref().unwrap_or_default();
        if let Some(number) = name.strip_prefix(PREFIX)
            && let Some(&argument) = arguments.get(number.parse().unwrap_or(usize::MAX))
            && let TypeInner::Array {
                size: ArraySize::Constant(len),
                ..
            } = module.types[global.ty].inner
        {
            values.insert(argument, len.get());
        }
    }
    Some(values)
}
