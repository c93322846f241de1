//! Copies that scale, flip and convert.

use super::formats::{Texel, plain_colors, solid_block};
use crate::harness::*;

cases! {
    scales_and_flips blends_as_the_model_does needs_no_usage converts_between_formats blends_linear_light
    layers_faces_and_slices within_one_texture from_compressed_blocks is_no_timed_pass in_a_list scratch_is_bounded
    mistakes
}

fn blitted(
    gpu: &Gpu,
    from: impl Into<TextureRegion>,
    [width, height]: [u32; 2],
    desc: impl Into<BlitDesc>,
) -> Result<String> {
    let to = gpu.target(RGBA8, width, height)?;
    gpu.frame(|frame| frame.blit(from, &to, desc))?;
    gpu.picture(&to)
}

fn scales_and_flips(gpu: &Gpu) -> Outcome {
    let from = gpu.texture_of("RGB YMC")?;
    let nearest = || BlitDesc::new(Filter::Nearest);
    assert_eq!(blitted(gpu, &from, [6, 2], nearest())?, "RRGGBB YYMMCC");
    assert_eq!(blitted(gpu, &from, [3, 2], nearest().flip_x())?, "BGR CMY");
    assert_eq!(
        blitted(gpu, &from, [3, 4], nearest().flip_y())?,
        "YMC YMC RGB RGB"
    );
    assert_eq!(
        blitted(
            gpu,
            &from,
            [3, 2],
            BlitDesc::new(Filter::Linear).flip_x().flip_y()
        )?,
        "CMY BGR"
    );
    // A centre on the edge between two texels takes the later one.
    assert_eq!(blitted(gpu, &from, [1, 1], nearest())?, "M");

    let to = gpu.texture_of("WWWW WWWW WWWW")?;
    gpu.frame(|frame| {
        frame.blit(
            from.region().rect(1, 1, 1, 1),
            to.region().rect(1, 1, 2, 2),
            Filter::Linear,
        )
    })?;
    assert_eq!(gpu.picture(&to)?, "WWWW WMMW WMMW");
    Ok(())
}

fn blends_as_the_model_does(gpu: &Gpu) -> Outcome {
    const SIZE: [usize; 2] = [7, 5];
    let texels =
        Vec::from_iter((0..SIZE[0] * SIZE[1] * 4).map(|index| (index * index * 37 % 256) as u8));
    let from = gpu.new_texture_with(TextureDesc::new_2d(RGBA8, 7, 5), &texels)?;
    for size in [[16, 11], [4, 3], [7, 13]] {
        let to = gpu.target(RGBA8, size[0] as u32, size[1] as u32)?;
        gpu.frame(|frame| frame.blit(&from, &to, Filter::Linear))?;
        let neighbours = |axis: usize, pixel: usize| {
            let place = (pixel as f64 + 0.5) * SIZE[axis] as f64 / size[axis] as f64 - 0.5;
            let weight = place - place.floor();
            let at = |texel: f64| (texel.max(0.0) as usize).min(SIZE[axis] - 1);
            [
                (at(place.floor()), 1.0 - weight),
                (at(place.floor() + 1.0), weight),
            ]
        };
        let mut expected = Vec::new();
        for index in 0..size[0] * size[1] * 4 {
            let mut sum = 0.0;
            for (y, y_weight) in neighbours(1, index / 4 / size[0]) {
                for (x, x_weight) in neighbours(0, index / 4 % size[0]) {
                    sum +=
                        x_weight * y_weight * f64::from(texels[4 * (y * SIZE[0] + x) + index % 4]);
                }
            }
            expected.push(sum.round() as u8);
        }
        assert_near(&gpu.texels(&to)?, &expected, 1);
    }
    Ok(())
}

fn needs_no_usage(gpu: &Gpu) -> Outcome {
    let desc = |width| TextureDesc::new_2d(RGBA8, width, 1).usage(TextureUsage::empty());
    let from = gpu.new_texture_with(desc(3), &pixels("RGB"))?;
    let to = gpu.new_texture(desc(5))?;
    gpu.frame(|frame| {
        frame.blit(
            from.region().rect(1, 0, 2, 1),
            to.region().rect(1, 0, 4, 1),
            Filter::Nearest,
        )
    })?;
    assert_eq!(gpu.picture(&to)?, ".GGBB");
    Ok(())
}

fn converts_between_formats(gpu: &Gpu) -> Outcome {
    for format in plain_colors(gpu, FormatUses::RENDER_TARGET | FormatUses::READBACK) {
        let texel = Texel::of(format);
        let from = match texel.prefix {
            "u" => gpu.new_texture_with(
                TextureDesc::new_2d(TextureFormat::Rgba32Uint, 1, 1),
                &texel.values.map(|value| value as u32),
            )?,
            "i" => gpu.new_texture_with(
                TextureDesc::new_2d(TextureFormat::Rgba32Sint, 1, 1),
                &texel.values.map(|value| value as i32),
            )?,
            _ => gpu.new_texture_with(
                TextureDesc::new_2d(TextureFormat::Rgba32Float, 1, 1),
                &texel.values.map(|value| value as f32),
            )?,
        };
        let to = gpu.target(format, 2, 1)?;
        let filter = if texel.prefix.is_empty() {
            Filter::Linear
        } else {
            Filter::Nearest
        };
        gpu.frame(|frame| frame.blit(&from, &to, filter))?;
        assert_eq!(gpu.texels::<u8>(&to)?, texel.bytes.repeat(2), "{format:?}");
    }
    Ok(())
}

fn blends_linear_light(gpu: &Gpu) -> Outcome {
    let from = gpu.new_texture_with(
        TextureDesc::new_2d(TextureFormat::Rgba8Srgb, 2, 1),
        &pixels(".W"),
    )?;
    for (format, grey) in [(TextureFormat::Rgba8Srgb, 188), (RGBA8, 128)] {
        let to = gpu.target(format, 1, 1)?;
        gpu.frame(|frame| frame.blit(&from, &to, Filter::Linear))?;
        assert_near(&gpu.texels(&to)?, &[grey, grey, grey, 255], 1);
    }
    Ok(())
}

fn layers_faces_and_slices(gpu: &Gpu) -> Outcome {
    let shapes = |side| {
        [
            TextureDesc::new_2d(RGBA8, side, side).array(6),
            TextureDesc::new_cube(RGBA8, side),
            TextureDesc::new_3d(RGBA8, side, side, 6),
        ]
    };
    for from in shapes(1) {
        let from = gpu.new_texture_with(from, &pixels("RGBYMC"))?;
        for to in shapes(2) {
            let to = gpu.new_texture(to)?;
            gpu.frame(|frame| {
                frame.blit(
                    from.region().layers(3..5),
                    to.region().layers(1..3),
                    Filter::Linear,
                )
            })?;
            assert_eq!(
                letters(&gpu.texels(&to)?, 4),
                ".... YYYY MMMM .... .... ....",
                "{:?} to {:?}",
                from.kind(),
                to.kind()
            );
        }
    }
    Ok(())
}

fn within_one_texture(gpu: &Gpu) -> Outcome {
    let usage = TextureUsage::SAMPLED | TextureUsage::RENDER_TARGET;
    let texture = gpu.new_texture(TextureDesc::new_2d(RGBA8, 4, 1).mipmapped().usage(usage))?;
    gpu.frame(|frame| {
        frame.upload_texture(&texture, &pixels("RGBY"))?;
        frame.blit(&texture, &texture, BlitDesc::new(Filter::Nearest).flip_x())?;
        frame.blit(&texture, texture.region().level(1), Filter::Nearest)?;
        frame.blit(
            texture.region().level(1),
            texture.region().rect(0, 0, 2, 1),
            Filter::Nearest,
        )
    })?;
    assert_eq!(gpu.picture(&texture)?, "BRGR");

    let layers = gpu.new_texture_with(
        TextureDesc::new_2d(RGBA8, 1, 1).array(3).usage(usage),
        &pixels("RGB"),
    )?;
    gpu.frame(|frame| {
        frame.blit(
            layers.region().layers(0..2),
            layers.region().layers(1..3),
            Filter::Nearest,
        )
    })?;
    assert_eq!(gpu.picture(&layers)?, "R R G");
    Ok(())
}

fn from_compressed_blocks(gpu: &Gpu) -> Outcome {
    let candidates = [
        TextureFormat::Bc1Unorm,
        TextureFormat::Astc4x4Unorm,
        TextureFormat::Etc2Rgb8Unorm,
    ];
    let is_offered =
        |&format: &TextureFormat| gpu.format_support(format).allows(FormatUses::SAMPLED);
    let format = candidates
        .into_iter()
        .find(is_offered)
        .expect("every device has one of these");
    let blocks = [solid_block(format, false), solid_block(format, true)].concat();
    let from = gpu.new_texture_with(TextureDesc::new_2d(format, 8, 4), &blocks)?;
    let to = gpu.target(RGBA8, 2, 1)?;
    gpu.frame(|frame| frame.blit(&from, &to, Filter::Nearest))?;
    assert_near(&gpu.texels(&to)?, pixels(".R").as_flattened(), 4);
    Ok(())
}

fn is_no_timed_pass(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Timestamps)?;
    let from = gpu.texture_of("R")?;
    let to = gpu.target(RGBA8, 1, 1)?;
    let times = gpu.frame(|frame| {
        let times = frame.time_passes()?;
        frame.blit(&from, &to, Filter::Nearest)?;
        frame.render_pass(&cleared(&to).label("own"))?;
        Ok(times)
    })?;
    assert_eq!(times.wait()?.len(), 1);
    Ok(())
}

fn in_a_list(gpu: &Gpu) -> Outcome {
    let from = gpu.texture_of("RG")?;
    let to = gpu.texture_of("....")?;
    let mut recorder = gpu.begin_command_list()?;
    recorder.blit(&from, &to, Filter::Nearest)?;
    let list = recorder.finish()?;
    for picture in ["BY", "MC"] {
        gpu.frame(|frame| {
            frame.upload_texture(&from, &pixels(picture))?;
            frame.run(&list)
        })?;
        assert_eq!(
            gpu.picture(&to)?,
            String::from_iter(picture.chars().flat_map(|letter| [letter; 2]))
        );
    }
    Ok(())
}

fn scratch_is_bounded(gpu: &Gpu) -> Outcome {
    let gpu = gpu.another()?;
    let from = gpu.texture_of("G")?;
    let to = gpu.new_texture(TextureDesc::new_2d(RGBA8, 64, 64))?;
    let own = gpu.statistics().textures;
    gpu.frame(|frame| {
        (1..=64).try_for_each(|side| {
            frame.blit(&from, to.region().rect(0, 0, side, side), Filter::Nearest)
        })
    })?;
    assert_eq!(gpu.texels::<[u8; 4]>(&to)?, [rgba('G'); 64 * 64]);
    assert!(gpu.statistics().textures <= own + 7);
    gpu.wait_idle()?;
    gpu.release_cached_resources();
    assert_eq!(gpu.statistics().textures, own);
    Ok(())
}

fn mistakes(gpu: &Gpu) -> Outcome {
    let colors = gpu.target(RGBA8, 2, 2)?;
    let integers = gpu.target(TextureFormat::R32Uint, 2, 2)?;
    let depth = gpu.target(TextureFormat::Depth32Float, 2, 2)?;
    let layers = gpu.new_texture(TextureDesc::new_2d(RGBA8, 2, 2).array(2))?;
    let row = gpu.new_texture(TextureDesc::new_1d(RGBA8, 2))?;
    let mut frame = gpu.begin_frame()?;
    fails(
        frame.blit(&colors, &integers, Filter::Nearest),
        ErrorKind::InvalidInput,
        &["R32Uint"],
    );
    fails(
        frame.blit(&colors, &depth, Filter::Nearest),
        ErrorKind::InvalidInput,
        &["Depth32Float"],
    );
    fails(
        frame.blit(&integers, &integers, Filter::Linear),
        ErrorKind::InvalidInput,
        &["Nearest"],
    );
    fails(
        frame.blit(&layers, &colors, Filter::Nearest),
        ErrorKind::OutOfRange,
        &["layers"],
    );
    fails(
        frame.blit(&row, &colors, Filter::Nearest),
        ErrorKind::Unsupported,
        &["1D"],
    );
    fails(
        frame.blit(colors.region().rect(0, 0, 0, 1), &colors, Filter::Nearest),
        ErrorKind::OutOfRange,
        &["no texels"],
    );
    frame.blit(&colors, colors.region().rect(0, 0, 0, 0), Filter::Nearest)
}
