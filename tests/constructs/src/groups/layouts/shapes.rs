//! The members of the blocks that are tested.

use super::types::{Member, Type};
use rhi_shader::ScalarType::{self, Bool, Float, Int, Uint};

pub struct Shape {
    pub name: &'static str,
    pub members: Vec<Member>,
}

fn shape<M: Into<Member>>(name: &'static str, members: impl IntoIterator<Item = M>) -> Shape {
    let members = members.into_iter().map(Into::into).collect();
    Shape { name, members }
}

fn structure<M: Into<Member>>(name: &'static str, members: impl IntoIterator<Item = M>) -> Type {
    let members = members.into_iter().map(Into::into).collect();
    Type::Struct { name, members }
}

fn vector(scalar: ScalarType, len: usize) -> Type {
    Type::Vector { scalar, len }
}

fn floats(len: usize) -> Type {
    vector(Float(32), len)
}

fn matrix(bits: u32, columns: usize, rows: usize) -> Type {
    Type::Matrix {
        scalar: Float(bits),
        columns,
        rows,
    }
}

fn with(ty: Type, qualify: impl FnOnce(&mut Member)) -> Member {
    let mut member = ty.into();
    qualify(&mut member);
    member
}

fn row_major(ty: Type) -> Member {
    with(ty, |member| member.is_row_major = true)
}

fn open(element: Type) -> Member {
    with(element.array(3), |member| member.is_open = true)
}

/// Each shape of matrix, with a scalar to move some of them.
fn every_matrix() -> Vec<Type> {
    let mut types = Vec::new();
    for columns in 2..=4 {
        types.extend((2..=4).map(|rows| matrix(32, columns, rows)));
    }
    types.insert(3, floats(1));
    types
}

fn matrices_in_composites() -> Vec<Type> {
    let inner = structure("Inner", [floats(1), matrix(32, 2, 3), matrix(32, 2, 2)]);
    vec![matrix(32, 3, 2).array(2), floats(1), inner.array(2)]
}

/// Vectors of each length, next to each other in ways that leave gaps and that do not.
fn vectors_of(scalars: &[ScalarType]) -> Vec<Type> {
    let lengths = [1, 2, 3, 1, 3, 4, 1];
    let pairs = scalars.iter().cycle().zip(lengths);
    pairs.map(|(&scalar, len)| vector(scalar, len)).collect()
}

/// Those, and then arrays of scalars and of vectors, around a member of 32 bits.
fn vectors_and_arrays_of(scalars: &[ScalarType]) -> Vec<Type> {
    let mut types = vectors_of(scalars);
    types.push(vector(scalars[0], 1).array(3));
    types.push(floats(1));
    types.push(vector(scalars[0], 3).array(2));
    types
}

fn nested() -> Vec<Type> {
    let single = structure("Single", [floats(1)]);
    let pair = structure("Pair", [floats(3), vector(Int(32), 1)]);
    let outer = structure(
        "Outer",
        [floats(1), single.clone(), floats(2).array(2), floats(3)],
    );
    vec![
        floats(1),
        single.clone(),
        floats(1),
        pair,
        outer.array(2),
        single.array(2),
        floats(2),
    ]
}

/// The shapes that both languages have, in any block.
fn common() -> Vec<Shape> {
    vec![
        shape("vectors", vectors_of(&[Float(32), Int(32), Uint(32)])),
        shape("matrices", every_matrix()),
        // Only the stride of its last member tells the rules apart.
        shape("last_matrix", [floats(4), matrix(32, 2, 2)]),
        shape("last_tall_matrix", [floats(4), matrix(32, 2, 3)]),
        shape("nested_matrices", matrices_in_composites()),
        shape(
            "arrays",
            [
                floats(1).array(4),
                floats(2).array(2),
                floats(1),
                floats(3).array(2),
                vector(Uint(32), 1).array(3).array(2),
                vector(Int(32), 4).array(2),
            ],
        ),
        shape("structures", nested()),
        shape("float16", {
            let mut types = vectors_and_arrays_of(&[Float(16)]);
            types.extend([matrix(16, 2, 2), matrix(16, 2, 3)]);
            types
        }),
        shape("int64", vectors_and_arrays_of(&[Uint(64), Int(64)])),
        shape(
            "open_scalars",
            [floats(3).into(), floats(2).into(), open(floats(1))],
        ),
        shape("open_vectors", [floats(1).into(), open(floats(3))]),
        shape(
            "open_structures",
            [open(structure(
                "Item",
                [floats(2), floats(1), matrix(32, 2, 2)],
            ))],
        ),
    ]
}

pub fn for_glsl() -> Vec<Shape> {
    let mut doubles: Vec<Member> = vectors_of(&[Float(64)])
        .into_iter()
        .map(Into::into)
        .collect();
    doubles.extend([matrix(64, 2, 3).into(), row_major(matrix(64, 3, 2))]);
    let mut shapes = common();
    shapes.extend([
        shape("bools", vectors_and_arrays_of(&[Bool])),
        shape("row_major", every_matrix().into_iter().map(row_major)),
        shape(
            "nested_row_major",
            matrices_in_composites().into_iter().map(row_major),
        ),
        shape(
            "offsets",
            [
                with(floats(1), |member| member.offset = Some(8)),
                with(floats(3), |member| member.offset = Some(32)),
                with(floats(1), |member| member.align = Some(32)),
                with(floats(2).array(2), |member| member.align = Some(16)),
                with(floats(1), |member| member.offset = Some(124)),
            ],
        ),
        shape(
            "offsets_out_of_order",
            [
                with(floats(2), |member| member.offset = Some(24)),
                with(floats(4), |member| member.offset = Some(0)),
                with(floats(1), |member| member.offset = Some(16)),
            ],
        ),
        shape("int16", vectors_and_arrays_of(&[Int(16), Uint(16)])),
        shape("int8", vectors_and_arrays_of(&[Int(8), Uint(8)])),
        shape("float64", doubles),
        shape(
            "odd_halves",
            [
                vector(Uint(16), 1),
                vector(Int(16), 1),
                vector(Float(16), 1),
            ],
        ),
        shape(
            "open_row_major",
            [
                floats(1).into(),
                with(matrix(32, 3, 2).array(3), |member| {
                    member.is_open = true;
                    member.is_row_major = true;
                }),
            ],
        ),
    ]);
    shapes
}

pub fn for_wgsl() -> Vec<Shape> {
    let sized = |ty, size| with(ty, |member| member.size = Some(size));
    let aligned = |ty, align| with(ty, |member| member.align = Some(align));
    let padded = structure("Padded", [sized(floats(1), 16)]);
    let spread = structure("Spread", [floats(1).into(), aligned(floats(2), 32)]);
    let mut shapes = common();
    shapes.extend([
        shape(
            "attributes",
            [
                sized(floats(1), 12),
                floats(1).into(),
                aligned(floats(3), 32),
                aligned(floats(1), 8),
                spread.into(),
                sized(matrix(32, 2, 2), 20),
                floats(1).into(),
            ],
        ),
        shape("padded_end", [floats(4).into(), sized(floats(1), 48)]),
        shape("padded_elements", [padded.array(3), floats(4).array(2)]),
        shape("float16_vectors", vectors_of(&[Float(16)])),
        shape(
            "float16_after_vec3",
            [sized(floats(3), 14), vector(Float(16), 1).into()],
        ),
        shape("int64_vectors", vectors_of(&[Uint(64), Int(64)])),
    ]);
    shapes
}
