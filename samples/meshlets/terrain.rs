//! Hills, cut into meshlets.

use glam::{Vec3, vec3};

/// As in `scene.glsl`.
const SIDE: u32 = 4;
const MESHLETS_ACROSS: u32 = 32;
pub const MATERIALS: u32 = 200;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Meshlet {
    centre: [f32; 3],
    radius: f32,
    pub material: u32,
    padding: [u32; 3],
}

#[derive(Default)]
pub struct Terrain {
    pub meshlets: Vec<Meshlet>,
    pub positions: Vec<[f32; 4]>,
}

fn ground(x: f32, z: f32) -> Vec3 {
    vec3(x, (0.6 * x).sin() * (0.4 * z).cos(), z)
}

impl Terrain {
    pub fn generate() -> Self {
        let mut terrain = Self::default();
        for number in 0..MESHLETS_ACROSS * MESHLETS_ACROSS {
            let [x, z] = [number % MESHLETS_ACROSS, number / MESHLETS_ACROSS].map(|it| it as f32);
            let centre = ground(x + 0.5, z + 0.5);
            let mut radius = 0.0_f32;
            for vertex in 0..(SIDE + 1) * (SIDE + 1) {
                let [dx, dz] =
                    [vertex % (SIDE + 1), vertex / (SIDE + 1)].map(|it| it as f32 / SIDE as f32);
                let position = ground(x + dx, z + dz);
                radius = radius.max(position.distance(centre));
                terrain.positions.push(position.extend(1.0).into());
            }
            terrain.meshlets.push(Meshlet {
                centre: centre.into(),
                radius,
                material: number * 7 % MATERIALS,
                padding: [0; 3],
            });
        }
        terrain
    }
}

/// The 2 by 2 texels of a material.
pub fn texels(material: u32) -> [[u8; 4]; 4] {
    let mut random = fastrand::Rng::with_seed(material.into());
    [(); 4].map(|()| {
        [
            random.u8(60..200),
            random.u8(120..240),
            random.u8(40..120),
            255,
        ]
    })
}
