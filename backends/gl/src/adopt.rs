//! Working in a host's context, on the host's thread.

use crate::context::Context;
use crate::driver::{ContextOwner, Gl};
use crate::functions::{Functions, Loader};
use crate::host_state::{Changes, HostState};
use parking_lot::Mutex;
use rhi_core::backend::{Object, Settings};
use rhi_core::{Result, Rhi, ensure};
use std::thread::ThreadId;

/// A context that the host made, and keeps current on one of its threads.
pub(crate) struct AdoptedContext {
    host_thread: ThreadId,
    context: Mutex<Context>,
    /// Objects that were dropped on other threads, and wait for the next call on the host's.
    awaiting_destruction: Mutex<Vec<Object<Gl>>>,
}

// SAFETY: OpenGL is called only on the host's thread. Elsewhere the context is plain data, with no
// window system and no debug callback to drop.
unsafe impl Send for AdoptedContext {}
// SAFETY: each method checks the thread before it touches the context.
unsafe impl Sync for AdoptedContext {}

/// Opens the context that is current on this thread.
///
/// # Safety
/// `loader` has to find that context's functions, and the context has to be current during every
/// call on this thread.
pub unsafe fn adopt(loader: Loader<'_>, settings: &Settings) -> Result<Rhi> {
    // SAFETY: the caller vouches for the loader, and keeps the context current.
    let gl = unsafe { Functions::load(loader, settings) }?;
    gl.discard_host_errors();
    let (context, info) = Context::new(gl, 0, settings, None)?;
    let adopted = Box::new(AdoptedContext {
        host_thread: std::thread::current().id(),
        context: Mutex::new(context),
        awaiting_destruction: Mutex::default(),
    });
    Ok(Gl::open(ContextOwner::Host(adopted), info, settings))
}

impl AdoptedContext {
    fn is_on_host_thread(&self) -> bool {
        std::thread::current().id() == self.host_thread
    }

    /// Runs `work`, and then restores the host's values of the state that it `changes`.
    pub fn run<T>(
        &self,
        changes: Changes,
        work: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<T> {
        ensure!(
            self.is_on_host_thread(),
            WrongThread,
            "an adopted OpenGL context works only on the thread that adopted it"
        );
        let context = &mut *self.context.lock();
        context.gl.discard_host_errors();
        let dropped = std::mem::take(&mut *self.awaiting_destruction.lock());
        for object in dropped {
            context.destroy(object);
        }

        let host_state = HostState::save(context, changes);
        context.needs_reset = true;
        let result = work(context);
        host_state.restore(&context.gl);
        result
    }

    /// Destroys an object now, or as soon as the host's thread calls again.
    pub fn destroy(&self, object: Object<Gl>) {
        if self.is_on_host_thread() {
            self.context.lock().destroy(object);
        } else {
            self.awaiting_destruction.lock().push(object);
        }
    }
}

impl Drop for AdoptedContext {
    fn drop(&mut self) {
        let released = self.run(Changes::Nothing, |context| {
            context.release();
            Ok(())
        });
        if released.is_err() {
            log::warn!(
                "an adopted OpenGL device was dropped on another thread; its objects last as long as the context"
            );
        }
    }
}
