//! Which samples a draw covers and shades, how many it counts, and how far its depth is biased.

use crate::harness::*;

cases! { alpha_to_coverage sample_mask depth_bias_clamp counted_samples shading_rate shading_rate_image mistakes }

/// Draws white of this alpha to four samples, and gives the mean red of many pixels.
fn mean_red(
    gpu: &Gpu,
    describe: impl Fn(GraphicsPipelineDesc) -> GraphicsPipelineDesc,
    alpha: f32,
) -> Result<u8> {
    let samples = gpu.new_texture(
        TextureDesc::new_2d(RGBA8, 4, 4)
            .samples(4)
            .usage(TextureUsage::RENDER_TARGET),
    )?;
    let resolved = gpu.target(RGBA8, 4, 4)?;
    let target = RenderTarget::new().color(
        ColorAttachment::new(&samples)
            .clear(BLACK)
            .resolve_to(&resolved),
    );
    gpu.render(&target, describe(painter(&target)), |pass| {
        pass.set_vertex_data(0, &columns(0..4, 0.0))
            .set_push_constants(&[1.0, 1.0, 1.0, alpha])
            .draw(0..6, 0..1)
    })?;
    let reds = gpu
        .texels::<[u8; 4]>(&resolved)?
        .into_iter()
        .map(|[red, ..]| u32::from(red));
    Ok((reds.sum::<u32>() / 16) as u8)
}

fn alpha_to_coverage(gpu: &Gpu) -> Outcome {
    let covering = |desc: GraphicsPipelineDesc| desc.alpha_to_coverage(true);
    assert_eq!(
        [mean_red(gpu, covering, 0.0)?, mean_red(gpu, covering, 1.0)?],
        [0, 255]
    );
    assert_near(&[mean_red(gpu, covering, 0.5)?], &[128], 32);
    assert_eq!(mean_red(gpu, |desc| desc, 0.0)?, 255);
    Ok(())
}

fn sample_mask(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::SampleMask)?;
    for (mask, red) in [(0b0100, 64), (0, 0), (0b1011, 191), (u32::MAX, 255)] {
        assert_near(
            &[mean_red(gpu, |desc| desc.sample_mask(mask), 1.0)?],
            &[red],
            1,
        );
    }
    Ok(())
}

fn depth_bias_clamp(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::DepthBiasClamp)?;
    let depth = gpu.target(TextureFormat::Depth32Float, 4, 1)?;
    let target =
        RenderTarget::new().depth_stencil(DepthStencilAttachment::new(&depth).clear_depth(1.0));
    // The depth rises by a sixteenth with each pixel, from 0.375 at the left edge.
    let ramp = columns(0..4, 0.0).map(|[x, y, _]| [x, y, 0.5 + x / 8.0]);
    for (slope, bound, bias) in [
        (4.0, 0.125, 0.125),
        (-4.0, -0.125, -0.125),
        (1.0, 0.125, 0.0625),
        (4.0, 0.0, 0.25),
    ] {
        let desc = painter(&target)
            .depth_test(CompareOp::Always)
            .depth_bias_clamp(bound)
            .depth_bias(0, slope);
        gpu.render(&target, desc, |pass| fill(pass, &ramp, 'W'))?;
        let found = gpu.texels::<f32>(&depth)?[0] - 0.40625;
        assert!(
            (found - bias).abs() < 1e-3 || !executes(),
            "{found} for a slope of {slope} within {bound}"
        );
    }
    Ok(())
}

fn counted_samples(gpu: &Gpu) -> Outcome {
    for samples in [1, 4] {
        let colors = gpu.new_texture(
            TextureDesc::new_2d(RGBA8, 4, 3)
                .samples(samples)
                .usage(TextureUsage::RENDER_TARGET),
        )?;
        let target = cleared(&colors);
        let pipeline = gpu.new_graphics_pipeline(painter(&target))?;
        let mut frame = gpu.begin_frame()?;
        let mut pass = frame.render_pass(&target)?;
        if !gpu.has(Feature::OcclusionCounts) {
            fails(
                pass.begin_counting_occlusion_query(),
                ErrorKind::MissingFeature(Feature::OcclusionCounts),
                &["counting"],
            );
            continue;
        }
        let twice = pass
            .set_pipeline(&pipeline)
            .begin_counting_occlusion_query()?;
        fill(&mut pass, &columns(0..3, 0.0), 'W')?;
        fill(&mut pass, &columns(0..1, 0.0), 'W')?;
        let any = pass.begin_occlusion_query()?;
        fill(&mut pass, &columns(0..1, 0.0), 'W')?;
        let nothing = pass.begin_counting_occlusion_query()?;
        drop(pass);
        frame.submit()?;
        assert_eq!(
            (twice.wait()?, any.wait()?, nothing.wait()?),
            (12 * u64::from(samples), true, 0)
        );
    }
    Ok(())
}

/// Gives each fragment a colour of its own, and its rate in blue.
const SHOW_FRAGMENTS: &str = "
    #extension GL_EXT_fragment_shading_rate : require
    layout(location = 0) out vec4 color;
    void main() { color = vec4(gl_FragCoord.xy, gl_ShadingRateEXT, 255) / 255.0; }";

/// The number of fragments among some pixels of [`SHOW_FRAGMENTS`], and the rate of the first.
fn fragments(gpu: &Gpu, region: TextureRegion) -> Result<(usize, u8)> {
    let pixels = gpu.texels::<[u8; 4]>(region)?;
    Ok((
        std::collections::HashSet::<_>::from_iter(&pixels).len(),
        pixels[0][2],
    ))
}

fn shading_rate(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::ShadingRate)?;
    let colors = gpu.target(RGBA8, 8, 8)?;
    // Every device with the feature has these rates.
    for ([width, height], expected) in [([1, 1], (64, 0)), ([2, 1], (32, 4)), ([2, 2], (16, 5))] {
        let desc = pipeline_desc(COVER, SHOW_FRAGMENTS, RGBA8).shading_rate(width, height);
        gpu.render(&cleared(&colors), desc, |pass| pass.draw(0..3, 0..1))?;
        assert_eq!(fragments(gpu, colors.region())?, expected);
    }
    Ok(())
}

fn shading_rate_image(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::ShadingRateImage)?;
    let tile = gpu.limits().shading_rate_tile_size;
    let colors = gpu.target(RGBA8, 2 * tile, tile)?;
    let rates = gpu.new_texture(
        TextureDesc::new_2d(TextureFormat::R8Uint, 2, 1).usage(TextureUsage::SHADING_RATE),
    )?;
    let target = cleared(&colors).shading_rate_image(&rates);
    assert_eq!(
        target.layout(),
        TargetLayout::from(RGBA8).shading_rate_image()
    );
    let pipeline = gpu
        .new_graphics_pipeline(pipeline_desc(COVER, SHOW_FRAGMENTS, &target).shading_rate(2, 1))?;
    for given in [[0u8, 5], [5, 0]] {
        gpu.frame(|frame| {
            frame.upload_texture(&rates, &given)?;
            frame
                .render_pass(&target)?
                .set_pipeline(&pipeline)
                .draw(0..3, 0..1)
        })?;
        for (left, rate) in [0, tile].into_iter().zip(given) {
            let count = tile * tile / if rate == 0 { 1 } else { 4 };
            assert_eq!(
                fragments(gpu, colors.region().rect(left, 0, tile, tile))?,
                (count as usize, rate)
            );
        }
    }
    let wider = gpu.target(RGBA8, 2 * tile + 1, tile)?;
    fails(
        gpu.begin_frame()?
            .render_pass(&cleared(&wider).shading_rate_image(&rates)),
        ErrorKind::OutOfRange,
        &["3x1 tiles"],
    );
    Ok(())
}

fn mistakes(gpu: &Gpu) -> Outcome {
    let make = |desc| gpu.new_graphics_pipeline(desc);
    let samples = |format| painter(TargetLayout::from(format).samples(4));
    fails(
        make(painter(RGBA8).alpha_to_coverage(true)),
        ErrorKind::InvalidInput,
        &["several samples"],
    );
    fails(
        make(samples(TextureFormat::R8Unorm).alpha_to_coverage(true)),
        ErrorKind::InvalidInput,
        &["has an alpha"],
    );
    fails(
        make(painter(RGBA8).sample_mask(1)),
        ErrorKind::InvalidInput,
        &["several samples"],
    );
    fails(
        make(painter(RGBA8).depth_bias_clamp(f32::NAN)),
        ErrorKind::InvalidInput,
        &["clamp"],
    );
    fails(
        make(painter(RGBA8).shading_rate(3, 1)),
        ErrorKind::InvalidInput,
        &["3x1"],
    );
    for (feature, desc) in [
        (Feature::SampleMask, samples(RGBA8).sample_mask(1)),
        (
            Feature::DepthBiasClamp,
            painter(RGBA8).depth_bias_clamp(0.5),
        ),
        (Feature::ShadingRate, painter(RGBA8).shading_rate(2, 2)),
        (
            Feature::ShadingRateImage,
            painter(TargetLayout::from(RGBA8).shading_rate_image()),
        ),
    ] {
        if !gpu.has(feature) {
            fails(
                make(desc),
                ErrorKind::MissingFeature(feature),
                &[feature.name()],
            );
        }
    }
    Ok(())
}
