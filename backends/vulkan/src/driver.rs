//! Holds an open device, and implements the core's [`Driver`] by calling the other modules.

use crate::barrier::known_accesses;
use crate::bindings::{Set, SetLayout};
use crate::capabilities::Properties;
use crate::command_buffer::CommandBuffer;
use crate::commands::Encoder;
use crate::convert::{Context, c_string};
use crate::external::{Sharing, shares_semaphores};
use crate::features::DeviceFeatures;
use crate::heap::Heap;
use crate::instance::Instance;
use crate::memory::MemoryAllocator;
use crate::modern::cooperative_matrices;
use crate::pipeline::Pipeline;
use crate::query::QueryPool;
use crate::queue::{Queue, QueueGuard};
use crate::resource::{Buffer, Texture, View};
use crate::surface::Surface;
use crate::workarounds::Workarounds;
use ash::vk::{self, Handle};
use ash::{ext, khr};
use parking_lot::Mutex;
use rhi_core::backend::{
    Access, Bound, BufferSpec, Command, Driver, Interop, LayoutEntry, ListUse, Mapping,
    ModernFeatures, NextImage, Object, Objects, Payload, PipelineSpec, QueryKind, SamplerState,
    Settings, Step, StructureInput, StructureSizes, StructureSpec, Submission, Supported,
    SurfaceSpec, TextureSpec, ViewSpec, Window,
};
use rhi_core::native::{
    ExternalHandle, ExternalMemory, NativeBuffer, NativeCommands, NativeDevice, NativeSemaphore,
    NativeTexture, SemaphoreKind, VulkanDevice,
};
use rhi_core::{Feature, Result, Rhi, TextureFormat, TextureUsage};
use rhi_core::{PresentMode, TargetLayout, WindowSupport};
use std::sync::Arc;
use std::time::Duration;

/// A device that rhi has just created or adopted, with the facts needed to start working on it.
pub(crate) struct NewDevice {
    pub instance: Arc<Instance>,
    pub physical_device: vk::PhysicalDevice,
    pub adapter_index: usize,
    pub properties: Properties,
    pub device: ash::Device,
    /// The features that are enabled on the device and that rhi uses.
    pub features: DeviceFeatures,
    pub queue: vk::Queue,
    pub queue_family: u32,
    pub queue_guard: Option<QueueGuard>,
}

/// An open Vulkan device.
pub(crate) struct Vulkan {
    pub device: ash::Device,
    pub physical_device: vk::PhysicalDevice,
    pub properties: Properties,
    /// The features that are enabled on the device and that rhi uses.
    pub features: DeviceFeatures,
    pub workarounds: Workarounds,
    pub known_accesses: Access,
    /// The functions for labels, if the instance has `VK_EXT_debug_utils`.
    pub debug_utils: Option<ext::debug_utils::Device>,
    /// The functions for swapchains, which work only if the device has `VK_KHR_swapchain`.
    pub khr_swapchain: khr::swapchain::Device,
    /// These three likewise work only with their extensions.
    pub ext_mesh: ext::mesh_shader::Device,
    pub khr_structures: khr::acceleration_structure::Device,
    pub khr_ray_tracing: khr::ray_tracing_pipeline::Device,
    /// It is made when it is first needed.
    pub heap: Mutex<Option<Heap>>,
    /// Those that are left at the end go with the device.
    pub shared_semaphores: Mutex<Vec<vk::Semaphore>>,
    pub allocator: MemoryAllocator,
    pub queue: Queue,
    pub pipeline_cache: vk::PipelineCache,
    pub instance: Arc<Instance>,
}

impl Vulkan {
    /// Creates the objects that last as long as the device, and hands the driver to the core.
    pub fn open(new: NewDevice, settings: &Settings) -> Result<Rhi> {
        let has_debug_utils = new.instance.has_extension(ext::debug_utils::NAME);
        // SAFETY: the device was made on this physical device, with these features.
        let matrices =
            unsafe { cooperative_matrices(&new.instance, new.physical_device, &new.features) };
        let mut capabilities = new.properties.capabilities(
            new.adapter_index,
            &new.features,
            new.queue_family,
            has_debug_utils,
            matrices,
        );

        let has_extension = new.features.has_extension(khr::external_semaphore_fd::NAME);
        let instance = &new.instance.raw;
        let has_semaphores = cfg!(unix)
            && has_extension
            // SAFETY: the physical device belongs to the instance.
            && unsafe { shares_semaphores(instance, new.physical_device, SemaphoreKind::Binary) };
        if has_semaphores {
            capabilities.features = capabilities
                .features
                .iter()
                .chain([Feature::ExternalSemaphores])
                .collect();
        }

        // The steps that can fail come after this, so that dropping it frees what they created.
        let mut vulkan = Self {
            debug_utils: has_debug_utils
                .then(|| ext::debug_utils::Device::new(&new.instance.raw, &new.device)),
            khr_swapchain: khr::swapchain::Device::new(&new.instance.raw, &new.device),
            ext_mesh: ext::mesh_shader::Device::new(&new.instance.raw, &new.device),
            khr_structures: khr::acceleration_structure::Device::new(
                &new.instance.raw,
                &new.device,
            ),
            khr_ray_tracing: khr::ray_tracing_pipeline::Device::new(&new.instance.raw, &new.device),
            heap: Mutex::default(),
            shared_semaphores: Mutex::default(),
            allocator: MemoryAllocator::new(&new.properties.memory, settings),
            queue: Queue::new(new.queue, new.queue_family, new.queue_guard),
            workarounds: Workarounds::for_driver(&new.properties, settings),
            known_accesses: known_accesses(&new.features),
            pipeline_cache: vk::PipelineCache::null(),
            device: new.device,
            physical_device: new.physical_device,
            properties: new.properties,
            features: new.features,
            instance: new.instance,
        };
        vulkan.allocator.start(
            &vulkan.instance.raw,
            &vulkan.device,
            vulkan.physical_device,
            vulkan.features.has_addresses(),
        )?;
        vulkan.queue.timeline.start(&vulkan.device)?;

        let saved_cache = settings.pipeline_cache(&capabilities.adapter);
        let info = vk::PipelineCacheCreateInfo::default().initial_data(saved_cache);
        // SAFETY: the core has checked that the data is complete and comes from this driver.
        let cache = unsafe { vulkan.device.create_pipeline_cache(&info, None) };
        vulkan.pipeline_cache = cache.context("make a pipeline cache")?;

        Ok(rhi_core::open(vulkan, capabilities, settings))
    }

    /// Names an object in debuggers, unless the label is empty.
    ///
    /// # Safety
    /// The object must be a live object of this device that no other thread is using.
    pub unsafe fn set_object_name(&self, object: impl Handle, label: &str) {
        let Some(debug_utils) = &self.debug_utils else {
            return;
        };
        if label.is_empty() {
            return;
        }
        let name = c_string(label);
        let info = vk::DebugUtilsObjectNameInfoEXT::default()
            .object_handle(object)
            .object_name(&name);
        // SAFETY: the object is alive, and only this thread is using it.
        _ = unsafe { debug_utils.set_debug_utils_object_name(&info) };
    }
}

impl Drop for Vulkan {
    fn drop(&mut self) {
        self.allocator.stop();
        // SAFETY: the core has waited for all work and destroyed every object.
        unsafe {
            self.queue.destroy(&self.device);
            for &semaphore in self.shared_semaphores.get_mut().iter() {
                self.device.destroy_semaphore(semaphore, None);
            }
            if let Some(heap) = self.heap.get_mut() {
                heap.destroy(&self.device);
            }
            self.device
                .destroy_pipeline_cache(self.pipeline_cache, None);
            if self.instance.is_owned {
                self.device.destroy_device(None);
            }
        }
    }
}

// SAFETY: only coherent memory is mapped, and it stays mapped until its buffer is destroyed.
// Serials are the values of a timeline semaphore that is signalled after all earlier commands.
unsafe impl Driver for Vulkan {
    type Buffer = Buffer;
    type Texture = Texture;
    type View = View;
    type Sampler = vk::Sampler;
    type SetLayout = Arc<SetLayout>;
    type Set = Set;
    type Pipeline = Pipeline;
    type Queries = QueryPool;
    type List = CommandBuffer;
    type Structure = vk::AccelerationStructureKHR;
    type Surface = Surface;

    fn format_support(&self, format: TextureFormat) -> Supported {
        self.query_format(format)
    }

    unsafe fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(Buffer, Option<Mapping>)> {
        // SAFETY: the core has checked the size, and keeps pages alive for as long as their buffer.
        unsafe { self.new_buffer(spec) }
    }

    unsafe fn write_buffer(&self, _buffer: &Buffer, _offset: u64, _bytes: &[u8]) -> Result<()> {
        unreachable!(
            "every Vulkan device has coherent memory for uploads, so those buffers are mapped"
        )
    }

    unsafe fn read_buffer(&self, buffer: &Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: the core reads within a readback buffer, once the GPU has finished writing.
        unsafe { self.read_incoherent(&buffer.memory, offset, bytes) }
    }

    unsafe fn create_texture(
        &self,
        spec: &TextureSpec,
        borrowed: Option<NativeTexture>,
    ) -> Result<Texture> {
        match borrowed {
            Some(native) => Ok(Texture::from_host(spec, native)),
            // SAFETY: the core has checked the texture against the limits and its format's uses.
            None => unsafe {
                self.new_texture(
                    spec,
                    spec.usage
                        .contains(TextureUsage::EXPORT)
                        .then_some(Sharing::Export),
                )
            },
        }
    }

    unsafe fn create_view(&self, texture: &Texture, spec: &ViewSpec) -> Result<View> {
        // SAFETY: the core has checked the view against its texture, which it keeps alive.
        unsafe { self.new_view(texture, spec) }
    }

    unsafe fn create_sampler(&self, state: &SamplerState) -> Result<vk::Sampler> {
        // SAFETY: the core has checked the state against the device's features and limits.
        unsafe { self.new_sampler(state) }
    }

    unsafe fn create_set_layout(&self, entries: &[LayoutEntry]) -> Result<Arc<SetLayout>> {
        // SAFETY: the core has checked the entries against the device's limits.
        let layout = unsafe { SetLayout::new(&self.device, entries) }?;
        Ok(Arc::new(layout))
    }

    unsafe fn create_set(
        &self,
        layout: &Arc<SetLayout>,
        resources: &[Bound],
        objects: &Objects<Self>,
    ) -> Result<Set> {
        // SAFETY: the core has checked each resource against its entry, and keeps it alive.
        unsafe { Set::new(&self.device, layout, resources, objects) }
    }

    unsafe fn create_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        layouts: &[Arc<SetLayout>],
    ) -> Result<Pipeline> {
        // SAFETY: the core has checked the shaders and the state, and the layouts match them.
        unsafe { self.new_pipeline(spec, layouts) }
    }

    unsafe fn create_queries(&self, kind: QueryKind, count: u32) -> Result<QueryPool> {
        // SAFETY: the core never asks for an empty pool.
        unsafe { self.new_query_pool(kind, count) }
    }

    unsafe fn read_queries(&self, queries: &QueryPool) -> Result<Vec<u64>> {
        // SAFETY: the core reads a live pool, once the submission that writes it is complete.
        unsafe { self.query_results(queries) }
    }

    unsafe fn submit(&self, submission: &Submission<'_>, objects: &Objects<Self>) -> Result<()> {
        // SAFETY: the core has checked the steps, and keeps their objects until the work is done.
        unsafe { self.record_and_submit(submission, objects) }
    }

    fn wait(&self, serial: u64, timeout: Duration) -> Result<u64> {
        self.queue.timeline.wait(&self.device, serial, timeout)
    }

    fn finish(&self) {
        self.queue.wait_until_idle(&self.device);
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
        // SAFETY: the core configures a live surface, once it is done with the old images.
        unsafe { self.recreate_swapchain(surface, size, mode) }
    }

    unsafe fn acquire(
        &self,
        surface: &mut Surface,
        spec: &TextureSpec,
    ) -> Result<NextImage<Texture>> {
        // SAFETY: the core has configured the surface, and limits the frames in flight.
        unsafe { self.acquire_image(surface, spec) }
    }

    unsafe fn present(&self, surface: &mut Surface) -> Result<bool> {
        // SAFETY: the core has acquired an image, and left it in the layout for presenting.
        unsafe { self.present_image(surface) }
    }

    unsafe fn create_list(
        &self,
        steps: &[Step<'_>],
        usage: ListUse,
        objects: &Objects<Self>,
    ) -> Result<Option<CommandBuffer>> {
        // SAFETY: the core has checked the steps, and keeps their objects for as long as the list.
        let list = unsafe { self.record_list(steps, usage, objects) }?;
        Ok(Some(list))
    }

    unsafe fn create_draws(
        &self,
        target: &TargetLayout,
        commands: &[Command],
        payload: &Payload,
        objects: &Objects<Self>,
    ) -> Result<CommandBuffer> {
        // SAFETY: the core has checked the commands, and keeps their objects for as long as the list.
        unsafe { CommandBuffer::of_draws(self, target, commands, payload, objects) }
    }

    unsafe fn destroy(&self, object: Object<Self>) {
        // SAFETY: this device created the object, and the core gives it up only when neither the
        // GPU nor any other object uses it.
        unsafe {
            match object {
                Object::Buffer(buffer) => self.destroy_buffer(buffer),
                Object::Texture(texture) => self.destroy_texture(texture),
                Object::View(view) => self.device.destroy_image_view(view.raw, None),
                Object::Sampler(sampler) => self.device.destroy_sampler(sampler, None),
                Object::SetLayout(layout) => layout.destroy(&self.device),
                Object::Set(set) => set.recycle(&self.device),
                Object::Pipeline(pipeline) => self.destroy_pipeline(pipeline),
                Object::Structure(structure) => self
                    .khr_structures
                    .destroy_acceleration_structure(structure, None),
                Object::Queries(pool) => self.device.destroy_query_pool(pool.raw, None),
                Object::List(list) if list.is_secondary => list.destroy(&self.device),
                Object::List(list) => self.queue.recycle_list(&self.device, list),
                Object::Surface(surface) => self.destroy_surface(&mut surface.lock()),
            }
        }
    }

    fn trim(&self) {
        self.queue.trim(&self.device);
    }

    fn pipeline_cache(&self) -> Result<Vec<u8>> {
        // SAFETY: the cache lives as long as `self`, and does its own locking.
        let data = unsafe { self.device.get_pipeline_cache_data(self.pipeline_cache) };
        data.context("save its pipeline cache")
    }
}

impl ModernFeatures for Vulkan {
    unsafe fn buffer_address(&self, buffer: &Buffer) -> Result<u64> {
        // SAFETY: the core asks only on such a device, and of such a buffer.
        Ok(unsafe { self.address_of(buffer) })
    }

    unsafe fn write_heap(&self, index: u32, member: Bound, objects: &Objects<Self>) -> Result<()> {
        // SAFETY: the core has checked the member, and knows that no work reaches the index.
        unsafe { self.write_heap_descriptor(index, member, objects) }
    }

    unsafe fn structure_sizes(&self, input: &StructureInput) -> Result<StructureSizes> {
        // SAFETY: the core has checked the input.
        Ok(unsafe { self.query_structure_sizes(input) })
    }

    unsafe fn create_structure(
        &self,
        spec: &StructureSpec,
        objects: &Objects<Self>,
    ) -> Result<(vk::AccelerationStructureKHR, u64)> {
        // SAFETY: the core gives aligned bytes of a buffer that outlives the structure.
        unsafe { self.new_structure(spec, objects) }
    }
}

impl Interop for Vulkan {
    fn native_device(&self) -> Result<NativeDevice> {
        Ok(NativeDevice::Vulkan(VulkanDevice::new(
            self.instance.raw.handle().as_raw(),
            self.physical_device.as_raw(),
            self.device.handle().as_raw(),
            self.queue.raw.as_raw(),
            self.queue.family,
        )))
    }

    fn native_buffer(&self, buffer: &Buffer, offset: u64) -> Result<NativeBuffer> {
        Ok(NativeBuffer::vulkan(buffer.raw.as_raw(), offset))
    }

    fn native_texture(&self, texture: &Texture) -> Result<NativeTexture> {
        Ok(NativeTexture::vulkan(
            texture.raw.as_raw(),
            texture.host_entry_layout.as_raw(),
            texture.host_exit_layout.as_raw(),
        ))
    }

    unsafe fn record_steps(
        &self,
        into: NativeCommands,
        steps: &[Step<'_>],
        objects: &Objects<Self>,
    ) -> Result<()> {
        // SAFETY: the core has checked the steps, and the host vouches for its command buffer.
        unsafe { Encoder::new(self, objects, command_buffer_of(into)).encode(steps) };
        Ok(())
    }

    unsafe fn record_draws(
        &self,
        into: NativeCommands,
        commands: &[Command],
        payload: &Payload,
        objects: &Objects<Self>,
    ) -> Result<()> {
        // SAFETY: the core has checked the commands, and the host vouches for its pass.
        unsafe {
            Encoder::new(self, objects, command_buffer_of(into))
                .encode_commands(commands, payload, None)
        };
        Ok(())
    }

    unsafe fn import_texture(
        &self,
        spec: &TextureSpec,
        memory: &ExternalMemory,
    ) -> Result<Texture> {
        // SAFETY: the core has checked the texture, and its caller vouches for the memory.
        unsafe { self.new_texture(spec, Some(Sharing::Import(memory))) }
    }

    fn export_buffer(&self, buffer: &Buffer) -> Result<ExternalMemory> {
        self.export_memory(&buffer.memory)
    }

    fn export_texture(&self, texture: &Texture) -> Result<ExternalMemory> {
        self.export_memory(&texture.memory)
    }

    unsafe fn create_semaphore(
        &self,
        kind: SemaphoreKind,
        imported: Option<&ExternalHandle>,
    ) -> Result<NativeSemaphore> {
        // SAFETY: the core's caller vouches for the handle.
        unsafe { self.new_shared_semaphore(kind, imported) }
    }

    unsafe fn export_semaphore(&self, semaphore: NativeSemaphore) -> Result<ExternalHandle> {
        // SAFETY: the core passes a live semaphore that this driver made.
        unsafe { self.export_shared_semaphore(semaphore) }
    }

    unsafe fn destroy_semaphore(&self, semaphore: NativeSemaphore) {
        // SAFETY: likewise, and the core has waited for all work.
        unsafe { self.destroy_shared_semaphore(semaphore) }
    }
}

fn command_buffer_of(commands: NativeCommands) -> vk::CommandBuffer {
    let NativeCommands::Vulkan { command_buffer, .. } = commands else {
        unreachable!("the core passes only Vulkan's objects")
    };
    vk::CommandBuffer::from_raw(command_buffer)
}
