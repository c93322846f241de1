//! Runs steps, and the commands that dispatches and draws share.

use crate::bindings::Binder;
use crate::context::{Context, short};
use crate::driver::Gl;
use crate::functions::Part;
use crate::pipeline::Pipeline;
use glow::HasContext;
use rhi_core::Result;
use rhi_core::backend::{Access, Barrier, Command, Objects, Payload, Step};
use rhi_core::native::NativeCommands;

/// The pipeline and the bindings that are in force.
pub(crate) struct Executor<'a> {
    pub objects: &'a Objects<Gl>,
    pub pipeline: Option<&'a Pipeline>,
    pub binder: Binder<'a>,
}

impl<'a> Executor<'a> {
    pub fn new(objects: &'a Objects<Gl>) -> Self {
        Self {
            objects,
            pipeline: None,
            binder: Binder::default(),
        }
    }

    /// Returns the pipeline if it is a change.
    #[inline]
    pub fn set_pipeline(
        &mut self,
        context: &Context,
        pipeline: &'a Pipeline,
    ) -> Option<&'a Pipeline> {
        let is_new = self
            .pipeline
            .replace(pipeline)
            .is_none_or(|last| !std::ptr::eq(last, pipeline));
        // SAFETY: the contract.
        is_new
            .then_some(pipeline)
            .inspect(|pipeline| unsafe { context.gl.use_program(Some(pipeline.program)) })
    }

    /// Binds what the next draw or dispatch uses, and returns its pipeline.
    #[inline]
    pub fn prepare(&mut self, context: &Context) -> &'a Pipeline {
        let pipeline = self
            .pipeline
            .expect("the core sets a pipeline before it draws or dispatches");
        self.binder.bind(context, &pipeline.slots);
        pipeline
    }

    #[inline]
    pub fn run(&mut self, context: &Context, command: &Command, payload: &'a Payload) {
        let (gl, objects) = (&context.gl, self.objects);
        match *command {
            Command::SetPipeline(id) => _ = self.set_pipeline(context, &objects[id]),
            Command::SetBindings {
                index,
                set,
                offsets,
            } => self
                .binder
                .set(index, &objects[set], &payload.words[offsets.range()]),
            Command::PushConstants(run) => {
                let uniforms = self
                    .pipeline
                    .iter()
                    .flat_map(|pipeline| &pipeline.push_constants);
                uniforms.for_each(|uniform| uniform.set(&payload.words[run.range()]));
            }
            Command::Dispatch([x, y, z]) => {
                self.prepare(context);
                // SAFETY: the contract.
                unsafe { gl.dispatch_compute(x, y, z) };
            }
            Command::DispatchIndirect(span) => {
                self.prepare(context);
                // SAFETY: the contract.
                unsafe {
                    gl.bind_buffer(
                        glow::DISPATCH_INDIRECT_BUFFER,
                        Some(objects[span.buffer].name),
                    );
                    gl.dispatch_compute_indirect(span.offset as i32);
                }
            }
            Command::PushGroup(label) => context.group(Some(&payload.text[label.range()])),
            Command::PopGroup => context.group(None),
            _ => unreachable!("only a render pass holds the other commands"),
        }
    }
}

impl Context {
    pub fn run_steps(&mut self, steps: &[Step<'_>], objects: &Objects<Gl>) -> Result<()> {
        let (mut executor, mut outcome) = (Executor::new(objects), Ok(()));
        for step in steps {
            if !matches!(step, Step::Barrier(_)) {
                self.barriers.note_work();
            }
            match step {
                Step::Barrier(barrier) => {
                    self.barrier(barrier, objects);
                    executor
                        .pipeline
                        .take_if(|_| !barrier.transitions.is_empty());
                }
                Step::Compute(dispatches, payload) => dispatches
                    .iter()
                    .flatten()
                    .for_each(|command| executor.run(self, command, payload)),
                Step::Transfers(transfers) => {
                    // The rest runs after a failure too, so that groups are closed and the host's textures returned.
                    outcome = outcome.and(
                        transfers
                            .iter()
                            .try_for_each(|transfer| self.transfer(transfer, objects)),
                    );
                    executor.pipeline = None;
                }
                Step::Render(pass, commands, payload, queries) => {
                    executor = Executor::new(objects);
                    self.render(
                        pass,
                        commands,
                        payload,
                        queries.map_or(&[], |id| &objects[id].names),
                        objects,
                    );
                }
                // SAFETY: the contract.
                Step::Timestamp(queries, index) => unsafe {
                    self.gl
                        .query_counter(objects[*queries].names[*index as usize], glow::TIMESTAMP)
                },
                Step::PushGroup(label) => self.group(Some(label)),
                Step::PopGroup => self.group(None),
                Step::Native(commands) => {
                    outcome = outcome.and(self.check("run a frame"));
                    // SAFETY: the contract. With these unbound, the host cannot change ours by mistake.
                    unsafe {
                        self.gl.bind_vertex_array(None);
                        self.gl.bind_framebuffer(glow::FRAMEBUFFER, None);
                        self.gl.bind_buffer(glow::PIXEL_PACK_BUFFER, None);
                        self.gl.bind_buffer(glow::PIXEL_UNPACK_BUFFER, None);
                        self.gl.pixel_store_i32(glow::PACK_ROW_LENGTH, 0);
                        self.gl.pixel_store_i32(glow::UNPACK_ROW_LENGTH, 0);
                    }
                    commands(NativeCommands::gl());
                    _ = self
                        .check("run the host's commands")
                        .inspect_err(|error| log::warn!("{error}"));
                    (executor, self.is_disturbed) = (Executor::new(objects), true);
                    self.reset_state();
                }
                Step::List(..) => unreachable!("this backend makes no lists"),
            }
        }
        outcome
    }

    #[inline]
    fn barrier(&mut self, barrier: &Barrier, objects: &Objects<Gl>) {
        // A stand-in for the host's texture is filled by a blit.
        let blits = barrier
            .transitions
            .iter()
            .any(|change| objects[change.texture].host.is_some());
        let mut bits = self.barriers.between(
            barrier.before,
            if blits {
                barrier.after | Access::COLOR
            } else {
                barrier.after
            },
        );
        if bits != glow::ALL_BARRIER_BITS && !self.gl.has(Part::BufferStorage) {
            bits &= !glow::CLIENT_MAPPED_BUFFER_BARRIER_BIT;
        }
        if bits != 0 && self.gl.has_compute() {
            // SAFETY: the contract.
            unsafe { self.gl.memory_barrier(bits) };
        }
        if self.forgets_writes && (barrier.before - Access::COMPUTE_WRITE).writes() {
            // SAFETY: the contract.
            unsafe { self.gl.finish() };
        }
        barrier
            .transitions
            .iter()
            .for_each(|change| self.change_hands(&objects[change.texture], change.from, change.to));
    }

    /// Opens a debug group, or closes one.
    fn group(&self, label: Option<&str>) {
        // SAFETY: the contract.
        unsafe {
            match label {
                _ if !self.gl.has(Part::Debug) => {}
                Some(label) => {
                    self.gl
                        .push_debug_group(glow::DEBUG_SOURCE_APPLICATION, 0, short(label))
                }
                None => self.gl.pop_debug_group(),
            }
        }
    }
}
