//! Working on the host's device, and sharing buffers and textures with it. `rhi-wgpu-host` offers these calls.

use crate::driver::Wgpu;
use crate::open::{describe, start};
use crate::workarounds::Workarounds;
use crate::{capabilities, convert, resource};
use rhi_core::backend::Settings;
use rhi_core::native::{NativeBuffer, NativeTexture};
use rhi_core::{
    Backend, Buffer, BufferUsage, Error, ErrorKind, Result, Rhi, Texture, TextureDesc,
    TextureFormat, TextureUsage, ensure, error,
};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use wgpu::{BufferUsages, TextureUsages};

/// The features of an adapter that the backend can use.
pub fn useful_features(adapter: &wgpu::Adapter) -> wgpu::Features {
    let mut features = adapter.features() & capabilities::wanted_features();
    if Workarounds::for_adapter(&adapter.get_info(), &Settings::default()).avoids_binding_arrays {
        features.remove(capabilities::BINDING_ARRAYS);
    }
    features
}

/// Opens rhi on the host's device, whose callbacks it leaves alone.
pub fn adopt(
    adapter: &wgpu::Adapter,
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    settings: &Settings,
) -> Result<Rhi> {
    let info = adapter.get_info();
    let is_known =
        wgpu::Backends::PRIMARY.contains(info.backend.into()) && device.as_core().is_some();
    ensure!(
        is_known,
        Unavailable,
        "rhi works on wgpu's Vulkan, Metal and Direct3D 12, not on {:?}",
        info.backend
    );
    ensure!(
        device.adapter_info() == info,
        WrongDevice,
        "the device is not of that adapter"
    );
    let workarounds = Workarounds::for_adapter(&info, settings);
    let driver = Wgpu::new(
        None,
        adapter.clone(),
        device.clone(),
        queue.clone(),
        None,
        workarounds,
    );
    let probe = || queue.submit([device.create_command_encoder(&Default::default()).finish()]);
    let submitted = driver.checked(ErrorKind::WrongDevice, probe)?;
    ensure!(
        submitted.is_some(),
        WrongDevice,
        "the queue does not work with the device"
    );
    start(driver, describe(0, info), settings)
}

fn not_wgpu(backend: Backend) -> Error {
    error!(
        WrongDevice,
        "an object of wgpu's does not work on {backend}"
    )
}

/// Tells one of wgpu's objects from all other live ones, since wgpu hashes its address.
fn key_of(object: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(object)
}

/// Gives rhi a handle to the host's buffer.
pub fn wrap_buffer(rhi: &Rhi, buffer: &wgpu::Buffer) -> Result<Buffer> {
    if rhi.backend() != Backend::Wgpu {
        return Err(not_wgpu(rhi.backend()));
    }
    let copies = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
    ensure!(
        buffer.usage().contains(copies),
        InvalidInput,
        "the buffer needs the usages `COPY_SRC` and `COPY_DST`, by which rhi keeps its ranges apart"
    );
    ensure!(
        buffer.size().is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT),
        InvalidInput,
        "the buffer's size of {} is no multiple of 4",
        buffer.size()
    );
    let mut usage = BufferUsage::empty();
    for (native, own) in [
        (BufferUsages::VERTEX, BufferUsage::VERTEX),
        (BufferUsages::INDEX, BufferUsage::INDEX),
        (BufferUsages::UNIFORM, BufferUsage::UNIFORM),
        (BufferUsages::STORAGE, BufferUsage::STORAGE),
        (BufferUsages::INDIRECT, BufferUsage::INDIRECT),
    ] {
        if buffer.usage().contains(native) {
            usage |= own;
        }
    }
    let native = NativeBuffer::Object(std::ptr::from_ref(buffer).expose_provenance());
    // SAFETY: this backend takes the address for a `wgpu::Buffer`, and clones that. wgpu checks every use of it.
    let wrapped = unsafe { rhi.wrap_buffer(usage, buffer.size(), native) }?;
    Ok(wrapped.sole_handle(key_of(buffer)))
}

/// Gives rhi a handle to the host's texture.
pub fn wrap_texture(rhi: &Rhi, texture: &wgpu::Texture) -> Result<Texture> {
    if rhi.backend() != Backend::Wgpu {
        return Err(not_wgpu(rhi.backend()));
    }
    let is_same = |&&format: &&TextureFormat| convert::format(format) == texture.format();
    let format = *TextureFormat::ALL
        .iter()
        .find(is_same)
        .ok_or_else(|| error!(Unsupported, "rhi has no format {:?}", texture.format()))?;
    let (width, height, depth) = (
        texture.width(),
        texture.height(),
        texture.depth_or_array_layers(),
    );
    let desc = match texture.dimension() {
        wgpu::TextureDimension::D1 => TextureDesc::new_1d(format, width),
        wgpu::TextureDimension::D2 if depth == 1 => TextureDesc::new_2d(format, width, height),
        wgpu::TextureDimension::D2 => TextureDesc::new_2d(format, width, height).array(depth),
        wgpu::TextureDimension::D3 => TextureDesc::new_3d(format, width, height, depth),
    };
    let mut usage = TextureUsage::empty();
    for (native, own) in [
        (TextureUsages::TEXTURE_BINDING, TextureUsage::SAMPLED),
        (TextureUsages::STORAGE_BINDING, TextureUsage::STORAGE),
        (
            TextureUsages::RENDER_ATTACHMENT,
            TextureUsage::RENDER_TARGET,
        ),
    ] {
        if texture.usage().contains(native) {
            usage |= own;
        }
    }
    let desc = desc
        .usage(usage)
        .levels(texture.mip_level_count())
        .samples(texture.sample_count());
    let native = NativeTexture::Object {
        address: std::ptr::from_ref(texture).expose_provenance(),
        can_copy_from: texture.usage().contains(TextureUsages::COPY_SRC),
        can_copy_to: texture.usage().contains(TextureUsages::COPY_DST),
    };
    // SAFETY: this backend takes the address for a `wgpu::Texture`, and clones that. wgpu checks every use of it.
    let wrapped = unsafe { rhi.wrap_texture(desc, native) }?;
    Ok(wrapped.sole_handle(key_of(texture)))
}

/// Gives wgpu's buffer behind one that others may use.
pub fn buffer_of(buffer: &Buffer) -> Result<wgpu::Buffer> {
    let raw = buffer.with_object(|object| {
        let own = object.downcast_ref::<resource::Buffer>();
        own.map(|own| own.raw.clone())
            .ok_or_else(|| error!(WrongDevice, "the buffer is not of the `wgpu` backend"))
    })?;
    buffer.sole_handle(key_of(&raw));
    Ok(raw)
}

/// Gives wgpu's texture behind one that others may use.
pub fn texture_of(texture: &Texture) -> Result<wgpu::Texture> {
    let raw: wgpu::Texture = texture.with_object(|object| {
        object
            .downcast_ref()
            .cloned()
            .ok_or_else(|| error!(WrongDevice, "the texture is not of the `wgpu` backend"))
    })?;
    texture.sole_handle(key_of(&raw));
    Ok(raw)
}

impl Wgpu {
    /// Fails unless `name` can put its resource into this device's commands.
    fn check_is_own(&self, name: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<()> {
        self.checked(ErrorKind::WrongDevice, || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            name(&mut encoder);
            encoder.finish();
        })
    }

    /// # Safety
    /// The address is that of a live `wgpu::Buffer`.
    pub(crate) unsafe fn borrow_buffer(&self, address: usize) -> Result<resource::Buffer> {
        // SAFETY: the buffer is alive, and is only borrowed until it is cloned.
        let buffer = unsafe { &*std::ptr::with_exposed_provenance::<wgpu::Buffer>(address) };
        let transition = wgpu::BufferTransition {
            buffer,
            state: wgpu::BufferUses::COPY_SRC,
        };
        self.check_is_own(|encoder| {
            encoder.transition_resources([transition].into_iter(), [].into_iter())
        })?;
        Ok(resource::Buffer::new(buffer.clone()))
    }

    /// # Safety
    /// The address is that of a live `wgpu::Texture`.
    pub(crate) unsafe fn borrow_texture(&self, address: usize) -> Result<wgpu::Texture> {
        // SAFETY: the texture is alive, and is only borrowed until it is cloned.
        let texture = unsafe { &*std::ptr::with_exposed_provenance::<wgpu::Texture>(address) };
        let transition = wgpu::TextureTransition {
            texture,
            selector: None,
            state: wgpu::TextureUses::COPY_SRC,
        };
        self.check_is_own(|encoder| {
            encoder.transition_resources([].into_iter(), [transition].into_iter())
        })?;
        Ok(texture.clone())
    }
}
