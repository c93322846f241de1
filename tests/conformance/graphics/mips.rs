//! Generated mips of thin and odd shapes. Each texel is a linear sample of the level above, at its centre.

use crate::harness::*;

cases! { thin_images thin_layers thin_volumes odd_volumes a_volume_averages_light }

/// The reds of one level, of a texture whose first level has `reds`.
fn level_of(gpu: &Gpu, desc: TextureDesc, reds: &[u8], level: u32) -> Result<Vec<u8>> {
    let texture = gpu.new_texture(desc.mipmapped())?;
    let texels: Vec<[u8; 4]> = reds.iter().map(|&red| [red, 0, 0, 255]).collect();
    gpu.frame(|frame| {
        frame.upload_texture(texture.region().level(0), &texels)?;
        frame.generate_mips(&texture)
    })?;
    // Making the levels leaves the first one as it was.
    assert_eq!(gpu.texels::<[u8; 4]>(texture.region().level(0))?, texels);
    let made = gpu.texels::<[u8; 4]>(texture.region().level(level))?;
    Ok(made.iter().map(|texel| texel[0]).collect())
}

fn image(width: u32, height: u32) -> TextureDesc {
    TextureDesc::new_2d(RGBA8, width, height)
}

fn volume(width: u32, height: u32, depth: u32) -> TextureDesc {
    TextureDesc::new_3d(RGBA8, width, height, depth)
}

fn thin_images(gpu: &Gpu) -> Outcome {
    let ramp = [0, 20, 40, 60, 80, 100, 120, 140];
    assert_near(&level_of(gpu, image(1, 8), &ramp, 2)?, &[30, 110], 1);
    assert_near(&level_of(gpu, image(3, 1), &[0, 240, 0], 1)?, &[240], 1);
    let five = [0, 200, 80, 0, 200];
    assert_near(&level_of(gpu, image(5, 1), &five, 1)?, &[150, 50], 1);
    Ok(())
}

fn thin_layers(gpu: &Gpu) -> Outcome {
    let reds = [0, 20, 100, 120, 200, 220];
    assert_near(
        &level_of(gpu, image(2, 1).array(3), &reds, 1)?,
        &[10, 110, 210],
        1,
    );
    Ok(())
}

fn thin_volumes(gpu: &Gpu) -> Outcome {
    let column = [0, 40, 120, 200];
    assert_near(&level_of(gpu, volume(1, 1, 4), &column, 1)?, &[20, 160], 1);
    let sheet = [0, 20, 40, 60, 160, 180, 200, 220];
    assert_near(&level_of(gpu, volume(4, 1, 2), &sheet, 2)?, &[110], 1);
    Ok(())
}

fn odd_volumes(gpu: &Gpu) -> Outcome {
    for desc in [volume(1, 1, 3), volume(1, 3, 1), volume(3, 1, 1)] {
        assert_near(&level_of(gpu, desc, &[0, 240, 0], 1)?, &[240], 1);
    }
    let five = [0, 200, 80, 0, 200];
    for desc in [volume(1, 1, 5), volume(1, 5, 1), volume(5, 1, 1)] {
        assert_near(&level_of(gpu, desc, &five, 1)?, &[150, 50], 1);
    }
    let mut cube = [0; 27];
    cube[13] = 240;
    assert_near(&level_of(gpu, volume(3, 3, 3), &cube, 1)?, &[240], 1);
    Ok(())
}

fn a_volume_averages_light(gpu: &Gpu) -> Outcome {
    let desc = TextureDesc::new_3d(TextureFormat::Rgba8Srgb, 1, 1, 2);
    assert_near(&level_of(gpu, desc, &[0, 255], 1)?, &[188], 1);
    Ok(())
}
