//! Tells which serials are complete. They are the values of a timeline semaphore, which on some drivers has to be
//! replaced now and then.

use crate::convert::Context;
use ash::vk;
use parking_lot::RwLock;
use rhi_core::Result;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Timeline {
    /// A waiter holds this for reading, so that its semaphore is not destroyed.
    semaphores: RwLock<Semaphores>,
    /// The highest serial that has been seen complete.
    completed_serial: AtomicU64,
}

#[derive(Default)]
struct Semaphores {
    current: vk::Semaphore,
    /// The one that `current` has replaced, or null.
    previous: vk::Semaphore,
    /// The last serial that `previous` signals.
    previous_end: u64,
}

impl Timeline {
    /// Creates the first semaphore.
    pub fn start(&mut self, device: &ash::Device) -> Result<()> {
        self.semaphores.get_mut().current = new_semaphore(device)?;
        Ok(())
    }

    pub fn completed_serial(&self) -> u64 {
        self.completed_serial.load(Relaxed)
    }

    /// Returns the semaphore that the next serial has to signal. Submissions call this one at a time.
    pub fn semaphore_for(
        &self,
        device: &ash::Device,
        serial: u64,
        signals_per_semaphore: Option<u64>,
    ) -> Result<vk::Semaphore> {
        let (current, previous_end) = {
            let semaphores = self.semaphores.read();
            (semaphores.current, semaphores.previous_end)
        };
        let is_worn = signals_per_semaphore.is_some_and(|limit| serial - previous_end > limit);
        if !is_worn || self.completed_serial() < previous_end {
            return Ok(current);
        }
        // If a thread is waiting, a later submission replaces it.
        let Some(mut semaphores) = self.semaphores.try_write() else {
            return Ok(current);
        };
        let replacement = new_semaphore(device)?;
        // SAFETY: its last signal is complete, and the lock keeps waiters away. A null handle is ignored.
        unsafe { device.destroy_semaphore(semaphores.previous, None) };
        *semaphores = Semaphores {
            current: replacement,
            previous: current,
            previous_end: serial - 1,
        };
        Ok(replacement)
    }

    /// Waits until `serial` is complete or the time is up, and returns the last complete serial.
    pub fn wait(&self, device: &ash::Device, serial: u64, timeout: Duration) -> Result<u64> {
        let semaphores = self.semaphores.read();
        if !timeout.is_zero() && self.completed_serial() < serial {
            let awaited = if serial <= semaphores.previous_end {
                [semaphores.previous]
            } else {
                [semaphores.current]
            };
            let values = [serial];
            let info = vk::SemaphoreWaitInfo::default()
                .semaphores(&awaited)
                .values(&values);
            // SAFETY: the lock keeps the semaphore alive.
            let waited = unsafe { device.wait_semaphores(&info, nanoseconds(timeout)) };
            if waited != Err(vk::Result::TIMEOUT) {
                waited.context("wait for work")?;
            }
        }
        let note_progress = |semaphore| -> Result<()> {
            // SAFETY: the lock keeps the semaphore alive.
            let value = unsafe { device.get_semaphore_counter_value(semaphore) };
            self.completed_serial
                .fetch_max(value.context("wait for work")?, Relaxed);
            Ok(())
        };
        note_progress(semaphores.current)?;
        if self.completed_serial() < semaphores.previous_end {
            note_progress(semaphores.previous)?;
        }
        Ok(self.completed_serial())
    }

    /// # Safety
    /// All work must be complete, and the timeline must not be used again.
    pub unsafe fn destroy(&mut self, device: &ash::Device) {
        let semaphores = self.semaphores.get_mut();
        // SAFETY: nothing uses them, and a null handle is ignored.
        unsafe {
            device.destroy_semaphore(semaphores.current, None);
            device.destroy_semaphore(semaphores.previous, None);
        }
    }
}

fn new_semaphore(device: &ash::Device) -> Result<vk::Semaphore> {
    let mut type_info =
        vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    let info = vk::SemaphoreCreateInfo::default().push_next(&mut type_info);
    // SAFETY: `timelineSemaphore` is one of the required features.
    unsafe { device.create_semaphore(&info, None) }.context("make a semaphore")
}

/// Converts a timeout to nanoseconds. One that is too long for 64 bits never ends.
fn nanoseconds(timeout: Duration) -> u64 {
    u64::try_from(timeout.as_nanos()).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_timeout_does_not_become_a_short_one() {
        assert_eq!(nanoseconds(Duration::from_secs(1 << 55)), u64::MAX);
    }
}
