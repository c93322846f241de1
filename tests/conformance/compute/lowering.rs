//! Copies and fills of buffers that a driver takes only in pieces, or through scratch memory.

use crate::harness::*;

cases! {
    large_overlapping_copies large_unaligned_fills neighbours_share_words a_list_repeats_an_overlapping_copy
}

/// More than passes through scratch memory at a time.
const LARGE: usize = (4 << 20) + 4096;

fn random_bytes(count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

fn bytes_at(buffer: &Buffer, start: usize, size: usize) -> BufferSlice<'_> {
    buffer.slice(start as u64..(start + size) as u64)
}

fn fill_like_a_recorder(bytes: &mut [u8], value: u32) {
    let pattern = value.to_le_bytes().repeat(bytes.len().div_ceil(4));
    bytes.copy_from_slice(&pattern[..bytes.len()]);
}

fn large_overlapping_copies(gpu: &Gpu) -> Outcome {
    let mut expected = random_bytes(LARGE + 1001);
    let buffer = gpu.buffer(&expected)?;
    for [from, to, size] in [
        [0, 1000, LARGE],
        [8, 4, LARGE],
        [1, 2, LARGE + 1],
        [999, 2, LARGE + 2],
    ] {
        gpu.frame(|frame| {
            frame.copy_buffer(bytes_at(&buffer, from, size), bytes_at(&buffer, to, size))
        })?;
        expected.copy_within(from..from + size, to);
        assert!(gpu.read::<u8>(&buffer)? == expected, "{from} to {to}");
    }
    Ok(())
}

fn large_unaligned_fills(gpu: &Gpu) -> Outcome {
    let mut expected = random_bytes(LARGE + 16);
    let buffer = gpu.buffer(&expected)?;
    for [start, size, value] in [[1, LARGE + 9, 0x0403_0201], [7, LARGE - 1, 0]] {
        gpu.frame(|frame| frame.fill_buffer(bytes_at(&buffer, start, size), value as u32))?;
        fill_like_a_recorder(&mut expected[start..][..size], value as u32);
        assert!(gpu.read::<u8>(&buffer)? == expected, "{value:#x}");
    }
    Ok(())
}

/// Nothing orders these transfers, and yet a driver that moves whole words may not lose a neighbour's bytes.
fn neighbours_share_words(gpu: &Gpu) -> Outcome {
    const STEP: usize = 7;
    let source_bytes = random_bytes(300);
    let source = gpu.buffer(&source_bytes)?;
    let mut expected = vec![0; source_bytes.len()];
    gpu.read::<u8>(&gpu.buffer(&source_bytes)?)?;
    let buffer = gpu.new_buffer(ANY_USE, expected.len() as u64)?;
    gpu.frame(|frame| {
        for piece in 0..40 {
            let start = STEP * piece;
            let to = bytes_at(&buffer, start, STEP);
            let expected = &mut expected[start..][..STEP];
            match piece % 5 {
                0 | 3 => {
                    frame.fill_buffer(to, 0x0403_0201)?;
                    fill_like_a_recorder(expected, 0x0403_0201);
                }
                1 => {
                    expected.copy_from_slice(&source_bytes[start..][..STEP]);
                    frame.upload_buffer(&buffer, start as u64, expected)?;
                }
                2 => {
                    frame.copy_buffer(bytes_at(&source, piece, STEP), to)?;
                    expected.copy_from_slice(&source_bytes[piece..][..STEP]);
                }
                // This piece is never written.
                _ => {}
            }
        }
        Ok(())
    })?;
    assert_eq!(gpu.read::<u8>(&buffer)?, expected);
    Ok(())
}

fn a_list_repeats_an_overlapping_copy(gpu: &Gpu) -> Outcome {
    let buffer = gpu.buffer(b"abcdefghijklmnopqrstuvwx")?;
    let mut recorder = gpu.begin_command_list()?;
    recorder.copy_buffer(buffer.slice(0..7), buffer.slice(1..8))?;
    recorder.copy_buffer(buffer.slice(12..24), buffer.slice(8..20))?;
    let list = recorder.finish()?;
    gpu.frame(|frame| {
        frame.run(&list)?;
        frame.run(&list)
    })?;
    assert_eq!(gpu.read::<u8>(&buffer)?, b"aaabcdefqrstuvwxuvwxuvwx");
    Ok(())
}
