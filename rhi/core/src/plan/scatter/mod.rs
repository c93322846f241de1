//! Scatters many small uploads with one dispatch, since a GPU takes microseconds for each copy however small it is.
//!
//! The uploads of one phase cannot affect each other or the rest of the phase, so they can all be done at its start.
//! A shader reads their bytes from staging, by a table of [pieces](Piece). It binds bytes that the uploads have not
//! claimed, and writes where they have claimed a copy, so it is ordered against all other work.

mod buffers;
mod rectangles;

use super::actions::{ALL_WORK, Lowering};
use crate::backend::{Access, Bound, BufferId, Command, Run, Span, WORD};
use crate::device::Device;
use crate::pipeline::Kernel;
use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;
use rhi_shader::{Result, Shader};
use std::sync::Arc;

const PACKAGE: &[u8] = include_bytes!("scatter.rhi");
const PIECES_PER_WORKGROUP: u32 = 4;
/// Larger uploads are divided into pieces of about this size, so that no thread has much to do.
const PIECE_BYTES: u32 = 256;

/// A device's kernel, which is compiled when it is first needed.
#[derive(Default)]
pub(crate) struct Scatterer(Mutex<Option<Arc<Kernel>>>);

impl Scatterer {
    fn kernel(&self, device: &Arc<Device>) -> Result<Arc<Kernel>> {
        let mut known = self.0.lock();
        if let Some(kernel) = &*known {
            return Ok(kernel.clone());
        }
        let shader = Shader::from_bytes(PACKAGE)?;
        let kernel = Kernel::new(device, &shader, "scatter")?;
        Ok(known.insert(Arc::new(kernel)).clone())
    }

    pub fn clear(&self) {
        self.0.lock().take();
    }
}

/// The `Piece` of `scatter.comp`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Piece {
    source_offset: u32,
    target_offset: u32,
    row_bytes: u16,
    rows: u16,
    source_stride: u32,
}

/// What one dispatch does.
struct Table {
    /// A native buffer of staging, which is small enough to be bound from its start.
    source: BufferId,
    /// The end of the last byte that is read.
    source_end: u64,
    /// The bytes between the rows of the target.
    target_stride: u32,
    /// The first stands in for the header.
    pieces: Vec<Piece>,
}

impl Table {
    fn new(source: BufferId, target_stride: u32) -> Self {
        Self {
            source,
            source_end: 0,
            target_stride,
            pieces: vec![Piece::zeroed()],
        }
    }

    #[inline]
    fn add(&mut self, piece: Piece) {
        let last_row = piece.source_offset + (u32::from(piece.rows) - 1) * piece.source_stride;
        let end = last_row + u32::from(piece.row_bytes);
        self.source_end = self.source_end.max(end.into());
        self.pieces.push(piece);
    }
}

impl Lowering<'_> {
    /// Adds a dispatch that writes some of the `size` bytes at `target`, after all earlier work and before all later.
    fn scatter(
        &mut self,
        mut table: Table,
        target: Span,
        size: u64,
        commands: &mut Vec<Command>,
    ) -> Result<()> {
        let piece_count = table.pieces.len() as u32 - 1;
        table.pieces[0] = bytemuck::cast([piece_count, table.target_stride, 0, 0]);
        let bytes: &[u8] = bytemuck::cast_slice(&table.pieces);
        let resources = [
            Bound::Buffer {
                start: self.scratch.bindable_bytes(bytes)?,
                size: bytes.len() as u64,
            },
            Bound::Buffer {
                start: Span {
                    buffer: table.source,
                    offset: 0,
                },
                size: table.source_end.next_multiple_of(WORD),
            },
            Bound::Buffer {
                start: target,
                size,
            },
        ];
        let kernel = self.scratch.scatterer.kernel(&self.scratch.device)?;
        // SAFETY: these are the shader's three buffers, aligned and within the limits, and the work holds them.
        let set = unsafe { kernel.create_set(&resources) }?;
        self.scratch.hold_set(set);

        let start = commands.len();
        commands.extend([
            Command::SetPipeline(kernel.id()),
            Command::SetBindings {
                index: 0,
                set,
                offsets: Run::default(),
            },
            Command::Dispatch([piece_count.div_ceil(PIECES_PER_WORKGROUP), 1, 1]),
        ]);
        self.scratch.hold(kernel);
        self.barrier(ALL_WORK, Access::COMPUTE_READ | Access::COMPUTE_WRITE);
        self.dispatch(Run::between(start, commands.len()));
        self.barrier(Access::COMPUTE_READ | Access::COMPUTE_WRITE, ALL_WORK);
        Ok(())
    }
}
