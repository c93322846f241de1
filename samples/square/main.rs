//! Squares an array, and reads back three times in one frame.

use rhi::{Binding, BufferUsage, Stage, bake};

fn main() -> rhi::Result<()> {
    let rhi = rhi::open()?;
    let square =
        rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, include_str!("square.comp"))?)?;
    let input = rhi.new_buffer_with(BufferUsage::STORAGE, &[1.0f32, 2.0, 3.0])?;
    let output = rhi.new_buffer(BufferUsage::STORAGE, input.size())?;
    let bindings = rhi
        .new_shader_resource_bindings([Binding::buffer(0, &input), Binding::buffer(1, &output)])?;

    let mut frame = rhi.begin_offscreen_frame()?;
    let before = frame.read_back_buffer::<f32>(&output, ..)?;
    frame
        .compute_pass()
        .set_pipeline(&square)
        .set_shader_resources(&bindings)
        .dispatch(3, 1, 1)?;
    let numbers = frame.read_back_buffer::<f32>(&input, ..)?;
    let squares = frame.read_back_buffer::<f32>(&output, ..)?;
    frame.end()?;

    let (numbers, squares) = (numbers.wait()?, squares.wait()?);
    println!("{numbers:?} squared is {squares:?}");
    assert_eq!(before.wait()?, [0.0; 3]);
    assert_eq!([numbers, squares], [[1.0, 2.0, 3.0], [1.0, 4.0, 9.0]]);
    Ok(())
}
