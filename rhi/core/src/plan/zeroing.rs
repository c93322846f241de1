//! Zeroes what a segment needs the contents of, and nothing has written. So new resources read as zeros, and one
//! that is first used by overwriting it costs nothing.

use super::scratch::MAX_ZEROS;
use super::{Plan, ReadbackPolicy, Scratch};
use crate::backend::Transfer;
use crate::device::Named;
use crate::record::{Handle, Pool, Recording, Resources};
use crate::resource::{ColorAttachment, DepthStencilAttachment, RenderTarget, Texture};
use crate::sync::{Role, Unwritten};
use crate::types::TextureUsage;
use rhi_shader::{Result, bail};
use std::sync::Arc;

/// Plans the zeroing of some ranges of a segment's resources, on behalf of that segment's frame.
pub(crate) fn plan_zeroing(
    mut ranges: Vec<Unwritten>,
    resources: &Resources,
    frame: Option<u64>,
    pool: &Arc<Pool>,
    scratch: &mut Scratch,
) -> Result<Plan> {
    join_neighbours(&mut ranges);
    let mut recording = Recording::new(&scratch.device, pool, frame);
    for Unwritten { resource, range } in ranges {
        match resources.handle(resource) {
            Handle::Buffer(buffer) => recording.fill_buffer(buffer.slice(range.units()), 0)?,
            Handle::Texture(texture) => {
                let layers = u64::from(texture.layers());
                for unit in range.units() {
                    zero_layer(
                        texture,
                        (unit / layers) as u32,
                        (unit % layers) as u32,
                        &mut recording,
                        scratch,
                    )?;
                }
            }
        }
    }
    let segment = recording
        .finish()
        .segments
        .pop()
        .expect("a recording that is never cut has one segment");
    let plan = Plan::new(
        segment,
        scratch,
        ReadbackPolicy::AlwaysCopy,
        &mut Vec::new(),
    )?;
    scratch.write_staging()?;
    Ok(plan)
}

/// Zeros are no acceleration structure, so one that has never been written is a mistake.
pub(crate) fn check_structures_are_built(
    ranges: &[Unwritten],
    resources: &Resources,
) -> Result<()> {
    for unwritten in ranges {
        if matches!(
            resources.tracker.key(unwritten.resource).role,
            Role::Blas | Role::Tlas
        ) {
            let name = Named::new(
                "acceleration structure",
                resources.buffer(unwritten.resource).label(),
            );
            bail!(
                InvalidInput,
                "{name} is used before it is built; record `build_blas` or `build_tlas` first"
            );
        }
    }
    Ok(())
}

/// The slices of an arena then take one fill between them.
fn join_neighbours(ranges: &mut Vec<Unwritten>) {
    ranges.sort_by_key(|unwritten| (unwritten.resource, unwritten.range.start));
    ranges.dedup_by(|next, kept| {
        let continues = next.resource == kept.resource && next.range.start == kept.range.end;
        if continues {
            kept.range.end = next.range.end;
        }
        continues
    });
}

/// Zeroes one layer of a mip level, or the whole level of a volume.
fn zero_layer(
    texture: &Texture,
    level: u32,
    layer: u32,
    recording: &mut Recording,
    scratch: &mut Scratch,
) -> Result<()> {
    if texture.usage().contains(TextureUsage::RENDER_TARGET) && !texture.is_volume() {
        let view = texture.view().level(level).layer(layer);
        let target = if texture.format().has_depth() {
            RenderTarget::new().depth_stencil(
                DepthStencilAttachment::new(view)
                    .clear_depth(0.0)
                    .clear_stencil(0),
            )
        } else {
            RenderTarget::new().color(ColorAttachment::new(view).clear([0.0; 4]))
        };
        recording.begin_render_pass(&target)?;
        recording.end_pass();
        return Ok(());
    }
    let mut region = texture.region().level(level);
    if !texture.is_volume() {
        region = region.layer(layer);
    }
    let area = region.resolve()?;
    let stride = area.staged_stride();
    let bands = || area.texels.bands(stride, MAX_ZEROS).map(|band| band.texels);
    let largest_band = bands().next().map_or(0, |band| band.bytes(stride));
    let from = scratch.zeros(largest_band)?;
    recording.write_texels(area, bands().map(|to| Transfer::Write { from, stride, to }))
}
