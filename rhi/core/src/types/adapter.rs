//! Backends, and the adapters that they find.

use rhi_shader::{Error, Result, bail};
use std::fmt;

/// A graphics API through which rhi reaches a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// Vulkan 1.3 or later.
    Vulkan,
    /// OpenGL 3.3 or later; compute from 4.3.
    Gl,
    /// OpenGL ES 3.0 or later; compute from 3.1.
    Gles,
    /// wgpu, and through it Metal, Direct3D 12 or Vulkan.
    Wgpu,
    /// Checks every call and runs nothing. ReadbackPolicy give zeros. It opens only when asked for by
    /// name.
    Null,
}

impl Backend {
    /// Every backend, built in or not. Later releases may add more.
    pub const ALL: &[Backend] = &[Self::Vulkan, Self::Gl, Self::Gles, Self::Wgpu, Self::Null];

    /// The name that `RHI_BACKEND` and the `rhi` command take.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vulkan => "vulkan",
            Self::Gl => "gl",
            Self::Gles => "gles",
            Self::Wgpu => "wgpu",
            Self::Null => "null",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl std::str::FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        for &backend in Self::ALL {
            if backend.name().eq_ignore_ascii_case(name.trim()) {
                return Ok(backend);
            }
        }
        let names: Vec<&str> = Self::ALL.iter().map(|backend| backend.name()).collect();
        let names = names.join(", ");
        bail!(
            InvalidInput,
            "`{name}` is not a backend; the backends are {names}"
        )
    }
}

/// What sort of device an adapter is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AdapterKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A GPU seen through a virtual machine.
    Virtual,
    /// A GPU that the driver does not classify, as on OpenGL.
    Unknown,
    /// A software renderer.
    Software,
}

/// A device as one backend sees it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "QRhiDriverInfo", alias = "QRhiAdapter")]
pub struct AdapterInfo {
    /// The backend.
    pub backend: Backend,
    /// Its place among that backend's adapters.
    pub index: usize,
    /// The device's name.
    pub name: String,
    /// What sort of device it is.
    pub kind: AdapterKind,
    /// The API version and the driver.
    pub driver: String,
    /// The PCI vendor id, or 0 if the API does not tell.
    pub vendor_id: u32,
    /// The PCI device id, or 0 if the API does not tell.
    pub device_id: u32,
}

/// Finds the first number of Mesa's version in a driver's description of itself.
pub fn mesa_major(driver: &str) -> Option<u32> {
    let (_, version) = driver.split_once("Mesa ")?;
    version.split('.').next()?.parse().ok()
}
