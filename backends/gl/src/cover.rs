//! The backend's own draws, which run a fragment shader for each pixel of the viewport.

use crate::context::Context;
use crate::framebuffer::PixelStorage;
use crate::program;
use crate::source::{self, StageSource};
use glow::HasContext;
use rhi_core::{Result, Stage};

/// Draws one triangle that covers the viewport.
const VERTEX_SHADER: &str = "
void main() {
    gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);
}";

impl Context {
    /// Returns the program for a fragment shader, which has no header yet. It is compiled when it
    /// is first needed.
    pub fn covering_program(&mut self, fragment: &str) -> Result<glow::Program> {
        if let Some(&program) = self.covering_programs.get(fragment) {
            return Ok(program);
        }
        let header = source::header(&self.gl);
        let stages = [
            StageSource {
                stage: Stage::Vertex,
                text: format!("{header}{VERTEX_SHADER}"),
            },
            StageSource {
                stage: Stage::Fragment,
                text: format!("{header}{fragment}"),
            },
        ];
        let program = program::build(&self.gl, &stages, false)?;
        self.covering_programs.insert(fragment.to_owned(), program);
        Ok(program)
    }

    /// Draws with the covering program that is in use, after [`Context::set_plain_state`].
    pub fn cover(&self, target: PixelStorage) {
        self.with_bound(glow::DRAW_FRAMEBUFFER, target, || {
            // SAFETY: a baseline call, which reads no vertices since no attribute is enabled.
            unsafe { self.gl.draw_arrays(glow::TRIANGLES, 0, 3) };
        });
    }
}
