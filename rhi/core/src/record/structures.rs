//! Builds of acceleration structures. Each is an operation of its own, with its own range of scratch memory.

use super::Recording;
use super::segment::Work;
use crate::backend::{Access, Build, Memory, QueryKind, StructureInput};

use crate::resource::{Blas, BufferSlice, Held, QuerySet, Structure, Tlas, TlasInstance};
use crate::sync::Contents;
use rhi_shader::{Result, bail, ensure};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// A build with what it reads.
struct Job<'a> {
    structure: &'a Structure,
    input: StructureInput,
    reads: Vec<BufferSlice<'a>>,
    is_update: bool,
    held: Held,
}

impl Recording {
    pub fn build_blas(&mut self, blas: &Blas, is_update: bool) -> Result<()> {
        self.end_pass();
        let structure = blas.structure();
        let name = structure.name();
        self.device.check_owns(structure.device(), name)?;
        let Some(source) = blas.source() else {
            bail!(
                InvalidInput,
                "{name} is compact, so it cannot change; make another"
            );
        };
        ensure!(
            source.is_updatable || !is_update,
            InvalidInput,
            "{name} was not made `updatable`; build it again instead"
        );
        self.build(Job {
            structure,
            input: source.input.clone(),
            reads: source.buffers.iter().map(|data| data.slice()).collect(),
            is_update,
            held: blas.held(),
        })
    }

    pub fn build_tlas(&mut self, tlas: &Tlas, instances: &[TlasInstance<'_>]) -> Result<()> {
        self.end_pass();
        let structure = tlas.structure();
        let name = structure.name();
        self.device.check_owns(structure.device(), name)?;
        let most = tlas.max_instances();
        ensure!(
            instances.len() <= most as usize,
            OutOfRange,
            "{name} takes {most} instances, not {}",
            instances.len()
        );

        let mut natives = Vec::with_capacity(instances.len());
        let mut known = FxHashSet::default();
        let mut blases = Vec::new();
        for (number, instance) in instances.iter().enumerate() {
            let native = instance
                .to_native(&self.device)
                .map_err(|error| error.about(format_args!("instance {number}")))?;
            if known.insert(instance.blas.structure().id()) {
                blases.push(instance.blas.clone());
            }
            natives.push(native);
        }
        // Drivers want an address even for no instances.
        if natives.is_empty() {
            natives.push(bytemuck::Zeroable::zeroed());
        }
        let start = self
            .transient
            .staging
            .stage(bytemuck::cast_slice(&natives), Memory::Upload)?;
        self.build(Job {
            structure,
            input: StructureInput::Instances {
                start: Some(start),
                count: instances.len() as u32,
            },
            reads: blases
                .iter()
                .map(|blas| blas.structure().storage.slice())
                .collect(),
            is_update: false,
            held: tlas.held(),
        })?;
        self.segment.references.push(tlas.reference(blases));
        Ok(())
    }

    fn build(&mut self, job: Job<'_>) -> Result<()> {
        let Job {
            structure,
            is_update,
            ..
        } = job;
        let (scratch_size, contents) = if is_update {
            (structure.sizes.update_scratch, Contents::Needed)
        } else {
            (structure.sizes.build_scratch, Contents::Overwritten)
        };
        let scratch = self.scratch_for_build(scratch_size)?;
        // Nothing that is written here can also be read, so no claim fails.
        let resources = &mut self.segment.resources;
        for slice in job.reads {
            resources.claim_buffer(slice, Access::BUILD_READ, Contents::Needed)?;
        }
        resources.claim_buffer(scratch.slice(), Access::BUILD_WRITE, Contents::Overwritten)?;
        resources.claim_buffer(structure.storage.slice(), Access::BUILD_WRITE, contents)?;
        let build = Build::FromInput {
            structure: structure.id(),
            input: job.input,
            is_update,
            scratch: scratch.slice().span(),
            scratch_size,
        };
        self.commit_build(build, [job.held]);
        Ok(())
    }

    /// Asks how large a compactable structure of this device would be once it is compacted.
    pub fn measure_blas(&mut self, blas: &Blas) -> Result<Arc<QuerySet>> {
        self.end_pass();
        let queries = QuerySet::new(&self.device, QueryKind::CompactedSize);
        queries.add();
        queries.create()?;
        let structure = blas.structure();
        let resources = &mut self.segment.resources;
        resources.claim_buffer(
            structure.storage.slice(),
            Access::BUILD_READ,
            Contents::Needed,
        )?;
        let build = Build::Measure {
            structure: structure.id(),
            queries: queries.id(),
        };
        self.commit_build(build, [blas.held(), queries.clone()]);
        Ok(queries)
    }

    /// Compacts a structure into one of the size that was measured.
    pub fn compact_blas(&mut self, from: &Blas, to: &Blas) -> Result<()> {
        self.end_pass();
        let resources = &mut self.segment.resources;
        resources.claim_buffer(
            from.structure().storage.slice(),
            Access::BUILD_READ,
            Contents::Needed,
        )?;
        resources.claim_buffer(
            to.structure().storage.slice(),
            Access::BUILD_WRITE,
            Contents::Overwritten,
        )?;
        let build = Build::Compact {
            from: from.structure().id(),
            to: to.structure().id(),
        };
        self.commit_build(build, [from.held(), to.held()]);
        Ok(())
    }

    fn commit_build(&mut self, build: Build, held: impl IntoIterator<Item = Held>) {
        let index = self.segment.builds.len() as u32;
        self.segment.builds.push(build);
        self.segment.held.extend(held);
        self.segment.commit(Work::Build(index));
    }
}
