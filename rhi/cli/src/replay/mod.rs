//! `rhi replay`.

mod report;
mod summary;
mod trace;

use crate::Result;
use indicatif::{ProgressBar, ProgressDrawTarget};
use rhi::{AdapterInfo, Backend, Rhi};
use rhi_replay::{Capture, Comparison, Contestant, Criteria, Outline, Replay, Tolerance};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

/// A run that takes longer than this shows a progress bar.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(
    after_help = "The exit code is 0 if all results agree, 1 if some do not, and 2 if the capture cannot be run."
)]
pub struct Arguments {
    /// A file that a program wrote with RHI_CAPTURE set
    file: PathBuf,
    /// The backend to run on; by default the one that was captured
    #[arg(long)]
    backend: Option<Backend>,
    /// Also runs on every adapter of every backend, and names the first command after which they differ
    #[arg(long)]
    compare: bool,
    /// Leaves a resource out of that comparison, by its label or by its number, as in '#5'; for one whose order may vary
    #[arg(long, value_name = "RESOURCE", requires = "compare")]
    ignore: Vec<String>,
    /// Writes a page with the schedule, the barriers, the GPU's times and the pictures
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Writes the GPU's times in a format that Perfetto opens
    #[arg(long, value_name = "FILE.json")]
    trace: Option<PathBuf>,
    /// How far depths, and floats in buffers, may be apart, as a share of the larger one, or of 1
    #[arg(long, value_name = "SHARE", value_parser = tolerance, default_value_t = Tolerance::DEFAULT.floats)]
    float_tolerance: f64,
    /// How far the channels of pixels may be apart, in 255ths
    #[arg(long, value_name = "STEPS", value_parser = tolerance, default_value_t = Tolerance::DEFAULT.pixels)]
    pixel_tolerance: f64,
    /// The percentage of a picture's pixels that may be further apart, as on the edges of triangles
    #[arg(long, value_name = "PERCENT", value_parser = tolerance, default_value_t = Tolerance::DEFAULT.stray_percent)]
    stray_pixels: f64,
}

fn tolerance(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text
        .parse()
        .ok()
        .filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or("it is a number from 0 up")
}

/// All that has been found out.
struct Findings {
    capture: Capture,
    adapter: AdapterInfo,
    replay: Replay,
    comparison: Option<Comparison>,
}

pub fn run(arguments: Arguments, output: &mut dyn Write) -> Result<ExitCode> {
    let capture = Capture::open(&arguments.file)?;
    for path in arguments.report.iter().chain(&arguments.trace) {
        check_is_not_capture(path, &arguments.file)?;
    }
    let tolerance = Tolerance {
        floats: arguments.float_tolerance,
        pixels: arguments.pixel_tolerance,
        stray_percent: arguments.stray_pixels,
    };
    summary::write_capture(&capture, output)?;

    let rhi = open_device(&capture, arguments.backend)?;
    let adapter = rhi.adapter().clone();
    let replay = with_progress(&capture, |progress| {
        rhi_replay::replay(&capture, rhi, tolerance, progress)
    });
    let replay = replay.map_err(|error| summary::explain_failure(&capture, &adapter, &error))?;
    summary::write_replay(&adapter, &replay, output)?;

    let mut comparison = None;
    if arguments.compare {
        let compared = with_progress(&capture, |progress| {
            rhi_replay::compare(
                &capture,
                contestants(&capture, &adapter),
                Criteria {
                    tolerance,
                    ignored: &arguments.ignore,
                },
                progress,
            )
        })?;
        summary::write_comparison(comparison.insert(compared), output)?;
    }
    let all_agree = replay.different == 0 && comparison.as_ref().is_none_or(Comparison::all_agree);
    write_files(
        &arguments,
        &Findings {
            capture,
            adapter,
            replay,
            comparison,
        },
    )?;
    Ok(ExitCode::from(u8::from(!all_agree)))
}

fn check_is_not_capture(output: &Path, capture: &Path) -> Result<()> {
    if output.canonicalize().is_ok_and(|output| {
        capture
            .canonicalize()
            .is_ok_and(|capture| capture == output)
    }) {
        return Err(format!(
            "{}: that would replace the capture; choose another name",
            output.display()
        )
        .into());
    }
    Ok(())
}

/// Opens the adapter that was captured, as far as this machine has it and no other backend is named.
fn open_device(capture: &Capture, named: Option<Backend>) -> rhi::Result<Rhi> {
    let backend = named.or(capture
        .backend()
        .filter(|&backend| backend != Backend::Null));
    let best = match backend.map(|backend| rhi::open_with(capture.options().backend(backend))) {
        Some(opened) if opened.is_ok() || named.is_some() => opened?,
        _ => return rhi::open_with(capture.options()),
    };
    if best.adapter().name == capture.device.adapter
        || best.backend().name() != capture.device.backend
    {
        return Ok(best);
    }
    let is_captured = |adapter: &AdapterInfo| {
        adapter.backend == best.backend() && adapter.name == capture.device.adapter
    };
    match rhi::adapters().into_iter().find(is_captured) {
        Some(adapter) => rhi::open_with(capture.options().adapter(&adapter)),
        None => Ok(best),
    }
}

/// Every adapter, with `first` before the others.
fn contestants<'a>(capture: &'a Capture, first: &AdapterInfo) -> Vec<Contestant<'a>> {
    let mut adapters = rhi::adapters();
    adapters.sort_by_key(|adapter| adapter != first);
    let describe = |adapter: AdapterInfo| Contestant {
        name: summary::adapter_name(&adapter),
        open: Box::new(move || rhi::open_with(capture.options().adapter(&adapter))),
    };
    adapters.into_iter().map(describe).collect()
}

fn with_progress<T>(capture: &Capture, work: impl FnOnce(&dyn Fn()) -> T) -> T {
    let bar = ProgressBar::with_draw_target(Some(capture.work_count), ProgressDrawTarget::hidden());
    let outcome = work(&|| {
        if bar.is_hidden() && bar.elapsed() > PATIENCE {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        // A comparison may go through the capture again.
        if bar.position() >= capture.work_count {
            bar.inc_length(u64::from(bar.length() == Some(bar.position())) * capture.work_count);
        }
        bar.inc(1);
    });
    bar.finish_and_clear();
    outcome
}

fn write_files(arguments: &Arguments, findings: &Findings) -> Result<()> {
    if arguments.report.is_none() && arguments.trace.is_none() {
        return Ok(());
    }
    let capture = &findings.capture;
    let rhi = rhi::open_with(capture.options().adapter(&findings.adapter))?;
    let outline: Outline = with_progress(capture, |progress| {
        rhi_replay::outline(capture, rhi, progress)
    })?;
    let save = |path: &Path, text: String| {
        std::fs::write(path, text).map_err(|cause| format!("{}: {cause}", path.display()))
    };
    if let Some(path) = &arguments.report {
        save(path, report::page(&arguments.file, findings, &outline)?)?;
    }
    if let Some(path) = &arguments.trace {
        save(path, trace::events(&findings.adapter, &outline).to_string())?;
    }
    Ok(())
}
