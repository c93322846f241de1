//! A plain Vulkan app that owns its device and an image. It paints the background, lets rhi draw a triangle over
//! that, and saves the result: `ash_host [OUTPUT]`.

#[path = "../triangle/draw.rs"]
mod draw;
mod host;

use ash::vk::{Handle, ImageLayout};
use rhi::native::NativeTexture;
use rhi::{RenderTarget, TextureDesc, TextureFormat, TextureUsage};
use rhi_samples::{Outcome, output_path, report, save_png};

const SIZE: [u32; 2] = [640, 480];

fn main() -> std::process::ExitCode {
    report(run())
}

fn run() -> Outcome {
    let mut host = host::Host::new(&[], rhi::Options::new())?;
    let image = host.image(SIZE)?;
    let desc = TextureDesc::new_2d(TextureFormat::Rgba8Unorm, SIZE[0], SIZE[1])
        .usage(TextureUsage::RENDER_TARGET);
    let native = NativeTexture::vulkan(
        image.as_raw(),
        ImageLayout::TRANSFER_DST_OPTIMAL.as_raw(),
        ImageLayout::TRANSFER_SRC_OPTIMAL.as_raw(),
    );
    // SAFETY: the image is as described, and the host shuts rhi down before it destroys that.
    let target = RenderTarget::new().color(&unsafe { host.rhi.wrap_texture(desc, native) }?);
    let triangle = draw::Triangle::new(&host.rhi, &target)?;

    // Both sides use one queue, and rhi adds the barriers on entry and exit.
    host.clear(image, [0.3, 0.25, 0.2, 1.0], &[])?;
    let mut frame = host.rhi.begin_frame()?;
    triangle.draw(&mut frame.render_pass(&target)?)?;
    frame.submit()?;
    save_png(
        output_path("ash_host.png"),
        SIZE,
        &host.read(image, SIZE, &[])?,
    )
}
