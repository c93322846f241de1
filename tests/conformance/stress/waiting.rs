//! What has to go on while another thread is stuck in a submission.

use super::streams::{STREAMED, hooked};
use crate::compute::dispatch::INCREMENT;
use crate::harness::*;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

cases! {
    recording_passes_a_submission ready_tickets_pass_a_submission a_streamed_readback_passes_a_submission
}

/// Only a case that fails takes this long. It would otherwise hang.
pub const DEADLOCK: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum GateState {
    #[default]
    Open,
    /// It lets this many calls pass, and holds the next.
    Closing(u32),
    Holding,
}

/// Holds one thread before a call of the backend.
#[derive(Default)]
struct Gate {
    state: Mutex<GateState>,
    changed: Condvar,
}

impl Gate {
    fn close_after(&self, calls: u32) {
        *self.state.lock().unwrap() = GateState::Closing(calls);
    }

    fn pass(&self) {
        let mut state = self.state.lock().unwrap();
        match *state {
            GateState::Closing(0) => {
                *state = GateState::Holding;
                self.changed.notify_all();
                let is_held = |state: &mut GateState| *state == GateState::Holding;
                let waited = self.changed.wait_timeout_while(state, DEADLOCK, is_held);
                let (mut state, _) = waited.unwrap();
                *state = GateState::Open;
            }
            GateState::Closing(calls) => *state = GateState::Closing(calls - 1),
            GateState::Open | GateState::Holding => {}
        }
    }

    fn wait_until_holding(&self) {
        let state = self.state.lock().unwrap();
        let is_empty = |state: &mut GateState| *state != GateState::Holding;
        let waited = self.changed.wait_timeout_while(state, DEADLOCK, is_empty);
        let (state, _) = waited.unwrap();
        assert_eq!(*state, GateState::Holding, "no thread came to the gate");
    }

    #[track_caller]
    fn release(&self) {
        let state = std::mem::take(&mut *self.state.lock().unwrap());
        self.changed.notify_all();
        assert_eq!(state, GateState::Holding, "the held thread was waited for");
    }
}

#[derive(Default)]
struct Gates {
    submit: Gate,
    create_buffer: Gate,
}

fn gated(gpu: &Gpu) -> Result<(Gpu, Arc<Gates>)> {
    need_desktop("threads");
    let gates = Arc::new(Gates::default());
    let own = gates.clone();
    let gpu = hooked(gpu, move |call| {
        match call {
            "submit" => own.submit.pass(),
            "create_buffer" => own.create_buffer.pass(),
            _ => {}
        }
        Ok(())
    })?;
    Ok((gpu, gates))
}

/// Runs `work` while another thread is in the middle of submitting a frame, after `own_submissions` of the library's.
fn during_submission<T>(
    gates: &Gates,
    frame: Frame,
    own_submissions: u32,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    gates.submit.close_after(own_submissions);
    std::thread::scope(|scope| {
        let submitter = scope.spawn(|| frame.end());
        gates.submit.wait_until_holding();
        let outcome = work();
        gates.submit.release();
        submitter.join().unwrap()?;
        outcome
    })
}

fn overwriting(gpu: &Gpu, buffer: &Buffer) -> Result<Frame> {
    let mut frame = gpu.begin_frame()?;
    frame.fill_buffer(buffer, 0)?;
    Ok(frame)
}

fn recording_passes_a_submission(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let (gpu, gates) = &gated(gpu)?;
    let increment = gpu.compute(INCREMENT)?;
    let shared = gpu.buffer(&[7u32])?;
    let mut frame = gpu.begin_frame()?;
    let ticket = during_submission(gates, overwriting(gpu, &shared)?, 0, || {
        let mut list = gpu.begin_command_list()?;
        list.compute_pass()
            .set_pipeline(&increment)
            .set_shader_resources(&gpu.set([&shared])?)
            .dispatch(1, 1, 1)?;
        frame.run(&list.finish()?)?;

        let fresh = gpu.zeros(2)?;
        frame.copy_buffer(&shared, &fresh)?;
        frame.upload_buffer(&fresh, 4, &[10u32])?;
        frame
            .compute_pass()
            .set_pipeline(&increment)
            .set_shader_resources(&gpu.set([&fresh])?)
            .dispatch(2, 1, 1)?;
        frame.render_pass(&cleared(&gpu.target(RGBA8, 1, 1)?))?;
        drop(gpu.begin_frame()?);
        frame.read_back_buffer::<u32>(&fresh, ..)
    })?;
    frame.end()?;
    assert_eq!(ticket.wait()?, [2, 11]);
    Ok(())
}

fn ready_tickets_pass_a_submission(gpu: &Gpu) -> Outcome {
    let (gpu, gates) = &gated(gpu)?;
    for (placement, size) in [
        (Placement::Device, 256),
        (Placement::Readback, 256),
        (Placement::Device, STREAMED),
    ] {
        let data = vec![1u8; size];
        let buffer = gpu.new_buffer_with(BufferDesc::new(ANY_USE).placement(placement), &data)?;
        let ticket = gpu.frame(|frame| frame.read_back_buffer::<u8>(&buffer, ..))?;
        // A large readback is first copied out of the way.
        let own_submissions = u32::from(size == STREAMED);
        let bytes = during_submission(gates, overwriting(gpu, &buffer)?, own_submissions, || {
            assert!(ticket.is_ready()?);
            block_on(ticket)
        })?;
        assert!(bytes == data, "{size} bytes of {placement:?}");
    }
    Ok(())
}

/// The later frame comes when the readback has already chosen to stream from the buffer.
fn a_streamed_readback_passes_a_submission(gpu: &Gpu) -> Outcome {
    let (gpu, gates) = &gated(gpu)?;
    let data = vec![1u8; STREAMED];
    let buffer = gpu.buffer(&data)?;
    let ticket = gpu.frame(|frame| frame.read_back_buffer::<u8>(&buffer, ..))?;
    let later = overwriting(gpu, &buffer)?;
    gates.create_buffer.close_after(0);
    let bytes = std::thread::scope(|scope| {
        let reader = scope.spawn(|| ticket.wait());
        gates.create_buffer.wait_until_holding();
        during_submission(gates, later, 1, || {
            gates.create_buffer.release();
            reader.join().unwrap()
        })
    })?;
    assert!(bytes == data);
    Ok(())
}
