//! Evaluates expressions of integers: the condition of an `#if`, or the length of an array.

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

/// Evaluates `tokens`, in which `value_of` gives each name its value.
pub(super) fn evaluate(tokens: &[&str], value_of: &dyn Fn(&str) -> Value) -> Value {
    let mut parser = Parser { tokens, value_of };
    let value = parser.binary(0)?;
    parser.tokens.is_empty().then_some(value)
}

struct Parser<'a> {
    tokens: &'a [&'a str],
    value_of: &'a dyn Fn(&str) -> Value,
}

impl Parser<'_> {
    /// Reads operands that are joined by operators of `lowest_level` or above.
    fn binary(&mut self, lowest_level: usize) -> Value {
        let mut left = self.operand();
        while let Some((operator, rest)) = split_operator(self.tokens)
            && let Some(level) = LEVELS.iter().position(|it| it.contains(&operator))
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
        match *token {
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
            name => (self.value_of)(name),
        }
    }
}

/// Takes the first token. A shift may come as one token, or as two.
fn split_operator<'a>(tokens: &'a [&'a str]) -> Option<(&'a str, &'a [&'a str])> {
    match tokens {
        ["<", "<", rest @ ..] => Some(("<<", rest)),
        [">", ">", rest @ ..] => Some((">>", rest)),
        [operator, rest @ ..] => Some((operator, rest)),
        [] => None,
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
