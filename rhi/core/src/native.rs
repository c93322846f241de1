//! Native objects, which cross the API as plain integers so that any binding of Vulkan or OpenGL can use them.

use crate::backend::Backing;
use crate::resource::Ownership;
use crate::{
    Backend, Buffer, BufferDesc, Feature, Frame, Result, Rhi, Texture, TextureDesc, ensure,
};
use parking_lot::Mutex;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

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
        let (Self::Vulkan { offset, .. } | Self::Gl { offset, .. }) = self;
        offset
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
    /// A Vulkan image. One of rhi's own is in `VK_IMAGE_LAYOUT_GENERAL` during and after native commands.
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
}

impl NativeTexture {
    /// A `VkImage`, with the `VkImageLayout` in which each frame finds it and the one in which that leaves it.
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
        /// The `VkCommandBuffer`, which is recording and outside any render pass.
        command_buffer: u64,
    },
    /// To the OpenGL context, which is current. Its state is unspecified, and may be left in any state.
    #[non_exhaustive]
    Gl {},
}

impl NativeCommands {
    /// Into a `VkCommandBuffer`.
    #[doc(hidden)]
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
}

impl NativeSemaphore {
    /// A `VkSemaphore`, with the value that a timeline semaphore is to reach.
    pub fn vulkan(semaphore: u64, value: u64) -> Self {
        Self::Vulkan { semaphore, value }
    }
}

impl Rhi {
    fn check_native(&self, is_vulkan: bool) -> Result<()> {
        self.device()
            .require(Feature::NativeInterop, "a native object")?;
        ensure!(
            is_vulkan == (self.backend() == Backend::Vulkan),
            WrongDevice,
            "the object is not of this device's API, {}",
            self.backend()
        );
        Ok(())
    }

    /// The objects behind the device.
    #[doc(alias = "nativeHandles")]
    pub fn native(&self) -> Result<NativeDevice> {
        self.device().while_open(|driver| driver.native_device())
    }

    /// Lets rhi use `size` bytes of the host's buffer. It never destroys that.
    ///
    /// # Safety
    /// The buffer has to belong to this device and hold those bytes. It has to allow transfers both ways and the uses
    /// in `desc`. No other handle may cover the same bytes, unless both only read them. It has to live until the
    /// frames that use it are complete and every clone of the handle is dropped, in sets, batches and lists too.
    pub unsafe fn wrap_buffer(
        &self,
        desc: impl Into<BufferDesc>,
        size: u64,
        native: NativeBuffer,
    ) -> Result<Buffer> {
        self.check_native(matches!(native, NativeBuffer::Vulkan { .. }))?;
        ensure!(
            size > 0 && size.checked_add(native.offset()).is_some(),
            InvalidInput,
            "{size} bytes of a buffer cannot be wrapped"
        );
        let allocation =
            self.device()
                .allocator
                .create(self.device(), size, Backing::Borrowed(native), "")?;
        Ok(Buffer::new(
            self.device(),
            desc.into(),
            size,
            allocation,
            Ownership::Borrowed,
        ))
    }

    /// Lets rhi use the host's texture or framebuffer. It never destroys that.
    ///
    /// # Safety
    /// The object has to belong to this device and be as `desc` says. It has to allow the uses in `desc` and any
    /// transfers that are recorded. No other handle may cover the same memory. It has to live until the frames that
    /// use it are complete and every clone of the handle is dropped, in views, sets, batches and lists too.
    #[doc(alias = "createFrom")]
    pub unsafe fn wrap_texture(&self, desc: TextureDesc, native: NativeTexture) -> Result<Texture> {
        self.check_native(matches!(native, NativeTexture::Vulkan { .. }))?;
        Texture::create(self.device(), desc, Some(native))
    }
}

impl Buffer {
    /// Its native buffer. Name it in [`Frame::run_native`] before any outside use.
    pub fn native(&self) -> Result<NativeBuffer> {
        self.device()
            .while_open(|driver| driver.native_buffer(self.span(0)))
    }
}

impl Texture {
    /// Its native texture. Name it in [`Frame::run_native`] before any outside use.
    pub fn native(&self) -> Result<NativeTexture> {
        self.device()
            .while_open(|driver| driver.native_texture(self.0.id))
    }
}

impl Frame {
    /// Runs the host's own commands at this point, and submits the frame so far with them.
    ///
    /// The commands see all earlier work on `buffers` and `textures`, and later work sees theirs. The host may go on
    /// using those on rhi's queue or context until a frame uses them again.
    ///
    /// # Safety
    /// The commands have to be valid, touch no resource of rhi's but those named, and leave Vulkan images in the
    /// general layout. The closure must not call into rhi.
    #[doc(alias = "beginExternal")]
    pub unsafe fn run_native(
        &mut self,
        buffers: &[&Buffer],
        textures: &[&Texture],
        commands: impl FnOnce(NativeCommands) + Send,
    ) -> Result<()> {
        self.device()
            .require(Feature::NativeInterop, "running native commands")?;
        let (commands, panic) = (Mutex::new(Some(commands)), Mutex::new(None));
        // A panic has to wait until the backend is in order again, and may be on the backend's own thread.
        let run = |target| {
            *panic.lock() = commands
                .lock()
                .take()
                .and_then(|run| catch_unwind(AssertUnwindSafe(|| run(target))).err())
        };
        let result = self.run_outside(buffers, textures, &run);
        panic
            .into_inner()
            .map_or(result, |panic| resume_unwind(panic))
    }

    /// Makes the work of this frame that is not yet submitted wait for a semaphore.
    ///
    /// # Safety
    /// The semaphore has to belong to this device, be signalled or about to be, and live until the frame is complete.
    #[doc(alias = "setQueueSubmitParams")]
    pub unsafe fn wait_for_semaphore(&mut self, semaphore: NativeSemaphore) -> Result<()> {
        self.check_semaphore()
            .map(|()| self.state().waits.push(semaphore))
    }

    /// Signals a semaphore when this frame is complete.
    ///
    /// # Safety
    /// The semaphore has to belong to this device, be fit to signal, and live until the frame is complete.
    pub unsafe fn signal_semaphore(&mut self, semaphore: NativeSemaphore) -> Result<()> {
        self.check_semaphore()
            .map(|()| self.state().signals.push(semaphore))
    }

    fn check_semaphore(&self) -> Result<()> {
        let backend = self.device().capabilities.adapter.backend;
        ensure!(
            backend == Backend::Vulkan,
            WrongDevice,
            "a Vulkan semaphore does not work on {backend}"
        );
        Ok(())
    }
}
