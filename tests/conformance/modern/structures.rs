//! Acceleration structures, and ray queries.

use super::scene::*;
use crate::harness::*;

cases! {
    geometries_and_indices instances boxes_and_what_is_not_opaque updates_and_rebuilds compaction a_scene_keeps_its_parts_alive
    queries_in_graphics_stages rays_wait_for_a_request misuse
}

fn geometries_and_indices(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.with_rays()?;
    let camera = Camera::new(gpu)?;
    // Positions are followed by other attributes, except the last.
    let mut interleaved = vec![0.0_f32];
    for position in [triangle(2, 3), triangle(3, 4)].as_flattened() {
        interleaved.extend(position);
        interleaved.extend([f32::NAN; 2]);
    }
    interleaved.truncate(interleaved.len() - 2);
    let vertices = gpu.new_buffer_with(GEOMETRY, &interleaved)?;
    let shared = BlasGeometry::triangles(vertices.slice(4..), 20);
    let short = gpu.new_buffer_with(GEOMETRY, &[9_u16, 2, 1, 0])?;
    let long = gpu.new_buffer_with(GEOMETRY, &[3_u32, 4, 5])?;
    let geometries = [
        triangles(gpu, &[triangle(0, 7), triangle(0, 5)])?,
        shared
            .clone()
            .indices(IndexFormat::Uint16, short.slice(2..)),
        shared.indices(IndexFormat::Uint32, &long),
    ];
    let blas = built(gpu, BlasDesc::new(geometries))?;
    assert_eq!(
        camera.look(&scene_of(gpu, &[TlasInstance::new(&blas)])?)?,
        [15, 0, 103, 204]
    );
    Ok(())
}

fn instances(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.with_rays()?;
    let camera = Camera::new(gpu)?;
    let blas = built(gpu, triangles(gpu, &[triangle(0, 1)])?)?;
    let tlas = gpu.new_tlas(5000)?;
    let mut instances = vec![
        moved(&blas, 1.0, 2.0).custom_index(7),
        moved(&blas, 2.0, 0.0).mask(2),
        moved(&blas, 2.0, 5.0).mask(3),
    ];
    gpu.frame(|frame| frame.build_tlas(&tlas, &instances))?;
    assert_eq!(camera.look(&tlas)?, [0, 7003, 6, 0]);
    instances.extend((3..5000).map(|column| moved(&blas, 5002.0 - column as f32, 1.0)));
    gpu.frame(|frame| frame.build_tlas(&tlas, &instances))?;
    assert_eq!(camera.look(&tlas)?, [0, 7003, 6, 2]);
    gpu.frame(|frame| frame.build_tlas(&tlas, &[]))?;
    assert_eq!(camera.look(&tlas)?, [0; 4]);
    Ok(())
}

fn boxes_and_what_is_not_opaque(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.with_rays()?;
    let camera = Camera::new(gpu)?;
    let layers = triangles(gpu, &[triangle(0, 1), triangle(0, 2)])?;
    let opaque = built(gpu, layers.clone())?;
    let cut_out = built(gpu, layers.opaque(false))?;
    let cube = built(gpu, cube(gpu, 3, 8)?)?;
    let instances = [
        moved(&opaque, 0.0, 0.0),
        moved(&cut_out, 1.0, 0.0),
        moved(&cube, 0.0, 0.5).hit_record(1),
    ];
    assert_eq!(camera.look(&scene_of(gpu, &instances)?)?, [1, 12, 0, 9]);
    Ok(())
}

fn updates_and_rebuilds(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.with_rays()?;
    let camera = Camera::new(gpu)?;
    let vertices = gpu.new_buffer_with(GEOMETRY, &triangle(0, 1))?;
    let blas = built(
        gpu,
        BlasDesc::new([BlasGeometry::triangles(&vertices, 12)]).updatable(true),
    )?;
    let tlas = gpu.new_tlas(1)?;
    let mover = gpu.compute(
        "layout(local_size_x = 3) in;
        layout(binding = 0) buffer Vertices { float numbers[]; };
        void main() { numbers[3 * gl_LocalInvocationIndex] += 1.0; numbers[3 * gl_LocalInvocationIndex + 2] += 2.0; }",
    )?;
    let mut recorder = gpu.begin_command_list()?;
    recorder
        .compute_pass()
        .set_pipeline(&mover)
        .set_shader_resources(&gpu.set([&vertices])?)
        .dispatch(1, 1, 1)?;
    recorder.update_blas(&blas)?;
    recorder.build_tlas(&tlas, &[TlasInstance::new(&blas)])?;
    let step = recorder.finish()?;

    gpu.frame(|frame| frame.run(&step))?;
    assert_eq!(camera.look(&tlas)?, [0, 3, 0, 0]);
    gpu.frame(|frame| frame.run(&step).and_then(|()| frame.run(&step)))?;
    assert_eq!(camera.look(&tlas)?, [0, 0, 0, 7]);
    gpu.frame(|frame| {
        frame.upload_buffer(&vertices, 0, &triangle(2, 2))?;
        frame.build_blas(&blas)?;
        frame.upload_buffer(&vertices, 0, &triangle(1, 1))?;
        frame.build_tlas(&tlas, &[TlasInstance::new(&blas)])
    })?;
    assert_eq!(camera.look(&tlas)?, [0, 0, 2, 0]);
    Ok(())
}

fn compaction(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.with_rays()?;
    let camera = Camera::new(gpu)?;
    let row = triangles(
        gpu,
        &Vec::from_iter((2..2000).map(|column| triangle(column, 4))),
    )?;
    let loose = gpu.new_blas(row.clone())?;
    let compact = gpu.new_compact_blases([row, cube(gpu, 0, 8)?])?;
    assert!(compact[0].size() <= loose.size());
    let scene = scene_of(
        gpu,
        &[
            TlasInstance::new(&compact[0]),
            moved(&compact[1], 0.0, 0.5).hit_record(1),
        ],
    )?;
    assert_eq!(camera.look(&scene)?, [9, 0, 4, 14]);
    fails(
        gpu.frame(|frame| frame.build_blas(&compact[0])),
        ErrorKind::InvalidInput,
        &["compact"],
    );
    assert!(gpu.new_compact_blases(Vec::<BlasDesc>::new())?.is_empty());
    Ok(())
}

fn a_scene_keeps_its_parts_alive(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.with_rays()?;
    let camera = Camera::new(gpu)?;
    let buffers = || {
        gpu.wait_idle()?;
        gpu.release_cached_resources();
        Ok::<usize, Error>(gpu.statistics().buffers)
    };
    let tlas = gpu.new_tlas(1)?;
    let before = buffers()?;
    let blas = built(gpu, triangles(gpu, &[triangle(1, 5)])?)?;
    gpu.frame(|frame| frame.build_tlas(&tlas, &[TlasInstance::new(&blas)]))?;
    drop(blas);
    assert!(buffers()? > before);
    built(gpu, triangles(gpu, &[triangle(2, 6)])?)?;
    assert_eq!(camera.look(&tlas)?, [0, 5, 0, 0]);
    gpu.frame(|frame| frame.build_tlas(&tlas, &[]))?;
    assert_eq!(buffers()?, before);
    Ok(())
}

fn queries_in_graphics_stages(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.with_rays()?;
    gpu.need(Feature::RayQueries)?;
    let with_query = |main: &str| {
        format!(
            "#version 460
            #extension GL_EXT_ray_query : require
            layout(binding = 0) uniform accelerationStructureEXT scene;
            {}{main}",
            query()
        )
    };
    let vertex = with_query(
        "layout(location = 0) flat out uint first;
        void main() {
            first = look(0);
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0, 0, 1);
        }",
    );
    let fragment = with_query(
        "layout(location = 0) flat in uint first;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(first == 3, look(uint(gl_FragCoord.x)) > 0, 0, 1); }",
    );
    let blas = built(gpu, triangles(gpu, &[triangle(0, 3), triangle(2, 1)])?)?;
    let set = gpu.new_shader_resource_bindings([Binding::tlas(
        "scene",
        &scene_of(gpu, &[TlasInstance::new(&blas)])?,
    )])?;
    let picture = gpu.drawn([4, 1], pipeline_desc(&vertex, &fragment, RGBA8), |pass| {
        pass.set_shader_resources(&set).draw(0..3, 0..1)
    })?;
    assert_eq!(picture, "YRYR");
    Ok(())
}

fn rays_wait_for_a_request(gpu: &Gpu) -> Outcome {
    assert!(!gpu.has(Feature::RayTracing) && !gpu.has(Feature::RayQueries));
    let error = gpu.new_tlas(1).unwrap_err();
    assert!(
        matches!(error.kind(), ErrorKind::MissingFeature(_)),
        "{error}"
    );
    let missing = ErrorKind::MissingFeature(Feature::RayTracing);
    fails(
        gpu.new_ray_tracing_pipeline(with_records(&ray_generation())),
        missing,
        &["request"],
    );
    Ok(())
}

fn misuse(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.with_rays()?;
    let camera = Camera::new(gpu)?;
    let data = gpu.new_buffer(GEOMETRY, 72)?;
    let good = BlasGeometry::triangles(&data, 12);
    let mistakes = [
        (
            BlasGeometry::triangles(&gpu.zeros(9)?, 12),
            ErrorKind::InvalidInput,
            "GEOMETRY",
        ),
        (
            BlasGeometry::triangles(&data, 8),
            ErrorKind::InvalidInput,
            "stride",
        ),
        (
            BlasGeometry::triangles(data.slice(..48), 12),
            ErrorKind::InvalidInput,
            "4 vertices",
        ),
        (
            BlasGeometry::triangles(data.slice(2..38), 12),
            ErrorKind::InvalidInput,
            "multiple of 4",
        ),
        (
            BlasGeometry::triangles(data.slice(..108), 12),
            ErrorKind::OutOfRange,
            "",
        ),
        (
            good.clone().indices(IndexFormat::Uint32, data.slice(..16)),
            ErrorKind::InvalidInput,
            "indices",
        ),
        (BlasGeometry::boxes(&data), ErrorKind::InvalidInput, "both"),
    ];
    for (geometry, kind, words) in mistakes {
        fails(
            gpu.new_blas(BlasDesc::new([good.clone(), geometry]).label("crate")),
            kind,
            &["crate", words],
        );
    }
    fails(
        gpu.new_blas(BlasDesc::new([])),
        ErrorKind::InvalidInput,
        &["no geometry"],
    );
    fails(
        gpu.new_tlas(u32::MAX),
        ErrorKind::LimitExceeded,
        &["max_tlas_instances"],
    );

    let blas = gpu.new_blas(BlasDesc::new([good.clone()]).label("crate"))?;
    let updatable = gpu.new_blas(BlasDesc::new([good]).updatable(true))?;
    let tlas = gpu.new_tlas(TlasDesc::new(1).label("yard"))?;
    let instance = TlasInstance::new(&blas);
    let build =
        |instances: &[TlasInstance<'_>]| gpu.frame(|frame| frame.build_tlas(&tlas, instances));
    fails(build(&[instance; 2]), ErrorKind::OutOfRange, &["yard"]);
    fails(
        build(&[instance.custom_index(1 << 24)]),
        ErrorKind::LimitExceeded,
        &["24 bits"],
    );
    fails(
        build(&[instance]),
        ErrorKind::InvalidInput,
        &["crate", "built"],
    );
    fails(
        camera.look(&tlas),
        ErrorKind::InvalidInput,
        &["yard", "built"],
    );
    fails(
        gpu.frame(|frame| frame.update_blas(&blas)),
        ErrorKind::InvalidInput,
        &["updatable"],
    );
    fails(
        gpu.frame(|frame| frame.update_blas(&updatable)),
        ErrorKind::InvalidInput,
        &["built"],
    );
    fails(
        gpu.with_rays()?.frame(|frame| frame.build_blas(&blas)),
        ErrorKind::WrongDevice,
        &["crate"],
    );
    build(&[])?;
    assert_eq!(camera.look(&tlas)?, [0; 4]);
    Ok(())
}
