//! What submitted work has done to each resource.
//!
//! The history is an array by slot, and not part of the handles. So joining a segment to it takes no lock for each
//! resource, and seldom touches the memory of a handle.
//!
//! Which ranges have ever been written is a record of its own. A segment's writes enter it at once, since the next
//! segment of the frame must not zero them. They stay only if the driver takes the whole frame.

use super::digest::SimpleBuffer;
use super::patches::Coverage;
use super::range_map::{Interval, RangeMap};
use super::resource::{Description, ResourceIndex, ResourceKey, TextureShape};
use super::schedule::EntryUse;
use super::state::State;
use super::track::{Track, Tracked};
use super::tracker::{Tracker, Unit};
use crate::backend::{Access, Barrier, Layout};
use rustc_hash::FxHashMap;

/// A buffer's finished ranges are dropped once it has this many more than twice those that the last sweep left.
const SWEEP_SLACK: usize = 64;
/// A buffer with no more ranges than this is cheap to walk for every use.
const FEW_RANGES: usize = 32;
/// How often one segment may walk all ranges of any other buffer again. That allows for each kind of read.
const MAX_WALKS: usize = 16;

/// Where a submission stands among the others.
#[derive(Clone, Copy)]
pub(crate) struct Timeline {
    /// The number of the frame that it belongs to, if it does.
    pub frame: Option<u64>,
    /// The serial that will cover it.
    pub serial: u64,
    /// The last serial that is known to be complete.
    pub completed: u64,
    /// Whether complete work needs no barrier.
    pub completion_is_barrier: bool,
}

/// The barrier between earlier work and a segment.
pub(crate) struct EntryBarrier {
    pub barrier: Barrier,
    /// The first phase that has to wait for it.
    pub phase: u32,
}

impl EntryBarrier {
    /// Makes a use wait for some earlier accesses.
    #[inline]
    fn add(&mut self, hazards: Access, used: &EntryUse) {
        self.barrier.add(hazards, used.usage.access);
        self.phase = self.phase.min(used.phase);
    }
}

/// A range whose contents a segment needs, and that nothing has written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unwritten {
    pub resource: ResourceIndex,
    pub range: Interval,
}

/// What submitted work has done to one range.
#[derive(Clone, Copy, Default, PartialEq)]
struct Past {
    state: State,
    /// The serial after which no submitted work uses it.
    last_use: u64,
}

impl Past {
    /// The host's own work has no serial, so nothing is known to follow it but a barrier.
    #[inline]
    fn is_complete(&self, timeline: &Timeline) -> bool {
        self.last_use <= timeline.completed && !self.state.write.contains(Access::EXTERNAL)
    }

    #[inline]
    fn needs_no_barrier(&self, timeline: &Timeline) -> bool {
        timeline.completion_is_barrier && self.is_complete(timeline)
    }

    /// The state, without the accesses that need no barrier any more.
    #[inline]
    fn pending(&self, timeline: &Timeline) -> State {
        if self.needs_no_barrier(timeline) {
            State {
                layout: self.state.layout,
                ..State::default()
            }
        } else {
            self.state
        }
    }

    /// Moves to the end of a segment that used exactly this range.
    #[inline(always)]
    fn advance(&mut self, state: State, inherits: bool, timeline: &Timeline) {
        self.state = if inherits {
            self.pending(timeline).followed_by(state)
        } else {
            state
        };
        self.last_use = timeline.serial;
    }
}

/// What submitted work has done to one resource. It fills one cache line, since every frame walks many.
#[derive(Default)]
#[repr(align(64))]
struct Record {
    /// The generation of the resource that has this slot, or that last had it. No resource has 0.
    generation: u64,
    past: RangeMap<Past>,
    extras: Option<Box<Extras>>,
}

/// What few resources need for long.
#[derive(Default)]
struct Extras {
    unwritten: RangeMap<()>,
    /// The number of ranges that the last sweep left.
    swept_len: usize,
    /// The last series of patches of each unit that has had one.
    series: FxHashMap<u64, Coverage>,
    loan: Option<Loan>,
}

impl Extras {
    fn is_empty(&self) -> bool {
        self.unwritten.is_empty()
            && self.swept_len == 0
            && self.series.is_empty()
            && self.loan.is_none()
    }
}

/// A resource of the host's.
struct Loan {
    units: u64,
    /// Whether the current submission has taken it from the host.
    is_taken: bool,
    /// The last frame that handed it back.
    last_frame: Option<u64>,
}

/// A resource that has to be handed back to the host.
struct Taken {
    slot: u32,
    texture: Option<TextureShape>,
}

/// A first write that is not yet certain.
struct Tentative {
    slot: u32,
    range: Interval,
}

/// Bounds what a segment's later uses of a buffer with many ranges cost.
///
/// A segment that reads all of an arena between writes to its slices has an entry use for every read, and each would
/// walk every range. After [`MAX_WALKS`] walks, one state that has the hazards of all ranges stands for them.
#[derive(Default)]
struct Revisits {
    ranges_visited: usize,
    summary: Option<State>,
}

impl Revisits {
    #[inline(never)]
    fn add_hazards(
        &mut self,
        record: &Record,
        used: &EntryUse,
        tracker: &Tracker,
        timeline: &Timeline,
        entry: &mut EntryBarrier,
    ) {
        if let Some(summary) = self.summary {
            let hazards = used.hazards(summary);
            if !hazards.is_empty() {
                entry.add(hazards, used);
            }
            return;
        }
        record.add_hazards(used, tracker, timeline, entry);
        record
            .past
            .visit(used.range, |_, _| self.ranges_visited += 1);
        if self.ranges_visited > MAX_WALKS * record.past.len() {
            let mut summary = State::default();
            record
                .past
                .for_each(|piece| summary = summary.join(piece.value.pending(timeline)));
            self.summary = Some(summary);
        }
    }
}

#[derive(Default)]
pub(crate) struct History {
    records: Vec<Record>,
    taken: Vec<Taken>,
    tentative: Vec<Tentative>,
}

impl History {
    /// Works out what has to precede a segment, and lists in `unwritten` what has to be zeroed for it. This also
    /// starts the record of each resource that is new, and takes over those that the host lends.
    pub fn entry_barrier(
        &mut self,
        tracker: &Tracker,
        timeline: &Timeline,
        describe: impl Fn(ResourceIndex) -> Description,
        unwritten: &mut Vec<Unwritten>,
    ) -> EntryBarrier {
        let mut entry = EntryBarrier {
            barrier: Barrier::default(),
            phase: u32::MAX,
        };
        let mut revisits = FxHashMap::<ResourceIndex, Revisits>::default();
        let mut uses = match &tracker.digest {
            Some(digest) if self.are_at_rest(&digest.simple, timeline) => digest.other_uses.iter(),
            _ => tracker.schedule.entry_uses.iter(),
        };
        while let Some(used) = self.enter_plain_buffers(&mut uses, tracker, timeline, &mut entry) {
            let resource = &tracker.resources[used.resource.get()];
            let slot = resource.key.slot as usize;
            let known = self.records.get(slot).map(|record| record.generation);
            if known != Some(resource.key.generation) {
                self.start_record(resource.key, describe(used.resource));
            }
            let record = &mut self.records[slot];
            if record.loan().is_some() && record.take_from_host(resource, timeline) {
                self.taken.push(Taken {
                    slot: resource.key.slot,
                    texture: resource.texture,
                });
            }
            if used.needs_contents
                && let Some(extras) = &record.extras
            {
                extras.unwritten.visit(used.range, |range, is_unwritten| {
                    if is_unwritten.is_some() {
                        unwritten.push(Unwritten {
                            resource: used.resource,
                            range,
                        });
                    }
                });
            }
            if resource.texture.is_none() && record.past.is_empty() {
                continue;
            }
            if used.is_first || resource.texture.is_some() || record.past.len() <= FEW_RANGES {
                record.add_hazards(used, tracker, timeline, &mut entry);
            } else {
                let revisits = revisits.entry(used.resource).or_default();
                revisits.add_hazards(record, used, tracker, timeline, &mut entry);
            }
        }
        entry
    }

    /// Says whether all these buffers are [plain](Self::plain_past), and need no barrier for any use.
    fn are_at_rest(&mut self, buffers: &[SimpleBuffer], timeline: &Timeline) -> bool {
        buffers.iter().all(|buffer| {
            let past = self.plain_past(buffer.key, buffer.range);
            past.is_some_and(|past| past.needs_no_barrier(timeline))
        })
    }

    /// Serves uses of [plain](Self::plain_past) buffers in a loop with no calls, and returns the first other use.
    #[inline(always)]
    fn enter_plain_buffers<'a>(
        &mut self,
        uses: &mut impl Iterator<Item = &'a EntryUse>,
        tracker: &Tracker,
        timeline: &Timeline,
        entry: &mut EntryBarrier,
    ) -> Option<&'a EntryUse> {
        for used in uses {
            let resource = &tracker.resources[used.resource.get()];
            let past = self.plain_past(resource.key, used.range);
            let Some(past) = past.filter(|_| resource.texture.is_none()) else {
                return Some(used);
            };
            if !past.needs_no_barrier(timeline) {
                let hazards = used.hazards(past.state);
                if !hazards.is_empty() {
                    entry.add(hazards, used);
                }
            }
        }
        None
    }

    /// The past of a *plain* buffer: one of ours that is all written, and is only ever used in this range. Most are.
    #[inline(always)]
    fn plain_past(&mut self, key: ResourceKey, range: Interval) -> Option<&mut Past> {
        let record = self.records.get_mut(key.slot as usize)?;
        let is_plain = record.generation == key.generation && record.extras.is_none();
        match &mut record.past {
            RangeMap::One(piece) if is_plain && piece.range == range => Some(&mut piece.value),
            _ => None,
        }
    }

    #[cold]
    fn start_record(&mut self, key: ResourceKey, description: Description) {
        let slot = key.slot as usize;
        if self.records.len() <= slot {
            self.records.resize_with(slot + 1, Record::default);
        }
        let record = &mut self.records[slot];
        record.generation = key.generation;
        record.past = RangeMap::Empty;
        // Keeping the box saves most new resources an allocation.
        if let Some(extras) = &mut record.extras {
            **extras = Extras::default();
        }
        if !description.is_written {
            record.mark_unwritten(Interval::new(0, description.units));
        }
        if description.is_borrowed {
            let loan = Loan {
                units: description.units,
                is_taken: false,
                last_frame: None,
            };
            record.extras.get_or_insert_default().loan = Some(loan);
        }
    }

    /// Says whether the CPU may write a range now. A segment that uses it has to have had its entry barrier made.
    pub fn is_idle(&self, key: ResourceKey, range: Interval, timeline: &Timeline) -> bool {
        let mut is_idle = true;
        self.records[key.slot as usize]
            .past
            .visit(range, |_, past| {
                is_idle &= past.is_none_or(|past| past.is_complete(timeline));
            });
        is_idle
    }

    /// Moves every range to the end of a segment, which has its entry barrier and its zeros.
    pub fn advance(&mut self, tracker: &Tracker, timeline: &Timeline) {
        if let Some(digest) = &tracker.digest {
            for buffer in &digest.simple {
                match self.plain_past(buffer.key, buffer.range) {
                    Some(past) => past.advance(buffer.state, buffer.inherits, timeline),
                    None => self.advance_resource(tracker, buffer.resource, timeline),
                }
            }
            for &resource in &digest.others {
                self.advance_resource(tracker, resource, timeline);
            }
        } else {
            for (position, resource) in tracker.resources.iter().enumerate() {
                if let Some(piece) = resource.only_buffer_range()
                    && let Some(past) = self.plain_past(resource.key, piece.range)
                {
                    past.advance(piece.value.state, piece.value.inherits, timeline);
                } else {
                    self.advance_resource(tracker, ResourceIndex::new(position), timeline);
                }
            }
        }
        for discard in &tracker.discards {
            let slot = tracker.key(discard.resource).slot;
            self.records[slot as usize].mark_unwritten(discard.range);
        }
    }

    #[inline(never)]
    fn advance_resource(&mut self, tracker: &Tracker, index: ResourceIndex, timeline: &Timeline) {
        let resource = &tracker.resources[index.get()];
        if resource.tracks.is_empty() {
            return;
        }
        let slot = resource.key.slot;
        let record = &mut self.records[slot as usize];
        resource.tracks.for_each(|piece| {
            if piece.value.state.is_patched {
                record.extend_series(tracker, index, piece.range);
            }
            record.advance(piece.range, &piece.value, timeline);
            record.mark_written(slot, piece.range, &mut self.tentative);
        });
        let swept_len = record.extras.as_ref().map_or(0, |extras| extras.swept_len);
        if resource.texture.is_none() && record.past.len() > 2 * swept_len + SWEEP_SLACK {
            record.sweep(timeline);
        }
        record.extras.take_if(|extras| extras.is_empty());
    }

    /// Gives the barrier that returns the host's resources to it, at the end of a submission.
    pub fn hand_back(&mut self) -> Barrier {
        let mut barrier = Barrier::default();
        for taken in self.taken.drain(..) {
            let record = &mut self.records[taken.slot as usize];
            record.past.for_each(|piece| {
                let state = piece.value.state;
                barrier.add(state.accesses(), Access::EXTERNAL);
                if let Some(texture) = taken.texture
                    && state.layout != Layout::HostExit
                {
                    texture.add_transitions(
                        &mut barrier,
                        piece.range,
                        state.layout,
                        Layout::HostExit,
                    );
                }
            });
            if let Some(loan) = record.loan() {
                loan.is_taken = false;
            }
        }
        barrier
    }

    /// Lets a resource that no unfinished work uses start afresh, with the description that it has by then.
    pub fn forget(&mut self, key: ResourceKey) {
        if let Some(record) = self.records.get_mut(key.slot as usize) {
            record.generation = Record::default().generation;
        }
    }

    /// Notes that the driver has taken all the work so far.
    pub fn confirm_writes(&mut self) {
        self.tentative.clear();
    }

    /// Notes that the driver may have dropped the work since the last confirmation. What only that work has written
    /// will be zeroed when it is next needed.
    pub fn revoke_writes(&mut self) {
        for Tentative { slot, range } in self.tentative.drain(..) {
            self.records[slot as usize].mark_unwritten(range);
        }
    }

    /// The number of ranges that are kept for a resource.
    #[cfg(test)]
    pub fn range_count(&self, key: ResourceKey) -> usize {
        self.records[key.slot as usize].past.len()
    }
}

impl Record {
    fn loan(&mut self) -> Option<&mut Loan> {
        self.extras.as_mut()?.loan.as_mut()
    }

    /// Starts a resource of the host's afresh, unless this submission has already done so. Says whether it did.
    #[cold]
    fn take_from_host(&mut self, resource: &Tracked, timeline: &Timeline) -> bool {
        let Some(loan) = self.loan().filter(|loan| !loan.is_taken) else {
            return false;
        };
        let layout = if resource.texture.is_none() {
            Layout::Undefined
        } else if timeline.frame.is_some() && loan.last_frame == timeline.frame {
            // An earlier part of this frame has handed it back.
            Layout::HostExit
        } else {
            Layout::HostEntry
        };
        loan.is_taken = true;
        loan.last_frame = timeline.frame;
        let everything = Interval::new(0, loan.units);
        let state = State {
            write: Access::EXTERNAL,
            layout,
            ..State::default()
        };
        self.past.set(
            everything,
            Past {
                state,
                last_use: timeline.serial,
            },
        );
        true
    }

    /// Adds to `entry` what one use has to wait for.
    #[inline]
    fn add_hazards(
        &self,
        used: &EntryUse,
        tracker: &Tracker,
        timeline: &Timeline,
        entry: &mut EntryBarrier,
    ) {
        self.past.visit(used.range, |part, past| {
            let past = past.copied().unwrap_or_default();
            let state = past.state;
            let changes_layout = state.layout != used.usage.layout;
            let hazards = used.hazards(state);
            if !changes_layout {
                let is_needless = hazards.is_empty() || past.needs_no_barrier(timeline);
                if is_needless || (state.is_patched && self.can_join_series(used, part, tracker)) {
                    return;
                }
            }
            entry.add(hazards, used);
            if changes_layout
                && used.is_first
                && let Some(texture) = tracker.resources[used.resource.get()].texture
            {
                texture.add_transitions(&mut entry.barrier, part, state.layout, used.usage.layout);
            }
        });
    }

    #[cold]
    fn can_join_series(&self, used: &EntryUse, patched: Interval, tracker: &Tracker) -> bool {
        let (Some(index), Some(extras)) = (used.patch, &self.extras) else {
            return false;
        };
        let patch = tracker.patches[index.get()];
        patched
            .units()
            .all(|unit| !extras.series[&unit].overlaps(patch))
    }

    /// Adds the patches with which a segment ends to the series that it found, or starts a series with them.
    #[cold]
    fn extend_series(&mut self, tracker: &Tracker, resource: ResourceIndex, range: Interval) {
        let series = &mut self.extras.get_or_insert_default().series;
        self.past.visit(range, |part, past| {
            let was_patched = past.is_some_and(|past| past.state.is_patched);
            for unit in part.units() {
                let coverage = series.entry(unit).or_default();
                if !was_patched {
                    *coverage = Coverage::default();
                }
                coverage.add_all(&tracker.series[&Unit { resource, unit }]);
            }
        });
    }

    #[inline]
    fn advance(&mut self, range: Interval, track: &Track, timeline: &Timeline) {
        let mut state = track.state;
        if track.inherits {
            let mut joined: Option<State> = None;
            self.past.visit(range, |_, past| {
                let pending = past.map(|past| past.pending(timeline)).unwrap_or_default();
                joined = Some(joined.map_or(pending, |others| others.join(pending)));
            });
            state = joined.unwrap_or_default().followed_by(state);
        }
        self.past.set(
            range,
            Past {
                state,
                last_use: timeline.serial,
            },
        );
    }

    #[inline]
    fn mark_written(&mut self, slot: u32, range: Interval, tentative: &mut Vec<Tentative>) {
        let Some(extras) = &mut self.extras else {
            return;
        };
        let before = tentative.len();
        extras.unwritten.visit(range, |range, is_unwritten| {
            if is_unwritten.is_some() {
                tentative.push(Tentative { slot, range });
            }
        });
        if tentative.len() > before {
            extras.unwritten.remove(range);
        }
    }

    fn mark_unwritten(&mut self, range: Interval) {
        self.extras.get_or_insert_default().unwritten.set(range, ());
    }

    /// Forgets what no longer matters about a buffer's finished ranges, so that their number does not grow with age.
    #[cold]
    fn sweep(&mut self, timeline: &Timeline) {
        self.past.rebuild(|past| {
            if past.needs_no_barrier(timeline) {
                None
            } else if past.is_complete(timeline) {
                Some(Past {
                    last_use: 0,
                    ..past
                })
            } else {
                Some(past)
            }
        });
        self.extras.get_or_insert_default().swept_len = self.past.len();
    }
}
