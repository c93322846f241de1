//! Where a resolve lands.

use crate::harness::*;

cases! {
    to_a_layer_and_level to_a_cube_face through_an_srgb_view two_in_one_pass depth_to_a_layer_and_level
    depth_takes_the_first_sample
}

const TARGET: TextureUsage = TextureUsage::RENDER_TARGET;

fn multisampled(gpu: &Gpu, format: TextureFormat, width: u32, height: u32) -> Result<Texture> {
    gpu.new_texture(
        TextureDesc::new_2d(format, width, height)
            .samples(4)
            .usage(TARGET),
    )
}

/// An attachment of 2 by 2 pixels that is cleared to a colour, and resolved.
fn resolving(gpu: &Gpu, letter: char, destination: TextureView) -> Result<ColorAttachment> {
    let samples = multisampled(gpu, RGBA8, 2, 2)?;
    let color = paint(letter).map(f64::from);
    Ok(ColorAttachment::new(&samples)
        .clear(color)
        .resolve_to(destination)
        .discard())
}

/// Resolves a blue picture with a green corner. The scissor that draws the corner stays set.
fn resolve_corner(gpu: &Gpu, destination: TextureView) -> Outcome {
    let target = RenderTarget::new().color(resolving(gpu, 'B', destination)?);
    gpu.render(&target, painter(&target), |pass| {
        fill(
            pass.set_scissor(Rect::new(0, 0, 1, 1)),
            &columns(0..4, 0.0),
            'G',
        )
    })
}

fn to_a_layer_and_level(gpu: &Gpu) -> Outcome {
    let desc = TextureDesc::new_2d(RGBA8, 5, 5).array(3).levels(2);
    let texture = gpu.new_texture(desc.usage(TARGET))?;
    resolve_corner(gpu, texture.view().level(1).layer(2))?;
    let second_level = gpu.texels(texture.region().level(1))?;
    assert_eq!(letters(&second_level, 4), ".... .... GBBB");
    assert_eq!(gpu.texels::<u32>(texture.region().level(0))?, [0; 75]);
    Ok(())
}

fn to_a_cube_face(gpu: &Gpu) -> Outcome {
    let cube = gpu.new_texture(TextureDesc::new_cube(RGBA8, 2).usage(TARGET))?;
    resolve_corner(gpu, cube.view().layer(3))?;
    resolve_corner(gpu, cube.view().layer(5))?;
    assert_eq!(
        letters(&gpu.texels(&cube)?, 4),
        ".... .... .... GBBB .... GBBB"
    );
    Ok(())
}

fn through_an_srgb_view(gpu: &Gpu) -> Outcome {
    let srgb = TextureFormat::Rgba8Srgb;
    let desc = TextureDesc::new_2d(RGBA8, 1, 1).array(2);
    let texture = gpu.new_texture(desc.usage(TARGET | TextureUsage::SRGB_VIEWS))?;
    let attachment = ColorAttachment::new(&multisampled(gpu, srgb, 1, 1)?)
        .clear([0.2, 0.8, 0.0, 1.0])
        .resolve_to(texture.view().layer(1).format(srgb));
    gpu.frame(|frame| {
        frame
            .render_pass(&RenderTarget::new().color(attachment))
            .map(drop)
    })?;
    assert_near(&gpu.texels(&texture)?, &[0, 0, 0, 0, 124, 231, 0, 255], 1);
    Ok(())
}

fn two_in_one_pass(gpu: &Gpu) -> Outcome {
    let texture = gpu.new_texture(TextureDesc::new_2d(RGBA8, 2, 2).array(4).usage(TARGET))?;
    let two_layers = RenderTarget::new()
        .color(resolving(gpu, 'R', texture.view().layer(1))?)
        .color(resolving(gpu, 'G', texture.view().layer(2))?);
    let last_layer = RenderTarget::new().color(resolving(gpu, 'B', texture.view().layer(3))?);
    gpu.frame(|frame| {
        frame.render_pass(&two_layers)?;
        frame.render_pass(&last_layer).map(drop)
    })?;
    assert_eq!(letters(&gpu.texels(&texture)?, 4), ".... RRRR GGGG BBBB");
    Ok(())
}

fn depth_to_a_layer_and_level(gpu: &Gpu) -> Outcome {
    let format = TextureFormat::Depth32Float;
    let desc = TextureDesc::new_2d(format, 2, 2).array(2).levels(2);
    let texture = gpu.new_texture(desc.usage(TARGET))?;
    for (layer, depth) in [(1, 0.5), (0, 0.25)] {
        let attachment = DepthStencilAttachment::new(&multisampled(gpu, format, 1, 1)?)
            .clear_depth(depth)
            .resolve_to(texture.view().level(1).layer(layer));
        let target = RenderTarget::new().depth_stencil(attachment);
        gpu.frame(|frame| frame.render_pass(&target).map(drop))?;
    }
    assert_eq!(gpu.texels::<f32>(texture.region().level(1))?, [0.25, 0.5]);
    assert_eq!(gpu.texels::<f32>(texture.region().level(0))?, [0.0; 8]);
    Ok(())
}

fn depth_takes_the_first_sample(gpu: &Gpu) -> Outcome {
    let format = TextureFormat::Depth32Float;
    let resolved = gpu.target(format, 2, 1)?;
    let depth = DepthStencilAttachment::new(&multisampled(gpu, format, 2, 1)?)
        .clear_depth(1.0)
        .resolve_to(&resolved);
    let target = RenderTarget::new().depth_stencil(depth);
    let fragment = "void main() { gl_FragDepth = float[](0.5, 0.125, 0.875, 0.75)[gl_SampleID]; }";
    let desc = pipeline_desc(COVER, fragment, &target).depth_test(CompareOp::Always);
    gpu.render(&target, desc, |pass| pass.draw(0..3, 0..1))?;
    assert_eq!(gpu.texels::<f32>(&resolved)?, [0.5; 2]);
    Ok(())
}
