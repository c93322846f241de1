//! Textures and their views.

use crate::context::{Context, creation_failed};
use crate::extensions::Extension;
use crate::host_texture::HostTexture;
use crate::resource::BufferAddress;
use crate::{convert, formats};
use glow::HasContext;
use rhi_core::backend::{NO_SWIZZLE, TextureSpec, ViewSpec, ViewUse};
use rhi_core::native::{NativeTexture, Origin};
use rhi_core::{Feature, Features, Result, TextureFormat, TextureKind, ensure};
use std::num::NonZeroU32;

/// An OpenGL texture, or a renderbuffer where multisampled textures are missing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Image {
    pub name: NonZeroU32,
    /// The target to which it binds, which is `RENDERBUFFER` for a renderbuffer.
    pub target: u32,
    pub format: TextureFormat,
}

impl Image {
    #[inline]
    pub fn texture(self) -> glow::Texture {
        glow::NativeTexture(self.name)
    }

    pub fn is_renderbuffer(self) -> bool {
        self.target == glow::RENDERBUFFER
    }
}

/// A texture as the core sees it.
pub(crate) struct Texture {
    pub image: Image,
    pub spec: TextureSpec,
    /// Whether destroying the texture deletes the image.
    pub is_owned: bool,
    /// What has to happen when it passes to or from the host, if anything does.
    pub host: Option<HostTexture>,
}

impl Texture {
    /// Returns a second texture with the same image, which destroying it leaves alone.
    pub fn borrowed(&self) -> Self {
        Self {
            image: self.image,
            spec: self.spec.clone(),
            is_owned: false,
            host: None,
        }
    }

    pub fn native(&self) -> Result<NativeTexture> {
        ensure!(
            !self.image.is_renderbuffer(),
            Unsupported,
            "this context has no multisampled textures"
        );
        Ok(NativeTexture::gl(self.image.name.get(), Origin::TopLeft))
    }
}

/// Part of a texture. Most views need no object of their own, since the calls that attach an image
/// or bind it as storage take a level and a layer.
#[derive(Clone, Copy)]
pub(crate) struct View {
    pub image: Image,
    /// Whether the image was made for this view by `glTextureView`, and is deleted with it.
    pub is_owned: bool,
    /// The mip level within `image`.
    pub level: u32,
    /// The first layer within `image`.
    pub first_layer: u32,
    /// Whether a storage binding has all the layers of `image`, rather than one.
    pub is_layered: bool,
}

impl Context {
    /// Binds a texture to unit 0, for the calls that work on the bound texture.
    pub fn bind_for_editing(&self, image: Image) {
        // SAFETY: baseline calls, which touch no memory.
        unsafe {
            self.gl.active_texture(glow::TEXTURE0);
            self.gl.bind_texture(image.target, Some(image.texture()));
        }
    }

    /// Sets a parameter of the texture that is bound to `target`.
    pub fn set_texture_parameter(&self, target: u32, name: u32, value: u32) {
        // SAFETY: a baseline call, which touches no memory.
        unsafe { self.gl.tex_parameter_i32(target, name, value as i32) };
    }

    /// Turns off a texture's own filtering. An integer texture that would filter is incomplete,
    /// even for copies and as storage.
    pub fn disable_filtering(&self, image: Image) {
        if matches!(
            image.target,
            glow::TEXTURE_2D_MULTISAMPLE | glow::TEXTURE_2D_MULTISAMPLE_ARRAY
        ) {
            // These have no filters to set.
            return;
        }
        self.bind_for_editing(image);
        self.set_texture_parameter(image.target, glow::TEXTURE_MIN_FILTER, glow::NEAREST);
        self.set_texture_parameter(image.target, glow::TEXTURE_MAG_FILTER, glow::NEAREST);
    }

    pub fn create_texture(&self, spec: &TextureSpec) -> Result<Texture> {
        let bytes = spec.bytes();
        ensure!(
            bytes <= self.gl.workarounds.max_allocation,
            OutOfMemory,
            "the device has no room for {bytes} bytes"
        );
        let target = convert::texture_target(spec.kind, spec.samples, self.gl.is_es);
        let needs_renderbuffer =
            target == glow::TEXTURE_2D_MULTISAMPLE && !self.gl.has(Extension::MultisampleTextures);
        let image = if needs_renderbuffer {
            self.allocate_renderbuffer(spec)?
        } else {
            self.allocate_texture(spec, target)?
        };
        self.check_new_image(image, "make a texture")?;
        Ok(Texture {
            image,
            spec: spec.clone(),
            is_owned: true,
            host: None,
        })
    }

    fn allocate_renderbuffer(&self, spec: &TextureSpec) -> Result<Image> {
        let gl = &self.gl;
        let target = glow::RENDERBUFFER;
        let format = formats::internal(spec.format);
        let [width, height, _] = spec.extent(0).map(|n| n as i32);
        // SAFETY: baseline calls, which touch no memory.
        let renderbuffer = unsafe {
            let renderbuffer = gl.create_renderbuffer().map_err(creation_failed)?;
            gl.bind_renderbuffer(target, Some(renderbuffer));
            gl.renderbuffer_storage_multisample(target, spec.samples as i32, format, width, height);
            renderbuffer
        };
        self.set_label(glow::RENDERBUFFER, renderbuffer.0, &spec.label);
        Ok(Image {
            name: renderbuffer.0,
            target,
            format: spec.format,
        })
    }

    /// Names a texture, which has no storage yet.
    pub fn generate_texture(&self, target: u32, format: TextureFormat) -> Result<Image> {
        // SAFETY: a baseline call with no arguments.
        let texture = unsafe { self.gl.create_texture() }.map_err(creation_failed)?;
        Ok(Image {
            name: texture.0,
            target,
            format,
        })
    }

    fn allocate_texture(&self, spec: &TextureSpec, target: u32) -> Result<Image> {
        let gl = &self.gl;
        let image = self.generate_texture(target, spec.format)?;
        let format = formats::internal(spec.format);
        // The depth counts the layers of an array.
        let [width, height, depth] = spec.extent(0).map(|n| n as i32);
        let levels = spec.levels as i32;
        let samples = spec.samples as i32;
        self.bind_for_editing(image);
        // SAFETY: `Functions::load` requires texture storage. Only desktop OpenGL gets 1D targets,
        // and the multisampled ones come only with `Extension::MultisampleTextures` and
        // `Extension::MultisampleArrays`.
        unsafe {
            match target {
                glow::TEXTURE_1D => gl.tex_storage_1d(target, levels, format, width),
                glow::TEXTURE_1D_ARRAY => gl.tex_storage_2d(target, levels, format, width, depth),
                glow::TEXTURE_2D | glow::TEXTURE_CUBE_MAP => {
                    gl.tex_storage_2d(target, levels, format, width, height)
                }
                glow::TEXTURE_2D_MULTISAMPLE => {
                    gl.tex_storage_2d_multisample(target, samples, format, width, height, true)
                }
                glow::TEXTURE_2D_MULTISAMPLE_ARRAY => gl.tex_storage_3d_multisample(
                    target,
                    samples,
                    format,
                    width,
                    height,
                    depth,
                    glow::TRUE,
                ),
                _ => gl.tex_storage_3d(target, levels, format, width, height, depth),
            }
        }
        self.disable_filtering(image);
        self.set_label(glow::TEXTURE, image.name, &spec.label);
        Ok(image)
    }

    /// Deletes a new image, and fails, if making it raised an error.
    fn check_new_image(&self, image: Image, action: &str) -> Result<()> {
        let outcome = self.check_errors(action);
        if outcome.is_err() {
            self.delete_image(image);
        }
        outcome
    }

    pub fn delete_image(&self, image: Image) {
        let gl = &self.gl;
        // SAFETY: baseline calls, on an image that is not used again.
        unsafe {
            if image.is_renderbuffer() {
                gl.delete_renderbuffer(glow::NativeRenderbuffer(image.name));
            } else {
                gl.delete_texture(image.texture());
            }
        }
    }

    pub fn create_view(&self, texture: &Texture, spec: &ViewSpec) -> Result<View> {
        let whole = &texture.spec;
        let direct = View {
            image: texture.image,
            is_owned: false,
            level: spec.levels.start,
            first_layer: spec.layers.start,
            is_layered: has_all_layers(spec, whole),
        };
        if !needs_view_object(spec, whole) {
            return Ok(direct);
        }
        if spec.usage == ViewUse::Attachment && !has_some_layers(spec, whole) {
            // An attachment needs only another format, and then picks its level and layer as usual.
            let reformatted = ViewSpec {
                kind: whole.kind,
                levels: 0..whole.levels,
                layers: 0..whole.layers,
                ..*spec
            };
            return Ok(View {
                image: self.create_view_object(texture, &reformatted)?,
                is_owned: true,
                ..direct
            });
        }
        Ok(View {
            image: self.create_view_object(texture, spec)?,
            is_owned: true,
            level: 0,
            first_layer: 0,
            is_layered: true,
        })
    }

    /// Makes an OpenGL texture that shares part of another's storage.
    fn create_view_object(&self, texture: &Texture, spec: &ViewSpec) -> Result<Image> {
        let gl = &self.gl;
        if !gl.has(Extension::TextureView) {
            // The core has refused every other such view. This fails with its usual message.
            Features::default().require(
                Feature::TextureViews,
                "using several, but not all, layers as storage",
            )?;
        }
        let target = convert::texture_target(spec.kind, texture.spec.samples, gl.is_es);
        let image = self.generate_texture(target, spec.format)?;
        // SAFETY: the context has `Extension::TextureView`.
        unsafe {
            gl.texture_view(
                image.name.get(),
                target,
                texture.image.name.get(),
                formats::internal(spec.format),
                spec.levels.start,
                spec.levels.len() as u32,
                spec.layers.start,
                spec.layers.len() as u32,
            );
        }
        self.disable_filtering(image);
        self.select_channels(image, spec);
        self.check_new_image(image, "make a texture view")?;
        Ok(image)
    }

    fn select_channels(&self, image: Image, spec: &ViewSpec) {
        self.bind_for_editing(image);
        if spec.is_stencil {
            self.set_texture_parameter(
                image.target,
                glow::DEPTH_STENCIL_TEXTURE_MODE,
                glow::STENCIL_INDEX,
            );
        }
        if spec.swizzle != NO_SWIZZLE {
            for (name, source) in (glow::TEXTURE_SWIZZLE_R..).zip(spec.swizzle) {
                self.set_texture_parameter(image.target, name, convert::swizzle(source));
            }
        }
    }

    /// Makes a texture whose texels are `size` bytes of a buffer.
    pub fn create_buffer_texture(
        &self,
        start: BufferAddress,
        size: u64,
        format: TextureFormat,
    ) -> Result<View> {
        let image = self.generate_texture(glow::TEXTURE_BUFFER, format)?;
        self.bind_for_editing(image);
        // SAFETY: the core has such textures only with `Extension::BufferTextures`.
        unsafe {
            self.gl.tex_buffer_range(
                image.target,
                formats::internal(format),
                start.buffer.0.get(),
                start.offset as isize,
                size as isize,
            )
        };
        self.check_new_image(image, "make a buffer texture")?;
        Ok(View {
            image,
            is_owned: true,
            level: 0,
            first_layer: 0,
            is_layered: false,
        })
    }
}

/// Does a view have all the layers of its texture, in the same shape?
fn has_all_layers(view: &ViewSpec, texture: &TextureSpec) -> bool {
    view.kind == texture.kind && view.layers.len() as u32 == texture.layers
}

/// Is it a layered attachment of less than the whole texture? OpenGL attaches either one layer or all.
fn has_some_layers(view: &ViewSpec, texture: &TextureSpec) -> bool {
    view.is_layered && (view.layers.len() as u32) < texture.layers
}

/// Is a view more than what binding or attaching the texture itself can express?
fn needs_view_object(view: &ViewSpec, texture: &TextureSpec) -> bool {
    if view.format != texture.format || view.is_stencil || view.swizzle != NO_SWIZZLE {
        return true;
    }
    match view.usage {
        ViewUse::Sampled => !has_all_layers(view, texture) || view.levels != (0..texture.levels),
        ViewUse::Storage => {
            let is_one_layer = matches!(view.kind, TextureKind::D1 | TextureKind::D2);
            !is_one_layer && !has_all_layers(view, texture)
        }
        ViewUse::Attachment | ViewUse::ShadingRate => has_some_layers(view, texture),
    }
}
