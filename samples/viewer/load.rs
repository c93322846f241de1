//! Reads the triangles of a glTF file's scene, in its resting pose.

use crate::contents::{read_buffers, read_images};
use crate::materials::{to_material, to_rgba};
use crate::model::{Material, Model, Vertex};
use glam::{Mat3, Mat4, Vec3};
use gltf::mesh::Mode;
use rhi_samples::Outcome;
use std::collections::BTreeMap;
use std::panic;
use std::path::Path;

/// The extensions that the viewer follows. A file that requires any other is refused.
const EXTENSIONS: [&str; 3] = [
    "KHR_materials_emissive_strength",
    "KHR_materials_unlit",
    "KHR_texture_transform",
];

pub fn load(path: &Path) -> Outcome<Model> {
    let bytes = std::fs::read(path)?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    // The `gltf` crate panics on some accessors that are out of range or of the wrong type.
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let outcome = panic::catch_unwind(|| read(bytes, path.parent()));
    panic::set_hook(hook);
    outcome.unwrap_or_else(|_| Err("it is no valid glTF file: an accessor is damaged".into()))
}

fn read(bytes: &[u8], folder: Option<&Path>) -> Outcome<Model> {
    let gltf::Gltf { document, blob } = parse(bytes)?;
    let buffers = read_buffers(&document, folder, blob)?;
    let images = read_images(&document, folder, &buffers)?;
    let mut model = Model {
        images: images.iter().map(to_rgba).collect(),
        materials: document
            .materials()
            .map(|material| to_material(&material))
            .collect::<Outcome<_>>()?,
        ..Model::default()
    };
    let default_material = model.add_material(Material::plain([1.0; 3], 1.0, 1.0));

    let scene = document.default_scene().or(document.scenes().next());
    let placed = place_nodes(&scene.ok_or("it has no scene")?)?;
    for PlacedNode { node, to_world } in placed.values() {
        let joints = joint_matrices(node, &placed, &buffers);
        for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives) {
            let vertices = read_vertices(&primitive, &buffers, *to_world, &joints)?;
            let is_mirrored = joints.is_empty() && to_world.determinant() < 0.0;
            let indices = read_triangles(&primitive, &buffers, vertices.len() as u32, is_mirrored)?;
            model.add_part(
                &vertices,
                &indices,
                primitive.material().index().unwrap_or(default_material),
            );
        }
    }
    if model.indices.is_empty() {
        return Err("its scene has no triangles".into());
    }
    for name in document.extensions_used() {
        if !EXTENSIONS.contains(&name) {
            eprintln!("warning: the model is shown without its extension {name:?}");
        }
    }
    Ok(model)
}

fn parse(bytes: &[u8]) -> Outcome<gltf::Gltf> {
    let unreadable =
        |error: gltf::Error| format!("it is no glTF file that the viewer can read: {error}");
    // Validation would bury a missing extension under the errors that follow from it.
    let unchecked = gltf::Gltf::from_slice_without_validation(bytes).map_err(unreadable)?;
    for name in unchecked.extensions_required() {
        if !EXTENSIONS.contains(&name) {
            return Err(format!("it needs the extension {name:?}, which the viewer lacks").into());
        }
    }
    let document = gltf::Document::from_json(unchecked.document.into_json()).map_err(unreadable)?;
    Ok(gltf::Gltf {
        document,
        blob: unchecked.blob,
    })
}

struct PlacedNode<'a> {
    node: gltf::Node<'a>,
    to_world: Mat4,
}

/// Gives each node of a scene, by its index.
fn place_nodes<'a>(scene: &gltf::Scene<'a>) -> Outcome<BTreeMap<usize, PlacedNode<'a>>> {
    let mut placed = BTreeMap::new();
    let mut pending = Vec::from_iter(scene.nodes().map(|root| (root, Mat4::IDENTITY)));
    while let Some((node, parent)) = pending.pop() {
        let to_world = parent * Mat4::from_cols_array_2d(&node.transform().matrix());
        pending.extend(node.children().map(|child| (child, to_world)));
        let index = node.index();
        if placed
            .insert(index, PlacedNode { node, to_world })
            .is_some()
        {
            return Err(format!("node {index} is in the scene twice, or inside itself").into());
        }
    }
    Ok(placed)
}

fn joint_matrices(
    node: &gltf::Node<'_>,
    placed: &BTreeMap<usize, PlacedNode<'_>>,
    buffers: &[gltf::buffer::Data],
) -> Vec<Mat4> {
    let Some(skin) = node.skin() else {
        return Vec::new();
    };
    let reader = skin.reader(|buffer| Some(&buffers[buffer.index()]));
    let mut inverses = reader.read_inverse_bind_matrices().into_iter().flatten();
    let mut matrices = Vec::new();
    for joint in skin.joints() {
        let to_world = placed
            .get(&joint.index())
            .map_or(Mat4::IDENTITY, |joint| joint.to_world);
        let inverse = inverses
            .next()
            .map_or(Mat4::IDENTITY, |columns| Mat4::from_cols_array_2d(&columns));
        matrices.push(to_world * inverse);
    }
    matrices
}

fn read_vertices(
    primitive: &gltf::Primitive<'_>,
    buffers: &[gltf::buffer::Data],
    to_world: Mat4,
    joints: &[Mat4],
) -> Outcome<Vec<Vertex>> {
    let reader = primitive.reader(|buffer| Some(&buffers[buffer.index()]));
    let positions = reader
        .read_positions()
        .ok_or("the positions of a mesh lie outside their buffer")?;
    let mut normals = reader.read_normals().into_iter().flatten();
    let mut tangents = reader.read_tangents().into_iter().flatten();
    let mut coordinates = [0, 1].map(|set| {
        reader
            .read_tex_coords(set)
            .into_iter()
            .flat_map(|set| set.into_f32())
    });
    let mut colors = reader
        .read_colors(0)
        .into_iter()
        .flat_map(|set| set.into_rgba_u8());
    let mut bones = reader
        .read_joints(0)
        .into_iter()
        .flat_map(|set| set.into_u16());
    let mut weights = reader
        .read_weights(0)
        .into_iter()
        .flat_map(|set| set.into_f32());

    let mut vertices = Vec::new();
    for position in positions {
        let mut matrix = to_world;
        if let (Some(bones), Some(weights), false) =
            (bones.next(), weights.next(), joints.is_empty())
        {
            matrix = Mat4::ZERO;
            for (bone, weight) in bones.into_iter().zip(weights) {
                matrix += *joints
                    .get(usize::from(bone))
                    .ok_or("a vertex names a joint that its skin lacks")?
                    * weight;
            }
        }
        let linear = Mat3::from_mat4(matrix);
        let normal = linear.inverse().transpose() * Vec3::from(normals.next().unwrap_or_default());
        let [x, y, z, handedness] = tangents.next().unwrap_or_default();
        let tangent = (linear * Vec3::new(x, y, z)).normalize_or_zero();
        vertices.push(Vertex {
            position: matrix.transform_point3(position.into()).into(),
            normal: normal.normalize_or_zero().into(),
            tangent: tangent
                .extend(handedness * linear.determinant().signum())
                .into(),
            coordinates: coordinates
                .each_mut()
                .map(|set| set.next().unwrap_or_default()),
            color: colors.next().unwrap_or([255; 4]),
        });
    }
    Ok(vertices)
}

/// Gives three indices for each triangle. Points and lines have none.
fn read_triangles(
    primitive: &gltf::Primitive<'_>,
    buffers: &[gltf::buffer::Data],
    vertex_count: u32,
    is_mirrored: bool,
) -> Outcome<Vec<u32>> {
    let reader = primitive.reader(|buffer| Some(&buffers[buffer.index()]));
    let indices: Vec<u32> = match primitive.indices() {
        Some(_) => reader
            .read_indices()
            .ok_or("the indices of a mesh lie outside their buffer")?
            .into_u32()
            .collect(),
        None => (0..vertex_count).collect(),
    };
    if let Some(index) = indices.iter().find(|&&index| index >= vertex_count) {
        return Err(format!("a mesh of {vertex_count} vertices has the index {index}").into());
    }
    let mut triangles = Vec::new();
    for last in 2..indices.len() {
        let mut corners = match primitive.mode() {
            Mode::Triangles if last % 3 == 2 => [last - 2, last - 1, last],
            Mode::TriangleStrip => [last - 2 + last % 2, last - 1 - last % 2, last],
            Mode::TriangleFan => [0, last - 1, last],
            _ => continue,
        };
        if is_mirrored {
            corners.reverse();
        }
        triangles.extend(corners.map(|corner| indices[corner]));
    }
    Ok(triangles)
}
