//! Evaluates the expression of an `#if`, once its macros are expanded.

use super::lines::Token;
use super::macros::Macros;

/// A number, or `None` if only glslang can tell it.
type Value = Option<i32>;

/// The binary operators, from those that bind least to those that bind most.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Whether the condition holds, or `None` if only glslang can tell.
pub(super) fn evaluate(tokens: &[Token], macros: &Macros) -> Option<bool> {
    let mut parser = Parser { tokens, macros };
    let value = parser.binary(0)?;
    parser.tokens.is_empty().then_some(value != 0)
}

struct Parser<'a> {
    tokens: &'a [Token],
    macros: &'a Macros,
}

impl Parser<'_> {
    /// Reads operands that are joined by operators of `lowest_level` or above.
    fn binary(&mut self, lowest_level: usize) -> Value {
        let mut left = self.operand();
        while let Some((operator, rest)) = self.tokens.split_first()
            && let Some(level) = LEVELS.iter().position(|it| it.contains(&&**operator))
            && level >= lowest_level
        {
            self.tokens = rest;
            let right = self.binary(level + 1);
            left = apply(operator, left, right);
        }
        left
    }

    fn operand(&mut self) -> Value {
        let token = self.tokens.split_off_first()?;
        match &**token {
            "+" => self.operand(),
            "-" => self.operand().map(i32::wrapping_neg),
            "~" => self.operand().map(|value| !value),
            "!" => self.operand().map(|value| (value == 0).into()),
            "(" => {
                let value = self.binary(0);
                self.tokens.split_off_first()?;
                value
            }
            number if number.starts_with(|c: char| c.is_ascii_digit()) => parse_number(number),
            name if self.macros.is_defined(name) == Some(false) => Some(0),
            _ => None,
        }
    }
}

fn parse_number(text: &str) -> Value {
    let text = text.to_ascii_lowercase();
    let digits = text.trim_end_matches('u');
    let number = match digits.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None if digits.starts_with('0') => u32::from_str_radix(digits, 8),
        None => digits.parse(),
    };
    number.ok().map(u32::cast_signed)
}

fn apply(operator: &str, left: Value, right: Value) -> Value {
    // One known operand can decide these two.
    let truths = [left, right].map(|value| value.map(|value| value != 0));
    match operator {
        "||" if truths.contains(&Some(true)) => return Some(1),
        "&&" if truths.contains(&Some(false)) => return Some(0),
        _ => {}
    }
    let left = left?;
    let right = right?;
    match operator {
        "||" => Some(0),
        "&&" => Some(1),
        "|" => Some(left | right),
        "^" => Some(left ^ right),
        "&" => Some(left & right),
        "==" => Some((left == right).into()),
        "!=" => Some((left != right).into()),
        "<" => Some((left < right).into()),
        ">" => Some((left > right).into()),
        "<=" => Some((left <= right).into()),
        ">=" => Some((left >= right).into()),
        "<<" => left.checked_shl(right.cast_unsigned()),
        ">>" => left.checked_shr(right.cast_unsigned()),
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div(right),
        _ => left.checked_rem(right),
    }
}
