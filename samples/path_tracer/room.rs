//! A room of square panels, and the same paths through it on the CPU.

use glam::{Affine3A, Quat, Vec2, Vec3, vec3};
use std::f32::consts::{FRAC_PI_2, TAU};

pub const SIDE: u32 = 192;
pub const PATHS: u32 = 32;
pub const BOUNCES: u32 = 4;
/// As in `sky.rmiss`.
const SKY: f32 = 0.2;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Material {
    albedo: [f32; 3],
    glow: f32,
}

/// The square from -1 to 1 in X and Y, put somewhere.
pub struct Panel {
    pub to_world: Affine3A,
    pub material: Material,
}

pub fn panels() -> Vec<Panel> {
    let panel = |size, rotation, centre, albedo, glow| Panel {
        to_world: Affine3A::from_scale_rotation_translation(Vec3::splat(size), rotation, centre),
        material: Material { albedo, glow },
    };
    let level = Quat::from_rotation_x(FRAC_PI_2);
    let sideways = Quat::from_rotation_y(FRAC_PI_2);
    let leaning = Quat::from_rotation_y(0.6) * Quat::from_rotation_x(-0.7);
    vec![
        panel(1.0, Quat::IDENTITY, Vec3::NEG_Z, [0.8; 3], 0.0),
        panel(1.0, level, Vec3::NEG_Y, [0.8; 3], 0.0),
        panel(1.0, level, Vec3::Y, [0.8; 3], 0.0),
        panel(1.0, sideways, Vec3::NEG_X, [0.8, 0.1, 0.1], 0.0),
        panel(1.0, sideways, Vec3::X, [0.1, 0.8, 0.1], 0.0),
        panel(0.4, leaning, vec3(-0.2, -0.6, 0.0), [0.3, 0.4, 0.9], 0.0),
        panel(0.7, level, vec3(0.0, 0.98, 0.0), [0.0; 3], 2.5),
    ]
}

fn random(state: &mut u32) -> f32 {
    *state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let word = (*state >> ((*state >> 28) + 4) ^ *state).wrapping_mul(277_803_737);
    ((word >> 22 ^ word) >> 8) as f32 / 16_777_216.0
}

/// The first panel along a ray, with its distance.
fn nearest(panels: &[Panel], origin: Vec3, direction: Vec3) -> Option<(&Panel, f32)> {
    let mut nearest = None;
    for panel in panels {
        let to_panel = panel.to_world.inverse();
        let start = to_panel.transform_point3(origin);
        let step = to_panel.transform_vector3(direction);
        let distance = -start.z / step.z;
        let is_inside = (start + distance * step).abs().max_element() <= 1.0;
        if is_inside && distance > 0.001 && nearest.is_none_or(|(_, least)| distance < least) {
            nearest = Some((panel, distance));
        }
    }
    nearest
}

fn follow(panels: &[Panel], mut direction: Vec3, mut state: u32) -> Vec3 {
    let mut origin = vec3(0.01, 0.02, 3.0);
    let mut tint = Vec3::ONE;
    for _ in 0..BOUNCES {
        let Some((panel, distance)) = nearest(panels, origin, direction) else {
            return tint * SKY;
        };
        if panel.material.glow > 0.0 {
            return tint * panel.material.glow;
        }
        tint *= Vec3::from(panel.material.albedo);
        origin += distance * direction;
        let height = 2.0 * random(&mut state) - 1.0;
        let around = Vec2::from_angle(TAU * random(&mut state));
        let on_sphere = ((1.0 - height * height).sqrt() * around).extend(height);
        let normal = Vec3::from(panel.to_world.z_axis).normalize();
        direction = (-normal.dot(direction).signum() * normal + 0.999 * on_sphere).normalize();
    }
    Vec3::ZERO
}

pub fn color_of(panels: &[Panel], pixel: u32) -> Vec3 {
    let [x, y] = [pixel % SIDE, pixel / SIDE].map(|it| (it as f32 + 0.5) / SIDE as f32 - 0.5);
    let direction = vec3(x, -y, -1.0).normalize();
    let paths = (0..PATHS).map(|path| follow(panels, direction, pixel * PATHS + path));
    paths.sum::<Vec3>() / PATHS as f32
}
