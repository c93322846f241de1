//! Errors in drawing, each followed by the remedy that its message gives.

use crate::harness::*;

cases! {
    sampling_every_level_while_drawing_to_one multisampling_without_sampling choosing_a_layer
    a_repeated_dynamic_offset a_compute_entry_point too_many_counted_draws
}

const TARGET: TextureUsage = TextureUsage::RENDER_TARGET;

fn sampling_every_level_while_drawing_to_one(gpu: &Gpu) -> Outcome {
    let desc = TextureDesc::new_2d(RGBA8, 2, 2)
        .levels(2)
        .usage(TARGET | TextureUsage::SAMPLED);
    let texture = gpu.new_texture(desc)?;
    gpu.frame(|frame| frame.upload_texture(texture.region().level(0), &pixels("GG GG")))?;
    let fragment = "
        uniform sampler2D source;
        layout(location = 0) out vec4 color;
        void main() { color = texelFetch(source, ivec2(0), 0); }";
    let target = cleared(texture.view().level(1));
    let draw_from = |source: TextureView| -> Result<String> {
        let binding = Binding::sampled_texture("source", source, &gpu.nearest()?);
        let set = gpu.new_shader_resource_bindings([binding])?;
        gpu.render(&target, pipeline_desc(COVER, fragment, &target), |pass| {
            pass.set_shader_resources(&set).draw(0..3, 0..1)
        })?;
        Ok(letters(&gpu.texels(texture.region().level(1))?, 1))
    };

    let error = draw_from(texture.view()).unwrap_err();
    let advises_a_view = error.to_string().contains("`Texture::view`");
    assert_eq!(advises_a_view, gpu.has(Feature::TextureViews), "{error}");
    fails::<()>(
        Err(error),
        ErrorKind::UsageConflict,
        &["a copy in a second texture"],
    );
    if advises_a_view {
        assert_eq!(draw_from(texture.view().level(0))?, "G");
    }
    let copy = gpu.target(RGBA8, 2, 2)?;
    gpu.frame(|frame| frame.copy_texture(texture.region().level(0), &copy))?;
    assert_eq!(draw_from(copy.view())?, "G");
    Ok(())
}

fn multisampling_without_sampling(gpu: &Gpu) -> Outcome {
    let desc = TextureDesc::new_2d(RGBA8, 1, 1).samples(4);
    let feature = Feature::MultisampleTextures;
    if !gpu.has(feature) {
        let remedy = "`TextureUsage::RENDER_TARGET` alone";
        fails(
            gpu.new_texture(desc.clone()),
            ErrorKind::MissingFeature(feature),
            &[remedy],
        );
    }
    let samples = gpu.new_texture(desc.usage(TARGET))?;
    let resolved = gpu.target(RGBA8, 1, 1)?;
    let target = RenderTarget::new().color(ColorAttachment::new(&samples).resolve_to(&resolved));
    gpu.render(&target, painter(&target), |pass| {
        fill(pass, &columns(0..4, 0.0), 'G')
    })?;
    assert_eq!(gpu.picture(&resolved)?, "G");
    Ok(())
}

fn choosing_a_layer(gpu: &Gpu) -> Outcome {
    let geometry = "
        layout(triangles, invocations = 1) in;
        layout(triangle_strip, max_vertices = 18) out;
        void main() {
            for (int face = 0; face < 6; face++) {
                for (int corner = 0; corner < 3; corner++) {
                    gl_Layer = face;
                    gl_Position = gl_in[corner].gl_Position;
                    EmitVertex();
                }
                EndPrimitive();
            }
        }";
    let cube = gpu.new_texture(TextureDesc::new_cube(RGBA8, 1).usage(TARGET))?;
    let everything = columns(0..4, 0.0);
    let layered = painter(RGBA8).shader(&graphics_shader(&[(Stage::Geometry, geometry)]));
    gpu.need(Feature::GeometryShader)?;
    fails(
        gpu.render(&cleared(&cube), layered, |pass| {
            fill(pass, &everything, 'G')
        }),
        ErrorKind::Unsupported,
        &["gl_Layer", "RenderTarget::layered", "multiview"],
    );

    for face in 0..6 {
        let target = cleared(cube.view().layer(face));
        gpu.render(&target, painter(&target), |pass| {
            fill(pass, &everything, 'G')
        })?;
    }
    assert_eq!(gpu.picture(&cube)?, "G G G G G G");
    let target = cleared(cube.view().layers(..));
    gpu.render(&target, painter(&target), |pass| {
        fill(pass, &everything, 'B')
    })?;
    assert_eq!(gpu.picture(&cube)?, "B B B B B B");
    Ok(())
}

fn a_repeated_dynamic_offset(gpu: &Gpu) -> Outcome {
    let fragment = "
        layout(binding = 3) uniform Brush { vec4 paint; };
        layout(location = 0) out vec4 color;
        void main() { color = paint; }";
    let once = pipeline_desc(COVER, fragment, RGBA8).dynamic_offset(0, "Brush");
    for twice in [
        once.clone().dynamic_offset(0, "Brush"),
        once.clone().dynamic_offset(0, 3),
    ] {
        fails(
            gpu.new_graphics_pipeline(twice),
            ErrorKind::InvalidInput,
            &["two dynamic offsets", "once"],
        );
    }
    gpu.new_graphics_pipeline(once).map(drop)
}

fn a_compute_entry_point(gpu: &Gpu) -> Outcome {
    let desc = painter(RGBA8).entry_point(Stage::Compute, "main");
    fails(
        gpu.new_graphics_pipeline(desc),
        ErrorKind::InvalidInput,
        &["no compute stage", "ComputePipelineDesc"],
    );
    Ok(())
}

fn too_many_counted_draws(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::DrawIndirectCount)?;
    let gpu = &gpu.another_with(|mut options| {
        let hooks = &mut rhi_core::backend::settings(&mut options).hooks;
        hooks.restrict = Some(|capabilities| capabilities.max_counted_draws = 2);
        options
    })?;
    let vertices = [0, 1, 2, 3].map(|column| columns(column..column + 1, 0.0));
    let arguments = gpu.buffer(&[0, 6, 12, 18].map(|first| [6u32, 1, first, 0]))?;
    let counters = gpu.buffer(&[2u32, 1])?;
    let picture = gpu.drawn([4, 1], painter(RGBA8), |pass| {
        pass.set_vertex_data(0, &vertices)
            .set_push_constants(&paint('G'));
        let all = IndirectDraws::new(&arguments, 4).counted_by(&counters);
        fails(
            pass.draw_indirect(all),
            ErrorKind::LimitExceeded,
            &["at most 2", "several calls"],
        );
        pass.draw_indirect(IndirectDraws::new(&arguments, 2).counted_by(&counters))?;
        pass.draw_indirect(
            IndirectDraws::new(arguments.slice(32..), 2).counted_by(counters.slice(4..)),
        )
    })?;
    assert_eq!(picture, "GGG.");
    Ok(())
}
