//! A device, with what its native validation has said.

use rhi::{Backend, Options, Rhi};
use rhi_shader::Target;
use std::sync::{Mutex, Once};

/// Cells run one at a time, so one list serves all devices.
static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn note(message: String) {
    MESSAGES.lock().unwrap().push(message);
}

/// Takes what native validation has said since the last call.
pub fn take_messages() -> Vec<String> {
    std::mem::take(&mut MESSAGES.lock().unwrap())
}

/// wgpu passes native validation to the log.
struct WgpuLog;

impl log::Log for WgpuLog {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target().starts_with("wgpu_hal")
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            note(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

pub struct Device {
    pub backend: Backend,
    pub rhi: Rhi,
}

impl Device {
    pub fn open(backend: Backend, validates: bool) -> rhi::Result<Self> {
        static WATCH_LOG: Once = Once::new();
        WATCH_LOG.call_once(|| {
            log::set_logger(&WgpuLog).expect("nothing else sets a logger");
            log::set_max_level(log::LevelFilter::Error);
        });
        let options = Options::new()
            .backend(backend)
            .native_validation(validates)
            .on_validation_message(|message| note(message.into()));
        let rhi = rhi::open_with(options)?;
        Ok(Self { backend, rhi })
    }

    /// What its shaders are translated for, if they are.
    pub fn target(&self) -> Option<Target> {
        match self.backend {
            Backend::Gl => Some(Target::Gl),
            Backend::Gles => Some(Target::Gles),
            Backend::Wgpu if cfg!(target_family = "wasm") => Some(Target::WebGpu),
            Backend::Wgpu if cfg!(target_vendor = "apple") => Some(Target::Metal),
            Backend::Wgpu => Some(Target::WgpuVulkan),
            _ => None,
        }
    }
}
