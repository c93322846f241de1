//! Imports memory and semaphores, as opaque file descriptors. OpenGL exports nothing.

use crate::context::{Context, creation_failed};
use crate::resource::Buffer;
use crate::texture::Texture;
use crate::{convert, formats};
use glow::HasContext;
use rhi_core::backend::TextureSpec;
use rhi_core::native::{ExternalHandle, ExternalMemory, NativeSemaphore, SemaphoreKind};
use rhi_core::{Result, bail, ensure, error};
use std::collections::BTreeMap;

const DEDICATED_MEMORY_OBJECT: u32 = 0x9581;
const HANDLE_TYPE_OPAQUE_FD: u32 = 0x9586;
const LAYOUT_GENERAL: u32 = 0x958D;
const DEVICE_UUID: u32 = 0x9597;

/// What a context has imported. A semaphore has to name the buffers and textures that it guards, so each names them all.
#[derive(Default)]
pub(crate) struct Imports {
    /// The memory object behind each buffer.
    buffers: BTreeMap<u32, u32>,
    /// That behind each texture.
    textures: BTreeMap<u32, u32>,
    pub semaphores: Vec<u32>,
}

impl Context {
    /// Makes a memory object. The core imports only with the feature that stands for `Extension::MemoryFd`.
    fn import_memory(&self, memory: &ExternalMemory, size: u64) -> Result<u32> {
        let gl = &self.gl;
        let mut uuid = [0; 16];
        // SAFETY: the context has the extension, and a UUID has this many bytes.
        unsafe { gl.get_bytes_indexed(DEVICE_UUID, 0, uuid.as_mut_ptr()) };
        memory.check(uuid, size)?;
        let mut name = 0;
        let outcome = memory.handle.give_to_driver(|descriptor| {
            // SAFETY: each pointer is to one value, and the core's caller vouches for the memory.
            unsafe {
                gl.create_memory_objects(1, &mut name);
                gl.memory_object_parameter(
                    name,
                    DEDICATED_MEMORY_OBJECT,
                    &memory.is_dedicated.into(),
                );
                gl.import_memory_fd(name, memory.size, HANDLE_TYPE_OPAQUE_FD, descriptor);
            }
            self.check_errors("import memory")
        });
        outcome
            .map(|()| name)
            .inspect_err(|_| self.delete_memory(name))
    }

    /// Some drivers find out only here that the memory does not suit.
    fn check_storage(&self) -> Result<()> {
        self.check_errors("use the memory")
            .map_err(|cause| match cause.kind() {
                rhi_core::ErrorKind::DeviceLost => cause,
                _ => error!(
                    InvalidInput,
                    "{cause}; the memory may be of another kind, size or driver"
                ),
            })
    }

    fn delete_memory(&self, name: u32) {
        // SAFETY: the context has the extension, and ignores a name of 0.
        unsafe { self.gl.delete_memory_objects(1, &name) };
    }

    pub fn import_buffer(&mut self, size: u64, memory: &ExternalMemory) -> Result<Buffer> {
        let memory = self.import_memory(memory, size)?;
        // SAFETY: a baseline call with no arguments.
        let name = unsafe { self.gl.create_buffer() }
            .map_err(creation_failed)
            .inspect_err(|_| self.delete_memory(memory))?;
        self.imports.buffers.insert(name.0.get(), memory);
        self.bind_buffer(glow::COPY_WRITE_BUFFER, name);
        // SAFETY: the context has the extension, and the memory has this size.
        unsafe {
            self.gl
                .buffer_storage_mem(glow::COPY_WRITE_BUFFER, size as isize, memory, 0)
        };
        if let Err(error) = self.check_storage() {
            self.delete_buffer(name);
            self.release_buffer_memory(name);
            return Err(error);
        }
        Ok(Buffer {
            name,
            is_owned: true,
        })
    }

    pub fn import_texture(
        &mut self,
        spec: &TextureSpec,
        memory: &ExternalMemory,
    ) -> Result<Texture> {
        // This backend stores BGRA as RGBA, and ES stores a 1D texture as a 2D one.
        let is_1d = matches!(
            spec.kind,
            rhi_core::TextureKind::D1 | rhi_core::TextureKind::D1Array
        );
        ensure!(
            spec.samples == 1 && !is_1d && !spec.format.is_bgra(),
            Unsupported,
            "OpenGL imports no texture that is multisampled, 1D or BGRA"
        );
        let memory = self.import_memory(memory, spec.bytes())?;
        let target = convert::texture_target(spec.kind, 1, self.gl.is_es);
        let image = self
            .generate_texture(target, spec.format)
            .inspect_err(|_| self.delete_memory(memory))?;
        self.imports.textures.insert(image.name.get(), memory);
        let format = formats::internal(spec.format);
        let [width, height, depth] = spec.extent(0).map(|side| side as i32);
        let levels = spec.levels as i32;
        self.bind_for_editing(image);
        // SAFETY: the context has the extension, and the core's caller vouches that the memory is for such a texture.
        unsafe {
            match target {
                glow::TEXTURE_2D | glow::TEXTURE_CUBE_MAP => self
                    .gl
                    .tex_storage_mem_2d(target, levels, format, width, height, memory, 0),
                _ => self
                    .gl
                    .tex_storage_mem_3d(target, levels, format, width, height, depth, memory, 0),
            }
        }
        self.disable_filtering(image);
        if let Err(error) = self.check_storage() {
            self.delete_image(image);
            self.release_texture_memory(image.name.get());
            return Err(error);
        }
        Ok(Texture {
            image,
            spec: spec.clone(),
            is_owned: true,
            host: None,
        })
    }

    /// Frees the memory object of a buffer that has been deleted, if it had one.
    pub fn release_buffer_memory(&mut self, name: glow::Buffer) {
        if let Some(memory) = self.imports.buffers.remove(&name.0.get()) {
            self.delete_memory(memory);
        }
    }

    /// Does the same for a texture.
    pub fn release_texture_memory(&mut self, name: u32) {
        if let Some(memory) = self.imports.textures.remove(&name) {
            self.delete_memory(memory);
        }
    }

    pub fn import_semaphore(
        &mut self,
        kind: SemaphoreKind,
        handle: Option<&ExternalHandle>,
    ) -> Result<NativeSemaphore> {
        let (SemaphoreKind::Binary, Some(handle)) = (kind, handle) else {
            bail!(
                Unsupported,
                "OpenGL only imports semaphores, and only binary ones; export one from a `vulkan` device"
            );
        };
        let mut name = 0;
        let outcome = handle.give_to_driver(|descriptor| {
            // SAFETY: the core's feature stands for `Extension::SemaphoreFd`, and its caller vouches for the handle.
            unsafe {
                self.gl.gen_semaphores(1, &mut name);
                self.gl
                    .import_semaphore_fd(name, HANDLE_TYPE_OPAQUE_FD, descriptor);
            }
            self.check_errors("import a semaphore")
        });
        self.imports.semaphores.push(name);
        outcome
            .map(|()| NativeSemaphore::gl(name))
            .inspect_err(|_| self.delete_semaphore(name))
    }

    pub fn delete_semaphore(&mut self, name: u32) {
        self.imports.semaphores.retain(|&own| own != name);
        // SAFETY: the context has `Extension::SemaphoreFd`, and ignores a name of 0.
        unsafe { self.gl.delete_semaphores(1, &name) };
    }

    /// Has the GPU wait for a semaphore or a fence, or else signal a semaphore.
    pub fn use_semaphore(&self, semaphore: NativeSemaphore, signals: bool) {
        let gl = &self.gl;
        let name = match semaphore {
            NativeSemaphore::Gl { name, .. } => name,
            NativeSemaphore::GlSync { sync, .. } => {
                // SAFETY: a baseline call, and the core's caller vouches for the fence.
                return unsafe {
                    gl.wait_sync(glow::NativeFence(sync as _), 0, glow::TIMEOUT_IGNORED)
                };
            }
            _ => unreachable!("the core passes only OpenGL's objects"),
        };
        let buffers = Vec::from_iter(self.imports.buffers.keys().copied());
        let textures = Vec::from_iter(self.imports.textures.keys().copied());
        let layouts = vec![LAYOUT_GENERAL; textures.len()];
        let call = if signals {
            crate::functions::Functions::signal_semaphore
        } else {
            crate::functions::Functions::wait_semaphore
        };
        // SAFETY: the semaphore was imported, and each list has the length that is given for it.
        unsafe {
            call(
                gl,
                name,
                buffers.len() as u32,
                buffers.as_ptr(),
                textures.len() as u32,
                textures.as_ptr(),
                layouts.as_ptr(),
            )
        };
    }
}
