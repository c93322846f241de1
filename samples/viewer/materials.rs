//! Reads the materials and images of a glTF file.

use crate::model::{Alpha, Map, Material};
use glam::{Mat3, Vec2};
use gltf::json::extensions::texture::TextureTransform;
use gltf::json::{Value, deserialize};
use gltf::texture::{MagFilter, MinFilter, WrappingMode};
use image::{Rgba, RgbaImage};
use rhi::{AddressMode, Filter, SamplerDesc};
use rhi_samples::Outcome;

const TRANSFORM: &str = "KHR_texture_transform";

pub fn to_material(material: &gltf::Material<'_>) -> Outcome<Material> {
    let surface = material.pbr_metallic_roughness();
    let normal = material.normal_texture();
    let occlusion = material.occlusion_texture();
    let normal_map = normal.as_ref().map(|map| {
        to_untyped_map(
            &map.texture(),
            map.tex_coord(),
            map.extension_value(TRANSFORM),
        )
    });
    let occlusion_map = occlusion.as_ref().map(|map| {
        to_untyped_map(
            &map.texture(),
            map.tex_coord(),
            map.extension_value(TRANSFORM),
        )
    });
    let strength = material.emissive_strength().unwrap_or(1.0);
    Ok(Material {
        color: surface.base_color_factor(),
        emission: material.emissive_factor().map(|factor| factor * strength),
        metallic: surface.metallic_factor(),
        roughness: surface.roughness_factor(),
        normal_scale: normal.as_ref().map_or(0.0, |map| map.scale()),
        occlusion_strength: occlusion.as_ref().map_or(0.0, |map| map.strength()),
        alpha: match material.alpha_mode() {
            gltf::material::AlphaMode::Opaque => Alpha::Opaque,
            gltf::material::AlphaMode::Mask => {
                Alpha::Cutoff(material.alpha_cutoff().unwrap_or(0.5))
            }
            gltf::material::AlphaMode::Blend => Alpha::Blended,
        },
        is_double_sided: material.double_sided(),
        is_unlit: material.unlit(),
        maps: [
            surface.base_color_texture().map(to_typed_map),
            material.emissive_texture().map(to_typed_map),
            surface.metallic_roughness_texture().map(to_typed_map),
            normal_map.transpose()?,
            occlusion_map.transpose()?,
        ],
    })
}

fn to_typed_map(info: gltf::texture::Info<'_>) -> Map {
    let mut transform = TextureTransform::default();
    if let Some(given) = info.texture_transform() {
        transform.offset.0 = given.offset();
        transform.rotation.0 = given.rotation();
        transform.scale.0 = given.scale();
        transform.tex_coord = given.tex_coord();
    }
    to_map(&info.texture(), info.tex_coord(), &transform)
}

/// The `gltf` crate leaves the transforms of normal and occlusion maps as JSON.
fn to_untyped_map(
    texture: &gltf::Texture<'_>,
    coordinates: u32,
    transform: Option<&Value>,
) -> Outcome<Map> {
    let transform = match transform {
        Some(value) => deserialize::from_value(value.clone())
            .map_err(|error| format!("a texture's transform cannot be read: {error}"))?,
        None => TextureTransform::default(),
    };
    Ok(to_map(texture, coordinates, &transform))
}

fn to_map(texture: &gltf::Texture<'_>, coordinates: u32, transform: &TextureTransform) -> Map {
    let sampler = texture.sampler();
    let [u, v] = [sampler.wrap_s(), sampler.wrap_t()].map(|mode| match mode {
        WrappingMode::ClampToEdge => AddressMode::ClampToEdge,
        WrappingMode::MirroredRepeat => AddressMode::Mirror,
        WrappingMode::Repeat => AddressMode::Repeat,
    });
    let mut desc = SamplerDesc::new(Filter::Linear).address_modes(u, v, AddressMode::Repeat);
    if sampler.mag_filter() == Some(MagFilter::Nearest) {
        desc = desc.mag_filter(Filter::Nearest);
    }
    if sampler.min_filter() == Some(MinFilter::Nearest) {
        desc = desc.min_filter(Filter::Nearest);
    }
    let scale = Vec2::from(transform.scale.0);
    let offset = Vec2::from(transform.offset.0);
    // The file's angle counts anticlockwise, in coordinates whose V points down.
    let angle = -transform.rotation.0;
    Map {
        image: texture.source().index(),
        sampler: desc,
        coordinates: transform.tex_coord.unwrap_or(coordinates),
        transform: Mat3::from_scale_angle_translation(scale, angle, offset),
    }
}

pub fn to_rgba(image: &gltf::image::Data) -> RgbaImage {
    use gltf::image::Format::{R16, R16G16, R16G16B16, R16G16B16A16};
    let channels: Vec<u8> = match image.format {
        R16 | R16G16 | R16G16B16 | R16G16B16A16 => {
            let (words, _) = image.pixels.as_chunks();
            words
                .iter()
                .map(|&word| (u16::from_ne_bytes(word) >> 8) as u8)
                .collect()
        }
        _ => image.pixels.clone(),
    };
    let count = channels.len() / (image.width as usize * image.height as usize);
    RgbaImage::from_fn(image.width, image.height, |x, y| {
        let start = count * (y as usize * image.width as usize + x as usize);
        Rgba(match channels[start..start + count] {
            [grey] => [grey, grey, grey, 255],
            [grey, alpha] => [grey, grey, grey, alpha],
            [red, green, blue] => [red, green, blue, 255],
            [red, green, blue, alpha, ..] => [red, green, blue, alpha],
            [] => [255; 4],
        })
    })
}
