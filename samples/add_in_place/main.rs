//! Adds 100 to each number of a buffer, in place. The shader has a binding 1 and no binding 0.

use rhi::{Binding, BufferUsage, Stage, bake};

fn main() -> rhi::Result<()> {
    let rhi = rhi::open()?;
    let add = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, include_str!("add.comp"))?)?;
    let numbers = rhi.new_buffer_with(
        BufferUsage::STORAGE,
        &Vec::from_iter((0..10u8).map(f32::from)),
    )?;
    let bindings = rhi.new_shader_resource_bindings([Binding::buffer(1, &numbers)])?;

    let mut frame = rhi.begin_offscreen_frame()?;
    frame
        .compute_pass()
        .set_pipeline(&add)
        .set_shader_resources(&bindings)
        .dispatch(10, 1, 1)?;
    let sums = frame.read_back_buffer::<f32>(&numbers, ..)?;
    frame.end()?;

    let sums = sums.wait()?;
    println!("{sums:?}");
    assert_eq!(sums, Vec::from_iter((100..110u8).map(f32::from)));
    Ok(())
}
