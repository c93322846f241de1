//! The saved pipeline cache: the driver's bytes after a checksum of them and of the adapter.
//! Drivers are known to crash on damaged caches, so they only ever see their own.

use super::AdapterInfo;

fn checksum(bytes: &[u8], adapter: &AdapterInfo) -> [u8; 4] {
    let AdapterInfo {
        backend,
        name,
        driver,
        ..
    } = adapter;
    let version = env!("CARGO_PKG_VERSION");
    let origin = format!("{version} {backend} {name} {driver}");
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(origin.as_bytes());
    hasher.update(bytes);
    hasher.finalize().to_le_bytes()
}

/// The driver's bytes, or none if the cache is stale or damaged.
pub(crate) fn unwrap<'a>(saved: &'a [u8], adapter: &AdapterInfo) -> &'a [u8] {
    let Some((saved_checksum, bytes)) = saved.split_first_chunk() else {
        return &[];
    };
    if *saved_checksum != checksum(bytes, adapter) {
        log::info!(
            "ignoring a pipeline cache that is damaged, or from another device, driver or version"
        );
        return &[];
    }
    bytes
}

/// Puts the checksum before the driver's bytes. An empty cache stays empty.
pub(crate) fn wrap(bytes: &[u8], adapter: &AdapterInfo) -> Vec<u8> {
    if bytes.is_empty() {
        return Vec::new();
    }
    [&checksum(bytes, adapter)[..], bytes].concat()
}
