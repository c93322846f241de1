//! Workloads that are bound by the cost of calls.

use crate::Bench;
use rhi::*;
use rhi_bench::*;

pub const ADD: &str = include_str!("../../shaders/add.comp");

/// Where the roundtrip's input and output are best kept.
const HINTS: [Placement; 2] = [Placement::Upload, Placement::Readback];

/// Each call of the result uploads 4 KiB, squares it, reads it back and checks it.
fn roundtrip(bench: &Bench, placements: [Placement; 2]) -> impl FnMut() {
    // Like the peers, a program that cares about starting up has its shaders compiled beforehand.
    let square = bench
        .rhi
        .new_compute_pipeline(
            &Shader::from_bytes(include_bytes!("../../shaders/square.rhi")).unwrap(),
        )
        .unwrap();
    let desc = |placement| BufferDesc::new(BufferUsage::STORAGE).placement(placement);
    let [input, output] =
        placements.map(|placement| bench.rhi.new_buffer(desc(placement), 4096).unwrap());
    let (mut numbers, mut result) = (pattern(1024, 0), vec![0.0; 1024]);
    let set = bench.set(&input, &output);
    move || {
        numbers[0] = numbers[0] % 4000.0 + 1.0;
        let mut frame = bench.rhi.begin_offscreen_frame().unwrap();
        frame.upload_buffer(&input, 0, &numbers).unwrap();
        frame
            .compute_pass()
            .set_pipeline(&square)
            .set_shader_resources(&set)
            .dispatch(16, 1, 1)
            .unwrap();
        let ticket = frame.read_back_buffer(&output, ..).unwrap();
        frame
            .end()
            .and_then(|()| ticket.wait_into(&mut result))
            .unwrap();
        check_squared(&result, &numbers);
    }
}

pub fn first_roundtrip(bench: &Bench) {
    roundtrip(bench, HINTS)();
}

pub fn roundtrips(bench: &Bench) {
    for (name, placements) in [
        ("roundtrip", HINTS),
        ("roundtrip+no_hint", [Placement::Device; 2]),
    ] {
        bench.report.emit(
            name,
            timed(100, 1100, roundtrip(bench, placements)) * 1e6,
            "us",
        );
    }
}

pub fn dispatch_each<'a>(
    recorder: &mut Recorder,
    kernel: &ComputePipeline,
    mut sets: impl Iterator<Item = &'a ShaderResourceBindings>,
) -> Result<()> {
    let mut pass = recorder.compute_pass();
    pass.set_pipeline(kernel);
    sets.try_for_each(|set| pass.set_shader_resources(set).dispatch(1, 1, 1))
}

pub fn chain(bench: &Bench) {
    let (numbers, step) = (
        pattern(64, 0),
        bench.kernel(include_str!("../../shaders/step.comp")),
    );
    let (a, b) = (bench.filled(&numbers), bench.storage(256));
    let pair = [bench.set(&a, &b), bench.set(&b, &a)];
    let times = timed_frames(|| {
        bench.frame(|frame| dispatch_each(frame, &step, pair.iter().cycle().take(CALLS)))
    });
    check_affine(&bench.read(&a), &numbers, 1, CALLS * RUNS);
    bench.report.calls("dispatch_chain", times);
}

/// Sets that each add one buffer to another.
pub struct Sums {
    numbers: Vec<f32>,
    totals: Vec<Buffer>,
    pub sets: Vec<ShaderResourceBindings>,
}

impl Sums {
    pub fn new(bench: &Bench) -> Self {
        let numbers = pattern(SETS * 64, 0);
        let totals = Vec::from_iter(numbers.chunks(64).map(|own| bench.filled(own)));
        let sets = numbers
            .chunks(64)
            .zip(&totals)
            .map(|(own, total)| bench.set(&bench.filled(own), total))
            .collect();
        Self {
            numbers,
            totals,
            sets,
        }
    }

    pub fn check(&self, bench: &Bench, additions: usize) {
        check_affine(
            &Vec::from_iter(self.totals.iter().flat_map(|total| bench.read(total))),
            &self.numbers,
            1 + additions,
            0,
        );
    }
}

pub fn independent(bench: &Bench) {
    let add = bench.kernel(ADD);
    for (name, set_of) in ORDERS {
        let sums = Sums::new(bench);
        let record = |recorder: &mut Recorder| {
            dispatch_each(
                recorder,
                &add,
                (0..CALLS).map(|call| &sums.sets[set_of(call)]),
            )
        };
        let recorded = timed_frames(|| bench.frame(|frame| record(frame)));
        let mut recorder = bench.rhi.begin_command_list().unwrap();
        let list = record(&mut recorder)
            .and_then(|()| recorder.finish())
            .unwrap();
        let replayed = timed_frames(|| bench.frame(|frame| frame.run(&list)));
        sums.check(bench, 2 * STEPS * RUNS);
        bench.report.calls(name, recorded);
        bench.report.calls(&format!("{name}+replay"), replayed);
    }
}

/// Sets that each add 1 to a pixel.
pub struct Dots {
    texture: Texture,
    pipeline: GraphicsPipeline,
    sets: Vec<ShaderResourceBindings>,
}

impl Dots {
    pub fn new(Bench { rhi, .. }: &Bench) -> Result<Self> {
        let texture = rhi.new_texture(
            TextureDesc::new_2d(TextureFormat::Rgba8Unorm, SIDE, SIDE)
                .usage(TextureUsage::RENDER_TARGET),
        )?;
        let desc = GraphicsPipelineDesc::new(
            &bake::glsl(Stage::Vertex, include_str!("../../shaders/dot.vert"))?,
            texture.format(),
        );
        let desc = desc
            .shader(&bake::glsl(
                Stage::Fragment,
                include_str!("../../shaders/dot.frag"),
            )?)
            .blend(Blend::ADD);
        let set = |n| {
            rhi.new_shader_resource_bindings([Binding::buffer(
                0,
                &rhi.new_buffer_with(BufferUsage::UNIFORM, &dot(n))?,
            )])
        };
        Ok(Self {
            texture,
            pipeline: rhi.new_graphics_pipeline(desc)?,
            sets: (0..SETS).map(set).collect::<Result<_>>()?,
        })
    }

    /// Draws with the first `sets` sets in turn.
    pub fn draw(&self, recorder: &mut Recorder, calls: usize, sets: usize) -> Result<()> {
        let mut pass = recorder.render_pass(
            &RenderTarget::new().color(ColorAttachment::new(&self.texture).clear([0.0; 4])),
        )?;
        pass.set_pipeline(&self.pipeline);
        self.sets[..sets]
            .iter()
            .cycle()
            .take(calls)
            .try_for_each(|set| pass.set_shader_resources(set).draw(0..3, 0..1))
    }
}

pub fn draws(bench: &Bench) {
    let dots = Dots::new(bench).unwrap();
    let times = timed_frames(|| bench.frame(|frame| dots.draw(frame, CALLS, SETS)));
    let mut frame = bench.rhi.begin_offscreen_frame().unwrap();
    let ticket = frame.read_back_texture(&dots.texture).unwrap();
    check_dots(&frame.end().and_then(|()| ticket.wait()).unwrap());
    bench.report.calls("draws", times);
}

/// rhi zeroes a buffer and makes a native set at their first use, so each object here is used once.
pub fn objects(bench: &Bench) {
    let churn = |name, work: &dyn Fn(&mut Frame) -> Result<()>| {
        bench.report.emit(
            name,
            timed(1, 6, || _ = bench.frame(work)) / OBJECTS as f64 * 1e6,
            "us",
        )
    };
    churn("create_buffer", &|frame| {
        let buffers = Vec::from_iter((0..OBJECTS).map(|_| bench.storage(256)));
        buffers
            .iter()
            .try_for_each(|buffer| frame.upload_buffer(buffer, 0, &[1u32]))
    });
    let (add, a, b) = (bench.kernel(ADD), bench.storage(256), bench.storage(256));
    churn("create_binding_set", &|frame| {
        let (sets, mut pass) = (
            Vec::from_iter((0..OBJECTS).map(|_| bench.set(&a, &b))),
            frame.compute_pass(),
        );
        pass.set_pipeline(&add);
        sets.iter()
            .try_for_each(|set| pass.set_shader_resources(set).dispatch(0, 1, 1))
    });
}
