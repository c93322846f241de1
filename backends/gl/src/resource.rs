//! Buffers and samplers. Textures and their views are in `texture`.

use crate::context::{Context, creation_failed};
use crate::convert;
use crate::driver::Gl;
use crate::extensions::Extension;
use glow::HasContext;
use rhi_core::backend::{Backing, BufferSpec, Mapping, Memory, Objects, SamplerState, Span};
use rhi_core::native::NativeBuffer;
use rhi_core::{Result, bail, error};
use std::num::NonZeroU32;
use std::ptr::NonNull;

pub(crate) struct Buffer {
    pub name: glow::Buffer,
    /// Whether the backend made it, and so deletes it. Otherwise it is the host's.
    pub is_owned: bool,
}

/// A place in a buffer.
#[derive(Clone, Copy)]
pub(crate) struct BufferAddress {
    pub buffer: glow::Buffer,
    pub offset: u64,
}

impl BufferAddress {
    #[inline]
    pub fn of(span: Span, objects: &Objects<Gl>) -> Self {
        Self {
            buffer: objects[span.buffer].name,
            offset: span.offset,
        }
    }

    /// Returns the place `bytes` further on.
    pub fn skip(self, bytes: u64) -> Self {
        Self {
            offset: self.offset + bytes,
            ..self
        }
    }
}

/// Checks the name of an object that the host lends.
pub(crate) fn host_object_name(name: u32) -> Result<NonZeroU32> {
    NonZeroU32::new(name)
        .ok_or_else(|| error!(InvalidInput, "0 is not the name of an OpenGL object"))
}

/// The access with which a memory stays mapped where that is possible, or `None` if it never does.
fn persistent_access(memory: Memory) -> Option<u32> {
    const WRITABLE: u32 = glow::MAP_WRITE_BIT | glow::MAP_PERSISTENT_BIT | glow::MAP_COHERENT_BIT;
    match memory {
        Memory::Device | Memory::Shared | Memory::Table => None,
        Memory::Upload | Memory::Transient | Memory::Staging => Some(WRITABLE),
        Memory::Readback => Some(WRITABLE | glow::MAP_READ_BIT),
    }
}

impl Context {
    pub fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(Buffer, Option<Mapping>)> {
        let memory = match spec.backing {
            Backing::New(memory) => memory,
            Backing::Borrowed(NativeBuffer::Gl { name, .. }) => {
                let buffer = Buffer {
                    name: glow::NativeBuffer(host_object_name(name)?),
                    is_owned: false,
                };
                return Ok((buffer, None));
            }
            _ => bail!(Unsupported, "OpenGL cannot make a buffer of that memory"),
        };
        // SAFETY: a baseline call with no arguments.
        let name = unsafe { self.gl.create_buffer() }.map_err(creation_failed)?;
        match self.allocate_buffer(name, spec, memory) {
            Ok(mapping) => Ok((
                Buffer {
                    name,
                    is_owned: true,
                },
                mapping,
            )),
            Err(error) => {
                self.delete_buffer(name);
                Err(error)
            }
        }
    }

    /// Gives a new buffer its storage, and maps that for good if the memory and the context allow.
    fn allocate_buffer(
        &self,
        buffer: glow::Buffer,
        spec: &BufferSpec<'_>,
        memory: Memory,
    ) -> Result<Option<Mapping>> {
        let gl = &self.gl;
        let target = glow::COPY_WRITE_BUFFER;
        let size = spec.size as i32;
        self.bind_buffer(target, buffer);
        let mut access = None;
        if gl.has(Extension::BufferStorage) {
            access = persistent_access(memory);
            let flags = access.map_or(0, |access| access | glow::CLIENT_STORAGE_BIT);
            // SAFETY: the context has `Extension::BufferStorage`, and there is no data to read.
            unsafe { gl.buffer_storage(target, size, None, flags) };
        } else {
            // SAFETY: a baseline call, with no data to read.
            unsafe { gl.buffer_data_size(target, size, convert::usage_hint(memory)) };
        }
        self.set_label(glow::BUFFER, buffer.0, spec.label);
        self.check_errors("make a buffer")?;
        let Some(access) = access else {
            return Ok(None);
        };
        let address = self.map_bound_buffer(target, 0, size, access)?;
        Ok(Some(Mapping(address)))
    }

    pub fn delete_buffer(&self, buffer: glow::Buffer) {
        // SAFETY: a baseline call, on a buffer that is not used again, nor is its mapping.
        unsafe { self.gl.delete_buffer(buffer) };
    }

    #[inline]
    pub fn bind_buffer(&self, target: u32, buffer: glow::Buffer) {
        // SAFETY: a baseline call, which touches no memory.
        unsafe { self.gl.bind_buffer(target, Some(buffer)) };
    }

    fn map_bound_buffer(
        &self,
        target: u32,
        offset: i32,
        size: i32,
        access: u32,
    ) -> Result<NonNull<u8>> {
        // SAFETY: a baseline call, which fails if the range is not in the buffer.
        let address = unsafe { self.gl.map_buffer_range(target, offset, size, access) };
        self.check_errors("map a buffer")?;
        NonNull::new(address)
            .ok_or_else(|| error!(OutOfMemory, "OpenGL could not map {size} bytes"))
    }

    pub fn write_buffer(&self, buffer: glow::Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        let target = glow::COPY_WRITE_BUFFER;
        self.bind_buffer(target, buffer);
        // SAFETY: a baseline call, which reads only the slice.
        unsafe {
            self.gl
                .buffer_sub_data_u8_slice(target, offset as i32, bytes)
        };
        self.check_errors("write a buffer")
    }

    /// Reads a buffer by mapping it for a moment, since ES has no other way.
    pub fn read_buffer(&self, buffer: glow::Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let target = glow::COPY_READ_BUFFER;
        let size = bytes.len() as i32;
        self.bind_buffer(target, buffer);
        let mapped = self.map_bound_buffer(target, offset as i32, size, glow::MAP_READ_BIT)?;
        // SAFETY: the mapping has as many bytes as the slice, and is not used once it is unmapped.
        unsafe {
            std::ptr::copy_nonoverlapping(mapped.as_ptr(), bytes.as_mut_ptr(), bytes.len());
            self.gl.unmap_buffer(target);
        }
        Ok(())
    }

    pub fn create_sampler(&self, state: &SamplerState) -> Result<glow::Sampler> {
        // SAFETY: a baseline call with no arguments.
        let sampler = unsafe { self.gl.create_sampler() }.map_err(creation_failed)?;
        self.configure_sampler(sampler, state);
        self.set_label(glow::SAMPLER, sampler.0, &state.label);
        if let Err(error) = self.check_errors("make a sampler") {
            self.delete_sampler(sampler);
            return Err(error);
        }
        Ok(sampler)
    }

    fn configure_sampler(&self, sampler: glow::Sampler, state: &SamplerState) {
        let gl = &self.gl;
        // SAFETY: a baseline call, which touches no memory.
        let set_enum =
            |name, value: u32| unsafe { gl.sampler_parameter_i32(sampler, name, value as i32) };
        // SAFETY: a baseline call, which touches no memory.
        let set_float = |name, value| unsafe { gl.sampler_parameter_f32(sampler, name, value) };

        set_enum(
            glow::TEXTURE_MAG_FILTER,
            convert::mag_filter(state.mag_filter),
        );
        set_enum(
            glow::TEXTURE_MIN_FILTER,
            convert::min_filter(state.min_filter, state.mip_filter),
        );
        let [s, t, r] = state.address_modes.map(convert::address_mode);
        set_enum(glow::TEXTURE_WRAP_S, s);
        set_enum(glow::TEXTURE_WRAP_T, t);
        set_enum(glow::TEXTURE_WRAP_R, r);
        if let Some(color) = state.border_rgba() {
            // SAFETY: a baseline call, which reads the four values of a colour.
            unsafe { gl.sampler_parameter_f32_slice(sampler, glow::TEXTURE_BORDER_COLOR, &color) };
        }
        if let Some(compare) = state.compare {
            set_enum(glow::TEXTURE_COMPARE_MODE, glow::COMPARE_REF_TO_TEXTURE);
            set_enum(glow::TEXTURE_COMPARE_FUNC, convert::compare(compare));
        }
        let [min_lod, max_lod] = state.lod_range;
        set_float(glow::TEXTURE_MIN_LOD, min_lod);
        set_float(glow::TEXTURE_MAX_LOD, max_lod);
        // Not every context knows these two, and there the core allows only their defaults.
        if state.lod_bias != 0.0 {
            set_float(glow::TEXTURE_LOD_BIAS, state.lod_bias);
        }
        if state.anisotropy > 1 {
            set_float(glow::TEXTURE_MAX_ANISOTROPY, state.anisotropy as f32);
        }
    }

    pub fn delete_sampler(&self, sampler: glow::Sampler) {
        // SAFETY: a baseline call, on a sampler that is not used again.
        unsafe { self.gl.delete_sampler(sampler) };
    }
}
