//! Buffers, textures, views and samplers.

use crate::convert;
use crate::driver::Wgpu;
use crate::mapping::QueueWrites;
use parking_lot::Mutex;
use rhi_core::backend::{
    Backing, BufferSpec, Memory, SamplerState, TextureSpec, ViewSpec, ViewUse,
};
use rhi_core::{FormatUses, TextureKind, TextureUsage};
use wgpu::{BufferUsages, TextureUsages};

/// The size of every native buffer is a multiple of this, so that copies and bindings can be rounded up.
pub(crate) const BUFFER_PADDING: u64 = 32;

/// The usage of a buffer that the CPU fills and the GPU copies from. wgpu allows nothing else with `MAP_WRITE`.
pub(crate) const STAGING_USAGE: BufferUsages =
    BufferUsages::MAP_WRITE.union(BufferUsages::COPY_SRC);

/// The usage of a buffer that the GPU copies to and the CPU reads.
const READBACK_USAGE: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);

/// The usage of every other buffer, which the core may use in any way.
const BINDABLE_USAGE: BufferUsages = BufferUsages::UNIFORM
    .union(BufferUsages::STORAGE)
    .union(BufferUsages::VERTEX)
    .union(BufferUsages::INDEX)
    .union(BufferUsages::INDIRECT)
    .union(BufferUsages::COPY_SRC)
    .union(BufferUsages::COPY_DST);

/// A browser maps a buffer only after a wait, so there every write goes through the queue.
pub(crate) const ONLY_QUEUES: bool = cfg!(target_family = "wasm");

/// A native buffer.
pub(crate) struct Buffer {
    pub raw: wgpu::Buffer,
    /// This lock is held while the buffer is mapped, because wgpu allows only one mapping at a time.
    pub map_lock: Mutex<()>,
    #[cfg(target_family = "wasm")]
    pub in_browser: crate::browser::BufferExtras,
}

impl Buffer {
    pub fn new(raw: wgpu::Buffer) -> Self {
        Self {
            raw,
            map_lock: Mutex::new(()),
            #[cfg(target_family = "wasm")]
            in_browser: Default::default(),
        }
    }

    /// The buffer to bind for indices.
    #[inline]
    pub fn for_indices(&self) -> &wgpu::Buffer {
        #[cfg(target_family = "wasm")]
        if let Some(twin) = self.in_browser.index_twin() {
            return twin;
        }
        &self.raw
    }
}

/// Says whether a buffer is filled through a mapping. For a small one, the queue is faster.
fn is_staging(spec: &BufferSpec<'_>) -> bool {
    let is_large = spec.size > QueueWrites::MAX_QUEUED;
    matches!(spec.backing, Backing::New(Memory::Staging)) && is_large && !ONLY_QUEUES
}

impl Wgpu {
    /// Makes a buffer with the usage that its kind of memory calls for.
    pub(crate) fn new_buffer(&self, spec: &BufferSpec<'_>) -> Buffer {
        let usage = match spec.backing {
            Backing::New(Memory::Readback) => READBACK_USAGE,
            _ if is_staging(spec) => STAGING_USAGE,
            _ => BINDABLE_USAGE,
        };
        #[cfg(target_family = "wasm")]
        let usage = self.browser.buffer_usage(usage);
        Buffer::new(self.allocate_buffer(spec.label, spec.size, usage))
    }

    /// Makes a buffer for the backend's own use, which can be copied to as well as used for `usage`.
    pub(crate) fn raw_buffer(&self, label: &str, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.allocate_buffer(label, size, usage | BufferUsages::COPY_DST)
    }

    pub(crate) fn allocate_buffer(
        &self,
        label: &str,
        size: u64,
        usage: BufferUsages,
    ) -> wgpu::Buffer {
        // A `wgpu::Device` lists the buffers made through it, and each buffer scans that whole list when it is
        // dropped, which takes quadratic time. A new handle to the same device starts an empty list. Only
        // `Device::destroy` needs the list, and this backend never calls it.
        let device = self
            .device
            .as_core()
            .map_or_else(|| self.device.clone(), wgpu::Device::from_core);
        device.create_buffer(&wgpu::BufferDescriptor {
            label: convert::label(label),
            size: size.next_multiple_of(BUFFER_PADDING),
            usage,
            mapped_at_creation: false,
        })
    }
}

/// A view of a texture, for one kind of use.
pub(crate) struct View {
    pub raw: wgpu::TextureView,
    /// The slice of a volume that is drawn to. wgpu takes it in the render pass rather than in the view.
    pub slice: Option<u32>,
}

impl Wgpu {
    /// Makes a texture, which can always be copied to and from.
    pub(crate) fn new_texture(&self, spec: &TextureSpec) -> wgpu::Texture {
        let dimension = match spec.kind {
            TextureKind::D1 => wgpu::TextureDimension::D1,
            TextureKind::D3 => wgpu::TextureDimension::D3,
            _ => wgpu::TextureDimension::D2,
        };
        let second_view_format = if spec.usage.contains(TextureUsage::SRGB_VIEWS) {
            spec.format.srgb_twin().map(convert::format)
        } else {
            None
        };
        let [width, height, depth] = spec.size;
        let usage = self.texture_usage(spec);
        #[cfg(target_family = "wasm")]
        let usage = self.browser.texture_usage(spec, usage);
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: convert::label(&spec.label),
            size: wgpu::Extent3d {
                width,
                height,
                // At most one of these is more than 1.
                depth_or_array_layers: depth * spec.layers,
            },
            mip_level_count: spec.levels,
            sample_count: spec.samples,
            dimension,
            format: convert::format(spec.format),
            usage,
            view_formats: second_view_format.as_slice(),
            // Only WebGL 2 has to know.
            texture_binding_view_dimension: (self.api == wgpu::Backend::Gl)
                .then(|| convert::view_dimension(spec.kind)),
        })
    }

    /// Returns the uses that the user asked for, and those that the backend needs for itself.
    fn texture_usage(&self, spec: &TextureSpec) -> TextureUsages {
        let mut usage = TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
        if spec.usage.contains(TextureUsage::SAMPLED) {
            usage |= TextureUsages::TEXTURE_BINDING;
        }
        if spec.usage.contains(TextureUsage::RENDER_TARGET) {
            usage |= TextureUsages::RENDER_ATTACHMENT;
        }
        if spec.usage.contains(TextureUsage::STORAGE) {
            usage |= TextureUsages::STORAGE_BINDING;
        }
        if spec.levels > 1 {
            let support = self.query_format_support(spec.format);
            if support.uses.contains(FormatUses::GENERATE_MIPS) {
                // Each mip level is generated by drawing to it while sampling the one above.
                usage |= TextureUsages::TEXTURE_BINDING | TextureUsages::RENDER_ATTACHMENT;
            }
        }
        usage
    }

    /// Makes a sampler.
    pub(crate) fn new_sampler(&self, state: &SamplerState) -> wgpu::Sampler {
        let [address_mode_u, address_mode_v, address_mode_w] =
            state.address_modes.map(convert::address_mode);
        // WebGPU throws on infinity.
        let [lod_min_clamp, lod_max_clamp] = state.lod_range.map(|level| level.min(f32::MAX));
        self.device.create_sampler(&wgpu::SamplerDescriptor {
            label: convert::label(&state.label),
            address_mode_u,
            address_mode_v,
            address_mode_w,
            mag_filter: convert::filter(state.mag_filter),
            min_filter: convert::filter(state.min_filter),
            mipmap_filter: convert::mip_filter(state.mip_filter),
            lod_min_clamp,
            lod_max_clamp,
            compare: state.compare.map(convert::compare),
            anisotropy_clamp: state.anisotropy as u16,
            border_color: state.border().map(convert::border_color),
        })
    }
}

impl View {
    /// Makes a view of `texture`.
    pub fn new(texture: &wgpu::Texture, spec: &ViewSpec) -> Self {
        let usage = match spec.usage {
            ViewUse::Sampled => TextureUsages::TEXTURE_BINDING,
            ViewUse::Storage => TextureUsages::STORAGE_BINDING,
            ViewUse::Attachment | ViewUse::ShadingRate => TextureUsages::RENDER_ATTACHMENT,
        };
        let mut desc = wgpu::TextureViewDescriptor {
            usage: Some(usage),
            swizzle: convert::swizzle(spec.swizzle),
            base_mip_level: spec.levels.start,
            mip_level_count: Some(spec.levels.len() as u32),
            ..Default::default()
        };

        if spec.is_stencil {
            desc.aspect = wgpu::TextureAspect::StencilOnly;
        } else if spec.usage == ViewUse::Sampled && spec.format.has_depth() {
            // The depth alone has a format of its own, which wgpu works out.
            desc.aspect = wgpu::TextureAspect::DepthOnly;
        } else {
            desc.format = Some(convert::format(spec.format));
        }

        let mut slice = None;
        if texture.dimension() == wgpu::TextureDimension::D3 {
            // wgpu's views of a volume always have all its slices.
            desc.dimension = Some(wgpu::TextureViewDimension::D3);
            desc.array_layer_count = Some(1);
            if spec.usage == ViewUse::Attachment {
                slice = Some(spec.layers.start);
            }
        } else {
            desc.dimension = Some(if spec.usage == ViewUse::Storage {
                convert::storage_view_dimension(spec.kind)
            } else {
                convert::view_dimension(spec.kind)
            });
            desc.base_array_layer = spec.layers.start;
            desc.array_layer_count = Some(spec.layers.len() as u32);
        }

        Self {
            raw: texture.create_view(&desc),
            slice,
        }
    }
}
