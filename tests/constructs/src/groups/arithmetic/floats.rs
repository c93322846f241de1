//! The operators and functions that take floats one component at a time.

use super::kernel::Kernel;
use super::operation::Precision::{Coarse, Formula, Rounded, Ulps};
use super::operation::op;
use super::values::{
    FloatLimits, as_float, convert, edges, floats, ints, moderate, specials, ties,
};
use rhi_shader::Scalar;
use rhi_shader::ScalarType::{Bool, Float, Int};
use std::f64::consts::PI;

/// Computes `a - b * round(a / b)`, unless the error of the division could carry it across a whole number.
pub fn modulo(a: f64, b: f64, round: fn(f64) -> f64) -> Option<f64> {
    let quotient = a / b;
    let is_stable = a == 0.0 || (quotient - quotient.round()).abs() > 0.05;
    is_stable.then(|| a - b * round(quotient))
}

pub fn operators(k: &mut Kernel) {
    let x = &edges(k.scalar);
    let m = &moderate(k.scalar);
    k.add(op("a + b", [x, x]).within(Rounded).floats(|[a, b]| a + b));
    k.add(op("a - b", [x, x]).within(Rounded).floats(|[a, b]| a - b));
    k.add(op("a * b", [x, x]).within(Rounded).floats(|[a, b]| a * b));
    k.add(op("a / b", [m, m]).within(Ulps(2.5)).floats(|[a, b]| a / b));
    k.add(op("-a", [x]).floats(|[a]| -a));
    let one = &m.scalar();
    k.add(
        op("a * b", [m, one])
            .vectors()
            .within(Rounded)
            .floats(|[a, b]| a * b),
    );
    k.add(
        op("b - a", [m, one])
            .lens(2..=2)
            .within(Rounded)
            .floats(|[a, b]| b - a),
    );
    k.add(
        op("b / a", [m, one])
            .lens(3..=3)
            .within(Ulps(2.5))
            .floats(|[a, b]| b / a),
    );

    let source = k.language.pick("mod(a, b)", "a % b");
    let round = k.language.pick::<fn(f64) -> f64>(f64::floor, f64::trunc);
    for divisor in [m, one] {
        k.add(
            op(source, [m, divisor])
                .within(Formula(4.0))
                .floats(move |[a, b]| modulo(a, b, round)),
        );
    }
}

fn smoothstep(low: f64, high: f64, x: f64) -> f64 {
    let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

pub fn common(k: &mut Kernel) {
    let x = &edges(k.scalar);
    let m = &moderate(k.scalar);
    let one = &m.scalar();
    let is_wgsl = k.is_wgsl();
    let clamp = |[a, low, high]: [f64; 3]| (low <= high).then(|| a.clamp(low, high));
    let mix = |[a, b, t]: [f64; 3]| a * (1.0 - t) + b * t;
    // Only WGSL defines edges in descending order.
    let smooth = move |[a, low, high]: [f64; 3]| {
        (low < high || (is_wgsl && low > high)).then(|| smoothstep(low, high, a))
    };
    k.add(op("abs(a)", [x]).floats(|[a]| a.abs()));
    k.add(op("sign(a)", [x]).floats(|[a]| if a == 0.0 { 0.0 } else { a.signum() }));
    k.add(op("min(a, b)", [x, x]).floats(|[a, b]| a.min(b)));
    k.add(op("max(a, b)", [x, x]).floats(|[a, b]| a.max(b)));
    k.add(op("clamp(a, b, c)", [x, x, x]).floats(clamp));
    k.add(op("step(a, b)", [x, x]).floats(|[edge, b]| b >= edge));
    k.add(
        op("mix(a, b, c)", [m, m, m])
            .within(Formula(16.0))
            .floats(mix),
    );
    k.add(
        op("mix(a, b, c)", [m, m, one])
            .lens(3..=3)
            .within(Formula(16.0))
            .floats(mix),
    );
    k.add(
        op("smoothstep(b, c, a)", [m, m, m])
            .within(Formula(16.0))
            .floats(smooth),
    );
    k.add(
        op("fma(a, b, c)", [m, m, m])
            .within(Formula(4.0))
            .floats(|[a, b, c]| a * b + c),
    );
    k.add(
        op("sqrt(a)", [m])
            .within(Ulps(5.0))
            .floats(|[a]| (a > 0.0).then(|| a.sqrt())),
    );
    let inverse_root = k.language.pick("inversesqrt(a)", "inverseSqrt(a)");
    k.add(
        op(inverse_root, [m])
            .within(Ulps(2.0))
            .floats(|[a]| 1.0 / a.sqrt()),
    );
    if is_wgsl {
        k.add(op("saturate(a)", [x]).floats(|[a]| a.clamp(0.0, 1.0)));
    } else {
        k.add(
            op("min(a, b)", [m, one])
                .lens(2..=2)
                .floats(|[a, b]| a.min(b)),
        );
        k.add(
            op("max(a, b)", [m, one])
                .lens(3..=3)
                .floats(|[a, b]| a.max(b)),
        );
        k.add(
            op("clamp(a, b, c)", [m, one, one])
                .lens(4..=4)
                .floats(clamp),
        );
        k.add(
            op("step(b, a)", [m, one])
                .lens(2..=2)
                .floats(|[a, edge]| a >= edge),
        );
        k.add(
            op("smoothstep(b, c, a)", [m, one, one])
                .lens(3..=3)
                .within(Formula(16.0))
                .floats(smooth),
        );
    }
}

/// The power of two that scales a float's size into `0.5..1`.
pub fn exponent(a: f64) -> i128 {
    const EXPONENT_OF_ONE_HALF: i128 = 1022;
    if a == 0.0 {
        return 0;
    }
    i128::from(a.abs().to_bits() >> 52) - EXPONENT_OF_ONE_HALF
}

/// Multiplies by a power of two, in two steps so that the power itself cannot overflow.
pub fn scale(a: f64, exponent: i128) -> f64 {
    let half = exponent / 2;
    a * (half as f64).exp2() * ((exponent - half) as f64).exp2()
}

/// The functions that round a float, take it apart or put it together.
pub fn parts(k: &mut Kernel) {
    let t = &ties(k.scalar);
    let x = &edges(k.scalar);
    let language = k.language;
    k.add(op("floor(a)", [t]).floats(|[a]| a.floor()));
    k.add(op("ceil(a)", [t]).floats(|[a]| a.ceil()));
    k.add(op("trunc(a)", [t]).floats(|[a]| a.trunc()));
    k.add(op("fract(a)", [t]).floats(|[a]| a - a.floor()));
    k.add(op(language.pick("roundEven(a)", "round(a)"), [t]).floats(|[a]| a.round_ties_even()));
    if !k.is_wgsl() {
        k.add(op("round(a)", [t]).floats(|[a]| (a.fract().abs() != 0.5).then(|| a.round())));
    }
    k.add(op(language.pick("$T e; r = modf(a, e);", "modf(a).fract"), [t]).floats(|[a]| a.fract()));
    k.add(op(language.pick("modf(a, r);", "modf(a).whole"), [t]).floats(|[a]| a.trunc()));

    let fraction = language.pick("$I e; r = frexp(a, e);", "frexp(a).fract");
    k.add(op(fraction, [x]).floats(|[a]| scale(a, -exponent(a))));
    // naga gives the exponent the width of the float.
    k.add(
        op(language.pick("frexp(a, r);", "$I(frexp(a).exp)"), [x])
            .gives(Int(32))
            .floats(|[a]| exponent(a)),
    );
    let limits = FloatLimits::of(k.scalar);
    let extremes = [exponent(limits.max), exponent(limits.min_normal)];
    let powers = &ints(Int(32), &[0, 1, -1, 5, -7, extremes[0], extremes[1]]);
    k.add(op("ldexp(a, b)", [&moderate(k.scalar), powers]).floats(|[a, b]| scale(a, b as i128)));
}

pub fn exponential(k: &mut Kernel) {
    let m = &moderate(k.scalar);
    k.add(op("exp(a)", [m]).within(Ulps(11.0)).floats(|[a]| a.exp()));
    k.add(op("exp2(a)", [m]).within(Ulps(11.0)).floats(|[a]| a.exp2()));
    k.add(op("log(a)", [m]).within(Formula(8.0)).floats(|[a]| a.ln()));
    k.add(
        op("log2(a)", [m])
            .within(Formula(8.0))
            .floats(|[a]| a.log2()),
    );
    k.add(
        op("pow(a, b)", [m, m])
            .within(Ulps(48.0))
            .floats(|[a, b]| (a > 0.0).then(|| a.powf(b))),
    );
}

pub fn trigonometric(k: &mut Kernel) {
    let m = &moderate(k.scalar);
    // The precision of the sine holds within half a turn, and that of the tangent where the cosine is not small.
    let angle = &floats(
        k.scalar,
        &[0.0, -0.0, 0.25, -0.5, 1.0, -1.0, 1.5, 2.25, -2.75, 3.125],
    );
    k.add(
        op("radians(a)", [m])
            .within(Ulps(4.0))
            .floats(|[a]| a.to_radians()),
    );
    k.add(
        op("degrees(a)", [m])
            .within(Ulps(4.0))
            .floats(|[a]| a.to_degrees()),
    );
    k.add(op("sin(a)", [angle]).within(Coarse).floats(|[a]| a.sin()));
    k.add(op("cos(a)", [angle]).within(Coarse).floats(|[a]| a.cos()));
    k.add(
        op("tan(a)", [angle])
            .within(Coarse)
            .floats(|[a]| (a.cos().abs() > 0.5).then(|| a.tan())),
    );
    k.add(op("asin(a)", [m]).within(Coarse).floats(|[a]| a.asin()));
    k.add(op("acos(a)", [m]).within(Coarse).floats(|[a]| a.acos()));
    k.add(op("atan(a)", [m]).within(Coarse).floats(|[a]| a.atan()));
    // On the negative axis, the sign of a zero would choose between the two ends of the range.
    k.add(
        op(k.language.pick("atan(a, b)", "atan2(a, b)"), [m, m])
            .within(Coarse)
            .floats(|[a, b]| Some(a.atan2(b)).filter(|angle| b != 0.0 && angle.abs() < PI)),
    );
    k.add(
        op("sinh(a)", [m])
            .within(Formula(16.0))
            .floats(|[a]| a.sinh()),
    );
    k.add(
        op("cosh(a)", [m])
            .within(Formula(16.0))
            .floats(|[a]| a.cosh()),
    );
    k.add(op("tanh(a)", [m]).within(Coarse).floats(|[a]| a.tanh()));
    k.add(op("asinh(a)", [m]).within(Coarse).floats(|[a]| a.asinh()));
    k.add(
        op("acosh(a)", [m])
            .within(Coarse)
            .floats(|[a]| (a > 1.0).then(|| a.acosh())),
    );
    k.add(op("atanh(a)", [m]).within(Coarse).floats(|[a]| a.atanh()));
}

/// What GLSL says of NaN and the infinities. WGSL says nothing.
pub fn nan(k: &mut Kernel) {
    let s = &specials(k.scalar);
    k.add(op("isnan(a)", [s]).gives(Bool).floats(|[a]| a.is_nan()));
    k.add(
        op("isinf(a)", [s])
            .gives(Bool)
            .floats(|[a]| a.is_infinite()),
    );
    k.add(
        op("a == b", [s, s])
            .once()
            .gives(Bool)
            .floats(|[a, b]| a == b),
    );
    k.add(
        op("a != b", [s, s])
            .once()
            .gives(Bool)
            .floats(|[a, b]| a != b),
    );
    k.add(
        op("a < b", [s, s])
            .once()
            .gives(Bool)
            .floats(|[a, b]| a < b),
    );
    k.add(
        op("a >= b", [s, s])
            .once()
            .gives(Bool)
            .floats(|[a, b]| a >= b),
    );
    k.add(
        op("equal(a, b)", [s, s])
            .vectors()
            .gives(Bool)
            .floats(|[a, b]| a == b),
    );
    k.add(
        op("notEqual(a, b)", [s, s])
            .vectors()
            .gives(Bool)
            .floats(|[a, b]| a != b),
    );
}

/// Operands for which fusing or reordering changes the result, and the direction of rounding does not.
pub fn precise(k: &mut Kernel) {
    let scalar = k.scalar;
    let round = move |a: f64| as_float(convert(Scalar::Float(a), scalar));
    let step = match scalar {
        Float(16) => (-7.0_f64).exp2(),
        Float(32) => (-13.0_f64).exp2(),
        _ => (-28.0_f64).exp2(),
    };
    let factor = &floats(scalar, &[1.0, 1.0 + step]);
    let addend = &floats(scalar, &[-1.0, -1.0 - 2.0 * step]);
    let source = "precise $T p = a * b + c; r = p;";
    k.add(op(source, [factor, factor, addend]).floats(move |[a, b, c]| round(a * b) + c));

    let large = &floats(scalar, &[2.0, 8.0 / FloatLimits::of(scalar).epsilon]);
    let source = "precise $T p = (a + b) - b; r = p;";
    k.add(op(source, [factor, large]).floats(move |[a, b]| round(a + b) - b));
}
