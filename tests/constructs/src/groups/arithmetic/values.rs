//! The values that operands take.
//!
//! With at most eleven in a list, a kernel tries every pair for the first two operands.

use super::operation::Operand;
use rhi_shader::Scalar;
use rhi_shader::ScalarType::{self, Bool, Float, Int, Uint};

/// The limits of a type of float.
pub struct FloatLimits {
    /// The distance from 1 to the next float.
    pub epsilon: f64,
    pub min_normal: f64,
    pub max: f64,
}

impl FloatLimits {
    pub fn of(scalar: ScalarType) -> Self {
        match scalar {
            Float(16) => Self {
                epsilon: half::f16::EPSILON.into(),
                min_normal: half::f16::MIN_POSITIVE.into(),
                max: half::f16::MAX.into(),
            },
            Float(32) => Self {
                epsilon: f32::EPSILON.into(),
                min_normal: f32::MIN_POSITIVE.into(),
                max: f32::MAX.into(),
            },
            _ => Self {
                epsilon: f64::EPSILON,
                min_normal: f64::MIN_POSITIVE,
                max: f64::MAX,
            },
        }
    }
}

pub fn width(scalar: ScalarType) -> u32 {
    8 * scalar.size()
}

pub fn as_float(value: Scalar) -> f64 {
    match value {
        Scalar::Float(float) => float,
        _ => as_int(value) as f64,
    }
}

pub fn as_int(value: Scalar) -> i128 {
    match value {
        Scalar::Bool(truth) => truth.into(),
        Scalar::Int(int) => int,
        Scalar::Float(float) => float as i128,
        _ => unreachable!("a shader has no other scalars"),
    }
}

/// Converts a value to a type. Integers wrap, and floats round to the nearest.
pub fn convert(value: Scalar, to: ScalarType) -> Scalar {
    match to {
        Bool => Scalar::Bool(as_float(value) != 0.0),
        Float(16) => Scalar::Float(half::f16::from_f64(as_float(value)).into()),
        Float(32) => Scalar::Float((as_float(value) as f32).into()),
        Float(_) => Scalar::Float(as_float(value)),
        _ => Scalar::from_bits(as_int(value) as u64, to),
    }
}

/// Reads an integer's bits with a chosen signedness.
pub fn with_sign(value: i128, width: u32, is_signed: bool) -> i128 {
    let ty = if is_signed { Int(width) } else { Uint(width) };
    as_int(convert(Scalar::Int(value), ty))
}

pub fn ints(scalar: ScalarType, values: &[i128]) -> Operand {
    Operand::new(scalar, values.iter().map(|&int| Scalar::Int(int)))
}

pub fn floats(scalar: ScalarType, values: &[f64]) -> Operand {
    Operand::new(scalar, values.iter().map(|&float| Scalar::Float(float)))
}

/// Zeros, ones, the extremes, and a few ordinary numbers.
pub fn edges(scalar: ScalarType) -> Operand {
    match scalar {
        Bool => ints(scalar, &[0, 1]),
        Float(_) => {
            let FloatLimits {
                min_normal, max, ..
            } = FloatLimits::of(scalar);
            floats(
                scalar,
                &[
                    0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 0.1, 1000.0, max, -max, min_normal,
                ],
            )
        }
        _ => {
            let top_bit = 1 << (width(scalar) - 1);
            let pattern = 0x1234_5678_9ABC_DEF6;
            ints(
                scalar,
                &[0, 1, 2, 7, 100, -1, -2, -7, top_bit, top_bit - 1, pattern],
            )
        }
    }
}

/// Floats that are far from overflow, for functions whose precision is that of a formula.
pub fn moderate(scalar: ScalarType) -> Operand {
    floats(
        scalar,
        &[0.0, -0.0, 1.0, -1.0, 0.5, -0.3, 0.875, 1.7, -2.25, 3.0, 4.0],
    )
}

/// Floats on and beside the boundaries of rounding, and an odd one so large that it has no fraction.
pub fn ties(scalar: ScalarType) -> Operand {
    let epsilon = FloatLimits::of(scalar).epsilon;
    let under_half = 0.5 - epsilon / 4.0;
    let large = 1.0 / epsilon + 1.0;
    floats(
        scalar,
        &[
            0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, -3.0, -7.75, under_half, large,
        ],
    )
}

/// NaN of both signs, the infinities, and some numbers.
pub fn specials(scalar: ScalarType) -> Operand {
    let max = FloatLimits::of(scalar).max;
    floats(
        scalar,
        &[
            f64::NAN,
            -f64::NAN,
            f64::INFINITY,
            -f64::INFINITY,
            0.0,
            -0.0,
            1.0,
            -2.0,
            max,
        ],
    )
}

/// Whole numbers whose sums of products are exact in every type of float.
pub fn small(scalar: ScalarType) -> Operand {
    ints(scalar, &[0, 1, -1, 2, -2, 3])
}
