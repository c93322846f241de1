//! The host's textures and framebuffers.
//!
//! A texture whose top is in row 0 is used in place. Anything else has a proxy, a texture of the
//! backend's own. The proxy is filled from the original when a frame first uses it, and copied back
//! at the frame's end if it was written. The core marks both moments with layout transitions.

use crate::context::Context;
use crate::framebuffer::{Blit, ImageLayer, PixelStorage};
use crate::resource::host_object_name;
use crate::texture::{Image, Texture};
use crate::{convert, formats};
use glow::HasContext;
use parking_lot::Mutex;
use rhi_core::backend::{Layout, TextureSpec};
use rhi_core::native::{NativeTexture, Origin};
use rhi_core::{Result, TextureKind, bail, ensure};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering};

/// How a texture or framebuffer of the host's is used.
pub(crate) enum HostTexture {
    /// The host's texture is used itself.
    InPlace {
        /// The host's parameters while a frame has the texture, and otherwise none.
        saved_parameters: Mutex<Vec<Parameter>>,
    },
    /// The backend's texture stands in for the host's object.
    Proxy(Proxy),
}

pub(crate) struct Proxy {
    original: PixelStorage,
    /// Whether the original has its bottom in row 0.
    is_flipped: bool,
    /// Whether the frame may have written the proxy.
    is_written: AtomicBool,
}

/// A parameter of a texture, with its value.
pub(crate) struct Parameter {
    name: u32,
    value: u32,
}

impl Context {
    pub fn wrap_texture(&self, spec: &TextureSpec, native: NativeTexture) -> Result<Texture> {
        match native {
            NativeTexture::Gl { name, origin, .. } => {
                let image = Image {
                    name: host_object_name(name)?,
                    target: convert::texture_target(spec.kind, spec.samples, self.gl.is_es),
                    format: spec.format,
                };
                if origin == Origin::TopLeft {
                    return Ok(wrap_in_place(spec, image));
                }
                self.create_proxy(spec, PixelStorage::Image(ImageLayer::first(image)), origin)
            }
            NativeTexture::GlFramebuffer { name, origin, .. } => {
                let framebuffer = NonZeroU32::new(name).map(glow::NativeFramebuffer);
                self.create_proxy(spec, PixelStorage::Framebuffer(framebuffer), origin)
            }
            _ => bail!(WrongDevice, "that is no OpenGL object"),
        }
    }

    fn create_proxy(
        &self,
        spec: &TextureSpec,
        original: PixelStorage,
        origin: Origin,
    ) -> Result<Texture> {
        let is_one_picture = spec.kind == TextureKind::D2 && spec.levels == 1 && spec.samples == 1;
        ensure!(
            is_one_picture && formats::is_renderable(&self.gl, spec.format),
            Unsupported,
            "a framebuffer or a bottom-up texture is wrapped as 2D, with one level, one sample and a format that can be drawn to"
        );
        let mut texture = self.create_texture(spec)?;
        texture.host = Some(HostTexture::Proxy(Proxy {
            original,
            is_flipped: origin != Origin::TopLeft,
            is_written: AtomicBool::new(false),
        }));
        Ok(texture)
    }

    /// Takes a texture from the host or hands it back, if this change of layout means so.
    pub fn transition_host_texture(&self, texture: &Texture, from: Layout, to: Layout) {
        match &texture.host {
            None => {}
            Some(HostTexture::InPlace { saved_parameters }) => {
                let saved = &mut *saved_parameters.lock();
                if to == Layout::HostExit {
                    self.restore_parameters(texture.image, saved);
                } else if saved.is_empty() {
                    *saved = self.override_parameters(texture);
                }
            }
            Some(HostTexture::Proxy(proxy)) => self.transition_proxy(texture, proxy, from, to),
        }
    }

    fn transition_proxy(&self, texture: &Texture, proxy: &Proxy, from: Layout, to: Layout) {
        let own = PixelStorage::Image(ImageLayer::first(texture.image));
        let [width, height, _] = texture.spec.size;
        let copy = |source, destination| {
            let blit = Blit::whole(source, destination, [width, height]);
            self.blit(&blit.flipped(proxy.is_flipped));
        };
        if to == Layout::HostExit {
            if proxy.is_written.swap(false, Ordering::Relaxed) {
                copy(own, proxy.original);
            }
            return;
        }
        if matches!(from, Layout::HostEntry | Layout::HostExit) {
            copy(proxy.original, own);
        }
        if matches!(
            to,
            Layout::Attachment | Layout::General | Layout::CopyDestination
        ) {
            proxy.is_written.store(true, Ordering::Relaxed);
        }
    }

    /// Sets the parameters of a texture that matter whatever the sampler, to the values that the
    /// backend relies on. It returns the host's values.
    fn override_parameters(&self, texture: &Texture) -> Vec<Parameter> {
        let target = texture.image.target;
        let mut saved = Vec::new();
        let mut replace = |name, value| {
            // SAFETY: a baseline call, and each of these parameters has one value.
            let hosts_value = unsafe { self.gl.get_tex_parameter_i32(target, name) } as u32;
            saved.push(Parameter {
                name,
                value: hosts_value,
            });
            self.set_texture_parameter(target, name, value);
        };
        self.bind_for_editing(texture.image);
        replace(glow::TEXTURE_BASE_LEVEL, 0);
        replace(glow::TEXTURE_MAX_LEVEL, texture.spec.levels - 1);
        replace(glow::TEXTURE_MIN_FILTER, glow::NEAREST);
        replace(glow::TEXTURE_MAG_FILTER, glow::NEAREST);
        replace(glow::TEXTURE_SWIZZLE_R, glow::RED);
        replace(glow::TEXTURE_SWIZZLE_G, glow::GREEN);
        replace(glow::TEXTURE_SWIZZLE_B, glow::BLUE);
        replace(glow::TEXTURE_SWIZZLE_A, glow::ALPHA);
        if self.gl.at_least(43, 31) {
            replace(glow::DEPTH_STENCIL_TEXTURE_MODE, glow::DEPTH_COMPONENT);
        }
        saved
    }

    fn restore_parameters(&self, image: Image, saved: &mut Vec<Parameter>) {
        if saved.is_empty() {
            return;
        }
        self.bind_for_editing(image);
        for Parameter { name, value } in saved.drain(..) {
            self.set_texture_parameter(image.target, name, value);
        }
    }
}

fn wrap_in_place(spec: &TextureSpec, image: Image) -> Texture {
    // A multisampled texture has no filters or levels to override.
    let has_parameters = spec.samples == 1;
    Texture {
        image,
        spec: spec.clone(),
        is_owned: false,
        host: has_parameters.then(|| HostTexture::InPlace {
            saved_parameters: Mutex::default(),
        }),
    }
}
