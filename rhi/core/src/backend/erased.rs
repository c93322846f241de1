//! The one place where a driver's type is erased. Above it objects are ids; below it they are native.

use super::{
    Bound, BufferId, BufferSpec, Driver, LayoutEntry, ListId, ListUse, Mapping, NextImage,
    ObjectId, Objects, PipelineId, PipelineSpec, QueriesId, QueryKind, SamplerId, SetId,
    SetLayoutId, Span, Step, Submission, SurfaceId, SurfaceSpec, TextureId, ViewId, ViewSpec,
};
use super::{
    Command, Interop, ModernFeatures, Payload, StructureId, StructureInput, StructureSizes,
    StructureSpec, Subject, Window,
};
use crate::types::native::{
    ExternalHandle, ExternalMemory, NativeBuffer, NativeCommands, NativeDevice, NativeSemaphore,
    NativeTexture, SemaphoreKind,
};
use crate::types::{PresentMode, TargetLayout, WindowSupport};
use crate::types::{SamplerState, Supported, TextureFormat, TextureSpec};
use parking_lot::Mutex;
use rhi_shader::Result;
use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

/// A [`Driver`], with ids in place of its objects. Each `unsafe` method has the safety rules of its namesake there.
pub(crate) trait AnyDriver: Send + Sync {
    fn format_support(&self, format: TextureFormat) -> Supported;
    unsafe fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(BufferId, Option<Mapping>)>;
    unsafe fn write_buffer(&self, to: Span, bytes: &[u8]) -> Result<()>;
    unsafe fn read_buffer(&self, from: Span, bytes: &mut [u8]) -> Result<()>;
    fn note_cpu_access(&self, start: Span, size: u64, writes: bool);
    unsafe fn create_texture(
        &self,
        spec: &TextureSpec,
        borrowed: Option<NativeTexture>,
    ) -> Result<TextureId>;
    unsafe fn create_view(&self, texture: TextureId, spec: &ViewSpec) -> Result<ViewId>;
    unsafe fn create_sampler(&self, state: &SamplerState) -> Result<SamplerId>;
    unsafe fn create_set_layout(&self, entries: &[LayoutEntry]) -> Result<SetLayoutId>;
    unsafe fn create_set(&self, layout: SetLayoutId, resources: &[Bound]) -> Result<SetId>;
    unsafe fn create_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        layouts: &[SetLayoutId],
    ) -> Result<PipelineId>;
    unsafe fn buffer_address(&self, start: Span) -> Result<u64>;
    unsafe fn write_heap(&self, index: u32, member: Bound) -> Result<()>;
    unsafe fn structure_sizes(&self, input: &StructureInput) -> Result<StructureSizes>;
    unsafe fn create_structure(&self, spec: &StructureSpec) -> Result<(StructureId, u64)>;
    unsafe fn create_queries(&self, kind: QueryKind, count: u32) -> Result<QueriesId>;
    unsafe fn read_queries(&self, queries: QueriesId) -> Result<Vec<u64>>;
    unsafe fn create_list(&self, steps: &[Step<'_>], usage: ListUse) -> Result<Option<ListId>>;
    unsafe fn create_draws(
        &self,
        target: &TargetLayout,
        commands: &[Command],
        payload: &Payload,
    ) -> Result<ListId>;
    unsafe fn destroy(&self, id: ObjectId);
    fn trim(&self);
    unsafe fn submit(&self, submission: &Submission<'_>) -> Result<()>;
    fn wait(&self, serial: u64, timeout: Duration) -> Result<u64>;
    fn report_later(&self, subject: Subject, report: Box<dyn FnOnce(Result<()>)>);
    fn finish(&self);
    fn window_support(&self, window: &Arc<dyn Window>) -> Result<WindowSupport>;
    fn create_surface(&self, spec: &SurfaceSpec) -> Result<(SurfaceId, TextureFormat)>;
    unsafe fn configure_surface(
        &self,
        surface: SurfaceId,
        size: [u32; 2],
        mode: PresentMode,
    ) -> Result<[u32; 2]>;
    unsafe fn acquire(
        &self,
        surface: SurfaceId,
        spec: &TextureSpec,
    ) -> Result<NextImage<TextureId>>;
    unsafe fn present(&self, surface: SurfaceId) -> Result<bool>;
    fn pipeline_cache(&self) -> Result<Vec<u8>>;
    fn native_device(&self) -> Result<NativeDevice>;
    fn native_buffer(&self, buffer: Span) -> Result<NativeBuffer>;
    fn native_texture(&self, texture: TextureId) -> Result<NativeTexture>;
    unsafe fn record_steps(&self, into: NativeCommands, steps: &[Step<'_>]) -> Result<()>;
    unsafe fn record_draws(
        &self,
        into: NativeCommands,
        commands: &[Command],
        payload: &Payload,
    ) -> Result<()>;
    unsafe fn import_texture(
        &self,
        spec: &TextureSpec,
        memory: &ExternalMemory,
    ) -> Result<TextureId>;
    fn export_buffer(&self, buffer: BufferId) -> Result<ExternalMemory>;
    fn export_texture(&self, texture: TextureId) -> Result<ExternalMemory>;
    unsafe fn create_semaphore(
        &self,
        kind: SemaphoreKind,
        imported: Option<&ExternalHandle>,
    ) -> Result<NativeSemaphore>;
    unsafe fn export_semaphore(&self, semaphore: NativeSemaphore) -> Result<ExternalHandle>;
    unsafe fn destroy_semaphore(&self, semaphore: NativeSemaphore);
    fn buffer_object(&self, buffer: BufferId) -> &dyn Any;
    fn texture_object(&self, texture: TextureId) -> &dyn Any;
    fn object_count(&self) -> usize;
}

pub(crate) fn erase<D: Interop + ModernFeatures>(driver: D) -> Box<dyn AnyDriver> {
    Box::new(Erased {
        driver,
        objects: Objects::new(),
    })
}

struct Erased<D: Driver> {
    driver: D,
    objects: Objects<D>,
}

#[expect(
    unsafe_op_in_unsafe_fn,
    reason = "each method only passes its caller's promise on to its namesake"
)]
impl<D: Interop + ModernFeatures> AnyDriver for Erased<D> {
    fn format_support(&self, format: TextureFormat) -> Supported {
        self.driver.format_support(format)
    }

    unsafe fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(BufferId, Option<Mapping>)> {
        let (buffer, mapping) = self.driver.create_buffer(spec)?;
        Ok((BufferId(self.objects.buffers.insert(buffer)), mapping))
    }

    unsafe fn write_buffer(&self, to: Span, bytes: &[u8]) -> Result<()> {
        self.driver
            .write_buffer(&self.objects[to.buffer], to.offset, bytes)
    }

    unsafe fn read_buffer(&self, from: Span, bytes: &mut [u8]) -> Result<()> {
        self.driver
            .read_buffer(&self.objects[from.buffer], from.offset, bytes)
    }

    fn note_cpu_access(&self, start: Span, size: u64, writes: bool) {
        let bytes = start.offset..start.offset + size;
        self.driver
            .note_cpu_access(&self.objects[start.buffer], bytes, writes);
    }

    unsafe fn create_texture(
        &self,
        spec: &TextureSpec,
        borrowed: Option<NativeTexture>,
    ) -> Result<TextureId> {
        let texture = self.driver.create_texture(spec, borrowed)?;
        Ok(TextureId(self.objects.textures.insert(texture)))
    }

    unsafe fn create_view(&self, texture: TextureId, spec: &ViewSpec) -> Result<ViewId> {
        let view = self.driver.create_view(&self.objects[texture], spec)?;
        Ok(ViewId(self.objects.views.insert(view)))
    }

    unsafe fn create_sampler(&self, state: &SamplerState) -> Result<SamplerId> {
        let sampler = self.driver.create_sampler(state)?;
        Ok(SamplerId(self.objects.samplers.insert(sampler)))
    }

    unsafe fn create_set_layout(&self, entries: &[LayoutEntry]) -> Result<SetLayoutId> {
        let layout = self.driver.create_set_layout(entries)?;
        Ok(SetLayoutId(self.objects.layouts.insert(layout)))
    }

    unsafe fn create_set(&self, layout: SetLayoutId, resources: &[Bound]) -> Result<SetId> {
        let set = self
            .driver
            .create_set(&self.objects[layout], resources, &self.objects)?;
        Ok(SetId(self.objects.sets.insert(set)))
    }

    unsafe fn create_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        layouts: &[SetLayoutId],
    ) -> Result<PipelineId> {
        let layouts: Vec<D::SetLayout> =
            layouts.iter().map(|&id| self.objects[id].clone()).collect();
        let pipeline = self.driver.create_pipeline(spec, &layouts)?;
        Ok(PipelineId(self.objects.pipelines.insert(pipeline)))
    }

    unsafe fn buffer_address(&self, start: Span) -> Result<u64> {
        Ok(self.driver.buffer_address(&self.objects[start.buffer])? + start.offset)
    }

    unsafe fn write_heap(&self, index: u32, member: Bound) -> Result<()> {
        self.driver.write_heap(index, member, &self.objects)
    }

    unsafe fn structure_sizes(&self, input: &StructureInput) -> Result<StructureSizes> {
        self.driver.structure_sizes(input)
    }

    unsafe fn create_structure(&self, spec: &StructureSpec) -> Result<(StructureId, u64)> {
        let (structure, address) = self.driver.create_structure(spec, &self.objects)?;
        Ok((
            StructureId(self.objects.structures.insert(structure)),
            address,
        ))
    }

    unsafe fn create_queries(&self, kind: QueryKind, count: u32) -> Result<QueriesId> {
        let queries = self.driver.create_queries(kind, count)?;
        Ok(QueriesId(self.objects.queries.insert(queries)))
    }

    unsafe fn read_queries(&self, queries: QueriesId) -> Result<Vec<u64>> {
        self.driver.read_queries(&self.objects[queries])
    }

    unsafe fn create_list(&self, steps: &[Step<'_>], usage: ListUse) -> Result<Option<ListId>> {
        let list = self.driver.create_list(steps, usage, &self.objects)?;
        Ok(list.map(|list| ListId(self.objects.lists.insert(list))))
    }

    unsafe fn create_draws(
        &self,
        target: &TargetLayout,
        commands: &[Command],
        payload: &Payload,
    ) -> Result<ListId> {
        let list = self
            .driver
            .create_draws(target, commands, payload, &self.objects)?;
        Ok(ListId(self.objects.lists.insert(list)))
    }

    fn window_support(&self, window: &Arc<dyn Window>) -> Result<WindowSupport> {
        self.driver.window_support(window)
    }

    unsafe fn destroy(&self, id: ObjectId) {
        if let Some(object) = self.objects.remove(id) {
            self.driver.destroy(object);
        }
    }

    fn trim(&self) {
        self.driver.trim();
    }

    unsafe fn submit(&self, submission: &Submission<'_>) -> Result<()> {
        self.driver.submit(submission, &self.objects)
    }

    fn wait(&self, serial: u64, timeout: Duration) -> Result<u64> {
        self.driver.wait(serial, timeout)
    }

    fn report_later(&self, subject: Subject, report: Box<dyn FnOnce(Result<()>)>) {
        self.driver.report_later(subject, report);
    }

    fn finish(&self) {
        self.driver.finish();
    }

    fn create_surface(&self, spec: &SurfaceSpec) -> Result<(SurfaceId, TextureFormat)> {
        let (surface, format) = self.driver.create_surface(spec)?;
        let index = self.objects.surfaces.insert(Arc::new(Mutex::new(surface)));
        Ok((SurfaceId(index), format))
    }

    unsafe fn configure_surface(
        &self,
        surface: SurfaceId,
        size: [u32; 2],
        mode: PresentMode,
    ) -> Result<[u32; 2]> {
        self.driver
            .configure_surface(&mut self.objects[surface].lock(), size, mode)
    }

    unsafe fn acquire(
        &self,
        surface: SurfaceId,
        spec: &TextureSpec,
    ) -> Result<NextImage<TextureId>> {
        let image = self
            .driver
            .acquire(&mut self.objects[surface].lock(), spec)?;
        Ok(image.map(|image| TextureId(self.objects.textures.insert(image))))
    }

    unsafe fn present(&self, surface: SurfaceId) -> Result<bool> {
        self.driver.present(&mut self.objects[surface].lock())
    }

    fn pipeline_cache(&self) -> Result<Vec<u8>> {
        self.driver.pipeline_cache()
    }

    fn native_device(&self) -> Result<NativeDevice> {
        self.driver.native_device()
    }

    fn native_buffer(&self, buffer: Span) -> Result<NativeBuffer> {
        self.driver
            .native_buffer(&self.objects[buffer.buffer], buffer.offset)
    }

    fn native_texture(&self, texture: TextureId) -> Result<NativeTexture> {
        self.driver.native_texture(&self.objects[texture])
    }

    unsafe fn record_steps(&self, into: NativeCommands, steps: &[Step<'_>]) -> Result<()> {
        self.driver.record_steps(into, steps, &self.objects)
    }

    unsafe fn record_draws(
        &self,
        into: NativeCommands,
        commands: &[Command],
        payload: &Payload,
    ) -> Result<()> {
        self.driver
            .record_draws(into, commands, payload, &self.objects)
    }

    unsafe fn import_texture(
        &self,
        spec: &TextureSpec,
        memory: &ExternalMemory,
    ) -> Result<TextureId> {
        let texture = self.driver.import_texture(spec, memory)?;
        Ok(TextureId(self.objects.textures.insert(texture)))
    }

    fn export_buffer(&self, buffer: BufferId) -> Result<ExternalMemory> {
        self.driver.export_buffer(&self.objects[buffer])
    }

    fn export_texture(&self, texture: TextureId) -> Result<ExternalMemory> {
        self.driver.export_texture(&self.objects[texture])
    }

    unsafe fn create_semaphore(
        &self,
        kind: SemaphoreKind,
        imported: Option<&ExternalHandle>,
    ) -> Result<NativeSemaphore> {
        self.driver.create_semaphore(kind, imported)
    }

    unsafe fn export_semaphore(&self, semaphore: NativeSemaphore) -> Result<ExternalHandle> {
        self.driver.export_semaphore(semaphore)
    }

    unsafe fn destroy_semaphore(&self, semaphore: NativeSemaphore) {
        self.driver.destroy_semaphore(semaphore)
    }

    fn buffer_object(&self, buffer: BufferId) -> &dyn Any {
        &self.objects[buffer]
    }

    fn texture_object(&self, texture: TextureId) -> &dyn Any {
        &self.objects[texture]
    }

    fn object_count(&self) -> usize {
        self.objects.len()
    }
}

impl<D: Driver> Drop for Erased<D> {
    fn drop(&mut self) {
        self.driver.finish();
        // SAFETY: the GPU is idle, and no other thread can reach a driver that is being dropped.
        self.objects
            .drain(|object| unsafe { self.driver.destroy(object) });
    }
}
