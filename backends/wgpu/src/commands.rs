//! Translates the steps of a submission.

use crate::driver::Wgpu;
use crate::pipeline::Kind;
use rhi_core::backend::{Command, Objects, Payload, QueriesId, Step};

/// wgpu's cost for each dispatch grows with the resources that its pass has seen.
const DISPATCHES_PER_PASS: u32 = 128;

pub(crate) struct Encoder<'a> {
    pub driver: &'a Wgpu,
    pub objects: &'a Objects<Wgpu>,
    pub raw: wgpu::CommandEncoder,
    /// The queries to resolve at the end.
    pub queries: Vec<QueriesId>,
    /// The open debug groups, which each pass repeats. Around passes a group would span several of Vulkan's command
    /// buffers, which crashes Mesa 22.
    pub groups: Vec<&'a str>,
}

impl Wgpu {
    pub(crate) fn encode<'a>(
        &'a self,
        mut steps: &'a [Step<'a>],
        objects: &'a Objects<Self>,
    ) -> wgpu::CommandBuffer {
        let raw = self.device.create_command_encoder(&Default::default());
        let mut encoder = Encoder {
            driver: self,
            objects,
            raw,
            queries: Vec::new(),
            groups: Vec::new(),
        };
        while let [step, rest @ ..] = steps {
            match *step {
                Step::Compute(..) => {
                    steps = encoder.compute_pass(steps);
                    continue;
                }
                Step::Transfers(transfers) => transfers
                    .iter()
                    .for_each(|&transfer| encoder.transfer(transfer)),
                Step::Render(pass, commands, payload, queries) => {
                    encoder.render_pass(pass, commands, payload, queries)
                }
                Step::Timestamp(queries, index) => encoder.timestamp(queries, index),
                Step::PushGroup(label) => encoder.groups.push(label),
                Step::PopGroup => _ = encoder.groups.pop(),
                Step::Barrier(_) => {}
                Step::List(..) | Step::Native(_) => unreachable!("this driver offers neither"),
            }
            steps = rest;
        }
        encoder.resolve_queries();
        encoder.raw.finish()
    }
}

impl<'a> Encoder<'a> {
    /// Puts the leading dispatches in one pass, and returns the steps after them.
    fn compute_pass(&mut self, mut steps: &'a [Step<'a>]) -> &'a [Step<'a>] {
        let mut pass = self.raw.begin_compute_pass(&Default::default());
        let mut dispatches = 0;
        self.groups
            .iter()
            .for_each(|label| pass.push_debug_group(label));
        while let [step, rest @ ..] = steps {
            match *step {
                Step::Compute(all, payload) => {
                    for commands in all.iter() {
                        dispatch(&mut pass, commands, payload, self.objects);
                        dispatches += 1;
                    }
                }
                Step::PushGroup(label) => {
                    pass.push_debug_group(label);
                    self.groups.push(label);
                }
                Step::PopGroup => _ = self.groups.pop().inspect(|_| pass.pop_debug_group()),
                Step::Barrier(_) if dispatches < DISPATCHES_PER_PASS => {}
                _ => break,
            }
            steps = rest;
        }
        self.groups.iter().for_each(|_| pass.pop_debug_group());
        steps
    }
}

fn dispatch(
    pass: &mut wgpu::ComputePass<'_>,
    commands: &[Command],
    payload: &Payload,
    objects: &Objects<Wgpu>,
) {
    let mut array_groups: &[u32] = &[];
    for command in commands {
        match *command {
            Command::SetPipeline(id) => {
                let Kind::Compute(raw) = &objects[id].kind else {
                    unreachable!("a compute pass has compute pipelines")
                };
                pass.set_pipeline(raw);
                array_groups = &objects[id].array_groups;
            }
            Command::SetBindings {
                index,
                set,
                offsets,
            } => {
                pass.set_bind_group(
                    index.into(),
                    &objects[set].singles,
                    &payload.words[offsets.range()],
                );
                if let Some(arrays) = &objects[set].arrays {
                    pass.set_bind_group(array_groups[usize::from(index)], arrays, &[]);
                }
            }
            Command::PushConstants(words) => {
                pass.set_immediates(0, bytemuck::cast_slice(&payload.words[words.range()]))
            }
            Command::Dispatch([x, y, z]) => pass.dispatch_workgroups(x, y, z),
            Command::DispatchIndirect(span) => {
                pass.dispatch_workgroups_indirect(&objects[span.buffer].raw, span.offset)
            }
            _ => unreachable!("{command:?} belongs in a render pass"),
        }
    }
}
