//! A model of a GPU, which panics at any access that the barriers so far do not make safe.
//!
//! Each unit lists the accesses that may still be running. To be stricter than any driver, the model wants one
//! barrier to name both sides of a hazard. It takes a chain of barriers only across a change of layout or a patch.

use crate::backend::{Access, Barrier, Layout, TextureId};
use crate::sync::{Patch, TextureShape};

pub const LAYERS: u32 = 3;

pub fn texture_shape(slot: u32) -> TextureShape {
    TextureShape {
        id: TextureId(slot),
        layers: LAYERS,
    }
}

/// Says whether two accesses to one unit are patches with no texel in common.
pub fn are_apart(a: Option<Patch>, b: Option<Patch>) -> bool {
    let (Some(a), Some(b)) = (a, b) else {
        return false;
    };
    let along =
        |patch: Patch, axis: usize| patch.origin[axis]..patch.origin[axis] + patch.size[axis];
    (0..3).any(|axis| along(a, axis).all(|texel| !along(b, axis).contains(&texel)))
}

/// An access, or a change of layout, that may still be running.
#[derive(Clone, Copy, Debug, Default)]
struct Event {
    /// Empty for a change of layout.
    access: Access,
    patch: Option<Patch>,
    serial: u64,
    /// The accesses that a barrier has put directly after it.
    direct: Access,
    /// The accesses that a chain of barriers has put after it.
    chained: Access,
    may_chain: bool,
}

impl Event {
    fn writes(&self) -> bool {
        self.access.is_empty() || self.access.writes()
    }

    fn precedes(&self, barrier: &Barrier) -> bool {
        barrier.before.intersects(self.access | self.chained)
    }
}

/// One byte of a buffer, or one layer of a texture.
#[derive(Clone, Default)]
pub struct Unit {
    events: Vec<Event>,
    pub layout: Layout,
    /// The serial of the last submission that used it.
    pub last_use: u64,
}

impl Unit {
    /// Checks that an access can start now.
    pub fn check(&self, access: Access, patch: Option<Patch>) {
        for event in &self.events {
            let is_hazard = (event.writes() || access.writes()) && !are_apart(event.patch, patch);
            let ordered = if event.may_chain {
                event.chained
            } else {
                event.direct
            };
            assert!(
                !is_hazard || ordered.contains(access),
                "{access:?} races with {event:?}"
            );
        }
    }

    /// Forgets the accesses that a write stands for from now on.
    pub fn supersede(&mut self, patch: Option<Patch>) {
        if patch.is_none() {
            self.events.clear();
        }
        for event in &mut self.events {
            event.may_chain |= event.patch.is_none();
        }
    }

    pub fn start(&mut self, access: Access, patch: Option<Patch>, serial: u64) {
        self.last_use = serial;
        self.events.push(Event {
            access,
            patch,
            serial,
            ..Event::default()
        });
    }

    /// Lets the host write it, at a time that no serial covers.
    pub fn give_to_host(&mut self, layout: Layout) {
        self.events.clear();
        self.layout = layout;
        self.start(Access::EXTERNAL, None, u64::MAX);
    }

    pub fn complete(&mut self, completed: u64) {
        self.events.retain(|event| event.serial > completed);
    }

    /// A use that changes the layout of some of its layers counts as a change of them all, hence `changes_sibling`.
    pub fn pass(&mut self, barrier: &Barrier, changes_sibling: bool) {
        for event in &mut self.events {
            if event.precedes(barrier) {
                event.may_chain |= changes_sibling;
                event.chained |= barrier.after;
            }
            if barrier.before.intersects(event.access) {
                event.direct |= barrier.after;
            }
        }
    }

    /// Changes the layout inside a barrier, in place of [passing](Self::pass) it.
    pub fn transition(&mut self, barrier: &Barrier, from: Layout, to: Layout, serial: u64) {
        assert_eq!(from, self.layout, "a transition starts from a wrong layout");
        for event in &self.events {
            assert!(event.precedes(barrier), "{barrier:?} races with {event:?}");
        }
        self.layout = to;
        self.events = vec![Event {
            serial,
            chained: barrier.after,
            may_chain: true,
            ..Event::default()
        }];
    }
}
