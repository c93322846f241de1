//! Keeps an invocation running after `discard`, for its neighbours' derivatives.
//!
//! WGSL's `discard` makes the invocation a helper, but naga writes it as SPIR-V's `OpKill`, which ends it. So in a
//! shader with derivatives it only sets a flag. That keeps the invocation from writing memory, and kills it at the end.

use super::code::{NO_SPAN, Value, Writer, inner_blocks, unnamed};
use naga::{
    AddressSpace, Arena, AtomicFunction, Block, Expression, Function, GlobalVariable, Handle,
    Literal, MemoryDecorations, Module, SampleLevel, Scalar, Statement, TypeInner, UnaryOperator,
};

/// What some code does, itself or in the functions that it calls.
#[derive(Clone, Copy, Default)]
struct Effects {
    discards: bool,
    looks_at_neighbours: bool,
}

impl Effects {
    /// `functions` has the effects of each function that `block` may call.
    fn of(block: &mut Block, expressions: &Arena<Expression>, functions: &[Self]) -> Self {
        let mut effects = Self::default();
        for statement in block.iter_mut() {
            match statement {
                Statement::Kill => effects.discards = true,
                Statement::SubgroupGather { .. } => effects.looks_at_neighbours = true,
                Statement::Emit(range) => {
                    effects.looks_at_neighbours |= range
                        .clone()
                        .any(|value| takes_derivative(&expressions[value]));
                }
                Statement::Call { function, .. } => effects.add(functions[function.index()]),
                _ => {}
            }
            for inner in inner_blocks(statement) {
                effects.add(Self::of(inner, expressions, functions));
            }
        }
        effects
    }

    fn add(&mut self, other: Self) {
        self.discards |= other.discards;
        self.looks_at_neighbours |= other.looks_at_neighbours;
    }
}

fn takes_derivative(expression: &Expression) -> bool {
    matches!(
        expression,
        Expression::Derivative { .. }
            | Expression::ImageSample {
                level: SampleLevel::Auto | SampleLevel::Bias(_),
                ..
            }
    )
}

/// Rewrites a module of one entry point.
pub(super) fn defer(module: &mut Module) {
    // A function comes after all that it calls.
    let mut effects = Vec::new();
    for (_, function) in module.functions.iter_mut() {
        effects.push(Effects::of(
            &mut function.body,
            &function.expressions,
            &effects,
        ));
    }
    let main = &mut module.entry_points[0].function;
    let whole = Effects::of(&mut main.body, &main.expressions, &effects);
    if !whole.discards || !whole.looks_at_neighbours {
        return;
    }

    let flag = GlobalVariable {
        name: Some("rhi_is_discarded".into()),
        space: AddressSpace::Private,
        binding: None,
        ty: module
            .types
            .insert(unnamed(TypeInner::Scalar(Scalar::BOOL)), NO_SPAN),
        init: Some(
            module
                .global_expressions
                .append(Expression::Literal(Literal::Bool(false)), NO_SPAN),
        ),
        memory_decorations: MemoryDecorations::empty(),
    };
    let rewriter = Rewriter {
        flag: module.global_variables.append(flag, NO_SPAN),
        globals: &module.global_variables,
        effects: &effects,
    };
    for (_, function) in module.functions.iter_mut() {
        rewriter.rewrite(Writer::new(&module.types, function), false);
    }
    let main = &mut module.entry_points[0].function;
    if main.result.is_none() && !matches!(main.body.last(), Some(Statement::Return { .. })) {
        main.body.push(Statement::Return { value: None }, NO_SPAN);
    }
    rewriter.rewrite(Writer::new(&module.types, main), true);
}

struct Rewriter<'a> {
    flag: Handle<GlobalVariable>,
    globals: &'a Arena<GlobalVariable>,
    effects: &'a [Effects],
}

impl Rewriter<'_> {
    fn rewrite(&self, writer: Writer<'_>, is_entry_point: bool) {
        // The loops come first, while their discards can still be found.
        let Writer {
            types, function, ..
        } = writer;
        Writer::new(types, function)
            .rewrite_statements(|writer, statement| self.bound_loop(writer, statement));
        Writer::new(types, function).rewrite_statements(|writer, mut statement| match statement {
            Statement::Kill => {
                let pointer = writer.add(Expression::GlobalVariable(self.flag));
                let yes = writer.add(Expression::Literal(Literal::Bool(true)));
                writer.store(pointer, yes);
            }
            Statement::Return { .. } if is_entry_point => {
                self.branch(writer, vec![Statement::Kill], Vec::new());
                writer.push(statement);
            }
            Statement::Store { pointer, .. } if self.is_in_storage(writer, pointer) => {
                self.branch(writer, Vec::new(), vec![statement]);
            }
            Statement::ImageStore { .. }
            | Statement::ImageAtomic { .. }
            | Statement::Atomic { result: None, .. } => {
                self.branch(writer, Vec::new(), vec![statement]);
            }
            // A result cannot leave a branch, so the operation is given an operand that changes nothing.
            Statement::Atomic {
                fun,
                ref mut value,
                result: Some(result),
                ..
            } => {
                match neutral_operand(writer, fun, result) {
                    Some(accept) => {
                        let condition = self.is_discarded(writer);
                        *value = writer.add(Expression::Select {
                            condition,
                            accept,
                            reject: *value,
                        });
                    }
                    None => self.branch(writer, vec![Statement::Kill], Vec::new()),
                }
                writer.push(statement);
            }
            _ => writer.push(statement),
        });
    }

    /// Authors count on `discard` to end a loop, as it does on Vulkan. It still does, unless the loop has derivatives.
    fn bound_loop(&self, writer: &mut Writer<'_>, mut statement: Statement) {
        if let Statement::Loop { body, .. } = &mut statement {
            let effects = Effects::of(body, &writer.function.expressions, self.effects);
            if effects.discards && !effects.looks_at_neighbours {
                let outer = std::mem::take(&mut writer.block);
                self.branch(writer, vec![Statement::Break], Vec::new());
                writer.block.append(body);
                *body = std::mem::replace(&mut writer.block, outer);
            }
        }
        writer.push(statement);
    }

    fn is_discarded(&self, writer: &mut Writer<'_>) -> Value {
        let pointer = writer.add(Expression::GlobalVariable(self.flag));
        writer.add(Expression::Load { pointer })
    }

    fn branch(
        &self,
        writer: &mut Writer<'_>,
        if_discarded: Vec<Statement>,
        otherwise: Vec<Statement>,
    ) {
        let condition = self.is_discarded(writer);
        writer.push(Statement::If {
            condition,
            accept: Block::from_vec(if_discarded),
            reject: Block::from_vec(otherwise),
        });
    }

    fn is_in_storage(&self, writer: &Writer<'_>, mut pointer: Value) -> bool {
        let Function {
            expressions,
            arguments,
            ..
        } = &*writer.function;
        while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } =
            expressions[pointer]
        {
            pointer = base;
        }
        let space = match expressions[pointer] {
            Expression::GlobalVariable(variable) => Some(self.globals[variable].space),
            Expression::FunctionArgument(position) => writer.types[arguments[position as usize].ty]
                .inner
                .pointer_space(),
            _ => None,
        };
        matches!(space, Some(AddressSpace::Storage { .. }))
    }
}

/// Gives the operand with which an atomic operation leaves memory as it is. An exchange has none.
fn neutral_operand(
    writer: &mut Writer<'_>,
    operation: AtomicFunction,
    result: Value,
) -> Option<Value> {
    use AtomicFunction::{And, Exchange, Max, Min};
    let Expression::AtomicResult { ty, .. } = writer.function.expressions[result] else {
        return None;
    };
    let neutral = match (operation, writer.types[ty].inner.scalar()?) {
        (Exchange { .. }, _) => return None,
        (Min, Scalar::I32) => Expression::Literal(Literal::I32(i32::MAX)),
        (Max, Scalar::I32) => Expression::Literal(Literal::I32(i32::MIN)),
        (Min, Scalar::I64) => Expression::Literal(Literal::I64(i64::MAX)),
        (Max, Scalar::I64) => Expression::Literal(Literal::I64(i64::MIN)),
        (And | Min, _) => Expression::Unary {
            op: UnaryOperator::BitwiseNot,
            expr: writer.add(Expression::ZeroValue(ty)),
        },
        _ => Expression::ZeroValue(ty),
    };
    Some(writer.add(neutral))
}
