//! Refuses the arrays that glslang would go through element by element, if they are huge.
//!
//! It does that for inputs and outputs, and for an array that is compared or copied whole, all before there is any
//! SPIR-V to check. So declarations are followed here, as far as their tokens tell. A length that cannot be worked out
//! counts as 1.

use super::integers;
use super::tokens::{Token, after_brackets, before, declared_name, inside_brackets, split};
use crate::limits::check_locations;
use rhi_shader::{Result, ensure};
use std::collections::HashMap;
use std::rc::Rc;

/// The most elements in the arrays and structures that a text uses whole, each counted as often as it is so used.
const MAX_WHOLE_ELEMENTS: u64 = 200_000;

/// The words that can come before a name without declaring it.
const STATEMENT_KEYWORDS: [&str; 4] = ["return", "else", "do", "case"];

/// A type, as far as its size goes.
#[derive(Clone, Default)]
struct Shape<'t> {
    /// The length of each dimension, outermost first.
    lengths: Vec<u64>,
    /// What the innermost elements are, unless they are scalars, vectors or matrices.
    structure: Option<Rc<Structure<'t>>>,
}

struct Structure<'t> {
    members: HashMap<&'t str, Shape<'t>>,
    elements: u64,
}

impl Shape<'_> {
    fn elements(&self) -> u64 {
        let innermost = self.structure.as_ref().map_or(1, |it| it.elements);
        let lengths = self.lengths.iter().copied();
        lengths.fold(innermost, u64::saturating_mul)
    }
}

/// What a name stands for.
#[derive(Clone)]
enum Meaning<'t> {
    Type(Shape<'t>),
    /// A variable, or the result of a function.
    Value(Shape<'t>),
    Integer(i32),
}

#[derive(Default)]
struct Scopes<'t> {
    /// The meanings of each name, innermost last.
    meanings: HashMap<&'t str, Vec<Meaning<'t>>>,
    /// The names that each open scope has declared.
    declared: Vec<Vec<&'t str>>,
}

impl<'t> Scopes<'t> {
    fn get(&self, name: &str) -> Option<&Meaning<'t>> {
        self.meanings.get(name)?.last()
    }

    fn declare(&mut self, name: &'t str, meaning: Meaning<'t>) {
        self.meanings.entry(name).or_default().push(meaning);
        if let Some(names) = self.declared.last_mut() {
            names.push(name);
        }
    }

    fn open(&mut self) {
        self.declared.push(Vec::new());
    }

    fn close(&mut self) {
        for name in self.declared.pop().unwrap_or_default() {
            self.meanings.get_mut(name).and_then(Vec::pop);
        }
    }
}

/// Checks the tokens of a preprocessed text, whose brackets are known not to nest too deep.
pub(super) fn check(code: &[Token<'_>]) -> Result<()> {
    Checker::default().statements(code)
}

#[derive(Default)]
struct Checker<'t> {
    scopes: Scopes<'t>,
    whole_elements: u64,
}

impl<'t> Checker<'t> {
    fn statements(&mut self, mut code: &[Token<'t>]) -> Result<()> {
        while !code.is_empty() {
            let head = &code[..head_length(code)];
            code = &code[head.len()..];
            let has_body = code.first().is_some_and(|token| token.text == "{");
            if !has_body {
                self.simple_statement(head)?;
                code = code.get(1..).unwrap_or_default();
                continue;
            }
            let body = inside_brackets(code);
            code = after_brackets(code);
            if has_any(head, &["struct", "uniform", "buffer", "in", "out"]) && ends_in_word(head) {
                let instances = before(code, ";");
                code = &code[instances.len()..];
                self.structure(head, body, instances)?;
            } else {
                self.compound_statement(head, body)?;
            }
        }
        Ok(())
    }

    /// Follows a function, a branch or a loop.
    fn compound_statement(&mut self, head: &[Token<'t>], body: &[Token<'t>]) -> Result<()> {
        let is_function = self.scopes.declared.is_empty();
        let bracket = head.iter().position(|token| token.text == "(");
        let (result, parameters) = head.split_at(bracket.unwrap_or(head.len()));
        if is_function {
            self.simple_statement(result)?;
        }
        self.scopes.open();
        if is_function {
            for parameter in split(inside_brackets(parameters), ",") {
                self.simple_statement(parameter)?;
            }
        } else {
            self.expression(head)?;
        }
        self.statements(body)?;
        self.scopes.close();
        Ok(())
    }

    /// Follows the definition of a structure or a block.
    fn structure(
        &mut self,
        head: &[Token<'t>],
        body: &[Token<'t>],
        instances: &[Token<'t>],
    ) -> Result<()> {
        let mut members = HashMap::new();
        let mut elements = 0u64;
        for statement in split(body, ";") {
            for variable in self.variables(statement) {
                elements = elements.saturating_add(variable.shape.elements());
                members.insert(variable.name, variable.shape);
            }
        }
        let is_block = !has_any(head, &["struct"]);
        if is_block && instances.is_empty() {
            for (&name, shape) in &members {
                self.scopes.declare(name, Meaning::Value(shape.clone()));
            }
        }
        let shape = Shape {
            lengths: Vec::new(),
            structure: Some(Rc::new(Structure { members, elements })),
        };
        if has_any(head, &["in", "out"]) {
            check_locations(elements)?;
        }
        let name = head[head.len() - 1].text;
        self.scopes.declare(name, Meaning::Type(shape));
        if instances.is_empty() {
            return Ok(());
        }
        // Without its body, it reads as a declaration of the instances.
        self.simple_statement(&[head, instances].concat())
    }

    fn simple_statement(&mut self, statement: &[Token<'t>]) -> Result<()> {
        let variables = self.variables(statement);
        if variables.is_empty() {
            return self.expression(statement);
        }
        let qualifiers = before(statement, "=");
        let is_interface = self.scopes.declared.is_empty() && has_any(qualifiers, &["in", "out"]);
        let is_constant = has_any(qualifiers, &["const"]);
        for variable in variables {
            if is_interface {
                check_locations(variable.shape.elements())?;
            }
            self.expression(variable.initializer)?;
            let integer = is_constant.then(|| self.evaluate(variable.initializer));
            let meaning = match integer.flatten() {
                Some(integer) => Meaning::Integer(integer),
                None => Meaning::Value(variable.shape),
            };
            self.scopes.declare(variable.name, meaning);
        }
        Ok(())
    }

    /// The variables that a statement declares. There are none if it is no declaration.
    fn variables<'s>(&self, statement: &'s [Token<'t>]) -> Vec<Variable<'s, 't>> {
        let mut variables = Vec::new();
        let mut common = None;
        for declarator in split(statement, ",") {
            let left = before(declarator, "=");
            let Some(position) = declared_name(left) else {
                break;
            };
            if common.is_none() {
                common = self.declared_type(&left[..position]);
            }
            let Some(mut shape) = common.clone() else {
                break;
            };
            shape
                .lengths
                .splice(0..0, self.lengths(&left[position + 1..]));
            variables.push(Variable {
                name: left[position].text,
                shape,
                initializer: declarator.get(left.len() + 1..).unwrap_or_default(),
            });
        }
        variables
    }

    /// Reads the tokens before a name as its type, if they end in one.
    fn declared_type(&self, tokens: &[Token<'t>]) -> Option<Shape<'t>> {
        let position = declared_name(tokens)?;
        let mut rest = &tokens[position + 1..];
        let lengths = self.lengths(rest);
        for _ in &lengths {
            rest = after_brackets(rest);
        }
        let name = tokens[position].text;
        if !rest.is_empty() || STATEMENT_KEYWORDS.contains(&name) {
            return None;
        }
        let structure = match self.scopes.get(name) {
            Some(Meaning::Type(shape)) => shape.structure.clone(),
            _ => None,
        };
        Some(Shape { lengths, structure })
    }

    /// The lengths in the square brackets that `tokens` start with.
    fn lengths(&self, mut tokens: &[Token<'t>]) -> Vec<u64> {
        let mut lengths = Vec::new();
        while tokens.first().is_some_and(|token| token.text == "[") {
            let length = self.evaluate(inside_brackets(tokens)).unwrap_or(1);
            lengths.push(length.max(1) as u64);
            tokens = after_brackets(tokens);
        }
        lengths
    }

    fn evaluate(&self, tokens: &[Token<'t>]) -> Option<i32> {
        let casts = ["int", "uint"];
        let words = tokens.iter().map(|token| token.text);
        let words: Vec<&str> = words.filter(|word| !casts.contains(word)).collect();
        integers::evaluate(&words, &|name| match self.scopes.get(name)? {
            &Meaning::Integer(value) => Some(value),
            _ => None,
        })
    }

    /// Counts the elements of each array or structure that an expression uses whole.
    fn expression(&mut self, tokens: &[Token<'t>]) -> Result<()> {
        for (position, token) in tokens.iter().enumerate() {
            let earlier = &tokens[..position];
            if earlier.last().is_some_and(|previous| previous.text == ".") {
                continue;
            }
            let Some(Meaning::Value(shape)) = self.scopes.get(token.text) else {
                continue;
            };
            if shape.elements() <= 1 {
                continue;
            }
            let brackets = earlier.iter().rev().take_while(|it| it.text == "(").count();
            let elements = selected_elements(shape, &tokens[position + 1..], brackets);
            self.whole_elements = self
                .whole_elements
                .saturating_add(elements.saturating_sub(1));
            ensure!(
                self.whole_elements <= MAX_WHOLE_ELEMENTS,
                LimitExceeded,
                "with `{}`, the arrays that are copied or compared whole are past the limit of \
                 {MAX_WHOLE_ELEMENTS} elements; use a loop",
                token.text
            );
        }
        Ok(())
    }
}

struct Variable<'s, 't> {
    name: &'t str,
    shape: Shape<'t>,
    initializer: &'s [Token<'t>],
}

/// The size of what the indices and members after a name select. The name follows so many `open_brackets`.
fn selected_elements(shape: &Shape<'_>, mut rest: &[Token<'_>], mut open_brackets: usize) -> u64 {
    let mut shape = shape.clone();
    loop {
        match rest.first().map(|token| token.text) {
            Some("(") => rest = after_brackets(rest),
            Some(")") if open_brackets > 0 => {
                open_brackets -= 1;
                rest = &rest[1..];
            }
            Some("[") if !shape.lengths.is_empty() => {
                shape.lengths.remove(0);
                rest = after_brackets(rest);
            }
            Some(".") => {
                let name = rest.get(1).map_or("", |token| token.text);
                let structure = shape.structure.filter(|_| shape.lengths.is_empty());
                // Anything else is a swizzle or `length()`.
                let Some(member) = structure.and_then(|it| it.members.get(name).cloned()) else {
                    return 1;
                };
                shape = member;
                rest = &rest[2..];
            }
            _ => return shape.elements(),
        }
    }
}

/// The number of tokens before a statement's `;`, or before its `{` if that starts no initialiser.
fn head_length(code: &[Token<'_>]) -> usize {
    let mut depth = 0;
    let mut previous = "";
    for (position, token) in code.iter().enumerate() {
        if depth <= 0 && (token.text == ";" || (token.text == "{" && previous != "=")) {
            return position;
        }
        depth += token.depth_change();
        previous = token.text;
    }
    code.len()
}

/// Whether any of the `words` stands outside all brackets.
fn has_any(tokens: &[Token<'_>], words: &[&str]) -> bool {
    let mut depth = 0;
    tokens.iter().any(|token| {
        depth += token.depth_change();
        depth == 0 && words.contains(&token.text)
    })
}

fn ends_in_word(tokens: &[Token<'_>]) -> bool {
    tokens.last().is_some_and(|token| token.is_word())
}
