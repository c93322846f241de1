//! Where the bytes of a readback are.
//!
//! They may stay in the user's own buffer, if the host can read that or if they are too many to stage at once.
//! The queue then moves them before anything writes that buffer.

use super::Settle;
use crate::backend::{Access, Memory};
use crate::device::{Device, shut_down};
use crate::queue::STREAM_THRESHOLD;
use crate::{Buffer, Result};
use parking_lot::{Mutex, RwLock};
use std::sync::Arc;

/// How staged texels differ from tightly packed ones.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub count: u64,
    pub bytes: u32,
    pub stride: u32,
    /// Whether the top byte of each word is undefined.
    pub is_24_bit: bool,
}

#[derive(Clone)]
struct Place {
    buffer: Buffer,
    offset: u64,
    /// The serial of the copy that moved them here, if that came after their frame.
    serial: u64,
}

pub(crate) struct Contents {
    device: Arc<Device>,
    /// Bytes on the device.
    pub size: u64,
    rows: Option<Rows>,
    place: Mutex<Option<Place>>,
    /// The packed bytes, from shutdown on. Readers hold the lock so that shutdown waits for them.
    settled: RwLock<Option<Vec<u8>>>,
}

impl Contents {
    pub fn new(device: &Arc<Device>, size: u64, rows: Option<Rows>) -> Arc<Self> {
        let contents = Arc::new(Self {
            device: device.clone(),
            size,
            rows,
            place: Mutex::default(),
            settled: RwLock::default(),
        });
        device.progress.add_ticket(Arc::downgrade(&contents) as _);
        contents
    }

    pub fn packed_size(&self) -> u64 {
        self.rows
            .map_or(self.size, |rows| rows.count * u64::from(rows.bytes))
    }

    /// A buffer for an untracked copy to fill with them. A large one stays on the device, to be streamed.
    pub fn new_home(&self) -> Result<Buffer> {
        let memory = if self.size > STREAM_THRESHOLD {
            Memory::Device
        } else {
            Memory::Readback
        };
        Ok(Buffer::internal(&self.device, self.size, memory)?.written_by(Access::COPY_WRITE))
    }

    pub fn place_in(&self, buffer: &Buffer, offset: u64, serial: u64) {
        *self.place.lock() = Some(Place {
            buffer: buffer.clone(),
            offset,
            serial,
        });
    }

    /// Their offset, if they are in this buffer.
    pub fn offset_in(&self, buffer: &Buffer) -> Option<u64> {
        self.place
            .lock()
            .as_ref()
            .filter(|place| place.buffer == *buffer)
            .map(|place| place.offset)
    }

    fn place(&self) -> Result<Place> {
        self.place.lock().clone().ok_or_else(shut_down)
    }

    /// Fills `bytes`, which has the packed size, once their frame is complete.
    pub fn read(&self, bytes: &mut [u8]) -> Result<()> {
        match &*self.settled.read() {
            Some(settled) => bytes.copy_from_slice(settled),
            None if bytes.is_empty() => {}
            None => self.read_from_device(bytes)?,
        }
        Ok(())
    }

    fn read_from_device(&self, bytes: &mut [u8]) -> Result<()> {
        loop {
            // The queue has to move the bytes before it overwrites them, and this lock holds that off.
            let guard = self.place.lock();
            let Place {
                buffer,
                offset,
                serial,
            } = guard.as_ref().ok_or_else(shut_down)?;
            let serial = *serial;
            if !buffer.is_readable() {
                drop(guard);
                return self.device.stream_readback(
                    &|| self.place().map(|place| (place.buffer, place.offset)),
                    bytes,
                );
            } else if serial <= self.device.progress.completed() {
                // SAFETY: their copy is complete, and the lock keeps the buffer from being written.
                return unsafe { self.unpack(buffer, *offset, bytes) };
            }
            drop(guard);
            self.device.wait_for(serial, None)?;
        }
    }

    /// # Safety
    /// As for [`Buffer::read`].
    unsafe fn unpack(&self, buffer: &Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        match self.rows {
            Some(Rows {
                bytes: row, stride, ..
            }) if row != stride => {
                let mut padded = vec![0; self.size as usize];
                // SAFETY: the caller's promise.
                unsafe { buffer.read(offset, &mut padded) }?;
                for (to, from) in bytes
                    .chunks_mut(row as usize)
                    .zip(padded.chunks(stride as usize))
                {
                    to.copy_from_slice(&from[..row as usize]);
                }
            }
            // SAFETY: the caller's promise.
            _ => unsafe { buffer.read(offset, bytes) }?,
        }
        if self.rows.is_some_and(|rows| rows.is_24_bit) {
            bytes.chunks_exact_mut(4).for_each(|word| word[3] = 0);
        }
        Ok(())
    }
}

impl Settle for Contents {
    fn settle(&self) {
        let mut settled = self.settled.write();
        if settled.is_none()
            && self.place.lock().is_some()
            && let Ok(mut bytes) = bytemuck::allocation::try_zeroed_vec(self.packed_size() as usize)
            && self.read_from_device(&mut bytes).is_ok()
        {
            *settled = Some(bytes);
        }
    }
}
