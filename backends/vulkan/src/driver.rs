//! The device, and its side of the contract with the core. Other modules do the work.

use crate::bindings::{Set, SetLayout};
use crate::capabilities::Properties;
use crate::convert::{Check, c_string};
use crate::features::Enabled;
use crate::memory::Memories;
use crate::open::Instance;
use crate::pipeline::Pipeline;
use crate::queue::{Commands, Guard, Queries, Queue};
use crate::resource::{Buffer, Texture};
use crate::surface::Surface;
use ash::vk::{self, Handle};
use ash::{ext, khr};
use rhi_core::backend::*;
use rhi_core::native::{NativeBuffer, NativeDevice, NativeTexture, VulkanDevice};
use rhi_core::{Result, Rhi, TextureFormat};
use std::sync::Arc;
use std::time::Duration;

/// A device of ours or of the host's.
pub(crate) struct Parts {
    pub instance: Arc<Instance>,
    pub physical: vk::PhysicalDevice,
    pub properties: Properties,
    pub device: ash::Device,
    pub enabled: Enabled,
    pub queue: vk::Queue,
    pub family: u32,
    pub guard: Option<Guard>,
}

pub(crate) struct Vulkan {
    pub device: ash::Device,
    pub physical: vk::PhysicalDevice,
    pub properties: Properties,
    pub enabled: Enabled,
    pub debug: Option<ext::debug_utils::Device>,
    pub swapchains: khr::swapchain::Device,
    pub memories: Memories,
    pub queue: Queue,
    pub cache: vk::PipelineCache,
    pub instance: Arc<Instance>,
}

impl Vulkan {
    pub fn open(parts: Parts, index: usize, settings: &Settings) -> Result<Rhi> {
        let Parts {
            instance,
            physical,
            properties,
            device,
            enabled,
            queue,
            family,
            guard,
        } = parts;
        let debug = instance
            .has(ext::debug_utils::NAME)
            .then(|| ext::debug_utils::Device::new(&instance.raw, &device));
        let capabilities = properties.capabilities(index, &enabled, family, debug.is_some());
        // From here on, dropping this frees whatever was made.
        let mut vulkan = Self {
            swapchains: khr::swapchain::Device::new(&instance.raw, &device),
            memories: Memories::new(&properties, settings),
            queue: Queue::new(queue, family, guard),
            cache: vk::PipelineCache::null(),
            device,
            physical,
            properties,
            enabled,
            debug,
            instance,
        };
        vulkan
            .memories
            .start(&vulkan.instance.raw, &vulkan.device, physical)?;
        vulkan.queue.start(&vulkan.device)?;
        let cache = vk::PipelineCacheCreateInfo::default()
            .initial_data(settings.pipeline_cache(&capabilities.adapter));
        // SAFETY: the core has checked that the data is whole and from this driver.
        vulkan.cache = unsafe { vulkan.device.create_pipeline_cache(&cache, None) }
            .check("make a pipeline cache")?;
        Ok(open(vulkan, capabilities, settings))
    }

    /// Names a new object in debuggers.
    pub fn name(&self, object: impl Handle, label: &str) {
        if let Some(debug) = self.debug.as_ref().filter(|_| !label.is_empty()) {
            let name = c_string(label);
            let info = vk::DebugUtilsObjectNameInfoEXT::default()
                .object_handle(object)
                .object_name(&name);
            // SAFETY: the object is alive, and no other thread has it yet.
            _ = unsafe { debug.set_debug_utils_object_name(&info) };
        }
    }
}

impl Drop for Vulkan {
    fn drop(&mut self) {
        self.memories.stop();
        // SAFETY: the core has waited for all work and destroyed every object.
        unsafe {
            self.queue.destroy(&self.device);
            self.device.destroy_pipeline_cache(self.cache, None);
            if self.instance.is_owned {
                self.device.destroy_device(None);
            }
        }
    }
}

// SAFETY: only coherent memory is mapped, and serials are the values of a timeline semaphore that is signalled after
// all commands.
unsafe impl Driver for Vulkan {
    type Buffer = Buffer;
    type Texture = Texture;
    type View = vk::ImageView;
    type Sampler = vk::Sampler;
    type SetLayout = Arc<SetLayout>;
    type Set = Set;
    type Pipeline = Pipeline;
    type Queries = Queries;
    type List = Commands;
    type Surface = Surface;

    fn format_support(&self, format: TextureFormat) -> Supported {
        self.query_format(format)
    }

    fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(Buffer, Option<Mapping>)> {
        self.new_buffer(spec)
    }

    fn write_buffer(&self, _: &Buffer, _: u64, _: &[u8]) -> Result<()> {
        unreachable!(
            "every Vulkan device has coherent memory for uploads, so those buffers are mapped"
        )
    }

    fn read_buffer(&self, buffer: &Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.read_incoherent(buffer, offset, bytes)
    }

    fn create_texture(
        &self,
        spec: &TextureSpec,
        borrowed: Option<NativeTexture>,
    ) -> Result<Texture> {
        borrowed.map_or_else(
            || self.new_texture(spec),
            |native| Ok(Texture::borrowed(spec, native)),
        )
    }

    fn create_view(&self, texture: &Texture, spec: &ViewSpec) -> Result<vk::ImageView> {
        self.new_view(texture, spec)
    }

    fn create_sampler(&self, state: &SamplerState) -> Result<vk::Sampler> {
        self.new_sampler(state)
    }

    fn create_set_layout(&self, entries: &[LayoutEntry]) -> Result<Arc<SetLayout>> {
        SetLayout::new(&self.device, entries).map(Arc::new)
    }

    fn create_set(
        &self,
        layout: &Arc<SetLayout>,
        resources: &[Bound],
        objects: &Objects<Self>,
    ) -> Result<Set> {
        Set::new(&self.device, layout, resources, objects)
    }

    fn create_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        layouts: &[Arc<SetLayout>],
    ) -> Result<Pipeline> {
        self.new_pipeline(spec, layouts)
    }

    fn create_queries(&self, kind: QueryKind, count: u32) -> Result<Queries> {
        self.new_queries(kind, count)
    }

    fn read_queries(&self, queries: &Queries) -> Result<Vec<u64>> {
        self.query_results(queries)
    }

    fn submit(&self, submission: &Submission<'_>, objects: &Objects<Self>) -> Result<()> {
        self.queue_work(submission, objects)
    }

    fn wait(&self, serial: u64, timeout: Duration) -> Result<u64> {
        self.queue.wait(&self.device, serial, timeout)
    }

    fn finish(&self) {
        // SAFETY: the queue is ours while `with` runs.
        _ = self
            .queue
            .with(|queue| unsafe { self.device.queue_wait_idle(queue) });
    }

    fn create_surface(&self, spec: &SurfaceSpec) -> Result<(Surface, TextureFormat)> {
        self.new_surface(spec)
    }

    fn configure_surface(&self, surface: &mut Surface, size: [u32; 2]) -> Result<[u32; 2]> {
        self.new_images(surface, size)
    }

    fn acquire(&self, surface: &mut Surface, spec: &TextureSpec) -> Result<Option<Texture>> {
        self.next_image(surface, spec)
    }

    fn present(&self, surface: &mut Surface) -> Result<bool> {
        self.show(surface)
    }

    fn create_list(&self, steps: &[Step<'_>], objects: &Objects<Self>) -> Result<Option<Commands>> {
        self.new_list(steps, objects).map(Some)
    }

    fn destroy(&self, object: Object<Self>) {
        // SAFETY: the contract; nothing uses the object any more.
        unsafe {
            match object {
                Object::Buffer(buffer) => self.destroy_buffer(buffer),
                Object::Texture(texture) => self.destroy_texture(texture),
                Object::View(view) => self.device.destroy_image_view(view, None),
                Object::Sampler(sampler) => self.device.destroy_sampler(sampler, None),
                Object::SetLayout(layout) => layout.destroy(&self.device),
                Object::Set(set) => set.recycle(),
                Object::Pipeline(pipeline) => pipeline.destroy(&self.device),
                Object::Queries(queries) => self.device.destroy_query_pool(queries.pool, None),
                Object::List(list) => self.retire_list(list),
                Object::Surface(surface) => self.destroy_surface(&mut surface.lock()),
            }
        }
    }

    fn trim(&self) {
        self.queue.trim(&self.device);
    }

    fn pipeline_cache(&self) -> Result<Vec<u8>> {
        // SAFETY: the cache is alive, and does its own locking.
        unsafe { self.device.get_pipeline_cache_data(self.cache) }.check("save its pipeline cache")
    }

    fn native_device(&self) -> Result<NativeDevice> {
        let (instance, device) = (
            self.instance.raw.handle().as_raw(),
            self.device.handle().as_raw(),
        );
        let handles = VulkanDevice::new(
            instance,
            self.physical.as_raw(),
            device,
            self.queue.raw.as_raw(),
            self.queue.family,
        );
        Ok(NativeDevice::Vulkan(handles))
    }

    fn native_buffer(&self, buffer: &Buffer, offset: u64) -> Result<NativeBuffer> {
        Ok(NativeBuffer::vulkan(buffer.raw.as_raw(), offset))
    }

    fn native_texture(&self, texture: &Texture) -> Result<NativeTexture> {
        let [entry_layout, exit_layout] = texture.host_layouts.map(vk::ImageLayout::as_raw);
        Ok(NativeTexture::vulkan(
            texture.raw.as_raw(),
            entry_layout,
            exit_layout,
        ))
    }
}
