//! What compute and render passes share. An open pass lives in the recording and not in its guard, so the next call
//! ends it even if the guard was forgotten.

use super::Recording;
use super::bound::BoundState;
use super::render::RenderState;
use super::segment::{Mark, Work};
use crate::backend::QueryKind;
use crate::resource::QuerySet;
use crate::types::PassTime;
use parking_lot::Mutex;
use rhi_shader::Result;
use std::sync::Arc;
use std::time::Duration;

#[derive(Default)]
pub(super) struct PassState {
    pub bound: BoundState,
    pub render: RenderState,
    open: Option<OpenPass>,
}

struct OpenPass {
    is_render: bool,
    has_group: bool,
    /// The query that takes the time at its end.
    end_query: Option<u32>,
}

struct TimedPass {
    label: String,
    queries: Arc<QuerySet>,
    /// The query that takes the time at its start. The next one takes it at its end.
    start_query: u32,
}

/// The passes of a frame that are timed. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Timings(Arc<Mutex<Vec<TimedPass>>>);

impl Timings {
    pub fn pass_count(&self) -> usize {
        self.0.lock().len()
    }

    /// Gives the times of the passes from `first` on.
    ///
    /// # Safety
    /// Their frame is complete.
    pub unsafe fn read(&self, first: usize) -> Result<Vec<PassTime>> {
        let mut times = Vec::new();
        for pass in &self.0.lock()[first..] {
            // SAFETY: the caller makes the same promise.
            let values = unsafe { pass.queries.values() }?;
            let start = values[pass.start_query as usize];
            let end = values[pass.start_query as usize + 1];
            times.push(PassTime {
                label: pass.label.clone(),
                duration: Duration::from_nanos(end.saturating_sub(start)),
            });
        }
        Ok(times)
    }
}

impl Recording {
    /// Times every pass from now on. The device has to have timestamps.
    pub fn time_passes(&mut self) -> Timings {
        self.timings.get_or_insert_default().clone()
    }

    /// Ends any open pass, and makes sure that the segment has room for another.
    pub(super) fn make_room_for_pass(&mut self) {
        self.end_pass();
        if self
            .segment
            .timestamps
            .as_ref()
            .is_some_and(|queries| queries.is_full())
        {
            self.cut();
        }
    }

    pub(super) fn begin_pass(&mut self, label: &str, is_render: bool) {
        self.pass.bound.reset();
        let has_group = !label.is_empty() && self.shows_groups();
        if has_group {
            self.segment.groups.push(label);
        }
        let mut end_query = None;
        if let Some(Timings(passes)) = &self.timings {
            let new_queries = || QuerySet::new(&self.device, QueryKind::Timestamp);
            let queries = self
                .segment
                .timestamps
                .get_or_insert_with(new_queries)
                .clone();
            let start_query = queries.add();
            end_query = Some(queries.add());
            passes.lock().push(TimedPass {
                label: label.into(),
                queries,
                start_query,
            });
            self.segment.push_in_order(Work::Timestamp(start_query));
        }
        self.pass.open = Some(OpenPass {
            is_render,
            has_group,
            end_query,
        });
    }

    /// Ends the open pass, or the run of small uploads. Every other operation begins with this.
    #[inline]
    pub fn end_pass(&mut self) {
        self.end_open_pass();
        self.commit_uploads();
    }

    #[inline]
    pub(super) fn end_open_pass(&mut self) {
        if let Some(open) = self.pass.open.take() {
            self.close_pass(open);
        }
    }

    /// Takes back a render pass that began at `mark`, and that has no label, timing or inputs.
    pub(super) fn abandon_own_pass(&mut self, mark: Mark) {
        self.pass.open = None;
        self.roll_back(mark);
    }

    fn close_pass(&mut self, open: OpenPass) {
        let mut has_discarded = false;
        if open.is_render {
            self.finish_inputs();
            has_discarded = self.pass.render.commit(&mut self.segment);
        }
        if let Some(query) = open.end_query {
            self.segment.push_in_order(Work::Timestamp(query));
        }
        if open.has_group {
            self.segment.groups.pop();
        }
        // What was discarded is zeroed if it is needed again, and that happens between segments.
        if has_discarded {
            self.cut();
        }
    }
}
