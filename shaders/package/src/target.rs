//! What shaders are translated for.

use crate::Dialect;
use serde::{Deserialize, Serialize};
use std::fmt;

/// An API that does not take a shader's SPIR-V as it is. Stored in packages, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    /// OpenGL, as GLSL.
    Gl,
    /// OpenGL ES, as ESSL.
    Gles,
    /// wgpu over Vulkan, as the SPIR-V that naga writes.
    WgpuVulkan,
    /// wgpu over Metal, as its shading language.
    Metal,
    /// wgpu over Direct3D 12, as HLSL.
    Direct3d12,
    /// wgpu in a browser, as WGSL.
    WebGpu,
}

impl Target {
    /// The targets that are reached through SPIRV-Cross.
    pub const OPENGL: [Self; 2] = [Self::Gl, Self::Gles];
    /// The targets that are reached through naga.
    pub const WGPU: [Self; 4] = [
        Self::WgpuVulkan,
        Self::Metal,
        Self::Direct3d12,
        Self::WebGpu,
    ];

    /// Whichever dialect is the newest that a package holds for OpenGL, or for ES if this is that.
    pub fn newest_dialect(self) -> Dialect {
        Dialect {
            es: self == Self::Gles,
            version: u32::MAX,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gl => "gl",
            Self::Gles => "gles",
            Self::WgpuVulkan => "wgpu over Vulkan",
            Self::Metal => "wgpu over Metal",
            Self::Direct3d12 => "wgpu over Direct3D 12",
            Self::WebGpu => "wgpu over WebGPU",
        })
    }
}

/// Why baking found that a target cannot take an entry point. Stored in packages.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warning {
    /// The target.
    pub target: Target,
    /// The construct and the remedy, after the file and line if those are known.
    pub reason: String,
}
