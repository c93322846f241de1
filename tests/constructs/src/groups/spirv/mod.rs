//! The SPIR-V that DXC, Slang, rust-gpu and optimizers write, and glslang does not.

mod control_flow;
mod declarations;
pub mod drawing;
mod invocations;
mod kernel;
mod memory;
mod signedness;
mod tessellation;
mod texels;
mod values;

use crate::cell::Cell;

pub fn cells() -> Vec<Cell> {
    let mut cells = control_flow::cells();
    cells.extend(declarations::cells());
    cells.extend(drawing::cells());
    cells.extend(invocations::cells());
    cells.extend(memory::cells());
    cells.extend(signedness::cells());
    cells.extend(tessellation::cells());
    cells.extend(texels::cells());
    cells.extend(values::cells());
    cells
}
