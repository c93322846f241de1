//! Storage textures, and results that pass between compute and drawing.

use super::formats::{Texel, plain_colors};
use crate::harness::*;

cases! {
    stores_reach_a_readback every_storage_format loads_and_stores atomics levels_and_layers compute_feeds_a_draw
    a_draw_feeds_compute vertex_shaders_read_storage fragment_shaders_write_storage
}

fn image(gpu: &Gpu, desc: TextureDesc) -> Result<Texture> {
    gpu.need(Feature::Compute)?;
    gpu.new_texture(desc.usage(TextureUsage::STORAGE | TextureUsage::SAMPLED))
}

fn run_on(gpu: &Gpu, source: &str, view: impl Into<TextureView>) -> Outcome {
    gpu.dispatch(
        &gpu.compute(source)?,
        &gpu.new_shader_resource_bindings([Binding::texture(0, view)])?,
        1,
    )
}

fn stores_reach_a_readback(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "layout(local_size_x = 16, local_size_y = 8) in;
        layout(binding = 0, rgba8) writeonly uniform image2D image;
        uniform float value;
        void main() { imageStore(image, ivec2(gl_GlobalInvocationID.xy), vec4(value)); }",
    )?;
    let (side, frames) = if gpu.adapter().kind == AdapterKind::Software {
        (256, 10)
    } else {
        (2048, 200)
    };
    let texture = image(gpu, TextureDesc::new_2d(RGBA8, side, side))?;
    let set = gpu.new_shader_resource_bindings([Binding::texture(0, &texture)])?;
    let expected = [0u8, 255].map(|byte| vec![byte; 4 * (side * side) as usize]);
    let mut bytes = expected[1].clone();
    for parity in (0..frames).map(|frame| frame % 2) {
        let ticket = gpu.frame(|frame| {
            let value = parity as f32;
            frame
                .compute_pass()
                .set_pipeline(&pipeline)
                .set_shader_resources(&set)
                .set_uniform("value", value)
                .dispatch_threads(side, side, 1)?;
            frame.read_back_texture(&texture)
        })?;
        ticket.wait_into(&mut bytes)?;
        assert!(bytes == expected[parity]);
    }
    Ok(())
}

/// The shader names no format, so it takes that of each texture.
fn every_storage_format(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    for format in plain_colors(gpu, FormatUses::STORAGE) {
        let (texel, texture) = (
            Texel::of(format),
            image(gpu, TextureDesc::new_2d(format, 2, 1))?,
        );
        let (prefix, value) = (texel.prefix, texel.glsl());
        run_on(
            gpu,
            &format!(
                "layout(binding = 0) writeonly uniform {prefix}image2D t; void main() {{ imageStore(t, ivec2(1, 0), {value}); }}"
            ),
            &texture,
        )?;
        assert_eq!(
            gpu.texels::<u8>(&texture)?,
            [vec![0; texel.bytes.len()], texel.bytes].concat(),
            "{format:?}"
        );
    }
    Ok(())
}

fn loads_and_stores(gpu: &Gpu) -> Outcome {
    let (texture, result) = (
        image(gpu, TextureDesc::new_2d(TextureFormat::R32Uint, 1, 1))?,
        gpu.zeros(1)?,
    );
    gpu.frame(|frame| frame.upload_texture(&texture, &[3u32]))?;
    run_on(
        gpu,
        "layout(binding = 0, r32ui) uniform uimage2D t; void main() { imageStore(t, ivec2(0), imageLoad(t, ivec2(0)) * 3); }",
        &texture,
    )?;
    let load = gpu.compute("layout(r32ui) readonly uniform uimage2D t; buffer B { uint n; }; void main() { n = imageLoad(t, ivec2(0)).x; }")?;
    gpu.dispatch(
        &load,
        &gpu.new_shader_resource_bindings([
            Binding::texture("t", &texture),
            Binding::buffer("B", &result),
        ])?,
        1,
    )?;
    assert_eq!(gpu.read::<u32>(&result)?, [9]);
    Ok(())
}

fn atomics(gpu: &Gpu) -> Outcome {
    let texture = image(gpu, TextureDesc::new_2d(TextureFormat::R32Uint, 1, 1))?;
    run_on(
        gpu,
        "layout(local_size_x = 50) in; layout(binding = 0, r32ui) uniform uimage2D t; void main() { imageAtomicAdd(t, ivec2(0), 2); }",
        &texture,
    )?;
    assert_eq!(gpu.texels::<u32>(&texture)?, [100]);
    Ok(())
}

fn levels_and_layers(gpu: &Gpu) -> Outcome {
    let store = |kind: &str, at: &str| {
        format!(
            "layout(binding = 0, rgba8) writeonly uniform image{kind} t; void main() {{ imageStore(t, {at}, vec4(1.0)); }}"
        )
    };
    let (array, volume) = (
        image(gpu, TextureDesc::new_2d(RGBA8, 4, 2).array(3).levels(2))?,
        image(gpu, TextureDesc::new_3d(RGBA8, 2, 1, 2))?,
    );
    run_on(
        gpu,
        &store("2DArray", "ivec3(1, 0, 2)"),
        array.view().level(1),
    )?;
    run_on(
        gpu,
        &store("2D", "ivec2(0)"),
        array.view().level(1).layer(1),
    )?;
    run_on(gpu, &store("3D", "ivec3(0, 0, 1)"), &volume)?;
    assert_eq!(
        letters(&gpu.texels(array.region().level(1))?, 2),
        ".. W. .W"
    );
    assert_eq!(gpu.picture(&volume)?, ".. W.");
    Ok(())
}

fn compute_feeds_a_draw(gpu: &Gpu) -> Outcome {
    let prepare = gpu.compute(
        "layout(binding = 0) buffer V { float vertices[9]; };
        layout(binding = 1) buffer I { uint indices[3]; };
        layout(binding = 2) buffer A { uint arguments[5]; };
        void main() {
            vertices = float[](-1, -1, 0, 3, -1, 0, -1, 3, 0);
            indices = uint[](0, 1, 2);
            arguments = uint[](3, 1, 0, 0, 0);
        }",
    )?;
    let (vertices, indices, arguments) = (gpu.zeros(9)?, gpu.zeros(3)?, gpu.zeros(5)?);
    let (texture, pipeline) = (
        gpu.target(RGBA8, 4, 4)?,
        gpu.new_graphics_pipeline(painter(RGBA8))?,
    );
    gpu.frame(|frame| {
        frame
            .compute_pass()
            .set_pipeline(&prepare)
            .set_shader_resources(&gpu.set([&vertices, &indices, &arguments])?)
            .dispatch(1, 1, 1)?;
        let mut pass = frame.render_pass(&cleared(&texture))?;
        pass.set_pipeline(&pipeline)
            .set_vertex_buffer(0, &vertices)
            .set_index_buffer(IndexFormat::Uint32, &indices);
        pass.set_push_constants(&paint('G'))
            .draw_indexed_indirect(&arguments)
    })?;
    assert_eq!(gpu.picture(&texture)?, "GGGG GGGG GGGG GGGG");
    Ok(())
}

fn a_draw_feeds_compute(gpu: &Gpu) -> Outcome {
    let invert = gpu.compute(
        "uniform sampler2D source; layout(rgba8) writeonly uniform image2D target;
        void main() { ivec2 at = ivec2(gl_WorkGroupID.xy); imageStore(target, at, 1.0 - texelFetch(source, at, 0)); }",
    )?;
    let (drawn, inverted) = (
        gpu.target(RGBA8, 2, 2)?,
        image(gpu, TextureDesc::new_2d(RGBA8, 2, 2))?,
    );
    let bindings = [
        Binding::sampled_texture("source", &drawn, &gpu.nearest()?),
        Binding::texture("target", &inverted),
    ];
    let (set, pipeline) = (
        gpu.new_shader_resource_bindings(bindings)?,
        gpu.new_graphics_pipeline(painter(RGBA8))?,
    );
    gpu.frame(|frame| {
        fill(
            frame.render_pass(&cleared(&drawn))?.set_pipeline(&pipeline),
            &quad([0.0, 1.0, 1.0, 0.0], 0.0),
            'R',
        )?;
        frame
            .compute_pass()
            .set_pipeline(&invert)
            .set_shader_resources(&set)
            .dispatch(2, 2, 1)
    })?;
    let binding = Binding::sampled_texture("t", &inverted, &gpu.nearest()?);
    assert_eq!(
        gpu.shaded([2, 2], "uniform sampler2D t;", "texture(t, uv)", [binding])?,
        "WC WW"
    );
    Ok(())
}

fn vertex_shaders_read_storage(gpu: &Gpu) -> Outcome {
    let vertex = "
        layout(binding = 0) buffer V { float n[]; };
        void main() { int i = n.length() - 18 + 3 * gl_VertexIndex; gl_Position = vec4(n[i], n[i + 1], n[i + 2], 1.0); }";
    let set = gpu.set([&gpu.buffer(&[columns(0..1, 0.0), columns(2..3, 0.0)])?])?;
    let draw = |pass: &mut RenderPass<'_>| {
        pass.set_shader_resources(&set)
            .set_push_constants(&paint('G'))
            .draw(0..6, 0..1)
    };
    assert_eq!(
        gpu.drawn([4, 1], pipeline_desc(vertex, PAINT, RGBA8), draw)?,
        "..G."
    );
    Ok(())
}

fn fragment_shaders_write_storage(gpu: &Gpu) -> Outcome {
    let fragment = "layout(binding = 0) buffer B { uint n; }; layout(location = 0) out vec4 color; void main() { atomicAdd(n, 1); color = vec4(1.0); }";
    let counter = gpu.zeros(1)?;
    let set = gpu.set([&counter])?;
    gpu.drawn([5, 3], pipeline_desc(COVER, fragment, RGBA8), |pass| {
        pass.set_shader_resources(&set).draw(0..3, 0..2)
    })?;
    assert_eq!(gpu.read::<u32>(&counter)?, [30]);
    Ok(())
}
