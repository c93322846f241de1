//! The planned barriers, as the null backend sees them. Software drivers would not notice if these were missing.

use super::soundness::check_events;
use super::soundness::devices::{Device, GL, VULKAN, WGPU};
use crate::compute::dispatch::{COPY_UNIFORM, INCREMENT};
use crate::harness::*;
use rhi_core::backend::{Access, Settings, Transfer};
use rhi_null::{Event, Monitor, WorkKind};
use std::sync::{Arc, mpsc};

cases! {
    independent_jobs_share_barriers labels_do_not_stop_scheduling readers_need_no_barrier
    an_arena_adds_no_barriers_in_a_frame an_arena_adds_no_barriers_across_frames
    separate_rectangles_share_a_barrier overlapping_rectangles_wait_for_each_other
    small_uploads_are_not_split_into_rows gl_gets_a_bit_for_each_kind_of_use frames_in_flight_are_bounded shutdown_refuses_frames_while_it_waits
}

/// A null device whose work completes only when it is waited for.
struct Watched {
    gpu: Gpu,
    monitor: Arc<Monitor>,
    device: Device,
}

impl Watched {
    fn new(gpu: &Gpu, device: Device) -> Self {
        let monitor = Arc::new(Monitor::lagging(|| false));
        Self {
            gpu: device.open(gpu, Options::new(), &monitor),
            monitor,
            device,
        }
    }

    /// Gives the whole record, and asserts that no barrier is missing from it.
    fn finish(&self) -> Vec<Event> {
        let events = self.monitor.take_events();
        assert_eq!(check_events(&events, &self.device), []);
        events
    }
}

fn is_dispatch(event: &Event) -> bool {
    matches!(event, Event::Work(work) if matches!(work.kind, WorkKind::Dispatch { .. }))
}

fn is_texture_upload(event: &Event) -> bool {
    matches!(event, Event::Work(work) if matches!(work.kind, WorkKind::Transfer(Transfer::Write { .. })))
}

/// Direct3D 12 copies several rows at once only from a multiple of 512 bytes.
fn small_uploads_are_not_split_into_rows(gpu: &Gpu) -> Outcome {
    let watched = Watched::new(gpu, WGPU);
    let gpu = &watched.gpu;
    let mut textures = Vec::new();
    for _ in 0..3 {
        textures.push(gpu.new_texture(TextureDesc::new_2d(RGBA8, 3, 3))?);
    }
    gpu.frame(|frame| {
        for texture in &textures {
            frame.upload_texture(texture, &[7u32; 9])?;
            frame.upload_texture(texture.region().rect(1, 1, 2, 2), &[8u32; 4])?;
        }
        Ok(())
    })?;
    let uploads = watched.finish().into_iter().filter(is_texture_upload);
    assert_eq!(uploads.count(), 6);
    Ok(())
}

fn count_barriers(events: &[Event]) -> usize {
    let is_barrier = |event: &&Event| matches!(event, Event::Barrier { .. });
    events.iter().filter(is_barrier).count()
}

/// Counts the barriers between the first event of some kind and the last.
fn barriers_among(events: &[Event], is_of_kind: fn(&Event) -> bool) -> usize {
    let first = events.iter().position(is_of_kind).unwrap();
    let last = events.iter().rposition(is_of_kind).unwrap();
    count_barriers(&events[first..last])
}

/// Runs 100 jobs of 10 dispatches each.
fn labelled_jobs(gpu: &Gpu, label: fn(u32) -> String) -> Result<Vec<Event>> {
    let watched = Watched::new(gpu, VULKAN);
    let gpu = &watched.gpu;
    let increment = gpu.compute(INCREMENT)?;
    gpu.frame(|frame| {
        for job in 0..100 {
            let set = gpu.set([&gpu.zeros(1)?])?;
            let mut pass = frame.labeled_compute_pass(&label(job));
            pass.set_pipeline(&increment).set_shader_resources(&set);
            for _ in 0..10 {
                pass.dispatch(1, 1, 1)?;
            }
        }
        Ok(())
    })?;
    Ok(watched.finish())
}

fn independent_jobs_share_barriers(gpu: &Gpu) -> Outcome {
    let events = labelled_jobs(gpu, |_| String::new())?;
    assert_eq!(barriers_among(&events, is_dispatch), 9);
    Ok(())
}

fn labels_do_not_stop_scheduling(gpu: &Gpu) -> Outcome {
    let events = labelled_jobs(gpu, |job| format!("job {job}"))?;
    assert_eq!(barriers_among(&events, is_dispatch), 9);
    let is_of_job = |event: &&Event| matches!(event, Event::Work(work) if work.label == "job 42");
    assert_eq!(events.iter().filter(is_of_job).count(), 10);
    Ok(())
}

const COPY_WORD: &str = "
    layout(binding = 0) buffer A { uint a; };
    layout(binding = 1) buffer B { uint b; };
    void main() { b = a; }";

fn readers_need_no_barrier(gpu: &Gpu) -> Outcome {
    let watched = Watched::new(gpu, VULKAN);
    let gpu = &watched.gpu;
    let copy = gpu.compute(COPY_WORD)?;
    let shared = gpu.buffer(&[1u32])?;
    gpu.frame(|frame| {
        for _ in 0..5 {
            frame
                .compute_pass()
                .set_pipeline(&copy)
                .set_shader_resources(&gpu.set([&shared, &gpu.zeros(1)?])?)
                .dispatch(1, 1, 1)?;
        }
        Ok(())
    })?;
    assert_eq!(barriers_among(&watched.finish(), is_dispatch), 0);
    Ok(())
}

const JOBS: usize = 24;
/// Each job uploads its first tensor, and then computes each of the others from the one before.
const TENSORS_PER_JOB: usize = 4;
const TENSOR_BYTES: u64 = 256;

/// Where the tensors of the jobs lie.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Storage {
    SeparateBuffers,
    ArenaSlices,
    ArenaOffsets,
}

struct Tensor {
    buffer: Buffer,
    offset: u64,
}

struct Jobs<'a> {
    gpu: &'a Gpu,
    storage: Storage,
    pipeline: ComputePipeline,
    tensors: Vec<Tensor>,
}

impl<'a> Jobs<'a> {
    fn new(gpu: &'a Gpu, storage: Storage) -> Result<Self> {
        let mut desc = ComputePipelineDesc::new(&compute_shader(COPY_WORD));
        if storage == Storage::ArenaOffsets {
            desc = desc.dynamic_offset(0, 0).dynamic_offset(0, 1);
        }
        let count = (JOBS * TENSORS_PER_JOB) as u64;
        let arena = gpu.new_buffer(ANY_USE, count * TENSOR_BYTES)?;
        let mut tensors = Vec::new();
        for index in 0..count {
            tensors.push(if storage == Storage::SeparateBuffers {
                let buffer = gpu.new_buffer(ANY_USE, TENSOR_BYTES)?;
                Tensor { buffer, offset: 0 }
            } else {
                Tensor {
                    buffer: arena.clone(),
                    offset: index * TENSOR_BYTES,
                }
            });
        }
        Ok(Self {
            gpu,
            storage,
            pipeline: gpu.new_compute_pipeline(desc)?,
            tensors,
        })
    }

    fn record(&self, frame: &mut Frame, job: usize) -> Outcome {
        let tensors = &self.tensors[job * TENSORS_PER_JOB..][..TENSORS_PER_JOB];
        let input = &tensors[0];
        frame.upload_buffer(&input.buffer, input.offset, &[1u8; TENSOR_BYTES as usize])?;
        for pair in tensors.windows(2) {
            let mut bindings = Vec::new();
            let mut dynamic_offsets = Vec::new();
            for (number, tensor) in (0..).zip(pair) {
                let mut start = tensor.offset;
                if self.storage == Storage::ArenaOffsets {
                    dynamic_offsets.push(start as u32);
                    start = 0;
                }
                let slice = tensor.buffer.slice(start..start + TENSOR_BYTES);
                bindings.push(Binding::buffer(number, slice));
            }
            let set = self.gpu.new_shader_resource_bindings(bindings)?;
            frame
                .compute_pass()
                .set_pipeline(&self.pipeline)
                .set_shader_resources_at(0, &set, &dynamic_offsets)
                .dispatch(1, 1, 1)?;
        }
        Ok(())
    }
}

/// Runs every job twice, with so many in each frame, and waits for none of them.
fn run_jobs(gpu: &Gpu, device: Device, storage: Storage, per_frame: usize) -> Result<Vec<Event>> {
    let watched = Watched::new(gpu, device);
    let jobs = Jobs::new(&watched.gpu, storage)?;
    for first in (0..2 * JOBS).step_by(per_frame) {
        let mut frame = watched.gpu.begin_frame()?;
        for job in first..first + per_frame {
            jobs.record(&mut frame, job % JOBS)?;
        }
        drop(frame.submit()?);
    }
    Ok(watched.finish())
}

/// Asserts that no frame needs more barriers in an arena than in separate buffers, or more than `most`.
fn compare_arenas(gpu: &Gpu, per_frame: usize, most: usize) -> Outcome {
    let barriers_by_frame = |device, storage| -> Result<Vec<usize>> {
        let events = run_jobs(gpu, device, storage, per_frame)?;
        let frames = events.split(|event| matches!(event, Event::Submitted { .. }));
        Ok(frames.map(count_barriers).collect())
    };
    for device in [VULKAN, GL, WGPU] {
        let separate = barriers_by_frame(device, Storage::SeparateBuffers)?;
        for storage in [Storage::ArenaSlices, Storage::ArenaOffsets] {
            let arena = barriers_by_frame(device, storage)?;
            assert_eq!(arena.len(), separate.len());
            for (frame, &count) in arena.iter().enumerate() {
                assert!(
                    count <= separate[frame].min(most),
                    "{storage:?} on {} has {arena:?} barriers, and separate buffers {separate:?}",
                    device.name
                );
            }
        }
    }
    Ok(())
}

fn an_arena_adds_no_barriers_in_a_frame(gpu: &Gpu) -> Outcome {
    // One precedes the uploads, and one each round of dispatches.
    compare_arenas(gpu, JOBS, TENSORS_PER_JOB)
}

fn an_arena_adds_no_barriers_across_frames(gpu: &Gpu) -> Outcome {
    compare_arenas(gpu, 1, TENSORS_PER_JOB)?;
    compare_arenas(gpu, JOBS / 2, TENSORS_PER_JOB)
}

const GLYPHS: u32 = 12;
const GLYPH_SIDE: u32 = 8;

/// Uploads a row of glyphs, `pitch` texels apart, to a texture that has been written and read.
fn upload_glyphs(gpu: &Gpu, device: Device, pitch: u32, per_frame: u32) -> Result<Vec<Event>> {
    let watched = Watched::new(gpu, device);
    let gpu = &watched.gpu;
    let desc = TextureDesc::new_2d(TextureFormat::R32Uint, GLYPHS * GLYPH_SIDE, GLYPH_SIDE);
    let atlas = gpu.new_texture(desc.usage(TextureUsage::SAMPLED))?;
    gpu.texels::<u32>(&atlas)?;
    let mut events = watched.monitor.take_events();
    let preparation = events.len();

    let glyph = [1u32; (GLYPH_SIDE * GLYPH_SIDE) as usize];
    for first in (0..GLYPHS).step_by(per_frame as usize) {
        let mut frame = gpu.begin_frame()?;
        for index in first..first + per_frame {
            let region = atlas
                .region()
                .rect(index * pitch, 0, GLYPH_SIDE, GLYPH_SIDE);
            frame.upload_texture(region, &glyph)?;
        }
        drop(frame.submit()?);
    }
    events.extend(watched.monitor.take_events());
    assert_eq!(check_events(&events, &device), []);
    Ok(events.split_off(preparation))
}

fn separate_rectangles_share_a_barrier(gpu: &Gpu) -> Outcome {
    for device in [VULKAN, GL, WGPU] {
        for per_frame in [GLYPHS, 1] {
            let events = upload_glyphs(gpu, device, GLYPH_SIDE, per_frame)?;
            assert_eq!(count_barriers(&events), 1, "{}", device.name);
        }
    }
    Ok(())
}

fn overlapping_rectangles_wait_for_each_other(gpu: &Gpu) -> Outcome {
    for device in [VULKAN, GL, WGPU] {
        for per_frame in [GLYPHS, 1] {
            // Each shares one column with the one before.
            let events = upload_glyphs(gpu, device, GLYPH_SIDE - 1, per_frame)?;
            let barriers = barriers_among(&events, is_texture_upload);
            assert_eq!(barriers, GLYPHS as usize - 1, "{}", device.name);
        }
    }
    Ok(())
}

fn gl_gets_a_bit_for_each_kind_of_use(gpu: &Gpu) -> Outcome {
    let watched = Watched::new(gpu, GL);
    let gpu = &watched.gpu;
    let written = gpu.zeros(1)?;
    let copy = gpu.zeros(1)?;
    let output = gpu.zeros(2)?;
    gpu.dispatch(&gpu.compute(INCREMENT)?, &gpu.set([&written])?, 1)?;
    gpu.frame(|frame| frame.copy_buffer(&written, &copy))?;
    gpu.dispatch(
        &gpu.compute(COPY_UNIFORM)?,
        &gpu.set([&written, &output])?,
        1,
    )?;

    // `finish` checks the bits. It has something to check only if both kinds of use follow the write.
    let mut accesses = Access::empty();
    for event in watched
        .finish()
        .into_iter()
        .skip_while(|event| !is_dispatch(event))
    {
        if let Event::Work(work) = event {
            accesses.extend(work.uses.iter().map(|used| used.access));
        }
    }
    assert!(accesses.contains(Access::COPY_READ | Access::COMPUTE_UNIFORM));
    Ok(())
}

fn frames_in_flight_are_bounded(gpu: &Gpu) -> Outcome {
    let monitor = Arc::new(Monitor::default());
    let gpu = gpu.around(rhi_null::open(&Settings::default(), Some(monitor.clone())));
    monitor.pause(true);
    let mut completions = Vec::new();
    while gpu.can_submit()? {
        completions.push(gpu.begin_frame()?.submit()?);
    }
    assert_eq!(
        completions.len(),
        gpu.limits().max_frames_in_flight as usize
    );
    assert!(!completions[0].wait_timeout(std::time::Duration::from_millis(1))?);
    monitor.pause(false);
    completions.iter().try_for_each(Completion::wait)?;
    assert!(gpu.can_submit()?);
    Ok(())
}

/// Otherwise a thread that keeps submitting could keep a shutdown from ending.
fn shutdown_refuses_frames_while_it_waits(gpu: &Gpu) -> Outcome {
    let monitor = Arc::new(Monitor::default());
    let mut settings = Settings::default();
    let (sender, calls) = mpsc::channel();
    settings.hooks.before_call = Some(Arc::new(move |call| {
        _ = sender.send((call, std::thread::current().id()));
        Ok(())
    }));
    let gpu = gpu.around(rhi_null::open(&settings, Some(monitor.clone())));
    monitor.pause(true);
    let unfinished = gpu.begin_frame()?.submit()?;
    let late = gpu.begin_frame()?;
    let refusal = std::thread::scope(|scope| {
        let closer = scope.spawn(|| gpu.shutdown()).thread().id();
        calls.iter().find(|&call| call == ("wait", closer));
        let refusal = late.submit();
        monitor.pause(false);
        refusal
    });
    fails(refusal, ErrorKind::ShutDown, &[]);
    unfinished.wait()
}
