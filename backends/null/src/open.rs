//! Finds and opens the device.

use crate::{Monitor, capabilities, driver};
use rhi_core::backend::Settings;
use rhi_core::{AdapterKind, Candidate, Rhi};
use std::sync::Arc;

/// The backend's only adapter.
pub fn candidates(settings: &Settings) -> Vec<Candidate> {
    let settings = settings.clone();
    let open = Box::new(move || Ok(open(&settings, None)));
    vec![Candidate {
        name: capabilities::NAME.into(),
        kind: AdapterKind::Software,
        open,
    }]
}

/// Opens a device, whose work `monitor` sees.
pub fn open(settings: &Settings, monitor: Option<Arc<Monitor>>) -> Rhi {
    rhi_core::open(
        driver::Null::new(monitor),
        capabilities::capabilities(),
        settings,
    )
}
