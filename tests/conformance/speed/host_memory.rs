//! Large transfers: in parts that threads share, and straight to and from host memory.

use super::{Watched, pattern};
use crate::harness::*;

cases! {
    readbacks_around_the_size_of_a_part large_textures_are_read_in_parts staging_is_kept_between_frames
    textures_upload_from_host_memory deliveries_keep_their_moment deliveries_of_small_and_odd_things
    a_delivery_can_be_dropped_or_outlive_its_device
}

const PART: usize = 4 << 20;

/// The later fill keeps the bytes from staying in their buffer.
fn readbacks_around_the_size_of_a_part(gpu: &Gpu) -> Outcome {
    let bytes = pattern(1, 3 * PART);
    let buffer = gpu.new_buffer(ANY_USE, bytes.len() as u64)?;
    for range in [0..PART, 0..PART + 1, 3..PART + 3, 1..3 * PART - 2] {
        let ticket = gpu.frame(|frame| {
            frame.upload_buffer(&buffer, 0, &bytes)?;
            let ticket =
                frame.read_back_buffer::<u8>(&buffer, range.start as u64..range.end as u64);
            frame.fill_buffer(&buffer, 0)?;
            ticket
        })?;
        assert!(ticket.wait()? == bytes[range.clone()], "{range:?}");
    }
    Ok(())
}

fn large_textures_are_read_in_parts(gpu: &Gpu) -> Outcome {
    // The first has parts of several layers, and the second has layers of several parts.
    for [width, height, layers] in [[501, 500, 9], [1201, 1000, 2]] {
        let bytes = pattern(width, (4 * width * height * layers) as usize);
        let desc = TextureDesc::new_2d(RGBA8, width, height).array(layers);
        let texture = gpu.new_texture_with(desc, &bytes)?;
        assert!(gpu.texels::<u8>(&texture)? == bytes);
    }
    if gpu
        .format_support(TextureFormat::Depth32Float)
        .uses()
        .contains(FormatUses::READBACK)
    {
        let depth = gpu.target(TextureFormat::Depth32Float, 1100, 1000)?;
        let attachment = DepthStencilAttachment::new(&depth).clear_depth(0.25);
        gpu.frame(|frame| {
            frame
                .render_pass(&RenderTarget::new().depth_stencil(attachment))
                .map(drop)
        })?;
        assert!(gpu.texels::<f32>(&depth)? == vec![0.25; 1100 * 1000]);
    }
    Ok(())
}

/// A picture that is large enough to be streamed.
const WIDTH: u32 = 2050;
const HEIGHT: u32 = 2050;
const PICTURE: usize = (4 * WIDTH * HEIGHT) as usize;

fn staging_is_kept_between_frames(gpu: &Gpu) -> Outcome {
    let watched = Watched::new(gpu)?;
    let gpu = &watched.gpu;
    let texture = gpu.new_texture(TextureDesc::new_2d(RGBA8, WIDTH, HEIGHT))?;
    for number in 0..3 {
        let bytes = pattern(number, PICTURE);
        let ticket = gpu.frame(|frame| {
            frame.upload_texture(&texture, &bytes)?;
            frame.read_back_texture::<u8>(&texture)
        })?;
        assert!(ticket.wait()? == bytes);
        let has_allocated = watched.has_called("create_buffer");
        assert_eq!(has_allocated, number == 0);
    }
    assert!(gpu.statistics().buffer_bytes > PICTURE as u64);
    gpu.release_cached_resources();
    assert_eq!(gpu.statistics().buffer_bytes, 0);
    Ok(())
}

fn textures_upload_from_host_memory(gpu: &Gpu) -> Outcome {
    const ROW: usize = 4 * WIDTH as usize;
    let texture = gpu.new_texture(TextureDesc::new_2d(RGBA8, WIDTH, HEIGHT))?;
    let mut memory = gpu.new_host_memory::<u8>(PICTURE + (1 << 20))?;
    // The GPU cannot copy the last two as they are.
    for [start, stride] in [[0, ROW], [8, ROW + 12], [1, ROW], [0, ROW + 1]] {
        let bytes = pattern(stride as u32, memory.len());
        memory.copy_from_slice(&bytes);
        let mut frame = gpu.begin_frame()?;
        frame.upload_texture(texture.region().row_stride(stride as u32), &memory[start..])?;
        memory.fill(0);
        frame.end()?;
        let texels = gpu.texels::<u8>(&texture)?;
        for (row, expected) in texels.chunks(ROW).zip(bytes[start..].chunks(stride)) {
            assert!(row == &expected[..ROW], "from {start}, {stride} apart");
        }
    }
    Ok(())
}

fn deliveries_keep_their_moment(gpu: &Gpu) -> Outcome {
    const SIZE: usize = 4 * 333 * 200;
    let texture = gpu.new_texture(TextureDesc::new_2d(RGBA8, 333, 200))?;
    let buffer = gpu.new_buffer(ANY_USE, SIZE as u64)?;
    let mut deliveries = Vec::new();
    for number in 0..3 {
        let mut frame = gpu.begin_frame()?;
        frame.upload_texture(&texture, &pattern(number, SIZE))?;
        frame.copy_texture_to_buffer(&texture, &buffer)?;
        let texels = frame.read_back_texture_into(&texture, gpu.new_host_memory::<u8>(SIZE)?)?;
        let bytes = frame.read_back_buffer_into(&buffer, .., gpu.new_host_memory::<u8>(SIZE)?)?;
        frame.fill_buffer(&buffer, 0)?;
        assert_eq!(texels.is_ready(), Ok(false));
        frame.submit()?;
        deliveries.push([texels, bytes]);
    }
    for (number, [texels, bytes]) in (0..).zip(deliveries) {
        assert!(texels.wait()?[..] == pattern(number, SIZE));
        assert!(block_on(bytes)?[..] == pattern(number, SIZE));
    }
    Ok(())
}

fn deliveries_of_small_and_odd_things(gpu: &Gpu) -> Outcome {
    let buffer = gpu.buffer(&[1u8, 2, 3, 4, 5, 6, 7, 8])?;
    let narrow = TextureDesc::new_2d(TextureFormat::R8Unorm, 3, 2);
    let narrow = gpu.new_texture_with(narrow, &[1u8, 2, 3, 4, 5, 6])?;
    let memory = |len| gpu.new_host_memory::<u8>(len);
    let mut frame = gpu.begin_frame()?;
    let middle = frame.read_back_buffer_into(&buffer, 3..6, memory(3)?)?;
    let nothing = frame.read_back_buffer_into(&buffer, 2..2, memory(0)?)?;
    let texels = frame.read_back_texture_into(&narrow, memory(6)?)?;
    let too_short = frame.read_back_buffer_into(&buffer, .., memory(7)?);
    fails(too_short, ErrorKind::OutOfRange, &["8 elements", "7"]);
    frame.end()?;
    assert_eq!(middle.wait()?[..], [4, 5, 6]);
    assert!(nothing.wait()?.is_empty());
    assert_eq!(texels.wait()?[..], [1, 2, 3, 4, 5, 6]);
    Ok(())
}

fn a_delivery_can_be_dropped_or_outlive_its_device(gpu: &Gpu) -> Outcome {
    let foreign_memory = gpu.new_host_memory::<u32>(2)?;
    let gpu = &gpu.another()?;
    let buffer = gpu.buffer(&[5u32, 6])?;
    let deliver = |frame: &mut Frame| {
        frame.read_back_buffer_into(&buffer, .., gpu.new_host_memory::<u32>(2)?)
    };

    let abandoned = deliver(&mut gpu.begin_frame()?)?;
    fails(abandoned.wait(), ErrorKind::Abandoned, &[]);
    let mut frame = gpu.begin_frame()?;
    let dropped = deliver(&mut frame)?;
    let kept = deliver(&mut frame)?;
    let foreign = frame.read_back_buffer_into(&buffer, .., foreign_memory)?;
    frame.submit()?;
    drop(dropped);
    gpu.shutdown();
    assert_eq!(kept.wait()?[..], [5, 6]);
    assert_eq!(foreign.wait()?[..], [5, 6]);
    Ok(())
}
