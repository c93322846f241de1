//! Runs `ink.comp` over a picture.

use rhi::{Binding, Readback, Result, Rhi, Shader, TextureDesc, TextureFormat, TextureUsage};

/// Submits the work, and gives the ticket for the inked pixels.
pub fn ink(
    rhi: &Rhi,
    shader: &Shader,
    [width, height]: [u32; 2],
    pixels: &[u8],
) -> Result<Readback<u8>> {
    let pipeline = rhi.new_compute_pipeline(shader)?;
    let desc =
        TextureDesc::new_2d(TextureFormat::Rgba8Unorm, width, height).usage(TextureUsage::STORAGE);
    let original = rhi.new_texture_with(desc.clone(), pixels)?;
    let inked = rhi.new_texture(desc)?;
    let bindings = rhi.new_shader_resource_bindings([
        Binding::texture(0, &original),
        Binding::texture(1, &inked),
    ])?;

    let mut frame = rhi.begin_frame()?;
    frame
        .compute_pass()
        .set_pipeline(&pipeline)
        .set_shader_resources(&bindings)
        .dispatch_threads(width, height, 1)?;
    let ticket = frame.read_back_texture(&inked)?;
    frame.submit()?;
    Ok(ticket)
}
