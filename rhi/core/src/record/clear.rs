//! Clears outside a render pass.

use super::Recording;
use super::attachments::{clear_value, survives_floats};
use crate::backend::{Access, Aspect, Transfer};
use crate::resource::{Area, ColorAttachment, DepthStencilAttachment, RenderTarget, TextureRegion};
use crate::types::{Texel, TextureUsage};
use rhi_shader::{Result, ensure};

/// At most this much is staged. It is copied over and over.
const MAX_STAGED: u64 = 256 << 10;

impl Recording {
    pub fn clear_texture(&mut self, region: &TextureRegion, value: [f64; 4]) -> Result<()> {
        self.end_pass();
        let area = self.check_region(region)?.area;
        let format = area.texels.format;
        ensure!(
            !format.is_compressed(),
            Unsupported,
            "{} is {format:?}, which cannot be cleared; upload blocks instead",
            area.texture.name()
        );
        let value = match area.texels.aspect {
            Aspect::Stencil => value.map(|number| f64::from(number as u8)),
            Aspect::Color | Aspect::Depth => clear_value(format, value)?,
        };
        if area.texels.is_empty() {
            return Ok(());
        }
        if area.texels.aspect != Aspect::Color {
            return self.clear_depth_or_stencil(area, value[0]);
        }

        let texel = Texel::new(format, value);
        let is_target = area.texture.usage().contains(TextureUsage::RENDER_TARGET);
        let is_exact =
            !self.device.capabilities.clears_through_floats || survives_floats(format, value)?;
        if !(is_target && is_exact && area.is_whole()) {
            return self.fill_texels(area, &texel.bytes());
        }
        for layer in area.layers() {
            let attachment = ColorAttachment::new(layer.attachment()).clear(texel.color());
            self.own_pass(&RenderTarget::new().color(attachment), |_| Ok(()))?;
        }
        Ok(())
    }

    fn clear_depth_or_stencil(&mut self, area: Area<'_>, value: f64) -> Result<()> {
        if !area.is_whole() {
            return self.fill_depth_or_stencil(area, value);
        }
        for layer in area.layers() {
            let attachment = DepthStencilAttachment::new(layer.attachment());
            let attachment = if area.texels.aspect == Aspect::Stencil {
                attachment.clear_stencil(value as u8)
            } else {
                attachment.clear_depth(value as f32)
            };
            self.own_pass(&RenderTarget::new().depth_stencil(attachment), |_| Ok(()))?;
        }
        Ok(())
    }

    /// Repeats one texel over an area of colours.
    pub(super) fn fill_texels(&mut self, area: Area<'_>, texel: &[u8]) -> Result<()> {
        area.texture.check_copy(Access::COPY_WRITE)?;
        let stride = area.staged_stride();
        let bands = || {
            area.texels
                .bands(stride, MAX_STAGED)
                .map(|band| band.texels)
        };
        let largest_band = bands().next().map_or(0, |band| band.bytes(stride));
        let pattern = texel.repeat(largest_band as usize / texel.len());
        let from = self.transient.staging.stage_rows(&pattern)?;
        self.write_texels(area, bands().map(|to| Transfer::Write { from, stride, to }))
    }
}
