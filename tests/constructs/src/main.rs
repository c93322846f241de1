//! Runs each construct of GLSL and WGSL on every backend, against values that are worked out on the CPU.
//!
//! Each module in `groups` generates [cells](cell::Cell). On each backend a cell has to be right, or to be refused
//! with a typed error that baking or the device's features foretold.

// The command line and its report have no use there.
#![cfg_attr(target_family = "wasm", allow(dead_code, unused_imports))]

mod barriers;
#[cfg(target_family = "wasm")]
mod browser;
mod cell;
mod coverage;
mod device;
mod fxc;
mod groups;
mod report;
mod runner;
mod written;

use clap::Parser;
use rhi::Backend;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Parser)]
#[command(about = "Runs each construct of GLSL and WGSL on every backend")]
struct Arguments {
    /// Runs only the cells whose names contain one of these.
    filters: Vec<String>,
    /// The backends to run on.
    #[arg(long, value_delimiter = ',', default_value = "vulkan,gl,gles,wgpu")]
    backends: Vec<Backend>,
    /// Runs only this many cells, chosen at random.
    #[arg(long)]
    sample: Option<usize>,
    /// The seed of that choice.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Runs only every `parts`-th cell, so that several processes can share the work.
    #[arg(long, default_value_t = 1)]
    parts: usize,
    /// Which of those parts to run, from 0.
    #[arg(long, default_value_t = 0)]
    part: usize,
    /// Prints the names and sources of the cells, and runs none.
    #[arg(long)]
    show: bool,
    /// Writes the HLSL that wgpu would give to FXC into this folder, and runs no cell.
    #[arg(long, value_name = "FOLDER")]
    write_hlsl: Option<PathBuf>,
    /// Leaves native validation off.
    #[arg(long)]
    no_validation: bool,
}

fn choose_cells(arguments: &Arguments) -> Vec<cell::Cell> {
    let mut cells = groups::all();
    let filters = &arguments.filters;
    if !filters.is_empty() {
        cells.retain(|cell| filters.iter().any(|filter| cell.name.contains(filter)));
    }
    if let Some(count) = arguments.sample {
        cells = fastrand::Rng::with_seed(arguments.seed).choose_multiple(cells, count);
        cells.sort_by(|left, right| left.name.cmp(&right.name));
    }
    let part = cells.into_iter().skip(arguments.part);
    part.step_by(arguments.parts.max(1)).collect()
}

#[cfg(target_family = "wasm")]
fn main() {
    browser::serve(groups::all());
}

#[cfg(not(target_family = "wasm"))]
fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let cells = choose_cells(&arguments);
    if cells.is_empty() {
        eprintln!("error: no cell matches");
        return ExitCode::from(2);
    }
    if arguments.show {
        for cell in &cells {
            println!("== {}", cell.name);
            for text in &cell.texts {
                println!("{}", text.text);
            }
        }
        return ExitCode::SUCCESS;
    }
    if let Some(folder) = &arguments.write_hlsl {
        if let Err(error) = fxc::write_all(&cells, folder) {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
        return ExitCode::SUCCESS;
    }

    let mut devices = Vec::new();
    for &backend in &arguments.backends {
        match device::Device::open(backend, !arguments.no_validation) {
            Ok(device) => devices.push(device),
            Err(error) => {
                eprintln!("error: {error}");
                return ExitCode::FAILURE;
            }
        }
    }
    let mut report = report::Report::default();
    let mut coverage = coverage::Coverage::default();
    let is_whole =
        arguments.filters.is_empty() && arguments.sample.is_none() && arguments.parts == 1;
    for cell in &cells {
        if let Some(shader) = runner::run(cell, &devices, &mut report)
            && is_whole
        {
            coverage.add(&shader);
        }
    }
    if is_whole {
        for gap in coverage.gaps() {
            report.add_gap(&gap);
        }
    }
    report.print();
    if report.failures() == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
