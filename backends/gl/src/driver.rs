//! The device, and its side of the contract with the core. Each call is carried to the context,
//! where other modules do the work.

use crate::adopt::AdoptedContext;
use crate::bindings::Set;
use crate::context::{Context, DeviceInfo};
use crate::host_state::Changes;
use crate::pipeline::Pipeline;
use crate::query::Queries;
use crate::resource::Buffer;
use crate::surface::{Surface, WindowHandles, any_window_support};
use crate::texture::{Texture, View};
use crate::thread::ContextThread;
use rhi_core::backend::{
    Backing, Bound, BufferSpec, Driver, Interop, LayoutEntry, Mapping, ModernFeatures, NextImage,
    Object, Objects, PipelineSpec, QueryKind, SamplerState, Settings, Submission, Supported,
    SurfaceSpec, TextureSpec, ViewSpec, Window,
};
use rhi_core::native::{
    ExternalHandle, ExternalMemory, NativeBuffer, NativeDevice, NativeSemaphore, NativeTexture,
    SemaphoreKind,
};
use rhi_core::{PresentMode, WindowSupport, ensure};
use rhi_core::{Result, Rhi, TextureFormat};
use std::sync::Arc;
use std::time::Duration;

/// The driver cannot tell anyone that it has compiled a program, so it is asked this often.
const COMPILE_POLL_INTERVAL: Duration = Duration::from_millis(1);

/// Who has the context current.
pub(crate) enum ContextOwner {
    /// A thread of the backend's own.
    Thread(ContextThread),
    /// The host, on the thread where it had the context adopted.
    Host(Box<AdoptedContext>),
}

/// An open OpenGL device.
pub(crate) struct Gl {
    owner: ContextOwner,
    formats: Vec<Supported>,
}

impl Gl {
    /// Hands a started context to the core.
    pub fn open(owner: ContextOwner, info: DeviceInfo, settings: &Settings) -> Rhi {
        let driver = Self {
            owner,
            formats: info.formats,
        };
        rhi_core::open(driver, info.capabilities, settings)
    }

    /// Runs `work` where the context is current, and waits for it. `changes` says how much of a
    /// host's state has to be saved meanwhile.
    fn run<T: Send>(
        &self,
        changes: Changes,
        work: impl FnOnce(&mut Context) -> Result<T> + Send,
    ) -> Result<T> {
        match &self.owner {
            ContextOwner::Thread(thread) => thread.run(work),
            ContextOwner::Host(adopted) => adopted.run(changes, work),
        }
    }

    /// Leaves the context free for frames while the driver's own threads compile, if it has any.
    fn create_pipeline_in_background(&self, spec: &PipelineSpec<'_>) -> Result<Pipeline> {
        let sources = self.run(Changes::Nothing, |context| context.sources_for(spec))?;
        let started = self.run(Changes::Nothing, |context| {
            Ok(context
                .programs
                .start(&context.gl, sources.preferred_stages()))
        })?;
        if let Some(program) = started {
            while !self.run(Changes::Nothing, |context| {
                Ok(program.has_ended(&context.gl))
            })? {
                std::thread::sleep(COMPILE_POLL_INTERVAL);
            }
        }
        self.run(Changes::Bindings, |context| {
            context.create_pipeline(spec, sources, started)
        })
    }
}

// SAFETY: mappings are persistent and coherent, and a serial is reported as complete only when the
// fence after its work is signalled.
unsafe impl Driver for Gl {
    type Buffer = Buffer;
    type Texture = Texture;
    type View = View;
    type Sampler = glow::Sampler;
    type SetLayout = ();
    type Set = Set;
    type Pipeline = Pipeline;
    type Queries = Queries;
    type List = ();
    type Structure = ();
    type Surface = Surface;

    fn format_support(&self, format: TextureFormat) -> Supported {
        self.formats[format as usize]
    }

    unsafe fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(Buffer, Option<Mapping>)> {
        self.run(Changes::Bindings, |context| match spec.backing {
            Backing::Imported(memory) => Ok((context.import_buffer(spec.size, memory)?, None)),
            _ => context.create_buffer(spec),
        })
    }

    unsafe fn write_buffer(&self, buffer: &Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        self.run(Changes::Bindings, |context| {
            context.write_buffer(buffer.name, offset, bytes)
        })
    }

    unsafe fn read_buffer(&self, buffer: &Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.run(Changes::Bindings, |context| {
            context.read_buffer(buffer.name, offset, bytes)
        })
    }

    unsafe fn create_texture(
        &self,
        spec: &TextureSpec,
        borrowed: Option<NativeTexture>,
    ) -> Result<Texture> {
        self.run(Changes::Bindings, |context| match borrowed {
            Some(native) => context.wrap_texture(spec, native),
            None => context.create_texture(spec),
        })
    }

    unsafe fn create_view(&self, texture: &Texture, spec: &ViewSpec) -> Result<View> {
        self.run(Changes::Bindings, |context| {
            context.create_view(texture, spec)
        })
    }

    unsafe fn create_sampler(&self, state: &SamplerState) -> Result<glow::Sampler> {
        self.run(Changes::Nothing, |context| context.create_sampler(state))
    }

    unsafe fn create_set_layout(&self, _: &[LayoutEntry]) -> Result<()> {
        Ok(())
    }

    unsafe fn create_set(
        &self,
        _: &(),
        resources: &[Bound],
        objects: &Objects<Self>,
    ) -> Result<Set> {
        let mut buffer_textures = Vec::new();
        if resources
            .iter()
            .any(|bound| matches!(bound, Bound::BufferTexture { .. }))
        {
            buffer_textures = self.run(Changes::Bindings, |context| {
                context.create_buffer_textures(resources, objects)
            })?;
        }
        Ok(Set::new(resources, buffer_textures, objects))
    }

    unsafe fn create_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        _: &[Self::SetLayout],
    ) -> Result<Pipeline> {
        if spec.is_in_background && matches!(self.owner, ContextOwner::Thread(_)) {
            return self.create_pipeline_in_background(spec);
        }
        self.run(Changes::Bindings, |context| {
            let sources = context.sources_for(spec)?;
            context.create_pipeline(spec, sources, None)
        })
    }

    unsafe fn create_queries(&self, kind: QueryKind, count: u32) -> Result<Queries> {
        self.run(Changes::Nothing, |context| {
            context.create_queries(kind, count)
        })
    }

    unsafe fn read_queries(&self, queries: &Queries) -> Result<Vec<u64>> {
        self.run(Changes::Bindings, |context| context.read_queries(queries))
    }

    unsafe fn destroy(&self, object: Object<Self>) {
        // These hold no OpenGL objects.
        match &object {
            Object::SetLayout(()) => return,
            Object::Set(set) if set.buffer_textures.is_empty() => return,
            _ => {}
        }
        match &self.owner {
            ContextOwner::Host(adopted) => adopted.destroy(object),
            // The window may go as soon as this returns, so its surface has to be gone by then.
            ContextOwner::Thread(thread) if matches!(object, Object::Surface(_)) => {
                _ = thread.run(|context| {
                    context.destroy(object);
                    Ok(())
                });
            }
            ContextOwner::Thread(thread) => thread.post(|context| context.destroy(object)),
        }
    }

    unsafe fn submit(&self, submission: &Submission<'_>, objects: &Objects<Self>) -> Result<()> {
        let submit = |context: &mut Context| context.submit(submission, objects);
        match &self.owner {
            ContextOwner::Thread(thread) => thread.submit(submit),
            ContextOwner::Host(adopted) => adopted.run(Changes::Everything, submit),
        }
    }

    fn wait(&self, serial: u64, timeout: Duration) -> Result<u64> {
        match &self.owner {
            ContextOwner::Thread(thread) => thread.wait(serial, timeout),
            ContextOwner::Host(adopted) => {
                adopted.run(Changes::Nothing, |context| context.wait(serial, timeout))
            }
        }
    }

    fn finish(&self) {
        _ = self.run(Changes::Nothing, Context::finish);
    }

    fn window_support(&self, _: &Arc<dyn Window>) -> Result<WindowSupport> {
        let is_adopted = matches!(self.owner, ContextOwner::Host(_));
        ensure!(
            !is_adopted,
            Unsupported,
            "an adopted context has no swapchains; wrap the host's framebuffer instead"
        );
        Ok(any_window_support())
    }

    fn create_surface(&self, spec: &SurfaceSpec) -> Result<(Surface, TextureFormat)> {
        let handles = WindowHandles::of(spec)?;
        self.run(Changes::Nothing, |context| {
            context.create_surface(spec, handles)
        })
    }

    unsafe fn configure_surface(
        &self,
        surface: &mut Surface,
        size: [u32; 2],
        mode: PresentMode,
    ) -> Result<[u32; 2]> {
        self.run(Changes::Bindings, |context| {
            context.resize_surface(surface, size, mode)
        })
    }

    unsafe fn acquire(&self, surface: &mut Surface, _: &TextureSpec) -> Result<NextImage<Texture>> {
        let image = surface.texture.as_ref().map(Texture::borrowed);
        Ok(image.map_or(NextImage::Outdated, NextImage::Ready))
    }

    unsafe fn present(&self, surface: &mut Surface) -> Result<bool> {
        self.run(Changes::Everything, |context| context.present(surface))
    }

    fn pipeline_cache(&self) -> Result<Vec<u8>> {
        self.run(Changes::Nothing, |context| {
            Ok(context.programs.save(&context.gl))
        })
    }
}

impl ModernFeatures for Gl {}

impl Interop for Gl {
    fn native_device(&self) -> Result<NativeDevice> {
        self.run(Changes::Nothing, |context| {
            // The host knows the handle of its own context, and the backend does not.
            let window_system = context.window_system.as_ref();
            let handle = window_system.map_or(0, |system| system.native_context());
            Ok(NativeDevice::gl(handle))
        })
    }

    fn native_buffer(&self, buffer: &Buffer, offset: u64) -> Result<NativeBuffer> {
        Ok(NativeBuffer::gl(buffer.name.0.get(), offset))
    }

    fn native_texture(&self, texture: &Texture) -> Result<NativeTexture> {
        texture.native()
    }

    unsafe fn import_texture(
        &self,
        spec: &TextureSpec,
        memory: &ExternalMemory,
    ) -> Result<Texture> {
        self.run(Changes::Bindings, |context| {
            context.import_texture(spec, memory)
        })
    }

    unsafe fn create_semaphore(
        &self,
        kind: SemaphoreKind,
        imported: Option<&ExternalHandle>,
    ) -> Result<NativeSemaphore> {
        self.run(Changes::Nothing, |context| {
            context.import_semaphore(kind, imported)
        })
    }

    unsafe fn destroy_semaphore(&self, semaphore: NativeSemaphore) {
        if let NativeSemaphore::Gl { name, .. } = semaphore {
            _ = self.run(Changes::Nothing, |context| {
                context.delete_semaphore(name);
                Ok(())
            });
        }
    }
}

impl Context {
    /// Destroys an object, but leaves alone what it only borrows. It changes no state that a host
    /// could have set.
    pub fn destroy(&mut self, object: Object<Gl>) {
        match object {
            Object::Buffer(buffer) if buffer.is_owned => {
                self.delete_buffer(buffer.name);
                self.release_buffer_memory(buffer.name);
            }
            Object::Texture(texture) if texture.is_owned => {
                self.delete_image(texture.image);
                if !texture.image.is_renderbuffer() {
                    self.release_texture_memory(texture.image.name.get());
                }
            }
            Object::View(view) if view.is_owned => self.delete_image(view.image),
            Object::Sampler(sampler) => self.delete_sampler(sampler),
            Object::Set(set) => self.delete_buffer_textures(&set.buffer_textures),
            Object::Pipeline(pipeline) => self.programs.delete(&self.gl, pipeline.program),
            Object::Queries(queries) => self.delete_queries(queries),
            Object::Surface(surface) => self.destroy_surface(&mut surface.lock()),
            _ => {}
        }
    }
}
