//! All state of resources: who last used which range, and so which phase and which barrier a use needs.
//!
//! This module is pure. It holds no handles, takes no locks and never calls a driver.
//!
//! A resource is a line of units: the bytes of a buffer, or the layers of a texture, one mip level after another.
//! A [`RangeMap`] gives each used range of that line a [`State`](state::State), which is the one state machine
//! that finds hazards. It runs in two places:
//!
//! - A [`Tracker`] follows one segment while it is recorded, on any thread, and knows nothing of other work. It
//!   puts each operation in a *phase*, and notes which uses depend on what came before the segment.
//! - The [`History`] follows everything that was submitted. It turns those notes into the segment's entry barrier,
//!   and then takes over the states in which the segment leaves its ranges.
//!
//! A use that spans several ranges fuses them into one, whose state covers them all. So each use costs one search,
//! however many ranges came before it, and a resource that is only ever used in one range never needs a tree.

mod claims;
mod digest;
mod disjoint;
mod history;
mod patches;
mod range_map;
mod resource;
mod resting;
mod schedule;
mod state;
#[cfg(test)]
mod tests;
mod track;
mod tracker;

pub(crate) use claims::{Claim, ClaimMark, Conflict, Contents};
pub(crate) use disjoint::hull_if_disjoint;
pub(crate) use history::{EntryBarrier, History, Timeline, Unwritten};
pub(crate) use patches::Patch;
pub(crate) use range_map::Interval;
#[cfg(doc)]
use range_map::RangeMap;
pub(crate) use resource::{Description, ResourceIndex, ResourceKey, Role, TextureShape};
pub(crate) use resting::disturbs;
pub(crate) use tracker::Tracker;
