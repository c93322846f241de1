//! Frames that are shaped like real apps, written as a user of rhi would write them, with no hints.

mod hitches;
mod scene;
mod video;

pub use hitches::{compile_pipelines, draw_while_loading};
pub use scene::time_kept;

use crate::Bench;
use bytemuck::Pod;
use rhi::*;
use rhi_bench::apps::*;

const RGBA: TextureFormat = TextureFormat::Rgba8Unorm;

pub fn all(bench: &Bench) {
    let workloads: [fn(&Bench) -> Result<()>; _] = [
        |bench| scene::time(bench, Matrices::Pushed),
        |bench| scene::time(bench, Matrices::Uniform),
        passes,
        arena_jobs,
        scattered_writes,
        glyphs,
        video::from_vectors,
        video::from_host_memory,
    ];
    for workload in workloads {
        workload(bench).unwrap();
    }
}

fn time_frames(bench: &Bench, workload: &str, record: impl Fn(&mut Frame) -> Result<()>) {
    let submit = || {
        let mut frame = bench.rhi.begin_frame().unwrap();
        record(&mut frame).unwrap();
        frame.submit().unwrap()
    };
    let wait = |completion: Completion| completion.wait().unwrap();
    bench.report.frames(workload, submit, wait);
}

fn texels<T: Pod>(rhi: &Rhi, texture: &Texture) -> Result<Vec<T>> {
    let mut frame = rhi.begin_frame()?;
    let texels = frame.read_back_texture(texture)?;
    frame.end()?;
    texels.wait()
}

/// A texture of a chain, with the ways to draw to it and to sample it.
struct Link {
    texture: Texture,
    target: RenderTarget,
    set: ShaderResourceBindings,
}

fn passes(bench: &Bench) -> Result<()> {
    let rhi = &bench.rhi;
    let shader = bake::wgsl(ADD_ONE_PASS)?;
    let pipeline = rhi.new_graphics_pipeline(GraphicsPipelineDesc::new(&shader, RGBA))?;
    let mut links = Vec::new();
    for _ in 0..CHAINS * (CHAIN_LENGTH + 1) {
        let usage = TextureUsage::RENDER_TARGET | TextureUsage::SAMPLED;
        let desc = TextureDesc::new_2d(RGBA, PASS_SIDE, PASS_SIDE).usage(usage);
        let texture = rhi.new_texture(desc)?;
        links.push(Link {
            target: RenderTarget::new().color(ColorAttachment::new(&texture).clear([0.0; 4])),
            set: rhi.new_shader_resource_bindings([Binding::texture(0, &texture)])?,
            texture,
        });
    }
    time_frames(bench, "passes", |frame| {
        for chain in links.chunks(CHAIN_LENGTH + 1) {
            for [previous, link] in chain.array_windows() {
                frame
                    .render_pass(&link.target)?
                    .set_pipeline(&pipeline)
                    .set_shader_resources(&previous.set)
                    .draw(0..3, 0..1)?;
            }
        }
        Ok(())
    });
    for chain in links.chunks(CHAIN_LENGTH + 1) {
        check_chain(&texels(rhi, &chain[CHAIN_LENGTH].texture)?);
    }
    Ok(())
}

fn arena_jobs(bench: &Bench) -> Result<()> {
    let rhi = &bench.rhi;
    let pipeline = rhi.new_compute_pipeline(&bake::wgsl(ADD_ONE_IN_PLACE)?)?;
    let arena = bench.storage(JOBS * SLOT);
    let mut sets = Vec::new();
    for start in (0..arena.size()).step_by(SLOT) {
        let slice = arena.slice(start..start + SLOT as u64);
        sets.push(rhi.new_shader_resource_bindings([Binding::buffer(0, slice)])?);
    }
    time_frames(bench, "arena_jobs", |frame| {
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&pipeline);
        for set in &sets {
            pass.set_shader_resources(set);
            for _ in 0..STEPS {
                pass.dispatch(1, 1, 1)?;
            }
        }
        Ok(())
    });
    check_arena(&bench.read(&arena));
    Ok(())
}

fn scattered_writes(bench: &Bench) -> Result<()> {
    let buffer = bench.storage(WRITES * SLOT);
    time_frames(bench, "scattered_writes", |frame| {
        for number in 0..WRITES {
            frame.upload_buffer(&buffer, write_offset(number), &[number as u32; 16])?;
        }
        Ok(())
    });
    check_writes(&bench.read(&buffer));
    Ok(())
}

fn glyphs(bench: &Bench) -> Result<()> {
    let desc = TextureDesc::new_2d(TextureFormat::R8Unorm, ATLAS_SIDE, ATLAS_SIDE);
    let atlas = bench.rhi.new_texture(desc)?;
    time_frames(bench, "glyphs", |frame| {
        for number in 0..GLYPHS {
            let [x, y] = glyph_corner(number);
            let region = atlas.region().rect(x, y, GLYPH_SIDE, GLYPH_SIDE);
            frame.upload_texture(region, &glyph(number))?;
        }
        Ok(())
    });
    check_glyphs(&texels(&bench.rhi, &atlas)?);
    Ok(())
}
