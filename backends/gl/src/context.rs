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
        let formats = TextureFormat::ALL.iter().map(|&format| crate::formats::support(&gl, format)).collect();
        // SAFETY: the contract.
        let context = unsafe {
            let framebuffer = || gl.create_framebuffer().map_err(no_name);
            let nearest_sampler = gl.create_sampler().map_err(no_name)?;
            gl.sampler_parameter_i32(nearest_sampler, glow::TEXTURE_MIN_FILTER, glow::NEAREST_MIPMAP_NEAREST as i32);
            gl.sampler_parameter_i32(nearest_sampler, glow::TEXTURE_MAG_FILTER, glow::NEAREST as i32);
            Self {
                framebuffers: [[framebuffer()?, framebuffer()?], [framebuffer()?, framebuffer()?]],
                vertex_array: gl.create_vertex_array().map_err(no_name)?,
                attributes: 0,
                nearest_sampler,
                scratch: gl.create_buffer().map_err(no_name)?,
                readers: HashMap::new(),
                units: Units { textures: 1, ..Units::default() },
                programs: Programs::new(&capabilities, settings),
                barriers: MemoryBarriers::default(),
                fences: Fences::default(),
                is_disturbed: true,
                is_compatibility_profile: !gl.is_es
                    && gl.number(glow::CONTEXT_PROFILE_MASK) & glow::CONTEXT_CORE_PROFILE_BIT == 0,
                windows,
                gl,
            }
        };
        context.check("start")?;
        Ok((context, Description { capabilities, formats }))
    }

    /// Destroys the backend's own objects. Dropping does not, since the context may no longer be current by then.
    pub fn release(&mut self) {
        let gl = &self.gl;
        // SAFETY: the contract.
        unsafe {
            self.framebuffers.as_flattened().iter().for_each(|&framebuffer| gl.delete_framebuffer(framebuffer));
            gl.delete_vertex_array(self.vertex_array);
            gl.delete_sampler(self.nearest_sampler);
            gl.delete_buffer(self.scratch);
            self.readers.drain().for_each(|(_, program)| gl.delete_program(program));
        }
    }

    /// Turns OpenGL's error flags into an error, and clears them.
    pub fn check(&self, doing: &str) -> Result<()> {
        // A loss explains a lack of memory, and that explains the rest.
        match self.gl.take_errors().max_by_key(|&code| (code == glow::CONTEXT_LOST, code == glow::OUT_OF_MEMORY)) {
            None => Ok(()),
            Some(glow::CONTEXT_LOST) => bail!(DeviceLost, "the OpenGL context was lost; open a new device"),
            Some(glow::OUT_OF_MEMORY) => bail!(OutOfMemory, "OpenGL had too little memory to {doing}"),
            Some(glow::INVALID_FRAMEBUFFER_OPERATION) => {
                bail!(Driver, "OpenGL could not {doing}: a framebuffer is incomplete")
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

    /// Each switch that no pipeline sets, with the position that the backend relies on.
    pub fn fixed_switches(&self) -> impl Iterator<Item = (u32, bool)> + use<> {
        const ALPHA_TEST: u32 = 0x0BC0;
        const POINT_SMOOTH: u32 = 0x0B10;
        const LINE_STIPPLE: u32 = 0x0B24;
        const POLYGON_STIPPLE: u32 = 0x0B42;
        const POINT_SPRITE: u32 = 0x8861;
        let (gl, desktop, legacy) = (&self.gl, !self.gl.is_es, self.is_compatibility_profile);
        let switches = [
            (true, glow::DITHER, false),
            (true, glow::RASTERIZER_DISCARD, false),
            (true, glow::SAMPLE_ALPHA_TO_COVERAGE, false),
            (true, glow::SAMPLE_COVERAGE, false),
            (gl.at_least(32, 31), glow::SAMPLE_MASK, false),
            (gl.at_least(40, 32), glow::SAMPLE_SHADING, false),
            (desktop, glow::SAMPLE_ALPHA_TO_ONE, false),
            (desktop, glow::COLOR_LOGIC_OP, false),
            (desktop, glow::LINE_SMOOTH, false),
            (desktop, glow::POLYGON_SMOOTH, false),
            (desktop, glow::POLYGON_OFFSET_POINT, false),
            (desktop, glow::PRIMITIVE_RESTART, false),
            (desktop, glow::FRAMEBUFFER_SRGB, false),
            (desktop, glow::MULTISAMPLE, true),
            (desktop, glow::PROGRAM_POINT_SIZE, true),
            (desktop, glow::TEXTURE_CUBE_MAP_SEAMLESS, true),
            (!desktop && gl.has_extension("EXT_sRGB_write_control"), glow::FRAMEBUFFER_SRGB, true),
            (legacy, ALPHA_TEST, false),
            (legacy, POINT_SMOOTH, false),
            (legacy, LINE_STIPPLE, false),
            (legacy, POLYGON_STIPPLE, false),
            (legacy, POINT_SPRITE, true),
        ];
        switches.into_iter().filter_map(|(exists, switch, on)| exists.then_some((switch, on)))
    }

    /// Each parameter of pixel transfers, with the value that the backend relies on.
    pub fn pixel_store(&self) -> impl Iterator<Item = (u32, i32)> + use<> {
        use glow::*;
        let everywhere = [
            PACK_ROW_LENGTH,
            PACK_SKIP_PIXELS,
            PACK_SKIP_ROWS,
            UNPACK_ROW_LENGTH,
            UNPACK_IMAGE_HEIGHT,
            UNPACK_SKIP_PIXELS,
            UNPACK_SKIP_ROWS,
            UNPACK_SKIP_IMAGES,
        ];
        let desktop = [PACK_IMAGE_HEIGHT, PACK_SKIP_IMAGES, PACK_SWAP_BYTES, UNPACK_SWAP_BYTES];
        let zeros = everywhere.into_iter().chain((!self.gl.is_es).then_some(desktop).into_iter().flatten());
        let zeros = zeros.chain(self.gl.is_desktop(42).then_some(UNPACK_COMPRESSED_BLOCK_SIZE));
        zeros.map(|name| (name, 0)).chain([(PACK_ALIGNMENT, 1), (UNPACK_ALIGNMENT, 1)])
    }

    /// Sets all that work relies on and does not set itself, after others have used the context.
    pub fn reset_state(&mut self) {
        if !std::mem::take(&mut self.is_disturbed) {
            return;
        }
        let gl = &self.gl;
        self.fixed_switches().for_each(|(switch, on)| gl.switch(switch, on));
        // SAFETY: the contract.
        unsafe {
            self.pixel_store().for_each(|(name, value)| gl.pixel_store_i32(name, value));
            gl.disable(glow::SCISSOR_TEST);
            gl.bind_vertex_array(Some(self.vertex_array));
            if gl.has(Part::ClipControl) {
                gl.clip_control(glow::LOWER_LEFT, glow::ZERO_TO_ONE);
            }
            if !gl.is_es {
                gl.provoking_vertex(glow::FIRST_VERTEX_CONVENTION);
                gl.point_parameter(glow::POINT_SPRITE_COORD_ORIGIN, glow::UPPER_LEFT as i32);
            }
            for [drawn, read] in self.framebuffers.into_iter().filter(|_| !gl.at_least(41, 30)) {
                // There a framebuffer is incomplete if it would read or draw to a colour that it lacks.
                gl.bind_framebuffer(glow::READ_FRAMEBUFFER, Some(drawn));
                gl.read_buffer(glow::NONE);
                gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, Some(read));
                gl.draw_buffer(glow::NONE);
            }
        }
        self.open_masks();
    }

    /// Comes before each use of a framebuffer. NVIDIA checks the last program against the bound textures even when it
    /// only clears or blits, and loses later stores to a texture that stays bound as storage while it is attached.
    pub fn unbind_pipeline(&self) {
        // SAFETY: the contract.
        unsafe {
            self.gl.use_program(None);
            for unit in 0..self.units.images {
                self.gl.bind_image_texture(unit, None, 0, false, 0, glow::READ_ONLY, glow::R32UI);
            }
        }
    }

    /// Lets clears and blits write everything.
    pub fn open_masks(&self) {
        // SAFETY: the contract.
        unsafe {
            self.gl.color_mask(true, true, true, true);
            self.gl.depth_mask(true);
            self.gl.stencil_mask(u32::MAX);
        }
    }
}

/// As much of a label as every driver takes.
pub(crate) fn short(label: &str) -> &str {
    &label[..label.floor_char_boundary(255)]
}
