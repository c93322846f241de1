use crate::monitor::Monitor;
use rhi_core::backend::*;
use rhi_core::native::NativeTexture;
use rhi_core::{FormatUses, Result, TextureFormat};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

pub(crate) struct Null {
    monitor: Option<Arc<Monitor>>,
    submitted: AtomicU64,
    objects_made: AtomicU64,
}

/// Numbers, unlike the core's ids, are never reused.
pub(crate) struct Buffer {
    pub number: u64,
    pub is_staging: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Texture {
    pub number: u64,
    pub layers: u32,
    pub is_volume: bool,
}

impl Null {
    pub fn new(monitor: Option<Arc<Monitor>>) -> Self {
        Self {
            monitor,
            submitted: AtomicU64::new(0),
            objects_made: AtomicU64::new(0),
        }
    }

    fn next_number(&self) -> u64 {
        self.objects_made.fetch_add(1, Relaxed)
    }
}

// SAFETY: it maps nothing, and there is no GPU to be still working.
unsafe impl Driver for Null {
    type Buffer = Buffer;
    type Texture = Texture;
    type View = (Texture, ViewSpec);
    type Sampler = ();
    type SetLayout = Arc<[LayoutEntry]>;
    type Set = Vec<(LayoutEntry, Bound)>;
    type Pipeline = ();
    type Queries = u32;
    type List = ();
    type Surface = ();

    fn format_support(&self, _: TextureFormat) -> Supported {
        use FormatUses as U;
        let read = U::SAMPLED | U::FILTER | U::COPY | U::READBACK;
        let written =
            U::STORAGE | U::STORAGE_READ_WRITE | U::RENDER_TARGET | U::BLEND | U::GENERATE_MIPS;
        Supported {
            uses: read | written,
            sample_counts: 1 | 2 | 4 | 8,
        }
    }

    unsafe fn create_buffer(&self, spec: &BufferSpec<'_>) -> Result<(Buffer, Option<Mapping>)> {
        let is_staging = matches!(
            spec.backing,
            Backing::New(Memory::Upload | Memory::Staging | Memory::Readback)
        );
        Ok((
            Buffer {
                number: self.next_number(),
                is_staging,
            },
            None,
        ))
    }

    unsafe fn write_buffer(&self, _: &Buffer, _: u64, _: &[u8]) -> Result<()> {
        Ok(())
    }

    unsafe fn read_buffer(&self, _: &Buffer, _: u64, bytes: &mut [u8]) -> Result<()> {
        bytes.fill(0);
        Ok(())
    }

    unsafe fn create_texture(
        &self,
        spec: &TextureSpec,
        _: Option<NativeTexture>,
    ) -> Result<Texture> {
        Ok(Texture {
            number: self.next_number(),
            layers: spec.layers,
            is_volume: spec.kind == rhi_core::TextureKind::D3,
        })
    }

    unsafe fn create_view(&self, texture: &Texture, spec: &ViewSpec) -> Result<Self::View> {
        Ok((*texture, spec.clone()))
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
        Ok(elements(layout, resources)
            .map(|element| (*element.entry, element.bound))
            .collect())
    }

    unsafe fn create_pipeline(&self, _: &PipelineSpec<'_>, _: &[Self::SetLayout]) -> Result<()> {
        Ok(())
    }

    unsafe fn create_queries(&self, _: QueryKind, count: u32) -> Result<u32> {
        Ok(count)
    }

    unsafe fn read_queries(&self, &count: &u32) -> Result<Vec<u64>> {
        Ok(vec![0; count as usize])
    }

    unsafe fn destroy(&self, _: Object<Self>) {}

    unsafe fn submit(&self, submission: &Submission<'_>, objects: &Objects<Self>) -> Result<()> {
        self.monitor
            .iter()
            .for_each(|monitor| monitor.record(submission.steps, objects));
        submission
            .serial
            .inspect(|&serial| self.submitted.store(serial, Relaxed));
        Ok(())
    }

    fn wait(&self, _: u64, timeout: Duration) -> Result<u64> {
        let runs = self
            .monitor
            .as_ref()
            .is_none_or(|monitor| monitor.runs_within(timeout));
        Ok(if runs {
            self.submitted.load(Relaxed)
        } else {
            0
        })
    }

    fn finish(&self) {}

    fn create_surface(&self, spec: &SurfaceSpec) -> Result<((), TextureFormat)> {
        Ok(((), spec.formats[0]))
    }

    unsafe fn configure_surface(&self, _: &mut (), size: [u32; 2]) -> Result<[u32; 2]> {
        Ok(size)
    }

    unsafe fn acquire(&self, _: &mut (), spec: &TextureSpec) -> Result<Option<Texture>> {
        // SAFETY: this driver trusts nothing.
        unsafe { self.create_texture(spec, None) }.map(Some)
    }

    unsafe fn present(&self, _: &mut ()) -> Result<bool> {
        Ok(true)
    }
}
