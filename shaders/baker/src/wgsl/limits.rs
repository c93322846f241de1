//! The limits on what a shader may ask of naga.

use crate::limits::constants::{self, Declaration};
use crate::limits::{TypeSize, check_nesting, check_token_count};
use naga::valid::ModuleInfo;
use naga::{Module, TypeInner};
use rhi_shader::{Error, Result, Wgsl, ensure};
use std::collections::HashSet;

/// naga recurses once for each operator of an expression.
const MAX_OPERATORS: usize = 4096;
/// naga searches the declarations outside functions once for each of them.
const MAX_GLOBAL_DECLARATIONS: usize = 10_000;
/// So many bytes of comments take about as long to read as one token.
const BYTES_IN_A_TOKEN: usize = 64;

/// Checks a text before naga reads it. Returns the work of reading it, in tokens.
pub(super) fn check_text(wgsl: &Wgsl) -> Result<usize> {
    let name_file = |error: Error| error.about(&wgsl.file_name);
    let mut words = Vec::new();
    let mut nesting = Nesting::default();
    for token in tokens(&wgsl.text) {
        nesting
            .follow(words.last().copied(), token.text)
            .map_err(|error| error.about(wgsl.place_of(token.start)))?;
        words.push(token.text);
        check_token_count(words.len()).map_err(name_file)?;
    }
    constants::check(&words, &constant_declarations(&words)).map_err(name_file)?;
    Ok(words.len().max(wgsl.text.len() / BYTES_IN_A_TOKEN))
}

/// A word, or one character of any other kind.
pub(super) struct Token<'t> {
    pub text: &'t str,
    /// The byte at which it starts.
    pub start: usize,
}

/// Splits a text into tokens, leaving out blanks and comments.
pub(super) fn tokens(whole: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = whole;
    std::iter::from_fn(move || {
        rest = skip_blanks_and_comments(rest);
        let first = rest.chars().next()?;
        let start = whole.len() - rest.len();
        let word_end = rest.find(|c| !is_word_character(c)).unwrap_or(rest.len());
        let (text, after) = rest.split_at(word_end.max(first.len_utf8()));
        rest = after;
        Some(Token { text, start })
    })
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn skip_blanks_and_comments(mut text: &str) -> &str {
    const LINE_ENDS: [char; 7] = [
        '\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}',
    ];
    loop {
        text = text.trim_start();
        if text.starts_with("//") {
            text = text.find(LINE_ENDS).map_or("", |end| &text[end..]);
        } else if text.starts_with("/*") {
            text = after_block_comment(text);
        } else {
            return text;
        }
    }
}

/// Block comments nest in WGSL.
fn after_block_comment(text: &str) -> &str {
    let mut depth = 0;
    let mut position = 0;
    while let Some(pair) = text.as_bytes().get(position..position + 2) {
        match pair {
            b"/*" => depth += 1,
            b"*/" => depth -= 1,
            _ => {
                position += 1;
                continue;
            }
        }
        position += 2;
        if depth == 0 {
            return &text[position..];
        }
    }
    ""
}

/// How deep a place is in the tree that naga builds.
#[derive(Clone, Copy, Default)]
struct Depth {
    /// The brackets around it, and each `else` that leads to it.
    brackets: usize,
    /// The operators that may be above it in its expression.
    operators: usize,
}

#[derive(Default)]
struct Nesting {
    current: Depth,
    /// The depth before each bracket that is still open.
    outer: Vec<Depth>,
    global_declarations: usize,
}

impl Nesting {
    fn follow(&mut self, previous: Option<&str>, token: &str) -> Result<()> {
        let enclosing = self.outer.last().copied();
        // A statement has ended, and with it any chain of `else if`.
        if previous == Some("}") && token != "else" {
            self.current.brackets = enclosing.map_or(0, |depth| depth.brackets + 1);
        }
        match token {
            "(" | "[" | "{" => {
                match token {
                    "[" => self.current.operators += 1,
                    "{" => self.current.operators = 0,
                    _ => {}
                }
                self.outer.push(self.current);
                self.current.brackets += 1;
            }
            ")" | "]" | "}" => self.current = self.outer.pop().unwrap_or_default(),
            "," | ";" => self.current.operators = enclosing.map_or(0, |depth| depth.operators),
            "else" => self.current.brackets += 1,
            _ if !token.starts_with(is_word_character) => self.current.operators += 1,
            _ => {}
        }
        if self.outer.is_empty() && matches!(token, ";" | "}") {
            self.global_declarations += 1;
        }
        ensure!(
            self.global_declarations <= MAX_GLOBAL_DECLARATIONS,
            LimitExceeded,
            "the text is past the limit of {MAX_GLOBAL_DECLARATIONS} declarations outside functions"
        );
        ensure!(
            self.current.operators <= MAX_OPERATORS,
            LimitExceeded,
            "an expression is past the limit of {MAX_OPERATORS} operators; split it"
        );
        check_nesting(self.current.brackets, "brackets and branches")
    }
}

fn constant_declarations<'t>(tokens: &[&'t str]) -> Vec<Declaration<'t>> {
    let mut aggregate_types = HashSet::from(["array"]);
    for pair in tokens.windows(2) {
        if let ["struct" | "alias", name] = *pair {
            aggregate_types.insert(name);
        }
    }
    let mut declarations = Vec::new();
    let mut end = 0;
    for statement in tokens.split_inclusive(|token| matches!(*token, ";" | "{" | "}")) {
        let start = end;
        end += statement.len();
        if let ["const", name, ..] = *statement
            && let Some(equals) = statement.iter().position(|&token| token == "=")
        {
            declarations.push(Declaration {
                name,
                initializer: start + equals + 1..end,
                is_aggregate: statement.iter().any(|it| aggregate_types.contains(it)),
            });
        }
    }
    declarations
}

/// Measures and checks each type. An array whose length is still an override counts as one element.
pub(super) fn check_types(module: &Module) -> Result<Vec<TypeSize>> {
    let mut sizes: Vec<TypeSize> = Vec::new();
    // A type comes after its parts.
    for (_, ty) in module.types.iter() {
        let size = match ty.inner {
            TypeInner::Vector { size, .. } => TypeSize::vector(size as u32),
            TypeInner::Matrix { columns, rows, .. } => {
                TypeSize::vector(rows as u32).repeated(columns as u64)
            }
            TypeInner::Array { base, size, .. } => match size {
                naga::ArraySize::Constant(len) => sizes[base.index()].repeated(len.get().into()),
                _ => sizes[base.index()].repeated(1),
            },
            TypeInner::Struct { ref members, .. } => {
                TypeSize::structure(members.iter().map(|member| sizes[member.ty.index()]))
            }
            _ => TypeSize::SCALAR,
        };
        size.check(ty.name.as_deref().unwrap_or_default())?;
        sizes.push(size);
    }
    Ok(sizes)
}

/// Checks the values of a module, since naga's writer spells out the elements of some.
pub(super) fn check_values(
    wgsl: &Wgsl,
    module: &Module,
    info: &ModuleInfo,
    sizes: &[TypeSize],
) -> Result<()> {
    let entry_points = module.entry_points.iter().enumerate();
    let entry_points = entry_points.map(|(index, it)| (&it.function, info.get_entry_point(index)));
    let ordinary = module
        .functions
        .iter()
        .map(|(handle, it)| (it, &info[handle]));
    for (function, function_info) in ordinary.chain(entry_points) {
        for (value, _) in function.expressions.iter() {
            if let Some(ty) = function_info[value].ty.handle() {
                sizes[ty.index()].check_value("").map_err(|error| {
                    let span = function.expressions.get_span(value).to_range();
                    error.about(wgsl.place_of(span.unwrap_or_default().start))
                })?;
            }
        }
    }
    Ok(())
}

/// The number of expressions, which the use of constants can make far larger than that of tokens.
pub(super) fn count_expressions(module: &Module) -> usize {
    let mut size = module.global_expressions.len();
    let entry_points = module.entry_points.iter().map(|it| &it.function);
    for function in module
        .functions
        .iter()
        .map(|(_, it)| it)
        .chain(entry_points)
    {
        size += function.expressions.len();
    }
    size
}
