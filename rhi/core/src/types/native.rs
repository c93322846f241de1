//! Native objects, which cross the API as plain integers so that any binding of Vulkan or OpenGL
//! can use them.

pub use super::external::{ExternalHandle, ExternalMemory, SemaphoreKind};

/// The objects behind a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "QRhiNativeHandles")]
pub enum NativeDevice {
    /// Vulkan's handles.
    Vulkan(VulkanDevice),
    /// OpenGL's handles.
    #[non_exhaustive]
    Gl {
        /// The `EGLContext` or `HGLRC`; 0 if the context was adopted.
        context: u64,
    },
}

impl NativeDevice {
    /// Names an OpenGL context.
    #[doc(hidden)]
    pub fn gl(context: u64) -> Self {
        Self::Gl { context }
    }
}

/// The handles of a Vulkan device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct VulkanDevice {
    /// The `VkInstance`.
    pub instance: u64,
    /// The `VkPhysicalDevice`.
    pub physical_device: u64,
    /// The `VkDevice`.
    pub device: u64,
    /// The `VkQueue`, which does graphics and compute.
    pub queue: u64,
    /// The index of that queue's family.
    pub queue_family: u32,
}

impl VulkanDevice {
    /// Gathers the handles.
    pub fn new(
        instance: u64,
        physical_device: u64,
        device: u64,
        queue: u64,
        queue_family: u32,
    ) -> Self {
        Self {
            instance,
            physical_device,
            device,
            queue,
            queue_family,
        }
    }
}

/// A native buffer, and where in it the bytes start. Small buffers of rhi's share a native one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NativeBuffer {
    /// A Vulkan buffer.
    #[non_exhaustive]
    Vulkan {
        /// The `VkBuffer`.
        buffer: u64,
        /// Bytes from its start.
        offset: u64,
    },
    /// An OpenGL buffer.
    #[non_exhaustive]
    Gl {
        /// Its name.
        name: u32,
        /// Bytes from its start.
        offset: u64,
    },
    /// The address of a backend's own object, for the crate that embeds that backend.
    #[doc(hidden)]
    Object(usize),
}

impl NativeBuffer {
    /// The bytes of a `VkBuffer` from an offset on.
    pub fn vulkan(buffer: u64, offset: u64) -> Self {
        Self::Vulkan { buffer, offset }
    }

    /// The bytes of an OpenGL buffer from an offset on.
    pub fn gl(name: u32, offset: u64) -> Self {
        Self::Gl { name, offset }
    }

    pub(crate) fn offset(self) -> u64 {
        match self {
            Self::Vulkan { offset, .. } | Self::Gl { offset, .. } => offset,
            Self::Object(_) => 0,
        }
    }
}

/// Which row of an OpenGL texture or framebuffer is the top of the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// Row 0, as in rhi's own textures and in most uploaded pictures.
    TopLeft,
    /// The last row, as in all that plain OpenGL draws. rhi then works on a flipped copy.
    BottomLeft,
}

/// A native texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NativeTexture {
    /// A Vulkan image. One of rhi's own is in `VK_IMAGE_LAYOUT_GENERAL` during and after native
    /// commands.
    #[non_exhaustive]
    Vulkan {
        /// The `VkImage`.
        image: u64,
        /// The `VkImageLayout` that it is in when a frame that uses it starts.
        entry_layout: i32,
        /// The `VkImageLayout` that such a frame leaves it in.
        exit_layout: i32,
    },
    /// An OpenGL texture.
    #[non_exhaustive]
    Gl {
        /// Its name.
        name: u32,
        /// Where its picture's top is.
        origin: Origin,
    },
    /// The first colour attachment of an OpenGL framebuffer. rhi works on a copy of it.
    #[non_exhaustive]
    GlFramebuffer {
        /// Its name; 0 for the window's.
        name: u32,
        /// Where its picture's top is.
        origin: Origin,
    },
    /// The address of a backend's own object, for the crate that embeds that backend.
    #[doc(hidden)]
    Object(usize),
}

impl NativeTexture {
    /// A `VkImage`, with the `VkImageLayout` in which each frame finds it and the one in which that
    /// leaves it.
    pub fn vulkan(image: u64, entry_layout: i32, exit_layout: i32) -> Self {
        Self::Vulkan {
            image,
            entry_layout,
            exit_layout,
        }
    }

    /// An OpenGL texture.
    pub fn gl(name: u32, origin: Origin) -> Self {
        Self::Gl { name, origin }
    }

    /// The first colour attachment of an OpenGL framebuffer; 0 names the window's.
    pub fn gl_framebuffer(name: u32, origin: Origin) -> Self {
        Self::GlFramebuffer { name, origin }
    }
}

/// Where the host's commands go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NativeCommands {
    /// Into a command buffer.
    #[non_exhaustive]
    Vulkan {
        /// The `VkCommandBuffer`, which is recording. In [`Frame::run_native`](crate::Frame::run_native) it is outside any render pass.
        command_buffer: u64,
    },
    /// To the OpenGL context, which is current. Its state is unspecified, and may be left in any
    /// state.
    #[non_exhaustive]
    Gl {},
}

impl NativeCommands {
    /// Into a `VkCommandBuffer`.
    pub fn vulkan(command_buffer: u64) -> Self {
        Self::Vulkan { command_buffer }
    }

    /// To the current OpenGL context.
    #[doc(hidden)]
    pub fn gl() -> Self {
        Self::Gl {}
    }
}

/// A semaphore of the host's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NativeSemaphore {
    /// A `VkSemaphore`.
    #[non_exhaustive]
    Vulkan {
        /// Its handle.
        semaphore: u64,
        /// The value to wait for or to signal; ignored for a binary semaphore.
        value: u64,
    },
    /// A semaphore object of OpenGL's, which a [`Semaphore`](crate::native::Semaphore) has imported.
    #[non_exhaustive]
    Gl {
        /// Its name.
        name: u32,
    },
    /// A fence of a context that shares its objects with rhi's. It can only be waited for.
    #[non_exhaustive]
    GlSync {
        /// The `GLsync`.
        sync: u64,
    },
}

impl NativeSemaphore {
    /// A `GLsync`, whose context has been flushed since it was made.
    pub fn gl_sync(sync: u64) -> Self {
        Self::GlSync { sync }
    }

    /// A semaphore object of OpenGL's.
    #[doc(hidden)]
    pub fn gl(name: u32) -> Self {
        Self::Gl { name }
    }

    /// A `VkSemaphore`, with the value that a timeline semaphore is to reach.
    pub fn vulkan(semaphore: u64, value: u64) -> Self {
        Self::Vulkan { semaphore, value }
    }
}
