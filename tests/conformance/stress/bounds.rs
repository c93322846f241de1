//! Staging and scratch memory do not grow with the number of transfers.

use super::streams::STREAMED;
use crate::harness::*;

cases! {
    small_uploads_are_bounded large_uploads_are_bounded padded_rows_are_bounded copies_and_fills_are_bounded
    read_readbacks_are_bounded
}

const MIB: usize = 1 << 20;
/// Each case moves about this much, which would be its peak if nothing were reused.
const MOVED: usize = 256 * MIB;
/// Two pieces of a frame, the lanes of a stream, and a case's own buffer.
const BOUND: usize = 128 * MIB;

#[track_caller]
fn assert_bounded(gpu: &Gpu) {
    let peak = gpu.statistics().peak_buffer_bytes as usize;
    assert!(peak < BOUND, "the peak is {} MiB", peak / MIB);
}

fn first_word(gpu: &Gpu, buffer: &Buffer) -> Result<u32> {
    let ticket = gpu.frame(|frame| frame.read_back_buffer(buffer, ..4))?;
    Ok(ticket.wait()?[0])
}

fn small_uploads_are_bounded(gpu: &Gpu) -> Outcome {
    const PIECE: usize = 64 << 10;
    const COUNT: u32 = (MOVED / PIECE) as u32;
    let gpu = &gpu.another_with(|options| options.native_validation(false))?;
    let buffer = gpu.new_buffer(ANY_USE, PIECE as u64)?;
    let copy = gpu.zeros(1)?;
    let mut list = gpu.begin_command_list()?;
    list.copy_buffer(buffer.slice(..4), &copy)?;
    let list = list.finish()?;

    let data = vec![1u8; PIECE];
    let mut frame = gpu.begin_frame()?;
    for number in 1..=COUNT {
        frame.upload_buffer(&buffer, 0, &data)?;
        frame.upload_buffer(&buffer, 0, &[number])?;
        frame.run(&list)?;
    }
    frame.end()?;
    assert_bounded(gpu);
    assert_eq!(first_word(gpu, &copy)?, COUNT);
    Ok(())
}

fn large_uploads_are_bounded(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.another()?;
    let buffer = gpu.new_buffer(ANY_USE, STREAMED as u64)?;
    let mut data = vec![0u32; STREAMED / 4];
    let mut frame = gpu.begin_frame()?;
    for size in [3 * MIB, STREAMED] {
        for _ in 0..MOVED / size {
            data[0] += 1;
            frame.upload_buffer(&buffer, 0, &data[..size / 4])?;
        }
    }
    frame.end()?;
    assert_bounded(gpu);
    assert_eq!(first_word(gpu, &buffer)?, data[0]);
    Ok(())
}

fn padded_rows_are_bounded(gpu: &Gpu) -> Outcome {
    const WIDTH: u32 = 1021;
    const HEIGHT: u32 = 512;
    const STRIDE: u32 = 4 * (WIDTH + 1);
    let gpu = &gpu.another()?;
    let texture = gpu.new_texture(TextureDesc::new_2d(RGBA8, WIDTH, HEIGHT))?;
    let mut data = vec![0u8; (STRIDE * HEIGHT) as usize];
    let mut frame = gpu.begin_frame()?;
    for _ in 0..MOVED / data.len() {
        data[STRIDE as usize] += 1;
        frame.upload_texture(texture.region().row_stride(STRIDE), &data)?;
    }
    frame.end()?;
    assert_bounded(gpu);
    let second_row = gpu.texels::<u8>(texture.region().rect(0, 1, 1, 1))?;
    assert_eq!(second_row, data[STRIDE as usize..][..4]);
    Ok(())
}

fn copies_and_fills_are_bounded(gpu: &Gpu) -> Outcome {
    const SIZE: u64 = MIB as u64;
    const COUNT: u32 = (MOVED / MIB) as u32;
    let gpu = &gpu.another_with(|options| options.native_validation(false))?;
    let buffer = gpu.new_buffer(ANY_USE, 2 * SIZE)?;
    let mut frame = gpu.begin_frame()?;
    for number in 1..=COUNT {
        frame.fill_buffer(buffer.slice(SIZE..), number)?;
        frame.copy_buffer(buffer.slice(SIZE..), buffer.slice(4..))?;
        frame.copy_buffer(buffer.slice(4..4 + SIZE), &buffer)?;
    }
    frame.end()?;
    assert_bounded(gpu);
    assert_eq!(first_word(gpu, &buffer)?, COUNT);
    Ok(())
}

fn read_readbacks_are_bounded(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.another()?;
    let buffer = gpu.new_buffer(ANY_USE, STREAMED as u64)?;
    let mut words = vec![0u32; STREAMED / 4];
    for size in [3 * MIB, STREAMED] {
        for number in 0..(MOVED / size) as u32 {
            let mut frame = gpu.begin_frame()?;
            frame.upload_buffer(&buffer, 0, &[number])?;
            let ticket = frame.read_back_buffer(&buffer, ..size as u64)?;
            frame.submit()?;
            ticket.wait_into(&mut words[..size / 4])?;
            assert_eq!(words[0], number);
        }
    }
    assert_bounded(gpu);
    Ok(())
}
