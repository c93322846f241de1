//! Uploads, copies, blits and clears of depths and stencils.

use super::sampling::depth_formats;
use crate::harness::*;

cases! {
    depths_come_back uploaded_depth_is_tested stencils_come_back_exactly through_buffers parts_and_aspects
    layers_that_overlap clears blits
}

fn depth_bits(format: TextureFormat) -> u32 {
    match format {
        TextureFormat::Depth16 => 16,
        TextureFormat::Depth24 | TextureFormat::Depth24Stencil8 => 24,
        _ => 32,
    }
}

/// The bytes that store some depths.
fn encode(format: TextureFormat, depths: impl IntoIterator<Item = f64>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for depth in depths {
        let word = match depth_bits(format) {
            32 => (depth as f32).to_bits(),
            bits => (depth * f64::from((1 << bits) - 1)).round() as u32,
        };
        bytes.extend(&word.to_le_bytes()[..format.block_size() as usize]);
    }
    bytes
}

fn eighths(digits: &str) -> impl Iterator<Item = f64> {
    digits
        .chars()
        .filter_map(|digit| digit.to_digit(10))
        .map(|digit| f64::from(digit) / 8.0)
}

/// Shows the depths of one layer in eighths. This works where they cannot be read back.
fn shown(gpu: &Gpu, region: impl Into<TextureRegion>, [width, height]: [u32; 2]) -> Result<String> {
    let colors = gpu.target(RGBA8, width, height)?;
    gpu.frame(|frame| frame.blit(region, &colors, Filter::Nearest))?;
    let digits = Vec::from_iter(
        gpu.texels::<[u8; 4]>(&colors)?
            .iter()
            .map(|[red, ..]| b'0' + ((u32::from(*red) + 16) / 32) as u8),
    );
    let rows = Vec::from_iter(digits.chunks(width as usize).map(String::from_utf8_lossy));
    Ok(rows.join(" "))
}

/// A 24-bit depth that passes through a float may change by one step.
#[track_caller]
fn assert_survived(format: TextureFormat, found: &[u8], expected: &[u8]) {
    let size = format.block_size() as usize;
    let number = |bytes: &[u8]| {
        bytes
            .iter()
            .rfold(0, |high, &low| high << 8 | u32::from(low))
    };
    for (found, expected) in found
        .chunks(size)
        .map(number)
        .zip(expected.chunks(size).map(number))
    {
        let most = u32::from(depth_bits(format) == 24);
        assert!(
            found.abs_diff(expected) <= most || !executes(),
            "{format:?} has {found}, not {expected}"
        );
    }
}

fn depths_come_back(gpu: &Gpu) -> Outcome {
    for format in depth_formats(gpu) {
        let spread = (0..4096).map(|step| (f64::from(step) / 4095.0).powi(1 + step % 5));
        let bytes = encode(format, spread);
        let texture = gpu.new_texture_with(TextureDesc::new_2d(format, 64, 64), &bytes)?;
        let copy = gpu.target(format, 65, 64)?;
        let place = copy.region().rect(1, 0, 64, 64);
        if gpu.format_support(format).allows(FormatUses::READBACK) {
            let stored = gpu.texels(&texture)?;
            assert_survived(format, &stored, &bytes);
            let buffer = gpu.zeros(4096)?;
            gpu.frame(|frame| {
                frame.copy_texture(&texture, &place)?;
                frame.copy_texture_to_buffer(&place, &buffer)
            })?;
            assert_eq!(gpu.texels::<u8>(&place)?, stored, "{format:?}");
            assert_survived(format, &gpu.read(&buffer)?, &stored);
        }
    }
    Ok(())
}

fn uploaded_depth_is_tested(gpu: &Gpu) -> Outcome {
    for format in depth_formats(gpu) {
        let depth = gpu.new_texture_with(
            TextureDesc::new_2d(format, 4, 1),
            &encode(format, eighths("1753")),
        )?;
        let colors = gpu.target(RGBA8, 4, 1)?;
        let target = cleared(&colors).depth_stencil(&depth);
        gpu.render(
            &target,
            painter(&target).depth_test(CompareOp::Less),
            |pass| fill(pass, &columns(0..4, 0.5), 'G'),
        )?;
        assert_eq!(gpu.picture(&colors)?, ".GG.", "{format:?}");
    }
    Ok(())
}

fn stencils_come_back_exactly(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::StencilReadback)?;
    let format = gpu.depth_stencil_format();
    let texture = gpu.target(format, 16, 16)?;
    let stencil = texture.region().stencil();
    let values = Vec::from_iter(0..=255u8);
    gpu.frame(|frame| {
        frame.upload_texture(&stencil, &[0x5Au8; 256])?;
        frame.upload_texture(&stencil, &values)?;
        frame.upload_texture(&texture, &encode(format, [0.5; 256]))
    })?;
    assert_eq!(gpu.texels::<u8>(&stencil)?, values);
    gpu.frame(|frame| {
        frame.upload_texture(
            stencil.clone().rect(1, 0, 1, 2).row_stride(3),
            &[7u8, 0, 0, 9],
        )
    })?;
    assert_eq!(
        gpu.texels::<u8>(stencil.rect(0, 0, 3, 2))?,
        [0, 7, 2, 16, 9, 18]
    );
    assert_eq!(
        shown(gpu, texture.region().rect(0, 0, 3, 1), [3, 1])?,
        "444"
    );
    Ok(())
}

fn through_buffers(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::StencilReadback)?;
    let depths = gpu.new_texture(TextureDesc::new_2d(TextureFormat::Depth16, 3, 1).array(2))?;
    let stencils =
        gpu.new_texture(TextureDesc::new_2d(gpu.depth_stencil_format(), 3, 1).array(2))?;
    let from = gpu.buffer(&[1u16, 2, 3, 4, 5, 6])?;
    let [depths_out, stencils_out] = [gpu.zeros(3)?, gpu.zeros(1)?];
    gpu.frame(|frame| {
        frame.copy_buffer_to_texture(&from, &depths)?;
        frame.copy_buffer_to_texture(&from, stencils.region().stencil())?;
        frame
            .copy_texture_to_buffer(depths.region().rect(1, 0, 2, 1).row_stride(6), &depths_out)?;
        frame.copy_texture_to_buffer(stencils.region().stencil().rect(1, 0, 2, 1), &stencils_out)
    })?;
    assert_eq!(gpu.read::<u16>(&depths_out)?, [2, 3, 0, 5, 6, 0]);
    assert_eq!(gpu.read::<u8>(&stencils_out)?, [0, 2, 3, 0]);
    Ok(())
}

fn parts_and_aspects(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::StencilReadback)?;
    let format = gpu.depth_stencil_format();
    let from = gpu.new_texture(TextureDesc::new_2d(format, 3, 1).usage(TextureUsage::empty()))?;
    let to = gpu.target(format, 4, 1)?;
    gpu.frame(|frame| {
        frame.upload_texture(&from, &encode(format, eighths("123")))?;
        frame.upload_texture(from.region().stencil(), &[10u8, 20, 30])?;
        frame.copy_texture(from.region().rect(1, 0, 2, 1), &to)?;
        frame.copy_texture(
            from.region().stencil().rect(0, 0, 1, 1),
            to.region().stencil().rect(3, 0, 1, 1),
        )?;
        frame.copy_texture(to.region().rect(0, 0, 2, 1), to.region().rect(1, 0, 2, 1))
    })?;
    assert_eq!(shown(gpu, &to, [4, 1])?, "2230");
    assert_eq!(gpu.texels::<u8>(to.region().stencil())?, [20, 20, 30, 10]);
    fails(
        gpu.begin_frame()?
            .copy_texture(from.region().stencil(), &to),
        ErrorKind::InvalidInput,
        &["Stencil", "Depth"],
    );
    Ok(())
}

fn layers_that_overlap(gpu: &Gpu) -> Outcome {
    let format = TextureFormat::Depth32Float;
    let texture = gpu.new_texture_with(
        TextureDesc::new_2d(format, 2, 1).array(3),
        &encode(format, eighths("12 34 56")),
    )?;
    let column = texture.region().rect(0, 0, 1, 1);
    gpu.frame(|frame| frame.copy_texture(column.clone().layers(..2), column.clone().layers(1..)))?;
    assert_eq!(
        gpu.texels::<u8>(&texture)?,
        encode(format, eighths("12 14 36"))
    );
    Ok(())
}

fn clears(gpu: &Gpu) -> Outcome {
    for format in depth_formats(gpu) {
        let texture = gpu.target(format, 3, 2)?;
        gpu.frame(|frame| {
            frame.clear_texture(&texture, [1.0; 4])?;
            if format.has_stencil() {
                frame.clear_texture(texture.region().stencil(), [7.0; 4])?;
                frame.clear_texture(texture.region().stencil().rect(0, 0, 2, 1), [200.0; 4])?;
            }
            frame.clear_texture(texture.region().rect(1, 0, 2, 1), [0.25; 4])
        })?;
        assert_eq!(shown(gpu, &texture, [3, 2])?, "822 888", "{format:?}");
        if format.has_stencil() && gpu.has(Feature::StencilReadback) {
            assert_eq!(
                gpu.texels::<u8>(texture.region().stencil())?,
                [200, 200, 7, 7, 7, 7]
            );
        }
        fails(
            gpu.begin_frame()?.clear_texture(&texture, [2.0; 4]),
            ErrorKind::InvalidInput,
            &["0 to 1"],
        );
    }
    Ok(())
}

fn blits(gpu: &Gpu) -> Outcome {
    let source = TextureFormat::Depth16;
    let from = gpu.new_texture_with(
        TextureDesc::new_2d(source, 2, 2),
        &encode(source, eighths("12 38")),
    )?;
    for format in depth_formats(gpu) {
        let to = gpu.target(format, 4, 2)?;
        gpu.frame(|frame| frame.blit(&from, &to, BlitDesc::new(Filter::Nearest).flip_y()))?;
        assert_eq!(shown(gpu, &to, [4, 2])?, "3388 1122", "{format:?}");
    }
    Ok(())
}
