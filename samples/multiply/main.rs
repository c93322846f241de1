//! Runs a shader that was written for OpenGL, with a loose uniform, on any backend.

use rhi::{Binding, BufferUsage, Stage, bake};

fn main() -> rhi::Result<()> {
    let rhi = rhi::open()?;
    let multiply =
        rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, include_str!("multiply.comp"))?)?;
    let left = rhi.new_buffer_with(BufferUsage::STORAGE, &Vec::from_iter(1..=10u32))?;
    let right = rhi.new_buffer_with(BufferUsage::STORAGE, &Vec::from_iter(41..=50u32))?;
    let products = rhi.new_buffer(BufferUsage::STORAGE, left.size())?;
    let bindings = rhi.new_shader_resource_bindings([
        Binding::buffer(1, &left),
        Binding::buffer(2, &right),
        Binding::buffer(3, &products),
    ])?;

    let mut frame = rhi.begin_offscreen_frame()?;
    frame
        .compute_pass()
        .set_pipeline(&multiply)
        .set_shader_resources(&bindings)
        .set_uniform("factor", 4u32)
        .dispatch(1, 1, 1)?;
    let products = frame.read_back_buffer::<u32>(&products, ..)?;
    frame.end()?;

    let products = products.wait()?;
    println!("{products:?}");
    assert_eq!(
        products,
        [164, 336, 516, 704, 900, 1104, 1316, 1536, 1764, 2000]
    );
    Ok(())
}
