//! What compute and render passes share. An open pass lives in the recorder and not in its guard, so the next call
//! ends it even if the guard was forgotten.

use super::binder::Binder;
use super::render::RenderState;
use super::{Recorder, Work};
use crate::backend::QueryKind;
use crate::ticket::{MAX_QUERIES, QuerySet};

#[derive(Default)]
pub(super) struct PassState {
    pub binder: Binder,
    pub render: RenderState,
    open: Option<Open>,
}

struct Open {
    is_render: bool,
    has_group: bool,
    /// The query that takes the time at its end.
    timestamp: Option<u32>,
}

impl Recorder {
    /// Ends any open pass, and makes sure that the segment has room for another.
    pub(super) fn prepare_pass(&mut self) {
        self.end_pass();
        if self
            .segment
            .timestamps
            .as_ref()
            .is_some_and(|queries| queries.len() == MAX_QUERIES)
        {
            self.cut();
        }
    }

    pub(super) fn begin_pass(&mut self, label: &str, is_render: bool) {
        self.pass.binder.reset();
        if !label.is_empty() {
            self.segment.push_group(&self.device, label);
        }
        let timestamp = self.frame.timings.as_ref().map(|timings| {
            let queries = self
                .segment
                .timestamps
                .get_or_insert_with(|| QuerySet::new(&self.device, QueryKind::Timestamp));
            let (start, end) = (queries.add(), queries.add());
            timings.lock().push((label.into(), queries.clone(), start));
            self.segment.push_in_order(Work::Timestamp(start));
            end
        });
        self.pass.open = Some(Open {
            is_render,
            has_group: !label.is_empty(),
            timestamp,
        });
    }

    #[inline]
    pub(super) fn end_pass(&mut self) {
        if let Some(open) = self.pass.open.take() {
            self.close(open);
        }
    }

    fn close(&mut self, open: Open) {
        let discards = open.is_render && self.pass.render.end(&mut self.segment);
        if let Some(query) = open.timestamp {
            self.segment.push_in_order(Work::Timestamp(query));
        }
        if open.has_group {
            self.segment.pop_group();
        }
        // What was discarded is zeroed if it is needed again, and that happens between segments.
        if discards {
            self.cut();
        }
    }
}

/// Defines the setters that both kinds of pass have.
macro_rules! binding_setters {
    () => {
        /// Binds set 0.
        #[inline]
        pub fn set_shader_resources(
            &mut self,
            bindings: &crate::ShaderResourceBindings,
        ) -> &mut Self {
            self.set_shader_resources_at(0, bindings, &[])
        }

        /// Binds any set, with an offset in bytes for each of the pipeline's dynamic bindings in it. Sets stay
        /// bound when the pipeline changes.
        #[inline]
        pub fn set_shader_resources_at(
            &mut self,
            set: u32,
            bindings: &crate::ShaderResourceBindings,
            dynamic_offsets: &[u32],
        ) -> &mut Self {
            let recorder = &mut *self.0;
            recorder.pass.binder.set_resources(
                &recorder.device,
                &mut recorder.segment,
                set,
                bindings,
                dynamic_offsets,
            );
            self
        }

        /// Sets the push constants, from their first byte.
        #[inline]
        pub fn set_push_constants<T: bytemuck::Pod>(&mut self, value: &T) -> &mut Self {
            self.set_push_constant_bytes(bytemuck::bytes_of(value))
        }

        /// Sets the push constants from bytes whose number is only known at run time.
        #[inline]
        pub fn set_push_constant_bytes(&mut self, bytes: &[u8]) -> &mut Self {
            self.0.pass.binder.set_push_constants(bytes);
            self
        }

        /// Sets an OpenGL-style loose uniform, or part of one such as `lights[2].color`, for the rest of the pass.
        /// The next pipeline to run has to have it. Uniforms that are never set hold their initialiser, or zeros.
        pub fn set_uniform(&mut self, name: &str, value: impl crate::UniformValue) -> &mut Self {
            self.0.pass.binder.set_uniform(name, &value);
            self
        }

        /// Gives the contents of a block that the pipeline's description named in `transient_uniforms`, laid out
        /// as the shader has it.
        pub fn set_uniform_block<T: bytemuck::Pod>(&mut self, name: &str, value: &T) -> &mut Self {
            self.0
                .pass
                .binder
                .set_uniform_block(name, bytemuck::bytes_of(value));
            self
        }
    };
}
pub(super) use binding_setters;
