//! The detours that make large frames quick, on both sides of each threshold.

pub mod batches;
pub mod compiling;
pub mod host_memory;
pub mod scatter;

use crate::harness::*;
use crate::random::program::noise;
use rhi_core::backend::{Capabilities, Tuning, settings};
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

/// Takes every detour at the first chance.
pub fn take_every_detour(capabilities: &mut Capabilities) {
    capabilities.tuning = Tuning {
        scattered_uploads: Some(1),
        scattered_rectangles: Some(1),
        merged_uploads: Some(2),
        parallel_batch: Some(2),
        pass_part: Some(1),
    };
}

pub fn tune_as_hardware(capabilities: &mut Capabilities) {
    capabilities.tuning = Tuning::for_adapter(AdapterKind::Discrete);
}

/// Bytes that are quick to make in any number, and whose period suits no row or chunk.
fn pattern(seed: u32, len: usize) -> Vec<u8> {
    const PERIOD: usize = 4099;
    let mut bytes = noise(seed, len.min(PERIOD)).repeat(len.div_ceil(PERIOD));
    bytes.truncate(len);
    bytes
}

struct Call {
    name: &'static str,
    thread: ThreadId,
}

/// A device with the thresholds of a discrete GPU, which notes each call of its driver.
struct Watched {
    gpu: Gpu,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Watched {
    fn new(gpu: &Gpu) -> Result<Self> {
        Self::with_options(gpu, gpu.options())
    }

    fn with_options(gpu: &Gpu, mut options: Options) -> Result<Self> {
        let calls = Arc::new(Mutex::new(Vec::new()));
        let noted = calls.clone();
        let hooks = &mut settings(&mut options).hooks;
        hooks.restrict = Some(tune_as_hardware);
        hooks.before_call = Some(Arc::new(move |name| {
            let thread = std::thread::current().id();
            noted.lock().unwrap().push(Call { name, thread });
            Ok(())
        }));
        let gpu = gpu.around(open_with(options)?);
        Ok(Self { gpu, calls })
    }

    /// Says whether the driver has had such a call since this was last asked.
    fn has_called(&self, name: &str) -> bool {
        let calls = std::mem::take(&mut *self.calls.lock().unwrap());
        calls.iter().any(|call| call.name == name)
    }
}
