//! Bakes a cell, runs it on each device, and judges what became of it.

use crate::cell::{Cell, Fault};
use crate::device::{Device, take_messages};
use crate::report::{Report, Verdict};
use crate::written;
use rhi::{Error, ErrorKind, Shader};
use rhi_shader::{Target, entries};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The targets whose text is written and inspected, but not run, with the titles of their columns.
const WRITTEN_ONLY: [(&str, Target); 3] = [
    ("msl", Target::Metal),
    ("hlsl", Target::Direct3d12),
    ("wgsl", Target::WebGpu),
];

/// Runs a cell everywhere, and returns its shader if that baked.
pub fn run(cell: &Cell, devices: &[Device], report: &mut Report) -> Option<Shader> {
    let baked = catch_unwind(AssertUnwindSafe(|| {
        cell.bake().map_err(|error| error.to_string())
    }));
    let shader = match baked.unwrap_or_else(|_| Err("it panicked".into())) {
        Ok(shader) => shader,
        Err(reason) => {
            report.add(cell, "bake", Verdict::Failed(reason));
            return None;
        }
    };
    for device in devices {
        let verdict = run_on(cell, &shader, device);
        report.add(cell, &device.backend.to_string(), verdict);
    }
    for (column, target) in WRITTEN_ONLY {
        report.add(cell, column, written::check(&shader, target));
    }
    Some(shader)
}

/// Why baking found that a target cannot take some entry point, if it did. Vulkan is no target.
fn warning_for(shader: &Shader, target: Option<Target>) -> Option<String> {
    let target = target?;
    for entry in entries(shader) {
        if Target::OPENGL.contains(&target)
            && let Err(error) = entry.glsl_for(target.newest_dialect())
        {
            return Some(error.to_string());
        }
        if let Some(reason) = entry.warning_for(target) {
            return Some(reason.into());
        }
    }
    None
}

pub fn run_on(cell: &Cell, shader: &Shader, device: &Device) -> Verdict {
    let outcome = catch_unwind(AssertUnwindSafe(|| (cell.check)(&device.rhi, shader)));
    let messages = take_messages();
    match outcome {
        Err(_) => Verdict::Failed("it panicked".into()),
        Ok(Err(Fault::Wrong(how))) => Verdict::Failed(how),
        Ok(Err(Fault::Error(error))) => judge_error(&error, shader, device),
        Ok(Ok(())) => match messages.first() {
            Some(message) => Verdict::Failed(format!("native validation says: {message}")),
            None => match warning_for(shader, device.target()) {
                Some(warning) => {
                    Verdict::Failed(format!("it is right, yet baking warned: {warning}"))
                }
                None => Verdict::Right,
            },
        },
    }
}

/// The refusals that stem from a fault of one driver, which baking cannot foresee.
const FAULTS_OF_DRIVERS: [&str; 1] =
    ["`textureQueryLod` on a cube, for which this version of llvmpipe"];

/// An error is fair only if the app could have known of it, from the device's features or from baking.
fn judge_error(error: &Error, shader: &Shader, device: &Device) -> Verdict {
    let warning = warning_for(shader, device.target());
    let was_warned_of = warning.is_some();
    let message = error.to_string();
    let is_known = FAULTS_OF_DRIVERS
        .iter()
        .any(|fault| message.contains(fault));
    match error.kind() {
        ErrorKind::MissingFeature(feature) if !device.rhi.has(feature) => Verdict::Missing(warning),
        // WebGL 2 is no target of the baker's.
        ErrorKind::Unsupported | ErrorKind::Shader
            if device.rhi.adapter().driver.contains("WebGL") =>
        {
            Verdict::Refused(message)
        }
        ErrorKind::Unsupported if was_warned_of || is_known => Verdict::Refused(message),
        ErrorKind::Unsupported => Verdict::Failed(format!("refused with no warning: {error}")),
        kind => Verdict::Failed(format!("{kind}: {error}")),
    }
}
