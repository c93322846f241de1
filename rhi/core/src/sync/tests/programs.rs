//! Random programs, which go through a tracker and the history as the queue sends them, and run on a model GPU.

use super::gpu::{LAYERS, Unit, are_apart, texture_shape};
use super::{claim, pick, random_range};
use crate::backend::{Access, Barrier, Layout};
use crate::sync::{
    Claim, Contents, Description, EntryBarrier, History, Interval, Patch, ResourceIndex,
    ResourceKey, Role, Timeline, Tracker, Unwritten,
};
use fastrand::Rng;

const PROGRAMS: u64 = 2000;
const SLOTS: usize = 3;
/// As a texture, this is two mip levels.
const UNITS: u64 = 2 * LAYERS as u64;

#[test]
fn random_programs_keep_every_hazard_in_order() {
    for seed in 0..PROGRAMS {
        let outcome = std::panic::catch_unwind(|| {
            let mut world = World::new(seed);
            for _ in 0..8 {
                world.submit();
            }
        });
        assert!(outcome.is_ok(), "seed {seed} fails");
    }
}

struct Resource {
    key: ResourceKey,
    is_texture: bool,
    description: Description,
    units: Vec<Unit>,
    is_written: Vec<bool>,
    /// The units that the current submission has written first.
    tentative: Vec<usize>,
    is_taken: bool,
    last_frame: Option<u64>,
    /// Whether it has had a use for which more than the exact units may count as busy, or as needed.
    is_blurred: bool,
}

impl Resource {
    fn new(rng: &mut Rng, key: ResourceKey) -> Self {
        let is_borrowed = rng.u8(..6) == 0;
        let is_written = is_borrowed || rng.u8(..4) == 0;
        Self {
            key,
            is_texture: rng.bool(),
            description: Description {
                units: UNITS,
                is_written,
                is_borrowed,
            },
            units: vec![Unit::default(); UNITS as usize],
            is_written: vec![is_written; UNITS as usize],
            tentative: Vec::new(),
            is_taken: false,
            last_frame: None,
            is_blurred: false,
        }
    }

    fn mark_written(&mut self, unit: usize) {
        if !self.is_written[unit] {
            self.is_written[unit] = true;
            self.tentative.push(unit);
        }
    }

    fn take_from_host(&mut self, frame: Option<u64>) {
        let layout = if !self.is_texture {
            Layout::Undefined
        } else if frame.is_some() && frame == self.last_frame {
            Layout::HostExit
        } else {
            Layout::HostEntry
        };
        for unit in &mut self.units {
            unit.give_to_host(layout);
        }
        self.is_taken = true;
        self.last_frame = frame;
    }
}

/// What an operation does to one unit.
#[derive(Clone, Copy)]
struct Touch {
    slot: usize,
    unit: usize,
    access: Access,
    patch: Option<Patch>,
    needs_contents: bool,
}

impl Touch {
    fn is_hazard_with(&self, other: &Self) -> bool {
        self.slot == other.slot
            && self.unit == other.unit
            && (self.access.writes() || other.access.writes())
            && !are_apart(self.patch, other.patch)
    }
}

struct Operation {
    phase: u32,
    touches: Vec<Touch>,
}

/// A tracker with its operations. A resource's index is its slot.
#[derive(Default)]
struct Segment {
    tracker: Tracker,
    operations: Vec<Operation>,
    discards: Vec<Touch>,
}

impl Segment {
    fn touches(&self) -> impl Iterator<Item = &Touch> {
        self.operations.iter().flat_map(|op| &op.touches)
    }

    /// Adds a claim to the open operation, unless it conflicts.
    fn claim(&mut self, claim: Claim, patch: Option<Patch>, touches: &mut Vec<Touch>) {
        let outcome = match patch {
            Some(patch) => self.tracker.claim_patch(claim.resource, claim.range, patch),
            None => self.tracker.claim(&claim),
        };
        if outcome.is_ok() {
            touches.extend(claim.range.units().map(|unit| Touch {
                slot: claim.resource.get(),
                unit: unit as usize,
                access: claim.access,
                patch,
                needs_contents: patch.is_some() || claim.contents == Contents::Needed,
            }));
        }
    }

    /// Commits the open operation, and checks that it comes after all that it depends on.
    fn commit(&mut self, touches: Vec<Touch>) -> u32 {
        let phase = self.tracker.commit();
        for earlier in self.operations.iter().filter(|op| op.phase >= phase) {
            assert!(!self.tracker.keeps_order || earlier.phase == phase);
            for touch in &touches {
                let is_hazard = earlier.touches.iter().any(|old| old.is_hazard_with(touch));
                assert!(!is_hazard, "{:?} is scheduled too early", touch.access);
            }
        }
        self.operations.push(Operation { phase, touches });
        phase
    }

    /// Says whether the first operation that uses a unit needs its contents.
    fn needs_contents(&self, slot: usize, unit: usize) -> bool {
        let is_here = |touch: &&Touch| touch.slot == slot && touch.unit == unit;
        for operation in &self.operations {
            let mut touches = operation.touches.iter().filter(is_here).peekable();
            if touches.peek().is_some() {
                return touches.any(|touch| touch.needs_contents);
            }
        }
        false
    }
}

struct World {
    rng: Rng,
    history: History,
    timeline: Timeline,
    resources: Vec<Resource>,
    generations: u64,
    /// The few accesses that this program makes, so that they meet often.
    accesses: Vec<Access>,
    /// How many of ten operations are patches.
    patch_share: u8,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let every_access = Vec::from_iter(Access::all());
        let mut accesses = vec![pick(&mut rng, &Vec::from_iter(Access::WRITES))];
        for _ in 0..rng.u8(2..6) {
            accesses.push(pick(&mut rng, &every_access));
        }
        if rng.u8(..4) == 0 {
            accesses.extend(pick(&mut rng, &[Access::COPIES, Access::SAMPLED]));
        }
        let mut world = Self {
            history: History::default(),
            timeline: Timeline {
                frame: None,
                serial: 1,
                completed: 0,
                completion_is_barrier: rng.bool(),
            },
            resources: Vec::new(),
            generations: 0,
            accesses,
            patch_share: pick(&mut rng, &[0, 2, 8]),
            rng,
        };
        for slot in 0..SLOTS {
            let resource = world.new_resource(slot);
            world.resources.push(resource);
        }
        world
    }

    fn new_resource(&mut self, slot: usize) -> Resource {
        self.generations += 1;
        let key = ResourceKey {
            slot: slot as u32,
            generation: self.generations,
            role: Role::Plain,
        };
        Resource::new(&mut self.rng, key)
    }

    fn submit(&mut self) {
        self.let_time_pass();
        for _ in 0..self.rng.u8(1..3) {
            let segment = self.random_segment();
            self.join(&segment);
        }
        self.hand_back();

        // The barriers of a failed submission still run, and any of its work may have.
        let has_failed = self.rng.u8(..6) == 0;
        for resource in &mut self.resources {
            for unit in resource.tentative.drain(..) {
                resource.is_written[unit] &= !has_failed;
            }
        }
        if has_failed {
            self.history.revoke_writes();
        } else {
            self.history.confirm_writes();
            self.timeline.serial += 1;
        }
    }

    fn let_time_pass(&mut self) {
        let timeline = &mut self.timeline;
        if self.rng.u8(..3) == 0 {
            timeline.completed = self.rng.u64(timeline.completed..timeline.serial);
        }
        timeline.frame = pick(
            &mut self.rng,
            &[None, timeline.frame, Some(timeline.serial)],
        );
        if timeline.completion_is_barrier {
            for unit in self.resources.iter_mut().flat_map(|it| &mut it.units) {
                unit.complete(timeline.completed);
            }
        }
        if self.rng.u8(..4) == 0 {
            let slot = self.rng.usize(..SLOTS);
            self.resources[slot] = self.new_resource(slot);
        }
    }

    fn empty_segment(&self) -> Segment {
        let mut segment = Segment::default();
        for resource in &self.resources {
            let shape = texture_shape(resource.key.slot);
            let texture = resource.is_texture.then_some(shape);
            segment.tracker.add_resource(resource.key, texture);
        }
        segment
    }

    fn random_segment(&mut self) -> Segment {
        let mut segment = self.empty_segment();
        segment.tracker.keeps_order = self.rng.u8(..8) == 0;
        let mut floor = 0;
        for _ in 0..pick(&mut self.rng, &[1, 2, 4, 10]) {
            if self.rng.u8(..20) == 0 {
                floor = segment.tracker.pin_order();
                assert!(segment.operations.iter().all(|op| op.phase <= floor));
            }
            let touches = self.claim_operation(&mut segment);
            assert!(segment.commit(touches) >= floor);
        }
        let last = segment.touches().last().copied();
        if let Some(touch) = last
            && self.resources[touch.slot].is_texture
            && self.rng.u8(..4) == 0
        {
            let range = Interval::new(0, 1).shifted(touch.unit as u64);
            segment
                .tracker
                .discard(ResourceIndex::new(touch.slot), range);
            segment.discards.push(touch);
        }
        if self.rng.bool() {
            segment.tracker.make_digest();
        }
        self.check_queries(&segment);
        segment
    }

    fn claim_operation(&mut self, segment: &mut Segment) -> Vec<Touch> {
        let mut touches = Vec::new();
        let overwrites = self.rng.bool();
        let first = self.random_claim(overwrites);
        if self.resources[first.resource.get()].is_texture && self.rng.u8(..10) < self.patch_share {
            let patch = Patch {
                origin: [self.rng.u32(..4), self.rng.u32(..3), 0],
                size: [self.rng.u32(1..3), 1, 1],
            };
            let destination = claim(first.resource, first.range, Access::COPY_WRITE);
            segment.claim(destination, Some(patch), &mut touches);
            if self.rng.bool() {
                let mut source = self.random_claim(false);
                source.access = Access::COPY_READ;
                segment.claim(source, None, &mut touches);
            }
            return touches;
        }

        segment.claim(first, None, &mut touches);
        let is_long = self.rng.u8(..40) == 0;
        let others = if is_long { 40 } else { self.rng.u8(..3) };
        for _ in 0..others {
            let mark = segment.tracker.mark();
            let count_at_mark = touches.len();
            segment.claim(self.random_claim(overwrites), None, &mut touches);
            if self.rng.u8(..6) == 0 {
                segment.tracker.roll_back(mark);
                touches.truncate(count_at_mark);
            }
        }
        for touch in &touches {
            let may_be_padded = others > 1 && Access::UNIFORMS.contains(touch.access);
            let is_external = touch.access == Access::EXTERNAL;
            self.resources[touch.slot].is_blurred |= may_be_padded || is_external;
        }
        touches
    }

    fn random_claim(&mut self, overwrites: bool) -> Claim {
        let slot = self.rng.usize(..SLOTS);
        let mut access = pick(&mut self.rng, &self.accesses);
        if self.resources[slot].is_texture && Access::UNIFORMS.contains(access) {
            access = Access::GRAPHICS_SAMPLED;
        }
        let range = if self.rng.u8(..4) == 0 {
            Interval::new(0, UNITS)
        } else {
            random_range(&mut self.rng, UNITS)
        };
        let mut claim = claim(ResourceIndex::new(slot), range, access);
        if overwrites && access.intersects(Access::COPY_WRITE | Access::COLOR | Access::DEPTH) {
            claim.contents = Contents::Overwritten;
        }
        claim
    }

    /// Checks what the planner asks of a tracker.
    fn check_queries(&self, segment: &Segment) {
        for operation in &segment.operations {
            for touch in &operation.touches {
                let resource = ResourceIndex::new(touch.slot);
                let range = Interval::new(0, 1).shifted(touch.unit as u64);
                assert!(!segment.tracker.is_untouched(resource, range));
                if touch.access.writes() {
                    assert!(
                        segment
                            .tracker
                            .writes_from(resource, range, operation.phase)
                    );
                }
            }
        }
    }

    fn entry_barrier(&mut self, segment: &Segment, unwritten: &mut Vec<Unwritten>) -> EntryBarrier {
        for touch in segment.touches() {
            let resource = &mut self.resources[touch.slot];
            if resource.description.is_borrowed && !resource.is_taken {
                resource.take_from_host(self.timeline.frame);
            }
        }
        let describe = |index: ResourceIndex| self.resources[index.get()].description;
        self.history
            .entry_barrier(&segment.tracker, &self.timeline, describe, unwritten)
    }

    /// Zeroes what a segment needs, and runs it.
    fn join(&mut self, segment: &Segment) {
        let mut unwritten = Vec::new();
        let mut entry = self.entry_barrier(segment, &mut unwritten);
        self.check_unwritten(segment, &unwritten);
        self.check_idle(segment);
        if !unwritten.is_empty() {
            self.zero(&unwritten);
            entry = self.entry_barrier(segment, &mut Vec::new());
        }
        self.run(segment, &entry);
        for discard in &segment.discards {
            self.resources[discard.slot].is_written[discard.unit] = false;
        }
    }

    fn check_unwritten(&self, segment: &Segment, unwritten: &[Unwritten]) {
        for (slot, resource) in self.resources.iter().enumerate() {
            for (unit, &is_written) in resource.is_written.iter().enumerate() {
                let is_here = |it: &&Unwritten| {
                    it.resource.get() == slot && it.range.units().contains(&(unit as u64))
                };
                let reports = unwritten.iter().filter(is_here).count();
                if is_written {
                    assert_eq!(reports, 0, "written contents would be zeroed");
                } else if segment.needs_contents(slot, unit) {
                    assert_eq!(reports, 1, "unwritten contents would show");
                } else if !resource.is_blurred {
                    assert_eq!(reports, 0, "contents would be zeroed needlessly");
                }
            }
        }
    }

    fn check_idle(&mut self, segment: &Segment) {
        for (slot, resource) in self.resources.iter().enumerate() {
            if resource.is_texture || segment.touches().all(|touch| touch.slot != slot) {
                continue;
            }
            let range = random_range(&mut self.rng, UNITS);
            let is_finished =
                |unit| resource.units[unit as usize].last_use <= self.timeline.completed;
            if self.history.is_idle(resource.key, range, &self.timeline) {
                assert!(range.units().all(is_finished), "busy bytes count as idle");
            } else if !resource.is_blurred {
                assert!(!range.units().all(is_finished), "idle bytes count as busy");
            }
        }
    }

    /// Zeroes ranges with the CPU where that is allowed and chance has it, and otherwise in a segment.
    fn zero(&mut self, unwritten: &[Unwritten]) {
        let mut zeroing = self.empty_segment();
        for &Unwritten { resource, range } in unwritten {
            let target = &mut self.resources[resource.get()];
            let is_idle =
                !target.is_texture && self.history.is_idle(target.key, range, &self.timeline);
            if is_idle && self.rng.bool() {
                for unit in range.units() {
                    target.mark_written(unit as usize);
                }
                continue;
            }
            let mut fill = claim(resource, range, Access::COPY_WRITE);
            fill.contents = Contents::Overwritten;
            let mut touches = Vec::new();
            zeroing.claim(fill, None, &mut touches);
            zeroing.commit(touches);
        }
        let entry = self.entry_barrier(&zeroing, &mut Vec::new());
        self.run(&zeroing, &entry);
    }

    fn run(&mut self, segment: &Segment, entry: &EntryBarrier) {
        self.history.advance(&segment.tracker, &self.timeline);
        for phase in 0..segment.tracker.phase_count() {
            if phase == entry.phase {
                self.pass(&entry.barrier);
            }
            if let Some(barrier) = segment.tracker.barrier_before(phase) {
                self.pass(barrier);
            }
            for operation in segment.operations.iter().filter(|op| op.phase == phase) {
                self.execute(&operation.touches);
            }
        }
    }

    fn pass(&mut self, barrier: &Barrier) {
        if barrier.is_empty() {
            return;
        }
        let mut transitions = [[None; UNITS as usize]; SLOTS];
        for transition in &barrier.transitions {
            assert!(transition.layer + transition.layers <= LAYERS);
            let first = transition.level * LAYERS + transition.layer;
            for unit in first..first + transition.layers {
                let place = &mut transitions[transition.texture.0 as usize][unit as usize];
                assert_eq!(place.replace(transition), None, "a layer changes twice");
            }
        }
        for (resource, transitions) in self.resources.iter_mut().zip(transitions) {
            let changes_sibling = transitions.iter().any(Option::is_some);
            for (unit, transition) in resource.units.iter_mut().zip(transitions) {
                match transition {
                    Some(it) => unit.transition(barrier, it.from, it.to, self.timeline.serial),
                    None => unit.pass(barrier, changes_sibling),
                }
            }
        }
    }

    /// Runs one operation. Its accesses are not checked against each other.
    fn execute(&mut self, touches: &[Touch]) {
        for touch in touches {
            let resource = &self.resources[touch.slot];
            let unit = &resource.units[touch.unit];
            unit.check(touch.access, touch.patch);
            if resource.is_texture {
                assert_eq!(unit.layout, touch.access.layout());
            }
        }
        for touch in touches.iter().filter(|touch| touch.access.writes()) {
            let resource = &mut self.resources[touch.slot];
            resource.units[touch.unit].supersede(touch.patch);
            resource.mark_written(touch.unit);
        }
        for touch in touches {
            // The write of an operation that works in place stands for its read too.
            let is_in_place =
                !touch.access.writes() && touches.iter().any(|it| it.is_hazard_with(touch));
            if !is_in_place {
                let unit = &mut self.resources[touch.slot].units[touch.unit];
                unit.start(touch.access, touch.patch, self.timeline.serial);
            }
        }
    }

    fn hand_back(&mut self) {
        let barrier = self.history.hand_back();
        self.pass(&barrier);
        for resource in self.resources.iter_mut().filter(|it| it.is_taken) {
            resource.is_taken = false;
            for unit in &resource.units {
                unit.check(Access::EXTERNAL, None);
                assert!(!resource.is_texture || unit.layout == Layout::HostExit);
            }
        }
    }
}
