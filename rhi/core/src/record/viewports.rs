//! The viewports and scissors of a render pass.

use super::Recording;
use crate::backend::{Command, Payload, Run, ScissoredViewport, ViewportState};
use crate::types::{Rect, Viewport};
use rhi_shader::{Feature, Result};

/// The viewports after the first, which only a pipeline that chooses among them is given.
#[derive(Default)]
pub(super) struct FurtherViewports {
    /// Empty until one is set or used.
    list: Vec<Further>,
    /// Whether a draw has used them, so that any change has to give them again.
    is_in_use: bool,
}

#[derive(Clone, Copy)]
struct Further {
    viewport: Viewport,
    scissor: Rect,
}

impl FurtherViewports {
    pub fn clear(&mut self) {
        self.list.clear();
        self.is_in_use = false;
    }

    /// Gives the `count` viewports after the first, which start as the whole of a target.
    fn all(&mut self, count: u32, [width, height]: [u32; 2]) -> &mut [Further] {
        let whole = Rect::new(0, 0, width, height);
        let initial = Further {
            viewport: whole.into(),
            scissor: whole,
        };
        self.list.resize(count as usize, initial);
        &mut self.list
    }

    /// Gives the command that sets them, for a pipeline with this many viewports in all.
    pub fn encode(&mut self, viewports: u32, size: [u32; 2], payload: &mut Payload) -> Command {
        self.is_in_use = true;
        let stored = &mut payload.further_viewports;
        let start = stored.len();
        for &mut Further {
            mut viewport,
            mut scissor,
        } in self.all(viewports - 1, size)
        {
            if viewport.rect.is_empty() {
                // Drivers take no empty viewport, and an empty scissor draws as little.
                viewport.rect = Rect::new(0, 0, 1, 1);
                scissor = Rect::default();
            }
            stored.push(ScissoredViewport {
                viewport: state_of(viewport),
                scissor,
            });
        }
        Command::SetFurtherViewports(Run::between(start, stored.len()))
    }
}

fn state_of(viewport: Viewport) -> ViewportState {
    let [min_depth, max_depth] = viewport.depths;
    ViewportState {
        rect: viewport.rect,
        min_depth,
        max_depth,
    }
}

impl Recording {
    pub fn set_viewport(&mut self, viewport: Viewport) {
        if let Err(mistake) = viewport.check(&self.device.capabilities.limits) {
            self.pass.bound.note(mistake);
            return;
        }
        let state = &mut self.pass.render;
        if let Some(leaky) = &mut state.leaky_scissor {
            leaky.bounds.viewport = viewport.rect;
        }
        state.viewport_is_empty = viewport.rect.is_empty();
        if !state.viewport_is_empty {
            let viewports = &mut self.segment.payload.viewports;
            let command = Command::SetViewport(viewports.len() as u32);
            viewports.push(state_of(viewport));
            self.segment.commands.push(command);
            state.parts.state.viewport = Some(command);
        }
        self.note_new_bounds();
    }

    pub fn set_scissor(&mut self, rect: Rect) {
        let state = &mut self.pass.render;
        let inside = rect.clipped(state.target.pass.size);
        let command = Command::SetScissor(inside);
        self.segment.commands.push(command);
        state.parts.state.scissor = Some(command);
        if let Some(leaky) = &mut state.leaky_scissor {
            leaky.bounds.scissor = inside;
        }
        self.note_new_bounds();
    }

    pub fn set_viewport_at(&mut self, index: u32, viewport: Viewport) {
        if index == 0 {
            return self.set_viewport(viewport);
        }
        let is_valid = viewport.check(&self.device.capabilities.limits);
        match is_valid.and_then(|()| self.further_viewport(index)) {
            Ok(further) => further.viewport = viewport,
            Err(mistake) => self.pass.bound.note(mistake),
        }
        self.note_new_bounds();
    }

    pub fn set_scissor_at(&mut self, index: u32, rect: Rect) {
        if index == 0 {
            return self.set_scissor(rect);
        }
        let inside = rect.clipped(self.pass.render.target.pass.size);
        match self.further_viewport(index) {
            Ok(further) => further.scissor = inside,
            Err(mistake) => self.pass.bound.note(mistake),
        }
        self.note_new_bounds();
    }

    fn further_viewport(&mut self, index: u32) -> Result<&mut Further> {
        self.device
            .require(Feature::MultipleViewports, format_args!("viewport {index}"))?;
        let limits = &self.device.capabilities.limits;
        within_limit!(
            u64::from(index) + 1,
            limits.max_viewports,
            "the number of viewports"
        );
        let state = &mut self.pass.render;
        state.check_is_pass("viewports after the first")?;
        let all = state
            .further_viewports
            .all(limits.max_viewports - 1, state.target.pass.size);
        Ok(&mut all[index as usize - 1])
    }

    /// Has the next draw look at its pipeline again, if what that needs depends on the viewports and scissors.
    #[inline]
    fn note_new_bounds(&mut self) {
        let state = &mut self.pass.render;
        if state.leaky_scissor.is_some() || state.further_viewports.is_in_use {
            state.input.invalidate();
        }
    }
}
