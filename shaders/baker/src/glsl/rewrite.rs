//! Edits to the text, for forms that people write and glslang refuses or silently ignores. Line numbers are kept.

use super::tokens::{Token, after_brackets, code, enclosed, split, tokens};
use rhi_shader::spirv::INITIALIZER_PREFIX;
use rhi_shader::{Result, Stage, ensure};
use std::collections::HashMap;

/// The ids for hidden workgroup size constants start here, just under glslang's highest.
const FIRST_HIDDEN_ID: u32 = 2044;

/// Bytes to replace, often none, and their replacement.
type Edit = (std::ops::Range<usize>, String);

fn insertion(at: usize, text: String) -> Edit {
    (at..at, text)
}

pub(super) fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut edited, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        edited.extend([&text[done..range.start.max(done)], &replacement]);
        done = range.end.max(done);
    }
    edited + &text[done..]
}

/// Turns on includes and adds the defines, after `#version`. The last line is ended, as a directive has to be.
pub(super) fn insert_header(text: &str, defines: &[(String, String)]) -> Result<String> {
    let version = tokens(text)
        .next()
        .filter(|first| first.is_directive() && first.text.contains("version"));
    let (mut header, rest, line) = match version {
        // glslang makes no SPIR-V of ESSL 3.00, and 3.10 is a superset of it.
        Some(version) => {
            let line = text[..version.start].matches('\n').count() + 1;
            // ESSL's version has to be on the first line. Any other stays on its own, for the sake of errors.
            let blanks = if version.text.trim_end().ends_with("es") {
                0
            } else {
                line - 1
            };
            (
                "\n".repeat(blanks) + &version.text.replace("300", "310"),
                &text[version.end()..],
                line,
            )
        }
        None => ("#version 450".into(), text, 1),
    };
    header += "\n#extension GL_GOOGLE_include_directive : enable\n";
    for (name, value) in defines {
        let is_one_word = tokens(name)
            .next()
            .is_some_and(|token| token.is_word() && token.text == name);
        ensure!(
            is_one_word,
            InvalidInput,
            "`{name}` is not a valid macro name"
        );
        ensure!(
            !value.contains(['\n', '\r', '\0']),
            InvalidInput,
            "the value of the macro `{name}` is not one line"
        );
        header += &format!("#define {name} {value}\n");
    }
    Ok(format!("{header}#line {line}\n{rest}\n"))
}

/// Mends preprocessed text. Also returns the aliases of the constants that it adds.
pub(super) fn mend(
    text: &str,
    stage: Stage,
    links_patches: bool,
) -> Result<(String, Vec<(u32, u32)>)> {
    let code = code(text);
    let (mut edits, mut aliases) = (keep_initializers(text, &code), Vec::new());
    if stage == Stage::Compute {
        edits.extend(declare_workgroup_size(&code, &mut aliases)?);
    }
    if links_patches {
        edits.extend(enclose_patch_arrays(&code));
    }
    Ok((apply(text, edits), aliases))
}

/// glslang cannot link an array that belongs to a whole patch, unless it is in a block.
fn enclose_patch_arrays(code: &[Token<'_>]) -> Vec<Edit> {
    let enclose = |at: usize| {
        let declaration = split(&code[at..], ";").next()?;
        let has = |text| declaration.iter().any(|token| token.text == text);
        let semicolon = code
            .get(at + declaration.len())
            .filter(|_| has("[") && !has("{"))?;
        let ty = declaration
            .iter()
            .rposition(|token| matches!(token.text, "patch" | "in" | "out"))?
            + 1;
        let name =
            declared_name(split(declaration, ",").next()?).map(|name| declaration[name].text)?;
        let start = insertion(declaration.get(ty)?.start, format!("rhi_patch_{name} {{ "));
        Some([start, insertion(semicolon.end(), " };".into())])
    };
    let is_qualifier = |&at: &usize| {
        code[at].text == "patch" && code.get(at + 1).is_some_and(|next| next.is_word())
    };
    (0..code.len())
        .filter(is_qualifier)
        .filter_map(enclose)
        .flatten()
        .collect()
}

/// The place of the last word outside brackets.
fn declared_name(declarator: &[Token<'_>]) -> Option<usize> {
    let mut depth = 0;
    declarator.iter().rposition(|token| {
        depth += token.nesting();
        depth == 0 && token.is_word()
    })
}

/// glslang refuses to read `gl_WorkGroupSize` with no declared size, and either refuses `local_size_x = N` for a
/// specialization constant N or fixes it at N's default. Such an axis gets a hidden constant that follows N.
fn declare_workgroup_size(code: &[Token<'_>], aliases: &mut Vec<(u32, u32)>) -> Result<Vec<Edit>> {
    let layouts = (0..code.len())
        .filter(|&at| code[at].text == "layout")
        .map(|at| enclosed(&code[at + 1..]));
    let is_size = |qualifier: &&[Token<'_>]| {
        qualifier
            .first()
            .is_some_and(|name| name.text.starts_with("local_size_"))
    };
    let sizes: Vec<&[Token<'_>]> = layouts
        .flat_map(|layout| split(layout, ","))
        .filter(is_size)
        .collect();
    if sizes.is_empty() {
        let declare =
            |first: &Token<'_>| insertion(first.start, "layout(local_size_x = 1) in; ".into());
        return Ok(code.first().map(declare).into_iter().collect());
    }
    let mut constants = HashMap::new();
    for at in (0..code.len()).filter(|&at| code[at].text == "constant_id") {
        let id = code
            .get(at + 2)
            .and_then(|id| id.text.trim_end_matches(['u', 'U']).parse::<u32>().ok());
        let declaration = code[at..]
            .split(|token| token.text == ";")
            .next()
            .unwrap_or_default();
        if let Some(sign) = declaration
            .iter()
            .rposition(|token| token.text == "=")
            .filter(|&sign| sign > 0)
        {
            let default: Vec<&str> = declaration[sign + 1..]
                .iter()
                .map(|token| token.text)
                .collect();
            constants.insert(declaration[sign - 1].text, (id, default.concat()));
        }
    }

    let mut edits = Vec::new();
    for size in sizes {
        let [qualifier, _, value @ ..] = size else {
            continue;
        };
        let axes = ["local_size_x", "local_size_y", "local_size_z"];
        let Some(axis) = axes.iter().position(|&name| name == qualifier.text) else {
            continue;
        };
        let Some((name, (id, default))) = value
            .iter()
            .find_map(|token| constants.get_key_value(token.text))
        else {
            continue;
        };
        let (qualifier, hidden) = (qualifier.text, FIRST_HIDDEN_ID + axis as u32);
        ensure!(
            value.len() == 1 && id.is_some(),
            Shader,
            "`{qualifier}` would not follow the specialization constant `{name}`; \
             set it to a constant alone, whose `constant_id` is a decimal number"
        );
        edits.push((
            value[0].start..value[0].end(),
            format!("{default}, {qualifier}_id = {hidden}"),
        ));
        aliases.extend(id.map(|id| (hidden, id)));
    }
    Ok(edits)
}

/// glslang drops the initialisers of loose uniforms. A private twin of each keeps the value for reflection.
fn keep_initializers(text: &str, code: &[Token<'_>]) -> Vec<Edit> {
    let span = |tokens: &[Token<'_>]| match tokens {
        [first, .., last] | [first @ last] => {
            text[first.start..last.end()].replace(['\n', '\r'], " ")
        }
        [] => String::new(),
    };
    let mut edits = Vec::new();
    for at in (0..code.len()).filter(|&at| code[at].text == "uniform") {
        let declaration = split(&code[at + 1..], ";").next().unwrap_or_default();
        let Some(semicolon) = code.get(at + 1 + declaration.len()) else {
            continue;
        };
        let mut ty = None;
        for declarator in split(declaration, ",") {
            let target = split(declarator, "=").next().unwrap_or_default();
            let Some(name) = declared_name(target) else {
                break;
            };
            let ty = ty.get_or_insert_with(|| twin_type(&target[..name]).map(span).join(" "));
            if target.len() < declarator.len() {
                edits.push(insertion(
                    semicolon.end(),
                    format!(" {ty} {INITIALIZER_PREFIX}{};", span(&declarator[name..])),
                ));
            }
        }
    }
    edits
}

/// The parts of a uniform's type that its twin repeats: no layout, and no second definition of a named structure.
fn twin_type<'s, 't>(mut ty: &'s [Token<'t>]) -> [&'s [Token<'t>]; 2] {
    while let Some(at) = ty.iter().position(|token| token.text == "layout") {
        ty = after_brackets(&ty[at + 1..]);
    }
    match ty
        .iter()
        .position(|token| token.text == "struct")
        .map(|at| &ty[at + 1..])
    {
        Some([name, body @ ..]) if name.is_word() => {
            [std::slice::from_ref(name), after_brackets(body)]
        }
        _ => [ty, &[]],
    }
}
