//! The saved pipeline cache: the driver's bytes after a checksum of them and of the adapter.
//! Drivers are known to crash on damaged caches, so they only ever see their own.

use crate::{AdapterInfo, Result, Rhi};

fn checksum(bytes: &[u8], adapter: &AdapterInfo) -> [u8; 4] {
    let AdapterInfo {
        backend,
        name,
        driver,
        ..
    } = adapter;
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(format!("{} {backend} {name} {driver}", env!("CARGO_PKG_VERSION")).as_bytes());
    hasher.update(bytes);
    hasher.finalize().to_le_bytes()
}

/// The driver's bytes, or none if the cache is stale or damaged.
pub(crate) fn unwrap_cache<'a>(saved: &'a [u8], adapter: &AdapterInfo) -> &'a [u8] {
    match saved.split_first_chunk() {
        Some((sum, bytes)) if *sum == checksum(bytes, adapter) => bytes,
        Some(_) => {
            log::info!(
                "ignoring a pipeline cache that is damaged, or from another device, driver or version"
            );
            &[]
        }
        None => &[],
    }
}

impl Rhi {
    /// What the driver has compiled so far, to save and to give to [`Options::pipeline_cache`](crate::Options::pipeline_cache)
    /// in a later run. Empty without [`Feature::PipelineCache`](crate::Feature::PipelineCache).
    #[doc(alias = "pipelineCacheData")]
    pub fn pipeline_cache(&self) -> Result<Vec<u8>> {
        let bytes = self
            .device()
            .call("pipeline_cache", |driver| driver.pipeline_cache())?;
        Ok(if bytes.is_empty() {
            bytes
        } else {
            [&checksum(&bytes, self.adapter())[..], &bytes].concat()
        })
    }
}
