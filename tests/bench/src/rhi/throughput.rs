//! Workloads that are bound by memory.

use crate::Bench;
use rhi_bench::*;

pub fn transfers(bench: &Bench) {
    let (size, len) = (big_bytes(), big_bytes() / 4);
    let (buffer, mut ordinary, mut host) = (
        bench.storage(size),
        vec![0.0; len],
        bench.rhi.new_host_memory(len).unwrap(),
    );
    for (salt, tag, memory) in [(1, "", &mut ordinary[..]), (2, "+host", &mut host[..])] {
        let numbers = pattern(len, salt);
        memory.copy_from_slice(&numbers);
        let upload = timed(WARM, RUNS, || {
            _ = bench.frame(|frame| frame.upload_buffer(&buffer, 0, memory))
        });
        memory.fill(0.0);
        let readback = timed(WARM, RUNS, || bench.read_into(&buffer, memory));
        check_affine(memory, &numbers, 1, 0);
        bench.report.rate(&format!("upload{tag}"), size, upload);
        bench.report.rate(&format!("readback{tag}"), size, readback);
    }
}

pub fn saxpy(bench: &Bench) {
    let numbers = pattern(big_bytes() / 4, 0);
    for (name, source, lanes) in [
        ("saxpy", include_str!("../../shaders/saxpy.comp"), 1),
        (
            "saxpy_vec4",
            include_str!("../../shaders/saxpy_vec4.comp"),
            4,
        ),
    ] {
        let (kernel, total, rows) = (
            bench.kernel(source),
            bench.filled(&numbers),
            (numbers.len() / lanes / 262_144) as u32,
        );
        let set = bench.set(&bench.filled(&numbers), &total);
        let time = timed(WARM, RUNS, || {
            bench.frame(|frame| {
                let mut pass = frame.compute_pass();
                (0..saxpy_steps()).try_for_each(|_| {
                    pass.set_pipeline(&kernel)
                        .set_shader_resources(&set)
                        .dispatch(1024, rows, 1)
                })
            });
        });
        check_affine(
            &bench.read(&total),
            &numbers,
            1 + 2 * saxpy_steps() * RUNS,
            0,
        );
        bench
            .report
            .rate(name, 3 * big_bytes() * saxpy_steps(), time);
    }
}
