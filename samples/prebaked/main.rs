//! Runs a shader that `build.rs` baked, through the types that it made for that shader.

use rhi::BufferUsage;

mod cube {
    include!(concat!(env!("OUT_DIR"), "/cube.rs"));
}

fn main() -> rhi::Result<()> {
    let rhi = rhi::open()?;
    let pipeline = rhi.new_compute_pipeline(&cube::shader()?)?;
    let values: [cube::NumbersElement; 3] = [-2, 3, 4];
    let numbers = rhi.new_buffer_with(BufferUsage::STORAGE, &values)?;
    let bindings = cube::Set0 {
        numbers: numbers.slice(..),
    }
    .create(&rhi)?;

    let mut frame = rhi.begin_offscreen_frame()?;
    frame
        .compute_pass()
        .set_pipeline(&pipeline)
        .set_shader_resources(&bindings)
        .dispatch(3, 1, 1)?;
    let cubes = frame.read_back_buffer::<cube::NumbersElement>(&numbers, ..)?;
    frame.end()?;

    let cubes = cubes.wait()?;
    println!("{cubes:?}");
    assert_eq!(cubes, [-8, 27, 64]);
    Ok(())
}
