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

/// An open GPU device, which makes resources and pipelines and begins frames.
///
/// Clones share the device, on any thread, and dropping the last one shuts it down.
///
/// # Examples
/// ```
/// # use rhi::*;
/// let rhi = rhi::open()?;
/// let buffer = rhi.new_buffer_with(BufferUsage::VERTEX, &[1u32, 2, 3])?;
///
/// let shared = rhi.clone();
/// let worker = std::thread::spawn(move || {
///     let mut frame = shared.begin_frame()?;
///     let numbers = frame.read_back_buffer::<u32>(&buffer, ..)?;
///     frame.end()?;
///     numbers.wait()
/// });
/// assert_eq!(worker.join().unwrap()?, [1, 2, 3]);
/// # Ok::<(), rhi::Error>(())
/// ```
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

    /// The backend that this device runs on.
    pub fn backend(&self) -> Backend {
        self.adapter().backend
    }

    /// The name, kind and driver of this device's adapter.
    #[doc(alias = "driverInfo")]
    pub fn adapter(&self) -> &AdapterInfo {
        &self.device().capabilities.adapter
    }

    /// The optional features that the device has. Each of these is ready for use.
    pub fn features(&self) -> Features {
        self.device().capabilities.features
    }

    /// Says whether the device has an optional feature.
    #[doc(alias = "isFeatureSupported")]
    pub fn has(&self, feature: Feature) -> bool {
        self.features().contains(feature)
    }

    /// The device's limits on sizes, counts and alignments.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let too_wide = TextureDesc::new_2d(TextureFormat::R8Unorm, rhi.limits().max_texture_size + 1, 1);
    /// assert_eq!(rhi.new_texture(too_wide).unwrap_err().kind(), ErrorKind::LimitExceeded);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    #[doc(alias = "resourceLimit")]
    pub fn limits(&self) -> &Limits {
        &self.device().capabilities.limits
    }

    /// The uses and sample counts that the device supports for a texture format. There are none once it is shut down.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let format = [TextureFormat::Rgba16Float, TextureFormat::Rgba8Unorm]
    ///     .into_iter()
    ///     .find(|&format| rhi.format_support(format).allows(FormatUses::RENDER_TARGET))
    ///     .unwrap();
    /// let picture = rhi.new_texture(TextureDesc::new_2d(format, 64, 64).usage(TextureUsage::RENDER_TARGET))?;
    /// assert_eq!(picture.format(), format);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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

    /// The shapes and element types of the cooperative matrices that the device can multiply. There are none without
    /// [`Feature::CooperativeMatrices`].
    pub fn cooperative_matrices(&self) -> &[CooperativeMatrix] {
        &self.device().capabilities.cooperative_matrices
    }

    /// Counts the device's objects and memory.
    pub fn statistics(&self) -> Statistics {
        self.device().statistics()
    }

    /// Returns the driver's pipeline cache, to save and to give to
    /// [`Options::pipeline_cache`](crate::Options::pipeline_cache) in a later run. It holds what has been compiled so
    /// far, and is empty without [`Feature::PipelineCache`].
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

    /// Waits until the GPU has finished all submitted work. In a browser, submit an empty frame and await that.
    ///
    /// # Errors
    /// `WouldBlock` in a browser, if work is unfinished.
    #[doc(alias = "finish")]
    pub fn wait_idle(&self) -> Result<()> {
        self.0.settled_queue().wait_idle()
    }

    /// Frees the memory that the device keeps for reuse, such as staging buffers.
    #[doc(alias = "releaseCachedResources")]
    pub fn release_cached_resources(&self) {
        self.queue().trim();
    }

    /// Shuts the device down: waits for all work, completes every ticket, and destroys every native object. Handles
    /// that survive, clones of this one too, give [`ErrorKind::ShutDown`](crate::ErrorKind::ShutDown) from then on.
    ///
    /// In a browser this returns at once. No more work is taken, and the rest happens when the GPU is done.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let survivor = rhi.clone();
    /// rhi.shutdown();
    /// assert_eq!(survivor.begin_frame().unwrap_err().kind(), ErrorKind::ShutDown);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn shutdown(&self) {
        self.0.settled_queue().shut_down();
    }
}

/// Resources and pipelines.
impl Rhi {
    /// Makes a buffer of `size` bytes, which read as zeros. Any size works, 0 too.
    ///
    /// # Errors
    /// - `LimitExceeded` if `size` is past [`max_buffer_size`](Limits::max_buffer_size).
    /// - `MissingFeature` or `Unsupported` if the usage is `EXPORT` and the device cannot export memory.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let desc = BufferDesc::new(BufferUsage::VERTEX | BufferUsage::INDEX).label("mesh");
    /// let buffer = rhi.new_buffer(desc, 12)?;
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// let contents = frame.read_back_buffer::<u32>(&buffer, ..)?;
    /// frame.end()?;
    /// assert_eq!(contents.wait()?, [0, 0, 0]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn new_buffer(&self, desc: impl Into<BufferDesc>, size: u64) -> Result<Buffer> {
        let desc = desc.into();
        if desc.usage.contains(BufferUsage::EXPORT) {
            return self.new_exportable_buffer(desc, size);
        }
        Buffer::create(self.device(), desc, size)
    }

    /// Makes a buffer that holds `data`.
    ///
    /// # Errors
    /// The errors are those of [`new_buffer`](Self::new_buffer).
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let corners: [[f32; 2]; 3] = [[-1.0, -1.0], [1.0, -1.0], [0.0, 1.0]];
    /// let vertices = rhi.new_buffer_with(BufferUsage::VERTEX, &corners)?;
    /// assert_eq!(vertices.size(), 24);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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

    /// Allocates `len` zeroed elements of CPU memory for direct transfers to and from the GPU.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let mut samples = rhi.new_host_memory::<f32>(1024)?;
    /// samples.fill(0.5);
    /// let buffer = rhi.new_buffer(BufferUsage::STORAGE, 4096)?;
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// frame.upload_buffer(&buffer, 0, &samples)?;
    /// let last = frame.read_back_buffer::<f32>(&buffer, 4092..)?;
    /// frame.end()?;
    /// assert_eq!(last.wait()?, [0.5]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn new_host_memory<T: Pod>(&self, len: usize) -> Result<HostMemory<T>> {
        HostMemory::create(self.device(), &self.queue().imports, len)
    }

    /// Makes a texture, which reads as zeros.
    ///
    /// # Errors
    /// - `InvalidInput` if a size or count is 0, there are more mip levels than the size allows, or the settings do not
    ///   go together, such as several samples with mip levels.
    /// - `LimitExceeded` if the size or the number of layers is past the device's [limits](Self::limits).
    /// - `Unsupported` if the format [lacks](Self::format_support) a usage or the sample count, or cannot be 1D or 3D.
    /// - `MissingFeature` if such a texture is optional, as a cube array is, and the device lacks it.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let desc = TextureDesc::new_2d(TextureFormat::Rgba8Srgb, 256, 128)
    ///     .usage(TextureUsage::SAMPLED | TextureUsage::RENDER_TARGET)
    ///     .mipmapped();
    /// let texture = rhi.new_texture(desc)?;
    /// assert_eq!(texture.levels(), 9);
    /// assert_eq!(texture.level_size(1), [128, 64, 1]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn new_texture(&self, desc: TextureDesc) -> Result<Texture> {
        let spec = desc.into_spec();
        if spec.usage.contains(TextureUsage::EXPORT) {
            return self.new_exportable_texture(spec);
        }
        Texture::create(self.device(), spec)
    }

    /// Makes a texture whose first mip level holds `data`, in tightly packed rows from the top. Any further levels are
    /// [generated](Recorder::generate_mips).
    ///
    /// # Errors
    /// - `OutOfRange` if `data` is not the size of the first level.
    /// - `Unsupported` if there are further levels, and the format does not allow generating them.
    /// - Any error of [`new_texture`](Self::new_texture).
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let desc = TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2).mipmapped();
    /// let texture = rhi.new_texture_with(desc, &[0u8, 200, 200, 0])?;
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// let average = frame.read_back_texture::<u8>(texture.region().level(1))?;
    /// frame.end()?;
    /// assert_eq!(average.wait()?, [100]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn new_texture_with<T: Pod>(&self, desc: TextureDesc, data: &[T]) -> Result<Texture> {
        let texture = self.new_texture(desc)?;
        let mut frame = self.begin_setup()?;
        frame.upload_texture(&texture, data)?;
        frame.generate_mips(&texture)?;
        end_setup(frame, texture.usage().contains(TextureUsage::EXPORT))?;
        Ok(texture)
    }

    /// Makes a sampler, which says how shaders filter and address a texture.
    ///
    /// # Errors
    /// - `InvalidInput` if the LOD range or bias is invalid, or the anisotropy is 0 or comes without linear filters.
    /// - `MissingFeature` if the device lacks anisotropy, LOD bias or border colours, and the sampler uses them.
    /// - `LimitExceeded` if the anisotropy is past the device's limit.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let sampler = rhi.new_sampler(SamplerDesc::new(Filter::Nearest).address_mode(AddressMode::Repeat))?;
    /// let ramp = rhi.new_texture_with(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 1), &[0u8, 255])?;
    /// let glsl = "uniform sampler2D ramp;
    ///     buffer Output { float red; };
    ///     void main() { red = textureLod(ramp, vec2(1.75, 0.5), 0).r; }";
    /// let output = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
    /// let bindings = rhi.new_shader_resource_bindings([
    ///     Binding::sampled_texture("ramp", &ramp, &sampler),
    ///     Binding::buffer("Output", &output),
    /// ])?;
    ///
    /// let pipeline = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, glsl)?)?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.compute_pass().set_pipeline(&pipeline).set_shader_resources(&bindings).dispatch(1, 1, 1)?;
    /// let red = frame.read_back_buffer::<f32>(&output, ..)?;
    /// frame.end()?;
    /// assert_eq!(red.wait()?, [1.0]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn new_sampler(&self, desc: impl Into<SamplerDesc>) -> Result<Sampler> {
        let SamplerDesc(state) = desc.into();
        Sampler::create(self.device(), state)
    }

    /// Makes a binding set: a fixed list of the resources that shaders use, each by its number or its name. It is
    /// checked against a pipeline's layout at its first use with that layout.
    ///
    /// # Errors
    /// `OutOfRange` if a slice reaches past its buffer. A resource that does not fit the shader is reported by the draw
    /// or dispatch that uses the set.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let glsl = "layout(binding = 0) uniform Input { float x; };
    ///     layout(binding = 1) buffer Output { float y; };
    ///     void main() { y = 2 * x; }";
    /// let input = rhi.new_buffer_with(BufferUsage::UNIFORM, &[21.0f32, 0.0, 0.0, 0.0])?;
    /// let output = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
    /// let bindings = rhi.new_shader_resource_bindings([Binding::buffer(0, &input), Binding::buffer("Output", &output)])?;
    ///
    /// let pipeline = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, glsl)?)?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.compute_pass().set_pipeline(&pipeline).set_shader_resources(&bindings).dispatch(1, 1, 1)?;
    /// let y = frame.read_back_buffer::<f32>(&output, ..)?;
    /// frame.end()?;
    /// assert_eq!(y.wait()?, [42.0]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn new_shader_resource_bindings(
        &self,
        bindings: impl IntoIterator<Item = Binding>,
    ) -> Result<ShaderResourceBindings> {
        self.device().check_open()?;
        ShaderResourceBindings::new(self.device(), bindings.into_iter().collect())
    }

    /// Compiles a compute pipeline from a shader or a description.
    ///
    /// # Errors
    /// - `MissingFeature` if the device lacks [`Feature::Compute`], or a feature that the shader uses.
    /// - `InvalidInput` if the shader lacks the entry point, a constant that is set, or a way to take the workgroup
    ///   size that is set.
    /// - `Binding` if the description names a block or a buffer that the shader lacks.
    /// - `LimitExceeded` if the workgroup, its shared memory or the bindings are past the device's
    ///   [limits](Self::limits).
    /// - `Unsupported` if the backend cannot express something in the shader.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let shader = bake::glsl(Stage::Compute, "layout(local_size_x_id = 0) in; void main() {}")?;
    /// let pipeline = rhi.new_compute_pipeline(ComputePipelineDesc::new(&shader).workgroup_size(64, 1, 1))?;
    /// assert_eq!(pipeline.workgroup_size(), [64, 1, 1]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn new_compute_pipeline(
        &self,
        desc: impl Into<ComputePipelineDesc>,
    ) -> Result<ComputePipeline> {
        ComputePipeline::create(self.device(), &self.0.layouts, desc.into())
    }

    /// Compiles a graphics pipeline for render targets of one layout.
    ///
    /// # Errors
    /// - `InvalidInput` if a stage, an entry point or a constant is missing, a vertex layout is misaligned, or the
    ///   state does not suit the target, such as a depth test with no depth attachment.
    /// - `Binding` if no attribute or earlier stage feeds a shader's input, or the types of an input or an output do
    ///   not match.
    /// - `MissingFeature` if the shaders or the state use a feature that the device lacks.
    /// - `LimitExceeded` if the attachments, attributes or bindings are past the device's [limits](Self::limits).
    /// - `Unsupported` if a format cannot be drawn to, blended or multisampled as asked, or the backend cannot express
    ///   something in a shader.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let vertex = "layout(location = 0) in vec2 position; void main() { gl_Position = vec4(position, 0, 1); }";
    /// let fragment = "layout(location = 0) out vec4 color; void main() { color = vec4(1, 0, 0, 1); }";
    /// let desc = GraphicsPipelineDesc::new(&bake::glsl(Stage::Vertex, vertex)?, TextureFormat::Rgba8Unorm)
    ///     .shader(&bake::glsl(Stage::Fragment, fragment)?)
    ///     .vertex_buffer(VertexLayout::per_vertex(8).attribute(0, VertexFormat::Float32x2, 0))
    ///     .cull_mode(CullMode::Back);
    /// let pipeline = rhi.new_graphics_pipeline(desc)?;
    ///
    /// let desc = TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 1, 1).usage(TextureUsage::RENDER_TARGET);
    /// let picture = rhi.new_texture(desc)?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame
    ///     .render_pass(&RenderTarget::new().color(&picture))?
    ///     .set_pipeline(&pipeline)
    ///     .set_vertex_data(0, &[[-1.0f32, -1.0], [1.0, -1.0], [0.0, 1.0]])
    ///     .draw(0..3, 0..1)?;
    /// let pixel = frame.read_back_texture::<u8>(&picture)?;
    /// frame.end()?;
    /// assert_eq!(pixel.wait()?, [255, 0, 0, 255]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn new_graphics_pipeline(&self, desc: GraphicsPipelineDesc) -> Result<GraphicsPipeline> {
        GraphicsPipeline::create(self.device(), &self.0.layouts, &desc)
    }

    /// Starts to compile a compute pipeline on another thread, and returns at once. Several compile side by side.
    ///
    /// It compiles on the calling thread instead on an adopted OpenGL context, and if
    /// [`max_threads`](crate::Options::max_threads) is below 2.
    pub fn new_compute_pipeline_async(
        &self,
        desc: impl Into<ComputePipelineDesc>,
    ) -> Compilation<ComputePipeline> {
        let desc = desc.into().in_background();
        self.compile_in_background(move |device, layouts| {
            ComputePipeline::create(device, layouts, desc)
        })
    }

    /// Starts to compile a graphics pipeline on another thread, and returns at once. It uses threads as
    /// [`new_compute_pipeline_async`](Self::new_compute_pipeline_async) does.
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
    ///
    /// # Errors
    /// `Unsupported` if the device has no swapchains, as on an adopted OpenGL context or a host's wgpu device.
    #[doc(alias = "isFormatSupported")]
    pub fn window_support(
        &self,
        window: impl HasWindowHandle + HasDisplayHandle + Send + Sync + 'static,
    ) -> Result<WindowSupport> {
        let window: Arc<dyn Window> = Arc::new(window);
        self.device()
            .call("window_support", |driver| driver.window_support(&window))
    }

    /// Makes a swapchain, through which frames draw to a window. On OpenGL the device has to be opened with
    /// [`Options::display`](crate::Options::display), and on WebGL 2 with [`Options::window`](crate::Options::window).
    ///
    /// # Errors
    /// - `Unsupported` if the window [lacks](Self::window_support) the format, colour space or alpha mode, the device
    ///   lacks the sample count, or the device has no swapchains.
    /// - `InvalidInput` if the frame latency is not from 1 to 3, the depth format has no depth, or an OpenGL device was
    ///   opened without the window's display.
    /// - `SurfaceLost` if the driver cannot draw to the window.
    ///
    /// # Examples
    /// ```no_run
    /// # use rhi::*;
    /// # use rhi::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
    /// # fn attach(window: std::sync::Arc<impl HasWindowHandle + HasDisplayHandle + Send + Sync + 'static>) -> Result<()> {
    /// // `window` is in an `Arc`, and may come from winit, for example.
    /// let rhi = rhi::open_with(Options::new().display(window.clone()))?;
    /// let desc = SwapchainDesc::new(window, 1280, 720).srgb(true).depth_stencil(rhi.depth_stencil_format());
    /// let swapchain = rhi.new_swapchain(desc)?;
    /// assert!(swapchain.format().is_srgb());
    /// # Ok(())
    /// # }
    /// ```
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
    /// Makes a bindless table of textures or buffers, whose slots are empty. [`Recorder::update_table`] fills them.
    ///
    /// # Errors
    /// - `MissingFeature` without [`Feature::Bindless`].
    /// - `LimitExceeded` if there are more slots than the device allows.
    /// - `InvalidInput` for a table of buffer textures.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// if !rhi.has(Feature::Bindless) {
    ///     return Ok(());
    /// }
    /// let table = rhi.new_resource_table(ResourceTableDesc::textures(TextureKind::D2, 1000).label("materials"))?;
    /// assert_eq!(table.slots(), 1000);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn new_resource_table(&self, desc: ResourceTableDesc) -> Result<ResourceTable> {
        let table = ResourceTable::create(self.device(), desc)?;
        let mut frame = self.begin_setup()?;
        frame.recording().initialize_table(&table)?;
        frame.submit()?;
        Ok(table)
    }

    /// Makes a bottom-level acceleration structure, which [`Recorder::build_blas`] then builds.
    ///
    /// # Errors
    /// - `MissingFeature` unless the device has [`Feature::RayQueries`] or [`Feature::RayTracing`].
    /// - `InvalidInput` if there is no geometry, triangles are mixed with boxes, a buffer lacks the usage `GEOMETRY`,
    ///   or the data is misaligned or is no whole number of primitives.
    /// - `OutOfRange` if a slice reaches past its buffer, or holds no vertex.
    /// - `LimitExceeded` if there are more geometries or primitives than the device allows.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// let rhi = rhi::open_with(Options::new().request(Feature::RayQueries))?;
    /// if !rhi.has(Feature::RayQueries) {
    ///     return Ok(());
    /// }
    /// # let glsl = "#extension GL_EXT_ray_query : require
    /// #     layout(binding = 0) uniform accelerationStructureEXT scene;
    /// #     layout(binding = 1) buffer Hit { float t; };
    /// #     void main() {
    /// #         rayQueryEXT ray;
    /// #         rayQueryInitializeEXT(ray, scene, gl_RayFlagsOpaqueEXT, 0xFF, vec3(0), 0.0, vec3(0, 0, 1), 100.0);
    /// #         while (rayQueryProceedEXT(ray)) {}
    /// #         t = rayQueryGetIntersectionTEXT(ray, true);
    /// #     }";
    /// # let pipeline = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, &format!("#version 460\n{glsl}"))?)?;
    /// # let distance_along_z = |mut frame: Frame, scene: &Tlas| -> Result<f32> {
    /// #     let hit = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
    /// #     let bindings = rhi.new_shader_resource_bindings([Binding::tlas(0, scene), Binding::buffer(1, &hit)])?;
    /// #     frame.compute_pass().set_pipeline(&pipeline).set_shader_resources(&bindings).dispatch(1, 1, 1)?;
    /// #     let distance = frame.read_back_buffer::<f32>(&hit, ..)?;
    /// #     frame.end()?;
    /// #     Ok(distance.wait()?[0].round())
    /// # };
    /// let corners = [[-1.0f32, -1.0, 5.0], [1.0, -1.0, 5.0], [0.0, 1.0, 5.0]];
    /// let vertices = rhi.new_buffer_with(BufferUsage::GEOMETRY, &corners)?;
    /// let triangle = rhi.new_blas(BlasGeometry::triangles(&vertices, 12))?;
    /// let scene = rhi.new_tlas(1)?;
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// frame.build_blas(&triangle)?;
    /// frame.build_tlas(&scene, &[TlasInstance::new(&triangle)])?;
    /// // This helper dispatches a ray query from the origin, and ends the frame.
    /// assert_eq!(distance_along_z(frame, &scene)?, 5.0);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn new_blas(&self, desc: impl Into<BlasDesc>) -> Result<Blas> {
        Blas::create(self.device(), &desc.into(), false)
    }

    /// Builds bottom-level acceleration structures from what has been submitted to their buffers, and compacts them,
    /// often to half the size. They never change, and need those buffers no more. This waits for the GPU once, so give
    /// it many at a time.
    ///
    /// # Errors
    /// The errors are those of [`new_blas`](Self::new_blas).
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
    ///
    /// # Errors
    /// - `MissingFeature` unless the device has [`Feature::RayQueries`] or [`Feature::RayTracing`].
    /// - `LimitExceeded` if it is for more instances than the device allows.
    pub fn new_tlas(&self, desc: impl Into<TlasDesc>) -> Result<Tlas> {
        Tlas::create(self.device(), &desc.into())
    }

    /// Compiles a ray-tracing pipeline. [`RayTracingPass`](crate::RayTracingPass) has an example.
    ///
    /// # Errors
    /// - `MissingFeature` without [`Feature::RayTracing`], or a feature that a shader uses.
    /// - `InvalidInput` if a record's shader has no entry point for its role, or `max_recursion` is too low for the
    ///   shaders.
    /// - `Binding` if a record has less data than its shaders read.
    /// - `LimitExceeded` if `max_recursion`, a record's data or the bindings are past the device's
    ///   [limits](Self::limits).
    pub fn new_ray_tracing_pipeline(
        &self,
        desc: RayTracingPipelineDesc,
    ) -> Result<RayTracingPipeline> {
        RayTracingPipeline::create(self.device(), &self.0.layouts, &desc)
    }

    /// Starts to compile a ray-tracing pipeline on another thread, and returns at once. It uses threads as
    /// [`new_compute_pipeline_async`](Self::new_compute_pipeline_async) does.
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
    /// Begins a frame, which records work for the GPU until it is submitted. It may [acquire](Frame::acquire) the
    /// images of any number of windows.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let buffer = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
    /// let mut first = rhi.begin_frame()?;
    /// let mut second = rhi.begin_frame()?;
    /// let value = first.read_back_buffer::<u32>(&buffer, ..)?;
    /// second.fill_buffer(&buffer, 7)?;
    ///
    /// // Frames take effect in the order submitted, not in the order begun.
    /// second.submit()?;
    /// first.submit()?;
    /// assert_eq!(value.wait()?, [7]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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

    /// Begins a frame, under Qt's name for one that draws to no window. It is the same as
    /// [`begin_frame`](Self::begin_frame).
    pub fn begin_offscreen_frame(&self) -> Result<Frame> {
        self.begin_frame()
    }

    /// Begins a command list, on any thread. [`Recorder::finish`] completes it.
    pub fn begin_command_list(&self) -> Result<Recorder> {
        self.device().check_open()?;
        Ok(Recorder::new(self.queue(), None))
    }

    /// Records a list of draws, on any thread, for render passes to run many times. `record` is given what looks like a
    /// pass on a target of this layout, and may do all but begin a query, set a viewport after the first, or run
    /// another list. A list that reads an [input](crate::ColorAttachment::input) cannot also write it.
    ///
    /// # Errors
    /// Any error that `record` returns is passed on. Inside it, the calls that a list cannot hold give `InvalidInput`.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// # let vertex = bake::glsl(Stage::Vertex, "layout(location = 0) in vec2 p; void main() { gl_Position = vec4(p, 0, 1); }")?;
    /// # let fragment = bake::glsl(Stage::Fragment, "layout(location = 0) out vec4 color; void main() { color = vec4(1); }")?;
    /// # let positions = VertexLayout::per_vertex(8).attribute(0, VertexFormat::Float32x2, 0);
    /// # let desc = GraphicsPipelineDesc::new(&vertex, TextureFormat::R8Unorm).shader(&fragment).vertex_buffer(positions);
    /// # let white_pipeline = rhi.new_graphics_pipeline(desc)?;
    /// # let picture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2).usage(TextureUsage::RENDER_TARGET))?;
    /// # let target = RenderTarget::new().color(&picture);
    /// # let covering_triangle = rhi.new_buffer_with(BufferUsage::VERTEX, &[[-1.0f32, -1.0], [3.0, -1.0], [-1.0, 3.0]])?;
    /// let list = rhi.new_draw_list(&target, |pass| {
    ///     pass.set_pipeline(&white_pipeline).set_vertex_buffer(0, &covering_triangle).draw(0..3, 0..1)
    /// })?;
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// frame.render_pass(&target)?.run(&list)?;
    /// let pixels = frame.read_back_texture::<u8>(&picture)?;
    /// frame.end()?;
    /// assert_eq!(pixels.wait()?, [255; 4]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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
    /// Returns the native Vulkan or OpenGL objects behind the device.
    #[doc(alias = "nativeHandles")]
    pub fn native(&self) -> Result<NativeDevice> {
        self.device().while_open(|driver| driver.native_device())
    }

    /// Wraps `size` bytes of the host's native buffer, so that rhi can use them. rhi never destroys that buffer.
    ///
    /// # Errors
    /// - `MissingFeature` without [`Feature::NativeInterop`].
    /// - `WrongDevice` if the buffer is of another API than the device.
    /// - `InvalidInput` for the usage `EXPORT`, and `Unsupported` for the usage `TABLE`.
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

    /// Wraps the host's native texture or framebuffer, so that rhi can use it. rhi never destroys that object.
    ///
    /// # Errors
    /// - `MissingFeature` without [`Feature::NativeInterop`].
    /// - `WrongDevice` if the object is of another API than the device.
    /// - `InvalidInput` for the usage `EXPORT`, and `Unsupported` for the usage `TABLE`.
    /// - Any error that [`new_texture`](Self::new_texture) gives for `desc`.
    ///
    /// # Safety
    /// The object has to belong to this device and be as `desc` says. It has to allow the uses in `desc` and any
    /// transfers that are recorded. No other handle may cover the same memory. It has to live until the frames that
    /// use it are complete and every clone of the handle is dropped, in views, sets, batches and lists too.
    #[doc(alias = "createFrom")]
    pub unsafe fn wrap_texture(&self, desc: TextureDesc, native: NativeTexture) -> Result<Texture> {
        if !matches!(native, NativeTexture::Object { .. }) {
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
