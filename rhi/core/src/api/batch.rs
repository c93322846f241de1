use super::recorder::Recorder;
use crate::device::no_room_for;
use crate::record::Recording;
use crate::resource::{Buffer, BufferSlice, Texture, TextureRegion};
use bytemuck::Pod;
use rhi_shader::Result;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

/// A batch of transfers that are gathered on any thread, with no device, and [applied](Recorder::apply) later.
///
/// They happen in the order added, and are checked when applied. There is no limit on the number of batches.
///
/// # Examples
/// ```
/// # use rhi::*;
/// # let rhi = rhi::open()?;
/// let buffer = rhi.new_buffer(BufferUsage::VERTEX, 12)?;
/// let destination = buffer.clone();
/// let loader = std::thread::spawn(move || {
///     let mut batch = UpdateBatch::new();
///     batch.fill_buffer(&destination, 9).upload_buffer_owned(&destination, 4, vec![1u32, 2]);
///     batch
/// });
///
/// let mut frame = rhi.begin_frame()?;
/// frame.apply(&loader.join().unwrap())?;
/// let contents = frame.read_back_buffer::<u32>(&buffer, ..)?;
/// frame.end()?;
/// assert_eq!(contents.wait()?, [9, 1, 2]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Default)]
#[doc(alias = "QRhiResourceUpdateBatch")]
pub struct UpdateBatch(Vec<Update>);

enum Update {
    UploadBuffer {
        buffer: Buffer,
        offset: u64,
        data: Box<dyn Data>,
    },
    CopyBuffer {
        from: OwnedSlice,
        to: OwnedSlice,
    },
    FillBuffer {
        slice: OwnedSlice,
        value: u32,
    },
    UploadTexture {
        region: TextureRegion,
        data: Box<dyn Data>,
    },
    CopyTexture {
        from: TextureRegion,
        to: TextureRegion,
    },
    GenerateMips(Texture),
    /// An upload whose data there was no memory to copy.
    OutOfMemory {
        bytes: usize,
    },
}

/// The bytes of an upload, in whatever holds them.
trait Data: Send + Sync {
    fn bytes(&self) -> &[u8];
}

struct Elements<D, T> {
    holder: D,
    element: PhantomData<fn() -> T>,
}

impl<D: AsRef<[T]> + Send + Sync, T: Pod> Data for Elements<D, T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self.holder.as_ref())
    }
}

fn keep<T: Pod>(holder: impl AsRef<[T]> + Send + Sync + 'static) -> Box<dyn Data> {
    Box::new(Elements {
        holder,
        element: PhantomData,
    })
}

/// Copies the bytes of some elements, unless there is no memory for them.
fn try_copy<T: Pod>(data: &[T]) -> Option<Vec<u8>> {
    let bytes: &[u8] = bytemuck::cast_slice(data);
    let mut copy = Vec::new();
    copy.try_reserve_exact(bytes.len()).ok()?;
    copy.extend_from_slice(bytes);
    Some(copy)
}

struct OwnedSlice {
    buffer: Buffer,
    range: Range<u64>,
}

impl OwnedSlice {
    fn new(slice: BufferSlice<'_>) -> Self {
        Self {
            buffer: slice.buffer.clone(),
            range: slice.start..slice.end,
        }
    }

    fn get(&self) -> BufferSlice<'_> {
        self.buffer.slice(self.range.clone())
    }
}

impl UpdateBatch {
    /// Makes an empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    fn push(&mut self, update: Update) -> &mut Self {
        self.0.push(update);
        self
    }

    /// Adds an [upload to a buffer](Recorder::upload_buffer), with a copy of the data. If there is no memory for the
    /// copy, [`Recorder::apply`] reports that.
    pub fn upload_buffer<T: Pod>(&mut self, buffer: &Buffer, offset: u64, data: &[T]) -> &mut Self {
        match try_copy(data) {
            Some(copy) => self.upload_buffer_owned(buffer, offset, copy),
            None => self.push(Update::OutOfMemory {
                bytes: size_of_val(data),
            }),
        }
    }

    /// Adds an [upload to a buffer](Recorder::upload_buffer) that keeps a `Vec`, an `Arc<[T]>` or the like instead of
    /// copying it.
    pub fn upload_buffer_owned<T: Pod>(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        data: impl AsRef<[T]> + Send + Sync + 'static,
    ) -> &mut Self {
        self.push(Update::UploadBuffer {
            buffer: buffer.clone(),
            offset,
            data: keep(data),
        })
    }

    /// Adds a [copy between buffers](Recorder::copy_buffer).
    pub fn copy_buffer<'b>(
        &mut self,
        from: impl Into<BufferSlice<'b>>,
        to: impl Into<BufferSlice<'b>>,
    ) -> &mut Self {
        self.push(Update::CopyBuffer {
            from: OwnedSlice::new(from.into()),
            to: OwnedSlice::new(to.into()),
        })
    }

    /// Adds a [fill of a buffer](Recorder::fill_buffer) with a repeated 32-bit value.
    pub fn fill_buffer<'b>(&mut self, slice: impl Into<BufferSlice<'b>>, value: u32) -> &mut Self {
        self.push(Update::FillBuffer {
            slice: OwnedSlice::new(slice.into()),
            value,
        })
    }

    /// Adds an [upload to a texture](Recorder::upload_texture), with a copy of the data. If there is no memory for the
    /// copy, [`Recorder::apply`] reports that.
    pub fn upload_texture<T: Pod>(
        &mut self,
        region: impl Into<TextureRegion>,
        data: &[T],
    ) -> &mut Self {
        match try_copy(data) {
            Some(copy) => self.upload_texture_owned(region, copy),
            None => self.push(Update::OutOfMemory {
                bytes: size_of_val(data),
            }),
        }
    }

    /// Adds an [upload to a texture](Recorder::upload_texture) that keeps the data instead of copying it.
    pub fn upload_texture_owned<T: Pod>(
        &mut self,
        region: impl Into<TextureRegion>,
        data: impl AsRef<[T]> + Send + Sync + 'static,
    ) -> &mut Self {
        self.push(Update::UploadTexture {
            region: region.into(),
            data: keep(data),
        })
    }

    /// Adds a [copy between textures](Recorder::copy_texture).
    pub fn copy_texture(
        &mut self,
        from: impl Into<TextureRegion>,
        to: impl Into<TextureRegion>,
    ) -> &mut Self {
        self.push(Update::CopyTexture {
            from: from.into(),
            to: to.into(),
        })
    }

    /// Adds the [generation of a texture's mip levels](Recorder::generate_mips).
    pub fn generate_mips(&mut self, texture: &Texture) -> &mut Self {
        self.push(Update::GenerateMips(texture.clone()))
    }

    /// Adds all the transfers of another batch.
    pub fn merge(&mut self, other: Self) -> &mut Self {
        self.0.extend(other.0);
        self
    }

    /// The number of transfers in the batch.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Says whether the batch holds no transfers.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn check(&self, recording: &Recording) -> Result<()> {
        for (index, update) in self.0.iter().enumerate() {
            update
                .check(recording)
                .map_err(|error| error.about(format_args!("update {index} of the batch")))?;
        }
        Ok(())
    }

    pub(super) fn record(&self, recorder: &mut Recorder) -> Result<()> {
        for update in &self.0 {
            update.record(recorder)?;
        }
        Ok(())
    }
}

impl Update {
    fn check(&self, recording: &Recording) -> Result<()> {
        match self {
            Self::UploadBuffer {
                buffer,
                offset,
                data,
            } => {
                BufferSlice::at(buffer, *offset, data.bytes().len() as u64).check(&recording.device)
            }
            Self::CopyBuffer { from, to } => recording.check_buffer_copy(from.get(), to.get()),
            Self::FillBuffer { slice, .. } => slice.get().check(&recording.device),
            Self::UploadTexture { region, data } => recording
                .check_upload(region, data.bytes().len() as u64)
                .map(drop),
            Self::CopyTexture { from, to } => recording.check_texture_copy(from, to).map(drop),
            Self::GenerateMips(texture) => recording.check_mips(texture),
            Self::OutOfMemory { bytes } => Err(no_room_for(*bytes)),
        }
    }

    fn record(&self, recorder: &mut Recorder) -> Result<()> {
        match self {
            Self::UploadBuffer {
                buffer,
                offset,
                data,
            } => recorder.upload_buffer(buffer, *offset, data.bytes()),
            Self::CopyBuffer { from, to } => recorder.copy_buffer(from.get(), to.get()),
            Self::FillBuffer { slice, value } => recorder.fill_buffer(slice.get(), *value),
            Self::UploadTexture { region, data } => {
                recorder.upload_texture(region.clone(), data.bytes())
            }
            Self::CopyTexture { from, to } => recorder.copy_texture(from.clone(), to.clone()),
            Self::GenerateMips(texture) => recorder.generate_mips(texture),
            Self::OutOfMemory { bytes } => Err(no_room_for(*bytes)),
        }
    }
}

impl fmt::Debug for UpdateBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UpdateBatch")
            .field("len", &self.len())
            .finish()
    }
}
