//! The state machine that finds hazards.

use crate::backend::{Access, Layout};

/// One use of a range.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub access: Access,
    pub layout: Layout,
}

/// What has been done to a range, as far as later uses have to wait for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct State {
    /// The last write. A change of layout counts as one, with the access that needed it.
    pub write: Access,
    /// The reads since that write.
    pub reads: Access,
    /// The kinds of read that a barrier has already put after that write.
    pub visible: Access,
    pub layout: Layout,
    /// Whether the last write was a series of [patches](super::patches), which another may join.
    pub is_patched: bool,
}

impl State {
    /// Says whether a use changes the contents or their layout.
    #[inline]
    pub fn is_changed_by(self, usage: Use) -> bool {
        usage.access.writes() || usage.layout != self.layout
    }

    /// Every access that a change has to wait for.
    #[inline]
    pub fn accesses(self) -> Access {
        self.write | self.reads
    }

    /// The earlier accesses that need a barrier before a use.
    #[inline]
    pub fn hazards(self, usage: Use) -> Access {
        if self.is_changed_by(usage) {
            self.accesses()
        } else if self.visible.contains(usage.access) {
            Access::empty()
        } else {
            self.write
        }
    }

    /// Moves past a use, once its [hazards](Self::hazards) have their barrier.
    #[inline]
    pub fn apply(&mut self, usage: Use) {
        if usage.access.writes() {
            self.write = usage.access;
            self.reads = Access::empty();
            self.visible = Access::empty();
        } else if usage.layout != self.layout {
            self.write |= usage.access;
            // Another read of the same operation may have found its part of the range in this layout already.
            self.reads |= usage.access;
            self.visible = usage.access;
        } else {
            self.reads |= usage.access;
            self.visible |= usage.access;
        }
        self.layout = usage.layout;
        self.is_patched = false;
    }

    /// One state for two ranges, which has the hazards of both. Every use changes a mixture of layouts.
    #[inline]
    pub fn join(self, other: Self) -> Self {
        Self {
            write: self.write | other.write,
            reads: self.reads | other.reads,
            visible: self.visible & other.visible,
            layout: if self.layout == other.layout {
                self.layout
            } else {
                Layout::Undefined
            },
            is_patched: self.is_patched && other.is_patched,
        }
    }

    /// The state after a segment that only read some of the range, and left it in the state `later`.
    #[inline]
    pub fn followed_by(self, later: Self) -> Self {
        let mut state = later;
        state.write |= self.write;
        state.reads |= self.reads;
        if self.layout != later.layout {
            // The segment's entry barrier changed the layout for those reads.
            state.write |= later.reads;
        } else if later.write.is_empty() {
            state.visible |= self.visible;
        }
        state
    }
}
