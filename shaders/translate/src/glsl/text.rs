//! Tools for editing GLSL as SPIRV-Cross writes it, with one declaration or statement on a line.

/// Replaces each line for which `rewrite` returns another.
pub(super) fn rewrite_lines(text: &str, rewrite: impl Fn(&str) -> Option<String>) -> String {
    let mut rewritten = String::with_capacity(text.len());
    for line in text.lines() {
        rewritten += rewrite(line).as_deref().unwrap_or(line);
        rewritten.push('\n');
    }
    rewritten
}

/// The number with which a text starts, if a closing bracket follows it.
pub(super) fn constant_index(text: &str) -> Option<u32> {
    let (index, _) = text.split_once(']')?;
    index.trim_end_matches('u').parse().ok()
}
