//! The contract between the core and a backend.
//!
//! The core decides, and a backend translates. Every description and command that reaches a [`Driver`] has
//! been checked against its [`Capabilities`], and every object that they name is alive until the GPU is done
//! with it. So a driver reports only misfortune (exhausted memory, a lost device), a shader that its compiler
//! refuses, and the rare thing that it lacks and that no capability expresses.
//!
//! Read [`Driver`] first, then what it is asked to make in `spec`, `graphics` and `ray_tracing`, and what to run in `command`,
//! `transfer` and `access`. [`Interop`] and [`ModernFeatures`] hold the calls that a driver may lack.

mod access;
mod bytes;
mod command;
mod erased;
mod graphics;
mod interop;
mod modern;
mod objects;
mod ray_tracing;
mod spec;
mod ticks;
mod transfer;

// A backend finds the whole contract here. The core itself imports these from `types`.
pub use crate::types::{
    BlendState, Capabilities, Channel, Compression, CopyRules, Equation, FormatInfo, Hooks,
    MAX_SETS, NO_SWIZZLE, OtherFormats, Packing, Report, SamplerState, Settings, StencilState,
    Supported, TextureSpec, Tuning, VertexInfo, mesa_major, no_limits, settings, window_support,
};
pub use access::{Access, Barrier, Layout, ShaderAccess, ShaderUse, Transition, WorkStage};
pub use bytes::copy_bytes;
pub use command::*;
pub(crate) use erased::{AnyDriver, erase};
pub use graphics::*;
pub use interop::Interop;
pub use modern::ModernFeatures;
pub use objects::*;
pub use ray_tracing::*;
pub use spec::*;
pub use ticks::ticks_to_nanoseconds;

pub use transfer::{Aspect, BYTE_MOVE_HEADER, Band, Span, TextureBox, Transfer};
pub(crate) use transfer::{BINDING_ALIGNMENT, WORD};

use crate::types::native::NativeTexture;
use crate::types::{PresentMode, TargetLayout, TextureFormat, WindowSupport};
use rhi_shader::{Error, Result, error};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// An open device of one graphics API. Any thread may call it, unless [`Capabilities::single_threaded`] is set.
///
/// Every object and id that a method takes has to be a live one of this driver. The `unsafe` methods trust
/// their caller for that, and for what each of them states.
///
/// # Safety
/// A [`Mapping`] from [`create_buffer`](Self::create_buffer) must be coherent and stay valid until the buffer is
/// destroyed. A serial may be reported as complete only when the GPU is done with everything submitted up to it.
pub unsafe trait Driver: Sized + Send + Sync + 'static {
    /// A native buffer. The core may divide it among many of the user's.
    type Buffer: Send + Sync;
    /// A native texture.
    type Texture: Send + Sync;
    /// Part of a texture, for one kind of use.
    type View: Send + Sync;
    /// A native sampler.
    type Sampler: Send + Sync;
    /// The shape of a set of bindings.
    type SetLayout: Send + Sync + Clone;
    /// Resources that fill a layout.
    type Set: Send + Sync;
    /// A compute or graphics pipeline.
    type Pipeline: Send + Sync;
    /// Queries of one kind, each written once.
    type Queries: Send + Sync;
    /// Steps that were translated ahead of their submission.
    type List: Send + Sync;
    /// An acceleration structure.
    type Structure: Send + Sync;
    /// A window's surface, with its images.
    type Surface: Send;

    /// Says what the device can do with a format.
    fn format_support(&self, format: TextureFormat) -> Supported;

    /// Makes a buffer with any contents, and maps it if its memory allows.
    ///
    /// # Safety
    /// The size is within the limits. Imported pages and the host's buffer hold that size, and outlive the result.
    unsafe fn create_buffer(
        &self,
        spec: &BufferSpec<'_>,
    ) -> Result<(Self::Buffer, Option<Mapping>)>;

    /// Writes an unmapped buffer of [`Memory::Staging`], [`Memory::Upload`] or [`Memory::Transient`].
    ///
    /// # Safety
    /// The bytes lie inside the buffer, and neither the GPU nor another thread is using them.
    unsafe fn write_buffer(&self, buffer: &Self::Buffer, offset: u64, bytes: &[u8]) -> Result<()>;

    /// Reads an unmapped buffer of [`Memory::Readback`].
    ///
    /// # Safety
    /// The bytes lie inside the buffer, and the GPU has finished writing them.
    unsafe fn read_buffer(
        &self,
        buffer: &Self::Buffer,
        offset: u64,
        bytes: &mut [u8],
    ) -> Result<()>;

    /// Tells a driver that checks the core of each access that the CPU is about to make through a mapping.
    fn note_cpu_access(&self, _buffer: &Self::Buffer, _bytes: Range<u64>, _writes: bool) {}

    /// Makes a texture in [`Layout::Undefined`], or wraps the host's. It can always be copied to and from.
    ///
    /// # Safety
    /// `spec` is within the limits and the format's support. The host's texture matches it, and outlives the result.
    unsafe fn create_texture(
        &self,
        spec: &TextureSpec,
        borrowed: Option<NativeTexture>,
    ) -> Result<Self::Texture>;

    /// Makes a view.
    ///
    /// # Safety
    /// `spec` lies inside the texture and suits its usage. The view is destroyed before the texture.
    unsafe fn create_view(&self, texture: &Self::Texture, spec: &ViewSpec) -> Result<Self::View>;

    /// Makes a sampler.
    ///
    /// # Safety
    /// `state` is within the device's features and limits.
    unsafe fn create_sampler(&self, state: &SamplerState) -> Result<Self::Sampler>;

    /// Makes a layout in which entry `n` has binding number `n`.
    ///
    /// # Safety
    /// The entries are within the device's features and limits.
    unsafe fn create_set_layout(&self, entries: &[LayoutEntry]) -> Result<Self::SetLayout>;

    /// Makes a set.
    ///
    /// # Safety
    /// There is one resource for each element of each of the layout's entries. Each suits its entry in kind, size
    /// and alignment, and outlives the work that uses the set.
    unsafe fn create_set(
        &self,
        layout: &Self::SetLayout,
        resources: &[Bound],
        objects: &Objects<Self>,
    ) -> Result<Self::Set>;

    /// Compiles a pipeline.
    ///
    /// # Safety
    /// `spec` is within the device's features and limits, its stages agree with each other, and `layouts` were
    /// made from its sets.
    unsafe fn create_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        layouts: &[Self::SetLayout],
    ) -> Result<Self::Pipeline>;

    /// Makes queries, ready to be written.
    ///
    /// # Safety
    /// The device has this kind of query, and `count` is from 1 to [`MAX_QUERIES`].
    unsafe fn create_queries(&self, kind: QueryKind, count: u32) -> Result<Self::Queries>;

    /// Reads queries: nanoseconds, bytes, or nonzero where samples passed.
    ///
    /// # Safety
    /// The submission that wrote them is complete.
    unsafe fn read_queries(&self, queries: &Self::Queries) -> Result<Vec<u64>>;

    /// Translates steps for [`Step::List`]. With `None`, the core submits the steps themselves each time.
    ///
    /// # Safety
    /// The steps are valid as for [`submit`](Self::submit), and all that they name outlives the list.
    unsafe fn create_list(
        &self,
        _steps: &[Step<'_>],
        _usage: ListUse,
        _objects: &Objects<Self>,
    ) -> Result<Option<Self::List>> {
        Ok(None)
    }

    /// Translates draws for [`Command::RunDraws`], on a driver that [keeps draws](Capabilities::keeps_draws).
    ///
    /// # Safety
    /// The commands are valid in any pass with this layout, and set all the state that they use. All that they name
    /// outlives the list.
    unsafe fn create_draws(
        &self,
        _target: &TargetLayout,
        _commands: &[Command],
        _payload: &Payload,
        _objects: &Objects<Self>,
    ) -> Result<Self::List> {
        Err(error!(Unsupported, "this backend does not keep draws"))
    }

    /// Destroys an object. Any thread may call this on any driver.
    ///
    /// # Safety
    /// No other thread is using the object. Nor is the GPU, unless the driver never blocks.
    unsafe fn destroy(&self, object: Object<Self>);

    /// Frees what the driver keeps for reuse, except what the GPU is using. Any thread may call this on any driver.
    fn trim(&self) {}

    /// Translates and queues work, with every barrier that it holds. If this fails, any part of the work may have
    /// run; the core then keeps its objects alive and repeats its barriers.
    ///
    /// # Safety
    /// One thread at a time calls this. The steps keep the rules that their types state and the driver's
    /// [`Capabilities`], stay inside their resources, and name only objects that live until the work is complete.
    unsafe fn submit(&self, submission: &Submission<'_>, objects: &Objects<Self>) -> Result<()>;

    /// Waits until `serial` is complete or the time is up, and returns the last complete serial. A zero timeout
    /// only asks, and has to be quick.
    fn wait(&self, serial: u64, timeout: Duration) -> Result<u64>;

    /// Has `report` called with the verdict on what the last call made or submitted, on a driver that
    /// [never blocks](Capabilities::never_blocks). The core asks this after each submission with a serial, which becomes
    /// complete just before its report. Reports come in order, and outside any call of the core's.
    fn report_later(&self, _subject: Subject, _report: Box<dyn FnOnce(Result<()>)>) {}

    /// Waits for all work, with or without a serial. It returns only when the GPU is idle or lost.
    fn finish(&self);

    /// Says what a window can show.
    fn window_support(&self, window: &Arc<dyn Window>) -> Result<WindowSupport>;

    /// Makes a surface with no images yet, and chooses their format.
    fn create_surface(&self, spec: &SurfaceSpec) -> Result<(Self::Surface, TextureFormat)>;

    /// Gives a surface new images. Returns their size, which is 0 if the window is minimised.
    ///
    /// # Safety
    /// No later work names the old images, and the GPU is done with them unless the driver never blocks.
    unsafe fn configure_surface(
        &self,
        surface: &mut Self::Surface,
        size: [u32; 2],
        mode: PresentMode,
    ) -> Result<[u32; 2]>;

    /// Takes the next image, in [`Layout::Undefined`].
    ///
    /// # Safety
    /// The surface is configured, `spec` describes its images, and the last image has been presented.
    unsafe fn acquire(
        &self,
        surface: &mut Self::Surface,
        spec: &TextureSpec,
    ) -> Result<NextImage<Self::Texture>>;

    /// Shows the acquired image after all submitted work. False means that the surface should be configured again.
    ///
    /// # Safety
    /// An image is acquired, and submitted work leaves it in [`Layout::Present`].
    unsafe fn present(&self, surface: &mut Self::Surface) -> Result<bool>;

    /// Gives what the driver has compiled so far, in a form that [`Settings::pipeline_cache`] brings back.
    fn pipeline_cache(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
}

/// What a driver [reports](Driver::report_later) on.
#[derive(Clone, Copy, Debug)]
pub enum Subject {
    /// A pipeline.
    Pipeline,
    /// The work up to this serial, since the one before.
    Submission(u64),
}

fn lacks(what: &str) -> Error {
    error!(Unsupported, "this backend has no {what}")
}
