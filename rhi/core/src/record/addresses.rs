//! The buffers that a pass says its shaders reach by addresses. They are claimed like bound storage.

use super::Recording;
use super::bound::Changes;
use super::resources::Resources;
use crate::backend::{Command, DeclaredBytes, Run, ShaderAccess, ShaderUse, WorkStage};
use crate::pipeline::Pipeline;
use crate::resource::BufferSlice;
use crate::sync::{Claim, Contents, Interval, ResourceIndex};
use crate::types::BufferUsage;
use rhi_shader::{Result, bail};

#[derive(Clone, Copy)]
pub(super) struct DeclaredRange {
    resource: ResourceIndex,
    range: Interval,
    kind: ShaderUse,
}

/// The declaration that is in force in a pass.
pub(super) struct Declaration {
    /// Some of the segment's declared ranges.
    ranges: Run,
    /// The [epoch](Resources::epoch) in which it last made its claims.
    epoch: Option<u64>,
}

impl Recording {
    pub fn declare_buffers(&mut self, read: &[BufferSlice<'_>], written: &[BufferSlice<'_>]) {
        let checked = read.iter().chain(written).try_for_each(|slice| {
            slice.check(&self.device)?;
            slice.buffer.check_usage(BufferUsage::ADDRESS)
        });
        let bound = &mut self.pass.bound;
        bound.changes = Changes::ALL;
        bound.declaration = None;
        if bound.accept(checked).is_none() {
            return;
        }
        let segment = &mut *self.segment;
        let start = segment.declared.len();
        for (slices, kind) in [
            (read, ShaderUse::StorageRead),
            (written, ShaderUse::StorageWrite),
        ] {
            for slice in slices.iter().filter(|slice| slice.size() > 0) {
                let resource = segment.resources.track_buffer(slice.buffer);
                segment.declared.push(DeclaredRange {
                    resource,
                    range: slice.range(),
                    kind,
                });
                segment.payload.declared.push(DeclaredBytes {
                    start: slice.span(),
                    size: slice.size(),
                    is_written: kind == ShaderUse::StorageWrite,
                });
            }
        }
        bound.declaration = Some(Declaration {
            ranges: Run::between(start, segment.declared.len()),
            epoch: None,
        });
    }
}

/// Claims what has been declared, for a pipeline that uses addresses, and gives the command that says so.
#[cold]
pub(super) fn claim_declared(
    pipeline: &Pipeline,
    stage: WorkStage,
    declaration: &mut Option<Declaration>,
    declared: &[DeclaredRange],
    resources: &mut Resources,
) -> Result<Command> {
    let Some(declaration) = declaration else {
        bail!(
            Binding,
            "{} reaches buffers by their addresses; call `declare_buffers` first",
            pipeline.name()
        );
    };
    // The draws of a pass share their claims.
    if declaration.epoch != Some(resources.epoch()) {
        declaration.epoch = Some(resources.epoch());
        for &DeclaredRange {
            resource,
            range,
            kind,
        } in &declared[declaration.ranges.range()]
        {
            let access = ShaderAccess { stage, kind }.into();
            resources.claim(&Claim {
                resource,
                range,
                access,
                contents: Contents::Needed,
            })?;
        }
    }
    Ok(Command::DeclareBuffers(declaration.ranges))
}
