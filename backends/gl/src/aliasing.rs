//! Changes a compute shader's GLSL for a dispatch whose storage bindings overlap.

use crate::functions::Functions;
use crate::source::rewrite_lines;
use rhi_core::backend::{BindingType, StageSpec};
use rhi_core::{Result, ensure};

/// Fails if the text may have loads out of order, which only the first release's can.
pub(crate) fn check_load_order(
    text: &str,
    resource_number: usize,
    stage: &StageSpec<'_>,
) -> Result<()> {
    let slot = format!("RHI_slot{resource_number}_");
    let relies_on_restrict = text.lines().any(|line| {
        line.contains(&slot) && line.contains(" restrict ") && !line.contains("/* ordered */")
    });
    ensure!(
        !relies_on_restrict || !stage.specialized.holds_load_across_store(&stage.aliased),
        Unsupported,
        "two storage bindings overlap, and this package's GLSL relies on `restrict`; \
         bake the shader again with this release, or use bindings that do not overlap"
    );
    Ok(())
}

/// Keeps a compiler from assuming that no other binding changes a resource's memory.
pub(crate) fn allow(gl: &Functions, text: &str, resource_number: usize, ty: BindingType) -> String {
    let slot = format!("RHI_slot{resource_number}_");
    let instance = format!("RHI_instance{resource_number}_");
    rewrite_lines(text, |line| {
        if line.contains(&slot) {
            return Some(drop_promises(gl, line, ty));
        }
        // Mesa moves a load to the only use of its value, even past a store to another block. It
        // moves nothing past a loop, and this one compiles to nothing.
        let is_store = line.trim_start().starts_with(&instance) && line.ends_with(';');
        is_store.then(|| format!("{line} do {{}} while (false);"))
    })
}

/// A `readonly` resource may be read through a cache that stores do not reach, so that goes too.
fn drop_promises(gl: &Functions, declaration: &str, ty: BindingType) -> String {
    let declaration = declaration.replace(" restrict ", " ");
    if gl.is_es && !can_be_read_write_on_es(ty) {
        return declaration;
    }
    declaration.replace(" readonly ", " ")
}

/// ES wants an image of any other format to be `readonly` or `writeonly`.
fn can_be_read_write_on_es(ty: BindingType) -> bool {
    match ty {
        BindingType::StorageTexture(image) => {
            matches!(image.format_qualifier, Some("r32f" | "r32i" | "r32ui"))
        }
        _ => true,
    }
}
