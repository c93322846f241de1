//! Buffers, textures, views and samplers.

use crate::convert::{self, Check};
use crate::driver::Vulkan;
use crate::formats;
use crate::memory::{HOST_PAGES, Storage};
use ash::vk::{self, Handle};
use rhi_core::backend::*;
use rhi_core::native::{NativeBuffer, NativeTexture};
use rhi_core::{AddressMode, Filter, Result, TextureFormat, TextureKind, TextureUsage, ensure};

pub(crate) struct Buffer {
    pub raw: vk::Buffer,
    /// Where the bytes that may be used end.
    pub end: u64,
    pub storage: Storage,
}

pub(crate) struct Texture {
    pub raw: vk::Image,
    pub spec: TextureSpec,
    /// The layouts that the host hands it over in, and takes it back in.
    pub host_layouts: [vk::ImageLayout; 2],
    storage: Storage,
}

impl Texture {
    pub fn borrowed(spec: &TextureSpec, native: NativeTexture) -> Self {
        let NativeTexture::Vulkan {
            image,
            entry_layout,
            exit_layout,
            ..
        } = native
        else {
            unreachable!("the core passes only Vulkan's objects")
        };
        let host_layouts = [entry_layout, exit_layout].map(vk::ImageLayout::from_raw);
        Self {
            raw: vk::Image::from_raw(image),
            spec: spec.clone(),
            host_layouts,
            storage: Storage::Borrowed,
        }
    }

    pub fn is_borrowed(&self) -> bool {
        matches!(self.storage, Storage::Borrowed)
    }

    pub fn layout(&self, layout: Layout) -> vk::ImageLayout {
        match layout {
            Layout::Undefined => vk::ImageLayout::UNDEFINED,
            Layout::General => vk::ImageLayout::GENERAL,
            Layout::Sampled => vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL,
            Layout::CopySource => vk::ImageLayout::TRANSFER_SRC_OPTIMAL,
            Layout::CopyDestination => vk::ImageLayout::TRANSFER_DST_OPTIMAL,
            Layout::Attachment => attachment_layout(self.spec.format),
            Layout::Present => vk::ImageLayout::PRESENT_SRC_KHR,
            Layout::HostEntry => self.host_layouts[0],
            Layout::HostExit => self.host_layouts[1],
        }
    }
}

pub(crate) fn attachment_layout(format: TextureFormat) -> vk::ImageLayout {
    match format.has_depth() {
        true => vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
        false => vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL,
    }
}

pub(crate) fn attachment_usage(format: TextureFormat) -> vk::ImageUsageFlags {
    match format.has_depth() {
        true => vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
        false => vk::ImageUsageFlags::COLOR_ATTACHMENT,
    }
}

impl Vulkan {
    pub(crate) fn new_buffer(&self, spec: &BufferSpec<'_>) -> Result<(Buffer, Option<Mapping>)> {
        use vk::BufferUsageFlags as U;
        let bound = U::UNIFORM_BUFFER
            | U::STORAGE_BUFFER
            | U::INDEX_BUFFER
            | U::VERTEX_BUFFER
            | U::INDIRECT_BUFFER;
        let info = vk::BufferCreateInfo::default()
            .size(spec.size)
            .usage(U::TRANSFER_SRC | U::TRANSFER_DST);
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HOST_PAGES);
        let info = match spec.backing {
            Backing::Borrowed(NativeBuffer::Vulkan { buffer, offset, .. }) => {
                return Ok((
                    Buffer {
                        raw: vk::Buffer::from_raw(buffer),
                        end: offset.saturating_add(spec.size),
                        storage: Storage::Borrowed,
                    },
                    None,
                ));
            }
            Backing::Host(_) => info.push_next(&mut external),
            _ => info.usage(info.usage | bound),
        };
        // SAFETY: the contract.
        let raw = unsafe { self.device.create_buffer(&info, None) }.check("make a buffer")?;
        self.name(raw, spec.label);
        let mut buffer = Buffer {
            raw,
            end: spec.size,
            storage: Storage::Unbound,
        };
        match self.bind_buffer(&mut buffer, spec) {
            Ok(mapping) => Ok((buffer, mapping)),
            Err(error) => {
                // SAFETY: nothing has used it.
                unsafe { self.destroy_buffer(buffer) };
                Err(error)
            }
        }
    }

    fn bind_buffer(&self, buffer: &mut Buffer, spec: &BufferSpec<'_>) -> Result<Option<Mapping>> {
        // SAFETY: the buffer is new, and its memory is made to these requirements.
        unsafe {
            let needs = self.device.get_buffer_memory_requirements(buffer.raw);
            let (memory, offset, mapping);
            (memory, offset, mapping, buffer.storage) = match spec.backing {
                Backing::New(kind) => {
                    // Memory that is not coherent is invalidated in whole atoms.
                    let atom = self.properties.core.limits.non_coherent_atom_size;
                    let needs = needs
                        .alignment(needs.alignment.max(atom))
                        .size(self.properties.round_up_to_atoms(needs.size));
                    let allocation = self.memories.allocate(needs, kind, true)?;
                    let mapping = self.memories.mapping(&allocation, kind);
                    (
                        allocation.memory(),
                        allocation.offset(),
                        mapping,
                        Storage::Allocated(Box::new(allocation)),
                    )
                }
                Backing::Host(pages) => {
                    let memory = self.import(pages, spec.size, needs.memory_type_bits)?;
                    (memory, 0, Some(pages), Storage::Imported(memory))
                }
                Backing::Borrowed(_) => unreachable!("the core passes only Vulkan's objects"),
            };
            self.device
                .bind_buffer_memory(buffer.raw, memory, offset)
                .check("bind a buffer")?;
            Ok(mapping)
        }
    }

    /// # Safety
    /// Nothing may use it any more.
    pub(crate) unsafe fn destroy_buffer(&self, buffer: Buffer) {
        // SAFETY: the caller's promise.
        unsafe {
            self.release(buffer.storage, || {
                self.device.destroy_buffer(buffer.raw, None)
            })
        }
    }

    /// # Safety
    /// Nothing may use it any more.
    pub(crate) unsafe fn destroy_texture(&self, texture: Texture) {
        // SAFETY: the caller's promise.
        unsafe {
            self.release(texture.storage, || {
                self.device.destroy_image(texture.raw, None)
            })
        }
    }

    pub(crate) fn image_limits(
        &self,
        info: &vk::ImageCreateInfo<'_>,
    ) -> Result<vk::ImageFormatProperties> {
        let vk::ImageCreateInfo {
            format,
            image_type,
            tiling,
            usage,
            flags,
            ..
        } = *info;
        let instance = &self.instance.raw;
        // SAFETY: the physical device is of this instance.
        unsafe {
            instance.get_physical_device_image_format_properties(
                self.physical,
                format,
                image_type,
                tiling,
                usage,
                flags,
            )
        }
        .check("make a texture of this kind, format and usage")
    }

    pub(crate) fn new_texture(&self, spec: &TextureSpec) -> Result<Texture> {
        let info = image_info(spec);
        let most = self.image_limits(&info)?;
        let fits = spec.levels <= most.max_mip_levels && spec.layers <= most.max_array_layers;
        let fits = fits && most.sample_counts.contains(info.samples);
        ensure!(
            fits,
            Unsupported,
            "the device has no {:?} texture with these levels, layers and samples",
            spec.format
        );
        let (bytes, limit) = (spec.bytes(), most.max_resource_size);
        ensure!(
            bytes <= limit,
            LimitExceeded,
            "it takes {bytes} bytes, past this device's limit of {limit} for one texture"
        );
        // SAFETY: the device supports the image, and its memory is made to its requirements.
        unsafe {
            let raw = self
                .device
                .create_image(&info, None)
                .check("make a texture")?;
            self.name(raw, &spec.label);
            let mut texture = Texture {
                raw,
                spec: spec.clone(),
                host_layouts: [vk::ImageLayout::GENERAL; 2],
                storage: Storage::Unbound,
            };
            let allocation = self.memories.allocate(
                self.device.get_image_memory_requirements(raw),
                Memory::Device,
                false,
            );
            let bound = allocation.and_then(|allocation| {
                let bound =
                    self.device
                        .bind_image_memory(raw, allocation.memory(), allocation.offset());
                texture.storage = Storage::Allocated(Box::new(allocation));
                bound.check("bind a texture")
            });
            if let Err(error) = bound {
                self.destroy_texture(texture);
                return Err(error);
            }
            Ok(texture)
        }
    }

    pub(crate) fn new_view(&self, texture: &Texture, spec: &ViewSpec) -> Result<vk::ImageView> {
        let (usage, hidden) = match spec.usage {
            ViewUse::Sampled => (vk::ImageUsageFlags::SAMPLED, vk::ImageAspectFlags::STENCIL),
            ViewUse::Storage => (vk::ImageUsageFlags::STORAGE, vk::ImageAspectFlags::empty()),
            ViewUse::Attachment => (attachment_usage(spec.format), vk::ImageAspectFlags::empty()),
        };
        let kind = match (spec.usage, spec.kind) {
            (ViewUse::Attachment, TextureKind::D1 | TextureKind::D1Array) => TextureKind::D1Array,
            (ViewUse::Attachment, _) if spec.layers.len() > 1 => TextureKind::D2Array,
            (ViewUse::Attachment, _) => TextureKind::D2,
            (_, kind) => kind,
        };
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let info = vk::ImageViewCreateInfo::default()
            .image(texture.raw)
            .view_type(convert::view_type(kind))
            .format(formats::native(spec.format))
            .subresource_range(vk::ImageSubresourceRange {
                aspect_mask: convert::aspects(spec.format) & !hidden,
                base_mip_level: spec.levels.start,
                level_count: spec.levels.len() as u32,
                base_array_layer: spec.layers.start,
                layer_count: spec.layers.len() as u32,
            })
            .push_next(&mut usage);
        // SAFETY: the contract.
        unsafe { self.device.create_image_view(&info, None) }.check("make a view")
    }

    pub(crate) fn new_sampler(&self, state: &SamplerState) -> Result<vk::Sampler> {
        let is_linear = |filter| i32::from(filter == Filter::Linear);
        let [u, v, w] = state.address_modes.map(|mode| match mode {
            AddressMode::Repeat => vk::SamplerAddressMode::REPEAT,
            AddressMode::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
            _ => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        });
        let most_bias = self.properties.core.limits.max_sampler_lod_bias;
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::from_raw(is_linear(state.mag_filter)))
            .min_filter(vk::Filter::from_raw(is_linear(state.min_filter)))
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(is_linear(state.mip_filter)))
            .address_mode_u(u)
            .address_mode_v(v)
            .address_mode_w(w)
            .mip_lod_bias(state.lod_bias.clamp(-most_bias, most_bias))
            .anisotropy_enable(state.anisotropy > 1)
            .max_anisotropy(state.anisotropy as f32)
            .compare_enable(state.compare.is_some())
            .compare_op(state.compare.map(convert::compare_op).unwrap_or_default())
            .min_lod(state.lod_range[0])
            .max_lod(state.lod_range[1]);
        // SAFETY: the contract.
        let sampler = unsafe { self.device.create_sampler(&info, None) }.check("make a sampler")?;
        self.name(sampler, &state.label);
        Ok(sampler)
    }
}

fn image_info(spec: &TextureSpec) -> vk::ImageCreateInfo<'static> {
    use {vk::ImageCreateFlags as F, vk::ImageUsageFlags as U};
    let (image_type, mut flags) = match spec.kind {
        TextureKind::D1 | TextureKind::D1Array => (vk::ImageType::TYPE_1D, F::empty()),
        TextureKind::D3 if spec.usage.contains(TextureUsage::RENDER_TARGET) => {
            (vk::ImageType::TYPE_3D, F::TYPE_2D_ARRAY_COMPATIBLE)
        }
        TextureKind::D3 => (vk::ImageType::TYPE_3D, F::empty()),
        TextureKind::Cube | TextureKind::CubeArray => (vk::ImageType::TYPE_2D, F::CUBE_COMPATIBLE),
        _ => (vk::ImageType::TYPE_2D, F::empty()),
    };
    let mut usage = U::TRANSFER_SRC | U::TRANSFER_DST;
    for one in spec.usage.iter() {
        match one {
            TextureUsage::SAMPLED => usage |= U::SAMPLED,
            TextureUsage::STORAGE => usage |= U::STORAGE,
            TextureUsage::RENDER_TARGET => usage |= attachment_usage(spec.format),
            _ => flags |= F::MUTABLE_FORMAT,
        }
    }
    let [width, height, depth] = spec.size;
    vk::ImageCreateInfo::default()
        .flags(flags)
        .image_type(image_type)
        .format(formats::native(spec.format))
        .extent(vk::Extent3D {
            width,
            height,
            depth,
        })
        .mip_levels(spec.levels)
        .array_layers(spec.layers)
        .samples(vk::SampleCountFlags::from_raw(spec.samples))
        .usage(usage)
}
