//! Tells a replay where each operation has been scheduled.

use super::frame::Frame;
use rhi_shader::Result;

/// Where an operation has been scheduled. Segments run one after another, and so do the phases of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The number of the segment in its frame.
    pub segment: usize,
    /// The number of the phase in its segment. A barrier precedes each but the first.
    pub phase: u32,
}

/// Runs `record`, and tells where the last operation that it added has been scheduled. This is no method, so that it
/// stays out of the public API.
pub fn position_of_last(
    frame: &mut Frame,
    record: impl FnOnce(&mut Frame) -> Result<()>,
) -> Result<Option<Position>> {
    let before = frame.recording().last_operation();
    record(frame)?;
    let after = frame
        .recording()
        .last_operation()
        .filter(|&after| Some(after) != before);
    Ok(after.map(|last| Position {
        segment: last.segment,
        phase: last.phase,
    }))
}
