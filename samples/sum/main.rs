//! Sums 128 floats with subgroup operations, or with shared memory alone where the device lacks those.

use rhi::{Binding, BufferUsage, ComputePipelineDesc, Feature, Stage, bake};

fn main() -> rhi::Result<()> {
    let rhi = rhi::open()?;
    let subgroups = bake::glsl(Stage::Compute, include_str!("subgroups.comp"))?;
    let (method, desc) = match rhi.has(Feature::SubgroupArithmetic) {
        true => (
            "subgroups",
            ComputePipelineDesc::new(&subgroups)
                .constant("SLOTS", 128 / rhi.limits().min_subgroup_size),
        ),
        false => (
            "shared memory",
            ComputePipelineDesc::new(&bake::glsl(
                Stage::Compute,
                include_str!("shared_memory.comp"),
            )?),
        ),
    };
    let sum = rhi.new_compute_pipeline(desc)?;
    let numbers = rhi.new_buffer_with(
        BufferUsage::STORAGE,
        &Vec::from_iter((0..128u8).map(f32::from)),
    )?;
    let total = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
    let bindings = rhi
        .new_shader_resource_bindings([Binding::buffer(0, &numbers), Binding::buffer(1, &total)])?;

    let mut frame = rhi.begin_offscreen_frame()?;
    frame
        .compute_pass()
        .set_pipeline(&sum)
        .set_shader_resources(&bindings)
        .dispatch(1, 1, 1)?;
    let total = frame.read_back_buffer::<f32>(&total, ..)?;
    frame.end()?;

    let total = total.wait()?[0];
    println!("the sum is {total}, by {method}");
    assert_eq!(total, 8128.0);
    Ok(())
}
