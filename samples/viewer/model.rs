//! A model as the CPU holds it, with every vertex in world space.

use bytemuck::{Pod, Zeroable};
use glam::{Mat3, Vec3};
use image::RgbaImage;
use rhi::SamplerDesc;
use std::ops::Range;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    pub position: [f32; 3],
    /// Zeros for a flat face.
    pub normal: [f32; 3],
    /// Zeros if it has to be worked out from the coordinates.
    pub tangent: [f32; 4],
    pub coordinates: [[f32; 2]; 2],
    pub color: [u8; 4],
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Alpha {
    #[default]
    Opaque,
    /// Nothing is drawn where it is below this.
    Cutoff(f32),
    Blended,
}

/// One of a material's textures.
pub struct Map {
    /// A position in [`Model::images`].
    pub image: usize,
    pub sampler: SamplerDesc,
    /// Which of a vertex's coordinates it takes.
    pub coordinates: u32,
    /// Takes those to a place in the image.
    pub transform: Mat3,
}

pub struct Material {
    pub color: [f32; 4],
    pub emission: [f32; 3],
    pub metallic: f32,
    pub roughness: f32,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    pub alpha: Alpha,
    pub is_double_sided: bool,
    pub is_unlit: bool,
    /// Those of the colour, the emission, the metal and roughness, the normal and the occlusion.
    pub maps: [Option<Map>; 5],
}

impl Material {
    pub fn plain([red, green, blue]: [f32; 3], metallic: f32, roughness: f32) -> Self {
        Self {
            color: [red, green, blue, 1.0],
            emission: [0.0; 3],
            metallic,
            roughness,
            normal_scale: 0.0,
            occlusion_strength: 0.0,
            alpha: Alpha::Opaque,
            is_double_sided: false,
            is_unlit: false,
            maps: Default::default(),
        }
    }
}

/// Triangles of one material.
pub struct Part {
    pub indices: Range<u32>,
    /// A position in [`Model::materials`].
    pub material: usize,
}

#[derive(Default)]
pub struct Model {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    pub parts: Vec<Part>,
    pub materials: Vec<Material>,
    pub images: Vec<RgbaImage>,
}

impl Model {
    /// Adds triangles, whose indices count from their own first vertex.
    pub fn add_part(&mut self, vertices: &[Vertex], indices: &[u32], material: usize) {
        let first_vertex = self.vertices.len() as u32;
        let first_index = self.indices.len() as u32;
        self.vertices.extend(vertices);
        self.indices
            .extend(indices.iter().map(|index| first_vertex + index));
        self.parts.push(Part {
            indices: first_index..self.indices.len() as u32,
            material,
        });
    }

    pub fn add_material(&mut self, material: Material) -> usize {
        self.materials.push(material);
        self.materials.len() - 1
    }

    /// Gives the least and the greatest corner of the box around some indexed vertices.
    pub fn bounds(&self, indices: &[u32]) -> [Vec3; 2] {
        let mut least = Vec3::INFINITY;
        let mut greatest = Vec3::NEG_INFINITY;
        for &index in indices {
            let position = Vec3::from(self.vertices[index as usize].position);
            least = least.min(position);
            greatest = greatest.max(position);
        }
        [least, greatest]
    }

    /// Fits it in a sphere of radius 1 around the origin, and puts a floor under it.
    pub fn stand_on_floor(&mut self) {
        let [least, greatest] = self.bounds(&self.indices);
        let centre = least.midpoint(greatest);
        let radius = centre.distance(greatest).max(f32::MIN_POSITIVE);
        for vertex in &mut self.vertices {
            vertex.position = ((Vec3::from(vertex.position) - centre) / radius).into();
        }

        const CORNERS: u32 = 96;
        let height = (least.y - centre.y) / radius - 0.002;
        let corners = Vec::from_iter((0..CORNERS).map(|corner| {
            let angle = std::f32::consts::TAU * corner as f32 / CORNERS as f32;
            Vertex {
                position: [2.0 * angle.sin(), height, 2.0 * angle.cos()],
                normal: [0.0, 1.0, 0.0],
                color: [255; 4],
                ..Vertex::default()
            }
        }));
        let fan = Vec::from_iter((2..CORNERS).flat_map(|corner| [0, corner - 1, corner]));
        let material = self.add_material(Material::plain([0.22, 0.21, 0.2], 0.0, 0.8));
        self.add_part(&corners, &fan, material);
    }
}
