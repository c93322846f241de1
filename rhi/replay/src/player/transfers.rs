//! Repeats transfers.

use super::Player;
use rhi_core::capture::format::{self, Transfer};
use rhi_core::{BlitDesc, Recorder, Result, TlasInstance, VideoPicture};

impl Player {
    pub(super) fn transfer(&self, recorder: &mut Recorder, transfer: &Transfer) -> Result<()> {
        match *transfer {
            Transfer::UploadBuffer {
                buffer,
                offset,
                ref bytes,
            } => recorder.upload_buffer::<u8>(self.get(buffer)?, offset, bytes),
            Transfer::CopyBuffer { from, to } => {
                recorder.copy_buffer(self.slice(from)?, self.slice(to)?)
            }
            Transfer::FillBuffer { slice, value } => {
                recorder.fill_buffer(self.slice(slice)?, value)
            }
            Transfer::UploadTexture { region, ref bytes } => {
                recorder.upload_texture::<u8>(self.region(region)?, bytes)
            }
            Transfer::UploadVideo {
                region,
                ref picture,
            } => recorder.upload_video(self.region(region)?, &video(picture)),
            Transfer::CopyBufferToTexture { from, to } => {
                recorder.copy_buffer_to_texture(self.slice(from)?, self.region(to)?)
            }
            Transfer::CopyTextureToBuffer { from, to } => {
                recorder.copy_texture_to_buffer(self.region(from)?, self.slice(to)?)
            }
            Transfer::CopyTexture { from, to } => {
                recorder.copy_texture(self.region(from)?, self.region(to)?)
            }
            Transfer::Blit {
                from,
                to,
                filter,
                flips: [flips_x, flips_y],
            } => {
                let mut desc = BlitDesc::new(filter.0);
                if flips_x {
                    desc = desc.flip_x();
                }
                if flips_y {
                    desc = desc.flip_y();
                }
                recorder.blit(self.region(from)?, self.region(to)?, desc)
            }
            Transfer::ClearTexture { region, value } => {
                recorder.clear_texture(self.region(region)?, value)
            }
            Transfer::GenerateMips(texture) => recorder.generate_mips(self.get(texture)?),
            Transfer::UpdateTable {
                table,
                ref bindings,
            } => recorder.update_table(self.get(table)?, self.bindings(bindings)?),
            Transfer::ClearTable {
                table,
                slots: [start, end],
            } => recorder.clear_table(self.get(table)?, start..end),
            Transfer::BuildBlas(blas) => recorder.build_blas(self.get(blas)?),
            Transfer::UpdateBlas(blas) => recorder.update_blas(self.get(blas)?),
            Transfer::BuildTlas {
                tlas,
                ref instances,
            } => {
                let instances: Vec<_> = instances
                    .iter()
                    .map(|instance| self.instance(instance))
                    .collect::<Result<_>>()?;
                recorder.build_tlas(self.get(tlas)?, &instances)
            }
        }
    }

    fn instance(&self, stored: &format::Instance) -> Result<TlasInstance<'_>> {
        Ok(TlasInstance::new(self.get(stored.blas)?)
            .transform(stored.transform)
            .custom_index(stored.custom_index)
            .mask(stored.mask)
            .hit_record(stored.hit_record))
    }
}

fn video(stored: &format::Picture) -> VideoPicture<'_> {
    let [width, height] = stored.size;
    VideoPicture::new(stored.format.0, width, height)
        .luma(&stored.planes[0], stored.strides[0])
        .chroma(&stored.planes[1], stored.strides[1])
        .matrix(stored.matrix.0)
        .full_range(stored.is_full_range)
}
