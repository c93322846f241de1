//! Translates the steps of a submission into a command buffer. Compute passes are encoded here too.

use crate::driver::Wgpu;
use crate::pipeline::PipelineKind;
use crate::push_constants::Pushes;
use rhi_core::backend::{Command, Objects, Payload, QueriesId, Step};

/// A compute pass ends at the first barrier after this many dispatches, because wgpu's cost for each dispatch grows
/// with the resources that its pass has seen.
const DISPATCHES_PER_PASS: u32 = 128;

/// The state of one submission while it is being encoded.
pub(crate) struct Encoder<'a> {
    pub driver: &'a Wgpu,
    pub objects: &'a Objects<Wgpu>,
    pub raw: wgpu::CommandEncoder,
    pub pushes: Pushes,
    /// The number of passes in `raw`.
    passes: u32,
    /// The queries that the submission writes, which are resolved at its end.
    pub written_queries: Vec<QueriesId>,
    /// The labels of the open debug groups, outermost first.
    ///
    /// Each pass opens and closes these groups inside itself. A group around passes would span several of Vulkan's
    /// command buffers, which crashes Mesa 22.
    pub debug_groups: Vec<&'a str>,
}

/// A command buffer, with the buffer that holds its push constants if the device has none.
pub(crate) struct Encoded {
    pub commands: wgpu::CommandBuffer,
    pub pushes: Option<wgpu::Buffer>,
}

impl Wgpu {
    /// Encodes all the steps of a submission.
    pub(crate) fn encode<'a>(
        &'a self,
        mut steps: &'a [Step<'a>],
        objects: &'a Objects<Self>,
    ) -> Encoded {
        let mut encoder = Encoder {
            driver: self,
            objects,
            raw: self.device.create_command_encoder(&Default::default()),
            pushes: self.stage_pushes(steps),
            passes: 0,
            written_queries: Vec::new(),
            debug_groups: Vec::new(),
        };
        while let [step, rest @ ..] = steps {
            match *step {
                Step::Build(_) => unreachable!("this backend offers no rays"),
                Step::Compute { .. } => {
                    // One compute pass may take in many steps.
                    steps = encoder.compute_pass(steps);
                    continue;
                }
                Step::Transfers(transfers) => {
                    for &transfer in transfers {
                        #[cfg(target_family = "wasm")]
                        if encoder.transfer_in_browser(transfer) {
                            continue;
                        }
                        encoder.transfer(transfer);
                    }
                }
                Step::Render {
                    pass,
                    commands,
                    payload,
                    queries,
                } => {
                    #[cfg(target_family = "wasm")]
                    encoder.refresh_index_twins(commands);
                    encoder.render_pass(pass, commands, payload, queries);
                }
                Step::Timestamp { queries, index } => encoder.timestamp(queries, index),
                Step::PushGroup(label) => encoder.debug_groups.push(label),
                Step::PopGroup => {
                    encoder.debug_groups.pop();
                }
                // wgpu places its own barriers.
                Step::Barrier(_) => {}
                Step::List(_) | Step::Native(_) => {
                    unreachable!(
                        "a list is a command buffer of its own, and there are no native commands"
                    )
                }
            }
            steps = rest;
        }
        encoder.resolve_queries();
        Encoded {
            commands: encoder.raw.finish(),
            pushes: encoder.pushes.buffer,
        }
    }
}

impl<'a> Encoder<'a> {
    /// Has to precede each pass. If the API cannot hold more of them, it submits those so far.
    pub fn count_pass(&mut self) {
        if self.driver.workarounds.passes_per_submission == Some(self.passes) {
            self.submit_so_far();
        }
        self.passes += 1;
    }

    /// Submits what has been encoded, which only a driver that never translates ahead may do.
    pub fn submit_so_far(&mut self) {
        let next = self
            .driver
            .device
            .create_command_encoder(&Default::default());
        let full = std::mem::replace(&mut self.raw, next);
        self.driver.queue.submit([full.finish()]);
        self.passes = 0;
    }

    /// Encodes the dispatches at the start of `steps` as one pass, and returns the steps that remain.
    fn compute_pass(&mut self, mut steps: &'a [Step<'a>]) -> &'a [Step<'a>] {
        self.count_pass();
        let mut pass = self.raw.begin_compute_pass(&Default::default());
        for label in &self.debug_groups {
            pass.push_debug_group(label);
        }

        let mut dispatch_count = 0;
        while let [step, rest @ ..] = steps {
            match *step {
                Step::Compute {
                    dispatches,
                    payload,
                } => {
                    for commands in dispatches.iter() {
                        encode_dispatch(
                            &mut pass,
                            commands,
                            payload,
                            self.objects,
                            &mut self.pushes,
                        );
                        dispatch_count += 1;
                    }
                }
                Step::PushGroup(label) => {
                    pass.push_debug_group(label);
                    self.debug_groups.push(label);
                }
                Step::PopGroup => {
                    if self.debug_groups.pop().is_some() {
                        pass.pop_debug_group();
                    }
                }
                // wgpu places barriers between the dispatches of one pass, so the pass can go on.
                Step::Barrier(_) if dispatch_count < DISPATCHES_PER_PASS => {}
                _ => break,
            }
            steps = rest;
        }

        for _ in &self.debug_groups {
            pass.pop_debug_group();
        }
        steps
    }
}

/// Encodes the commands of one dispatch: its pipeline, its bindings, its push constants and the dispatch itself.
fn encode_dispatch(
    pass: &mut wgpu::ComputePass<'_>,
    commands: &[Command],
    payload: &Payload,
    objects: &Objects<Wgpu>,
    pushes: &mut Pushes,
) {
    let mut push_group = None;
    let mut array_groups: &[u32] = &[];
    for command in commands {
        match *command {
            Command::SetPipeline(id) => {
                let pipeline = &objects[id];
                let PipelineKind::Compute(raw) = &pipeline.kind else {
                    unreachable!("a compute pass has compute pipelines")
                };
                pass.set_pipeline(raw);
                array_groups = &pipeline.array_groups;
                push_group = pipeline.push_group;
            }
            Command::SetBindings {
                index,
                set,
                offsets,
            } => {
                let set = &objects[set];
                let dynamic_offsets = &payload.words[offsets.range()];
                pass.set_bind_group(index.into(), &set.main_group, dynamic_offsets);
                if let Some(array_group) = &set.array_group {
                    pass.set_bind_group(array_groups[usize::from(index)], array_group, &[]);
                }
            }
            Command::PushConstants(words) => {
                if let Some(index) = push_group {
                    let (group, offset) = pushes.next();
                    pass.set_bind_group(index, group, &offset);
                } else {
                    pass.set_immediates(0, bytemuck::cast_slice(&payload.words[words.range()]));
                }
            }
            Command::Dispatch([x, y, z]) => pass.dispatch_workgroups(x, y, z),
            Command::DispatchIndirect(arguments) => {
                pass.dispatch_workgroups_indirect(&objects[arguments.buffer].raw, arguments.offset);
            }
            _ => unreachable!("{command:?} belongs in a render pass"),
        }
    }
}
