//! Attachments: their kinds, their loads and stores, multisampling and multiview.

use super::sampling::depth_formats;
use crate::harness::*;

cases! {
    loads_and_clears discarded_contents_read_as_zero levels_layers_faces_and_slices several_targets the_largest_integers_clear depth_reads_back depth_copies
    stencil_reads_back multisampling resolves_average_light multisampled_reads per_sample_shading depth_resolve multiview
    multiview_with_resolve
}

const TARGET: TextureUsage = TextureUsage::RENDER_TARGET;

fn loads_and_clears(gpu: &Gpu) -> Outcome {
    let texture = gpu.new_texture_with(
        TextureDesc::new_2d(RGBA8, 4, 1).usage(TARGET),
        &pixels("RRRR"),
    )?;
    let masked = painter(RGBA8).blend(Blend::REPLACE.write_mask(ColorMask::G));
    gpu.render(&RenderTarget::new().color(&texture), masked, |pass| {
        fill(
            pass.set_scissor(Rect::new(1, 0, 1, 1)),
            &columns(0..4, 0.0),
            'W',
        )
    })?;
    assert_eq!(gpu.picture(&texture)?, "RYRR");
    gpu.frame(|frame| {
        frame
            .render_pass(
                &RenderTarget::new()
                    .color(ColorAttachment::new(&texture).clear([0.0, 0.0, 1.0, 1.0])),
            )
            .map(drop)
    })?;
    assert_eq!(
        gpu.picture(&texture)?,
        "BBBB",
        "the last pass's scissor and mask leave a clear alone"
    );
    Ok(())
}

fn discarded_contents_read_as_zero(gpu: &Gpu) -> Outcome {
    let texture = gpu.target(RGBA8, 2, 1)?;
    let ticket = gpu.frame(|frame| {
        frame.render_pass(
            &RenderTarget::new().color(ColorAttachment::new(&texture).clear([1.0; 4]).discard()),
        )?;
        frame.read_back_texture::<u32>(&texture)
    })?;
    assert_eq!(ticket.wait()?, [0, 0]);
    Ok(())
}

fn levels_layers_faces_and_slices(gpu: &Gpu) -> Outcome {
    for desc in [
        TextureDesc::new_2d(RGBA8, 4, 4).array(6),
        TextureDesc::new_cube(RGBA8, 4),
        TextureDesc::new_3d(RGBA8, 4, 4, 12),
    ] {
        let texture = gpu.new_texture(desc.levels(2).usage(TARGET))?;
        gpu.render(
            &cleared(texture.view().level(1).layer(4)),
            painter(RGBA8),
            |pass| fill(pass, &quad([0.0, 1.0, 1.0, 0.0], 0.0), 'G'),
        )?;
        assert_eq!(
            letters(&gpu.texels(texture.region().level(1))?, 4),
            ".... .... .... .... .G.. ....",
            "{:?}",
            texture.kind()
        );
    }
    Ok(())
}

fn several_targets(gpu: &Gpu) -> Outcome {
    let (color, number) = (
        gpu.target(RGBA8, 2, 1)?,
        gpu.target(TextureFormat::R32Sint, 2, 1)?,
    );
    let fragment = "layout(location = 0) out vec4 color; layout(location = 1) out int n; void main() { color = vec4(1.0); n = 7; }";
    let no_float = -2_000_000_001;
    for value in [no_float, -2_000_000_000] {
        let target = cleared(&color).color(ColorAttachment::new(&number).clear([value.into(); 4]));
        let outcome = gpu.render(&target, pipeline_desc(COVER, fragment, &target), |pass| {
            pass.set_scissor(Rect::new(0, 0, 1, 1)).draw(0..3, 0..1)
        });
        if value == no_float && gpu.adapter().driver.starts_with("wgpu on Dx12") {
            fails(outcome, ErrorKind::Unsupported, &["32-bit floats"]);
            continue;
        }
        outcome?;
        assert_eq!(gpu.picture(&color)?, "W.");
        assert_eq!(gpu.texels::<i32>(&number)?, [7, value]);
    }
    Ok(())
}

/// A depth of 1 and a stencil of 3, but 0.25 and 200 at the top right.
fn marked(gpu: &Gpu, format: TextureFormat) -> Result<Texture> {
    let depth = gpu.target(format, 4, 2)?;
    let attachment = DepthStencilAttachment::new(&depth)
        .clear_depth(1.0)
        .clear_stencil(3);
    let (target, replace) = (
        cleared(&gpu.target(RGBA8, 4, 2)?).depth_stencil(attachment),
        StencilFace::new(CompareOp::Always).on_pass(StencilOp::Replace),
    );
    let desc = painter(&target).depth_test(CompareOp::Less);
    let desc = if format.has_stencil() {
        desc.stencil_test(replace, replace)
    } else {
        desc
    };
    gpu.render(&target, desc, |pass| {
        fill(
            pass.set_stencil_reference(200),
            &quad([0.5, 1.0, 1.0, 0.0], 0.25),
            'W',
        )
    })?;
    Ok(depth)
}

fn depths(gpu: &Gpu, region: TextureRegion, format: TextureFormat) -> Result<Vec<f32>> {
    let round = |depth: f32| (depth * 1000.0).round() / 1000.0;
    Ok(match format {
        TextureFormat::Depth16 => gpu
            .texels::<u16>(region)?
            .into_iter()
            .map(|n| round(f32::from(n) / 65535.0))
            .collect(),
        TextureFormat::Depth24 | TextureFormat::Depth24Stencil8 => gpu
            .texels::<u32>(region)?
            .into_iter()
            .map(|n| round(n as f32 / 16_777_215.0))
            .collect(),
        _ => gpu.texels(region)?,
    })
}

fn readable_depths(gpu: &Gpu, uses: FormatUses) -> Vec<TextureFormat> {
    depth_formats(gpu)
        .into_iter()
        .filter(|&format| {
            gpu.format_support(format)
                .allows(uses | FormatUses::READBACK)
        })
        .collect()
}

fn depth_reads_back(gpu: &Gpu) -> Outcome {
    for format in readable_depths(gpu, FormatUses::empty()) {
        let depth = marked(gpu, format)?;
        assert_eq!(
            depths(gpu, depth.region(), format)?,
            [1.0, 1.0, 1.0, 0.25, 1.0, 1.0, 1.0, 1.0],
            "{format:?}"
        );
        assert_eq!(
            depths(gpu, depth.region().rect(3, 0, 1, 2), format)?,
            [0.25, 1.0],
            "{format:?}"
        );
        assert_eq!(
            depths(
                gpu,
                gpu.new_texture(TextureDesc::new_2d(format, 1, 1))?.region(),
                format
            )?,
            [0.0],
            "{format:?}"
        );
    }
    Ok(())
}

fn depth_copies(gpu: &Gpu) -> Outcome {
    for format in readable_depths(gpu, FormatUses::COPY) {
        let (depth, copy) = (marked(gpu, format)?, gpu.target(format, 4, 2)?);
        gpu.frame(|frame| frame.copy_texture(&depth, &copy))?;
        assert_eq!(
            depths(gpu, copy.region().rect(2, 0, 2, 1), format)?,
            [1.0, 0.25],
            "{format:?}"
        );
    }
    Ok(())
}

fn stencil_reads_back(gpu: &Gpu) -> Outcome {
    for format in depth_formats(gpu)
        .into_iter()
        .filter(|format| format.has_stencil())
    {
        let stencil = marked(gpu, format)?.region().stencil();
        assert_eq!(
            gpu.texels::<u8>(stencil.clone())?,
            [3, 3, 3, 200, 3, 3, 3, 3],
            "{format:?}"
        );
        assert_eq!(
            gpu.texels::<u8>(stencil.rect(1, 0, 3, 2))?,
            [3, 3, 200, 3, 3, 3],
            "{format:?}"
        );
    }
    Ok(())
}

fn multisampled(
    gpu: &Gpu,
    format: TextureFormat,
    samples: u32,
    usage: TextureUsage,
) -> Result<Texture> {
    gpu.new_texture(
        TextureDesc::new_2d(format, 2, 2)
            .samples(samples)
            .usage(TARGET | usage),
    )
}

/// Covers the top left pixel, and the left half of the one beside it.
fn pixel_and_a_half(gpu: &Gpu, target: &RenderTarget) -> Outcome {
    gpu.render(target, painter(target), |pass| {
        fill(pass, &quad([-1.0, 1.0, 0.5, 0.0], 0.0), 'R')
    })
}

fn resolved_reds(gpu: &Gpu, format: TextureFormat, samples: u32) -> Result<Vec<u8>> {
    let (samples, resolved) = (
        multisampled(gpu, format, samples, TARGET)?,
        gpu.target(format, 2, 2)?,
    );
    pixel_and_a_half(
        gpu,
        &RenderTarget::new().color(
            ColorAttachment::new(&samples)
                .clear(BLACK)
                .resolve_to(&resolved)
                .discard(),
        ),
    )?;
    Ok(gpu
        .texels::<u8>(&resolved)?
        .into_iter()
        .step_by(4)
        .collect())
}

fn multisampling(gpu: &Gpu) -> Outcome {
    for samples in gpu.format_support(RGBA8).sample_counts().skip(1) {
        // Past 8 samples, one may lie on a pixel's middle line.
        assert_near(
            &resolved_reds(gpu, RGBA8, samples)?,
            &[255, 128, 0, 0],
            if samples > 8 { 16 } else { 1 },
        );
    }
    Ok(())
}

fn resolves_average_light(gpu: &Gpu) -> Outcome {
    assert_near(
        &resolved_reds(gpu, TextureFormat::Rgba8Srgb, 4)?,
        &[255, 188, 0, 0],
        1,
    );
    Ok(())
}

fn multisampled_reads(gpu: &Gpu) -> Outcome {
    let texture = multisampled(gpu, RGBA8, 4, TextureUsage::SAMPLED)?;
    pixel_and_a_half(gpu, &cleared(&texture))?;
    let declarations = "uniform sampler2DMS t; vec4 at(int n) { return texelFetch(t, ivec2(gl_FragCoord.xy), n); }";
    let color = "vec4(equal(vec4((at(0) + at(1) + at(2) + at(3)).r), vec4(4.0, 2.0, 0.0, 0.0)))";
    assert_eq!(
        gpu.shaded(
            [2, 2],
            declarations,
            color,
            [Binding::sampled_texture("t", &texture, &gpu.nearest()?)]
        )?,
        "RG BB"
    );
    Ok(())
}

fn per_sample_shading(gpu: &Gpu) -> Outcome {
    let (samples, resolved) = (
        multisampled(gpu, RGBA8, 4, TARGET)?,
        gpu.target(RGBA8, 2, 2)?,
    );
    let target = RenderTarget::new().color(ColorAttachment::new(&samples).resolve_to(&resolved));
    let fragment =
        "layout(location = 0) out vec4 color; void main() { color = vec4(gl_SampleID == 2); }";
    gpu.render(&target, pipeline_desc(COVER, fragment, &target), |pass| {
        pass.draw(0..3, 0..1)
    })?;
    assert_near(&gpu.texels(&resolved)?, &[64; 16], 1);
    Ok(())
}

fn depth_resolve(gpu: &Gpu) -> Outcome {
    let format = TextureFormat::Depth32Float;
    let (samples, resolved) = (
        multisampled(gpu, format, 4, TARGET)?,
        gpu.target(format, 2, 2)?,
    );
    let depth = DepthStencilAttachment::new(&samples)
        .clear_depth(1.0)
        .resolve_to(&resolved);
    let target = cleared(&multisampled(gpu, RGBA8, 4, TARGET)?).depth_stencil(depth);
    gpu.render(
        &target,
        painter(&target).depth_test(CompareOp::Less),
        |pass| fill(pass, &quad([0.0, 1.0, 1.0, 0.0], 0.5), 'R'),
    )?;
    assert_eq!(gpu.texels::<f32>(&resolved)?, [1.0, 0.5, 1.0, 1.0]);
    Ok(())
}

fn draw_views(gpu: &Gpu, target: &RenderTarget) -> Outcome {
    let extension = "#extension GL_EXT_multiview : require";
    let vertex = format!(
        "{extension}\n{}",
        PLACE.replace("= position", "= position + vec4(gl_ViewIndex, 0, 0, 0)")
    );
    let fragment = format!(
        "{extension}\nlayout(location = 0) out vec4 color; void main() {{ color = vec4(1, gl_ViewIndex, 0, 1); }}"
    );
    let desc = pipeline_desc(&vertex, &fragment, target)
        .vertex_buffer(VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0));
    gpu.render(target, desc, |pass| {
        pass.set_vertex_data(0, &columns(0..2, 0.0))
            .draw(0..6, 0..1)
    })
}

fn multiview(gpu: &Gpu) -> Outcome {
    let layers = gpu.new_texture(TextureDesc::new_2d(RGBA8, 2, 1).array(3).usage(TARGET))?;
    draw_views(gpu, &cleared(layers.view().layers(1..)))?;
    assert_eq!(gpu.picture(&layers)?, ".. R. .Y");
    Ok(())
}

fn multiview_with_resolve(gpu: &Gpu) -> Outcome {
    let desc = TextureDesc::new_2d(RGBA8, 2, 1).array(2).usage(TARGET);
    let (samples, resolved) = (
        gpu.new_texture(desc.clone().samples(4))?,
        gpu.new_texture(desc)?,
    );
    let color =
        ColorAttachment::new(samples.view().layers(..)).resolve_to(resolved.view().layers(..));
    draw_views(gpu, &RenderTarget::new().color(color.clear(BLACK)))?;
    assert_eq!(gpu.picture(&resolved)?, "R. .Y");
    Ok(())
}

fn the_largest_integers_clear(gpu: &Gpu) -> Outcome {
    let ids = gpu.target(TextureFormat::R32Uint, 1, 1)?;
    let target = RenderTarget::new().color(ColorAttachment::new(&ids).clear([u32::MAX.into(); 4]));
    gpu.frame(|frame| frame.render_pass(&target).map(drop))?;
    assert_eq!(gpu.texels::<u32>(&ids)?, [u32::MAX]);
    Ok(())
}
