//! Writes the contents of resources to a capture, as uploads.

use super::capturing::FrameRole;
use super::frame::Frame;
use super::open_frame::OpenFrame;
use crate::capture::format::{Call, Transfer};
use crate::capture::{Capture, IS_POSSIBLE, Object, Tape};
use crate::resource::{Buffer, Texture, TextureRegion};
use crate::types::native::NativeTexture;
use crate::types::{Backend, Filter, TextureSpec, TextureUsage};
use rhi_shader::{Result, ensure};
use std::sync::Arc;

/// The most bytes of a buffer's contents that go into one record.
const PIECE_SIZE: u64 = 16 << 20;

impl OpenFrame {
    pub(super) fn write_all_contents(
        &mut self,
        capture: &Arc<Capture>,
        objects: impl IntoIterator<Item = Object>,
    ) {
        for object in objects {
            if let Err(error) = self.write_contents(&object, &mut Tape::new(capture)) {
                capture.write_gap(format!(
                    "Contents that the frames start from are missing: {error}."
                ));
            }
        }
    }

    fn write_contents(&mut self, object: &Object, tape: &mut Tape) -> Result<()> {
        let unreadable = |kind: &str, label: &str| {
            Err(rhi_shader::error!(
                Unsupported,
                "{kind} {label:?} cannot be read"
            ))
        };
        match object {
            Object::Buffer(buffer) => self.write_buffer(buffer, tape),
            // Each is new in its frame, and starts as zeros.
            Object::Texture(texture) if texture.is_window_image() => Ok(()),
            Object::Texture(texture) => self.write_texture(texture, tape),
            Object::Table(table) => unreadable("table", table.label()),
            Object::Blas(blas) => unreadable("acceleration structure", blas.label()),
            Object::Tlas(tlas) => unreadable("acceleration structure", tlas.label()),
            Object::Sampler(_) | Object::Bindings(_) | Object::Pipeline(_) | Object::List(_) => {
                Ok(())
            }
        }
    }

    /// Begins a frame that is not captured, and that waits for this one's semaphores in its place.
    fn begin_reading(&mut self) -> Frame {
        let mut reading = OpenFrame::new(&self.queue, FrameRole::Setup);
        reading.waits = std::mem::take(&mut self.waits);
        Frame::uncaptured(reading)
    }

    fn write_buffer(&mut self, buffer: &Buffer, tape: &mut Tape) -> Result<()> {
        for offset in (0..buffer.size()).step_by(PIECE_SIZE as usize) {
            let mut frame = self.begin_reading();
            let readback =
                frame.read_back_buffer(buffer, offset..buffer.size().min(offset + PIECE_SIZE))?;
            frame.end()?;
            let upload = Transfer::UploadBuffer {
                buffer: tape.buffer(buffer),
                offset,
                bytes: readback.wait()?.into(),
            };
            write_alone(tape, upload);
        }
        Ok(())
    }

    fn write_texture(&mut self, texture: &Texture, tape: &mut Tape) -> Result<()> {
        for level in 0..texture.levels() {
            let mut regions = vec![texture.region().level(level)];
            if texture.format().has_stencil() {
                regions.push(texture.region().level(level).stencil());
            }
            for region in regions {
                let bytes = self.read_texels(&region)?.into();
                let upload = Transfer::UploadTexture {
                    region: tape.region(&region),
                    bytes,
                };
                write_alone(tape, upload);
            }
        }
        Ok(())
    }

    fn read_texels(&mut self, region: &TextureRegion) -> Result<Vec<u8>> {
        let texture = &region.texture;
        let device = self.queue.device.clone();
        // A frame that only read it would leave it in another layout than the program's frame expects.
        if texture.is_borrowed()
            && let Ok(NativeTexture::Vulkan {
                entry_layout,
                exit_layout,
                ..
            }) = texture.native()
        {
            ensure!(
                entry_layout == exit_layout,
                Unsupported,
                "{} is the host's, and each frame changes its layout",
                texture.name()
            );
        }
        let mut source = region.clone();
        // The host promises only the transfers that the program records, and Vulkan does not check.
        let may_lack_transfers = texture.is_borrowed()
            && !texture.usage().contains(TextureUsage::EXPORT)
            && device.capabilities.adapter.backend == Backend::Vulkan;
        if may_lack_transfers {
            let can_sample = texture.usage().contains(TextureUsage::SAMPLED)
                && texture.kind() == rhi_shader::TextureKind::D2;
            ensure!(
                can_sample && !region.stencil,
                Unsupported,
                "{} is the host's, and may allow no copies",
                texture.name()
            );
            let spec = TextureSpec {
                usage: TextureUsage::RENDER_TARGET,
                ..texture.spec().clone()
            };
            source.texture = Texture::create(&device, spec)?;
        }
        let mut frame = self.begin_reading();
        let blitted = if may_lack_transfers {
            frame.blit(region, &source, Filter::Nearest)
        } else {
            Ok(())
        };
        let readback = blitted.and_then(|()| frame.read_back_texture(source));
        // It has the semaphores, so it has to run even if it reads nothing.
        frame.end()?;
        readback?.wait()
    }
}

/// Writes what the CPU has put in a new buffer. A capture that starts late reads that when the buffer is first used.
pub(super) fn write_first_contents(capture: &Arc<Capture>, buffer: &Buffer, bytes: &[u8]) {
    let Some(mut tape) = capture
        .new_tape()
        .filter(|_| IS_POSSIBLE && !capture.starts_late())
    else {
        return;
    };
    let buffer = tape.buffer(buffer);
    capture.define(&mut tape);
    for (offset, piece) in (0..)
        .step_by(PIECE_SIZE as usize)
        .zip(bytes.chunks(PIECE_SIZE as usize))
    {
        write_alone(
            &mut tape,
            Transfer::UploadBuffer {
                buffer,
                offset,
                bytes: piece.to_vec().into(),
            },
        );
    }
}

fn write_alone(tape: &mut Tape, transfer: Transfer) {
    tape.calls.push(Call::Transfer(Box::new(transfer)));
    Arc::clone(&tape.capture).write_work(tape.take(), None, true);
}
