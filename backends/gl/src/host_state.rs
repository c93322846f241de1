//! Saves the state of a host's context that the backend changes, and puts it back.
//!
//! Each piece of state is read, and a closure that sets it again is pushed on a stack. Restoring
//! runs the closures from last to first. So where one call overwrites what another has set, the
//! broader one is saved later, and thereby restored earlier.

mod bindings;
mod fixed_function;

use crate::context::Context;
use crate::functions::Functions;
use glow::HasContext;

/// How much of the context's state a call may change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Changes {
    Nothing,
    /// Only what making an object binds, which includes the first texture unit.
    Bindings,
    Everything,
}

type Restore = Box<dyn FnOnce(&Functions)>;

/// The host's state, as the calls that bring it back.
#[derive(Default)]
pub(crate) struct HostState {
    stack: Vec<Restore>,
}

impl HostState {
    pub fn save(context: &Context, changes: Changes) -> Self {
        let mut state = Self::default();
        match changes {
            Changes::Nothing => {}
            Changes::Bindings => state.save_bindings(&context.gl, 1),
            Changes::Everything => {
                state.save_bindings(&context.gl, context.units_used.textures);
                state.save_indexed_bindings(&context.gl, context.units_used);
                state.save_fixed_function(context);
            }
        }
        state
    }

    pub fn restore(self, gl: &Functions) {
        for restore in self.stack.into_iter().rev() {
            restore(gl);
        }
    }

    fn on_restore(&mut self, restore: impl FnOnce(&Functions) + 'static) {
        self.stack.push(Box::new(restore));
    }
}

/// Reads state of up to four integers. With an `index`, it reads that element of an array of state.
fn read_integers(gl: &Functions, name: u32, index: Option<u32>) -> [i32; 4] {
    let mut values = [0; 4];
    // SAFETY: baseline calls, and nothing that is saved has more than four values.
    unsafe {
        match index {
            Some(index) => gl.get_integer_indexed(name, index, values.as_mut_ptr()),
            None => gl.get_parameter_i32_slice(name, &mut values),
        }
    }
    values
}

/// Reads the first value of what [`read_integers`] reads.
fn read_integer(gl: &Functions, name: u32, index: Option<u32>) -> i32 {
    read_integers(gl, name, index)[0]
}
