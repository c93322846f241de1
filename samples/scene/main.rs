//! Draws a lit, textured, shadowed and multisampled scene to a PNG file: `scene [OUTPUT]`.

mod mesh;
mod render;

use rhi_samples::{Outcome, output_path, report, save_png};

const SIZE: [u32; 2] = [800, 450];

fn main() -> std::process::ExitCode {
    report(run())
}

fn run() -> Outcome {
    save_png(
        output_path("scene.png"),
        SIZE,
        &render::render(&rhi::open()?, SIZE)?,
    )
}
