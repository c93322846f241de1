//! Many small uploads, which one dispatch scatters. That makes a set, by which these cases know of it.

use super::{Watched, pattern};
use crate::harness::*;
use fastrand::Rng;

cases! {
    uploads_around_the_thresholds uploads_of_any_size_and_place uploads_leave_unwritten_gaps_as_zeros
    neighbours_are_joined_instead uploads_to_many_buffers_in_a_list glyphs_around_the_threshold glyphs_of_each_size_of_texel
    glyphs_far_apart_are_copied
}

/// A buffer, with the bytes that it should hold.
struct Mirrored {
    buffer: Buffer,
    bytes: Vec<u8>,
}

impl Mirrored {
    fn new(gpu: &Gpu, size: usize) -> Result<Self> {
        let bytes = pattern(1, size);
        let desc = BufferDesc::new(BufferUsage::VERTEX).placement(Placement::Device);
        let buffer = gpu.new_buffer_with(desc, &bytes)?;
        Ok(Self { buffer, bytes })
    }

    fn upload(&mut self, recorder: &mut Recorder, offset: usize, data: &[u8]) -> Outcome {
        self.bytes[offset..][..data.len()].copy_from_slice(data);
        recorder.upload_buffer(&self.buffer, offset as u64, data)
    }

    fn check(&self, gpu: &Gpu) -> Outcome {
        assert!(gpu.read::<u8>(&self.buffer)? == self.bytes);
        Ok(())
    }
}

fn uploads_around_the_thresholds(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let watched = Watched::new(gpu)?;
    let gpu = &watched.gpu;
    let mut target = Mirrored::new(gpu, 1 << 20)?;
    for count in [31, 32, 255, 256, 5000] {
        gpu.frame(|frame| {
            for number in 0..count {
                let offset = 4 + number * 7919 % count * 100;
                target.upload(frame, offset, &pattern((count + number) as u32, 64))?;
            }
            Ok(())
        })?;
        assert_eq!(watched.has_called("create_set"), count >= 32, "{count}");
        target.check(gpu)?;
    }
    Ok(())
}

fn uploads_of_any_size_and_place(gpu: &Gpu) -> Outcome {
    const SLOT: usize = 20 << 10;
    const SLOTS: usize = 300;
    let gpu = &Watched::new(gpu)?.gpu;
    let mut targets = [
        Mirrored::new(gpu, SLOTS * SLOT)?,
        Mirrored::new(gpu, SLOTS * SLOT)?,
    ];
    let mut rng = Rng::with_seed(1);
    // With more uploads than slots, later ones have to win over earlier ones.
    for count in [2 * SLOTS, 3 * SLOTS] {
        gpu.frame(|frame| {
            for number in 0..count {
                let mut size = [4, 60, 256, 260, 1000, 16 << 10, (16 << 10) + 4][rng.usize(..7)];
                let mut offset = number / 2 * 7 % SLOTS * SLOT + 4 * rng.usize(..100);
                if rng.u32(..20) == 0 {
                    size += rng.usize(..4);
                    offset += rng.usize(..4);
                }
                targets[number % 2].upload(frame, offset, &pattern(rng.u32(..), size))?;
            }
            Ok(())
        })?;
        for target in &targets {
            target.check(gpu)?;
        }
    }
    Ok(())
}

fn uploads_leave_unwritten_gaps_as_zeros(gpu: &Gpu) -> Outcome {
    const SIZE: usize = 8000;
    let gpu = &Watched::new(gpu)?.gpu;
    // This leaves other bytes in the memory that the next buffer is likely to get.
    Mirrored::new(gpu, SIZE)?.check(gpu)?;
    let desc = BufferDesc::new(BufferUsage::VERTEX).placement(Placement::Device);
    let mut target = Mirrored {
        buffer: gpu.new_buffer(desc, SIZE as u64)?,
        bytes: vec![0; SIZE],
    };
    gpu.frame(|frame| (1..300).try_for_each(|number| target.upload(frame, 24 * number, &[9; 8])))?;
    target.check(gpu)
}

fn neighbours_are_joined_instead(gpu: &Gpu) -> Outcome {
    let watched = Watched::new(gpu)?;
    let gpu = &watched.gpu;
    let mut target = Mirrored::new(gpu, 1 << 16)?;
    gpu.frame(|frame| {
        (0..500)
            .try_for_each(|number| target.upload(frame, 48 * number, &pattern(number as u32, 48)))
    })?;
    assert!(!watched.has_called("create_set"));
    target.check(gpu)
}

/// Small buffers share native ones on most backends. A list keeps its table, and its kernel too.
fn uploads_to_many_buffers_in_a_list(gpu: &Gpu) -> Outcome {
    let gpu = &Watched::new(gpu)?.gpu;
    let buffers: Vec<Buffer> = (0..100).map(|_| gpu.zeros(3)).collect::<Result<_>>()?;
    let mut list = gpu.begin_command_list()?;
    for (number, buffer) in (0u32..).zip(&buffers) {
        list.upload_buffer(buffer, 4, &[number])?;
    }
    let list = list.finish()?;
    gpu.release_cached_resources();
    assert_eq!(gpu.statistics().pipelines, 0);
    for around in [7, 8] {
        let tickets = gpu.frame(|frame| {
            for buffer in &buffers {
                frame.fill_buffer(buffer, around)?;
            }
            frame.run(&list)?;
            let read = |buffer| frame.read_back_buffer::<u32>(buffer, ..);
            buffers.iter().map(read).collect::<Result<Vec<_>>>()
        })?;
        for (number, ticket) in (0..).zip(tickets) {
            assert_eq!(ticket.wait()?, [around, number, around]);
        }
    }
    Ok(())
}

/// The second layer of the second level of a texture, with the bytes that it should hold.
struct Atlas {
    region: TextureRegion,
    side: u32,
    texel_size: usize,
    bytes: Vec<u8>,
}

impl Atlas {
    fn new(gpu: &Gpu, format: TextureFormat, side: u32) -> Result<Self> {
        let desc = TextureDesc::new_2d(format, 2 * side, 2 * side);
        let texture = gpu.new_texture(desc.levels(2).array(2))?;
        let region = texture.region().level(1).layer(1);
        let texel_size = format.block_size() as usize;
        let bytes = pattern(2, (side * side) as usize * texel_size);
        gpu.frame(|frame| frame.upload_texture(region.clone(), &bytes))?;
        Ok(Self {
            region,
            side,
            texel_size,
            bytes,
        })
    }

    fn upload(
        &mut self,
        frame: &mut Frame,
        [x, y]: [u32; 2],
        [width, height]: [u32; 2],
    ) -> Outcome {
        let row_bytes = width as usize * self.texel_size;
        let data = pattern(x * y + width, row_bytes * height as usize);
        for (row, bytes) in (y..).zip(data.chunks(row_bytes)) {
            let start = (row * self.side + x) as usize * self.texel_size;
            self.bytes[start..][..row_bytes].copy_from_slice(bytes);
        }
        frame.upload_texture(self.region.clone().rect(x, y, width, height), &data)
    }

    /// Packs glyphs of random sizes onto shelves. Some touch their neighbours, and so share words with them.
    fn pack(&mut self, gpu: &Gpu, count: u32) -> Outcome {
        const SHELF: u32 = 12;
        let mut rng = Rng::with_seed(count.into());
        let [mut x, mut y] = [3, 1];
        gpu.frame(|frame| {
            for _ in 0..count {
                let width = if rng.u32(..30) == 0 {
                    80
                } else {
                    rng.u32(1..14)
                };
                if x + width > self.side {
                    x = 1;
                    y += SHELF;
                }
                self.upload(frame, [x, y], [width, rng.u32(1..=SHELF)])?;
                x += width + rng.u32(..2);
            }
            Ok(())
        })
    }

    fn check(&self, gpu: &Gpu) -> Outcome {
        assert!(
            gpu.texels::<u8>(self.region.clone())? == self.bytes,
            "{:?}",
            self.region
        );
        Ok(())
    }
}

fn glyphs_around_the_threshold(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let watched = Watched::new(gpu)?;
    let gpu = &watched.gpu;
    let mut atlas = Atlas::new(gpu, TextureFormat::R8Unorm, 501)?;
    for count in [31, 32, 1500] {
        atlas.pack(gpu, count)?;
        assert_eq!(watched.has_called("create_set"), count >= 32, "{count}");
        atlas.check(gpu)?;
    }
    Ok(())
}

fn glyphs_of_each_size_of_texel(gpu: &Gpu) -> Outcome {
    use TextureFormat::*;
    let gpu = &Watched::new(gpu)?.gpu;
    for format in [
        Rg8Unorm,
        Rgba8Srgb,
        Bgra8Unorm,
        Rgb10A2Unorm,
        Rgba16Sint,
        Rgba32Uint,
    ] {
        let mut atlas = Atlas::new(gpu, format, 131)?;
        atlas.pack(gpu, 70)?;
        atlas.check(gpu)?;
    }
    Ok(())
}

/// The rectangle around these would cost more than they do.
fn glyphs_far_apart_are_copied(gpu: &Gpu) -> Outcome {
    let watched = Watched::new(gpu)?;
    let gpu = &watched.gpu;
    let mut atlas = Atlas::new(gpu, RGBA8, 1024)?;
    gpu.frame(|frame| (0..32).try_for_each(|step| atlas.upload(frame, [32 * step; 2], [5, 5])))?;
    assert!(!watched.has_called("create_set"));
    atlas.check(gpu)
}
