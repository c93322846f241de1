//! OpenGL's shaders reach later features through extensions. glslang has many of those only from the version that
//! adopted them, or later: below 450 it takes `abs` of an `int64_t` to be that of a `double`.

use super::rewrite::apply;
use super::tokens::{Token, tokens};

const COMPLETE: u32 = 450;

/// The words after the name of a directive, if it is this one.
fn arguments<'t>(token: &Token<'t>, name: &str) -> Option<&'t str> {
    token.text.strip_prefix('#')?.trim_start().strip_prefix(name)
}

/// The same shader in a version that has its extensions, if it is in an earlier one and asks for any.
pub(super) fn raise(text: &str) -> Option<String> {
    let first = tokens(text).next()?;
    let mut words = arguments(&first, "version")?.split_whitespace();
    let own = words.next()?;
    if own.parse::<u32>().ok()? >= COMPLETE || own == "100" || words.next() == Some("es") {
        return None;
    }
    let extensions = Vec::from_iter(tokens(text).filter(|token| arguments(token, "extension").is_some()));
    let replace = |token: &Token<'_>, text: String| (token.start..token.end(), text);
    let mut edits = vec![replace(&first, format!("#version {COMPLETE}"))];
    // Some of them it knows by no name. What it really lacks is still an error where it is used.
    let adopted = extensions.iter().filter(|directive| directive.text.contains("GL_ARB_"));
    edits.extend(adopted.map(|directive| replace(directive, directive.text.replace("require", "enable"))));
    (!extensions.is_empty()).then(|| apply(text, edits).replace("__VERSION__", own))
}
