//! rhi on a wgpu device that the host made, with push constants and otherwise wgpu's default features and limits,
//! as far as the adapter has those.

use crate::compute::dispatch::INCREMENT;
use crate::harness::*;
use rhi_wgpu_host::v31 as guest;
use std::sync::{Arc, Mutex};
use wgpu::{BufferUsages, TextureUsages};

cases! { both_sides_take_turns_on_a_buffer draws_into_the_hosts_texture the_host_uses_ours the_hosts_handler_stays push_constants_need_no_limit
an_object_has_one_handle a_missing_usage_fails_the_call wrong_objects a_destroyed_device_is_an_error }

struct Host {
    adapter: wgpu::Adapter,
    device: wgpu::Device,
    queue: wgpu::Queue,
    errors: Arc<Mutex<Vec<String>>>,
}

impl Host {
    fn new(gpu: &Gpu) -> Self {
        let mut desc = wgpu::InstanceDescriptor::new_without_display_handle();
        desc.flags
            .set(wgpu::InstanceFlags::debugging(), gpu.profile.uses_layer());
        let adapters = pollster::block_on(
            wgpu::Instance::new(desc).enumerate_adapters(wgpu::Backends::PRIMARY),
        );
        Self::on(&adapters[gpu.adapter().index], 16)
    }

    fn on(adapter: &wgpu::Adapter, max_immediate_size: u32) -> Self {
        let desc = wgpu::DeviceDescriptor {
            required_features: wgpu::Features::IMMEDIATES,
            required_limits: wgpu::Limits {
                max_immediate_size,
                ..wgpu::Limits::default().or_worse_values_from(&adapter.limits())
            },
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&desc)).unwrap();
        let errors = Arc::<Mutex<Vec<String>>>::default();
        let sink = errors.clone();
        device.on_uncaptured_error(Arc::new(move |error| {
            sink.lock().unwrap().push(error.to_string())
        }));
        Self {
            adapter: adapter.clone(),
            device,
            queue,
            errors,
        }
    }

    fn guest(&self, gpu: &Gpu) -> Result<Gpu> {
        Ok(gpu.around(guest::adopt(
            &self.adapter,
            &self.device,
            &self.queue,
            gpu.options(),
        )?))
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    fn texture(&self) -> wgpu::Texture {
        self.texture_for(
            TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC | TextureUsages::COPY_DST,
        )
    }

    fn texture_for(&self, usage: TextureUsages) -> wgpu::Texture {
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d {
                width: 4,
                height: 2,
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage,
            view_formats: &[],
            texture_binding_view_dimension: None,
        })
    }

    /// Gives what `copy` puts into a buffer of 512 bytes.
    fn read(&self, copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer)) -> Vec<u8> {
        let staging = self.buffer(512, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        copy(&mut encoder, &staging);
        self.queue.submit([encoder.finish()]);
        let (sender, receiver) = std::sync::mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, .., move |outcome| {
            sender.send(outcome).unwrap()
        });
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
        receiver.recv().unwrap().unwrap();
        assert_eq!(*self.errors.lock().unwrap(), [""; 0]);
        staging.get_mapped_range(..).unwrap().to_vec()
    }

    fn first_word(&self, buffer: &wgpu::Buffer) -> u32 {
        bytemuck::pod_read_unaligned(
            &self.read(|encoder, staging| encoder.copy_buffer_to_buffer(buffer, 0, staging, 0, 4))
                [..4],
        )
    }

    fn picture(&self, texture: &wgpu::Texture) -> String {
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(256),
            ..Default::default()
        };
        let rows = self.read(|encoder, buffer| {
            encoder.copy_texture_to_buffer(
                texture.as_image_copy(),
                wgpu::TexelCopyBufferInfo { buffer, layout },
                texture.size(),
            )
        });
        letters([&rows[..16], &rows[256..272]].concat().as_chunks().0, 4)
    }

    fn write(&self, texture: &wgpu::Texture, picture: &str) {
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(16),
            ..Default::default()
        };
        self.queue.write_texture(
            texture.as_image_copy(),
            pixels(picture).as_flattened(),
            layout,
            texture.size(),
        );
    }
}

const STORAGE: BufferUsages = BufferUsages::STORAGE
    .union(BufferUsages::COPY_SRC)
    .union(BufferUsages::COPY_DST);

fn increment(gpu: &Gpu, buffer: &Buffer) -> Outcome {
    let mut frame = gpu.begin_frame()?;
    frame
        .compute_pass()
        .set_pipeline(&gpu.compute(INCREMENT)?)
        .set_shader_resources(&gpu.set([buffer])?)
        .dispatch(1, 1, 1)?;
    frame.submit().map(drop)
}

fn both_sides_take_turns_on_a_buffer(gpu: &Gpu) -> Outcome {
    let host = Host::new(gpu);
    let gpu = &host.guest(gpu)?;
    let native = host.buffer(4, STORAGE);
    let buffer = guest::wrap_buffer(gpu, &native)?;
    for start in [5_u32, 50] {
        host.queue.write_buffer(&native, 0, &start.to_ne_bytes());
        increment(gpu, &buffer)?;
        assert_eq!(host.first_word(&native), start + 1);
    }
    gpu.frame(|frame| frame.upload_buffer(&buffer, 1, &[1_u8]))?;
    gpu.shutdown();
    assert_eq!(host.first_word(&native), 256 + 51);
    Ok(())
}

fn draws_into_the_hosts_texture(gpu: &Gpu) -> Outcome {
    let host = Host::new(gpu);
    let gpu = &host.guest(gpu)?;
    let native = host.texture();
    host.write(&native, "BBBB BBBB");
    let texture = guest::wrap_texture(gpu, &native)?;
    gpu.frame(|frame| super::vulkan::paint_top_left(gpu, frame, &texture))?;
    assert_eq!(host.picture(&native), "GGGB BBBB");
    Ok(())
}

fn the_host_uses_ours(gpu: &Gpu) -> Outcome {
    let host = Host::new(gpu);
    let gpu = &host.guest(gpu)?;
    let buffer = gpu.new_buffer(BufferUsage::STORAGE | BufferUsage::EXPORT, 4)?;
    let native = guest::buffer_of(&buffer)?;
    host.queue.write_buffer(&native, 0, &7_u32.to_ne_bytes());
    increment(gpu, &buffer)?;
    drop(buffer);
    gpu.wait_idle()?;
    gpu.read::<u32>(&gpu.buffer(&[1_u32])?)?;
    assert_eq!(host.first_word(&native), 8);

    let texture = gpu.new_texture(
        TextureDesc::new_2d(RGBA8, 4, 2).usage(TextureUsage::RENDER_TARGET | TextureUsage::EXPORT),
    )?;
    let native = guest::texture_of(&texture)?;
    host.write(&native, "RRRR RRRR");
    gpu.frame(|frame| super::vulkan::paint_top_left(gpu, frame, &texture))?;
    assert_eq!(host.picture(&native), "GGGR RRRR");
    Ok(())
}

fn the_hosts_handler_stays(gpu: &Gpu) -> Outcome {
    let host = Host::new(gpu);
    let gpu = &host.guest(gpu)?;
    let native = host.buffer(4, STORAGE);
    let buffer = guest::wrap_buffer(gpu, &native)?;
    native.destroy();
    assert!(gpu.frame(|frame| frame.fill_buffer(&buffer, 0)).is_err());
    assert_eq!(host.errors.lock().unwrap().len(), 0);
    host.buffer(4, BufferUsages::empty());
    assert_eq!(host.errors.lock().unwrap().len(), 1);
    assert_eq!(gpu.read::<u32>(&gpu.buffer(&[3_u32])?)?, [3]);
    Ok(())
}

fn push_constants_need_no_limit(gpu: &Gpu) -> Outcome {
    let host = Host::on(&Host::new(gpu).adapter, 0);
    let gpu = host.guest(gpu)?;
    let pipeline = gpu.new_graphics_pipeline(painter(RGBA8))?;
    let texture = gpu.target(RGBA8, 4, 1)?;
    gpu.frame(|frame| {
        let mut pass = frame.render_pass(&cleared(&texture))?;
        fill(pass.set_pipeline(&pipeline), &columns(0..2, 0.0), 'G')
    })?;
    assert_eq!(gpu.picture(&texture)?, "GG..");
    Ok(())
}

fn an_object_has_one_handle(gpu: &Gpu) -> Outcome {
    let host = Host::new(gpu);
    let gpu = &host.guest(gpu)?;
    let native = host.texture();
    let first = guest::wrap_texture(gpu, &native)?;
    let second = guest::wrap_texture(gpu, &native.clone())?;
    let source = gpu.target(RGBA8, 4, 2)?;
    let destination = gpu.target(RGBA8, 4, 2)?;
    gpu.frame(|frame| {
        frame.clear_texture(&source, [0.0, 1.0, 0.0, 1.0])?;
        frame.copy_texture(&source, &first)?;
        frame.copy_texture(&second, &destination)
    })?;
    assert_eq!(gpu.picture(&destination)?, "GGGG GGGG");
    assert_ne!(guest::wrap_texture(gpu, &host.texture())?, first);

    let native = host.buffer(4, STORAGE);
    assert_eq!(
        guest::wrap_buffer(gpu, &native)?,
        guest::wrap_buffer(gpu, &native)?
    );
    let own = gpu.new_buffer(BufferUsage::EXPORT, 4)?;
    assert_eq!(guest::wrap_buffer(gpu, &guest::buffer_of(&own)?)?, own);
    let own = gpu.new_texture(TextureDesc::new_2d(RGBA8, 1, 1).usage(TextureUsage::EXPORT))?;
    assert_eq!(guest::wrap_texture(gpu, &guest::texture_of(&own)?)?, own);
    Ok(())
}

fn a_missing_usage_fails_the_call(gpu: &Gpu) -> Outcome {
    let host = Host::new(gpu);
    let gpu = &host.guest(gpu)?;
    let drawn = &guest::wrap_texture(gpu, &host.texture_for(TextureUsages::RENDER_ATTACHMENT))?;
    let sampled = &guest::wrap_texture(gpu, &host.texture_for(TextureUsages::TEXTURE_BINDING))?;
    let own = &gpu.target(RGBA8, 4, 2)?;
    let buffer = &gpu.zeros(8)?;
    gpu.frame(|frame| {
        frame.clear_texture(own, [0.0, 1.0, 0.0, 1.0])?;
        for reads in [
            frame.read_back_texture::<u8>(drawn).map(drop),
            frame.copy_texture(drawn, own),
            frame.copy_texture_to_buffer(drawn, buffer),
            frame.blit(drawn, own, Filter::Nearest),
        ] {
            fails(reads, ErrorKind::InvalidInput, &["COPY_SRC"]);
        }
        for writes in [
            frame.upload_texture(sampled, &[0_u32; 8]),
            frame.copy_texture(own, sampled),
            frame.copy_buffer_to_texture(buffer, sampled),
            frame.blit(own, sampled, Filter::Nearest),
            frame.clear_texture(sampled, [0.0; 4]),
        ] {
            fails(writes, ErrorKind::InvalidInput, &["COPY_DST"]);
        }
        frame.blit(sampled, drawn, Filter::Nearest)
    })?;
    assert_eq!(gpu.picture(own)?, "GGGG GGGG");
    Ok(())
}

fn wrong_objects(gpu: &Gpu) -> Outcome {
    let host = Host::new(gpu);
    let guest = &host.guest(gpu)?;
    for stranger in [Host::on(&host.adapter, 16), Host::new(gpu)] {
        fails(
            guest::wrap_buffer(guest, &stranger.buffer(4, STORAGE)),
            ErrorKind::WrongDevice,
            &[],
        );
        fails(
            guest::wrap_texture(guest, &stranger.texture()),
            ErrorKind::WrongDevice,
            &[],
        );
    }
    fails(
        guest::adopt(
            &host.adapter,
            &host.device,
            &Host::on(&host.adapter, 16).queue,
            Options::new(),
        ),
        ErrorKind::WrongDevice,
        &["queue"],
    );
    fails(
        guest::wrap_buffer(guest, &host.buffer(4, BufferUsages::STORAGE)),
        ErrorKind::InvalidInput,
        &["COPY_SRC"],
    );
    fails(
        guest::wrap_buffer(guest, &host.buffer(6, STORAGE)),
        ErrorKind::InvalidInput,
        &["multiple of 4"],
    );
    fails(
        guest::buffer_of(&guest.zeros(1)?),
        ErrorKind::InvalidInput,
        &["EXPORT"],
    );
    fails(
        guest::texture_of(&guest.texture_of("R")?),
        ErrorKind::InvalidInput,
        &["EXPORT"],
    );
    fails(
        guest::wrap_buffer(
            &open_with(Options::new().backend(Backend::Null))?,
            &host.buffer(4, STORAGE),
        ),
        ErrorKind::WrongDevice,
        &["null"],
    );
    Ok(())
}

fn a_destroyed_device_is_an_error(gpu: &Gpu) -> Outcome {
    let host = Host::new(gpu);
    let gpu = &host.guest(gpu)?;
    let buffer = gpu.buffer(&[1_u32])?;
    host.device.destroy();
    fails(
        gpu.frame(|frame| frame.fill_buffer(&buffer, 0)),
        ErrorKind::DeviceLost,
        &["host"],
    );
    assert!(gpu.is_lost());
    assert!(gpu.read::<u32>(&buffer).is_err());
    Ok(())
}
