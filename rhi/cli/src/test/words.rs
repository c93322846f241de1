//! The words of one line of a script.

use super::Outcome;
use std::str::FromStr;

#[derive(Clone, Copy)]
pub struct Words<'a>(&'a str);

fn is_separator(letter: char) -> bool {
    letter.is_whitespace() || "(),".contains(letter)
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = self.0.trim_start_matches(is_separator);
        let word;
        (word, self.0) = text.split_at(text.find(is_separator).unwrap_or(text.len()));
        Some(word).filter(|word| !word.is_empty())
    }
}

impl<'a> Words<'a> {
    pub fn new(line: &'a str) -> Self {
        Self(line)
    }

    pub fn peek(mut self) -> Option<&'a str> {
        self.next()
    }

    /// Takes the words of `phrase` if they come next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mut rest = *self;
        let matches = phrase.split(' ').all(|word| rest.next() == Some(word));
        if matches {
            *self = rest;
        }
        matches
    }

    pub fn word(&mut self) -> Outcome<&'a str> {
        let Some(word) = self.next() else {
            fail!("the line ends too soon")
        };
        Ok(word)
    }

    pub fn number<T: FromStr>(&mut self) -> Outcome<T> {
        number(self.word()?)
    }

    pub fn numbers<T: FromStr + Default + Copy, const N: usize>(&mut self) -> Outcome<[T; N]> {
        let mut numbers = [T::default(); N];
        numbers
            .iter_mut()
            .try_for_each(|number| self.number().map(|value| *number = value))?;
        Ok(numbers)
    }

    /// More words may be a form of the command that is not known.
    pub fn end(mut self) -> Outcome {
        match self.next() {
            Some(word) => skip!("`{word}` is not known here"),
            None => Ok(()),
        }
    }
}

pub fn hexadecimal(word: &str) -> Option<u64> {
    u64::from_str_radix(word.strip_prefix("0x").or(word.strip_prefix("0X"))?, 16).ok()
}

pub fn number<T: FromStr>(word: &str) -> Outcome<T> {
    let parsed = hexadecimal(word).map_or_else(|| word.parse(), |value| value.to_string().parse());
    let Ok(number) = parsed else {
        fail!("`{}` is no number that fits here", word.escape_debug())
    };
    Ok(number)
}

/// The choice that an API's name such as `VK_COMPARE_OP_LESS_OR_EQUAL` spells, after its prefix.
pub fn named<T: std::fmt::Debug + Copy>(word: &str, prefix: &str, choices: &[T]) -> Outcome<T> {
    let name = word.trim_start_matches(prefix).replace('_', "");
    let Some(choice) = choices
        .iter()
        .find(|choice| format!("{choice:?}").eq_ignore_ascii_case(&name))
    else {
        skip!("`{word}` is not known")
    };
    Ok(*choice)
}
