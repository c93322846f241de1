//! The implementation of the core's [`Driver`] contract, and the translation of wgpu's errors.

use crate::bindings::{Set, SetLayout};
#[cfg(target_family = "wasm")]
use crate::browser::{Browser, Surface};
use crate::commands::Encoded;
use crate::mapping::QueueWrites;
use crate::pipeline::Pipeline;
use crate::query::Queries;
use crate::queue::InFlight;
use crate::resource::{Buffer, View};
#[cfg(not(target_family = "wasm"))]
use crate::surface::Surface;
use crate::transfer::Downsampler;
use crate::workarounds::Workarounds;
use parking_lot::Mutex;
use rhi_core::backend::{
    Bound, BufferSpec, Driver, Interop, LayoutEntry, ListUse, Mapping, ModernFeatures, NextImage,
    Object, Objects, PipelineSpec, QueryKind, SamplerState, Step, Submission, Supported,
    SurfaceSpec, TextureSpec, ViewSpec, Window,
};
use rhi_core::native::NativeTexture;
use rhi_core::{Error, ErrorKind, Result, TextureFormat, bail};
use rhi_core::{PresentMode, WindowSupport};
use rhi_translate::refused_by_driver;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// An open wgpu device. The fields in an `Arc` are shared with callbacks that wgpu holds.
pub(crate) struct Wgpu {
    /// It is `None` for the host's device.
    pub instance: Option<wgpu::Instance>,
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub api: wgpu::Backend,
    /// The features that the device was opened with.
    pub features: wgpu::Features,
    /// Whether it has push constants of its own.
    pub has_immediates: bool,
    pub workarounds: Workarounds,
    pub pipeline_cache: Option<wgpu::PipelineCache>,
    /// The pipeline that does nothing, which is compiled on first use.
    pub idler: OnceLock<wgpu::ComputePipeline>,
    /// Each live set of timestamps holds a clone of this.
    pub timestamp_sets: Arc<()>,
    /// The pipeline for copies that are not aligned to words, which is compiled on first use.
    pub byte_mover: OnceLock<wgpu::ComputePipeline>,
    /// The objects that generate mip levels, which are made on first use.
    pub downsampler: OnceLock<Downsampler>,
    /// The reason that the device was lost, once it has been.
    pub loss_reason: Arc<OnceLock<String>>,
    /// The last serial that is known to be complete.
    pub completed_serial: Arc<AtomicU64>,
    /// The submissions with a serial that may still be running, oldest first.
    pub in_flight: Mutex<VecDeque<InFlight>>,
    pub queue_writes: Arc<QueueWrites>,
    /// What the last pass with no attachments was given instead.
    pub idle_attachment: Mutex<Option<wgpu::TextureView>>,
    /// The layout of the group that stands in for push constants, which is made on first use.
    pub push_layout: OnceLock<wgpu::BindGroupLayout>,
    #[cfg(target_family = "wasm")]
    pub browser: Browser,
}

impl Wgpu {
    pub fn new(
        instance: Option<wgpu::Instance>,
        adapter: wgpu::Adapter,
        device: wgpu::Device,
        queue: wgpu::Queue,
        pipeline_cache: Option<wgpu::PipelineCache>,
        workarounds: Workarounds,
    ) -> Self {
        Self {
            api: adapter.get_info().backend,
            features: device.features(),
            has_immediates: crate::push_constants::has_immediates(&device),
            instance,
            adapter,
            device,
            queue,
            workarounds,
            pipeline_cache,
            idler: OnceLock::new(),
            timestamp_sets: Arc::default(),
            byte_mover: OnceLock::new(),
            downsampler: OnceLock::new(),
            loss_reason: Arc::default(),
            completed_serial: Arc::default(),
            in_flight: Mutex::default(),
            queue_writes: Arc::default(),
            idle_attachment: Mutex::default(),
            push_layout: OnceLock::new(),
            #[cfg(target_family = "wasm")]
            browser: Browser::default(),
        }
    }

    /// Takes the callbacks of a device that is rhi's own.
    pub fn listen_for_errors(&self) {
        let loss_reason = Arc::clone(&self.loss_reason);
        self.device.set_device_lost_callback(move |_, message| {
            loss_reason.get_or_init(|| message);
        });
        // Without a handler, wgpu panics on an error that no scope catches.
        self.device
            .on_uncaptured_error(Arc::new(|error| log::error!("wgpu: {error}")));
    }

    /// Runs `calls`, and turns any error that wgpu raises during them into a `Result`.
    ///
    /// wgpu's functions return no errors. They hand back an invalid object, and report the error to the innermost
    /// error scope that the calling thread has open for its class. A lost device and exhausted memory have their own
    /// kinds of error, and take precedence because they cause further errors. Any other has the kind `refusal_kind`.
    pub fn checked<T>(&self, refusal_kind: ErrorKind, calls: impl FnOnce() -> T) -> Result<T> {
        // In a browser, wgpu panics on what a lost context gives it.
        #[cfg(target_family = "wasm")]
        self.check_alive()?;
        let validation_scope = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        let internal_scope = self.device.push_error_scope(wgpu::ErrorFilter::Internal);
        let memory_scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let value = calls();
        let verdict = judge(
            refusal_kind,
            memory_scope.pop(),
            internal_scope.pop(),
            validation_scope.pop(),
        );
        #[cfg(not(target_family = "wasm"))]
        let outcome = pollster::block_on(verdict);
        #[cfg(target_family = "wasm")]
        let outcome = self.browser.judge_now_or_later(refusal_kind, verdict);
        self.check_alive()?;
        outcome.map(|()| value)
    }

    /// Fails if the device has been lost.
    pub fn check_alive(&self) -> Result<()> {
        #[cfg(target_family = "wasm")]
        self.browser.check_context()?;
        // The callback that tells of a loss is the host's, on its own device.
        if self.instance.is_none()
            && self
                .device
                .as_core()
                .is_some_and(|device| !device.is_valid())
        {
            self.loss_reason
                .get_or_init(|| "the host has lost or destroyed it".into());
        }
        if let Some(reason) = self.loss_reason.get() {
            bail!(DeviceLost, "the device was lost: {reason}");
        }
        Ok(())
    }
}

/// Gives the error of highest precedence among those of three scopes.
async fn judge(
    refusal_kind: ErrorKind,
    memory: impl Future<Output = Option<wgpu::Error>>,
    internal: impl Future<Output = Option<wgpu::Error>>,
    validation: impl Future<Output = Option<wgpu::Error>>,
) -> Result<()> {
    if memory.await.is_some() {
        bail!(OutOfMemory, "the device is out of memory");
    }
    match internal.await.or(validation.await) {
        Some(error) => Err(Error::new(refusal_kind, describe_causes(&error))),
        None => Ok(()),
    }
}

/// Puts the causes of one of wgpu's errors on a single line.
fn describe_causes(error: &wgpu::Error) -> String {
    let text = error.to_string();
    let causes = match text.split_once("Caused by:") {
        Some((_, causes)) => causes,
        None => &text,
    };
    // Most lines that start with "In " name a call of wgpu's, which the user never made.
    let lines: Vec<&str> = causes
        .lines()
        .map(str::trim)
        .filter(|line| {
            !line.is_empty() && (!line.starts_with("In ") || line.starts_with("In the "))
        })
        .collect();
    lines.join(": ")
}

// SAFETY: this driver returns no `Mapping`, and a serial is complete only when wgpu says that its submission is.
unsafe impl Driver for Wgpu {
    type Buffer = Buffer;
    type Texture = wgpu::Texture;
    type View = View;
    type Sampler = wgpu::Sampler;
    type SetLayout = SetLayout;
    type Set = Set;
    type Pipeline = Pipeline;
    type Queries = Queries;
    /// Submitting takes the command buffer out.
    type List = Mutex<Option<Encoded>>;
    type Structure = ();
    type Surface = Surface;

    fn format_support(&self, format: TextureFormat) -> Supported {
        self.query_format_support(format)
    }

    unsafe fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(Buffer, Option<Mapping>)> {
        #[cfg(not(target_family = "wasm"))]
        if let rhi_core::backend::Backing::Borrowed(rhi_core::native::NativeBuffer::Object(
            address,
        )) = spec.backing
        {
            // SAFETY: only `adopt::wrap_buffer` gives such an address.
            return Ok((unsafe { self.borrow_buffer(address) }?, None));
        }
        let buffer = self.checked(ErrorKind::Unsupported, || self.new_buffer(spec))?;
        Ok((buffer, None))
    }

    unsafe fn write_buffer(&self, buffer: &Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        self.upload(buffer, offset, bytes)
    }

    unsafe fn read_buffer(&self, buffer: &Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.read(buffer, offset, bytes)
    }

    unsafe fn create_texture(
        &self,
        spec: &TextureSpec,
        #[cfg_attr(target_family = "wasm", expect(unused_variables))] borrowed: Option<
            NativeTexture,
        >,
    ) -> Result<wgpu::Texture> {
        #[cfg(not(target_family = "wasm"))]
        if let Some(NativeTexture::Object { address, .. }) = borrowed {
            // SAFETY: only `adopt::wrap_texture` gives such an address.
            return unsafe { self.borrow_texture(address) };
        }
        let make = || self.checked(ErrorKind::Unsupported, || self.new_texture(spec));
        #[cfg(target_family = "wasm")]
        let make = || self.complete_texture(crate::browser::texel_count(spec), make);
        make()
    }

    unsafe fn create_view(&self, texture: &wgpu::Texture, spec: &ViewSpec) -> Result<View> {
        self.checked(ErrorKind::Unsupported, || View::new(texture, spec))
    }

    unsafe fn create_sampler(&self, state: &SamplerState) -> Result<wgpu::Sampler> {
        self.checked(ErrorKind::Unsupported, || self.new_sampler(state))
    }

    unsafe fn create_set_layout(&self, entries: &[LayoutEntry]) -> Result<SetLayout> {
        self.checked(ErrorKind::Unsupported, || self.new_set_layout(entries))
    }

    unsafe fn create_set(
        &self,
        layout: &SetLayout,
        resources: &[Bound],
        objects: &Objects<Self>,
    ) -> Result<Set> {
        self.checked(ErrorKind::Binding, || {
            self.new_set(layout, resources, objects)
        })?
    }

    unsafe fn create_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        layouts: &[SetLayout],
    ) -> Result<Pipeline> {
        // wgpu runs naga's writers, which panic on some valid modules.
        let create = AssertUnwindSafe(|| self.new_pipeline(spec, layouts));
        match self.checked(ErrorKind::Shader, || catch_unwind(create)) {
            Ok(Ok(pipeline)) => pipeline,
            Ok(Err(_)) => Err(refused_by_driver(
                "wgpu fails on its shaders",
                "it panicked",
            )),
            Err(error) if error.kind() == ErrorKind::Shader => {
                let message = error.to_string();
                // wgpu names the stages at a length that would leave no room for the cause.
                let cause = message
                    .split_once("} shader: ")
                    .map_or(&*message, |(_, cause)| cause);
                let refusal = refused_by_driver("wgpu does not take its shaders", cause);
                Err(Error::new(ErrorKind::Shader, refusal.to_string()))
            }
            Err(error) => Err(error),
        }
    }

    unsafe fn create_queries(&self, kind: QueryKind, count: u32) -> Result<Queries> {
        self.checked(ErrorKind::LimitExceeded, || self.new_queries(kind, count))?
    }

    unsafe fn read_queries(&self, queries: &Queries) -> Result<Vec<u64>> {
        self.query_results(queries)
    }

    unsafe fn create_list(
        &self,
        steps: &[Step<'_>],
        usage: ListUse,
        objects: &Objects<Self>,
    ) -> Result<Option<Self::List>> {
        // wgpu runs a command buffer only once.
        if usage == ListUse::Repeated {
            return Ok(None);
        }
        let commands = self.checked(ErrorKind::Driver, || self.encode(steps, objects))?;
        Ok(Some(Mutex::new(Some(commands))))
    }

    unsafe fn destroy(&self, object: Object<Self>) {
        #[cfg(target_family = "wasm")]
        self.browser.free_at_once(&object);
        // wgpu frees an object when its last handle goes.
        drop(object);
    }

    unsafe fn submit(&self, submission: &Submission<'_>, objects: &Objects<Self>) -> Result<()> {
        self.encode_and_submit(submission, objects)
    }

    fn wait(&self, serial: u64, timeout: Duration) -> Result<u64> {
        self.wait_for_serial(serial, timeout)
    }

    #[cfg(target_family = "wasm")]
    fn report_later(
        &self,
        subject: rhi_core::backend::Subject,
        report: Box<dyn FnOnce(Result<()>)>,
    ) {
        self.schedule_report(subject, report);
    }

    fn finish(&self) {
        // A browser cannot wait, and keeps what the GPU is using by itself.
        if cfg!(target_family = "wasm") {
            return;
        }
        // An error means that the device is lost, which leaves nothing to wait for.
        while let Ok(false) = self.poll(None, Duration::from_secs(1)) {}
    }

    fn trim(&self) {
        self.idle_attachment.lock().take();
    }

    fn window_support(&self, window: &Arc<dyn Window>) -> Result<WindowSupport> {
        self.query_window(window)
    }

    fn create_surface(&self, spec: &SurfaceSpec) -> Result<(Surface, TextureFormat)> {
        self.new_surface(spec)
    }

    unsafe fn configure_surface(
        &self,
        surface: &mut Surface,
        size: [u32; 2],
        mode: PresentMode,
    ) -> Result<[u32; 2]> {
        self.checked(ErrorKind::SurfaceLost, || {
            surface.configure(self, size, mode)
        })
    }

    unsafe fn acquire(
        &self,
        surface: &mut Surface,
        _spec: &TextureSpec,
    ) -> Result<NextImage<wgpu::Texture>> {
        self.checked(ErrorKind::SurfaceLost, || surface.acquire())?
    }

    unsafe fn present(&self, surface: &mut Surface) -> Result<bool> {
        self.checked(ErrorKind::SurfaceLost, || surface.present(self))
    }

    fn pipeline_cache(&self) -> Result<Vec<u8>> {
        let Some(cache) = &self.pipeline_cache else {
            return Ok(Vec::new());
        };
        Ok(cache.get_data().unwrap_or_default())
    }
}

impl ModernFeatures for Wgpu {}

impl Interop for Wgpu {}
