//! The results that a frame brings back.

use super::segment::PendingReadback;
use super::{Frame, Work};
use crate::backend::{Access, Aspect, Memory};
use crate::ticket::{Contents, QuerySet, Rows};
use crate::{Buffer, Feature, PassTime, Query, Readback, Result, TextureRegion, ensure};
use bytemuck::Pod;
use parking_lot::Mutex;
use std::ops::RangeBounds;
use std::sync::Arc;
use std::time::Duration;

/// For each pass: its label, its queries, and the first of its two.
pub(super) type Timings = Arc<Mutex<Vec<(String, Arc<QuerySet>, u32)>>>;

impl Frame {
    /// Asks for part of a buffer as it is at this point of the frame. The range counts **bytes**, whatever `T` is.
    pub fn read_back_buffer<T: Pod>(
        &mut self,
        buffer: &Buffer,
        bytes: impl RangeBounds<u64>,
    ) -> Result<Readback<T>> {
        let (slice, completion) = (buffer.slice(bytes), self.0.completion("a readback")?);
        self.0.end_pass();
        self.0.check_slice(slice)?;
        let contents = Contents::new(&self.0.device, slice.size(), None);
        let readback = Readback::new(completion, contents.clone())?;
        if slice.size() > 0 {
            let segment = &mut self.0.segment;
            let access = if buffer.is_readable() {
                Access::COPY_READ | Access::HOST_READ
            } else {
                Access::COPY_READ
            };
            let track = segment.resources.buffer(buffer);
            segment.resources.claim(track, access, false)?;
            let level = segment.commit(Work::Readback(segment.readbacks.len() as u32));
            let (buffer, contents) = (buffer.clone(), Arc::downgrade(&contents));
            segment.readbacks.push(PendingReadback {
                buffer,
                offset: slice.start,
                track,
                level,
                contents,
                transfer: None,
            });
        }
        Ok(readback)
    }

    /// Asks for texels as they are at this point of the frame: in tightly packed rows from the top, layer after
    /// layer, with channels in the format's order.
    pub fn read_back_texture<T: Pod>(
        &mut self,
        region: impl Into<TextureRegion>,
    ) -> Result<Readback<T>> {
        let (region, completion) = (region.into(), self.0.completion("a readback")?);
        self.0.end_pass();
        let (area, wanted_stride) = self.0.check_readback(&region)?;
        ensure!(
            wanted_stride == area.row_bytes(),
            InvalidInput,
            "a readback is tightly packed, so it takes no row stride"
        );
        let (stride, bits) = (area.staged_stride(), area.texture.format().info().bits[0]);
        let is_24_bit = area.texels.aspect == Aspect::Depth && bits == 24;
        let rows = Rows {
            count: area.rows(),
            bytes: area.row_bytes(),
            stride,
            is_24_bit,
        };
        let contents = Contents::new(&self.0.device, area.bytes(stride), Some(rows));
        let readback = Readback::new(completion, contents.clone())?;
        if !area.is_empty() {
            let staging = Buffer::internal(&self.0.device, contents.size, Memory::Readback)?;
            self.0.read_texels(area, staging.span(0), stride)?;
            self.0.retain(&staging);
            self.0.segment.reads_back = true;
            contents.place_in(&staging, 0, 0);
        }
        Ok(readback)
    }

    /// Measures the GPU's time for each pass that begins after this call. Measured passes do not overlap.
    #[doc(alias = "lastCompletedGpuTime")]
    pub fn time_passes(&mut self) -> Result<Query<Vec<PassTime>>> {
        self.0
            .device
            .require(Feature::Timestamps, "timing passes")?;
        let completion = self.0.completion("timing passes")?;
        let timings = self.0.frame.timings.get_or_insert_default().clone();
        let first = timings.lock().len();
        let time = |(label, queries, start): &(String, Arc<QuerySet>, u32)| {
            let times = &queries.values()?[*start as usize..];
            Ok(PassTime {
                label: label.clone(),
                duration: Duration::from_nanos(times[1].saturating_sub(times[0])),
            })
        };
        Ok(Query::new(completion, move || {
            timings.lock()[first..].iter().map(time).collect()
        }))
    }
}
