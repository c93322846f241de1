use super::{Ownership, buffer};
use crate::backend::{Backing, Mapping};
use crate::{Buffer, BufferUsage, Feature, Result, Rhi, error};
use bytemuck::Pod;
use parking_lot::Mutex;
use std::alloc::Layout;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

/// The coarsest alignment that drivers ask of imported memory.
const PAGE: usize = 64 << 10;

/// An array in host memory that the GPU can copy to and from directly, for the largest transfers.
///
/// It is an ordinary slice, and stays one after shutdown. Give it, or any part of it, to
/// [`upload_buffer`](crate::Recorder::upload_buffer) or [`wait_into`](crate::Readback::wait_into): a large transfer
/// then skips staging, and returns when the GPU's copy is done.
pub struct HostMemory<T> {
    pages: Arc<Pages>,
    len: usize,
    _imported: Option<Buffer>,
    element: PhantomData<T>,
}

pub(crate) struct Pages(Mapping, Layout);

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: allocated with this layout in `new_host_memory`.
        unsafe { std::alloc::dealloc(self.0.0.as_ptr(), self.1) }
    }
}

/// The addresses that a device has imported.
#[derive(Default)]
pub(crate) struct HostRanges(Mutex<Vec<(Range<usize>, Weak<buffer::Inner>)>>);

impl HostRanges {
    /// The imported buffer that holds `bytes`, and their offset in it.
    pub fn find(&self, bytes: &[u8]) -> Option<(Buffer, u64)> {
        let start = bytes.as_ptr().addr();
        let ranges = self.0.lock();
        let mut holding = ranges
            .iter()
            .filter(|(range, _)| range.start <= start && start + bytes.len() <= range.end);
        holding.find_map(|(range, buffer)| {
            Some((Buffer(buffer.upgrade()?), (start - range.start) as u64))
        })
    }
}

impl Rhi {
    /// Makes `len` zeroed elements of host memory for direct transfers.
    pub fn new_host_memory<T: Pod>(&self, len: usize) -> Result<HostMemory<T>> {
        let device = self.device();
        device.check_open()?;
        let exhausted = || {
            error!(
                OutOfMemory,
                "there is no room for {len} elements of host memory"
            )
        };
        let layout = Layout::array::<T>(len.max(1))
            .and_then(|layout| layout.align_to(PAGE))
            .map_err(|_| exhausted())?;
        let layout =
            Layout::from_size_align(layout.pad_to_align().size().max(PAGE), layout.align())
                .map_err(|_| exhausted())?;
        // SAFETY: the size is not zero.
        let start =
            NonNull::new(unsafe { std::alloc::alloc_zeroed(layout) }).ok_or_else(exhausted)?;
        let (pages, size) = (
            Arc::new(Pages(Mapping(start), layout)),
            layout.size() as u64,
        );

        let mut imported = None;
        if self.has(Feature::HostMemory) && size <= self.limits().max_buffer_size {
            let allocation = device
                .allocator
                .create(device, size, Backing::Host(pages.0), "")?;
            let buffer = Buffer::new(
                device,
                BufferUsage::empty().into(),
                size,
                allocation,
                Ownership::Pages(pages.clone()),
            );
            let mut ranges = device.host_ranges.0.lock();
            ranges.retain(|(_, buffer)| buffer.strong_count() > 0);
            ranges.push((
                start.addr().get()..start.addr().get() + layout.size(),
                Arc::downgrade(&buffer.0),
            ));
            imported = Some(buffer);
        }
        Ok(HostMemory {
            pages,
            len,
            _imported: imported,
            element: PhantomData,
        })
    }
}

impl<T: Pod> Deref for HostMemory<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the pages hold `len` aligned elements, any bytes are a `Pod` value, and the GPU writes them only
        // during a call that borrows them mutably.
        unsafe { std::slice::from_raw_parts(self.pages.0.0.as_ptr().cast(), self.len) }
    }
}

impl<T: Pod> DerefMut for HostMemory<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above; and the GPU reads them only during a call that borrows them.
        unsafe { std::slice::from_raw_parts_mut(self.pages.0.0.as_ptr().cast(), self.len) }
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
