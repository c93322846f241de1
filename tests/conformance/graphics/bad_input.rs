//! Mistakes with textures, pipelines and draws fail alike on every backend.

use crate::harness::*;
use ErrorKind::{InvalidInput, LimitExceeded, OutOfRange, Unsupported, UsageConflict};

cases! { textures transfers targets pipelines draws bound_textures feedback_loops }

fn textures(gpu: &Gpu) -> Outcome {
    let (flat, most) = (
        TextureDesc::new_2d(RGBA8, 4, 4),
        gpu.limits().max_texture_size,
    );
    fails(
        gpu.new_texture(TextureDesc::new_2d(RGBA8, 0, 1).label("sky")),
        InvalidInput,
        &["sky"],
    );
    fails(
        gpu.new_texture(TextureDesc::new_2d(RGBA8, most + 1, 1)),
        LimitExceeded,
        &[&most.to_string()],
    );
    fails(
        gpu.new_texture(flat.clone().array(u32::MAX)),
        LimitExceeded,
        &["max_texture_layers"],
    );
    fails(
        gpu.new_texture(flat.clone().levels(4)),
        InvalidInput,
        &["3 levels"],
    );
    assert_eq!(
        gpu.new_texture(flat.clone().mipmapped().levels(2))?
            .levels(),
        2
    );
    for samples in [0, 3, 128] {
        fails(
            gpu.new_texture(
                flat.clone()
                    .usage(TextureUsage::RENDER_TARGET)
                    .samples(samples),
            ),
            Unsupported,
            &["samples"],
        );
    }
    fails(
        gpu.new_sampler(SamplerDesc::new(Filter::Linear).lod_range(2.0, f32::NAN)),
        InvalidInput,
        &[],
    );
    Ok(())
}

fn transfers(gpu: &Gpu) -> Outcome {
    let (texture, other) = (
        gpu.texture_of("RG BW")?,
        gpu.target(TextureFormat::R8Unorm, 2, 2)?,
    );
    gpu.frame(|frame| {
        fails(
            frame.upload_texture(&texture, &[0u8; 15]),
            OutOfRange,
            &["16 bytes", "15"],
        );
        fails(
            frame.upload_texture(texture.region().rect(1, 0, 2, 1), &[0u32; 2]),
            OutOfRange,
            &[],
        );
        fails(
            frame.upload_texture(texture.region().rect(u32::MAX, 0, 2, 1), &[0u32; 2]),
            OutOfRange,
            &[],
        );
        fails(
            frame.upload_texture(texture.region().row_stride(4), &[0u32; 4]),
            InvalidInput,
            &["stride"],
        );
        fails(
            frame.read_back_texture::<u8>(texture.region().level(1)),
            OutOfRange,
            &["level"],
        );
        fails(
            frame.read_back_texture::<u8>(texture.region().layer(1)),
            OutOfRange,
            &["layer"],
        );
        fails(
            frame.copy_texture(&other, &texture),
            InvalidInput,
            &["R8Unorm", "Rgba8Unorm"],
        );
        fails(
            frame.copy_texture(&texture, texture.region().rect(1, 1, 1, 1)),
            OutOfRange,
            &[],
        );
        Ok(())
    })?;
    assert_eq!(gpu.picture(&texture)?, "RG BW");
    Ok(())
}

fn targets(gpu: &Gpu) -> Outcome {
    let (small, large) = (gpu.target(RGBA8, 1, 1)?, gpu.target(RGBA8, 2, 2)?);
    let begin = |target: RenderTarget| gpu.frame(|frame| frame.render_pass(&target).map(drop));
    fails(begin(RenderTarget::new()), InvalidInput, &["attachment"]);
    fails(begin(cleared(&small).color(&large)), InvalidInput, &[]);
    fails(begin(cleared(&small).color(&small)), UsageConflict, &[]);
    fails(
        begin(cleared(&gpu.texture_of("R")?)),
        InvalidInput,
        &["RENDER_TARGET"],
    );
    fails(
        begin(RenderTarget::new().depth_stencil(&small)),
        InvalidInput,
        &["depth"],
    );
    Ok(())
}

fn pipelines(gpu: &Gpu) -> Outcome {
    let create = |desc| gpu.new_graphics_pipeline(desc);
    let fragment = graphics_shader(&[(
        Stage::Fragment,
        "layout(location = 5) in vec4 tint; layout(location = 0) out vec4 color; void main() { color = tint; }",
    )]);
    fails(
        create(GraphicsPipelineDesc::new(&fragment, RGBA8)),
        InvalidInput,
        &["vertex"],
    );
    fails(
        create(
            GraphicsPipelineDesc::new(&graphics_shader(&[(Stage::Vertex, COVER)]), RGBA8)
                .shader(&fragment),
        ),
        ErrorKind::Binding,
        &["tint", "5"],
    );
    fails(
        create(pipeline_desc(PLACE, PAINT, RGBA8)),
        ErrorKind::Binding,
        &["position"],
    );
    let integers = VertexLayout::per_vertex(4).attribute(0, VertexFormat::Uint32, 0);
    fails(
        create(pipeline_desc(PLACE, PAINT, RGBA8).vertex_buffer(integers)),
        ErrorKind::Binding,
        &["position"],
    );
    fails(
        create(painter(TextureFormat::R32Uint)),
        ErrorKind::Binding,
        &["color", "R32Uint"],
    );
    fails(
        create(painter(RGBA8).depth_test(CompareOp::Less)),
        InvalidInput,
        &["depth"],
    );
    // What a shader leaves unwritten is masked, which makes the attachments differ.
    let one_of_two = create(painter(TargetLayout::new([RGBA8; 2])))
        .map(drop)
        .map_err(|error| error.kind());
    assert_eq!(
        one_of_two,
        if gpu.has(Feature::IndependentBlend) {
            Ok(())
        } else {
            Err(ErrorKind::MissingFeature(Feature::IndependentBlend))
        }
    );
    Ok(())
}

fn draws(gpu: &Gpu) -> Outcome {
    let other = gpu.new_graphics_pipeline(painter(TextureFormat::R8Unorm))?;
    let own = gpu.new_graphics_pipeline(painter(RGBA8))?;
    let picture = gpu.drawn([1, 1], painter(RGBA8), |pass| {
        fails(
            pass.set_push_constants(&paint('R')).draw(0..6, 0..1),
            ErrorKind::Binding,
            &["vertex buffer"],
        );
        fails(
            pass.set_vertex_data(0, &columns(0..4, 0.0))
                .draw(1..7, 0..1),
            OutOfRange,
            &["7", "6"],
        );
        fails(
            pass.draw_indexed(0..3, 0, 0..1),
            ErrorKind::Binding,
            &["index"],
        );
        fails(
            pass.set_index_data(IndexFormat::Uint16, &[0u16; 3])
                .draw_indexed(0..4, 0, 0..1),
            OutOfRange,
            &["4", "3"],
        );
        fails(
            pass.set_index_data(IndexFormat::Uint16, &[0, 1, 2])
                .draw_indexed(0..3, 0, 0..1),
            InvalidInput,
            &["i32"],
        );
        fails(
            pass.draw(0..3, 1 << 31..u32::MAX),
            LimitExceeded,
            &["instances"],
        );
        fails(
            pass.set_pipeline(&other).draw(0..6, 0..1),
            InvalidInput,
            &["R8Unorm", "Rgba8Unorm"],
        );
        pass.set_pipeline(&own)
            .set_push_constants(&paint('G'))
            .draw(0..6, 0..1)
    })?;
    assert_eq!(picture, "G");
    Ok(())
}

fn bound_textures(gpu: &Gpu) -> Outcome {
    let with = |texture: &Texture, desc| {
        gpu.shaded(
            [1, 1],
            "uniform sampler2D map;",
            "texture(map, uv)",
            [Binding::sampled_texture(
                "map",
                texture,
                &gpu.new_sampler(desc)?,
            )],
        )
    };
    let (linear, wrong) = (SamplerDesc::new(Filter::Linear), ErrorKind::Binding);
    fails(
        with(
            &gpu.new_texture(TextureDesc::new_3d(RGBA8, 1, 1, 1))?,
            linear.clone(),
        ),
        wrong,
        &["map"],
    );
    fails(
        with(
            &gpu.target(TextureFormat::R32Uint, 1, 1)?,
            SamplerDesc::new(Filter::Nearest),
        ),
        wrong,
        &["map"],
    );
    fails(
        with(&gpu.target(TextureFormat::Depth16, 1, 1)?, linear.clone()),
        Unsupported,
        &["map", "FILTER"],
    );
    fails(
        with(&gpu.texture_of("R")?, linear.compare(CompareOp::Less)),
        wrong,
        &["map"],
    );
    Ok(())
}

fn feedback_loops(gpu: &Gpu) -> Outcome {
    let texture = gpu.target(RGBA8, 1, 1)?;
    let set = gpu.new_shader_resource_bindings([Binding::sampled_texture(
        "t",
        &texture,
        &gpu.nearest()?,
    )])?;
    let desc = pipeline_desc(
        COVER,
        "uniform sampler2D t; layout(location = 0) out vec4 color; void main() { color = texture(t, vec2(0.5)); }",
        RGBA8,
    );
    fails(
        gpu.render(&cleared(&texture), desc, |pass| {
            pass.set_shader_resources(&set).draw(0..3, 0..1)
        }),
        UsageConflict,
        &["attachment", "sampled"],
    );
    Ok(())
}
