//! The contract between the core and a backend.
//!
//! The core decides, and a backend translates. Every description and command that reaches a [`Driver`] has been
//! checked against its [`Capabilities`], and every object that they name is alive until the GPU is done with it.
//! So a driver reports only misfortune (exhausted memory, a lost device), a shader that its compiler refuses, and
//! the rare thing that it lacks and that no capability expresses.
//!
//! Read [`Driver`] first, then what it is asked to make in `spec` and `graphics`, and what to run in `command` and
//! `access`.

mod access;
mod capabilities;
mod command;
pub(crate) mod erased;
mod graphics;
mod objects;
mod spec;

pub use crate::device::{Candidate, Hooks, Report, Settings, no_limits, open, settings};
pub use crate::record::MAX_SETS;
pub use crate::resource::{Channel, FormatInfo};
pub use access::{Access, Barrier, Layout, Transition};
pub use capabilities::{Capabilities, Supported};
pub use command::*;
pub use graphics::*;
pub use objects::*;
pub use spec::*;

use crate::native::{NativeBuffer, NativeDevice, NativeTexture};
use crate::{Result, TextureFormat, error};
use std::time::Duration;

/// An open device of one graphics API. Any thread may call it, unless [`Capabilities::single_threaded`] is set.
///
/// # Safety
/// A [`Mapping`] from [`create_buffer`](Self::create_buffer) must be coherent and stay valid until the buffer is
/// destroyed. A serial may be reported as complete only when the GPU is done with everything submitted up to it.
pub unsafe trait Driver: Sized + Send + Sync + 'static {
    /// A native buffer, usable in every way. The core may divide it among many of the user's.
    type Buffer: Send + Sync;
    /// A native texture.
    type Texture: Send + Sync;
    /// Part of a texture, for one kind of use.
    type View: Send + Sync;
    /// A native sampler.
    type Sampler: Send + Sync;
    /// The shape of a set of bindings. Clones let a pipeline compile with no lock held.
    type SetLayout: Send + Sync + Clone;
    /// Resources that fill a layout.
    type Set: Send + Sync;
    /// A compute or graphics pipeline.
    type Pipeline: Send + Sync;
    /// Queries of one kind, each written once.
    type Queries: Send + Sync;
    /// Steps that were translated once, to run many times.
    type List: Copy + Send + Sync;
    /// A window's surface, with its images.
    type Surface: Send;

    /// What the device can do with a format.
    fn format_support(&self, format: TextureFormat) -> Supported;

    /// Makes a buffer with any contents, and maps it if its memory allows.
    fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(Self::Buffer, Option<Mapping>)>;
    /// Writes an unmapped [`Memory::Upload`] buffer that the GPU is not using.
    fn write_buffer(&self, buffer: &Self::Buffer, offset: u64, bytes: &[u8]) -> Result<()>;
    /// Reads an unmapped [`Memory::Readback`] buffer that the GPU has finished writing.
    fn read_buffer(&self, buffer: &Self::Buffer, offset: u64, bytes: &mut [u8]) -> Result<()>;
    /// Makes a texture in [`Layout::Undefined`], or wraps the host's. It can always be copied to and from.
    fn create_texture(
        &self,
        spec: &TextureSpec,
        borrowed: Option<NativeTexture>,
    ) -> Result<Self::Texture>;
    /// Makes a view. It is destroyed before its texture.
    fn create_view(&self, texture: &Self::Texture, spec: &ViewSpec) -> Result<Self::View>;
    /// Makes a sampler.
    fn create_sampler(&self, state: &SamplerState) -> Result<Self::Sampler>;
    /// Makes a layout in which entry `n` has binding number `n`.
    fn create_set_layout(&self, entries: &[LayoutEntry]) -> Result<Self::SetLayout>;
    /// Makes a set from one resource for each element of each of the layout's entries.
    fn create_set(
        &self,
        layout: &Self::SetLayout,
        resources: &[Bound],
        objects: &Objects<Self>,
    ) -> Result<Self::Set>;
    /// Compiles a pipeline.
    fn create_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        layouts: &[Self::SetLayout],
    ) -> Result<Self::Pipeline>;
    /// Makes queries, ready to be written.
    fn create_queries(&self, kind: QueryKind, count: u32) -> Result<Self::Queries>;
    /// Reads queries whose submission is complete: nanoseconds, or nonzero where samples passed.
    fn read_queries(&self, queries: &Self::Queries) -> Result<Vec<u64>>;
    /// Translates steps for [`Step::List`]. With `None`, the core submits the steps themselves each time.
    fn create_list(
        &self,
        _steps: &[Step<'_>],
        _objects: &Objects<Self>,
    ) -> Result<Option<Self::List>> {
        Ok(None)
    }
    /// Destroys an object that the GPU is not using. Any thread may call this on any driver.
    fn destroy(&self, object: Object<Self>);
    /// Frees what it keeps for reuse, except what the GPU is using. Any thread may call this on any driver.
    fn trim(&self) {}

    /// Translates and queues work. One thread at a time calls this. If it fails, any part of the work may have run; the
    /// core keeps its objects alive and repeats its barriers.
    fn submit(&self, submission: &Submission<'_>, objects: &Objects<Self>) -> Result<()>;
    /// Waits until `serial`, which was submitted, is complete or the time is up. Returns the last complete serial.
    /// A zero timeout only asks, and has to be quick.
    fn wait(&self, serial: u64, timeout: Duration) -> Result<u64>;
    /// Waits for all work, with or without a serial. Called before the remaining objects are destroyed.
    fn finish(&self);

    /// Makes a surface with no images yet, and chooses their format.
    fn create_surface(&self, spec: &SurfaceSpec) -> Result<(Self::Surface, TextureFormat)>;
    /// Gives a surface new images, when the GPU is done with the old. Returns their size, 0 if it is minimised.
    fn configure_surface(&self, surface: &mut Self::Surface, size: [u32; 2]) -> Result<[u32; 2]>;
    /// Takes the next image, in [`Layout::Undefined`]. `None` means that the surface has to be configured again.
    fn acquire(
        &self,
        surface: &mut Self::Surface,
        spec: &TextureSpec,
    ) -> Result<Option<Self::Texture>>;
    /// Shows the acquired image after all submitted work. False means that the surface should be configured again.
    fn present(&self, surface: &mut Self::Surface) -> Result<bool>;

    /// What the driver has compiled so far, in a form that [`Settings::pipeline_cache`] brings back.
    fn pipeline_cache(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
    /// The native handles of the device, on drivers with [`Feature::NativeInterop`](crate::Feature::NativeInterop).
    fn native_device(&self) -> Result<NativeDevice> {
        Err(no_native_handles())
    }
    /// The native handle of a buffer, with `offset` added.
    fn native_buffer(&self, _buffer: &Self::Buffer, _offset: u64) -> Result<NativeBuffer> {
        Err(no_native_handles())
    }
    /// The native handle of a texture.
    fn native_texture(&self, _texture: &Self::Texture) -> Result<NativeTexture> {
        Err(no_native_handles())
    }
}

fn no_native_handles() -> crate::Error {
    error!(Unsupported, "this backend has no native handles")
}
