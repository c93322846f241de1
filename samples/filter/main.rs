//! Inks the edges in a PNG or JPEG picture with a compute shader: `filter INPUT [OUTPUT]`.

use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult, RgbaImage};
use rhi::{Binding, Stage, TextureDesc, TextureFormat, TextureUsage, bake};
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
    let (width, height) = picture.dimensions();

    let rhi = rhi::open()?;
    let ink = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, include_str!("ink.comp"))?)?;
    let desc =
        TextureDesc::new_2d(TextureFormat::Rgba8Unorm, width, height).usage(TextureUsage::STORAGE);
    let (original, inked) = (
        rhi.new_texture_with(desc.clone(), &picture)?,
        rhi.new_texture(desc)?,
    );
    let bindings = rhi.new_shader_resource_bindings([
        Binding::texture(0, &original),
        Binding::texture(1, &inked),
    ])?;

    let mut frame = rhi.begin_offscreen_frame()?;
    frame
        .compute_pass()
        .set_pipeline(&ink)
        .set_shader_resources(&bindings)
        .dispatch_threads(width, height, 1)?;
    let pixels = frame.read_back_texture::<u8>(&inked)?;
    frame.end()?;
    save_png(
        paths.next().unwrap_or_else(|| "filtered.png".into()),
        [width, height],
        &pixels.wait()?,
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
