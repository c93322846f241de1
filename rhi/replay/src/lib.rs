//! Replays captures, and finds where backends differ. This crate is internal to the `rhi` command, and has no stable
//! interface.
//!
//! `capture` reads a file, and `catalog` keeps the definitions in it. `steps` divides calls into passes and transfers,
//! and `uses` says what each of those reads and writes. A `player` makes the objects on one device and repeats the calls.
//! `contents` compares bytes as texels, or as the numbers that `layouts` knows of. On those stand [`replay`], [`compare`] and [`outline`].

mod capture;
mod catalog;
mod compare;
mod contents;
mod layouts;
mod outline;
mod player;
mod replay;
mod steps;
mod uses;

pub use capture::{Capture, Ending, frame_name};
pub use compare::{Comparison, Contestant, Criteria, Finding, LeftOut, compare};
pub use contents::{Agreement, Difference, Picture, Side, Tolerance};
pub use outline::{Barrier, Cause, Outline, Phase, Row, Submission, outline};
pub use replay::{Mismatch, Replay, Shown, replay};

/// Is told of each piece of work that has been replayed. A run through a capture has [`Capture::work_count`] of them.
pub type Progress<'a> = &'a dyn Fn();
