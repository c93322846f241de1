//! Just enough of a GLSL lexer to find declarations.

/// A word, a number, one punctuation mark or a whole directive.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub text: &'t str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_directive(self) -> bool {
        self.text.starts_with('#')
    }

    /// 1 for an opening bracket of any kind, and -1 for a closing one.
    pub fn nesting(self) -> i32 {
        i32::from(matches!(self.text, "(" | "[" | "{"))
            - i32::from(matches!(self.text, ")" | "]" | "}"))
    }

    pub fn is_word(self) -> bool {
        self.text.starts_with(is_word_character)
    }
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub(super) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start();
            let line = || rest.find(['\n', '\r']).unwrap_or(rest.len());
            let (length, is_comment) = match rest.chars().next()? {
                '/' if rest.starts_with("//") => (line(), true),
                '/' if rest.starts_with("/*") => {
                    (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), true)
                }
                '#' => (rest[..line()].find('/').unwrap_or(line()), false),
                first if is_word_character(first) => (
                    rest.find(|c| !is_word_character(c)).unwrap_or(rest.len()),
                    false,
                ),
                other => (other.len_utf8(), false),
            };
            let token = Token {
                text: &rest[..length],
                start: text.len() - rest.len(),
            };
            rest = &rest[length..];
            if !is_comment {
                return Some(token);
            }
        }
    })
}

/// Splits at each `separator` that is outside all brackets.
pub(super) fn split<'s, 't>(
    tokens: &'s [Token<'t>],
    separator: &'s str,
) -> impl Iterator<Item = &'s [Token<'t>]> {
    let mut depth = 0;
    tokens.split(move |token| {
        depth += token.nesting();
        depth == 0 && token.text == separator
    })
}

/// The tokens that are no directives.
pub(super) fn code(text: &str) -> Vec<Token<'_>> {
    tokens(text).filter(|token| !token.is_directive()).collect()
}

/// What is between the bracket that `tokens` start with and its partner.
pub(super) fn enclosed<'s, 't>(tokens: &'s [Token<'t>]) -> &'s [Token<'t>] {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += token.nesting();
        depth <= 0
    });
    tokens.get(1..end.unwrap_or(0)).unwrap_or_default()
}

/// What follows that partner.
pub(super) fn after_brackets<'s, 't>(tokens: &'s [Token<'t>]) -> &'s [Token<'t>] {
    tokens.get(enclosed(tokens).len() + 2..).unwrap_or_default()
}
