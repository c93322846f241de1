//! Handles that take memory and semaphores to another API or process.

use rhi_shader::Result;

/// An operating system handle to shared memory or a shared semaphore, which is closed on drop.
/// Importing takes a duplicate.
#[derive(Debug)]
#[non_exhaustive]
pub enum ExternalHandle {
    /// A file descriptor that only the same driver can import, on the same device.
    #[cfg(unix)]
    OpaqueFd(std::os::fd::OwnedFd),
}

#[cfg(unix)]
impl ExternalHandle {
    /// Takes over a descriptor that a driver has exported.
    ///
    /// # Safety
    /// It is open, and nothing else closes it.
    #[doc(hidden)]
    pub unsafe fn from_driver(descriptor: i32) -> Self {
        // SAFETY: the descriptor is open, and has no other owner.
        Self::OpaqueFd(unsafe { std::os::fd::FromRawFd::from_raw_fd(descriptor) })
    }

    /// Gives a duplicate of the descriptor to a driver's import, which owns it if that succeeds.
    #[doc(hidden)]
    pub fn give_to_driver<T>(&self, import: impl FnOnce(i32) -> Result<T>) -> Result<T> {
        use std::mem::ManuallyDrop;
        use std::os::fd::AsRawFd;
        use std::os::unix::fs::MetadataExt;

        // Otherwise another import could take the number of a duplicate that the driver has closed, and look just like it.
        static ONE_AT_A_TIME: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        let Self::OpaqueFd(descriptor) = self;
        let duplicate = descriptor.try_clone().map_err(|cause| {
            rhi_shader::error!(Io, "the descriptor cannot be duplicated: {cause}")
        })?;
        let duplicate = std::fs::File::from(duplicate);
        check_could_be_exported(&duplicate)?;
        let duplicate = ManuallyDrop::new(duplicate);
        let identity = || {
            duplicate
                .metadata()
                .ok()
                .map(|file| [file.dev(), file.ino()])
        };
        let before = identity();
        let outcome = import(duplicate.as_raw_fd());
        // Mesa closes it even if the import fails, against the rules.
        if outcome.is_err() && identity() == before {
            drop(ManuallyDrop::into_inner(duplicate));
        }
        // Drivers refuse a wrong handle with any of several errors.
        outcome.map_err(|cause| match cause.kind() {
            rhi_shader::ErrorKind::DeviceLost => cause,
            _ => rhi_shader::error!(
                InvalidInput,
                "{cause}; its handle may be of another kind, size or driver"
            ),
        })
    }
}

/// Refuses the kinds of descriptor that no driver exports. Once NVIDIA's driver has refused one itself, every later
/// allocation in the process can fail.
#[cfg(unix)]
fn check_could_be_exported(file: &std::fs::File) -> Result<()> {
    use std::io::IsTerminal;
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    let metadata = file
        .metadata()
        .map_err(|cause| rhi_shader::error!(Io, "the descriptor cannot be examined: {cause}"))?;
    let kind = metadata.file_type();
    let is_null = |null: std::fs::Metadata| null.rdev() == metadata.rdev();
    let name = if kind.is_socket() {
        "a socket"
    } else if kind.is_fifo() {
        "a pipe"
    } else if kind.is_dir() {
        "a directory"
    } else if kind.is_char_device() && std::fs::metadata("/dev/null").is_ok_and(is_null) {
        "/dev/null"
    } else if file.is_terminal() {
        "a terminal"
    } else {
        return Ok(());
    };
    rhi_shader::bail!(
        InvalidInput,
        "the descriptor is {name}; pass one that a driver has exported"
    )
}

/// No driver of such a system offers the features that lead here.
#[cfg(not(unix))]
#[doc(hidden)]
#[allow(missing_docs, clippy::missing_safety_doc)]
impl ExternalHandle {
    pub unsafe fn from_driver(_: i32) -> Self {
        unreachable!("this system has no descriptors")
    }

    pub fn give_to_driver<T>(&self, _: impl FnOnce(i32) -> Result<T>) -> Result<T> {
        match *self {}
    }
}

/// The exported memory of a buffer or a texture, for another API or process to import. Another
/// process needs all these fields, and the description of the buffer or the texture.
#[derive(Debug)]
#[non_exhaustive]
pub struct ExternalMemory {
    /// The operating system's handle to the memory.
    pub handle: ExternalHandle,
    /// The size of the whole allocation in bytes, which may be more than the size of its resource.
    pub size: u64,
    /// Whether the memory was allocated for one resource alone, as rhi's always is.
    pub is_dedicated: bool,
    /// The UUID of the device that exported the memory. If this is given, another device refuses to
    /// import the memory.
    pub device_uuid: Option<[u8; 16]>,
}

impl ExternalMemory {
    /// Describes a dedicated allocation of `size` bytes, with no device UUID to check.
    pub fn new(handle: ExternalHandle, size: u64) -> Self {
        Self {
            handle,
            size,
            is_dedicated: true,
            device_uuid: None,
        }
    }

    /// Fails unless a device can import this for a resource of `size` bytes.
    #[doc(hidden)]
    pub fn check(&self, device_uuid: [u8; 16], size: u64) -> Result<()> {
        rhi_shader::ensure!(
            self.device_uuid.is_none_or(|uuid| uuid == device_uuid),
            WrongDevice,
            "its memory was exported by another GPU or driver"
        );
        rhi_shader::ensure!(
            size <= self.size,
            OutOfRange,
            "it needs {size} bytes, and the memory has {}",
            self.size
        );
        Ok(())
    }
}

/// The kind of a shared semaphore: binary or timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SemaphoreKind {
    /// A semaphore whose every signal serves one wait, and has to be submitted before that wait.
    /// OpenGL has only this kind.
    Binary,
    /// A semaphore that holds a counter, which starts at 0 and only grows.
    Timeline,
}
