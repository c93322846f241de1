//! Creates and destroys buffers, textures, views and samplers.

use crate::convert::{self, Context};
use crate::driver::Vulkan;
use crate::external::{EXPORT_PADDING, MEMORY_FD, Sharing};
use crate::formats::texture_format;
use crate::memory::{BoundMemory, CPU_PAGES, Tiling};
use ash::vk::{self, BufferUsageFlags, Handle, ImageCreateFlags, ImageUsageFlags};
use rhi_core::backend::{
    Backing, BufferSpec, Layout, Mapping, Memory, STRUCTURE_ALIGNMENT, SamplerState, TextureSpec,
    ViewSpec, ViewUse,
};
use rhi_core::native::{NativeBuffer, NativeTexture};
use rhi_core::{Result, TextureFormat, TextureKind, TextureUsage, ensure};

/// A native buffer, which the core may divide among many of the user's.
pub(crate) struct Buffer {
    pub raw: vk::Buffer,
    /// The offset at which the bytes that rhi may use end. A host's buffer may go on beyond it.
    pub usable_end: u64,
    pub memory: BoundMemory,
}

/// An image, with the description that it was created or wrapped with.
pub(crate) struct Texture {
    pub raw: vk::Image,
    pub spec: TextureSpec,
    /// The layout in which the host hands the image to rhi.
    pub host_entry_layout: vk::ImageLayout,
    /// The layout in which the host takes the image back.
    pub host_exit_layout: vk::ImageLayout,
    pub memory: BoundMemory,
}

/// Part of a texture, for one kind of use.
pub(crate) struct View {
    pub raw: vk::ImageView,
    pub format: TextureFormat,
}

impl Texture {
    fn new(raw: vk::Image, spec: &TextureSpec, memory: BoundMemory) -> Self {
        Self {
            raw,
            spec: spec.clone(),
            host_entry_layout: vk::ImageLayout::GENERAL,
            host_exit_layout: vk::ImageLayout::GENERAL,
            memory,
        }
    }

    /// Wraps an image that something else owns, such as a swapchain.
    pub fn borrowed(raw: vk::Image, spec: &TextureSpec) -> Self {
        Self::new(raw, spec, BoundMemory::Borrowed)
    }

    /// Wraps one of the host's images.
    pub fn from_host(spec: &TextureSpec, native: NativeTexture) -> Self {
        let NativeTexture::Vulkan {
            image,
            entry_layout,
            exit_layout,
            ..
        } = native
        else {
            unreachable!("the core passes only Vulkan's objects")
        };
        Self {
            host_entry_layout: vk::ImageLayout::from_raw(entry_layout),
            host_exit_layout: vk::ImageLayout::from_raw(exit_layout),
            ..Self::borrowed(vk::Image::from_raw(image), spec)
        }
    }

    pub fn is_borrowed(&self) -> bool {
        self.memory.is_borrowed()
    }

    pub fn is_volume(&self) -> bool {
        self.spec.kind == TextureKind::D3
    }

    /// Returns the Vulkan layout that one of the core's layouts means for this texture.
    pub fn image_layout(&self, layout: Layout) -> vk::ImageLayout {
        match layout {
            Layout::Undefined => vk::ImageLayout::UNDEFINED,
            Layout::General => vk::ImageLayout::GENERAL,
            Layout::Sampled => convert::read_only_layout(self.spec.format),
            Layout::CopySource => vk::ImageLayout::TRANSFER_SRC_OPTIMAL,
            Layout::CopyDestination => vk::ImageLayout::TRANSFER_DST_OPTIMAL,
            Layout::Attachment => convert::attachment_layout(self.spec.format),
            Layout::Present => vk::ImageLayout::PRESENT_SRC_KHR,
            Layout::HostEntry => self.host_entry_layout,
            Layout::HostExit => self.host_exit_layout,
        }
    }
}

impl Vulkan {
    /// Creates a buffer with its memory, or wraps one of the host's.
    ///
    /// # Safety
    /// The size must be within the device's limit, and not 0. Pages that back the buffer must meet
    /// the conditions of [`import_pages`](Self::import_pages).
    pub(crate) unsafe fn new_buffer(
        &self,
        spec: &BufferSpec<'_>,
    ) -> Result<(Buffer, Option<Mapping>)> {
        if let Backing::Borrowed(NativeBuffer::Vulkan { buffer, offset, .. }) = spec.backing {
            let buffer = Buffer {
                raw: vk::Buffer::from_raw(buffer),
                usable_end: offset.saturating_add(spec.size),
                memory: BoundMemory::Borrowed,
            };
            return Ok((buffer, None));
        }

        let mut info = vk::BufferCreateInfo::default()
            .size(spec.size)
            .usage(BufferUsageFlags::TRANSFER_SRC | BufferUsageFlags::TRANSFER_DST);
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(CPU_PAGES);
        if let Backing::Host(_) = spec.backing {
            // Imported pages are only ever copied to and from.
            info = info.push_next(&mut external);
        } else {
            info.usage |= BufferUsageFlags::UNIFORM_BUFFER
                | BufferUsageFlags::STORAGE_BUFFER
                | BufferUsageFlags::UNIFORM_TEXEL_BUFFER
                | BufferUsageFlags::STORAGE_TEXEL_BUFFER
                | BufferUsageFlags::INDEX_BUFFER
                | BufferUsageFlags::VERTEX_BUFFER
                | BufferUsageFlags::INDIRECT_BUFFER
                | self.usage_for_addresses();
        }
        let mut shared = vk::ExternalMemoryBufferCreateInfo::default().handle_types(MEMORY_FD);
        if matches!(spec.backing, Backing::Exportable | Backing::Imported(_)) {
            self.check_shared_buffer(info.usage)?;
            info = info.push_next(&mut shared);
        }
        if self.workarounds.pads_exports {
            match spec.backing {
                Backing::Exportable => info.size += EXPORT_PADDING,
                Backing::Imported(memory) if memory.is_dedicated => {
                    info.size = spec.size.max(memory.size)
                }
                _ => {}
            }
        }
        // SAFETY: the size is one that the device allows.
        let raw = unsafe { self.device.create_buffer(&info, None) }.context("make a buffer")?;
        let mut buffer = Buffer {
            raw,
            usable_end: spec.size,
            memory: BoundMemory::Unbound,
        };

        // SAFETY: the buffer was just created from `spec`, so nothing else has used it.
        unsafe {
            self.set_object_name(raw, spec.label);
            match self.bind_buffer_memory(&mut buffer, spec) {
                Ok(mapping) => Ok((buffer, mapping)),
                Err(error) => {
                    self.destroy_buffer(buffer);
                    Err(error)
                }
            }
        }
    }

    /// The uses of a buffer that need its address, as far as the device has those.
    fn usage_for_addresses(&self) -> BufferUsageFlags {
        let mut usage = BufferUsageFlags::empty();
        if self.features.has_addresses() {
            usage |= BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        }
        if self.features.has_structures() {
            usage |= BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR
                | BufferUsageFlags::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
        }
        if self.features.has_ray_tracing() {
            usage |= BufferUsageFlags::SHADER_BINDING_TABLE_KHR;
        }
        usage
    }

    /// # Safety
    /// The device must have addresses, and the buffer must have been made for one.
    pub(crate) unsafe fn address_of(&self, buffer: &Buffer) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.raw);
        // SAFETY: the buffer is alive and bound, and was made for this.
        unsafe { self.device.get_buffer_device_address(&info) }
    }

    /// Gives a buffer its memory, and returns the mapping of that memory if it has one. The buffer
    /// owns the memory even if binding fails.
    ///
    /// # Safety
    /// The buffer must be unbound, and [`new_buffer`](Self::new_buffer) must have created it from
    /// `spec`.
    unsafe fn bind_buffer_memory(
        &self,
        buffer: &mut Buffer,
        spec: &BufferSpec<'_>,
    ) -> Result<Option<Mapping>> {
        // SAFETY: this device created the buffer.
        let mut requirements = unsafe { self.device.get_buffer_memory_requirements(buffer.raw) };
        match spec.backing {
            Backing::New(kind) => {
                // Memory that is not coherent is invalidated in whole atoms.
                let atom_size = self.properties.core.limits.non_coherent_atom_size;
                requirements.alignment = requirements.alignment.max(atom_size);
                if self.features.has_addresses() {
                    requirements.alignment = requirements.alignment.max(STRUCTURE_ALIGNMENT);
                }
                requirements.size = self.properties.round_up_to_atoms(requirements.size);
                let allocation = self
                    .allocator
                    .allocate(requirements, kind, Tiling::Linear)?;
                let mapping = self.allocator.mapping(&allocation, kind);
                // SAFETY: the allocation meets the buffer's requirements.
                let result = unsafe {
                    self.device.bind_buffer_memory(
                        buffer.raw,
                        allocation.memory(),
                        allocation.offset(),
                    )
                };
                buffer.memory = BoundMemory::Allocated(Box::new(allocation));
                result.context("bind a buffer")?;
                Ok(mapping)
            }
            Backing::Host(pages) => {
                // SAFETY: the pages are aligned for any driver, and outlive the buffer.
                let memory =
                    unsafe { self.import_pages(pages, spec.size, requirements.memory_type_bits) }?;
                buffer.memory = BoundMemory::Imported(memory);
                // SAFETY: the memory has the buffer's size, and a type that the buffer allows.
                unsafe { self.device.bind_buffer_memory(buffer.raw, memory, 0) }
                    .context("bind a buffer")?;
                Ok(Some(pages))
            }
            Backing::Exportable | Backing::Imported(_) => {
                let sharing = match spec.backing {
                    Backing::Imported(memory) => Sharing::Import(memory),
                    _ => Sharing::Export,
                };
                let dedicated = vk::MemoryDedicatedAllocateInfo::default().buffer(buffer.raw);
                // SAFETY: the buffer was made for sharing, and the core's caller vouches for what is imported.
                unsafe {
                    buffer.memory = self.shared_memory(sharing, requirements, dedicated)?;
                    self.device
                        .bind_buffer_memory(
                            buffer.raw,
                            buffer.memory.shared().unwrap_or_default(),
                            0,
                        )
                        .context("bind a buffer")?;
                }
                Ok(None)
            }
            Backing::Borrowed(_) => unreachable!("the core passes only Vulkan's objects"),
        }
    }

    /// Destroys a buffer and frees its memory, unless it is borrowed.
    ///
    /// # Safety
    /// The buffer must belong to this device, and nothing may use it any more.
    pub(crate) unsafe fn destroy_buffer(&self, buffer: Buffer) {
        if buffer.memory.is_borrowed() {
            return;
        }
        // SAFETY: nothing uses the buffer, and it is destroyed before its memory is freed.
        unsafe {
            self.device.destroy_buffer(buffer.raw, None);
            self.free_memory(buffer.memory);
        }
    }

    /// Returns the device's limits on images with the type, format, usage and flags of `info`.
    pub(crate) fn image_limits(
        &self,
        info: &vk::ImageCreateInfo<'_>,
    ) -> Result<vk::ImageFormatProperties> {
        // SAFETY: the physical device belongs to this instance.
        let limits = unsafe {
            self.instance
                .raw
                .get_physical_device_image_format_properties(
                    self.physical_device,
                    info.format,
                    info.image_type,
                    info.tiling,
                    info.usage,
                    info.flags,
                )
        };
        limits.context("make a texture of this kind, format and usage")
    }

    /// Checks the limits that depend on the whole description of an image, which the core's
    /// capabilities cannot express.
    fn check_image(&self, spec: &TextureSpec, info: &vk::ImageCreateInfo<'_>) -> Result<()> {
        let features = &self.features;
        ensure!(
            features.is_in_subset(features.subset.image_view2_d_on3_d_image)
                || !info
                    .flags
                    .contains(ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE),
            Unsupported,
            "this device cannot draw to a volume; draw to a 2D texture, and copy that"
        );
        let limits = self.image_limits(info)?;
        let is_supported = spec.levels <= limits.max_mip_levels
            && spec.layers <= limits.max_array_layers
            && limits.sample_counts.contains(info.samples);
        ensure!(
            is_supported,
            Unsupported,
            "the device has no {:?} texture with these levels, layers and samples",
            spec.format
        );
        let bytes = spec.bytes();
        let max_bytes = limits.max_resource_size;
        ensure!(
            bytes <= max_bytes,
            LimitExceeded,
            "it takes {bytes} bytes, past this device's limit of {max_bytes} for one texture"
        );
        Ok(())
    }

    /// Creates an image with its memory.
    ///
    /// # Safety
    /// `spec` must describe a valid texture within the device's capabilities, and imported memory must be that of its like.
    pub(crate) unsafe fn new_texture(
        &self,
        spec: &TextureSpec,
        sharing: Option<Sharing<'_>>,
    ) -> Result<Texture> {
        let mut info = image_create_info(spec);
        self.check_image(spec, &info)?;
        let mut shared = vk::ExternalMemoryImageCreateInfo::default().handle_types(MEMORY_FD);
        if sharing.is_some() {
            self.check_shared_image(&info)?;
            info = info.push_next(&mut shared);
        }
        // SAFETY: the description is valid, and the device was just found to support it.
        let raw = unsafe { self.device.create_image(&info, None) }.context("make a texture")?;
        let mut texture = Texture::new(raw, spec, BoundMemory::Unbound);

        // SAFETY: the image was just created, so it is unbound and nothing else has used it.
        unsafe {
            self.set_object_name(raw, &spec.label);
            if let Err(error) = self.bind_texture_memory(&mut texture, sharing) {
                self.destroy_texture(texture);
                return Err(error);
            }
        }
        Ok(texture)
    }

    /// Gives a texture its memory. The texture owns the memory even if binding fails.
    ///
    /// # Safety
    /// The texture must belong to this device, and be unbound.
    unsafe fn bind_texture_memory(
        &self,
        texture: &mut Texture,
        sharing: Option<Sharing<'_>>,
    ) -> Result<()> {
        // SAFETY: this device created the image.
        let requirements = unsafe { self.device.get_image_memory_requirements(texture.raw) };
        if let Some(sharing) = sharing {
            let dedicated = vk::MemoryDedicatedAllocateInfo::default().image(texture.raw);
            // SAFETY: the image was made for sharing, and the core's caller vouches for what is imported.
            return unsafe {
                texture.memory = self.shared_memory(sharing, requirements, dedicated)?;
                self.device
                    .bind_image_memory(texture.raw, texture.memory.shared().unwrap_or_default(), 0)
                    .context("bind a texture")
            };
        }
        let allocation = self
            .allocator
            .allocate(requirements, Memory::Device, Tiling::Optimal)?;
        // SAFETY: the allocation meets the image's requirements.
        let result = unsafe {
            self.device
                .bind_image_memory(texture.raw, allocation.memory(), allocation.offset())
        };
        texture.memory = BoundMemory::Allocated(Box::new(allocation));
        result.context("bind a texture")
    }

    /// Destroys a texture and frees its memory, unless it is borrowed.
    ///
    /// # Safety
    /// The texture must belong to this device, and nothing may use it any more.
    pub(crate) unsafe fn destroy_texture(&self, texture: Texture) {
        if texture.is_borrowed() {
            return;
        }
        // SAFETY: nothing uses the image, and it is destroyed before its memory is freed.
        unsafe {
            self.device.destroy_image(texture.raw, None);
            self.free_memory(texture.memory);
        }
    }

    /// Creates a view for one kind of use.
    ///
    /// # Safety
    /// The texture must be alive, and have the usage, levels and layers that `spec` names. The kind
    /// and the format of the view must be compatible with it.
    pub(crate) unsafe fn new_view(&self, texture: &Texture, spec: &ViewSpec) -> Result<View> {
        // A view would otherwise inherit every usage of its image, which its format may not allow.
        let usage = match spec.usage {
            ViewUse::Sampled => ImageUsageFlags::SAMPLED,
            ViewUse::Storage => ImageUsageFlags::STORAGE,
            ViewUse::Attachment => convert::attachment_usage(spec.format),
            ViewUse::ShadingRate => ImageUsageFlags::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
        };
        let mut usage_info = vk::ImageViewUsageCreateInfo::default().usage(usage);

        let mut aspect_mask = convert::format_aspects(spec.format);
        // Only one aspect can be sampled at a time.
        if spec.is_stencil {
            aspect_mask = vk::ImageAspectFlags::STENCIL;
        } else if spec.usage == ViewUse::Sampled {
            aspect_mask &= !vk::ImageAspectFlags::STENCIL;
        }
        let info = vk::ImageViewCreateInfo::default()
            .image(texture.raw)
            .view_type(view_type(spec))
            .components(convert::swizzle(spec.swizzle))
            .format(texture_format(spec.format))
            .subresource_range(vk::ImageSubresourceRange {
                aspect_mask,
                base_mip_level: spec.levels.start,
                level_count: spec.levels.len() as u32,
                base_array_layer: spec.layers.start,
                layer_count: spec.layers.len() as u32,
            })
            .push_next(&mut usage_info);
        // SAFETY: the image is alive, and the view is compatible with it and lies within it.
        let raw = unsafe { self.device.create_image_view(&info, None) }.context("make a view")?;
        Ok(View {
            raw,
            format: spec.format,
        })
    }

    /// Creates a sampler. Its bias is clamped to what the device allows.
    ///
    /// # Safety
    /// The anisotropy must be within the device's limit, and the range of detail must be in order.
    pub(crate) unsafe fn new_sampler(&self, state: &SamplerState) -> Result<vk::Sampler> {
        let features = &self.features;
        ensure!(
            state.compare.is_none()
                || features.is_in_subset(features.subset.mutable_comparison_samplers),
            Unsupported,
            "this device has no samplers that compare; compare in the shader"
        );
        let [mode_u, mode_v, mode_w] = state.address_modes.map(convert::address_mode);
        let [min_lod, max_lod] = state.lod_range;
        let max_bias = self.properties.core.limits.max_sampler_lod_bias;
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(convert::filter(state.mag_filter))
            .min_filter(convert::filter(state.min_filter))
            .mipmap_mode(convert::mipmap_mode(state.mip_filter))
            .address_mode_u(mode_u)
            .address_mode_v(mode_v)
            .address_mode_w(mode_w)
            .mip_lod_bias(state.lod_bias.clamp(-max_bias, max_bias))
            .anisotropy_enable(state.anisotropy > 1)
            .max_anisotropy(state.anisotropy as f32)
            .compare_enable(state.compare.is_some())
            .compare_op(state.compare.map(convert::compare_op).unwrap_or_default())
            .border_color(
                state
                    .border()
                    .map(convert::border_color)
                    .unwrap_or_default(),
            )
            .min_lod(min_lod)
            .max_lod(max_lod);
        // SAFETY: the anisotropy, the range of detail and the bias are all ones the device allows.
        let sampler =
            unsafe { self.device.create_sampler(&info, None) }.context("make a sampler")?;
        // SAFETY: the sampler was just created, so no other thread has it.
        unsafe { self.set_object_name(sampler, &state.label) };
        Ok(sampler)
    }
}

/// Chooses the type of a view. An attachment sees the faces of a cube, and the slices of a volume,
/// as plain layers.
fn view_type(spec: &ViewSpec) -> vk::ImageViewType {
    if spec.usage != ViewUse::Attachment {
        return convert::view_type(spec.kind);
    }
    match spec.kind {
        TextureKind::D1 | TextureKind::D1Array => vk::ImageViewType::TYPE_1D_ARRAY,
        _ if spec.layers.len() > 1 => vk::ImageViewType::TYPE_2D_ARRAY,
        _ => vk::ImageViewType::TYPE_2D,
    }
}

fn image_create_info(spec: &TextureSpec) -> vk::ImageCreateInfo<'static> {
    let image_type = match spec.kind {
        TextureKind::D1 | TextureKind::D1Array => vk::ImageType::TYPE_1D,
        TextureKind::D3 => vk::ImageType::TYPE_3D,
        _ => vk::ImageType::TYPE_2D,
    };
    let mut flags = match spec.kind {
        _ if spec.can_hold_cubes() => ImageCreateFlags::CUBE_COMPATIBLE,
        // The slices of a volume are drawn to through 2D views.
        TextureKind::D3 if spec.usage.contains(TextureUsage::RENDER_TARGET) => {
            ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE
        }
        _ => ImageCreateFlags::empty(),
    };
    let mut usage = ImageUsageFlags::TRANSFER_SRC | ImageUsageFlags::TRANSFER_DST;
    for wanted in spec.usage.iter() {
        match wanted {
            TextureUsage::SAMPLED => usage |= ImageUsageFlags::SAMPLED,
            TextureUsage::STORAGE => usage |= ImageUsageFlags::STORAGE,
            TextureUsage::RENDER_TARGET => usage |= convert::attachment_usage(spec.format),
            TextureUsage::SHADING_RATE => {
                usage |= ImageUsageFlags::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR
            }
            TextureUsage::SRGB_VIEWS => flags |= ImageCreateFlags::MUTABLE_FORMAT,
            _ => {}
        }
    }
    vk::ImageCreateInfo::default()
        .flags(flags)
        .image_type(image_type)
        .format(texture_format(spec.format))
        .extent(convert::extent_3d(spec.size))
        .mip_levels(spec.levels)
        .array_layers(spec.layers)
        .samples(vk::SampleCountFlags::from_raw(spec.samples))
        .usage(usage)
}
