//! Constants as operands, which translators treat apart from values that are computed.

use super::kernel::Kernel;
use super::operation::op;
use super::values::{as_int, edges, ints, width};
use rhi_shader::Scalar;
use rhi_shader::ScalarType::{Bool, Float, Int, Uint};

pub fn literals(k: &mut Kernel) {
    let x = &edges(k.scalar);
    let literal = |value: &Scalar| match *value {
        Scalar::Float(float) => format!("$S({float:e}lf)"),
        _ => format!("$S({:#x}ul)", as_int(*value) as u64),
    };
    let literals: Vec<String> = x.values.iter().map(literal).collect();
    let table = format!("const $S $F[] = $S[]({});", literals.join(", "));
    let index = &ints(Uint(32), &Vec::from_iter(0..literals.len() as i128));
    let values = x.values.clone();
    k.add(
        op("$F[b]", [x, index])
            .once()
            .declaring(table)
            .ints(move |[_, b]| values[b as usize]),
    );
    let bit = &ints(k.scalar, &[0, 1]);
    k.add(op("a * $T(3) + $S(-2)", [bit]).ints(|[a]| a * 3 - 2));

    if let Float(_) = k.scalar {
        let choice = &edges(Bool);
        let special = |test: &str, value: &str| {
            op(format!("{test}(mix(a, $T({value}), b))"), [bit, choice])
                .lens(1..=2)
                .gives(Bool)
        };
        k.add(special("isinf", "1.0 / 0.0").ints(|[_, b]| b));
        k.add(special("isnan", "0.0 / 0.0").ints(|[_, b]| b));
        k.add(
            op("max(a, $T(-1.0 / 0.0))", [x])
                .lens(1..=2)
                .floats(|[a]| a),
        );
    }
}

/// Operations that would be undefined with the default of a specialization constant, in branches that it skips.
pub fn dead_code(k: &mut Kernel) {
    let x = &edges(k.scalar);
    let too_far = width(k.scalar) + 8;
    let sources = [
        "r = a / $F;".into(),
        "r = a % $F;".into(),
        "r = a / $T($F);".into(),
        format!("r = a << ($F + $S({too_far}));"),
        format!("r = a >> ($F + $S({too_far}));"),
        "r = a + $S(64) / $F;".into(),
        "r = a + $S(64) % $F * $S(2);".into(),
        "$T t[2] = $T[](a, -a); r = t[int($F) + 2];".into(),
        "$T t[2] = $T[](a, -a); r = t[int($F) - 1];".into(),
        "$T t[int($F) + 1]; t[3] = a; r = t[3];".into(),
    ];
    for (number, source) in sources.iter().enumerate() {
        for len in [1, 3] {
            let id = 4 * number + len;
            let guarded = op(
                format!("if ($F != $S(0)) {{ {source} }} else {{ r = ~a; }}"),
                [x],
            );
            let constant = format!("layout(constant_id = {id}) const $S $F = $S(0);");
            k.add(guarded.lens(len..=len).declaring(constant).ints(|[a]| !a));
        }
    }
    // Specialization leaves arithmetic on whole vectors unfolded.
    let vector = "layout(constant_id = 100) const int $F = 5; const ivec2 $Fs = ivec2($F, 2) * ivec2(3, $F);";
    let sum = op("a + $Fs", [&ints(Int(32), &[0, 1])])
        .lens(2..=2)
        .declaring(vector);
    k.add(sum.whole(|[a]| vec![as_int(a[0]) + 15, as_int(a[1]) + 10]));
}
