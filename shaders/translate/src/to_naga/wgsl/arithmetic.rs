//! Gives WGSL's meaning to the operations that naga writes as SPIR-V with another.
//!
//! WGSL takes the count of a shift modulo the width, where SPIR-V has no result for one that is too large. And naga
//! extends an integer by the signedness of the result, not by its own.
//!
//! An expression can only use earlier ones, so nothing can be put in before it. Each of these becomes a call instead.

use super::code::{NO_SPAN, Value, Writer, unnamed};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{
    Arena, BinaryOperator, Expression, Function, FunctionArgument, FunctionResult, Handle, Module,
    Range, Scalar, ScalarKind, Statement, Type, TypeInner, UniqueArena, VectorSize,
};
use std::collections::HashMap;

/// A function that stands in for one operation on one type.
#[derive(Clone, Copy, PartialEq)]
struct Helper {
    operation: Operation,
    /// The scalar of the first operand.
    scalar: Scalar,
    size: Option<VectorSize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Shift(BinaryOperator),
    /// A conversion to this wider integer, of the other signedness.
    Extend(Scalar),
}

/// The call that replaces an expression.
struct Call {
    helper: Handle<Function>,
    arguments: Vec<Value>,
}

/// The helpers so far. They go before the module's own functions, since a function can only call earlier ones.
#[derive(Default)]
struct Helpers {
    known: Vec<(Helper, Handle<Function>)>,
    functions: Arena<Function>,
}

pub(super) fn call_helpers(module: &mut Module, info: &ModuleInfo) {
    let mut helpers = Helpers::default();
    let mut calls = Vec::new();
    for (handle, function) in module.functions.iter() {
        calls.push(helpers.find_calls(&mut module.types, function, &info[handle]));
    }
    for (position, entry_point) in module.entry_points.iter().enumerate() {
        let info = info.get_entry_point(position);
        calls.push(helpers.find_calls(&mut module.types, &entry_point.function, info));
    }
    if helpers.known.is_empty() {
        return;
    }

    let mut own_functions = std::mem::replace(&mut module.functions, helpers.functions);
    let mut moved = Vec::new();
    for (_, function, span) in own_functions.drain() {
        moved.push(module.functions.append(function, span));
    }
    let ordinary = module.functions.iter_mut().skip(helpers.known.len());
    let ordinary = ordinary.map(|(_, function)| function);
    let entry_points = module.entry_points.iter_mut();
    let functions = ordinary.chain(entry_points.map(|entry| &mut entry.function));
    for (function, calls) in functions.zip(&calls) {
        rewrite(Writer::new(&module.types, function), calls, &moved);
    }
}

/// Makes a function's `calls`, and has its other calls follow the functions that have `moved`.
fn rewrite(writer: Writer<'_>, calls: &HashMap<Value, Call>, moved: &[Handle<Function>]) {
    for (value, expression) in writer.function.expressions.iter_mut() {
        if let Some(call) = calls.get(&value) {
            *expression = Expression::CallResult(call.helper);
        } else if let Expression::CallResult(function) = expression {
            *function = moved[function.index()];
        }
    }
    writer.rewrite_statements(|writer, mut statement| {
        match &mut statement {
            Statement::Call { function, .. } => *function = moved[function.index()],
            Statement::Emit(range) => {
                for value in range.clone() {
                    writer.push(evaluate(value, calls.get(&value)));
                }
                return;
            }
            _ => {}
        }
        writer.push(statement);
    });
}

fn evaluate(value: Value, call: Option<&Call>) -> Statement {
    match call {
        Some(call) => Statement::Call {
            function: call.helper,
            arguments: call.arguments.clone(),
            result: Some(value),
        },
        None => Statement::Emit(Range::new_from_bounds(value, value)),
    }
}

impl Helpers {
    fn find_calls(
        &mut self,
        types: &mut UniqueArena<Type>,
        function: &Function,
        info: &FunctionInfo,
    ) -> HashMap<Value, Call> {
        let mut calls = HashMap::new();
        for (value, expression) in function.expressions.iter() {
            let (operation, arguments) = match *expression {
                Expression::Binary {
                    op: op @ (BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight),
                    left,
                    right,
                } if !is_constant(function, right) => (Operation::Shift(op), vec![left, right]),
                Expression::As { expr, target } => (Operation::Extend(target), vec![expr]),
                _ => continue,
            };
            let ty = info[arguments[0]].ty.inner_with(types);
            let Some((size, scalar)) = ty.vector_size_and_scalar() else {
                continue;
            };
            if let Operation::Extend(target) = operation
                && !extends_across_signs(scalar, target)
            {
                continue;
            }
            let helper = self.find_or_add(
                types,
                Helper {
                    operation,
                    scalar,
                    size,
                },
            );
            calls.insert(value, Call { helper, arguments });
        }
        calls
    }

    fn find_or_add(&mut self, types: &mut UniqueArena<Type>, helper: Helper) -> Handle<Function> {
        if let Some(&(_, handle)) = self.known.iter().find(|(known, _)| *known == helper) {
            return handle;
        }
        let handle = self.functions.append(helper.write(types), NO_SPAN);
        self.known.push((helper, handle));
        handle
    }
}

/// naga has checked the range of a count that is constant.
fn is_constant(function: &Function, count: Value) -> bool {
    let is_literal = |&value: &Value| matches!(function.expressions[value], Expression::Literal(_));
    match &function.expressions[count] {
        Expression::Splat { value, .. } => is_literal(value),
        Expression::Compose { components, .. } => components.iter().all(is_literal),
        _ => is_literal(&count),
    }
}

fn extends_across_signs(from: Scalar, to: Scalar) -> bool {
    use ScalarKind::{Sint, Uint};
    from.width < to.width && matches!((from.kind, to.kind), (Sint, Uint) | (Uint, Sint))
}

impl Helper {
    fn write(self, types: &mut UniqueArena<Type>) -> Function {
        let mut declare = |scalar| {
            let inner = match self.size {
                Some(size) => TypeInner::Vector { size, scalar },
                None => TypeInner::Scalar(scalar),
            };
            types.insert(unnamed(inner), NO_SPAN)
        };
        let (parameters, result) = match self.operation {
            Operation::Shift(_) => (vec![self.scalar, Scalar::U32], self.scalar),
            Operation::Extend(target) => (vec![self.scalar], target),
        };
        let mut function = Function::default();
        for scalar in parameters {
            function.arguments.push(FunctionArgument {
                name: None,
                ty: declare(scalar),
                binding: None,
            });
        }
        function.result = Some(FunctionResult {
            ty: declare(result),
            binding: None,
        });

        let mut writer = Writer::new(types, &mut function);
        let value = Some(self.compute(&mut writer));
        writer.push(Statement::Return { value });
        function.body = writer.block;
        function
    }

    fn compute(self, writer: &mut Writer<'_>) -> Value {
        let operand = writer.add(Expression::FunctionArgument(0));
        match self.operation {
            Operation::Shift(op) => {
                let count = writer.add(Expression::FunctionArgument(1));
                let mut mask = writer.number(8 * u32::from(self.scalar.width) - 1);
                if let Some(size) = self.size {
                    mask = writer.add(Expression::Splat { size, value: mask });
                }
                let count = writer.binary(count, BinaryOperator::And, mask);
                writer.binary(operand, op, count)
            }
            Operation::Extend(target) => {
                let same_sign = Scalar {
                    kind: self.scalar.kind,
                    width: target.width,
                };
                let extended = writer.add(Expression::As {
                    expr: operand,
                    target: same_sign,
                });
                writer.add(Expression::As {
                    expr: extended,
                    target,
                })
            }
        }
    }
}
