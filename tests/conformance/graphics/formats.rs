//! Whatever a device says of a format works.

use crate::harness::*;
use rhi_core::backend::{Channel, FormatInfo};

cases! {
    common_formats_are_everywhere bytes_come_back shaders_read_the_channels targets_clear_and_draw srgb_encodes
    srgb_views signed_blocks_are_negative a_size_of_part_of_a_block compressed_blocks_decode compressed_blocks_copy
}

fn with_uses(gpu: &Gpu, uses: FormatUses) -> Vec<TextureFormat> {
    TextureFormat::ALL
        .iter()
        .copied()
        .filter(|&format| gpu.format_support(format).allows(uses))
        .collect()
}

pub fn plain_colors(gpu: &Gpu, uses: FormatUses) -> Vec<TextureFormat> {
    with_uses(gpu, uses)
        .into_iter()
        .filter(|format| !format.has_depth() && !format.is_compressed())
        .collect()
}

/// A texel that every format holds exactly, in its bytes and as GLSL with its type's prefix.
pub struct Texel {
    pub bytes: Vec<u8>,
    pub values: [f64; 4],
    pub prefix: &'static str,
}

impl Texel {
    pub fn of(format: TextureFormat) -> Self {
        let FormatInfo {
            channel,
            bits,
            size,
            ..
        } = FormatInfo::of(format);
        let (mut values, prefix) = match channel {
            Channel::Uint => ([1.0, 200.0, 3.0, 4.0], "u"),
            Channel::Sint => ([-1.0, 100.0, -3.0, 4.0], "i"),
            Channel::Snorm => ([1.0, 0.0, 0.0, 1.0], ""),
            Channel::Float => ([2.0, 0.5, 0.0, 4.0], ""),
            _ => ([1.0, 1.0, 0.0, 1.0], ""),
        };
        let (mut packed, mut shift) = (0u128, 0);
        for (position, (value, width)) in values.iter_mut().zip(bits).enumerate() {
            let mask = (1u128 << width) - 1;
            let half = u128::from(half::f16::from_f64(*value).to_bits());
            let code = match (channel, width) {
                (_, 0) => {
                    *value = if position == 3 { 1.0 } else { 0.0 };
                    0
                }
                (Channel::Float, 32) => (*value as f32).to_bits().into(),
                (Channel::Float, 16) => half,
                (Channel::Float, _) => half >> (15 - width),
                (Channel::Uint | Channel::Sint, _) => *value as i128 as u128 & mask,
                (Channel::Snorm, _) => *value as u128 * (mask >> 1),
                _ => *value as u128 * mask,
            };
            (packed, shift) = (packed | code << shift, shift + width);
        }
        if format == TextureFormat::Rgb9E5Float {
            // The mantissas count in 128ths.
            packed = 256 | 64 << 9 | 17 << 27;
        }
        let mut bytes = packed.to_le_bytes()[..size as usize].to_vec();
        if matches!(format, TextureFormat::Bgra8Unorm | TextureFormat::Bgra8Srgb) {
            bytes.swap(0, 2);
        }
        Self {
            bytes,
            values,
            prefix,
        }
    }

    pub fn glsl(&self) -> String {
        let [r, g, b, a] = self.values;
        format!("{}vec4({r}, {g}, {b}, {a})", self.prefix)
    }
}

fn common_formats_are_everywhere(gpu: &Gpu) -> Outcome {
    use FormatUses as U;
    use TextureFormat::*;
    let drawn = U::SAMPLED
        | U::FILTER
        | U::RENDER_TARGET
        | U::BLEND
        | U::GENERATE_MIPS
        | U::COPY
        | U::READBACK;
    for format in [
        R8Unorm,
        Rg8Unorm,
        Rgba8Unorm,
        Rgba8Srgb,
        Bgra8Unorm,
        Bgra8Srgb,
        Rgb10A2Unorm,
    ] {
        assert!(gpu.format_support(format).allows(drawn), "{format:?}");
    }
    for format in [R32Uint, Rgba32Sint, Depth16, Depth32Float] {
        assert!(
            gpu.format_support(format)
                .allows(FormatUses::RENDER_TARGET | FormatUses::READBACK),
            "{format:?}"
        );
    }
    assert!(
        gpu.format_support(RGBA8)
            .sample_counts()
            .any(|count| count == 4)
    );
    // OpenGL gives the colours of this format, and not its bits.
    let mut readable = plain_colors(gpu, FormatUses::READBACK);
    readable.push(Rgb9E5Float);
    assert_eq!(plain_colors(gpu, FormatUses::SAMPLED), readable);
    Ok(())
}

fn bytes_come_back(gpu: &Gpu) -> Outcome {
    let mut random = fastrand::Rng::with_seed(2);
    for format in plain_colors(gpu, FormatUses::READBACK) {
        // These bits make no float that is denormal or not a number, and no second spelling of -1.
        let byte = |_| {
            if FormatInfo::of(format).channel == Channel::Float {
                random.u8(..) & 0x11 | 0x2A
            } else {
                random.u8(..) | 1
            }
        };
        let mut bytes: Vec<u8> = (0..5 * 3 * format.block_size()).map(byte).collect();
        if format == TextureFormat::Rg11B10Float {
            bytes = Texel::of(format).bytes.repeat(15);
        }
        let desc = TextureDesc::new_2d(format, 5, 3);
        let mut texture = gpu.new_texture_with(desc.clone(), &bytes)?;
        assert_eq!(gpu.texels::<u8>(&texture)?, bytes, "{format:?}");
        if gpu.format_support(format).allows(FormatUses::COPY) {
            let original = std::mem::replace(&mut texture, gpu.new_texture(desc)?);
            gpu.frame(|frame| frame.copy_texture(&original, &texture))?;
            assert_eq!(gpu.texels::<u8>(&texture)?, bytes, "a copy of {format:?}");
        }
    }
    Ok(())
}

fn shaders_read_the_channels(gpu: &Gpu) -> Outcome {
    for format in plain_colors(gpu, FormatUses::SAMPLED) {
        let texel = Texel::of(format);
        let texture = gpu.new_texture_with(TextureDesc::new_2d(format, 1, 1), &texel.bytes)?;
        let filters = gpu.format_support(format).allows(FormatUses::FILTER);
        let sampler = gpu.new_sampler(SamplerDesc::new(if filters {
            Filter::Linear
        } else {
            Filter::Nearest
        }))?;
        let declarations = format!(
            "uniform {}sampler2D t; uniform Wanted {{ vec4 wanted; }};",
            texel.prefix
        );
        let wanted = gpu.buffer(&texel.values.map(|value| value as f32))?;
        let bindings = [
            Binding::sampled_texture("t", &texture, &sampler),
            Binding::buffer("Wanted", &wanted),
        ];
        let read = if texel.prefix.is_empty() {
            "texture(t, uv)"
        } else {
            "texelFetch(t, ivec2(0), 0)"
        };
        assert_eq!(
            gpu.shaded(
                [1, 1],
                &declarations,
                &format!("vec4(distance(vec4({read}), wanted) < 1e-3)"),
                bindings
            )?,
            "W",
            "{format:?}"
        );
    }
    Ok(())
}

fn targets_clear_and_draw(gpu: &Gpu) -> Outcome {
    for format in plain_colors(gpu, FormatUses::RENDER_TARGET) {
        let (texel, texture) = (Texel::of(format), gpu.target(format, 2, 1)?);
        let fragment = format!(
            "layout(location = 0) out {}vec4 color; void main() {{ color = {}; }}",
            texel.prefix,
            texel.glsl()
        );
        let right =
            |pass: &mut RenderPass<'_>| pass.set_scissor(Rect::new(1, 0, 1, 1)).draw(0..3, 0..1);
        gpu.render(
            &RenderTarget::new().color(&texture),
            pipeline_desc(COVER, &fragment, format),
            right,
        )?;
        assert_eq!(
            gpu.texels::<u8>(&texture)?,
            [vec![0; texel.bytes.len()], texel.bytes.clone()].concat(),
            "{format:?}"
        );
        gpu.frame(|frame| {
            frame
                .render_pass(
                    &RenderTarget::new().color(ColorAttachment::new(&texture).clear(texel.values)),
                )
                .map(drop)
        })?;
        assert_eq!(
            gpu.texels::<u8>(&texture)?,
            texel.bytes.repeat(2),
            "a clear of {format:?}"
        );
    }
    Ok(())
}

/// Clears two pixels to half grey, and draws the same over the second.
pub fn half_grey(
    gpu: &Gpu,
    frame: &mut Frame,
    view: TextureView,
    format: TextureFormat,
) -> Outcome {
    let pipeline = gpu.new_graphics_pipeline(pipeline_desc(COVER, PAINT, format))?;
    let mut pass = frame
        .render_pass(&RenderTarget::new().color(ColorAttachment::new(view).clear([0.5; 4])))?;
    pass.set_pipeline(&pipeline)
        .set_scissor(Rect::new(1, 0, 1, 1))
        .set_push_constants(&[0.5f32; 4])
        .draw(0..3, 0..1)
}

fn srgb_encodes(gpu: &Gpu) -> Outcome {
    use TextureFormat::*;
    for (format, grey) in [
        (Rgba8Unorm, 128),
        (Rgba8Srgb, 188),
        (Bgra8Unorm, 128),
        (Bgra8Srgb, 188),
    ] {
        let texture = gpu.target(format, 2, 1)?;
        gpu.frame(|frame| half_grey(gpu, frame, texture.view(), format))?;
        assert_near(
            &gpu.texels(&texture)?,
            &[grey, grey, grey, 128].repeat(2),
            1,
        );
        let decoded = gpu.shade(
            [1, 1],
            "uniform sampler2D t;",
            "texture(t, uv)",
            [Binding::sampled_texture("t", &texture, &gpu.nearest()?)],
        )?;
        assert_near(&gpu.texels(&decoded)?, &[128; 4], 1);
    }
    Ok(())
}

fn srgb_views(gpu: &Gpu) -> Outcome {
    let usage = TextureUsage::SAMPLED | TextureUsage::RENDER_TARGET | TextureUsage::SRGB_VIEWS;
    let (texture, srgb) = (
        gpu.new_texture(TextureDesc::new_2d(RGBA8, 2, 1).usage(usage))?,
        TextureFormat::Rgba8Srgb,
    );
    gpu.frame(|frame| half_grey(gpu, frame, texture.view().format(srgb), srgb))?;
    for (format, grey) in [(RGBA8, 188), (srgb, 128)] {
        let binding = Binding::sampled_texture("t", texture.view().format(format), &gpu.nearest()?);
        let sampled = gpu.shade([2, 1], "uniform sampler2D t;", "texture(t, uv)", [binding])?;
        assert_near(
            &gpu.texels(&sampled)?,
            &[grey, grey, grey, 128].repeat(2),
            1,
        );
    }
    Ok(())
}

/// A block that is red or else black all over, from each format's specification.
pub fn solid_block(format: TextureFormat, is_red: bool) -> Vec<u8> {
    let (name, on) = (format!("{format:?}"), 255 * u8::from(is_red));
    let (bc_color, bc_channel, etc_color) = (
        [0, on & 0xF8, 0, 0, 0, 0, 0, 0],
        [on, 0, 0, 0, 0, 0, 0, 0],
        [on & 0xF8, 0, 0, 2, 0, 0, 0, 0],
    );
    let is_signed = name.ends_with("Snorm");
    let signed_channel = [on / 2, 0, 0, 0, 0, 0, 0, 0];
    let eac_channel = |is_on: bool| {
        [
            u8::from(is_on) * if is_signed { 127 } else { 255 },
            0,
            0,
            0,
            0,
            0,
            0,
            0,
        ]
    };
    let bits = |value: u128| value.to_le_bytes().to_vec();
    match &name[..3] {
        "Bc1" => bc_color.into(),
        "Bc2" | "Bc3" => [[255; 8], bc_color].concat(),
        "Bc4" if is_signed => signed_channel.into(),
        "Bc5" if is_signed => [signed_channel, [0; 8]].concat(),
        "Bc6" if format == TextureFormat::Bc6hFloat => {
            bits(0b11 | (u128::from(is_red) * 0x1FF) << 5)
        }
        "Eac" if format.block_size() == 8 => eac_channel(is_red).into(),
        "Eac" => [eac_channel(is_red), eac_channel(false)].concat(),
        "Bc4" => bc_channel.into(),
        "Bc5" => [bc_channel, [0; 8]].concat(),
        "Bc6" => bits(0b11 | (u128::from(is_red) * 0x3FF) << 5),
        "Bc7" => bits(1 << 6 | u128::from(on >> 1) << 7),
        "Etc" if format.block_size() == 8 => etc_color.into(),
        "Etc" => [[255, 0, 0, 0, 0, 0, 0, 0], etc_color].concat(),
        _ => [
            [0xFC, 0xFD, 255, 255, 255, 255, 255, 255],
            [on, on, 0, 0, 0, 0, 255, 255],
        ]
        .concat(),
    }
}

fn two_blocks(gpu: &Gpu, format: TextureFormat) -> Result<Texture> {
    let ([width, height], bytes) = (
        format.block_extent(),
        [solid_block(format, true), solid_block(format, false)].concat(),
    );
    let desc = TextureDesc::new_2d(format, 2 * width, height).mipmapped();
    fails(
        gpu.new_texture_with(desc.clone(), &bytes),
        ErrorKind::Unsupported,
        &["GENERATE_MIPS"],
    );
    let texture = gpu.new_texture(desc)?;
    gpu.frame(|frame| frame.upload_texture(&texture, &bytes))
        .map(|()| texture)
}

fn rounded(gpu: &Gpu, texture: &Texture, level: u32) -> Result<String> {
    let binding = Binding::sampled_texture("t", texture, &gpu.nearest()?);
    gpu.shaded(
        [2, 1],
        "uniform sampler2D t;",
        &format!("round(textureLod(t, uv, {level}.0))"),
        [binding],
    )
}

fn signed_blocks_are_negative(gpu: &Gpu) -> Outcome {
    let least = [0x81, 0x81, 0, 0, 0, 0, 0, 0];
    let least_of_eac = [0x81, 0, 0, 0, 0, 0, 0, 0];
    for (format, block) in [
        (TextureFormat::Bc4Snorm, least.to_vec()),
        (TextureFormat::Bc5Snorm, least.repeat(2)),
        (
            TextureFormat::Bc6hFloat,
            (0b11u128 | 0x201 << 5).to_le_bytes().to_vec(),
        ),
        (TextureFormat::EacR11Snorm, least_of_eac.to_vec()),
        (TextureFormat::EacRg11Snorm, least_of_eac.repeat(2)),
    ] {
        if gpu.format_support(format).allows(FormatUses::SAMPLED) {
            let texture = gpu.new_texture_with(TextureDesc::new_2d(format, 4, 4), &block)?;
            let binding = Binding::sampled_texture("t", &texture, &gpu.nearest()?);
            let shown = gpu.shaded(
                [1, 1],
                "uniform sampler2D t;",
                "vec4(texture(t, uv).r < -0.98)",
                [binding],
            )?;
            assert_eq!(shown, "W", "{format:?}");
        }
    }
    Ok(())
}

fn a_size_of_part_of_a_block(gpu: &Gpu) -> Outcome {
    for format in with_uses(gpu, FormatUses::SAMPLED) {
        let [width, height] = format.block_extent();
        let desc = TextureDesc::new_2d(format, width + 2, height - 1).levels(2);
        if !format.is_compressed() {
            continue;
        } else if !gpu.has(Feature::PartialBlocks) {
            fails(
                gpu.new_texture(desc),
                ErrorKind::MissingFeature(Feature::PartialBlocks),
                &["blocks"],
            );
            continue;
        }
        let texture = gpu.new_texture(desc)?;
        let blocks = [solid_block(format, false), solid_block(format, true)].concat();
        gpu.frame(|frame| {
            frame.upload_texture(&texture, &blocks)?;
            frame.upload_texture(texture.region().level(1), &solid_block(format, true))
        })?;
        let binding = Binding::sampled_texture("t", &texture, &gpu.nearest()?);
        let color = "round(texelFetch(t, ivec2(gl_FragCoord.x, 0), 0))";
        let shown = gpu.shaded([width + 2, 1], "uniform sampler2D t;", color, [binding])?;
        assert_eq!(shown, ".".repeat(width as usize) + "RR", "{format:?}");
        assert_eq!(rounded(gpu, &texture, 1)?, "RR", "{format:?}");
    }
    Ok(())
}

fn compressed_blocks_decode(gpu: &Gpu) -> Outcome {
    let formats = Vec::from_iter(
        with_uses(gpu, FormatUses::SAMPLED)
            .into_iter()
            .filter(|format| format.is_compressed()),
    );
    assert!(
        !formats.is_empty(),
        "every device has some compressed format"
    );
    for format in formats {
        let texture = two_blocks(gpu, format)?;
        gpu.frame(|frame| {
            frame.upload_texture(texture.region().level(2), &solid_block(format, true))
        })?;
        assert_eq!(
            [rounded(gpu, &texture, 0)?, rounded(gpu, &texture, 2)?],
            ["R.", "RR"],
            "{format:?}"
        );
    }
    Ok(())
}

fn compressed_blocks_copy(gpu: &Gpu) -> Outcome {
    for format in with_uses(gpu, FormatUses::SAMPLED)
        .into_iter()
        .filter(|format| format.is_compressed())
    {
        let (texture, [width, height]) = (two_blocks(gpu, format)?, format.block_extent());
        let copied = gpu.frame(|frame| {
            frame.copy_texture(
                texture.region().rect(0, 0, width, height),
                texture.region().rect(width, 0, width, height),
            )
        });
        if gpu.format_support(format).allows(FormatUses::COPY) {
            assert_eq!(
                copied.and_then(|()| rounded(gpu, &texture, 0))?,
                "RR",
                "{format:?}"
            );
        } else {
            fails(copied, ErrorKind::Unsupported, &["COPY"]);
        }
    }
    Ok(())
}
