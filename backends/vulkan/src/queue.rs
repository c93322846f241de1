//! Command buffers, submission, waiting and queries.

use crate::commands::Encoder;
use crate::convert::Check;
use crate::driver::Vulkan;
use ash::vk::{self, Handle};
use parking_lot::Mutex;
use rhi_core::Result;
use rhi_core::backend::{Access, Objects, QueryKind, Step, Submission};
use rhi_core::native::NativeSemaphore;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const MAX_SPARE_COMMANDS: usize = 16;

/// Runs its argument while it holds the host's lock on the queue.
pub(crate) type Guard = Arc<dyn Fn(&mut dyn FnMut()) + Send + Sync>;

/// A command buffer with a pool of its own, which makes resetting it cheap.
#[derive(Clone, Copy)]
pub(crate) struct Commands {
    pool: vk::CommandPool,
    raw: vk::CommandBuffer,
}

pub(crate) struct Queries {
    pub pool: vk::QueryPool,
    kind: QueryKind,
    count: u32,
}

pub(crate) struct Queue {
    pub raw: vk::Queue,
    pub family: u32,
    guard: Option<Guard>,
    in_use: Mutex<()>,
    timeline: vk::Semaphore,
    completed: AtomicU64,
    stock: Mutex<Stock>,
    /// Those of dropped command lists. New pools get their memory from the system, one thread at a time.
    spare: Mutex<Vec<Commands>>,
}

#[derive(Default)]
struct Stock {
    /// Oldest first, each with the serial after which it is free.
    lists: VecDeque<(u64, Commands)>,
    last_serial: u64,
    /// The serial that covers all work so far, even if it is not yet submitted.
    covering_serial: u64,
}

pub(crate) fn at_all_stages(
    semaphore: vk::Semaphore,
    value: u64,
) -> vk::SemaphoreSubmitInfo<'static> {
    vk::SemaphoreSubmitInfo::default()
        .semaphore(semaphore)
        .value(value)
        .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
}

impl Queue {
    pub fn new(raw: vk::Queue, family: u32, guard: Option<Guard>) -> Self {
        let (in_use, timeline, completed, stock, spare) = Default::default();
        Self {
            raw,
            family,
            guard,
            in_use,
            timeline,
            completed,
            stock,
            spare,
        }
    }

    pub fn start(&mut self, device: &ash::Device) -> Result<()> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: timeline semaphores are on.
        self.timeline =
            unsafe { device.create_semaphore(&info, None) }.check("make a semaphore")?;
        Ok(())
    }

    /// # Safety
    /// All work has to be complete.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: the caller's promise.
        unsafe {
            self.stock
                .lock()
                .lists
                .drain(..)
                .for_each(|(_, list)| device.destroy_command_pool(list.pool, None));
            self.spare
                .lock()
                .drain(..)
                .for_each(|list| device.destroy_command_pool(list.pool, None));
            device.destroy_semaphore(self.timeline, None);
        }
    }

    /// Destroys the idle command pools. Each keeps the memory of the most that it has held.
    pub fn trim(&self, device: &ash::Device) {
        let (mut stock, completed) = (self.stock.lock(), self.completed.load(Relaxed));
        let free =
            std::iter::from_fn(|| stock.lists.pop_front_if(|(serial, _)| *serial <= completed));
        for list in free
            .map(|(_, list)| list)
            .chain(self.spare.lock().drain(..))
        {
            // SAFETY: its last use is complete, and it has left the stock.
            unsafe { device.destroy_command_pool(list.pool, None) };
        }
    }

    /// Runs `work` while no other thread, of ours or the host's, uses the queue.
    pub fn with<T>(&self, mut work: impl FnMut(vk::Queue) -> T) -> T {
        let _in_use = self.in_use.lock();
        let Some(guard) = &self.guard else {
            return work(self.raw);
        };
        let mut result = None;
        guard(&mut || _ = result.get_or_insert_with(|| work(self.raw)));
        result.expect("the host's queue guard has to call its argument")
    }

    pub fn submit(&self, device: &ash::Device, info: vk::SubmitInfo2<'_>) -> Result<()> {
        // SAFETY: the contract, and the queue is ours while `with` runs.
        self.with(|queue| unsafe { device.queue_submit2(queue, &[info], vk::Fence::null()) })
            .check("submit work")
    }

    pub fn wait(&self, device: &ash::Device, serial: u64, timeout: Duration) -> Result<u64> {
        let (semaphores, values) = ([self.timeline], [serial]);
        let info = vk::SemaphoreWaitInfo::default()
            .semaphores(&semaphores)
            .values(&values);
        // SAFETY: the semaphore is alive, and needs no lock.
        let completed = unsafe {
            match (!timeout.is_zero()).then(|| device.wait_semaphores(&info, nanoseconds(timeout)))
            {
                Some(Err(code)) if code != vk::Result::TIMEOUT => Err(code),
                _ => device.get_semaphore_counter_value(self.timeline),
            }
        };
        completed
            .check("wait for work")
            .inspect(|&completed| _ = self.completed.fetch_max(completed, Relaxed))
    }
}

impl Vulkan {
    fn new_commands(&self) -> Result<Commands> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.queue.family);
        // SAFETY: the pool is new, so no other thread has it.
        unsafe {
            let pool = self
                .device
                .create_command_pool(&info, None)
                .check("make a command pool")?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            let buffers = self
                .device
                .allocate_command_buffers(&info)
                .inspect_err(|_| self.device.destroy_command_pool(pool, None));
            Ok(Commands {
                pool,
                raw: buffers.check("make a command buffer")?[0],
            })
        }
    }

    /// # Safety
    /// `list` must not be pending, or in use by another thread.
    unsafe fn record(
        &self,
        list: Commands,
        usage: vk::CommandBufferUsageFlags,
        steps: &[Step<'_>],
        objects: &Objects<Self>,
    ) -> Result<()> {
        let info = vk::CommandBufferBeginInfo::default().flags(usage);
        // SAFETY: the caller's promise.
        unsafe {
            self.device
                .reset_command_pool(list.pool, Default::default())
                .check("reset commands")?;
            self.device
                .begin_command_buffer(list.raw, &info)
                .check("record commands")?;
            let mut encoder = Encoder::new(self, objects, list.raw);
            encoder.pad();
            steps.iter().for_each(|step| encoder.step(step));
            encoder.pad();
            self.device
                .end_command_buffer(list.raw)
                .check("record commands")
        }
    }

    pub(crate) fn new_list(&self, steps: &[Step<'_>], objects: &Objects<Self>) -> Result<Commands> {
        let spare = self.queue.spare.lock().pop();
        let list = spare.map_or_else(|| self.new_commands(), Ok)?;
        // SAFETY: no other thread has it, and it is not pending.
        unsafe {
            let recorded = self.record(
                list,
                vk::CommandBufferUsageFlags::SIMULTANEOUS_USE,
                steps,
                objects,
            );
            recorded
                .map(|()| list)
                .inspect_err(|_| self.retire_list(list))
        }
    }

    /// # Safety
    /// As for [`record`](Self::record).
    pub(crate) unsafe fn retire_list(&self, list: Commands) {
        let mut spare = self.queue.spare.lock();
        match spare.len() < MAX_SPARE_COMMANDS {
            true => spare.push(list),
            // SAFETY: the caller's promise.
            false => unsafe { self.device.destroy_command_pool(list.pool, None) },
        }
    }

    pub(crate) fn queue_work(
        &self,
        submission: &Submission<'_>,
        objects: &Objects<Self>,
    ) -> Result<()> {
        let (mut stock, completed) = (self.queue.stock.lock(), self.queue.completed.load(Relaxed));
        let mut steps = submission.steps;
        // The timeline's signal has already made earlier writes available to the device.
        if let [Step::Barrier(first), rest @ ..] = steps
            && stock.covering_serial <= completed
            && first.transitions.is_empty()
            && !(first.before | first.after).intersects(Access::HOST_READ | Access::EXTERNAL)
        {
            steps = rest;
        }
        let serial = stock.last_serial + 1;
        stock.covering_serial = serial;
        let mut buffers = SmallVec::<[_; 4]>::new();
        for run in
            steps.chunk_by(|a, b| !matches!(a, Step::List(..)) && !matches!(b, Step::List(..)))
        {
            let list = match run {
                [Step::List(id, _)] => objects.list(*id),
                _ => {
                    let free = stock.lists.pop_front_if(|(serial, _)| *serial <= completed);
                    let list = free.map_or_else(|| self.new_commands(), |(_, list)| Ok(list))?;
                    stock.lists.push_back((serial, list));
                    // SAFETY: its last use is complete, and the stock is locked.
                    unsafe {
                        self.record(
                            list,
                            vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT,
                            run,
                            objects,
                        )
                    }?;
                    list
                }
            };
            buffers.push(vk::CommandBufferSubmitInfo::default().command_buffer(list.raw));
        }
        let of_host = |semaphores: &[NativeSemaphore]| -> SmallVec<[_; 2]> {
            let one = |semaphore: &NativeSemaphore| match *semaphore {
                NativeSemaphore::Vulkan {
                    semaphore, value, ..
                } => at_all_stages(vk::Semaphore::from_raw(semaphore), value),
                _ => unreachable!("the core passes only Vulkan's objects"),
            };
            semaphores.iter().map(one).collect()
        };
        let (waits, mut signals) = (of_host(submission.waits), of_host(submission.signals));
        signals.extend(
            submission
                .serial
                .map(|serial| at_all_stages(self.queue.timeline, serial)),
        );
        let info = vk::SubmitInfo2::default().command_buffer_infos(&buffers);
        self.queue.submit(
            &self.device,
            info.wait_semaphore_infos(&waits)
                .signal_semaphore_infos(&signals),
        )?;
        stock.last_serial = submission.serial.unwrap_or(stock.last_serial);
        Ok(())
    }

    pub(crate) fn new_queries(&self, kind: QueryKind, count: u32) -> Result<Queries> {
        let ty = if kind == QueryKind::Timestamp {
            vk::QueryType::TIMESTAMP
        } else {
            vk::QueryType::OCCLUSION
        };
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(ty)
            .query_count(count);
        // SAFETY: the contract, and resetting from the host is on.
        unsafe {
            let pool = self
                .device
                .create_query_pool(&info, None)
                .check("make queries")?;
            self.device.reset_query_pool(pool, 0, count);
            Ok(Queries { pool, kind, count })
        }
    }

    pub(crate) fn query_results(&self, queries: &Queries) -> Result<Vec<u64>> {
        let mut results = vec![0_u64; queries.count as usize];
        // SAFETY: the contract. A query that was never written stays 0.
        match unsafe {
            self.device.get_query_pool_results(
                queries.pool,
                0,
                &mut results,
                vk::QueryResultFlags::TYPE_64,
            )
        } {
            Err(vk::Result::NOT_READY) => {}
            result => result.check("read queries")?,
        }
        if queries.kind == QueryKind::Timestamp {
            // Counting from the first keeps the precision, and survives a clock that wraps.
            let valid = timestamp_mask(
                self.properties.families[self.queue.family as usize].timestamp_valid_bits,
            );
            let (start, period) = (
                results[0].wrapping_sub(valid >> 20),
                f64::from(self.properties.core.limits.timestamp_period),
            );
            results.iter_mut().for_each(|ticks| {
                *ticks = ((ticks.wrapping_sub(start) & valid) as f64 * period) as u64
            });
        }
        Ok(results)
    }
}

fn nanoseconds(timeout: Duration) -> u64 {
    u64::try_from(timeout.as_nanos()).unwrap_or(u64::MAX)
}

fn timestamp_mask(valid_bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(valid_bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_timeout_does_not_become_a_short_one() {
        assert_eq!(nanoseconds(Duration::from_secs(1 << 55)), u64::MAX);
    }

    #[test]
    fn a_clock_may_have_any_number_of_bits() {
        assert_eq!(
            [0, 36, 64].map(timestamp_mask),
            [0, (1 << 36) - 1, u64::MAX]
        );
    }
}
