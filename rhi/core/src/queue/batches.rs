//! Sends a large plan in batches, so that the GPU starts while the rest is translated.
//!
//! Translating is the driver's work, and most of what a large frame costs. Where the driver allows it, the batches
//! after the first are translated into lists by several threads. The submitting thread sends those on in order, and
//! translates one itself whenever none is ready.

use super::sender::Sender;
use crate::backend::{ListId, ListUse};
use crate::device::{Device, Owned, platform};
use crate::plan::{Action, Batch, Plan, Steps};
use crate::sync::EntryBarrier;
use rhi_shader::{Result, error};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// The [cost](Action::cost) of the first batch of a submission. It is small so that the GPU starts early.
const FIRST_BATCH: usize = 128;
/// That of later ones, if one thread translates them. Each costs the driver about as much as a hundred dispatches.
const MAX_BATCH: usize = 1024;
/// Each batch that is translated apart takes a list, and the driver keeps only so many for reuse.
const MAX_LISTS: usize = 48;
/// More would leave the submitting thread behind.
const MAX_HELPERS: usize = 7;

/// Divides the plans of one submission.
pub(super) struct Batcher {
    next_size: usize,
    /// The lists that were made for this submission.
    pub lists: Vec<Owned<ListId>>,
}

impl Batcher {
    pub fn new() -> Self {
        Self {
            next_size: FIRST_BATCH,
            lists: Vec::new(),
        }
    }

    /// Adds a plan to `steps`, and sends on all but the last of its batches.
    pub fn add_plan<'a>(
        &mut self,
        plan: &'a Plan,
        entry: EntryBarrier,
        steps: &mut Steps<'a>,
        sender: &mut Sender<'_>,
    ) {
        let capabilities = &sender.device.capabilities;
        let mut entry = Some(entry);
        let mut rest = Rest {
            actions: &plan.actions.list,
            cost: plan.actions.cost,
        };
        if let Some(size) = capabilities.tuning.parallel_batch
            && rest.cost >= 2 * size
            && sender.host.is_none()
            // Vulkan's validation wants a structure's build to be translated before its update.
            && plan.segment.builds.is_empty()
        {
            let later_size = size.max(rest.cost / MAX_LISTS);
            steps.push_actions(plan, rest.take(size.min(FIRST_BATCH)), &mut entry);
            let mut later_steps = Steps::default();
            let batches = rest.divide(plan, later_size, &mut entry, &mut later_steps);
            self.lists.reserve(batches.len());
            // A driver that zeroes what was discarded learns of that only when it is submitted, and has to know it
            // when it translates what follows.
            let must_be_sent = |discards: bool| discards && capabilities.zeroes_textures;
            for round in batches.split_inclusive(|batch| must_be_sent(batch.discards)) {
                if must_be_sent(steps.discards) {
                    sender.send(steps, None, &[]);
                }
                self.translate_in_parallel(round, steps, sender);
            }
            if must_be_sent(steps.discards) {
                sender.send(steps, None, &[]);
            }
        } else if capabilities.starts_early {
            steps.push_actions(plan, rest.actions, &mut entry);
        } else {
            loop {
                steps.push_actions(plan, rest.take(self.next_size), &mut entry);
                if rest.actions.is_empty() {
                    break;
                }
                sender.send(steps, None, &[]);
                self.next_size = (2 * self.next_size).min(MAX_BATCH);
            }
        }
        // Many small segments add up too, and Metal takes only so many passes at once.
        if steps.list.len() > MAX_BATCH {
            sender.send(steps, None, &[]);
        }
    }

    /// Sends `steps` and then the batches. Those that are ready last are left in `steps`.
    fn translate_in_parallel<'a>(
        &mut self,
        batches: &[Batch<'_, 'a>],
        steps: &mut Steps<'a>,
        sender: &mut Sender<'_>,
    ) {
        let device = sender.device;
        let translations = Translations {
            device,
            batches,
            next: AtomicUsize::new(0),
            lists: batches.iter().map(|_| OnceLock::new()).collect(),
        };
        let help = || while translations.translate_next() {};
        let send_in_order = || {
            for (&batch, list) in batches.iter().zip(&translations.lists) {
                if list.get().is_none() {
                    sender.send(steps, None, &[]);
                }
                while list.get().is_none() && translations.translate_next() {}
                platform::spin_until(|| list.get().is_some());
                match list.wait() {
                    Ok(Some(list)) => steps.push_list(list.id, batch),
                    Ok(None) => steps.append(batch),
                    Err(error) => {
                        // The steps are not sent, but their barriers are owed.
                        sender.fail(error);
                        steps.append(batch);
                    }
                }
            }
        };
        let helpers = MAX_HELPERS.min(batches.len());
        device.workers.share(helpers, help, send_in_order);
        for list in translations.lists {
            if let Some(Ok(list)) = list.into_inner() {
                self.lists.extend(list);
            }
        }
    }
}

/// The actions of a plan that are in no batch yet.
struct Rest<'a> {
    actions: &'a [Action],
    cost: usize,
}

impl<'a> Rest<'a> {
    /// Turns all of them into batches that each cost `size`, whose steps share one allocation.
    fn divide<'s>(
        mut self,
        plan: &'a Plan,
        size: usize,
        entry: &mut Option<EntryBarrier>,
        steps: &'s mut Steps<'a>,
    ) -> Vec<Batch<'s, 'a>> {
        struct Extent {
            steps: Range<usize>,
            discards: bool,
        }
        steps.list.reserve(self.actions.len());
        let mut extents = Vec::with_capacity(self.cost.div_ceil(size));
        while !self.actions.is_empty() {
            let start = steps.list.len();
            steps.push_actions(plan, self.take(size), entry);
            extents.push(Extent {
                steps: start..steps.list.len(),
                discards: std::mem::take(&mut steps.discards),
            });
        }
        let batch = |extent: Extent| Batch {
            steps: &steps.list[extent.steps],
            discards: extent.discards,
        };
        extents.into_iter().map(batch).collect()
    }

    /// Takes the fewest actions that cost `size`, or all of them if less than half of that would be left.
    fn take(&mut self, size: usize) -> &'a [Action] {
        let mut taken_cost = 0;
        let mut count = 0;
        if self.cost > size + size / 2 {
            while taken_cost < size {
                taken_cost += self.actions[count].cost as usize;
                count += 1;
            }
        }
        if count == 0 || self.cost - taken_cost <= size / 2 {
            self.cost = 0;
            return std::mem::take(&mut self.actions);
        }
        let (batch, rest) = self.actions.split_at(count);
        self.actions = rest;
        self.cost -= taken_cost;
        batch
    }
}

/// What becomes of a batch. With `None` the driver wants the steps themselves.
type Translated = Result<Option<Owned<ListId>>>;

/// Batches that any thread may translate.
struct Translations<'b, 'a> {
    device: &'b Arc<Device>,
    batches: &'b [Batch<'b, 'a>],
    /// The first that no thread has taken.
    next: AtomicUsize,
    lists: Vec<OnceLock<Translated>>,
}

impl Translations<'_, '_> {
    /// Translates one more batch, and says whether there was one.
    fn translate_next(&self) -> bool {
        let index = self.next.fetch_add(1, Relaxed);
        let Some(batch) = self.batches.get(index) else {
            return false;
        };
        let slot = FilledSlot(&self.lists[index]);
        // SAFETY: the steps were checked when recorded, have been lowered and have their barriers. Their work holds
        // all that they name, and the list too.
        let list = self.device.call("create_list", |driver| unsafe {
            driver.create_list(batch.steps, ListUse::Once)
        });
        let owned = list.map(|list| list.map(|id| Owned::new(self.device, id)));
        slot.0.get_or_init(|| owned);
        true
    }
}

/// Fills a slot even if the driver panics, since the submitting thread waits for it.
struct FilledSlot<'a>(&'a OnceLock<Translated>);

impl Drop for FilledSlot<'_> {
    fn drop(&mut self) {
        self.0
            .get_or_init(|| Err(error!(Driver, "translating the frame panicked")));
    }
}
