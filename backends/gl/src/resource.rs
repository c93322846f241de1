//! Buffers, textures, views and samplers.

use crate::context::{Context, no_name};
use crate::functions::Part;
use crate::host_texture::Host;
use crate::{convert, formats};
use glow::HasContext;
use rhi_core::backend::{
    Backing, BufferSpec, Mapping, Memory, SamplerState, TextureSpec, ViewSpec, ViewUse,
};
use rhi_core::native::{NativeBuffer, NativeTexture, Origin};
use rhi_core::{Feature, Features, Filter, Result, TextureFormat, bail, ensure, error};
use std::num::NonZeroU32;
use std::ptr::NonNull;

/// NVIDIA allocates at first use, and takes a texture of any size until then. No GPU holds this much.
const MAX_TEXTURE_BYTES: u64 = 512 << 30;

pub(crate) struct Buffer {
    pub name: glow::Buffer,
    pub is_owned: bool,
}

/// A texture, or a renderbuffer where multisampled textures are missing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Image {
    pub name: NonZeroU32,
    /// `RENDERBUFFER` for a renderbuffer.
    pub target: u32,
    pub format: TextureFormat,
}

impl Image {
    pub fn texture(self) -> glow::Texture {
        glow::NativeTexture(self.name)
    }
}

pub(crate) struct Texture {
    pub image: Image,
    pub spec: TextureSpec,
    pub is_owned: bool,
    pub host: Option<Host>,
}

impl Texture {
    /// The same texture, which destroying leaves alone.
    pub fn lend(&self) -> Self {
        Self {
            image: self.image,
            spec: self.spec.clone(),
            is_owned: false,
            host: None,
        }
    }

    pub fn native(&self) -> Result<NativeTexture> {
        ensure!(
            self.image.target != glow::RENDERBUFFER,
            Unsupported,
            "this context has no multisampled textures"
        );
        Ok(NativeTexture::gl(self.image.name.get(), Origin::TopLeft))
    }
}

/// Part of an image. Most are bound or attached with no object of their own.
#[derive(Clone, Copy)]
pub(crate) struct View {
    pub image: Image,
    pub is_owned: bool,
    pub level: u32,
    /// The first layer.
    pub layer: u32,
    /// Whether a storage texture has all the image's layers, rather than one.
    pub is_layered: bool,
}

pub(crate) fn name_of(name: u32) -> Result<NonZeroU32> {
    NonZeroU32::new(name)
        .ok_or_else(|| error!(InvalidInput, "0 is not the name of an OpenGL object"))
}

impl Context {
    pub fn new_buffer(&self, spec: &BufferSpec<'_>) -> Result<(Buffer, Option<Mapping>)> {
        let (gl, target, size) = (&self.gl, glow::COPY_WRITE_BUFFER, spec.size as i32);
        let memory = match spec.backing {
            Backing::New(memory) => memory,
            Backing::Borrowed(NativeBuffer::Gl { name, .. }) => {
                return Ok((
                    Buffer {
                        name: glow::NativeBuffer(name_of(name)?),
                        is_owned: false,
                    },
                    None,
                ));
            }
            _ => bail!(Unsupported, "OpenGL cannot make a buffer of that memory"),
        };
        let mapped = glow::MAP_WRITE_BIT | glow::MAP_PERSISTENT_BIT | glow::MAP_COHERENT_BIT;
        let (access, hint) = match memory {
            Memory::Device | Memory::Shared => (0, glow::STATIC_COPY),
            Memory::Upload => (mapped, glow::STREAM_DRAW),
            Memory::Readback => (mapped | glow::MAP_READ_BIT, glow::STREAM_READ),
        };
        let is_mapped = access != 0 && gl.has(Part::BufferStorage);
        // SAFETY: the contract.
        unsafe {
            let name = gl.create_buffer().map_err(no_name)?;
            gl.bind_buffer(target, Some(name));
            match gl.has(Part::BufferStorage) {
                true => gl.buffer_storage(
                    target,
                    size,
                    None,
                    if is_mapped {
                        access | glow::CLIENT_STORAGE_BIT
                    } else {
                        0
                    },
                ),
                false => gl.buffer_data_size(target, size, hint),
            }
            self.label(glow::BUFFER, name.0, spec.label);
            let mapping = self.check("make a buffer").and_then(|()| {
                is_mapped
                    .then(|| self.map(target, 0, size, access))
                    .transpose()
            });
            let mapping = mapping.inspect_err(|_| gl.delete_buffer(name))?;
            Ok((
                Buffer {
                    name,
                    is_owned: true,
                },
                mapping.map(Mapping),
            ))
        }
    }

    fn map(&self, target: u32, offset: i32, size: i32, access: u32) -> Result<NonNull<u8>> {
        // SAFETY: the contract.
        let address = unsafe { self.gl.map_buffer_range(target, offset, size, access) };
        self.check("map a buffer")?;
        NonNull::new(address)
            .ok_or_else(|| error!(OutOfMemory, "OpenGL could not map {size} bytes"))
    }

    pub fn write_buffer(&self, buffer: glow::Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the contract.
        unsafe {
            self.gl.bind_buffer(glow::COPY_WRITE_BUFFER, Some(buffer));
            self.gl
                .buffer_sub_data_u8_slice(glow::COPY_WRITE_BUFFER, offset as i32, bytes);
        }
        self.check("write a buffer")
    }

    /// Maps the buffer for a moment, since ES has no other way to read one.
    pub fn read_buffer(&self, buffer: glow::Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        if !bytes.is_empty() {
            // SAFETY: the contract; the mapping has as many bytes as the slice.
            unsafe {
                self.gl.bind_buffer(glow::COPY_READ_BUFFER, Some(buffer));
                let address = self.map(
                    glow::COPY_READ_BUFFER,
                    offset as i32,
                    bytes.len() as i32,
                    glow::MAP_READ_BIT,
                )?;
                address
                    .as_ptr()
                    .copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len());
                self.gl.unmap_buffer(glow::COPY_READ_BUFFER);
            }
        }
        Ok(())
    }

    /// Binds a texture to unit 0, to work on it.
    pub fn select(&self, image: Image) {
        // SAFETY: the contract.
        unsafe {
            self.gl.active_texture(glow::TEXTURE0);
            self.gl.bind_texture(image.target, Some(image.texture()));
        }
    }

    /// An integer texture that would filter is incomplete, even for copies and as storage.
    fn stop_filtering(&self, image: Image) {
        if ![
            glow::TEXTURE_2D_MULTISAMPLE,
            glow::TEXTURE_2D_MULTISAMPLE_ARRAY,
        ]
        .contains(&image.target)
        {
            self.select(image);
            for filter in [glow::TEXTURE_MIN_FILTER, glow::TEXTURE_MAG_FILTER] {
                // SAFETY: the contract.
                unsafe {
                    self.gl
                        .tex_parameter_i32(image.target, filter, glow::NEAREST as i32)
                };
            }
        }
    }

    pub fn new_texture(&self, spec: &TextureSpec) -> Result<Texture> {
        let (gl, format) = (&self.gl, spec.format);
        let (target, internal) = (
            convert::target(spec.kind, spec.samples, gl.is_es),
            formats::internal(format),
        );
        let ([width, height, depth], levels, samples) = (
            spec.extent(0).map(|n| n as i32),
            spec.levels as i32,
            spec.samples as i32,
        );
        ensure!(
            spec.bytes() <= MAX_TEXTURE_BYTES,
            OutOfMemory,
            "the device has no room for {} bytes",
            spec.bytes()
        );
        // SAFETY: the contract.
        let (image, kind) = unsafe {
            if target == glow::TEXTURE_2D_MULTISAMPLE && !gl.has(Part::MultisampleTextures) {
                let name = gl.create_renderbuffer().map_err(no_name)?;
                gl.bind_renderbuffer(glow::RENDERBUFFER, Some(name));
                gl.renderbuffer_storage_multisample(
                    glow::RENDERBUFFER,
                    samples,
                    internal,
                    width,
                    height,
                );
                (
                    Image {
                        name: name.0,
                        target: glow::RENDERBUFFER,
                        format,
                    },
                    glow::RENDERBUFFER,
                )
            } else {
                let image = Image {
                    name: gl.create_texture().map_err(no_name)?.0,
                    target,
                    format,
                };
                self.select(image);
                match target {
                    glow::TEXTURE_1D => gl.tex_storage_1d(target, levels, internal, width),
                    glow::TEXTURE_1D_ARRAY => {
                        gl.tex_storage_2d(target, levels, internal, width, depth)
                    }
                    glow::TEXTURE_2D | glow::TEXTURE_CUBE_MAP => {
                        gl.tex_storage_2d(target, levels, internal, width, height)
                    }
                    glow::TEXTURE_2D_MULTISAMPLE => gl
                        .tex_storage_2d_multisample(target, samples, internal, width, height, true),
                    glow::TEXTURE_2D_MULTISAMPLE_ARRAY => gl.tex_storage_3d_multisample(
                        target, samples, internal, width, height, depth, 1,
                    ),
                    _ => gl.tex_storage_3d(target, levels, internal, width, height, depth),
                }
                self.stop_filtering(image);
                (image, glow::TEXTURE)
            }
        };
        self.label(kind, image.name, &spec.label);
        self.check("make a texture")
            .inspect_err(|_| self.delete_image(image))?;
        Ok(Texture {
            image,
            spec: spec.clone(),
            is_owned: true,
            host: None,
        })
    }

    pub fn delete_image(&self, image: Image) {
        // SAFETY: the contract.
        unsafe {
            match image.target {
                glow::RENDERBUFFER => self
                    .gl
                    .delete_renderbuffer(glow::NativeRenderbuffer(image.name)),
                _ => self.gl.delete_texture(image.texture()),
            }
        }
    }

    pub fn new_view(&self, texture: &Texture, spec: &ViewSpec) -> Result<View> {
        let (gl, whole, layers) = (&self.gl, &texture.spec, spec.layers.len() as u32);
        let is_whole = spec.kind == whole.kind && layers == whole.layers;
        let is_plain = spec.format == whole.format
            && match spec.usage {
                ViewUse::Sampled => is_whole && spec.levels == (0..whole.levels),
                ViewUse::Storage => {
                    is_whole
                        || matches!(
                            spec.kind,
                            rhi_core::TextureKind::D1 | rhi_core::TextureKind::D2
                        )
                }
                ViewUse::Attachment => true,
            };
        let mut view = View {
            image: texture.image,
            is_owned: false,
            level: spec.levels.start,
            layer: spec.layers.start,
            is_layered: is_whole,
        };
        if is_plain {
            return Ok(view);
        }
        if !gl.has(Part::TextureView) {
            Features::default().require(
                Feature::TextureViews,
                "using several, but not all, layers as storage",
            )?;
        }
        // An attachment needs only another format, and then picks its level and layer as usual.
        let (kind, levels, layers) = match spec.usage {
            ViewUse::Attachment => (whole.kind, 0..whole.levels, 0..whole.layers),
            _ => {
                (view.level, view.layer, view.is_layered) = (0, 0, true);
                (spec.kind, spec.levels.clone(), spec.layers.clone())
            }
        };
        let (target, internal) = (
            convert::target(kind, whole.samples, gl.is_es),
            formats::internal(spec.format),
        );
        // SAFETY: the contract.
        unsafe {
            let name = gl.create_texture().map_err(no_name)?.0;
            let (level_count, layer_count) = (levels.len() as u32, layers.len() as u32);
            gl.texture_view(
                name.get(),
                target,
                texture.image.name.get(),
                internal,
                levels.start,
                level_count,
                layers.start,
                layer_count,
            );
            (view.image, view.is_owned) = (
                Image {
                    name,
                    target,
                    format: spec.format,
                },
                true,
            );
        }
        self.stop_filtering(view.image);
        self.check("make a texture view")
            .inspect_err(|_| self.delete_image(view.image))?;
        Ok(view)
    }

    pub fn new_sampler(&self, state: &SamplerState) -> Result<glow::Sampler> {
        let gl = &self.gl;
        let linear = |filter| usize::from(filter == Filter::Linear);
        let min = [
            [glow::NEAREST_MIPMAP_NEAREST, glow::NEAREST_MIPMAP_LINEAR],
            [glow::LINEAR_MIPMAP_NEAREST, glow::LINEAR_MIPMAP_LINEAR],
        ];
        let [s, t, r] = state.address_modes.map(convert::address_mode);
        let choices = [
            (
                glow::TEXTURE_MAG_FILTER,
                Some([glow::NEAREST, glow::LINEAR][linear(state.mag_filter)]),
            ),
            (
                glow::TEXTURE_MIN_FILTER,
                Some(min[linear(state.min_filter)][linear(state.mip_filter)]),
            ),
            (glow::TEXTURE_WRAP_S, Some(s)),
            (glow::TEXTURE_WRAP_T, Some(t)),
            (glow::TEXTURE_WRAP_R, Some(r)),
            (
                glow::TEXTURE_COMPARE_MODE,
                state.compare.map(|_| glow::COMPARE_REF_TO_TEXTURE),
            ),
            (
                glow::TEXTURE_COMPARE_FUNC,
                state.compare.map(convert::compare),
            ),
        ];
        let amounts = [
            (glow::TEXTURE_MIN_LOD, Some(state.lod_range[0])),
            (glow::TEXTURE_MAX_LOD, Some(state.lod_range[1])),
            (
                glow::TEXTURE_LOD_BIAS,
                Some(state.lod_bias).filter(|&bias| bias != 0.0),
            ),
            (
                glow::TEXTURE_MAX_ANISOTROPY,
                Some(state.anisotropy as f32).filter(|&samples| samples > 1.0),
            ),
        ];
        // SAFETY: the contract.
        unsafe {
            let sampler = gl.create_sampler().map_err(no_name)?;
            choices.into_iter().for_each(|(name, value)| {
                _ = value.map(|value| gl.sampler_parameter_i32(sampler, name, value as i32))
            });
            amounts.into_iter().for_each(|(name, value)| {
                _ = value.map(|value| gl.sampler_parameter_f32(sampler, name, value))
            });
            self.label(glow::SAMPLER, sampler.0, &state.label);
            self.check("make a sampler")
                .inspect_err(|_| gl.delete_sampler(sampler))?;
            Ok(sampler)
        }
    }
}
