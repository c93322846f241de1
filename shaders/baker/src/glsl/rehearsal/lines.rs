//! Splits a text into lines of tokens, as a preprocessor sees them.

use crate::glsl::tokens::is_word_character;
use std::rc::Rc;

/// The operators of two characters that matter to macros and conditions.
const PAIRS: [&str; 9] = ["##", "&&", "||", "<<", ">>", "<=", ">=", "==", "!="];

pub(super) type Token = Rc<str>;

/// A line with its continuations, and without its comments.
pub(super) struct Line {
    pub number: usize,
    pub text: String,
}

impl Line {
    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        let mut rest = self.text.as_str();
        std::iter::from_fn(move || {
            rest = rest.trim_start();
            let first = rest.chars().next()?;
            let length = if is_word(rest) {
                rest.find(|c| !is_word_character(c)).unwrap_or(rest.len())
            } else if PAIRS.iter().any(|pair| rest.starts_with(pair)) {
                2
            } else {
                first.len_utf8()
            };
            let (token, after) = rest.split_at(length);
            rest = after;
            Some(token)
        })
    }
}

/// Whether a token is a name or a number.
pub(super) fn is_word(token: &str) -> bool {
    token.starts_with(is_word_character)
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Code,
    Quotes,
    LineComment,
    BlockComment,
}

/// The lines of a text that are not blank.
pub(super) fn lines(text: &str) -> impl Iterator<Item = Line> {
    let mut reader = Reader {
        rest: text,
        line_number: 1,
    };
    std::iter::from_fn(move || {
        while !reader.rest.is_empty() {
            let line = reader.read_line();
            if !line.text.trim_start().is_empty() {
                return Some(line);
            }
        }
        None
    })
}

struct Reader<'t> {
    rest: &'t str,
    line_number: usize,
}

impl Reader<'_> {
    fn read_line(&mut self) -> Line {
        let number = self.line_number;
        let mut text = String::new();
        let mut within = Within::Code;
        while let Some(character) = self.next_character() {
            match (within, character) {
                (Within::BlockComment, '*') if self.skip('/') => within = Within::Code,
                (Within::BlockComment, _) => {}
                (_, '\n') => break,
                (Within::LineComment, _) => {}
                (Within::Code, '/') if self.skip('/') => within = Within::LineComment,
                (Within::Code, '/') if self.skip('*') => {
                    within = Within::BlockComment;
                    text.push(' ');
                }
                (Within::Code, '"') => {
                    within = Within::Quotes;
                    text.push('"');
                }
                (Within::Quotes, '"') => {
                    within = Within::Code;
                    text.push('"');
                }
                _ => text.push(character),
            }
        }
        Line { number, text }
    }

    /// Gives any end of a line as `\n`, and passes over those that follow a backslash.
    fn next_character(&mut self) -> Option<char> {
        loop {
            if self.skip_line_end() {
                return Some('\n');
            }
            let character = self.rest.chars().next()?;
            self.rest = &self.rest[character.len_utf8()..];
            if character != '\\' || !self.skip_line_end() {
                return Some(character);
            }
        }
    }

    fn skip_line_end(&mut self) -> bool {
        let length = match self.rest.as_bytes() {
            [b'\r', b'\n', ..] => 2,
            [b'\r' | b'\n', ..] => 1,
            _ => return false,
        };
        self.rest = &self.rest[length..];
        self.line_number += 1;
        true
    }

    fn skip(&mut self, character: char) -> bool {
        let after = self.rest.strip_prefix(character);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }
}
