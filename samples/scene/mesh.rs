//! Surfaces that are made by bending a grid.

use glam::{Quat, Vec2, Vec3};
use rhi::{Buffer, BufferUsage, IndexFormat, RenderPass, Rhi, VertexFormat, VertexLayout};
use std::f32::consts::TAU;

const STEPS: u16 = 48;

pub struct Mesh {
    vertices: Buffer,
    indices: Buffer,
}

impl Mesh {
    pub fn layout() -> VertexLayout {
        VertexLayout::per_vertex(32)
            .attribute(0, VertexFormat::Float32x3, 0)
            .attribute(1, VertexFormat::Float32x3, 12)
            .attribute(2, VertexFormat::Float32x2, 24)
    }

    pub fn floor(rhi: &Rhi) -> rhi::Result<Self> {
        Self::new(rhi, Vec2::splat(4.0), |at| {
            (Vec3::new(at.x - 0.5, 0.0, at.y - 0.5) * 7.0, Vec3::Y)
        })
    }

    /// A tube around a circle. With a `radius` of 0 that is a ball.
    pub fn ring(rhi: &Rhi, radius: f32, tube: f32) -> rhi::Result<Self> {
        let sweep = if radius == 0.0 { TAU / 2.0 } else { TAU };
        Self::new(rhi, Vec2::new(4.0, 2.0), |at| {
            let turn = Quat::from_rotation_y(at.x * TAU);
            let normal = turn * Quat::from_rotation_x(at.y * sweep) * Vec3::Y;
            (turn * Vec3::Z * radius + normal * tube, normal)
        })
    }

    /// `surface` gives the position and the normal at each point of the unit square.
    fn new(rhi: &Rhi, repeats: Vec2, surface: impl Fn(Vec2) -> (Vec3, Vec3)) -> rhi::Result<Self> {
        let grid = |side: u16| (0..side).flat_map(move |y| (0..side).map(move |x| (x, y)));
        let vertex = |(x, y): (u16, u16)| {
            let at = Vec2::new(x.into(), y.into()) / f32::from(STEPS);
            let ((position, normal), uv) = (surface(at), at * repeats);
            [
                position.x, position.y, position.z, normal.x, normal.y, normal.z, uv.x, uv.y,
            ]
        };
        let square = |(x, y)| {
            [(0, 0), (0, 1), (1, 0), (1, 0), (0, 1), (1, 1)]
                .map(|(dx, dy)| (y + dy) * (STEPS + 1) + x + dx)
        };
        Ok(Self {
            vertices: rhi.new_buffer_with(
                BufferUsage::VERTEX,
                &Vec::from_iter(grid(STEPS + 1).map(vertex)),
            )?,
            indices: rhi.new_buffer_with::<u16>(
                BufferUsage::INDEX,
                &Vec::from_iter(grid(STEPS).flat_map(square)),
            )?,
        })
    }

    pub fn draw(&self, pass: &mut RenderPass<'_>) -> rhi::Result<()> {
        pass.set_vertex_buffer(0, &self.vertices)
            .set_index_buffer(IndexFormat::Uint16, &self.indices);
        pass.draw_indexed(0..(self.indices.size() / 2) as u32, 0, 0..1)
    }
}
