//! A render pass that writes one slice of a buffer, and reads others.

use crate::compute::arena::{Arena, SLOT};
use crate::harness::*;

cases! {
    vertices_uniforms_and_storage indices indirect_draws counted_draws a_later_draw_writes_the_buffer
    dynamic_offsets a_list_sees_new_contents one_pass_feeds_the_next written_bytes_conflict
}

// The slots of the arena.
const VERTICES: u32 = 1;
const COUNTS: u32 = 2;
const INDICES: u32 = 3;
const RED: u32 = 4;
const GREEN: u32 = 5;
const BLUE: u32 = 6;
const ARGUMENTS: u32 = 7;
const SLOTS: u32 = 8;

/// Paints with the sum of a uniform and a stored colour, and counts the fragments of each column.
const PAINT_AND_COUNT: &str = "
    layout(binding = 0) uniform First { vec4 first; };
    layout(binding = 1) readonly buffer Second { vec4 second; };
    layout(binding = 2) buffer Counts { uint counts[]; };
    layout(location = 0) out vec4 color;
    void main() { atomicAdd(counts[int(gl_FragCoord.x)], 1); color = first + second; }";

fn with_positions(fragment: &str) -> GraphicsPipelineDesc {
    let layout = VertexLayout::per_vertex(8).attribute(0, VertexFormat::Float32x2, 0);
    pipeline_desc(PLACE, fragment, RGBA8).vertex_buffer(layout)
}

/// Everything that draws to four columns.
struct Scene {
    arena: Arena,
    texture: Texture,
    pipeline: GraphicsPipeline,
    /// It makes yellow, from red and green.
    set: ShaderResourceBindings,
}

impl Scene {
    /// Vertices `6 * n..6 * n + 6` cover column `n`. The indices start after one that is unused, and cover column 3
    /// and then column 1.
    fn new(gpu: &Gpu) -> Result<Self> {
        let pipeline = gpu.new_graphics_pipeline(with_positions(PAINT_AND_COUNT))?;
        let mut arena = Arena::unwritten(gpu, SLOTS, Placement::Device)?;
        let mut vertices = Vec::new();
        for column in 0..4 {
            for [x, y, _] in columns(column..column + 1, 0.0) {
                vertices.extend([x.to_bits(), y.to_bits()]);
            }
        }
        let indices: [u16; 14] = [0, 18, 19, 20, 21, 22, 23, 6, 7, 8, 9, 10, 11, 0];
        let indices: [u32; 7] = bytemuck::cast(indices);
        gpu.frame(|frame| {
            arena.upload(frame, VERTICES, &vertices)?;
            arena.upload(frame, INDICES, &indices)?;
            arena.upload(frame, RED, &paint('R').map(f32::to_bits))?;
            arena.upload(frame, GREEN, &paint('G').map(f32::to_bits))?;
            arena.upload(frame, BLUE, &paint('B').map(f32::to_bits))
        })?;
        Ok(Self {
            set: arena.set(gpu, &[RED, GREEN, COUNTS])?,
            texture: gpu.target(RGBA8, 4, 1)?,
            arena,
            pipeline,
        })
    }

    /// Clears the texture, and binds everything.
    fn begin<'a>(&self, recorder: &'a mut Recorder) -> Result<RenderPass<'a>> {
        let first_index = u64::from(INDICES * SLOT) + 2;
        let indices = self.arena.buffer.slice(first_index..first_index + 24);
        let mut pass = recorder.render_pass(&cleared(&self.texture))?;
        pass.set_pipeline(&self.pipeline)
            .set_shader_resources(&self.set)
            .set_vertex_buffer(0, self.arena.slot(VERTICES))
            .set_index_buffer(IndexFormat::Uint16, indices);
        Ok(pass)
    }

    /// The arguments from one of their words on.
    fn arguments(&self, word: u32) -> BufferSlice<'_> {
        let start = u64::from(ARGUMENTS * SLOT + 4 * word);
        self.arena.buffer.slice(start..)
    }

    #[track_caller]
    fn check(&mut self, gpu: &Gpu, picture: &str, counts: [u32; 4]) -> Outcome {
        assert_eq!(gpu.picture(&self.texture)?, picture);
        self.arena.expect_start(COUNTS, &counts);
        self.arena.check(gpu)
    }
}

fn vertices_uniforms_and_storage(gpu: &Gpu) -> Outcome {
    let mut scene = Scene::new(gpu)?;
    gpu.frame(|frame| {
        let mut pass = scene.begin(frame)?;
        pass.draw(0..12, 0..1)?;
        pass.set_shader_resources(&scene.arena.set(gpu, &[BLUE, RED, COUNTS])?)
            .draw(6..18, 0..2)
    })?;
    scene.check(gpu, "YMM.", [1, 3, 2, 0])
}

fn indices(gpu: &Gpu) -> Outcome {
    let mut scene = Scene::new(gpu)?;
    gpu.frame(|frame| scene.begin(frame)?.draw_indexed(0..12, 0, 0..1))?;
    scene.check(gpu, ".Y.Y", [0, 1, 0, 1])
}

fn indirect_draws(gpu: &Gpu) -> Outcome {
    let mut scene = Scene::new(gpu)?;
    gpu.frame(|frame| {
        let arguments: [&[u32]; 3] = [&[6, 1, 0, 0, 99], &[6, 2, 12, 0], &[6, 3, 6, 0, 0]];
        scene.arena.upload(frame, ARGUMENTS, &arguments.concat())?;
        let mut pass = scene.begin(frame)?;
        pass.draw_indirect(IndirectDraws::new(scene.arguments(0), 2).stride(20))?;
        pass.draw_indexed_indirect(scene.arguments(9))
    })?;
    scene.check(gpu, "YYY.", [1, 3, 2, 0])
}

fn counted_draws(gpu: &Gpu) -> Outcome {
    let mut scene = Scene::new(gpu)?;
    gpu.frame(|frame| {
        let arguments: [&[u32]; 3] = [&[1], &[6, 2, 6, 0], &[6, 1, 18, 0]];
        scene.arena.upload(frame, ARGUMENTS, &arguments.concat())?;
        let draws = IndirectDraws::new(scene.arguments(1), 2).counted_by(scene.arguments(0));
        scene.begin(frame)?.draw_indirect(draws)
    })?;
    scene.check(gpu, ".Y..", [0, 2, 0, 0])
}

/// Nothing tells the first draw that its buffer will be written.
fn a_later_draw_writes_the_buffer(gpu: &Gpu) -> Outcome {
    let mut scene = Scene::new(gpu)?;
    let only_paint = gpu.new_graphics_pipeline(with_positions(PAINT))?;
    let colors = gpu.buffer(&paint('G'))?;
    let set = gpu.new_shader_resource_bindings([
        Binding::buffer(0, &colors),
        Binding::buffer(1, &colors),
        Binding::buffer(2, scene.arena.slot(COUNTS)),
    ])?;
    gpu.frame(|frame| {
        let mut pass = scene.begin(frame)?;
        pass.set_pipeline(&only_paint)
            .set_push_constants(&paint('B'))
            .draw_indexed(0..6, 0, 0..1)?;
        pass.set_pipeline(&scene.pipeline)
            .set_shader_resources(&set)
            .set_vertex_data(0, &columns(0..1, 0.0).map(|[x, y, _]| [x, y]))
            .draw(0..6, 0..1)
    })?;
    scene.check(gpu, "G..B", [1, 0, 0, 0])
}

fn dynamic_offsets(gpu: &Gpu) -> Outcome {
    let mut scene = Scene::new(gpu)?;
    let desc = with_positions(PAINT_AND_COUNT)
        .dynamic_offset(0, 0)
        .dynamic_offset(0, 1)
        .dynamic_offset(0, 2);
    scene.pipeline = gpu.new_graphics_pipeline(desc)?;
    scene.set = scene.arena.set(gpu, &[0, 0, 0])?;
    gpu.frame(|frame| {
        let mut pass = scene.begin(frame)?;
        let colors = [[RED, GREEN], [GREEN, BLUE], [BLUE, RED], [RED, RED]];
        for (column, [first, second]) in (0..).zip(colors) {
            let offsets = [first * SLOT, second * SLOT, COUNTS * SLOT];
            pass.set_shader_resources_at(0, &scene.set, &offsets)
                .draw(6 * column..6 * column + 6, 0..1)?;
        }
        Ok(())
    })?;
    scene.check(gpu, "YCMR", [1; 4])
}

fn a_list_sees_new_contents(gpu: &Gpu) -> Outcome {
    let mut scene = Scene::new(gpu)?;
    let mut recorder = gpu.begin_command_list()?;
    scene
        .begin(&mut recorder)?
        .draw_indexed_indirect(scene.arguments(0))?;
    let list = recorder.finish()?;
    gpu.frame(|frame| {
        scene.arena.upload(frame, ARGUMENTS, &[6, 1, 0, 0, 0])?;
        frame.run(&list)?;
        scene.arena.upload(frame, ARGUMENTS, &[12, 2, 0, 0, 0])?;
        let blue = paint('B').map(f32::to_bits);
        scene.arena.upload(frame, RED, &blue)?;
        frame.run(&list)
    })?;
    scene.check(gpu, ".C.C", [0, 2, 0, 3])
}

fn one_pass_feeds_the_next(gpu: &Gpu) -> Outcome {
    let mut scene = Scene::new(gpu)?;
    gpu.frame(|frame| {
        // The counts become the arguments that draw column 0 twice.
        let mut pass = scene.begin(frame)?;
        pass.draw(0..6, 0..6)?;
        pass.draw(6..12, 0..2)?;
        drop(pass);
        scene
            .begin(frame)?
            .set_shader_resources(&scene.arena.set(gpu, &[RED, BLUE, 0])?)
            .draw_indirect(scene.arena.slot(COUNTS))
    })?;
    scene.arena.expect_start(0, &[2]);
    scene.check(gpu, "M...", [6, 2, 0, 0])
}

fn written_bytes_conflict(gpu: &Gpu) -> Outcome {
    #[track_caller]
    fn conflicts(outcome: Outcome, other_use: &str) {
        let words = [other_use, "storage that is written", "do not overlap"];
        fails(outcome, ErrorKind::UsageConflict, &words);
    }

    let mut scene = Scene::new(gpu)?;
    let arena = &scene.arena;
    gpu.frame(|frame| {
        let mut pass = scene.begin(frame)?;
        pass.draw(0..6, 0..1)?;

        if gpu.has(Feature::DrawIndirect) {
            conflicts(pass.draw_indirect(arena.slot(COUNTS)), "indirect arguments");
        }
        pass.set_index_buffer(IndexFormat::Uint16, arena.slot(COUNTS));
        conflicts(pass.draw_indexed(0..6, 0, 0..1), "indices");
        pass.set_vertex_buffer(0, arena.slots(VERTICES, 2));
        conflicts(pass.draw(0..6, 0..1), "vertices");
        pass.set_vertex_buffer(0, arena.slot(VERTICES));

        // The first draw's uses count, though these draws write or read other slots.
        pass.set_shader_resources(&arena.set(gpu, &[COUNTS, GREEN, 0])?);
        conflicts(pass.draw(0..6, 0..1), "a uniform buffer");
        pass.set_shader_resources(&arena.set(gpu, &[BLUE, BLUE, GREEN])?);
        conflicts(pass.draw(0..6, 0..1), "storage that is only read");

        // The failed draws have left no claims behind, on this slot or on any other.
        pass.set_shader_resources(&arena.set(gpu, &[0, BLUE, COUNTS])?)
            .draw(18..24, 0..1)
    })?;
    scene.check(gpu, "Y..B", [1, 0, 0, 1])
}
