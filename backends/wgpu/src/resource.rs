//! Buffers, textures, views and samplers.
//!
//! # How data from the CPU reaches a buffer
//!
//! wgpu survives exhausted memory in `create_buffer`, but loses the device if memory runs out in
//! `Queue::write_buffer`, which allocates a hidden staging buffer for each call. So bulk data avoids that call:
//!
//! - A staging buffer is mapped and filled directly, which allocates nothing.
//! - A bindable buffer cannot be mapped. A large write to one goes through a temporary staging buffer of the
//!   backend's own, and a small write through the queue. [`QueueWrites`] decides which.

use crate::convert;
use crate::driver::Wgpu;
use parking_lot::Mutex;
use rhi_core::backend::{
    Backing, BufferSpec, Memory, SamplerState, TextureSpec, ViewSpec, ViewUse, copy_bytes,
};
use rhi_core::{Error, ErrorKind, FormatUses, Result, TextureKind, TextureUsage, error};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;
use std::time::Duration;
use wgpu::{BufferUsages, MapMode, TextureUsages};

/// The size of every native buffer is a multiple of this, so that copies and bindings can be rounded up.
pub(crate) const BUFFER_PADDING: u64 = 32;

/// wgpu copies and maps only whole words of this many bytes.
const WORD_SIZE: u64 = wgpu::COPY_BUFFER_ALIGNMENT;

/// The usage of a buffer that the CPU fills and the GPU copies from. wgpu allows nothing else with `MAP_WRITE`.
const STAGING_USAGE: BufferUsages = BufferUsages::MAP_WRITE.union(BufferUsages::COPY_SRC);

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
const ONLY_QUEUES: bool = cfg!(target_family = "wasm");

/// A native buffer.
pub(crate) struct Buffer {
    pub raw: wgpu::Buffer,
    /// This lock is held while the buffer is mapped, because wgpu allows only one mapping at a time.
    map_lock: Mutex<()>,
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

/// Counts the bytes that go through `Queue::write_buffer`, to keep its hidden staging buffers from needing new memory.
///
/// On Vulkan, wgpu takes those buffers from a pool whose first block, of 16 MiB, it never frees. That block is
/// allocated when the device opens, so writes that fit in it cannot run out of memory.
#[derive(Default)]
pub(crate) struct QueueWrites {
    /// The number of bytes written since the device opened.
    written: AtomicU64,
    /// The number of those bytes whose staging buffers wgpu has freed.
    freed: AtomicU64,
}

impl QueueWrites {
    /// A write of at most this size always uses the queue, because a submission of its own would cost far more.
    const ALWAYS_QUEUED: u64 = 4 << 10;
    /// A write of more than this size never uses the queue.
    const MAX_QUEUED: u64 = 1 << 20;
    /// The writes in flight may hold this much of the block. The rest is left for gaps and for the smallest writes.
    const BUDGET: u64 = 12 << 20;

    /// Says whether a write of `size` bytes should use the queue.
    fn has_room_for(&self, size: u64) -> bool {
        let freed = self.freed.load(Ordering::Relaxed);
        let in_flight = self.written().saturating_sub(freed);
        size <= Self::ALWAYS_QUEUED
            || (size <= Self::MAX_QUEUED && in_flight + size <= Self::BUDGET)
    }

    /// Returns the number of bytes written so far, all of which the next submission carries out.
    pub fn written(&self) -> u64 {
        self.written.load(Ordering::Relaxed)
    }

    /// Notes that the first `written` bytes have reached their buffers.
    pub fn mark_freed(&self, written: u64) {
        self.freed.fetch_max(written, Ordering::Relaxed);
    }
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

    fn allocate_buffer(&self, label: &str, size: u64, usage: BufferUsages) -> wgpu::Buffer {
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

    /// Makes wgpu allocate the block that [`QueueWrites`] relies on, while there is still memory for it.
    pub(crate) fn reserve_queue_staging(&self) -> Result<()> {
        self.checked(ErrorKind::Driver, || {
            let buffer = self.raw_buffer("", WORD_SIZE, BufferUsages::empty());
            self.write(&buffer, 0, &[0; WORD_SIZE as usize]);
        })
    }

    /// Writes to a buffer that the GPU is not using, by the route that the module's documentation describes.
    pub(crate) fn upload(&self, buffer: &Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        #[cfg(target_family = "wasm")]
        self.write_index_twin(buffer, offset, bytes);
        if buffer.raw.usage().contains(BufferUsages::MAP_WRITE) {
            let _map_guard = buffer.map_lock.lock();
            self.write_mapped(&buffer.raw, offset, bytes)
        } else if ONLY_QUEUES || self.queue_writes.has_room_for(bytes.len() as u64) {
            self.checked(ErrorKind::Driver, || self.write(&buffer.raw, offset, bytes))
        } else {
            self.write_through_staging(&buffer.raw, offset, bytes)
        }
    }

    /// Writes `bytes` through the queue, ahead of the next submission, and pads their last word with zeros.
    pub(crate) fn write(&self, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks::<{ WORD_SIZE as usize }>();
        let words = words.as_flattened();
        self.queue.write_buffer(buffer, offset, words);
        if !rest.is_empty() {
            let mut last_word = [0; WORD_SIZE as usize];
            last_word[..rest.len()].copy_from_slice(rest);
            let last_offset = offset + words.len() as u64;
            self.queue.write_buffer(buffer, last_offset, &last_word);
        }
        let written = &self.queue_writes.written;
        written.fetch_add(bytes.len() as u64, Ordering::Relaxed);
    }

    /// Does what [`write`](Self::write) does, but leaves the device working if memory runs out.
    fn write_through_staging(
        &self,
        buffer: &wgpu::Buffer,
        offset: u64,
        bytes: &[u8],
    ) -> Result<()> {
        let size = (bytes.len() as u64).next_multiple_of(WORD_SIZE);
        let staging = self.checked(ErrorKind::Driver, || {
            self.allocate_buffer("", size, STAGING_USAGE)
        })?;
        self.write_mapped(&staging, 0, bytes)?;
        // Submitting at once keeps this write in order with those that go through the queue.
        self.checked(ErrorKind::Driver, || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&staging, 0, buffer, offset, size);
            self.queue.submit([encoder.finish()]);
        })
    }

    /// Writes to a staging buffer that the GPU is not using.
    fn write_mapped(&self, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let mapping = self.map(buffer, MapMode::Write, offset, bytes.len())?;
        let mut view = buffer
            .get_mapped_range_mut(mapping.range.clone())
            .map_err(map_error)?;
        view.slice(mapping.requested.clone()).copy_from_slice(bytes);
        Ok(())
    }

    /// Reads from a readback buffer that the GPU has finished writing.
    pub(crate) fn read(&self, buffer: &Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        #[cfg(target_family = "wasm")]
        if !buffer.raw.usage().contains(BufferUsages::MAP_READ) {
            return buffer.in_browser.read_mirror(offset, bytes);
        }
        let _map_guard = buffer.map_lock.lock();
        let mapping = self.map(&buffer.raw, MapMode::Read, offset, bytes.len())?;
        let view = buffer
            .raw
            .get_mapped_range(mapping.range.clone())
            .map_err(map_error)?;
        let mapped = &view[mapping.requested.clone()];
        // SAFETY: as many bytes were requested as `bytes` has, and that is borrowed exclusively.
        unsafe { copy_bytes(mapped.as_ptr(), bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    /// Maps `len` bytes at `offset` of a buffer that the GPU is not using. This does not wait for the GPU.
    fn map<'a>(
        &self,
        buffer: &'a wgpu::Buffer,
        mode: MapMode,
        offset: u64,
        len: usize,
    ) -> Result<Mapping<'a>> {
        // wgpu zeroes whatever is mapped for the first time, so no more is mapped than alignment demands.
        let lead = offset % wgpu::MAP_ALIGNMENT;
        let mapping = Mapping {
            buffer,
            range: offset - lead..(offset + len as u64).next_multiple_of(WORD_SIZE),
            requested: lead as usize..lead as usize + len,
        };
        let (sender, receiver) = mpsc::channel();
        self.checked(ErrorKind::Driver, || {
            buffer.map_async(mode, mapping.range.clone(), move |result| {
                _ = sender.send(result);
            });
        })?;
        // One poll is enough, unless another thread's poll has taken the callback and is about to run it.
        loop {
            self.poll(None, Duration::ZERO)?;
            let answer = if cfg!(target_family = "wasm") {
                Ok(receiver.try_recv().map_err(map_error)?)
            } else {
                receiver.recv_timeout(Duration::from_micros(100))
            };
            if let Ok(result) = answer {
                result.map_err(map_error)?;
                return Ok(mapping);
            }
        }
    }
}

/// A mapped range of a buffer, which is unmapped when this is dropped. Views of it have to be dropped first.
struct Mapping<'a> {
    buffer: &'a wgpu::Buffer,
    /// The mapped bytes of the buffer, aligned as wgpu requires.
    range: Range<u64>,
    /// The bytes that were asked for, counted from the start of `range`.
    requested: Range<usize>,
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        self.buffer.unmap();
    }
}

fn map_error(cause: impl std::fmt::Display) -> Error {
    error!(Driver, "a buffer could not be mapped: {cause}")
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
