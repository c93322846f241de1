//! Borders, swizzles, stencils, and cubes that are seen as layers or made of them.

use crate::harness::*;

cases! { border_colors a_shadow_border swizzles stencils cubes_and_layers constant_indices_need_no_feature mistakes }

const SAMPLER: &str = "uniform sampler2D t;";

fn bordered(gpu: &Gpu, color: BorderColor) -> Result<Sampler> {
    gpu.new_sampler(
        SamplerDesc::new(Filter::Nearest)
            .address_mode(AddressMode::ClampToBorder)
            .border_color(color),
    )
}

fn border_colors(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::BorderColors)?;
    let colors = gpu.texture_of("G")?;
    let reds = gpu.new_texture_with(TextureDesc::new_2d(TextureFormat::R8Unorm, 1, 1), &[9u8])?;
    for (texture, color, expected) in [
        (&colors, BorderColor::TransparentBlack, [[0; 4], rgba('G')]),
        (&colors, BorderColor::OpaqueBlack, [rgba('.'), rgba('G')]),
        (&colors, BorderColor::OpaqueWhite, [rgba('W'), rgba('G')]),
        (&reds, BorderColor::OpaqueWhite, [rgba('R'), [9, 0, 0, 255]]),
    ] {
        let binding = Binding::sampled_texture("t", texture, &bordered(gpu, color)?);
        let shown = gpu.shade(
            [2, 1],
            SAMPLER,
            "texture(t, vec2(2.0 * uv.x - 1.0, 0.5))",
            [binding],
        )?;
        assert_eq!(gpu.texels::<[u8; 4]>(&shown)?, expected, "{color:?}");
    }
    Ok(())
}

fn a_shadow_border(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::BorderColors)?;
    let depth = gpu.target(TextureFormat::Depth32Float, 1, 1)?;
    let desc = SamplerDesc::new(Filter::Linear)
        .address_mode(AddressMode::ClampToBorder)
        .border_color(BorderColor::OpaqueWhite);
    let binding = Binding::sampled_texture(
        "t",
        &depth,
        &gpu.new_sampler(desc.compare(CompareOp::Less))?,
    );
    let lit = "vec4(texture(t, vec3(4.0 * uv.x - 2.5, 0.5, 0.5)))";
    assert_eq!(
        gpu.shaded([2, 1], "uniform sampler2DShadow t;", lit, [binding])?,
        "W."
    );
    Ok(())
}

fn swizzles(gpu: &Gpu) -> Outcome {
    use Swizzle::{A, B, G, One, R, Zero};
    gpu.need(Feature::TextureSwizzle)?;
    for (format, bytes, sources, expected) in [
        (RGBA8, &[1u8, 2, 3, 4][..], [A, B, G, R], [4, 3, 2, 1]),
        (
            TextureFormat::Bgra8Unorm,
            &[3, 2, 1, 4],
            [G, R, Zero, B],
            [2, 1, 0, 3],
        ),
        (
            TextureFormat::R8Unorm,
            &[7],
            [One, One, A, R],
            [255, 255, 255, 7],
        ),
    ] {
        let texture = gpu.new_texture_with(TextureDesc::new_2d(format, 1, 1), bytes)?;
        let sampler = gpu.nearest()?;
        let bindings = [
            Binding::sampled_texture("t", texture.view().swizzle(sources), &sampler),
            Binding::sampled_texture("own", &texture, &sampler),
        ];
        let shown = gpu.shade(
            [2, 1],
            "uniform sampler2D t, own;",
            "uv.x < 0.5 ? texture(t, uv) : texture(own, uv).rrrr",
            bindings,
        )?;
        let red = if bytes.len() == 1 { 7 } else { 1 };
        assert_eq!(
            gpu.texels::<[u8; 4]>(&shown)?,
            [expected, [red; 4]],
            "{format:?}"
        );
    }
    Ok(())
}

fn stencils(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::StencilSampling)?;
    let texture = gpu.target(gpu.depth_stencil_format(), 2, 1)?;
    gpu.frame(|frame| {
        frame.clear_texture(&texture, [0.2; 4])?;
        frame.upload_texture(texture.region().stencil(), &[3u8, 200])
    })?;
    let sampler = gpu.nearest()?;
    let bindings = [
        Binding::sampled_texture("s", texture.view().stencil(), &sampler),
        Binding::sampled_texture("d", &texture, &sampler),
    ];
    let color =
        "vec4(float(texelFetch(s, ivec2(gl_FragCoord.xy), 0).r) / 255.0, texture(d, uv).r, 0, 0)";
    let shown = gpu.shade(
        [2, 1],
        "uniform usampler2D s; uniform sampler2D d;",
        color,
        bindings,
    )?;
    assert_eq!(gpu.texels::<u8>(&shown)?, [3, 51, 0, 0, 200, 51, 0, 0]);
    Ok(())
}

fn cubes_and_layers(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::TextureViews)?;
    let sampler = gpu.nearest()?;
    let cube = gpu.new_texture_with(TextureDesc::new_cube(RGBA8, 1), &pixels("RGBYMC"))?;
    let binding = Binding::sampled_texture("t", &cube, &sampler);
    assert_eq!(
        gpu.shaded(
            [6, 1],
            "uniform sampler2DArray t;",
            "texture(t, vec3(uv, floor(gl_FragCoord.x)))",
            [binding]
        )?,
        "RGBYMC"
    );

    let layers = gpu.new_texture_with(
        TextureDesc::new_2d(RGBA8, 1, 1).array(12),
        &pixels("WRGBYMCWWWWW"),
    )?;
    let binding = Binding::sampled_texture("t", layers.view().layers(1..7), &sampler);
    let declarations = "uniform samplerCube t;
        vec3 towards(int face) { return vec3(equal(ivec3(face / 2), ivec3(0, 1, 2))) * float(1 - 2 * (face & 1)); }";
    let color = "textureLod(t, towards(int(gl_FragCoord.x)), 0.0)";
    assert_eq!(
        gpu.shaded([6, 1], declarations, color, [binding])?,
        "RGBYMC"
    );

    let oblong = gpu.new_texture(TextureDesc::new_2d(RGBA8, 2, 1).array(6))?;
    fails(
        gpu.shaded(
            [6, 1],
            declarations,
            color,
            [Binding::sampled_texture("t", &oblong, &sampler)],
        ),
        ErrorKind::Binding,
        &["Cube"],
    );
    Ok(())
}

fn constant_indices_need_no_feature(gpu: &Gpu) -> Outcome {
    let declarations = "uniform sampler2D t[2];";
    let color = "texture(t[0], uv) + texture(t[1], uv)";
    let source = format!(
        "{declarations} layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color; void main() {{ color = {color}; }}"
    );
    let shader = graphics_shader(&[(Stage::Fragment, &source)]);
    assert!(
        shader
            .entry_points()
            .next()
            .unwrap()
            .required_features
            .is_empty()
    );
    let sampler = gpu.nearest()?;
    let binding = Binding::sampled_textures(
        "t",
        [
            (&gpu.texture_of("R")?, &sampler),
            (&gpu.texture_of("B")?, &sampler),
        ],
    );
    assert_eq!(gpu.shaded([1, 1], declarations, color, [binding])?, "M");
    Ok(())
}

fn mistakes(gpu: &Gpu) -> Outcome {
    let colors = gpu.target(RGBA8, 1, 1)?;
    let depth = gpu.target(gpu.depth_stencil_format(), 1, 1)?;
    let reds = [Swizzle::R; 4];
    let sample = |view: TextureView, sampler: &Sampler| {
        gpu.shaded(
            [1, 1],
            SAMPLER,
            "texture(t, uv)",
            [Binding::sampled_texture("t", view, sampler)],
        )
    };
    let nearest = gpu.nearest()?;
    fails(
        sample(depth.view().swizzle(reds), &nearest),
        ErrorKind::InvalidInput,
        &["only colours"],
    );
    fails(
        sample(colors.view().stencil(), &nearest),
        ErrorKind::InvalidInput,
        &["no stencil"],
    );
    fails(
        gpu.begin_frame()?
            .render_pass(&cleared(colors.view().swizzle(reds))),
        ErrorKind::InvalidInput,
        &["only be sampled"],
    );
    if !gpu.has(Feature::StencilSampling) {
        fails(
            sample(depth.view().stencil(), &nearest),
            ErrorKind::MissingFeature(Feature::StencilSampling),
            &["stencil"],
        );
    }
    if !gpu.has(Feature::TextureSwizzle) {
        fails(
            sample(colors.view().swizzle(reds), &nearest),
            ErrorKind::MissingFeature(Feature::TextureSwizzle),
            &["swizzling"],
        );
    }
    let black = bordered(gpu, BorderColor::OpaqueBlack);
    if !gpu.has(Feature::BorderColors) {
        fails(
            black,
            ErrorKind::MissingFeature(Feature::BorderColors),
            &["sampler"],
        );
        return Ok(());
    }
    let black = black?;
    fails(
        sample(colors.view().swizzle(reds), &black),
        ErrorKind::Unsupported,
        &["swizzle"],
    );
    let bindings = [
        Binding::texture("t", &gpu.target(TextureFormat::R8Uint, 1, 1)?),
        Binding::sampler("s", &black),
    ];
    fails(
        gpu.shaded(
            [1, 1],
            "uniform utexture2D t; uniform sampler s;",
            "vec4(texture(usampler2D(t, s), uv))",
            bindings,
        ),
        ErrorKind::Unsupported,
        &["integers"],
    );
    Ok(())
}
