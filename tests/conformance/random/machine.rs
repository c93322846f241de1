//! Runs a program on a device.

use super::model::Readbacks;
use super::program::{
    BUFFERS, DEPTH, DEPTH_STEPS, LAYERS, LEVELS, LIST, Op, Patch, READABLE, Scale, Slice, Step,
    noise,
};
use crate::harness::*;
use std::mem::replace;

const FORMAT: TextureFormat = TextureFormat::R32Uint;
const DEPTH_FORMAT: TextureFormat = TextureFormat::Depth32Float;

pub struct Machine {
    pub gpu: Gpu,
    /// Whether dynamic offsets are all 0, with their slices bound in place.
    pub keeps_offsets_at_zero: bool,
    /// Whether each operation is in a debug group that bears the number of its step. That also ends a run of uploads.
    pub numbers_steps: bool,
    scale: Scale,
    mix: Mixer,
    mix_uniform: Mixer,
    count: ComputePipeline,
    store: ComputePipeline,
    fetch: ComputePipeline,
    draw: GraphicsPipeline,
    draw_depth: GraphicsPipeline,
    test_depth: GraphicsPipeline,
    test_and_sample_depth: GraphicsPipeline,
    sampler: Sampler,
}

/// A shader that mixes one buffer into another, with and without dynamic offsets.
struct Mixer {
    fixed: ComputePipeline,
    dynamic: ComputePipeline,
}

impl Mixer {
    fn new(gpu: &Gpu, name: &str) -> Result<Self> {
        let shader = compute_shader(&source(&[name]));
        let dynamic = ComputePipelineDesc::new(&shader)
            .dynamic_offset(0, 0)
            .dynamic_offset(0, 1);
        Ok(Self {
            fixed: gpu.new_compute_pipeline(&shader)?,
            dynamic: gpu.new_compute_pipeline(dynamic)?,
        })
    }
}

struct Dispatch<'a> {
    pipeline: &'a ComputePipeline,
    bindings: [Binding; 2],
    dynamic_offsets: Vec<u32>,
    source: Option<&'a Patch>,
    target: Option<&'a Patch>,
    /// With `None`, the argument buffer counts the groups.
    threads: Option<u32>,
}

impl<'a> Dispatch<'a> {
    fn new(pipeline: &'a ComputePipeline, bindings: [Binding; 2], threads: u32) -> Self {
        Self {
            pipeline,
            bindings,
            dynamic_offsets: Vec::new(),
            source: None,
            target: None,
            threads: Some(threads),
        }
    }
}

/// A pass with one triangle, which covers the patch `to`.
struct Draw<'a> {
    pipeline: &'a GraphicsPipeline,
    target: RenderTarget,
    from: Option<&'a Patch>,
    vertices: &'a Slice,
    to: &'a Patch,
}

struct Resources {
    buffers: Vec<Buffer>,
    textures: Vec<Texture>,
    arguments: Buffer,
}

impl Resources {
    fn bytes(&self, slice: &Slice) -> BufferSlice<'_> {
        self.buffers[slice.buffer].slice(wide_range(slice))
    }

    fn bind(&self, binding: u32, words: &Slice) -> Binding {
        Binding::buffer(binding, self.bytes(&words.in_bytes()))
    }

    fn region(&self, patch: &Patch) -> TextureRegion {
        let [x, y] = patch.origin;
        let [width, height] = patch.size;
        self.textures[patch.texture]
            .region()
            .level(patch.level)
            .layer(patch.layer)
            .rect(x, y, width, height)
    }

    /// Views the layer of `texture` that has the level and the number of a patch's.
    fn layer(&self, texture: usize, patch: &Patch) -> TextureView {
        let view = self.textures[texture].view();
        view.level(patch.level).layer(patch.layer)
    }
}

/// A readback, with the step that recorded it.
struct Ticket {
    step: usize,
    readback: Readback<u8>,
}

/// Waits for the tickets of frames that are no longer open, and keeps the bytes of those that were submitted.
fn collect(tickets: &mut Vec<Ticket>, readbacks: &mut Readbacks) -> Outcome {
    for ticket in std::mem::take(tickets) {
        match ticket.readback.wait() {
            Err(error) if error.kind() == ErrorKind::NotSubmitted => tickets.push(ticket),
            Err(error) if error.kind() == ErrorKind::Abandoned => {}
            bytes => {
                readbacks.insert(ticket.step, bytes?);
            }
        }
    }
    Ok(())
}

fn wide_range(slice: &Slice) -> std::ops::Range<u64> {
    slice.range.start.into()..slice.range.end.into()
}

/// Gives `random.glsl` with these macros defined.
fn source(macros: &[&str]) -> String {
    let mut text = String::new();
    for definition in macros {
        text += &format!("#define {definition}\n");
    }
    text + include_str!("random.glsl")
}

fn draw_desc(
    vertex: &[&str],
    fragment: &str,
    target: impl Into<TargetLayout>,
) -> GraphicsPipelineDesc {
    let word = VertexLayout::per_instance(4).attribute(0, VertexFormat::Uint32, 0);
    pipeline_desc(&source(vertex), &source(&[fragment]), target).vertex_buffer(word)
}

impl Machine {
    pub fn new(gpu: Gpu, scale: Scale) -> Result<Self> {
        let depth_only = TargetLayout::new([]).depth_stencil(DEPTH_FORMAT);
        let draw_depth = draw_desc(&["VERTEX", "DEPTH_BIAS 0.0"], "DEPTH_ONLY", depth_only)
            .depth_test(CompareOp::Always);
        // Half a step keeps rounding out of the test.
        let test_depth = |fragment| {
            let target = TargetLayout::from(FORMAT).depth_stencil(DEPTH_FORMAT);
            draw_desc(&["VERTEX", "DEPTH_BIAS 0.5"], fragment, target)
                .depth_test_read_only(CompareOp::Greater)
        };
        Ok(Self {
            keeps_offsets_at_zero: false,
            numbers_steps: true,
            scale,
            mix: Mixer::new(&gpu, "MIX")?,
            mix_uniform: Mixer::new(&gpu, "MIX_UNIFORM")?,
            count: gpu.compute(&source(&["COUNT"]))?,
            store: gpu.compute(&source(&["STORE"]))?,
            fetch: gpu.compute(&source(&["FETCH"]))?,
            draw: gpu.new_graphics_pipeline(draw_desc(&["VERTEX"], "FRAGMENT", FORMAT))?,
            draw_depth: gpu.new_graphics_pipeline(draw_depth)?,
            test_depth: gpu.new_graphics_pipeline(test_depth("FRAGMENT"))?,
            test_and_sample_depth: gpu.new_graphics_pipeline(test_depth("SAMPLE_DEPTH"))?,
            sampler: gpu.nearest()?,
            gpu,
        })
    }

    fn new_buffer(&self, buffer: usize) -> Result<Buffer> {
        let desc = BufferDesc::new(ANY_USE);
        let desc = match buffer {
            1 => desc.placement(Placement::Upload),
            READABLE => desc.placement(Placement::Readback),
            // A label gets it a native buffer of its own.
            4 => desc.placement(Placement::Device).label("alone"),
            _ => desc.placement(Placement::Device),
        };
        let size = 4 * u64::from(self.scale.words(buffer));
        self.gpu.new_buffer(desc, size)
    }

    fn new_texture(&self, texture: usize) -> Result<Texture> {
        let [width, height] = self.scale.size(0);
        let usage = TextureUsage::SAMPLED | TextureUsage::RENDER_TARGET;
        let desc = if texture == DEPTH {
            TextureDesc::new_2d(DEPTH_FORMAT, width, height).usage(usage)
        } else {
            TextureDesc::new_2d(FORMAT, width, height).usage(usage | TextureUsage::STORAGE)
        };
        self.gpu.new_texture(desc.array(LAYERS).levels(LEVELS))
    }

    fn new_resources(&self) -> Result<Resources> {
        let buffers = (0..BUFFERS).map(|buffer| self.new_buffer(buffer));
        let textures = (0..=DEPTH).map(|texture| self.new_texture(texture));
        Ok(Resources {
            buffers: buffers.collect::<Result<_>>()?,
            textures: textures.collect::<Result<_>>()?,
            arguments: self.gpu.zeros(3)?,
        })
    }

    pub fn run(
        &self,
        steps: &[Step],
        mut after_step: impl FnMut() -> Outcome,
    ) -> Result<Readbacks> {
        let gpu = &self.gpu;
        let mut resources = self.new_resources()?;
        let mut frames = [gpu.begin_frame()?, gpu.begin_frame()?];
        let mut open_list = gpu.begin_command_list()?;
        let mut list = gpu.begin_command_list()?.finish()?;
        let mut tickets = Vec::new();
        let mut readbacks = Readbacks::new();
        for (index, step) in steps.iter().enumerate() {
            match *step {
                Step::Record(frame, Op::Read(ref slice)) => {
                    let buffer = &resources.buffers[slice.buffer];
                    let readback = frames[frame].read_back_buffer(buffer, wide_range(slice))?;
                    tickets.push(Ticket {
                        step: index,
                        readback,
                    });
                }
                Step::Record(frame, Op::ReadTexels(ref patch)) => {
                    let readback = frames[frame].read_back_texture(resources.region(patch))?;
                    tickets.push(Ticket {
                        step: index,
                        readback,
                    });
                }
                Step::Record(recorder, ref op) => {
                    let recorder: &mut Recorder = if recorder == LIST {
                        &mut open_list
                    } else {
                        &mut frames[recorder]
                    };
                    if self.numbers_steps {
                        recorder.push_debug_group(&index.to_string());
                    }
                    self.record(recorder, &resources, op)?;
                    if self.numbers_steps {
                        recorder.pop_debug_group();
                    }
                }
                Step::Submit(LIST) => {
                    list = replace(&mut open_list, gpu.begin_command_list()?).finish()?;
                }
                Step::Abandon(LIST) => open_list = gpu.begin_command_list()?,
                Step::Submit(frame) => {
                    drop(replace(&mut frames[frame], gpu.begin_frame()?).submit()?);
                }
                Step::End(frame) => replace(&mut frames[frame], gpu.begin_frame()?).end()?,
                Step::Abandon(frame) => frames[frame] = gpu.begin_frame()?,
                Step::Run(frame) => frames[frame].run(&list)?,
                Step::Collect => collect(&mut tickets, &mut readbacks)?,
                Step::NewBuffer(buffer) => resources.buffers[buffer] = self.new_buffer(buffer)?,
                Step::NewTexture(texture) => {
                    resources.textures[texture] = self.new_texture(texture)?
                }
            }
            after_step()?;
        }
        drop(frames);
        drop(resources);
        collect(&mut tickets, &mut readbacks)?;
        Ok(readbacks)
    }

    fn record(&self, recorder: &mut Recorder, resources: &Resources, op: &Op) -> Outcome {
        match op {
            Op::Upload(to, seed) => {
                let bytes = noise(*seed, to.range.len());
                recorder.upload_buffer(&resources.buffers[to.buffer], to.range.start.into(), &bytes)
            }
            Op::Fill(to, value) => recorder.fill_buffer(resources.bytes(to), *value),
            Op::Copy { from, to } => {
                recorder.copy_buffer(resources.bytes(from), resources.bytes(to))
            }
            Op::UploadTexels(to, seed) => {
                let bytes = noise(*seed, 4 * to.texel_count() as usize);
                recorder.upload_texture(resources.region(to), &bytes)
            }
            Op::CopyTexels { from, to } => {
                recorder.copy_texture(resources.region(from), resources.region(to))
            }
            Op::Unpack { from, to } => {
                recorder.copy_buffer_to_texture(resources.bytes(from), resources.region(to))
            }
            Op::Pack { from, to } => {
                recorder.copy_texture_to_buffer(resources.region(from), resources.bytes(to))
            }
            Op::Mix {
                from,
                to,
                is_indirect,
                is_dynamic,
            } => {
                let mut dispatch = self.mixing(&self.mix, resources, from, to, *is_dynamic);
                if *is_indirect {
                    dispatch.threads = None;
                }
                self.dispatch(recorder, resources, dispatch)
            }
            Op::MixUniform {
                from,
                to,
                is_dynamic,
            } => {
                let dispatch = self.mixing(&self.mix_uniform, resources, from, to, *is_dynamic);
                self.dispatch(recorder, resources, dispatch)
            }
            Op::Count(from) => {
                let bindings = [
                    resources.bind(0, from),
                    Binding::buffer(1, &resources.arguments),
                ];
                self.dispatch(recorder, resources, Dispatch::new(&self.count, bindings, 1))
            }
            Op::Store { from, to } => {
                let image = resources.textures[to.texture].view().level(to.level);
                let bindings = [resources.bind(0, from), Binding::texture(1, image)];
                let mut dispatch = Dispatch::new(&self.store, bindings, to.texel_count());
                dispatch.target = Some(to);
                self.dispatch(recorder, resources, dispatch)
            }
            Op::Fetch { from, to } => {
                let bindings = [self.sampled(resources, from), resources.bind(1, to)];
                let mut dispatch = Dispatch::new(&self.fetch, bindings, to.len());
                dispatch.source = Some(from);
                self.dispatch(recorder, resources, dispatch)
            }
            Op::Draw {
                from,
                vertices,
                to,
                clear,
                discards,
            } => {
                let mut color = ColorAttachment::new(resources.layer(to.texture, to));
                if let Some(value) = *clear {
                    color = color.clear([f64::from(value); 4]);
                }
                if *discards {
                    color = color.discard();
                }
                let draw = Draw {
                    pipeline: &self.draw,
                    target: RenderTarget::new().color(color),
                    from: Some(from),
                    vertices,
                    to,
                };
                self.draw(recorder, resources, draw)
            }
            Op::DrawDepth {
                vertices,
                to,
                clear,
            } => {
                let mut depth = DepthStencilAttachment::new(resources.layer(DEPTH, to));
                if let Some(steps) = *clear {
                    depth = depth.clear_depth(steps as f32 / DEPTH_STEPS as f32);
                }
                let draw = Draw {
                    pipeline: &self.draw_depth,
                    target: RenderTarget::new().depth_stencil(depth),
                    from: None,
                    vertices,
                    to,
                };
                self.draw(recorder, resources, draw)
            }
            Op::TestDepth { from, vertices, to } => {
                let color = resources.layer(to.texture, to);
                let depth = DepthStencilAttachment::new(resources.layer(DEPTH, to)).read_only();
                let pipeline = if from.texture == DEPTH {
                    &self.test_and_sample_depth
                } else {
                    &self.test_depth
                };
                let draw = Draw {
                    pipeline,
                    target: RenderTarget::new().color(color).depth_stencil(depth),
                    from: Some(from),
                    vertices,
                    to,
                };
                self.draw(recorder, resources, draw)
            }
            Op::Read(_) | Op::ReadTexels(_) => unreachable!("only frames read back"),
        }
    }

    fn mixing<'a>(
        &self,
        mixer: &'a Mixer,
        resources: &Resources,
        from: &Slice,
        to: &Slice,
        is_dynamic: bool,
    ) -> Dispatch<'a> {
        let mut slices = [from.clone(), to.clone()];
        let mut pipeline = &mixer.fixed;
        let mut dynamic_offsets = Vec::new();
        if is_dynamic {
            pipeline = &mixer.dynamic;
            for Slice { range, .. } in &mut slices {
                let offset = if self.keeps_offsets_at_zero {
                    0
                } else {
                    range.start
                };
                *range = range.start - offset..range.end - offset;
                dynamic_offsets.push(4 * offset);
            }
        }
        let bindings = [resources.bind(0, &slices[0]), resources.bind(1, &slices[1])];
        Dispatch {
            dynamic_offsets,
            ..Dispatch::new(pipeline, bindings, to.len())
        }
    }

    fn dispatch(
        &self,
        recorder: &mut Recorder,
        resources: &Resources,
        dispatch: Dispatch,
    ) -> Outcome {
        let set = self.gpu.new_shader_resource_bindings(dispatch.bindings)?;
        let mut pass = recorder.compute_pass();
        pass.set_pipeline(dispatch.pipeline)
            .set_shader_resources_at(0, &set, &dispatch.dynamic_offsets)
            .set_push_constants(&self.constants(dispatch.source, dispatch.target));
        match dispatch.threads {
            Some(threads) => pass.dispatch_threads(threads, 1, 1),
            None => pass.dispatch_indirect(&resources.arguments),
        }
    }

    fn draw(&self, recorder: &mut Recorder, resources: &Resources, draw: Draw) -> Outcome {
        let mut pass = recorder.render_pass(&draw.target)?;
        pass.set_pipeline(draw.pipeline);
        if let Some(from) = draw.from {
            let bindings = [self.sampled(resources, from)];
            pass.set_shader_resources(&self.gpu.new_shader_resource_bindings(bindings)?)
                .set_push_constants(&self.constants(Some(from), Some(draw.to)));
        }
        let [x, y] = draw.to.origin;
        let [width, height] = draw.to.size;
        pass.set_vertex_buffer(0, resources.bytes(&draw.vertices.in_bytes()))
            .set_scissor(Rect::new(x as i32, y as i32, width, height))
            .draw(0..3, 0..1)
    }

    fn sampled(&self, resources: &Resources, patch: &Patch) -> Binding {
        Binding::sampled_texture(0, &resources.textures[patch.texture], &self.sampler)
    }

    /// Gives the `Constants` of `random.glsl`.
    fn constants(&self, source: Option<&Patch>, target: Option<&Patch>) -> [u32; 18] {
        let mut words = [0; 18];
        words[..8].copy_from_slice(&source.map(area).unwrap_or_default());
        words[8..16].copy_from_slice(&target.map(area).unwrap_or_default());
        words[16] = self.scale.delay();
        words[17] = self.scale.0;
        words
    }
}

/// Gives an `Area` of `random.glsl`.
fn area(patch: &Patch) -> [u32; 8] {
    let [x, y] = patch.origin;
    let [width, height] = patch.size;
    [x, y, width, height, patch.level, patch.layer, 0, 0]
}
