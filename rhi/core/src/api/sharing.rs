//! Resources and semaphores that other APIs and processes use too.

use super::rhi::Rhi;
use crate::backend::{Access, Backing};
use crate::queue::Queue;
use crate::resource::{Buffer, Texture};
use crate::types::native::{ExternalHandle, ExternalMemory, NativeSemaphore, SemaphoreKind};
use crate::types::{Backend, BufferDesc, TextureDesc, TextureSpec};
use rhi_shader::{Feature, Result, ensure};
use std::fmt;
use std::sync::Arc;

/// Memory and semaphores of other APIs and processes.
impl Rhi {
    /// Makes a buffer over the start of memory that another API or process exported. The buffer keeps the memory alive,
    /// and `memory` stays the caller's.
    ///
    /// # Errors
    /// - `MissingFeature` without [`Feature::ExternalMemory`].
    /// - `WrongDevice` if another GPU or driver exported the memory.
    /// - `OutOfRange` if the memory is too small.
    /// - `InvalidInput` if the driver refuses the handle. Drivers do not say why, so this covers a lack of memory too.
    ///
    /// # Safety
    /// The memory has to come from this GPU and driver, as its fields say, and if it is dedicated then from a buffer
    /// of this size. Semaphores or waits have to keep other users away from it during the frames that use it.
    pub unsafe fn import_buffer(
        &self,
        desc: impl Into<BufferDesc>,
        size: u64,
        memory: &ExternalMemory,
    ) -> Result<Buffer> {
        self.device()
            .require(Feature::ExternalMemory, "importing a buffer")?;
        // SAFETY: the driver checks the size of the memory, and the caller promises the rest.
        unsafe { Buffer::shared(self.device(), desc.into(), size, Backing::Imported(memory)) }
    }

    /// Makes a texture over memory that another API or process exported. The texture keeps the memory alive, and
    /// `memory` stays the caller's. Between frames the texture is in Vulkan's general layout, and belongs to the
    /// external queue family.
    ///
    /// # Errors
    /// The errors are those of [`import_buffer`](Self::import_buffer), and those that
    /// [`new_texture`](Self::new_texture) gives for `desc`.
    ///
    /// # Safety
    /// As for [`import_buffer`](Self::import_buffer). The memory has to be that of a texture with optimal tiling and
    /// with just this description, but for the usage `EXPORT`.
    pub unsafe fn import_texture(
        &self,
        desc: TextureDesc,
        memory: &ExternalMemory,
    ) -> Result<Texture> {
        self.device()
            .require(Feature::ExternalMemory, "importing a texture")?;
        // SAFETY: the caller vouches that the memory was allocated for such a texture.
        unsafe { Texture::import(self.device(), desc.into_spec(), memory) }
    }

    /// Makes a semaphore that can be [exported](Semaphore::export) to another API or process.
    ///
    /// # Errors
    /// `MissingFeature` without [`Feature::ExternalSemaphores`].
    pub fn new_semaphore(&self, kind: SemaphoreKind) -> Result<Semaphore> {
        // SAFETY: there is no handle.
        unsafe { self.create_semaphore(kind, None) }
    }

    /// Imports a semaphore that another API or process exported. `handle` stays the caller's.
    ///
    /// # Errors
    /// `MissingFeature` without [`Feature::ExternalSemaphores`].
    ///
    /// # Safety
    /// The handle has to be that of a semaphore of this kind, from this GPU and driver.
    pub unsafe fn import_semaphore(
        &self,
        kind: SemaphoreKind,
        handle: &ExternalHandle,
    ) -> Result<Semaphore> {
        // SAFETY: the caller vouches that the handle is a semaphore of this kind.
        unsafe { self.create_semaphore(kind, Some(handle)) }
    }

    /// # Safety
    /// As for [`import_semaphore`](Self::import_semaphore), if there is a handle.
    unsafe fn create_semaphore(
        &self,
        kind: SemaphoreKind,
        imported: Option<&ExternalHandle>,
    ) -> Result<Semaphore> {
        let device = self.device();
        device.require(Feature::ExternalSemaphores, "a shared semaphore")?;
        // SAFETY: a handle, if there is one, is that of a semaphore of this kind.
        let native = device.call("create_semaphore", |driver| unsafe {
            driver.create_semaphore(kind, imported)
        })?;
        Ok(Semaphore {
            queue: self.queue().clone(),
            native,
            is_imported: imported.is_some(),
        })
    }

    fn check_exports(&self) -> Result<()> {
        match self.backend() {
            // A wgpu host takes the objects themselves.
            Backend::Wgpu => Ok(()),
            backend => {
                self.device()
                    .require(Feature::ExternalMemory, "the usage `EXPORT`")?;
                ensure!(
                    !matches!(backend, Backend::Gl | Backend::Gles),
                    Unsupported,
                    "OpenGL only imports; export from a `vulkan` device"
                );
                Ok(())
            }
        }
    }

    /// Others may read it at once, so this waits for its zeros.
    pub(super) fn new_exportable_buffer(&self, desc: BufferDesc, size: u64) -> Result<Buffer> {
        self.check_exports()?;
        // SAFETY: the driver makes the memory.
        let buffer = unsafe { Buffer::shared(self.device(), desc, size, Backing::Exportable) }?;
        let whole_words = size - size % 4;
        let mut frame = self.begin_setup()?;
        frame.fill_buffer(buffer.slice(..whole_words), 0)?;
        frame.upload_buffer(&buffer, whole_words, &[0_u8; 3][..size as usize % 4])?;
        frame.end()?;
        Ok(buffer)
    }

    pub(super) fn new_exportable_texture(&self, spec: TextureSpec) -> Result<Texture> {
        self.check_exports()?;
        let texture = Texture::create(self.device(), spec)?;
        let hand_over = || {
            let mut frame = self.begin_setup()?;
            frame
                .recording()
                .prepare_for(Access::EXTERNAL, &[], &[&texture])?;
            frame.end()
        };
        // The first time zeroes it and gives it the general layout. The second releases it from the queue.
        hand_over()?;
        texture.start_sharing();
        self.queue().forget(texture.key());
        hand_over()?;
        Ok(texture)
    }
}

/// A semaphore that orders frames against another API or process. Dropping it may wait for the submitted frames.
pub struct Semaphore {
    queue: Arc<Queue>,
    native: NativeSemaphore,
    is_imported: bool,
}

impl Semaphore {
    /// Returns the semaphore with a timeline value, for [`Frame::wait_for_semaphore`](crate::Frame::wait_for_semaphore)
    /// and [`signal_semaphore`](crate::Frame::signal_semaphore). A binary semaphore ignores the value.
    pub fn at(&self, value: u64) -> NativeSemaphore {
        match self.native {
            NativeSemaphore::Vulkan { semaphore, .. } => NativeSemaphore::vulkan(semaphore, value),
            binary => binary,
        }
    }

    /// Exports the semaphore as a new handle, for another API or process.
    ///
    /// # Errors
    /// `InvalidInput` if the semaphore was itself imported.
    pub fn export(&self) -> Result<ExternalHandle> {
        ensure!(
            !self.is_imported,
            InvalidInput,
            "the semaphore was imported; pass on the handle that it came from"
        );
        // SAFETY: this device made it.
        self.queue
            .device
            .while_open(|driver| unsafe { driver.export_semaphore(self.native) })
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Semaphore").field(&self.native).finish()
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // If waiting fails, the semaphore goes with the driver.
        if self.queue.wait_idle().is_ok() {
            _ = self.queue.device.while_open(|driver| {
                // SAFETY: this device made it, and all work is complete.
                unsafe { driver.destroy_semaphore(self.native) };
                Ok(())
            });
        }
    }
}
