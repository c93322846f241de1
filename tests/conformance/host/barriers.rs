//! The planned barriers, as the null backend sees them. Software drivers would not notice if these were missing.

use super::soundness::check_barriers;
use crate::compute::dispatch::{COPY_UNIFORM, INCREMENT};
use crate::harness::*;
use rhi_core::backend::{Access, Settings};
use rhi_null::{Event, Monitor};
use std::sync::{Arc, mpsc};

cases! {
    independent_jobs_share_barriers labels_do_not_stop_scheduling readers_need_no_barrier
    gl_gets_a_bit_for_each_kind_of_use frames_in_flight_are_bounded shutdown_refuses_frames_while_it_waits
}

fn watched(gpu: &Gpu) -> (Gpu, Arc<Monitor>) {
    let monitor = Arc::new(Monitor::default());
    (
        gpu.around(rhi_null::open(&Settings::default(), Some(monitor.clone()))),
        monitor,
    )
}

/// The number of barriers between the first dispatch and the last.
fn barriers_among_dispatches(events: &[Event]) -> usize {
    let is_dispatch = |event: &Event| matches!(event, Event::Work(_, uses) if uses.iter().any(|(_, access)| *access == Access::COMPUTE_WRITE));
    let (first, last) = (
        events.iter().position(is_dispatch).unwrap(),
        events.iter().rposition(is_dispatch).unwrap(),
    );
    events[first..last]
        .iter()
        .filter(|event| matches!(event, Event::Barrier(..)))
        .count()
}

fn jobs(gpu: &Gpu, label: fn(u32) -> String) -> Result<Vec<Event>> {
    let (gpu, monitor) = watched(gpu);
    let increment = gpu.compute(INCREMENT)?;
    gpu.frame(|frame| {
        (0..100).try_for_each(|job| {
            let (set, mut pass) = (
                gpu.set([&gpu.zeros(1)?])?,
                frame.labeled_compute_pass(&label(job)),
            );
            (0..10).try_for_each(|_| {
                pass.set_pipeline(&increment)
                    .set_shader_resources(&set)
                    .dispatch(1, 1, 1)
            })
        })
    })?;
    Ok(monitor.take_events())
}

fn independent_jobs_share_barriers(gpu: &Gpu) -> Outcome {
    let events = jobs(gpu, |_| String::new())?;
    assert_eq!(check_barriers(&events), Ok(()));
    assert_eq!(barriers_among_dispatches(&events), 9);
    Ok(())
}

fn labels_do_not_stop_scheduling(gpu: &Gpu) -> Outcome {
    let events = jobs(gpu, |job| format!("job {job}"))?;
    assert_eq!(barriers_among_dispatches(&events), 9);
    assert_eq!(
        events
            .iter()
            .filter(|event| matches!(event, Event::Work(label, _) if label == "job 42"))
            .count(),
        10
    );
    Ok(())
}

fn readers_need_no_barrier(gpu: &Gpu) -> Outcome {
    let (gpu, monitor) = watched(gpu);
    let copy = gpu.compute(
        "layout(binding = 0) buffer A { uint a; }; layout(binding = 1) buffer B { uint b; }; void main() { b = a; }",
    )?;
    let shared = gpu.buffer(&[1u32])?;
    gpu.frame(|frame| {
        (0..5).try_for_each(|_| {
            frame
                .compute_pass()
                .set_pipeline(&copy)
                .set_shader_resources(&gpu.set([&shared, &gpu.zeros(1)?])?)
                .dispatch(1, 1, 1)
        })
    })?;
    assert_eq!(barriers_among_dispatches(&monitor.take_events()), 0);
    Ok(())
}

fn gl_gets_a_bit_for_each_kind_of_use(gpu: &Gpu) -> Outcome {
    let (gpu, monitor) = watched(gpu);
    let (increment, copy) = (gpu.compute(INCREMENT)?, gpu.compute(COPY_UNIFORM)?);
    let (a, b, c) = (gpu.zeros(1)?, gpu.zeros(1)?, gpu.zeros(2)?);
    gpu.dispatch(&increment, &gpu.set([&a])?, 1)?;
    gpu.frame(|frame| frame.copy_buffer(&a, &b))?;
    gpu.dispatch(&copy, &gpu.set([&a, &c])?, 1)?;
    let (mut barriers, mut issued, mut checked) = (rhi_gl::MemoryBarriers::default(), 0, 0);
    for event in monitor.take_events() {
        match event {
            Event::Barrier(before, after, _) => issued |= barriers.between(before, after),
            Event::Work(_, uses) => {
                barriers.note_work();
                for (access, bit) in [
                    (Access::COPY_READ, glow::BUFFER_UPDATE_BARRIER_BIT),
                    (Access::COMPUTE_UNIFORM, glow::UNIFORM_BARRIER_BIT),
                ] {
                    if uses.iter().any(|(_, own)| *own == access) {
                        assert!(issued & bit != 0, "{access:?} has no barrier");
                        checked += 1;
                    }
                }
            }
        }
    }
    assert_eq!(checked, 2);
    Ok(())
}

fn frames_in_flight_are_bounded(gpu: &Gpu) -> Outcome {
    let (gpu, monitor) = watched(gpu);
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
    let (monitor, mut settings, (sender, calls)) = (
        Arc::new(Monitor::default()),
        Settings::default(),
        mpsc::channel(),
    );
    settings.hooks.before_call = Some(Arc::new(move |call| {
        _ = sender.send((call, std::thread::current().id()));
        Ok(())
    }));
    let gpu = gpu.around(rhi_null::open(&settings, Some(monitor.clone())));
    monitor.pause(true);
    let (unfinished, late) = (gpu.begin_frame()?.submit()?, gpu.begin_frame()?);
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
