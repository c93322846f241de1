//! Just enough of a GLSL lexer to find declarations.

/// A word, a number, one punctuation mark or a whole directive.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub text: &'t str,
    /// The offset of the token's first byte in the whole text.
    pub start: usize,
}

impl Token<'_> {
    /// The offset of the first byte after the token.
    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_directive(self) -> bool {
        self.text.starts_with('#')
    }

    /// Whether the token is a name, a keyword or a run of digits.
    pub fn is_word(self) -> bool {
        self.text.starts_with(is_word_character)
    }

    /// How the token changes the depth of brackets, of any kind.
    pub fn depth_change(self) -> i32 {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

pub(super) fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The tokens of a text, without its comments.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = skip_blanks_and_comments(rest);
        let start = text.len() - rest.len();
        let (token, after) = rest.split_at(token_length(rest)?);
        rest = after;
        Some(Token { text: token, start })
    })
}

/// The tokens of a text, without its comments and directives.
pub(super) fn code_tokens(text: &str) -> Vec<Token<'_>> {
    tokens(text).filter(|token| !token.is_directive()).collect()
}

fn skip_blanks_and_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        if text.starts_with("//") {
            text = &text[first_line(text).len()..];
        } else if let Some(comment) = text.strip_prefix("/*") {
            text = comment.split_once("*/").map_or("", |(_, after)| after);
        } else {
            return text;
        }
    }
}

/// The length of the token that `text` starts with, or `None` if the text is empty.
fn token_length(text: &str) -> Option<usize> {
    let first = text.chars().next()?;
    let length = if first == '#' {
        // A slash may start a comment, and no directive that is looked for has one of its own.
        let line = first_line(text);
        line.find('/').unwrap_or(line.len())
    } else if is_word_character(first) {
        text.find(|c| !is_word_character(c)).unwrap_or(text.len())
    } else {
        first.len_utf8()
    };
    Some(length)
}

fn first_line(text: &str) -> &str {
    let end = text.find(['\n', '\r']).unwrap_or(text.len());
    &text[..end]
}

/// The position of each token that reads `text`.
pub(super) fn positions_of(tokens: &[Token<'_>], text: &str) -> impl Iterator<Item = usize> {
    (0..tokens.len()).filter(move |&position| tokens[position].text == text)
}

/// Splits at each `separator` that is outside all brackets.
pub(super) fn split<'s, 't>(
    tokens: &'s [Token<'t>],
    separator: &'s str,
) -> impl Iterator<Item = &'s [Token<'t>]> {
    let mut depth = 0;
    tokens.split(move |token| {
        depth += token.depth_change();
        depth == 0 && token.text == separator
    })
}

/// The tokens before the first `separator` that is outside all brackets, or all of them if there is none.
pub(super) fn before<'s, 't>(tokens: &'s [Token<'t>], separator: &'s str) -> &'s [Token<'t>] {
    split(tokens, separator).next().unwrap_or_default()
}

/// The tokens between the bracket that `tokens` start with and its partner. There are none without such a pair.
pub(super) fn inside_brackets<'s, 't>(tokens: &'s [Token<'t>]) -> &'s [Token<'t>] {
    let mut depth = 0;
    for (position, token) in tokens.iter().enumerate() {
        depth += token.depth_change();
        if depth <= 0 {
            return tokens.get(1..position).unwrap_or_default();
        }
    }
    &[]
}

/// The tokens after the pair of brackets that `tokens` start with.
pub(super) fn after_brackets<'s, 't>(tokens: &'s [Token<'t>]) -> &'s [Token<'t>] {
    let length_with_brackets = inside_brackets(tokens).len() + 2;
    tokens.get(length_with_brackets..).unwrap_or_default()
}

/// The position of the name in a declarator such as `vec2[3] name[N]`, which is its last word outside brackets.
pub(super) fn declared_name(declarator: &[Token<'_>]) -> Option<usize> {
    let mut depth = 0;
    for (position, token) in declarator.iter().enumerate().rev() {
        depth += token.depth_change();
        if depth == 0 && token.is_word() {
            return Some(position);
        }
    }
    None
}
