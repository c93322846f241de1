//! Traces paths of light through a room, checks some pixels against the CPU, and writes a PNG file: `path_tracer [OUTPUT]`.

mod room;

use glam::{Mat4, Vec4};
use rhi::*;
use rhi_samples::{Outcome, output_path, report, save_png};
use room::{BOUNCES, PATHS, SIDE};

fn main() -> std::process::ExitCode {
    report(run())
}

fn run() -> Outcome {
    let rhi = rhi::open_with(Options::new().require(Feature::RayTracing))?;
    let corners = [
        [-1.0_f32, -1.0, 0.0],
        [1.0, -1.0, 0.0],
        [-1.0, 1.0, 0.0],
        [1.0, 1.0, 0.0],
    ];
    let vertices = rhi.new_buffer_with(BufferUsage::GEOMETRY, &corners)?;
    let indices = rhi.new_buffer_with(BufferUsage::GEOMETRY, &[0_u16, 1, 2, 2, 1, 3])?;
    let square = rhi
        .new_blas(BlasGeometry::triangles(&vertices, 12).indices(IndexFormat::Uint16, &indices))?;

    let panels = room::panels();
    let surface = bake::glsl(Stage::ClosestHit, include_str!("panel.rchit"))?;
    let mut desc = RayTracingPipelineDesc::new(&bake::glsl(
        Stage::RayGeneration,
        include_str!("paths.rgen"),
    )?)
    .miss(&bake::glsl(Stage::Miss, include_str!("sky.rmiss"))?);
    let mut instances = Vec::new();
    for (number, panel) in (0..).zip(&panels) {
        desc = desc.hit(ShaderRecord::new(&surface).data(&panel.material));
        let rows = [0, 1, 2].map(|row| Mat4::from(panel.to_world).row(row).into());
        instances.push(
            TlasInstance::new(&square)
                .transform(rows)
                .hit_record(number),
        );
    }
    let pipeline = rhi.new_ray_tracing_pipeline(desc)?;
    let scene = rhi.new_tlas(instances.len() as u32)?;
    let picture = rhi.new_buffer(BufferUsage::STORAGE, u64::from(16 * SIDE * SIDE))?;
    let bindings =
        rhi.new_shader_resource_bindings([Binding::tlas(0, &scene), Binding::buffer(1, &picture)])?;

    let mut frame = rhi.begin_offscreen_frame()?;
    frame.build_blas(&square)?;
    frame.build_tlas(&scene, &instances)?;
    frame
        .labeled_ray_tracing_pass("paths")
        .set_pipeline(&pipeline)
        .set_shader_resources(&bindings)
        .set_push_constants(&[PATHS, BOUNCES])
        .trace_rays(SIDE, SIDE, 1)?;
    let pixels = frame.read_back_buffer::<[f32; 4]>(&picture, ..)?;
    frame.end()?;

    let pixels = pixels.wait()?;
    let encode = |light: &f32| (255.0 * light.powf(1.0 / 2.2)) as u8;
    save_png(
        output_path("path_tracer.png"),
        [SIDE; 2],
        &Vec::from_iter(pixels.as_flattened().iter().map(encode)),
    )?;
    let checked = Vec::from_iter((0..SIDE * SIDE).step_by(97));
    let agrees = |&&pixel: &&u32| {
        Vec4::from(pixels[pixel as usize])
            .truncate()
            .abs_diff_eq(room::color_of(&panels, pixel), 1e-3)
    };
    let agreeing = checked.iter().filter(agrees).count();
    println!("{agreeing} of {} pixels match the CPU's", checked.len());
    // A path that grazes an edge may go either way.
    assert!(agreeing > checked.len() * 95 / 100);
    Ok(())
}
