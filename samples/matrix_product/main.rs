//! Multiplies two matrices on tensor cores, or with plain arithmetic where the device has none.

mod multiplier;

use half::f16;
use multiplier::Multiplier;
use rhi::{Binding, BufferUsage};

const SIDE: usize = 256;

/// Small whole numbers, so that every sum is exact.
fn random_matrix() -> Vec<f32> {
    Vec::from_iter((0..SIDE * SIDE).map(|_| f32::from(fastrand::i8(-4..=4))))
}

fn main() -> rhi::Result<()> {
    let rhi = rhi::open()?;
    let multiplier = Multiplier::new(&rhi)?;
    let as_halves = |matrix: &[f32]| {
        let halves = matrix.iter().map(|&value| f16::from_f32(value).to_bits());
        rhi.new_buffer_with(BufferUsage::STORAGE, &Vec::from_iter(halves))
    };
    let left = random_matrix();
    let right = random_matrix();
    let product = rhi.new_buffer(BufferUsage::STORAGE, 4 * left.len() as u64)?;
    let matrices = rhi.new_shader_resource_bindings([
        Binding::buffer(0, &as_halves(&left)?),
        Binding::buffer(1, &as_halves(&right)?),
        Binding::buffer(2, &product),
    ])?;

    let mut frame = rhi.begin_offscreen_frame()?;
    multiplier.multiply(&mut frame, &matrices, SIDE as u32)?;
    let product = frame.read_back_buffer::<f32>(&product, ..)?;
    frame.end()?;

    for (index, actual) in product.wait()?.into_iter().enumerate() {
        let (row, column) = (index / SIDE, index % SIDE);
        let terms = (0..SIDE).map(|term| left[row * SIDE + term] * right[term * SIDE + column]);
        assert_eq!(actual, terms.sum::<f32>(), "row {row}, column {column}");
    }
    println!("the product matches the CPU's, by {}", multiplier.method);
    Ok(())
}
