//! Draws a few vertices to a small target, and compares the picture with the CPU's.

use crate::cell::{Fault, Outcome};
use rhi::{
    Blend, ColorAttachment, CompareOp, CullMode, DepthStencilAttachment, GraphicsPipelineDesc,
    RenderPass, RenderTarget, Rhi, Shader, Texture, TextureDesc, TextureFormat, TextureUsage,
    Topology, VertexFormat, VertexLayout,
};
use std::ops::Range;

pub type Color = [f32; 4];

/// What a pixel holds if nothing was drawn to it.
pub const BLANK: Color = [0.0; 4];
/// The width and height of most targets.
pub const SIZE: u32 = 8;
/// The depth of every vertex.
pub const DEPTH: f32 = 0.25;

/// The inputs at locations 0 and 1.
#[derive(Clone, Copy)]
pub struct Vertex {
    pub position: [f32; 4],
    pub data: [f32; 4],
}

impl Vertex {
    /// A vertex that lands on `x` and `y` once they are divided by `w`.
    pub fn at(x: f32, y: f32, w: f32) -> Self {
        Self {
            position: [x * w, y * w, DEPTH * w, w],
            data: [0.0; 4],
        }
    }

    /// A vertex at a place in a target of [`SIZE`], in pixels from its top left.
    pub fn at_pixel(x: f32, y: f32) -> Self {
        let half = SIZE as f32 / 2.0;
        Self::at(x / half - 1.0, 1.0 - y / half, 1.0)
    }
}

/// Two counter-clockwise triangles from the left edge to `right`. `w` grows from 1 on the left to 2 on the right.
pub fn rectangle(right: f32) -> Vec<Vertex> {
    let top_left = Vertex::at(-1.0, 1.0, 1.0);
    let bottom_left = Vertex::at(-1.0, -1.0, 1.0);
    let top_right = Vertex::at(right, 1.0, 2.0);
    let bottom_right = Vertex::at(right, -1.0, 2.0);
    vec![
        top_left,
        bottom_left,
        top_right,
        top_right,
        bottom_left,
        bottom_right,
    ]
}

/// A triangle in perspective, over the upper left half of the target. Each corner has another first datum.
pub struct Slope;

impl Slope {
    const W: [f32; 3] = [1.0, 2.0, 3.0];
    pub const DATA: [f32; 3] = [1.0, 4.0, 9.0];
    pub const TARGET: [u32; 2] = [64, 4];
    /// A row that it covers for 39 pixels.
    pub const ROW: u32 = 1;

    pub fn scene() -> Scene {
        let mut vertices = vec![
            Vertex::at(-1.0, 1.0, Self::W[0]),
            Vertex::at(-1.0, -1.0, Self::W[1]),
            Vertex::at(1.0, 1.0, Self::W[2]),
        ];
        for (vertex, datum) in vertices.iter_mut().zip(Self::DATA) {
            vertex.data[0] = datum;
        }
        Scene {
            size: Self::TARGET,
            ..Scene::of(vertices)
        }
    }

    /// The first datum at a pixel of [`Self::ROW`].
    pub fn interpolate(column: u32, in_perspective: bool) -> f32 {
        let across = (column as f32 + 0.5) / Self::TARGET[0] as f32;
        let down = (Self::ROW as f32 + 0.5) / Self::TARGET[1] as f32;
        let mut sum = 0.0;
        let mut total_weight = 0.0;
        for (corner, mut weight) in [1.0 - across - down, down, across].into_iter().enumerate() {
            if in_perspective {
                weight /= Self::W[corner];
            }
            sum += weight * Self::DATA[corner];
            total_weight += weight;
        }
        sum / total_weight
    }
}

/// One draw.
#[derive(Clone)]
pub struct Scene {
    pub size: [u32; 2],
    /// With more than one, the target has 8 bits to a channel, and is resolved.
    pub samples: u32,
    pub topology: Topology,
    pub cull_mode: CullMode,
    pub vertices: Vec<Vertex>,
    pub first_vertex: u32,
    pub instances: Range<u32>,
    /// If there is one, the target has 8 bits to a channel, and starts at 0.4.
    pub blend: Option<Blend>,
    /// If there is one, a depth attachment starts at this, and nearer fragments pass.
    pub depth: Option<f32>,
}

impl Default for Scene {
    /// Covers the whole target.
    fn default() -> Self {
        Self::of(rectangle(1.0))
    }
}

impl Scene {
    pub fn of(vertices: Vec<Vertex>) -> Self {
        Self {
            size: [SIZE; 2],
            samples: 1,
            topology: Topology::Triangles,
            cull_mode: CullMode::None,
            vertices,
            first_vertex: 0,
            instances: 0..1,
            blend: None,
            depth: None,
        }
    }

    pub fn topology(self, topology: Topology) -> Self {
        Self { topology, ..self }
    }

    pub fn multisampled(self) -> Self {
        Self { samples: 4, ..self }
    }

    /// Describes a pipeline that reads [`Vertex`].
    pub fn pipeline(&self, shader: &Shader, target: &RenderTarget) -> GraphicsPipelineDesc {
        let layout = VertexLayout::per_vertex(32)
            .attribute(0, VertexFormat::Float32x4, 0)
            .attribute(1, VertexFormat::Float32x4, 16);
        let mut desc = GraphicsPipelineDesc::new(shader, target)
            .vertex_buffer(layout)
            .topology(self.topology)
            .cull_mode(self.cull_mode)
            .blend(self.blend.unwrap_or_default());
        if self.depth.is_some() {
            desc = desc.depth_test(CompareOp::Less);
        }
        desc
    }

    /// Gives the vertices as the buffer holds them.
    pub fn vertex_data(&self) -> Vec<[[f32; 4]; 2]> {
        let vertices = self.vertices.iter();
        vertices
            .map(|vertex| [vertex.position, vertex.data])
            .collect()
    }

    pub fn record(&self, pass: &mut RenderPass<'_>) -> rhi::Result<()> {
        let vertices = self.first_vertex..self.vertices.len() as u32;
        pass.set_vertex_data(0, &self.vertex_data())
            .draw(vertices, self.instances.clone())
    }

    pub fn draw(&self, rhi: &Rhi, shader: &Shader) -> rhi::Result<Picture> {
        let format = if self.samples > 1 || self.blend.is_some() {
            TextureFormat::Rgba8Unorm
        } else {
            TextureFormat::Rgba32Float
        };
        let color = new_attachment(rhi, format, self.size, 1)?;
        let attachment = if self.samples > 1 {
            let samples = new_attachment(rhi, format, self.size, self.samples)?;
            ColorAttachment::new(&samples).resolve_to(&color)
        } else {
            ColorAttachment::new(&color)
        };
        let background = if self.blend.is_some() { 0.4 } else { 0.0 };
        let mut target = RenderTarget::new().color(attachment.clear([background; 4]));
        let mut depth = None;
        if let Some(start) = self.depth {
            let texture = new_attachment(rhi, TextureFormat::Depth16, self.size, self.samples)?;
            target = target.depth_stencil(DepthStencilAttachment::new(&texture).clear_depth(start));
            depth = Some(texture);
        }

        render(rhi, &target, self.pipeline(shader, &target), |pass| {
            self.record(pass)
        })?;
        let mut picture = Picture::read(rhi, &color)?;
        if let Some(depth) = depth {
            picture.depths = read_depths(rhi, &depth)?;
        }
        Ok(picture)
    }
}

pub fn new_attachment(
    rhi: &Rhi,
    format: TextureFormat,
    size: [u32; 2],
    samples: u32,
) -> rhi::Result<Texture> {
    let desc = TextureDesc::new_2d(format, size[0], size[1]).samples(samples);
    rhi.new_texture(desc.usage(TextureUsage::RENDER_TARGET))
}

/// Makes a pipeline, and runs one pass with it.
pub fn render(
    rhi: &Rhi,
    target: &RenderTarget,
    desc: GraphicsPipelineDesc,
    draw: impl FnOnce(&mut RenderPass<'_>) -> rhi::Result<()>,
) -> rhi::Result<()> {
    let pipeline = rhi.new_graphics_pipeline(desc)?;
    let mut frame = rhi.begin_offscreen_frame()?;
    draw(frame.render_pass(target)?.set_pipeline(&pipeline))?;
    frame.end()
}

pub fn read_texels<T: bytemuck::Pod>(rhi: &Rhi, texture: &Texture) -> rhi::Result<Vec<T>> {
    let mut frame = rhi.begin_offscreen_frame()?;
    let texels = frame.read_back_texture(texture)?;
    frame.end()?;
    texels.wait()
}

pub fn read_depths(rhi: &Rhi, texture: &Texture) -> rhi::Result<Vec<f32>> {
    let texels = read_texels::<u16>(rhi, texture)?;
    Ok(texels
        .into_iter()
        .map(|depth| f32::from(depth) / 65535.0)
        .collect())
}

/// What was drawn, in rows from the top.
pub struct Picture {
    width: u32,
    colors: Vec<Color>,
    /// Empty if there was no depth attachment.
    pub depths: Vec<f32>,
    /// The error that is allowed, relative to the expected value or to 1, whichever is greater.
    pub tolerance: f32,
}

impl Picture {
    pub fn read(rhi: &Rhi, texture: &Texture) -> rhi::Result<Self> {
        let mut picture = Self {
            width: texture.width(),
            colors: Vec::new(),
            depths: Vec::new(),
            tolerance: 1e-3,
        };
        if texture.format() == TextureFormat::Rgba8Unorm {
            for texel in read_texels::<[u8; 4]>(rhi, texture)? {
                picture
                    .colors
                    .push(texel.map(|channel| f32::from(channel) / 255.0));
            }
            picture.tolerance = 2.0 / 255.0;
        } else {
            picture.colors = read_texels(rhi, texture)?;
        }
        Ok(picture)
    }

    pub fn expect_pixel(&self, x: u32, y: u32, expected: Color) -> Outcome {
        let actual = self.colors[(y * self.width + x) as usize];
        let is_near = |channel: usize| {
            let error = (actual[channel] - expected[channel]).abs();
            error <= self.tolerance * expected[channel].abs().max(1.0)
        };
        if (0..4).all(is_near) {
            return Ok(());
        }
        Err(Fault::Wrong(format!(
            "pixel {x}, {y} is {actual:?}, not {expected:?}"
        )))
    }

    /// Compares every pixel with what `expected` gives for its column and row.
    pub fn expect(&self, expected: impl Fn(u32, u32) -> Color) -> Outcome {
        for y in 0..self.colors.len() as u32 / self.width {
            for x in 0..self.width {
                self.expect_pixel(x, y, expected(x, y))?;
            }
        }
        Ok(())
    }
}

/// Compares each depth of a target of [`SIZE`] with what `expected` gives for its column.
pub fn expect_depths(depths: &[f32], expected: impl Fn(u32) -> f32) -> Outcome {
    assert!(!depths.is_empty(), "the scene has a depth attachment");
    for (index, &actual) in (0..).zip(depths) {
        let expected = expected(index % SIZE);
        if (actual - expected).abs() > 1e-4 {
            return Err(Fault::Wrong(format!(
                "depth {index} is {actual}, not {expected}"
            )));
        }
    }
    Ok(())
}

/// Gives `color` where something is drawn, and the background elsewhere.
pub fn drawn_if(is_drawn: bool, color: Color) -> Color {
    if is_drawn { color } else { BLANK }
}
