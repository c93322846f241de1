//! Inks the edges in a PNG or JPEG picture with a compute shader: `filter INPUT [OUTPUT]`.

mod ink;

use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult, RgbaImage};
use rhi::{Stage, bake};
use rhi_samples::{Outcome, report, save_png};
use std::path::{Path, PathBuf};

fn main() -> std::process::ExitCode {
    report(run())
}

fn run() -> Outcome {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let input = paths
        .next()
        .ok_or("name a picture: filter INPUT [OUTPUT]")?;
    let picture = load_upright(&input).map_err(|error| format!("{}: {error}", input.display()))?;
    let size = picture.dimensions().into();

    let rhi = rhi::open()?;
    let shader = bake::glsl(Stage::Compute, include_str!("ink.comp"))?;
    let pixels = ink::ink(&rhi, &shader, size, &picture)?.wait()?;
    save_png(
        paths.next().unwrap_or_else(|| "filtered.png".into()),
        size,
        &pixels,
    )
}

fn load_upright(path: &Path) -> ImageResult<RgbaImage> {
    let mut decoder = ImageReader::open(path)?
        .with_guessed_format()?
        .into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture.into_rgba8())
}
