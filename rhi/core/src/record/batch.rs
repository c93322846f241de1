use super::Recorder;
use crate::{Buffer, BufferSlice, Result, Texture, TextureRegion};
use bytemuck::Pod;
use std::marker::PhantomData;
use std::ops::Range;

trait Data: Send + Sync {
    fn bytes(&self) -> &[u8];
}

struct Typed<D, T>(D, PhantomData<fn() -> T>);

impl<D: AsRef<[T]> + Send + Sync, T: Pod> Data for Typed<D, T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self.0.as_ref())
    }
}

struct OwnedSlice(Buffer, Range<u64>);

impl OwnedSlice {
    fn new(slice: BufferSlice<'_>) -> Self {
        Self(slice.buffer.clone(), slice.start..slice.end)
    }

    fn get(&self) -> BufferSlice<'_> {
        self.0.slice(self.1.clone())
    }
}

enum Update {
    UploadBuffer(Buffer, u64, Box<dyn Data>),
    CopyBuffer(OwnedSlice, OwnedSlice),
    FillBuffer(OwnedSlice, u32),
    UploadTexture(TextureRegion, Box<dyn Data>),
    CopyTexture(TextureRegion, TextureRegion),
    GenerateMips(Texture),
}

/// Transfers that are gathered on any thread, with no device, and [applied](Recorder::apply) later.
///
/// They happen in the order added, and are checked when applied. There is no limit on the number of batches.
#[derive(Default)]
#[doc(alias = "QRhiResourceUpdateBatch")]
pub struct UpdateBatch(Vec<Update>);

impl UpdateBatch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    fn push(&mut self, update: Update) -> &mut Self {
        self.0.push(update);
        self
    }

    /// Adds [`Recorder::upload_buffer`], with a copy of the data.
    pub fn upload_buffer<T: Pod>(&mut self, buffer: &Buffer, offset: u64, data: &[T]) -> &mut Self {
        self.upload_buffer_owned::<u8>(buffer, offset, bytemuck::cast_slice(data).to_vec())
    }

    /// Adds [`Recorder::upload_buffer`], keeping a `Vec`, an `Arc<[T]>` or the like instead of copying it.
    pub fn upload_buffer_owned<T: Pod>(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        data: impl AsRef<[T]> + Send + Sync + 'static,
    ) -> &mut Self {
        self.push(Update::UploadBuffer(
            buffer.clone(),
            offset,
            Box::new(Typed(data, PhantomData)),
        ))
    }

    /// Adds [`Recorder::copy_buffer`].
    pub fn copy_buffer<'b>(
        &mut self,
        from: impl Into<BufferSlice<'b>>,
        to: impl Into<BufferSlice<'b>>,
    ) -> &mut Self {
        self.push(Update::CopyBuffer(
            OwnedSlice::new(from.into()),
            OwnedSlice::new(to.into()),
        ))
    }

    /// Adds [`Recorder::fill_buffer`].
    pub fn fill_buffer<'b>(&mut self, slice: impl Into<BufferSlice<'b>>, value: u32) -> &mut Self {
        self.push(Update::FillBuffer(OwnedSlice::new(slice.into()), value))
    }

    /// Adds [`Recorder::upload_texture`], with a copy of the data.
    pub fn upload_texture<T: Pod>(
        &mut self,
        region: impl Into<TextureRegion>,
        data: &[T],
    ) -> &mut Self {
        self.upload_texture_owned::<u8>(region, bytemuck::cast_slice(data).to_vec())
    }

    /// Adds [`Recorder::upload_texture`], keeping the data instead of copying it.
    pub fn upload_texture_owned<T: Pod>(
        &mut self,
        region: impl Into<TextureRegion>,
        data: impl AsRef<[T]> + Send + Sync + 'static,
    ) -> &mut Self {
        self.push(Update::UploadTexture(
            region.into(),
            Box::new(Typed(data, PhantomData)),
        ))
    }

    /// Adds [`Recorder::copy_texture`].
    pub fn copy_texture(
        &mut self,
        from: impl Into<TextureRegion>,
        to: impl Into<TextureRegion>,
    ) -> &mut Self {
        self.push(Update::CopyTexture(from.into(), to.into()))
    }

    /// Adds [`Recorder::generate_mips`].
    pub fn generate_mips(&mut self, texture: &Texture) -> &mut Self {
        self.push(Update::GenerateMips(texture.clone()))
    }

    /// Adds all the transfers of another batch.
    pub fn merge(&mut self, other: Self) -> &mut Self {
        self.0.extend(other.0);
        self
    }

    /// The number of transfers.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Does it hold no transfers?
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl std::fmt::Debug for UpdateBatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("UpdateBatch")
            .field("len", &self.len())
            .finish()
    }
}

impl Recorder {
    /// Records the transfers of a batch, which may be applied again. If one is invalid, none is recorded.
    #[doc(alias = "resourceUpdate")]
    pub fn apply(&mut self, batch: &UpdateBatch) -> Result<()> {
        for (index, update) in batch.0.iter().enumerate() {
            self.check_update(update)
                .map_err(|error| error.about(format_args!("update {index} of the batch")))?;
        }
        batch.0.iter().try_for_each(|update| match update {
            Update::UploadBuffer(buffer, offset, data) => {
                self.upload_buffer(buffer, *offset, data.bytes())
            }
            Update::CopyBuffer(from, to) => self.copy_buffer(from.get(), to.get()),
            Update::FillBuffer(slice, value) => self.fill_buffer(slice.get(), *value),
            Update::UploadTexture(region, data) => {
                self.upload_texture(region.clone(), data.bytes())
            }
            Update::CopyTexture(from, to) => self.copy_texture(from.clone(), to.clone()),
            Update::GenerateMips(texture) => self.generate_mips(texture),
        })
    }

    fn check_update(&self, update: &Update) -> Result<()> {
        match update {
            Update::UploadBuffer(buffer, offset, data) => {
                self.check_slice(BufferSlice::at(buffer, *offset, data.bytes().len() as u64))
            }
            Update::CopyBuffer(from, to) => self.check_copy(from.get(), to.get()),
            Update::FillBuffer(slice, _) => self.check_slice(slice.get()),
            Update::UploadTexture(region, data) => self
                .check_upload(region, data.bytes().len() as u64, true)
                .map(drop),
            Update::CopyTexture(from, to) => self.check_texture_copy(from, to).map(drop),
            Update::GenerateMips(texture) => self.check_mips(texture),
        }
    }
}
