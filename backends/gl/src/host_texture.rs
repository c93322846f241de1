//! The host's textures and framebuffers.
//!
//! A texture whose top is in row 0 is used in place. Anything else has a stand-in, which is filled from it when a
//! frame first uses it, and copied back at the frame's end if it was written.

use crate::context::Context;
use crate::convert;
use crate::framebuffer::{Blit, Place, Side};
use crate::resource::{Image, Texture, name_of};
use glow::HasContext;
use parking_lot::Mutex;
use rhi_core::backend::{Layout, TextureSpec};
use rhi_core::native::{NativeTexture, Origin};
use rhi_core::{Result, TextureKind, bail, ensure};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(crate) enum Host {
    /// Holds the host's values of its [`parameters`](Context::parameters) while a frame has the texture.
    InPlace(Mutex<Vec<(u32, i32)>>),
    StandIn {
        original: Side,
        is_flipped: bool,
        is_written: AtomicBool,
    },
}

impl Context {
    pub fn wrap_texture(&self, spec: &TextureSpec, native: NativeTexture) -> Result<Texture> {
        let target = convert::target(spec.kind, spec.samples, self.gl.is_es);
        let image = |name| {
            name_of(name).map(|name| Image {
                name,
                target,
                format: spec.format,
            })
        };
        let (original, origin) = match native {
            NativeTexture::Gl {
                name,
                origin: Origin::TopLeft,
                ..
            } => {
                let host = (spec.samples == 1).then(|| Host::InPlace(Mutex::default()));
                return Ok(Texture {
                    image: image(name)?,
                    spec: spec.clone(),
                    is_owned: false,
                    host,
                });
            }
            NativeTexture::Gl { name, origin, .. } => {
                (Side::Image(Place::first(image(name)?)), origin)
            }
            NativeTexture::GlFramebuffer { name, origin, .. } => (
                Side::Framebuffer(NonZeroU32::new(name).map(glow::NativeFramebuffer)),
                origin,
            ),
            _ => bail!(WrongDevice, "that is no OpenGL object"),
        };
        ensure!(
            spec.kind == TextureKind::D2
                && spec.levels == 1
                && spec.samples == 1
                && crate::formats::is_renderable(&self.gl, spec.format),
            Unsupported,
            "a framebuffer or a bottom-up texture is wrapped as 2D, with one level, one sample and a format that can be drawn to"
        );
        let host = Host::StandIn {
            original,
            is_flipped: origin != Origin::TopLeft,
            is_written: AtomicBool::new(false),
        };
        Ok(Texture {
            host: Some(host),
            ..self.new_texture(spec)?
        })
    }

    /// Takes a texture from the host or hands it back, if this change of layout means so.
    pub fn change_hands(&self, texture: &Texture, from: Layout, to: Layout) {
        let (enters, leaves) = (
            matches!(from, Layout::HostEntry | Layout::HostExit),
            to == Layout::HostExit,
        );
        match &texture.host {
            None => {}
            Some(Host::InPlace(saved)) => self.swap_parameters(texture, &mut saved.lock(), leaves),
            Some(Host::StandIn {
                original,
                is_flipped,
                is_written,
            }) => {
                let (ours, [width, height, _]) =
                    (Side::Image(Place::first(texture.image)), texture.spec.size);
                let copy = |from, to| {
                    self.blit(&Blit::whole(from, to, [width, height]).flipped(*is_flipped))
                };
                if enters && !leaves {
                    copy(*original, ours);
                }
                if leaves && is_written.swap(false, Relaxed) {
                    copy(ours, *original);
                }
                is_written.fetch_or(
                    matches!(
                        to,
                        Layout::Attachment | Layout::General | Layout::CopyDestination
                    ),
                    Relaxed,
                );
            }
        }
    }

    /// What a texture holds that matters whatever the sampler, with the values that the backend relies on.
    fn parameters(&self, spec: &TextureSpec) -> impl Iterator<Item = (u32, i32)> {
        use glow::*;
        let always = [
            (TEXTURE_BASE_LEVEL, 0),
            (TEXTURE_MAX_LEVEL, spec.levels - 1),
            (TEXTURE_MIN_FILTER, NEAREST),
            (TEXTURE_MAG_FILTER, NEAREST),
            (TEXTURE_SWIZZLE_R, RED),
            (TEXTURE_SWIZZLE_G, GREEN),
            (TEXTURE_SWIZZLE_B, BLUE),
            (TEXTURE_SWIZZLE_A, ALPHA),
        ];
        let aspect = self
            .gl
            .at_least(43, 31)
            .then_some((DEPTH_STENCIL_TEXTURE_MODE, DEPTH_COMPONENT));
        always
            .into_iter()
            .chain(aspect)
            .map(|(name, value)| (name, value as i32))
    }

    fn swap_parameters(&self, texture: &Texture, saved: &mut Vec<(u32, i32)>, leaves: bool) {
        if saved.is_empty() == leaves {
            return;
        }
        let (gl, target) = (&self.gl, texture.image.target);
        self.select(texture.image);
        // SAFETY: the contract.
        unsafe {
            saved
                .drain(..)
                .for_each(|(name, value)| gl.tex_parameter_i32(target, name, value));
            for (name, value) in self.parameters(&texture.spec).filter(|_| !leaves) {
                saved.push((name, gl.get_tex_parameter_i32(target, name)));
                gl.tex_parameter_i32(target, name, value);
            }
        }
    }
}
