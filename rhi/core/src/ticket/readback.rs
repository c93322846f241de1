use super::{Completion, Contents, ticket};
use crate::{Result, ensure, error};
use bytemuck::Pod;
use std::marker::PhantomData;
use std::sync::Arc;

/// The contents of a buffer or texture at one point of a frame, as elements of `T`.
///
/// Later writes do not change it, it can be read more than once, and it outlives the device. Awaiting it gives
/// what [`wait`](Self::wait) does. While its frame is open both fail with [`NotSubmitted`](crate::ErrorKind::NotSubmitted)
/// rather than hang, so submit the frame before handing this to another task.
#[must_use = "a readback that is dropped reads nothing"]
#[doc(alias = "QRhiReadbackResult")]
pub struct Readback<T> {
    completion: Completion,
    contents: Arc<Contents>,
    element: PhantomData<fn() -> T>,
}
ticket!(Readback<T: Pod> gives Vec<T>);

impl<T: Pod> Readback<T> {
    pub(crate) fn new(completion: Completion, contents: Arc<Contents>) -> Result<Self> {
        let (bytes, each, name) = (
            contents.packed_size(),
            size_of::<T>() as u64,
            std::any::type_name::<T>(),
        );
        ensure!(
            each > 0 && bytes.is_multiple_of(each),
            InvalidInput,
            "{bytes} bytes are no whole number of `{name}`, which has {each}"
        );
        Ok(Self {
            completion,
            contents,
            element: PhantomData,
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.contents.packed_size() as usize / size_of::<T>()
    }

    /// Does it have no elements?
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for its frame, and gives the elements in a new vector.
    pub fn wait(&self) -> Result<Vec<T>> {
        self.completion.wait()?;
        let exhausted = |()| {
            error!(
                OutOfMemory,
                "there is no room for a readback of {} elements",
                self.len()
            )
        };
        let mut elements = bytemuck::allocation::try_zeroed_vec(self.len()).map_err(exhausted)?;
        self.contents
            .read(bytemuck::cast_slice_mut(&mut elements))?;
        Ok(elements)
    }

    /// Waits for its frame, and fills a slice of the same length. For large results this is several times faster
    /// than a new vector, whose pages the system has yet to provide.
    pub fn wait_into(&self, elements: &mut [T]) -> Result<()> {
        let (own, given) = (self.len(), elements.len());
        ensure!(
            own == given,
            OutOfRange,
            "the readback has {own} elements, and the slice has room for {given}"
        );
        self.completion.wait()?;
        self.contents.read(bytemuck::cast_slice_mut(elements))
    }
}
