//! Buffers that a shader fetches from and stores to as texels.

use crate::cell::{Cell, Text, expect_words};
use rhi::{Binding, BufferUsage, Stage, TextureFormat};

const SHADER: &str = "#version 450
    layout(local_size_x = 2) in;
    layout(binding = 0) uniform usamplerBuffer source;
    layout(binding = 1, r32ui) uniform uimageBuffer target;
    void main() {
        int at = int(gl_LocalInvocationIndex);
        uint sizes = uint(100 * textureSize(source) + 1000 * imageSize(target));
        imageStore(target, at, texelFetch(source, at + 1) + imageLoad(target, at) + sizes);
    }";

pub fn cell() -> Cell {
    Cell::new(
        "textures/glsl/buffer",
        vec![Text::glsl(Stage::Compute, SHADER)],
        |rhi, shader| {
            let pipeline = rhi.new_compute_pipeline(shader)?;
            let source = rhi.new_buffer_with(BufferUsage::TEXTURE, &[1u8, 2, 3])?;
            let target = rhi.new_buffer_with(BufferUsage::TEXTURE, &[10u32, 20])?;
            let bindings = rhi.new_shader_resource_bindings([
                Binding::buffer_texture(0, &source, TextureFormat::R8Uint),
                Binding::buffer_texture(1, &target, TextureFormat::R32Uint),
            ])?;
            let mut frame = rhi.begin_frame()?;
            frame
                .compute_pass()
                .set_pipeline(&pipeline)
                .set_shader_resources(&bindings)
                .dispatch(1, 1, 1)?;
            let result = frame.read_back_buffer(&target, ..)?;
            frame.submit()?;
            expect_words(&result.wait()?, &[2312, 2323])
        },
    )
}
