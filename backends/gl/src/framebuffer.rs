//! Attaching images to the backend's framebuffers, and blits.

use crate::context::Context;
use crate::resource::{Image, View};
use glow::HasContext;
use rhi_core::TextureFormat;
use smallvec::{SmallVec, smallvec};

/// One layer of one level of an image.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub image: Image,
    pub level: u32,
    pub layer: u32,
}

impl Place {
    pub fn first(image: Image) -> Self {
        Self {
            image,
            level: 0,
            layer: 0,
        }
    }

    /// Layer `n` of a view.
    pub fn of(view: &View, n: u32) -> Self {
        Self {
            image: view.image,
            level: view.level,
            layer: view.layer + n,
        }
    }
}

/// The source or destination of a blit.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    Image(Place),
    /// The host's framebuffer, or the window's.
    Framebuffer(Option<glow::Framebuffer>),
}

pub(crate) struct Blit {
    pub sides: [Side; 2],
    /// Two opposite corners on each side.
    pub corners: [[u32; 4]; 2],
    pub filter: u32,
}

impl Blit {
    pub fn whole(from: Side, to: Side, [width, height]: [u32; 2]) -> Self {
        Self {
            sides: [from, to],
            corners: [[0, 0, width, height]; 2],
            filter: glow::NEAREST,
        }
    }

    pub fn flipped(mut self, is_flipped: bool) -> Self {
        if is_flipped {
            self.corners[1].swap(1, 3);
        }
        self
    }
}

/// Where a format is attached, if it is the only attachment, and the bits that blit it.
pub(crate) fn attachment_of(format: TextureFormat) -> (u32, u32) {
    match (format.has_depth(), format.has_stencil()) {
        (true, true) => (
            glow::DEPTH_STENCIL_ATTACHMENT,
            glow::DEPTH_BUFFER_BIT | glow::STENCIL_BUFFER_BIT,
        ),
        (true, false) => (glow::DEPTH_ATTACHMENT, glow::DEPTH_BUFFER_BIT),
        _ => (glow::COLOR_ATTACHMENT0, glow::COLOR_BUFFER_BIT),
    }
}

impl Context {
    pub fn bind_framebuffer_for(&self, framebuffer: u32, image: Image) {
        let pair = self.framebuffers[usize::from(image.target == glow::RENDERBUFFER)];
        // SAFETY: the contract.
        unsafe {
            self.gl.bind_framebuffer(
                framebuffer,
                Some(pair[usize::from(framebuffer == glow::READ_FRAMEBUFFER)]),
            )
        };
    }

    pub fn attach(
        &self,
        framebuffer: u32,
        attachment: u32,
        Place {
            image,
            level,
            layer,
        }: Place,
    ) {
        let (gl, texture, level) = (&self.gl, Some(image.texture()), level as i32);
        // SAFETY: the contract.
        unsafe {
            match image.target {
                glow::RENDERBUFFER => gl.framebuffer_renderbuffer(
                    framebuffer,
                    attachment,
                    image.target,
                    Some(glow::NativeRenderbuffer(image.name)),
                ),
                glow::TEXTURE_1D => gl.framebuffer_texture(framebuffer, attachment, texture, level),
                glow::TEXTURE_2D | glow::TEXTURE_2D_MULTISAMPLE => {
                    gl.framebuffer_texture_2d(framebuffer, attachment, image.target, texture, level)
                }
                glow::TEXTURE_CUBE_MAP => gl.framebuffer_texture_2d(
                    framebuffer,
                    attachment,
                    glow::TEXTURE_CUBE_MAP_POSITIVE_X + layer,
                    texture,
                    level,
                ),
                _ => gl.framebuffer_texture_layer(
                    framebuffer,
                    attachment,
                    texture,
                    level,
                    layer as i32,
                ),
            }
        }
    }

    /// An attachment would keep its texture alive, and limit the next pass to its size.
    pub fn detach(&self, framebuffer: u32, attachment: u32) {
        // SAFETY: the contract.
        unsafe {
            self.gl
                .framebuffer_renderbuffer(framebuffer, attachment, glow::RENDERBUFFER, None)
        };
    }

    /// Binds `side` as the read or draw framebuffer while `work` runs.
    pub fn with_side<T>(&self, framebuffer: u32, side: Side, work: impl FnOnce() -> T) -> T {
        let (gl, is_read) = (&self.gl, framebuffer == glow::READ_FRAMEBUFFER);
        // SAFETY: the contract.
        unsafe {
            let place = match side {
                Side::Image(place) => place,
                Side::Framebuffer(name) => {
                    gl.bind_framebuffer(framebuffer, name);
                    return if name.is_some() {
                        self.with_first_color(is_read, work)
                    } else {
                        work()
                    };
                }
            };
            let (attachment, bits) = attachment_of(place.image.format);
            let color = if bits == glow::COLOR_BUFFER_BIT {
                attachment
            } else {
                glow::NONE
            };
            self.bind_framebuffer_for(framebuffer, place.image);
            self.attach(framebuffer, attachment, place);
            if is_read {
                gl.read_buffer(color)
            } else {
                gl.draw_buffers(&[color])
            }
            let result = work();
            self.detach(framebuffer, attachment);
            result
        }
    }

    /// Makes the host's framebuffer read, or draw to, its first attachment alone while `work` runs.
    fn with_first_color<T>(&self, is_read: bool, work: impl FnOnce() -> T) -> T {
        let gl = &self.gl;
        let chosen: SmallVec<[u32; 8]> = match is_read {
            true => smallvec![gl.number(glow::READ_BUFFER)],
            false => (0..gl.number(glow::MAX_DRAW_BUFFERS))
                .map(|n| gl.number(glow::DRAW_BUFFER0 + n))
                .collect(),
        };
        // SAFETY: the contract.
        let choose = |colors: &[u32]| unsafe {
            if is_read {
                gl.read_buffer(colors[0])
            } else {
                gl.draw_buffers(colors)
            }
        };
        choose(&[glow::COLOR_ATTACHMENT0]);
        let result = work();
        choose(&chosen);
        result
    }

    pub fn blit(&self, blit: &Blit) {
        let ([from, to], [[x0, y0, x1, y1], [x2, y2, x3, y3]]) =
            (blit.sides, blit.corners.map(|side| side.map(|n| n as i32)));
        let bits = match (from, to) {
            (Side::Image(place), _) | (_, Side::Image(place)) => {
                attachment_of(place.image.format).1
            }
            _ => glow::COLOR_BUFFER_BIT,
        };
        // SAFETY: the contract.
        let copy = || unsafe {
            self.gl
                .blit_framebuffer(x0, y0, x1, y1, x2, y2, x3, y3, bits, blit.filter)
        };
        self.unbind_pipeline();
        self.with_side(glow::READ_FRAMEBUFFER, from, || {
            self.with_side(glow::DRAW_FRAMEBUFFER, to, copy)
        });
    }

    /// Desktop OpenGL converts sRGB only when told to, and copies are exact without that. ES always converts.
    pub fn convert_srgb(&self, on: bool) {
        if !self.gl.is_es {
            self.gl.switch(glow::FRAMEBUFFER_SRGB, on);
        }
    }
}
