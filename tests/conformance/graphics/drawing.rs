//! Vertices, indices, instances and indirect draws.

use crate::harness::*;
use VertexFormat::{Float32, Float32x3, Unorm8x4};

cases! {
    topologies fans strips_restart indices base_vertex instances step_rates every_vertex_format matrix_attributes
    nothing_to_draw indirect indirect_with_first_instance counted per_draw_data occlusion_queries lists_draw
    a_counter_limits_only_its_own_draw
}

fn green<'p, 'a>(pass: &'p mut RenderPass<'a>) -> &'p mut RenderPass<'a> {
    pass.set_push_constants(&paint('G'))
}

/// A point in a target of 4 by 4 pixels.
fn at(x: f32, y: f32) -> [f32; 3] {
    [x / 2.0 - 1.0, 1.0 - y / 2.0, 0.0]
}

fn shape(gpu: &Gpu, topology: Topology, vertices: &[[f32; 3]]) -> Result<String> {
    gpu.drawn([4, 4], painter(RGBA8).topology(topology), |pass| {
        fill(pass, vertices, 'G')
    })
}

fn topologies(gpu: &Gpu) -> Outcome {
    assert_eq!(
        shape(gpu, Topology::Points, &[at(0.5, 0.5), at(2.5, 1.5)])?,
        "G... ..G. .... ...."
    );
    assert_eq!(
        shape(
            gpu,
            Topology::Lines,
            &[at(-1.0, 0.5), at(5.0, 0.5), at(1.5, -1.0), at(1.5, 5.0)]
        )?,
        "GGGG .G.. .G.. .G.."
    );
    let turns = [at(-1.0, 1.5), at(9.0, 1.5), at(0.5, -99.0), at(0.5, 5.0)];
    assert_eq!(
        shape(gpu, Topology::LineStrip, &turns)?,
        "G... GGGG G... G..."
    );
    assert_eq!(
        shape(
            gpu,
            Topology::Triangles,
            &[at(0.0, 0.0), at(0.0, 3.2), at(3.2, 0.0)]
        )?,
        "GGG. GG.. G... ...."
    );
    assert_eq!(
        shape(
            gpu,
            Topology::TriangleStrip,
            &[at(1.0, 0.0), at(1.0, 2.0), at(4.0, 0.0), at(4.0, 2.0)]
        )?,
        ".GGG .GGG .... ...."
    );
    Ok(())
}

fn fans(gpu: &Gpu) -> Outcome {
    assert_eq!(
        shape(
            gpu,
            Topology::TriangleFan,
            &[at(1.0, 0.0), at(1.0, 2.0), at(4.0, 2.0), at(4.0, 0.0)]
        )?,
        ".GGG .GGG .... ...."
    );
    Ok(())
}

/// The top and the bottom of each edge between four columns.
fn fence(gpu: &Gpu) -> Result<Buffer> {
    gpu.buffer(&Vec::from_iter(
        (0..10u8).map(|n| at(f32::from(n / 2), f32::from(n % 2 * 4))),
    ))
}

fn strips_restart(gpu: &Gpu) -> Outcome {
    let (fence, desc) = (
        fence(gpu)?,
        painter(RGBA8).topology(Topology::TriangleStrip),
    );
    let picture = gpu.drawn([4, 2], desc, |pass| {
        green(pass)
            .set_vertex_buffer(0, &fence)
            .set_scissor(Rect::new(0, 0, 4, 1));
        pass.set_index_data(IndexFormat::Uint16, &[0, 1, 2, 3, u16::MAX, 6, 7, 8, 9])
            .draw_indexed(0..9, 0, 0..1)?;
        pass.set_scissor(Rect::new(0, 1, 4, 1));
        pass.set_index_data(IndexFormat::Uint32, &[0, 1, 2, 3, u32::MAX, 4, 5, 6, 7])
            .draw_indexed(0..9, 0, 0..1)
    })?;
    assert_eq!(picture, "G..G G.G.");
    Ok(())
}

/// The triangles of each column of the [`fence`].
fn column_indices() -> Vec<u16> {
    (0..4)
        .flat_map(|column| [0, 1, 2, 2, 1, 3].map(|corner| 2 * column + corner))
        .collect()
}

fn indices(gpu: &Gpu) -> Outcome {
    let (fence, narrow) = (fence(gpu)?, gpu.buffer(&column_indices())?);
    let wide = gpu.buffer(&Vec::from_iter(column_indices().into_iter().map(u32::from)))?;
    let picture = gpu.drawn([4, 1], painter(RGBA8), |pass| {
        green(pass)
            .set_vertex_buffer(0, &fence)
            .set_index_buffer(IndexFormat::Uint16, narrow.slice(2..))
            .draw_indexed(5..11, 0, 0..1)?;
        pass.set_push_constants(&paint('B'))
            .set_index_buffer(IndexFormat::Uint32, &wide)
            .draw_indexed(18..24, 0, 0..1)
    })?;
    assert_eq!(picture, ".G.B");
    Ok(())
}

fn base_vertex(gpu: &Gpu) -> Outcome {
    let vertex = "void main() { gl_Position = vec4(float(gl_VertexIndex / 2) / 2.0 - 1.0, gl_VertexIndex % 2 * 2 - 1, 0.0, 1.0); }";
    let picture = gpu.drawn([4, 1], pipeline_desc(vertex, PAINT, RGBA8), |pass| {
        green(pass)
            .set_index_data(IndexFormat::Uint16, &column_indices())
            .draw_indexed(0..6, 4, 0..1)?;
        pass.set_push_constants(&paint('B'))
            .draw_indexed(18..24, -6, 0..1)
    })?;
    assert_eq!(picture, "B.G.");
    Ok(())
}

const TINTED: &str = "layout(location = 0) in vec4 tint; layout(location = 0) out vec4 color; void main() { color = tint; }";

/// Each instance is one column further right, and takes its colour from a second buffer.
fn instanced(step_rate: u32) -> GraphicsPipelineDesc {
    let vertex = "
        layout(location = 0) in vec4 position; layout(location = 3) in vec4 own; layout(location = 0) out vec4 tint;
        void main() { tint = own; gl_Position = position + vec4(0.5 * gl_InstanceIndex, 0.0, 0.0, 0.0); }";
    let desc = pipeline_desc(vertex, TINTED, RGBA8)
        .vertex_buffer(VertexLayout::per_vertex(12).attribute(0, Float32x3, 0));
    desc.vertex_buffer(
        VertexLayout::per_instance(4)
            .step_rate(step_rate)
            .attribute(3, Unorm8x4, 0),
    )
}

fn instance_data<'p, 'a>(pass: &'p mut RenderPass<'a>) -> &'p mut RenderPass<'a> {
    pass.set_vertex_data(0, &columns(0..1, 0.0))
        .set_vertex_data(1, &pixels("RGBY"))
}

fn instances(gpu: &Gpu) -> Outcome {
    assert_eq!(
        gpu.drawn([4, 1], instanced(1), |pass| instance_data(pass)
            .draw(0..6, 0..3))?,
        "RGB."
    );
    let picture = gpu.drawn([4, 1], instanced(1), |pass| {
        instance_data(pass).draw(0..6, 2..4)?;
        pass.set_index_data(IndexFormat::Uint16, &[0u16, 1, 2, 3, 4, 5])
            .draw_indexed(0..6, 0, 0..1)
    })?;
    assert_eq!(picture, "R.BY");
    Ok(())
}

fn step_rates(gpu: &Gpu) -> Outcome {
    assert_eq!(
        gpu.drawn([4, 1], instanced(2), |pass| instance_data(pass)
            .draw(0..6, 0..4))?,
        "RRGG"
    );
    Ok(())
}

fn every_vertex_format(gpu: &Gpu) -> Outcome {
    // `vertex_formats` has the packed ones, which come last.
    let is_plain = |format: &&VertexFormat| **format != VertexFormat::Unorm8x4Bgra;
    for &format in VertexFormat::ALL.iter().take_while(is_plain) {
        let name = format!("{format:?}");
        let count = name
            .split_once('x')
            .map_or(1, |(_, count)| count.parse().unwrap());
        let size = (format.size() / count) as usize;
        let most = u32::MAX >> (32 - 8 * size);
        let (prefix, values, codes) = match (&name[..2], size) {
            ("Fl", 4) => (
                "",
                [1.5, -2.0, 3.0, 4.0],
                [1.5f32, -2.0, 3.0, 4.0].map(f32::to_bits),
            ),
            ("Fl", _) => ("", [1.5, -2.0, 3.0, 4.0], [0x3E00, 0xC000, 0x4200, 0x4400]),
            ("Ui", _) => ("u", [200.0, 2.0, 3.0, 4.0], [200, 2, 3, 4]),
            ("Si", _) => ("i", [-1.0, 2.0, -3.0, 4.0], [most, 2, most - 2, 4]),
            ("Un", _) => ("", [1.0, 0.2, 0.0, 0.0], [most, most / 5, 0, 0]),
            _ => ("", [1.0, -1.0, 0.0, 0.0], [most / 2, most / 2 + 2, 0, 0]),
        };
        // What a format lacks reads as 0, 0, 0, 1.
        let wanted: [f32; 4] = std::array::from_fn(|n| {
            if n < count as usize {
                values[n]
            } else {
                (n / 3) as f32
            }
        });
        let (rows, widened) = if count == 3 {
            (3, "vec4(value, 1)")
        } else {
            (4, "vec4(value)")
        };
        let start = format!(
            "layout(location = 0) in {prefix}vec{rows} value; layout(push_constant) uniform P {{ vec4 wanted; }};
            layout(location = 0) out vec4 tint;
            void main() {{ vec2 uv; tint = vec4(distance({widened}, wanted) < 1e-3);"
        );
        let vertex = start + COVER.split_once("void main() {").unwrap().1;
        let bytes: Vec<u8> = [0xEE; 4]
            .into_iter()
            .chain(
                codes
                    .iter()
                    .flat_map(|code| code.to_le_bytes().into_iter().take(size)),
            )
            .collect();
        let desc = pipeline_desc(&vertex, TINTED, RGBA8)
            .vertex_buffer(VertexLayout::per_instance(20).attribute(0, format, 4));
        let buffer = gpu.buffer(&bytes[..4 + format.size() as usize])?;
        assert_eq!(
            gpu.drawn([1, 1], desc, |pass| pass
                .set_vertex_buffer(0, &buffer)
                .set_push_constants(&wanted)
                .draw(0..3, 0..1))?,
            "W",
            "{name}"
        );
    }
    Ok(())
}

fn matrix_attributes(gpu: &Gpu) -> Outcome {
    let vertex = "layout(location = 0) in vec4 position; layout(location = 1) in mat4 model; void main() { gl_Position = model * position; }";
    let models = (0..4).fold(VertexLayout::per_instance(64), |layout, n| {
        layout.attribute(1 + n, VertexFormat::Float32x4, 16 * n)
    });
    let desc = pipeline_desc(vertex, PAINT, RGBA8)
        .vertex_buffer(VertexLayout::per_vertex(12).attribute(0, Float32x3, 0))
        .vertex_buffer(models);
    let moved = |x: f32| {
        [
            [1.0, 0.0, 0.0, 0.0],
            [0.0, 1.0, 0.0, 0.0],
            [0.0, 0.0, 1.0, 0.0],
            [x, 0.0, 0.0, 1.0],
        ]
    };
    let draw = |pass: &mut RenderPass<'_>| {
        green(pass)
            .set_vertex_data(0, &columns(0..1, 0.0))
            .set_vertex_data(1, &[moved(0.5), moved(1.5)])
            .draw(0..6, 0..2)
    };
    assert_eq!(gpu.drawn([4, 1], desc, draw)?, ".G.G");
    Ok(())
}

fn nothing_to_draw(gpu: &Gpu) -> Outcome {
    let (empty, desc) = (
        gpu.zeros(0)?,
        pipeline_desc(PLACE, PAINT, RGBA8)
            .vertex_buffer(VertexLayout::per_vertex(4).attribute(0, Float32, 0)),
    );
    let picture = gpu.drawn([1, 1], desc, |pass| {
        green(pass).set_vertex_buffer(0, &empty).draw(0..0, 0..1)?;
        pass.set_index_buffer(IndexFormat::Uint16, &empty)
            .draw_indexed(0..0, 0, 0..1)?;
        pass.set_vertex_data::<f32>(0, &[]).draw(0..0, 0..0)
    })?;
    assert_eq!(picture, ".");
    Ok(())
}

fn four_columns(gpu: &Gpu, draw: impl FnOnce(&mut RenderPass<'_>) -> Outcome) -> Result<String> {
    let vertices = gpu.buffer(&[0, 1, 2, 3].map(|column| columns(column..column + 1, 0.0)))?;
    let indices = gpu.buffer(&Vec::from_iter((0..26u16).rev()))?;
    gpu.drawn([4, 1], painter(RGBA8), |pass| {
        draw(
            green(pass)
                .set_vertex_buffer(0, &vertices)
                .set_index_buffer(IndexFormat::Uint16, indices.slice(4..)),
        )
    })
}

fn indirect(gpu: &Gpu) -> Outcome {
    let (plain, indexed) = (
        gpu.buffer(&[[6u32, 1, 0, 0], [6, 1, 6, 0], [6, 1, 18, 0]])?,
        gpu.buffer(&[[6u32, 1, 0, 0, 0], [6, 1, 18, 6, 0]])?,
    );
    assert_eq!(
        four_columns(gpu, |pass| pass.draw_indirect(plain.slice(16..)))?,
        ".G.."
    );
    assert_eq!(
        four_columns(gpu, |pass| pass
            .draw_indirect(IndirectDraws::new(&plain, 3)))?,
        "GG.G"
    );
    assert_eq!(
        four_columns(gpu, |pass| pass
            .draw_indirect(IndirectDraws::new(&plain, 2).stride(32)))?,
        "G..G"
    );
    assert_eq!(
        four_columns(gpu, |pass| pass
            .draw_indexed_indirect(IndirectDraws::new(&indexed, 2)))?,
        ".G.G"
    );
    Ok(())
}

fn indirect_with_first_instance(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::DrawIndirectFirstInstance)?;
    let arguments = gpu.buffer(&[6u32, 2, 0, 1])?;
    assert_eq!(
        gpu.drawn([4, 1], instanced(1), |pass| instance_data(pass)
            .draw_indirect(&arguments))?,
        ".GB."
    );
    Ok(())
}

fn counted(gpu: &Gpu) -> Outcome {
    let (arguments, counts) = (
        gpu.buffer(&[0, 6, 12, 18].map(|first| [6u32, 1, first, 0]))?,
        gpu.buffer(&[9u32, 2])?,
    );
    let draw = |draws: IndirectDraws<'_>| four_columns(gpu, |pass| pass.draw_indirect(draws));
    assert_eq!(
        draw(IndirectDraws::new(&arguments, 3).counted_by(&counts))?,
        "GGG."
    );
    assert_eq!(
        draw(IndirectDraws::new(&arguments, 4).counted_by(counts.slice(4..)))?,
        "GG.."
    );
    fails(
        draw(
            IndirectDraws::new(&arguments, 2)
                .stride(32)
                .counted_by(&counts),
        ),
        ErrorKind::InvalidInput,
        &["packed"],
    );
    Ok(())
}

fn a_counter_limits_only_its_own_draw(gpu: &Gpu) -> Outcome {
    let arguments = gpu.buffer(&[0, 6, 12, 18].map(|first| [6u32, 1, first, 0]))?;
    let counter = gpu.buffer(&[1u32])?;
    let all_four = IndirectDraws::new(&arguments, 4);
    let in_one_pass = four_columns(gpu, |pass| {
        pass.draw_indirect(all_four.counted_by(&counter))?;
        pass.draw_indirect(all_four)
    })?;
    assert_eq!(in_one_pass, "GGGG");
    let in_a_later_frame = four_columns(gpu, |pass| pass.draw_indirect(all_four))?;
    assert_eq!(in_a_later_frame, "GGGG");
    Ok(())
}

fn per_draw_data(gpu: &Gpu) -> Outcome {
    let vertex = PLACE.replace(
        "void main() { gl_Position = position",
        "uniform float shift; void main() { gl_Position = position + vec4(shift, 0, 0, 0)",
    );
    let fragment = "
        uniform Red { float red; }; uniform Green { float green; }; layout(push_constant) uniform Blue { float blue; };
        layout(location = 0) out vec4 color; void main() { color = vec4(red, green, blue, 1.0); }";
    let desc = pipeline_desc(&vertex, fragment, RGBA8)
        .vertex_buffer(VertexLayout::per_vertex(12).attribute(0, Float32x3, 0));
    let reds = gpu.buffer(&[[0.0f32; 64], [1.0; 64]])?;
    let set = gpu.new_shader_resource_bindings([Binding::buffer("Red", reds.slice(..4))])?;
    let picture = gpu.drawn(
        [4, 1],
        desc.dynamic_offset(0, "Red").transient_uniforms("Green"),
        |pass| {
            pass.set_vertex_data(0, &columns(0..1, 0.0));
            for (column, [red, green, blue, _]) in (0u8..).zip("YBCR".chars().map(paint)) {
                pass.set_uniform("shift", f32::from(column) / 2.0)
                    .set_shader_resources_at(0, &set, &[256 * red as u32]);
                pass.set_uniform_block("Green", &green)
                    .set_push_constants(&blue)
                    .draw(0..6, 0..1)?;
            }
            Ok(())
        },
    )?;
    assert_eq!(picture, "YBCR");
    Ok(())
}

fn occlusion_queries(gpu: &Gpu) -> Outcome {
    let depth =
        DepthStencilAttachment::new(&gpu.target(TextureFormat::Depth16, 4, 1)?).clear_depth(0.5);
    let (target, mut queries) = (
        cleared(&gpu.target(RGBA8, 4, 1)?).depth_stencil(depth),
        Vec::new(),
    );
    gpu.render(
        &target,
        painter(&target).depth_test(CompareOp::Less),
        |pass| {
            for vertices in [&columns(0..4, 0.75)[..], &columns(1..2, 0.25), &[]] {
                queries.push(pass.begin_occlusion_query()?);
                fill(pass, vertices, 'W')?;
                pass.end_occlusion_query();
            }
            Ok(())
        },
    )?;
    assert_eq!(
        queries
            .iter()
            .map(Query::wait)
            .collect::<Result<Vec<_>>>()?,
        [false, true, false]
    );
    Ok(())
}

fn lists_draw(gpu: &Gpu) -> Outcome {
    let (texture, pipeline) = (
        gpu.target(RGBA8, 4, 1)?,
        gpu.new_graphics_pipeline(painter(RGBA8))?,
    );
    let mut list = gpu.begin_command_list()?;
    fill(
        list.render_pass(&RenderTarget::new().color(&texture))?
            .set_pipeline(&pipeline),
        &columns(0..1, 0.0),
        'G',
    )?;
    list.copy_texture(
        texture.region().rect(0, 0, 3, 1),
        texture.region().rect(1, 0, 3, 1),
    )?;
    let list = list.finish()?;
    for expected in ["GG..", "GGG."] {
        gpu.frame(|frame| frame.run(&list))?;
        assert_eq!(gpu.picture(&texture)?, expected);
    }
    Ok(())
}
