//! Work that goes into the host's command buffer.
//!
//! The history moves on when it is recorded, so no other work may be submitted until the host says what became of it.
//! If it was submitted, an empty submission covers it with a serial. If not, it counts as refused: its barriers are owed.

use super::{Admission, FrameStatus, Queue, State, SubmitOptions};
use crate::backend::{Barrier, TextureId};
use crate::plan::PlannedWork;
use crate::record::Handle;
use crate::types::native::NativeCommands;
use parking_lot::MutexGuard;
use rhi_shader::{Result, ensure};
use std::sync::Arc;

/// The host's commands, with the barriers that have gone into them.
pub(super) struct HostCommands {
    pub native: NativeCommands,
    pub barriers: Vec<Barrier>,
}

/// Recorded work that the host has yet to submit. Dropping it says that the host will not.
pub(crate) struct HostedWork {
    queue: Arc<Queue>,
    work: Option<PlannedWork>,
    barriers: Vec<Barrier>,
}

impl Queue {
    pub fn record_for_host(
        self: &Arc<Self>,
        mut work: PlannedWork,
        frame: u64,
        native: NativeCommands,
    ) -> Result<HostedWork> {
        let mut state = self.lock_to_submit(Some(frame))?;
        self.move_readbacks_aside(&mut state, &work)?;
        self.cover_refused_work(&mut state)?;
        let mut commands = HostCommands {
            native,
            barriers: Vec::new(),
        };
        let outcome = self.join(
            &mut state,
            &mut work,
            SubmitOptions::flush_of(frame),
            Some(&mut commands),
        );
        if let Err(error) = outcome {
            state.owed_barriers.splice(0..0, commands.barriers);
            self.refuse(&mut state, work);
            return Err(error);
        }
        state.host_thread = Some(std::thread::current().id());
        Ok(HostedWork {
            queue: self.clone(),
            work: Some(work),
            barriers: commands.barriers,
        })
    }

    /// Waits until the host has no work to report on, or the device shuts down.
    pub(super) fn wait_for_host(&self, state: &mut MutexGuard<'_, State>) -> Result<()> {
        while let Some(thread) = state.host_thread {
            if thread == std::thread::current().id() || state.admits != Admission::Everything {
                return state.check_no_hosted_work();
            }
            self.host_reported.wait(state);
        }
        Ok(())
    }

    /// Fails if this thread has work to report on, and otherwise waits until no other has.
    pub fn check_not_hosting(&self) -> Result<()> {
        self.wait_for_host(&mut self.state.lock())
    }

    fn lock_for_report(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        state.host_thread = None;
        self.host_reported.notify_all();
        state
    }
}

impl State {
    pub(super) fn check_no_hosted_work(&self) -> Result<()> {
        ensure!(
            self.host_thread.is_none(),
            NotSubmitted,
            "a frame is in the host's command buffer; call `HostedFrame::submitted`, or drop it, first"
        );
        Ok(())
    }
}

impl HostedWork {
    pub fn submitted(mut self, status: &Arc<FrameStatus>) -> Result<()> {
        let mut work = self
            .work
            .take()
            .expect("only this and dropping take the work");
        let mut state = self.queue.lock_for_report();
        state.history.confirm_writes();
        work.confirm_references();
        let results = super::Results::take(&mut work);
        state.uncovered = Some(work);
        let covered = self.queue.cover_refused_work(&mut state);
        let serial = covered.map(|()| self.queue.device.progress.submitted());
        if let Ok(serial) = serial {
            state.await_results(results, serial, Some(status));
        }
        status.resolve(serial.clone());
        serial.map(drop)
    }
}

impl Drop for HostedWork {
    fn drop(&mut self) {
        if let Some(work) = self.work.take() {
            let mut state = self.queue.lock_for_report();
            // The host's images stay as the host has them, and may be gone.
            let borrowed = borrowed_textures(&work);
            for barrier in &mut self.barriers {
                barrier
                    .transitions
                    .retain(|transition| !borrowed.contains(&transition.texture));
            }
            state.owed_barriers.append(&mut self.barriers);
            self.queue.refuse(&mut state, work);
        }
    }
}

fn borrowed_textures(work: &PlannedWork) -> Vec<TextureId> {
    let mut ids = Vec::new();
    for part in &work.parts {
        let resources = &part.plan().segment.resources;
        for resource in resources.tracker.resources() {
            if let Handle::Texture(texture) = resources.handle(resource)
                && texture.is_borrowed()
            {
                ids.push(texture.id());
            }
        }
    }
    ids
}
