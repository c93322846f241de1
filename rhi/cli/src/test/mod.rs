//! `rhi test`: finds scripts, runs each on each backend, and reports. `docs/shader-tests.md` has the format.

/// Ends a script as skipped.
macro_rules! skip {
    ($($reason:tt)+) => { return Err(crate::test::Stop::Skip(format!($($reason)+))) };
}

/// Ends a script as failed.
macro_rules! fail {
    ($($reason:tt)+) => { return Err(crate::test::Stop::Fail(format!($($reason)+))) };
}

mod command;
mod format;
mod machine;
mod probes;
mod properties;
mod requirements;
pub mod script;
mod values;
mod vertex_data;
mod words;

use indicatif::ProgressBar;
use rhi::{Backend, ErrorKind, Options, Rhi};
use script::Script;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, mpsc};

#[derive(clap::Args)]
pub struct Arguments {
    /// .shader_test, .vk_shader_test or .vkscript files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Runs only on vulkan, gl, gles or wgpu
    #[arg(long, value_name = "NAME")]
    backend: Option<Backend>,
}

/// Why a script did not pass.
#[derive(Clone)]
pub enum Stop {
    Skip(String),
    Fail(String),
}

type Outcome<T = ()> = Result<T, Stop>;

impl From<rhi::Error> for Stop {
    fn from(error: rhi::Error) -> Self {
        match error.kind() {
            ErrorKind::MissingFeature(_) | ErrorKind::Unsupported | ErrorKind::LimitExceeded => {
                Self::Skip(error.to_string())
            }
            _ => Self::Fail(error.to_string()),
        }
    }
}

impl Stop {
    fn at(self, line: usize) -> Self {
        match self {
            Self::Skip(reason) => Self::Skip(format!("line {line}: {reason}")),
            Self::Fail(reason) => Self::Fail(format!("line {line}: {reason}")),
        }
    }
}

pub fn run(arguments: Arguments, output: &mut dyn Write) -> crate::Result<ExitCode> {
    let (files, devices) = (
        find_scripts(&arguments.paths)?,
        open_devices(arguments.backend)?,
    );
    let (progress, waiting) = (
        ProgressBar::new((files.len() * devices.len()) as u64),
        Mutex::new(files.iter()),
    );
    let (sender, results) = mpsc::channel();
    let work = |sender: mpsc::Sender<_>| {
        for file in std::iter::from_fn(|| waiting.lock().ok()?.next()) {
            let script = Script::load(file);
            for rhi in &devices {
                let outcome = script
                    .as_ref()
                    .map_err(Stop::clone)
                    .and_then(|script| machine::run(script, rhi));
                if sender.send((file, rhi.backend(), outcome)).is_err() {
                    return;
                }
            }
        }
    };
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    std::thread::scope(|scope| {
        for sender in vec![sender; std::thread::available_parallelism().map_or(1, usize::from)] {
            scope.spawn(|| work(sender));
        }
        results
            .into_iter()
            .try_for_each(|(file, backend, outcome)| {
                progress.inc(1);
                let (count, line) = match outcome {
                    Ok(()) => (&mut passed, None),
                    Err(Stop::Fail(reason)) => (&mut failed, Some(("FAIL", reason))),
                    Err(Stop::Skip(reason)) => (&mut skipped, Some(("SKIP", reason))),
                };
                *count += 1;
                let Some((word, reason)) = line else {
                    return Ok(());
                };
                progress.suspend(|| {
                    writeln!(
                        output,
                        "{word} {} on {backend}: {}",
                        file.display(),
                        reason.trim().replace('\n', "; ")
                    )
                })
            })
    })?;
    progress.finish_and_clear();
    writeln!(
        output,
        "{passed} passed, {failed} failed, {skipped} skipped"
    )?;
    Ok(if failed == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn find_scripts(paths: &[PathBuf]) -> crate::Result<Vec<PathBuf>> {
    let is_script = |path: &Path| {
        path.extension().is_some_and(|own| {
            ["shader_test", "vk_shader_test", "vkscript"]
                .iter()
                .any(|known| own.eq_ignore_ascii_case(known))
        })
    };
    let mut files = Vec::new();
    for path in paths {
        let known = files.len();
        for entry in walkdir::WalkDir::new(path)
            .follow_links(true)
            .sort_by_file_name()
        {
            let entry = entry?;
            if !entry.file_type().is_dir() && (entry.depth() == 0 || is_script(entry.path())) {
                files.push(entry.into_path());
            }
        }
        if files.len() == known {
            return Err(format!(
                "{}: it holds no .shader_test or .vkscript file",
                path.display()
            )
            .into());
        }
    }
    Ok(files)
}

fn open_devices(named: Option<Backend>) -> crate::Result<Vec<Rhi>> {
    if named == Some(Backend::Null) {
        return Err("the null backend runs nothing; choose vulkan, gl, gles or wgpu".into());
    }
    let open = |backend| {
        rhi::open_with(Options::new().backend(backend))
            .inspect_err(|error| eprintln!("{backend} is unavailable: {error}"))
    };
    let devices: Vec<Rhi> = crate::chosen_backends(named)
        .into_iter()
        .flat_map(open)
        .collect();
    if devices.is_empty() {
        Err("there is no backend to test on".into())
    } else {
        Ok(devices)
    }
}
