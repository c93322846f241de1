//! The driver, which tells its monitor of all that it is asked to do.

use crate::commands::translate;
use crate::event::{Bytes, Event, ResourceNumber};
use crate::monitor::Monitor;
use crate::referents::Referents;
use crate::resource::{Allocation, Binding, Buffer, Pipeline, Queries, Texture, View};
use parking_lot::Mutex;
use rhi_core::backend::{
    Backing, Bound, BufferSpec, Driver, Interop, LayoutEntry, Mapping, Memory, ModernFeatures,
    NextImage, Object, Objects, PipelineSpec, QueryKind, STRUCTURE_ALIGNMENT, SamplerState,
    StructureInput, StructureSizes, StructureSpec, Submission, Supported, SurfaceSpec, TextureSpec,
    ViewSpec, Window, elements, window_support,
};
use rhi_core::native::NativeTexture;
use rhi_core::{FormatUses, Result, TextureFormat};
use rhi_core::{PresentMode, WindowSupport};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

pub(crate) struct Null {
    monitor: Option<Arc<Monitor>>,
    /// Whether the buffers that the CPU can reach get real memory.
    maps: bool,
    last_serial: AtomicU64,
    resources_made: AtomicU64,
    referents: Mutex<Referents>,
}

impl Null {
    pub fn new(monitor: Option<Arc<Monitor>>, maps: bool) -> Self {
        Self {
            monitor,
            maps,
            last_serial: AtomicU64::new(0),
            resources_made: AtomicU64::new(0),
            referents: Mutex::default(),
        }
    }

    fn next_number(&self) -> ResourceNumber {
        ResourceNumber(self.resources_made.fetch_add(1, Relaxed))
    }

    fn record(&self, event: Event) {
        if let Some(monitor) = &self.monitor {
            monitor.record([event]);
        }
    }
}

// SAFETY: each mapping is ordinary memory that its buffer owns, and there is no GPU to be still working.
unsafe impl Driver for Null {
    type Buffer = Buffer;
    type Texture = Texture;
    type View = View;
    type Sampler = ();
    type SetLayout = Arc<[LayoutEntry]>;
    type Set = Vec<Binding>;
    type Pipeline = Pipeline;
    type Queries = Queries;
    type List = ();
    type Structure = Bytes;
    type Surface = ();

    fn format_support(&self, _: TextureFormat) -> Supported {
        let reads = FormatUses::SAMPLED | FormatUses::FILTER | FormatUses::READBACK;
        let storage = FormatUses::STORAGE | FormatUses::STORAGE_READ_WRITE;
        let drawing = FormatUses::RENDER_TARGET | FormatUses::BLEND | FormatUses::GENERATE_MIPS;
        Supported {
            uses: FormatUses::COPY | reads | storage | drawing,
            sample_counts: 1 | 2 | 4 | 8,
        }
    }

    unsafe fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(Buffer, Option<Mapping>)> {
        let mut buffer = Buffer {
            number: self.next_number(),
            size: spec.size,
            allocation: None,
            indices: None,
        };
        if matches!(spec.backing, Backing::New(Memory::Table)) {
            buffer.indices = Some(Mutex::new(vec![0; spec.size as usize / size_of::<u32>()]));
        } else if self.maps && !matches!(spec.backing, Backing::New(Memory::Device)) {
            buffer.allocation = Some(Allocation::new(spec.size)?);
        }
        let mapping = buffer.allocation.as_ref().map(Allocation::mapping);
        Ok((buffer, mapping))
    }

    unsafe fn write_buffer(&self, buffer: &Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        self.record(Event::CpuWrite(buffer.bytes(offset, bytes.len() as u64)));
        Ok(())
    }

    unsafe fn read_buffer(&self, buffer: &Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.record(Event::CpuRead(buffer.bytes(offset, bytes.len() as u64)));
        bytes.fill(0);
        Ok(())
    }

    fn note_cpu_access(&self, buffer: &Buffer, range: Range<u64>, writes: bool) {
        let bytes = buffer.bytes(range.start, range.end - range.start);
        if writes {
            self.record(Event::CpuWrite(bytes));
        } else {
            self.record(Event::CpuRead(bytes));
        }
    }

    unsafe fn create_texture(
        &self,
        spec: &TextureSpec,
        _: Option<NativeTexture>,
    ) -> Result<Texture> {
        Ok(Texture::new(self.next_number(), spec))
    }

    unsafe fn create_view(&self, texture: &Texture, spec: &ViewSpec) -> Result<View> {
        Ok(View {
            texture: *texture,
            spec: spec.clone(),
        })
    }

    unsafe fn create_sampler(&self, _: &SamplerState) -> Result<()> {
        Ok(())
    }

    unsafe fn create_set_layout(&self, entries: &[LayoutEntry]) -> Result<Self::SetLayout> {
        Ok(entries.into())
    }

    unsafe fn create_set(
        &self,
        layout: &Self::SetLayout,
        resources: &[Bound],
        _: &Objects<Self>,
    ) -> Result<Self::Set> {
        let bindings = elements(layout, resources).map(|element| Binding {
            entry: *element.entry,
            bound: element.bound,
        });
        Ok(bindings.collect())
    }

    unsafe fn create_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        _: &[Self::SetLayout],
    ) -> Result<Pipeline> {
        let is_aliased = spec
            .stages
            .iter()
            .any(|stage| stage.aliased.contains(&true));
        Ok(Pipeline { is_aliased })
    }

    unsafe fn create_queries(&self, kind: QueryKind, count: u32) -> Result<Queries> {
        Ok(Queries { kind, count })
    }

    unsafe fn read_queries(&self, queries: &Queries) -> Result<Vec<u64>> {
        let value = if queries.kind == QueryKind::CompactedSize {
            STRUCTURE_ALIGNMENT
        } else {
            0
        };
        Ok(vec![value; queries.count as usize])
    }

    unsafe fn destroy(&self, object: Object<Self>) {
        match object {
            Object::Buffer(buffer) => self.record(Event::Destroyed(buffer.number)),
            Object::Texture(texture) => self.record(Event::Destroyed(texture.number)),
            _ => {}
        }
    }

    unsafe fn submit(&self, submission: &Submission<'_>, objects: &Objects<Self>) -> Result<()> {
        if let Some(monitor) = &self.monitor {
            monitor.record(translate(submission, objects, &mut self.referents.lock()));
        }
        if let Some(serial) = submission.serial {
            self.last_serial.store(serial, Relaxed);
        }
        Ok(())
    }

    fn wait(&self, serial: u64, timeout: Duration) -> Result<u64> {
        let submitted = self.last_serial.load(Relaxed);
        match &self.monitor {
            Some(monitor) => Ok(monitor.wait(serial, submitted, timeout)),
            None => Ok(submitted),
        }
    }

    fn finish(&self) {
        if let Some(monitor) = &self.monitor {
            monitor.finish(self.last_serial.load(Relaxed));
        }
    }

    fn window_support(&self, _: &Arc<dyn Window>) -> Result<WindowSupport> {
        Ok(window_support(
            |format, _| !format.is_compressed() && !format.has_depth(),
            true,
        ))
    }

    fn create_surface(&self, spec: &SurfaceSpec) -> Result<((), TextureFormat)> {
        Ok(((), spec.formats[0]))
    }

    unsafe fn configure_surface(
        &self,
        _: &mut (),
        size: [u32; 2],
        _: PresentMode,
    ) -> Result<[u32; 2]> {
        Ok(size)
    }

    unsafe fn acquire(&self, _: &mut (), spec: &TextureSpec) -> Result<NextImage<Texture>> {
        Ok(NextImage::Ready(Texture::new(self.next_number(), spec)))
    }

    unsafe fn present(&self, _: &mut ()) -> Result<bool> {
        Ok(true)
    }
}

impl ModernFeatures for Null {
    unsafe fn buffer_address(&self, buffer: &Buffer) -> Result<u64> {
        // No buffer is so large that it would reach the next.
        Ok((buffer.number.0 + 1) << 40)
    }

    unsafe fn write_heap(&self, index: u32, member: Bound, _: &Objects<Self>) -> Result<()> {
        self.referents.lock().heap.insert(index, member);
        Ok(())
    }

    unsafe fn structure_sizes(&self, _: &StructureInput) -> Result<StructureSizes> {
        Ok(StructureSizes {
            structure: 2 * STRUCTURE_ALIGNMENT,
            build_scratch: 2 * STRUCTURE_ALIGNMENT,
            update_scratch: STRUCTURE_ALIGNMENT,
        })
    }

    unsafe fn create_structure(
        &self,
        spec: &StructureSpec,
        objects: &Objects<Self>,
    ) -> Result<(Bytes, u64)> {
        let bytes = objects[spec.start.buffer].bytes(spec.start.offset, spec.size);
        let structures = &mut self.referents.lock().structures;
        if self.monitor.is_some() {
            structures.push(bytes.clone());
        }
        Ok((bytes, structures.len() as u64))
    }
}

impl Interop for Null {}
