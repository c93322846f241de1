//! Changes to a text. They are gathered first and applied together, so that the positions of tokens stay valid.

use super::tokens::Token;
use std::ops::Range;

/// Replaces a range of bytes, which is empty for an insertion.
pub(super) struct Edit {
    range: Range<usize>,
    replacement: String,
}

impl Edit {
    pub fn replace(token: Token<'_>, replacement: impl Into<String>) -> Self {
        Self {
            range: token.start..token.end(),
            replacement: replacement.into(),
        }
    }

    pub fn insert_before(token: Token<'_>, text: impl Into<String>) -> Self {
        Self {
            range: token.start..token.start,
            replacement: text.into(),
        }
    }

    pub fn insert_after(token: Token<'_>, text: impl Into<String>) -> Self {
        Self {
            range: token.end()..token.end(),
            replacement: text.into(),
        }
    }
}

/// Returns `text` with the edits made. Those at the same place keep their order.
pub(super) fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| edit.range.start);
    let mut edited = String::new();
    // The bytes before this are copied or replaced. An edit may start among them, if it overlaps another.
    let mut consumed = 0;
    for edit in edits {
        if edit.range.start > consumed {
            edited += &text[consumed..edit.range.start];
        }
        edited += &edit.replacement;
        consumed = consumed.max(edit.range.end);
    }
    edited + &text[consumed..]
}
