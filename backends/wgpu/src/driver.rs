//! The driver, with its errors.

use crate::bindings::{Set, SetLayout};
use crate::pipeline::Pipeline;
use crate::queue::Queries;
use crate::resource::{Buffer, QueueWrites, View};
use crate::surface::Surface;
use crate::transfer::Downsampler;
use parking_lot::Mutex;
use rhi_core::backend::*;
use rhi_core::native::NativeTexture;
use rhi_core::{Error, ErrorKind, Result, TextureFormat, bail, error};
use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(crate) struct Wgpu {
    pub instance: wgpu::Instance,
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub features: wgpu::Features,
    pub api: wgpu::Backend,
    pub cache: Option<wgpu::PipelineCache>,
    pub byte_mover: OnceLock<wgpu::ComputePipeline>,
    pub downsampler: OnceLock<Downsampler>,
    /// Why the device was lost.
    pub lost: Arc<OnceLock<String>>,
    pub completed: Arc<AtomicU64>,
    pub queue_writes: Arc<QueueWrites>,
    pub in_flight: Mutex<VecDeque<(u64, wgpu::SubmissionIndex)>>,
}

impl Wgpu {
    pub fn new(
        instance: wgpu::Instance,
        adapter: wgpu::Adapter,
        device: wgpu::Device,
        queue: wgpu::Queue,
        cache: Option<wgpu::PipelineCache>,
    ) -> Self {
        let lost = Arc::new(OnceLock::new());
        let cause = lost.clone();
        device.set_device_lost_callback(move |_, message| _ = cause.set(message));
        // Without a handler wgpu panics.
        device.on_uncaptured_error(Arc::new(|error| log::error!("wgpu: {error}")));
        let (features, (byte_mover, downsampler, completed, in_flight)) =
            (device.features(), Default::default());
        let api = adapter.get_info().backend;
        Self {
            instance,
            adapter,
            device,
            queue,
            features,
            api,
            cache,
            byte_mover,
            downsampler,
            lost,
            completed,
            queue_writes: Arc::default(),
            in_flight,
        }
    }

    /// Runs calls of wgpu, and returns any error that they raise. What wgpu refuses has the kind `refusal`.
    pub fn checked<T>(&self, refusal: ErrorKind, calls: impl FnOnce() -> T) -> Result<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes =
            [Validation, Internal, OutOfMemory].map(|filter| self.device.push_error_scope(filter));
        let value = calls();
        let errors = scopes
            .into_iter()
            .rev()
            .map(|scope| pollster::block_on(scope.pop()));
        let first = errors.fold(None, Option::or);
        self.check_alive()?;
        match first {
            None => Ok(value),
            Some(wgpu::Error::OutOfMemory { .. }) => {
                bail!(OutOfMemory, "the device is out of memory")
            }
            Some(other) => {
                let text = other.to_string();
                let causes = text
                    .split_once("Caused by:")
                    .map_or(&*text, |(_, causes)| causes);
                // The first line names a call of wgpu's, which the user never made.
                let causes = causes
                    .lines()
                    .map(str::trim)
                    .filter(|line| !line.is_empty() && !line.starts_with("In "));
                Err(Error::new(refusal, causes.collect::<Vec<_>>().join(": ")))
            }
        }
    }

    pub fn check_alive(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |cause| {
            Err(error!(DeviceLost, "the device was lost: {cause}"))
        })
    }
}

// SAFETY: it maps nothing, and a serial is complete only when wgpu says that its submission is.
unsafe impl Driver for Wgpu {
    type Buffer = Buffer;
    type Texture = wgpu::Texture;
    type View = View;
    type Sampler = wgpu::Sampler;
    type SetLayout = SetLayout;
    type Set = Set;
    type Pipeline = Pipeline;
    type Queries = Queries;
    type List = ();
    type Surface = Surface;

    fn format_support(&self, format: TextureFormat) -> Supported {
        self.support(format)
    }

    fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(Buffer, Option<Mapping>)> {
        Ok((
            self.checked(ErrorKind::Unsupported, || self.new_buffer(spec))?,
            None,
        ))
    }

    fn write_buffer(&self, buffer: &Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        self.upload(buffer, offset, bytes)
    }

    fn read_buffer(&self, buffer: &Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.read(buffer, offset, bytes)
    }

    fn create_texture(
        &self,
        spec: &TextureSpec,
        _: Option<NativeTexture>,
    ) -> Result<wgpu::Texture> {
        self.checked(ErrorKind::Unsupported, || self.new_texture(spec))
    }

    fn create_view(&self, texture: &wgpu::Texture, spec: &ViewSpec) -> Result<View> {
        self.checked(ErrorKind::Unsupported, || View::new(texture, spec))
    }

    fn create_sampler(&self, state: &SamplerState) -> Result<wgpu::Sampler> {
        self.checked(ErrorKind::Unsupported, || self.new_sampler(state))
    }

    fn create_set_layout(&self, entries: &[LayoutEntry]) -> Result<SetLayout> {
        self.checked(ErrorKind::Unsupported, || self.new_set_layout(entries))
    }

    fn create_set(
        &self,
        layout: &SetLayout,
        resources: &[Bound],
        objects: &Objects<Self>,
    ) -> Result<Set> {
        self.checked(ErrorKind::Binding, || {
            self.new_set(layout, resources, objects)
        })?
    }

    fn create_pipeline(&self, spec: &PipelineSpec<'_>, layouts: &[SetLayout]) -> Result<Pipeline> {
        self.checked(ErrorKind::Shader, || self.new_pipeline(spec, layouts))?
    }

    fn create_queries(&self, kind: QueryKind, count: u32) -> Result<Queries> {
        self.checked(ErrorKind::LimitExceeded, || self.new_queries(kind, count))
    }

    fn read_queries(&self, queries: &Queries) -> Result<Vec<u64>> {
        self.query_results(queries)
    }

    fn destroy(&self, _: Object<Self>) {}

    fn submit(&self, submission: &Submission<'_>, objects: &Objects<Self>) -> Result<()> {
        self.queue_work(submission, objects)
    }

    fn wait(&self, serial: u64, timeout: Duration) -> Result<u64> {
        self.wait_for(serial, timeout)
    }

    fn finish(&self) {
        while self
            .poll(None, Duration::from_secs(1))
            .is_ok_and(|is_idle| !is_idle)
        {}
    }

    fn create_surface(&self, spec: &SurfaceSpec) -> Result<(Surface, TextureFormat)> {
        self.new_surface(spec)
    }

    fn configure_surface(&self, surface: &mut Surface, size: [u32; 2]) -> Result<[u32; 2]> {
        self.checked(ErrorKind::SurfaceLost, || {
            surface.configure(&self.device, size)
        })
        .map(|()| size)
    }

    fn acquire(&self, surface: &mut Surface, _: &TextureSpec) -> Result<Option<wgpu::Texture>> {
        self.checked(ErrorKind::SurfaceLost, || surface.acquire())?
    }

    fn present(&self, surface: &mut Surface) -> Result<bool> {
        self.checked(ErrorKind::SurfaceLost, || surface.present(&self.queue))
    }

    fn pipeline_cache(&self) -> Result<Vec<u8>> {
        Ok(self
            .cache
            .as_ref()
            .and_then(wgpu::PipelineCache::get_data)
            .unwrap_or_default())
    }
}
