//! The generators of cells.

mod arithmetic;
mod flow;
mod layouts;
mod modern;
mod spirv;
mod stages;
mod subgroups;
mod textures;

use crate::cell::Cell;

pub fn all() -> Vec<Cell> {
    let mut cells = arithmetic::cells();
    cells.extend(flow::cells());
    cells.extend(layouts::cells());
    cells.extend(modern::cells());
    cells.extend(spirv::cells());
    cells.extend(stages::cells());
    cells.extend(subgroups::cells());
    cells.extend(textures::cells());
    cells
}
