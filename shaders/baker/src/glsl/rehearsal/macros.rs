//! Expands macros, and counts the work that this takes.

use super::lines::{Token, is_word};
use rhi_shader::{Result, ensure};
use std::collections::HashMap;
use std::rc::Rc;

/// The most tokens that preprocessing may read and copy. glslang never frees a copy.
const MAX_WORK: usize = 2_000_000;
/// A long token counts once more for each so many bytes.
const BYTES_IN_A_TOKEN: usize = 32;
/// The most macros and arguments that may be in the middle of their expansion at once.
const MAX_DEPTH: usize = 256;

pub(super) struct Definition {
    /// `None` for a macro that takes no brackets.
    pub parameters: Option<HashMap<Token, usize>>,
    pub body: Vec<Token>,
}

/// What a name may stand for.
#[derive(Clone, Default)]
struct Macro {
    /// There are several if they were given under conditions that only glslang can decide.
    definitions: Vec<Rc<Definition>>,
    /// Whether the name is known to be defined.
    is_certain: bool,
}

/// What is still to be read.
enum Input {
    Token(Token),
    /// The end of the innermost expansion, after which its macro can be expanded again.
    End,
}

#[derive(Default)]
pub(super) struct Macros {
    by_name: HashMap<Token, Macro>,
    /// The macros whose expansions are being read, innermost last.
    active: Vec<Token>,
    argument_depth: usize,
    work: usize,
}

impl Macros {
    /// Counts a token that is read or copied.
    pub fn charge(&mut self, token: &str) -> Result<()> {
        self.work += 1 + token.len() / BYTES_IN_A_TOKEN;
        ensure!(
            self.work <= MAX_WORK,
            LimitExceeded,
            "the text, with its includes and macros, is past the limit of {MAX_WORK} tokens; use loops and functions"
        );
        Ok(())
    }

    pub fn define(&mut self, name: Token, definition: Definition, is_certain: bool) {
        let known = self.by_name.entry(name).or_default();
        if is_certain {
            known.definitions.clear();
            known.is_certain = true;
        }
        known.definitions.push(Rc::new(definition));
    }

    pub fn undefine(&mut self, name: &str, is_certain: bool) {
        if is_certain {
            self.by_name.remove(name);
        } else if let Some(known) = self.by_name.get_mut(name) {
            known.is_certain = false;
        }
    }

    /// Whether a macro is defined, or `None` if only glslang can tell.
    pub fn is_defined(&self, name: &str) -> Option<bool> {
        match self.by_name.get(name) {
            Some(known) => known.is_certain.then_some(true),
            None if name.starts_with("GL_") || name.starts_with("__") || name == "VULKAN" => None,
            None => Some(false),
        }
    }

    /// Whether a name is that of a macro which only glslang can be sure of.
    pub fn is_doubtful(&self, name: &str) -> bool {
        let known = self.by_name.get(name);
        known.is_some_and(|known| !known.is_certain || known.definitions.len() > 1)
    }

    /// Expands every macro among `tokens`. One with several definitions gives all of them in turn.
    pub fn expand(&mut self, tokens: &[Token]) -> Result<Vec<Token>> {
        let mut input: Vec<Input> = tokens.iter().rev().cloned().map(Input::Token).collect();
        let mut output = Vec::new();
        while let Some(token) = self.read(&mut input) {
            let known = is_word(&token).then(|| self.by_name.get(&token)).flatten();
            let definitions = match known {
                Some(known) if !self.active.contains(&token) => known.definitions.clone(),
                _ => {
                    output.push(token);
                    continue;
                }
            };
            let takes_arguments = definitions.iter().any(|it| it.parameters.is_some());
            let mut arguments = Vec::new();
            if takes_arguments && starts_with_bracket(&input) {
                arguments = self.read_arguments(&mut input)?;
            } else if definitions.iter().all(|it| it.parameters.is_some()) {
                output.push(token);
                continue;
            }

            let mut replacement = Vec::new();
            for definition in definitions {
                self.charge(&token)?;
                self.substitute(&definition, &arguments, &mut replacement)?;
            }
            self.active.push(token);
            self.check_depth()?;
            input.push(Input::End);
            input.extend(replacement.into_iter().rev().map(Input::Token));
        }
        Ok(output)
    }

    fn read(&mut self, input: &mut Vec<Input>) -> Option<Token> {
        loop {
            match input.pop()? {
                Input::Token(token) => return Some(token),
                Input::End => self.active.pop(),
            };
        }
    }

    /// Reads from an opening bracket to its partner, and expands each argument, as glslang does even if it is unused.
    fn read_arguments(&mut self, input: &mut Vec<Input>) -> Result<Vec<Argument>> {
        let mut arguments = Vec::new();
        let mut written = Vec::new();
        let mut depth = 0;
        self.read(input);
        while let Some(token) = self.read(input) {
            self.charge(&token)?;
            match &*token {
                "," | ")" if depth == 0 => {
                    arguments.push(self.expand_argument(std::mem::take(&mut written))?);
                    if &*token == ")" {
                        break;
                    }
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            written.push(token);
        }
        Ok(arguments)
    }

    fn expand_argument(&mut self, written: Vec<Token>) -> Result<Argument> {
        self.argument_depth += 1;
        self.check_depth()?;
        let expanded = self.expand(&written)?;
        self.argument_depth -= 1;
        Ok(Argument { written, expanded })
    }

    fn check_depth(&self) -> Result<()> {
        ensure!(
            self.active.len() + self.argument_depth <= MAX_DEPTH,
            LimitExceeded,
            "macros nest deeper than the limit of {MAX_DEPTH}"
        );
        Ok(())
    }

    /// Appends the body of a macro, with arguments for its parameters and with `##` applied.
    fn substitute(
        &mut self,
        definition: &Definition,
        arguments: &[Argument],
        output: &mut Vec<Token>,
    ) -> Result<()> {
        let body = &definition.body;
        let mut follows_paste = false;
        for (position, token) in body.iter().enumerate() {
            self.charge("")?;
            if &**token == "##" {
                follows_paste = true;
                continue;
            }
            let precedes_paste = body.get(position + 1).is_some_and(|next| &**next == "##");
            let parameter = definition.parameters.as_ref().and_then(|it| it.get(token));
            let tokens = match parameter.and_then(|&index| arguments.get(index)) {
                Some(argument) if follows_paste || precedes_paste => &argument.written[..],
                Some(argument) => &argument.expanded[..],
                None => std::slice::from_ref(token),
            };
            for (index, token) in tokens.iter().enumerate() {
                let mut token = token.clone();
                if index == 0
                    && follows_paste
                    && let Some(left) = output.pop()
                {
                    token = format!("{left}{token}").into();
                }
                // A short token of the body itself has been counted above.
                if parameter.is_some() || token.len() >= BYTES_IN_A_TOKEN {
                    self.charge(&token)?;
                }
                output.push(token);
            }
            follows_paste = false;
        }
        Ok(())
    }
}

struct Argument {
    written: Vec<Token>,
    expanded: Vec<Token>,
}

fn starts_with_bracket(input: &[Input]) -> bool {
    let next = input.iter().rev().find_map(|item| match item {
        Input::Token(token) => Some(&**token),
        Input::End => None,
    });
    next == Some("(")
}
