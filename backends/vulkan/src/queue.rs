//! Submits work, waits for it, and reuses command buffers once it is complete.
//!
//! The core's serials are the values of the [`Timeline`]. A submission without a serial
//! signals nothing, so it is known to be complete only once the next serial is. Each command buffer
//! is therefore tagged with that next serial, and is recorded again when the timeline reaches it.

use crate::command_buffer::CommandBuffer;
use crate::convert::Context;
use crate::driver::Vulkan;
use crate::timeline::Timeline;
use ash::vk::{self, Handle};
use parking_lot::Mutex;
use rhi_core::Result;
use rhi_core::backend::{ListUse, Objects, Step, Submission};
use rhi_core::native::NativeSemaphore;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;

/// How many command buffers of destroyed lists are kept for later lists. It covers the batches of a few large frames.
const MAX_SPARE_LISTS: usize = 192;

/// A function of the host's, which runs its argument while it holds the host's lock on the queue.
pub(crate) type QueueGuard = Arc<dyn Fn(&mut dyn FnMut()) + Send + Sync>;

/// The device's only queue. Its methods take the device that it belongs to.
pub(crate) struct Queue {
    pub raw: vk::Queue,
    pub family: u32,
    /// Keeps the host's threads off the queue while rhi uses it.
    host_guard: Option<QueueGuard>,
    /// Keeps rhi's other threads off the queue.
    lock: Mutex<()>,
    pub timeline: Timeline,
    submitted: Mutex<SubmittedWork>,
    /// The command buffers of destroyed lists. They are worth keeping because new pools get their
    /// memory from the system, one thread at a time.
    spare_lists: Mutex<Vec<CommandBuffer>>,
}

/// The record of what has been submitted.
#[derive(Default)]
struct SubmittedWork {
    /// The command buffers of earlier submissions, oldest first.
    buffers: VecDeque<SubmittedBuffer>,
    /// The last serial that a submission signals.
    last_serial: u64,
}

struct SubmittedBuffer {
    buffer: CommandBuffer,
    /// The serial whose completion frees the command buffer for reuse.
    free_after: u64,
}

impl SubmittedWork {
    /// Takes the oldest command buffer, if the GPU is done with it.
    fn take_completed_buffer(&mut self, completed_serial: u64) -> Option<CommandBuffer> {
        let oldest = self
            .buffers
            .pop_front_if(|oldest| oldest.free_after <= completed_serial)?;
        Some(oldest.buffer)
    }
}

impl Queue {
    /// Wraps a queue, which cannot be used until its timeline is [started](Timeline::start).
    pub fn new(raw: vk::Queue, family: u32, host_guard: Option<QueueGuard>) -> Self {
        Self {
            raw,
            family,
            host_guard,
            lock: Mutex::new(()),
            timeline: Timeline::default(),
            submitted: Mutex::default(),
            spare_lists: Mutex::default(),
        }
    }

    /// Destroys the timeline and every command buffer that the queue keeps.
    ///
    /// # Safety
    /// All work must be complete, and the queue must not be used again.
    pub unsafe fn destroy(&mut self, device: &ash::Device) {
        // SAFETY: with all work complete, nothing uses the command buffers or the semaphore.
        unsafe {
            for submitted in self.submitted.get_mut().buffers.drain(..) {
                submitted.buffer.destroy(device);
            }
            for list in self.spare_lists.get_mut().drain(..) {
                list.destroy(device);
            }
            self.timeline.destroy(device);
        }
    }

    /// Destroys the idle command buffers, whose pools keep the most memory they have ever needed.
    pub fn trim(&self, device: &ash::Device) {
        let mut submitted = self.submitted.lock();
        let completed_serial = self.timeline.completed_serial();
        while let Some(buffer) = submitted.take_completed_buffer(completed_serial) {
            // SAFETY: its last use is complete, and no submission can take it any more.
            unsafe { buffer.destroy(device) };
        }
        for list in self.spare_lists.lock().drain(..) {
            // SAFETY: a list becomes spare only when nothing uses it.
            unsafe { list.destroy(device) };
        }
    }

    /// Keeps the command buffer of a list for a later one, or destroys it if enough are kept.
    ///
    /// # Safety
    /// Nothing may use the list any more.
    pub unsafe fn recycle_list(&self, device: &ash::Device, list: CommandBuffer) {
        let mut spare_lists = self.spare_lists.lock();
        if spare_lists.len() < MAX_SPARE_LISTS {
            spare_lists.push(list);
        } else {
            // SAFETY: nothing uses the list.
            unsafe { list.destroy(device) };
        }
    }

    /// Runs `work` while no other thread, of rhi's or the host's, uses the queue.
    pub fn with_exclusive_access<T>(&self, mut work: impl FnMut(vk::Queue) -> T) -> T {
        let _lock = self.lock.lock();
        let Some(host_guard) = &self.host_guard else {
            return work(self.raw);
        };
        let mut result = None;
        host_guard(&mut || {
            // A guard that calls its argument twice must not make the work happen twice.
            if result.is_none() {
                result = Some(work(self.raw));
            }
        });
        result.expect("the host's queue guard has to call its argument")
    }

    /// Makes one submission.
    ///
    /// # Safety
    /// The command buffers and semaphores in `info` must be ready to be submitted, and stay alive
    /// until the GPU is done with them.
    pub unsafe fn submit(&self, device: &ash::Device, info: vk::SubmitInfo2<'_>) -> Result<()> {
        let result = self.with_exclusive_access(|queue| {
            // SAFETY: all that `info` names is ready, and no other thread is using the queue.
            unsafe { device.queue_submit2(queue, &[info], vk::Fence::null()) }
        });
        result.context("submit work")
    }

    /// Waits for everything on the queue, even what has no serial. A failure is ignored, since the
    /// callers are about to destroy objects and could do nothing else.
    pub fn wait_until_idle(&self, device: &ash::Device) {
        _ = self.with_exclusive_access(|queue| {
            // SAFETY: no other thread is using the queue.
            unsafe { device.queue_wait_idle(queue) }
        });
    }
}

impl Vulkan {
    /// Records steps into a command buffer of their own.
    ///
    /// # Safety
    /// The steps must be [valid work](crate::commands::Encoder#valid-work) whenever the list runs.
    pub(crate) unsafe fn record_list(
        &self,
        steps: &[Step<'_>],
        usage: ListUse,
        objects: &Objects<Self>,
    ) -> Result<CommandBuffer> {
        let spare = self.queue.spare_lists.lock().pop();
        let list = match spare {
            Some(list) => list,
            None => CommandBuffer::new(self)?,
        };
        let usage = match usage {
            ListUse::Once => vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT,
            ListUse::Repeated => vk::CommandBufferUsageFlags::SIMULTANEOUS_USE,
        };
        // SAFETY: the steps are valid, and nothing else uses a new or spare command buffer.
        if let Err(error) = unsafe { list.record(self, usage, steps, objects) } {
            // SAFETY: the list was never handed out.
            unsafe { self.queue.recycle_list(&self.device, list) };
            return Err(error);
        }
        Ok(list)
    }

    /// Translates a submission, and puts it on the queue.
    ///
    /// # Safety
    /// The steps must be [valid work](crate::commands::Encoder#valid-work), the host's semaphores
    /// must be alive, and the serial, if there is one, must be one more than the last.
    pub(crate) unsafe fn record_and_submit(
        &self,
        submission: &Submission<'_>,
        objects: &Objects<Self>,
    ) -> Result<()> {
        let mut submitted = self.queue.submitted.lock();
        let completed_serial = self.queue.timeline.completed_serial();

        // A list is already a command buffer. Each run of steps between lists is recorded into one.
        let mut command_buffers = SmallVec::<[_; 4]>::new();
        for run in Step::runs_between_lists(submission.steps) {
            let buffer = match run {
                [Step::List(id)] => objects[*id],
                // SAFETY: the steps are valid, and the serial was read from the timeline.
                _ => unsafe { self.record_once(&mut submitted, completed_serial, run, objects) }?,
            };
            command_buffers.push(vk::CommandBufferSubmitInfo::default().command_buffer(buffer.raw));
        }

        let waits = host_semaphores(submission.waits);
        let mut signals = host_semaphores(submission.signals);
        if let Some(serial) = submission.serial {
            let limit = self.workarounds.signals_per_timeline;
            let timeline = self
                .queue
                .timeline
                .semaphore_for(&self.device, serial, limit)?;
            signals.push(at_all_stages(timeline, serial));
        }
        let info = vk::SubmitInfo2::default()
            .command_buffer_infos(&command_buffers)
            .wait_semaphore_infos(&waits)
            .signal_semaphore_infos(&signals);
        // SAFETY: the command buffers are recorded and are kept until their serial is complete, the
        // host's semaphores are alive, and the timeline's value only grows.
        unsafe { self.queue.submit(&self.device, info) }?;

        if let Some(serial) = submission.serial {
            submitted.last_serial = serial;
        }
        Ok(())
    }

    /// Records steps for the submission that is being prepared, into a reused command buffer if one
    /// is free.
    ///
    /// # Safety
    /// The steps must be [valid work](crate::commands::Encoder#valid-work), and the timeline must
    /// have reached `completed_serial`.
    unsafe fn record_once(
        &self,
        submitted: &mut SubmittedWork,
        completed_serial: u64,
        steps: &[Step<'_>],
        objects: &Objects<Self>,
    ) -> Result<CommandBuffer> {
        let buffer = match submitted.take_completed_buffer(completed_serial) {
            Some(buffer) => buffer,
            None => CommandBuffer::new(self)?,
        };
        // The queue takes the command buffer first, so that a failure to record cannot leak it.
        submitted.buffers.push_back(SubmittedBuffer {
            buffer,
            free_after: submitted.last_serial + 1,
        });
        let usage = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        // SAFETY: the steps are valid, the buffer's last use is complete, and other threads can
        // reach it only through `submitted`.
        unsafe { buffer.record(self, usage, steps, objects) }?;
        Ok(buffer)
    }
}

/// Describes a wait that holds back all stages, or a signal that comes after all of them. A binary
/// semaphore ignores `value`.
pub(crate) fn at_all_stages(
    semaphore: vk::Semaphore,
    value: u64,
) -> vk::SemaphoreSubmitInfo<'static> {
    vk::SemaphoreSubmitInfo::default()
        .semaphore(semaphore)
        .value(value)
        .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
}

fn host_semaphores(
    semaphores: &[NativeSemaphore],
) -> SmallVec<[vk::SemaphoreSubmitInfo<'static>; 2]> {
    let mut infos = SmallVec::new();
    for native in semaphores {
        let NativeSemaphore::Vulkan {
            semaphore, value, ..
        } = *native
        else {
            unreachable!("the core passes only Vulkan's objects")
        };
        infos.push(at_all_stages(vk::Semaphore::from_raw(semaphore), value));
    }
    infos
}
