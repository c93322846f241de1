//! Dispatches and traces. Each is an operation of its own, so the scheduler may put any other before it.

use super::Recording;
use super::bound::Changes;
use super::checks;
use super::segment::{Mark, Work};
use crate::backend::{Access, Command, Run, Sharing};
use crate::pipeline::DispatchSet;
use crate::resource::BufferSlice;
use crate::sync::Contents;
use rhi_shader::{Error, Result, ensure, error};
use smallvec::SmallVec;

/// Three `u32`: the workgroups along each axis.
const ARGUMENT_BYTES: u64 = 12;

impl Recording {
    pub fn begin_compute_pass(&mut self, label: &str) {
        self.make_room_for_pass();
        self.begin_pass(label, false);
    }

    #[inline]
    pub fn dispatch(&mut self, x: u32, y: u32, z: u32) -> Result<()> {
        let most = self.device.capabilities.limits.max_workgroup_count;
        if x > most[0] || y > most[1] || z > most[2] {
            return Err(too_many_groups([x, y, z], most));
        }
        let has_work = x != 0 && y != 0 && z != 0;
        if has_work && self.try_single_set_dispatch([x, y, z])? {
            return Ok(());
        }
        self.record_dispatch(has_work, None, || Command::Dispatch([x, y, z]))
    }

    /// The workgroup size of the pipeline in use.
    pub fn workgroup_size(&mut self) -> Result<[u32; 3]> {
        let pipeline = self.pass.bound.pipeline()?;
        Ok(self.segment.pipelines[pipeline.get()].workgroup_size())
    }

    pub fn dispatch_indirect(&mut self, arguments: BufferSlice<'_>) -> Result<()> {
        let arguments = self.check_arguments(arguments, ARGUMENT_BYTES)?;
        self.record_dispatch(true, Some(arguments), || {
            Command::DispatchIndirect(arguments.span())
        })
    }

    pub fn trace_rays(&mut self, size: [u32; 3]) -> Result<()> {
        let limits = &self.device.capabilities.limits;
        let mut invocations: u64 = 1;
        for (axis, length) in size.into_iter().enumerate() {
            let most =
                limits.max_workgroup_count[axis].saturating_mul(limits.max_workgroup_size[axis]);
            ensure!(
                length <= most,
                LimitExceeded,
                "a trace of {size:?} is past this device's {most} along one axis; make several"
            );
            invocations = invocations.saturating_mul(length.into());
        }
        // A device that cannot trace has no such pipeline, which is the better thing to report.
        self.pass.bound.pipeline()?;
        within_limit!(
            invocations,
            limits.max_trace_invocations,
            "the size of the trace"
        );
        self.record_dispatch(invocations > 0, None, || Command::TraceRays(size))
    }

    /// Records the dispatch that `command` makes. The bindings are checked even if there is nothing to run.
    #[inline(never)]
    fn record_dispatch(
        &mut self,
        has_work: bool,
        arguments: Option<BufferSlice<'_>>,
        command: impl FnOnce() -> Command,
    ) -> Result<()> {
        let mark = self.segment.mark();
        let sharing = match self.bind_for_dispatch(mark, arguments) {
            Ok(sharing) if has_work => sharing,
            outcome => {
                self.roll_back(mark);
                return outcome.map(drop);
            }
        };
        self.segment.commands.push(command());
        let commands = Run::between(mark.commands, self.segment.commands.len());
        let needs_lowering =
            sharing != Sharing::None && self.device.capabilities.tracks_whole_buffers;
        self.segment.commit(if needs_lowering {
            Work::SharingDispatch(commands)
        } else {
            Work::Dispatch(commands)
        });
        Ok(())
    }

    /// Encodes the whole bound state, and says what the dispatch's uses share.
    #[inline(always)]
    fn bind_for_dispatch(
        &mut self,
        mark: Mark,
        arguments: Option<BufferSlice<'_>>,
    ) -> Result<Sharing> {
        // Dispatches are reordered, so each carries its whole state. The backend drops what is bound already.
        self.pass.bound.changes = Changes::ALL;
        self.encode_changes(mark)?;
        self.claim_arguments(arguments)?;
        let sharing = self.segment.resources.tracker.sharing();
        let needs_variant = match sharing {
            Sharing::None => false,
            Sharing::Buffer => self.device.capabilities.tracks_whole_buffers,
            Sharing::Memory => true,
        };
        if needs_variant {
            self.encode_with_sharing_variant(mark)?;
            self.claim_arguments(arguments)?;
        }
        Ok(sharing)
    }

    #[inline(always)]
    fn claim_arguments(&mut self, arguments: Option<BufferSlice<'_>>) -> Result<()> {
        match arguments {
            Some(slice) => {
                self.segment
                    .resources
                    .claim_buffer(slice, Access::INDIRECT, Contents::Needed)
            }
            None => Ok(()),
        }
    }

    /// Encodes the dispatch again, with a variant of the pipeline that allows for what its storage bindings share.
    /// The next dispatch starts from the pipeline that was set, which may be faster.
    #[inline(never)]
    fn encode_with_sharing_variant(&mut self, mark: Mark) -> Result<()> {
        self.roll_back(mark);
        let state = &mut self.pass.bound;
        let pipeline = &self.segment.pipelines[state.pipeline()?.get()];
        let mut sets = SmallVec::<[DispatchSet<'_>; 4]>::new();
        for used in &pipeline.sets {
            let bound = &state.sets[used.number];
            let set = checks::bound_set(pipeline, used, bound)?;
            let prepared = self.segment.resources.sets[set.get()].prepare(&used.layout)?;
            sets.push(DispatchSet {
                prepared,
                offsets: &bound.offsets,
            });
        }
        let variant = pipeline.variant_for_sharing(&sets)?;
        drop(sets);
        let index = self.segment.hold_pipeline(&variant);
        // The variant assumes of textures what the pipeline does, so the sets fit it too.
        self.encode_for(index).map(drop)
    }
}

#[cold]
fn too_many_groups(groups: [u32; 3], most: [u32; 3]) -> Error {
    let axis = (0..3).find(|&axis| groups[axis] > most[axis]).unwrap_or(0);
    error!(
        LimitExceeded,
        "{} workgroups along {} are past this device's `max_workgroup_count` of {}; \
         use larger groups, another axis, or several dispatches",
        groups[axis],
        ["X", "Y", "Z"][axis],
        most[axis]
    )
}
