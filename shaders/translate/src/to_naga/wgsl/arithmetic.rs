//! Gives WGSL's meaning to the operations that naga writes as SPIR-V with another.
//!
//! WGSL takes the count of a shift modulo the width, where SPIR-V has no result for one that is too large. naga extends
//! an integer by the signedness of the result, not by its own. And it gives `frexp` an exponent as wide as the float,
//! which SPIR-V allows only for 32 bits.
//!
//! An expression can only use earlier ones, so nothing can be put in before it. Each of these becomes a call instead.

use super::code::{NO_SPAN, Value, Writer, unnamed};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{
    Arena, BinaryOperator, Expression, Function, FunctionArgument, FunctionResult, Handle, Literal,
    MathFunction, Module, PredeclaredType, Range, Scalar, ScalarKind, Statement, Type, TypeInner,
    UniqueArena, VectorSize,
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
    /// A conversion of a float to `u64`.
    Saturate,
    /// `frexp`, with the structure that it gives.
    Frexp(Handle<Type>),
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

    // WGSL cannot name the structure that `frexp` gives, so those that helpers give become ordinary ones.
    module.special_types.predeclared_types.retain(|ty, _| {
        !matches!(ty, PredeclaredType::FrexpResult { scalar, .. } if *scalar != Scalar::F32)
    });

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
                Expression::As {
                    expr,
                    target: Scalar::U64,
                } if is_wide_float(info[expr].ty.inner_with(types)) => {
                    (Operation::Saturate, vec![expr])
                }
                Expression::As { expr, target } => (Operation::Extend(target), vec![expr]),
                Expression::Math {
                    fun: MathFunction::Frexp,
                    arg,
                    ..
                } => match info[value].ty.handle() {
                    Some(result) => (Operation::Frexp(result), vec![arg]),
                    None => continue,
                },
                _ => continue,
            };
            let ty = info[arguments[0]].ty.inner_with(types);
            let Some((size, scalar)) = ty.vector_size_and_scalar() else {
                continue;
            };
            let is_needed = match operation {
                Operation::Shift(_) | Operation::Saturate => true,
                Operation::Extend(target) => extends_across_signs(scalar, target),
                Operation::Frexp(_) => scalar != Scalar::F32,
            };
            if !is_needed {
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

fn is_wide_float(ty: &TypeInner) -> bool {
    matches!(ty.scalar(), Some(Scalar::F32 | Scalar::F64))
}

fn extends_across_signs(from: Scalar, to: Scalar) -> bool {
    use ScalarKind::{Sint, Uint};
    from.width < to.width && matches!((from.kind, to.kind), (Sint, Uint) | (Uint, Sint))
}

impl Helper {
    fn write(self, types: &mut UniqueArena<Type>) -> Function {
        let mut parameters = vec![self.declare(types, self.scalar)];
        let result = match self.operation {
            Operation::Shift(_) => {
                parameters.push(self.declare(types, Scalar::U32));
                parameters[0]
            }
            Operation::Extend(target) => self.declare(types, target),
            Operation::Saturate => self.declare(types, Scalar::U64),
            Operation::Frexp(result) => result,
        };
        let mut function = Function::default();
        for ty in parameters {
            function.arguments.push(FunctionArgument {
                name: None,
                ty,
                binding: None,
            });
        }
        function.result = Some(FunctionResult {
            ty: result,
            binding: None,
        });

        // Only `frexp` needs this, and a type that is unused is removed later.
        let layout = FloatLayout::holding(self, types);
        let mut writer = Writer::new(types, &mut function);
        let operand = writer.add(Expression::FunctionArgument(0));
        let value = match self.operation {
            Operation::Shift(op) => self.shift(&mut writer, operand, op),
            Operation::Extend(target) => {
                let extended = convert(
                    &mut writer,
                    operand,
                    Scalar {
                        width: target.width,
                        ..self.scalar
                    },
                );
                convert(&mut writer, extended, target)
            }
            Operation::Saturate => self.saturate(&mut writer, operand),
            Operation::Frexp(_) => {
                let components = self.frexp(&mut writer, operand, &layout);
                writer.add(Expression::Compose {
                    ty: result,
                    components,
                })
            }
        };
        writer.push(Statement::Return { value: Some(value) });
        function.body = writer.block;
        function
    }

    /// Declares a type of as many components as the operand has.
    fn declare(self, types: &mut UniqueArena<Type>, scalar: Scalar) -> Handle<Type> {
        let inner = match self.size {
            Some(size) => TypeInner::Vector { size, scalar },
            None => TypeInner::Scalar(scalar),
        };
        types.insert(unnamed(inner), NO_SPAN)
    }

    /// Repeats a literal for each component of the operand.
    fn constant(self, writer: &mut Writer<'_>, literal: Literal) -> Value {
        let value = writer.add(Expression::Literal(literal));
        match self.size {
            Some(size) => writer.add(Expression::Splat { size, value }),
            None => value,
        }
    }

    fn shift(self, writer: &mut Writer<'_>, operand: Value, op: BinaryOperator) -> Value {
        let count = writer.add(Expression::FunctionArgument(1));
        let mask = self.constant(writer, Literal::U32(8 * u32::from(self.scalar.width) - 1));
        let count = writer.binary(count, BinaryOperator::And, mask);
        writer.binary(operand, op, count)
    }

    /// Gives a float that is too large the greatest one that fits. NVIDIA gets naga's own clamp wrong.
    fn saturate(self, writer: &mut Writer<'_>, operand: Value) -> Value {
        let end = 2f64.powi(64);
        let (end, digits) = match self.scalar {
            Scalar::F32 => (Literal::F32(end as f32), f32::MANTISSA_DIGITS),
            _ => (Literal::F64(end), f64::MANTISSA_DIGITS),
        };
        let end = self.constant(writer, end);
        let greatest = self.constant(writer, Literal::U64(u64::MAX << (64 - digits)));
        let condition = writer.binary(operand, BinaryOperator::GreaterEqual, end);
        let converted = convert(writer, operand, Scalar::U64);
        writer.add(Expression::Select {
            condition,
            accept: greatest,
            reject: converted,
        })
    }

    /// Gives the fraction and the exponent. Zero has the exponent 0, and so have denormal doubles.
    fn frexp(self, writer: &mut Writer<'_>, operand: Value, layout: &FloatLayout) -> Vec<Value> {
        use BinaryOperator::{And, Equal, ExclusiveOr, InclusiveOr, ShiftRight, Subtract};

        let float = convert(writer, operand, layout.float);
        let bits = writer.add(Expression::Bitcast {
            expr: float,
            ty: layout.bits_type,
        });
        let mask = self.constant(writer, layout.infinity);
        let one_half = self.constant(writer, layout.one_half);
        let mantissa_width = self.constant(writer, Literal::U32(layout.mantissa_width));
        let zero = writer.add(Expression::ZeroValue(layout.bits_type));

        let exponent_bits = writer.binary(bits, And, mask);
        let sign_and_mantissa = writer.binary(bits, ExclusiveOr, exponent_bits);
        let fraction = writer.binary(sign_and_mantissa, InclusiveOr, one_half);
        let unbiased = writer.binary(exponent_bits, Subtract, one_half);
        let exponent = writer.binary(unbiased, ShiftRight, mantissa_width);

        let condition = writer.binary(exponent_bits, Equal, zero);
        let fraction = writer.add(Expression::Select {
            condition,
            accept: bits,
            reject: fraction,
        });
        let exponent = writer.add(Expression::Select {
            condition,
            accept: zero,
            reject: exponent,
        });
        let fraction = writer.add(Expression::Bitcast {
            expr: fraction,
            ty: layout.float_type,
        });
        let exponent_scalar = Scalar {
            kind: ScalarKind::Sint,
            ..self.scalar
        };
        vec![
            convert(writer, fraction, self.scalar),
            convert(writer, exponent, exponent_scalar),
        ]
    }
}

fn convert(writer: &mut Writer<'_>, expr: Value, target: Scalar) -> Value {
    writer.add(Expression::As { expr, target })
}

/// A float of 32 or 64 bits, and its bits as a signed integer.
struct FloatLayout {
    float: Scalar,
    float_type: Handle<Type>,
    bits_type: Handle<Type>,
    mantissa_width: u32,
    /// The bits of infinity, which are those of the exponent.
    infinity: Literal,
    one_half: Literal,
}

impl FloatLayout {
    /// The layout that is wide enough for a helper's operand.
    fn holding(helper: Helper, types: &mut UniqueArena<Type>) -> Self {
        if helper.scalar == Scalar::F64 {
            return Self {
                float: Scalar::F64,
                float_type: helper.declare(types, Scalar::F64),
                bits_type: helper.declare(types, Scalar::I64),
                mantissa_width: f64::MANTISSA_DIGITS - 1,
                infinity: Literal::I64(f64::INFINITY.to_bits() as i64),
                one_half: Literal::I64(0.5_f64.to_bits() as i64),
            };
        }
        Self {
            float: Scalar::F32,
            float_type: helper.declare(types, Scalar::F32),
            bits_type: helper.declare(types, Scalar::I32),
            mantissa_width: f32::MANTISSA_DIGITS - 1,
            infinity: Literal::I32(f32::INFINITY.to_bits() as i32),
            one_half: Literal::I32(0.5_f32.to_bits() as i32),
        }
    }
}
