//! For a driver that mixes up the views of a multiview pass. The pass runs once for each view, with pipelines that
//! were compiled for that view alone.

use super::actions::{ALL_WORK, Lowering};
use crate::backend::{Command, Pass, PipelineId, Run};
use crate::pipeline::Pipeline;
use crate::record::RecordedPass;
use rustc_hash::FxHashMap;
use std::sync::Arc;

impl Lowering<'_> {
    /// Runs pass `index` by adding one pass for each of its views. `pipelines` has all that its commands set.
    pub fn draw_views_apart(
        &mut self,
        index: u32,
        passes: &mut Vec<RecordedPass>,
        commands: &mut Vec<Command>,
        pipelines: &[Arc<Pipeline>],
    ) {
        let whole = passes[index as usize].pass.clone();
        let recorded_commands = passes[index as usize].commands;
        let by_id: FxHashMap<PipelineId, &Pipeline> = pipelines
            .iter()
            .map(|pipeline| (pipeline.id, &**pipeline))
            .collect();
        for view in 0..whole.views {
            let start = commands.len();
            commands.extend_from_within(recorded_commands.range());
            for command in &mut commands[start..] {
                if let Command::SetPipeline(id) = command {
                    *id = by_id[id].id_for_view(view);
                }
            }
            if view > 0 {
                // Each pass has all the layers attached, whichever it draws to.
                self.barrier(ALL_WORK, ALL_WORK);
            }
            let run = Run::between(start, commands.len());
            passes.push(passes[index as usize].part(for_view(&whole, view), run));
            self.render(passes.len() - 1, passes);
        }
    }
}

fn for_view(whole: &Pass, view: u32) -> Pass {
    let mut pass = whole.clone();
    pass.view_mask = 1 << view;
    // Discarding would also lose the layers that the later views have yet to load.
    let is_last = view + 1 == whole.views;
    for attachment in pass.colors.iter_mut().chain(&mut pass.depth_stencil) {
        attachment.store |= !is_last;
    }
    pass
}
