//! Working in a host's context, on the host's thread.

use crate::context::Context;
use crate::driver::{Gl, Home};
use crate::functions::{Functions, Loader};
use crate::host_state::HostState;
use parking_lot::Mutex;
use rhi_core::backend::{Object, Settings};
use rhi_core::{Result, Rhi, ensure};
use std::thread::ThreadId;

/// How much of the context's state a call may change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Touches {
    Nothing,
    /// What making an object binds.
    Bindings,
    Everything,
}

pub(crate) struct Adopted {
    thread: ThreadId,
    context: Mutex<Context>,
    /// Objects that were dropped on other threads.
    dropped: Mutex<Vec<Object<Gl>>>,
}

// SAFETY: OpenGL is called only on the host's thread. Elsewhere the context is plain data, with no windows and no
// debug callback to drop.
unsafe impl Send for Adopted {}
// SAFETY: as above.
unsafe impl Sync for Adopted {}

/// Opens the context that is current on this thread.
///
/// # Safety
/// `loader` has to find that context's functions, and the context has to be current during every call on this thread.
pub unsafe fn adopt(loader: Loader<'_>, settings: &Settings) -> Result<Rhi> {
    // SAFETY: the caller's promise.
    let gl = unsafe { Functions::load(loader, settings) }?;
    gl.forget_errors();
    let (context, description) = Context::new(gl, 0, settings, None)?;
    let adopted = Adopted {
        thread: std::thread::current().id(),
        context: Mutex::new(context),
        dropped: Mutex::default(),
    };
    Ok(Gl::open(
        Home::Adopted(Box::new(adopted)),
        description,
        settings,
    ))
}

impl Adopted {
    fn is_home(&self) -> bool {
        std::thread::current().id() == self.thread
    }

    pub fn run<T>(
        &self,
        touches: Touches,
        work: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<T> {
        ensure!(
            self.is_home(),
            WrongThread,
            "an adopted OpenGL context works only on the thread that adopted it"
        );
        let context = &mut *self.context.lock();
        context.gl.forget_errors();
        let dropped = std::mem::take(&mut *self.dropped.lock());
        dropped
            .into_iter()
            .for_each(|object| context.destroy(object));
        let state = HostState::save(context, touches);
        context.is_disturbed = true;
        let result = work(context);
        state.restore(context);
        result
    }

    pub fn destroy(&self, object: Object<Gl>) {
        match self.is_home() {
            true => self.context.lock().destroy(object),
            false => self.dropped.lock().push(object),
        }
    }
}

impl Drop for Adopted {
    fn drop(&mut self) {
        let released = self.run(Touches::Nothing, |context| {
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
