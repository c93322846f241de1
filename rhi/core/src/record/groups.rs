//! The debug groups of a segment. They form a tree, and each operation names the innermost one around it.

use crate::backend::{Run, Step};
use smallvec::SmallVec;

/// Debug groups are shown to this depth around a render pass, and again inside it. OpenGL may hold only 64.
pub(super) const MAX_GROUP_DEPTH: u32 = 24;

index_type! {
    /// A position among a segment's groups. A group comes after its parent.
    pub(crate) GroupIndex
}

struct Group {
    parent: Option<GroupIndex>,
    label: Run,
    /// The number of groups around it.
    depth: u32,
}

#[derive(Default)]
pub(crate) struct Groups {
    groups: Vec<Group>,
    labels: String,
    innermost: Option<GroupIndex>,
}

impl Groups {
    #[inline]
    pub(super) fn innermost(&self) -> Option<GroupIndex> {
        self.innermost
    }

    pub(super) fn push(&mut self, label: &str) {
        let parent = self.innermost;
        let depth = parent.map_or(0, |parent| self.groups[parent.get()].depth + 1);
        let start = self.labels.len();
        self.labels.push_str(label);
        self.innermost = Some(GroupIndex::new(self.groups.len()));
        self.groups.push(Group {
            parent,
            label: Run::between(start, self.labels.len()),
            depth,
        });
    }

    pub(super) fn pop(&mut self) {
        self.innermost = self
            .innermost
            .and_then(|group| self.groups[group.get()].parent);
    }

    /// Adds the steps that close and open groups on the way from one group to another.
    pub fn change<'a>(
        &'a self,
        mut from: Option<GroupIndex>,
        mut to: Option<GroupIndex>,
        steps: &mut Vec<Step<'a>>,
    ) {
        let mut opened = SmallVec::<[Step<'a>; 4]>::new();
        // The later of two groups cannot be an ancestor of the other, so that one is left or entered.
        while from != to
            && let Some(later) = from.max(to)
        {
            let group = &self.groups[later.get()];
            let is_shown = group.depth < MAX_GROUP_DEPTH;
            if from == Some(later) {
                steps.extend(is_shown.then_some(Step::PopGroup));
                from = group.parent;
            } else {
                opened
                    .extend(is_shown.then_some(Step::PushGroup(&self.labels[group.label.range()])));
                to = group.parent;
            }
        }
        steps.extend(opened.into_iter().rev());
    }

    pub(super) fn clear(&mut self) {
        self.groups.clear();
        self.labels.clear();
        self.innermost = None;
    }
}
