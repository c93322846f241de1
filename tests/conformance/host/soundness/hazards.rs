//! Compares every access in a record with every earlier one.

use super::devices::{Completion, Device};
use super::{Rule, Violation};
use rhi_core::backend::{Access, Layout};
use rhi_gl::MemoryBarriers;
use rhi_null::{Bytes, Event, LayoutChange, Place, ResourceNumber, Subresource, Use};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// An earlier access of the GPU, or a change of layout.
#[derive(Clone, Debug)]
struct Past {
    #[expect(dead_code, reason = "messages show it")]
    event: usize,
    place: Place,
    /// The kinds of access that a barrier can name it by. A change of layout has none.
    access: Access,
    writes: bool,
    /// The serial that covers it.
    serial: u64,
    /// The accesses that barriers have put after it.
    followers: Access,
    /// The serial that covers the first barrier from it to the CPU.
    shown_to_cpu: Option<u64>,
    /// The bits of `glMemoryBarrier` that have been issued since.
    gl_bits: u32,
}

struct Checker<'a> {
    device: &'a Device,
    /// The position of the current event.
    event: usize,
    submitted: u64,
    completed: u64,
    past: HashMap<ResourceNumber, Vec<Past>>,
    layouts: HashMap<Subresource, Layout>,
    /// The subresources whose contents a transition has thrown away, and that nothing has written since.
    discarded: HashSet<Subresource>,
    gl_barriers: MemoryBarriers,
    violations: Vec<Violation>,
}

/// Finds the accesses that nothing orders, or that find a texture in the wrong layout.
pub fn check_hazards(events: &[Event], device: &Device) -> Vec<Violation> {
    let mut checker = Checker {
        device,
        event: 0,
        submitted: 0,
        completed: 0,
        past: HashMap::new(),
        layouts: HashMap::new(),
        discarded: HashSet::new(),
        gl_barriers: MemoryBarriers::default(),
        violations: Vec::new(),
    };
    for (position, event) in events.iter().enumerate() {
        checker.event = position;
        match event {
            Event::Barrier {
                before,
                after,
                transitions,
            } => checker.barrier(*before, *after, transitions),
            Event::Work(work) => checker.work(&work.uses),
            Event::Submitted { serial } => checker.submitted = *serial,
            Event::Completed { serial } => checker.completed = *serial,
            Event::CpuRead(bytes) => checker.cpu_read(bytes),
            Event::CpuWrite(bytes) => checker.cpu_write(bytes),
            Event::Destroyed(resource) => checker.destroy(*resource),
        }
    }
    checker.violations
}

impl Checker<'_> {
    fn report(&mut self, rule: Rule, details: String) {
        self.violations.push(Violation {
            rule,
            event: self.event,
            details,
        });
    }

    /// Reports the first earlier access to a place that `breaks` the rule.
    fn forbid(&mut self, rule: Rule, place: &Place, breaks: impl Fn(&Self, &Past) -> bool) {
        let Some(history) = self.past.get(&place.resource()) else {
            return;
        };
        let is_culprit = |past: &&Past| overlap(&past.place, place) && breaks(self, past);
        if let Some(culprit) = history.iter().find(is_culprit) {
            self.report(rule, format!("{place:?} after {culprit:?}"));
        }
    }

    fn is_finished(&self, past: &Past) -> bool {
        past.serial <= self.completed
    }

    /// Says whether its completion has put it before all later work.
    fn is_settled(&self, past: &Past) -> bool {
        self.device.completion == Completion::IsBarrier && self.is_finished(past)
    }

    /// Says whether a barrier waits for it. Barriers chain: what follows a follower follows it too.
    fn is_covered(&self, past: &Past, before: Access) -> bool {
        before.intersects(past.access | past.followers) || self.is_settled(past)
    }

    fn barrier(&mut self, before: Access, after: Access, transitions: &[LayoutChange]) {
        for change in transitions {
            self.change_layout(change, before);
        }

        let gl_bits = self.gl_barriers.between(before, after);
        let mut histories = std::mem::take(&mut self.past);
        for past in histories.values_mut().flatten() {
            past.gl_bits |= gl_bits;
            if self.is_covered(past, before) {
                past.followers |= after;
                if after.contains(Access::CPU_READ) {
                    past.shown_to_cpu.get_or_insert(self.submitted + 1);
                }
            }
        }
        self.past = histories;

        for change in transitions {
            let place = Place::Texture(change.subresource.whole());
            let transition = Past {
                writes: true,
                followers: after,
                ..self.now(place, Access::empty())
            };
            self.remember(transition);
        }
    }

    fn change_layout(&mut self, change: &LayoutChange, before: Access) {
        let place = Place::Texture(change.subresource.whole());
        self.forbid(Rule::EarlyTransition, &place, |checker, past| {
            !checker.is_covered(past, before)
        });
        let replaced = self.layouts.insert(change.subresource, change.to);
        let current = replaced.unwrap_or(Layout::Undefined);
        if change.from == current {
            return;
        }
        if change.from == Layout::Undefined {
            self.discarded.insert(change.subresource);
        } else {
            self.report(Rule::WrongLayout, format!("{change:?} finds {current:?}"));
        }
    }

    fn work(&mut self, uses: &[Use]) {
        self.gl_barriers.note_work();
        let uses = &without_own_results(uses);
        for used in uses {
            if used.access == Access::COPY_WRITE {
                self.forget_overwritten(&used.place);
            }
            self.check_use(used);
            self.check_layout(used);
        }
        for used in uses {
            let mut past = self.now(used.place.clone(), used.access);
            // A write to storage may read too, so waiting for it also waits for a kernel's reads in place.
            let overwrites = |other: &Use| {
                other.access == Access::COMPUTE_WRITE && overlap(&other.place, &used.place)
            };
            if used.access == Access::COMPUTE_READ && uses.iter().any(overwrites) {
                past.access |= Access::COMPUTE_WRITE;
            }
            self.remember(past);
        }
    }

    fn check_use(&mut self, used: &Use) {
        self.forbid(Rule::Race, &used.place, |checker, past| {
            let conflicts = past.writes || used.access.writes();
            let is_ordered = past.followers.contains(used.access) || checker.is_settled(past);
            conflicts && !is_ordered
        });
        self.check_gl_bits(&used.place, used.access);
    }

    fn check_layout(&mut self, used: &Use) {
        let Place::Texture(texels) = &used.place else {
            return;
        };
        let layout = self.layouts.get(&texels.subresource);
        if layout != Some(&used.access.layout()) {
            self.report(Rule::WrongLayout, format!("{used:?} finds {layout:?}"));
        }
        if self.discarded.remove(&texels.subresource) && !used.access.writes() {
            self.report(Rule::LostContents, format!("{used:?}"));
        }
    }

    fn check_gl_bits(&mut self, place: &Place, access: Access) {
        if self.device.needs_gl_bits {
            let needed = gl_bits(place, access);
            self.forbid(Rule::GlBits, place, |_, past| {
                let is_store = past.writes && past.access.intersects(Access::SHADER_WRITES);
                is_store && needed & !past.gl_bits != 0
            });
        }
    }

    fn cpu_read(&mut self, bytes: &Bytes) {
        let place = Place::Buffer(bytes.clone());
        self.forbid(Rule::EarlyCpuRead, &place, |checker, past| {
            past.writes && !checker.is_finished(past)
        });
        self.forbid(Rule::NoBarrierToCpu, &place, |checker, past| {
            past.writes
                && past
                    .shown_to_cpu
                    .is_none_or(|serial| serial > checker.completed)
        });
        self.check_gl_bits(&place, Access::CPU_READ);
    }

    fn cpu_write(&mut self, bytes: &Bytes) {
        let place = Place::Buffer(bytes.clone());
        self.forbid(Rule::EarlyCpuWrite, &place, |checker, past| {
            !checker.is_finished(past)
        });
        self.forget_overwritten(&place);
    }

    fn destroy(&mut self, resource: ResourceNumber) {
        let history = self.past.remove(&resource).unwrap_or_default();
        if let Some(past) = history.iter().find(|past| !self.is_finished(past)) {
            self.report(Rule::EarlyDestruction, format!("{past:?}"));
        }
    }

    /// Forgets what finished work did to bytes that are now replaced, since nothing can see that any more.
    fn forget_overwritten(&mut self, place: &Place) {
        let Place::Buffer(Bytes { buffer, range }) = place else {
            return;
        };
        if self.device.completion == Completion::IsNothing {
            return;
        }
        for past in self.past.remove(buffer).unwrap_or_default() {
            match &past.place {
                Place::Buffer(old)
                    if self.is_finished(&past) && ranges_overlap(&old.range, range) =>
                {
                    let remnants = [old.range.start..range.start, range.end..old.range.end];
                    for range in remnants.into_iter().filter(|range| !range.is_empty()) {
                        let place = Place::Buffer(Bytes {
                            buffer: *buffer,
                            range,
                        });
                        self.remember(Past { place, ..past });
                    }
                }
                _ => self.remember(past),
            }
        }
    }

    /// Describes an access of the current event.
    fn now(&self, place: Place, access: Access) -> Past {
        Past {
            event: self.event,
            place,
            access,
            writes: access.writes(),
            serial: self.submitted + 1,
            followers: Access::empty(),
            shown_to_cpu: None,
            gl_bits: 0,
        }
    }

    fn remember(&mut self, past: Past) {
        self.past
            .entry(past.place.resource())
            .or_default()
            .push(past);
    }
}

/// Leaves out the members of tables that the work itself writes, since it may not read them.
pub fn without_own_results(uses: &[Use]) -> Vec<Use> {
    let is_written = |place| {
        uses.iter()
            .any(|used| used.access.writes() && overlap(&used.place, place))
    };
    let real = uses
        .iter()
        .filter(|used| !used.is_through_table || !is_written(&used.place));
    real.cloned().collect()
}

pub fn ranges_overlap<T: PartialOrd>(a: &Range<T>, b: &Range<T>) -> bool {
    a.start < b.end && b.start < a.end
}

pub fn overlap(a: &Place, b: &Place) -> bool {
    match (a, b) {
        (Place::Buffer(a), Place::Buffer(b)) => {
            a.buffer == b.buffer && ranges_overlap(&a.range, &b.range)
        }
        (Place::Texture(a), Place::Texture(b)) => {
            let overlap_along = |axis: usize| {
                let a = a.origin[axis]..a.origin[axis] + a.size[axis];
                let b = b.origin[axis]..b.origin[axis] + b.size[axis];
                ranges_overlap(&a, &b)
            };
            a.subresource == b.subresource && (0..3).all(overlap_along)
        }
        _ => false,
    }
}

/// What the description of `glMemoryBarrier` asks for, before this access to what a shader wrote.
fn gl_bits(place: &Place, access: Access) -> u32 {
    let is_buffer = matches!(place, Place::Buffer(_));
    match access {
        Access::INDIRECT => glow::COMMAND_BARRIER_BIT,
        Access::INDEX => glow::ELEMENT_ARRAY_BARRIER_BIT,
        Access::VERTEX => glow::VERTEX_ATTRIB_ARRAY_BARRIER_BIT,
        Access::COMPUTE_UNIFORM | Access::GRAPHICS_UNIFORM => glow::UNIFORM_BARRIER_BIT,
        Access::COMPUTE_SAMPLED | Access::GRAPHICS_SAMPLED => glow::TEXTURE_FETCH_BARRIER_BIT,
        Access::COLOR | Access::DEPTH | Access::DEPTH_READ => glow::FRAMEBUFFER_BARRIER_BIT,
        Access::CPU_READ => glow::CLIENT_MAPPED_BUFFER_BARRIER_BIT,
        Access::COPY_READ | Access::COPY_WRITE if is_buffer => {
            glow::BUFFER_UPDATE_BARRIER_BIT | glow::PIXEL_BUFFER_BARRIER_BIT
        }
        Access::COPY_READ | Access::COPY_WRITE => {
            glow::TEXTURE_UPDATE_BARRIER_BIT | glow::FRAMEBUFFER_BARRIER_BIT
        }
        _ if is_buffer => glow::SHADER_STORAGE_BARRIER_BIT,
        _ => glow::SHADER_IMAGE_ACCESS_BARRIER_BIT,
    }
}
