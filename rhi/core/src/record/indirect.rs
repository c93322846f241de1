//! Work whose arguments are in a buffer.

use super::{Recorder, RenderPass};
use crate::backend::{Access, Command, Indirect};
use crate::{BufferSlice, BufferUsage, Feature, Result, ensure};

/// Draws whose arguments are in a buffer. A buffer or a slice alone converts to one draw.
///
/// The arguments of a draw are four `u32`: vertices, instances, first vertex, first instance. Those of an indexed
/// draw are five: indices, instances, first index, base vertex (signed), first instance.
#[derive(Clone, Copy, Debug)]
pub struct IndirectDraws<'a> {
    arguments: BufferSlice<'a>,
    count: u32,
    stride: Option<u32>,
    counter: Option<BufferSlice<'a>>,
}

impl<'a> IndirectDraws<'a> {
    /// `count` draws, whose arguments are tightly packed.
    pub fn new(arguments: impl Into<BufferSlice<'a>>, count: u32) -> Self {
        Self {
            arguments: arguments.into(),
            count,
            stride: None,
            counter: None,
        }
    }

    setters! {
        /// Sets the bytes between the arguments of each draw, a multiple of 4.
        stride(bytes: u32) => stride = Some(bytes);
        /// Draws only as many as a `u32` at the start of `counter` says. The arguments have to be tightly packed.
        #[doc(alias = "drawIndirectCount")]
        counted_by(counter: impl Into<BufferSlice<'a>>) => counter = Some(counter.into());
    }
}

impl<'a, T: Into<BufferSlice<'a>>> From<T> for IndirectDraws<'a> {
    fn from(arguments: T) -> Self {
        Self::new(arguments, 1)
    }
}

impl RenderPass<'_> {
    /// Draws vertices as a buffer says.
    pub fn draw_indirect<'b>(&mut self, draws: impl Into<IndirectDraws<'b>>) -> Result<()> {
        self.indirect(draws.into(), false)
    }

    /// Draws indices as a buffer says.
    pub fn draw_indexed_indirect<'b>(&mut self, draws: impl Into<IndirectDraws<'b>>) -> Result<()> {
        self.indirect(draws.into(), true)
    }

    fn indirect(
        &mut self,
        IndirectDraws {
            arguments,
            count,
            stride,
            counter,
        }: IndirectDraws<'_>,
        indexed: bool,
    ) -> Result<()> {
        self.0
            .device
            .require(Feature::DrawIndirect, "an indirect draw")?;
        let size = if indexed { 20 } else { 16 };
        let stride = stride.unwrap_or(size);
        ensure!(
            stride >= size && stride.is_multiple_of(4),
            InvalidInput,
            "the stride of {stride} has to be a multiple of 4, and at least {size}"
        );
        let total = count.checked_sub(1).map_or(0, |rest| {
            u64::from(rest) * u64::from(stride) + u64::from(size)
        });
        self.0.check_arguments(arguments, total)?;
        if let Some(counter) = counter {
            self.0
                .device
                .require(Feature::DrawIndirectCount, "a counted draw")?;
            ensure!(
                stride == size,
                InvalidInput,
                "counted draws are tightly packed, {size} bytes apart"
            );
            self.0.check_arguments(counter, 4)?;
        }
        if indexed && !self.0.device.capabilities.offsets_indirect_indices {
            self.0
                .pass
                .render
                .input
                .move_indices_to_start(&self.0.device, &mut self.0.segment)?;
        }
        let mut stand_in = None;
        if counter.is_none() && !self.0.device.capabilities.forgets_draw_counter {
            stand_in = Some(
                self.0
                    .segment
                    .staging
                    .stage(&self.0.device, &count.to_ne_bytes())?,
            );
        }
        self.run(count > 0, |input, segment| {
            input.check(1, &(0..1))?;
            if indexed {
                input.bind_indices(segment, 1)?;
            }
            counter.iter().chain([&arguments]).try_for_each(|slice| {
                segment
                    .resources
                    .claim_buffer(slice.buffer, Access::INDIRECT, false)
            })?;
            let (arguments, counter) = (
                arguments.span(),
                counter.map(BufferSlice::span).or(stand_in),
            );
            segment.payload.indirect.push(Indirect {
                indexed,
                arguments,
                stride,
                count,
                counter,
            });
            Ok(Command::DrawIndirect(
                segment.payload.indirect.len() as u32 - 1,
            ))
        })
    }
}

impl Recorder {
    /// Checks a slice from which the GPU will read `size` bytes of indirect arguments.
    pub(super) fn check_arguments(&self, slice: BufferSlice<'_>, size: u64) -> Result<()> {
        self.check_slice(slice)?;
        slice.buffer.check_usage(BufferUsage::INDIRECT)?;
        let (name, start, given) = (slice.buffer.name(), slice.start, slice.size());
        ensure!(
            size <= given,
            OutOfRange,
            "the arguments take {size} bytes, and {given} of {name} are given"
        );
        ensure!(
            slice.span().offset.is_multiple_of(4),
            InvalidInput,
            "arguments start at a multiple of 4, not at {start} of {name}"
        );
        Ok(())
    }
}
