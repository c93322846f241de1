//! The first vertex and instance reach the built-ins and the vertex buffers alike, in direct and indirect draws.

use crate::harness::*;

cases! { direct indirect indexed_and_strided mixed_with_direct written_by_a_shader with_every_attribute_taken without_a_base_instance }

/// A point for each instance, in the first of two pixels if its index is even.
const VERTEX: &str = "
    layout(location = 0) in uint per_vertex;
    layout(location = 1) in uint per_instance;
    layout(location = 0) flat out uvec4 seen;
    void main() {
        seen = uvec4(gl_VertexIndex, gl_InstanceIndex, per_vertex, per_instance);
        gl_Position = vec4(float(gl_InstanceIndex % 2) - 0.5, 0.0, 0.5, 1.0);
    }";

const FRAGMENT: &str = "
    layout(location = 0) flat in uvec4 seen;
    layout(location = 0) out uvec4 color;
    void main() { color = seen; }";

/// What the shader sees of one vertex of one instance.
fn point(vertex: u32, instance: u32) -> [u32; 4] {
    [vertex, instance, 100 + vertex, 200 + instance]
}

fn points(gpu: &Gpu, draw: impl FnOnce(&mut RenderPass<'_>) -> Outcome) -> Result<Vec<[u32; 4]>> {
    points_of(gpu, VERTEX, 2, draw)
}

/// The two pixels that some draws make. Every attribute after the first reads the instance's number.
fn points_of(
    gpu: &Gpu,
    vertex: &str,
    attributes: u32,
    draw: impl FnOnce(&mut RenderPass<'_>) -> Outcome,
) -> Result<Vec<[u32; 4]>> {
    let texture = gpu.target(TextureFormat::Rgba32Uint, 2, 1)?;
    let target = cleared(&texture);
    let mut per_instance = VertexLayout::per_instance(4);
    for location in 1..attributes {
        per_instance = per_instance.attribute(location, VertexFormat::Uint32, 0);
    }
    let desc = pipeline_desc(vertex, FRAGMENT, &target)
        .topology(Topology::Points)
        .vertex_buffer(VertexLayout::per_vertex(4).attribute(0, VertexFormat::Uint32, 0))
        .vertex_buffer(per_instance);
    gpu.render(&target, desc, |pass| {
        pass.set_vertex_data(0, &Vec::from_iter(100..116u32))
            .set_vertex_data(1, &Vec::from_iter(200..216u32))
            .set_index_data(IndexFormat::Uint16, &[9u16, 7, 12, 0]);
        draw(pass)
    })?;
    gpu.texels(&texture)
}

/// A buffer of arguments. Every OpenGL with indirect draws has the feature for their first instance.
fn arguments(gpu: &Gpu, words: &[i32]) -> Result<Buffer> {
    let is_opengl = matches!(gpu.profile.backend, Backend::Gl | Backend::Gles);
    if is_opengl && gpu.has(Feature::DrawIndirect) {
        assert!(gpu.has(Feature::DrawIndirectFirstInstance));
    }
    gpu.need(Feature::DrawIndirectFirstInstance)?;
    gpu.buffer(words)
}

fn direct(gpu: &Gpu) -> Outcome {
    assert_eq!(
        points(gpu, |pass| pass.draw(3..4, 4..6))?,
        [point(3, 4), point(3, 5)]
    );
    let indexed = points(gpu, |pass| pass.draw_indexed(1..2, -5, 4..6))?;
    assert_eq!(indexed, [point(2, 4), point(2, 5)]);
    Ok(())
}

fn indirect(gpu: &Gpu) -> Outcome {
    let draw = arguments(gpu, &[1, 2, 3, 4])?;
    assert_eq!(
        points(gpu, |pass| pass.draw_indirect(&draw))?,
        [point(3, 4), point(3, 5)]
    );
    Ok(())
}

fn indexed_and_strided(gpu: &Gpu) -> Outcome {
    let words = arguments(gpu, &[77, 1, 1, 0, 1, 6, 99, 1, 1, 2, -8, 3])?;
    let draws = IndirectDraws::new(words.slice(4..), 2).stride(24);
    assert_eq!(
        points(gpu, |pass| pass.draw_indexed_indirect(draws))?,
        [point(10, 6), point(4, 3)]
    );
    Ok(())
}

fn mixed_with_direct(gpu: &Gpu) -> Outcome {
    let draw = arguments(gpu, &[1, 1, 2, 1])?;
    for instance in [0, 8] {
        let expected = [point(1, instance), point(2, 1)];
        let direct_first = points(gpu, |pass| {
            pass.draw(1..2, instance..instance + 1)?;
            pass.draw_indirect(&draw)
        })?;
        assert_eq!(direct_first, expected);
        let indirect_first = points(gpu, |pass| {
            pass.draw_indirect(&draw)?;
            pass.draw(1..2, instance..instance + 1)
        })?;
        assert_eq!(indirect_first, expected);
    }
    Ok(())
}

fn written_by_a_shader(gpu: &Gpu) -> Outcome {
    let draw = arguments(gpu, &[0; 4])?;
    let writer = gpu.compute(
        "layout(binding = 0) buffer Draw { uvec4 words; }; void main() { words = uvec4(1, 2, 5, 7); }",
    )?;
    gpu.dispatch(&writer, &gpu.set([&draw])?, 1)?;
    assert_eq!(
        points(gpu, |pass| pass.draw_indirect(&draw))?,
        [point(5, 8), point(5, 7)]
    );
    Ok(())
}

/// OpenGL ES then has no attribute to spare for the first instance.
fn with_every_attribute_taken(gpu: &Gpu) -> Outcome {
    let draw = arguments(gpu, &[1, 2, 3, 4])?;
    let attributes = gpu.limits().max_vertex_attributes.min(16);
    let mut declarations = String::new();
    let mut value = String::from("per_instance");
    for location in 2..attributes {
        declarations += &format!("layout(location = {location}) in uint copy{location};\n");
        value += &format!(" | copy{location}");
    }
    let vertex = declarations + &VERTEX.replace("per_instance)", &format!("{value})"));
    let seen = points_of(gpu, &vertex, attributes, |pass| pass.draw_indirect(&draw))?;
    assert_eq!(seen, [point(3, 4), point(3, 5)]);
    Ok(())
}

/// Such an OpenGL has indirect draws, but nothing in them heeds a first instance.
fn without_a_base_instance(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.another_without(&["BaseInstance", "IndirectFirstInstance"])?;
    indirect(gpu)?;
    indexed_and_strided(gpu)?;
    mixed_with_direct(gpu)?;
    written_by_a_shader(gpu)
}
