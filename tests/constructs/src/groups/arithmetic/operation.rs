//! One row of a table: an expression, its operands, and what it has to give.

use super::values::{FloatLimits, as_float, as_int, convert};
use rhi_shader::Scalar;
use rhi_shader::ScalarType::{self, Float};
use std::ops::RangeInclusive;

/// A scalar, a vector or a matrix.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub scalar: ScalarType,
    pub columns: usize,
    pub rows: usize,
}

impl Type {
    pub fn vector(scalar: ScalarType, rows: usize) -> Self {
        Self {
            scalar,
            columns: 1,
            rows,
        }
    }

    pub fn component_count(self) -> usize {
        self.columns * self.rows
    }
}

/// A type that may leave its length to the operation.
#[derive(Clone, Copy)]
pub struct Generic {
    scalar: ScalarType,
    columns: usize,
    rows: Option<usize>,
}

impl Generic {
    pub fn with_len(self, len: usize) -> Type {
        Type {
            scalar: self.scalar,
            columns: self.columns,
            rows: self.rows.unwrap_or(len),
        }
    }
}

#[derive(Clone)]
pub struct Operand {
    pub ty: Generic,
    /// What each of its components can be.
    pub values: Vec<Scalar>,
}

impl Operand {
    pub fn new(scalar: ScalarType, values: impl Iterator<Item = Scalar>) -> Self {
        Self {
            ty: Generic {
                scalar,
                columns: 1,
                rows: None,
            },
            values: values.map(|value| convert(value, scalar)).collect(),
        }
    }

    /// The same values in a scalar, however long the other operands are.
    pub fn scalar(&self) -> Self {
        self.shaped(1, 1)
    }

    pub fn shaped(&self, columns: usize, rows: usize) -> Self {
        let mut shaped = self.clone();
        shaped.ty.columns = columns;
        shaped.ty.rows = Some(rows);
        shaped
    }
}

/// How far a float may be from the model's, after Vulkan's "Precision and Operation of SPIR-V Instructions".
#[derive(Clone, Copy)]
pub enum Precision {
    /// Equal, though zero may have either sign.
    Exact,
    /// Rounded in either direction.
    Rounded,
    /// This many units in the last place. Here and below, a double need be no better than a float.
    Ulps(f64),
    /// This many units in the last place of the largest of the operands, the result and 1. It is for the functions
    /// that inherit the errors of a formula.
    Formula(f64),
    /// What the sine and the arc tangent are allowed, with room for the functions that are made from them.
    Coarse,
}

impl Precision {
    /// The largest error that is allowed, or `None` if overflow or denormals leave the result open.
    pub fn tolerance(self, scalar: ScalarType, expected: f64, largest_operand: f64) -> Option<f64> {
        let limits = FloatLimits::of(scalar);
        let size = expected.abs();
        let is_normal = (limits.min_normal..=limits.max).contains(&size);
        if size != 0.0 && !is_normal {
            return None;
        }
        let ulp = limits.epsilon.max(f32::EPSILON.into());
        Some(match self {
            Self::Exact => 0.0,
            Self::Rounded => limits.epsilon * size,
            Self::Ulps(count) => count * ulp * size,
            Self::Formula(count) => count * ulp * size.max(largest_operand).max(1.0),
            Self::Coarse if scalar == Float(16) => size.max(1.0) / 32.0,
            Self::Coarse => size.max(1.0) / 512.0,
        })
    }
}

/// What a model gives for one component. `None` and NaN both mean that the language leaves it undefined.
pub struct Answer(pub Option<Scalar>);

impl From<Scalar> for Answer {
    fn from(value: Scalar) -> Self {
        let is_nan = as_float(value).is_nan();
        Self((!is_nan).then_some(value))
    }
}

impl From<bool> for Answer {
    fn from(truth: bool) -> Self {
        Scalar::Bool(truth).into()
    }
}

impl From<i128> for Answer {
    fn from(int: i128) -> Self {
        Scalar::Int(int).into()
    }
}

impl From<f64> for Answer {
    fn from(float: f64) -> Self {
        Scalar::Float(float).into()
    }
}

impl<T: Into<Answer>> From<Option<T>> for Answer {
    fn from(answer: Option<T>) -> Self {
        answer.map_or(Self(None), Into::into)
    }
}

/// Gives the components of the result from those of each operand. Matrices are in columns.
type Model = dyn Fn(&[Vec<Scalar>]) -> Vec<Answer>;

/// Everything about an operation but its model.
///
/// The source is an expression of the operands `a` to `d`, or statements that set `r`. In it, and in the declaration,
/// `$T` is the type of `a` and `$S` its scalar, `$R` the type of the result, `$I` and `$U` as many 32-bit integers,
/// `$P` the types of all operands, `$N` the length, and `$F` a name that nothing else has.
pub struct Form {
    pub source: String,
    pub declaration: String,
    pub operands: Vec<Operand>,
    pub result: Generic,
    /// The lengths to run it with.
    pub lens: RangeInclusive<usize>,
    pub precision: Precision,
}

pub struct Operation {
    pub form: Form,
    pub model: Box<Model>,
    /// Whether each component of the result depends only on the same one of each operand.
    pub is_componentwise: bool,
}

/// An operation of `N` operands that has no model yet.
pub struct Draft<const N: usize>(Form);

/// Begins an operation. Until it is told otherwise, it is exact, takes every length, and gives the type of `a`.
pub fn op<const N: usize>(source: impl Into<String>, operands: [&Operand; N]) -> Draft<N> {
    Draft(Form {
        source: source.into(),
        declaration: String::new(),
        operands: operands.map(Operand::clone).into(),
        result: operands[0].ty,
        lens: 1..=4,
        precision: Precision::Exact,
    })
}

impl<const N: usize> Draft<N> {
    pub fn gives(mut self, scalar: ScalarType) -> Self {
        self.0.result.scalar = scalar;
        self
    }

    pub fn gives_shape(mut self, columns: usize, rows: usize) -> Self {
        self.0.result.columns = columns;
        self.0.result.rows = Some(rows);
        self
    }

    /// Makes the result as long as the operation, for when `a` is not.
    pub fn gives_any_len(mut self) -> Self {
        self.0.result.rows = None;
        self
    }

    pub fn lens(mut self, lens: RangeInclusive<usize>) -> Self {
        self.0.lens = lens;
        self
    }

    pub fn vectors(self) -> Self {
        self.lens(2..=4)
    }

    /// Runs it once, on scalars or on the shapes that its operands state.
    pub fn once(self) -> Self {
        self.lens(1..=1)
    }

    pub fn within(mut self, precision: Precision) -> Self {
        self.0.precision = precision;
        self
    }

    /// Adds a declaration outside of `main`.
    pub fn declaring(mut self, declaration: impl Into<String>) -> Self {
        self.0.declaration = declaration.into();
        self
    }

    /// Ends it with a model of one component. A scalar operand goes with every component.
    pub fn each<A: Into<Answer>>(self, model: impl Fn([Scalar; N]) -> A + 'static) -> Operation {
        let model = move |operands: &[Vec<Scalar>]| {
            let len = operands.iter().map(Vec::len).max().unwrap_or(0);
            let mut answers = Vec::new();
            for component in 0..len {
                let pick =
                    |position: usize| operands[position][component % operands[position].len()];
                answers.push(model(std::array::from_fn(pick)).into());
            }
            answers
        };
        Operation {
            form: self.0,
            model: Box::new(model),
            is_componentwise: true,
        }
    }

    /// Like [`Self::each`], for integers. The result wraps.
    pub fn ints<A: Into<Answer>>(self, model: impl Fn([i128; N]) -> A + 'static) -> Operation {
        self.each(move |operands| model(operands.map(as_int)))
    }

    /// Like [`Self::each`], for floats.
    pub fn floats<A: Into<Answer>>(self, model: impl Fn([f64; N]) -> A + 'static) -> Operation {
        self.each(move |operands| model(operands.map(as_float)))
    }

    /// Ends it with a model of the whole result.
    pub fn whole<A: Into<Answer>>(
        self,
        model: impl Fn([&[Scalar]; N]) -> Vec<A> + 'static,
    ) -> Operation {
        let model = move |operands: &[Vec<Scalar>]| {
            let answers = model(std::array::from_fn(|position| &operands[position][..]));
            answers.into_iter().map(Into::into).collect()
        };
        Operation {
            form: self.0,
            model: Box::new(model),
            is_componentwise: false,
        }
    }

    /// Like [`Self::whole`], for floats.
    pub fn whole_floats<A: Into<Answer>>(
        self,
        model: impl Fn([&[f64]; N]) -> Vec<A> + 'static,
    ) -> Operation {
        self.whole(move |operands| {
            let floats =
                operands.map(|operand| Vec::from_iter(operand.iter().copied().map(as_float)));
            model(floats.each_ref().map(Vec::as_slice))
        })
    }
}
