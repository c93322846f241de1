//! Checks the fixed-function state of a graphics pipeline against its target and the device.

use crate::backend::GraphicsState;
use crate::device::Device;
use crate::types::{Limits, TargetLayout, TextureFormat, Topology};
use rhi_shader::{Feature, Result, ensure};

pub(super) fn check_state(device: &Device, state: &GraphicsState) -> Result<()> {
    check_target(device, &state.target)?;
    check_depth_stencil(state)?;
    check_rasterization(state)?;
    check_multisampling(state)?;
    require_features(device, state)?;
    check_views_and_patches(state, &device.capabilities.limits)
}

fn check_target(device: &Device, target: &TargetLayout) -> Result<()> {
    let limits = &device.capabilities.limits;
    within_limit!(
        target.colors.len(),
        limits.max_color_attachments,
        "its number of colour attachments"
    );
    if target.colors.is_empty() && target.depth_stencil.is_none() {
        device.require(Feature::FragmentStorage, "drawing to no attachment")?;
        ensure!(
            target.samples == 1 && target.views == 1,
            InvalidInput,
            "its target layout has no attachment, so it has one sample and one view"
        );
    }
    let check_format = |format: TextureFormat, is_right_kind: bool| {
        ensure!(
            is_right_kind,
            InvalidInput,
            "{format:?} is the wrong kind of format for its attachment"
        );
        let support = device.format_support(format)?;
        support.check_samples(format, target.samples)
    };
    for &format in &target.colors {
        check_format(format, !format.has_depth())?;
    }
    if let Some(format) = target.depth_stencil {
        check_format(format, format.has_depth())?;
    }
    Ok(())
}

fn check_depth_stencil(state: &GraphicsState) -> Result<()> {
    let format = state.target.depth_stencil;
    ensure!(
        !state.tests_depth() || format.is_some(),
        InvalidInput,
        "it tests depth, and its target layout has none"
    );
    ensure!(
        state.stencil.is_none() || format.is_some_and(TextureFormat::has_stencil),
        InvalidInput,
        "it tests the stencil, and its target layout has none"
    );
    Ok(())
}

fn check_rasterization(state: &GraphicsState) -> Result<()> {
    let width = state.line_width;
    ensure!(
        width > 0.0 && width.is_finite(),
        InvalidInput,
        "its line width is {width}"
    );
    let slope = state.depth_bias.slope;
    ensure!(
        slope.is_finite(),
        InvalidInput,
        "its depth bias has a slope of {slope}"
    );
    let clamp = state.depth_bias.clamp;
    ensure!(
        clamp.is_finite(),
        InvalidInput,
        "its depth bias has a clamp of {clamp}"
    );
    let [width, height] = state.shading_rate;
    ensure!(
        [1, 2, 4].contains(&width) && [1, 2, 4].contains(&height),
        InvalidInput,
        "its shading rate is {width}x{height}; each side is 1, 2 or 4"
    );
    Ok(())
}

/// With one sample, APIs differ in whether they heed these.
fn check_multisampling(state: &GraphicsState) -> Result<()> {
    let masks_samples = state.alpha_to_coverage || state.sample_mask != u32::MAX;
    ensure!(
        state.samples > 1 || !masks_samples,
        InvalidInput,
        "alpha to coverage and a sample mask need a target with several samples"
    );
    Ok(())
}

fn require_features(device: &Device, state: &GraphicsState) -> Result<()> {
    if state.topology == Topology::TriangleFan {
        device.require(Feature::TriangleFans, "it")?;
    }
    if state.wireframe {
        device.require(Feature::Wireframe, "it")?;
    }
    if state.line_width != 1.0 {
        device.require(Feature::WideLines, "it")?;
    }
    if state.depth_clamp {
        device.require(Feature::DepthClamp, "it")?;
    }
    if state.sample_mask != u32::MAX {
        device.require(Feature::SampleMask, "it")?;
    }
    if state.depth_bias.clamp != 0.0 {
        device.require(Feature::DepthBiasClamp, "it")?;
    }
    if state.shading_rate != [1, 1] {
        device.require(Feature::ShadingRate, "it")?;
    }
    if state.has_shading_rate_image() {
        device.require(Feature::ShadingRateImage, "it")?;
    }
    if state.target.views > 1 {
        device.require(Feature::Multiview, "it")?;
    }
    Ok(())
}

fn check_views_and_patches(state: &GraphicsState, limits: &Limits) -> Result<()> {
    let views = state.target.views;
    ensure!(
        views > 0 && state.topology != Topology::Patches(0),
        InvalidInput,
        "its views and its patch size cannot be 0"
    );
    within_limit!(views, limits.max_multiview_count, "its number of views");
    if let Topology::Patches(size) = state.topology {
        within_limit!(size, limits.max_patch_size, "its patch size");
    }
    Ok(())
}
