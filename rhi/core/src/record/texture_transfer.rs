//! Transfers between textures and memory, and the making of mip levels.

use super::Recording;
use super::segment::Work;
use super::uploads::{MAX_SCATTERED, Rectangle};
use crate::backend::{Access, Aspect, Band, Span, Transfer};
use crate::device::Device;
use crate::resource::{Area, BufferSlice, Subresources, Texture, TextureRegion};
use crate::sync::Contents;
use crate::types::{Channel, FormatUses};
use rhi_shader::{Feature, Result, ensure};
use smallvec::SmallVec;

/// Texels are staged in blocks of at most this size, which every device can make.
const MAX_BAND: u64 = 16 << 20;
const MAX_STRIDE: u32 = i32::MAX as u32;

/// A checked region, with the bytes between its rows outside the texture.
#[derive(Clone, Copy)]
pub(crate) struct TexelRows<'a> {
    pub area: Area<'a>,
    pub stride: u32,
}

impl<'a> TexelRows<'a> {
    /// Gives each layer, with the bytes from the first row of all to its own first row.
    pub fn layers(self) -> impl Iterator<Item = (Area<'a>, u64)> {
        let layer_stride = u64::from(self.area.texels.layer_rows()) * u64::from(self.stride);
        self.area
            .layers()
            .zip((0..).map(move |layer| layer * layer_stride))
    }

    /// The bytes from the start of the first row to the end of the last.
    fn bytes(self) -> u64 {
        self.area.texels.bytes(self.stride)
    }

    /// The multiple of bytes at which the first row has to start in a buffer.
    fn alignment(self) -> u32 {
        self.area.texels.block_size().max(4)
    }

    /// Says whether drivers can copy the rows if they start at this place.
    pub fn can_start_at(self, start: Span) -> bool {
        start.offset.is_multiple_of(self.alignment().into())
            && self.stride.is_multiple_of(self.area.texels.block_size())
            && self.stride <= MAX_STRIDE
    }
}

/// Gives one band of an upload's data, with its rows as far apart as they are staged. If they have to move for that,
/// they go to `room`, which grows if it is too small.
pub(crate) fn repack_rows<'a>(
    device: &Device,
    rows: TexelRows<'_>,
    data: &'a [u8],
    band: Band,
    room: &'a mut Vec<u8>,
) -> Result<&'a [u8]> {
    let staged_stride = rows.area.staged_stride();
    let size = band.texels.bytes(staged_stride) as usize;
    let data = &data[band.first_row as usize * rows.stride as usize..];
    if rows.stride == staged_stride || band.texels.rows() == 1 {
        return Ok(&data[..size]);
    }
    if room.len() < size {
        *room = device.zeroed_vec(size)?;
    }
    let row_bytes = band.texels.row_bytes() as usize;
    let repacked = &mut room[..size];
    for (to, from) in repacked
        .chunks_mut(staged_stride as usize)
        .zip(data.chunks(rows.stride as usize))
    {
        to[..row_bytes].copy_from_slice(&from[..row_bytes]);
    }
    Ok(repacked)
}

impl Recording {
    pub(super) fn check_region<'r>(&self, region: &'r TextureRegion) -> Result<TexelRows<'r>> {
        region.texture.check_user(&self.device, self.frame)?;
        let area = region.resolve()?;
        let row_bytes = area.texels.row_bytes();
        let stride = region.row_stride.unwrap_or(row_bytes);
        ensure!(
            stride >= row_bytes,
            InvalidInput,
            "the row stride of {stride} is less than the {row_bytes} bytes in a row of {}",
            region.texture.name()
        );
        Ok(TexelRows { area, stride })
    }

    /// Checks a region that `size` bytes are to be uploaded to. Only with a stride may there be bytes to spare.
    pub fn check_upload<'r>(&self, region: &'r TextureRegion, size: u64) -> Result<TexelRows<'r>> {
        self.check_destination(region, size, region.row_stride.is_some())
    }

    fn check_destination<'r>(
        &self,
        region: &'r TextureRegion,
        size: u64,
        allows_spare_bytes: bool,
    ) -> Result<TexelRows<'r>> {
        let rows = self.check_region(region)?;
        region.texture.check_copy(Access::COPY_WRITE)?;
        let name = region.texture.name();
        let texels = rows.area.texels;
        let needed = rows.bytes();
        let [width, height, depth] = texels.size;
        ensure!(
            size == needed || (size > needed && allows_spare_bytes),
            OutOfRange,
            "{width}x{height}x{depth} texels of {name} take {needed} bytes, and {size} are given"
        );
        Ok(rows)
    }

    /// Checks a region that is to be copied to a buffer or read back.
    pub(super) fn check_source<'r>(&self, region: &'r TextureRegion) -> Result<TexelRows<'r>> {
        let rows = self.check_region(region)?;
        region.texture.check_copy(Access::COPY_READ)?;
        if rows.area.texels.aspect == Aspect::Stencil {
            self.device
                .require(Feature::StencilReadback, "reading a stencil")?;
        } else {
            region.texture.check_format_allows(FormatUses::READBACK)?;
        }
        Ok(rows)
    }

    /// Stages all of `data`, and only then records its copy to a checked region.
    pub fn upload_texture(&mut self, rows: TexelRows<'_>, data: &[u8]) -> Result<()> {
        self.end_pass();
        let area = rows.area;
        if area.texels.is_empty() {
            return Ok(());
        }
        let stride = area.staged_stride();
        if self.could_scatter(area, stride) {
            return self.upload_rectangle(rows, data);
        }
        let mut transfers = SmallVec::<[Transfer; 1]>::new();
        let mut room = Vec::new();
        for band in area.texels.bands(stride, MAX_BAND) {
            let bytes = repack_rows(&self.device, rows, data, band, &mut room)?;
            let from = self.transient.staging.stage_rows(bytes)?;
            transfers.push(Transfer::Write {
                from,
                stride,
                to: band.texels,
            });
        }
        self.write_texels(area, transfers)
    }

    /// Says whether a shader could do an upload, in a copy of the texels around it.
    fn could_scatter(&self, area: Area<'_>, stride: u32) -> bool {
        let Area { texture, texels } = area;
        let tuning = &self.device.capabilities.tuning;
        let is_small = texels.size[2] == 1 && texels.bytes(stride) <= MAX_SCATTERED as u64;
        if tuning.scattered_rectangles.is_none() || !is_small || area.is_whole() {
            return false;
        }
        // OpenGL may change other numbers on their way out and back, such as a NaN or the least signed fraction.
        let survives_copies = matches!(
            texels.format.info().channel,
            Channel::Unorm | Channel::Srgb | Channel::Uint | Channel::Sint
        );
        let is_plain = !texture.is_volume() && !texture.is_1d() && !texture.is_borrowed();
        survives_copies
            && is_plain
            && !texels.format.is_compressed()
            && texture.check_format_allows(FormatUses::READBACK).is_ok()
    }

    fn upload_rectangle(&mut self, rows: TexelRows<'_>, data: &[u8]) -> Result<()> {
        let area = rows.area;
        let whole = Band {
            first_row: 0,
            texels: area.texels,
        };
        let mut room = Vec::new();
        let bytes = repack_rows(&self.device, rows, data, whole, &mut room)?;
        let from = self.transient.staging.gather_rows(bytes)?.span;
        self.segment.resources.claim_texels_to_write(area)?;
        let index = self.segment.rectangles.len() as u32;
        self.segment.rectangles.push(Rectangle {
            from,
            stride: area.staged_stride(),
            to: area.texels,
            is_scattered: false,
        });
        self.segment.commit(Work::Rectangle(index));
        Ok(())
    }

    /// Records transfers that together write an area, from memory that is claimed already or is not tracked.
    pub fn write_texels(
        &mut self,
        area: Area<'_>,
        transfers: impl IntoIterator<Item = Transfer>,
    ) -> Result<()> {
        self.segment.resources.claim_texels_to_write(area)?;
        self.segment.commit_transfers(transfers);
        Ok(())
    }

    /// Makes sure that the layers of an area have been zeroed or written, and records no work.
    pub fn prepare_for_patches(&mut self, area: Area<'_>) -> Result<()> {
        self.segment.resources.claim_texture(
            area.texture,
            &area.subresources(),
            Access::COPY_WRITE,
            Contents::Needed,
        )?;
        self.segment.commit(Work::Nothing);
        Ok(())
    }

    pub fn copy_buffer_to_texture(
        &mut self,
        from: BufferSlice<'_>,
        to: &TextureRegion,
    ) -> Result<()> {
        self.end_pass();
        from.check(&self.device)?;
        let rows = self.check_destination(to, from.size(), true)?;
        let from = check_rows_in_buffer(from, rows)?;
        let TexelRows { area, stride } = rows;
        if area.texels.is_empty() {
            return Ok(());
        }
        if area.texels.aspect == Aspect::Color {
            return self.write_rows(from, stride, area);
        }
        for (layer, start) in rows.layers() {
            let bits = self.scratch_for_bits(layer)?;
            let slice =
                BufferSlice::at(from.buffer, from.start + start, layer.texels.bytes(stride));
            self.write_rows(slice, stride, Area::corner(&bits, layer.size_2d()))?;
            self.paint_bits(&bits, layer)?;
        }
        Ok(())
    }

    /// Copies colours from a slice that holds just their rows.
    pub(super) fn write_rows(
        &mut self,
        from: BufferSlice<'_>,
        stride: u32,
        to: Area<'_>,
    ) -> Result<()> {
        self.segment
            .resources
            .claim_buffer(from, Access::COPY_READ, Contents::Needed)?;
        self.write_texels(
            to,
            [Transfer::Write {
                from: from.span(),
                stride,
                to: to.texels,
            }],
        )
    }

    pub fn copy_texture_to_buffer(
        &mut self,
        from: &TextureRegion,
        to: BufferSlice<'_>,
    ) -> Result<()> {
        self.end_pass();
        to.check(&self.device)?;
        let rows = self.check_source(from)?;
        let TexelRows { area, stride } = rows;
        let to = check_rows_in_buffer(to, rows)?;
        if area.texels.is_empty() {
            return Ok(());
        }
        if area.texels.aspect == Aspect::Color {
            return self.read_rows(area, to, stride);
        }
        for (layer, start) in rows.layers() {
            let slice = BufferSlice::at(to.buffer, to.start + start, layer.texels.bytes(stride));
            self.with_bits_of(layer, |recording, bits| {
                recording.read_rows(bits, slice, stride)
            })?;
        }
        Ok(())
    }

    /// Copies what the driver can read to a slice that holds just its rows.
    pub(super) fn read_rows(
        &mut self,
        area: Area<'_>,
        to: BufferSlice<'_>,
        stride: u32,
    ) -> Result<()> {
        let leaves_gaps = stride > area.texels.row_bytes();
        let contents = if leaves_gaps {
            Contents::Needed
        } else {
            Contents::Overwritten
        };
        self.segment
            .resources
            .claim_buffer(to, Access::COPY_WRITE, contents)?;
        self.segment.resources.claim_texels_to_read(area)?;
        self.segment.commit_transfers([Transfer::Read {
            from: area.texels,
            to: to.span(),
            stride,
        }]);
        Ok(())
    }

    pub fn check_mips(&self, texture: &Texture) -> Result<()> {
        texture.check_user(&self.device, self.frame)?;
        if texture.levels() > 1 {
            texture.check_format_allows(FormatUses::GENERATE_MIPS)?;
        }
        Ok(())
    }

    pub fn generate_mips(&mut self, texture: &Texture) -> Result<()> {
        self.end_pass();
        self.check_mips(texture)?;
        let all_of = |level: u32| Subresources {
            levels: level..level + 1,
            layers: 0..texture.layers(),
        };
        for level in 1..texture.levels() {
            let resources = &mut self.segment.resources;
            resources.claim_texture(
                texture,
                &all_of(level - 1),
                Access::COPY_READ,
                Contents::Needed,
            )?;
            resources.claim_texture(
                texture,
                &all_of(level),
                Access::COPY_WRITE,
                Contents::Overwritten,
            )?;
            self.segment.commit_transfers([Transfer::Downsample {
                texture: texture.id(),
                level,
            }]);
        }
        Ok(())
    }
}

/// Checks that a slice can hold some rows of texels, and gives the part of it that they take.
fn check_rows_in_buffer<'a>(
    slice: BufferSlice<'a>,
    rows: TexelRows<'_>,
) -> Result<BufferSlice<'a>> {
    let name = slice.buffer.name();
    let needed = rows.bytes();
    let given = slice.size();
    ensure!(
        needed <= given,
        OutOfRange,
        "the texels take {needed} bytes, and {given} of {name} are given"
    );
    let stride = rows.stride;
    ensure!(
        stride <= MAX_STRIDE,
        LimitExceeded,
        "a row stride of {stride} is past the limit of 2 GiB"
    );
    ensure!(
        rows.can_start_at(slice.span()),
        InvalidInput,
        "texels in {name} start at a multiple of {}, and rows at multiples of {}",
        rows.alignment(),
        rows.area.texels.block_size()
    );
    Ok(BufferSlice::at(slice.buffer, slice.start, needed))
}
