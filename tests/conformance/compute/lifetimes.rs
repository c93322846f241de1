//! Dropping things, in any order and on any thread.

use super::dispatch::INCREMENT;
use crate::harness::*;
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

cases! {
    any_drop_order handles_outlive_the_device devices_are_independent devices_on_many_threads dropped_objects_are_freed
    a_full_pool_keeps_what_is_in_use
    frames_do_not_pile_up releasing_caches_spares_unfinished_work
}

/// Every order of four things.
pub fn orders() -> impl Iterator<Item = [usize; 4]> {
    let all = (0..256).map(|n: usize| [n & 3, n >> 2 & 3, n >> 4 & 3, n >> 6]);
    all.filter(|order| (0..4).all(|position| order.contains(&position)))
}

fn any_drop_order(gpu: &Gpu) -> Outcome {
    for order in orders() {
        let device = gpu.another()?;
        let (buffer, pipeline) = (device.zeros(1)?, device.compute(INCREMENT)?);
        let (set, mut frame) = (device.set([&buffer])?, device.begin_frame()?);
        frame
            .compute_pass()
            .set_pipeline(&pipeline)
            .set_shader_resources(&set)
            .dispatch(1, 1, 1)?;
        let ticket = frame.read_back_buffer::<u32>(&buffer, ..)?;
        frame.submit()?;
        let mut handles = [
            Box::new(device) as Box<dyn Any>,
            Box::new(buffer),
            Box::new(pipeline),
            Box::new(set),
        ]
        .map(Some);
        order
            .into_iter()
            .for_each(|position| handles[position] = None);
        assert_eq!(ticket.wait()?, [1]);
    }
    Ok(())
}

fn handles_outlive_the_device(gpu: &Gpu) -> Outcome {
    let device = gpu.another()?;
    let (buffer, texture, mut open) = (
        device.buffer(&[5u32])?,
        device.texture_of("RG")?,
        device.begin_frame()?,
    );
    let (mut memory, mut frame) = (device.new_host_memory::<u8>(3)?, device.begin_frame()?);
    let tickets = (
        frame.read_back_buffer::<u32>(&buffer, ..)?,
        frame.read_back_texture::<[u8; 4]>(&texture)?,
    );
    frame.submit()?;
    open.fill_buffer(&buffer, 6)?;
    device.shutdown();
    memory.fill(1);
    assert_eq!(
        (tickets.0.wait()?, tickets.1.wait()?, &*memory),
        (vec![5], pixels("RG"), &[1; 3][..])
    );
    assert_eq!(device.statistics().native_objects, 0);
    fails(open.end(), ErrorKind::ShutDown, &[]);
    fails(device.zeros(1), ErrorKind::ShutDown, &[]);
    elsewhere(move || drop((buffer, texture)));
    Ok(())
}

fn devices_are_independent(gpu: &Gpu) -> Outcome {
    let (a, b) = (gpu.another()?, gpu.another()?);
    let (one, two) = (a.buffer(&[1u32])?, b.buffer(&[2u32])?);
    assert_eq!([a.read::<u32>(&one)?, b.read(&two)?], [[1], [2]]);
    fails(b.read::<u32>(&one), ErrorKind::WrongDevice, &["another"]);
    drop(a);
    assert_eq!(b.read::<u32>(&two)?, [2]);
    Ok(())
}

fn devices_on_many_threads(gpu: &Gpu) -> Outcome {
    need_desktop("threads");
    let work = |value: u32| {
        for _ in 0..3 {
            // Vulkan's validation layer itself does not survive this.
            let device = gpu
                .another_with(|options| {
                    options.native_validation(matches!(gpu.backend(), Backend::Gl | Backend::Gles))
                })
                .unwrap();
            assert_eq!(
                device
                    .read::<u32>(&device.buffer(&[value]).unwrap())
                    .unwrap(),
                [value]
            );
            std::thread::spawn(move || drop(device)).join().unwrap();
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|value| _ = scope.spawn(move || work(value))));
    Ok(())
}

/// The numbers of objects of each kind, once the device is idle.
pub fn live(gpu: &Gpu) -> Result<[usize; 6]> {
    gpu.wait_idle()?;
    gpu.release_cached_resources();
    let Statistics {
        buffers,
        textures,
        samplers,
        binding_sets,
        pipelines,
        native_objects,
        ..
    } = gpu.statistics();
    Ok([
        buffers,
        textures,
        samplers,
        binding_sets,
        pipelines,
        native_objects,
    ])
}

fn dropped_objects_are_freed(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.another()?;
    let before = live(gpu)?;
    (0..20_000).try_for_each(|_| gpu.new_buffer(BufferUsage::VERTEX, 200 << 10).map(drop))?;
    (0..100).try_for_each(|_| gpu.new_graphics_pipeline(painter(RGBA8)).map(drop))?;
    let texture = gpu.texture_of("RGB")?;
    assert_eq!(
        (gpu.statistics().textures, gpu.statistics().texture_bytes),
        (1, 12)
    );
    gpu.shaded(
        [1, 1],
        "uniform sampler2D t;",
        "texture(t, uv)",
        [Binding::sampled_texture("t", &texture, &gpu.nearest()?)],
    )?;
    drop(texture);
    assert_eq!(live(gpu)?, before);
    assert!(gpu.statistics().peak_buffer_bytes < 64 << 20 && gpu.statistics().buffer_bytes == 0);
    Ok(())
}

fn frames_do_not_pile_up(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.another()?;
    let (increment, counter) = (gpu.compute(INCREMENT)?, gpu.zeros(1)?);
    let mut most = 0;
    for _ in 0..2000 {
        let mut frame = gpu.begin_frame()?;
        frame
            .compute_pass()
            .set_pipeline(&increment)
            .set_shader_resources(&gpu.set([&counter])?)
            .dispatch(1, 1, 1)?;
        frame.submit()?;
        most = most.max(gpu.statistics().binding_sets);
    }
    assert_eq!(gpu.read::<u32>(&counter)?, [2000]);
    assert!(
        most <= 2 * gpu.limits().max_frames_in_flight as usize,
        "{most} sets were alive at once"
    );
    Ok(())
}

fn a_full_pool_keeps_what_is_in_use(gpu: &Gpu) -> Outcome {
    let made = Arc::new(AtomicUsize::new(0));
    let counter = made.clone();
    let gpu = &gpu.another_with(|mut options| {
        rhi_core::backend::settings(&mut options).hooks.before_call = Some(Arc::new(move |call| {
            counter.fetch_add(usize::from(call == "create_buffer"), Relaxed);
            Ok(())
        }));
        options
    })?;
    let many: Vec<Buffer> = (0..5000)
        .map(|_| gpu.new_buffer(ANY_USE, 64 << 10))
        .collect::<Result<_>>()?;
    drop(many);
    let word = gpu.buffer(&[7u32])?;
    gpu.read::<u32>(&word)?;
    made.store(0, Relaxed);
    (0..10).try_for_each(|_| gpu.read::<u32>(&word).map(|words| assert_eq!(words, [7])))?;
    assert_eq!(made.load(Relaxed), 0);
    Ok(())
}

fn releasing_caches_spares_unfinished_work(gpu: &Gpu) -> Outcome {
    let (increment, counter) = (gpu.compute(INCREMENT)?, gpu.zeros(1)?);
    let set = gpu.set([&counter])?;
    for _ in 0..20 {
        let (mut list, mut frame) = (gpu.begin_command_list()?, gpu.begin_frame()?);
        for recorder in [&mut list, &mut *frame] {
            recorder
                .compute_pass()
                .set_pipeline(&increment)
                .set_shader_resources(&set)
                .dispatch(1, 1, 1)?;
        }
        frame.run(&list.finish()?)?;
        frame.submit()?;
        gpu.release_cached_resources();
    }
    assert_eq!(gpu.read::<u32>(&counter)?, [40]);
    Ok(())
}
