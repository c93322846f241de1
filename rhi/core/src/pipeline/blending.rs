//! How the outputs of a fragment shader reach the colour attachments.

use super::varying::{can_convert, locations};
use crate::backend::ColorTarget;
use crate::device::Device;
use crate::types::{BlendFactor, ColorMask, FormatUses, TextureFormat};
use rhi_shader::{Feature, Result, SampleType, Varying, ensure};

/// The channels of a colour: red, green, blue and alpha.
const CHANNELS: u32 = 4;
/// The `index` of an ordinary output.
const FIRST_SOURCE: u32 = 0;
/// The `index` of the extra output for dual-source blending.
const SECOND_SOURCE: u32 = 1;

/// Checks the blending of each attachment, and masks what the shader does not write, since APIs
/// differ about that.
pub(super) fn resolve(
    device: &Device,
    mut targets: Vec<ColorTarget>,
    outputs: &[Varying],
) -> Result<Vec<ColorTarget>> {
    let has_second_source = outputs.iter().any(|output| output.index == SECOND_SOURCE);
    let suits_dual_source = targets.len() == 1 && has_second_source;

    for (index, target) in targets.iter_mut().enumerate() {
        let written = written_channels(outputs, index, target.format)?;
        target.blend.mask &= write_mask(written, target.format);
        check_blend(device, index, target)?;
        if target.blend.factors().into_iter().any(reads_second_source) {
            device.require(Feature::DualSourceBlend, "it")?;
            ensure!(
                suits_dual_source,
                Binding,
                "dual-source blending needs one attachment, and an output with `index = 1`"
            );
        }
    }

    if targets
        .iter()
        .any(|target| target.blend != targets[0].blend)
    {
        device.require(
            Feature::IndependentBlend,
            "blending or writing its attachments differently",
        )?;
    }
    Ok(targets)
}

/// Fails unless the first attachment is given an alpha, from which coverage can follow.
pub(super) fn check_alpha_is_written(targets: &[ColorTarget], outputs: &[Varying]) -> Result<()> {
    let mut has_alpha = false;
    if let Some(&ColorTarget { format, .. }) = targets.first() {
        let info = format.info();
        let [.., alpha_bits] = info.bits;
        let is_written = written_channels(outputs, 0, format)?.contains(ColorMask::A);
        has_alpha = is_written && alpha_bits > 0 && info.sample_type() == SampleType::Float;
    }
    ensure!(
        has_alpha,
        InvalidInput,
        "alpha to coverage needs a `vec4` at output 0, and an attachment there that has an alpha"
    );
    Ok(())
}

/// Checks the outputs that go to attachment `index`, and gives the channels that they write.
fn written_channels(outputs: &[Varying], index: usize, format: TextureFormat) -> Result<ColorMask> {
    let mut written = ColorMask::empty();
    for output in outputs {
        if output.index != FIRST_SOURCE {
            continue;
        }
        for location in locations(output) {
            if location.number as usize != index {
                continue;
            }
            let ty = location.ty;
            ensure!(
                can_convert(format.info().channel, ty.scalar),
                Binding,
                "output `{}` is a {ty}, and attachment {index} is {format:?}",
                output.name
            );
            written |= channel_range(output.component, ty.rows);
        }
    }
    Ok(written)
}

/// Gives the channels to leave unmasked. Those that the format lacks are among them, which some
/// drivers find faster.
fn write_mask(written: ColorMask, format: TextureFormat) -> ColorMask {
    if written.is_empty() {
        return written;
    }
    let stored = format.info().bits.iter().filter(|&&bits| bits > 0).count();
    let lacking = ColorMask::RGBA - channel_range(0, stored as u32);
    written | lacking
}

/// Gives `count` channels, from `first` on.
fn channel_range(first: u32, count: u32) -> ColorMask {
    let from_red = (1 << count.min(CHANNELS)) - 1;
    ColorMask(from_red << first.min(CHANNELS))
}

fn check_blend(device: &Device, index: usize, target: &ColorTarget) -> Result<()> {
    let ColorTarget { format, blend } = *target;
    if blend.blends() {
        let support = device.format_support(format)?;
        ensure!(
            support.allows(FormatUses::BLEND),
            Unsupported,
            "attachment {index} is {format:?}, which this device cannot blend"
        );
    }
    Ok(())
}

fn reads_second_source(factor: BlendFactor) -> bool {
    use BlendFactor::{OneMinusSrc1Alpha, OneMinusSrc1Color, Src1Alpha, Src1Color};
    matches!(
        factor,
        Src1Color | OneMinusSrc1Color | Src1Alpha | OneMinusSrc1Alpha
    )
}
