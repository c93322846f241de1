//! Loads that need no real GPU, most of them on a null device whose work does not finish.

use super::waiting::DEADLOCK;
use crate::compute::buffers::PLACEMENTS;
use crate::compute::dispatch::INCREMENT;
use crate::harness::*;
use rhi_core::backend::Settings;
use rhi_null::Monitor;
use std::pin::Pin;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};

cases! {
    ready_tickets_pass_unfinished_frames a_future_keeps_one_waker a_panicking_waker_spares_the_others
    dropped_frames_are_bounded native_commands_are_bounded copies_within_a_texture_share_scratch
    lists_cost_what_they_hold
}

const MIB: usize = 1 << 20;

/// Holds a null device's work back until it is dropped, so that a case which fails can still close its device.
struct Pause(Arc<Monitor>);

impl Pause {
    fn new(monitor: &Arc<Monitor>) -> Self {
        monitor.pause(true);
        Self(monitor.clone())
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.pause(false);
    }
}

fn pausable(gpu: &Gpu) -> (Gpu, Arc<Monitor>) {
    let monitor = Arc::new(Monitor::default());
    let rhi = rhi_null::open(&Settings::default(), Some(monitor.clone()));
    (gpu.around(rhi), monitor)
}

/// A device whose work finishes only when this thread waits for it, and not when a submission merely asks.
fn sluggish(gpu: &Gpu) -> Gpu {
    let monitor = Arc::new(Monitor::default());
    let paused = monitor.clone();
    let waits = AtomicU32::new(0);
    let thread = std::thread::current().id();
    let mut settings = Settings::default();
    settings.hooks.before_call = Some(Arc::new(move |call| {
        if call == "submit" {
            waits.store(0, SeqCst);
            paused.pause(true);
        }
        let is_own_wait = call == "wait" && std::thread::current().id() == thread;
        if is_own_wait && waits.fetch_add(1, SeqCst) > 0 {
            paused.pause(false);
        }
        Ok(())
    }));
    settings.hooks.restrict = Some(|capabilities| {
        capabilities.features.insert(Feature::NativeInterop);
    });
    gpu.around(rhi_null::open(&settings, Some(monitor)))
}

fn poll<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}

/// A task that reports when it is woken.
struct Task(mpsc::Sender<()>);

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        _ = self.0.send(());
    }
}

fn ready_tickets_pass_unfinished_frames(gpu: &Gpu) -> Outcome {
    let (gpu, monitor) = pausable(gpu);
    for placement in PLACEMENTS {
        let buffer = gpu.new_buffer(BufferDesc::new(ANY_USE).placement(placement), 4)?;
        let mut ticket = gpu.frame(|frame| frame.read_back_buffer::<u32>(&buffer, ..))?;
        let _pause = Pause::new(&monitor);
        let mut frame = gpu.begin_frame()?;
        frame.fill_buffer(&buffer, 1)?;
        let later = frame.submit()?;
        assert!(ticket.is_ready()?);
        assert_eq!(poll(&mut ticket, Waker::noop()), Poll::Ready(Ok(vec![0])));
        assert!(!later.is_ready()?);
    }
    Ok(())
}

fn a_future_keeps_one_waker(gpu: &Gpu) -> Outcome {
    let (gpu, monitor) = pausable(gpu);
    let pause = Pause::new(&monitor);
    let mut completion = gpu.begin_frame()?.submit()?;
    let (sender, wakes) = mpsc::channel();
    let earlier = Arc::new(Task(mpsc::channel().0));
    for _ in 0..1000 {
        assert!(poll(&mut completion, &earlier.clone().into()).is_pending());
    }
    assert_eq!(Arc::strong_count(&earlier), 2);

    assert!(poll(&mut completion, &Arc::new(Task(sender)).into()).is_pending());
    assert_eq!(Arc::strong_count(&earlier), 1);
    drop(pause);
    assert_eq!(wakes.recv_timeout(DEADLOCK), Ok(()));
    assert_eq!(poll(&mut completion, Waker::noop()), Poll::Ready(Ok(())));
    Ok(())
}

fn a_panicking_waker_spares_the_others(gpu: &Gpu) -> Outcome {
    struct Broken;
    impl Wake for Broken {
        fn wake(self: Arc<Self>) {
            std::panic::resume_unwind(Box::new("the executor is gone"));
        }
    }
    let (gpu, monitor) = pausable(gpu);
    // The second round shows that whatever wakes tasks has survived the first.
    for _ in 0..2 {
        let pause = Pause::new(&monitor);
        let mut first = gpu.begin_frame()?.submit()?;
        let mut second = first.clone();
        let (sender, wakes) = mpsc::channel();
        assert!(poll(&mut first, &Arc::new(Broken).into()).is_pending());
        assert!(poll(&mut second, &Arc::new(Task(sender)).into()).is_pending());
        drop(pause);
        assert_eq!(wakes.recv_timeout(DEADLOCK), Ok(()));
    }
    Ok(())
}

fn peak_mib(gpu: &Gpu) -> usize {
    gpu.statistics().peak_buffer_bytes as usize / MIB
}

/// Each frame stages enough to submit 32 MiB early, and never ends.
fn dropped_frames_are_bounded(gpu: &Gpu) -> Outcome {
    let gpu = sluggish(gpu);
    let data = vec![0u8; 8 * MIB];
    let buffer = gpu.new_buffer(ANY_USE, data.len() as u64)?;
    for _ in 0..6 {
        let mut frame = gpu.begin_frame()?;
        for _ in 0..5 {
            frame.upload_buffer(&buffer, 0, &data)?;
        }
    }
    assert!(peak_mib(&gpu) < 128, "{} MiB", peak_mib(&gpu));
    Ok(())
}

/// Native commands submit the frame so far, before it has staged or copied enough to do so itself.
fn native_commands_are_bounded(gpu: &Gpu) -> Outcome {
    for uploads in [true, false] {
        let gpu = sluggish(gpu);
        let data = vec![0u8; 4 * MIB];
        let buffer = gpu.new_buffer(ANY_USE, data.len() as u64)?;
        let mut frame = gpu.begin_frame()?;
        for _ in 0..48 {
            if uploads {
                frame.upload_buffer(&buffer, 0, &data)?;
            } else {
                frame.copy_buffer(buffer.slice(4..), &buffer)?;
            }
            // SAFETY: there are no commands.
            unsafe { frame.run_native(&[], &[], |_| {}) }?;
        }
        frame.end()?;
        assert!(peak_mib(&gpu) < 128, "{} MiB", peak_mib(&gpu));
    }
    Ok(())
}

fn copies_within_a_texture_share_scratch(gpu: &Gpu) -> Outcome {
    let (gpu, monitor) = pausable(gpu);
    let atlas = gpu.new_texture(TextureDesc::new_2d(RGBA8, 4096, 4096))?;
    let before = gpu.statistics().texture_bytes;
    let _pause = Pause::new(&monitor);
    let mut frame = gpu.begin_frame()?;
    for column in 1..=10 {
        let glyph = atlas.region().rect(0, 0, 16, 16);
        frame.copy_texture(glyph, atlas.region().rect(16 * column, 0, 16, 16))?;
    }
    frame.submit()?;
    let scratch = gpu.statistics().texture_bytes - before;
    assert!(scratch <= 16 * 16 * 4, "{scratch} bytes");
    Ok(())
}

fn lists_cost_what_they_hold(gpu: &Gpu) -> Outcome {
    let bytes_for = |count: usize| -> Result<u64> {
        let gpu = gpu.another()?;
        let increment = gpu.compute(INCREMENT)?;
        let new_list = || {
            let mut list = gpu.begin_command_list()?;
            list.compute_pass()
                .set_pipeline(&increment)
                .set_shader_resources(&gpu.set([&gpu.zeros(1)?])?)
                .dispatch(1, 1, 1)?;
            list.finish()
        };
        let mut lists = Vec::new();
        let allocations = allocation_counter::measure(|| {
            lists.resize_with(count, || new_list().unwrap());
        });
        Ok(allocations.bytes_total)
    };
    let few = bytes_for(500)?;
    let many = bytes_for(5000)?;
    assert!(many < 15 * few, "{few} bytes grew to {many}");
    Ok(())
}
