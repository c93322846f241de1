//! How cost grows with work.

use crate::calls::{ADD, Dots, Sums, dispatch_each};
use crate::{Bench, growth};
use cpu_time::ProcessTime;
use rhi_bench::*;
use std::time::Duration;

pub const ALL: &[fn(&Bench)] = &[
    staging,
    frame_sizes,
    bystanders,
    idle_and_waiting,
    recording_threads,
    growth::all,
];

fn call_costs(bench: &Bench, tag: &str, calls: usize) {
    let (add, sums, dots) = (
        bench.kernel(ADD),
        Sums::new(bench),
        Dots::new(bench).unwrap(),
    );
    let dispatches = timed_frames(|| {
        bench.frame(|frame| dispatch_each(frame, &add, sums.sets.iter().cycle().take(calls)))
    });
    // A set costs more the first time in a frame, and the smallest frame uses each of the many only once.
    let [draws, few_sets] = [SETS, SETS / 10]
        .map(|sets| timed_frames(|| bench.frame(|frame| dots.draw(frame, calls, sets))));
    sums.check(bench, calls / SETS * RUNS);
    for (name, (busy, _)) in [
        ("dispatches", dispatches),
        ("draws", draws),
        ("draws_of_100_sets", few_sets),
    ] {
        bench.report.emit(
            &format!("{name}_{tag}.cpu"),
            busy / calls as f64 * 1e9,
            "ns/call",
        );
    }
}

fn frame_sizes(bench: &Bench) {
    [1_000, 10_000, 100_000, 1_000_000]
        .into_iter()
        .for_each(|calls| call_costs(bench, &calls.to_string(), calls));
}

fn bystanders(bench: &Bench) {
    let buffers = Vec::from_iter((0..100_000).map(|_| bench.storage(256)));
    bench.frame(|frame| {
        buffers
            .iter()
            .try_for_each(|buffer| frame.fill_buffer(buffer, 1))
    });
    call_costs(bench, "10000_among_100000_buffers", CALLS);
}

/// Runs first, since it reads a peak.
fn staging(bench: &Bench) {
    let size = (10 * big_bytes()).min(bench.rhi.limits().max_buffer_size as usize);
    let (buffer, mut bytes) = (bench.storage(size), vec![7u8; size]);
    bench.frame(|frame| frame.upload_buffer(&buffer, 0, &bytes));
    bytes.fill(0);
    bench.read_into(&buffer, &mut bytes);
    assert!(bytes.iter().all(|&byte| byte == 7));
    let mebibytes = |bytes: u64| bytes as f64 / f64::from(1 << 20);
    bench
        .report
        .emit("huge_transfer.size", mebibytes(buffer.size()), "MiB");
    bench.report.emit(
        "huge_transfer.staging",
        mebibytes(bench.rhi.statistics().peak_buffer_bytes - buffer.size()),
        "MiB",
    );
}

fn idle_and_waiting(bench: &Bench) {
    let load = |name, work: &dyn Fn()| {
        let (start, wall) = (ProcessTime::now(), seconds(work));
        bench.report.emit(
            name,
            start.elapsed().as_secs_f64() / wall * 100.0,
            "% of a core",
        );
    };
    let kernel = bench.kernel(include_str!("../../shaders/saxpy.comp"));
    let (set, mut frame) = (
        bench.set(&bench.storage(big_bytes()), &bench.storage(big_bytes())),
        bench.rhi.begin_frame().unwrap(),
    );
    for _ in 0..20 * saxpy_steps() {
        frame
            .compute_pass()
            .set_pipeline(&kernel)
            .set_shader_resources(&set)
            .dispatch(1024, (big_bytes() >> 20) as u32, 1)
            .unwrap();
    }
    let completion = frame.submit().unwrap();
    load("long_wait", &|| completion.wait().unwrap());
    std::thread::sleep(Duration::from_millis(200));
    load("idle", &|| std::thread::sleep(Duration::from_secs(1)));
}

/// The same 64 lists are recorded and finished on one thread, and on four.
fn recording_threads(bench: &Bench) {
    const LISTS: usize = 64;
    let (add, sums) = (bench.kernel(ADD), Sums::new(bench));
    let record = || {
        let mut recorder = bench.rhi.begin_command_list().unwrap();
        dispatch_each(&mut recorder, &add, sums.sets.iter().cycle().take(CALLS))
            .and_then(|()| recorder.finish())
            .unwrap()
    };
    for threads in [1, 4] {
        let time = timed(1, 6, || {
            std::thread::scope(|scope| {
                (0..threads).for_each(|_| {
                    _ = scope.spawn(|| (0..LISTS / threads).for_each(|_| drop(record())))
                })
            })
        });
        bench
            .report
            .emit(&format!("record_lists_on_{threads}"), time * 1e3, "ms");
    }
    bench.frame(|frame| frame.run(&record()));
    sums.check(bench, STEPS);
}
