//! The paths for drivers that no test machine has, which a mask turns on for any driver.

use crate::harness::*;

cases! {
    thousands_of_passes_as_on_metal pass_times_as_on_metal scalar_blocks_where_they_are_missing
    the_most_storage_buffers_in_compute matrices_of_two_rows_in_structures outputs_by_a_variable_index
}

/// On wgpu each layer of a mip level takes a pass, and so does each upload of odd bytes.
fn thousands_of_passes_as_on_metal(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.another_without(&[rhi_wgpu::FAULTS_OF_METAL])?;
    let texture = gpu.new_texture(TextureDesc::new_2d(RGBA8, 8, 8).array(256).mipmapped())?;
    let layers = Vec::from_iter((0..=255u8).map(|layer| [layer; 4]));
    let texels = Vec::from_iter(layers.iter().flat_map(|&texel| [texel; 64]));
    let buffer = gpu.zeros(2 * 600)?;
    gpu.frame(|frame| {
        frame.upload_texture(texture.region(), &texels)?;
        frame.generate_mips(&texture)?;
        for place in 0..600 {
            frame.upload_buffer(&buffer, 8 * place + 1, &[9u8; 6])?;
        }
        Ok(())
    })?;
    assert_eq!(gpu.texels::<[u8; 4]>(texture.region().level(3))?, layers);
    assert_eq!(
        gpu.read::<[u8; 8]>(&buffer)?,
        [[0, 9, 9, 9, 9, 9, 9, 0]; 600]
    );
    Ok(())
}

fn pass_times_as_on_metal(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Timestamps)?;
    let gpu = &gpu.another_without(&[rhi_wgpu::FAULTS_OF_METAL])?;
    let target = cleared(&gpu.target(RGBA8, 1, 1)?);
    let timed_frame = || {
        gpu.frame(|frame| {
            let times = frame.time_passes()?;
            frame.render_pass(&target)?;
            Ok(times)
        })
    };
    let mut kept = Vec::new();
    for _ in 0..32 {
        kept.push(timed_frame()?);
    }
    if gpu.backend() == Backend::Wgpu {
        fails(timed_frame(), ErrorKind::LimitExceeded, &["32 frames"]);
    }
    drop(kept);
    gpu.wait_idle()?;
    assert_eq!(timed_frame()?.wait()?.len(), 1);
    Ok(())
}

fn scalar_blocks_where_they_are_missing(gpu: &Gpu) -> Outcome {
    #[cfg(not(target_family = "wasm"))]
    let gpu = &gpu.another_without(&[rhi_vulkan::SCALAR_LAYOUT])?;
    let kernel = |members: &str| {
        gpu.compute(&format!(
            "#extension GL_EXT_scalar_block_layout : require
            layout(binding = 0, scalar) buffer B {{ {members} }};
            void main() {{ v[1].x = 1.0; }}"
        ))
    };
    let written = |kernel: ComputePipeline| {
        let buffer = gpu.zeros(12)?;
        gpu.dispatch(&kernel, &gpu.set([&buffer])?, 1)?;
        Ok(gpu
            .read::<f32>(&buffer)?
            .iter()
            .position(|&number| number == 1.0))
    };
    let relaxed = kernel("float first; vec3 second; vec4 v[2];");
    assert_eq!(relaxed.and_then(written)?, Some(8));
    for (members, position) in [
        ("vec3 v[2];", 3),
        ("float first; vec2 v[2];", 3),
        ("vec2 a; vec3 b; float c; vec2 v[2];", 8),
    ] {
        let outcome = kernel(members).and_then(written);
        if gpu.backend() == Backend::Vulkan {
            fails(outcome, ErrorKind::Unsupported, &["scalar layout"]);
        } else {
            assert_eq!(outcome?, Some(position));
        }
    }
    Ok(())
}

fn the_most_storage_buffers_in_compute(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let limits = gpu.limits();
    assert!(limits.max_compute_storage_buffers >= limits.max_storage_buffers_per_stage);
    let count = limits.max_compute_storage_buffers.min(24);
    let mut declarations = String::new();
    let mut statements = String::new();
    let mut buffers = Vec::new();
    for n in 0..count {
        declarations += &format!("layout(binding = {n}) buffer B{n} {{ uint b{n}; }};");
        statements += &format!("b{n} = {n} + 1;");
        buffers.push(gpu.zeros(1)?);
    }
    let bindings = (0..)
        .zip(&buffers)
        .map(|(n, buffer)| Binding::buffer(n, buffer));
    let kernel = gpu.compute(&format!("{declarations} void main() {{ {statements} }}"))?;
    gpu.dispatch(&kernel, &gpu.new_shader_resource_bindings(bindings)?, 1)?;
    for (number, buffer) in (1..).zip(&buffers) {
        assert_eq!(gpu.read::<u32>(buffer)?, [number]);
    }
    Ok(())
}

/// naga's HLSL declares such a member column by column.
fn matrices_of_two_rows_in_structures(gpu: &Gpu) -> Outcome {
    let kernel = gpu.compute(
        "layout(binding = 0) buffer B { vec2 numbers[6]; };
        struct S { mat3x2 m; mat2 pair[2]; };
        shared S common_one;
        void main() {
            int one = int(numbers[0].x);
            S own[2];
            own[one].m = mat3x2(numbers[0], numbers[1], numbers[2]);
            own[1].m[one] = vec2(7, 8);
            own[1].pair[one] = mat2(9);
            common_one.m = own[1].m;
            numbers[3] = common_one.m[1];
            numbers[4] = common_one.m[2];
            numbers[5] = own[1].pair[1][0];
        }",
    )?;
    let numbers = gpu.buffer(&[1f32, 2.0, 3.0, 4.0, 5.0, 6.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0])?;
    gpu.dispatch(&kernel, &gpu.set([&numbers])?, 1)?;
    assert_eq!(
        gpu.read::<f32>(&numbers)?[6..],
        [7.0, 8.0, 5.0, 6.0, 9.0, 0.0]
    );
    Ok(())
}

/// ANGLE holds shaders to the rule of ES that the index of an output is a constant.
fn outputs_by_a_variable_index(gpu: &Gpu) -> Outcome {
    let fragment = "layout(push_constant) uniform P { int chosen; };
        layout(location = 0) out vec4 colors[2];
        void main() { colors[chosen] = vec4(0, 1, 0, 1); colors[1 - chosen] = vec4(1, 0, 0, 1); }";
    let textures = [gpu.target(RGBA8, 1, 1)?, gpu.target(RGBA8, 1, 1)?];
    let target = cleared(&textures[0]).color(&textures[1]);
    gpu.render(&target, pipeline_desc(COVER, fragment, &target), |pass| {
        pass.set_push_constants(&1i32).draw(0..3, 0..1)
    })?;
    assert_eq!(gpu.picture(&textures[0])?, "R");
    assert_eq!(gpu.picture(&textures[1])?, "G");
    Ok(())
}
