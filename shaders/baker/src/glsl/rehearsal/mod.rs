//! Rehearses glslang's preprocessing, to refuse a text that would take it too long.
//!
//! glslang cannot be stopped once it has begun, and forty short macros can expand to terabytes. So the same work is
//! done here first, with a count. Only the count matters: the output is dropped, and mistakes in the text are left for
//! glslang to report. Where a condition depends on a macro that glslang defines itself, every branch is followed.

mod lines;
mod macros;

use super::includes::Includes;
use super::integers;
use lines::{Line, Token, lines};
use macros::{Definition, Macros};
use rhi_shader::{Error, Result, ensure};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// glslang recurses for each operator and bracket of a directive.
const MAX_DIRECTIVE_TOKENS: usize = 10_000;

/// Fails if preprocessing `text`, which is that of `path`, would pass a limit. In that case it adds the files that it
/// has included to `dependencies`.
pub(super) fn check(
    text: &str,
    path: &Path,
    include_dirs: &[PathBuf],
    dependencies: &mut Vec<PathBuf>,
) -> Result<()> {
    let mut files_seen = dependencies.clone();
    let mut rehearsal = Rehearsal {
        includes: Includes::new(path, include_dirs, &mut files_seen),
        macros: Macros::default(),
        conditions: Vec::new(),
        place: Place { file: 0, line: 1 },
    };
    let Err(error) = rehearsal.read_file(text, 0, 0) else {
        return Ok(());
    };
    let error = rehearsal.put_place_in(error);
    *dependencies = files_seen;
    Err(error)
}

/// Whether some code is compiled. The order makes the lesser of two answers hold for code within both.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Taken {
    No,
    Maybe,
    Yes,
}

impl Taken {
    fn of(holds: Option<bool>) -> Self {
        match holds {
            Some(true) => Self::Yes,
            Some(false) => Self::No,
            None => Self::Maybe,
        }
    }
}

/// An `#if` that has not met its `#endif`.
struct Condition {
    /// Whether the current branch is compiled.
    branch: Taken,
    /// Whether the next `#elif` or `#else` is reached.
    rest: Taken,
}

struct Place {
    /// The number that [`Includes`] has for the file.
    file: usize,
    line: usize,
}

struct Rehearsal<'b> {
    includes: Includes<'b>,
    macros: Macros,
    conditions: Vec<Condition>,
    place: Place,
}

impl Rehearsal<'_> {
    fn put_place_in(self, error: Error) -> Error {
        let Place { file, line } = self.place;
        error.about(format_args!(
            "{}:{line}",
            self.includes.into_files()[file].display()
        ))
    }

    fn taken(&self) -> Taken {
        self.conditions.last().map_or(Taken::Yes, |it| it.branch)
    }

    fn read_file(&mut self, text: &str, file: usize, depth: usize) -> Result<()> {
        // The code since the last statement. The arguments of a macro may span lines.
        let mut code = Vec::new();
        let mut open_brackets = 0;
        let mut line_shift = 0;
        for line in lines(text) {
            self.place = Place {
                file,
                line: line.number.saturating_add_signed(line_shift),
            };
            let tokens = self.read_tokens(&line)?;
            if &*tokens[0] == "#" {
                self.macros.expand(&std::mem::take(&mut code))?;
                line_shift = self.line_shift(&line).unwrap_or(line_shift);
                self.directive(&line, &tokens[1..], depth)?;
            } else if self.taken() != Taken::No {
                open_brackets += line.text.matches('(').count() as isize;
                open_brackets -= line.text.matches(')').count() as isize;
                code.extend(tokens);
                if open_brackets == 0 && line.text.trim_end().ends_with([';', '}']) {
                    self.macros.expand(&std::mem::take(&mut code))?;
                }
            }
        }
        self.macros.expand(&code).map(drop)
    }

    fn read_tokens(&mut self, line: &Line) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        for token in line.tokens() {
            self.macros.charge(token)?;
            tokens.push(token.into());
        }
        Ok(tokens)
    }

    /// If this is a `#line`, gives what to add to the numbers of the lines after it.
    fn line_shift(&self, line: &Line) -> Option<isize> {
        let mut words = line.tokens().skip(1);
        if self.taken() == Taken::No || words.next()? != "line" {
            return None;
        }
        let next_number: u32 = words.next()?.parse().ok()?;
        Some(next_number as isize - line.number as isize - 1)
    }

    fn directive(&mut self, line: &Line, tokens: &[Token], depth: usize) -> Result<()> {
        let Some((keyword, operands)) = tokens.split_first() else {
            return Ok(());
        };
        let taken = self.taken();
        match (&**keyword, operands) {
            ("if" | "ifdef" | "ifndef", _) => self.enter_branch(taken, keyword, operands)?,
            ("elif" | "else", _) => {
                if let Some(previous) = self.conditions.pop() {
                    self.enter_branch(previous.rest, keyword, operands)?;
                }
            }
            ("endif", _) => drop(self.conditions.pop()),
            _ if taken == Taken::No => {}
            ("define", [name, rest @ ..]) => {
                let definition = definition(line, name, rest);
                self.macros
                    .define(name.clone(), definition, taken == Taken::Yes);
            }
            ("undef", [name, ..]) => self.macros.undefine(name, taken == Taken::Yes),
            ("include", _) => self.include(line, depth)?,
            ("line", _) => drop(self.expand_operands(operands)?),
            _ => {}
        }
        Ok(())
    }

    fn enter_branch(&mut self, reached: Taken, keyword: &str, operands: &[Token]) -> Result<()> {
        let holds = match (keyword, operands) {
            _ if reached == Taken::No => Some(false),
            ("else", _) => Some(true),
            ("ifdef", [name, ..]) => self.macros.is_defined(name),
            ("ifndef", [name, ..]) => self.macros.is_defined(name).map(|it| !it),
            _ => self.evaluate(operands)?,
        };
        self.conditions.push(Condition {
            branch: reached.min(Taken::of(holds)),
            rest: reached.min(Taken::of(holds.map(|it| !it))),
        });
        Ok(())
    }

    /// Whether a condition holds, or `None` if only glslang can tell.
    fn evaluate(&mut self, operands: &[Token]) -> Result<Option<bool>> {
        let expanded = self.expand_operands(operands)?;
        let words: Vec<&str> = expanded.iter().map(|token| &**token).collect();
        let value_of = |name: &str| (self.macros.is_defined(name) == Some(false)).then_some(0);
        Ok(integers::evaluate(&words, &value_of).map(|value| value != 0))
    }

    /// Answers each `defined`, and expands the other macros.
    fn expand_operands(&mut self, mut operands: &[Token]) -> Result<Vec<Token>> {
        let mut answered = Vec::new();
        while let Some(token) = operands.split_off_first() {
            let (name, rest) = match operands {
                [open, name, _, rest @ ..] if &**token == "defined" && &**open == "(" => {
                    (name, rest)
                }
                [name, rest @ ..] if &**token == "defined" => (name, rest),
                _ => {
                    answered.push(token.clone());
                    continue;
                }
            };
            operands = rest;
            answered.push(Token::from(match self.macros.is_defined(name) {
                Some(true) => "1",
                Some(false) => "0",
                None => "__unknown",
            }));
        }
        let mut expanded = self.macros.expand(&answered)?;
        ensure!(
            expanded.len() <= MAX_DIRECTIVE_TOKENS,
            LimitExceeded,
            "a condition is past the limit of {MAX_DIRECTIVE_TOKENS} tokens"
        );
        // A `defined` that comes out of a macro has lost its operand, and a doubtful macro its doubt.
        let is_doubtful = |token: &Token| self.macros.is_doubtful(token);
        if expanded.iter().any(|token| &**token == "defined") || answered.iter().any(is_doubtful) {
            expanded.clear();
        }
        Ok(expanded)
    }

    fn include(&mut self, line: &Line, depth: usize) -> Result<()> {
        let Some(name) = line.text.split(['"', '<', '>']).nth(1) else {
            return Ok(());
        };
        let includer = self.place.file.to_string();
        match self.includes.include(name, &includer, depth + 1) {
            Some(file) => self.read_file(&file.text, file.number, depth + 1),
            None => Ok(()),
        }
    }
}

/// Reads what follows the name in a `#define`.
fn definition(line: &Line, name: &str, rest: &[Token]) -> Definition {
    // Only a bracket that touches the name starts parameters.
    let after_keyword = line.text.split_once("define").map_or("", |(_, it)| it);
    if !after_keyword.trim_start()[name.len()..].starts_with('(') {
        return Definition {
            parameters: None,
            body: rest.to_vec(),
        };
    }
    let end = rest.iter().position(|token| &**token == ")");
    let (list, body) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
    let names = list.iter().filter(|token| lines::is_word(token));
    let parameters: HashMap<Token, usize> = names.cloned().zip(0..).collect();
    Definition {
        parameters: Some(parameters),
        body: body.to_vec(),
    }
}
