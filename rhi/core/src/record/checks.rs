//! Checks what is bound against what the pipeline needs. Nothing here changes anything.

use super::bound::BoundSet;
use super::resources::SetIndex;
use crate::backend::Run;
use crate::pipeline::{Pipeline, PipelineSet};
use crate::resource::DynamicBuffer;
use rhi_shader::{Error, Result, ensure, error};

/// Gives the set that is bound where the pipeline uses one.
#[inline]
pub(super) fn bound_set(
    pipeline: &Pipeline,
    used: &PipelineSet,
    bound: &BoundSet,
) -> Result<SetIndex> {
    bound.set.ok_or_else(|| no_set(pipeline, used))
}

#[cold]
fn no_set(pipeline: &Pipeline, used: &PipelineSet) -> Error {
    let variable = &used.layout.variables[0];
    error!(
        Binding,
        "{} uses {variable}, and no set is bound there; call `set_shader_resources`",
        pipeline.name()
    )
}

pub(super) fn offset_count(used: &PipelineSet, bound: &BoundSet) -> Result<()> {
    let wanted = used.offset_count;
    let given = bound.offsets.len();
    ensure!(
        wanted == given,
        Binding,
        "set {} takes {wanted} dynamic offsets, and {given} were given",
        used.number
    );
    Ok(())
}

#[inline]
pub(super) fn dynamic_offset(buffer: &DynamicBuffer, offset: u32) -> Result<()> {
    let DynamicBuffer {
        largest_offset,
        alignment,
        ..
    } = *buffer;
    ensure!(
        u64::from(offset) <= largest_offset,
        OutOfRange,
        "dynamic offset {offset} moves its binding past the end of its buffer; the most is {largest_offset}"
    );
    ensure!(
        offset & (alignment - 1) == 0,
        Binding,
        "dynamic offset {offset} is no multiple of this device's alignment of {alignment}"
    );
    Ok(())
}

/// Gives those of the words that the pipeline takes as push constants.
#[inline]
pub(super) fn push_constants(pipeline: &Pipeline, words: Run) -> Result<Run> {
    let needed = u64::from(pipeline.push_constant_size);
    let given = 4 * u64::from(words.len);
    ensure!(
        needed <= given,
        Binding,
        "{} needs {needed} bytes of push constants, and {given} are set; call `set_push_constants` in each pass",
        pipeline.name()
    );
    Ok(Run {
        len: pipeline.push_constant_size / 4,
        ..words
    })
}
