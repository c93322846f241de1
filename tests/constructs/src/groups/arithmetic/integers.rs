//! The operators and functions of integers.

use super::kernel::Kernel;
use super::operation::op;
use super::values::{as_int, edges, ints, width, with_sign};
use rhi_shader::ScalarType::{Int, Uint};

/// A quotient, unless the division is by zero or overflows a signed integer of `width` bits.
pub fn quotient(a: i128, b: i128, width: u32) -> Option<i128> {
    let overflows = b == -1 && a == -(1 << (width - 1));
    a.checked_div(b).filter(|_| !overflows)
}

/// A remainder. GLSL and Vulkan define none for negative operands.
pub fn remainder(a: i128, b: i128) -> Option<i128> {
    (a >= 0 && b > 0).then(|| a % b)
}

pub fn operators(k: &mut Kernel) {
    let x = &edges(k.scalar);
    let width = width(k.scalar);
    k.add(op("a + b", [x, x]).ints(|[a, b]| a + b));
    k.add(op("a - b", [x, x]).ints(|[a, b]| a - b));
    k.add(op("a * b", [x, x]).ints(|[a, b]| a.wrapping_mul(b)));
    k.add(op("a & b", [x, x]).ints(|[a, b]| a & b));
    k.add(op("a | b", [x, x]).ints(|[a, b]| a | b));
    k.add(op("a ^ b", [x, x]).ints(|[a, b]| a ^ b));
    k.add(op("~a", [x]).ints(|[a]| !a));
    k.add(
        op("a * b - b", [x, &x.scalar()])
            .lens(3..=3)
            .ints(|[a, b]| a.wrapping_mul(b).wrapping_sub(b)),
    );
    k.add(
        op("a++; a++; a--; a *= b; r = a;", [x, x])
            .once()
            .ints(|[a, b]| (a + 1).wrapping_mul(b)),
    );
    // A sum has to wrap before it is shifted.
    let halved_sum = k.language.pick("(a + b) >> 1", "(a + b) >> 1u");
    let is_signed = matches!(k.scalar, Int(_));
    k.add(
        op(halved_sum, [x, x])
            .once()
            .ints(move |[a, b]| with_sign(a + b, width, is_signed) >> 1),
    );
    if is_signed || !k.is_wgsl() {
        k.add(op("-a", [x]).ints(|[a]| -a));
    }

    let bits = i128::from(width);
    if k.is_wgsl() {
        // WGSL defines every division, and takes the count of a shift modulo the width.
        k.add(op("a / b", [x, x]).ints(move |[a, b]| quotient(a, b, width).unwrap_or(a)));
        k.add(op("a % b", [x, x]).ints(|[a, b]| a.checked_rem(b).unwrap_or(0)));
        let count = &ints(
            Uint(32),
            &[0, 1, 5, bits - 1, bits, bits + 1, 2 * bits + 3, -1],
        );
        k.add(op("a << b", [x, count]).ints(move |[a, b]| a << (b % bits)));
        k.add(op("a >> b", [x, count]).ints(move |[a, b]| a >> (b % bits)));
        let functions = "fn $Fshift(a: $T, b: u32) -> $T { return a << b; }
            fn $F(a: $T, b: u32) -> $T { return $Fshift(a, b) + 1; }";
        let in_calls = op("$F(a, b)", [x, count]).once().declaring(functions);
        k.add(in_calls.ints(move |[a, b]| (a << (b % bits)).wrapping_add(1)));
    } else {
        k.add(op("a / b", [x, x]).ints(move |[a, b]| quotient(a, b, width)));
        k.add(op("a % b", [x, x]).ints(|[a, b]| remainder(a, b)));
        let counts = [0, 1, 5, bits / 2, bits - 1];
        let count = &ints(k.scalar, &counts);
        k.add(op("a << b", [x, count]).ints(|[a, b]| a << b));
        k.add(op("a >> b", [x, count]).ints(|[a, b]| a >> b));
        let one_count = &ints(Int(32), &counts).scalar();
        k.add(
            op("a << b", [x, one_count])
                .lens(1..=2)
                .ints(|[a, b]| a << b),
        );
        let word_count = &ints(Uint(32), &counts);
        k.add(
            op("a >> b", [x, word_count])
                .lens(2..=2)
                .ints(|[a, b]| a >> b),
        );
        k.add(
            op("a >> b", [x, one_count])
                .lens(1..=2)
                .ints(|[a, b]| a >> b),
        );
    }
}

pub fn common(k: &mut Kernel) {
    let x = &edges(k.scalar);
    let is_wgsl = k.is_wgsl();
    let is_signed = matches!(k.scalar, Int(_));
    let clamp =
        move |[a, low, high]: [i128; 3]| (is_wgsl || low <= high).then(|| a.max(low).min(high));
    k.add(op("min(a, b)", [x, x]).ints(|[a, b]| a.min(b)));
    k.add(op("max(a, b)", [x, x]).ints(|[a, b]| a.max(b)));
    k.add(op("clamp(a, b, c)", [x, x, x]).ints(clamp));
    if is_signed {
        k.add(op("sign(a)", [x]).ints(|[a]| a.signum()));
    }
    if is_signed || is_wgsl {
        k.add(op("abs(a)", [x]).ints(|[a]| a.abs()));
    }
    if is_wgsl {
        k.add(
            op("dot(a, b)", [x, x])
                .vectors()
                .gives_shape(1, 1)
                .whole(|[a, b]| {
                    let products =
                        std::iter::zip(a, b).map(|(&a, &b)| as_int(a).wrapping_mul(as_int(b)));
                    vec![products.fold(0, i128::wrapping_add)]
                }),
        );
    } else {
        let one = &x.scalar();
        k.add(
            op("min(a, b)", [x, one])
                .lens(2..=2)
                .ints(|[a, b]| a.min(b)),
        );
        k.add(
            op("max(a, b)", [x, one])
                .lens(3..=3)
                .ints(|[a, b]| a.max(b)),
        );
        k.add(op("clamp(a, b, c)", [x, one, one]).lens(4..=4).ints(clamp));
    }
}

/// The position of the highest bit that differs from the sign, or -1.
pub fn highest_bit(a: i128) -> i128 {
    let magnitude = if a < 0 { !a } else { a };
    magnitude.checked_ilog2().map_or(-1, i128::from)
}

pub fn lowest_bit(a: i128) -> i128 {
    if a == 0 {
        -1
    } else {
        a.trailing_zeros().into()
    }
}

/// The field of a word that starts at `offset`. What lies beyond the word is cut off.
pub fn extract_field(word: i128, offset: i128, count: i128, is_signed: bool) -> i128 {
    let count = count.min(32 - offset);
    if count <= 0 {
        return 0;
    }
    with_sign(word >> offset, count as u32, is_signed)
}

pub fn bits(k: &mut Kernel) {
    let x = &edges(k.scalar);
    let language = k.language;
    let is_wgsl = k.is_wgsl();
    let is_signed = matches!(k.scalar, Int(_));
    let count_type = language.pick(Int(32), k.scalar);
    let counting = |glsl, wgsl| op(language.pick(glsl, wgsl), [x]).gives(count_type);
    k.add(
        counting("bitCount(a)", "countOneBits(a)").ints(|[a]| i128::from((a as u32).count_ones())),
    );
    k.add(counting("findLSB(a)", "firstTrailingBit(a)").ints(|[a]| lowest_bit(a)));
    k.add(counting("findMSB(a)", "firstLeadingBit(a)").ints(|[a]| highest_bit(a)));
    let reverse = language.pick("bitfieldReverse(a)", "reverseBits(a)");
    k.add(op(reverse, [x]).ints(|[a]| i128::from((a as u32).reverse_bits())));
    if is_wgsl {
        k.add(op("countLeadingZeros(a)", [x]).ints(|[a]| i128::from((a as u32).leading_zeros())));
        k.add(op("countTrailingZeros(a)", [x]).ints(|[a]| i128::from((a as u32).trailing_zeros())));
    }

    // Only WGSL defines a field that runs past the word.
    let position_type = language.pick(Int(32), Uint(32));
    let position = &ints(position_type, &[0, 1, 7, 16, 31, 32, 40]).scalar();
    let is_defined = move |offset, count| is_wgsl || offset + count <= 32;
    let extract = language.pick("bitfieldExtract(a, b, c)", "extractBits(a, b, c)");
    k.add(
        op(extract, [x, position, position]).ints(move |[a, offset, count]| {
            is_defined(offset, count).then(|| extract_field(a, offset, count, is_signed))
        }),
    );
    let insert = language.pick("bitfieldInsert(a, b, c, d)", "insertBits(a, b, c, d)");
    k.add(
        op(insert, [x, x, position, position]).ints(move |[a, b, offset, count]| {
            let mask = ((1 << count) - 1) << offset;
            is_defined(offset, count).then_some((a & !mask) | ((b << offset) & mask))
        }),
    );
}

pub fn carries(k: &mut Kernel) {
    let x = &edges(Uint(32));
    k.add(op("$T e; r = uaddCarry(a, b, e);", [x, x]).ints(|[a, b]| a + b));
    k.add(op("uaddCarry(a, b, r);", [x, x]).ints(|[a, b]| (a + b) >> 32));
    k.add(op("$T e; r = usubBorrow(a, b, e);", [x, x]).ints(|[a, b]| a - b));
    k.add(op("usubBorrow(a, b, r);", [x, x]).ints(|[a, b]| a < b));
    for (function, x) in [("umulExtended", x), ("imulExtended", &edges(Int(32)))] {
        k.add(op(format!("$T e; {function}(a, b, e, r);"), [x, x]).ints(|[a, b]| a * b));
        k.add(op(format!("$T e; {function}(a, b, r, e);"), [x, x]).ints(|[a, b]| (a * b) >> 32));
    }
}
