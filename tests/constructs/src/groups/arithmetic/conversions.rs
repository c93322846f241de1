//! Conversions between types, bit casts, and packing.

use super::kernel::Kernel;
use super::operation::Precision::{Rounded, Ulps};
use super::operation::{Operand, op};
use super::values::{
    FloatLimits, as_float, as_int, convert, edges, floats, ints, width, with_sign,
};
use rhi_shader::Scalar;
use rhi_shader::ScalarType::{self, Bool, Float, Int, Uint};
use std::ops::RangeInclusive;

fn range(integer: ScalarType) -> RangeInclusive<i128> {
    let count = 1 << width(integer);
    match integer {
        Int(_) => -count / 2..=count / 2 - 1,
        _ => 0..=count - 1,
    }
}

/// Truncates a float to an integer. Out of range, GLSL has no result, and WGSL the nearest that both types have.
fn truncate(a: f64, from: ScalarType, to: ScalarType, clamps: bool) -> Option<i128> {
    let range = range(to);
    let whole = a as i128;
    let is_negative_unsigned = a < 0.0 && *range.start() == 0;
    if range.contains(&whole) && !is_negative_unsigned {
        return Some(whole);
    }
    let limit = *range.end() + 1;
    let last_step = (limit as f64 * FloatLimits::of(from).epsilon / 2.0).max(1.0);
    clamps.then(|| whole.clamp(*range.start(), limit - last_step as i128))
}

/// Converts to and from the types that need no feature.
pub fn with_words(k: &mut Kernel) {
    for partner in [Bool, Int(32), Uint(32), Float(32)] {
        if partner != k.scalar {
            add_conversion(k, k.scalar, partner);
        }
        // Between two of these, the partner's own cell has the way back.
        if width(k.scalar) != 32 {
            add_conversion(k, partner, k.scalar);
        }
    }
}

pub fn with_shorts(k: &mut Kernel) {
    add_both_ways(k, &[Int(16), Uint(16)]);
}

pub fn with_longs(k: &mut Kernel) {
    add_both_ways(k, &[Int(64), Uint(64)]);
}

pub fn with_halves(k: &mut Kernel) {
    add_both_ways(k, &[Float(16)]);
}

pub fn with_doubles(k: &mut Kernel) {
    add_both_ways(k, &[Float(64)]);
}

fn add_both_ways(k: &mut Kernel, partners: &[ScalarType]) {
    let own = k.scalar;
    for &partner in partners.iter().filter(|&&partner| partner != own) {
        add_conversion(k, own, partner);
        add_conversion(k, partner, own);
    }
}

fn add_conversion(k: &mut Kernel, from: ScalarType, to: ScalarType) {
    let clamps = k.is_wgsl();
    let model = move |[a]: [Scalar; 1]| match (a, to) {
        (Scalar::Float(a), Int(_) | Uint(_)) => truncate(a, from, to, clamps).map(Scalar::Int),
        _ => Some(a),
    };
    let source = match from {
        Float(_) => {
            let max = FloatLimits::of(from).max;
            let large = 3e9_f64.min(max);
            floats(
                from,
                &[
                    0.0, -0.0, 0.75, -0.75, 2.5, -127.9, 200.1, 32_000.0, large, max, -max,
                ],
            )
        }
        _ => edges(from),
    };
    // Scalars and vectors take different paths through a translator, but all lengths the same one.
    for len in [1, 2 + width(to) as usize / 16 % 3] {
        k.add(
            op("$R(a)", [&source])
                .lens(len..=len)
                .gives(to)
                .within(Rounded)
                .each(model),
        );
    }
}

/// Between floats and the integers of their width.
pub fn bit_casts(k: &mut Kernel) {
    let float = k.scalar;
    let width = width(float);
    let x = &edges(float);
    let bits_of = move |a: Scalar| i128::from(a.to_bits(float).expect("it is a float"));
    let from_bits = move |[a]: [i128; 1]| Scalar::from_bits(a as u64, float);
    let patterns: Vec<i128> = x.values.iter().copied().map(bits_of).collect();

    // WGSL has no integers of 16 bits, so its halves go two to a word.
    if k.is_wgsl() && width == 16 {
        let pair = op("bitcast<u32>(a)", [&x.shaped(1, 2)])
            .once()
            .gives(Uint(32))
            .gives_shape(1, 1);
        k.add(pair.whole(move |[a]| vec![bits_of(a[0]) | bits_of(a[1]) << 16]));
        let words = &ints(Int(32), &[0x3C00_C100, 0xFBFF_0400, 0]).shaped(1, 2);
        k.add(
            op("bitcast<$R>(a)", [words])
                .once()
                .gives(float)
                .gives_shape(1, 4)
                .whole(move |[a]| {
                    let halves = a
                        .iter()
                        .flat_map(|&word| [as_int(word), as_int(word) >> 16]);
                    Vec::from_iter(halves.map(|half| from_bits([half])))
                }),
        );
        return;
    }

    let (float_name, suffix) = match width {
        16 => ("Float16", "16"),
        32 => ("Float", ""),
        _ => ("Double", "64"),
    };
    for (integer, integer_name) in [(Int(width), "Int"), (Uint(width), "Uint")] {
        let to_integer = format!(
            "{}BitsTo{integer_name}{suffix}(a)",
            float_name.to_lowercase()
        );
        let to_float = format!(
            "{}{suffix}BitsTo{float_name}(a)",
            integer_name.to_lowercase()
        );
        let to_integer = k.language.pick(&to_integer[..], "bitcast<$R>(a)");
        let to_float = k.language.pick(&to_float[..], "bitcast<$R>(a)");
        k.add(
            op(to_integer, [x])
                .gives(integer)
                .each(move |[a]| bits_of(a)),
        );
        k.add(
            op(to_float, [&ints(integer, &patterns)])
                .gives(float)
                .ints(from_bits),
        );
    }
    if k.is_wgsl() {
        k.add(
            op("bitcast<$R>(a)", [&edges(Int(width))])
                .gives(Uint(width))
                .ints(|[a]| a),
        );
    } else if width == 16 {
        let pair = op("packFloat2x16(a)", [&x.shaped(1, 2)])
            .once()
            .gives(Uint(32))
            .gives_shape(1, 1);
        k.add(pair.whole(move |[a]| vec![bits_of(a[0]) | bits_of(a[1]) << 16]));
    }
}

/// Puts fields of `width` bits side by side, with the first lowest.
fn join(fields: impl DoubleEndedIterator<Item = i128>, width: u32) -> i128 {
    fields.rfold(0, |joined, field| {
        joined << width | with_sign(field, width, false)
    })
}

fn split(joined: Scalar, width: u32, count: usize) -> impl Iterator<Item = i128> {
    (0..count as u32).map(move |field| as_int(joined) >> (field * width))
}

/// Between a vector of integers and one wider integer.
pub fn regrouping(k: &mut Kernel) {
    let narrow = width(k.scalar);
    for count in [2, 4] {
        let wide = narrow * count as u32;
        if wide > 64 {
            continue;
        }
        for (field, whole) in [(Int(narrow), Int(wide)), (Uint(narrow), Uint(wide))] {
            let pack = op(format!("pack{wide}(a)"), [&edges(field).shaped(1, count)])
                .once()
                .gives(whole);
            k.add(
                pack.gives_shape(1, 1)
                    .whole(move |[a]| vec![join(a.iter().copied().map(as_int), narrow)]),
            );
            let unpack = op(format!("unpack{narrow}(a)"), [&edges(whole)])
                .once()
                .gives(field);
            k.add(
                unpack
                    .gives_shape(1, count)
                    .whole(move |[a]| Vec::from_iter(split(a[0], narrow, count))),
            );
        }
    }
}

/// Floats that are exact in 16 bits.
fn halves() -> Operand {
    floats(
        Float(32),
        &[
            0.0,
            -0.0,
            1.0,
            -2.5,
            0.099_975_585_937_5,
            65504.0,
            -1.0 / 16384.0,
        ],
    )
}

pub fn packing(k: &mut Kernel) {
    for count in [2, 4] {
        add_normalized(k, count, false);
        add_normalized(k, count, true);
    }
    let bits_of = |a: &Scalar| i128::from(a.to_bits(Float(16)).expect("it is a float"));
    let pack = op(
        k.language.pick("packHalf2x16(a)", "pack2x16float(a)"),
        [&halves().shaped(1, 2)],
    );
    k.add(
        pack.once()
            .gives(Uint(32))
            .gives_shape(1, 1)
            .whole(move |[a]| vec![join(a.iter().map(bits_of), 16)]),
    );
    let words = &ints(Uint(32), &[0, 0x3C00_C100, 0xFBFF_0400, 0x2E66_8000]);
    let unpack = op(
        k.language.pick("unpackHalf2x16(a)", "unpack2x16float(a)"),
        [words],
    );
    k.add(
        unpack
            .once()
            .gives(Float(32))
            .gives_shape(1, 2)
            .whole(|[a]| {
                Vec::from_iter(
                    split(a[0], 16, 2).map(|bits| Scalar::from_bits(bits as u64, Float(16))),
                )
            }),
    );
    if k.is_wgsl() {
        k.add(op("quantizeToF16(a)", [&roundable()]).each(|[a]| convert(a, Float(16))));
    }
}

/// Floats that round to the same 16-bit float, whether to the nearest or toward zero.
pub fn roundable() -> Operand {
    floats(
        Float(32),
        &[
            0.0,
            -0.0,
            1.0,
            1.000_1,
            -2.500_3,
            0.1,
            2048.5,
            65504.0,
            -1.0 / 16384.0,
        ],
    )
}

/// Packs and unpacks `count` normalized fields.
fn add_normalized(k: &mut Kernel, count: usize, is_signed: bool) {
    let width = 32 / count as u32;
    let least = if is_signed { -1.0 } else { 0.0 };
    let steps = *range(if is_signed { Int(width) } else { Uint(width) }).end() as f64;
    let glsl_name = format!("{}norm{count}x{width}", if is_signed { "S" } else { "U" });
    let wgsl_name = format!("{count}x{width}{}norm", if is_signed { "s" } else { "u" });
    let name = k.language.pick(glsl_name, wgsl_name);

    // None of these is close to a tie.
    let values = &floats(
        Float(32),
        &[0.0, -0.0, 1.0, -1.0, 0.25, -0.75, 0.2, 1.5, -100.0],
    )
    .shaped(1, count);
    let pack = op(format!("pack{name}(a)"), [values])
        .once()
        .gives(Uint(32))
        .gives_shape(1, 1);
    k.add(pack.whole(move |[a]| {
        let field = |&a: &Scalar| (as_float(a).clamp(least, 1.0) * steps).round() as i128;
        vec![join(a.iter().map(field), width)]
    }));
    let unpack = op(format!("unpack{name}(a)"), [&edges(Uint(32))])
        .once()
        .gives(Float(32));
    k.add(
        unpack
            .gives_shape(1, count)
            .within(Ulps(3.0))
            .whole(move |[a]| {
                let value = |field| (with_sign(field, width, is_signed) as f64 / steps).max(-1.0);
                Vec::from_iter(split(a[0], width, count).map(value))
            }),
    );
}
