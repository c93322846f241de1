//! What a capture holds, as it is stored.
//!
//! Files of every release have to open in every later one. So a new variant goes last, and a structure never changes.

#![expect(
    missing_docs,
    reason = "each item mirrors the call or the description of the same name"
)]

mod calls;
mod definitions;

pub use calls::*;
pub use definitions::*;
pub use serde_bytes::ByteBuf as Bytes;

use serde::{Deserialize, Serialize};

/// Names an object or a ticket. No two in a file have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Id(pub u64);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record {
    /// The first record.
    Device(Device),
    Define {
        id: Id,
        definition: Box<Definition>,
    },
    /// The program has dropped these, and nothing later names them.
    Release(Vec<Id>),
    Work(Work),
    /// What a readback or a query gave when the program read it. A query gives its number of samples as a `u64`.
    Result {
        ticket: Id,
        bytes: Bytes,
    },
    /// Something that happened here and cannot be replayed, as a sentence.
    Gap(String),
    /// The device was shut down, or the range of frames is over. Only results follow.
    End,
}

/// The device that was captured.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Device {
    pub backend: String,
    pub adapter: String,
    pub driver: String,
    /// The names of the features that it had.
    pub features: Vec<String>,
}

/// What was submitted at once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work {
    /// The number of its frame. It is `None` for the first contents of resources, and for those that the host gave them.
    pub frame: Option<u64>,
    /// Whether it is the last part of its frame.
    pub is_end: bool,
    pub calls: Vec<Call>,
}

/// A number for a constant or a uniform.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Number {
    Bool(bool),
    Int(i128),
    Float(f64),
}
