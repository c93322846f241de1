//! The program's own pages, which the GPU copies to and from with no staging.

use crate::backend::{Backing, Mapping, Span};
use crate::device::{Block, Device};
use bytemuck::Pod;
use parking_lot::Mutex;
use rhi_shader::{Feature, Result};
use std::alloc::Layout;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

/// The coarsest alignment that drivers ask of imported memory.
const PAGE: usize = 64 << 10;

/// An array in CPU memory that the GPU can copy to and from directly, for the largest transfers.
///
/// It is an ordinary slice, and stays one after shutdown. Give it, or any part of it, to
/// [`upload_buffer`](crate::Recorder::upload_buffer), [`upload_texture`](crate::Recorder::upload_texture) or a
/// buffer's [`wait_into`](crate::Readback::wait_into): a large transfer then skips staging, and returns when the GPU's
/// copy is done. A frame can also fill it while the program goes on; see [`Delivery`](crate::Delivery).
///
/// ```
/// use rhi::BufferUsage;
///
/// # let rhi = rhi::open()?;
/// let mut memory = rhi.new_host_memory::<u32>(1 << 20)?;
/// memory.fill(7);
/// let buffer = rhi.new_buffer(BufferUsage::STORAGE, 4 << 20)?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame.upload_buffer(&buffer, 0, &memory)?;
/// frame.fill_buffer(buffer.slice(..4), 1)?;
/// let readback = frame.read_back_buffer(&buffer, ..)?;
/// frame.submit()?;
/// readback.wait_into(&mut memory)?;
/// assert_eq!(memory[..3], [1, 7, 7]);
/// # Ok::<(), rhi::Error>(())
/// ```
pub struct HostMemory<T> {
    pages: Arc<Pages>,
    len: usize,
    _import: Option<Arc<Import>>,
    element: PhantomData<T>,
}

struct Pages {
    start: Mapping,
    layout: Layout,
}

impl Pages {
    /// Allocates zeroed pages for `len` elements, if there is room.
    fn new<T>(len: usize) -> Option<Self> {
        let elements = Layout::array::<T>(len).ok()?.align_to(PAGE).ok()?;
        let size = elements.pad_to_align().size().max(PAGE);
        let layout = Layout::from_size_align(size, elements.align()).ok()?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { std::alloc::alloc_zeroed(layout) })?;
        Some(Self {
            start: Mapping(start),
            layout,
        })
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: they were allocated with this layout.
        unsafe { std::alloc::dealloc(self.start.0.as_ptr(), self.layout) }
    }
}

/// Pages as a native buffer. The fields drop in this order, so the pages outlive the buffer.
pub(crate) struct Import {
    block: Block,
    pages: Arc<Pages>,
}

/// Where the GPU finds some bytes of a [`HostMemory`].
pub(crate) struct ImportedBytes {
    pub import: Arc<Import>,
    pub span: Span,
}

/// The pages that a device has imported.
#[derive(Default)]
pub(crate) struct Imports(Mutex<Vec<Weak<Import>>>);

impl Imports {
    /// Finds the import that holds all of `bytes`, if one does.
    pub fn find(&self, bytes: &[u8]) -> Option<ImportedBytes> {
        let live: Vec<Arc<Import>> = self.0.lock().iter().filter_map(Weak::upgrade).collect();
        for import in live {
            let Pages { start, layout } = &*import.pages;
            if let Some(offset) = bytes.as_ptr().addr().checked_sub(start.0.addr().get())
                && offset + bytes.len() <= layout.size()
            {
                let span = import.block.span(offset as u64);
                return Some(ImportedBytes { import, span });
            }
        }
        None
    }

    fn add(&self, device: &Arc<Device>, pages: &Arc<Pages>) -> Result<Arc<Import>> {
        // SAFETY: the pages have that size, and the import holds them for longer than its block.
        let block = unsafe {
            Block::over(
                device,
                pages.layout.size() as u64,
                Backing::Host(pages.start),
            )
        }?;
        let import = Arc::new(Import {
            block,
            pages: pages.clone(),
        });
        let mut imports = self.0.lock();
        imports.retain(|import| import.strong_count() > 0);
        imports.push(Arc::downgrade(&import));
        Ok(import)
    }
}

impl<T: Pod> HostMemory<T> {
    pub(crate) fn create(device: &Arc<Device>, imports: &Imports, len: usize) -> Result<Self> {
        device.check_open()?;
        let bytes = len.saturating_mul(size_of::<T>());
        let pages = Arc::new(device.allocate_on_cpu(bytes, || Pages::new::<T>(len))?);
        let capabilities = &device.capabilities;
        let fits = pages.layout.size() as u64 <= capabilities.limits.max_buffer_size;
        let mut import = None;
        if fits && capabilities.features.contains(Feature::HostMemory) {
            import = Some(imports.add(device, &pages)?);
        }
        Ok(Self {
            pages,
            len,
            _import: import,
            element: PhantomData,
        })
    }
}

impl<T: Pod> Deref for HostMemory<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the pages hold `len` aligned elements, any bytes are a `Pod` value, and the GPU writes them only
        // during a call that borrows them mutably, or while a `Delivery` owns them.
        unsafe { std::slice::from_raw_parts(self.pages.start.0.as_ptr().cast(), self.len) }
    }
}

impl<T: Pod> DerefMut for HostMemory<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above; and the GPU reads them only during a call that borrows them.
        unsafe { std::slice::from_raw_parts_mut(self.pages.start.0.as_ptr().cast(), self.len) }
    }
}

impl<T: Pod> AsRef<[T]> for HostMemory<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: Pod> AsMut<[T]> for HostMemory<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<T> std::fmt::Debug for HostMemory<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HostMemory")
            .field("len", &self.len)
            .finish()
    }
}
