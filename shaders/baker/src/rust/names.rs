//! Turns a shader's names into Rust's, which are no keywords and do not clash.

use heck::{ToSnakeCase, ToUpperCamelCase};
use std::collections::HashSet;

const KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn else enum extern
    false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct
    super trait true try type typeof unsafe unsized use virtual where while yield";

/// The names of one scope.
#[derive(Default)]
pub(super) struct Names {
    taken: HashSet<String>,
}

impl Names {
    /// Gives a new name in snake case. `fallback` starts it if `name` has no letter to start with.
    pub fn field(&mut self, name: &str, fallback: &str) -> String {
        self.take(words(name, fallback).to_snake_case(), "_")
    }

    /// Gives a new name in camel case.
    pub fn type_name(&mut self, name: &str) -> String {
        self.take(words(name, "block").to_upper_camel_case(), "")
    }

    pub fn reserve(&mut self, name: &str) {
        self.taken.insert(name.into());
    }

    fn take(&mut self, stem: String, separator: &str) -> String {
        let mut name = stem.clone();
        if KEYWORDS.split_whitespace().any(|keyword| keyword == name) {
            name.push('_');
        }
        let mut number = 1;
        while self.taken.contains(&name) {
            number += 1;
            name = format!("{stem}{separator}{number}");
        }
        self.reserve(&name);
        name
    }
}

fn words(name: &str, fallback: &str) -> String {
    let words = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), " ");
    if words.trim_start().starts_with(char::is_alphabetic) {
        words
    } else {
        format!("{fallback} {words}")
    }
}

/// Quotes a name for a doc comment, on one line.
pub(super) fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "'").escape_default())
}
