//! Uploads, copies, fills and readbacks. None of these needs compute.

use crate::harness::*;

cases! {
    odd_sizes_and_offsets empty_buffers readbacks_arrive_unpumped readbacks_are_snapshots new_buffers_are_zero
    transfers_match_a_model large_transfers host_memory batches many_batches a_huge_buffer
}

pub const PLACEMENTS: [Placement; 3] = [Placement::Device, Placement::Upload, Placement::Readback];

pub fn placed(placement: Placement) -> BufferDesc {
    BufferDesc::new(ANY_USE).placement(placement)
}

fn odd_sizes_and_offsets(gpu: &Gpu) -> Outcome {
    let indices = Vec::from_iter(0..81u16);
    assert_eq!(
        gpu.read::<u16>(&gpu.new_buffer_with(BufferUsage::INDEX, &indices)?)?,
        indices
    );
    let (buffer, mut expected) = (gpu.buffer(&[0xAAu8; 25])?, [0xAAu8; 25]);
    gpu.frame(|frame| frame.upload_buffer(&buffer, 1, &[1u8, 2, 3]))?;
    expected[1..4].copy_from_slice(&[1, 2, 3]);
    assert_eq!(gpu.read::<u8>(&buffer)?, expected);
    assert_eq!(
        gpu.frame(|frame| frame.read_back_buffer::<u8>(&buffer, 3..6))?
            .wait()?,
        [3, 0xAA, 0xAA]
    );
    Ok(())
}

fn empty_buffers(gpu: &Gpu) -> Outcome {
    gpu.frame(|_| Ok(()))?;
    for usage in ANY_USE.iter() {
        let (empty, other) = (
            gpu.new_buffer(usage, 0)?,
            gpu.new_buffer_with::<u8>(usage, &[])?,
        );
        gpu.frame(|frame| {
            frame.upload_buffer::<u8>(&empty, 0, &[])?;
            frame.fill_buffer(&empty, 7)?;
            frame.copy_buffer(&empty, &other)
        })?;
        assert_eq!(gpu.read::<u32>(&other)?, [0u32; 0]);
    }
    Ok(())
}

fn readbacks_arrive_unpumped(gpu: &Gpu) -> Outcome {
    let mut frame = gpu.begin_offscreen_frame()?;
    let mut tickets = Vec::new();
    for value in 0..300u32 {
        let buffer = gpu.new_buffer(BufferUsage::VERTEX, 4)?;
        frame.upload_buffer(&buffer, 0, &[value])?;
        tickets.push(frame.read_back_buffer::<u32>(&buffer, ..)?);
    }
    frame.end()?;
    for (value, ticket) in (0..).zip(tickets) {
        assert!(ticket.is_ready()?);
        assert_eq!(ticket.wait()?, [value]);
    }
    Ok(())
}

fn readbacks_are_snapshots(gpu: &Gpu) -> Outcome {
    for placement in PLACEMENTS {
        let buffer = gpu.new_buffer_with(placed(placement), &[1u32])?;
        let (first, second) = gpu.frame(|frame| {
            let first = frame.read_back_buffer::<u32>(&buffer, ..)?;
            frame.upload_buffer(&buffer, 0, &[2u32])?;
            Ok((first, frame.read_back_buffer::<u32>(&buffer, ..)?))
        })?;
        gpu.frame(|frame| frame.upload_buffer(&buffer, 0, &[3u32]))?;
        assert_eq!(
            [
                first.wait()?,
                second.wait()?,
                second.wait()?,
                gpu.read(&buffer)?
            ],
            [[1], [2], [2], [3]]
        );
    }
    Ok(())
}

fn new_buffers_are_zero(gpu: &Gpu) -> Outcome {
    for (placement, size) in PLACEMENTS
        .into_iter()
        .flat_map(|placement| [7, 4096, 300_001].map(|size| (placement, size)))
    {
        // The second is likely to get the first's memory.
        gpu.read::<u8>(&gpu.new_buffer_with(placed(placement), &vec![0xFFu8; size])?)?;
        let (buffer, mut expected) = (
            gpu.new_buffer(placed(placement), size as u64)?,
            vec![0; size],
        );
        gpu.frame(|frame| frame.upload_buffer(&buffer, 2, &[9u8]))?;
        expected[2] = 9;
        assert!(
            gpu.read::<u8>(&buffer)? == expected,
            "{size} bytes placed for {placement:?}"
        );
    }
    Ok(())
}

fn transfers_match_a_model(gpu: &Gpu) -> Outcome {
    const SIZE: usize = 67;
    let mut random = fastrand::Rng::with_seed(1);
    let buffers =
        PLACEMENTS.map(|placement| gpu.new_buffer(placed(placement), SIZE as u64).unwrap());
    let mut model = [[0u8; SIZE]; 3];
    for _ in 0..40 {
        let (source, target, size) = (random.usize(..3), random.usize(..3), random.usize(..=SIZE));
        let (from, to, value) = (
            random.usize(..=SIZE - size),
            random.usize(..=SIZE - size),
            random.u32(..),
        );
        let slice =
            |index: usize, start: usize| buffers[index].slice(start as u64..(start + size) as u64);
        let mut frame = gpu.begin_frame()?;
        let bytes: Vec<u8> = match random.u8(..3) {
            0 => frame
                .copy_buffer(slice(source, from), slice(target, to))
                .map(|()| model[source][from..][..size].into())?,
            1 => frame
                .fill_buffer(slice(target, to), value)
                .map(|()| value.to_le_bytes().repeat(SIZE)[..size].into())?,
            _ => {
                let bytes: Vec<u8> = (0..size).map(|_| random.u8(..)).collect();
                frame
                    .upload_buffer(&buffers[target], to as u64, &bytes)
                    .map(|()| bytes)?
            }
        };
        model[target][to..][..size].copy_from_slice(&bytes);
        let ticket = frame.read_back_buffer::<u8>(&buffers[target], ..)?;
        frame.end()?;
        assert_eq!(ticket.wait()?, model[target]);
    }
    Ok(())
}

/// Enough words to be streamed, and no multiple of a chunk.
const MANY: u32 = (10 << 20) + 12_345;

fn large_transfers(gpu: &Gpu) -> Outcome {
    let words = Vec::from_iter(0..MANY);
    let (bytes, buffer) = (
        bytemuck::cast_slice::<u32, u8>(&words),
        gpu.zeros(u64::from(MANY) + 1)?,
    );
    let (shifted, whole) = gpu.frame(|frame| {
        frame.upload_buffer(&buffer, 1, bytes)?;
        let shifted = frame.read_back_buffer::<u32>(&buffer, 1..1 + bytes.len() as u64)?;
        frame.upload_buffer(&buffer, 4, bytes)?;
        Ok((shifted, frame.read_back_buffer::<u32>(&buffer, 4..)?))
    })?;
    gpu.frame(|frame| frame.fill_buffer(&buffer, 5))?;
    assert!(shifted.wait()? == words && whole.wait()? == words);
    assert!(gpu.read::<u32>(&buffer)? == vec![5; MANY as usize + 1]);
    Ok(())
}

fn host_memory(gpu: &Gpu) -> Outcome {
    let (mut source, mut result) = (
        gpu.new_host_memory::<u32>(MANY as usize)?,
        gpu.new_host_memory(MANY as usize - 3)?,
    );
    let (words, buffer) = (Vec::from_iter(0..MANY), gpu.zeros(MANY.into())?);
    source.copy_from_slice(&words);
    let ticket = gpu.frame(|frame| {
        frame.upload_buffer(&buffer, 0, &source[1..])?;
        source[1..100].fill(0);
        frame.read_back_buffer::<u32>(&buffer, 4..buffer.size() - 8)
    })?;
    ticket.wait_into(&mut result)?;
    assert!(*result == words[2..MANY as usize - 1]);
    Ok(())
}

fn batches(gpu: &Gpu) -> Outcome {
    let (first, second) = (gpu.zeros(3)?, gpu.zeros(4)?);
    let build = || {
        let (mut batch, mut later) = (UpdateBatch::new(), UpdateBatch::new());
        batch
            .upload_buffer(&first, 0, &[1u32])
            .upload_buffer_owned(&first, 4, vec![2u32, 3]);
        later.fill_buffer(&second, 9).copy_buffer(&first, &second);
        batch.merge(later);
        batch
    };
    let mut batch = elsewhere(build);
    for _ in 0..2 {
        gpu.frame(|frame| {
            frame
                .fill_buffer(&second, 0)
                .and_then(|()| frame.apply(&batch))
        })?;
        assert_eq!(gpu.read::<u32>(&second)?, [1, 2, 3, 9]);
    }
    batch
        .fill_buffer(&second, 7)
        .upload_buffer(&first, 12, &[0u8]);
    gpu.frame(|frame| Ok(frame.apply(&batch)))
        .map(|applied| fails(applied, ErrorKind::OutOfRange, &["12..13"]))?;
    assert_eq!(
        gpu.read::<u32>(&second)?,
        [1, 2, 3, 9],
        "a batch that fails records nothing"
    );
    Ok(())
}

fn many_batches(gpu: &Gpu) -> Outcome {
    let (buffer, mut batches) = (
        gpu.zeros(1000)?,
        Vec::from_iter((0..1000).map(|_| UpdateBatch::new())),
    );
    (0u32..)
        .zip(&mut batches)
        .for_each(|(n, batch)| _ = batch.upload_buffer(&buffer, 4 * u64::from(n), &[n]));
    gpu.frame(|frame| batches.iter().try_for_each(|batch| frame.apply(batch)))?;
    assert_eq!(gpu.read::<u32>(&buffer)?, Vec::from_iter(0..1000));
    Ok(())
}

fn a_huge_buffer(gpu: &Gpu) -> Outcome {
    let buffer = gpu.new_buffer(BufferUsage::STORAGE, 640_000_000)?;
    let end = gpu.frame(|frame| {
        frame.upload_buffer(&buffer, buffer.size() - 4, &[7u32])?;
        frame.read_back_buffer::<u32>(&buffer, buffer.size() - 8..)
    })?;
    assert_eq!(end.wait()?, [0, 7]);
    Ok(())
}
