//! Operators and built-in functions, with each type that they take.
//!
//! A table lists [operations](operation::Operation), each with its source and a model for the CPU. A cell is one table
//! for one language and one type of scalar. Its [kernel](kernel::Kernel) runs every operation on scalars and
//! vectors, with another combination of operands in each invocation.

mod constants;
mod conversions;
mod floats;
mod geometry;
mod instructions;
mod integers;
mod kernel;
mod language;
mod operation;
mod values;
mod vectors;

use crate::cell::Cell;
use kernel::Kernel;
use language::Language;
use rhi_shader::ScalarType::{self, Bool, Float, Int, Uint};

const INTEGERS: &[ScalarType] = &[
    Int(8),
    Uint(8),
    Int(16),
    Uint(16),
    Int(32),
    Uint(32),
    Int(64),
    Uint(64),
];
const SHORTS: &[ScalarType] = &[Int(8), Uint(8), Int(16), Uint(16)];
const LONGS: &[ScalarType] = &[Int(64), Uint(64)];
const WORDS: &[ScalarType] = &[Int(32), Uint(32)];
const FLOATS: &[ScalarType] = &[Float(16), Float(32), Float(64)];
/// Doubles have no transcendental functions.
const NARROW_FLOATS: &[ScalarType] = &[Float(16), Float(32)];

pub fn cells() -> Vec<Cell> {
    let numbers = [INTEGERS, FLOATS].concat();
    let all = [&[Bool], &numbers[..]].concat();

    let mut cells = Vec::new();
    for language in [Language::Glsl, Language::Wgsl] {
        let mut add = |name, scalars: &[ScalarType], table: fn(&mut Kernel)| {
            for &scalar in scalars.iter().filter(|&&scalar| language.has(scalar)) {
                let mut kernel = Kernel::new(language, scalar);
                table(&mut kernel);
                cells.push(kernel.into_cell(name));
            }
        };
        add("operators", INTEGERS, integers::operators);
        add("common", INTEGERS, integers::common);
        add("bits", WORDS, integers::bits);
        add("operators", FLOATS, floats::operators);
        add("common", FLOATS, floats::common);
        add("parts", FLOATS, floats::parts);
        add("exponential", NARROW_FLOATS, floats::exponential);
        add("trigonometric", NARROW_FLOATS, floats::trigonometric);
        add("geometric", FLOATS, geometry::geometric);
        add("matrices", FLOATS, geometry::matrices);
        add("square_matrices", FLOATS, geometry::square_matrices);
        add("relational", &numbers, vectors::relational);
        add("logic", &[Bool], vectors::logic);
        add("vectors", &all, vectors::components);
        add("conversions", &all, conversions::with_words);
        // Each pair of features has a cell of its own, which runs wherever both are present.
        add(
            "short_conversions",
            &[Int(8), Uint(8), Int(16)],
            conversions::with_shorts,
        );
        add(
            "half_conversions",
            &[SHORTS, LONGS, &[Float(64)]].concat(),
            conversions::with_halves,
        );
        add(
            "long_conversions",
            &[SHORTS, &[Int(64)]].concat(),
            conversions::with_longs,
        );
        add(
            "double_conversions",
            &[SHORTS, LONGS].concat(),
            conversions::with_doubles,
        );
        add("bit_casts", FLOATS, conversions::bit_casts);
        add("packing", &[Float(32)], conversions::packing);
        if language == Language::Glsl {
            add("carries", &[Uint(32)], integers::carries);
            add("nan", FLOATS, floats::nan);
            add("precise", FLOATS, floats::precise);
            add(
                "regrouping",
                &[Uint(8), Uint(16), Uint(32)],
                conversions::regrouping,
            );
            add("constants", &numbers, constants::literals);
            add(
                "dead_code",
                &[Int(32), Uint(32), Uint(64)],
                constants::dead_code,
            );
            add("spirv_signs", INTEGERS, instructions::signedness);
            add(
                "spirv_carries",
                &[Uint(16), Uint(64)],
                instructions::carries,
            );
            add("spirv_indices", &[Int(16), Uint(64)], instructions::indices);
            add("spirv_logic", &[Bool], instructions::vector_logic);
            add("spirv_comparisons", FLOATS, instructions::comparisons);
            add("spirv_functions", FLOATS, instructions::float_functions);
        }
    }
    cells
}
