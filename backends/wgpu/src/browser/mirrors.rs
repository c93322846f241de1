//! Readbacks in a browser, where mapping a buffer takes a wait and keeps all other work from using it.
//!
//! So a readback buffer is never mapped, and has a *mirror* in the program's memory. What a submission has copied to
//! such buffers is copied on to new ones, which are mapped and brought to the mirrors before the serial is complete.

use super::BufferExtras;
use crate::query::Queries;
use crate::resource::Buffer;
use futures_channel::oneshot;
use parking_lot::Mutex;
use rhi_core::{Result, ensure, error};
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

pub(super) fn add_results(list: &mut Vec<Written>, queries: &Queries) {
    let buffer = &queries.readback_buffer;
    add_written(list, buffer, 0..buffer.raw.size());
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

/// Copies of written bytes, on their way to the mirrors.
pub(super) struct Fetches {
    device: wgpu::Device,
    copies: Vec<Fetch>,
}

struct Fetch {
    written: Written,
    mappable: wgpu::Buffer,
}

impl Fetches {
    /// Submits the copies after what `encoder` holds.
    pub fn submit(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        mut encoder: wgpu::CommandEncoder,
        unfetched: Vec<Written>,
    ) -> Self {
        let mut copies = Vec::new();
        for written in unfetched {
            let Range { start, end } = written.bytes;
            let mappable = device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: end - start,
                usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            });
            encoder.copy_buffer_to_buffer(&written.buffer, start, &mappable, 0, end - start);
            copies.push(Fetch { written, mappable });
        }
        queue.submit([encoder.finish()]);
        Self {
            device: device.clone(),
            copies,
        }
    }

    /// Maps the copies, and fills the mirrors. On WebGL 2 this stalls unless the copies are complete.
    pub async fn finish(self) -> Result<()> {
        let mut answers = Vec::new();
        for fetch in &self.copies {
            let (sender, answer) = oneshot::channel();
            fetch
                .mappable
                .map_async(wgpu::MapMode::Read, .., move |outcome| {
                    _ = sender.send(outcome)
                });
            answers.push(answer);
        }
        _ = self.device.poll(wgpu::PollType::Poll);
        for (fetch, answer) in self.copies.into_iter().zip(answers) {
            ensure!(
                answer.await == Ok(Ok(())),
                Driver,
                "the browser could not map a readback"
            );
            fetch.fill_mirror()?;
        }
        Ok(())
    }
}

impl Fetch {
    fn fill_mirror(self) -> Result<()> {
        let bytes = self.written.bytes.start as usize..self.written.bytes.end as usize;
        let mut mirror = self.written.mirror.lock();
        if let Some(missing) = bytes.end.checked_sub(mirror.len()) {
            mirror
                .try_reserve_exact(missing)
                .map_err(|_| error!(OutOfMemory, "the page has no room for a readback"))?;
            mirror.resize(bytes.end, 0);
        }
        let view = self
            .mappable
            .get_mapped_range(..)
            .map_err(|cause| error!(Driver, "{cause}"))?;
        mirror[bytes].copy_from_slice(&view);
        drop(view);
        self.mappable.destroy();
        Ok(())
    }
}
