//! Cells.

use crate::cell::Cell;

pub fn cells() -> Vec<Cell> {
    Vec::new()
}
