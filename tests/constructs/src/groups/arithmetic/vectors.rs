//! Comparisons, logic, and the ways to build, pick from and change a vector.

use super::kernel::Kernel;
use super::operation::op;
use super::values::{as_int, edges, ints};
use rhi_shader::Scalar;
use rhi_shader::ScalarType::{Bool, Int, Uint};
use std::cmp::Ordering;

/// A comparison, by its operator and by GLSL's function for vectors.
pub struct Comparison {
    operator: &'static str,
    function: &'static str,
    pub holds: fn(Ordering) -> bool,
}

/// In the order of SPIR-V's opcodes.
pub const COMPARISONS: [Comparison; 6] = [
    Comparison {
        operator: "==",
        function: "equal",
        holds: Ordering::is_eq,
    },
    Comparison {
        operator: "!=",
        function: "notEqual",
        holds: Ordering::is_ne,
    },
    Comparison {
        operator: "<",
        function: "lessThan",
        holds: Ordering::is_lt,
    },
    Comparison {
        operator: ">",
        function: "greaterThan",
        holds: Ordering::is_gt,
    },
    Comparison {
        operator: "<=",
        function: "lessThanEqual",
        holds: Ordering::is_le,
    },
    Comparison {
        operator: ">=",
        function: "greaterThanEqual",
        holds: Ordering::is_ge,
    },
];

fn order(a: Scalar, b: Scalar) -> Option<Ordering> {
    match (a, b) {
        (Scalar::Float(a), Scalar::Float(b)) => a.partial_cmp(&b),
        _ => Some(as_int(a).cmp(&as_int(b))),
    }
}

fn add_comparisons(k: &mut Kernel, comparisons: &[Comparison]) {
    let x = &edges(k.scalar);
    for &Comparison {
        operator,
        function,
        holds,
    } in comparisons
    {
        let model = move |[a, b]: [Scalar; 2]| order(a, b).map(holds);
        let by_operator = op(format!("(a {operator} b)"), [x, x]).gives(Bool);
        if k.is_wgsl() {
            k.add(by_operator.each(model));
        } else {
            k.add(by_operator.once().each(model));
            k.add(
                op(format!("{function}(a, b)"), [x, x])
                    .vectors()
                    .gives(Bool)
                    .each(model),
            );
        }
    }
    if !k.is_wgsl() {
        let bit = &ints(k.scalar, &[0, 1]);
        let of_whole = |source| {
            op(source, [bit, bit])
                .vectors()
                .gives(Bool)
                .gives_shape(1, 1)
        };
        k.add(of_whole("a == b").whole(|[a, b]| vec![a == b]));
        k.add(of_whole("a != b").whole(|[a, b]| vec![a != b]));
    }
}

pub fn relational(k: &mut Kernel) {
    add_comparisons(k, &COMPARISONS);
}

pub fn logic(k: &mut Kernel) {
    let x = &edges(Bool);
    add_comparisons(k, &COMPARISONS[..2]);
    k.add(op("a && b", [x, x]).once().ints(|[a, b]| a & b));
    k.add(op("a || b", [x, x]).once().ints(|[a, b]| a | b));
    let lens = k.language.pick(2..=4, 1..=4);
    let reduction = |source| op(source, [x]).lens(lens.clone()).gives_shape(1, 1);
    k.add(reduction("any(a)").whole(|[a]| vec![a.contains(&Scalar::Bool(true))]));
    k.add(reduction("all(a)").whole(|[a]| vec![!a.contains(&Scalar::Bool(false))]));
    if k.is_wgsl() {
        k.add(op("!a", [x]).ints(|[a]| a == 0));
        k.add(op("a & b", [x, x]).ints(|[a, b]| a & b));
        k.add(op("a | b", [x, x]).ints(|[a, b]| a | b));
    } else {
        k.add(op("!a", [x]).once().ints(|[a]| a == 0));
        k.add(op("not(a)", [x]).vectors().ints(|[a]| a == 0));
        k.add(op("a ^^ b", [x, x]).once().ints(|[a, b]| a ^ b));
    }
}

/// A vector with one component changed.
pub fn replaced(vector: &[Scalar], position: Scalar, value: Scalar) -> Vec<Scalar> {
    let mut result = vector.to_vec();
    result[as_int(position) as usize] = value;
    result
}

pub fn components(k: &mut Kernel) {
    let x = &edges(k.scalar);
    let one = &x.scalar();
    let two = &x.shaped(1, 2);
    let three = &x.shaped(1, 3);
    let four = &x.shaped(1, 4);
    let truth = &edges(Bool);
    let choose = |[a, b, c]: [Scalar; 3]| if c == Scalar::Bool(true) { b } else { a };
    k.add(
        op(
            k.language.pick("mix(a, b, c)", "select(a, b, c)"),
            [x, x, truth],
        )
        .each(choose),
    );
    k.add(
        op(
            k.language.pick("c ? b : a", "select(a, b, c)"),
            [x, x, &truth.scalar()],
        )
        .each(choose),
    );

    k.add(
        op("$R(a)", [one])
            .lens(3..=3)
            .gives_any_len()
            .whole(|[a]| a.repeat(3)),
    );
    k.add(
        op("$R(b, a, c)", [two, one, one])
            .once()
            .gives_shape(1, 4)
            .whole(|[a, b, c]| [b, a, c].concat()),
    );
    k.add(
        op("$R(a, b)", [three, one])
            .once()
            .gives_shape(1, 4)
            .whole(|[a, b]| [a, b].concat()),
    );
    k.add(
        op("a.wzyx", [four])
            .once()
            .whole(|[a]| vec![a[3], a[2], a[1], a[0]]),
    );
    k.add(
        op("a.ggr", [two])
            .once()
            .gives_shape(1, 3)
            .whole(|[a]| vec![a[1], a[1], a[0]]),
    );
    k.add(
        op("a.zyx.xz", [three])
            .once()
            .gives_shape(1, 2)
            .whole(|[a]| vec![a[2], a[0]]),
    );
    if !k.is_wgsl() {
        k.add(
            op("r = a; r.wy = b;", [four, two])
                .once()
                .whole(|[a, b]| vec![a[0], b[1], a[2], b[0]]),
        );
        k.add(
            op("$R(a)", [four])
                .once()
                .gives_shape(1, 2)
                .whole(|[a]| a[..2].to_vec()),
        );
    }

    for (len, index_type) in [(2, Uint(32)), (3, Int(32)), (4, Uint(32))] {
        let index = &ints(index_type, &[0, 1, 2, 3][..len]).scalar();
        let pick = |source| op(source, [x, index]).lens(len..=len).gives_shape(1, 1);
        let picked = |[a, b]: [&[Scalar]; 2]| vec![a[as_int(b[0]) as usize]];
        k.add(pick("a[b]").whole(picked));
        // This indexes a value, where the one above indexes a variable.
        let of_value = k
            .language
            .pick("mix(a, a, bvec$N(b == 0))[b]", "let v = a; r = v[b];");
        k.add(pick(of_value).whole(picked));
        let store = op("r = a; r[b] = c;", [x, index, one]).lens(len..=len);
        k.add(store.whole(|[a, b, c]| replaced(a, b[0], c[0])));
    }
}
