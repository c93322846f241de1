//! Copies between textures.

use super::Recording;
use super::segment::{CopyWithin, Work};
use crate::backend::{Access, Aspect, Transfer};
use crate::resource::{Area, TextureRegion};
use crate::sync::Contents;
use crate::types::{FormatUses, OtherFormats};
use rhi_shader::{Feature, Result, ensure};

/// Rows pass through a buffer at a multiple of this many bytes, which every driver copies at once.
const ROW_ALIGNMENT: u32 = 256;

impl Recording {
    /// Checks a copy between textures, and gives its source and its destination, which then have as many blocks.
    pub fn check_texture_copy<'r>(
        &self,
        from: &'r TextureRegion,
        to: &'r TextureRegion,
    ) -> Result<(Area<'r>, Area<'r>)> {
        let from = self.check_region(from)?.area;
        let mut to = self.check_region(to)?.area;
        check_formats(from, to)?;
        from.texture.check_copy(Access::COPY_READ)?;
        to.texture.check_copy(Access::COPY_WRITE)?;
        from.texture.check_format_allows(FormatUses::COPY)?;
        to.texels.size = fit(from, to)?;
        ensure!(
            from.texture.is_1d() == to.texture.is_1d(),
            Unsupported,
            "a 1D texture can only be copied to and from another"
        );
        if is_drawn(from, to) && from.texels.format.has_stencil() {
            self.device.require(
                Feature::StencilReadback,
                "copying part of a texture with a stencil",
            )?;
        }
        let reads_every_format =
            self.device.capabilities.copy_rules.other_formats == OtherFormats::SrgbTwin;
        if !self.copies_directly(from, to) && !reads_every_format {
            from.texture.check_format_allows(FormatUses::READBACK)?;
        }
        Ok((from, to))
    }

    pub fn copy_texture(&mut self, from: &TextureRegion, to: &TextureRegion) -> Result<()> {
        self.end_pass();
        let (from, to) = self.check_texture_copy(from, to)?;
        if from.texels.is_empty() || from.texels == to.texels {
            return Ok(());
        }
        if is_drawn(from, to) {
            return self.copy_depth_stencil(from, to);
        }
        if from.texture != to.texture || !from.subresources().overlaps(&to.subresources()) {
            return self.copy_apart(from, to);
        }
        if from.subresources().layers == to.subresources().layers {
            return self.copy_within_layers(from, to);
        }
        for (from, to) in from.layers_to(to) {
            self.copy_between_layers(from, to)?;
        }
        Ok(())
    }

    /// Copies between areas that have no layer in common, and may differ in format.
    pub(super) fn copy_apart(&mut self, from: Area<'_>, to: Area<'_>) -> Result<()> {
        if self.copies_directly(from, to) {
            return self.copy_between_layers(from, to);
        }
        for (from, to) in from.layers().zip(to.layers()) {
            self.copy_through_buffer(from, to)?;
        }
        Ok(())
    }

    /// Says whether the driver copies the bits of one area's format to the other's.
    fn copies_directly(&self, from: Area<'_>, to: Area<'_>) -> bool {
        let source = from.texels.format;
        let destination = to.texels.format;
        let is_twin = source.srgb_twin() == Some(destination);
        // OpenGL stores BGRA as RGBA.
        let is_plain = !destination.is_compressed() && !source.is_bgra() && !destination.is_bgra();
        match self.device.capabilities.copy_rules.other_formats {
            _ if source == destination => true,
            _ if from.texture.is_1d() => false,
            OtherFormats::None => false,
            OtherFormats::SrgbTwin => is_twin,
            OtherFormats::SameBlockSize => is_twin || is_plain,
        }
    }

    /// Copies the bytes of one layer out, and in again.
    pub(super) fn copy_through_buffer(&mut self, from: Area<'_>, to: Area<'_>) -> Result<()> {
        let stride = from.texels.row_bytes().next_multiple_of(ROW_ALIGNMENT);
        let size = from.texels.bytes(stride);
        let buffer = self.scratch_buffer(size)?;
        self.read_rows(from, buffer.slice(..size), stride)?;
        self.write_rows(buffer.slice(..size), stride, to)
    }

    pub(super) fn copy_between_layers(&mut self, from: Area<'_>, to: Area<'_>) -> Result<()> {
        self.segment.resources.claim_texels_to_read(from)?;
        self.write_texels(
            to,
            [Transfer::CopyTexture {
                from: from.texels,
                to: to.texels,
            }],
        )
    }

    fn copy_within_layers(&mut self, from: Area<'_>, to: Area<'_>) -> Result<()> {
        self.segment.resources.claim_texture(
            to.texture,
            &to.subresources(),
            Access::COPY_WRITE,
            Contents::Needed,
        )?;
        let index = self.segment.copies_within.len() as u32;
        self.segment.copies_within.push(CopyWithin {
            texture: to.texture.clone(),
            from: from.texels,
            to: to.texels,
        });
        self.segment.commit(Work::CopyWithin(index));
        Ok(())
    }
}

/// Says whether a copy is of a stencil alone, or of less depth than the driver can copy.
fn is_drawn(from: Area<'_>, to: Area<'_>) -> bool {
    match from.texels.aspect {
        Aspect::Color => false,
        Aspect::Depth => {
            let rules = from.texture.device().capabilities.copy_rules;
            rules.whole_depth_layers && !(from.is_whole() && to.is_whole())
        }
        Aspect::Stencil => true,
    }
}

fn check_formats(from: Area<'_>, to: Area<'_>) -> Result<()> {
    let source = from.texels.format;
    let destination = to.texels.format;
    ensure!(
        from.texels.aspect == to.texels.aspect,
        InvalidInput,
        "a copy cannot turn {:?} texels into {:?}; copy them through a buffer",
        from.texels.aspect,
        to.texels.aspect
    );
    if source == destination || source.srgb_twin() == Some(destination) {
        return Ok(());
    }
    ensure!(
        source.block_size() == destination.block_size(),
        InvalidInput,
        "a copy needs formats with blocks of one size, not {source:?} and {destination:?}; `blit` converts"
    );
    let are_both_compressed = source.is_compressed() && destination.is_compressed();
    ensure!(
        !source.has_depth() && !are_both_compressed,
        InvalidInput,
        "the bits of {source:?} mean nothing as {destination:?}; `blit` converts"
    );
    Ok(())
}

/// Gives the texels that the blocks of a source take at the top left of a destination.
fn fit(from: Area<'_>, to: Area<'_>) -> Result<[u32; 3]> {
    let name = to.texture.name();
    let room = to.texels.size;
    let mut size = from.texels.size;
    let source_block = from.texels.format.block_extent();
    let block = to.texels.format.block_extent();
    for axis in 0..2 {
        if source_block != block {
            size[axis] = size[axis].div_ceil(source_block[axis]) * block[axis];
            // The edge of a level may cut the last block short.
            if to.reaches_edge(axis) && size[axis] == room[axis].next_multiple_of(block[axis]) {
                size[axis] = room[axis];
            }
        }
    }
    let fits = (0..3).all(|axis| size[axis] <= room[axis]);
    ensure!(
        fits,
        OutOfRange,
        "{size:?} texels do not fit in the {room:?} given of {name}"
    );
    for axis in 0..2 {
        let ends_at_the_edge = size[axis] == room[axis] && to.reaches_edge(axis);
        let is_whole_blocks = size[axis].is_multiple_of(block[axis]) || ends_at_the_edge;
        ensure!(
            is_whole_blocks,
            InvalidInput,
            "{size:?} texels are not whole blocks of {name}"
        );
    }
    Ok(size)
}
