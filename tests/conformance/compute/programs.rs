//! The shaders of the compute samples, each in a form that fails on some backend elsewhere.

use crate::harness::*;

cases! { square add_in_place multiply_by_a_loose_uniform workgroup_size_chosen_late sum_with_subgroups sum_with_shared_memory }

fn floats(range: std::ops::Range<u16>) -> Vec<f32> {
    range.map(f32::from).collect()
}

fn square(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(include_str!("../../../samples/square/square.comp"))?;
    let (input, output) = (gpu.buffer(&[1.0f32, 2.0, 3.0])?, gpu.zeros(3)?);
    let set = gpu.set([&input, &output])?;
    let tickets = gpu.frame(|frame| {
        let before = frame.read_back_buffer::<f32>(&output, ..)?;
        frame
            .compute_pass()
            .set_pipeline(&pipeline)
            .set_shader_resources(&set)
            .dispatch(3, 1, 1)?;
        Ok([
            before,
            frame.read_back_buffer(&input, ..)?,
            frame.read_back_buffer(&output, ..)?,
        ])
    })?;
    assert_eq!(pipeline.workgroup_size(), [1, 1, 1]);
    assert_eq!(
        tickets.map(|ticket| ticket.wait().unwrap()),
        [[0.0; 3], [1.0, 2.0, 3.0], [1.0, 4.0, 9.0]]
    );
    Ok(())
}

fn add_in_place(gpu: &Gpu) -> Outcome {
    let (pipeline, numbers) = (
        gpu.compute(include_str!("../../../samples/add_in_place/add.comp"))?,
        gpu.buffer(&floats(0..10))?,
    );
    gpu.dispatch(
        &pipeline,
        &gpu.new_shader_resource_bindings([Binding::buffer(1, &numbers)])?,
        10,
    )?;
    assert_eq!(gpu.read::<f32>(&numbers)?, floats(100..110));
    Ok(())
}

fn multiply_by_a_loose_uniform(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(include_str!("../../../samples/multiply/multiply.comp"))?;
    let (left, right) = (
        gpu.buffer(&Vec::from_iter(1..=10u32))?,
        gpu.buffer(&Vec::from_iter(41..=50u32))?,
    );
    let products = gpu.zeros(10)?;
    let set = gpu.new_shader_resource_bindings([
        Binding::buffer(1, &left),
        Binding::buffer(2, &right),
        Binding::buffer(3, &products),
    ])?;
    gpu.frame(|frame| {
        frame
            .compute_pass()
            .set_pipeline(&pipeline)
            .set_shader_resources(&set)
            .set_uniform("factor", 4u32)
            .dispatch(1, 1, 1)
    })?;
    assert_eq!(
        gpu.read::<u32>(&products)?,
        [164, 336, 516, 704, 900, 1104, 1316, 1536, 1764, 2000]
    );
    Ok(())
}

fn workgroup_size_chosen_late(gpu: &Gpu) -> Outcome {
    let by_id = compute_shader(include_str!("../../../samples/workgroup_size/by_id.comp"));
    let by_constant = compute_shader(include_str!(
        "../../../samples/workgroup_size/by_constant.comp"
    ));
    let (left, right) = (gpu.buffer(&floats(0..250))?, gpu.buffer(&[7.0f32; 250])?);
    for size in [1, 64, 128] {
        for desc in [
            ComputePipelineDesc::new(&by_id).constant(0, size),
            ComputePipelineDesc::new(&by_id).workgroup_size(size, 1, 1),
            ComputePipelineDesc::new(&by_constant).constant("TX", size),
            ComputePipelineDesc::new(&by_constant).workgroup_size(size, 1, 1),
        ] {
            let (pipeline, sums, observed) = (
                gpu.new_compute_pipeline(desc)?,
                gpu.zeros(250)?,
                gpu.buffer(&[999u32])?,
            );
            let set = gpu.set([&left, &right, &sums, &observed])?;
            gpu.frame(|frame| {
                frame
                    .compute_pass()
                    .set_pipeline(&pipeline)
                    .set_shader_resources(&set)
                    .dispatch_threads(250, 1, 1)
            })?;
            assert_eq!(pipeline.workgroup_size(), [size, 1, 1]);
            assert_eq!(gpu.read::<u32>(&observed)?, [size - 1]);
            assert_eq!(gpu.read::<f32>(&sums)?, floats(7..257));
        }
    }
    Ok(())
}

fn check_sum(gpu: &Gpu, desc: ComputePipelineDesc) -> Outcome {
    let total = gpu.zeros(1)?;
    gpu.dispatch(
        &gpu.new_compute_pipeline(desc)?,
        &gpu.set([&gpu.buffer(&floats(0..128))?, &total])?,
        1,
    )?;
    assert_eq!(gpu.read::<f32>(&total)?, [8128.0]);
    Ok(())
}

fn sum_with_subgroups(gpu: &Gpu) -> Outcome {
    let desc = ComputePipelineDesc::new(&compute_shader(include_str!(
        "../../../samples/sum/subgroups.comp"
    )));
    check_sum(
        gpu,
        desc.constant("SLOTS", 128 / gpu.limits().min_subgroup_size.max(1)),
    )
}

fn sum_with_shared_memory(gpu: &Gpu) -> Outcome {
    check_sum(
        gpu,
        ComputePipelineDesc::new(&compute_shader(include_str!(
            "../../../samples/sum/shared_memory.comp"
        ))),
    )
}
