//! Draws a terrain in one call: a task shader culls its meshlets, and their materials come from a table.
//! It checks the picture against a draw for each meshlet, and writes it as a PNG file: `meshlets [OUTPUT]`.

mod terrain;

use glam::{Mat4, Vec3, vec3};
use rhi::bake::{Baker, Source};
use rhi::*;
use rhi_samples::{Outcome, output_path, report, save_png};
use terrain::{MATERIALS, Terrain, texels};

const SIZE: [u32; 2] = [640, 360];
const FORMAT: TextureFormat = TextureFormat::Rgba8Srgb;
const GROUND: &str = include_str!("ground.frag");

fn main() -> std::process::ExitCode {
    report(run())
}

fn compile(
    rhi: &Rhi,
    mut baker: Baker,
    stages: &[(Stage, &str)],
    target: &RenderTarget,
) -> Result<GraphicsPipeline> {
    for &(stage, text) in stages {
        let source = [include_str!("scene.glsl"), text].concat();
        baker = baker.source(Source::glsl(stage, &source));
    }
    let desc = GraphicsPipelineDesc::new(&baker.bake()?, target);
    rhi.new_graphics_pipeline(desc.depth_test(CompareOp::Less))
}

fn run() -> Outcome {
    let rhi = rhi::open_with(
        Options::new()
            .require(Feature::MeshShaders)
            .require(Feature::Bindless),
    )?;
    let picture = rhi.new_texture(
        TextureDesc::new_2d(FORMAT, SIZE[0], SIZE[1]).usage(TextureUsage::RENDER_TARGET),
    )?;
    let depth = rhi.new_texture(TextureDesc::new_2d(
        TextureFormat::Depth32Float,
        SIZE[0],
        SIZE[1],
    ))?;
    let target = RenderTarget::new()
        .color(ColorAttachment::new(&picture).clear([0.3, 0.5, 0.9, 1.0]))
        .depth_stencil(DepthStencilAttachment::new(&depth).clear_depth(1.0));
    let stages = [
        (Stage::Task, include_str!("cull.task")),
        (Stage::Mesh, include_str!("meshlet.mesh")),
        (Stage::Fragment, GROUND),
    ];
    let culling = compile(&rhi, Baker::new().define("FROM_TABLE", 1), &stages, &target)?;
    let stages = [
        (Stage::Vertex, include_str!("plain.vert")),
        (Stage::Fragment, GROUND),
    ];
    let plain = compile(&rhi, Baker::new(), &stages, &target)?;

    let terrain = Terrain::generate();
    let drawn = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
    let scene = rhi.new_shader_resource_bindings([
        Binding::buffer(
            0,
            &rhi.new_buffer_with(BufferUsage::STORAGE, &terrain.meshlets)?,
        ),
        Binding::buffer(
            1,
            &rhi.new_buffer_with(BufferUsage::STORAGE, &terrain.positions)?,
        ),
        Binding::buffer(2, &drawn),
    ])?;
    let mut materials = Vec::new();
    for material in 0..MATERIALS {
        let desc =
            TextureDesc::new_2d(FORMAT, 2, 2).usage(TextureUsage::SAMPLED | TextureUsage::TABLE);
        materials.push(rhi.new_texture_with(desc, &texels(material))?);
    }
    let table = rhi.new_resource_table(ResourceTableDesc::textures(TextureKind::D2, MATERIALS))?;
    let all_materials = rhi.new_shader_resource_bindings([Binding::table(0, &table)])?;
    let view = Mat4::look_at_rh(vec3(14.0, 4.0, 12.0), vec3(24.0, 0.0, 22.0), Vec3::Y);
    let to_clip = (Mat4::perspective_rh(0.9, 16.0 / 9.0, 0.1, 100.0) * view).to_cols_array();

    let mut frame = rhi.begin_offscreen_frame()?;
    frame.update_table(&table, [Binding::textures(0, &materials)])?;
    frame
        .render_pass(&target)?
        .set_pipeline(&culling)
        .set_shader_resources(&scene)
        .set_shader_resources_at(1, &all_materials, &[])
        .set_push_constants(&to_clip)
        .draw_mesh_tasks(terrain.meshlets.len() as u32 / 32, 1, 1)?;
    let pixels = frame.read_back_texture::<u8>(&picture)?;
    let drawn = frame.read_back_buffer::<u32>(&drawn, ..)?;

    let linear = rhi.new_sampler(Filter::Linear)?;
    let mut pass = frame.render_pass(&target)?;
    pass.set_pipeline(&plain)
        .set_shader_resources(&scene)
        .set_push_constants(&to_clip);
    for (number, meshlet) in (0..).zip(&terrain.meshlets) {
        let material = Binding::sampled_texture(0, &materials[meshlet.material as usize], &linear);
        pass.set_shader_resources_at(1, &rhi.new_shader_resource_bindings([material])?, &[]);
        pass.draw(0..96, number..number + 1)?;
    }
    drop(pass);
    let expected = frame.read_back_texture::<u8>(&picture)?;
    frame.end()?;

    let pixels = pixels.wait()?;
    save_png(output_path("meshlets.png"), SIZE, &pixels)?;
    let pairs = pixels.iter().zip(expected.wait()?);
    let differing = pairs
        .filter(|(own, other)| own.abs_diff(*other) > 2)
        .count();
    // The two stages may round a position differently, which moves a few pixels across an edge.
    assert!(differing < pixels.len() / 1000, "{differing} values differ");
    let drawn = drawn.wait()?[0] as usize;
    assert!((1..terrain.meshlets.len() / 2).contains(&drawn));
    println!(
        "{drawn} of {} meshlets give the same picture as all",
        terrain.meshlets.len()
    );
    Ok(())
}
