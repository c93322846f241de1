//! The faults of drivers that this backend works around, and which drivers have each. Those in compilers are in
//! `rewrites`, and apply to every driver, since they cost nothing when a frame runs.

use crate::capabilities::Properties;
use ash::vk;
use rhi_core::backend::Settings;

const NVIDIA: u32 = 0x10de;
const ARM: u32 = 0x13b5;
const GOOGLE: u32 = 0x1ae0;

/// The name by which tests turn on the workarounds that are valid on any driver.
pub(crate) const FAULTLESS_DRIVER: &str = "a driver without faults";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Workarounds {
    /// NVIDIA lets copies of buffers overlap across a barrier that also changes a layout, so copies get a barrier of
    /// their own first.
    pub separates_copies: bool,
    /// NVIDIA may not wait for a stage whose accesses are not named, so a write would overtake a read.
    pub names_writes_after_reads: bool,
    /// If a dispatch follows a copy to CPU memory, NVIDIA makes only part of the copy visible, unless the barrier
    /// names all memory.
    pub names_all_memory_after_copies: bool,
    /// llvmpipe before Mesa 23.3 ignores a barrier that is the first or the last command of a command buffer.
    pub pads_outer_barriers: bool,
    /// llvmpipe's OpenGL imports a buffer only from memory that goes on for some bytes.
    pub pads_exports: bool,
    /// SwiftShader imports any file as memory, even one that is too short to be used.
    pub checks_imported_files: bool,
    /// Mali before r46 keeps 16 bytes for each signal of a timeline semaphore until that is destroyed, and loses the
    /// device after four million. So a semaphore is replaced after this many.
    pub signals_per_timeline: Option<u64>,
}

impl Workarounds {
    pub fn for_driver(properties: &Properties, settings: &Settings) -> Self {
        let vendor = properties.core.vendor_id;
        let is_forced = !settings.allows(FAULTLESS_DRIVER);
        let is_nvidia = is_forced || vendor == NVIDIA;
        // Mesa 22 reports its version as 0.0.1.
        let is_old_llvmpipe = vendor == vk::VendorId::MESA.as_raw() as u32
            && properties.core.driver_version < vk::make_api_version(0, 23, 3, 0);
        // Vendors of boards number their builds of the driver in their own ways, so no version is trusted.
        let signals_per_timeline = if is_forced {
            Some(5)
        } else {
            (vendor == ARM).then_some(1 << 16)
        };
        Self {
            separates_copies: is_nvidia,
            names_writes_after_reads: is_nvidia,
            names_all_memory_after_copies: is_nvidia,
            pads_outer_barriers: is_old_llvmpipe,
            pads_exports: vendor == vk::VendorId::MESA.as_raw() as u32,
            checks_imported_files: vendor == GOOGLE,
            signals_per_timeline,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(vendor: u32, driver_version: u32) -> Workarounds {
        let mut properties = Properties::default();
        properties.core.vendor_id = vendor;
        properties.core.driver_version = driver_version;
        Workarounds::for_driver(&properties, &Settings::default())
    }

    #[test]
    fn each_driver_pays_only_for_its_own_faults() {
        const AMD: u32 = 0x1002;
        let mesa = vk::VendorId::MESA.as_raw() as u32;
        assert_eq!(of(AMD, 1), Workarounds::default());
        assert_eq!(
            of(mesa, vk::make_api_version(0, 26, 2, 3)),
            Workarounds {
                pads_exports: true,
                ..of(AMD, 1)
            }
        );
        assert!(of(mesa, 1).pads_outer_barriers);
        assert!(of(NVIDIA, 1).separates_copies);
        assert!(of(GOOGLE, 1).checks_imported_files);
        assert!(of(ARM, 1).signals_per_timeline.is_some());
    }
}
