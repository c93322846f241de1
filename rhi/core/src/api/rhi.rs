use super::capture_contents::write_first_contents;
use super::capturing::FrameRole;
use super::compilation::Compilation;
use super::draw_list::DrawList;
use super::frame::Frame;
use super::pass::RenderPass;
use super::recorder::Recorder;
use super::swapchain::{Swapchain, SwapchainDesc};
use super::ticket::Completion;
use crate::backend::{Backing, Window};
use crate::capture::Object;
use crate::device::Device;
use crate::pipeline::{
    ComputePipeline, ComputePipelineDesc, GraphicsPipeline, GraphicsPipelineDesc,
    RayTracingPipeline, RayTracingPipelineDesc,
};
use crate::queue::Queue;
use crate::resource::{
    Binding, Blas, BlasDesc, Buffer, HostMemory, Layouts, ResourceTable, ResourceTableDesc,
    Sampler, ShaderResourceBindings, Texture, Tlas, TlasDesc,
};
use crate::types::native::{NativeBuffer, NativeDevice, NativeTexture};
use crate::types::{
    AdapterInfo, Backend, BufferDesc, FormatSupport, FormatUses, Limits, SamplerDesc, Statistics,
    TargetLayout, TextureDesc, TextureFormat, WindowSupport, pipeline_cache,
};
use crate::types::{BufferUsage, TextureUsage};
use bytemuck::Pod;
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use rhi_shader::spirv::CooperativeMatrix;
use rhi_shader::{Feature, Features, Result, ensure};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// An open device. Clones share it, on any thread, and dropping the last one shuts it down.
#[derive(Clone)]
#[doc(alias = "QRhi")]
pub struct Rhi(Arc<Owner>);

/// Other handles hold the device or the queue but not this, so they do not keep the device open.
struct Owner {
    queue: Arc<Queue>,
    layouts: Arc<Layouts>,
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.settled_queue().shut_down();
    }
}

impl Owner {
    /// Gives the queue to a call that waits for all work.
    fn settled_queue(&self) -> &Arc<Queue> {
        if self.queue.device.suspender().is_some() {
            _ = Completion::of_all_work(&self.queue).suspend_for_test();
        }
        &self.queue
    }
}

impl Rhi {
    pub(super) fn on(queue: Arc<Queue>) -> Self {
        Self(Arc::new(Owner {
            queue,
            layouts: Arc::default(),
        }))
    }

    pub(super) fn queue(&self) -> &Arc<Queue> {
        &self.0.queue
    }

    pub(super) fn device(&self) -> &Arc<Device> {
        &self.0.queue.device
    }

    /// The backend in use.
    pub fn backend(&self) -> Backend {
        self.adapter().backend
    }

    /// The device in use.
    #[doc(alias = "driverInfo")]
    pub fn adapter(&self) -> &AdapterInfo {
        &self.device().capabilities.adapter
    }

    /// Everything optional that the device can do. Each of these is ready for use.
    pub fn features(&self) -> Features {
        self.device().capabilities.features
    }

    /// Says whether the device has this feature.
    #[doc(alias = "isFeatureSupported")]
    pub fn has(&self, feature: Feature) -> bool {
        self.features().contains(feature)
    }

    /// The device's limits.
    #[doc(alias = "resourceLimit")]
    pub fn limits(&self) -> &Limits {
        &self.device().capabilities.limits
    }

    /// What the device can do with a format. Nothing, once it is shut down.
    #[doc(alias = "isTextureFormatSupported")]
    pub fn format_support(&self, format: TextureFormat) -> FormatSupport {
        self.device().format_support(format).unwrap_or_default()
    }

    /// A format with depth and stencil that this device can draw to. No single one is on every device.
    ///
    /// It is [`Depth24Stencil8`](TextureFormat::Depth24Stencil8) where the device has that, and otherwise
    /// [`Depth32FloatStencil8`](TextureFormat::Depth32FloatStencil8).
    pub fn depth_stencil_format(&self) -> TextureFormat {
        let support = self.format_support(TextureFormat::Depth24Stencil8);
        if support.uses().contains(FormatUses::RENDER_TARGET) {
            TextureFormat::Depth24Stencil8
        } else {
            TextureFormat::Depth32FloatStencil8
        }
    }

    /// The products of cooperative matrices that shaders can have. There are none without [`Feature::CooperativeMatrices`].
    pub fn cooperative_matrices(&self) -> &[CooperativeMatrix] {
        &self.device().capabilities.cooperative_matrices
    }

    /// Counts the device's objects and memory.
    pub fn statistics(&self) -> Statistics {
        self.device().statistics()
    }

    /// What the driver has compiled so far, to save and to give to [`Options::pipeline_cache`](crate::Options::pipeline_cache)
    /// in a later run. Empty without [`Feature::PipelineCache`].
    #[doc(alias = "pipelineCacheData")]
    pub fn pipeline_cache(&self) -> Result<Vec<u8>> {
        let bytes = self
            .device()
            .call("pipeline_cache", |driver| driver.pipeline_cache())?;
        Ok(pipeline_cache::wrap(&bytes, self.adapter()))
    }

    /// Says whether the device has been lost. Every call then fails, and a new device has to be opened.
    #[doc(alias = "isDeviceLost")]
    pub fn is_lost(&self) -> bool {
        self.device().is_lost()
    }

    /// Waits for all submitted work. In a browser, submit an empty frame and await that.
    #[doc(alias = "finish")]
    pub fn wait_idle(&self) -> Result<()> {
        self.0.settled_queue().wait_idle()
    }

    /// Frees the memory that is kept for reuse.
    #[doc(alias = "releaseCachedResources")]
    pub fn release_cached_resources(&self) {
        self.queue().trim();
    }

    /// Waits for all work, completes every ticket, and destroys every native object. Handles that survive, clones
    /// of this one too, give [`ErrorKind::ShutDown`](crate::ErrorKind::ShutDown) from then on.
    ///
    /// In a browser this returns at once. No more work is taken, and the rest happens when the GPU is done.
    pub fn shutdown(&self) {
        self.0.settled_queue().shut_down();
    }
}

/// Resources and pipelines.
impl Rhi {
    /// Makes a buffer of `size` bytes, which read as zeros. Any size works, 0 too.
    pub fn new_buffer(&self, desc: impl Into<BufferDesc>, size: u64) -> Result<Buffer> {
        let desc = desc.into();
        if desc.usage.contains(BufferUsage::EXPORT) {
            return self.new_exportable_buffer(desc, size);
        }
        Buffer::create(self.device(), desc, size)
    }

    /// Makes a buffer that holds `data`.
    pub fn new_buffer_with<T: Pod>(
        &self,
        desc: impl Into<BufferDesc>,
        data: &[T],
    ) -> Result<Buffer> {
        let mut buffer = self.new_buffer(desc, size_of_val(data) as u64)?;
        if buffer.block().is_mapped() {
            buffer.initialize(bytemuck::cast_slice(data))?;
            if let Some(capture) = &self.queue().capture {
                write_first_contents(capture, &buffer, bytemuck::cast_slice(data));
            }
        } else {
            let mut frame = self.begin_setup()?;
            frame.upload_buffer(&buffer, 0, data)?;
            end_setup(frame, buffer.usage().contains(BufferUsage::EXPORT))?;
        }
        Ok(buffer)
    }

    /// Makes `len` zeroed elements of host memory for direct transfers.
    pub fn new_host_memory<T: Pod>(&self, len: usize) -> Result<HostMemory<T>> {
        HostMemory::create(self.device(), &self.queue().imports, len)
    }

    /// Makes a texture, which reads as zeros.
    pub fn new_texture(&self, desc: TextureDesc) -> Result<Texture> {
        let spec = desc.into_spec();
        if spec.usage.contains(TextureUsage::EXPORT) {
            return self.new_exportable_texture(spec);
        }
        Texture::create(self.device(), spec)
    }

    /// Makes a texture whose first level holds `data`, in tightly packed rows from the top. Any further levels
    /// are [generated](Recorder::generate_mips); where the format does not allow that, this fails.
    pub fn new_texture_with<T: Pod>(&self, desc: TextureDesc, data: &[T]) -> Result<Texture> {
        let texture = self.new_texture(desc)?;
        let mut frame = self.begin_setup()?;
        frame.upload_texture(&texture, data)?;
        frame.generate_mips(&texture)?;
        end_setup(frame, texture.usage().contains(TextureUsage::EXPORT))?;
        Ok(texture)
    }

    /// Makes a sampler.
    pub fn new_sampler(&self, desc: impl Into<SamplerDesc>) -> Result<Sampler> {
        let SamplerDesc(state) = desc.into();
        Sampler::create(self.device(), state)
    }

    /// Makes a binding set. It is checked against a pipeline's layout at its first use with that layout.
    pub fn new_shader_resource_bindings(
        &self,
        bindings: impl IntoIterator<Item = Binding>,
    ) -> Result<ShaderResourceBindings> {
        self.device().check_open()?;
        ShaderResourceBindings::new(self.device(), bindings.into_iter().collect())
    }

    /// Compiles a compute pipeline.
    pub fn new_compute_pipeline(
        &self,
        desc: impl Into<ComputePipelineDesc>,
    ) -> Result<ComputePipeline> {
        ComputePipeline::create(self.device(), &self.0.layouts, desc.into())
    }

    /// Compiles a graphics pipeline.
    pub fn new_graphics_pipeline(&self, desc: GraphicsPipelineDesc) -> Result<GraphicsPipeline> {
        GraphicsPipeline::create(self.device(), &self.0.layouts, &desc)
    }

    /// Starts to compile a compute pipeline on another thread, and returns at once. Several compile side by side.
    ///
    /// It compiles here instead on an adopted OpenGL context, and if [`max_threads`](crate::Options::max_threads) is
    /// below 2.
    pub fn new_compute_pipeline_async(
        &self,
        desc: impl Into<ComputePipelineDesc>,
    ) -> Compilation<ComputePipeline> {
        let desc = desc.into().in_background();
        self.compile_in_background(move |device, layouts| {
            ComputePipeline::create(device, layouts, desc)
        })
    }

    /// Starts to compile a graphics pipeline, [likewise](Self::new_compute_pipeline_async).
    pub fn new_graphics_pipeline_async(
        &self,
        desc: GraphicsPipelineDesc,
    ) -> Compilation<GraphicsPipeline> {
        let desc = desc.in_background();
        self.compile_in_background(move |device, layouts| {
            GraphicsPipeline::create(device, layouts, &desc)
        })
    }

    fn compile_in_background<T: Clone + Send + Sync + 'static>(
        &self,
        compile: impl FnOnce(&Arc<Device>, &Arc<Layouts>) -> Result<T> + Send + 'static,
    ) -> Compilation<T> {
        let device = self.device().clone();
        let layouts = self.0.layouts.clone();
        Compilation::start(self.device(), move || compile(&device, &layouts))
    }

    /// Asks which formats, colour spaces and present modes a window has. Ask before it has a swapchain.
    #[doc(alias = "isFormatSupported")]
    pub fn window_support(
        &self,
        window: impl HasWindowHandle + HasDisplayHandle + Send + Sync + 'static,
    ) -> Result<WindowSupport> {
        let window: Arc<dyn Window> = Arc::new(window);
        self.device()
            .call("window_support", |driver| driver.window_support(&window))
    }

    /// Makes a swapchain. On OpenGL the device has to be opened with [`Options::display`](crate::Options::display),
    /// and on WebGL 2 with [`Options::window`](crate::Options::window).
    pub fn new_swapchain(&self, desc: SwapchainDesc) -> Result<Swapchain> {
        Swapchain::create(self.queue(), desc)
    }
}

/// Submits a frame that gives a resource its contents. Others may read an exported one at once, so this waits for that.
fn end_setup(frame: Frame, is_exported: bool) -> Result<()> {
    let completion = frame.submit()?;
    if is_exported {
        completion.wait()?;
    }
    Ok(())
}

/// Tables and ray tracing.
impl Rhi {
    /// Makes a table whose slots are empty. It needs [`Feature::Bindless`].
    pub fn new_resource_table(&self, desc: ResourceTableDesc) -> Result<ResourceTable> {
        let table = ResourceTable::create(self.device(), desc)?;
        let mut frame = self.begin_setup()?;
        frame.recording().initialize_table(&table)?;
        frame.submit()?;
        Ok(table)
    }

    /// Makes a bottom-level acceleration structure, which [`Recorder::build_blas`] then builds. Like the next two, it needs
    /// [`Feature::RayQueries`] or [`Feature::RayTracing`].
    pub fn new_blas(&self, desc: impl Into<BlasDesc>) -> Result<Blas> {
        Blas::create(self.device(), &desc.into(), false)
    }

    /// Builds bottom-level structures from what has been submitted to their buffers, and compacts them, often to half the
    /// size. They never change, and need those buffers no more. This waits for the GPU once, so give it many at a time.
    pub fn new_compact_blases(
        &self,
        descs: impl IntoIterator<Item = impl Into<BlasDesc>>,
    ) -> Result<Vec<Blas>> {
        let mut frame = self.begin_setup()?;
        let mut built = Vec::new();
        for desc in descs {
            let blas = Blas::create(self.device(), &desc.into(), true)?;
            frame.build_blas(&blas)?;
            let size = frame.recording().measure_blas(&blas)?;
            built.push((blas, size));
        }
        frame.end()?;

        let mut frame = self.begin_setup()?;
        let mut compact = Vec::new();
        for (blas, size) in built {
            // SAFETY: the frame that measured it is complete.
            let size = unsafe { size.values() }?[0];
            let copy = blas.with_compacted_size(size)?;
            frame.recording().compact_blas(&blas, &copy)?;
            if let Some(capture) = &self.queue().capture {
                capture.replace(&Object::Blas(blas), &Object::Blas(copy.clone()));
            }
            compact.push(copy);
        }
        frame.submit()?;
        Ok(compact)
    }

    /// Makes a top-level acceleration structure, which [`Recorder::build_tlas`] then builds.
    pub fn new_tlas(&self, desc: impl Into<TlasDesc>) -> Result<Tlas> {
        Tlas::create(self.device(), &desc.into())
    }

    /// Compiles a ray-tracing pipeline. It needs [`Feature::RayTracing`].
    pub fn new_ray_tracing_pipeline(
        &self,
        desc: RayTracingPipelineDesc,
    ) -> Result<RayTracingPipeline> {
        RayTracingPipeline::create(self.device(), &self.0.layouts, &desc)
    }

    /// Starts to compile a ray-tracing pipeline, as [`new_compute_pipeline_async`](Self::new_compute_pipeline_async) does.
    pub fn new_ray_tracing_pipeline_async(
        &self,
        desc: RayTracingPipelineDesc,
    ) -> Compilation<RayTracingPipeline> {
        let desc = desc.in_background();
        self.compile_in_background(move |device, layouts| {
            RayTracingPipeline::create(device, layouts, &desc)
        })
    }
}

/// Recording.
impl Rhi {
    /// Begins a frame. It may [acquire](Frame::acquire) the images of any number of windows.
    #[doc(alias = "beginFrame")]
    pub fn begin_frame(&self) -> Result<Frame> {
        self.device().check_open()?;
        Ok(Frame::begin(self.queue(), FrameRole::Frame(None)))
    }

    /// Begins a frame that gives new resources their contents, and does not count among the program's.
    pub(super) fn begin_setup(&self) -> Result<Frame> {
        self.device().check_open()?;
        Ok(Frame::begin(self.queue(), FrameRole::Setup))
    }

    /// Begins a frame. This is Qt's name for one that draws to no window; it is the same as [`begin_frame`](Self::begin_frame).
    pub fn begin_offscreen_frame(&self) -> Result<Frame> {
        self.begin_frame()
    }

    /// Begins a command list, on any thread. [`Recorder::finish`] completes it.
    pub fn begin_command_list(&self) -> Result<Recorder> {
        self.device().check_open()?;
        Ok(Recorder::new(self.queue(), None))
    }

    /// Records draws to be run again and again, on any thread. `record` is given what looks like a pass on a target of
    /// this layout, and may do all but begin a query, set a viewport after the first, or run another list. A list that
    /// reads an [input](crate::ColorAttachment::input) cannot also write it.
    pub fn new_draw_list(
        &self,
        target: impl Into<TargetLayout>,
        record: impl FnOnce(&mut RenderPass<'_>) -> Result<()>,
    ) -> Result<DrawList> {
        let mut recorder = self.begin_command_list()?;
        let target = target.into();
        recorder.recording().begin_kept_draws(target.clone());
        record(&mut RenderPass(&mut recorder))?;
        let tape = recorder
            .draft
            .tape
            .take()
            .map(|tape| tape.keep(Some(target)));
        let draws = recorder.draft.recording.finish_kept_draws()?;
        Ok(DrawList(Arc::new(draws), tape))
    }

    /// Says whether [`Frame::submit`] would return without waiting for an earlier frame. In a browser it never
    /// waits, and this tells a program that it is running too far ahead.
    pub fn can_submit(&self) -> Result<bool> {
        self.queue().wait_for_room(Some(Duration::ZERO))
    }
}

/// The host's own objects.
impl Rhi {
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
        if !matches!(native, NativeBuffer::Object(_)) {
            self.check_native(matches!(native, NativeBuffer::Vulkan { .. }))?;
        }
        // SAFETY: the buffer is of this device's API, and the caller promises the rest.
        unsafe { Buffer::shared(self.device(), desc.into(), size, Backing::Borrowed(native)) }
    }

    /// Lets rhi use the host's texture or framebuffer. It never destroys that.
    ///
    /// # Safety
    /// The object has to belong to this device and be as `desc` says. It has to allow the uses in `desc` and any
    /// transfers that are recorded. No other handle may cover the same memory. It has to live until the frames that
    /// use it are complete and every clone of the handle is dropped, in views, sets, batches and lists too.
    #[doc(alias = "createFrom")]
    pub unsafe fn wrap_texture(&self, desc: TextureDesc, native: NativeTexture) -> Result<Texture> {
        if !matches!(native, NativeTexture::Object(_)) {
            self.check_native(matches!(native, NativeTexture::Vulkan { .. }))?;
        }
        // SAFETY: the texture is of this device's API, and the caller promises the rest.
        unsafe { Texture::wrap(self.device(), desc.into_spec(), native) }
    }

    fn check_native(&self, is_vulkan: bool) -> Result<()> {
        self.device()
            .require(Feature::NativeInterop, "a native object")?;
        let backend = self.backend();
        ensure!(
            is_vulkan == (backend == Backend::Vulkan),
            WrongDevice,
            "the object is not of this device's API, {backend}"
        );
        Ok(())
    }
}

impl fmt::Debug for Rhi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Rhi").field(self.adapter()).finish()
    }
}
