//! OpenGL's shaders reach later features through extensions, and link with stages of other versions. glslang has many
//! extensions only from a later version: below 450 it takes `abs` of an `int64_t` to be that of a `double`. And its
//! `gl_PerVertex` differs between versions.

use super::rewrite::apply;
use super::tokens::{Token, tokens};

const COMPLETE: u32 = 450;

/// The words after the name of a directive, if it is this one.
fn arguments<'t>(token: &Token<'t>, name: &str) -> Option<&'t str> {
    token
        .text
        .strip_prefix('#')?
        .trim_start()
        .strip_prefix(name)
}

/// The directive and the number of a version that is before the complete one, and not ESSL's.
fn early_version(text: &str) -> Option<(Token<'_>, u32)> {
    let first = tokens(text).next()?;
    let mut words = arguments(&first, "version")?.split_whitespace();
    let number = words.next()?.parse().ok()?;
    ((110..COMPLETE).contains(&number) && words.next() != Some("es")).then_some((first, number))
}

fn extensions(text: &str) -> impl Iterator<Item = Token<'_>> {
    tokens(text).filter(|token| arguments(token, "extension").is_some())
}

/// The stages in the complete version, if they may need that.
pub(super) fn raise(texts: &[String]) -> Option<Vec<String>> {
    let number = |text: &String| early_version(text).map(|(_, number)| number);
    let is_mixed = texts.iter().any(|text| number(text) != number(&texts[0]));
    let is_extended = texts
        .iter()
        .any(|text| number(text).is_some() && extensions(text).next().is_some());
    (is_mixed || is_extended).then(|| texts.iter().map(|text| raised(text)).collect())
}

fn raised(text: &str) -> String {
    let Some((directive, number)) = early_version(text) else {
        return text.into();
    };
    let replace = |token: Token<'_>, text: String| (token.start..token.end(), text);
    let mut edits = vec![replace(directive, format!("#version {COMPLETE}"))];
    // Some extensions glslang knows by no name. What it really lacks is still an error where it is used.
    let adopted = extensions(text).filter(|directive| directive.text.contains("GL_ARB_"));
    edits.extend(
        adopted.map(|directive| replace(directive, directive.text.replace("require", "enable"))),
    );
    apply(text, edits).replace("__VERSION__", &number.to_string())
}
