//! Samplers, views and the ways to bind them.

use crate::harness::*;

cases! {
    up_is_up filters address_modes mip_selection lod_bias anisotropy separate_samplers samplers_in_functions arrays_of_textures
    layers_volumes_and_cubes cube_arrays views shadow_comparison depth_as_a_number integer_textures in_vertex_shaders one_dimensional_arrays
}

const FLAT: &str = "uniform sampler2D t;";

fn sample(
    gpu: &Gpu,
    view: impl Into<TextureView>,
    desc: SamplerDesc,
    size: [u32; 2],
    declarations: &str,
    color: &str,
) -> Result<String> {
    gpu.shaded(
        size,
        declarations,
        color,
        [Binding::sampled_texture("t", view, &gpu.new_sampler(desc)?)],
    )
}

fn nearest() -> SamplerDesc {
    SamplerDesc::new(Filter::Nearest)
}

fn up_is_up(gpu: &Gpu) -> Outcome {
    let drawn = gpu.target(RGBA8, 2, 2)?;
    gpu.render(&cleared(&drawn), painter(RGBA8), |pass| {
        fill(pass, &quad([-1.0, 1.0, 0.0, 0.0], 0.0), 'R')
            .and_then(|()| fill(pass, &quad([-1.0, 0.0, 1.0, -1.0], 0.0), 'B'))
    })?;
    for texture in [drawn, gpu.texture_of("R. BB")?] {
        assert_eq!(gpu.picture(&texture)?, "R. BB");
        assert_eq!(
            sample(gpu, &texture, nearest(), [2, 2], FLAT, "texture(t, uv)")?,
            "R. BB"
        );
        assert_eq!(
            sample(
                gpu,
                &texture,
                nearest(),
                [2, 2],
                FLAT,
                "texelFetch(t, ivec2(gl_FragCoord.xy), 0)"
            )?,
            "R. BB"
        );
    }
    Ok(())
}

fn filters(gpu: &Gpu) -> Outcome {
    let (texture, linear) = (
        gpu.texture_of(".R")?,
        gpu.new_sampler(nearest().mag_filter(Filter::Linear))?,
    );
    let stretched = gpu.shade(
        [4, 1],
        FLAT,
        "texture(t, uv)",
        [Binding::sampled_texture("t", &texture, &linear)],
    )?;
    assert_near(
        &Vec::from_iter(gpu.texels::<u8>(&stretched)?.into_iter().step_by(4)),
        &[0, 64, 191, 255],
        1,
    );
    assert_eq!(
        sample(
            gpu,
            &texture,
            nearest().min_filter(Filter::Linear),
            [4, 1],
            FLAT,
            "texture(t, uv)"
        )?,
        "..RR"
    );
    Ok(())
}

fn address_modes(gpu: &Gpu) -> Outcome {
    use AddressMode::*;
    let (texture, color) = (gpu.texture_of("RG BW")?, "texture(t, uv * 2.0)");
    assert_eq!(
        sample(
            gpu,
            &texture,
            nearest().address_modes(Repeat, Mirror, Repeat),
            [4, 4],
            FLAT,
            color
        )?,
        "RGRG BWBW BWBW RGRG"
    );
    assert_eq!(
        sample(gpu, &texture, nearest(), [4, 4], FLAT, color)?,
        "RGGG BWWW BWWW BWWW"
    );
    Ok(())
}

/// Red, green and blue levels.
fn three_levels(gpu: &Gpu) -> Result<Texture> {
    let texture = gpu.new_texture_with(
        TextureDesc::new_2d(RGBA8, 4, 4).mipmapped(),
        &[rgba('R'); 16],
    )?;
    let upload = |frame: &mut Frame, level, picture| {
        frame.upload_texture(texture.region().level(level), &pixels(picture))
    };
    gpu.frame(|frame| upload(frame, 1, "GG GG").and_then(|()| upload(frame, 2, "B")))?;
    Ok(texture)
}

fn mip_selection(gpu: &Gpu) -> Outcome {
    let texture = three_levels(gpu)?;
    assert_eq!(
        sample(gpu, &texture, nearest(), [2, 2], FLAT, "texture(t, uv)")?,
        "GG GG"
    );
    let by_column = "textureLod(t, uv, floor(gl_FragCoord.x))";
    assert_eq!(
        sample(gpu, &texture, nearest(), [4, 1], FLAT, by_column)?,
        "RGBB"
    );
    assert_eq!(
        sample(
            gpu,
            &texture,
            nearest().lod_range(1.0, 1.0),
            [4, 1],
            FLAT,
            by_column
        )?,
        "GGGG"
    );
    assert_eq!(
        sample(
            gpu,
            &texture,
            nearest().mip_filter(Filter::Linear),
            [1, 1],
            FLAT,
            "textureLod(t, uv, 0.5) * 4.0"
        )?,
        "Y"
    );
    Ok(())
}

fn lod_bias(gpu: &Gpu) -> Outcome {
    assert_eq!(
        sample(
            gpu,
            &three_levels(gpu)?,
            nearest().lod_bias(1.0),
            [2, 2],
            FLAT,
            "texture(t, uv)"
        )?,
        "BB BB"
    );
    Ok(())
}

fn anisotropy(gpu: &Gpu) -> Outcome {
    let (texture, linear) = (three_levels(gpu)?, SamplerDesc::new(Filter::Linear));
    let slanted = "round(textureGrad(t, uv, vec2(1.0, 0.0), vec2(0.0, 0.25)))";
    assert_eq!(
        sample(gpu, &texture, linear.clone(), [1, 1], FLAT, slanted)?,
        "B"
    );
    gpu.need(Feature::Anisotropy)?;
    assert_eq!(
        sample(
            gpu,
            &texture,
            linear.anisotropy(gpu.limits().max_anisotropy),
            [4, 1],
            FLAT,
            "round(texture(t, uv))"
        )?,
        "RRRR"
    );
    Ok(())
}

fn separate_samplers(gpu: &Gpu) -> Outcome {
    let repeat = gpu.new_sampler(nearest().address_mode(AddressMode::Repeat))?;
    let bindings = [
        Binding::texture("t", &gpu.texture_of("RG")?),
        Binding::sampler("edge", &gpu.nearest()?),
        Binding::sampler("again", &repeat),
    ];
    let color = "uv.y < 0.3 ? texture(sampler2D(t, edge), uv * 2.0) : uv.y < 0.6 ? texture(sampler2D(t, again), uv * 2.0) : texelFetch(t, ivec2(0), 0)";
    let declarations = "#extension GL_EXT_samplerless_texture_functions : require\nuniform texture2D t; uniform sampler edge, again;";
    assert_eq!(
        gpu.shaded([4, 3], declarations, color, bindings)?,
        "RGGG RGRG RRRR"
    );
    Ok(())
}

fn samplers_in_functions(gpu: &Gpu) -> Outcome {
    let declarations = "
        uniform sampler2D a, b;
        vec4 inner(sampler2D s, vec2 at) { return texture(s, at / vec2(textureSize(s, 0))); }
        vec4 outer(vec2 at, sampler2D s) { return inner(s, at); }";
    let bind = |name: &str, picture| {
        Result::Ok(Binding::sampled_texture(
            name,
            &gpu.texture_of(picture)?,
            &gpu.nearest()?,
        ))
    };
    let color = "outer(gl_FragCoord.xy, a) + outer(gl_FragCoord.xy, b)";
    assert_eq!(
        gpu.shaded(
            [2, 1],
            declarations,
            color,
            [bind("a", "RG")?, bind("b", "B.")?]
        )?,
        "MG"
    );
    Ok(())
}

fn arrays_of_textures(gpu: &Gpu) -> Outcome {
    let (textures, sampler) = (
        ["R", "G", "B"].map(|picture| gpu.texture_of(picture).unwrap()),
        gpu.nearest()?,
    );
    let color = |each: &str| {
        format!(
            "gain * (uv.x < 0.3 ? {} : uv.x < 0.6 ? {} : {})",
            each.replace('#', "2"),
            each.replace('#', "0"),
            each.replace('#', "1")
        )
    };
    let (gain, block) = (
        Binding::buffer("Gain", &gpu.buffer(&[1.0f32])?),
        "uniform Gain { float gain; };",
    );
    let combined = [
        Binding::sampled_textures("t", textures.iter().map(|texture| (texture, &sampler))),
        gain.clone(),
    ];
    assert_eq!(
        gpu.shaded(
            [3, 1],
            &format!("{block} uniform sampler2D t[3];"),
            &color("texture(t[#], uv)"),
            combined
        )?,
        "BRG"
    );
    let separate = [
        Binding::textures("t", &textures),
        Binding::sampler("s", &sampler),
        gain,
    ];
    let declarations = format!("{block} uniform texture2D t[3]; uniform sampler s;");
    assert_eq!(
        gpu.shaded(
            [3, 1],
            &declarations,
            &color("texture(sampler2D(t[#], s), uv)"),
            separate
        )?,
        "BRG"
    );
    Ok(())
}

/// Towards the middle of each face of a cube, by column.
const FACES: &str = "vec3(equal(ivec3(gl_FragCoord.x / 2.0), ivec3(0, 1, 2))) * (1.0 - 2.0 * floor(mod(gl_FragCoord.x, 2.0)))";

fn layers_volumes_and_cubes(gpu: &Gpu) -> Outcome {
    let with = |desc| gpu.new_texture_with(desc, &pixels("RGBYMC"));
    let (array, volume) = (
        with(TextureDesc::new_2d(RGBA8, 1, 2).array(3))?,
        with(TextureDesc::new_3d(RGBA8, 1, 2, 3))?,
    );
    let by_layer = "texture(t, vec3(uv, floor(gl_FragCoord.x)))";
    assert_eq!(
        sample(
            gpu,
            &array,
            nearest(),
            [3, 2],
            "uniform sampler2DArray t;",
            by_layer
        )?,
        "RBM GYC"
    );
    assert_eq!(
        sample(
            gpu,
            &volume,
            nearest(),
            [3, 2],
            "uniform sampler3D t;",
            "texture(t, uv.xyx)"
        )?,
        "RBM GYC"
    );
    let cube = with(TextureDesc::new_cube(RGBA8, 1))?;
    assert_eq!(
        sample(
            gpu,
            &cube,
            nearest(),
            [6, 1],
            "uniform samplerCube t;",
            &format!("textureLod(t, {FACES}, 0.0)")
        )?,
        "RGBYMC"
    );
    Ok(())
}

fn cube_arrays(gpu: &Gpu) -> Outcome {
    let cubes = gpu.new_texture_with(
        TextureDesc::new_cube(RGBA8, 1).array(2),
        &pixels("RGBYMC W.RRGG"),
    )?;
    let color = format!("textureLod(t, vec4({FACES}, floor(gl_FragCoord.y)), 0.0)");
    assert_eq!(
        sample(
            gpu,
            &cubes,
            nearest(),
            [6, 2],
            "uniform samplerCubeArray t;",
            &color
        )?,
        "RGBYMC W.RRGG"
    );
    Ok(())
}

fn views(gpu: &Gpu) -> Outcome {
    let (levels, array) = (
        three_levels(gpu)?,
        gpu.new_texture_with(TextureDesc::new_2d(RGBA8, 1, 1).array(4), &pixels("RGBY"))?,
    );
    let by_column = "texelFetch(t, ivec2(0), int(gl_FragCoord.x))";
    assert_eq!(
        sample(
            gpu,
            levels.view().levels(1..),
            nearest(),
            [2, 1],
            FLAT,
            by_column
        )?,
        "GB"
    );
    assert_eq!(
        sample(
            gpu,
            array.view().layer(2),
            nearest(),
            [1, 1],
            FLAT,
            "texture(t, uv)"
        )?,
        "B"
    );
    let by_layer = "texture(t, vec3(uv, floor(gl_FragCoord.x)))";
    assert_eq!(
        sample(
            gpu,
            array.view().layers(1..3),
            nearest(),
            [3, 1],
            "uniform sampler2DArray t;",
            by_layer
        )?,
        "GBB"
    );
    Ok(())
}

/// Depths of 0.25 on the left, and 0.75 on the right.
fn two_depths(gpu: &Gpu, format: TextureFormat) -> Result<Texture> {
    let depth = gpu.target(format, 2, 1)?;
    let target =
        RenderTarget::new().depth_stencil(DepthStencilAttachment::new(&depth).clear_depth(0.75));
    let desc = GraphicsPipelineDesc::new(&graphics_shader(&[(Stage::Vertex, PLACE)]), &target)
        .depth_test(CompareOp::Less);
    let desc =
        desc.vertex_buffer(VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0));
    gpu.render(&target, desc, |pass| {
        pass.set_vertex_data(0, &columns(0..2, 0.25))
            .draw(0..6, 0..1)
    })?;
    Ok(depth)
}

pub fn depth_formats(gpu: &Gpu) -> Vec<TextureFormat> {
    let is_target = |format: &TextureFormat| {
        format.has_depth()
            && gpu
                .format_support(*format)
                .allows(FormatUses::RENDER_TARGET)
    };
    TextureFormat::ALL
        .iter()
        .copied()
        .filter(is_target)
        .collect()
}

fn shadow_comparison(gpu: &Gpu) -> Outcome {
    let declarations = "uniform sampler2DShadow t; float lit(sampler2DShadow map, vec3 at) { return texture(map, at); }";
    for format in depth_formats(gpu) {
        for (compare, expected) in [(CompareOp::Less, ".W"), (CompareOp::Greater, "W.")] {
            let desc = SamplerDesc::new(Filter::Linear).compare(compare);
            assert_eq!(
                sample(
                    gpu,
                    &two_depths(gpu, format)?,
                    desc,
                    [2, 1],
                    declarations,
                    "vec4(lit(t, vec3(uv, 0.5)))"
                )?,
                expected
            );
        }
    }
    Ok(())
}

fn depth_as_a_number(gpu: &Gpu) -> Outcome {
    for format in depth_formats(gpu) {
        let binding = Binding::sampled_texture("t", &two_depths(gpu, format)?, &gpu.nearest()?);
        assert_near(
            &gpu.texels(&gpu.shade([2, 1], FLAT, "texture(t, uv).rrrr", [binding])?)?,
            [[64; 4], [191; 4]].as_flattened(),
            1,
        );
    }
    Ok(())
}

fn integer_textures(gpu: &Gpu) -> Outcome {
    let texture =
        gpu.new_texture_with(TextureDesc::new_2d(TextureFormat::R8Uint, 2, 1), &[0u8, 1])?;
    let picture = sample(
        gpu,
        &texture,
        nearest(),
        [2, 1],
        "uniform usampler2D t;",
        "vec4(texture(t, uv))",
    );
    assert_eq!(picture?, ".R");
    Ok(())
}

fn in_vertex_shaders(gpu: &Gpu) -> Outcome {
    let vertex = COVER.replace(
        "void main() {",
        "uniform sampler2D t; layout(location = 1) out vec4 tint; void main() { tint = texture(t, vec2(0.0));",
    );
    let fragment = "
        uniform sampler2D t; layout(location = 1) in vec4 tint; layout(location = 0) out vec4 color;
        void main() { color = tint + texture(t, vec2(1.0)); }";
    let set = gpu.new_shader_resource_bindings([Binding::sampled_texture(
        "t",
        &gpu.texture_of("RB")?,
        &gpu.nearest()?,
    )])?;
    assert_eq!(
        gpu.drawn([1, 1], pipeline_desc(&vertex, fragment, RGBA8), |pass| pass
            .set_shader_resources(&set)
            .draw(0..3, 0..1))?,
        "M"
    );
    Ok(())
}

fn one_dimensional_arrays(gpu: &Gpu) -> Outcome {
    let desc = TextureDesc::new_1d(RGBA8, 2)
        .array(2)
        .mipmapped()
        .usage(TextureUsage::SAMPLED | TextureUsage::RENDER_TARGET);
    let lines = gpu.new_texture_with(desc, &pixels("GG RR"))?;
    gpu.render(
        &cleared(lines.view().level(0).layer(1)),
        painter(RGBA8),
        |pass| fill(pass, &columns(0..4, 0.0), 'B'),
    )?;
    gpu.frame(|frame| frame.generate_mips(&lines))?;
    let color = "textureLod(t, vec2(0.5, floor(gl_FragCoord.x)), 1.0)";
    assert_eq!(
        sample(
            gpu,
            &lines,
            nearest(),
            [2, 1],
            "uniform sampler1DArray t;",
            color
        )?,
        "GB"
    );
    Ok(())
}
