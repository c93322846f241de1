//! Submissions, the fences that follow them, and queries.

use crate::context::{Context, creation_failed};
use crate::driver::Gl;
use crate::extensions::Extension;
use glow::HasContext;
use rhi_core::backend::{Objects, QueryKind, Submission};
use rhi_core::{ErrorKind, Result, bail, ensure};
use std::collections::VecDeque;
use std::time::Duration;

/// The fences that tell which serials are complete.
#[derive(Default)]
pub(crate) struct Fences {
    /// The fences that have not been seen signalled, oldest first.
    pending: VecDeque<SerialFence>,
    /// The fences that nothing waits for any more. They are deleted while the GPU is next busy.
    retired: Vec<glow::Fence>,
    completed_serial: u64,
}

/// A fence that is signalled when a serial is complete.
#[derive(Clone, Copy)]
struct SerialFence {
    serial: u64,
    fence: glow::Fence,
}

impl Fences {
    pub fn are_pending(&self) -> bool {
        !self.pending.is_empty()
    }
}

/// Query objects of one kind.
pub(crate) struct Queries {
    kind: QueryKind,
    pub names: Vec<glow::Query>,
    /// The number of [jumps of the clock](Context::count_clock_jumps) before they were made.
    earlier_clock_jumps: u64,
}

impl Context {
    pub fn submit(&mut self, submission: &Submission<'_>, objects: &Objects<Gl>) -> Result<()> {
        self.reset_state();
        for &semaphore in submission.waits {
            self.use_semaphore(semaphore, false);
        }
        let steps_outcome = self.run_steps(submission.steps, objects);
        for &semaphore in submission.signals {
            self.use_semaphore(semaphore, true);
        }
        let fence = submission.serial.map(|serial| self.insert_fence(serial));
        // SAFETY: a baseline call with no arguments.
        unsafe { self.gl.flush() };

        // The rest is done while the GPU works.
        self.delete_retired_fences();
        let outcome = self.check_errors("run a frame").and(steps_outcome);
        match fence {
            None => {}
            Some(Err(failure)) => return outcome.and(Err(failure)),
            Some(Ok(fence)) if outcome.is_ok() => self.fences.pending.push_back(fence),
            // The serial of a failed submission must not be reported as complete.
            Some(Ok(unused)) => self.fences.retired.push(unused.fence),
        }
        outcome
    }

    fn insert_fence(&self, serial: u64) -> Result<SerialFence> {
        // SAFETY: a baseline call, which touches no memory.
        let fence = unsafe { self.gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0) }
            .map_err(creation_failed)?;
        Ok(SerialFence { serial, fence })
    }

    pub fn delete_retired_fences(&mut self) {
        for fence in self.fences.retired.drain(..) {
            // SAFETY: a baseline call, and this list held the only copy of the fence.
            unsafe { self.gl.delete_sync(fence) };
        }
    }

    /// Waits for each fence up to that of `serial`, and returns the last complete serial. It
    /// changes no state.
    pub fn wait(&mut self, serial: u64, timeout: Duration) -> Result<u64> {
        while let Some(&oldest) = self.fences.pending.front() {
            // Later fences are only polled.
            let nanoseconds = if oldest.serial <= serial {
                i32::try_from(timeout.as_nanos()).unwrap_or(i32::MAX)
            } else {
                0
            };
            // SAFETY: a baseline call, and a fence is deleted only after it has left this list.
            let status = unsafe { self.gl.client_wait_sync(oldest.fence, 0, nanoseconds) };
            if status == glow::TIMEOUT_EXPIRED {
                break;
            }
            self.fences.pending.pop_front();
            self.fences.retired.push(oldest.fence);
            if !matches!(status, glow::ALREADY_SIGNALED | glow::CONDITION_SATISFIED) {
                bail!(
                    DeviceLost,
                    "OpenGL could not wait for its work; open a new device"
                );
            }
            // A reset signals every fence. Some drivers show it only by their status, and others only as an error.
            ensure!(
                !self.has_been_reset(),
                DeviceLost,
                "the GPU was reset; open a new device"
            );
            match self.check_errors("finish a frame") {
                Err(error) if error.kind() == ErrorKind::DeviceLost => return Err(error),
                Err(error) => log::error!("{error}"),
                Ok(()) => {}
            }
            self.fences.completed_serial = oldest.serial;
        }
        Ok(self.fences.completed_serial)
    }

    fn has_been_reset(&self) -> bool {
        self.gl.has(Extension::ResetStatus)
            // SAFETY: the context has `Extension::ResetStatus`, and the call has no arguments.
            && unsafe { self.gl.get_graphics_reset_status() } != glow::NO_ERROR
    }

    /// Waits for all work, and returns the last complete serial.
    pub fn finish(&mut self) -> Result<u64> {
        // SAFETY: a baseline call with no arguments.
        unsafe { self.gl.finish() };
        self.wait(u64::MAX, Duration::MAX)
    }

    pub fn create_queries(&mut self, kind: QueryKind, count: u32) -> Result<Queries> {
        let mut names = Vec::new();
        for _ in 0..count {
            // SAFETY: a baseline call with no arguments.
            names.push(unsafe { self.gl.create_query() }.map_err(creation_failed)?);
        }
        Ok(Queries {
            kind,
            names,
            earlier_clock_jumps: self.count_clock_jumps(kind),
        })
    }

    /// On ES the GPU's clock may jump, as when it changes speed. Asking clears the driver's flag, so jumps are counted.
    fn count_clock_jumps(&mut self, kind: QueryKind) -> u64 {
        const GPU_DISJOINT: u32 = 0x8FBB;
        if kind == QueryKind::Timestamp && self.gl.is_es && self.gl.integer(GPU_DISJOINT) != 0 {
            self.clock_jumps += 1;
        }
        self.clock_jumps
    }

    pub fn delete_queries(&self, queries: Queries) {
        for query in queries.names {
            // SAFETY: a baseline call, on a query that is not used again.
            unsafe { self.gl.delete_query(query) };
        }
    }

    pub fn read_queries(&mut self, queries: &Queries) -> Result<Vec<u64>> {
        let gl = &self.gl;
        if gl.is_desktop(44) {
            // With a host's query buffer bound, the address of a result would count as an offset.
            // SAFETY: a baseline call, and OpenGL 4.4 has this target.
            unsafe { gl.bind_buffer(glow::QUERY_BUFFER, None) };
        }
        let read = |&query| match queries.kind {
            QueryKind::CompactedSize => unreachable!("OpenGL has no rays"),
            // SAFETY: timestamps are offered only with `Extension::Timer`.
            QueryKind::Timestamp => unsafe {
                gl.get_query_parameter_u64(query, glow::QUERY_RESULT)
            },
            // SAFETY: a baseline call, which writes one value.
            QueryKind::Occlusion => unsafe {
                gl.get_query_parameter_u32(query, glow::QUERY_RESULT).into()
            },
        };
        let results = queries.names.iter().map(read).collect();
        self.check_errors("read queries")?;
        let has_jumped = self.count_clock_jumps(queries.kind) > queries.earlier_clock_jumps;
        ensure!(
            queries.kind != QueryKind::Timestamp || !has_jumped,
            Driver,
            "the GPU's clock jumped during the frame, so its times mean nothing; time a later frame"
        );
        Ok(results)
    }
}
