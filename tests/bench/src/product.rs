//! The matrix product of the `matrix_product` sample, at a size that keeps a GPU busy.

use half::f16;

/// Products in a frame. Each waits for the one before.
pub const PRODUCTS: usize = 20;

/// The side of the square matrices.
pub fn side() -> usize {
    crate::setting("PEERS_MATRIX_SIDE", 4096)
}

fn element(index: usize) -> f32 {
    (index % 7) as f32 - 3.0
}

/// The halves of both factors, which are the same matrix.
pub fn factor() -> Vec<u16> {
    let halves = (0..side() * side()).map(|index| f16::from_f32(element(index)).to_bits());
    halves.collect()
}

/// Checks some elements of the product.
pub fn check(product: &[f32]) {
    let side = side();
    for index in (0..side * side).step_by(40_009) {
        let (row, column) = (index / side, index % side);
        let terms =
            (0..side).map(|term| element(row * side + term) * element(term * side + column));
        assert_eq!(product[index], terms.sum::<f32>(), "a product is wrong");
    }
}
