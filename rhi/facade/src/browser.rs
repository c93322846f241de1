//! Choosing between a browser's two APIs. They are the adapters of the `wgpu` backend there.

use crate::open::{accept, none_opened};
use rhi_core::backend::{Settings, settings};
use rhi_core::{AdapterInfo, Backend, Options, Result, Rhi};
use rhi_wgpu::BrowserApi;

/// Opens the first API that meets `options`. Gives `None` if they ask for another backend.
pub(crate) async fn open(mut options: Options) -> Option<Result<Rhi>> {
    let settings = &*settings(&mut options);
    if settings
        .backend
        .is_some_and(|backend| backend != Backend::Wgpu)
    {
        return None;
    }
    let mut failures = Vec::new();
    for (index, api) in BrowserApi::ALL.into_iter().enumerate() {
        if settings
            .adapter
            .as_ref()
            .is_some_and(|chosen| chosen.index != index)
        {
            continue;
        }
        match api
            .open(settings)
            .await
            .and_then(|rhi| accept(rhi, settings))
        {
            Ok(rhi) => return Some(Ok(rhi)),
            Err(error) => failures.push(error.about(api)),
        }
    }
    Some(Err(none_opened(&failures)))
}

pub(crate) async fn adapters() -> Vec<AdapterInfo> {
    let mut adapters = Vec::new();
    for api in BrowserApi::ALL {
        if let Ok(rhi) = api.open(&Settings::default()).await {
            adapters.push(rhi.adapter().clone());
        }
    }
    adapters
}
