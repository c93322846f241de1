//! What the samples share, none of which is about rhi: files and the event loop.

#[cfg(feature = "windows")]
pub mod window;

use std::path::Path;
use std::process::ExitCode;

/// A result with any error.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Prints a failure as a sentence, and gives the exit code.
pub fn report(outcome: Outcome) -> ExitCode {
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Saves RGBA pixels as a PNG file, and says so.
pub fn save_png(path: impl AsRef<Path>, [width, height]: [u32; 2], pixels: &[u8]) -> Outcome {
    let (path, color) = (path.as_ref(), image::ColorType::Rgba8);
    image::save_buffer_with_format(path, pixels, width, height, color, image::ImageFormat::Png)
        .map_err(|error| format!("{}: {error}", path.display()))?;
    println!("wrote {}", path.display());
    Ok(())
}

/// The first argument, or else `default`.
pub fn output_path(default: &str) -> std::path::PathBuf {
    std::env::args_os()
        .nth(1)
        .unwrap_or_else(|| default.into())
        .into()
}
