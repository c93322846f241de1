//! Clears of a region, outside a pass.

use super::formats::{Texel, plain_colors};
use crate::harness::*;

cases! { every_format rounds_alike_on_every_path levels_layers_and_slices a_large_region shared_exponents compressed_is_refused }

fn every_format(gpu: &Gpu) -> Outcome {
    for format in plain_colors(gpu, FormatUses::READBACK) {
        let texel = Texel::of(format);
        let mut desc = TextureDesc::new_2d(format, 3, 2);
        if gpu.format_support(format).allows(FormatUses::RENDER_TARGET) {
            desc = desc.usage(TextureUsage::RENDER_TARGET);
        }
        let texture = gpu.new_texture(desc)?;
        gpu.frame(|frame| {
            frame.clear_texture(&texture, texel.values)?;
            frame.clear_texture(texture.region().rect(1, 0, 2, 2), [0.0; 4])?;
            frame.clear_texture(texture.region().rect(2, 1, 1, 1), texel.values)
        })?;
        let zero = vec![0; texel.bytes.len()];
        let expected = [
            &texel.bytes,
            &zero,
            &zero,
            &texel.bytes,
            &zero,
            &texel.bytes,
        ]
        .map(Vec::as_slice);
        assert_eq!(gpu.texels::<u8>(&texture)?, expected.concat(), "{format:?}");
    }
    Ok(())
}

fn rounds_alike_on_every_path(gpu: &Gpu) -> Outcome {
    let color = [0.5, 0.1, 0.7, 0.3];
    for format in plain_colors(gpu, FormatUses::READBACK | FormatUses::RENDER_TARGET) {
        let texture = gpu.target(format, 2, 1)?;
        gpu.frame(|frame| {
            frame.clear_texture(&texture, color)?;
            frame.clear_texture(texture.region().rect(1, 0, 1, 1), color)
        })?;
        let bytes = gpu.texels::<u8>(&texture)?;
        let (whole, part) = bytes.split_at(bytes.len() / 2);
        assert_eq!(whole, part, "{format:?}");
        match format {
            RGBA8 => assert_eq!(part, [128, 26, 179, 77]),
            TextureFormat::Bgra8Srgb => assert_eq!(part, [218, 89, 188, 77]),
            _ => {}
        }
    }
    Ok(())
}

fn levels_layers_and_slices(gpu: &Gpu) -> Outcome {
    for desc in [
        TextureDesc::new_2d(RGBA8, 2, 2).array(3),
        TextureDesc::new_3d(RGBA8, 2, 2, 6),
    ] {
        for usage in [TextureUsage::SAMPLED, TextureUsage::RENDER_TARGET] {
            let texture = gpu.new_texture(desc.clone().levels(2).usage(usage))?;
            let level = texture.region().level(1);
            gpu.frame(|frame| {
                frame.clear_texture(&level, [0.0, 0.0, 1.0, 1.0])?;
                frame.clear_texture(level.clone().layers(1..), [0.0, 1.0, 0.0, 1.0])
            })?;
            assert_eq!(letters(&gpu.texels(&level)?, 3), "BGG");
            assert!(gpu.texels::<u32>(&texture)?.iter().all(|&texel| texel == 0));
        }
    }
    Ok(())
}

fn a_large_region(gpu: &Gpu) -> Outcome {
    let texture = gpu.new_texture(TextureDesc::new_2d(TextureFormat::R16Uint, 1001, 700))?;
    gpu.frame(|frame| frame.clear_texture(texture.region().rect(1, 0, 1000, 700), [258.0; 4]))?;
    for row in gpu.texels::<u16>(&texture)?.chunks(1001) {
        assert_eq!(row, [[0].as_slice(), &[258; 1000]].concat());
    }
    Ok(())
}

fn shared_exponents(gpu: &Gpu) -> Outcome {
    let texture = gpu.new_texture(TextureDesc::new_2d(TextureFormat::Rgb9E5Float, 1, 1))?;
    let floats = gpu.target(TextureFormat::Rgba32Float, 1, 1)?;
    for (color, expected) in [
        ([2.0, 0.5, -1.0, 0.0], [2.0, 0.5, 0.0, 1.0]),
        ([1e9, 128.0, 1.0, 0.0], [65408.0, 128.0, 0.0, 1.0]),
    ] {
        gpu.frame(|frame| {
            frame.clear_texture(&texture, color)?;
            frame.blit(&texture, &floats, Filter::Nearest)
        })?;
        assert_eq!(gpu.texels::<f32>(&floats)?, expected);
    }
    Ok(())
}

fn compressed_is_refused(gpu: &Gpu) -> Outcome {
    let mut formats = TextureFormat::ALL.iter().copied();
    let format = formats.find(|&format| {
        format.is_compressed() && gpu.format_support(format).allows(FormatUses::SAMPLED)
    });
    let texture = gpu.new_texture(TextureDesc::new_2d(format.unwrap(), 4, 4))?;
    fails(
        gpu.begin_frame()?.clear_texture(&texture, BLACK),
        ErrorKind::Unsupported,
        &["upload blocks"],
    );
    Ok(())
}
