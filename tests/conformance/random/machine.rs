//! Runs a program on a device.

use super::model::Readbacks;
use super::program::*;
use crate::harness::*;

const FORMAT: TextureFormat = TextureFormat::R32Uint;

pub struct Machine {
    pub gpu: Gpu,
    scale: Scale,
    mix: ComputePipeline,
    mix_uniform: ComputePipeline,
    count: ComputePipeline,
    store: ComputePipeline,
    fetch: ComputePipeline,
    draw: GraphicsPipeline,
    sampler: Sampler,
}

struct Resources {
    buffers: Vec<Buffer>,
    textures: Vec<Texture>,
    arguments: Buffer,
}

impl Resources {
    fn bytes(&self, Slice(buffer, range): &Slice) -> BufferSlice<'_> {
        self.buffers[*buffer].slice(u64::from(range.start)..u64::from(range.end))
    }

    fn words(&self, Slice(buffer, range): &Slice) -> BufferSlice<'_> {
        self.bytes(&Slice(*buffer, 4 * range.start..4 * range.end))
    }

    fn region(
        &self,
        &Patch {
            texture,
            level,
            layer,
            origin: [x, y],
            size: [width, height],
        }: &Patch,
    ) -> TextureRegion {
        self.textures[texture]
            .region()
            .level(level)
            .layer(layer)
            .rect(x, y, width, height)
    }
}

impl Machine {
    pub fn new(gpu: Gpu, scale: Scale) -> Result<Self> {
        let source = |name| format!("#define {name}\n{}", include_str!("random.glsl"));
        let [mix, mix_uniform, count, store, fetch] =
            ["MIX", "MIX_UNIFORM", "COUNT", "STORE", "FETCH"]
                .map(|name| gpu.compute(&source(name)));
        let word = VertexLayout::per_instance(4).attribute(0, VertexFormat::Uint32, 0);
        Ok(Self {
            scale,
            mix: mix?,
            mix_uniform: mix_uniform?,
            count: count?,
            store: store?,
            fetch: fetch?,
            draw: gpu.new_graphics_pipeline(
                pipeline_desc(&source("VERTEX"), &source("FRAGMENT"), FORMAT).vertex_buffer(word),
            )?,
            sampler: gpu.nearest()?,
            gpu,
        })
    }

    fn new_buffer(&self, buffer: usize) -> Result<Buffer> {
        let placement = [
            Placement::Device,
            Placement::Upload,
            Placement::Readback,
            Placement::Device,
            Placement::Device,
        ][buffer];
        // A label gets it a native buffer of its own.
        let desc = BufferDesc::new(ANY_USE)
            .placement(placement)
            .label(if buffer == 4 { "alone" } else { "" });
        self.gpu
            .new_buffer(desc, 4 * u64::from(self.scale.words(buffer)))
    }

    fn new_texture(&self) -> Result<Texture> {
        let ([width, height], usage) = (
            self.scale.size(0),
            TextureUsage::SAMPLED | TextureUsage::STORAGE | TextureUsage::RENDER_TARGET,
        );
        self.gpu.new_texture(
            TextureDesc::new_2d(FORMAT, width, height)
                .array(LAYERS)
                .levels(LEVELS)
                .usage(usage),
        )
    }

    /// Each operation is in a debug group that bears the number of its step.
    pub fn run(
        &self,
        steps: &[Step],
        mut after_step: impl FnMut() -> Outcome,
    ) -> Result<Readbacks> {
        let gpu = &self.gpu;
        let mut resources = Resources {
            buffers: (0..BUFFERS)
                .map(|buffer| self.new_buffer(buffer))
                .collect::<Result<_>>()?,
            textures: (0..TEXTURES)
                .map(|_| self.new_texture())
                .collect::<Result<_>>()?,
            arguments: gpu.zeros(3)?,
        };
        let (mut frames, mut recording) = (
            [gpu.begin_frame()?, gpu.begin_frame()?],
            gpu.begin_command_list()?,
        );
        let (mut list, mut tickets) = (gpu.begin_command_list()?.finish()?, Vec::new());
        for (index, step) in steps.iter().enumerate() {
            let mut take = |frame: usize| {
                gpu.begin_frame()
                    .map(|next| std::mem::replace(&mut frames[frame], next))
            };
            match *step {
                Step::Record(frame, Op::Read(Slice(buffer, ref range))) => {
                    let range = u64::from(range.start)..u64::from(range.end);
                    tickets.push((
                        index,
                        frames[frame].read_back_buffer::<u8>(&resources.buffers[buffer], range)?,
                    ));
                }
                Step::Record(frame, Op::ReadTexels(ref patch)) => tickets.push((
                    index,
                    frames[frame].read_back_texture(resources.region(patch))?,
                )),
                Step::Record(recorder, ref op) => {
                    let recorder = frames
                        .get_mut(recorder)
                        .map_or(&mut recording, |frame| frame);
                    recorder.push_debug_group(&index.to_string());
                    self.record(recorder, &resources, op)?;
                    recorder.pop_debug_group();
                }
                Step::Submit(LIST) => {
                    list = std::mem::replace(&mut recording, gpu.begin_command_list()?).finish()?
                }
                Step::Abandon(LIST) => recording = gpu.begin_command_list()?,
                Step::Submit(frame) => drop(take(frame)?.submit()?),
                Step::End(frame) => take(frame)?.end()?,
                Step::Abandon(frame) => drop(take(frame)?),
                Step::Run(frame) => frames[frame].run(&list)?,
                Step::NewBuffer(buffer) => resources.buffers[buffer] = self.new_buffer(buffer)?,
                Step::NewTexture(texture) => resources.textures[texture] = self.new_texture()?,
            }
            after_step()?;
        }
        drop((frames, resources));
        let results = tickets
            .into_iter()
            .map(|(index, ticket)| ticket.wait().map(|bytes| (index, bytes)));
        results
            .filter(|result| {
                !result
                    .as_ref()
                    .is_err_and(|error| error.kind() == ErrorKind::Abandoned)
            })
            .collect()
    }

    fn constants(&self, patches: [Option<&Patch>; 2]) -> [u32; 18] {
        let mut words = [0; 18];
        for (words, patch) in words.chunks_mut(8).zip(patches) {
            if let Some(&Patch {
                level,
                layer,
                origin: [x, y],
                size: [width, height],
                ..
            }) = patch
            {
                words[..6].copy_from_slice(&[x, y, width, height, level, layer]);
            }
        }
        (words[16], words[17]) = (self.scale.delay(), self.scale.0);
        words
    }

    fn record(&self, recorder: &mut Recorder, resources: &Resources, op: &Op) -> Outcome {
        let words = |binding, slice| Binding::buffer(binding, resources.words(slice));
        let sampled = |patch: &Patch| {
            Binding::sampled_texture(0, &resources.textures[patch.texture], &self.sampler)
        };
        let mut dispatch = |pipeline, bindings: [Binding; 2], patches, threads: Option<usize>| {
            let (set, mut pass) = (
                self.gpu.new_shader_resource_bindings(bindings)?,
                recorder.compute_pass(),
            );
            pass.set_pipeline(pipeline)
                .set_shader_resources(&set)
                .set_push_constants(&self.constants(patches));
            match threads {
                Some(threads) => pass.dispatch_threads(threads as u32, 1, 1),
                None => pass.dispatch_indirect(&resources.arguments),
            }
        };
        match op {
            Op::Mix {
                from,
                to,
                is_indirect,
            } => dispatch(
                &self.mix,
                [words(0, from), words(1, to)],
                [None; 2],
                (!is_indirect).then_some(to.1.len()),
            ),
            Op::MixUniform { from, to } => dispatch(
                &self.mix_uniform,
                [words(0, from), words(1, to)],
                [None; 2],
                Some(to.1.len()),
            ),
            Op::Count(from) => dispatch(
                &self.count,
                [words(0, from), Binding::buffer(1, &resources.arguments)],
                [None; 2],
                Some(1),
            ),
            Op::Store { from, to } => {
                let image =
                    Binding::texture(1, resources.textures[to.texture].view().level(to.level));
                dispatch(
                    &self.store,
                    [words(0, from), image],
                    [None, Some(to)],
                    Some((to.size[0] * to.size[1]) as usize),
                )
            }
            Op::Fetch { from, to } => dispatch(
                &self.fetch,
                [sampled(from), words(1, to)],
                [Some(from), None],
                Some(to.1.len()),
            ),
            Op::Upload(to, seed) => recorder.upload_buffer(
                &resources.buffers[to.0],
                to.1.start.into(),
                &noise(*seed, to.1.len()),
            ),
            Op::Fill(to, value) => recorder.fill_buffer(resources.bytes(to), *value),
            Op::Copy { from, to } => {
                recorder.copy_buffer(resources.bytes(from), resources.bytes(to))
            }
            Op::UploadTexels(to, seed) => recorder.upload_texture(
                resources.region(to),
                &noise(*seed, (4 * to.size[0] * to.size[1]) as usize),
            ),
            Op::CopyTexels { from, to } => {
                recorder.copy_texture(resources.region(from), resources.region(to))
            }
            Op::Unpack { from, to } => {
                recorder.copy_buffer_to_texture(resources.bytes(from), resources.region(to))
            }
            Op::Pack { from, to } => {
                recorder.copy_texture_to_buffer(resources.region(from), resources.bytes(to))
            }
            Op::Draw {
                from,
                vertices,
                to,
                clear,
                discards,
            } => {
                let color = ColorAttachment::new(
                    resources.textures[to.texture]
                        .view()
                        .level(to.level)
                        .layer(to.layer),
                );
                let color = clear
                    .map(|value| [f64::from(value); 4])
                    .into_iter()
                    .fold(color, ColorAttachment::clear);
                recorder
                    .render_pass(&RenderTarget::new().color(if *discards {
                        color.discard()
                    } else {
                        color
                    }))?
                    .set_pipeline(&self.draw)
                    .set_shader_resources(&self.gpu.new_shader_resource_bindings([sampled(from)])?)
                    .set_push_constants(&self.constants([Some(from), Some(to)]))
                    .set_vertex_buffer(0, resources.words(vertices))
                    .set_scissor(Rect::new(
                        to.origin[0] as i32,
                        to.origin[1] as i32,
                        to.size[0],
                        to.size[1],
                    ))
                    .draw(0..3, 0..1)
            }
            Op::Read(_) | Op::ReadTexels(_) => unreachable!("only frames read back"),
        }
    }
}
