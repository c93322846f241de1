//! The sizes, shaders and checks of the frames that are shaped like real apps. `qrhi/apps.cpp` repeats some of them.

use crate::{Report, median, seconds};

/// Frames before those that count.
const WARM: usize = 3;
/// Frames in all.
pub const RUNS: usize = 12;

/// Objects in the scene.
pub const OBJECTS: usize = 10_000;
/// Pipelines among those.
pub const PIPELINES: usize = 8;
/// Materials among them.
pub const MATERIALS: usize = 500;
/// Meshes among them.
pub const MESHES: usize = 200;
/// The width and height of the scene's picture.
pub const SIDE: u32 = 128;
/// Chains of render passes.
pub const CHAINS: usize = 4;
/// Passes in each chain.
pub const CHAIN_LENGTH: usize = 100;
/// The width and height of each pass.
pub const PASS_SIDE: u32 = 64;
/// Jobs in the arena.
pub const JOBS: usize = 1_000;
/// Dispatches of each job.
pub const STEPS: usize = 10;
/// Scattered writes.
pub const WRITES: usize = 10_000;
/// The bytes of a job's slice, and those between the starts of writes.
pub const SLOT: usize = 256;
/// Uploads to the atlas.
pub const GLYPHS: usize = 2_048;
/// The width and height of a glyph.
pub const GLYPH_SIDE: u32 = 16;
/// The width and height of the atlas.
pub const ATLAS_SIDE: u32 = 1024;
/// Frames of the video that are in flight.
pub const VIDEO_DEPTH: usize = 3;

/// The shader of each pass.
pub const ADD_ONE_PASS: &str = include_str!("../shaders/add_one_pass.wgsl");
/// The kernel of each job.
pub const ADD_ONE_IN_PLACE: &str = include_str!("../shaders/add_one_in_place.wgsl");
/// The kernel of the video.
pub const INVERT: &str = include_str!("../shaders/invert.wgsl");
/// The scene's camera.
pub const IDENTITY: [[f32; 4]; 4] = [
    [1.0, 0.0, 0.0, 0.0],
    [0.0, 1.0, 0.0, 0.0],
    [0.0, 0.0, 1.0, 0.0],
    [0.0, 0.0, 0.0, 1.0],
];

/// How each object's matrix reaches the shader.
#[derive(Clone, Copy, PartialEq)]
pub enum Matrices {
    /// As push constants.
    Pushed,
    /// In a uniform block.
    Uniform,
}

impl Matrices {
    /// The name of the workload.
    pub fn workload(self) -> &'static str {
        match self {
            Self::Pushed => "scene_push",
            Self::Uniform => "scene_uniforms",
        }
    }

    /// The shader of one of the scene's pipelines.
    pub fn wgsl(self, pipeline: usize) -> String {
        let declaration = match self {
            Self::Pushed => "var<immediate>",
            Self::Uniform => "@group(2) @binding(0) var<uniform>",
        };
        let shared = include_str!("../shaders/scene.wgsl");
        format!("{declaration} object: Object; const PIPELINE = {pipeline}.0;\n{shared}")
    }
}

/// One thing in the scene.
pub struct Object {
    /// The number of its pipeline.
    pub pipeline: usize,
    /// The number of its material.
    pub material: usize,
    /// The number of its mesh.
    pub mesh: usize,
    /// The matrix that moves the mesh onto the object's own pixel.
    pub transform: [[f32; 4]; 4],
}

/// The objects, sorted by pipeline and then by material, as a renderer sorts them.
pub fn objects() -> Vec<Object> {
    let pixel = 2.0 / SIDE as f32;
    let object = |number: usize| {
        let x = (number % SIDE as usize) as f32;
        let y = (number / SIDE as usize) as f32;
        Object {
            pipeline: number * PIPELINES / OBJECTS,
            material: number * MATERIALS / OBJECTS,
            mesh: number * 7 % MESHES,
            transform: [
                [pixel, 0.0, 0.0, 0.0],
                [0.0, -pixel, 0.0, 0.0],
                [0.0, 0.0, 1.0, 0.0],
                [x * pixel - 1.0, 1.0 - y * pixel, 0.0, 1.0],
            ],
        }
    };
    (0..OBJECTS).map(object).collect()
}

/// Three vertices, each of x, y and the mesh's number.
pub fn mesh(number: usize) -> [[f32; 3]; 3] {
    let id = number as f32;
    [[0.0, 0.0, id], [1.5, 0.0, id], [0.0, 1.5, id]]
}

/// The uniform of a material. Its texture holds the low byte of its number.
pub fn tint(material: usize) -> [f32; 4] {
    [(material / 256) as f32; 4]
}

/// Checks that each object has drawn its numbers to its pixel.
pub fn check_scene(pixels: &[[u8; 4]]) {
    for (object, pixel) in objects().iter().zip(pixels) {
        let Object {
            material,
            mesh,
            pipeline,
            ..
        } = *object;
        let numbers = [material % 256, material / 256, mesh, pipeline];
        assert_eq!(*pixel, numbers.map(|number| number as u8));
    }
}

/// Checks the last texture of a chain.
pub fn check_chain(texels: &[u8]) {
    assert!(
        texels
            .iter()
            .all(|&value| usize::from(value) == CHAIN_LENGTH)
    );
}

/// Checks the arena after all frames.
pub fn check_arena(words: &[u32]) {
    assert!(words.iter().all(|&word| word as usize == STEPS * RUNS));
}

/// The offset of a write, whose 16 words each hold its number.
pub fn write_offset(number: usize) -> u64 {
    (number * 7919 % WRITES * SLOT) as u64
}

/// Checks each write, and the word after it.
pub fn check_writes(words: &[u32]) {
    for number in 0..WRITES {
        let slot = &words[write_offset(number) as usize / 4..];
        assert_eq!(slot[..16], [number as u32; 16]);
        assert_eq!(slot[16], 0);
    }
}

/// The top left corner of a glyph.
pub fn glyph_corner(number: usize) -> [u32; 2] {
    let per_row = ATLAS_SIDE / GLYPH_SIDE;
    let number = number as u32;
    [number % per_row * GLYPH_SIDE, number / per_row * GLYPH_SIDE]
}

/// The texels of a glyph.
pub fn glyph(number: usize) -> [u8; (GLYPH_SIDE * GLYPH_SIDE) as usize] {
    [(number % 251) as u8; _]
}

/// Checks the last texel of each glyph.
pub fn check_glyphs(atlas: &[u8]) {
    for number in 0..GLYPHS {
        let [x, y] = glyph_corner(number).map(|start| start + GLYPH_SIDE - 1);
        assert_eq!(atlas[(y * ATLAS_SIDE + x) as usize], glyph(number)[0]);
    }
}

/// The size and the length of the video.
#[derive(Clone, Copy)]
pub struct Video {
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
    /// The number of its frames.
    pub frames: usize,
}

impl Video {
    /// A second of 4K, or with `PEERS_SMALL` set what suits a software driver.
    pub fn chosen() -> Self {
        if std::env::var_os("PEERS_SMALL").is_some() {
            return Self {
                width: 256,
                height: 128,
                frames: 6,
            };
        }
        Self {
            width: 3840,
            height: 2160,
            frames: 60,
        }
    }

    /// The pixels of every frame with this remainder by [`VIDEO_DEPTH`].
    pub fn picture(self, remainder: usize) -> Vec<u8> {
        vec![remainder as u8 * 40; (self.width * self.height * 4) as usize]
    }

    /// Checks the start, the middle and the end of an inverted frame.
    pub fn check(frame: usize, pixels: &[u8]) {
        let expected = 255 - (frame % VIDEO_DEPTH) as u8 * 40;
        for index in [0, pixels.len() / 2, pixels.len() - 1] {
            assert_eq!(pixels[index], expected);
        }
    }
}

impl Report {
    /// Times frames. `.cpu` counts `submit`, which records and submits one, and `.wall` counts `wait` too.
    pub fn frames<T>(&self, workload: &str, mut submit: impl FnMut() -> T, wait: impl Fn(T)) {
        let mut cpu = Vec::new();
        let mut wall = Vec::new();
        for _ in 0..RUNS {
            let start = std::time::Instant::now();
            let submitted = submit();
            cpu.push(start.elapsed().as_secs_f64());
            wait(submitted);
            wall.push(start.elapsed().as_secs_f64());
        }
        self.emit(
            &format!("{workload}.cpu"),
            median(&mut cpu[WARM..]) * 1e3,
            "ms",
        );
        self.emit(
            &format!("{workload}.wall"),
            median(&mut wall[WARM..]) * 1e3,
            "ms",
        );
    }

    /// Plays the whole video twice, and prints the time for one frame of the second playing.
    pub fn video(&self, workload: &str, mut play: impl FnMut()) {
        play();
        let each = seconds(play) / Video::chosen().frames as f64;
        self.emit(&format!("{workload}.wall"), each * 1e3, "ms");
    }
}
