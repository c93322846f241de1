//! Draws a triangle to a PNG file: `triangle [OUTPUT]`.

mod draw;

use rhi::{ColorAttachment, RenderTarget, TextureDesc, TextureFormat, TextureUsage};
use rhi_samples::{Outcome, output_path, report, save_png};

const SIZE: [u32; 2] = [640, 480];

fn main() -> std::process::ExitCode {
    report(run())
}

fn run() -> Outcome {
    let rhi = rhi::open()?;
    let picture = TextureDesc::new_2d(TextureFormat::Rgba8Srgb, SIZE[0], SIZE[1])
        .usage(TextureUsage::RENDER_TARGET);
    let picture = rhi.new_texture(picture)?;
    let target =
        RenderTarget::new().color(ColorAttachment::new(&picture).clear([0.01, 0.01, 0.02, 1.0]));
    let triangle = draw::Triangle::new(&rhi, &target)?;

    let mut frame = rhi.begin_offscreen_frame()?;
    triangle.draw(&mut frame.render_pass(&target)?)?;
    let pixels = frame.read_back_texture::<u8>(&picture)?;
    frame.end()?;
    save_png(output_path("triangle.png"), SIZE, &pixels.wait()?)
}
