//! Checks the description of a new texture against the device.

use crate::device::Device;
use crate::types::{FormatSupport, FormatUses, Limits, TextureFormat, TextureSpec, TextureUsage};
use rhi_shader::{Error, ErrorKind, Feature, Result, TextureKind, ensure};

/// Fails unless the device can make this texture. `support` is that of its format.
pub(super) fn check_spec(
    spec: &TextureSpec,
    device: &Device,
    support: FormatSupport,
) -> Result<()> {
    check_size(spec, &device.capabilities.limits)?;
    check_format_uses(spec, support)?;
    check_format_shape(spec, device)?;
    check_multisampling(spec, support)?;
    check_srgb_views(spec)?;
    require_features(spec, device)
}

fn check_size(spec: &TextureSpec, limits: &Limits) -> Result<()> {
    let TextureSpec { layers, levels, .. } = *spec;
    ensure!(
        !spec.size.contains(&0) && layers > 0 && levels > 0,
        InvalidInput,
        "its size, layers and levels cannot be 0"
    );
    let side = spec.longest_side();
    match spec.kind {
        TextureKind::D3 => within_limit!(side, limits.max_texture_size_3d, "its size"),
        TextureKind::Cube | TextureKind::CubeArray => {
            within_limit!(side, limits.max_texture_size_cube, "its size")
        }
        _ => within_limit!(side, limits.max_texture_size, "its size"),
    }
    within_limit!(layers, limits.max_texture_layers, "its number of layers");

    let full_levels = spec.full_levels();
    ensure!(
        levels <= full_levels,
        InvalidInput,
        "its size allows {full_levels} levels, not {levels}"
    );
    ensure!(
        spec.kind != TextureKind::D3 || layers == 1,
        InvalidInput,
        "a 3D texture cannot have layers"
    );
    Ok(())
}

fn check_format_uses(spec: &TextureSpec, support: FormatSupport) -> Result<()> {
    // A format without `SAMPLED` makes no textures at all.
    let mut needed = FormatUses::SAMPLED;
    if spec.usage.contains(TextureUsage::STORAGE) {
        needed |= FormatUses::STORAGE;
    }
    if spec.usage.contains(TextureUsage::RENDER_TARGET) {
        needed |= FormatUses::RENDER_TARGET;
    }
    let format = spec.format;
    let lacking = needed - support.uses();
    ensure!(
        lacking.is_empty(),
        Unsupported,
        "this device's {format:?} lacks {lacking}; see `Rhi::format_support`"
    );
    Ok(())
}

/// Checks that a compressed or depth texture is made of 2D layers.
fn check_format_shape(spec: &TextureSpec, device: &Device) -> Result<()> {
    let format = spec.format;
    if !format.is_compressed() && !format.has_depth() {
        return Ok(());
    }
    ensure!(
        !spec.is_1d() && spec.kind != TextureKind::D3,
        Unsupported,
        "{format:?} cannot be 1D or 3D"
    );
    let [width, height, _] = spec.size;
    let [block_width, block_height] = format.block_extent();
    if !width.is_multiple_of(block_width) || !height.is_multiple_of(block_height) {
        let purpose = format_args!(
            "a size that is no multiple of {format:?}'s blocks of {block_width}x{block_height}"
        );
        device.require(Feature::PartialBlocks, purpose)?;
    }
    Ok(())
}

fn check_multisampling(spec: &TextureSpec, support: FormatSupport) -> Result<()> {
    if spec.samples == 1 {
        return Ok(());
    }
    support.check_samples(spec.format, spec.samples)?;
    let is_2d = matches!(spec.kind, TextureKind::D2 | TextureKind::D2Array);
    ensure!(
        is_2d && spec.levels == 1 && !spec.usage.contains(TextureUsage::STORAGE),
        InvalidInput,
        "multisampling is for 2D textures with one level and no storage use"
    );
    Ok(())
}

fn check_srgb_views(spec: &TextureSpec) -> Result<()> {
    if spec.usage.contains(TextureUsage::SRGB_VIEWS) {
        ensure!(
            spec.format.srgb_twin().is_some() && !spec.usage.contains(TextureUsage::STORAGE),
            InvalidInput,
            "sRGB views need a format with an sRGB twin, and no storage use"
        );
    }
    Ok(())
}

fn require_features(spec: &TextureSpec, device: &Device) -> Result<()> {
    let TextureSpec { kind, usage, .. } = *spec;
    let is_target = usage.contains(TextureUsage::RENDER_TARGET);
    if spec.is_1d() && (kind == TextureKind::D1Array || spec.levels > 1 || is_target) {
        device.require(Feature::Texture1dExtended, "it")?;
    }
    if kind == TextureKind::CubeArray {
        device.require(Feature::CubeArrays, "it")?;
    }
    if spec.samples > 1 && usage.contains(TextureUsage::SAMPLED) {
        let feature = Feature::MultisampleTextures;
        if !device.capabilities.features.contains(feature) {
            let message = format!(
                "sampling a multisampled texture needs the feature `{feature}`, which this device \
                 lacks; give it `TextureUsage::RENDER_TARGET` alone, and resolve it to another"
            );
            return Err(Error::new(ErrorKind::MissingFeature(feature), message));
        }
    }
    if spec.samples > 1 && kind == TextureKind::D2Array {
        device.require(Feature::MultisampleArrays, "it")?;
    }
    if usage.contains(TextureUsage::SRGB_VIEWS) {
        device.require(Feature::TextureViews, "it")?;
    }
    if usage.contains(TextureUsage::SHADING_RATE) {
        device.require(Feature::ShadingRateImage, "it")?;
        let is_2d = matches!(kind, TextureKind::D2 | TextureKind::D2Array);
        ensure!(
            is_2d && spec.format == TextureFormat::R8Uint && spec.samples == 1,
            InvalidInput,
            "shading rates are in a 2D texture of R8Uint, with one sample"
        );
    }
    Ok(())
}
