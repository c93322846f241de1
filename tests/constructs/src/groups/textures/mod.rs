//! Each operation on textures, with each kind of texture and each option.
//!
//! Every texel of every layer and level has a value of its own, so an option that is dropped reads another value.
//!
//! | File | Job |
//! | --- | --- |
//! | `texture` | The kinds of texture, and their contents |
//! | `form` | The forms of a lookup |
//! | `glsl`, `wgsl` | Their text |
//! | `model` | The inputs of a lookup, and its result on the CPU |
//! | `draw` | Runs lookups, and compares |
//! | `lookups`, `storage` | The cells |

mod buffers;
mod draw;
mod form;
mod glsl;
mod lookups;
mod model;
mod storage;
mod texture;
mod wgsl;

use crate::cell::Cell;

pub fn cells() -> Vec<Cell> {
    let mut cells = lookups::cells();
    cells.extend(storage::cells());
    cells.push(buffers::cell());
    cells
}
