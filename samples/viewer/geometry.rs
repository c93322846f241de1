//! A model's vertices and materials on the device.

use crate::model::{Alpha, Map, Material, Model, Vertex};
use glam::{Mat3, Vec3};
use rhi::{
    Buffer, BufferUsage, Filter, IndexFormat, RenderPass, Result, Rhi, Sampler, SamplerDesc,
    ShaderResourceBindings, Texture, TextureDesc, TextureFormat, VertexFormat, VertexLayout,
};
use rhi_sample_shaders::surface;
use std::collections::HashMap;
use std::mem::offset_of;
use std::ops::Range;

/// One draw.
pub struct Piece {
    indices: Range<u32>,
    material: ShaderResourceBindings,
    pub centre: Vec3,
    pub is_blended: bool,
    pub is_double_sided: bool,
}

impl Piece {
    pub fn draw(&self, pass: &mut RenderPass<'_>, instances: Range<u32>) -> Result<()> {
        pass.set_shader_resources_at(1, &self.material, &[])
            .draw_indexed(self.indices.clone(), 0, instances)
    }
}

pub struct Geometry {
    vertices: Buffer,
    indices: Buffer,
    pub pieces: Vec<Piece>,
}

impl Geometry {
    pub fn new(rhi: &Rhi, model: &Model) -> Result<Self> {
        let mut textures = Textures {
            rhi,
            model,
            known: HashMap::new(),
        };
        let mut materials = Vec::new();
        for material in &model.materials {
            materials.push(textures.bind(material)?);
        }
        let mut pieces = Vec::new();
        for part in &model.parts {
            let material = &model.materials[part.material];
            let [least, greatest] = model
                .bounds(&model.indices[part.indices.start as usize..part.indices.end as usize]);
            pieces.push(Piece {
                indices: part.indices.clone(),
                material: materials[part.material].clone(),
                centre: least.midpoint(greatest),
                is_blended: material.alpha == Alpha::Blended,
                is_double_sided: material.is_double_sided,
            });
        }
        Ok(Self {
            vertices: rhi.new_buffer_with(BufferUsage::VERTEX, &model.vertices)?,
            indices: rhi.new_buffer_with(BufferUsage::INDEX, &model.indices)?,
            pieces,
        })
    }

    pub fn layout() -> VertexLayout {
        VertexLayout::per_vertex(size_of::<Vertex>() as u32)
            .attribute(
                0,
                VertexFormat::Float32x3,
                offset_of!(Vertex, position) as u32,
            )
            .attribute(
                1,
                VertexFormat::Float32x3,
                offset_of!(Vertex, normal) as u32,
            )
            .attribute(
                2,
                VertexFormat::Float32x4,
                offset_of!(Vertex, tangent) as u32,
            )
            .attribute(
                3,
                VertexFormat::Float32x4,
                offset_of!(Vertex, coordinates) as u32,
            )
            .attribute(4, VertexFormat::Unorm8x4, offset_of!(Vertex, color) as u32)
    }

    pub fn bind(&self, pass: &mut RenderPass<'_>) {
        pass.set_vertex_buffer(0, &self.vertices)
            .set_index_buffer(IndexFormat::Uint32, &self.indices);
    }

    pub fn opaque(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().filter(|piece| !piece.is_blended)
    }
}

/// Uploads each image once for each format that it is used in.
struct Textures<'a> {
    rhi: &'a Rhi,
    model: &'a Model,
    known: HashMap<(Option<usize>, TextureFormat), Texture>,
}

impl Textures<'_> {
    fn bind(&mut self, material: &Material) -> Result<ShaderResourceBindings> {
        let mut second_coordinates = 0;
        let mut transforms = [Mat3::IDENTITY; 5];
        for (position, map) in material.maps.iter().enumerate() {
            let Some(map) = map else {
                continue;
            };
            if map.coordinates > 0 {
                second_coordinates |= 1 << position;
            }
            transforms[position] = map.transform;
        }
        let factors = surface::Material {
            color: material.color,
            emission: material.emission,
            cutoff: if let Alpha::Cutoff(cutoff) = material.alpha {
                cutoff
            } else {
                0.0
            },
            metallic: material.metallic,
            roughness: material.roughness,
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            second_coordinates,
            is_blended: (material.alpha == Alpha::Blended).into(),
            is_unlit: material.is_unlit.into(),
            map_transforms: transforms.map(padded_columns),
        };
        let factors = self.rhi.new_buffer_with(BufferUsage::UNIFORM, &[factors])?;
        let [color, emission, metal, normal, occlusion] =
            material.maps.each_ref().map(Option::as_ref);
        let (srgb, plain) = (TextureFormat::Rgba8Srgb, TextureFormat::Rgba8Unorm);
        surface::Set1 {
            material: factors.slice(..),
            color_map: (self.texture(color, srgb)?.view(), &self.sampler(color)?),
            emission_map: (
                self.texture(emission, srgb)?.view(),
                &self.sampler(emission)?,
            ),
            metal_map: (self.texture(metal, plain)?.view(), &self.sampler(metal)?),
            normal_map: (self.texture(normal, plain)?.view(), &self.sampler(normal)?),
            occlusion_map: (
                self.texture(occlusion, plain)?.view(),
                &self.sampler(occlusion)?,
            ),
        }
        .create(self.rhi)
    }

    fn sampler(&self, map: Option<&Map>) -> Result<Sampler> {
        let desc = map.map_or(SamplerDesc::new(Filter::Nearest), |map| map.sampler.clone());
        self.rhi.new_sampler(desc)
    }

    /// Gives white in the place of a missing map.
    fn texture(&mut self, map: Option<&Map>, format: TextureFormat) -> Result<Texture> {
        let image = map.map(|map| map.image);
        if let Some(known) = self.known.get(&(image, format)) {
            return Ok(known.clone());
        }
        let texture = match image.map(|index| &self.model.images[index]) {
            Some(pixels) => self.rhi.new_texture_with(
                TextureDesc::new_2d(format, pixels.width(), pixels.height()).mipmapped(),
                pixels,
            )?,
            None => self
                .rhi
                .new_texture_with(TextureDesc::new_2d(format, 1, 1), &[u8::MAX; 4])?,
        };
        self.known.insert((image, format), texture.clone());
        Ok(texture)
    }
}

/// A uniform block gives each column of a `mat3` four floats.
fn padded_columns(matrix: Mat3) -> [[f32; 4]; 3] {
    matrix.to_cols_array_2d().map(|[x, y, z]| [x, y, z, 0.0])
}
