//! Frames, tickets, command lists, timing and threads.

use super::dispatch::{COPY_UNIFORM, INCREMENT};
use crate::harness::*;
use std::time::Duration;

cases! {
    frames_run_in_the_order_submitted tickets_of_open_and_dropped_frames tickets_can_be_awaited tickets_can_be_polled
    lists_run_again lists_nest passes_are_timed labels_are_text forgotten_passes_end threads_share_a_device
}

fn frames_run_in_the_order_submitted(gpu: &Gpu) -> Outcome {
    let buffer = gpu.zeros(1)?;
    let (mut first, mut second) = (gpu.begin_frame()?, gpu.begin_frame()?);
    let ticket = first.read_back_buffer::<u32>(&buffer, ..)?;
    first.upload_buffer(&buffer, 0, &[1u32])?;
    second.upload_buffer(&buffer, 0, &[2u32])?;
    second.submit()?;
    first.submit()?;
    assert_eq!([ticket.wait()?, gpu.read(&buffer)?], [[2], [1]]);
    Ok(())
}

fn tickets_of_open_and_dropped_frames(gpu: &Gpu) -> Outcome {
    let (buffer, mut frame) = (gpu.buffer(&[1u32])?, gpu.begin_frame()?);
    frame.upload_buffer(&buffer, 0, &[2u32])?;
    let ticket = frame.read_back_buffer::<u32>(&buffer, ..)?;
    assert!(!ticket.is_ready()?);
    fails(ticket.wait(), ErrorKind::NotSubmitted, &["submit"]);
    drop(frame);
    fails(ticket.wait(), ErrorKind::Abandoned, &["dropped"]);
    assert_eq!(gpu.read::<u32>(&buffer)?, [1]);
    Ok(())
}

fn submit_fill(gpu: &Gpu, value: u32) -> Result<Readback<u32>> {
    let (buffer, mut frame) = (gpu.zeros(1 << 20)?, gpu.begin_frame()?);
    frame.fill_buffer(&buffer, value)?;
    let ticket = frame.read_back_buffer(&buffer, ..4)?;
    frame.submit().map(|_| ticket)
}

fn tickets_can_be_awaited(gpu: &Gpu) -> Outcome {
    for value in 0..10 {
        assert_eq!(block_on(submit_fill(gpu, value)?)?, [value]);
    }
    Ok(())
}

fn tickets_can_be_polled(gpu: &Gpu) -> Outcome {
    let (ticket, mut result) = (submit_fill(gpu, 7)?, [0]);
    while !ticket.is_ready()? {
        yield_now();
    }
    ticket.wait_into(&mut result)?;
    assert_eq!(result, [7]);
    fails(
        ticket.wait_into(&mut [0; 2]),
        ErrorKind::OutOfRange,
        &["1 elements", "2"],
    );
    assert!(submit_fill(gpu, 8)?.wait_timeout(Duration::MAX)?);
    Ok(())
}

fn lists_run_again(gpu: &Gpu) -> Outcome {
    let (copy, uniform, result) = (gpu.compute(COPY_UNIFORM)?, gpu.zeros(1)?, gpu.zeros(9)?);
    let record = || {
        let (mut list, set) = (gpu.begin_command_list()?, gpu.set([&uniform, &result])?);
        list.compute_pass()
            .set_pipeline(&copy)
            .set_shader_resources(&set)
            .dispatch(1, 1, 1)?;
        list.upload_buffer(&uniform, 0, &[9u32])?;
        list.compute_pass()
            .set_pipeline(&copy)
            .set_shader_resources(&set)
            .dispatch(1, 1, 1)?;
        list.finish()
    };
    let list = elsewhere(record)?;
    for value in [1u32, 2] {
        let mut frame = gpu.begin_frame()?;
        frame.upload_buffer(&uniform, 0, &[value])?;
        (0..2).try_for_each(|_| frame.run(&list))?;
        frame.submit()?;
    }
    drop(list);
    assert_eq!(gpu.read::<u32>(&result)?, [8, 1, 9, 9, 9, 2, 9, 9, 9]);
    Ok(())
}

fn lists_nest(gpu: &Gpu) -> Outcome {
    let (increment, counter) = (gpu.compute(INCREMENT)?, gpu.zeros(1)?);
    let (mut inner, mut outer) = (gpu.begin_command_list()?, gpu.begin_command_list()?);
    inner
        .compute_pass()
        .set_pipeline(&increment)
        .set_shader_resources(&gpu.set([&counter])?)
        .dispatch(1, 1, 1)?;
    let inner = inner.finish()?;
    (0..3).try_for_each(|_| outer.run(&inner))?;
    let outer = outer.finish()?;
    gpu.frame(|frame| (0..2).try_for_each(|_| frame.run(&outer)))?;
    assert_eq!(gpu.read::<u32>(&counter)?, [6]);
    Ok(())
}

fn passes_are_timed(gpu: &Gpu) -> Outcome {
    let (increment, set) = (gpu.compute(INCREMENT)?, gpu.set([&gpu.zeros(50_000)?])?);
    let (target, started) = (
        cleared(&gpu.target(RGBA8, 9, 9)?).label("clear"),
        web_time::Instant::now(),
    );
    let times = gpu.frame(|frame| {
        let times = frame.time_passes()?;
        frame
            .labeled_compute_pass("count")
            .set_pipeline(&increment)
            .set_shader_resources(&set)
            .dispatch(50_000, 1, 1)?;
        frame.render_pass(&target)?;
        frame.compute_pass();
        Ok(times)
    })?;
    let times = times.wait()?;
    assert_eq!(
        Vec::from_iter(times.iter().map(|time| &time.label)),
        ["count", "clear", ""]
    );
    assert!(
        times[0].duration > Duration::ZERO
            && times.iter().all(|time| time.duration < started.elapsed()),
        "{times:?}"
    );
    Ok(())
}

fn labels_are_text(gpu: &Gpu) -> Outcome {
    for label in ["größe %s %n \"{}\"", "a\0b", &"ü".repeat(40_000), ""] {
        let buffer = gpu.new_buffer(BufferDesc::new(BufferUsage::STORAGE).label(label), 4 << 20)?;
        let texture = gpu.new_texture(
            TextureDesc::new_2d(RGBA8, 1, 1)
                .usage(TextureUsage::RENDER_TARGET)
                .label(label),
        )?;
        let pipeline = gpu.new_graphics_pipeline(painter(RGBA8).label(label))?;
        gpu.new_sampler(SamplerDesc::new(Filter::Linear).label(label))?;
        gpu.frame(|frame| {
            frame.pop_debug_group();
            (0..100).for_each(|_| _ = frame.push_debug_group(label));
            frame.fill_buffer(&buffer, 1)?;
            let mut pass = frame.render_pass(&cleared(&texture).label(label))?;
            fill(
                pass.push_debug_group(label).set_pipeline(&pipeline),
                &columns(0..4, 0.0),
                'G',
            )
        })?;
        assert_eq!((buffer.label(), &*gpu.picture(&texture)?), (label, "G"));
    }
    Ok(())
}

fn forgotten_passes_end(gpu: &Gpu) -> Outcome {
    let texture = gpu.target(RGBA8, 1, 1)?;
    let ticket = gpu.frame(|frame| {
        std::mem::forget(frame.render_pass(&cleared(&texture))?);
        let ticket = frame.read_back_texture::<u8>(&texture);
        std::mem::forget(frame.compute_pass());
        ticket
    })?;
    assert_eq!(ticket.wait()?, rgba('.'));
    Ok(())
}

fn threads_share_a_device(gpu: &Gpu) -> Outcome {
    need_desktop("threads");
    fn shareable<T: Clone + Send + Sync>(_: &T) {}
    let shared = gpu.zeros(1)?;
    let shared_set = gpu.set([&shared])?;
    let work = |thread: u32| {
        let increment = gpu.compute(INCREMENT)?;
        shareable(&(
            &**gpu,
            increment.clone(),
            shared.clone(),
            shared_set.clone(),
        ));
        for round in 0..50 {
            let own = gpu.buffer(&[thread * round])?;
            gpu.dispatch(&increment, &gpu.set([&own])?, 1)?;
            gpu.dispatch(&increment, &shared_set, 1)?;
            assert_eq!(gpu.read::<u32>(&own)?, [thread * round + 1]);
        }
        Outcome::Ok(())
    };
    let join = |thread: std::thread::ScopedJoinHandle<'_, Outcome>| thread.join().unwrap();
    std::thread::scope(|scope| {
        [0, 1, 2, 3]
            .map(|thread| scope.spawn(move || work(thread)))
            .into_iter()
            .try_for_each(join)
    })?;
    assert_eq!(gpu.read::<u32>(&shared)?, [200]);
    Ok(())
}
