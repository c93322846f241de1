//! Runs the steps of a submission, and the commands that dispatches and draws share.

use crate::bindings::Binder;
use crate::context::Context;
use crate::driver::Gl;
use crate::extensions::Extension;
use crate::pipeline::Pipeline;
use glow::HasContext;
use rhi_core::Result;
use rhi_core::backend::{Access, Barrier, Command, Objects, Payload, Step, Transfer};
use rhi_core::native::NativeCommands;

/// Runs the commands that are not particular to render passes. It knows the pipeline and the
/// bindings that are in force, and skips what would not change them.
pub(crate) struct Executor<'a> {
    pub objects: &'a Objects<Gl>,
    /// The pipeline whose program is in use, if that is known.
    pub pipeline: Option<&'a Pipeline>,
    binder: Binder<'a>,
}

impl<'a> Executor<'a> {
    /// Makes an executor that assumes nothing about the context's state.
    pub fn new(objects: &'a Objects<Gl>) -> Self {
        Self {
            objects,
            pipeline: None,
            binder: Binder::default(),
        }
    }

    /// Uses a pipeline's program, and returns whether that is a change.
    #[inline]
    pub fn set_pipeline(&mut self, context: &Context, pipeline: &'a Pipeline) -> bool {
        if self
            .pipeline
            .is_some_and(|current| std::ptr::eq(current, pipeline))
        {
            return false;
        }
        self.pipeline = Some(pipeline);
        // SAFETY: a baseline call, on a program that lives as long as its pipeline.
        unsafe { context.gl.use_program(Some(pipeline.program)) };
        true
    }

    /// Binds what the next draw or dispatch uses, and returns its pipeline.
    #[inline]
    pub fn flush_bindings(&mut self, context: &Context) -> &'a Pipeline {
        let pipeline = self
            .pipeline
            .expect("the core sets a pipeline before it draws or dispatches");
        self.binder.flush(context, &pipeline.slots);
        pipeline
    }

    #[inline(always)]
    pub fn run(&mut self, context: &Context, command: &Command, payload: &'a Payload) {
        let gl = &context.gl;
        let objects = self.objects;
        match *command {
            Command::SetPipeline(id) => {
                self.set_pipeline(context, &objects[id]);
            }
            Command::SetBindings {
                index,
                set,
                offsets,
            } => {
                let offsets = &payload.words[offsets.range()];
                self.binder.set(index, &objects[set], offsets);
            }
            Command::PushConstants(words) => {
                if let Some(pipeline) = self.pipeline {
                    let block = &payload.words[words.range()];
                    for uniform in &pipeline.push_constants {
                        uniform.set(block);
                    }
                }
            }
            Command::Dispatch([x, y, z]) => {
                self.flush_bindings(context);
                // SAFETY: the core dispatches only with `Feature::Compute`.
                unsafe { gl.dispatch_compute(x, y, z) };
            }
            Command::DispatchIndirect(arguments) => {
                self.flush_bindings(context);
                let buffer = objects[arguments.buffer].name;
                // SAFETY: the core dispatches only with `Feature::Compute`, and has checked that
                // the arguments lie in their buffer.
                unsafe {
                    gl.bind_buffer(glow::DISPATCH_INDIRECT_BUFFER, Some(buffer));
                    gl.dispatch_compute_indirect(arguments.offset as i32);
                }
            }
            Command::PushGroup(label) => context.push_debug_group(&payload.text[label.range()]),
            Command::PopGroup => context.pop_debug_group(),
            _ => unreachable!("only a render pass holds the other commands"),
        }
    }
}

impl Context {
    /// Runs every step, and returns the first failure. The steps after a failure run too, so that
    /// debug groups are closed and the host's textures are handed back.
    pub fn run_steps(&mut self, steps: &[Step<'_>], objects: &Objects<Gl>) -> Result<()> {
        let mut executor = Executor::new(objects);
        let mut outcome = Ok(());
        for step in steps {
            if !matches!(step, Step::Barrier(_)) {
                self.barriers.note_work();
            }
            match step {
                Step::Barrier(barrier) => {
                    self.barrier(barrier, objects);
                    if !barrier.transitions.is_empty() {
                        // A transition may blit, which takes the program out of use.
                        executor.pipeline = None;
                    }
                }
                Step::Compute {
                    dispatches,
                    payload,
                } => {
                    for commands in dispatches.iter() {
                        for command in commands {
                            executor.run(self, command, payload);
                        }
                    }
                }
                // After a failure, a copy might spread what was left in scratch memory.
                Step::Transfers(_) if outcome.is_err() => {}
                Step::Transfers(transfers) => {
                    outcome = self.run_transfers(transfers, objects);
                    // A transfer may blit too, or use a program of its own.
                    executor.pipeline = None;
                }
                Step::Render {
                    pass,
                    commands,
                    payload,
                    queries,
                } => {
                    let queries = queries.map_or(&[][..], |id| &objects[id].names);
                    let rendered = self.render(pass, commands, payload, queries, objects);
                    outcome = outcome.and(rendered);
                    executor = Executor::new(objects);
                }
                Step::Timestamp { queries, index } => {
                    let query = objects[*queries].names[*index as usize];
                    // SAFETY: timestamps are offered only with `Extension::Timer`.
                    unsafe { self.gl.query_counter(query, glow::TIMESTAMP) };
                }
                Step::PushGroup(label) => self.push_debug_group(label),
                Step::PopGroup => self.pop_debug_group(),
                Step::Native(commands) => {
                    // Errors up to here are ours, and those that follow are the host's.
                    outcome = outcome.and(self.check_errors("run a frame"));
                    self.run_host_commands(commands);
                    executor = Executor::new(objects);
                }
                Step::List(_) => unreachable!("this backend makes no lists"),
                Step::Build(_) => unreachable!("OpenGL has no rays"),
            }
        }
        outcome
    }

    fn run_transfers(&mut self, transfers: &[Transfer], objects: &Objects<Gl>) -> Result<()> {
        for transfer in transfers {
            self.transfer(transfer, objects)?;
        }
        Ok(())
    }

    fn run_host_commands(&mut self, commands: &dyn Fn(NativeCommands)) {
        let gl = &self.gl;
        // With the backend's objects unbound, the host cannot change them by mistake. A pixel
        // buffer would also make OpenGL take the host's pointers for offsets.
        // SAFETY: baseline calls, which touch no memory.
        unsafe {
            gl.bind_vertex_array(None);
            gl.bind_framebuffer(glow::FRAMEBUFFER, None);
            gl.bind_buffer(glow::PIXEL_PACK_BUFFER, None);
            gl.bind_buffer(glow::PIXEL_UNPACK_BUFFER, None);
            gl.pixel_store_i32(glow::PACK_ROW_LENGTH, 0);
            gl.pixel_store_i32(glow::UNPACK_ROW_LENGTH, 0);
        }
        commands(NativeCommands::gl());
        if let Err(error) = self.check_errors("run the host's commands") {
            log::warn!("{error}");
        }
        self.needs_reset = true;
        self.reset_state();
    }

    #[inline]
    fn barrier(&mut self, barrier: &Barrier, objects: &Objects<Gl>) {
        let mut after = barrier.after;
        for transition in &barrier.transitions {
            if objects[transition.texture].host.is_some() {
                // A proxy for the host's texture is filled and copied back by blits.
                after |= Access::COLOR;
            }
        }
        if after.contains(Access::INDIRECT) && !self.gl.has_first_instance() {
            // An attribute may read the first instance from the arguments.
            after |= Access::VERTEX;
        }
        self.memory_barrier(barrier.before, after);
        if self.gl.workarounds.finishes_after_writes
            && (barrier.before - Access::COMPUTE_WRITE).writes()
        {
            // SAFETY: a baseline call with no arguments.
            unsafe { self.gl.finish() };
        }
        if self.gl.workarounds.flushes_before_copies && after.contains(Access::COPY_WRITE) {
            // SAFETY: a baseline call with no arguments.
            unsafe { self.gl.flush() };
        }
        for transition in &barrier.transitions {
            let texture = &objects[transition.texture];
            self.transition_host_texture(texture, transition.from, transition.to);
        }
    }

    #[inline]
    fn memory_barrier(&mut self, before: Access, after: Access) {
        let mut bits = self.barriers.between(before, after);
        // This bit came with persistent mappings, and is an error without them.
        if bits != glow::ALL_BARRIER_BITS && !self.gl.has(Extension::BufferStorage) {
            bits &= !glow::CLIENT_MAPPED_BUFFER_BARRIER_BIT;
        }
        if bits != 0 && self.gl.has_compute() {
            // SAFETY: every version with compute has this function.
            unsafe { self.gl.memory_barrier(bits) };
        }
    }
}
