//! The scene that is shown when no file is named.

use crate::model::{Alpha, Map, Material, Model, Vertex};
use glam::{Mat3, Vec3};
use image::RgbaImage;
use rhi::{Filter, SamplerDesc};
use std::f32::consts::{PI, TAU};

/// Two rows of balls, of metal and of plastic, from smooth to rough. Before them are a glowing, a striped and a glass one.
pub fn still_life() -> Model {
    let mut model = Model::default();
    for step in 0..4 {
        let x = 2.4 * step as f32 - 3.6;
        let roughness = 0.1 + 0.25 * step as f32;
        add_ball(
            &mut model,
            Vec3::new(x, 1.0, -2.4),
            1.0,
            Material::plain([1.0, 0.77, 0.34], 1.0, roughness),
        );
        add_ball(
            &mut model,
            Vec3::new(x, 0.8, 0.2),
            0.8,
            Material::plain([0.04, 0.15, 0.7], 0.0, roughness),
        );
    }

    let glowing = Material {
        emission: [30.0, 6.0, 1.5],
        ..Material::plain([0.0; 3], 0.0, 1.0)
    };
    add_ball(&mut model, Vec3::new(-2.4, 0.4, 2.4), 0.4, glowing);

    let stripe = |x: u32, _| {
        if x % 8 < 4 {
            [230, 230, 220, 255]
        } else {
            [30, 140, 60, 255]
        }
        .into()
    };
    model.images.push(RgbaImage::from_fn(64, 1, stripe));
    let mut striped = Material::plain([1.0; 3], 0.0, 0.4);
    striped.maps[0] = Some(Map {
        image: 0,
        sampler: SamplerDesc::new(Filter::Linear),
        coordinates: 0,
        transform: Mat3::IDENTITY,
    });
    add_ball(&mut model, Vec3::new(0.0, 0.6, 2.4), 0.6, striped);

    let glass = Material {
        color: [0.8, 0.1, 0.1, 0.4],
        alpha: Alpha::Blended,
        ..Material::plain([0.0; 3], 0.0, 0.05)
    };
    add_ball(&mut model, Vec3::new(2.4, 0.6, 2.4), 0.6, glass);
    model
}

fn add_ball(model: &mut Model, centre: Vec3, radius: f32, material: Material) {
    const ROWS: u32 = 32;
    const COLUMNS: u32 = 64;
    let mut vertices = Vec::new();
    let mut indices = Vec::new();
    for row in 0..=ROWS {
        for column in 0..=COLUMNS {
            let u = column as f32 / COLUMNS as f32;
            let v = row as f32 / ROWS as f32;
            let ring = (PI * v).sin();
            let normal = Vec3::new(
                ring * (TAU * u).sin(),
                (PI * v).cos(),
                ring * (TAU * u).cos(),
            );
            if row < ROWS && column < COLUMNS {
                let here = vertices.len() as u32;
                let below = here + COLUMNS + 1;
                indices.extend([here, below, here + 1, here + 1, below, below + 1]);
            }
            vertices.push(Vertex {
                position: (centre + radius * normal).into(),
                normal: normal.into(),
                tangent: [0.0; 4],
                coordinates: [[u, v]; 2],
                color: [255; 4],
            });
        }
    }
    let material = model.add_material(material);
    model.add_part(&vertices, &indices, material);
}
