//! The time and memory for each item of some work, at one size and at ten times that. Neither should rise.

use crate::calls::{ADD, dispatch_each};
use crate::{Bench, heap};
use rhi::*;
use rhi_bench::*;
use std::cell::Cell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

/// The floats that one job adds up, which is one workgroup of [`ADD`].
const JOB_FLOATS: usize = 64;
const JOB_BYTES: u64 = 4 * JOB_FLOATS as u64;

struct Workload {
    name: &'static str,
    /// The smaller number of items.
    count: usize,
    /// Does the work for a number of items, checks it, and gives the seconds that count.
    run: fn(&Run<'_>) -> Result<f64>,
}

const WORKLOADS: [Workload; 8] = [
    Workload {
        name: "command_lists",
        count: 500,
        run: command_lists,
    },
    Workload {
        name: "open_frames",
        count: 200,
        run: open_frames,
    },
    Workload {
        name: "layers",
        count: 200,
        run: layers,
    },
    Workload {
        name: "pending_futures",
        count: 2_000,
        run: pending_futures,
    },
    Workload {
        name: "small_readbacks",
        count: 2_000,
        run: small_readbacks,
    },
    Workload {
        name: "small_buffers",
        count: 2_000,
        run: small_buffers,
    },
    Workload {
        name: "jobs_in_buffers",
        count: 1_000,
        run: jobs_in_buffers,
    },
    Workload {
        name: "jobs_in_ranges",
        count: 1_000,
        run: jobs_in_ranges,
    },
];

/// One run of a workload.
struct Run<'a> {
    bench: &'a Bench,
    add: &'a ComputePipeline,
    count: usize,
    /// The device's buffer memory when the workload held the most.
    buffer_bytes: Cell<u64>,
}

impl Run<'_> {
    fn note_peak(&self) {
        self.buffer_bytes
            .set(self.bench.rhi.statistics().buffer_bytes);
    }

    fn buffers(&self) -> Vec<Buffer> {
        (0..self.count)
            .map(|_| self.bench.storage(JOB_BYTES as usize))
            .collect()
    }
}

/// Runs `work`, and gives the seconds that it took.
fn time(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = std::time::Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

pub fn all(bench: &Bench) {
    let add = bench.kernel(ADD);
    for workload in WORKLOADS {
        for count in [workload.count, 10 * workload.count] {
            let run = Run {
                bench,
                add: &add,
                count,
                buffer_bytes: Cell::new(0),
            };
            let seconds = measured(1, 6, || (workload.run)(&run).unwrap());

            bench.rhi.wait_idle().unwrap();
            bench.rhi.release_cached_resources();
            let buffer_bytes_before = bench.rhi.statistics().buffer_bytes;
            let heap_bytes = heap::peak_growth(|| _ = (workload.run)(&run).unwrap());
            let buffer_bytes = run.buffer_bytes.get().saturating_sub(buffer_bytes_before);

            let emit = |figure: &str, total: f64, unit: &str| {
                let name = format!("{}_{count}.{figure}", workload.name);
                bench.report.emit(&name, total / count as f64, unit);
            };
            emit("time", seconds * 1e6, "us each");
            emit("heap", heap_bytes as f64, "bytes each");
            emit("buffers", buffer_bytes as f64, "bytes each");
        }
    }
}

/// Each list has one dispatch on a buffer of its own, and one frame runs them all.
fn command_lists(run: &Run<'_>) -> Result<f64> {
    let Run { bench, add, .. } = run;
    let numbers = pattern(JOB_FLOATS, 0);
    let input = bench.filled(&numbers);
    let outputs = run.buffers();
    let sets: Vec<_> = outputs
        .iter()
        .map(|output| bench.set(&input, output))
        .collect();
    let seconds = time(|| {
        let mut frame = bench.rhi.begin_frame()?;
        for set in &sets {
            let mut recorder = bench.rhi.begin_command_list()?;
            dispatch_each(&mut recorder, add, std::iter::once(set))?;
            frame.run(&recorder.finish()?)?;
        }
        run.note_peak();
        frame.end()
    })?;
    check_affine(&bench.read(&outputs[run.count - 1]), &numbers, 1, 0);
    Ok(seconds)
}

/// Each frame uploads to a buffer of its own, and all are open before the first is submitted.
fn open_frames(run: &Run<'_>) -> Result<f64> {
    let rhi = &run.bench.rhi;
    let numbers = pattern(JOB_FLOATS, 0);
    let buffers = run.buffers();
    let seconds = time(|| {
        let mut frames = Vec::new();
        for buffer in &buffers {
            let mut frame = rhi.begin_frame()?;
            frame.upload_buffer(buffer, 0, &numbers)?;
            frames.push(frame);
        }
        run.note_peak();
        for frame in frames {
            frame.submit()?;
        }
        rhi.wait_idle()
    })?;
    check_affine(&run.bench.read(&buffers[run.count - 1]), &numbers, 1, 0);
    Ok(seconds)
}

/// Each layer of one texture is uploaded and then read back, by calls of its own.
fn layers(run: &Run<'_>) -> Result<f64> {
    let rhi = &run.bench.rhi;
    let count = run.count as u32;
    let desc = TextureDesc::new_2d(TextureFormat::R32Uint, 4, 4).array(count);
    let texture = rhi.new_texture(desc)?;
    time(|| {
        let mut frame = rhi.begin_frame()?;
        let mut readbacks = Vec::new();
        for layer in 0..count {
            let region = texture.region().layer(layer);
            frame.upload_texture(region.clone(), &[layer; 16])?;
            readbacks.push(frame.read_back_texture::<u32>(region)?);
        }
        frame.end()?;
        run.note_peak();
        for (layer, readback) in (0..).zip(readbacks) {
            assert_eq!(readback.wait()?, [layer; 16]);
        }
        Ok(())
    })
}

struct Task;

impl Wake for Task {
    fn wake(self: Arc<Self>) {}
}

/// Each future is polled twice, by a task of its own, while a long frame runs. Only the polls count.
fn pending_futures(run: &Run<'_>) -> Result<f64> {
    let bench = run.bench;
    let saxpy = bench.kernel(include_str!("../../shaders/saxpy.comp"));
    run.note_peak();
    let set = bench.set(&bench.storage(big_bytes()), &bench.storage(big_bytes()));
    let mut frame = bench.rhi.begin_frame()?;
    for _ in 0..4 * saxpy_steps() {
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&saxpy).set_shader_resources(&set);
        pass.dispatch(1024, (big_bytes() >> 20) as u32, 1)?;
    }
    let completion = frame.submit()?;
    let seconds = seconds(|| {
        for _ in 0..run.count {
            let waker = Waker::from(Arc::new(Task));
            let mut future = completion.clone();
            for _ in 0..2 {
                let poll = Pin::new(&mut future).poll(&mut Context::from_waker(&waker));
                assert!(
                    poll.is_pending(),
                    "the frame is too short; raise PEERS_SAXPY_STEPS"
                );
            }
        }
    });
    completion.wait()?;
    Ok(seconds)
}

/// Each readback is one word of the same buffer, and all are of one frame.
fn small_readbacks(run: &Run<'_>) -> Result<f64> {
    let words: Vec<u32> = (0..run.count as u32).collect();
    let buffer = run.bench.filled(&words);
    time(|| {
        let mut frame = run.bench.rhi.begin_frame()?;
        let mut readbacks = Vec::new();
        for index in 0..run.count as u64 {
            readbacks.push(frame.read_back_buffer::<u32>(&buffer, 4 * index..4 * index + 4)?);
        }
        frame.end()?;
        run.note_peak();
        for (word, readback) in words.iter().zip(readbacks) {
            assert_eq!(readback.wait()?, [*word]);
        }
        Ok(())
    })
}

/// Each buffer is made, filled once, and dropped.
fn small_buffers(run: &Run<'_>) -> Result<f64> {
    // Otherwise the smaller run would find all its buffers kept for reuse, and the larger would not.
    run.bench.rhi.release_cached_resources();
    time(|| {
        let buffers = run.buffers();
        let mut frame = run.bench.rhi.begin_frame()?;
        for buffer in &buffers {
            frame.fill_buffer(buffer, 1)?;
        }
        frame.end()?;
        run.note_peak();
        Ok(())
    })
}

/// Where one job keeps its input or its output.
struct Place<'a> {
    buffer: &'a Buffer,
    offset: u64,
}

fn jobs_in_buffers(run: &Run<'_>) -> Result<f64> {
    let buffers = [run.buffers(), run.buffers()].concat();
    let places: Vec<_> = buffers
        .iter()
        .map(|buffer| Place { buffer, offset: 0 })
        .collect();
    jobs(run, &places)
}

/// The ranges are taken in a shuffled order, as from an allocator that has been running for a while.
fn jobs_in_ranges(run: &Run<'_>) -> Result<f64> {
    let arena = run.bench.storage(2 * run.count * JOB_BYTES as usize);
    let offsets = (0..arena.size()).step_by(JOB_BYTES as usize);
    let mut places: Vec<_> = offsets
        .map(|offset| Place {
            buffer: &arena,
            offset,
        })
        .collect();
    fastrand::Rng::with_seed(0).shuffle(&mut places);
    jobs(run, &places)
}

/// Each job takes two places. It uploads to the first, and adds that to the second in ten steps.
fn jobs(run: &Run<'_>, places: &[Place<'_>]) -> Result<f64> {
    let Run { bench, add, .. } = run;
    let numbers = pattern(JOB_FLOATS, 0);
    let mut sets = Vec::new();
    for pair in places.chunks(2) {
        let bindings = (0..).zip(pair).map(|(number, place)| {
            Binding::buffer(
                number,
                place.buffer.slice(place.offset..place.offset + JOB_BYTES),
            )
        });
        sets.push(bench.rhi.new_shader_resource_bindings(bindings)?);
    }
    let record = |frame: &mut Frame| {
        for (pair, set) in places.chunks(2).zip(&sets) {
            frame.upload_buffer(pair[0].buffer, pair[0].offset, &numbers)?;
            dispatch_each(frame, add, std::iter::repeat_n(set, STEPS))?;
        }
        Ok(())
    };
    // The first frame also makes the native sets, and zeroes the outputs.
    bench.frame(record);
    let seconds = seconds(|| _ = bench.frame(record));
    run.note_peak();

    let last = &places[places.len() - 1];
    let first_float = last.offset as usize / size_of::<f32>();
    let floats: Vec<f32> = bench.read(last.buffer);
    check_affine(&floats[first_float..][..JOB_FLOATS], &numbers, 2 * STEPS, 0);
    Ok(seconds)
}
