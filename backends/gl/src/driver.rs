//! The device, and its side of the contract with the core. Each call is carried to the context, where other modules
//! do the work.

use crate::adopt::{Adopted, Touches};
use crate::bindings::Set;
use crate::context::{Context, Description};
use crate::pipeline::Pipeline;
use crate::queue::Queries;
use crate::resource::{Buffer, Texture, View};
use crate::surface::{Handles, Surface};
use crate::thread::Thread;
use glow::HasContext;
use rhi_core::backend::*;
use rhi_core::native::{NativeBuffer, NativeDevice, NativeTexture};
use rhi_core::{Result, Rhi, TextureFormat};
use std::sync::Arc;
use std::time::Duration;

/// Where the context lives.
pub(crate) enum Home {
    Own(Thread),
    Adopted(Box<Adopted>),
}

pub(crate) struct Gl {
    home: Home,
    formats: Vec<Supported>,
}

impl Gl {
    pub fn open(home: Home, description: Description, settings: &Settings) -> Rhi {
        open(
            Self {
                home,
                formats: description.formats,
            },
            description.capabilities,
            settings,
        )
    }

    fn run<T: Send>(
        &self,
        touches: Touches,
        work: impl FnOnce(&mut Context) -> Result<T> + Send,
    ) -> Result<T> {
        match &self.home {
            Home::Own(thread) => thread.run(work),
            Home::Adopted(adopted) => adopted.run(touches, work),
        }
    }
}

// SAFETY: mappings are persistent and coherent, and a serial is complete when the fence after its work is.
unsafe impl Driver for Gl {
    type Buffer = Buffer;
    type Texture = Texture;
    type View = View;
    type Sampler = glow::Sampler;
    type SetLayout = Arc<[LayoutEntry]>;
    type Set = Set;
    type Pipeline = Pipeline;
    type Queries = Queries;
    type List = ();
    type Surface = Surface;

    fn format_support(&self, format: TextureFormat) -> Supported {
        self.formats[format as usize]
    }

    fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(Buffer, Option<Mapping>)> {
        self.run(Touches::Bindings, |context| context.new_buffer(spec))
    }

    fn write_buffer(&self, buffer: &Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        self.run(Touches::Bindings, |context| {
            context.write_buffer(buffer.name, offset, bytes)
        })
    }

    fn read_buffer(&self, buffer: &Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.run(Touches::Bindings, |context| {
            context.read_buffer(buffer.name, offset, bytes)
        })
    }

    fn create_texture(
        &self,
        spec: &TextureSpec,
        borrowed: Option<NativeTexture>,
    ) -> Result<Texture> {
        self.run(Touches::Bindings, |context| match borrowed {
            Some(native) => context.wrap_texture(spec, native),
            None => context.new_texture(spec),
        })
    }

    fn create_view(&self, texture: &Texture, spec: &ViewSpec) -> Result<View> {
        self.run(Touches::Bindings, |context| context.new_view(texture, spec))
    }

    fn create_sampler(&self, state: &SamplerState) -> Result<glow::Sampler> {
        self.run(Touches::Nothing, |context| context.new_sampler(state))
    }

    fn create_set_layout(&self, entries: &[LayoutEntry]) -> Result<Self::SetLayout> {
        Ok(entries.into())
    }

    fn create_set(
        &self,
        layout: &Self::SetLayout,
        resources: &[Bound],
        objects: &Objects<Self>,
    ) -> Result<Set> {
        Ok(Set::new(layout, resources, objects))
    }

    fn create_pipeline(&self, spec: &PipelineSpec<'_>, _: &[Self::SetLayout]) -> Result<Pipeline> {
        self.run(Touches::Bindings, |context| context.new_pipeline(spec))
    }

    fn create_queries(&self, kind: QueryKind, count: u32) -> Result<Queries> {
        self.run(Touches::Nothing, |context| context.new_queries(kind, count))
    }

    fn read_queries(&self, queries: &Queries) -> Result<Vec<u64>> {
        self.run(Touches::Bindings, |context| context.query_results(queries))
    }

    fn destroy(&self, object: Object<Self>) {
        match &self.home {
            _ if matches!(object, Object::Set(_) | Object::SetLayout(_)) => {}
            // The window may go as soon as this returns.
            Home::Own(thread) if matches!(object, Object::Surface(_)) => {
                _ = thread.run(|context| {
                    context.destroy(object);
                    Ok(())
                })
            }
            Home::Own(thread) => thread.post(|context| context.destroy(object)),
            Home::Adopted(adopted) => adopted.destroy(object),
        }
    }

    fn submit(&self, submission: &Submission<'_>, objects: &Objects<Self>) -> Result<()> {
        self.run(Touches::Everything, |context| {
            context.submit(submission, objects)
        })
    }

    fn wait(&self, serial: u64, timeout: Duration) -> Result<u64> {
        match &self.home {
            Home::Own(thread) => thread.wait(serial, timeout),
            Home::Adopted(adopted) => {
                adopted.run(Touches::Nothing, |context| context.wait(serial, timeout))
            }
        }
    }

    fn finish(&self) {
        _ = self.run(Touches::Nothing, Context::finish);
    }

    fn create_surface(&self, spec: &SurfaceSpec) -> Result<(Surface, TextureFormat)> {
        let handles = Handles::of(spec)?;
        self.run(Touches::Nothing, |context| {
            context.new_surface(spec, handles)
        })
    }

    fn configure_surface(&self, surface: &mut Surface, size: [u32; 2]) -> Result<[u32; 2]> {
        self.run(Touches::Bindings, |context| {
            context.resize_surface(surface, size)
        })
    }

    fn acquire(&self, surface: &mut Surface, _: &TextureSpec) -> Result<Option<Texture>> {
        Ok(surface.image.as_ref().map(Texture::lend))
    }

    fn present(&self, surface: &mut Surface) -> Result<bool> {
        self.run(Touches::Everything, |context| context.show(surface))
    }

    fn pipeline_cache(&self) -> Result<Vec<u8>> {
        self.run(Touches::Nothing, |context| {
            Ok(context.programs.save(&context.gl))
        })
    }

    fn native_device(&self) -> Result<NativeDevice> {
        self.run(Touches::Nothing, |context| {
            Ok(NativeDevice::gl(
                context.windows.as_ref().map_or(0, |w| w.context()),
            ))
        })
    }

    fn native_buffer(&self, buffer: &Buffer, offset: u64) -> Result<NativeBuffer> {
        Ok(NativeBuffer::gl(buffer.name.0.get(), offset))
    }

    fn native_texture(&self, texture: &Texture) -> Result<NativeTexture> {
        texture.native()
    }
}

impl Context {
    pub fn destroy(&mut self, object: Object<Gl>) {
        let gl = &self.gl;
        // SAFETY: the contract.
        unsafe {
            match object {
                Object::Buffer(buffer) if buffer.is_owned => gl.delete_buffer(buffer.name),
                Object::Texture(texture) if texture.is_owned => self.delete_image(texture.image),
                Object::View(view) if view.is_owned => self.delete_image(view.image),
                Object::Sampler(sampler) => gl.delete_sampler(sampler),
                Object::Pipeline(pipeline) => self.programs.delete(gl, pipeline.program),
                Object::Queries(queries) => queries
                    .names
                    .into_iter()
                    .for_each(|query| gl.delete_query(query)),
                Object::Surface(surface) => self.destroy_surface(&mut surface.lock()),
                _ => {}
            }
        }
    }
}
