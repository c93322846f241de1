//! rhi on a device that the host made.

#[path = "../../../samples/ash_host/host.rs"]
pub(super) mod host;

use crate::compute::dispatch::INCREMENT;
use crate::harness::*;
use ash::vk::{self, Handle};
use host::Host;
use rhi::native::*;

cases! {
    draws_into_the_hosts_image a_capture_keeps_the_hosts_layouts semaphores_order_both_sides computes_in_the_hosts_buffer native_commands_run_in_place
    the_queue_is_shared handles_outlive_the_hosts_device
}

pub(super) fn host(gpu: &Gpu) -> (Host, Gpu) {
    host_with(gpu, gpu.options())
}

fn host_with(gpu: &Gpu, options: Options) -> (Host, Gpu) {
    let layers = Vec::from_iter(
        gpu.profile
            .uses_layer()
            .then_some(c"VK_LAYER_KHRONOS_validation"),
    );
    let host = Host::new(&layers, options).unwrap();
    let guest = gpu.around(host.rhi.clone());
    (host, guest)
}

pub(super) fn wrap(gpu: &Gpu, image: vk::Image) -> Result<Texture> {
    let [entry_layout, exit_layout] = [
        vk::ImageLayout::TRANSFER_DST_OPTIMAL,
        vk::ImageLayout::TRANSFER_SRC_OPTIMAL,
    ]
    .map(vk::ImageLayout::as_raw);
    let desc =
        TextureDesc::new_2d(RGBA8, 4, 2).usage(TextureUsage::RENDER_TARGET | TextureUsage::SAMPLED);
    // SAFETY: each case makes such an image, which lives until its host has shut rhi down.
    unsafe {
        gpu.wrap_texture(
            desc,
            NativeTexture::vulkan(image.as_raw(), entry_layout, exit_layout),
        )
    }
}

pub(super) fn paint_top_left(gpu: &Gpu, frame: &mut Frame, texture: &Texture) -> Outcome {
    let pipeline = gpu.new_graphics_pipeline(painter(RGBA8))?;
    fill(
        frame
            .render_pass(&RenderTarget::new().color(texture))?
            .set_pipeline(&pipeline),
        &quad([-1.0, 1.0, 0.5, 0.0], 0.0),
        'G',
    )
}

pub(super) fn hosts_picture(host: &mut Host, image: vk::Image, waits: &[vk::Semaphore]) -> String {
    letters(host.read(image, [4, 2], waits).unwrap().as_chunks().0, 4)
}

fn draws_into_the_hosts_image(gpu: &Gpu) -> Outcome {
    draw_into_image(host(gpu))
}

fn draw_into_image((mut host, gpu): (Host, Gpu)) -> Outcome {
    let image = host.image([4, 2]).unwrap();
    for (background, expected) in [('B', "GGGB BBBB"), ('R', "GGGR RRRR")] {
        host.clear(image, paint(background), &[]).unwrap();
        let texture = wrap(&gpu, image)?;
        let seen = gpu.frame(|frame| {
            paint_top_left(&gpu, frame, &texture).and_then(|()| frame.read_back_texture(&texture))
        })?;
        drop(texture);
        assert_eq!(
            [
                letters(&seen.wait()?, 4),
                hosts_picture(&mut host, image, &[])
            ],
            [expected; 2]
        );
    }
    Ok(())
}

fn a_capture_keeps_the_hosts_layouts(gpu: &Gpu) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let options = gpu.options().capture(folder.path().join("app.rhic"));
    draw_into_image(host_with(gpu, options))
}

fn semaphores_order_both_sides(gpu: &Gpu) -> Outcome {
    let (mut host, gpu) = host(gpu);
    let (image, mut frame) = (host.image([4, 2]).unwrap(), gpu.begin_frame()?);
    let mut timeline =
        vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    // SAFETY: the semaphores are of this device, are each signalled once, and go when it is idle.
    unsafe {
        let infos = [
            Default::default(),
            Default::default(),
            vk::SemaphoreCreateInfo::default().push_next(&mut timeline),
        ];
        let all @ [cleared, drawn, gate] =
            infos.map(|info| host.device.create_semaphore(&info, None).unwrap());
        let native = |semaphore: vk::Semaphore| NativeSemaphore::vulkan(semaphore.as_raw(), 5);
        let submitted = gpu.begin_frame().and_then(|mut first| {
            first
                .signal_semaphore(native(gate))
                .and_then(|()| first.submit())
        })?;
        host.clear(image, paint('B'), &[cleared]).unwrap();
        frame.wait_for_semaphore(native(cleared))?;
        frame.wait_for_semaphore(native(gate))?;
        frame.signal_semaphore(native(drawn))?;
        paint_top_left(&gpu, &mut frame, &wrap(&gpu, image)?)?;
        frame.submit()?;
        assert_eq!(hosts_picture(&mut host, image, &[drawn]), "GGGB BBBB");
        let value = if gpu.adapter().driver.starts_with("Vulkan 1.1") {
            ash::khr::timeline_semaphore::Device::new(&host.instance, &host.device)
                .get_semaphore_counter_value(gate)
        } else {
            host.device.get_semaphore_counter_value(gate)
        };
        assert!(submitted.is_ready()?);
        assert_eq!(value, Ok(5));
        all.into_iter()
            .for_each(|semaphore| host.device.destroy_semaphore(semaphore, None));
    }
    Ok(())
}

fn computes_in_the_hosts_buffer(gpu: &Gpu) -> Outcome {
    let (mut host, gpu) = host(gpu);
    let (raw, bytes) = host.buffer(260).unwrap();
    // SAFETY: the buffer holds these bytes, and the host touches them only between frames that have ended.
    unsafe {
        (*bytes).fill(1);
        let buffer = gpu.wrap_buffer(
            BufferUsage::STORAGE,
            4,
            NativeBuffer::vulkan(raw.as_raw(), 256),
        )?;
        gpu.dispatch(&gpu.compute(INCREMENT)?, &gpu.set([&buffer])?, 1)?;
        assert_eq!((&*bytes)[254..], [1, 1, 2, 1, 1, 1]);
        (*bytes).fill(7);
        assert_eq!(gpu.read::<u8>(&buffer)?, [7; 4]);
        fails(
            gpu.wrap_buffer(BufferUsage::STORAGE, 4, NativeBuffer::gl(1, 0)),
            ErrorKind::WrongDevice,
            &[],
        );
    }
    Ok(())
}

fn native_commands_run_in_place(gpu: &Gpu) -> Outcome {
    let (host, gpu) = host(gpu);
    let (buffer, texture, increment) = (
        gpu.buffer(&pixels("RBBG"))?,
        gpu.texture_of("WW")?,
        gpu.compute(INCREMENT)?,
    );
    let (
        NativeBuffer::Vulkan {
            buffer: raw,
            offset,
            ..
        },
        NativeTexture::Vulkan { image, .. },
    ) = (buffer.native()?, texture.native()?)
    else {
        panic!("not Vulkan's")
    };
    assert!(
        matches!(gpu.native()?, NativeDevice::Vulkan(handles) if handles.device == host.device.handle().as_raw())
    );
    let layer = vk::ImageSubresourceLayers::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .layer_count(1);
    let region = vk::BufferImageCopy::default()
        .buffer_offset(offset)
        .image_subresource(layer);
    let regions = [region.image_extent(vk::Extent3D {
        width: 2,
        height: 1,
        depth: 1,
    })];
    gpu.frame(|frame| {
        frame.copy_buffer(buffer.slice(12..), buffer.slice(4..))?;
        // SAFETY: the copy is within both resources, which are named.
        unsafe {
            frame.run_native(&[&buffer], &[&texture], |commands| {
                let NativeCommands::Vulkan {
                    command_buffer: commands,
                    ..
                } = commands
                else {
                    panic!("not Vulkan's")
                };
                let (commands, buffer, image) = (
                    Handle::from_raw(commands),
                    Handle::from_raw(raw),
                    Handle::from_raw(image),
                );
                host.device.cmd_copy_buffer_to_image(
                    commands,
                    buffer,
                    image,
                    vk::ImageLayout::GENERAL,
                    &regions,
                );
            })?;
        }
        frame
            .compute_pass()
            .set_pipeline(&increment)
            .set_shader_resources(&gpu.set([&buffer])?)
            .dispatch(1, 1, 1)
    })?;
    assert_eq!(gpu.picture(&texture)?, "RG");
    Ok(())
}

fn the_queue_is_shared(gpu: &Gpu) -> Outcome {
    let (host, gpu) = host(gpu);
    let (buffer, held) = (gpu.buffer(&[0u32])?, host.queue.lock().unwrap());
    std::thread::scope(|scope| {
        let guest = scope.spawn(|| gpu.frame(|frame| frame.fill_buffer(&buffer, 3)));
        std::thread::sleep(std::time::Duration::from_millis(50));
        assert!(
            !guest.is_finished(),
            "rhi used the queue while the host held it"
        );
        drop(held);
        guest.join().unwrap()
    })?;
    assert_eq!(gpu.read::<u32>(&buffer)?, [3]);
    Ok(())
}

fn handles_outlive_the_hosts_device(gpu: &Gpu) -> Outcome {
    let (host, gpu) = host(gpu);
    let (buffer, texture, mut frame) = (
        gpu.buffer(&[4u32])?,
        gpu.target(RGBA8, 4, 2)?,
        gpu.begin_frame()?,
    );
    paint_top_left(&gpu, &mut frame, &texture)?;
    let ticket = gpu.frame(|frame| frame.read_back_buffer::<u32>(&buffer, ..))?;
    drop(host);
    assert_eq!(ticket.wait()?, [4]);
    fails(frame.end(), ErrorKind::ShutDown, &[]);
    fails(buffer.native(), ErrorKind::ShutDown, &[]);
    Ok(())
}
