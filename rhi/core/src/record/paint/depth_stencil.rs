//! Moves depths and stencils through their *bits*: a texture of unsigned integers that holds what an upload would.

use super::{Job, Stroke};
use crate::backend::Aspect;
use crate::record::Recording;
use crate::resource::{Area, Texture};
use crate::types::TextureFormat;
use rhi_shader::Result;

/// The bits of a depth that is a float. Any depth survives in that form.
const FLOAT_BITS: u32 = 32;

fn depth_bits(area: Area<'_>) -> u32 {
    let [bits, ..] = area.texels.format.info().bits;
    bits.into()
}

impl Recording {
    /// Gives a texture that can hold the bits of one layer of depths or stencils.
    pub fn scratch_for_bits(&mut self, area: Area<'_>) -> Result<Texture> {
        let format = match area.texels.block_size() {
            1 => TextureFormat::R8Uint,
            2 => TextureFormat::R16Uint,
            _ => TextureFormat::R32Uint,
        };
        self.scratch_picture("bits", format, area.size_2d())
    }

    /// Writes one layer from the bits at the top left of a texture.
    pub fn paint_bits(&mut self, bits: &Texture, to: Area<'_>) -> Result<()> {
        let from = Area::corner(bits, to.size_2d());
        if to.texels.aspect == Aspect::Stencil {
            self.paint_stencil(from, to)
        } else {
            self.paint(&[depth_stroke(from, depth_bits(to))], to)
        }
    }

    /// Few devices let a shader write the stencil, so it is zeroed, and then each bit has a draw.
    fn paint_stencil(&mut self, bits: Area<'_>, to: Area<'_>) -> Result<()> {
        let mut strokes = vec![Stroke::new(Job::ToStencil(u8::MAX), bits)];
        for position in 0..u8::BITS {
            let mut stroke = Stroke::new(Job::ToStencil(1 << position), bits);
            stroke.uniforms.detail = 1 << position;
            stroke.stencil_reference = u8::MAX;
            strokes.push(stroke);
        }
        self.paint(&strokes, to)
    }

    /// Has `work` use the bits of one layer.
    pub(in crate::record) fn with_bits_of(
        &mut self,
        from: Area<'_>,
        work: impl FnOnce(&mut Self, Area<'_>) -> Result<()>,
    ) -> Result<()> {
        if from.texels.aspect == Aspect::Depth {
            let texture = self.scratch_for_bits(from)?;
            let bits = Area::corner(&texture, from.size_2d());
            self.paint_from_depth(from, bits, depth_bits(from))?;
            return work(self, bits);
        }
        // More devices can copy a whole stencil than can sample one.
        let whole = from.whole_layers();
        let texture = self.scratch_for_bits(whole)?;
        let mut bits = Area::corner(&texture, whole.size_2d());
        self.copy_through_buffer(whole, bits)?;
        bits.texels.origin[..2].copy_from_slice(&from.texels.origin[..2]);
        bits.texels.size = from.texels.size;
        work(self, bits)
    }

    fn paint_from_depth(&mut self, from: Area<'_>, bits: Area<'_>, width: u32) -> Result<()> {
        let mut stroke = self.stroke_from(Job::FromDepth, from, bits)?;
        stroke.uniforms.detail = width;
        self.paint(&[stroke], bits)
    }

    /// Scales the depths of one layer to another, which may be the same.
    pub(super) fn blit_depth(
        &mut self,
        from: Area<'_>,
        to: Area<'_>,
        flips: [u32; 2],
    ) -> Result<()> {
        let texture = self.scratch_picture("bits", TextureFormat::R32Uint, from.size_2d())?;
        let bits = Area::corner(&texture, from.size_2d());
        self.paint_from_depth(from, bits, FLOAT_BITS)?;
        let mut stroke = depth_stroke(bits, FLOAT_BITS);
        stroke.uniforms.flips = flips;
        self.paint(&[stroke], to)
    }

    /// Copies stencils, or depths with their stencils, between checked areas.
    pub(in crate::record) fn copy_depth_stencil(
        &mut self,
        from: Area<'_>,
        to: Area<'_>,
    ) -> Result<()> {
        for (from, to) in from.layers_to(to) {
            if from.texels.aspect == Aspect::Depth {
                self.blit_depth(from, to, [0; 2])?;
            }
            if from.texels.format.has_stencil() {
                let stencil = from.with_aspect(Aspect::Stencil);
                self.with_bits_of(stencil, |recording, bits| recording.paint_stencil(bits, to))?;
            }
        }
        Ok(())
    }

    /// Sets part of some layers to one depth, or to one stencil value.
    pub(in crate::record) fn fill_depth_or_stencil(
        &mut self,
        area: Area<'_>,
        value: f64,
    ) -> Result<()> {
        let texture = self.scratch_picture("one depth", TextureFormat::R32Uint, [1, 1])?;
        let bits = Area::corner(&texture, [1, 1]);
        let stroke = if area.texels.aspect == Aspect::Stencil {
            Stroke {
                stencil_reference: value as u8,
                ..Stroke::new(Job::ToStencil(u8::MAX), bits)
            }
        } else {
            self.fill_texels(bits, &(value as f32).to_le_bytes())?;
            depth_stroke(bits, FLOAT_BITS)
        };
        for layer in area.layers() {
            self.paint(std::slice::from_ref(&stroke), layer)?;
        }
        Ok(())
    }
}

fn depth_stroke(bits: Area<'_>, width: u32) -> Stroke {
    let mut stroke = Stroke::new(Job::ToDepth, bits);
    stroke.uniforms.detail = width;
    stroke
}
