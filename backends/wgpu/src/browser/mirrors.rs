//! Readbacks on WebGPU, where mapping a buffer takes a wait and keeps all other work from using it.
//!
//! So a readback buffer is never mapped, and has a *mirror* in the program's memory. What a submission has copied to
//! such buffers is copied on to new ones, which are mapped and brought to the mirrors before the serial is complete.

use super::BufferExtras;
use crate::driver::Wgpu;
use crate::resource::Buffer;
use futures_channel::oneshot;
use parking_lot::Mutex;
use rhi_core::{ErrorKind, Result, error};
use std::ops::Range;
use std::sync::Arc;
use wgpu::BufferUsages;

pub(super) const MIRRORED_USAGE: BufferUsages =
    BufferUsages::COPY_DST.union(BufferUsages::COPY_SRC);

/// It grows to the last byte that has been fetched.
pub(super) type Mirror = Arc<Mutex<Vec<u8>>>;

/// Bytes of a buffer that its mirror lacks.
pub(super) struct Written {
    buffer: wgpu::Buffer,
    mirror: Mirror,
    bytes: Range<u64>,
}

/// Adds some bytes to a list that has one range for each run of writes to a buffer. Fetching the gaps does no harm.
pub(super) fn add_written(list: &mut Vec<Written>, buffer: &Buffer, bytes: Range<u64>) {
    let word = wgpu::COPY_BUFFER_ALIGNMENT;
    let bytes = bytes.start / word * word..bytes.end.next_multiple_of(word);
    match list.last_mut() {
        Some(last) if last.buffer == buffer.raw => {
            last.bytes = last.bytes.start.min(bytes.start)..last.bytes.end.max(bytes.end)
        }
        _ => list.push(Written {
            buffer: buffer.raw.clone(),
            mirror: buffer
                .in_browser
                .mirror
                .get_or_init(Mirror::default)
                .clone(),
            bytes,
        }),
    }
}

impl BufferExtras {
    pub fn read_mirror(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let mirror = self.mirror.get_or_init(Mirror::default).lock();
        let fetched = mirror.get(offset as usize..offset as usize + bytes.len());
        bytes.copy_from_slice(
            fetched.ok_or_else(|| {
                error!(Driver, "the browser did not give the bytes of the readback")
            })?,
        );
        Ok(())
    }
}

/// Bytes on their way to a mirror.
struct Fetch {
    written: Written,
    mappable: wgpu::Buffer,
    mapped: oneshot::Receiver<std::result::Result<(), wgpu::BufferAsyncError>>,
}

impl Wgpu {
    /// Starts to fetch what has been submitted since the last call. Awaiting the result fills the mirrors.
    pub(super) fn fetch_readbacks(&self) -> impl Future<Output = Result<()>> + use<> {
        let unfetched = std::mem::take(&mut *self.browser.unfetched.lock());
        let mut fetches = Ok(Vec::new());
        if !unfetched.is_empty() {
            fetches = self.checked(ErrorKind::Driver, || self.start_fetches(unfetched));
        }
        async move {
            for fetch in fetches? {
                fetch.finish().await?;
            }
            Ok(())
        }
    }

    fn start_fetches(&self, unfetched: Vec<Written>) -> Vec<Fetch> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut fetches = Vec::new();
        for written in unfetched {
            let Range { start, end } = written.bytes;
            let mappable = self.raw_buffer("", end - start, BufferUsages::MAP_READ);
            encoder.copy_buffer_to_buffer(&written.buffer, start, &mappable, 0, end - start);
            let (sender, mapped) = oneshot::channel();
            encoder.map_buffer_on_submit(&mappable, wgpu::MapMode::Read, .., move |outcome| {
                _ = sender.send(outcome)
            });
            fetches.push(Fetch {
                written,
                mappable,
                mapped,
            });
        }
        self.queue.submit([encoder.finish()]);
        fetches
    }
}

impl Fetch {
    async fn finish(self) -> Result<()> {
        let unmapped = || error!(Driver, "the browser could not map a readback");
        self.mapped
            .await
            .map_err(|_| unmapped())?
            .map_err(|_| unmapped())?;
        let bytes = self.written.bytes.start as usize..self.written.bytes.end as usize;
        let mut mirror = self.written.mirror.lock();
        if let Some(missing) = bytes.end.checked_sub(mirror.len()) {
            mirror
                .try_reserve_exact(missing)
                .map_err(|_| error!(OutOfMemory, "the page has no room for a readback"))?;
            mirror.resize(bytes.end, 0);
        }
        let view = self.mappable.get_mapped_range(..).map_err(|_| unmapped())?;
        mirror[bytes.clone()].copy_from_slice(&view[..bytes.len()]);
        drop(view);
        self.mappable.destroy();
        Ok(())
    }
}
