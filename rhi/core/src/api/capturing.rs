//! Brings a frame's calls into the device's capture, after the contents that they start from.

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

/// What a frame is to a capture.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The program's, with its number once part of it has been submitted.
    Frame(Option<u64>),
    /// It gives new resources their first contents.
    Setup,
}

/// Which part of a frame is being submitted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Flush,
    Rest,
    /// The rest, into the host's command buffer. The host's resources may not be ready until that runs.
    Hosted,
}

impl OpenFrame {
    /// Writes the calls of a tape, if there is one, and then has `submit` submit their work.
    #[inline]
    pub(super) fn captured<T>(
        &mut self,
        tape: Option<Tape>,
        part: Part,
        submit: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Some(tape) = tape.filter(|_| IS_POSSIBLE) else {
            return submit(self);
        };
        // Another thread may have the turn while it waits for this one's report.
        self.queue.check_not_hosting()?;
        let capture = tape.capture.clone();
        let mut frame_count = capture.take_turn();
        if self.role == Role::Frame(None) {
            self.role = Role::Frame(Some(*frame_count));
            *frame_count += 1;
        }
        capture.release_dropped();
        if !capture.is_running(*frame_count) {
            return submit(self);
        }
        let number = match self.role {
            Role::Frame(number) => number,
            Role::Setup => None,
        };
        self.write(tape, number, part);
        let outcome = submit(self);
        if let Err(error) = &outcome {
            capture.write_gap(format!(
                "Work that failed is replayed all the same: {error}."
            ));
        }
        if let Some(number) = number
            && part != Part::Flush
        {
            capture.end_frame(number);
        }
        outcome
    }

    /// Writes what the host's commands have left in some resources, in place of the commands.
    pub(super) fn capture_native(&mut self, buffers: &[&Buffer], textures: &[&Texture]) {
        let Some(capture) = self.queue.capture.clone().filter(|_| IS_POSSIBLE) else {
            return;
        };
        let frame_count = capture.take_turn();
        if !capture.is_running(*frame_count) {
            return;
        }
        capture.write_gap(
            "Native commands are not replayed. What they left in their resources is.".into(),
        );
        let mut tape = Tape::new(&capture);
        for buffer in buffers {
            tape.buffer(buffer);
        }
        for texture in textures {
            tape.texture(texture);
        }
        capture.define(&mut tape);
        self.write_all_contents(
            &capture,
            tape.mentions.into_iter().map(|mention| mention.object),
        );
    }

    fn write_all_contents(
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

    fn write(&mut self, mut tape: Tape, number: Option<u64>, part: Part) {
        let capture = tape.capture.clone();
        let mut unknown = capture.define(&mut tape);
        unknown.retain(|object| capture.starts_late() && !is_borrowed(object));
        let objects = tape.mentions.iter().map(|mention| &mention.object);
        for object in objects.filter(|object| is_borrowed(object)) {
            if part == Part::Hosted {
                capture.write_gap(
                    "What the host puts in its resources is missing from frames that it submits."
                        .into(),
                );
            } else {
                unknown.push(object.clone());
            }
        }
        self.write_all_contents(&capture, unknown);
        capture.write_work(tape, number, part != Part::Flush);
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
        let mut reading = OpenFrame::new(&self.queue, Role::Setup);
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

fn is_borrowed(object: &Object) -> bool {
    match object {
        Object::Buffer(buffer) => buffer.is_borrowed(),
        Object::Texture(texture) => texture.is_borrowed(),
        _ => false,
    }
}

/// Where an operation has been scheduled. Segments run one after another, and so do the phases of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The number of the segment in its frame.
    pub segment: usize,
    /// The number of the phase in its segment. A barrier precedes each but the first.
    pub phase: u32,
}

/// Runs `record`, and tells where the last operation that it added has been scheduled. This is no method, so that it
/// stays out of the public API.
pub fn position_of_last(
    frame: &mut Frame,
    record: impl FnOnce(&mut Frame) -> Result<()>,
) -> Result<Option<Position>> {
    let before = frame.recording().last_operation();
    record(frame)?;
    let after = frame
        .recording()
        .last_operation()
        .filter(|&after| Some(after) != before);
    Ok(after.map(|last| Position {
        segment: last.segment,
        phase: last.phase,
    }))
}
