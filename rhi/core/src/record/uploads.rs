//! Small uploads, which programs make by the thousand.
//!
//! Their bytes are gathered at once, but those to buffers are claimed only when something else is recorded. Claiming
//! one range among many costs ten times what the rest of an upload does. So a long run of them to one buffer makes a
//! single claim, from the first of their bytes to the last.

use super::Recording;
use super::segment::{Segment, Work};
use crate::backend::{Access, Run, Span, TextureBox, WORD};
use crate::device::Gathered;
use crate::resource::BufferSlice;
use crate::sync::{Claim, Contents, Interval, ResourceIndex, Role, hull_if_disjoint};
use rhi_shader::Result;

/// A shader moves no more of one upload than this, since a copy of that size is worth its own cost.
pub(super) const MAX_SCATTERED: usize = 16 << 10;

/// An upload to a buffer, from gathered bytes.
#[derive(Clone, Copy)]
pub(crate) struct Upload {
    pub resource: ResourceIndex,
    pub range: Interval,
    pub to: Span,
    pub data: Gathered,
    pub route: Route,
    /// Whether a shader could do it.
    pub can_scatter: bool,
}

/// How the bytes of an [`Upload`] reach their buffer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Route {
    Copy,
    /// It is the segment's first use of some mapped bytes. If those are idle when the segment is submitted, the CPU
    /// writes them instead of the GPU.
    CopyUnlessIdle,
    /// The CPU has written them.
    Direct,
    /// A dispatch writes them, along with others.
    Scatter,
}

/// An upload to part of one layer, from gathered bytes, which a shader could do.
#[derive(Clone, Copy)]
pub(crate) struct Rectangle {
    pub from: Span,
    pub stride: u32,
    pub to: TextureBox,
    pub is_scattered: bool,
}

impl Recording {
    /// Gathers `bytes`, and records their upload to a checked slice of the same size.
    #[inline]
    pub(super) fn upload_few_bytes(&mut self, to: BufferSlice<'_>, bytes: &[u8]) -> Result<()> {
        let data = self.transient.staging.gather_upload(bytes)?;
        let buffer = to.buffer;
        let span = to.span();
        let needs_no_lowering = !self.device.capabilities.copy_rules.whole_words;
        // The host's buffer may be in use at any time, and may not allow storage.
        let is_ours = !buffer.is_borrowed();
        // The history does not know what has reached the member of a table.
        let is_tracked = is_ours && buffer.key().role == Role::Plain;
        let route = if is_tracked && needs_no_lowering && buffer.block().is_mapped() {
            Route::CopyUnlessIdle
        } else {
            Route::Copy
        };
        let is_whole_words = (span.offset | to.size()).is_multiple_of(WORD);
        let resource = self.segment.resources.track_buffer(buffer);
        self.segment.uploads.push(Upload {
            resource,
            range: to.range(),
            to: span,
            data,
            route,
            can_scatter: is_ours && is_whole_words && bytes.len() <= MAX_SCATTERED,
        });
        Ok(())
    }

    /// Commits the uploads since the last other operation.
    #[inline]
    pub(super) fn commit_uploads(&mut self) {
        if self.segment.committed_uploads < self.segment.uploads.len() {
            let least_merged = self.device.capabilities.tuning.merged_uploads;
            commit_run(&mut self.segment, least_merged.unwrap_or(usize::MAX));
        }
    }
}

#[inline(never)]
fn commit_run(segment: &mut Segment, least_merged: usize) {
    let end = segment.uploads.len();
    let mut start = std::mem::replace(&mut segment.committed_uploads, end);
    let uploads = &mut segment.uploads[start..];
    let may_merge = uploads.len() >= least_merged && !segment.resources.tracker.keeps_order;
    // Sorting allocates, even if it moves nothing.
    if may_merge && !uploads.is_sorted_by_key(|upload| upload.resource) {
        // Uploads to different buffers cannot affect each other, and the sort is stable.
        uploads.sort_by_key(|upload| upload.resource);
    }
    while start < end {
        let rest = &segment.uploads[start..];
        let is_to_same_buffer = |upload: &&Upload| upload.resource == rest[0].resource;
        let count = rest.iter().take_while(is_to_same_buffer).count();
        let run = Run::between(start, start + count);
        if count >= least_merged
            && let Some(claim) = merged_claim(&rest[..count])
        {
            for upload in &mut segment.uploads[run.range()] {
                upload.route = Route::Copy;
            }
            segment.commit_alone(&claim, Work::Uploads(run));
        } else {
            for index in run.range() {
                commit_one(segment, index);
            }
        }
        start += count;
    }
}

#[inline]
fn commit_one(segment: &mut Segment, index: usize) {
    let Upload {
        resource,
        range,
        route,
        ..
    } = &mut segment.uploads[index];
    let tracker = &segment.resources.tracker;
    if *route == Route::CopyUnlessIdle && !tracker.is_untouched(*resource, *range) {
        *route = Route::Copy;
    }
    let claim = Claim {
        resource: *resource,
        range: *range,
        access: Access::COPY_WRITE,
        contents: Contents::Overwritten,
    };
    segment.commit_alone(&claim, Work::Uploads(Run::between(index, index + 1)));
}

/// One claim for some uploads to one buffer, unless any two overlap and so have to keep their order.
fn merged_claim(uploads: &[Upload]) -> Option<Claim> {
    let ranges = uploads.iter().map(|upload| upload.range);
    let range = hull_if_disjoint(ranges.clone())?;
    let has_gaps = ranges.map(Interval::len).sum::<u64>() < range.len();
    Some(Claim {
        resource: uploads.first()?.resource,
        range,
        access: Access::COPY_WRITE,
        contents: if has_gaps {
            Contents::Needed
        } else {
            Contents::Overwritten
        },
    })
}
