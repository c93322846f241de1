//! Ranges whose ends may be open.

use std::ops::{Bound, RangeBounds};

/// A range as the caller gave it, before it is checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub start: u64,
    /// `None` if it reaches to the end of whatever it is part of.
    pub end: Option<u64>,
}

impl Bounds {
    pub const ALL: Self = Self {
        start: 0,
        end: None,
    };
    pub const FIRST: Self = Self {
        start: 0,
        end: Some(1),
    };

    /// Bounds past the integers saturate, and fail later checks.
    pub fn of<T: Copy + Into<u64>>(range: impl RangeBounds<T>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start.into(),
            Bound::Excluded(&start) => start.into().saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => Some(end.into().saturating_add(1)),
            Bound::Excluded(&end) => Some(end.into()),
            Bound::Unbounded => None,
        };
        Self { start, end }
    }
}
