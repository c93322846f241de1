//! The GPU's times in the Trace Event Format, which Perfetto opens.

use super::summary::adapter_name;
use rhi::AdapterInfo;
use rhi_replay::{Outline, frame_name};
use serde_json::{Value, json};
use std::time::Duration;

/// Only the length of each pass is measured, so they are laid end to end, each inside its frame.
pub fn events(adapter: &AdapterInfo, outline: &Outline) -> Value {
    let label = |kind: &str, name: &str| json!({ "ph": "M", "pid": 1, "tid": 1, "name": kind, "args": { "name": name } });
    let microseconds = |time: Duration| time.as_nanos() as f64 / 1000.0;
    let slice = |name: &str, start, duration| json!({ "ph": "X", "pid": 1, "tid": 1, "name": name, "ts": microseconds(start), "dur": microseconds(duration) });
    let mut events = vec![
        label("process_name", &adapter_name(adapter)),
        label("thread_name", "GPU"),
    ];
    // Rounding must not make neighbours overlap, which Perfetto takes for an error.
    let gap = Duration::from_nanos(2);
    let mut now = Duration::ZERO;
    for submission in outline
        .submissions
        .iter()
        .filter(|submission| !submission.times.is_empty())
    {
        let total: Duration = submission.times.iter().map(|row| row.duration + gap).sum();
        events.push(slice(&frame_name(submission.frame), now, total));
        for row in &submission.times {
            events.push(slice(&row.name, now, row.duration));
            now += row.duration + gap;
        }
        now += gap;
    }
    json!({ "displayTimeUnit": "ns", "traceEvents": events })
}
