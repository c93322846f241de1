//! Runs the random programs on a device.

use super::kernels::Pipeline;
use super::program::{CELLS, Cell, Ending, Kernel, Op, Program, SLOTS, STRUCTURES, Source};
use crate::harness::*;
use crate::modern::scene;
use std::ops::Range;

pub struct Machine {
    pub gpu: Gpu,
    /// A cell is a square of this many texels, or as many words. It is a multiple of 8.
    side: u32,
    pub kernels: Vec<Kernel>,
    pipelines: Vec<Pipeline>,
}

impl Machine {
    pub fn new(gpu: Gpu, side: u32) -> Result<Self> {
        let kernels = Kernel::all(&gpu);
        let mut pipelines = Vec::new();
        for kernel in &kernels {
            pipelines.push(kernel.compile(&gpu, side)?);
        }
        Ok(Self {
            gpu,
            side,
            kernels,
            pipelines,
        })
    }

    /// Gives the contents of each read.
    pub fn run(&self, program: &Program) -> Result<Vec<Vec<u32>>> {
        let world = World::new(self)?;
        // Only frames read back, so a batch is a list for each stretch between its reads.
        let mut lists = Vec::new();
        for batch in program.batches.iter().rev().filter(|batch| batch.is_list) {
            for stretch in batch.ops.rsplit(|op| matches!(op, Op::Read(_))) {
                let mut recorder = self.gpu.begin_command_list()?;
                stretch
                    .iter()
                    .try_for_each(|op| world.record(&mut recorder, op))?;
                lists.push(recorder.finish()?);
            }
        }

        let mut readbacks = Vec::new();
        let mut frame = self.gpu.begin_frame()?;
        for batch in &program.batches {
            let mut run_list = |frame: &mut Frame| {
                if !batch.is_list {
                    return Ok(());
                }
                frame.run(&lists.pop().expect("each stretch has a list"))
            };
            for op in &batch.ops {
                if let Op::Read(cell) = *op {
                    run_list(&mut frame)?;
                    readbacks.push(world.read(&mut frame, cell)?);
                } else if !batch.is_list {
                    world.record(&mut frame, op)?;
                }
            }
            run_list(&mut frame)?;
            match batch.ending {
                Ending::GoOn => continue,
                Ending::Submit => drop(frame.submit()?),
                Ending::Wait => frame.end()?,
            }
            frame = self.gpu.begin_frame()?;
        }
        readbacks
            .into_iter()
            .map(|readback| readback.wait())
            .collect()
    }
}

/// The resources of one run.
struct World<'a> {
    machine: &'a Machine,
    buffers: Vec<Buffer>,
    textures: Vec<Texture>,
    word_table: ResourceTable,
    texel_table: ResourceTable,
    nearest: Sampler,
    vertices: Vec<Buffer>,
    blases: Vec<Blas>,
    tlases: Vec<Tlas>,
}

impl<'a> World<'a> {
    fn new(machine: &'a Machine) -> Result<Self> {
        let Machine { gpu, side, .. } = machine;
        let mut world = Self {
            machine,
            buffers: Vec::new(),
            textures: Vec::new(),
            word_table: gpu.new_resource_table(ResourceTableDesc::buffers(SLOTS as u32))?,
            texel_table: gpu
                .new_resource_table(ResourceTableDesc::textures(TextureKind::D2, SLOTS as u32))?,
            nearest: gpu.nearest()?,
            vertices: Vec::new(),
            blases: Vec::new(),
            tlases: Vec::new(),
        };
        let mut usage = BufferUsage::STORAGE | BufferUsage::TABLE;
        if gpu.has(Feature::BufferAddresses) {
            usage |= BufferUsage::ADDRESS;
        }
        let layers = TextureDesc::new_2d(RGBA8, *side, *side)
            .array(2)
            .usage(TextureUsage::SAMPLED | TextureUsage::TABLE | TextureUsage::RENDER_TARGET);
        for _ in 0..CELLS / 2 {
            world
                .buffers
                .push(gpu.new_buffer(usage, 8 * u64::from(world.elements()))?);
            world.textures.push(gpu.new_texture(layers.clone())?);
        }
        if machine
            .kernels
            .iter()
            .any(|kernel| kernel.source == Source::Scene)
        {
            for _ in 0..STRUCTURES {
                let vertices = gpu.new_buffer(scene::GEOMETRY, 36)?;
                let desc = BlasDesc::new([BlasGeometry::triangles(&vertices, 12)]).updatable(true);
                world.blases.push(gpu.new_blas(desc)?);
                world.tlases.push(gpu.new_tlas(STRUCTURES as u32)?);
                world.vertices.push(vertices);
            }
        }
        Ok(world)
    }

    fn elements(&self) -> u32 {
        self.machine.side * self.machine.side
    }

    fn bytes(&self, index: usize) -> Range<u64> {
        let size = 4 * u64::from(self.elements());
        let start = index as u64 % 2 * size;
        start..start + size
    }

    fn slice(&self, index: usize) -> BufferSlice<'_> {
        self.buffers[index / 2].slice(self.bytes(index))
    }

    fn region(&self, index: usize) -> TextureRegion {
        self.textures[index / 2].region().layer(index as u32 % 2)
    }

    fn view(&self, index: usize) -> TextureView {
        self.textures[index / 2].view().layer(index as u32 % 2)
    }

    fn read(&self, frame: &mut Frame, cell: Cell) -> Result<Readback<u32>> {
        match cell {
            Cell::Words(index) => {
                frame.read_back_buffer(&self.buffers[index / 2], self.bytes(index))
            }
            Cell::Texels(index) => frame.read_back_texture(self.region(index)),
        }
    }

    fn record(&self, recorder: &mut Recorder, op: &Op) -> Outcome {
        use Cell::{Texels, Words};
        let all = |value: u32| vec![value; self.elements() as usize];
        match *op {
            Op::Upload(Words(index), value) => recorder.upload_buffer(
                &self.buffers[index / 2],
                self.bytes(index).start,
                &all(value),
            ),
            Op::Upload(Texels(index), value) => {
                recorder.upload_texture(self.region(index), &all(value))
            }
            Op::Fill(Words(index), value) => recorder.fill_buffer(self.slice(index), value),
            Op::Fill(Texels(index), value) => {
                let color = value.to_le_bytes().map(|byte| f64::from(byte) / 255.0);
                let target =
                    RenderTarget::new().color(ColorAttachment::new(self.view(index)).clear(color));
                recorder.render_pass(&target).map(drop)
            }
            Op::Copy { from, to } => match (from, to) {
                (Words(from), Words(to)) => recorder.copy_buffer(self.slice(from), self.slice(to)),
                (Words(from), Texels(to)) => {
                    recorder.copy_buffer_to_texture(self.slice(from), self.region(to))
                }
                (Texels(from), Words(to)) => {
                    recorder.copy_texture_to_buffer(self.region(from), self.slice(to))
                }
                (Texels(from), Texels(to)) => {
                    recorder.copy_texture(self.region(from), self.region(to))
                }
            },
            Op::Put {
                slot,
                cell: Words(index),
            } => recorder.update_table(
                &self.word_table,
                [Binding::buffer(slot as u32, self.slice(index))],
            ),
            Op::Put {
                slot,
                cell: Texels(index),
            } => {
                let binding =
                    Binding::sampled_texture(slot as u32, self.view(index), &self.nearest);
                recorder.update_table(&self.texel_table, [binding])
            }
            Op::Clear { slot } => {
                let slots = slot as u32..slot as u32 + 1;
                recorder.clear_table(&self.word_table, slots.clone())?;
                recorder.clear_table(&self.texel_table, slots)
            }
            Op::Run { kernel, index, to } => self.run(recorder, kernel, index, to),
            Op::Move { blas, distance } => {
                recorder.upload_buffer(&self.vertices[blas], 0, &scene::triangle(0, distance))
            }
            Op::Build {
                blas,
                is_update: true,
            } => recorder.update_blas(&self.blases[blas]),
            Op::Build { blas, .. } => recorder.build_blas(&self.blases[blas]),
            Op::BuildScene { tlas, ref blases } => {
                let instances = blases
                    .iter()
                    .map(|&blas| TlasInstance::new(&self.blases[blas]));
                recorder.build_tlas(&self.tlases[tlas], &Vec::from_iter(instances))
            }
            Op::Read(_) => unreachable!("only frames read back"),
        }
    }

    fn run(&self, recorder: &mut Recorder, kernel: Kernel, index: usize, to: Cell) -> Outcome {
        let Machine {
            gpu,
            kernels,
            pipelines,
            ..
        } = self.machine;
        let mut bindings = Vec::new();
        let mut declared = Vec::new();
        let mut choice = [0, index as u64];
        match kernel.source {
            Source::Tables => bindings.extend([
                Binding::table(0, &self.word_table),
                Binding::table(2, &self.texel_table),
            ]),
            Source::Scene => bindings.push(Binding::tlas(0, &self.tlases[index])),
            Source::Address => {
                declared.push(self.slice(index));
                choice[0] = self.buffers[index / 2].address()? + self.bytes(index).start;
            }
        }
        let (Cell::Words(cell) | Cell::Texels(cell)) = to;
        if to == Cell::Words(cell) {
            bindings.push(Binding::buffer(1, self.slice(cell)));
        }
        let set = gpu.new_shader_resource_bindings(bindings)?;
        macro_rules! prepared {
            ($pass:expr, $pipeline:expr) => {{
                let mut pass = $pass;
                // SAFETY: by its address, a kernel reads only the words that it is given.
                unsafe { pass.declare_buffers(&declared, &[]) };
                pass.set_pipeline($pipeline)
                    .set_shader_resources(&set)
                    .set_push_constants(&choice);
                pass
            }};
        }
        let position = kernels.iter().position(|own| *own == kernel);
        match &pipelines[position.expect("programs have the machine's kernels")] {
            Pipeline::Compute(pipeline) => {
                prepared!(recorder.compute_pass(), pipeline).dispatch(self.elements() / 64, 1, 1)
            }
            Pipeline::Rays(pipeline) => {
                prepared!(recorder.ray_tracing_pass(), pipeline).trace_rays(self.elements(), 1, 1)
            }
            Pipeline::Graphics(pipeline) => {
                let mut pass =
                    prepared!(recorder.render_pass(&cleared(self.view(cell)))?, pipeline);
                if kernel.place == super::program::Place::Mesh {
                    pass.draw_mesh_tasks(1, 1, 1)
                } else {
                    pass.draw(0..3, 0..1)
                }
            }
        }
    }
}
