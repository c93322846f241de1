//! Runs programs on a null device, and checks their records.

use super::devices::{Completion, Device};
use super::order::check_order;
use super::{SCALE, Violation, check_events};
use crate::harness::*;
use crate::random::machine::Machine;
use crate::random::model::Model;
use crate::random::program::{Step, shrink};
use fastrand::Rng;
use rhi_null::{Event, Monitor};
use std::sync::{Arc, Mutex};

/// Decides how long work stays in flight.
#[derive(Default)]
struct Pace {
    rng: Rng,
    chance_to_finish: f32,
}

impl Pace {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let chance_to_finish = rng.f32();
        Self {
            rng,
            chance_to_finish,
        }
    }

    fn has_finished(&mut self) -> bool {
        self.rng.f32() < self.chance_to_finish
    }
}

/// One device for many programs, since making its pipelines takes longer than running them.
pub struct Rig {
    device: Device,
    pub machine: Machine,
    monitor: Arc<Monitor>,
    pace: Arc<Mutex<Pace>>,
}

impl Rig {
    pub fn new(gpu: &Gpu, device: Device, scheduling: bool) -> Result<Self> {
        let pace = Arc::new(Mutex::new(Pace::default()));
        let shared_pace = pace.clone();
        let has_finished = move || shared_pace.lock().unwrap().has_finished();
        let monitor = Arc::new(Monitor::lagging(has_finished));
        let gpu = device.open(gpu, Options::new().scheduling(scheduling), &monitor);
        Ok(Self {
            device,
            machine: Machine::new(gpu, SCALE)?,
            monitor,
            pace,
        })
    }

    /// Runs a program, at a pace that the seed decides. The next record will have no resource in common with it.
    pub fn record(&self, steps: &[Step], seed: u64) -> Result<Vec<Event>> {
        *self.pace.lock().unwrap() = Pace::new(seed);
        self.machine.run(steps, || {
            if self.device.completion == Completion::IsNothing {
                self.free_unused_memory()?;
            }
            Ok(())
        })?;
        self.free_unused_memory()?;
        Ok(self.monitor.take_events())
    }

    fn free_unused_memory(&self) -> Outcome {
        self.machine.gpu.wait_idle()?;
        self.machine.gpu.release_cached_resources();
        Ok(())
    }

    fn first_violation(&self, steps: &[Step], events: &[Event]) -> Option<Violation> {
        let mut violations = check_events(events, &self.device);
        violations.extend(check_order(events, &Model::run(steps, SCALE).order));
        violations.into_iter().next()
    }

    /// Fails with the shortest program that still breaks a rule, and its record.
    pub fn assert_sound(&self, steps: &[Step], seed: u64) -> Outcome {
        let mut events = self.record(steps, seed)?;
        let Some(mut violation) = self.first_violation(steps, &events) else {
            return Ok(());
        };
        let steps = shrink(steps.to_vec(), |fewer| {
            let Ok(record) = self.record(fewer, seed) else {
                return false;
            };
            let Some(found) = self.first_violation(fewer, &record) else {
                return false;
            };
            events = record;
            violation = found;
            true
        });
        let mut message = format!("seed {seed} on {}: {violation:?}", self.device.name);
        for (index, step) in steps.iter().enumerate() {
            message += &format!("\nstep {index}: {step:?}");
        }
        for (position, event) in events.iter().enumerate() {
            message += &format!("\nevent {position}: {event:?}");
        }
        panic!("{message}");
    }
}
