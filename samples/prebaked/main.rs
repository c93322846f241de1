//! Runs a shader that `build.rs` baked.

use rhi::{Binding, BufferUsage, Shader};

fn main() -> rhi::Result<()> {
    let rhi = rhi::open()?;
    let cube = rhi.new_compute_pipeline(&Shader::from_bytes(include_bytes!(concat!(
        env!("OUT_DIR"),
        "/cube.rhi"
    )))?)?;
    let numbers = rhi.new_buffer_with(BufferUsage::STORAGE, &[-2, 3, 4])?;
    let bindings = rhi.new_shader_resource_bindings([Binding::buffer(0, &numbers)])?;

    let mut frame = rhi.begin_offscreen_frame()?;
    frame
        .compute_pass()
        .set_pipeline(&cube)
        .set_shader_resources(&bindings)
        .dispatch(3, 1, 1)?;
    let cubes = frame.read_back_buffer::<i32>(&numbers, ..)?;
    frame.end()?;

    let cubes = cubes.wait()?;
    println!("{cubes:?}");
    assert_eq!(cubes, [-8, 27, 64]);
    Ok(())
}
