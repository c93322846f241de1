//! Says in sentences what a replay has found.

use rhi::AdapterInfo;
use rhi_replay::{Capture, Comparison, Difference, Ending, Replay, frame_name};
use std::io::{Result, Write};

/// Text from a file must not steer the terminal.
fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn adapter_name(adapter: &AdapterInfo) -> String {
    format!("{} on {}", adapter.backend, adapter.name)
}

pub fn write_capture(capture: &Capture, output: &mut dyn Write) -> Result<()> {
    let device = plain(&format!(
        "{} on {}",
        capture.device.backend, capture.device.adapter
    ));
    writeln!(
        output,
        "The capture has {} from {device}.",
        count(capture.frame_count, "frame")
    )?;
    if capture.ending == Ending::Cut {
        writeln!(
            output,
            "It is cut short, as when a program is stopped, and is replayed up to its last whole frame."
        )?;
    }
    Ok(())
}

pub fn explain_failure(capture: &Capture, adapter: &AdapterInfo, error: &rhi::Error) -> String {
    let mut text = plain(&format!(
        "{} cannot replay it: {error}",
        adapter_name(adapter)
    ));
    for gap in &capture.gaps {
        text += &format!("\nnote: {}", plain(gap));
    }
    text
}

pub fn write_replay(adapter: &AdapterInfo, replay: &Replay, output: &mut dyn Write) -> Result<()> {
    for gap in &replay.gaps {
        writeln!(output, "note: {}", plain(gap))?;
    }
    for mismatch in &replay.mismatches {
        writeln!(
            output,
            "In {}, {} differs.",
            frame_name(mismatch.frame),
            mismatch.subject
        )?;
        write_difference(&mismatch.difference, output)?;
    }
    let Replay {
        identical,
        close,
        different,
        ..
    } = replay;
    let name = adapter_name(adapter);
    match identical + close + different {
        0 => writeln!(
            output,
            "It ran through {name}. The capture has no results, so there is nothing to check."
        ),
        total => writeln!(
            output,
            "Through {name}, of {}: {identical} identical, {close} within the tolerance, {different} different.",
            count(total, "result")
        ),
    }
}

pub fn write_comparison(comparison: &Comparison, output: &mut dyn Write) -> Result<()> {
    for left_out in &comparison.left_out {
        writeln!(
            output,
            "{} {}: {}",
            if left_out.is_failure() {
                "It fails on"
            } else {
                "Left out"
            },
            left_out.name,
            plain(&left_out.error.to_string())
        )?;
    }
    for name in &comparison.unread {
        writeln!(
            output,
            "note: Not every device can read {}, so it counts only through what is made from it.",
            plain(name)
        )?;
    }
    let Some((first, others)) = comparison.compared.split_first() else {
        return writeln!(output, "No device is left to compare.");
    };
    let Some(finding) = &comparison.finding else {
        let others = if others.is_empty() {
            "no other device".into()
        } else {
            others.join("; ")
        };
        return writeln!(
            output,
            "After every pass and transfer, {first} agrees with itself, and with {others}."
        );
    };
    writeln!(
        output,
        "The first difference is in {}, after {}.",
        frame_name(finding.frame),
        finding.command
    )?;
    writeln!(output, "It is in {}.", plain(&finding.resource))?;
    write_difference(&finding.difference, output)?;
    if finding.is_race {
        writeln!(
            output,
            "Two runs on one device differ, so the command has a race, or reads what nothing has written.\n\
             If that is meant, as with an atomic append, `--ignore` the resource to look past it."
        )
    } else {
        writeln!(
            output,
            "Two runs on one device agree, so this is a difference between the devices, or a race that is won the same way each time."
        )
    }
}

fn write_difference(difference: &Difference, output: &mut dyn Write) -> Result<()> {
    writeln!(
        output,
        "  The first element that differs is {}:",
        plain(&difference.element)
    )?;
    let width = difference
        .sides
        .iter()
        .map(|side| side.name.chars().count())
        .max()
        .unwrap_or(0);
    for side in &difference.sides {
        writeln!(output, "    {:width$}  {}", side.name, side.value)?;
    }
    Ok(())
}
