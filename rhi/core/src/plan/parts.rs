//! Runs each part of a long render pass as a pass of its own, so that several threads can translate them.

use super::actions::Lowering;
use super::textures::ATTACHMENTS;
use crate::backend::{Access, Run};
use crate::record::RecordedPass;

impl Lowering<'_> {
    /// Runs pass `index`, with another part from each of the commands `starts`.
    pub fn draw_in_parts(&mut self, index: u32, starts: &[usize], passes: &mut Vec<RecordedPass>) {
        let whole = &passes[index as usize];
        // A query cannot reach from one pass into the next.
        if starts.is_empty() || whole.queries.is_some() {
            self.render(index as usize, passes);
            return;
        }
        let commands = whole.commands.range();
        let mut start = commands.start;
        for &end in starts.iter().chain([&commands.end]) {
            let is_first = start == commands.start;
            let is_last = end == commands.end;
            let whole = &passes[index as usize];
            let pass = whole.pass.part(is_first, is_last);
            if !is_first {
                let writes = ATTACHMENTS | Access::GRAPHICS_WRITE;
                self.barrier(writes, writes);
            }
            passes.push(whole.part(pass, Run::between(start, end)));
            self.render(passes.len() - 1, passes);
            start = end;
        }
    }
}
