//! Shaders that read an attachment as a `subpassInput`.

use crate::harness::*;

cases! {
    in_the_next_pass beside_other_textures deferred_in_one_pass each_draw_sees_the_last depth state_outlasts_an_interruption
    samples_and_resolves mistakes
}

const SHOW: &str = "
    layout(input_attachment_index = 0, binding = 0) uniform subpassInput earlier;
    layout(location = 0) out vec4 color;
    void main() { color = subpassLoad(earlier).brga; }";

/// Writes attachment 1 alone.
const LIGHT: &str = "
    layout(input_attachment_index = 0, binding = 0) uniform subpassInput earlier;
    layout(location = 1) out vec4 color;
    void main() { color = subpassLoad(earlier).brga; }";

fn reading(gpu: &Gpu, texture: &Texture) -> Result<ShaderResourceBindings> {
    gpu.new_shader_resource_bindings([Binding::texture(0, texture)])
}

fn input(texture: &Texture) -> ColorAttachment {
    ColorAttachment::new(texture).clear(BLACK).input()
}

fn in_the_next_pass(gpu: &Gpu) -> Outcome {
    let set = reading(gpu, &gpu.texture_of("RG B.")?)?;
    let shown = gpu.drawn([2, 2], pipeline_desc(COVER, SHOW, RGBA8), |pass| {
        pass.set_shader_resources(&set).draw(0..3, 0..1)
    })?;
    assert_eq!(shown, "GB R.");
    Ok(())
}

fn beside_other_textures(gpu: &Gpu) -> Outcome {
    let declarations = "
        layout(binding = 0) uniform sampler2D plain;
        layout(input_attachment_index = 0, binding = 1) uniform subpassInput colors;
        layout(input_attachment_index = 1, binding = 2) uniform usubpassInput numbers;
        vec4 load(subpassInput from) { return subpassLoad(from); }";
    let numbers =
        gpu.new_texture_with(TextureDesc::new_2d(TextureFormat::R8Uint, 2, 1), &[0u8, 1])?;
    let bindings = [
        Binding::sampled_texture(0, &gpu.texture_of("R.")?, &gpu.nearest()?),
        Binding::texture(1, &gpu.texture_of("GG")?),
        Binding::texture(2, &numbers),
    ];
    let color = "texture(plain, gl_FragCoord.xy / 2.0) + load(colors) + vec4(0, 0, subpassLoad(numbers).r, 0)";
    assert_eq!(gpu.shaded([2, 1], declarations, color, bindings)?, "YC");
    Ok(())
}

fn deferred_in_one_pass(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::IndependentBlend)?;
    let [albedo, lit] = [gpu.target(RGBA8, 4, 1)?, gpu.target(RGBA8, 4, 1)?];
    let target = RenderTarget::new()
        .color(input(&albedo))
        .color(ColorAttachment::new(&lit).clear(BLACK));
    let geometry = gpu.new_graphics_pipeline(painter(&target))?;
    let light = gpu.new_graphics_pipeline(pipeline_desc(COVER, LIGHT, &target))?;
    let set = reading(gpu, &albedo)?;
    gpu.frame(|frame| {
        let mut pass = frame.render_pass(&target)?;
        pass.set_shader_resources(&set);
        fill(pass.set_pipeline(&geometry), &columns(0..2, 0.0), 'R')?;
        pass.set_pipeline(&light)
            .set_scissor(Rect::new(0, 0, 1, 1))
            .draw(0..3, 0..1)?;
        pass.set_scissor(Rect::new(1, 0, 3, 1)).draw(0..3, 0..1)?;
        fill(pass.set_pipeline(&geometry), &columns(1..3, 0.0), 'G')?;
        pass.set_pipeline(&light)
            .set_scissor(Rect::new(2, 0, 2, 1))
            .draw(0..3, 0..1)
    })?;
    assert_eq!(
        [gpu.picture(&albedo)?, gpu.picture(&lit)?],
        ["RGG.", "GGB."]
    );
    Ok(())
}

fn each_draw_sees_the_last(gpu: &Gpu) -> Outcome {
    let colors = gpu.target(RGBA8, 4, 1)?;
    let target = RenderTarget::new().color(
        ColorAttachment::new(&colors)
            .clear([1.0, 0.0, 0.0, 1.0])
            .input(),
    );
    let set = reading(gpu, &colors)?;
    gpu.render(&target, pipeline_desc(COVER, SHOW, &target), |pass| {
        pass.set_shader_resources(&set);
        (1..4).try_for_each(|left| pass.set_scissor(Rect::new(left, 0, 4, 1)).draw(0..3, 0..1))
    })?;
    assert_eq!(gpu.picture(&colors)?, "RGBR");
    Ok(())
}

fn depth(gpu: &Gpu) -> Outcome {
    let show = "
        layout(input_attachment_index = 0, binding = 0) uniform subpassInput depth;
        layout(location = 0) out vec4 color;
        void main() {
            int eighths = int(8.0 * subpassLoad(depth).r + 0.5);
            color = vec4(eighths & 1, eighths >> 1 & 1, eighths >> 2 & 1, 1);
            gl_FragDepth = 0.25;
        }";
    let colors = gpu.target(RGBA8, 4, 1)?;
    let depth = gpu.target(TextureFormat::Depth32Float, 4, 1)?;
    let target = cleared(&colors)
        .depth_stencil(DepthStencilAttachment::new(&depth).clear_depth(0.5).input());
    let geometry = gpu.new_graphics_pipeline(painter(&target).depth_test(CompareOp::Always))?;
    let set = reading(gpu, &depth)?;
    let desc = pipeline_desc(COVER, show, &target);
    for (desc, last_depth) in [
        (desc.clone().depth_test_read_only(CompareOp::Less), 0.5),
        (desc.depth_test(CompareOp::Less), 0.25),
    ] {
        let reader = gpu.new_graphics_pipeline(desc)?;
        gpu.frame(|frame| {
            let mut pass = frame.render_pass(&target)?;
            fill(pass.set_pipeline(&geometry), &columns(0..1, 0.125), 'W')?;
            fill(&mut pass, &columns(1..2, 0.375), 'W')?;
            pass.set_pipeline(&reader)
                .set_shader_resources(&set)
                .draw(0..3, 0..1)?;
            fill(pass.set_pipeline(&geometry), &columns(1..3, 0.875), 'M')
        })?;
        assert_eq!(gpu.picture(&colors)?, "WMMB");
        assert_eq!(
            gpu.texels::<f32>(&depth)?,
            [0.125, 0.875, 0.875, last_depth]
        );
    }
    Ok(())
}

fn state_outlasts_an_interruption(gpu: &Gpu) -> Outcome {
    let colors = gpu.target(RGBA8, 4, 1)?;
    let target = RenderTarget::new().color(input(&colors)).label("pass");
    let plain = gpu.new_graphics_pipeline(painter(&target))?;
    let reader = gpu.new_graphics_pipeline(pipeline_desc(COVER, SHOW, &target))?;
    let set = reading(gpu, &colors)?;
    let visible = gpu.frame(|frame| {
        let mut pass = frame.render_pass(&target)?;
        pass.push_debug_group("group")
            .set_shader_resources(&set)
            .set_viewport(Rect::new(1, 0, 3, 1));
        let visible = pass.begin_occlusion_query()?;
        fill(pass.set_pipeline(&plain), &columns(0..4, 0.0), 'R')?;
        fails(
            pass.set_pipeline(&reader).draw(0..3, 0..1),
            ErrorKind::Unsupported,
            &["end the query"],
        );
        pass.end_occlusion_query().draw(0..3, 0..1)?;
        pass.set_pipeline(&plain)
            .set_scissor(Rect::new(0, 0, 2, 1))
            .draw(0..6, 0..1)?;
        Ok(visible)
    })?;
    assert_eq!(gpu.picture(&colors)?, ".RGG");
    assert_eq!(visible.wait()?, true);
    Ok(())
}

fn samples_and_resolves(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::MultisampleTextures)?;
    gpu.need(Feature::IndependentBlend)?;
    let light = LIGHT
        .replace("subpassInput", "subpassInputMS")
        .replace("(earlier)", "(earlier, 2)");
    let samples = || gpu.new_texture(TextureDesc::new_2d(RGBA8, 4, 1).samples(4));
    let [albedo, lit] = [samples()?, samples()?];
    let resolved = [gpu.target(RGBA8, 4, 1)?, gpu.target(RGBA8, 4, 1)?];
    let target = RenderTarget::new()
        .color(input(&albedo).resolve_to(&resolved[0]).discard())
        .color(
            ColorAttachment::new(&lit)
                .clear(BLACK)
                .resolve_to(&resolved[1])
                .discard(),
        );
    let geometry = gpu.new_graphics_pipeline(painter(&target))?;
    let reader = gpu.new_graphics_pipeline(pipeline_desc(COVER, &light, &target))?;
    let rewriter = gpu.new_graphics_pipeline(pipeline_desc(
        COVER,
        &light.replace("location = 1", "location = 0"),
        &target,
    ))?;
    let set = reading(gpu, &albedo)?;
    gpu.frame(|frame| {
        let mut pass = frame.render_pass(&target)?;
        fill(pass.set_pipeline(&geometry), &columns(1..3, 0.0), 'R')?;
        pass.set_shader_resources(&set);
        fails(
            pass.set_pipeline(&rewriter).draw(0..3, 0..1),
            ErrorKind::Unsupported,
            &["several samples"],
        );
        pass.set_pipeline(&reader).draw(0..3, 0..1)
    })?;
    assert_eq!(
        [gpu.picture(&resolved[0])?, gpu.picture(&resolved[1])?],
        [".RR.", ".GG."]
    );
    Ok(())
}

fn mistakes(gpu: &Gpu) -> Outcome {
    let colors = gpu.target(RGBA8, 1, 1)?;
    let set = reading(gpu, &colors)?;
    let pipeline = gpu.new_graphics_pipeline(pipeline_desc(COVER, SHOW, RGBA8))?;
    let mut frame = gpu.begin_frame()?;
    fails(
        frame
            .render_pass(&cleared(&colors))?
            .set_pipeline(&pipeline)
            .set_shader_resources(&set)
            .draw(0..3, 0..1),
        ErrorKind::UsageConflict,
        &["`input`"],
    );
    let mut pass = frame.render_pass(&RenderTarget::new().color(input(&colors)))?;
    fails(
        pass.draw(0..3, 0..1),
        ErrorKind::InvalidInput,
        &["no pipeline"],
    );
    fails(
        pass.set_pipeline(&pipeline).draw(0..3, 0..1),
        ErrorKind::Binding,
        &["no set"],
    );
    Ok(())
}
