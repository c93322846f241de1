//! Adds code to the functions of a naga module.

use naga::{
    BinaryOperator, Block, Expression, Function, Handle, Literal, LocalVariable, Range, Span,
    Statement, Type, TypeInner, UniqueArena,
};

/// The span of what has no place in the source.
pub(crate) const NO_SPAN: Span = Span::UNDEFINED;

pub(crate) type Value = Handle<Expression>;

pub(super) fn unnamed(inner: TypeInner) -> Type {
    Type { name: None, inner }
}

/// The blocks directly inside a statement.
pub(crate) fn inner_blocks(statement: &mut Statement) -> Vec<&mut Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
        Statement::Loop {
            body, continuing, ..
        } => vec![body, continuing],
        _ => Vec::new(),
    }
}

/// Adds expressions to a function, and gathers statements in a block.
pub(crate) struct Writer<'a> {
    pub types: &'a UniqueArena<Type>,
    pub function: &'a mut Function,
    pub block: Block,
    /// The place in the source that new code is put down to.
    span: Span,
}

impl<'a> Writer<'a> {
    pub fn new(types: &'a UniqueArena<Type>, function: &'a mut Function) -> Self {
        Self {
            types,
            function,
            block: Block::new(),
            span: NO_SPAN,
        }
    }

    /// Hands each statement of the function to `rewrite`, which pushes what is to take its place.
    pub fn rewrite_statements(mut self, mut rewrite: impl FnMut(&mut Self, Statement)) {
        let mut body = std::mem::take(&mut self.function.body);
        self.rewrite_block(&mut body, &mut rewrite);
        self.function.body = body;
    }

    fn rewrite_block(&mut self, block: &mut Block, rewrite: &mut impl FnMut(&mut Self, Statement)) {
        let outer_block = std::mem::take(&mut self.block);
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            for inner in inner_blocks(&mut statement) {
                self.rewrite_block(inner, rewrite);
            }
            self.span = span;
            rewrite(self, statement);
        }
        *block = std::mem::replace(&mut self.block, outer_block);
    }

    pub fn push(&mut self, statement: Statement) {
        self.block.push(statement, self.span);
    }

    /// Adds an expression, to be evaluated at this point of the block.
    pub fn add(&mut self, expression: Expression) -> Value {
        // Literals, arguments and variables exist from the start, and naga forbids emitting them.
        let needs_emit = !expression.needs_pre_emit();
        let value = self.function.expressions.append(expression, self.span);
        if needs_emit {
            self.push(Statement::Emit(Range::new_from_bounds(value, value)));
        }
        value
    }

    pub fn number(&mut self, number: u32) -> Value {
        self.add(Expression::Literal(Literal::U32(number)))
    }

    pub fn binary(&mut self, left: Value, op: BinaryOperator, right: Value) -> Value {
        self.add(Expression::Binary { op, left, right })
    }

    /// Takes a member of a structure, or a component of a vector.
    pub fn member(&mut self, base: Value, position: usize) -> Value {
        let index = position as u32;
        self.add(Expression::AccessIndex { base, index })
    }

    /// Declares a variable, and returns a pointer to it.
    pub fn local_variable(&mut self, ty: Handle<Type>) -> Value {
        let variable = LocalVariable {
            name: None,
            ty,
            init: None,
        };
        let variable = self.function.local_variables.append(variable, self.span);
        self.add(Expression::LocalVariable(variable))
    }

    pub fn store(&mut self, pointer: Value, value: Value) {
        self.push(Statement::Store { pointer, value });
    }

    /// Stores what one pointer points to through another.
    pub fn copy(&mut self, from: Value, to: Value) {
        let value = self.add(Expression::Load { pointer: from });
        self.store(to, value);
    }
}
