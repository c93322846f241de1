//! In WebGL 2 a buffer of indices can be nothing else, and only the CPU can write it.
//!
//! So a buffer that is bound for indices gets a *twin*. The CPU's writes go to both. What the GPU has copied is read
//! back before the next pass that needs it, which waits for the GPU's work so far.

use crate::browser::BufferExtras;
use crate::commands::Encoder;
use crate::driver::Wgpu;
use crate::resource::Buffer;
use parking_lot::Mutex;
use rhi_core::backend::Command;
use std::ops::Range;

const WORD: u64 = wgpu::COPY_BUFFER_ALIGNMENT;

pub(crate) struct IndexTwin {
    raw: wgpu::Buffer,
    /// The bytes in which it may differ from its buffer.
    stale: Mutex<Option<Range<u64>>>,
}

impl IndexTwin {
    pub fn mark_stale(&self, bytes: Range<u64>) {
        let mut stale = self.stale.lock();
        let known = stale.clone().unwrap_or(bytes.clone());
        *stale = Some(
            known.start.min(bytes.start) / WORD * WORD
                ..known.end.max(bytes.end).next_multiple_of(WORD),
        );
    }
}

impl BufferExtras {
    pub fn index_twin(&self) -> Option<&wgpu::Buffer> {
        Some(&self.index_twin.get()?.raw)
    }
}

impl Wgpu {
    /// Repeats a write of the CPU's in the buffer's twin, if it has one.
    pub(crate) fn write_index_twin(&self, buffer: &Buffer, offset: u64, bytes: &[u8]) {
        if let Some(twin) = buffer.in_browser.index_twin() {
            self.write(twin, offset, bytes);
        }
    }
}

impl Encoder<'_> {
    /// Has to precede each render pass.
    pub(crate) fn refresh_index_twins(&mut self, commands: &[Command]) {
        let driver = self.driver;
        if !driver.browser.is_webgl() {
            return;
        }
        for command in commands {
            let Command::SetIndexBuffer { start, .. } = command else {
                continue;
            };
            let buffer = &self.objects[start.buffer];
            let size = buffer.raw.size();
            let twin = buffer.in_browser.index_twin.get_or_init(|| IndexTwin {
                raw: driver.raw_buffer("indices", size, wgpu::BufferUsages::INDEX),
                stale: Mutex::new(Some(0..size)),
            });
            let stale = twin.stale.lock().take();
            if let Some(stale) = stale {
                let bytes = self.read_now(&buffer.raw, stale.clone());
                driver.write(&twin.raw, stale.start, &bytes);
            }
        }
    }
}
