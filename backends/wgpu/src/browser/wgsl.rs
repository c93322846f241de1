//! Writes the WGSL for WebGPU, and mends what naga writes in a way that browsers refuse.
//!
//! wgpu could write it too, but would panic where that fails.

use naga::back::pipeline_constants::process_overrides;
use naga::proc::IndexableLength;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{ArraySize, Module, TypeInner};
use rhi_core::{Error, Result};
use rhi_translate::refused_by_driver;
use rhi_translate::to_naga::WGSL_PRELUDE;
use std::num::NonZeroU32;

/// naga's digits for the largest float. They round to it, but are larger.
const LARGEST_FLOAT: &str = "340282350000000000000000000000000000000f";

pub(super) fn write(module: &Module, has_subgroups: bool) -> Result<String> {
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let info = validator.validate(module).map_err(refuse)?;
    let (mut module, info) =
        process_overrides(module, &info, None, &Default::default()).map_err(refuse)?;
    fix_array_lengths(module.to_mut());
    let text =
        naga::back::wgsl::write_string(&module, &info, naga::back::wgsl::WriterFlags::empty())
            .map_err(refuse)?
            .replace(LARGEST_FLOAT, "0x1.fffffep127f")
            .replace("subgroupBallot()", "subgroupBallot(true)");
    let extensions = if has_subgroups {
        "enable subgroups;\n"
    } else {
        ""
    };
    Ok(format!("{extensions}{WGSL_PRELUDE}{text}"))
}

fn refuse(cause: impl std::fmt::Display) -> Error {
    refused_by_driver("its shaders cannot be written as WGSL", cause)
}

/// naga leaves out the element type of an array whose length is an override.
fn fix_array_lengths(module: &mut Module) {
    let handles = Vec::from_iter(module.types.iter().map(|(handle, _)| handle));
    for handle in handles {
        let mut array = module.types[handle].clone();
        if let TypeInner::Array { size, .. } = &mut array.inner
            && let ArraySize::Pending(_) = size
            && let Ok(IndexableLength::Known(length)) = size.resolve(module.to_ctx())
            && let Some(length) = NonZeroU32::new(length)
        {
            *size = ArraySize::Constant(length);
            // Two types may not become equal.
            array.name = Some(format!("Array{}", handle.index()));
            module.types.replace(handle, array);
        }
    }
}
