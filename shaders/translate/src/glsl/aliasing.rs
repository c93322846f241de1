//! Changes a compute shader's GLSL for a dispatch whose storage bindings overlap.

use super::text::rewrite_lines;
use super::{PlacedStage, Storage};
use rhi_shader::{Dialect, Result, ensure};

/// Fails if the text may have loads out of order, which only the first release's can.
pub(super) fn check_load_order(
    text: &str,
    resource_number: usize,
    stage: &PlacedStage<'_>,
) -> Result<()> {
    let slot = format!("RHI_slot{resource_number}_");
    let relies_on_restrict = text.lines().any(|line| {
        line.contains(&slot) && line.contains(" restrict ") && !line.contains("/* ordered */")
    });
    ensure!(
        !relies_on_restrict || !stage.specialized.holds_load_across_store(stage.aliased),
        Unsupported,
        "two storage bindings overlap, and this package's GLSL relies on `restrict`; \
         bake the shader again with this release, or use bindings that do not overlap"
    );
    Ok(())
}

/// Keeps a compiler from assuming that no other binding changes a resource's memory.
pub(super) fn allow(dialect: Dialect, text: &str, storage: &Storage) -> String {
    let resource_number = storage.number;
    let slot = format!("RHI_slot{resource_number}_");
    let instance = format!("RHI_instance{resource_number}_");
    rewrite_lines(text, |line| {
        if line.contains(&slot) {
            return Some(drop_promises(dialect, line, storage));
        }
        // Mesa moves a load to the only use of its value, even past a store to another block. It
        // moves nothing past a loop, and this one compiles to nothing.
        let is_store = line.trim_start().starts_with(&instance) && line.ends_with(';');
        is_store.then(|| format!("{line} do {{}} while (false);"))
    })
}

/// A `readonly` resource may be read through a cache that stores do not reach, so that goes too.
fn drop_promises(dialect: Dialect, declaration: &str, storage: &Storage) -> String {
    let declaration = declaration.replace(" restrict ", " ");
    if dialect.es && !can_be_read_write_on_es(storage) {
        return declaration;
    }
    declaration.replace(" readonly ", " ")
}

/// ES wants an image of any other format to be `readonly` or `writeonly`.
fn can_be_read_write_on_es(storage: &Storage) -> bool {
    matches!(storage.format, None | Some("r32f" | "r32i" | "r32ui"))
}
