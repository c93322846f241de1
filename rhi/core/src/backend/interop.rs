//! The part of the contract that embedding needs.

use super::{Command, Driver, Objects, Payload, Step, lacks};
use crate::types::TextureSpec;
use crate::types::native::{
    ExternalHandle, ExternalMemory, NativeBuffer, NativeCommands, NativeDevice, NativeSemaphore,
    NativeTexture, SemaphoreKind,
};
use rhi_shader::Result;

/// Native handles, the host's command buffers, and objects that other APIs and processes use too.
///
/// The rules of [`Driver`] hold here too. A driver that lacks one of these leaves its method as it is.
pub trait Interop: Driver {
    /// Gives the native handles of the device, on drivers with [`Feature::NativeInterop`](crate::Feature::NativeInterop).
    fn native_device(&self) -> Result<NativeDevice> {
        Err(lacks("native handles"))
    }

    /// Gives the native handle of a buffer, with `offset` added.
    fn native_buffer(&self, _buffer: &Self::Buffer, _offset: u64) -> Result<NativeBuffer> {
        Err(lacks("native handles"))
    }

    /// Gives the native handle of a texture.
    fn native_texture(&self, _texture: &Self::Texture) -> Result<NativeTexture> {
        Err(lacks("native handles"))
    }

    /// Translates steps, with no lists among them, into the host's commands.
    ///
    /// # Safety
    /// As for [`submit`](Driver::submit). The commands are this device's, and are recording outside a pass.
    unsafe fn record_steps(
        &self,
        _into: NativeCommands,
        _steps: &[Step<'_>],
        _objects: &Objects<Self>,
    ) -> Result<()> {
        Err(lacks("command buffers"))
    }

    /// Translates draws into a pass that the host has begun.
    ///
    /// # Safety
    /// As for [`create_draws`](Driver::create_draws), and that pass has their layout.
    unsafe fn record_draws(
        &self,
        _into: NativeCommands,
        _commands: &[Command],
        _payload: &Payload,
        _objects: &Objects<Self>,
    ) -> Result<()> {
        Err(lacks("command buffers"))
    }

    /// Makes a texture over exported memory, in [`HostEntry`](super::Layout::HostEntry). That and [`HostExit`](super::Layout::HostExit) are the general layout.
    ///
    /// # Safety
    /// As for [`create_texture`](Driver::create_texture), and the memory was allocated for such a texture.
    unsafe fn import_texture(
        &self,
        _spec: &TextureSpec,
        _memory: &ExternalMemory,
    ) -> Result<Self::Texture> {
        Err(lacks("external memory"))
    }

    /// Gives a new handle to the memory of an [exportable](super::Backing::Exportable) buffer.
    fn export_buffer(&self, _buffer: &Self::Buffer) -> Result<ExternalMemory> {
        Err(lacks("exports"))
    }

    /// Gives a new handle to the memory of a texture with the usage `EXPORT`.
    fn export_texture(&self, _texture: &Self::Texture) -> Result<ExternalMemory> {
        Err(lacks("exports"))
    }

    /// Makes a semaphore that can be exported, or imports one. It lasts until it is destroyed, or the driver is.
    ///
    /// # Safety
    /// The handle, if there is one, is that of a semaphore of this kind.
    unsafe fn create_semaphore(
        &self,
        _kind: SemaphoreKind,
        _imported: Option<&ExternalHandle>,
    ) -> Result<NativeSemaphore> {
        Err(lacks("external semaphores"))
    }

    /// Gives a new handle to a semaphore.
    ///
    /// # Safety
    /// This driver made it, and did not import it.
    unsafe fn export_semaphore(&self, _semaphore: NativeSemaphore) -> Result<ExternalHandle> {
        Err(lacks("exports"))
    }

    /// Destroys a semaphore. Any thread may call this on any driver.
    ///
    /// # Safety
    /// This driver made it, and no unfinished work uses it.
    unsafe fn destroy_semaphore(&self, _semaphore: NativeSemaphore) {}
}
