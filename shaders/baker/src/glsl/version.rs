//! Raises the `#version` of older shaders, where glslang needs that.
//!
//! OpenGL's shaders reach later features through extensions, and link with stages of other versions. glslang has many
//! extensions only from a later version: below 450 it takes `abs` of an `int64_t` to be that of a `double`. And its
//! `gl_PerVertex` differs between versions.

use super::edits::{self, Edit};
use super::tokens::{Token, tokens};

/// The version from which glslang has everything.
const COMPLETE_VERSION: u32 = 450;

/// Whether the stages of a program may need the complete version: if their versions differ, or if an early one uses
/// extensions.
pub(super) fn should_raise(texts: &[&str]) -> bool {
    let number = |text: &str| early_version(text).map(|version| version.number);
    let is_mixed = texts.iter().any(|text| number(text) != number(texts[0]));
    let is_extended = |text: &&str| number(text).is_some() && extensions(text).next().is_some();
    is_mixed || texts.iter().any(is_extended)
}

/// Returns the text in the complete version, or as it is if its version is not an early one.
pub(super) fn raise(text: &str) -> String {
    let Some(version) = early_version(text) else {
        return text.into();
    };
    let mut edits = vec![Edit::replace(
        version.directive,
        format!("#version {COMPLETE_VERSION}"),
    )];
    // Some extensions glslang knows by no name. What it really lacks is still an error where it is used.
    for directive in extensions(text) {
        if directive.text.contains("GL_ARB_") {
            let optional = directive.text.replace("require", "enable");
            edits.push(Edit::replace(directive, optional));
        }
    }
    // The shader's own tests of the version still see the one that it states.
    edits::apply(text, edits).replace("__VERSION__", &version.number.to_string())
}

/// A version of desktop GLSL from before the complete one.
struct EarlyVersion<'t> {
    directive: Token<'t>,
    number: u32,
}

fn early_version(text: &str) -> Option<EarlyVersion<'_>> {
    let directive = tokens(text).next()?;
    let mut words = arguments(directive, "version")?.split_whitespace();
    let number = words.next()?.parse().ok()?;
    let is_essl = words.next() == Some("es");
    // 100 is a version of ESSL, although it does not say so.
    let is_early = !is_essl && (110..COMPLETE_VERSION).contains(&number);
    is_early.then_some(EarlyVersion { directive, number })
}

/// The `#extension` directives of a text.
fn extensions(text: &str) -> impl Iterator<Item = Token<'_>> {
    tokens(text).filter(|&token| arguments(token, "extension").is_some())
}

/// The text after the name of a directive, if `token` is the directive of this name.
fn arguments<'t>(token: Token<'t>, name: &str) -> Option<&'t str> {
    let directive = token.text.strip_prefix('#')?;
    directive.trim_start().strip_prefix(name)
}
