//! A current context, with the few objects that the backend keeps for itself.

use crate::barrier::MemoryBarriers;
use crate::bindings::Units;
use crate::functions::{Functions, Part};
use crate::program::Programs;
use crate::queue::Fences;
use crate::surface::Windows;
use glow::HasContext;
use rhi_core::backend::{Capabilities, Settings, Supported};
use rhi_core::{Error, Result, TextureFormat, bail, error};
use std::collections::HashMap;

pub(crate) struct Context {
    pub gl: Functions,
    /// Images are attached to these for each use, and detached after. There is a pair to draw and to read textures,
    /// and another for renderbuffers, which NVIDIA finds incomplete where a mip level has been attached.
    pub framebuffers: [[glow::Framebuffer; 2]; 2],
    pub vertex_array: glow::VertexArray,
    /// A bit for each attribute that is on in that array.
    pub attributes: u32,
    /// Serves fetches, which a sampler that filters could spoil.
    pub nearest_sampler: glow::Sampler,
    /// Holds bytes on their way between the host and a buffer.
    pub scratch: glow::Buffer,
    /// The programs that read textures back, by their source.
    pub readers: HashMap<String, glow::Program>,
    /// The most units of each kind that any pipeline uses.
    pub units: Units,
    pub programs: Programs,
    pub barriers: MemoryBarriers,
    pub fences: Fences,
    /// Whether the state is other than [`Context::reset_state`] leaves it, apart from what every use sets anyway.
    pub is_disturbed: bool,
    pub is_compatibility_profile: bool,
    /// llvmpipe asks only the oldest unfinished pass that uses a texture whether it writes that, so a read can
    /// overtake a later pass that does.
    pub forgets_writes: bool,
    /// `None` in an adopted context.
    pub windows: Option<Box<dyn Windows>>,
}

/// What a context tells the core.
pub(crate) struct Description {
    pub capabilities: Capabilities,
    pub formats: Vec<Supported>,
}

pub(crate) fn no_name(cause: String) -> Error {
    error!(Driver, "OpenGL could not name an object: {cause}")
}

impl Context {
    /// Changes no state.
    pub fn new(
        gl: Functions,
        index: usize,
        settings: &Settings,
        windows: Option<Box<dyn Windows>>,
    ) -> Result<(Self, Description)> {
        let capabilities = crate::capabilities::capabilities(&gl, index, windows.is_none());
        let formats = TextureFormat::ALL
            .iter()
            .map(|&format| crate::formats::support(&gl, format))
            .collect();
        // SAFETY: the contract.
        let context = unsafe {
            let framebuffer = || gl.create_framebuffer().map_err(no_name);
            let nearest_sampler = gl.create_sampler().map_err(no_name)?;
            gl.sampler_parameter_i32(
                nearest_sampler,
                glow::TEXTURE_MIN_FILTER,
                glow::NEAREST_MIPMAP_NEAREST as i32,
            );
            gl.sampler_parameter_i32(
                nearest_sampler,
                glow::TEXTURE_MAG_FILTER,
                glow::NEAREST as i32,
            );
            Self {
                framebuffers: [
                    [framebuffer()?, framebuffer()?],
                    [framebuffer()?, framebuffer()?],
                ],
                vertex_array: gl.create_vertex_array().map_err(no_name)?,
                attributes: 0,
                nearest_sampler,
                scratch: gl.create_buffer().map_err(no_name)?,
                readers: HashMap::new(),
                units: Units {
                    textures: 1,
                    ..Units::default()
                },
                programs: Programs::new(&capabilities, settings),
                barriers: MemoryBarriers::default(),
                fences: Fences::default(),
                is_disturbed: true,
                is_compatibility_profile: !gl.is_es
                    && gl.number(glow::CONTEXT_PROFILE_MASK) & glow::CONTEXT_CORE_PROFILE_BIT == 0,
                forgets_writes: capabilities.adapter.name.contains("llvmpipe"),
                windows,
                gl,
            }
        };
        context.check("start")?;
        Ok((
            context,
            Description {
                capabilities,
                formats,
            },
        ))
    }

    /// Destroys the backend's own objects. Dropping does not, since the context may no longer be current by then.
    pub fn release(&mut self) {
        self.delete_spent_fences();
        let gl = &self.gl;
        // SAFETY: the contract.
        unsafe {
            self.framebuffers
                .as_flattened()
                .iter()
                .for_each(|&framebuffer| gl.delete_framebuffer(framebuffer));
            gl.delete_vertex_array(self.vertex_array);
            gl.delete_sampler(self.nearest_sampler);
            gl.delete_buffer(self.scratch);
            self.readers
                .drain()
                .for_each(|(_, program)| gl.delete_program(program));
        }
    }

    /// Turns OpenGL's error flags into an error, and clears them.
    pub fn check(&self, doing: &str) -> Result<()> {
        // A loss explains a lack of memory, and that explains the rest.
        match self
            .gl
            .take_errors()
            .max_by_key(|&code| (code == glow::CONTEXT_LOST, code == glow::OUT_OF_MEMORY))
        {
            None => Ok(()),
            Some(glow::CONTEXT_LOST) => {
                bail!(DeviceLost, "the OpenGL context was lost; open a new device")
            }
            Some(glow::OUT_OF_MEMORY) => {
                bail!(OutOfMemory, "OpenGL had too little memory to {doing}")
            }
            Some(glow::INVALID_FRAMEBUFFER_OPERATION) => {
                bail!(
                    Driver,
                    "OpenGL could not {doing}: a framebuffer is incomplete"
                )
            }
            Some(code) => bail!(Driver, "OpenGL could not {doing}: error {code:#06x}"),
        }
    }

    /// Names an object in debuggers.
    pub fn label(&self, kind: u32, name: std::num::NonZeroU32, label: &str) {
        if !label.is_empty() && self.gl.has(Part::Debug) {
            // SAFETY: the contract.
            unsafe { self.gl.object_label(kind, name.get(), Some(short(label))) };
        }
    }
}

/// As much of a label as every driver takes.
pub(crate) fn short(label: &str) -> &str {
    &label[..label.floor_char_boundary(255)]
}
