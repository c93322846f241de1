//! Uploads and copies of textures, and their mip levels.

use super::Recorder;
use crate::backend::{Access, Aspect, Span, TextureBox, Transfer};
use crate::queue::STREAM_THRESHOLD;
use crate::resource::{Area, Subresources};
use crate::{
    BufferSlice, ColorAttachment, DepthStencilAttachment, Feature, FormatUses, RenderTarget,
    Result, Texture, TextureDesc, TextureRegion, TextureUsage, ensure,
};
use bytemuck::Pod;

/// Textures are zeroed by copying at most this many staged bytes over and over.
const MAX_ZEROS: u64 = 1 << 20;

impl Recorder {
    /// Checks a region, and returns it with the stride of the rows on the other side.
    fn check_region<'r>(&self, region: &'r TextureRegion) -> Result<(Area<'r>, u32)> {
        self.segment
            .resources
            .check_texture(&self.device, &region.texture)?;
        let area = region.resolve()?;
        let (row, name) = (area.row_bytes(), region.texture.name());
        let stride = region.row_stride.unwrap_or(row);
        ensure!(
            stride >= row,
            InvalidInput,
            "the row stride of {stride} is less than the {row} bytes in a row of {name}"
        );
        Ok((area, stride))
    }

    pub(super) fn check_upload<'r>(
        &self,
        region: &'r TextureRegion,
        size: u64,
        exact: bool,
    ) -> Result<(Area<'r>, u32)> {
        let (area, stride) = self.check_region(region)?;
        let (name, needed, [width, height, depth]) =
            (region.texture.name(), area.bytes(stride), area.texels.size);
        ensure!(
            area.texels.aspect == Aspect::Color,
            Unsupported,
            "{name} holds depth, which only a render pass can write"
        );
        ensure!(
            size == needed || size > needed && (region.row_stride.is_some() || !exact),
            OutOfRange,
            "{width}x{height}x{depth} texels of {name} take {needed} bytes, and {size} are given"
        );
        Ok((area, stride))
    }

    pub(super) fn check_readback<'r>(&self, region: &'r TextureRegion) -> Result<(Area<'r>, u32)> {
        let (area, stride) = self.check_region(region)?;
        match area.texels.aspect {
            Aspect::Stencil => self
                .device
                .require(Feature::StencilReadback, "reading a stencil")?,
            _ => area.texture.check_format_allows(FormatUses::READBACK)?,
        }
        Ok((area, stride))
    }

    /// Writes texels, given in rows from the top. The data is copied before this returns.
    pub fn upload_texture<T: Pod>(
        &mut self,
        region: impl Into<TextureRegion>,
        data: &[T],
    ) -> Result<()> {
        let (region, mut bytes) = (region.into(), bytemuck::cast_slice::<T, u8>(data));
        self.end_pass();
        let (area, stride) = self.check_upload(&region, bytes.len() as u64, true)?;
        if area.is_empty() {
            return Ok(());
        }
        let (staged_stride, row) = (area.staged_stride(), area.row_bytes() as usize);
        for band in area.bands(staged_stride, STREAM_THRESHOLD) {
            let size = band.bytes(staged_stride);
            self.make_room(size)?;
            let from = if stride == staged_stride {
                self.segment
                    .staging
                    .stage(&self.device, &bytes[..size as usize])?
            } else {
                let mut rows = vec![0; size as usize];
                for (to, from) in rows
                    .chunks_mut(staged_stride as usize)
                    .zip(bytes.chunks(stride as usize))
                {
                    to[..row].copy_from_slice(&from[..row]);
                }
                self.segment.staging.stage(&self.device, &rows)?
            };
            self.write_texels(from, staged_stride, band, area.is_whole())?;
            bytes = bytes
                .get(band.rows() as usize * stride as usize..)
                .unwrap_or_default();
        }
        Ok(())
    }

    fn write_texels(
        &mut self,
        from: Span,
        stride: u32,
        to: Area<'_>,
        overwrites: bool,
    ) -> Result<()> {
        self.segment.resources.claim_texture(
            to.texture,
            to.subresources(),
            Access::COPY_WRITE,
            overwrites,
        )?;
        self.segment.commit_transfers([Transfer::Write {
            from,
            stride,
            to: to.texels,
        }]);
        Ok(())
    }

    pub(super) fn read_texels(&mut self, from: Area<'_>, to: Span, stride: u32) -> Result<()> {
        self.segment.resources.claim_texture(
            from.texture,
            from.subresources(),
            Access::COPY_READ,
            false,
        )?;
        self.segment.commit_transfers([Transfer::Read {
            from: from.texels,
            to,
            stride,
        }]);
        Ok(())
    }

    fn check_rows(&self, slice: BufferSlice<'_>, area: Area<'_>, stride: u32) -> Result<()> {
        let (name, block, needed, given) = (
            slice.buffer.name(),
            area.block_size(),
            area.bytes(stride),
            slice.size(),
        );
        ensure!(
            needed <= given,
            OutOfRange,
            "the texels take {needed} bytes, and {given} of {name} are given"
        );
        let aligned =
            slice.span().offset.is_multiple_of(block.max(4).into()) && stride.is_multiple_of(block);
        ensure!(
            aligned,
            InvalidInput,
            "texels in {name} start at a multiple of {}, and rows at multiples of {block}",
            block.max(4)
        );
        ensure!(
            stride <= i32::MAX as u32,
            LimitExceeded,
            "a row stride of {stride} is past the limit of 2 GiB"
        );
        Ok(())
    }

    /// Copies texels from a buffer, where they lie as for an upload and start at a multiple of 4 and of their size.
    pub fn copy_buffer_to_texture<'b>(
        &mut self,
        from: impl Into<BufferSlice<'b>>,
        to: impl Into<TextureRegion>,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        self.end_pass();
        self.check_slice(from)?;
        let (area, stride) = self.check_upload(&to, from.size(), false)?;
        self.check_rows(from, area, stride)?;
        if area.is_empty() {
            return Ok(());
        }
        self.segment
            .resources
            .claim_buffer(from.buffer, Access::COPY_READ, false)?;
        self.write_texels(from.span(), stride, area, area.is_whole())
    }

    /// Copies colour texels to a buffer, likewise.
    pub fn copy_texture_to_buffer<'b>(
        &mut self,
        from: impl Into<TextureRegion>,
        to: impl Into<BufferSlice<'b>>,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        self.end_pass();
        self.check_slice(to)?;
        let (area, stride) = self.check_readback(&from)?;
        ensure!(
            area.texels.aspect == Aspect::Color,
            Unsupported,
            "{} holds depth; read it back, or sample it",
            from.texture.name()
        );
        self.check_rows(to, area, stride)?;
        if area.is_empty() {
            return Ok(());
        }
        self.segment
            .resources
            .claim_buffer(to.buffer, Access::COPY_WRITE, false)?;
        self.read_texels(area, to.span(), stride)
    }

    pub(super) fn check_texture_copy<'r>(
        &self,
        from: &'r TextureRegion,
        to: &'r TextureRegion,
    ) -> Result<[Area<'r>; 2]> {
        let ((from, _), (mut to, _)) = (self.check_region(from)?, self.check_region(to)?);
        let (formats, name) = (
            [from, to].map(|area| area.texture.format()),
            to.texture.name(),
        );
        ensure!(
            formats[0] == formats[1],
            InvalidInput,
            "a copy needs one format on both sides, not {formats:?}"
        );
        from.texture.check_format_allows(FormatUses::COPY)?;
        let (size, room) = (from.texels.size, to.texels.size);
        ensure!(
            (0..3).all(|axis| size[axis] <= room[axis]),
            OutOfRange,
            "{size:?} texels do not fit in the {room:?} given of {name}"
        );
        let block = formats[0].block_extent();
        let whole_blocks = (0..2).all(|axis| {
            size[axis].is_multiple_of(block[axis])
                || size[axis] == room[axis] && to.reaches_edge(axis)
        });
        ensure!(
            whole_blocks,
            InvalidInput,
            "{size:?} texels are not whole blocks of {name}"
        );
        to.texels.size = size;
        let is_1d = |area: Area<'_>| {
            matches!(
                area.texture.kind(),
                crate::TextureKind::D1 | crate::TextureKind::D1Array
            )
        };
        ensure!(
            is_1d(from) == is_1d(to),
            Unsupported,
            "a 1D texture can only be copied to and from another"
        );
        if formats[0].has_depth() {
            let is_whole = [from, to]
                .iter()
                .all(|area| area.is_whole() && area.texels.aspect == Aspect::Depth);
            ensure!(
                is_whole,
                Unsupported,
                "depth is copied in whole levels of one size, together with its stencil"
            );
        }
        Ok([from, to])
    }

    /// Copies all of `from` to the top left of `to`, which has the same format. They may overlap.
    pub fn copy_texture(
        &mut self,
        from: impl Into<TextureRegion>,
        to: impl Into<TextureRegion>,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        self.end_pass();
        let [from, to] = self.check_texture_copy(&from, &to)?;
        if from.is_empty() {
            return Ok(());
        }
        let (own, other) = (from.subresources(), to.subresources());
        let shares = own.levels == other.levels
            && own.layers.start < other.layers.end
            && other.layers.start < own.layers.end;
        if !(from.texture == to.texture && shares) {
            return self.copy_texels(from, to);
        }
        let between = Texture::create(&self.device, TextureDesc::like(from.texture), None)?;
        let between = Area {
            texture: &between,
            texels: TextureBox {
                texture: between.0.id,
                ..from.texels
            },
        };
        self.copy_texels(from, between)?;
        self.copy_texels(between, to)
    }

    fn copy_texels(&mut self, from: Area<'_>, to: Area<'_>) -> Result<()> {
        self.segment.resources.claim_texture(
            from.texture,
            from.subresources(),
            Access::COPY_READ,
            false,
        )?;
        self.segment.resources.claim_texture(
            to.texture,
            to.subresources(),
            Access::COPY_WRITE,
            to.is_whole(),
        )?;
        self.segment.commit_transfers([Transfer::CopyTexture {
            from: from.texels,
            to: to.texels,
        }]);
        Ok(())
    }

    pub(super) fn check_mips(&self, texture: &Texture) -> Result<()> {
        self.segment
            .resources
            .check_texture(&self.device, texture)?;
        if texture.levels() == 1 {
            Ok(())
        } else {
            texture.check_format_allows(FormatUses::GENERATE_MIPS)
        }
    }

    /// Makes every mip level after the first, each from the one before by linear filtering.
    pub fn generate_mips(&mut self, texture: &Texture) -> Result<()> {
        self.end_pass();
        self.check_mips(texture)?;
        let all_of = |level: u32| Subresources {
            levels: level..level + 1,
            layers: 0..texture.layers(),
        };
        for level in 1..texture.levels() {
            self.segment.resources.claim_texture(
                texture,
                all_of(level - 1),
                Access::COPY_READ,
                false,
            )?;
            self.segment.resources.claim_texture(
                texture,
                all_of(level),
                Access::COPY_WRITE,
                true,
            )?;
            self.segment.commit_transfers([Transfer::Downsample {
                texture: texture.0.id,
                level,
            }]);
        }
        Ok(())
    }

    /// Zeroes one layer of a level, or the whole level of a volume.
    pub(crate) fn zero_texture(&mut self, texture: &Texture, level: u32, layer: u32) -> Result<()> {
        if texture.usage().contains(TextureUsage::RENDER_TARGET) && !texture.is_volume() {
            let view = texture.view().level(level).layer(layer);
            let target = match texture.format().has_depth() {
                true => RenderTarget::new().depth_stencil(
                    DepthStencilAttachment::new(view)
                        .clear_depth(0.0)
                        .clear_stencil(0),
                ),
                false => RenderTarget::new().color(ColorAttachment::new(view).clear([0.0; 4])),
            };
            return self.render_pass(&target).map(drop);
        }
        let region = texture.region().level(level);
        let region = if texture.is_volume() {
            region
        } else {
            region.layer(layer)
        };
        let area = region.resolve()?;
        let stride = area.staged_stride();
        let size = area
            .bands(stride, MAX_ZEROS)
            .next()
            .map_or(0, |band| band.bytes(stride));
        let from = self.segment.staging.zeros(&self.device, size)?;
        self.segment.resources.claim_texture(
            texture,
            area.subresources(),
            Access::COPY_WRITE,
            true,
        )?;
        self.segment
            .commit_transfers(area.bands(stride, MAX_ZEROS).map(|band| Transfer::Write {
                from,
                stride,
                to: band.texels,
            }));
        Ok(())
    }
}
