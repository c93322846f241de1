//! What loading on another thread does to the frames of the scene.

use super::scene::Scene;
use super::{RGBA, texels};
use crate::Bench;
use rhi::*;
use rhi_bench::apps::Matrices;
use rhi_bench::{big_bytes, seconds};

const NEW_PIPELINES: usize = 200;
const TEXTURE_SIDE: u32 = 1024;
const WARM_FRAMES: usize = 20;

/// Describes pipelines that no driver has in its cache.
fn new_materials() -> Result<Vec<GraphicsPipelineDesc>> {
    let vertex = bake::glsl(
        Stage::Vertex,
        include_str!("../../../shaders/material.vert"),
    )?;
    let fragment = bake::glsl(
        Stage::Fragment,
        include_str!("../../../shaders/material.frag"),
    )?;
    let vertices = VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0);
    let desc = GraphicsPipelineDesc::new(&vertex, RGBA)
        .shader(&fragment)
        .vertex_buffer(vertices);
    let material = |_| {
        desc.clone()
            .constant("shininess", 1.0 + 100.0 * fastrand::f32())
    };
    Ok((0..NEW_PIPELINES).map(material).collect())
}

/// What has been loaded. It is dropped only after the last frame that counts.
#[derive(Default)]
struct Assets {
    textures: Vec<Texture>,
    pipelines: Vec<GraphicsPipeline>,
}

/// Makes the pipelines, with the textures spread evenly among them.
fn load(rhi: &Rhi, materials: Vec<GraphicsPipelineDesc>, pixels: &[u8]) -> Result<Assets> {
    let texture_count = big_bytes() / pixels.len();
    let mut assets = Assets::default();
    for desc in materials {
        assets.pipelines.push(rhi.new_graphics_pipeline(desc)?);
        while assets.textures.len() < texture_count * assets.pipelines.len() / NEW_PIPELINES {
            let desc = TextureDesc::new_2d(RGBA, TEXTURE_SIDE, TEXTURE_SIDE);
            assets.textures.push(rhi.new_texture_with(desc, pixels)?);
        }
    }
    Ok(assets)
}

pub fn draw_while_loading(bench: &Bench) {
    let rhi = &bench.rhi;
    let scene = Scene::new(rhi, Matrices::Pushed).unwrap();
    let materials = new_materials().unwrap();
    let pixels = vec![7u8; (4 * TEXTURE_SIDE * TEXTURE_SIDE) as usize];
    let time_frame = || seconds(|| _ = bench.frame(|frame| scene.draw(frame)));
    for _ in 0..WARM_FRAMES {
        time_frame();
    }
    let mut times = Vec::new();
    let assets = std::thread::scope(|scope| {
        let loader = scope.spawn(|| load(rhi, materials, &pixels));
        while !loader.is_finished() {
            times.push(time_frame());
        }
        loader.join().unwrap().unwrap()
    });
    scene.check(rhi).unwrap();
    assert!(texels::<u8>(rhi, assets.textures.last().unwrap()).unwrap() == pixels);

    times.sort_by(f64::total_cmp);
    let median = times[times.len() / 2];
    let slow = times[times.len() * 99 / 100];
    let report = &bench.report;
    report.emit("hitches.frames", times.len() as f64, "frames");
    report.emit("hitches.median", median * 1e3, "ms");
    report.emit("hitches.p99", slow * 1e3, "ms");
    report.emit("hitches.worst", times[times.len() - 1] * 1e3, "ms");
    report.emit("hitches.ratio", slow / median, "p99/median");
}

/// Makes new pipelines one after another, and then as many without blocking.
pub fn compile_pipelines(bench: &Bench) {
    let rhi = &bench.rhi;
    let materials = new_materials().unwrap();
    let in_turn = seconds(|| {
        for desc in materials {
            rhi.new_graphics_pipeline(desc).unwrap();
        }
    });
    let materials = new_materials().unwrap();
    let side_by_side = seconds(|| {
        let start = |desc| rhi.new_graphics_pipeline_async(desc);
        for compilation in Vec::from_iter(materials.into_iter().map(start)) {
            compilation.wait().unwrap();
        }
    });
    bench.report.emit("pipelines", in_turn * 1e3, "ms");
    bench
        .report
        .emit("pipelines+async", side_by_side * 1e3, "ms");
}
