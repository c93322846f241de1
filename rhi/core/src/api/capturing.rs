//! Brings a frame's calls into the device's capture, after the contents that they start from.

use super::open_frame::OpenFrame;
use crate::capture::{IS_POSSIBLE, Object, Tape};
use crate::resource::{Buffer, Texture};
use rhi_shader::Result;

/// What a frame is to a capture.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FrameRole {
    /// The program's, with its number once part of it has been submitted.
    Frame(Option<u64>),
    /// It gives new resources their first contents.
    Setup,
}

/// Which part of a frame is being submitted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FramePart {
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
        part: FramePart,
        submit: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Some(tape) = tape.filter(|_| IS_POSSIBLE) else {
            return submit(self);
        };
        // Another thread may have the turn while it waits for this one's report.
        self.queue.check_not_hosting()?;
        let capture = tape.capture.clone();
        let mut frame_count = capture.take_turn();
        if self.role == FrameRole::Frame(None) {
            self.role = FrameRole::Frame(Some(*frame_count));
            *frame_count += 1;
        }
        capture.release_dropped();
        if !capture.is_running(*frame_count) {
            return submit(self);
        }
        let number = match self.role {
            FrameRole::Frame(number) => number,
            FrameRole::Setup => None,
        };
        self.write(tape, number, part);
        let outcome = submit(self);
        if let Err(error) = &outcome {
            capture.write_gap(format!(
                "Work that failed is replayed all the same: {error}."
            ));
        }
        if let Some(number) = number
            && part != FramePart::Flush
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

    fn write(&mut self, mut tape: Tape, number: Option<u64>, part: FramePart) {
        let capture = tape.capture.clone();
        let mut unknown = capture.define(&mut tape);
        unknown.retain(|object| capture.starts_late() && !is_borrowed(object));
        let objects = tape.mentions.iter().map(|mention| &mention.object);
        for object in objects.filter(|object| is_borrowed(object)) {
            if part == FramePart::Hosted {
                capture.write_gap(
                    "What the host puts in its resources is missing from frames that it submits."
                        .into(),
                );
            } else {
                unknown.push(object.clone());
            }
        }
        self.write_all_contents(&capture, unknown);
        capture.write_work(tape, number, part != FramePart::Flush);
    }
}

fn is_borrowed(object: &Object) -> bool {
    match object {
        Object::Buffer(buffer) => buffer.is_borrowed(),
        Object::Texture(texture) => texture.is_borrowed(),
        _ => false,
    }
}
