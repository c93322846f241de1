//! Attaching images to the backend's framebuffers, and blits.
//!
//! No framebuffer is kept for a render target. Images are attached to the same few for each use,
//! and detached after.

use crate::context::{Context, creation_failed};
use crate::functions::Functions;
use crate::texture::{Image, View};
use glow::HasContext;
use rhi_core::backend::TextureBox;
use rhi_core::{Result, TextureFormat};
use smallvec::SmallVec;

/// The backend's framebuffers. Renderbuffers have a pair of their own, since NVIDIA finds them
/// incomplete in a framebuffer to which a mip level has been attached.
pub(crate) struct Framebuffers {
    for_textures: FramebufferPair,
    for_renderbuffers: FramebufferPair,
}

#[derive(Clone, Copy)]
struct FramebufferPair {
    draw: glow::Framebuffer,
    read: glow::Framebuffer,
}

impl FramebufferPair {
    fn new(gl: &Functions) -> Result<Self> {
        // SAFETY: a baseline call with no arguments.
        let create = || unsafe { gl.create_framebuffer() }.map_err(creation_failed);
        Ok(Self {
            draw: create()?,
            read: create()?,
        })
    }
}

impl Framebuffers {
    pub fn new(gl: &Functions) -> Result<Self> {
        Ok(Self {
            for_textures: FramebufferPair::new(gl)?,
            for_renderbuffers: FramebufferPair::new(gl)?,
        })
    }

    pub fn delete(&self, gl: &Functions) {
        for pair in [self.for_textures, self.for_renderbuffers] {
            // SAFETY: baseline calls, on framebuffers that are not used again.
            unsafe {
                gl.delete_framebuffer(pair.draw);
                gl.delete_framebuffer(pair.read);
            }
        }
    }

    /// Replaces the draw framebuffer to which images like this one are attached.
    pub fn renew_for_drawing(&mut self, gl: &Functions, image: Image) -> Result<()> {
        let pair = if image.is_renderbuffer() {
            &mut self.for_renderbuffers
        } else {
            &mut self.for_textures
        };
        // SAFETY: a baseline call with no arguments.
        let new = unsafe { gl.create_framebuffer() }.map_err(creation_failed)?;
        let old = std::mem::replace(&mut pair.draw, new);
        // SAFETY: a baseline call, on a framebuffer that is not used again.
        unsafe { gl.delete_framebuffer(old) };
        self.deselect_unused_colors(gl);
        Ok(())
    }

    /// Makes the draw framebuffers read no colour, and the read framebuffers draw to none. Before
    /// OpenGL 4.1, a framebuffer is incomplete if it would read or draw to a colour that it lacks.
    pub fn deselect_unused_colors(&self, gl: &Functions) {
        if gl.at_least(41, 30) {
            return;
        }
        for pair in [self.for_textures, self.for_renderbuffers] {
            // SAFETY: only desktop OpenGL gets here, and 3.3 has these functions.
            unsafe {
                gl.bind_framebuffer(glow::READ_FRAMEBUFFER, Some(pair.draw));
                gl.read_buffer(glow::NONE);
                gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, Some(pair.read));
                gl.draw_buffer(glow::NONE);
            }
        }
    }
}

/// One layer of one mip level of an image, which is what a framebuffer can attach.
#[derive(Clone, Copy)]
pub(crate) struct ImageLayer {
    pub image: Image,
    pub level: u32,
    pub layer: u32,
}

impl ImageLayer {
    /// The first layer of the largest level.
    pub fn first(image: Image) -> Self {
        Self {
            image,
            level: 0,
            layer: 0,
        }
    }

    /// A layer of a view, counted from the view's first.
    pub fn of_view(view: &View, layer: u32) -> Self {
        Self {
            image: view.image,
            level: view.level,
            layer: view.first_layer + layer,
        }
    }

    /// A layer of a box, counted from the box's first.
    pub fn of_box(image: Image, area: &TextureBox, layer: u32) -> Self {
        let [_, _, first_layer] = area.origin;
        Self {
            image,
            level: area.level,
            layer: first_layer + layer,
        }
    }
}

/// Something whose pixels can be read or drawn through a framebuffer.
#[derive(Clone, Copy)]
pub(crate) enum PixelStorage {
    Image(ImageLayer),
    /// One of the host's framebuffers, or with `None` the window's.
    Framebuffer(Option<glow::Framebuffer>),
}

/// The source or destination of a blit: the rectangle between two opposite corners.
pub(crate) struct BlitRegion {
    storage: PixelStorage,
    x0: i32,
    y0: i32,
    x1: i32,
    y1: i32,
}

impl BlitRegion {
    pub fn whole(storage: PixelStorage, [width, height]: [u32; 2]) -> Self {
        Self {
            storage,
            x0: 0,
            y0: 0,
            x1: width as i32,
            y1: height as i32,
        }
    }

    /// A layer of a box, counted from the box's first.
    pub fn of_box(image: Image, area: &TextureBox, layer: u32) -> Self {
        let [x, y, _] = area.origin.map(|n| n as i32);
        let [width, height, _] = area.size.map(|n| n as i32);
        Self {
            storage: PixelStorage::Image(ImageLayer::of_box(image, area, layer)),
            x0: x,
            y0: y,
            x1: x + width,
            y1: y + height,
        }
    }
}

/// A copy between framebuffers, which may scale, flip or resolve.
pub(crate) struct Blit {
    pub from: BlitRegion,
    pub to: BlitRegion,
    pub filter: u32,
}

impl Blit {
    /// A copy of everything, between two of the same size.
    pub fn whole(from: PixelStorage, to: PixelStorage, size: [u32; 2]) -> Self {
        Self {
            from: BlitRegion::whole(from, size),
            to: BlitRegion::whole(to, size),
            filter: glow::NEAREST,
        }
    }

    /// Makes the copy turn the picture upside down, if `is_flipped`.
    pub fn flipped(mut self, is_flipped: bool) -> Self {
        if is_flipped {
            std::mem::swap(&mut self.to.y0, &mut self.to.y1);
        }
        self
    }

    /// The bits that select what is copied: all that the format has.
    fn buffer_bits(&self) -> u32 {
        let format = match (self.from.storage, self.to.storage) {
            (PixelStorage::Image(layer), _) | (_, PixelStorage::Image(layer)) => layer.image.format,
            _ => return glow::COLOR_BUFFER_BIT,
        };
        match attachment_point(format) {
            glow::DEPTH_STENCIL_ATTACHMENT => glow::DEPTH_BUFFER_BIT | glow::STENCIL_BUFFER_BIT,
            glow::DEPTH_ATTACHMENT => glow::DEPTH_BUFFER_BIT,
            _ => glow::COLOR_BUFFER_BIT,
        }
    }
}

/// Where an image of this format is attached, if it is the only attachment.
pub(crate) fn attachment_point(format: TextureFormat) -> u32 {
    if !format.has_depth() {
        glow::COLOR_ATTACHMENT0
    } else if format.has_stencil() {
        glow::DEPTH_STENCIL_ATTACHMENT
    } else {
        glow::DEPTH_ATTACHMENT
    }
}

/// In these methods, `target` is either `READ_FRAMEBUFFER` or `DRAW_FRAMEBUFFER`.
impl Context {
    /// Binds the framebuffer to which images like this one are attached.
    pub fn bind_framebuffer_for(&self, target: u32, image: Image) {
        let pair = if image.is_renderbuffer() {
            self.framebuffers.for_renderbuffers
        } else {
            self.framebuffers.for_textures
        };
        let framebuffer = if target == glow::READ_FRAMEBUFFER {
            pair.read
        } else {
            pair.draw
        };
        // SAFETY: a baseline call, on one of the context's own framebuffers.
        unsafe { self.gl.bind_framebuffer(target, Some(framebuffer)) };
    }

    /// Binds a framebuffer that is drawn to at this size while nothing is attached.
    pub fn bind_empty_framebuffer(&self, [width, height]: [u32; 2]) {
        let target = glow::DRAW_FRAMEBUFFER;
        // SAFETY: the core has such passes only with storage, whose versions have these functions.
        unsafe {
            self.gl
                .bind_framebuffer(target, Some(self.framebuffers.for_textures.draw));
            self.gl
                .framebuffer_parameter(target, glow::FRAMEBUFFER_DEFAULT_WIDTH, width as i32);
            self.gl
                .framebuffer_parameter(target, glow::FRAMEBUFFER_DEFAULT_HEIGHT, height as i32);
        }
    }

    /// Attaches the whole level that a layer is in to the bound draw framebuffer.
    pub fn attach_all_layers(&self, point: u32, first: ImageLayer) {
        let texture = Some(first.image.texture());
        // SAFETY: the core has layered passes only with geometry shaders, whose versions have this function.
        unsafe {
            self.gl
                .framebuffer_texture(glow::DRAW_FRAMEBUFFER, point, texture, first.level as i32)
        };
    }

    /// Attaches an image to the bound framebuffer.
    pub fn attach(&self, target: u32, point: u32, attached: ImageLayer) {
        let gl = &self.gl;
        let image = attached.image;
        let texture = Some(image.texture());
        let level = attached.level as i32;
        // SAFETY: baseline calls, except `glFramebufferTexture`. That is used for 1D targets, which
        // only desktop OpenGL gets, and 3.3 has it.
        unsafe {
            match image.target {
                glow::RENDERBUFFER => {
                    let renderbuffer = Some(glow::NativeRenderbuffer(image.name));
                    gl.framebuffer_renderbuffer(target, point, image.target, renderbuffer);
                }
                glow::TEXTURE_1D => gl.framebuffer_texture(target, point, texture, level),
                glow::TEXTURE_2D | glow::TEXTURE_2D_MULTISAMPLE => {
                    gl.framebuffer_texture_2d(target, point, image.target, texture, level)
                }
                glow::TEXTURE_CUBE_MAP => {
                    let face = glow::TEXTURE_CUBE_MAP_POSITIVE_X + attached.layer;
                    gl.framebuffer_texture_2d(target, point, face, texture, level);
                }
                _ => {
                    let layer = attached.layer as i32;
                    gl.framebuffer_texture_layer(target, point, texture, level, layer);
                }
            }
        }
    }

    /// Detaches an image from the bound framebuffer. Left there, it would be kept alive, and would
    /// limit the next pass to its size.
    pub fn detach(&self, target: u32, point: u32) {
        // SAFETY: a baseline call, which touches no memory.
        unsafe {
            self.gl
                .framebuffer_renderbuffer(target, point, glow::RENDERBUFFER, None)
        };
    }

    /// Makes `storage` what is read, or drawn to, while `work` runs.
    pub fn with_bound<T>(&self, target: u32, storage: PixelStorage, work: impl FnOnce() -> T) -> T {
        match storage {
            PixelStorage::Image(layer) => self.with_attached(target, layer, work),
            PixelStorage::Framebuffer(framebuffer) => {
                // SAFETY: a baseline call, and the host keeps a framebuffer that it has lent.
                unsafe { self.gl.bind_framebuffer(target, framebuffer) };
                if framebuffer.is_some() {
                    self.with_first_color(target, work)
                } else {
                    work()
                }
            }
        }
    }

    fn with_attached<T>(&self, target: u32, layer: ImageLayer, work: impl FnOnce() -> T) -> T {
        let format = layer.image.format;
        let point = attachment_point(format);
        let color = if format.has_depth() {
            glow::NONE
        } else {
            point
        };
        self.bind_framebuffer_for(target, layer.image);
        self.attach(target, point, layer);
        self.select_colors(target, &[color]);
        let result = work();
        self.detach(target, point);
        result
    }

    /// Makes the host's framebuffer read, or draw to, its first attachment alone while `work` runs.
    fn with_first_color<T>(&self, target: u32, work: impl FnOnce() -> T) -> T {
        let hosts_selection = self.selected_colors(target);
        self.select_colors(target, &[glow::COLOR_ATTACHMENT0]);
        let result = work();
        self.select_colors(target, &hosts_selection);
        result
    }

    /// Lists the attachments that the bound framebuffer draws to, or the one that it reads.
    fn selected_colors(&self, target: u32) -> SmallVec<[u32; 8]> {
        let gl = &self.gl;
        if target == glow::READ_FRAMEBUFFER {
            return SmallVec::from_slice(&[gl.integer(glow::READ_BUFFER)]);
        }
        (0..gl.limit(glow::MAX_DRAW_BUFFERS))
            .map(|index| gl.integer(glow::DRAW_BUFFER0 + index))
            .collect()
    }

    /// Sets the attachments that the bound framebuffer draws to, or the one that it reads.
    fn select_colors(&self, target: u32, colors: &[u32]) {
        // SAFETY: baseline calls, which read only the slice.
        unsafe {
            if target == glow::READ_FRAMEBUFFER {
                self.gl.read_buffer(colors[0]);
            } else {
                self.gl.draw_buffers(colors);
            }
        }
    }

    pub fn blit(&self, blit: &Blit) {
        let Blit { from, to, filter } = blit;
        let bits = blit.buffer_bits();
        // SAFETY: a baseline call, which touches none of the CPU's memory.
        let copy = || unsafe {
            self.gl.blit_framebuffer(
                from.x0, from.y0, from.x1, from.y1, to.x0, to.y0, to.x1, to.y1, bits, *filter,
            );
        };
        self.unbind_pipeline();
        self.with_bound(glow::READ_FRAMEBUFFER, from.storage, || {
            self.with_bound(glow::DRAW_FRAMEBUFFER, to.storage, copy);
        });
    }

    /// Turns the conversion of sRGB attachments on or off. Desktop OpenGL converts only when told
    /// to, and copies are exact without that. ES always converts.
    pub fn set_srgb_conversion(&self, is_enabled: bool) {
        if !self.gl.is_es {
            self.gl.set_enabled(glow::FRAMEBUFFER_SRGB, is_enabled);
        }
    }
}
