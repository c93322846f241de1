//! Finds and opens the device.

use crate::capabilities::{NAME, capabilities};
use crate::driver::Null;
use crate::monitor::Monitor;
use rhi_core::backend::Settings;
use rhi_core::{AdapterKind, Candidate, Rhi};
use std::sync::Arc;

/// Lists the backend's only adapter.
pub fn candidates(settings: &Settings) -> Vec<Candidate> {
    let settings = settings.clone();
    let open = Box::new(move || Ok(open(&settings, None)));
    vec![Candidate {
        name: NAME.into(),
        kind: AdapterKind::Software,
        open,
    }]
}

/// Opens a device. With a monitor, it treats memory and completion as Vulkan does, unless the settings restrict that.
pub fn open(settings: &Settings, monitor: Option<Arc<Monitor>>) -> Rhi {
    let mut capabilities = capabilities();
    let mut maps = false;
    if monitor.is_some() {
        capabilities.maps = true;
        capabilities.suballocates = true;
        capabilities.completion_is_barrier = true;

        // The core restricts only its own copy, and the driver has to agree with that.
        let mut restricted = capabilities.clone();
        if let Some(restrict) = settings.hooks.restrict {
            restrict(&mut restricted);
        }
        maps = restricted.maps;
    }
    rhi_core::open(Null::new(monitor, maps), capabilities, settings)
}
