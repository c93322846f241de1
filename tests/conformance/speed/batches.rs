//! Large frames, which several threads translate in batches.

use super::{Watched, pattern, tune_as_hardware};
use crate::harness::*;
use crate::stress::streams::STREAMED;
use rhi_core::backend::settings;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

cases! {
    dispatches_keep_their_order passes_keep_their_order a_long_pass_keeps_its_state a_long_pass_keeps_its_query
    a_failed_batch_fails_only_its_frame no_threads_are_needed uploads_by_the_cpu_are_not_translated
}

const MIX: &str =
    "buffer Number { uint number; }; layout(push_constant) uniform Step { uint step; };
    void main() { number = number * 31u + step; }";

fn has_helpers() -> bool {
    std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1)
}

/// Runs dispatches whose result depends on their order.
fn check_chain(gpu: &Gpu, length: u32) -> Outcome {
    let pipeline = gpu.compute(MIX)?;
    let number = gpu.zeros(1)?;
    let set = gpu.set([&number])?;
    gpu.frame(|frame| {
        let mut pass = frame.labeled_compute_pass("chain");
        pass.set_pipeline(&pipeline).set_shader_resources(&set);
        (0..length).try_for_each(|step| pass.set_push_constants(&step).dispatch(1, 1, 1))
    })?;
    let expected = (0..length).fold(0u32, |number, step| {
        number.wrapping_mul(31).wrapping_add(step)
    });
    assert_eq!(gpu.read::<u32>(&number)?, [expected]);
    Ok(())
}

fn dispatches_keep_their_order(gpu: &Gpu) -> Outcome {
    let watched = Watched::new(gpu)?;
    for length in [511, 512, 3000] {
        check_chain(&watched.gpu, length)?;
        let is_large = length >= 512;
        assert_eq!(watched.has_called("create_list"), is_large && has_helpers());
    }
    Ok(())
}

fn uploads_by_the_cpu_are_not_translated(gpu: &Gpu) -> Outcome {
    let watched = Watched::new(gpu)?;
    let gpu = &watched.gpu;
    let desc = BufferDesc::new(BufferUsage::STORAGE).placement(Placement::Upload);
    let mut buffers = Vec::new();
    for _ in 0..1000 {
        buffers.push(gpu.new_buffer(desc.clone(), 4)?);
    }
    gpu.frame(|frame| {
        for (number, buffer) in (1_u32..).zip(&buffers) {
            frame.upload_buffer(buffer, 0, &[number])?;
        }
        Ok(())
    })?;
    // Only Vulkan always maps such buffers.
    if gpu.backend() == Backend::Vulkan {
        assert!(!watched.has_called("create_list"));
    }
    assert_eq!(gpu.read::<u32>(&buffers[0])?, [1]);
    assert_eq!(gpu.read::<u32>(&buffers[999])?, [1000]);
    Ok(())
}

fn passes_keep_their_order(gpu: &Gpu) -> Outcome {
    const ADD_ONE: &str = "layout(location = 0) out vec4 color; uniform sampler2D previous;
        void main() { color = texelFetch(previous, ivec2(0), 0) + 1.0 / 255.0; }";
    let watched = Watched::new(gpu)?;
    let gpu = &watched.gpu;
    let pipeline = gpu.new_graphics_pipeline(pipeline_desc(COVER, ADD_ONE, RGBA8))?;
    let sampler = gpu.nearest()?;
    let textures = [gpu.target(RGBA8, 1, 1)?, gpu.target(RGBA8, 1, 1)?];
    gpu.frame(|frame| {
        for number in 0..200 {
            let previous = Binding::sampled_texture("previous", &textures[number % 2], &sampler);
            frame
                .render_pass(&cleared(&textures[(number + 1) % 2]))?
                .set_pipeline(&pipeline)
                .set_shader_resources(&gpu.new_shader_resource_bindings([previous])?)
                .draw(0..3, 0..1)?;
        }
        Ok(())
    })?;
    assert_eq!(watched.has_called("create_list"), has_helpers());
    assert_eq!(gpu.texels::<u8>(&textures[0])?, [200; 4]);
    Ok(())
}

/// Only the first draw and the last one show, and only if all that was set before the first lasts until the end.
fn a_long_pass_keeps_its_state(gpu: &Gpu) -> Outcome {
    let depth_format = gpu.depth_stencil_format();
    let gpu = &Watched::new(gpu)?.gpu;
    let attachment = |format| {
        let desc = TextureDesc::new_2d(format, 4, 2).usage(TextureUsage::RENDER_TARGET);
        gpu.new_texture(desc.samples(4))
    };
    let resolved = gpu.target(RGBA8, 4, 2)?;
    let color = ColorAttachment::new(&attachment(RGBA8)?).clear([0.0, 0.0, 1.0, 1.0]);
    let depth = DepthStencilAttachment::new(&attachment(depth_format)?).clear_depth(1.0);
    let target = RenderTarget::new()
        .color(color.resolve_to(&resolved).discard())
        .depth_stencil(depth.clear_stencil(5).discard());
    let tinted = Blend::new(BlendFactor::ConstantColor, BlendFactor::Zero, BlendOp::Add);
    let is_equal = StencilFace::new(CompareOp::Equal);
    let desc = painter(&target)
        .depth_test(CompareOp::Less)
        .stencil_test(is_equal, is_equal)
        .blend(tinted);
    let pipeline = gpu.new_graphics_pipeline(desc)?;
    let quads = [columns(0..2, 0.5), columns(0..2, 0.75), columns(2..4, 0.5)];
    let vertices = gpu.buffer(&quads)?;
    for hidden_draws in [100, 2020, 2050, 13_000] {
        gpu.frame(|frame| {
            let mut pass = frame.render_pass(&target)?;
            pass.push_debug_group("long")
                .set_pipeline(&pipeline)
                .set_vertex_buffer(0, &vertices)
                .set_push_constants(&paint('W'))
                .set_viewport(Rect::new(2, 0, 2, 2))
                .set_scissor(Rect::new(0, 0, 4, 1))
                .set_blend_constant(paint('G'))
                .set_stencil_reference(5)
                .draw(0..6, 0..1)?;
            pass.set_push_constants(&paint('.'));
            for _ in 0..hidden_draws {
                pass.draw(6..12, 0..1)?;
            }
            pass.set_push_constants(&paint('W')).draw(12..18, 0..1)
        })?;
        assert_eq!(gpu.picture(&resolved)?, "BBGG BBBB", "{hidden_draws}");
    }
    Ok(())
}

fn a_long_pass_keeps_its_query(gpu: &Gpu) -> Outcome {
    let gpu = &Watched::new(gpu)?.gpu;
    let texture = gpu.target(RGBA8, 4, 1)?;
    let pipeline = gpu.new_graphics_pipeline(painter(RGBA8))?;
    let is_seen = gpu.frame(|frame| {
        let mut pass = frame.render_pass(&cleared(&texture))?;
        let is_seen = pass.begin_occlusion_query()?;
        pass.set_pipeline(&pipeline);
        for _ in 0..3000 {
            fill(&mut pass, &columns(5..6, 0.0), 'R')?;
        }
        fill(&mut pass, &columns(1..2, 0.0), 'G')?;
        Ok(is_seen)
    })?;
    assert!(is_seen.wait()?);
    Ok(())
}

fn a_failed_batch_fails_only_its_frame(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let will_fail = Arc::new(AtomicBool::new(true));
    let mut options = gpu.options();
    let hooks = &mut settings(&mut options).hooks;
    hooks.restrict = Some(tune_as_hardware);
    hooks.before_call = Some(Arc::new(move |call| {
        if call == "create_list" && will_fail.swap(false, SeqCst) {
            return Err(Error::new(ErrorKind::OutOfMemory, "no room for a batch"));
        }
        Ok(())
    }));
    let gpu = &gpu.around(open_with(options)?);
    if has_helpers() {
        fails(check_chain(gpu, 2000), ErrorKind::OutOfMemory, &["batch"]);
    }
    check_chain(gpu, 2000)
}

fn no_threads_are_needed(gpu: &Gpu) -> Outcome {
    let watched = Watched::with_options(gpu, gpu.options().max_threads(0))?;
    let gpu = &watched.gpu;
    let compilation = gpu.new_graphics_pipeline_async(painter(RGBA8));
    // A browser compiles in the background by itself.
    assert!(compilation.is_ready()? || IN_BROWSER);
    compilation.wait()?;
    let bytes = pattern(1, STREAMED);
    let buffer = gpu.buffer(&bytes)?;
    let mut frame = gpu.begin_frame()?;
    let ticket = frame.read_back_buffer::<u8>(&buffer, ..)?;
    frame.submit()?;
    assert!(block_on(ticket)? == bytes);
    if gpu.has(Feature::Compute) {
        check_chain(gpu, 2000)?;
    }
    let here = std::thread::current().id();
    for call in watched.calls.lock().unwrap().iter() {
        assert_eq!(call.thread, here, "{}", call.name);
    }
    Ok(())
}
