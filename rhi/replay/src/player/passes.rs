//! Repeats the calls of a pass.

use super::pipelines::{AnyPipeline, scalar};
use super::{Player, Ticket, Tickets};
use rhi_core::capture::format::{self, Call, Command, Pass, Setting};
use rhi_core::{
    ComputePass, Error, IndirectDraws, RayTracingPass, Recorder, Rect, RenderPass, Result,
    Viewport, error,
};

/// A pass of any kind.
pub(super) trait AnyPass {
    fn set(&mut self, setting: &Setting, player: &Player, tickets: &mut Tickets) -> Result<()>;
    fn run(&mut self, command: &Command, player: &Player) -> Result<()>;
}

fn misplaced() -> Error {
    error!(
        InvalidInput,
        "the capture is damaged: a pass has a call of another kind of pass"
    )
}

/// Applies a setting that every kind of pass has, and refuses any other.
macro_rules! set_common {
    ($pass:ident, $kind:ident, $setting:ident, $player:ident) => {
        match $setting {
            Setting::Pipeline(id) => {
                if let AnyPipeline::$kind(pipeline) = $player.get(*id)? {
                    $pass.set_pipeline(pipeline);
                }
            }
            Setting::Bindings {
                set,
                bindings,
                offsets,
            } => _ = $pass.set_shader_resources_at(*set, $player.get(*bindings)?, offsets),
            Setting::PushConstants(bytes) => _ = $pass.set_push_constant_bytes(bytes),
            Setting::Uniform { name, numbers } => {
                _ = $pass.set_uniform(
                    name,
                    &Vec::from_iter(numbers.iter().copied().map(scalar))[..],
                )
            }
            Setting::UniformBlock { name, bytes } => _ = $pass.set_uniform_block_bytes(name, bytes),
            _ => return Err(misplaced()),
        }
    };
}

impl Player {
    pub(super) fn record_pass(
        &self,
        recorder: &mut Recorder,
        pass: &Pass,
        calls: &[Call],
        tickets: &mut Tickets,
    ) -> Result<()> {
        match pass {
            Pass::Compute { label } => {
                self.play_pass(&mut recorder.labeled_compute_pass(label), calls, tickets)
            }
            Pass::RayTracing { label } => self.play_pass(
                &mut recorder.labeled_ray_tracing_pass(label),
                calls,
                tickets,
            ),
            Pass::Render(target) => self.play_pass(
                &mut recorder.render_pass(&self.target(target)?)?,
                calls,
                tickets,
            ),
        }
    }

    pub(super) fn play_pass(
        &self,
        pass: &mut impl AnyPass,
        calls: &[Call],
        tickets: &mut Tickets,
    ) -> Result<()> {
        let mut is_playable = true;
        let mut failures = 0;
        for call in calls {
            match call {
                Call::Set(Setting::Failure) => failures += 1,
                Call::Set(setting) => {
                    if let Setting::Pipeline(id) = setting {
                        is_playable = !matches!(self.get(*id)?, AnyPipeline::Unplayable);
                    }
                    pass.set(setting, self, tickets)?;
                    // No command will take a uniform that is set for an unplayable pipeline, so the next finds it a mistake.
                    failures += usize::from(!is_playable);
                }
                Call::Run(command) if is_playable || matches!(command, Command::DrawList(_)) => {
                    // The mistakes that those failures reported are still in the pass.
                    let mut outcome = pass.run(command, self);
                    for _ in 0..std::mem::take(&mut failures) {
                        outcome = outcome.or_else(|_| pass.run(command, self));
                    }
                    outcome?;
                }
                Call::Run(_) => {}
                _ => return Err(misplaced()),
            }
        }
        Ok(())
    }

    fn indirect(&self, stored: &format::Indirect) -> Result<IndirectDraws<'_>> {
        let mut draws = IndirectDraws::new(self.slice(stored.arguments)?, stored.count);
        if let Some(stride) = stored.stride {
            draws = draws.stride(stride);
        }
        if let Some(counter) = stored.counter {
            draws = draws.counted_by(self.slice(counter)?);
        }
        Ok(draws)
    }
}

impl AnyPass for ComputePass<'_> {
    fn set(&mut self, setting: &Setting, player: &Player, _: &mut Tickets) -> Result<()> {
        set_common!(self, Compute, setting, player);
        Ok(())
    }

    fn run(&mut self, command: &Command, player: &Player) -> Result<()> {
        match *command {
            Command::Dispatch([x, y, z]) => self.dispatch(x, y, z),
            Command::DispatchIndirect(slice) => self.dispatch_indirect(player.slice(slice)?),
            _ => Err(misplaced()),
        }
    }
}

impl AnyPass for RayTracingPass<'_> {
    fn set(&mut self, setting: &Setting, player: &Player, _: &mut Tickets) -> Result<()> {
        set_common!(self, RayTracing, setting, player);
        Ok(())
    }

    fn run(&mut self, command: &Command, _: &Player) -> Result<()> {
        match *command {
            Command::TraceRays([width, height, depth]) => self.trace_rays(width, height, depth),
            _ => Err(misplaced()),
        }
    }
}

fn rect(stored: format::Rect) -> Rect {
    Rect::new(stored.x, stored.y, stored.width, stored.height)
}

impl AnyPass for RenderPass<'_> {
    fn set(&mut self, setting: &Setting, player: &Player, tickets: &mut Tickets) -> Result<()> {
        match *setting {
            Setting::VertexBuffer { slot, slice } => {
                _ = self.set_vertex_buffer(slot, player.slice(slice)?)
            }
            Setting::VertexData { slot, ref bytes } => _ = self.set_vertex_data::<u8>(slot, bytes),
            Setting::IndexBuffer { format, slice } => {
                _ = self.set_index_buffer(format.0, player.slice(slice)?)
            }
            Setting::IndexData { format, ref bytes } => {
                _ = self.set_index_data::<u8>(format.0, bytes)
            }
            Setting::Viewport {
                index,
                rect: area,
                depths: [min, max],
            } => _ = self.set_viewport_at(index, Viewport::new(rect(area)).depth_range(min, max)),
            Setting::Scissor { index, rect: area } => _ = self.set_scissor_at(index, rect(area)),
            Setting::BlendConstant(color) => _ = self.set_blend_constant(color),
            Setting::StencilReference(reference) => _ = self.set_stencil_reference(reference),
            Setting::PushGroup(ref label) => _ = self.push_debug_group(label),
            Setting::PopGroup => _ = self.pop_debug_group(),
            Setting::BeginQuery {
                ticket,
                counts: true,
            } => tickets.push((
                ticket,
                Ticket::Samples(self.begin_counting_occlusion_query()?),
            )),
            Setting::BeginQuery { ticket, .. } => {
                tickets.push((ticket, Ticket::IsVisible(self.begin_occlusion_query()?)))
            }
            Setting::EndQuery => _ = self.end_occlusion_query(),
            _ => set_common!(self, Graphics, setting, player),
        }
        Ok(())
    }

    fn run(&mut self, command: &Command, player: &Player) -> Result<()> {
        let range = |[start, end]: [u32; 2]| start..end;
        match *command {
            Command::Draw {
                vertices,
                instances,
            } => self.draw(range(vertices), range(instances)),
            Command::DrawIndexed {
                indices,
                base_vertex,
                instances,
            } => self.draw_indexed(range(indices), base_vertex, range(instances)),
            Command::DrawIndirect(ref draws) => self.draw_indirect(player.indirect(draws)?),
            Command::DrawIndexedIndirect(ref draws) => {
                self.draw_indexed_indirect(player.indirect(draws)?)
            }
            Command::DrawMeshTasks([x, y, z]) => self.draw_mesh_tasks(x, y, z),
            Command::DrawMeshTasksIndirect(ref draws) => {
                self.draw_mesh_tasks_indirect(player.indirect(draws)?)
            }
            Command::DrawList(list) => RenderPass::run(self, player.get(list)?),
            Command::Dispatch(_) | Command::DispatchIndirect(_) | Command::TraceRays(_) => {
                Err(misplaced())
            }
        }
    }
}
