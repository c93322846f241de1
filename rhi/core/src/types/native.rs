//! Native objects, which cross the API as plain integers so that any binding of Vulkan or OpenGL
//! can use them.

pub use super::external::{ExternalHandle, ExternalMemory, SemaphoreKind};

/// The native Vulkan or OpenGL objects behind a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "QRhiNativeHandles")]
pub enum NativeDevice {
    /// The handles of a Vulkan device.
    Vulkan(VulkanDevice),
    /// The context of an OpenGL device.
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
    /// The index of the family that `queue` belongs to.
    pub queue_family: u32,
}

impl VulkanDevice {
    /// Describes a Vulkan device by its raw handles and its queue family.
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

/// A native buffer, with the offset at which a buffer's bytes start in it. Small buffers of rhi's
/// share a native one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NativeBuffer {
    /// A Vulkan buffer.
    #[non_exhaustive]
    Vulkan {
        /// The `VkBuffer`.
        buffer: u64,
        /// The offset in bytes from the start of the `VkBuffer`.
        offset: u64,
    },
    /// An OpenGL buffer.
    #[non_exhaustive]
    Gl {
        /// The name of the OpenGL buffer object.
        name: u32,
        /// The offset in bytes from the start of the OpenGL buffer.
        offset: u64,
    },
    /// The address of a backend's own object, for the crate that embeds that backend.
    #[doc(hidden)]
    Object(usize),
}

impl NativeBuffer {
    /// Refers to a `VkBuffer`, from a byte offset on.
    pub fn vulkan(buffer: u64, offset: u64) -> Self {
        Self::Vulkan { buffer, offset }
    }

    /// Refers to an OpenGL buffer, from a byte offset on.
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

/// The row of an OpenGL texture or framebuffer that holds the top of the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// The top is row 0, as in rhi's own textures and in most uploaded pictures.
    TopLeft,
    /// The top is the last row, as in everything that plain OpenGL draws. rhi then works on a
    /// flipped copy.
    BottomLeft,
}

/// A native Vulkan image, OpenGL texture or OpenGL framebuffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NativeTexture {
    /// A Vulkan image. One of rhi's own is in `VK_IMAGE_LAYOUT_GENERAL` during and after native
    /// commands.
    #[non_exhaustive]
    Vulkan {
        /// The `VkImage`.
        image: u64,
        /// The `VkImageLayout` that the image is in at the start of a frame that uses it.
        entry_layout: i32,
        /// The `VkImageLayout` that the image is left in by a frame that uses it.
        exit_layout: i32,
    },
    /// An OpenGL texture.
    #[non_exhaustive]
    Gl {
        /// The name of the OpenGL texture object.
        name: u32,
        /// The row of the texture that holds the top of the picture.
        origin: Origin,
    },
    /// The first colour attachment of an OpenGL framebuffer. rhi works on a copy of it.
    #[non_exhaustive]
    GlFramebuffer {
        /// The name of the OpenGL framebuffer object; 0 for the window's.
        name: u32,
        /// The row of the framebuffer that holds the top of the picture.
        origin: Origin,
    },
    /// A backend's own object, for the crate that embeds that backend.
    #[doc(hidden)]
    Object {
        address: usize,
        can_copy_from: bool,
        can_copy_to: bool,
    },
}

impl NativeTexture {
    /// Refers to a `VkImage`, with the `VkImageLayout` in which each frame finds the image and the
    /// one in which the frame leaves it.
    pub fn vulkan(image: u64, entry_layout: i32, exit_layout: i32) -> Self {
        Self::Vulkan {
            image,
            entry_layout,
            exit_layout,
        }
    }

    /// Refers to an OpenGL texture by its name.
    pub fn gl(name: u32, origin: Origin) -> Self {
        Self::Gl { name, origin }
    }

    /// Refers to the first colour attachment of an OpenGL framebuffer; 0 names the window's.
    pub fn gl_framebuffer(name: u32, origin: Origin) -> Self {
        Self::GlFramebuffer { name, origin }
    }
}

/// The command buffer or the OpenGL context that takes native commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NativeCommands {
    /// A Vulkan command buffer.
    #[non_exhaustive]
    Vulkan {
        /// The `VkCommandBuffer`, which is recording. In [`Frame::run_native`](crate::Frame::run_native) it is outside any render pass.
        command_buffer: u64,
    },
    /// The OpenGL context, which is current. Its state is unspecified, and may be left in any
    /// state.
    #[non_exhaustive]
    Gl {},
}

impl NativeCommands {
    /// Refers to a `VkCommandBuffer` by its raw handle.
    pub fn vulkan(command_buffer: u64) -> Self {
        Self::Vulkan { command_buffer }
    }

    /// To the current OpenGL context.
    #[doc(hidden)]
    pub fn gl() -> Self {
        Self::Gl {}
    }
}

/// A native semaphore or fence that belongs to the host application.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NativeSemaphore {
    /// A `VkSemaphore`.
    #[non_exhaustive]
    Vulkan {
        /// The `VkSemaphore` handle.
        semaphore: u64,
        /// The value to wait for or to signal; ignored for a binary semaphore.
        value: u64,
    },
    /// A semaphore object of OpenGL's, which a [`Semaphore`](crate::native::Semaphore) has imported.
    #[non_exhaustive]
    Gl {
        /// The name of the OpenGL semaphore object.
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
    /// Refers to a `GLsync`, whose context has been flushed since the fence was made.
    pub fn gl_sync(sync: u64) -> Self {
        Self::GlSync { sync }
    }

    /// A semaphore object of OpenGL's.
    #[doc(hidden)]
    pub fn gl(name: u32) -> Self {
        Self::Gl { name }
    }

    /// Refers to a `VkSemaphore`, with the value that a timeline semaphore is to reach.
    pub fn vulkan(semaphore: u64, value: u64) -> Self {
        Self::Vulkan { semaphore, value }
    }
}
