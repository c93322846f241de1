//! Captures: all that a program asks of a device, in a file. `docs/capture-format.md` describes that.
//!
//! While a device is captured, each recorder has a [`Tape`] of its calls, which names handles by [`Id`](format::Id). Just
//! before the recorder's work is submitted, the device's [`Capture`] writes the definitions of those handles that the
//! file still lacks, and then the calls. So the file has its work in the order of submission, and nothing of what was
//! never used.

mod definitions;
mod file;
pub mod format;
mod names;
mod session;
mod tape;

pub use file::{MAX_CHUNK_SIZE, Reader, VERSION};
pub use names::{Flags, Name};
pub(crate) use session::{Capture, Ticket};
pub(crate) use tape::{KeptTape, Object, Tape};

/// A browser has no files. Testing this, and not only for a tape, keeps the code for them out of its download.
pub(crate) const IS_POSSIBLE: bool = cfg!(not(target_family = "wasm"));
