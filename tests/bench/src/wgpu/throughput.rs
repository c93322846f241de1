//! Workloads that are bound by memory, and the radix sort.

use crate::Bench;
use bytemuck::cast_slice;
use rhi_bench::*;
use wgpu::*;

pub fn transfers(bench: &Bench) {
    let (size, buffer) = (big_bytes(), bench.storage(big_bytes()));
    let numbers = pattern(size / 4, 1);
    let time = timed(WARM, RUNS, || {
        _ = bench.frame(|_| bench.queue.write_buffer(&buffer, 0, cast_slice(&numbers)))
    });
    check_affine(&bench.read(&buffer), &numbers, 1, 0);
    bench.report.rate("upload", size, time);

    let (numbers, staging) = (
        pattern(size / 4, 2),
        bench.buffer(size, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC),
    );
    let upload = timed(WARM, RUNS, || {
        staging.map_async(MapMode::Write, .., Result::unwrap);
        bench.wait();
        staging
            .get_mapped_range_mut(..)
            .unwrap()
            .copy_from_slice(cast_slice(&numbers));
        staging.unmap();
        bench.frame(|encoder| encoder.copy_buffer_to_buffer(&staging, 0, &buffer, 0, None));
    });
    let (mut result, staging) = (
        pattern(size / 4, 3),
        bench.buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST),
    );
    let readback = timed(WARM, RUNS, || {
        bench.submit(|encoder| encoder.copy_buffer_to_buffer(&buffer, 0, &staging, 0, None));
        bench.fetch(&staging, &mut result);
    });
    check_affine(&result, &numbers, 1, 0);
    bench.report.rate("upload+kept_staging", size, upload);
    bench.report.rate("readback", size, readback);
}

pub fn saxpy(bench: &Bench) {
    let numbers = pattern(big_bytes() / 4, 0);
    for (name, ty, lanes) in [("saxpy", "f32", 1), ("saxpy_vec4", "vec4f", 4)] {
        let (kernel, total) = (
            bench.kernel(256, ty, "dst[i] += 2 * src[i]"),
            bench.filled(&numbers),
        );
        let (set, groups) = (
            bench.set(&kernel.layout, [&bench.filled(&numbers), &total]),
            [1024, (numbers.len() / lanes / 262_144) as u32],
        );
        let time = timed(WARM, RUNS, || {
            _ = bench.frame(|encoder| {
                kernel.pass(encoder, std::iter::repeat_n(&set, saxpy_steps()), groups)
            })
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

/// As written, each sort has a pass. When tuned, each step has a pass in which it runs for every sort.
pub fn sorts(bench: &Bench) {
    let kernels = ["count", "scan", "scatter"].map(|name| {
        bench.kernel_of(
            include_str!("../../../../samples/radix_sort/sort.wgsl"),
            name,
            3,
            4,
        )
    });
    for (name, count, len) in SORTS {
        let tiles = len.div_ceil(2048);
        let buffers = Vec::from_iter(
            (0..count).map(|seed| (bench.filled(&keys(len, seed)), bench.storage(4 * len))),
        );
        let jobs = Vec::from_iter(buffers.iter().map(|(_, keys)| {
            let (spare, places) = (&bench.storage(4 * len), &bench.storage(64 * tiles));
            [[keys, spare, places], [spare, keys, places]]
                .map(|direction| bench.set(&kernels[0].layout, direction))
        }));
        let pass = |encoder: &mut CommandEncoder,
                    jobs: &[[BindGroup; 2]],
                    steps: std::ops::Range<usize>| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            for step in steps {
                pass.set_pipeline(&kernels[step % 3].pipeline);
                pass.set_immediates(0, &(step as u32 / 3 * 4).to_ne_bytes());
                for job in jobs {
                    pass.set_bind_group(0, &job[step / 3 % 2], &[]);
                    pass.dispatch_workgroups(if step % 3 == 1 { 1 } else { tiles as u32 }, 1, 1);
                }
            }
        };
        for (tag, is_tuned) in [("", false), ("+step_by_step", true)] {
            let record = |encoder: &mut CommandEncoder| match is_tuned {
                false => jobs.chunks(1).for_each(|job| pass(encoder, job, 0..24)),
                true => (0..24).for_each(|step| pass(encoder, &jobs, step..step + 1)),
            };
            let time = measured(WARM, RUNS, || {
                bench.frame(|encoder| {
                    buffers.iter().for_each(|(unsorted, keys)| {
                        encoder.copy_buffer_to_buffer(unsorted, 0, keys, 0, None)
                    })
                });
                seconds(|| _ = bench.frame(record))
            });
            buffers
                .iter()
                .enumerate()
                .for_each(|(seed, (_, result))| check_sorted(&bench.read(result), keys(len, seed)));
            bench.report.emit(&format!("{name}{tag}"), time * 1e3, "ms");
        }
    }
}
