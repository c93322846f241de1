//! The one place where a driver's type is erased. Above it objects are ids; below it they are native.

use super::*;
use parking_lot::{Mutex, RwLock};
use std::sync::Arc;

/// A [`Driver`], with ids in place of its objects.
pub(crate) trait AnyDriver: Send + Sync {
    fn format_support(&self, format: TextureFormat) -> Supported;
    fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(BufferId, Option<Mapping>)>;
    fn write_buffer(&self, to: Span, bytes: &[u8]) -> Result<()>;
    fn read_buffer(&self, from: Span, bytes: &mut [u8]) -> Result<()>;
    fn create_texture(
        &self,
        spec: &TextureSpec,
        borrowed: Option<NativeTexture>,
    ) -> Result<TextureId>;
    fn create_view(&self, texture: TextureId, spec: &ViewSpec) -> Result<ViewId>;
    fn create_sampler(&self, state: &SamplerState) -> Result<SamplerId>;
    fn create_set_layout(&self, entries: &[LayoutEntry]) -> Result<SetLayoutId>;
    fn create_set(&self, layout: SetLayoutId, resources: &[Bound]) -> Result<SetId>;
    fn create_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        layouts: &[SetLayoutId],
    ) -> Result<PipelineId>;
    fn create_queries(&self, kind: QueryKind, count: u32) -> Result<QueriesId>;
    fn read_queries(&self, queries: QueriesId) -> Result<Vec<u64>>;
    fn create_list(&self, steps: &[Step<'_>]) -> Result<Option<ListId>>;
    fn destroy(&self, id: ObjectId);
    fn trim(&self);
    fn submit(&self, submission: &Submission<'_>) -> Result<()>;
    fn wait(&self, serial: u64, timeout: Duration) -> Result<u64>;
    fn create_surface(&self, spec: &SurfaceSpec) -> Result<(SurfaceId, TextureFormat)>;
    fn configure_surface(&self, surface: SurfaceId, size: [u32; 2]) -> Result<[u32; 2]>;
    fn acquire(&self, surface: SurfaceId, spec: &TextureSpec) -> Result<Option<TextureId>>;
    fn present(&self, surface: SurfaceId) -> Result<bool>;
    fn pipeline_cache(&self) -> Result<Vec<u8>>;
    fn native_device(&self) -> Result<NativeDevice>;
    fn native_buffer(&self, buffer: Span) -> Result<NativeBuffer>;
    fn native_texture(&self, texture: TextureId) -> Result<NativeTexture>;
    fn object_count(&self) -> usize;
}

pub(crate) fn erase<D: Driver>(driver: D) -> Box<dyn AnyDriver> {
    Box::new(Erased {
        driver,
        objects: RwLock::new(Objects::new()),
    })
}

struct Erased<D: Driver> {
    driver: D,
    objects: RwLock<Objects<D>>,
}

impl<D: Driver> Erased<D> {
    /// Surfaces wait for the display, so they are used outside the tables' lock.
    fn surface(&self, id: SurfaceId) -> Arc<Mutex<D::Surface>> {
        self.objects.read()[id].clone()
    }
}

impl<D: Driver> AnyDriver for Erased<D> {
    fn format_support(&self, format: TextureFormat) -> Supported {
        self.driver.format_support(format)
    }

    fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(BufferId, Option<Mapping>)> {
        let (buffer, mapping) = self.driver.create_buffer(spec)?;
        Ok((
            BufferId(self.objects.write().buffers.insert(buffer)),
            mapping,
        ))
    }

    fn write_buffer(&self, to: Span, bytes: &[u8]) -> Result<()> {
        self.driver
            .write_buffer(&self.objects.read()[to.buffer], to.offset, bytes)
    }

    fn read_buffer(&self, from: Span, bytes: &mut [u8]) -> Result<()> {
        self.driver
            .read_buffer(&self.objects.read()[from.buffer], from.offset, bytes)
    }

    fn create_texture(
        &self,
        spec: &TextureSpec,
        borrowed: Option<NativeTexture>,
    ) -> Result<TextureId> {
        let texture = self.driver.create_texture(spec, borrowed)?;
        Ok(TextureId(self.objects.write().textures.insert(texture)))
    }

    fn create_view(&self, texture: TextureId, spec: &ViewSpec) -> Result<ViewId> {
        let view = self
            .driver
            .create_view(&self.objects.read()[texture], spec)?;
        Ok(ViewId(self.objects.write().views.insert(view)))
    }

    fn create_sampler(&self, state: &SamplerState) -> Result<SamplerId> {
        let sampler = self.driver.create_sampler(state)?;
        Ok(SamplerId(self.objects.write().samplers.insert(sampler)))
    }

    fn create_set_layout(&self, entries: &[LayoutEntry]) -> Result<SetLayoutId> {
        let layout = self.driver.create_set_layout(entries)?;
        Ok(SetLayoutId(self.objects.write().layouts.insert(layout)))
    }

    fn create_set(&self, layout: SetLayoutId, resources: &[Bound]) -> Result<SetId> {
        let mut objects = self.objects.write();
        let set = self
            .driver
            .create_set(&objects[layout], resources, &objects)?;
        Ok(SetId(objects.sets.insert(set)))
    }

    fn create_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        layouts: &[SetLayoutId],
    ) -> Result<PipelineId> {
        let layouts: Vec<D::SetLayout> = layouts
            .iter()
            .map(|&id| self.objects.read()[id].clone())
            .collect();
        let pipeline = self.driver.create_pipeline(spec, &layouts)?;
        Ok(PipelineId(self.objects.write().pipelines.insert(pipeline)))
    }

    fn create_queries(&self, kind: QueryKind, count: u32) -> Result<QueriesId> {
        let queries = self.driver.create_queries(kind, count)?;
        Ok(QueriesId(self.objects.write().queries.insert(queries)))
    }

    fn read_queries(&self, queries: QueriesId) -> Result<Vec<u64>> {
        self.driver.read_queries(&self.objects.read()[queries])
    }

    fn create_list(&self, steps: &[Step<'_>]) -> Result<Option<ListId>> {
        let objects = self.objects.read();
        Ok(self
            .driver
            .create_list(steps, &objects)?
            .map(|list| ListId(objects.lists.lock().insert(list))))
    }

    fn destroy(&self, id: ObjectId) {
        let object = match id {
            ObjectId::List(id) => self.objects.read().remove_list(id),
            _ => self.objects.write().remove(id),
        };
        object
            .into_iter()
            .for_each(|object| self.driver.destroy(object));
    }

    fn trim(&self) {
        self.driver.trim();
    }

    fn submit(&self, submission: &Submission<'_>) -> Result<()> {
        self.driver.submit(submission, &self.objects.read())
    }

    fn wait(&self, serial: u64, timeout: Duration) -> Result<u64> {
        self.driver.wait(serial, timeout)
    }

    fn create_surface(&self, spec: &SurfaceSpec) -> Result<(SurfaceId, TextureFormat)> {
        let (surface, format) = self.driver.create_surface(spec)?;
        Ok((
            SurfaceId(
                self.objects
                    .write()
                    .surfaces
                    .insert(Arc::new(Mutex::new(surface))),
            ),
            format,
        ))
    }

    fn configure_surface(&self, surface: SurfaceId, size: [u32; 2]) -> Result<[u32; 2]> {
        self.driver
            .configure_surface(&mut self.surface(surface).lock(), size)
    }

    fn acquire(&self, surface: SurfaceId, spec: &TextureSpec) -> Result<Option<TextureId>> {
        let image = self
            .driver
            .acquire(&mut self.surface(surface).lock(), spec)?;
        Ok(image.map(|image| TextureId(self.objects.write().textures.insert(image))))
    }

    fn present(&self, surface: SurfaceId) -> Result<bool> {
        self.driver.present(&mut self.surface(surface).lock())
    }

    fn pipeline_cache(&self) -> Result<Vec<u8>> {
        self.driver.pipeline_cache()
    }

    fn native_device(&self) -> Result<NativeDevice> {
        self.driver.native_device()
    }

    fn native_buffer(&self, buffer: Span) -> Result<NativeBuffer> {
        self.driver
            .native_buffer(&self.objects.read()[buffer.buffer], buffer.offset)
    }

    fn native_texture(&self, texture: TextureId) -> Result<NativeTexture> {
        self.driver.native_texture(&self.objects.read()[texture])
    }

    fn object_count(&self) -> usize {
        self.objects.read().len()
    }
}

impl<D: Driver> Drop for Erased<D> {
    fn drop(&mut self) {
        self.driver.finish();
        self.objects
            .get_mut()
            .drain(|object| self.driver.destroy(object));
    }
}
