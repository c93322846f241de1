//! Copies between formats with one size of block.

use super::formats::{plain_colors, solid_block};
use crate::harness::*;

cases! { bits_stay_as_they_are layers_and_rows to_and_from_compressed_blocks mistakes }

fn bits_stay_as_they_are(gpu: &Gpu) -> Outcome {
    let formats = plain_colors(gpu, FormatUses::COPY | FormatUses::READBACK);
    for &source in &formats {
        // These are ordinary numbers in every format.
        let bytes =
            Vec::from_iter((0..2 * source.block_size()).map(|index| 0x31 + index as u8 % 13));
        let from = gpu.new_texture_with(TextureDesc::new_2d(source, 2, 1), &bytes)?;
        let is_alike = |format: &&TextureFormat| format.block_size() == source.block_size();
        let mut frame = gpu.begin_frame()?;
        let mut results = Vec::new();
        for &destination in formats.iter().filter(is_alike) {
            let to = gpu.new_texture(TextureDesc::new_2d(destination, 3, 2))?;
            let place = to.region().rect(1, 1, 2, 1);
            frame.copy_texture(&from, &place)?;
            results.push((destination, frame.read_back_texture::<u8>(&place)?));
        }
        frame.submit()?;
        for (destination, result) in results {
            assert_eq!(result.wait()?, bytes, "{source:?} to {destination:?}");
        }
    }
    Ok(())
}

fn layers_and_rows(gpu: &Gpu) -> Outcome {
    let words = Vec::from_iter(1..=12u32);
    let from = gpu.new_texture_with(
        TextureDesc::new_2d(TextureFormat::R32Uint, 2, 2).array(3),
        &words,
    )?;
    for format in [RGBA8, TextureFormat::Bgra8Srgb] {
        let to = gpu.new_texture(TextureDesc::new_3d(format, 2, 2, 3))?;
        gpu.frame(|frame| frame.copy_texture(from.region().layers(1..), &to))?;
        assert_eq!(
            gpu.texels::<u32>(&to)?,
            [5, 6, 7, 8, 9, 10, 11, 12, 0, 0, 0, 0]
        );
    }
    Ok(())
}

fn to_and_from_compressed_blocks(gpu: &Gpu) -> Outcome {
    for format in [
        TextureFormat::Bc1Unorm,
        TextureFormat::Bc7Srgb,
        TextureFormat::Etc2Rgba8Unorm,
    ] {
        if !gpu.format_support(format).allows(FormatUses::COPY) {
            continue;
        }
        let plain = if format.block_size() == 8 {
            TextureFormat::Rg32Uint
        } else {
            TextureFormat::Rgba32Uint
        };
        let blocks = [solid_block(format, false), solid_block(format, true)].concat();
        let words = gpu.new_texture_with(TextureDesc::new_2d(plain, 2, 1), &blocks)?;
        let compressed = gpu.new_texture(TextureDesc::new_2d(format, 8, 4).mipmapped())?;
        // ES may have S3TC without its sRGB forms.
        let twin = format
            .srgb_twin()
            .filter(|&twin| gpu.format_support(twin).allows(FormatUses::COPY));
        let twin = gpu.new_texture(TextureDesc::new_2d(twin.unwrap_or(format), 8, 4))?;
        let back = gpu.new_texture(TextureDesc::new_2d(plain, 2, 1))?;
        gpu.frame(|frame| {
            frame.copy_texture(&words, &compressed)?;
            frame.copy_texture(
                words.region().rect(1, 0, 1, 1),
                compressed.region().level(2),
            )?;
            frame.copy_texture(&compressed, &twin)?;
            frame.copy_texture(&twin, &back)
        })?;
        assert_eq!(gpu.texels::<u8>(&back)?, blocks, "{format:?}");
        let binding = Binding::sampled_texture("t", &compressed, &gpu.nearest()?);
        let color = "round(textureLod(t, uv, 2.0 * floor(gl_FragCoord.y)))";
        assert_eq!(
            gpu.shaded([2, 2], "uniform sampler2D t;", color, [binding])?,
            ".R RR",
            "{format:?}"
        );
    }
    Ok(())
}

fn mistakes(gpu: &Gpu) -> Outcome {
    let [colors, halves, depth] = [RGBA8, TextureFormat::R16Uint, TextureFormat::Depth32Float]
        .map(|format| gpu.target(format, 1, 1));
    let colors = colors?;
    let mut frame = gpu.begin_frame()?;
    fails(
        frame.copy_texture(&colors, &halves?),
        ErrorKind::InvalidInput,
        &["one size", "blit"],
    );
    fails(
        frame.copy_texture(&colors, &depth?),
        ErrorKind::InvalidInput,
        &["buffer"],
    );
    Ok(())
}
