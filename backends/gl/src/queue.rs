//! Submissions, the fences that follow them, and queries.

use crate::context::{Context, no_name};
use crate::driver::Gl;
use glow::HasContext;
use rhi_core::backend::{Objects, QueryKind, Submission};
use rhi_core::{ErrorKind, Result, error};
use std::collections::VecDeque;
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Fences {
    pending: VecDeque<(u64, glow::Fence)>,
    /// Those that nothing waits for any more.
    spent: Vec<glow::Fence>,
    completed: u64,
}

impl Fences {
    pub fn are_pending(&self) -> bool {
        !self.pending.is_empty()
    }
}

pub(crate) struct Queries {
    pub kind: QueryKind,
    pub names: Vec<glow::Query>,
}

impl Context {
    pub fn submit(&mut self, submission: &Submission<'_>, objects: &Objects<Gl>) -> Result<()> {
        self.reset_state();
        let ran = self.run_steps(submission.steps, objects);
        // SAFETY: the contract.
        unsafe {
            let fence = submission
                .serial
                .map(|_| self.gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0));
            self.gl.flush();
            // The rest is done while the GPU works.
            self.delete_spent_fences();
            let (ran, fence) = (
                self.check("run a frame").and(ran),
                fence.transpose().map_err(no_name),
            );
            let Ok(fence) = fence else {
                return ran.and(fence.map(drop));
            };
            match ran {
                Ok(()) => self.fences.pending.extend(submission.serial.zip(fence)),
                Err(_) => self.fences.spent.extend(fence),
            }
            ran
        }
    }

    pub fn delete_spent_fences(&mut self) {
        // SAFETY: the contract.
        self.fences
            .spent
            .drain(..)
            .for_each(|fence| unsafe { self.gl.delete_sync(fence) });
    }

    /// Waits for each fence up to that of `serial`, and returns the last complete serial. Changes no state.
    pub fn wait(&mut self, serial: u64, timeout: Duration) -> Result<u64> {
        while let Some(&(next, fence)) = self.fences.pending.front() {
            let nanoseconds = if next <= serial {
                timeout.as_nanos().min(i32::MAX as u128) as i32
            } else {
                0
            };
            // SAFETY: the contract; the fence is deleted only when it leaves the list.
            unsafe {
                let status = self.gl.client_wait_sync(fence, 0, nanoseconds);
                if status == glow::TIMEOUT_EXPIRED {
                    break;
                }
                self.fences.pending.pop_front();
                self.fences.spent.push(fence);
                if ![glow::ALREADY_SIGNALED, glow::CONDITION_SATISFIED].contains(&status) {
                    return Err(error!(
                        DeviceLost,
                        "OpenGL could not wait for its work; open a new device"
                    ));
                }
            }
            // A reset signals every fence, and shows only as an error.
            match self.check("finish a frame") {
                Err(error) if error.kind() == ErrorKind::DeviceLost => return Err(error),
                Err(error) => log::error!("{error}"),
                Ok(()) => {}
            }
            self.fences.completed = next;
        }
        Ok(self.fences.completed)
    }

    pub fn finish(&mut self) -> Result<u64> {
        // SAFETY: the contract.
        unsafe { self.gl.finish() };
        self.wait(u64::MAX, Duration::MAX)
    }

    pub fn new_queries(&self, kind: QueryKind, count: u32) -> Result<Queries> {
        // SAFETY: the contract.
        let names = (0..count).map(|_| unsafe { self.gl.create_query() }.map_err(no_name));
        Ok(Queries {
            kind,
            names: names.collect::<Result<_>>()?,
        })
    }

    pub fn query_results(&self, queries: &Queries) -> Result<Vec<u64>> {
        let gl = &self.gl;
        // SAFETY: the contract. With a query buffer bound, the address of a result would be taken as an offset.
        let results = unsafe {
            if gl.is_desktop(44) {
                gl.bind_buffer(glow::QUERY_BUFFER, None);
            }
            let read = |&query| match queries.kind {
                QueryKind::Timestamp => gl.get_query_parameter_u64(query, glow::QUERY_RESULT),
                QueryKind::Occlusion => {
                    gl.get_query_parameter_u32(query, glow::QUERY_RESULT).into()
                }
            };
            queries.names.iter().map(read).collect()
        };
        self.check("read queries").map(|()| results)
    }
}
