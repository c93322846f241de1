//! `rhi-bench BACKEND MODE [MAX_THREADS]`: prints a JSON line for each figure.

mod apps;
mod calls;
mod growth;
mod heap;
mod modern;
#[path = "../../../../samples/matrix_product/multiplier.rs"]
mod multiplier;
mod scaling;
#[path = "../../../../samples/radix_sort/sort.rs"]
mod sort;
mod throughput;

use bytemuck::Pod;
use rhi::*;
use rhi_bench::*;
use std::process::ExitCode;

/// Any error ends the program, so these short forms unwrap.
struct Bench {
    rhi: Rhi,
    report: Report,
}

impl Bench {
    fn storage(&self, bytes: usize) -> Buffer {
        self.rhi
            .new_buffer(BufferUsage::STORAGE, bytes as u64)
            .unwrap()
    }

    fn filled<T: Pod>(&self, data: &[T]) -> Buffer {
        self.rhi
            .new_buffer_with(BufferUsage::STORAGE, data)
            .unwrap()
    }

    fn set(&self, source: &Buffer, target: &Buffer) -> ShaderResourceBindings {
        self.rhi
            .new_shader_resource_bindings([Binding::buffer(0, source), Binding::buffer(1, target)])
            .unwrap()
    }

    fn kernel(&self, source: &str) -> ComputePipeline {
        self.rhi
            .new_compute_pipeline(&bake::glsl(Stage::Compute, source).unwrap())
            .unwrap()
    }

    /// Records, submits and waits. Returns the seconds of the wait, which include rhi's clean-up.
    fn frame(&self, record: impl FnOnce(&mut Frame) -> Result<()>) -> f64 {
        let mut frame = self.rhi.begin_offscreen_frame().unwrap();
        record(&mut frame).unwrap();
        let completion = frame.submit().unwrap();
        seconds(|| completion.wait().unwrap())
    }

    fn read_into<T: Pod>(&self, buffer: &Buffer, result: &mut [T]) {
        let mut frame = self.rhi.begin_offscreen_frame().unwrap();
        let ticket = frame.read_back_buffer(buffer, ..).unwrap();
        frame
            .submit()
            .and_then(|_| ticket.wait_into(result))
            .unwrap();
    }

    fn read<T: Pod>(&self, buffer: &Buffer) -> Vec<T> {
        let mut result = vec![T::zeroed(); buffer.size() as usize / size_of::<T>()];
        self.read_into(buffer, &mut result);
        result
    }
}

fn sorts(bench: &Bench) {
    let sorter = sort::Sorter::new(&bench.rhi).unwrap();
    for (name, count, len) in SORTS {
        let buffers = Vec::from_iter(
            (0..count).map(|seed| (bench.filled(&keys(len, seed)), bench.storage(4 * len))),
        );
        let jobs = Vec::from_iter(
            buffers
                .iter()
                .map(|(_, keys)| sort::Job::new(&bench.rhi, keys).unwrap()),
        );
        let time = measured(WARM, RUNS, || {
            bench.frame(|frame| {
                buffers
                    .iter()
                    .try_for_each(|(unsorted, keys)| frame.copy_buffer(unsorted, keys))
            });
            seconds(|| {
                _ = bench.frame(|frame| jobs.iter().try_for_each(|job| sorter.sort(frame, job)))
            })
        });
        buffers
            .iter()
            .enumerate()
            .for_each(|(seed, (_, result))| check_sorted(&bench.read(result), keys(len, seed)));
        bench.report.emit(name, time * 1e3, "ms");
    }
}

fn main() -> ExitCode {
    let (start, arguments) = (
        std::time::SystemTime::now(),
        Vec::from_iter(std::env::args().skip(1)),
    );
    let workloads: &[fn(&Bench)] = match arguments.get(1).map(String::as_str) {
        Some("full") => &[
            calls::roundtrips,
            calls::chain,
            calls::independent,
            calls::draws,
            throughput::saxpy,
            calls::objects,
            throughput::transfers,
        ],
        Some("apps") => &[apps::all],
        Some("hitches") => &[apps::draw_while_loading, apps::compile_pipelines],
        Some("kept") => &[apps::time_kept],
        Some("product") => &[modern::products],
        Some("tables") => &[modern::tables],
        Some("cold") => &[calls::first_roundtrip],
        Some("scaling") => scaling::ALL,
        Some("growth") => &[growth::all],
        Some("sort") => &[sorts],
        _ => {
            eprintln!(
                "usage: rhi-bench vulkan|gl|gles|wgpu full|apps|hitches|kept|product|tables|cold|scaling|growth|sort [MAX_THREADS]"
            );
            return ExitCode::from(2);
        }
    };
    let mut options = Options::new();
    let mut name = String::from("rhi");
    if let Some(count) = arguments.get(2) {
        options = options.max_threads(count.parse().expect("MAX_THREADS is no number"));
        name += &format!("+max_threads_{count}");
    }
    let opened = arguments[0]
        .parse()
        .and_then(|backend| rhi::open_with(options.backend(backend)));
    let Ok(rhi) = opened.inspect_err(|error| eprintln!("error: {error}")) else {
        return ExitCode::FAILURE;
    };
    let report = Report {
        name,
        backend: rhi.backend().to_string(),
        device: rhi.adapter().name.clone(),
    };
    let bench = Bench { rhi, report };
    workloads.iter().for_each(|workload| workload(&bench));
    if arguments[1] == "cold" {
        bench.report.cold_start(start);
    }
    ExitCode::SUCCESS
}
