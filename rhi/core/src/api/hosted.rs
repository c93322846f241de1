use super::draw_list::DrawList;
use super::open_frame::OpenFrame;
use super::ticket::Completion;
use crate::plan::{Draft, commands_for_host};
use crate::queue::HostedWork;
use crate::record::KeptDraws;
use crate::types::native::NativeCommands;
use crate::types::{Backend, Rect};
use rhi_shader::{Result, ensure};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// A frame that was [recorded into](crate::Frame::record_into) the host's command buffer.
///
/// Call [`submitted`](Self::submitted) once the host has submitted the command buffer. Dropping the handle says that
/// the host never will: the frame's tickets then fail with `Abandoned`, and its resources keep their contents, except
/// that attachments which it would have discarded read as zeros.
///
/// # Examples
/// ```no_run
/// # use rhi::{native::NativeCommands, *};
/// # fn draw(frame: Frame, list: &DrawList, command_buffer: u64, begin_host_pass: fn(), end_and_submit: fn()) -> Result<()> {
/// let commands = NativeCommands::vulkan(command_buffer);
/// // SAFETY: the host's command buffer is recording, outside a render pass.
/// let mut hosted = unsafe { frame.record_into(commands, &[list]) }?;
/// begin_host_pass();
/// // SAFETY: the host's pass has the list's layout, and is 640x480.
/// unsafe { hosted.draw(commands, list, Rect::new(0, 0, 640, 480)) }?;
/// end_and_submit();
/// // SAFETY: the host has just submitted the command buffer to rhi's queue.
/// let completion = unsafe { hosted.submitted() }?;
/// # Ok(())
/// # }
/// ```
#[must_use = "dropping it says that the command buffer will not run"]
pub struct HostedFrame {
    work: HostedWork,
    frame: OpenFrame,
    draw_lists: Vec<Arc<KeptDraws>>,
    /// Other threads wait for this one to report.
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl HostedFrame {
    /// # Safety
    /// As for [`Frame::record_into`](crate::Frame::record_into).
    pub(super) unsafe fn record(
        mut frame: OpenFrame,
        mut draft: Draft,
        commands: NativeCommands,
        draw_lists: &[&DrawList],
    ) -> Result<Self> {
        check_commands(&frame, commands)?;
        let draw_lists = Vec::from_iter(draw_lists.iter().map(|list| list.0.clone()));
        draft.recording.prepare_for_host_pass(&draw_lists)?;
        let work = frame.record_rest(draft, commands)?;
        Ok(Self {
            work,
            frame,
            draw_lists,
            _stays_on_its_thread: PhantomData,
        })
    }

    /// Records one of the frame's draw lists into a render pass that the host has begun. `area` is the viewport and the
    /// scissor, with the origin at the top left.
    ///
    /// # Errors
    /// - `InvalidInput` if the command buffer is null, or the list was not given to `record_into`.
    /// - `OutOfRange` if no target could hold `area`.
    ///
    /// # Safety
    /// The command buffer has to run after the frame's and be submitted with it, or be the same. It has to be inside a
    /// pass that has the list's layout and holds `area`, and all its bindings and dynamic state are undefined afterwards.
    pub unsafe fn draw(
        &mut self,
        commands: NativeCommands,
        list: &DrawList,
        area: Rect,
    ) -> Result<()> {
        check_commands(&self.frame, commands)?;
        ensure!(
            self.draw_lists.iter().any(|own| Arc::ptr_eq(own, &list.0)),
            InvalidInput,
            "the draw list was not given to `record_into`"
        );
        if let Some(capture) = &self.frame.queue.capture {
            capture.note_hosted_draws();
        }
        let Some((draws, payload)) = commands_for_host(&list.0, area)? else {
            return Ok(());
        };
        // SAFETY: the frame has got the list's resources ready and holds them, and the caller promises the rest.
        self.frame
            .queue
            .device
            .call("record_draws", |driver| unsafe {
                driver.record_draws(commands, &draws, &payload)
            })
    }

    /// Tells rhi that the host has submitted the command buffer to rhi's queue, or that it has finished on another. rhi
    /// then follows the frame like any other. This call uses the queue.
    ///
    /// # Safety
    /// That has to be so.
    pub unsafe fn submitted(self) -> Result<Completion> {
        self.work.submitted(&self.frame.status)?;
        Ok(self.frame.completion())
    }
}

impl fmt::Debug for HostedFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostedFrame").finish_non_exhaustive()
    }
}

fn check_commands(frame: &OpenFrame, commands: NativeCommands) -> Result<()> {
    let backend = frame.queue.device.capabilities.adapter.backend;
    let NativeCommands::Vulkan { command_buffer } = commands else {
        rhi_shader::bail!(
            Unsupported,
            "OpenGL has no command buffers; submit the frame"
        );
    };
    ensure!(
        backend == Backend::Vulkan,
        WrongDevice,
        "a Vulkan command buffer does not work on {backend}"
    );
    ensure!(
        command_buffer != 0,
        InvalidInput,
        "the command buffer is null"
    );
    Ok(())
}
