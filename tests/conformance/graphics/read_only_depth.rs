//! Passes that test against a depth attachment, and sample it too.

use super::sampling::depth_formats;
use crate::harness::*;

cases! {
    soft_particles deferred_lights masked_stencil_writes_are_allowed a_depth_that_cannot_be_sampled
    the_same_attachments_twice written_again_in_one_frame a_list_across_frames unwritten_depth_is_zero a_layer_and_a_level
    multisampled writing_pipelines_conflict changes_are_refused sampling_a_writable_attachment_conflicts
}

const DEPTH: TextureFormat = TextureFormat::Depth32Float;
const USAGE: TextureUsage = TextureUsage::RENDER_TARGET.union(TextureUsage::SAMPLED);
/// The depths of the four columns, as [`SHOW_DEPTH`] has them: "RGBW".
const STAIRS: [f32; 4] = [0.125, 0.25, 0.5, 0.875];

/// Shows the sampled depth in eighths, whose bits are red, green and blue.
const SHOW_DEPTH: &str = "
    layout(binding = 0) uniform sampler2D depth;
    layout(location = 0) out vec4 color;
    void main() {
        int eighths = int(8.0 * texelFetch(depth, ivec2(gl_FragCoord.xy), 0).r + 0.5);
        color = vec4(eighths & 1, eighths >> 1 & 1, eighths >> 2 & 1, 1);
    }";

fn read_only(depth: impl Into<TextureView>) -> DepthStencilAttachment {
    DepthStencilAttachment::new(depth).read_only()
}

/// Gives each column a depth, and its own number as the stencil.
fn write_depths(
    gpu: &Gpu,
    recorder: &mut Recorder,
    depth: impl Into<TextureView>,
    depths: [f32; 4],
) -> Outcome {
    let target = RenderTarget::new().depth_stencil(DepthStencilAttachment::new(depth));
    let mut desc = with_positions("void main() {}", &target).depth_test(CompareOp::Always);
    let format = target.layout().depth_stencil_format();
    if format.is_some_and(TextureFormat::has_stencil) {
        let replace = StencilFace::new(CompareOp::Always).on_pass(StencilOp::Replace);
        desc = desc.stencil_test(replace, replace);
    }
    let mut pass = recorder.render_pass(&target)?;
    pass.set_pipeline(&gpu.new_graphics_pipeline(desc)?);
    for (column, z) in (0..).zip(depths) {
        pass.set_stencil_reference(column as u8)
            .set_vertex_data(0, &columns(column..column + 1, z))
            .draw(0..6, 0..1)?;
    }
    Ok(())
}

fn with_positions(fragment: &str, target: &RenderTarget) -> GraphicsPipelineDesc {
    let layout = VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0);
    pipeline_desc(PLACE, fragment, target).vertex_buffer(layout)
}

fn sampling(gpu: &Gpu, depth: impl Into<TextureView>) -> Result<ShaderResourceBindings> {
    gpu.new_shader_resource_bindings([Binding::sampled_texture(0, depth, &gpu.nearest()?)])
}

/// Covers the target at a depth between the second stair and the third.
fn cover(pass: &mut RenderPass<'_>) -> Outcome {
    pass.set_vertex_data(0, &columns(0..4, 0.375))
        .draw(0..6, 0..1)
}

/// Draws the sampled depth wherever [`cover`] passes the test, and gives the texture that will hold the picture.
fn test_and_sample(
    gpu: &Gpu,
    recorder: &mut Recorder,
    depth: &TextureView,
    compare: CompareOp,
) -> Result<Texture> {
    let color = gpu.target(RGBA8, 4, 1)?;
    let target = cleared(&color).depth_stencil(read_only(depth.clone()));
    let desc = with_positions(SHOW_DEPTH, &target).depth_test_read_only(compare);
    let mut pass = recorder.render_pass(&target)?;
    pass.set_pipeline(&gpu.new_graphics_pipeline(desc)?)
        .set_shader_resources(&sampling(gpu, depth.clone())?);
    cover(&mut pass)?;
    Ok(color)
}

fn stairs(gpu: &Gpu, format: TextureFormat) -> Result<Texture> {
    let depth = gpu.target(format, 4, 1)?;
    gpu.frame(|frame| write_depths(gpu, frame, &depth, STAIRS))?;
    Ok(depth)
}

fn stencil_formats(gpu: &Gpu) -> Vec<TextureFormat> {
    let mut formats = depth_formats(gpu);
    formats.retain(|format| format.has_stencil());
    assert!(!formats.is_empty(), "every device has a stencil format");
    formats
}

fn soft_particles(gpu: &Gpu) -> Outcome {
    for format in depth_formats(gpu) {
        let depth = stairs(gpu, format)?.view();
        for (compare, expected) in [
            (CompareOp::Less, "..BW"),
            (CompareOp::Greater, "RG.."),
            (CompareOp::Always, "RGBW"),
        ] {
            let color = gpu.frame(|frame| test_and_sample(gpu, frame, &depth, compare))?;
            assert_eq!(gpu.picture(&color)?, expected, "{format:?}");
        }
    }
    Ok(())
}

fn deferred_lights(gpu: &Gpu) -> Outcome {
    for format in stencil_formats(gpu) {
        let depth = stairs(gpu, format)?;
        let color = gpu.target(RGBA8, 4, 1)?;
        let target = cleared(&color).depth_stencil(read_only(&depth));
        let differs = StencilFace::new(CompareOp::NotEqual);
        let desc = with_positions(SHOW_DEPTH, &target)
            .depth_test_read_only(CompareOp::Less)
            .stencil_test(differs, differs);
        let set = sampling(gpu, &depth)?;
        gpu.render(&target, desc, |pass| {
            cover(pass.set_shader_resources(&set).set_stencil_reference(2))
        })?;
        assert_eq!(gpu.picture(&color)?, "...W", "{format:?}");
    }
    Ok(())
}

fn masked_stencil_writes_are_allowed(gpu: &Gpu) -> Outcome {
    let depth = stairs(gpu, stencil_formats(gpu)[0])?;
    let color = gpu.target(RGBA8, 4, 1)?;
    let target = cleared(&color).depth_stencil(read_only(&depth));
    let invert = StencilFace::new(CompareOp::Equal).on_pass(StencilOp::Invert);
    let desc = painter(&target)
        .stencil_test(invert, invert)
        .stencil_masks(0xFF, 0);
    gpu.render(&target, desc, |pass| {
        pass.set_stencil_reference(1);
        fill(pass, &columns(0..4, 0.0), 'R')?;
        fill(pass, &columns(0..4, 0.0), 'G')
    })?;
    assert_eq!(gpu.picture(&color)?, ".G..");
    Ok(())
}

fn a_depth_that_cannot_be_sampled(gpu: &Gpu) -> Outcome {
    let desc = TextureDesc::new_2d(DEPTH, 4, 1).usage(TextureUsage::RENDER_TARGET);
    let depth = gpu.new_texture(desc)?;
    gpu.frame(|frame| write_depths(gpu, frame, &depth, STAIRS))?;
    let color = gpu.target(RGBA8, 4, 1)?;
    let target = cleared(&color).depth_stencil(read_only(&depth));
    let desc = painter(&target).depth_test_read_only(CompareOp::Less);
    gpu.render(&target, desc, |pass| fill(pass, &columns(0..4, 0.375), 'G'))?;
    assert_eq!(gpu.picture(&color)?, "..GG");
    Ok(())
}

/// Only `read_only` tells the second pass from the first. The target is large enough for a GPU to compress its depth.
fn the_same_attachments_twice(gpu: &Gpu) -> Outcome {
    const SIDE: u32 = 128;
    let color = gpu.target(RGBA8, SIDE, SIDE)?;
    let depth = gpu.target(DEPTH, SIDE, SIDE)?;
    let opaque =
        cleared(&color).depth_stencil(DepthStencilAttachment::new(&depth).clear_depth(0.875));
    let particles = RenderTarget::new()
        .color(&color)
        .depth_stencil(read_only(&depth));
    let write = gpu.new_graphics_pipeline(painter(&opaque).depth_test(CompareOp::Less))?;
    let show = with_positions(SHOW_DEPTH, &particles).depth_test_read_only(CompareOp::Less);
    let show = gpu.new_graphics_pipeline(show)?;
    let set = sampling(gpu, &depth)?;
    gpu.frame(|frame| {
        let mut pass = frame.render_pass(&opaque)?;
        fill(pass.set_pipeline(&write), &columns(0..1, 0.25), 'R')?;
        fill(&mut pass, &columns(1..2, 0.5), 'R')?;
        drop(pass);
        let mut pass = frame.render_pass(&particles)?;
        cover(pass.set_pipeline(&show).set_shader_resources(&set))
    })?;
    let row = ["R", "B", "W", "W"].map(|letter| letter.repeat(SIDE as usize / 4));
    let expected = pixels(&row.concat().repeat(SIDE as usize));
    assert!(gpu.texels::<[u8; 4]>(&color)? == expected);
    Ok(())
}

fn written_again_in_one_frame(gpu: &Gpu) -> Outcome {
    let depth = gpu.target(DEPTH, 4, 1)?.view();
    let mut frame = gpu.begin_frame()?;
    write_depths(gpu, &mut frame, depth.clone(), STAIRS)?;
    let near = test_and_sample(gpu, &mut frame, &depth, CompareOp::Greater)?;
    let far = test_and_sample(gpu, &mut frame, &depth, CompareOp::Less)?;
    write_depths(gpu, &mut frame, depth.clone(), [0.75, 0.25, 0.625, 0.125])?;
    let rewritten = test_and_sample(gpu, &mut frame, &depth, CompareOp::Less)?;
    frame.end()?;
    assert_eq!(gpu.picture(&near)?, "RG..");
    assert_eq!(gpu.picture(&far)?, "..BW");
    assert_eq!(gpu.picture(&rewritten)?, "C.M.");
    Ok(())
}

fn a_list_across_frames(gpu: &Gpu) -> Outcome {
    let depth = gpu.target(DEPTH, 4, 1)?;
    let mut recorder = gpu.begin_command_list()?;
    let color = test_and_sample(gpu, &mut recorder, &depth.view(), CompareOp::Less)?;
    let list = recorder.finish()?;
    let mut tickets = Vec::new();
    for depths in [STAIRS, [0.75, 0.25, 0.625, 0.125]] {
        let mut frame = gpu.begin_frame()?;
        write_depths(gpu, &mut frame, &depth, depths)?;
        frame.run(&list)?;
        frame.run(&list)?;
        tickets.push(frame.read_back_texture(&color)?);
        frame.submit()?;
    }
    assert_eq!(letters(&tickets[0].wait()?, 4), "..BW");
    assert_eq!(letters(&tickets[1].wait()?, 4), "C.M.");
    Ok(())
}

fn unwritten_depth_is_zero(gpu: &Gpu) -> Outcome {
    for format in depth_formats(gpu) {
        // The next texture is likely to get this one's memory.
        drop(stairs(gpu, format)?);
        let depth = gpu.target(format, 4, 1)?;
        let color = gpu.target(RGBA8, 4, 1)?;
        let target = cleared(&color).depth_stencil(read_only(&depth));
        let inverted = SHOW_DEPTH.replace("color = ", "color = 1.0 - ");
        let desc = with_positions(&inverted, &target).depth_test_read_only(CompareOp::Greater);
        let set = sampling(gpu, &depth)?;
        gpu.render(&target, desc, |pass| cover(pass.set_shader_resources(&set)))?;
        assert_eq!(gpu.picture(&color)?, "WWWW", "{format:?}");
    }
    Ok(())
}

fn a_layer_and_a_level(gpu: &Gpu) -> Outcome {
    let desc = TextureDesc::new_2d(DEPTH, 8, 2).array(3).levels(2);
    let depth = gpu.new_texture(desc.usage(USAGE))?;
    let layer = |layer: u32| depth.view().level(1).layer(layer);
    let color = gpu.target(RGBA8, 4, 1)?;
    let target = cleared(&color).depth_stencil(read_only(layer(2)));
    gpu.frame(|frame| {
        write_depths(gpu, frame, layer(1), [0.75; 4])?;
        write_depths(gpu, frame, layer(2), STAIRS)
    })?;
    // The whole array is sampled, of which only a part is attached.
    let set = sampling(gpu, &depth)?;
    for (sampled, expected) in [(2, "..BW"), (1, "..CC")] {
        let fragment = SHOW_DEPTH.replace("sampler2D", "sampler2DArray").replace(
            "ivec2(gl_FragCoord.xy), 0",
            &format!("ivec3(gl_FragCoord.xy, {sampled}), 1"),
        );
        let desc = with_positions(&fragment, &target).depth_test_read_only(CompareOp::Less);
        gpu.render(&target, desc, |pass| cover(pass.set_shader_resources(&set)))?;
        assert_eq!(gpu.picture(&color)?, expected);
    }
    Ok(())
}

fn multisampled(gpu: &Gpu) -> Outcome {
    for format in [DEPTH, stencil_formats(gpu)[0]] {
        let four_samples = |format| TextureDesc::new_2d(format, 4, 1).samples(4);
        let depth = gpu.new_texture(four_samples(format).usage(USAGE))?;
        let samples = gpu.new_texture(four_samples(RGBA8).usage(TextureUsage::RENDER_TARGET))?;
        let color = gpu.target(RGBA8, 4, 1)?;
        let attachment = ColorAttachment::new(&samples)
            .clear(BLACK)
            .resolve_to(&color);
        let target = RenderTarget::new()
            .color(attachment)
            .depth_stencil(read_only(&depth));
        gpu.frame(|frame| write_depths(gpu, frame, &depth, STAIRS))?;
        let fragment = SHOW_DEPTH.replace("sampler2D", "sampler2DMS");
        let desc = with_positions(&fragment, &target).depth_test_read_only(CompareOp::Less);
        let set = sampling(gpu, &depth)?;
        gpu.render(&target, desc, |pass| cover(pass.set_shader_resources(&set)))?;
        assert_eq!(gpu.picture(&color)?, "..BW", "{format:?}");
    }
    Ok(())
}

fn writing_pipelines_conflict(gpu: &Gpu) -> Outcome {
    let depth = stairs(gpu, stencil_formats(gpu)[0])?;
    let color = gpu.target(RGBA8, 4, 1)?;
    let target = cleared(&color).depth_stencil(read_only(&depth));
    let keep = StencilFace::new(CompareOp::Always);
    let writers = [
        painter(&target).depth_test(CompareOp::Always),
        painter(&target).stencil_test(keep, keep.on_depth_fail(StencilOp::Zero)),
    ];
    let reader = painter(&target).depth_test_read_only(CompareOp::Less);
    let reader = gpu.new_graphics_pipeline(reader)?;
    gpu.frame(|frame| {
        let mut pass = frame.render_pass(&target)?;
        for writer in writers {
            fill(pass.set_pipeline(&reader), &columns(0..3, 0.375), 'G')?;
            pass.set_pipeline(&gpu.new_graphics_pipeline(writer)?);
            // The second draw changes no state, and has to fail too.
            for _ in 0..2 {
                fails(
                    pass.draw(0..6, 0..1),
                    ErrorKind::UsageConflict,
                    &["writes depth or stencil", "depth_test_read_only"],
                );
            }
        }
        fill(pass.set_pipeline(&reader), &columns(3..4, 0.375), 'B')
    })?;
    assert_eq!(gpu.picture(&color)?, "..GB");
    Ok(())
}

fn changes_are_refused(gpu: &Gpu) -> Outcome {
    let format = stencil_formats(gpu)[0];
    let depth = stairs(gpu, format)?;
    let desc = TextureDesc::new_2d(format, 4, 1).samples(4);
    let samples = gpu.new_texture(desc.usage(TextureUsage::RENDER_TARGET))?;
    let color = gpu.frame(|frame| {
        for attachment in [
            read_only(&depth).clear_depth(1.0),
            read_only(&depth).clear_stencil(1),
            read_only(&depth).discard(),
            read_only(&samples).resolve_to(&depth),
        ] {
            fails(
                frame.render_pass(&RenderTarget::new().depth_stencil(attachment)),
                ErrorKind::InvalidInput,
                &["read-only", "another pass"],
            );
        }
        test_and_sample(gpu, frame, &depth.view(), CompareOp::Always)
    })?;
    assert_eq!(gpu.picture(&color)?, "RGBW");
    Ok(())
}

/// It is the attachment that has to be read-only, and not just the pipeline.
fn sampling_a_writable_attachment_conflicts(gpu: &Gpu) -> Outcome {
    let depth = stairs(gpu, DEPTH)?;
    let other = stairs(gpu, DEPTH)?;
    let color = gpu.target(RGBA8, 4, 1)?;
    let target = cleared(&color).depth_stencil(&depth);
    let desc = with_positions(SHOW_DEPTH, &target).depth_test_read_only(CompareOp::Less);
    gpu.render(&target, desc, |pass| {
        fails(
            cover(pass.set_shader_resources(&sampling(gpu, &depth)?)),
            ErrorKind::UsageConflict,
            &["an attachment", "a sampled texture", "`read_only`"],
        );
        cover(pass.set_shader_resources(&sampling(gpu, &other)?))
    })?;
    assert_eq!(gpu.picture(&color)?, "..BW");
    Ok(())
}
