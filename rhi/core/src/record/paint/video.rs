//! Turns the planes of a video's picture into red, green and blue.

use super::{Job, Stroke};
use crate::backend::Aspect;
use crate::record::Recording;
use crate::resource::{Area, TextureRegion};
use crate::types::{FormatUses, Plane, TextureFormat, VideoFormat, VideoPicture};
use rhi_shader::{Result, SampleType, ensure};

/// The `IS_SRGB` of `paint.frag`.
const IS_SRGB: u32 = 256;

impl Recording {
    /// Checks a picture and where it goes. Gives the regions to which its luma and its chroma have to be uploaded.
    pub fn prepare_video(
        &mut self,
        picture: &VideoPicture<'_>,
        to: &TextureRegion,
    ) -> Result<[TextureRegion; 2]> {
        check_destination(picture, self.check_region(to)?.area)?;
        let [luma_format, chroma_format] = match picture.format {
            VideoFormat::Nv12 => [TextureFormat::R8Uint, TextureFormat::Rg8Uint],
            VideoFormat::P010 => [TextureFormat::R16Uint, TextureFormat::Rg16Uint],
        };
        let chroma_size = picture.size.map(|side| side.div_ceil(2));
        Ok([
            self.prepare_plane("luma", picture.luma, luma_format, picture.size)?,
            self.prepare_plane("chroma", picture.chroma, chroma_format, chroma_size)?,
        ])
    }

    fn prepare_plane(
        &mut self,
        name: &str,
        plane: Plane<'_>,
        format: TextureFormat,
        size: [u32; 2],
    ) -> Result<TextureRegion> {
        let [width, height] = size;
        let Plane { bytes, stride } = plane;
        let row_bytes = width * format.block_size();
        ensure!(
            stride >= row_bytes,
            InvalidInput,
            "the picture's {name} has a stride of {stride}, and {row_bytes} bytes in a row"
        );
        let needed = u64::from(height - 1) * u64::from(stride) + u64::from(row_bytes);
        let given = bytes.len() as u64;
        ensure!(
            needed <= given,
            OutOfRange,
            "the picture's {name} takes {needed} bytes, and {given} are given"
        );
        let texture = self.scratch_picture(name, format, size)?;
        Ok(texture
            .region()
            .rect(0, 0, width, height)
            .row_stride(stride))
    }

    /// Converts the planes that [`prepare_video`](Self::prepare_video) gave, once they have been uploaded.
    pub fn paint_video(
        &mut self,
        picture: &VideoPicture<'_>,
        planes: &[TextureRegion; 2],
        to: &TextureRegion,
    ) -> Result<()> {
        self.end_pass();
        let to = to.resolve()?;
        let [luma, chroma] = planes;
        let mut stroke = Stroke::new(Job::Video, luma.resolve()?);
        stroke.sources.push(chroma.texture.view());
        stroke.uniforms.to_rgb = picture.to_rgb();
        let bits = picture.format.bits();
        stroke.uniforms.detail = bits.next_power_of_two() - bits;
        if to.texels.format.is_srgb() {
            stroke.uniforms.detail += IS_SRGB;
        }
        self.paint(&[stroke], to)
    }
}

fn check_destination(picture: &VideoPicture<'_>, to: Area<'_>) -> Result<()> {
    let name = to.texture.name();
    let format = to.texels.format;
    let holds_colors =
        to.texels.aspect == Aspect::Color && format.info().sample_type() == SampleType::Float;
    ensure!(
        holds_colors,
        InvalidInput,
        "{name} is {format:?}, so it cannot take a video's colours"
    );
    ensure!(
        !to.texture.is_1d(),
        InvalidInput,
        "{name} is 1D, so it cannot take a video's picture"
    );
    to.texture.check_format_allows(FormatUses::RENDER_TARGET)?;
    let [width, height] = picture.size;
    ensure!(
        width > 0 && height > 0,
        InvalidInput,
        "the picture's size cannot be 0"
    );
    let [given_width, given_height, layers] = to.texels.size;
    ensure!(
        to.texels.size == [width, height, 1],
        OutOfRange,
        "the picture is {width}x{height}, and {layers} layers of {given_width}x{given_height} of {name} are given; \
         give one layer of its size, and `blit` that to scale it"
    );
    Ok(())
}
