//! Tensor cores, and tables.

use crate::Bench;
use crate::multiplier::Multiplier;
use rhi::bake::{Baker, Source};
use rhi::*;
use rhi_bench::*;

pub fn products(bench: &Bench) {
    let side = product::side();
    let multiplier = Multiplier::new(&bench.rhi).unwrap();
    let factor = product::factor();
    let result = bench.storage(4 * side * side);
    let bindings = [
        Binding::buffer(0, &bench.filled(&factor)),
        Binding::buffer(1, &bench.filled(&factor)),
        Binding::buffer(2, &result),
    ];
    let matrices = bench.rhi.new_shader_resource_bindings(bindings).unwrap();
    let record = |frame: &mut Frame| {
        (0..product::PRODUCTS).try_for_each(|_| multiplier.multiply(frame, &matrices, side as u32))
    };
    let time = timed(WARM, RUNS, || _ = bench.frame(record));
    product::check(&bench.read(&result));
    eprintln!("by {}", multiplier.method);
    bench.report.emit(
        "matrix_product",
        time / product::PRODUCTS as f64 * 1e6,
        "us",
    );
}

pub fn tables(bench: &Bench) {
    for textures in [100, 100_000] {
        let times = time_draws_from_table(bench, textures).unwrap();
        bench
            .report
            .calls(&format!("draws_among_{textures}_textures"), times);
    }
}

/// Each draw covers a pixel with a texture of its own choice, and each frame also changes a slot.
fn time_draws_from_table(bench: &Bench, count: u32) -> Result<(f64, f64)> {
    let rhi = &bench.rhi;
    let format = TextureFormat::Rgba8Unorm;
    let desc = TextureDesc::new_2d(format, 1, 1).usage(TextureUsage::SAMPLED | TextureUsage::TABLE);
    let mut textures = Vec::new();
    for number in 0..count {
        textures.push(rhi.new_texture_with(desc.clone(), &[number])?);
    }
    let table = rhi.new_resource_table(ResourceTableDesc::textures(TextureKind::D2, count))?;
    bench.frame(|frame| frame.update_table(&table, [Binding::textures(0, &textures)]));
    let set = rhi.new_shader_resource_bindings([Binding::table(0, &table)])?;
    let shader = Baker::new()
        .source(Source::glsl(
            Stage::Vertex,
            include_str!("../../shaders/table.vert"),
        ))
        .source(Source::glsl(
            Stage::Fragment,
            include_str!("../../shaders/table.frag"),
        ))
        .bake()?;
    let pipeline = rhi.new_graphics_pipeline(GraphicsPipelineDesc::new(&shader, format))?;
    let picture =
        rhi.new_texture(TextureDesc::new_2d(format, 100, 100).usage(TextureUsage::RENDER_TARGET))?;
    let target = RenderTarget::new().color(ColorAttachment::new(&picture).clear([0.0; 4]));

    let slot_of = |draw: u32| draw * 7919 % count;
    let record = |frame: &mut Frame| {
        frame.update_table(&table, [Binding::texture(0, &textures[0])])?;
        let mut pass = frame.render_pass(&target)?;
        pass.set_pipeline(&pipeline).set_shader_resources(&set);
        (0..CALLS as u32).try_for_each(|draw| {
            pass.set_push_constants(&[draw, slot_of(draw)])
                .draw(0..3, 0..1)
        })
    };
    let times = timed_frames(|| bench.frame(record));

    let mut frame = rhi.begin_frame()?;
    let pixels = frame.read_back_texture::<u32>(&picture)?;
    frame.end()?;
    assert!(
        pixels
            .wait()?
            .into_iter()
            .eq((0..CALLS as u32).map(slot_of)),
        "a pixel is wrong"
    );
    Ok(times)
}
