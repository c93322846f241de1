//! Long runs, many tasks, and programs that stop halfway.

use crate::compute::dispatch::INCREMENT;
use crate::harness::*;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

cases! { churn_stays_flat async_tasks_share_a_device a_panic_in_mid_frame forgotten_things calls_do_not_allocate calls_do_not_allocate_on_detours }

fn churn_stays_flat(gpu: &Gpu) -> Outcome {
    let (gpu, frames) = (&gpu.another()?, setting("FRAMES", 1000));
    let (increment, mut random) = (gpu.compute(INCREMENT)?, fastrand::Rng::with_seed(1));
    let (mut pending, mut peaks) = (VecDeque::new(), [[0; 3]; 2]);
    for number in 0..frames {
        let (buffer, texture) = (
            gpu.zeros(1 << random.u32(..16))?,
            gpu.target(RGBA8, random.u32(1..40), 3)?,
        );
        let mut frame = gpu.begin_frame()?;
        frame.upload_buffer(&buffer, 0, &[number])?;
        frame
            .compute_pass()
            .set_pipeline(&increment)
            .set_shader_resources(&gpu.set([&buffer])?)
            .dispatch(1, 1, 1)?;
        frame.render_pass(&cleared(&texture))?;
        pending.push_back((number, frame.read_back_buffer::<u32>(&buffer, ..4)?));
        frame.submit()?;
        if let Some((number, ticket)) = pending.pop_front_if(|(first, _)| *first + 3 == number) {
            assert_eq!(ticket.wait()?, [number + 1]);
        }
        let Statistics {
            native_objects,
            buffer_bytes,
            buffers,
            textures,
            binding_sets,
            ..
        } = gpu.statistics();
        let peak = &mut peaks[usize::from(number >= frames / 2)];
        let now = [
            native_objects,
            buffer_bytes as usize >> 20,
            buffers + textures + binding_sets,
        ];
        *peak = std::array::from_fn(|kind| peak[kind].max(now[kind]));
    }
    // Up to four frames are alive at once, so the counts vary a little.
    let [early, late] = peaks;
    assert!(
        (0..3).all(|kind| late[kind] <= early[kind] + 16),
        "objects, MiB and handles rose from {early:?} to {late:?}"
    );
    Ok(())
}

#[cfg(target_family = "wasm")]
fn async_tasks_share_a_device(_: &Gpu) -> Outcome {
    need_desktop("threads");
    Ok(())
}

#[cfg(not(target_family = "wasm"))]
fn async_tasks_share_a_device(gpu: &Gpu) -> Outcome {
    let increment = gpu.compute(INCREMENT)?;
    let task = |value: u32| {
        let (rhi, increment) = (Rhi::clone(gpu), increment.clone());
        async move {
            let buffer = rhi.new_buffer_with(BufferUsage::STORAGE, &[value])?;
            let set = rhi.new_shader_resource_bindings([Binding::buffer(0, &buffer)])?;
            for round in 1..=10 {
                let mut frame = rhi.begin_frame()?;
                frame
                    .compute_pass()
                    .set_pipeline(&increment)
                    .set_shader_resources(&set)
                    .dispatch(1, 1, 1)?;
                tokio::task::yield_now().await;
                let ticket = frame.read_back_buffer::<u32>(&buffer, ..)?;
                frame.submit()?;
                assert_eq!(ticket.await?, [value + round]);
            }
            Ok(())
        }
    };
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(8)
        .build()
        .unwrap();
    let tasks: Vec<_> = (0..32)
        .map(|number| runtime.spawn(task(100 * number)))
        .collect();
    tasks
        .into_iter()
        .try_for_each(|task| runtime.block_on(task).unwrap())
}

fn a_panic_in_mid_frame(gpu: &Gpu) -> Outcome {
    need_desktop("unwinding");
    let (buffer, texture, mut ticket) = (gpu.buffer(&[1u32])?, gpu.target(RGBA8, 1, 1)?, None);
    let pipeline = gpu.new_graphics_pipeline(painter(RGBA8))?;
    let interrupted = catch_unwind(AssertUnwindSafe(|| -> Outcome {
        let mut frame = gpu.begin_frame()?;
        frame.fill_buffer(&buffer, 2)?;
        ticket = Some(frame.read_back_buffer::<u32>(&buffer, ..)?);
        let mut pass = frame.render_pass(&cleared(&texture))?;
        fill(pass.set_pipeline(&pipeline), &columns(0..4, 0.0), 'R')?;
        resume_unwind(Box::new(()))
    }));
    assert!(interrupted.is_err());
    fails(ticket.unwrap().wait(), ErrorKind::Abandoned, &[]);
    assert_eq!(
        (gpu.read::<u32>(&buffer)?, gpu.picture(&texture)?),
        (vec![1], ".".into())
    );
    Ok(())
}

fn forgotten_things(gpu: &Gpu) -> Outcome {
    let gpu = gpu.another()?;
    let (buffer, texture, mut frame) = (
        gpu.buffer(&[1u32])?,
        gpu.texture_of("R")?,
        gpu.begin_frame()?,
    );
    frame.fill_buffer(&buffer, 2)?;
    std::mem::forget((frame.read_back_texture::<u8>(&texture)?, frame));
    gpu.frame(|frame| {
        frame
            .read_back_buffer::<u32>(&buffer, ..)
            .map(std::mem::forget)
    })?;
    assert_eq!(gpu.read::<u32>(&buffer)?, [1]);
    std::mem::forget((buffer, texture, Rhi::clone(&gpu)));
    gpu.shutdown();
    assert_eq!(gpu.statistics().native_objects, 0);
    Ok(())
}

fn calls_do_not_allocate(gpu: &Gpu) -> Outcome {
    count_allocations(&gpu.another_with(|options| options.native_validation(false))?)
}

fn calls_do_not_allocate_on_detours(gpu: &Gpu) -> Outcome {
    let mut options = gpu.options().native_validation(false);
    rhi_core::backend::settings(&mut options).hooks.restrict = Some(|capabilities| {
        crate::speed::tune_as_hardware(capabilities);
        // OpenGL translates on one thread on every GPU. Otherwise timing would decide how often that thread is called.
        if matches!(capabilities.adapter.backend, Backend::Gl | Backend::Gles) {
            capabilities.tuning.parallel_batch = None;
        }
    });
    count_allocations(&gpu.around(open_with(options)?))
}

/// Counts the calling thread's allocations, from the start of a frame to its end.
fn count_allocations(gpu: &Gpu) -> Outcome {
    const CALLS: u64 = 4000;
    let (increment, pipeline) = (
        gpu.compute(INCREMENT)?,
        gpu.new_graphics_pipeline(painter(RGBA8))?,
    );
    let sets = (0..CALLS)
        .map(|_| gpu.set([&gpu.zeros(1)?]))
        .collect::<Result<Vec<_>>>()?;
    let (target, vertices) = (
        cleared(&gpu.target(RGBA8, 1, 1)?),
        gpu.buffer(&columns(0..0, 0.0))?,
    );
    let record = |frame: &mut Frame| {
        sets.iter().try_for_each(|set| {
            frame
                .compute_pass()
                .set_pipeline(&increment)
                .set_shader_resources(set)
                .dispatch(1, 1, 1)
        })?;
        let mut pass = frame.render_pass(&target)?;
        pass.set_pipeline(&pipeline).set_vertex_buffer(0, &vertices);
        (0..CALLS).try_for_each(|draw| pass.set_push_constants(&[draw as f32; 4]).draw(0..3, 0..1))
    };
    (0..2).try_for_each(|_| gpu.frame(record))?;
    let mut recording = 0;
    let whole = allocation_counter::measure(|| {
        gpu.frame(|frame| {
            recording = allocation_counter::measure(|| record(frame).unwrap()).count_total;
            Ok(())
        })
        .unwrap()
    });
    assert_eq!(recording, 0);
    // wgpu allocates for each command by itself.
    assert!(
        whole.count_total < CALLS / 100 || gpu.backend() == Backend::Wgpu,
        "{} allocations",
        whole.count_total
    );
    Ok(())
}
