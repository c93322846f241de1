//! Uploads, copies, mip levels and readbacks of every kind of texture.

use crate::harness::*;
use TextureFormat::{R8Unorm, R32Float, Rgba32Float};

cases! {
    rows_are_tight odd_bytes regions_and_strides layers_and_slices cubes one_dimension levels new_textures_are_zero
    copies overlapping_copies layers_become_slices through_buffers generated_mips
    generated_mips_of_layers_and_volumes mips_average_light a_large_texture batches
}

fn rows_are_tight(gpu: &Gpu) -> Outcome {
    for width in [1, 10, 63, 64, 65] {
        let values = Vec::from_iter((0..width * 10).map(|n| n as f32));
        assert_eq!(
            gpu.texels::<f32>(
                &gpu.new_texture_with(TextureDesc::new_2d(R32Float, width, 10), &values)?
            )?,
            values
        );
    }
    Ok(())
}

fn odd_bytes(gpu: &Gpu) -> Outcome {
    let bytes = Vec::from_iter(0..25u8);
    let texture = gpu.new_texture_with(TextureDesc::new_2d(R8Unorm, 5, 5), &bytes)?;
    assert_eq!(gpu.texels::<u8>(&texture)?, bytes);
    assert_eq!(
        gpu.texels::<u8>(texture.region().rect(1, 2, 3, 2))?,
        [11, 12, 13, 16, 17, 18]
    );
    let binding = Binding::sampled_texture("t", &texture, &gpu.nearest()?);
    let fetched = gpu.shade(
        [1, 1],
        "uniform sampler2D t;",
        "texelFetch(t, ivec2(0, 1), 0)",
        [binding],
    )?;
    assert_eq!(gpu.texels::<u8>(&fetched)?, [5, 0, 0, 255]);
    Ok(())
}

fn regions_and_strides(gpu: &Gpu) -> Outcome {
    let texture = gpu.texture_of("..... ..... .....")?;
    gpu.frame(|frame| {
        frame.upload_texture(
            texture.region().rect(3, 1, 2, 2).row_stride(12),
            &pixels("RGW BY"),
        )?;
        frame.upload_texture::<u8>(texture.region().rect(5, 0, 0, 3), &[])?;
        frame.upload_texture(
            texture.region().rect(0, 0, 1, 2).row_stride(5),
            &[255u8, 0, 255, 255, 9, 0, 255, 255, 255],
        )
    })?;
    assert_eq!(gpu.picture(&texture)?, "M.... C..RG ...BY");
    assert_eq!(
        gpu.texels::<[u8; 4]>(texture.region().rect(2, 1, 2, 2))?,
        pixels(".R .B")
    );
    Ok(())
}

/// Texels whose value is one more than their layer.
fn numbered(layers: std::ops::Range<u32>, texels: usize) -> Vec<[f32; 4]> {
    layers
        .flat_map(|layer| vec![[layer as f32 + 1.0; 4]; texels])
        .collect()
}

fn layers_and_slices(gpu: &Gpu) -> Outcome {
    for desc in [
        TextureDesc::new_2d(Rgba32Float, 4, 3).array(6),
        TextureDesc::new_3d(Rgba32Float, 4, 3, 6),
    ] {
        let (texture, copy) = (
            gpu.new_texture_with(desc.clone(), &numbered(0..6, 12))?,
            gpu.new_texture(desc)?,
        );
        assert_eq!(
            gpu.texels::<[f32; 4]>(texture.region().layer(3))?,
            numbered(3..4, 12)
        );
        assert_eq!(
            gpu.texels::<[f32; 4]>(texture.region().layers(2..5).rect(1, 1, 2, 1))?,
            numbered(2..5, 2)
        );
        gpu.frame(|frame| frame.copy_texture(&texture, &copy))?;
        assert_eq!(gpu.texels::<[f32; 4]>(&copy)?, numbered(0..6, 12));
        gpu.frame(|frame| {
            frame.copy_texture(texture.region().layers(4..), copy.region().layers(1..))
        })?;
        assert_eq!(
            gpu.texels::<[f32; 4]>(copy.region().layers(1..3))?,
            numbered(4..6, 12)
        );
    }
    Ok(())
}

fn cubes(gpu: &Gpu) -> Outcome {
    let (cube, flat) = (
        gpu.new_texture_with(TextureDesc::new_cube(RGBA8, 1), &pixels("RGBYMC"))?,
        gpu.texture_of("W")?,
    );
    gpu.frame(|frame| {
        frame
            .copy_texture(&flat, cube.region().layer(2))
            .and_then(|()| frame.copy_texture(cube.region().layer(5), &flat))
    })?;
    assert_eq!(
        (&*gpu.picture(&cube)?, &*gpu.picture(&flat)?),
        ("R G W Y M C", "C")
    );
    Ok(())
}

fn one_dimension(gpu: &Gpu) -> Outcome {
    let [line, copy] = ["RGB", "WWWWW"].map(|row| {
        gpu.new_texture_with(TextureDesc::new_1d(RGBA8, row.len() as u32), &pixels(row))
            .unwrap()
    });
    gpu.frame(|frame| frame.copy_texture(&line, copy.region().rect(1, 0, 3, 1)))?;
    assert_eq!(gpu.picture(&copy)?, "WRGBW");
    let binding = Binding::sampled_texture("t", &line, &gpu.nearest()?);
    assert_eq!(
        gpu.shaded(
            [3, 1],
            "uniform sampler1D t;",
            "texture(t, 1.0 - uv.x)",
            [binding]
        )?,
        "BGR"
    );
    Ok(())
}

fn levels(gpu: &Gpu) -> Outcome {
    let texture = gpu.new_texture(TextureDesc::new_2d(RGBA8, 7, 3).mipmapped())?;
    assert_eq!(
        (
            texture.levels(),
            texture.level_size(1),
            texture.level_size(2)
        ),
        (3, [3, 1, 1], [1, 1, 1])
    );
    gpu.frame(|frame| {
        frame.upload_texture(texture.region().level(1), &pixels("RGB"))?;
        frame.copy_texture(
            texture.region().level(1).rect(2, 0, 1, 1),
            texture.region().level(2),
        )
    })?;
    assert_eq!(
        gpu.texels::<[u8; 4]>(texture.region().level(1))?,
        pixels("RGB")
    );
    assert_eq!(
        gpu.texels::<[u8; 4]>(texture.region().level(2))?,
        pixels("B")
    );
    Ok(())
}

fn new_textures_are_zero(gpu: &Gpu) -> Outcome {
    let flat = TextureDesc::new_2d(RGBA8, 33, 17);
    for desc in [
        flat.clone().array(2),
        flat.usage(TextureUsage::RENDER_TARGET).mipmapped(),
        TextureDesc::new_3d(RGBA8, 33, 17, 2),
    ] {
        let mut expected = gpu.texels::<u32>(&gpu.new_texture(desc.clone())?)?;
        gpu.texels::<u32>(&gpu.new_texture_with(desc.clone(), &vec![u32::MAX; expected.len()])?)?;
        let texture = gpu.new_texture(desc)?;
        gpu.frame(|frame| {
            frame.upload_texture(texture.region().layer(0).rect(1, 0, 1, 1), &[7u32])
        })?;
        expected.fill(0);
        expected[1] = 7;
        assert_eq!(gpu.texels::<u32>(&texture)?, expected);
    }
    Ok(())
}

fn copies(gpu: &Gpu) -> Outcome {
    let (source, target) = (
        gpu.texture_of("RGB YMC")?,
        gpu.texture_of("..... ..... .....")?,
    );
    gpu.frame(|frame| {
        frame.copy_texture(&source, &target)?;
        frame.copy_texture(
            source.region().rect(1, 1, 2, 1),
            target.region().rect(3, 2, 2, 1),
        )
    })?;
    assert_eq!(gpu.picture(&target)?, "RGB.. YMC.. ...MC");
    Ok(())
}

fn overlapping_copies(gpu: &Gpu) -> Outcome {
    let texture = gpu.texture_of("RGB YMC")?;
    gpu.frame(|frame| {
        frame.copy_texture(
            texture.region().rect(0, 0, 2, 2),
            texture.region().rect(1, 0, 2, 2),
        )
    })?;
    assert_eq!(gpu.picture(&texture)?, "RRG YYM");
    Ok(())
}

fn layers_become_slices(gpu: &Gpu) -> Outcome {
    let (bytes, array) = (
        Vec::from_iter(1..=18u8),
        TextureDesc::new_2d(R8Unorm, 3, 2).array(3),
    );
    let (first, last) = (
        gpu.new_texture_with(array.clone(), &bytes)?,
        gpu.new_texture(array)?,
    );
    let volume = gpu.new_texture(TextureDesc::new_3d(R8Unorm, 3, 2, 3))?;
    gpu.frame(|frame| {
        frame
            .copy_texture(&first, &volume)
            .and_then(|()| frame.copy_texture(&volume, &last))
    })?;
    assert_eq!(
        [gpu.texels::<u8>(&volume)?, gpu.texels(&last)?],
        [bytes.clone(), bytes]
    );
    Ok(())
}

fn through_buffers(gpu: &Gpu) -> Outcome {
    let (source, target) = (
        gpu.buffer(&Vec::from_iter(0..24u8))?,
        gpu.buffer(&[99u8; 19])?,
    );
    let texture = gpu.new_texture(TextureDesc::new_2d(R8Unorm, 3, 2).array(2))?;
    gpu.frame(|frame| {
        frame.copy_buffer_to_texture(source.slice(4..), texture.region().row_stride(5))?;
        frame.copy_texture_to_buffer(texture.region().row_stride(4), target.slice(4..))
    })?;
    assert_eq!(
        gpu.read::<u8>(&target)?,
        [
            99, 99, 99, 99, 4, 5, 6, 99, 9, 10, 11, 99, 14, 15, 16, 99, 19, 20, 21
        ]
    );
    Ok(())
}

fn with_mips(gpu: &Gpu, desc: TextureDesc, bytes: &[u8]) -> Result<Texture> {
    let texture = gpu.new_texture_with(desc.mipmapped(), bytes)?;
    gpu.frame(|frame| frame.generate_mips(&texture))
        .map(|()| texture)
}

fn generated_mips(gpu: &Gpu) -> Outcome {
    let bytes = [
        0, 40, 200, 200, 80, 120, 200, 200, 0, 0, 20, 20, 0, 0, 20, 20,
    ];
    let texture = with_mips(gpu, TextureDesc::new_2d(R8Unorm, 4, 4), &bytes)?;
    assert_near(
        &gpu.texels(texture.region().level(1))?,
        &[60, 200, 0, 20],
        1,
    );
    assert_near(&gpu.texels(texture.region().level(2))?, &[70], 1);
    // The centres of two texels lie at 1.25 and 3.75 of five.
    let odd = with_mips(
        gpu,
        TextureDesc::new_2d(R8Unorm, 5, 1),
        &[0, 40, 80, 120, 160],
    )?;
    assert_near(&gpu.texels(odd.region().level(1))?, &[30, 130], 1);
    Ok(())
}

fn generated_mips_of_layers_and_volumes(gpu: &Gpu) -> Outcome {
    let bytes: Vec<u8> = (0..6)
        .flat_map(|layer| [0, 4, 8, 12].map(|texel| 40 * layer + texel))
        .collect();
    for (desc, expected) in [
        (
            TextureDesc::new_2d(R8Unorm, 2, 2).array(6),
            &[6, 46, 86, 126, 166, 206][..],
        ),
        (
            TextureDesc::new_cube(R8Unorm, 2),
            &[6, 46, 86, 126, 166, 206],
        ),
        (TextureDesc::new_3d(R8Unorm, 2, 2, 6), &[26, 106, 186]),
    ] {
        assert_near(
            &gpu.texels(with_mips(gpu, desc, &bytes)?.region().level(1))?,
            expected,
            1,
        );
    }
    Ok(())
}

fn mips_average_light(gpu: &Gpu) -> Outcome {
    let texture = with_mips(
        gpu,
        TextureDesc::new_2d(TextureFormat::Rgba8Srgb, 2, 1),
        pixels("RG").as_flattened(),
    )?;
    assert_near(
        &gpu.texels(texture.region().level(1))?,
        &[188, 188, 0, 255],
        1,
    );
    Ok(())
}

fn a_large_texture(gpu: &Gpu) -> Outcome {
    let texels = Vec::from_iter(0..3001 * 3001u32);
    assert!(
        gpu.texels::<u32>(&gpu.new_texture_with(TextureDesc::new_2d(RGBA8, 3001, 3001), &texels)?)?
            == texels
    );
    let widest = gpu.new_texture(TextureDesc::new_2d(
        R8Unorm,
        gpu.limits().max_texture_size,
        1,
    ))?;
    assert!(gpu.texels::<u8>(&widest)? == vec![0; widest.width() as usize]);
    Ok(())
}

fn batches(gpu: &Gpu) -> Outcome {
    let (first, second) = (
        gpu.texture_of("..")?,
        gpu.new_texture(TextureDesc::new_2d(RGBA8, 2, 1).mipmapped())?,
    );
    let mut batch = UpdateBatch::new();
    batch.upload_texture(first.region().rect(0, 0, 1, 1), &pixels("G"));
    batch
        .upload_texture_owned(first.region().rect(1, 0, 1, 1), pixels("G"))
        .copy_texture(&first, &second)
        .generate_mips(&second);
    gpu.frame(|frame| frame.apply(&batch))?;
    assert_eq!(gpu.texels::<u8>(second.region().level(1))?, rgba('G'));
    Ok(())
}
