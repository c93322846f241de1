//! Small pictures as text: a letter for each pixel, and a space between rows.

use super::gpu::baked;
use super::{Gpu, Outcome};
use rhi::*;

pub const RGBA8: TextureFormat = TextureFormat::Rgba8Unorm;
pub const BLACK: [f64; 4] = [0.0, 0.0, 0.0, 1.0];

/// By the bits of red, green and blue.
const LETTERS: [char; 8] = ['.', 'R', 'G', 'Y', 'B', 'M', 'C', 'W'];

/// Covers the target with one triangle, and gives `uv` from 0 at the top left to 1 at the bottom right.
pub const COVER: &str = "
    layout(location = 0) out vec2 uv;
    void main() {
        uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
        gl_Position = vec4(uv.x * 2.0 - 1.0, 1.0 - uv.y * 2.0, 0.0, 1.0);
    }";

/// Passes on a position from location 0.
pub const PLACE: &str =
    "layout(location = 0) in vec4 position; void main() { gl_Position = position; }";

/// Paints with the push constants.
pub const PAINT: &str = "
    layout(push_constant) uniform Brush { vec4 paint; };
    layout(location = 0) out vec4 color;
    void main() { color = paint; }";

pub fn rgba(letter: char) -> [u8; 4] {
    let bits = LETTERS
        .iter()
        .position(|&own| own == letter)
        .expect("a colour's letter");
    [bits & 1, bits >> 1 & 1, bits >> 2, 1].map(|on| 255 * on as u8)
}

pub fn paint(letter: char) -> [f32; 4] {
    rgba(letter).map(|channel| f32::from(channel) / 255.0)
}

pub fn pixels(picture: &str) -> Vec<[u8; 4]> {
    picture
        .split_whitespace()
        .flat_map(str::chars)
        .map(rgba)
        .collect()
}

/// The picture of some pixels, with `?` for any colour that has no letter.
pub fn letters(pixels: &[[u8; 4]], width: u32) -> String {
    let letter = |pixel: &[u8; 4]| {
        LETTERS
            .into_iter()
            .find(|&letter| rgba(letter)[..3] == pixel[..3])
            .unwrap_or('?')
    };
    let rows: Vec<String> = pixels
        .chunks(width as usize)
        .map(|row| row.iter().map(letter).collect())
        .collect();
    rows.join(" ")
}

/// Two counter-clockwise triangles between the left, top, right and bottom edges, in clip space.
pub fn quad([left, top, right, bottom]: [f32; 4], z: f32) -> [[f32; 3]; 6] {
    [
        [left, top, z],
        [left, bottom, z],
        [right, top, z],
        [right, top, z],
        [left, bottom, z],
        [right, bottom, z],
    ]
}

/// A quad over some of the four columns of a target.
pub fn columns(range: std::ops::Range<u32>, z: f32) -> [[f32; 3]; 6] {
    quad(
        [
            range.start as f32 / 2.0 - 1.0,
            1.0,
            range.end as f32 / 2.0 - 1.0,
            -1.0,
        ],
        z,
    )
}

pub fn cleared(view: impl Into<TextureView>) -> RenderTarget {
    RenderTarget::new().color(ColorAttachment::new(view).clear(BLACK))
}

pub fn graphics_shader(stages: &[(Stage, &str)]) -> Shader {
    baked(stages)
}

pub fn pipeline_desc(
    vertex: &str,
    fragment: &str,
    target: impl Into<TargetLayout>,
) -> GraphicsPipelineDesc {
    GraphicsPipelineDesc::new(
        &baked(&[(Stage::Vertex, vertex), (Stage::Fragment, fragment)]),
        target,
    )
}

/// A pipeline for [`fill`].
pub fn painter(target: impl Into<TargetLayout>) -> GraphicsPipelineDesc {
    pipeline_desc(PLACE, PAINT, target).vertex_buffer(VertexLayout::per_vertex(12).attribute(
        0,
        VertexFormat::Float32x3,
        0,
    ))
}

/// Draws vertices in one colour.
pub fn fill(pass: &mut RenderPass<'_>, vertices: &[[f32; 3]], letter: char) -> Outcome {
    pass.set_vertex_data(0, vertices)
        .set_push_constants(&paint(letter))
        .draw(0..vertices.len() as u32, 0..1)
}

#[track_caller]
pub fn assert_near(actual: &[u8], expected: &[u8], tolerance: u8) {
    let is_near = actual.len() == expected.len()
        && actual
            .iter()
            .zip(expected)
            .all(|(a, e)| a.abs_diff(*e) <= tolerance);
    assert!(
        is_near || !super::executes(),
        "{actual:?} is not within {tolerance} of {expected:?}"
    );
}

impl Gpu {
    /// A texture to draw to and to sample.
    pub fn target(&self, format: TextureFormat, width: u32, height: u32) -> Result<Texture> {
        self.new_texture(
            TextureDesc::new_2d(format, width, height)
                .usage(TextureUsage::RENDER_TARGET | TextureUsage::SAMPLED),
        )
    }

    pub fn texture_of(&self, picture: &str) -> Result<Texture> {
        let rows: Vec<&str> = picture.split_whitespace().collect();
        self.new_texture_with(
            TextureDesc::new_2d(RGBA8, rows[0].len() as u32, rows.len() as u32),
            &pixels(picture),
        )
    }

    pub fn picture(&self, texture: &Texture) -> Result<String> {
        Ok(letters(&self.texels(texture)?, texture.width()))
    }

    pub fn render(
        &self,
        target: &RenderTarget,
        desc: GraphicsPipelineDesc,
        draw: impl FnOnce(&mut RenderPass<'_>) -> Outcome,
    ) -> Outcome {
        let pipeline = self.new_graphics_pipeline(desc)?;
        self.frame(|frame| draw(frame.render_pass(target)?.set_pipeline(&pipeline)))
    }

    /// The picture that a pipeline draws over black.
    pub fn drawn(
        &self,
        [width, height]: [u32; 2],
        desc: GraphicsPipelineDesc,
        draw: impl FnOnce(&mut RenderPass<'_>) -> Outcome,
    ) -> Result<String> {
        let texture = self.target(RGBA8, width, height)?;
        self.render(&cleared(&texture), desc, draw)?;
        self.picture(&texture)
    }

    /// Colours every pixel of a new texture by an expression, which may use `uv` and what `declarations` has.
    pub fn shade<const N: usize>(
        &self,
        [width, height]: [u32; 2],
        declarations: &str,
        color: &str,
        bindings: [Binding; N],
    ) -> Result<Texture> {
        let fragment = format!(
            "{declarations}
            layout(location = 0) in vec2 uv;
            layout(location = 0) out vec4 color;
            void main() {{ color = {color}; }}"
        );
        let (texture, set) = (
            self.target(RGBA8, width, height)?,
            self.new_shader_resource_bindings(bindings)?,
        );
        self.render(
            &cleared(&texture),
            pipeline_desc(COVER, &fragment, RGBA8),
            |pass| pass.set_shader_resources(&set).draw(0..3, 0..1),
        )?;
        Ok(texture)
    }

    /// The picture of [`shade`](Self::shade).
    pub fn shaded<const N: usize>(
        &self,
        size: [u32; 2],
        declarations: &str,
        color: &str,
        bindings: [Binding; N],
    ) -> Result<String> {
        self.picture(&self.shade(size, declarations, color, bindings)?)
    }

    pub fn nearest(&self) -> Result<Sampler> {
        self.new_sampler(SamplerDesc::new(Filter::Nearest))
    }
}
