//! Mistakes get a typed error with the numbers, and the frame stays usable.

use super::dispatch::{COPY_UNIFORM, INCREMENT};
use crate::harness::*;
use ErrorKind::{
    InvalidInput, LimitExceeded, MissingFeature, OutOfRange, Unavailable, WrongDevice,
};

cases! {
    ranges too_many_groups workgroups_too_large wrong_constants wrong_bindings other_devices_handles compute_is_reported
    an_array_of_no_length a_mistake_stays_reported unknown_storage_formats optional_capabilities
}

fn an_array_of_no_length(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let shader = compute_shader(
        "layout(local_size_x = 1) in;
        layout(constant_id = 0) const uint ROWS = 4;
        layout(binding = 0) buffer B { uint n; };
        void main() { uint own[ROWS / 4]; own[n] = 1; n = own[0]; }",
    );
    let desc = ComputePipelineDesc::new(&shader).constant("ROWS", 3_u32);
    fails(
        gpu.new_compute_pipeline(desc),
        ErrorKind::Shader,
        &["length of an array"],
    );
    Ok(())
}

fn ranges(gpu: &Gpu) -> Outcome {
    let (buffer, small) = (
        gpu.new_buffer(BufferDesc::new(BufferUsage::STORAGE).label("weights"), 10)?,
        gpu.zeros(1)?,
    );
    let most = gpu.limits().max_buffer_size;
    fails(
        gpu.new_buffer(BufferUsage::STORAGE, u64::MAX),
        LimitExceeded,
        &["max_buffer_size", &most.to_string()],
    );
    fails(
        gpu.new_shader_resource_bindings([Binding::buffer(0, buffer.slice(4..11))]),
        OutOfRange,
        &["4..11"],
    );
    gpu.frame(|frame| {
        fails(
            frame.upload_buffer(&buffer, 8, &[0u32]),
            OutOfRange,
            &["weights", "8..12", "10"],
        );
        fails(
            frame.upload_buffer(&buffer, u64::MAX, &[0u32]),
            OutOfRange,
            &["weights"],
        );
        fails(
            frame.fill_buffer(buffer.slice(11..), 0),
            OutOfRange,
            &["weights"],
        );
        fails(
            frame.copy_buffer(&buffer, &small),
            OutOfRange,
            &["10 bytes", "4"],
        );
        fails(
            frame.read_back_buffer::<u8>(&buffer, ..=u64::MAX),
            OutOfRange,
            &["weights"],
        );
        fails(
            frame.read_back_buffer::<u32>(&buffer, ..),
            InvalidInput,
            &["10 bytes", "u32"],
        );
        frame.fill_buffer(&buffer, 0x0101_0101)
    })?;
    assert_eq!(gpu.read::<u8>(&buffer)?, [1; 10]);
    Ok(())
}

fn too_many_groups(gpu: &Gpu) -> Outcome {
    let (increment, counter, most) = (
        gpu.compute(INCREMENT)?,
        gpu.zeros(1)?,
        gpu.limits().max_workgroup_count[1],
    );
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        fails(pass.dispatch(1, 1, 1), InvalidInput, &["set_pipeline"]);
        fails(
            pass.set_pipeline(&increment).dispatch(1, 1, 1),
            ErrorKind::Binding,
            &["set_shader_resources"],
        );
        pass.set_shader_resources(&gpu.set([&counter])?);
        fails(
            pass.dispatch(1, most + 1, 1),
            LimitExceeded,
            &["along Y", &most.to_string(), &(most + 1).to_string()],
        );
        fails(
            pass.dispatch_indirect(&gpu.zeros(2)?),
            OutOfRange,
            &["12 bytes"],
        );
        fails(
            pass.dispatch_indirect(&gpu.new_buffer(BufferUsage::STORAGE, 12)?),
            InvalidInput,
            &["INDIRECT"],
        );
        pass.dispatch(1, 1, 1)
    })?;
    assert_eq!(gpu.read::<u32>(&counter)?, [1]);
    Ok(())
}

fn workgroups_too_large(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let shader = compute_shader(
        "layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
        layout(constant_id = 3) const uint WORDS = 1;
        shared uint scratch[WORDS];
        layout(binding = 0) buffer B { uint n; };
        void main() { scratch[n] = 1; n = scratch[0]; }",
    );
    let (desc, [x, y, z]) = (
        ComputePipelineDesc::new(&shader),
        gpu.limits().max_workgroup_size,
    );
    let sized = |x, y, z| gpu.new_compute_pipeline(desc.clone().workgroup_size(x, y, z));
    fails(
        sized(1, 1, z + 1),
        LimitExceeded,
        &["max_workgroup_size", &z.to_string()],
    );
    fails(
        sized(x, y, 1),
        LimitExceeded,
        &["max_workgroup_invocations", &(x * y).to_string()],
    );
    fails(sized(0, 1, 1), InvalidInput, &["0"]);
    let words = gpu.limits().max_shared_memory_size as u32 / 4;
    gpu.new_compute_pipeline(desc.clone().constant("WORDS", words))?;
    fails(
        gpu.new_compute_pipeline(desc.constant("WORDS", words + 1)),
        LimitExceeded,
        &["max_shared_memory_size"],
    );
    Ok(())
}

fn wrong_constants(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let source =
        "layout(constant_id = 4) const uint N = 1; buffer B { uint n; }; void main() { n = N; }";
    let desc = ComputePipelineDesc::new(&compute_shader(source)).label("tally");
    fails(
        gpu.new_compute_pipeline(desc.clone().constant("M", 1)),
        InvalidInput,
        &["tally", "`M`", "N"],
    );
    fails(
        gpu.new_compute_pipeline(desc.clone().constant(4, -1)),
        InvalidInput,
        &["-1"],
    );
    fails(
        gpu.new_compute_pipeline(desc.entry_point("other")),
        InvalidInput,
        &["other", "main"],
    );
    Ok(())
}

fn wrong_bindings(gpu: &Gpu) -> Outcome {
    let (copy, result) = (gpu.compute(COPY_UNIFORM)?, gpu.zeros(80)?);
    let with = |first: Binding| {
        gpu.dispatch(
            &copy,
            &gpu.new_shader_resource_bindings([first, Binding::buffer(1, &result)])?,
            1,
        )
    };
    let buffer = |buffer: BufferSlice<'_>| with(Binding::buffer(0, buffer));
    fails(
        buffer(gpu.buffer(&[0u8; 3])?.slice(..)),
        ErrorKind::Binding,
        &["`In`", "4", "3"],
    );
    fails(
        buffer(gpu.zeros(0)?.slice(..)),
        ErrorKind::Binding,
        &["`In`"],
    );
    fails(
        buffer(gpu.zeros(9)?.slice(2..)),
        ErrorKind::Binding,
        &["`In`", "alignment"],
    );
    fails(
        buffer(gpu.new_buffer(BufferUsage::STORAGE, 4)?.slice(..)),
        InvalidInput,
        &["UNIFORM"],
    );
    fails(
        with(Binding::sampler(0, &gpu.nearest()?)),
        ErrorKind::Binding,
        &["`In`"],
    );
    Ok(())
}

fn other_devices_handles(gpu: &Gpu) -> Outcome {
    let other = gpu.another()?;
    let (increment, set) = (gpu.compute(INCREMENT)?, gpu.set([&gpu.zeros(1)?])?);
    fails(gpu.set([&other.zeros(1)?]), WrongDevice, &[]);
    fails(
        gpu.dispatch(&other.compute(INCREMENT)?, &set, 1),
        WrongDevice,
        &[],
    );
    fails(
        gpu.dispatch(&increment, &other.set([&other.zeros(1)?])?, 1),
        WrongDevice,
        &[],
    );
    fails(
        gpu.frame(|frame| frame.run(&other.begin_command_list()?.finish()?)),
        WrongDevice,
        &[],
    );
    fails(gpu.picture(&other.texture_of("R")?), WrongDevice, &[]);
    Ok(())
}

fn compute_is_reported(gpu: &Gpu) -> Outcome {
    let required = gpu.another_with(|options| options.require(Feature::Compute));
    if gpu.has(Feature::Compute) {
        return required?.compute(INCREMENT).map(drop);
    }
    fails(
        gpu.compute(INCREMENT),
        MissingFeature(Feature::Compute),
        &["`compute`"],
    );
    fails(required, Unavailable, &["`compute`"]);
    Ok(())
}

fn a_mistake_stays_reported(gpu: &Gpu) -> Outcome {
    let (increment, other) = (gpu.compute(INCREMENT)?, gpu.another()?);
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&increment)
            .set_shader_resources(&gpu.set([&gpu.zeros(1)?])?)
            .dispatch(1, 1, 1)?;
        fails(
            pass.set_shader_resources(&other.set([&other.zeros(1)?])?)
                .dispatch_threads(1, 1, 1),
            WrongDevice,
            &[],
        );
        fails(
            pass.dispatch_threads(1, 1, 1),
            ErrorKind::Binding,
            &["set_shader_resources"],
        );
        Ok(())
    })
}

fn unknown_storage_formats(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let source = "layout(r16_snorm) uniform image2D heights; void main() { imageStore(heights, ivec2(0), vec4(1)); }";
    fails(
        gpu.compute(source),
        ErrorKind::Unsupported,
        &["heights", "r16_snorm"],
    );
    Ok(())
}

fn optional_capabilities(gpu: &Gpu) -> Outcome {
    const USE_VARIABLE_POINTERS: [u32; 2] = [2 << 16 | 17, 4442];
    let (header, rest) = include_bytes!("../../fixtures/nameless.spv").split_at(20);
    let shader = bake::spirv(&[header, bytemuck::bytes_of(&USE_VARIABLE_POINTERS), rest].concat())?;
    let total = gpu.buffer(&[3u32])?;
    // A capability that nothing uses asks nothing of the device.
    let desc = ComputePipelineDesc::new(&shader).entry_point("square_cs");
    gpu.dispatch(&gpu.new_compute_pipeline(desc)?, &gpu.set([&total])?, 1)?;
    assert_eq!(gpu.read::<u32>(&total)?, [9]);

    let shader = bake::spirv(include_bytes!("../../fixtures/selected.spv"))?;
    let pipeline = gpu.new_compute_pipeline(&shader);
    let has_variable_pointers = !gpu.adapter().name.contains("SwiftShader");
    match gpu.profile.name {
        "vulkan" if has_variable_pointers => {
            let words = gpu.buffer(&[0u32, 5])?;
            gpu.dispatch(&pipeline?, &gpu.set([&words])?, 1)?;
            assert_eq!(gpu.read::<u32>(&words)?, [5, 5]);
        }
        "vulkan" | "vulkan-lean" => fails(pipeline, ErrorKind::Unsupported, &["VariablePointers"]),
        _ => fails(pipeline, ErrorKind::Unsupported, &["pointer", "index"]),
    }
    Ok(())
}
