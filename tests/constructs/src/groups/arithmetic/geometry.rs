//! The geometric functions, and matrices.

use super::kernel::Kernel;
use super::operation::Precision::{Formula, Ulps};
use super::operation::op;
use super::values::{floats, ints, small};
use rhi_shader::ScalarType::{Float, Uint};
use std::iter::zip;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    zip(a, b).map(|(a, b)| a * b).sum()
}

/// Computes `a * a_weight + b * b_weight`.
fn combine(a: &[f64], a_weight: f64, b: &[f64], b_weight: f64) -> Vec<f64> {
    zip(a, b)
        .map(|(a, b)| a * a_weight + b * b_weight)
        .collect()
}

fn scaled(a: &[f64], factor: f64) -> Vec<f64> {
    a.iter().map(|a| a * factor).collect()
}

/// A root has only the precision of `1 / inversesqrt`, which leaves that of zero open.
fn length(a: &[f64]) -> f64 {
    let square = dot(a, a);
    if square > 0.0 {
        square.sqrt()
    } else {
        f64::NAN
    }
}

fn refract(incident: &[f64], normal: &[f64], ratio: f64) -> Vec<f64> {
    let cosine = dot(incident, normal);
    let square = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
    if square < 0.0 {
        return vec![0.0; incident.len()];
    }
    let root = if square > 0.0 {
        square.sqrt()
    } else {
        f64::NAN
    };
    combine(incident, ratio, normal, -(ratio * cosine + root))
}

pub fn geometric(k: &mut Kernel) {
    let s = &small(k.scalar);
    // WGSL has most of these only for vectors.
    let lens = k.language.pick(1..=4, 2..=4);
    k.add(
        op("dot(a, b)", [s, s])
            .lens(lens.clone())
            .gives_shape(1, 1)
            .whole_floats(|[a, b]| vec![dot(a, b)]),
    );
    k.add(
        op("length(a)", [s])
            .gives_shape(1, 1)
            .within(Ulps(5.0))
            .whole_floats(|[a]| vec![length(a)]),
    );
    let distance = op("distance(a, b)", [s, s])
        .gives_shape(1, 1)
        .within(Ulps(5.0));
    k.add(distance.whole_floats(|[a, b]| vec![length(&combine(a, 1.0, b, -1.0))]));
    let normalize = op("normalize(a)", [s]).lens(lens.clone()).within(Ulps(8.0));
    k.add(normalize.whole_floats(|[a]| scaled(a, 1.0 / length(a))));
    k.add(
        op("cross(a, b)", [s, s])
            .lens(3..=3)
            .whole_floats(|[a, b]| {
                let component = |next: usize, last: usize| a[next] * b[last] - a[last] * b[next];
                vec![component(1, 2), component(2, 0), component(0, 1)]
            }),
    );
    let face = k
        .language
        .pick("faceforward(a, b, c)", "faceForward(a, b, c)");
    k.add(
        op(face, [s, s, s])
            .lens(lens.clone())
            .whole_floats(|[a, b, c]| scaled(a, if dot(b, c) < 0.0 { 1.0 } else { -1.0 })),
    );
    k.add(
        op("reflect(a, b)", [s, s])
            .lens(lens.clone())
            .whole_floats(|[a, b]| combine(a, 1.0, b, -2.0 * dot(a, b))),
    );

    let direction = &floats(k.scalar, &[0.0, 0.5, -0.5]);
    let ratio = &floats(k.scalar, &[0.5, 1.0, 2.0]).scalar();
    let refraction = op("refract(a, b, c)", [direction, direction, ratio])
        .lens(lens)
        .within(Formula(8.0));
    k.add(refraction.whole_floats(|[a, b, ratio]| refract(a, b, ratio[0])));
}

/// Multiplies matrices, where `a` has `inner` columns and `b` as many rows.
fn product(a: &[f64], b: &[f64], inner: usize) -> Vec<f64> {
    let rows = a.len() / inner;
    let mut result = Vec::new();
    for column in b.chunks(inner) {
        for row in 0..rows {
            result.push(
                (0..inner)
                    .map(|step| a[step * rows + row] * column[step])
                    .sum(),
            );
        }
    }
    result
}

fn transpose(a: &[f64], rows: usize) -> Vec<f64> {
    let row = |row| a.iter().skip(row).step_by(rows).copied();
    (0..rows).flat_map(row).collect()
}

pub fn matrices(k: &mut Kernel) {
    for columns in 2..=4 {
        for rows in 2..=4 {
            add_products(k, columns, rows);
        }
    }
    add_componentwise(k, 2, 3);
    add_componentwise(k, 4, 2);
}

fn add_products(k: &mut Kernel, columns: usize, rows: usize) {
    let s = &small(k.scalar);
    let m = &s.shaped(columns, rows);
    let column = &s.shaped(1, rows);
    let row = &s.shaped(1, columns);
    k.add(
        op("a * b", [m, row])
            .once()
            .gives_shape(1, rows)
            .whole_floats(move |[a, b]| product(a, b, columns)),
    );
    k.add(
        op("b * a", [m, column])
            .once()
            .gives_shape(1, columns)
            .whole_floats(move |[a, b]| product(b, a, rows)),
    );
    k.add(
        op("transpose(a)", [m])
            .once()
            .gives_shape(rows, columns)
            .whole_floats(move |[a]| transpose(a, rows)),
    );
    // The right factor has two, three and four columns in turn.
    let outer = 2 + (columns + rows) % 3;
    let times_matrix = op("a * b", [m, &s.shaped(outer, columns)])
        .once()
        .gives_shape(outer, rows);
    k.add(times_matrix.whole_floats(move |[a, b]| product(a, b, columns)));
    if !k.is_wgsl() {
        let outer_product = op("outerProduct(a, b)", [column, row])
            .once()
            .gives_shape(columns, rows);
        k.add(outer_product.whole_floats(|[a, b]| product(a, b, 1)));
    }
}

fn add_componentwise(k: &mut Kernel, columns: usize, rows: usize) {
    let s = &small(k.scalar);
    let m = &s.shaped(columns, rows);
    let one = &s.scalar();
    k.add(op("a + b", [m, m]).once().floats(|[a, b]| a + b));
    k.add(op("a - b", [m, m]).once().floats(|[a, b]| a - b));
    k.add(op("a * b", [m, one]).once().floats(|[a, b]| a * b));
    k.add(op("b * a", [m, one]).once().floats(|[a, b]| a * b));
    let index = &ints(Uint(32), &[0, 1]).scalar();
    k.add(
        op("a[b][c]", [m, index, index])
            .once()
            .gives_shape(1, 1)
            .whole_floats(move |[a, b, c]| vec![a[b[0] as usize * rows + c[0] as usize]]),
    );
    if k.scalar != Float(32) {
        k.add(op("$R(a)", [m]).once().gives(Float(32)).floats(|[a]| a));
    }
    if k.is_wgsl() {
        return;
    }
    k.add(op("-a", [m]).once().floats(|[a]| -a));
    k.add(op("a - b", [m, one]).once().floats(|[a, b]| a - b));
    k.add(
        op("a / b", [m, m])
            .once()
            .within(Ulps(2.5))
            .floats(|[a, b]| a / b),
    );
    k.add(
        op("matrixCompMult(a, b)", [m, m])
            .once()
            .floats(|[a, b]| a * b),
    );
    // A matrix is cut down, or filled out from the identity.
    k.add(
        op("$R(a)", [m])
            .once()
            .gives_shape(3, 3)
            .whole_floats(move |[a]| {
                let element = |column: usize, row: usize| {
                    if column < columns && row < rows {
                        a[column * rows + row]
                    } else {
                        f64::from(column == row)
                    }
                };
                Vec::from_iter((0..9).map(|position| element(position / 3, position % 3)))
            }),
    );
}

/// The determinant of what is left without a column and a row, with the sign of their position.
fn cofactor(a: &[f64], column: usize, row: usize) -> f64 {
    let size = a.len().isqrt();
    let is_kept = |position: &usize| position / size != column && position % size != row;
    let minor: Vec<f64> = (0..a.len())
        .filter(is_kept)
        .map(|position| a[position])
        .collect();
    (-1.0_f64).powi((column + row) as i32) * determinant(&minor)
}

fn determinant(a: &[f64]) -> f64 {
    if a.is_empty() {
        return 1.0;
    }
    (0..a.len().isqrt())
        .map(|row| a[row] * cofactor(a, 0, row))
        .sum()
}

pub fn square_matrices(k: &mut Kernel) {
    for size in 2..=4 {
        let m = &small(k.scalar).shaped(size, size);
        k.add(
            op("determinant(a)", [m])
                .once()
                .gives_shape(1, 1)
                .whole_floats(|[a]| vec![determinant(a)]),
        );
        if !k.is_wgsl() {
            k.add(
                op("inverse(a)", [m])
                    .once()
                    .within(Formula(16.0))
                    .whole_floats(move |[a]| {
                        let element = |position| cofactor(a, position % size, position / size);
                        scaled(
                            &Vec::from_iter((0..a.len()).map(element)),
                            1.0 / determinant(a),
                        )
                    }),
            );
        }
    }
}
