//! Shaders that choose a layer or a viewport, and passes with no attachments.

use crate::harness::*;

cases! {
    a_cube_from_the_geometry_stage layers_from_the_vertex_stage some_layers_of_a_level slices_of_a_volume layers_resolve kinds_cannot_be_mixed
    kept_viewports_follow_wide_points
    viewports_from_the_geometry_stage viewports_from_the_vertex_stage no_attachments what_is_missing_is_named
}

const USAGE: TextureUsage = TextureUsage::RENDER_TARGET.union(TextureUsage::SAMPLED);

/// Paints by the bits of a number that the stage before hands on.
const BY_NUMBER: &str = "
    layout(location = 0) flat in int number;
    layout(location = 0) out vec4 color;
    void main() { color = vec4(number & 1, number >> 1 & 1, number >> 2 & 1, 1); }";

/// Covers each of `count` layers or viewports with the colour and the depth of its number plus one.
fn by_geometry(
    built_in: &str,
    count: u32,
    target: impl Into<TargetLayout>,
) -> GraphicsPipelineDesc {
    let geometry = format!(
        "
        layout(triangles) in;
        layout(triangle_strip, max_vertices = 18) out;
        layout(location = 0) flat out int number;
        void main() {{
            for (int index = 0; index < {count}; index++) {{
                for (int corner = 0; corner < 3; corner++) {{
                    {built_in} = index;
                    number = index + 1;
                    gl_Position = vec4(gl_in[corner].gl_Position.xy, float(index + 1) / 8.0, 1);
                    EmitVertex();
                }}
                EndPrimitive();
            }}
        }}"
    );
    let stages = [
        (Stage::Vertex, COVER),
        (Stage::Geometry, &geometry),
        (Stage::Fragment, BY_NUMBER),
    ];
    GraphicsPipelineDesc::new(&graphics_shader(&stages), target)
}

/// Does the same for each instance.
fn by_instance(built_in: &str, target: &RenderTarget) -> GraphicsPipelineDesc {
    let vertex = format!(
        "
        #extension GL_ARB_shader_viewport_layer_array : require
        layout(location = 0) flat out int number;
        void main() {{
            {built_in} = gl_InstanceIndex;
            number = gl_InstanceIndex + 1;
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0, 0, 1);
        }}"
    );
    pipeline_desc(&vertex, BY_NUMBER, target)
}

fn a_cube_from_the_geometry_stage(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::GeometryShader)?;
    let colors = gpu.new_texture(TextureDesc::new_cube(RGBA8, 1).usage(USAGE))?;
    let depth = gpu.new_texture(TextureDesc::new_cube(TextureFormat::Depth32Float, 1))?;
    let blue = ColorAttachment::new(&colors).clear([0.0, 1.0, 1.0, 1.0]);
    let target = RenderTarget::new()
        .color(blue)
        .depth_stencil(DepthStencilAttachment::new(&depth).clear_depth(1.0))
        .layered();
    assert_eq!(target.layout().view_count(), 1);
    gpu.render(
        &target,
        by_geometry("gl_Layer", 5, &target).depth_test(CompareOp::Less),
        |pass| pass.draw(0..3, 0..1),
    )?;
    assert_eq!(gpu.picture(&colors)?, "R G Y B M C");
    assert_eq!(
        gpu.texels::<f32>(&depth)?,
        [0.125, 0.25, 0.375, 0.5, 0.625, 1.0]
    );
    Ok(())
}

fn kinds_cannot_be_mixed(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::GeometryShader)?;
    let cube = gpu.new_texture(TextureDesc::new_cube(RGBA8, 1).usage(USAGE))?;
    let array = gpu.new_texture(TextureDesc::new_2d(RGBA8, 1, 1).array(6).usage(USAGE))?;
    let target = cleared(&cube).color(&array).layered();
    fails(
        gpu.begin_frame()?.render_pass(&target),
        ErrorKind::Unsupported,
        &["of one kind"],
    );
    Ok(())
}

fn kept_viewports_follow_wide_points(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::PointSize)?;
    gpu.need(Feature::MultipleViewports)?;
    let point = "void main() { gl_Position = vec4(9.0, 9.0, 0.0, 1.0); gl_PointSize = 2.0; }";
    let points = pipeline_desc(point, PAINT, RGBA8).topology(Topology::Points);
    let chooser = gpu.new_graphics_pipeline(by_geometry("gl_ViewportIndex", 2, RGBA8))?;
    let list = gpu.new_draw_list(RGBA8, |pass| pass.set_pipeline(&chooser).draw(0..3, 0..1))?;
    let picture = gpu.drawn([2, 1], points, |pass| {
        pass.set_viewport(Rect::new(0, 0, 1, 1))
            .set_viewport_at(1, Rect::new(1, 0, 1, 1));
        pass.set_push_constants(&paint('W')).draw(0..1, 0..1)?;
        pass.run(&list)
    })?;
    assert_eq!(picture, "RG");
    Ok(())
}

fn layers_from_the_vertex_stage(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::VertexLayer)?;
    let colors = gpu.new_texture(TextureDesc::new_2d(RGBA8, 2, 1).array(4).usage(USAGE))?;
    let target = cleared(&colors).layered();
    gpu.render(&target, by_instance("gl_Layer", &target), |pass| {
        pass.draw(0..3, 1..4)
    })?;
    assert_eq!(gpu.picture(&colors)?, ".. GG YY BB");
    // A pipeline that does not choose draws to the first.
    gpu.render(&target, painter(&target), |pass| {
        fill(pass, &columns(0..4, 0.0), 'W')
    })?;
    assert_eq!(gpu.picture(&colors)?, "WW .. .. ..");
    Ok(())
}

fn some_layers_of_a_level(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::GeometryShader)?;
    gpu.need(Feature::TextureViews)?;
    let colors = gpu.new_texture(
        TextureDesc::new_2d(RGBA8, 2, 2)
            .array(4)
            .levels(2)
            .usage(USAGE),
    )?;
    let level = colors.region().level(1);
    gpu.frame(|frame| frame.upload_texture(&level, &pixels("WWWW")))?;
    let target = cleared(colors.view().level(1).layers(1..3)).layered();
    gpu.render(&target, by_geometry("gl_Layer", 2, &target), |pass| {
        pass.draw(0..3, 0..1)
    })?;
    assert_eq!(letters(&gpu.texels(&level)?, 4), "WRGW");
    Ok(())
}

fn slices_of_a_volume(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::GeometryShader)?;
    let volume = gpu.new_texture(TextureDesc::new_3d(RGBA8, 1, 1, 4).usage(USAGE))?;
    let target = cleared(&volume).layered();
    gpu.render(&target, by_geometry("gl_Layer", 3, &target), |pass| {
        pass.draw(0..3, 0..1)
    })?;
    assert_eq!(gpu.picture(&volume)?, "R G Y .");
    fails(
        gpu.begin_frame()?
            .render_pass(&cleared(volume.view().layers(1..)).layered()),
        ErrorKind::Binding,
        &["volume"],
    );
    Ok(())
}

fn layers_resolve(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::GeometryShader)?;
    gpu.need(Feature::MultisampleArrays)?;
    let desc = TextureDesc::new_2d(RGBA8, 2, 1)
        .array(3)
        .usage(TextureUsage::RENDER_TARGET);
    let samples = gpu.new_texture(desc.clone().samples(4))?;
    let resolved = gpu.new_texture(desc)?;
    let target = RenderTarget::new()
        .color(
            ColorAttachment::new(&samples)
                .clear(BLACK)
                .resolve_to(&resolved),
        )
        .layered();
    gpu.render(&target, by_geometry("gl_Layer", 3, &target), |pass| {
        pass.draw(0..3, 0..1)
    })?;
    assert_eq!(gpu.picture(&resolved)?, "RR GG YY");
    Ok(())
}

/// Draws to four viewports, with a pipeline that covers each of them when it draws these instances.
fn draw_to_viewports(
    gpu: &Gpu,
    describe: impl Fn(&RenderTarget) -> GraphicsPipelineDesc,
    instances: u32,
) -> Outcome {
    gpu.need(Feature::MultipleViewports)?;
    let colors = gpu.target(RGBA8, 4, 3)?;
    let target = cleared(&colors);
    let chooser = gpu.new_graphics_pipeline(describe(&target))?;
    let plain = gpu.new_graphics_pipeline(painter(&target))?;
    gpu.frame(|frame| {
        let mut pass = frame.render_pass(&target)?;
        pass.set_viewport_at(1, Rect::new(2, 0, 2, 1))
            .set_scissor_at(2, Rect::new(1, 1, 2, 1))
            .set_viewport_at(3, Rect::default());
        pass.set_viewport(Rect::new(0, 0, 1, 1))
            .set_pipeline(&chooser)
            .draw(0..3, 0..instances)?;
        // Setting the first leaves the others as they are.
        pass.set_viewport_at(0, Rect::new(0, 2, 1, 1))
            .draw(0..3, 0..instances)?;
        fill(
            pass.set_pipeline(&plain)
                .set_viewport(Rect::new(3, 2, 1, 1)),
            &columns(0..4, 0.0),
            'W',
        )?;
        let too_many = gpu.limits().max_viewports;
        fails(
            pass.set_scissor_at(too_many, Rect::default())
                .draw(0..3, 0..1),
            ErrorKind::LimitExceeded,
            &["max_viewports"],
        );
        Ok(())
    })?;
    assert_eq!(gpu.picture(&colors)?, "R.GG .YY. R..W");
    Ok(())
}

fn viewports_from_the_geometry_stage(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::GeometryShader)?;
    draw_to_viewports(gpu, |target| by_geometry("gl_ViewportIndex", 4, target), 1)
}

fn viewports_from_the_vertex_stage(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::VertexLayer)?;
    draw_to_viewports(gpu, |target| by_instance("gl_ViewportIndex", target), 4)
}

fn no_attachments(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::FragmentStorage)?;
    let fragment = "
        layout(binding = 0) buffer Counts { uint counts[]; };
        void main() { atomicAdd(counts[int(gl_FragCoord.y)], 1u); }";
    let pipeline =
        gpu.new_graphics_pipeline(pipeline_desc(COVER, fragment, TargetLayout::new([])))?;
    let counts = gpu.zeros(4)?;
    let set = gpu.set([&counts])?;
    let colors = gpu.target(RGBA8, 1, 1)?;
    gpu.frame(|frame| {
        for [width, height] in [[5, 2], [100, 3]] {
            frame
                .render_pass(&RenderTarget::new().size(width, height))?
                .set_pipeline(&pipeline)
                .set_shader_resources(&set)
                .draw(0..3, 0..1)?;
            frame.render_pass(&cleared(&colors))?;
        }
        fails(
            frame.render_pass(&RenderTarget::new().size(0, 1)),
            ErrorKind::InvalidInput,
            &["0"],
        );
        fails(
            frame.render_pass(&cleared(&colors).size(1, 1)),
            ErrorKind::InvalidInput,
            &["`size`"],
        );
        Ok(())
    })?;
    assert_eq!(gpu.read::<u32>(&counts)?, [105, 105, 100, 0]);
    Ok(())
}

fn what_is_missing_is_named(gpu: &Gpu) -> Outcome {
    let colors = gpu.new_texture(TextureDesc::new_2d(RGBA8, 1, 1).array(2).usage(USAGE))?;
    let target = cleared(&colors);
    let made = gpu.new_graphics_pipeline(by_instance("gl_Layer", &target));
    let mut frame = gpu.begin_frame()?;
    if gpu.has(Feature::VertexLayer) {
        fails(
            frame
                .render_pass(&target)?
                .set_pipeline(&made?)
                .draw(0..3, 0..1),
            ErrorKind::Unsupported,
            &["`RenderTarget::layered`"],
        );
    } else {
        fails(
            made,
            ErrorKind::MissingFeature(Feature::VertexLayer),
            &["vertex"],
        );
        if !gpu.has(Feature::GeometryShader) {
            fails(
                frame.render_pass(&target.clone().layered()),
                ErrorKind::MissingFeature(Feature::VertexLayer),
                &["layered"],
            );
        }
    }
    if !gpu.has(Feature::MultipleViewports) {
        fails(
            frame
                .render_pass(&target)?
                .set_viewport_at(1, Rect::default())
                .draw(0..3, 0..1),
            ErrorKind::MissingFeature(Feature::MultipleViewports),
            &["viewport 1"],
        );
    }
    Ok(())
}
