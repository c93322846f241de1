//! What passes between stages, the built-in variables, and what only fragment shaders can do.

mod attachments;
mod attributes;
mod compute;
mod fragment;
mod geometry;
mod multisampling;
mod scene;
mod shapes;
mod tessellation;
mod text;
mod varyings;
mod vertex;
mod wgsl;

use crate::cell::Cell;

pub fn cells() -> Vec<Cell> {
    let mut cells = varyings::cells();
    cells.extend(attributes::cells());
    cells.extend(attachments::cells());
    cells.extend(vertex::cells());
    cells.extend(tessellation::cells());
    cells.extend(geometry::cells());
    cells.extend(fragment::cells());
    cells.extend(multisampling::cells());
    cells.extend(compute::cells());
    cells.extend(wgsl::cells());
    cells
}
