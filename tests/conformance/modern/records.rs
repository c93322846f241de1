//! Ray-tracing pipelines: their records, calls and recursion.

use super::scene::*;
use crate::harness::*;

cases! { records_have_data callables_and_constants a_hit_traces_again a_grid_into_an_image misuse }

/// A shader whose result is the sum of its record's two numbers.
fn summing(kind: Stage) -> Shader {
    stage(
        kind,
        "layout(location = 0) rayPayloadInEXT uint hit;
        layout(shaderRecordEXT) buffer Record { uint first; uvec4 rest; };
        void main() { hit = first + rest.w; }",
    )
}

fn sum_of(kind: Stage, first: u32, last: u32) -> ShaderRecord {
    ShaderRecord::new(&summing(kind)).data(&[first, 0, 0, 0, 0, 0, 0, last])
}

fn records_have_data(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.with_rays()?;
    let generation = format!(
        "{BINDINGS}
        layout(location = 0) rayPayloadEXT uint hit;
        layout(shaderRecordEXT) buffer Record {{ uint base; }};
        void main() {{
            uint column = gl_LaunchIDEXT.x;
            traceRayEXT(scene, 0, 1, 0, 1, column % 2, vec3(column, 0, 0), 0.0, vec3(0, 0, 1), 100.0, 0);
            hits[column] = base + hit;
        }}"
    );
    let generation = ShaderRecord::new(&stage(Stage::RayGeneration, &generation)).data(&5000_u32);
    let mut desc = RayTracingPipelineDesc::new(generation)
        .miss(sum_of(Stage::Miss, 1, 10))
        .miss(sum_of(Stage::Miss, 2, 20));
    for record in 0..300 {
        desc = desc.hit(sum_of(Stage::ClosestHit, record, 100));
    }
    let pipeline = gpu.new_ray_tracing_pipeline_async(desc).wait()?;
    let geometries = [
        triangles(gpu, &[triangle(0, 1)])?,
        triangles(gpu, &[triangle(1, 1)])?,
    ];
    let blas = built(gpu, BlasDesc::new(geometries))?;
    let scene = scene_of(gpu, &[TlasInstance::new(&blas).hit_record(298)])?;
    assert_eq!(traced(gpu, &pipeline, &scene)?, [5398, 5399, 5011, 5022]);
    Ok(())
}

fn callables_and_constants(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.with_rays()?;
    let generation = stage(
        Stage::RayGeneration,
        "layout(binding = 1) buffer Hits { uint hits[4]; };
        layout(push_constant) uniform Start { uint start; };
        layout(location = 3) callableDataEXT uint value;
        void main() {
            value = start;
            executeCallableEXT(gl_LaunchIDEXT.x % 2, 3);
            hits[gl_LaunchIDEXT.x] = value;
        }",
    );
    let callable = stage(
        Stage::Callable,
        "layout(location = 3) callableDataInEXT uint value;
        layout(constant_id = 0) const uint FACTOR = 1;
        layout(binding = 0) uniform Terms { uvec4 terms; };
        layout(shaderRecordEXT) buffer Record { uint term; };
        void main() { value = value * FACTOR + terms[term]; }",
    );
    let adding = |term: u32| ShaderRecord::new(&callable).data(&term);
    let desc = RayTracingPipelineDesc::new(&generation)
        .callable(adding(3))
        .callable(adding(1));
    let pipeline = gpu.new_ray_tracing_pipeline(desc.constant("FACTOR", 10_u32))?;
    let hits = gpu.zeros(4)?;
    let set = gpu.set([&gpu.buffer(&[1, 2, 3, 4])?, &hits])?;
    gpu.frame(|frame| {
        let mut pass = frame.labeled_ray_tracing_pass("calls");
        pass.set_pipeline(&pipeline).set_shader_resources(&set);
        pass.set_push_constants(&7_u32).trace_rays(4, 1, 1)?;
        pass.set_push_constants(&8_u32).trace_rays(1, 1, 1)?;
        pass.trace_rays(4, 0, 1)
    })?;
    assert_eq!(gpu.read::<u32>(&hits)?, [84, 72, 74, 72]);
    Ok(())
}

fn a_hit_traces_again(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.with_rays()?;
    let counting = stage(
        Stage::ClosestHit,
        "layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(location = 0) rayPayloadInEXT uint hit;
        layout(location = 1) rayPayloadEXT uint behind;
        void main() {
            traceRayEXT(scene, 0, 1, 0, 0, 0, gl_WorldRayOriginEXT, gl_HitTEXT + 0.5, vec3(0, 0, 1), 100.0, 1);
            hit = behind + 1;
        }",
    );
    let desc = RayTracingPipelineDesc::new(&ray_generation())
        .miss(sum_of(Stage::Miss, 0, 0))
        .hit(&counting);
    gpu.need(Feature::RayTracing)?;
    fails(
        gpu.new_ray_tracing_pipeline(desc.clone()),
        ErrorKind::InvalidInput,
        &["max_recursion"],
    );
    let pipeline = gpu.new_ray_tracing_pipeline(desc.max_recursion(3))?;
    let blas = built(
        gpu,
        triangles(gpu, &[triangle(1, 1), triangle(3, 2), triangle(3, 4)])?,
    )?;
    assert_eq!(
        traced(gpu, &pipeline, &scene_of(gpu, &[TlasInstance::new(&blas)])?)?,
        [0, 1, 0, 2]
    );
    Ok(())
}

fn a_grid_into_an_image(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.with_rays()?;
    let generation = stage(
        Stage::RayGeneration,
        "layout(binding = 0, rgba8) writeonly uniform image2D picture;
        layout(binding = 1) uniform sampler2D tint;
        void main() {
            vec4 place = vec4(gl_LaunchIDEXT.xy, 0, 0);
            imageStore(picture, ivec2(gl_LaunchIDEXT.xy), place + texelFetch(tint, ivec2(0), 0));
        }",
    );
    let pipeline = gpu.new_ray_tracing_pipeline(RayTracingPipelineDesc::new(&generation))?;
    let picture = gpu.new_texture(TextureDesc::new_2d(RGBA8, 3, 2).usage(TextureUsage::STORAGE))?;
    let tint = Binding::sampled_texture(1, &gpu.texture_of("B")?, &gpu.nearest()?);
    let set = gpu.new_shader_resource_bindings([Binding::texture(0, &picture), tint])?;
    gpu.frame(|frame| {
        frame
            .ray_tracing_pass()
            .set_pipeline(&pipeline)
            .set_shader_resources(&set)
            .trace_rays(2, 2, 1)
    })?;
    assert_eq!(gpu.picture(&picture)?, "BM. CW.");
    Ok(())
}

fn misuse(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.with_rays()?;
    let good = with_records(&ray_generation());
    let pipeline = gpu.new_ray_tracing_pipeline(good.clone())?;
    let miss = summing(Stage::Miss);
    let mistakes = [
        (
            good.clone().miss(&miss),
            ErrorKind::Binding,
            "miss record 1",
        ),
        (
            good.clone().hit(&miss),
            ErrorKind::InvalidInput,
            "hit record 2",
        ),
        (
            RayTracingPipelineDesc::new(&miss),
            ErrorKind::InvalidInput,
            "ray generation",
        ),
        (
            good.clone().max_recursion(0),
            ErrorKind::InvalidInput,
            "max_recursion",
        ),
        (
            good.clone().max_recursion(u32::MAX),
            ErrorKind::LimitExceeded,
            "max_ray_recursion",
        ),
    ];
    for (desc, kind, words) in mistakes {
        fails(gpu.new_ray_tracing_pipeline(desc), kind, &[words]);
    }

    let hits = gpu.zeros(4)?;
    let mut frame = gpu.begin_frame()?;
    let mut pass = frame.ray_tracing_pass();
    assert!(pass.trace_rays(1, 1, 1).is_err());
    pass.set_pipeline(&pipeline)
        .set_shader_resources(&gpu.set([&hits, &hits])?);
    fails(pass.trace_rays(1, 1, 1), ErrorKind::Binding, &["scene"]);
    pass.set_shader_resources(&bind(gpu, &scene_of(gpu, &[])?, &hits)?);
    fails(
        pass.trace_rays(1 << 16, 1 << 16, 1 << 16),
        ErrorKind::LimitExceeded,
        &[],
    );
    Ok(())
}
