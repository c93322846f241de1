//! Packed vertex attributes, and one value for all vertices.

use crate::harness::*;

cases! { ten_bits signed_ten_bits blue_first a_stride_of_zero }

/// Shows an attribute, scaled from -1..1 to 0..1.
fn showing(layout: VertexLayout) -> GraphicsPipelineDesc {
    let vertex = "
        layout(location = 0) in vec4 value;
        layout(location = 0) out vec4 shown;
        void main() {
            shown = value * 0.5 + 0.5;
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1 & 1) * 4.0 - 1.0, 0, 1);
        }";
    let fragment = "layout(location = 0) in vec4 shown; layout(location = 0) out vec4 color; void main() { color = shown; }";
    pipeline_desc(vertex, fragment, RGBA8).vertex_buffer(layout)
}

fn shown(gpu: &Gpu, format: VertexFormat, word: u32) -> Result<Vec<u8>> {
    assert_eq!(format.size(), 4);
    let colors = gpu.target(RGBA8, 1, 1)?;
    let desc = showing(VertexLayout::per_vertex(4).attribute(0, format, 0));
    gpu.render(&cleared(&colors), desc, |pass| {
        pass.set_vertex_data(0, &[word; 3]).draw(0..3, 0..1)
    })?;
    gpu.texels(&colors)
}

fn ten_bits(gpu: &Gpu) -> Outcome {
    assert_near(
        &shown(gpu, VertexFormat::Unorm10x3A2, 1023 | 512 << 10 | 1 << 30)?,
        &[255, 191, 128, 170],
        1,
    );
    Ok(())
}

fn signed_ten_bits(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::SignedPackedVertices)?;
    assert_near(
        &shown(
            gpu,
            VertexFormat::Snorm10x3A2,
            511 | 512 << 10 | 768 << 20 | 3 << 30,
        )?,
        &[255, 0, 64, 0],
        1,
    );
    Ok(())
}

fn blue_first(gpu: &Gpu) -> Outcome {
    let shown = shown(
        gpu,
        VertexFormat::Unorm8x4Bgra,
        u32::from_le_bytes([255, 128, 0, 255]),
    );
    if gpu.has(Feature::BgraVertices) {
        assert_near(&shown?, &[128, 191, 255, 255], 1);
    } else {
        fails(
            shown,
            ErrorKind::MissingFeature(Feature::BgraVertices),
            &["`value`"],
        );
    }
    Ok(())
}

fn a_stride_of_zero(gpu: &Gpu) -> Outcome {
    let value = gpu.buffer(&[0.0f32, -1.0, 1.0, -1.0, 1.0])?;
    for layout in [VertexLayout::per_vertex(0), VertexLayout::per_instance(0)] {
        let desc = showing(layout.attribute(0, VertexFormat::Float32x4, 4));
        let shown = gpu.drawn([2, 2], desc, |pass| {
            fails(
                pass.set_vertex_buffer(0, value.slice(..16))
                    .draw(0..3, 0..1),
                ErrorKind::OutOfRange,
                &["holds 0"],
            );
            pass.set_vertex_buffer(0, &value).draw(1000..1003, 50..53)
        })?;
        assert_eq!(shown, "GG GG");
    }
    Ok(())
}
