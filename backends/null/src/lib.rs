//! A backend that runs nothing. It has every feature, and can show a test what it was asked to do.
//!
//! This crate is internal to `rhi-rs` and has no stable interface.

mod capabilities;
mod driver;
mod record;

pub use record::{Event, Monitor, Place, Use};

use rhi_core::backend::{Candidate, Settings};
use rhi_core::{AdapterKind, Rhi};
use std::sync::Arc;

/// The backend's only adapter.
pub fn candidates(settings: &Settings) -> Vec<Candidate> {
    let settings = settings.clone();
    let open = Box::new(move || Ok(open(&settings, None)));
    vec![Candidate { name: capabilities::NAME.into(), kind: AdapterKind::Software, open }]
}

/// Opens a device, whose work `monitor` sees.
pub fn open(settings: &Settings, monitor: Option<Arc<Monitor>>) -> Rhi {
    rhi_core::backend::open(driver::Null::new(monitor), capabilities::capabilities(), settings)
}
