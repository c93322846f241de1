//! A current context, with the few objects that the backend keeps for itself.

use crate::barrier::MemoryBarriers;
use crate::draw::PointLimits;
use crate::extensions::Extension;
use crate::external::Imports;
use crate::framebuffer::Framebuffers;
use crate::functions::Functions;
use crate::program::Programs;
use crate::queue::Fences;
use crate::slots::UnitCounts;
use crate::state::FixedState;
use crate::surface::WindowSystem;
use crate::{capabilities, formats};
use glow::HasContext;
use rhi_core::backend::{Capabilities, Settings, Supported};
use rhi_core::{Error, Result, TextureFormat, bail, error};
use std::collections::HashMap;
use std::num::NonZeroU32;

/// The longest label, in bytes, that every driver takes.
const MAX_LABEL_LENGTH: usize = 255;

/// An OpenGL context that is current, and all that the backend knows about its state.
pub(crate) struct Context {
    pub gl: Functions,
    pub framebuffers: Framebuffers,
    pub imports: Imports,
    /// The one vertex array, which every draw uses.
    pub vertex_array: glow::VertexArray,
    /// A bit for each attribute that is enabled in the vertex array.
    pub enabled_attributes: u32,
    /// The sampler for texel fetches, which a sampler that filters could spoil.
    pub nearest_sampler: glow::Sampler,
    /// The sampler that filters the base level, for making the next one.
    pub linear_sampler: glow::Sampler,
    /// A staging buffer for texels that the CPU has to convert.
    pub staging_buffer: glow::Buffer,
    /// The programs of the backend's own draws, by the source of their fragment shader.
    pub covering_programs: HashMap<String, glow::Program>,
    /// The most units of each kind that any pipeline uses.
    pub units_used: UnitCounts,
    pub programs: Programs,
    pub barriers: MemoryBarriers,
    pub fences: Fences,
    /// How often the GPU's clock has been seen to jump.
    pub clock_jumps: u64,
    /// Whether the state may be other than [`Context::reset_state`] leaves it, apart from what
    /// every use sets anyway.
    pub needs_reset: bool,
    pub fixed_state: FixedState,
    pub point_limits: PointLimits,
    /// The window system, which an adopted context does not have.
    pub window_system: Option<Box<dyn WindowSystem>>,
}

/// What a new context tells the core about itself.
pub(crate) struct DeviceInfo {
    pub capabilities: Capabilities,
    /// The support for each format, in the order of [`TextureFormat::ALL`].
    pub formats: Vec<Supported>,
}

/// The error for a `glGen…` or `glCreate…` call that gave no name.
pub(crate) fn creation_failed(cause: String) -> Error {
    error!(Driver, "OpenGL could not name an object: {cause}")
}

impl Context {
    /// Makes the backend's own objects. It changes no state, so a host's needs no saving.
    pub fn new(
        gl: Functions,
        adapter_index: usize,
        settings: &Settings,
        window_system: Option<Box<dyn WindowSystem>>,
    ) -> Result<(Self, DeviceInfo)> {
        let is_adopted = window_system.is_none();
        let capabilities = capabilities::capabilities(&gl, adapter_index, is_adopted);
        let formats = TextureFormat::ALL
            .iter()
            .map(|&format| formats::support(&gl, format))
            .collect();
        let context = Self {
            nearest_sampler: create_sampler(&gl, glow::NEAREST_MIPMAP_NEAREST, glow::NEAREST)?,
            linear_sampler: create_sampler(&gl, glow::LINEAR, glow::LINEAR)?,
            framebuffers: Framebuffers::new(&gl)?,
            // SAFETY: a baseline call with no arguments.
            vertex_array: unsafe { gl.create_vertex_array() }.map_err(creation_failed)?,
            enabled_attributes: 0,
            imports: Imports::default(),
            // SAFETY: a baseline call with no arguments.
            staging_buffer: unsafe { gl.create_buffer() }.map_err(creation_failed)?,
            covering_programs: HashMap::new(),
            // Transfers use the first texture unit.
            units_used: UnitCounts {
                textures: 1,
                ..UnitCounts::default()
            },
            programs: Programs::new(&capabilities, settings),
            barriers: MemoryBarriers::new(gl.workarounds),
            fences: Fences::default(),
            clock_jumps: 0,
            needs_reset: true,
            fixed_state: FixedState::new(&gl),
            point_limits: PointLimits::new(&gl),
            window_system,
            gl,
        };
        context.check_errors("start")?;
        Ok((
            context,
            DeviceInfo {
                capabilities,
                formats,
            },
        ))
    }

    /// Destroys the backend's own objects. Dropping does not, since the context may no longer be
    /// current by then.
    pub fn release(&mut self) {
        self.delete_retired_fences();
        while let Some(semaphore) = self.imports.semaphores.pop() {
            self.delete_semaphore(semaphore);
        }
        let gl = &self.gl;
        self.framebuffers.delete(gl);
        // SAFETY: baseline calls, on objects that this context made and will not use again.
        unsafe {
            gl.delete_vertex_array(self.vertex_array);
            gl.delete_sampler(self.nearest_sampler);
            gl.delete_sampler(self.linear_sampler);
            gl.delete_buffer(self.staging_buffer);
            for (_, program) in self.covering_programs.drain() {
                gl.delete_program(program);
            }
        }
    }

    /// Turns OpenGL's error flags into an error, and clears them. `action` completes the words
    /// "OpenGL could not".
    pub fn check_errors(&self, action: &str) -> Result<()> {
        // A lost context explains a lack of memory, and that explains the rest.
        let severity = |&code: &u32| match code {
            glow::CONTEXT_LOST => 2,
            glow::OUT_OF_MEMORY => 1,
            _ => 0,
        };
        match self.gl.take_errors().max_by_key(severity) {
            None => Ok(()),
            Some(glow::CONTEXT_LOST) => {
                bail!(DeviceLost, "the OpenGL context was lost; open a new device")
            }
            Some(glow::OUT_OF_MEMORY) => {
                bail!(OutOfMemory, "OpenGL had too little memory to {action}")
            }
            Some(glow::INVALID_FRAMEBUFFER_OPERATION) => bail!(
                Driver,
                "OpenGL could not {action}: a framebuffer is incomplete"
            ),
            Some(code) => bail!(Driver, "OpenGL could not {action}: error {code:#06x}"),
        }
    }

    /// Names an object in debuggers.
    pub fn set_label(&self, object_type: u32, name: NonZeroU32, label: &str) {
        if !label.is_empty() && self.gl.has(Extension::Debug) {
            let label = Some(truncate_label(label));
            // SAFETY: the context has `Extension::Debug`.
            unsafe { self.gl.object_label(object_type, name.get(), label) };
        }
    }

    /// Opens a group of commands in debuggers.
    pub fn push_debug_group(&self, label: &str) {
        if self.gl.has(Extension::Debug) {
            let source = glow::DEBUG_SOURCE_APPLICATION;
            // SAFETY: the context has `Extension::Debug`.
            unsafe { self.gl.push_debug_group(source, 0, truncate_label(label)) };
        }
    }

    /// Closes the innermost group of commands in debuggers.
    pub fn pop_debug_group(&self) {
        if self.gl.has(Extension::Debug) {
            // SAFETY: the context has `Extension::Debug`.
            unsafe { self.gl.pop_debug_group() };
        }
    }
}

fn truncate_label(label: &str) -> &str {
    &label[..label.floor_char_boundary(MAX_LABEL_LENGTH)]
}

fn create_sampler(gl: &Functions, min_filter: u32, mag_filter: u32) -> Result<glow::Sampler> {
    // SAFETY: baseline calls, on the sampler that the first one makes.
    unsafe {
        let sampler = gl.create_sampler().map_err(creation_failed)?;
        gl.sampler_parameter_i32(sampler, glow::TEXTURE_MIN_FILTER, min_filter as i32);
        gl.sampler_parameter_i32(sampler, glow::TEXTURE_MAG_FILTER, mag_filter as i32);
        Ok(sampler)
    }
}
