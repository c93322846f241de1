//! Backends, and the adapters that they find.

use rhi_shader::{Error, Result, bail};
use std::fmt;

/// A graphics API through which rhi reaches a device.
///
/// ```
/// use rhi::{Backend, Options};
///
/// let backend: Backend = "null".parse()?;
/// let rhi = rhi::open_with(Options::new().backend(backend))?;
/// assert_eq!(rhi.backend().name(), "null");
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// Vulkan 1.3 or later, or 1.1 with extensions.
    Vulkan,
    /// OpenGL 3.3 or later; compute from 4.3.
    Gl,
    /// OpenGL ES 3.0 or later; compute from 3.1.
    Gles,
    /// wgpu, and through it Metal, Direct3D 12 or Vulkan.
    Wgpu,
    /// A backend that checks every call and runs nothing. Readbacks give zeros. It opens only when
    /// asked for by name.
    Null,
}

impl Backend {
    /// Every backend, whether or not it is built in. Later releases may add more.
    pub const ALL: &[Backend] = &[Self::Vulkan, Self::Gl, Self::Gles, Self::Wgpu, Self::Null];

    /// Returns the backend's name, as `RHI_BACKEND` and the `rhi` command take it.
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

/// The class of an adapter: discrete, integrated, virtual or software.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AdapterKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the CPU's memory.
    Integrated,
    /// A GPU seen through a virtual machine.
    Virtual,
    /// A GPU that the driver does not classify, as on OpenGL.
    Unknown,
    /// A software renderer.
    Software,
}

/// The name, driver and class of a device, as one backend reports them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "QRhiDriverInfo", alias = "QRhiAdapter")]
pub struct AdapterInfo {
    /// The backend that found the adapter.
    pub backend: Backend,
    /// The adapter's index among those of its backend.
    pub index: usize,
    /// The device's name.
    pub name: String,
    /// The class of the device, such as discrete or software.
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
