use super::binder::Mark;
use super::pass::binding_setters;
use super::{Recorder, Segment, Work};
use crate::backend::{Access, Command, Run};
use crate::{BufferSlice, ComputePipeline, Error, Result, error};

/// Records dispatches, and ends when dropped. Each dispatch sees the results of all before it.
///
/// Setters never fail; the next dispatch reports their mistakes.
#[derive(Debug)]
pub struct ComputePass<'a>(&'a mut Recorder);

impl Recorder {
    /// Begins a compute pass.
    #[doc(alias = "beginComputePass")]
    pub fn compute_pass(&mut self) -> ComputePass<'_> {
        self.labeled_compute_pass("")
    }

    /// Begins a compute pass that has a name in debuggers and in [pass times](crate::Frame::time_passes).
    pub fn labeled_compute_pass(&mut self, label: &str) -> ComputePass<'_> {
        self.prepare_pass();
        self.begin_pass(label, false);
        ComputePass(self)
    }
}

impl ComputePass<'_> {
    /// Sets the pipeline.
    #[inline]
    #[doc(alias = "setComputePipeline")]
    pub fn set_pipeline(&mut self, pipeline: &ComputePipeline) -> &mut Self {
        self.0
            .pass
            .binder
            .set_pipeline(&self.0.device, &mut self.0.segment, &pipeline.0);
        self
    }

    binding_setters!();

    /// Runs this many workgroups along each axis.
    #[inline]
    pub fn dispatch(&mut self, x: u32, y: u32, z: u32) -> Result<()> {
        let (groups, most) = (
            [x, y, z],
            self.0.device.capabilities.limits.max_workgroup_count,
        );
        if x > most[0] || y > most[1] || z > most[2] {
            return Err(too_many(groups, most));
        }
        self.run(|_| Ok((x != 0 && y != 0 && z != 0).then_some(Command::Dispatch(groups))))
    }

    /// Runs enough workgroups for this many invocations along each axis. The last group may reach past that number,
    /// so the shader has to check its index.
    pub fn dispatch_threads(&mut self, x: u32, y: u32, z: u32) -> Result<()> {
        let size = self
            .0
            .pass
            .binder
            .pipeline(&self.0.segment)?
            .workgroup_size();
        self.dispatch(
            x.div_ceil(size[0]),
            y.div_ceil(size[1]),
            z.div_ceil(size[2]),
        )
    }

    /// Runs the workgroups that three `u32` at the start of `arguments` count. They cannot be checked, and have to
    /// be within [`max_workgroup_count`](crate::Limits::max_workgroup_count).
    pub fn dispatch_indirect<'b>(&mut self, arguments: impl Into<BufferSlice<'b>>) -> Result<()> {
        let arguments = arguments.into();
        self.0.check_arguments(arguments, 12)?;
        self.run(|segment| {
            segment
                .resources
                .claim_buffer(arguments.buffer, Access::INDIRECT, false)?;
            Ok(Some(Command::DispatchIndirect(arguments.span())))
        })
    }

    /// Checks the bindings even if there turns out to be nothing to run.
    #[inline]
    fn run(&mut self, command: impl FnOnce(&mut Segment) -> Result<Option<Command>>) -> Result<()> {
        let (binder, segment) = (&mut self.0.pass.binder, &mut *self.0.segment);
        let mark = Mark::of(segment);
        match binder.bind_all(segment).and_then(|()| command(segment)) {
            Ok(Some(command)) => {
                segment.commands.push(command);
                segment.commit(Work::Dispatch(Run::between(
                    mark.commands,
                    segment.commands.len(),
                )));
                Ok(())
            }
            nothing => {
                binder.roll_back(segment, mark);
                nothing.map(drop)
            }
        }
    }
}

#[cold]
fn too_many(groups: [u32; 3], most: [u32; 3]) -> Error {
    let axis = (0..3).find(|&axis| groups[axis] > most[axis]).unwrap_or(0);
    let (name, count, most) = (["X", "Y", "Z"][axis], groups[axis], most[axis]);
    error!(
        LimitExceeded,
        "{count} workgroups along {name} are past this device's `max_workgroup_count` of {most}; \
         use larger groups, another axis, or several dispatches"
    )
}

impl Drop for ComputePass<'_> {
    fn drop(&mut self) {
        self.0.end_pass();
    }
}
