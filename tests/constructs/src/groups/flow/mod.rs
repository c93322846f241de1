//! Control flow, order of evaluation, atomics and barriers.

mod atomics;
mod barriers;
pub mod kernel;
mod order;
mod programs;

use crate::cell::Cell;

pub fn cells() -> Vec<Cell> {
    let mut cells = programs::cells();
    cells.extend(order::cells());
    cells.extend(atomics::cells());
    cells.extend(barriers::cells());
    cells
}
