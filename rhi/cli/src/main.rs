//! The `rhi` command.

mod bake;
mod probe;
mod reflect;
mod replay;
mod test;

use clap::Parser;
use rhi::Backend;
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Probes devices, bakes, reflects and tests shaders, and replays captures.
#[derive(Parser)]
#[command(name = "rhi", version)]
enum Command {
    /// Shows the features and limits of every backend, side by side
    Probe(probe::Arguments),
    /// Compiles GLSL, WGSL, SPIR-V or .qsb files into one package for every backend
    Bake(bake::Arguments),
    /// Shows what a package or a shader takes and gives
    Reflect(reflect::Arguments),
    /// Runs VkRunner and piglit scripts on every backend
    Test(test::Arguments),
    /// Runs a capture again, and says whether and where its results differ
    Replay(replay::Arguments),
}

/// The backend that was named, or else all that run anything.
fn chosen_backends(named: Option<Backend>) -> Vec<Backend> {
    let all = Backend::ALL
        .iter()
        .copied()
        .filter(|&backend| backend != Backend::Null);
    named.map_or(all.collect(), |backend| vec![backend])
}

fn main() -> ExitCode {
    let output = &mut std::io::stdout();
    let command = Command::parse();
    // A replay keeps 1 for results that differ.
    let failure = if matches!(command, Command::Replay(_)) {
        2
    } else {
        1
    };
    let result = match command {
        Command::Probe(arguments) => probe::run(arguments, output),
        Command::Bake(arguments) => bake::run(arguments),
        Command::Reflect(arguments) => reflect::run(arguments, output),
        Command::Test(arguments) => test::run(arguments, output),
        Command::Replay(arguments) => replay::run(arguments, output),
    };
    result.unwrap_or_else(|error| {
        // A reader such as `head` may stop early.
        if error
            .downcast_ref::<std::io::Error>()
            .is_none_or(|error| error.kind() != std::io::ErrorKind::BrokenPipe)
        {
            eprintln!("error: {error}");
        }
        ExitCode::from(failure)
    })
}
