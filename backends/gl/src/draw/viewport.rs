//! The viewport and the scissor.
//!
//! OpenGL may drop a wide point whose centre is outside the viewport, where the other APIs draw the
//! part that is inside. So such points are drawn with a margin around the viewport. The shader
//! shrinks their positions to make up for it, and the scissor keeps them out of the margin.

use super::DrawExecutor;
use crate::functions::Functions;
use glow::HasContext;
use rhi_core::Rect;
use rhi_core::backend::ScissoredViewport;

/// What bounds the margin around a viewport.
#[derive(Clone, Copy)]
pub(crate) struct PointLimits {
    /// How far the widest point reaches from its centre, in pixels.
    radius: u32,
    /// The largest width and height of a viewport.
    max_viewport: [u32; 2],
}

impl PointLimits {
    pub fn new(gl: &Functions) -> Self {
        let sizes_name = if gl.is_es {
            glow::ALIASED_POINT_SIZE_RANGE
        } else {
            glow::POINT_SIZE_RANGE
        };
        let mut sizes = [1.0; 2];
        let mut max_viewport = [0; 2];
        // SAFETY: baseline calls, and each of these names has two values.
        unsafe {
            gl.get_parameter_f32_slice(sizes_name, &mut sizes);
            gl.get_parameter_i32_slice(glow::MAX_VIEWPORT_DIMS, &mut max_viewport);
        }
        let [_, widest] = sizes;
        Self {
            radius: (widest / 2.0).ceil() as u32,
            max_viewport: max_viewport.map(|side| side as u32),
        }
    }

    /// Adds as much of the margin as fits to each side of a viewport.
    fn widen(self, viewport: Rect) -> Rect {
        let [max_width, max_height] = self.max_viewport;
        let left = self
            .radius
            .min(max_width.saturating_sub(viewport.width) / 2);
        let top = self
            .radius
            .min(max_height.saturating_sub(viewport.height) / 2);
        Rect {
            x: viewport.x - left as i32,
            y: viewport.y - top as i32,
            width: viewport.width + 2 * left,
            height: viewport.height + 2 * top,
        }
    }
}

impl DrawExecutor<'_> {
    #[inline]
    pub(super) fn set_viewport(&mut self, rect: Rect) {
        self.viewport = rect;
        if self.has_point_margin {
            self.apply_point_margin();
        } else {
            apply_viewport(&self.context.gl, rect);
        }
    }

    #[inline]
    pub(super) fn set_scissor(&mut self, rect: Rect) {
        self.scissor = rect;
        if self.has_point_margin {
            self.apply_point_margin();
        } else {
            apply_scissor(&self.context.gl, rect);
        }
    }

    pub(super) fn apply_further_viewports(&self) {
        let gl = &self.context.gl;
        let numbers = |rect: Rect| [rect.x, rect.y, rect.width as i32, rect.height as i32];
        for (index, &ScissoredViewport { viewport, scissor }) in (1..).zip(self.further_viewports) {
            // SAFETY: the core has these only with `Feature::MultipleViewports`, and each slice has its one rectangle.
            unsafe {
                gl.viewport_f32_slice(index, 1, &[numbers(viewport.rect).map(|n| n as f32)]);
                gl.scissor_slice(index, 1, &[numbers(scissor)]);
                gl.depth_range_indexed(index, viewport.min_depth.into(), viewport.max_depth.into());
            }
        }
    }

    /// Sets the viewport and the scissor, with a margin if the pipeline in use draws wide points.
    pub(super) fn apply_point_margin(&mut self) {
        let gl = &self.context.gl;
        let point_scale = self
            .executor
            .pipeline
            .and_then(|pipeline| pipeline.point_scale.as_ref());
        self.has_point_margin = point_scale.is_some();
        if !self.has_point_margin {
            apply_viewport(gl, self.viewport);
            apply_scissor(gl, self.scissor);
            self.apply_further_viewports();
            return;
        }
        let widened = self.context.point_limits.widen(self.viewport);
        apply_viewport(gl, widened);
        apply_scissor(gl, intersection(self.viewport, self.scissor));
        let x_scale = self.viewport.width as f32 / widened.width as f32;
        let y_scale = self.viewport.height as f32 / widened.height as f32;
        // SAFETY: a baseline call, with a location in the program that is in use.
        unsafe { gl.uniform_2_f32(point_scale, x_scale, y_scale) };
    }
}

#[inline]
fn apply_viewport(gl: &Functions, rect: Rect) {
    // SAFETY: a baseline call, which touches no memory.
    unsafe { gl.viewport(rect.x, rect.y, rect.width as i32, rect.height as i32) };
}

#[inline]
fn apply_scissor(gl: &Functions, rect: Rect) {
    // SAFETY: a baseline call, which touches no memory.
    unsafe { gl.scissor(rect.x, rect.y, rect.width as i32, rect.height as i32) };
}

/// The core keeps viewports and scissors small enough that their edges fit in an `i32`.
fn intersection(first: Rect, second: Rect) -> Rect {
    let left = first.x.max(second.x);
    let top = first.y.max(second.y);
    let right = (first.x + first.width as i32).min(second.x + second.width as i32);
    let bottom = (first.y + first.height as i32).min(second.y + second.height as i32);
    Rect::new(
        left,
        top,
        (right - left).max(0) as u32,
        (bottom - top).max(0) as u32,
    )
}
