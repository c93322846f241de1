//! Adds two vectors, with a workgroup size that is chosen when the pipeline is made.

use rhi::{Binding, BufferUsage, ComputePipelineDesc, Rhi, Stage, bake};

const LEN: u16 = 1000;

fn main() -> rhi::Result<()> {
    let rhi = rhi::open()?;
    let by_id = bake::glsl(Stage::Compute, include_str!("by_id.comp"))?;
    let by_constant = bake::glsl(Stage::Compute, include_str!("by_constant.comp"))?;
    println!(
        "local_size_x_id = 0 ran with {}",
        add(
            &rhi,
            ComputePipelineDesc::new(&by_id).workgroup_size(64, 1, 1),
            64
        )?
    );
    println!(
        "local_size_x = TX ran with {}",
        add(
            &rhi,
            ComputePipelineDesc::new(&by_constant).constant("TX", 128u32),
            128
        )?
    );
    Ok(())
}

/// Returns the workgroup size that the shader saw.
fn add(rhi: &Rhi, desc: ComputePipelineDesc, size: u32) -> rhi::Result<u32> {
    let pipeline = rhi.new_compute_pipeline(desc)?;
    let left = rhi.new_buffer_with(
        BufferUsage::STORAGE,
        &Vec::from_iter((0..LEN).map(f32::from)),
    )?;
    let right = rhi.new_buffer_with(BufferUsage::STORAGE, &[7.0f32; LEN as usize])?;
    let (sums, observed) = (
        rhi.new_buffer(BufferUsage::STORAGE, left.size())?,
        rhi.new_buffer(BufferUsage::STORAGE, 4)?,
    );
    let bindings = rhi.new_shader_resource_bindings([
        Binding::buffer("Left", &left),
        Binding::buffer("Right", &right),
        Binding::buffer("Sums", &sums),
        Binding::buffer("Observed", &observed),
    ])?;

    let mut frame = rhi.begin_offscreen_frame()?;
    frame
        .compute_pass()
        .set_pipeline(&pipeline)
        .set_shader_resources(&bindings)
        .dispatch_threads(LEN.into(), 1, 1)?;
    let (sums, last) = (
        frame.read_back_buffer::<f32>(&sums, ..)?,
        frame.read_back_buffer::<u32>(&observed, ..)?,
    );
    frame.end()?;

    let seen = last.wait()?[0] + 1;
    assert_eq!(sums.wait()?, Vec::from_iter((7..LEN + 7).map(f32::from)));
    assert_eq!((seen, pipeline.workgroup_size()), (size, [size, 1, 1]));
    Ok(seen)
}
