//! Transfers to parts of one layer.

use crate::harness::*;

cases! {
    separate_uploads overlapping_uploads uploads_around_a_copy large_overlapping_copies
}

/// A texture that nothing has written to, and that is likely to lie in memory that was white.
fn unwritten(gpu: &Gpu, usage: TextureUsage) -> Result<Texture> {
    let desc = TextureDesc::new_2d(RGBA8, 4, 3).usage(usage);
    gpu.picture(&gpu.new_texture_with(desc.clone(), &pixels("WWWW WWWW WWWW"))?)?;
    gpu.wait_idle()?;
    gpu.new_texture(desc)
}

/// Uploads a picture with its top left corner at a texel.
fn upload(recorder: &mut Recorder, texture: &Texture, [x, y]: [u32; 2], picture: &str) -> Outcome {
    let rows = Vec::from_iter(picture.split_whitespace());
    let region = texture
        .region()
        .rect(x, y, rows[0].len() as u32, rows.len() as u32);
    recorder.upload_texture(region, &pixels(picture))
}

fn separate_uploads(gpu: &Gpu) -> Outcome {
    // A render target is zeroed in another way.
    for usage in [TextureUsage::SAMPLED, TextureUsage::RENDER_TARGET] {
        let texture = unwritten(gpu, usage)?;
        gpu.frame(|frame| {
            upload(frame, &texture, [0, 0], "RR")?;
            upload(frame, &texture, [2, 0], "G G")?;
            upload(frame, &texture, [1, 1], "B B")
        })?;
        gpu.frame(|frame| upload(frame, &texture, [3, 2], "Y"))?;
        assert_eq!(gpu.picture(&texture)?, "RRG. .BG. .B.Y", "{usage:?}");
    }
    Ok(())
}

fn overlapping_uploads(gpu: &Gpu) -> Outcome {
    let texture = unwritten(gpu, TextureUsage::SAMPLED)?;
    gpu.frame(|frame| {
        upload(frame, &texture, [0, 0], "RR RR")?;
        upload(frame, &texture, [3, 0], "Y")?;
        upload(frame, &texture, [1, 1], "GG GG")?;
        // This overlaps the first upload, and not the latest.
        upload(frame, &texture, [0, 0], "B")?;
        upload(frame, &texture, [2, 2], "MM")
    })?;
    assert_eq!(gpu.picture(&texture)?, "BR.Y RGG. .GMM");
    Ok(())
}

fn uploads_around_a_copy(gpu: &Gpu) -> Outcome {
    let texture = unwritten(gpu, TextureUsage::SAMPLED)?;
    let snapshot = unwritten(gpu, TextureUsage::SAMPLED)?;
    gpu.frame(|frame| {
        upload(frame, &texture, [0, 0], "RG")?;
        frame.copy_texture(&texture, &snapshot)?;
        upload(frame, &texture, [2, 0], "B")?;
        frame.copy_texture(
            texture.region().rect(0, 0, 4, 1),
            texture.region().rect(0, 2, 4, 1),
        )?;
        upload(frame, &texture, [3, 0], "Y")?;
        upload(frame, &texture, [0, 2], "C")
    })?;
    assert_eq!(gpu.picture(&snapshot)?, "RG.. .... ....");
    assert_eq!(gpu.picture(&texture)?, "RGBY .... CGB.");
    Ok(())
}

/// Such a copy goes in tiles of 512 texels, whose order depends on the direction along each axis.
fn large_overlapping_copies(gpu: &Gpu) -> Outcome {
    const SIDE: u32 = 540;
    const COPIED: u32 = 530;
    let row_start = |[x, y]: [u32; 2], row: u32| ((y + row) * SIDE + x) as usize;
    let mut expected = Vec::from_iter(0..SIDE * SIDE);
    let texture = gpu.new_texture_with(TextureDesc::new_2d(RGBA8, SIDE, SIDE), &expected)?;
    let square_at = |[x, y]: [u32; 2]| texture.region().rect(x, y, COPIED, COPIED);
    for [from, to] in [
        [[0, 0], [3, 5]],
        [[9, 7], [2, 1]],
        [[0, 10], [7, 0]],
        [[10, 0], [0, 3]],
        [[1, 4], [2, 4]],
    ] {
        gpu.frame(|frame| frame.copy_texture(square_at(from), square_at(to)))?;
        let before = expected.clone();
        for row in 0..COPIED {
            let source = &before[row_start(from, row)..][..COPIED as usize];
            expected[row_start(to, row)..][..source.len()].copy_from_slice(source);
        }
        let texels = gpu.texels::<u32>(&texture)?;
        assert!(texels == expected, "{from:?} to {to:?}");
    }
    Ok(())
}
