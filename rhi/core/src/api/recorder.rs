use super::batch::UpdateBatch;
use super::list::CommandList;
use super::open_frame::OpenFrame;
use super::pass::{ComputePass, RayTracingPass, RenderPass};
use crate::backend::NativeInstance;
use crate::capture::format::{Call, Pass, Transfer};
use crate::capture::{Name, Object, Tape};
use crate::device::Device;
use crate::plan::{Draft, STREAM_THRESHOLD};
use crate::queue::{BufferStream, Queue, TextureStream};
use crate::record::{Recording, TexelRows};
use crate::resource::{
    Binding, Blas, Buffer, BufferSlice, RenderTarget, ResourceTable, Texture, TextureRegion, Tlas,
    TlasInstance,
};
use crate::types::{BlitDesc, VideoPicture};
use bytemuck::Pod;
use rhi_shader::{Error, Result, ensure, error};
use std::fmt;
use std::ops::RangeBounds;
use std::sync::Arc;

/// Records passes and transfers, for a [`Frame`](crate::Frame) or for a [`CommandList`].
///
/// Results are as if everything ran one by one in the order recorded. A call that fails records nothing, and the
/// recorder stays usable.
#[doc(alias = "QRhiCommandBuffer")]
pub struct Recorder {
    pub(super) draft: Draft,
    /// `None` for a command list.
    pub(super) frame: Option<OpenFrame>,
}

/// The error for something that a command list cannot do.
pub(super) fn needs_frame(purpose: &str) -> Error {
    error!(InvalidInput, "{purpose} needs a frame, not a command list")
}

#[inline(always)]
fn note_on(draft: &mut Draft, describe: impl FnOnce(&mut Tape) -> Call) {
    #[cold]
    #[inline(never)]
    fn push(tape: &mut Tape, describe: impl FnOnce(&mut Tape) -> Call) {
        let call = describe(tape);
        tape.calls.push(call);
    }

    if crate::capture::IS_POSSIBLE
        && let Some(tape) = &mut draft.tape
    {
        push(tape, describe);
    }
}

impl Recorder {
    pub(super) fn new(queue: &Queue, frame: Option<OpenFrame>) -> Self {
        let number = frame.as_ref().map(|frame| frame.number);
        let mut draft = queue.draft(number);
        draft.tape = queue
            .capture
            .as_ref()
            .and_then(|capture| capture.new_tape());
        Self { draft, frame }
    }

    /// Notes a call, if the device is captured.
    #[inline(always)]
    pub(super) fn note(&mut self, describe: impl FnOnce(&mut Tape) -> Call) {
        note_on(&mut self.draft, describe);
    }

    #[inline(always)]
    fn note_transfer(&mut self, describe: impl FnOnce(&mut Tape) -> Transfer) {
        self.note(|tape| Call::Transfer(Box::new(describe(tape))));
    }

    #[inline]
    pub(super) fn recording(&mut self) -> &mut Recording {
        &mut self.draft.recording
    }

    pub(super) fn device(&self) -> &Arc<Device> {
        &self.draft.recording.device
    }

    /// Its frame, which `purpose` needs.
    pub(super) fn frame(&mut self, purpose: &str) -> Result<&mut OpenFrame> {
        self.frame.as_mut().ok_or_else(|| needs_frame(purpose))
    }

    /// Begins a compute pass.
    #[doc(alias = "beginComputePass")]
    pub fn compute_pass(&mut self) -> ComputePass<'_> {
        self.labeled_compute_pass("")
    }

    /// Begins a compute pass that has a name in debuggers and in [pass times](crate::Frame::time_passes).
    pub fn labeled_compute_pass(&mut self, label: &str) -> ComputePass<'_> {
        self.recording().begin_compute_pass(label);
        self.note(|_| {
            Call::BeginPass(Box::new(Pass::Compute {
                label: label.into(),
            }))
        });
        ComputePass(self)
    }

    /// Begins a pass that traces rays.
    pub fn ray_tracing_pass(&mut self) -> RayTracingPass<'_> {
        self.labeled_ray_tracing_pass("")
    }

    /// Begins a pass that traces rays, and that has a name in debuggers and in [pass times](crate::Frame::time_passes).
    pub fn labeled_ray_tracing_pass(&mut self, label: &str) -> RayTracingPass<'_> {
        self.recording().begin_compute_pass(label);
        self.note(|_| {
            Call::BeginPass(Box::new(Pass::RayTracing {
                label: label.into(),
            }))
        });
        RayTracingPass(self)
    }

    /// Begins a render pass.
    #[doc(alias = "beginPass")]
    pub fn render_pass(&mut self, target: &RenderTarget) -> Result<RenderPass<'_>> {
        self.recording().begin_render_pass(target)?;
        self.note(|tape| Call::BeginPass(Box::new(Pass::Render(Box::new(tape.target(target))))));
        Ok(RenderPass(self))
    }

    /// Opens a group that graphics debuggers show around the work until it is popped.
    #[doc(alias = "debugMarkBegin")]
    pub fn push_debug_group(&mut self, label: &str) -> &mut Self {
        self.recording().push_debug_group(label);
        self.note(|_| Call::PushGroup(label.into()));
        self
    }

    /// Closes the last group that was opened, if there is one. Groups that are left open close by themselves.
    #[doc(alias = "debugMarkEnd")]
    pub fn pop_debug_group(&mut self) -> &mut Self {
        self.recording().pop_debug_group();
        self.note(|_| Call::PopGroup);
        self
    }

    /// Runs a command list at this point.
    pub fn run(&mut self, list: &CommandList) -> Result<()> {
        self.device().check_owns(&list.device, "the command list")?;
        self.draft.run_list(&list.plans);
        if let Some(kept) = &list.tape {
            self.note(|tape| Call::RunList(tape.mention(Object::List(kept.clone()))));
        }
        Ok(())
    }

    /// Completes a command list.
    pub fn finish(mut self) -> Result<CommandList> {
        ensure!(
            self.frame.is_none(),
            InvalidInput,
            "this recorder belongs to a frame"
        );
        let device = self.device().clone();
        Ok(CommandList {
            device,
            tape: self.draft.tape.take().map(|tape| tape.keep(None)),
            plans: self.draft.keep()?,
        })
    }
}

/// Transfers.
impl Recorder {
    /// Writes `data` at `offset` bytes into a buffer. The data is copied before this returns.
    ///
    /// A frame's staging is bounded, so a large upload, or one after many, submits the frame so far and may wait.
    /// If there is no memory to stage the data, the buffer stays as it was. If a submission fails once writing has
    /// begun, so does the frame, and each byte is then old, new or zero.
    #[doc(alias = "uploadStaticBuffer", alias = "updateDynamicBuffer")]
    pub fn upload_buffer<T: Pod>(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        data: &[T],
    ) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(data);
        let to = BufferSlice::at(buffer, offset, bytes.len() as u64);
        to.check(self.device())?;
        let call = |tape: &mut Tape| {
            Call::Transfer(Box::new(Transfer::UploadBuffer {
                buffer: tape.buffer(buffer),
                offset,
                bytes: bytes.to_vec().into(),
            }))
        };
        if let Some(frame) = &mut self.frame {
            if to.size() > STREAM_THRESHOLD {
                let stream = BufferStream::reserve(&frame.queue, frame.number, to, bytes)?;
                frame.flush(&mut self.draft, None)?;
                note_on(&mut self.draft, call);
                return frame.stream(&mut self.draft, || stream.upload());
            }
            frame.make_room(&mut self.draft, to.size())?;
        }
        self.recording().upload_buffer(to, bytes)?;
        self.note(call);
        Ok(())
    }

    /// Copies all of `from` to the start of `to`. They may be in one buffer, and may overlap.
    pub fn copy_buffer<'b>(
        &mut self,
        from: impl Into<BufferSlice<'b>>,
        to: impl Into<BufferSlice<'b>>,
    ) -> Result<()> {
        let from = from.into();
        let to = to.into();
        self.recording().copy_buffer(from, to)?;
        self.note_transfer(|tape| Transfer::CopyBuffer {
            from: tape.slice(from),
            to: tape.slice(to),
        });
        Ok(())
    }

    /// Repeats the four little-endian bytes of `value` over a buffer or a slice, from its start.
    pub fn fill_buffer<'b>(&mut self, slice: impl Into<BufferSlice<'b>>, value: u32) -> Result<()> {
        let slice = slice.into();
        self.recording().fill_buffer(slice, value)?;
        self.note_transfer(|tape| Transfer::FillBuffer {
            slice: tape.slice(slice),
            value,
        });
        Ok(())
    }

    /// Writes texels, given in rows from the top. The data is copied before this returns. Depth is given as it
    /// [reads back](crate::TextureFormat::Depth16), from 0 to 1, and leaves the stencil as it is. It passes through a
    /// 32-bit float, which may change a 24-bit depth by one step; so do copies between depth and a buffer.
    ///
    /// Its staging is bounded, and it fails, just as an [upload to a buffer](Self::upload_buffer) does.
    pub fn upload_texture<T: Pod>(
        &mut self,
        region: impl Into<TextureRegion>,
        data: &[T],
    ) -> Result<()> {
        let region = region.into();
        let bytes: &[u8] = bytemuck::cast_slice(data);
        self.upload_texels(&region, bytes)?;
        self.note_transfer(|tape| Transfer::UploadTexture {
            region: tape.region(&region),
            bytes: bytes.to_vec().into(),
        });
        // If it was streamed it has been submitted, so the capture must not hold it back.
        if let Some(frame) = &mut self.frame
            && self.draft.tape.is_some()
            && bytes.len() as u64 > STREAM_THRESHOLD
        {
            frame.flush(&mut self.draft, None)?;
        }
        Ok(())
    }

    fn upload_texels(&mut self, region: &TextureRegion, bytes: &[u8]) -> Result<()> {
        let rows = self.recording().check_upload(region, bytes.len() as u64)?;
        if rows.area.texels.format.has_depth() {
            return self.upload_depth_or_stencil(rows, bytes);
        }
        if let Some(frame) = &mut self.frame {
            let staged_size = rows.area.texels.bytes(rows.area.staged_stride());
            if staged_size > STREAM_THRESHOLD {
                let stream = TextureStream::reserve(&frame.queue, frame.number, rows, bytes)?;
                frame.flush(&mut self.draft, None)?;
                stream.prepare()?;
                return frame.stream(&mut self.draft, || stream.upload());
            }
            frame.make_room(&mut self.draft, staged_size)?;
        }
        self.recording().upload_texture(rows, bytes)
    }

    fn upload_depth_or_stencil(&mut self, rows: TexelRows<'_>, bytes: &[u8]) -> Result<()> {
        if rows.area.texels.is_empty() {
            return Ok(());
        }
        let [width, height] = rows.area.size_2d();
        for (layer, start) in rows.layers() {
            let bits = self.recording().scratch_for_bits(layer)?;
            let region = bits
                .region()
                .rect(0, 0, width, height)
                .row_stride(rows.stride);
            self.upload_texels(&region, &bytes[start as usize..])?;
            self.recording().paint_bits(&bits, layer)?;
        }
        Ok(())
    }

    /// Writes a video's picture to a region of its size, as red, green and blue with an alpha of 1. The planes are
    /// copied before this returns, and converted by the GPU.
    ///
    /// The region's format is one that can be drawn to, and holds no integers. It is given the video's own encoding,
    /// with no change of primaries or transfer function. So an sRGB format gets the bytes of a plain one, to within 1,
    /// and samples as nearly linear light.
    pub fn upload_video(
        &mut self,
        region: impl Into<TextureRegion>,
        picture: &VideoPicture<'_>,
    ) -> Result<()> {
        let region = region.into();
        let planes = self.recording().prepare_video(picture, &region)?;
        let [luma, chroma] = &planes;
        self.upload_texels(&luma.into(), picture.luma.bytes)?;
        self.upload_texels(&chroma.into(), picture.chroma.bytes)?;
        self.recording().paint_video(picture, &planes, &region)?;
        self.note_transfer(|tape| Transfer::UploadVideo {
            region: tape.region(&region),
            picture: picture.into(),
        });
        Ok(())
    }

    /// Copies texels from a buffer, where they lie as for an upload and start at a multiple of 4 and of their size.
    pub fn copy_buffer_to_texture<'b>(
        &mut self,
        from: impl Into<BufferSlice<'b>>,
        to: impl Into<TextureRegion>,
    ) -> Result<()> {
        let from = from.into();
        let to = to.into();
        self.recording().copy_buffer_to_texture(from, &to)?;
        self.note_transfer(|tape| Transfer::CopyBufferToTexture {
            from: tape.slice(from),
            to: tape.region(&to),
        });
        Ok(())
    }

    /// Copies texels to a buffer, likewise.
    pub fn copy_texture_to_buffer<'b>(
        &mut self,
        from: impl Into<TextureRegion>,
        to: impl Into<BufferSlice<'b>>,
    ) -> Result<()> {
        let from = from.into();
        let to = to.into();
        self.recording().copy_texture_to_buffer(&from, to)?;
        self.note_transfer(|tape| Transfer::CopyTextureToBuffer {
            from: tape.region(&from),
            to: tape.slice(to),
        });
        Ok(())
    }

    /// Copies the bits of all of `from` to the top left of `to`. They may overlap.
    ///
    /// Their formats may differ if a texel or block of each has as many bytes, as with sRGB and plain. Depth is copied
    /// within one format, with its stencil unless both regions are of the [stencil](TextureRegion::stencil) alone.
    pub fn copy_texture(
        &mut self,
        from: impl Into<TextureRegion>,
        to: impl Into<TextureRegion>,
    ) -> Result<()> {
        let from = from.into();
        let to = to.into();
        self.recording().copy_texture(&from, &to)?;
        self.note_transfer(|tape| Transfer::CopyTexture {
            from: tape.region(&from),
            to: tape.region(&to),
        });
        Ok(())
    }

    /// Scales all of `from` to fill `to`, layer by layer, and converts between their formats. They may overlap.
    ///
    /// The format of `to` is one that can be drawn to; neither texture needs any usage. Integers go only to integers of
    /// the same sign, and depth may go to depth or to red. sRGB is blended as linear light. To shrink a picture to less
    /// than half, take several steps.
    pub fn blit(
        &mut self,
        from: impl Into<TextureRegion>,
        to: impl Into<TextureRegion>,
        desc: impl Into<BlitDesc>,
    ) -> Result<()> {
        let from = from.into();
        let to = to.into();
        let desc = desc.into();
        self.recording().blit(&from, &to, &desc)?;
        self.note_transfer(|tape| Transfer::Blit {
            from: tape.region(&from),
            to: tape.region(&to),
            filter: Name(desc.filter),
            flips: [desc.flips_x, desc.flips_y],
        });
        Ok(())
    }

    /// Sets every texel of a region to a colour, which is given as for [an attachment](crate::ColorAttachment::clear).
    /// A region of depth, or of stencil, takes the first number and leaves the other aspect as it is.
    pub fn clear_texture(
        &mut self,
        region: impl Into<TextureRegion>,
        value: [f64; 4],
    ) -> Result<()> {
        let region = region.into();
        self.recording().clear_texture(&region, value)?;
        self.note_transfer(|tape| Transfer::ClearTexture {
            region: tape.region(&region),
            value,
        });
        Ok(())
    }

    /// Makes every mip level after the first, each from the one before by linear filtering.
    pub fn generate_mips(&mut self, texture: &Texture) -> Result<()> {
        self.recording().generate_mips(texture)?;
        self.note_transfer(|tape| Transfer::GenerateMips(tape.texture(texture)));
        Ok(())
    }

    /// Records the transfers of a batch, which may be applied again. If one is invalid, or the batch had no memory to
    /// copy its data, none is recorded. If there is no memory to stage an upload, those before it stay recorded.
    #[doc(alias = "resourceUpdate")]
    pub fn apply(&mut self, batch: &UpdateBatch) -> Result<()> {
        batch.check(&self.draft.recording)?;
        batch.record(self)
    }
}

/// Tables and acceleration structures.
impl Recorder {
    /// Puts textures or buffers in the slots of a table. A binding's number is its slot, and an array of them fills the
    /// slots from there on. Each needs the usage `TABLE`. A texture that comes without a sampler has [`Filter::Linear`](crate::Filter::Linear)
    /// where a shader wants one.
    ///
    /// If a binding is invalid, none is recorded. If there is no memory to stage one, those before it stay recorded.
    pub fn update_table(
        &mut self,
        table: &ResourceTable,
        bindings: impl IntoIterator<Item = Binding>,
    ) -> Result<()> {
        let bindings = Vec::from_iter(bindings);
        self.recording().update_table(table, &bindings)?;
        self.note_transfer(|tape| Transfer::UpdateTable {
            table: tape.mention(Object::Table(table.clone())),
            bindings: tape.bindings(&bindings),
        });
        Ok(())
    }

    /// Empties some slots of a table.
    pub fn clear_table(
        &mut self,
        table: &ResourceTable,
        slots: impl RangeBounds<u32>,
    ) -> Result<()> {
        let slots = table.resolve_slots(slots)?;
        self.recording().clear_table(table, slots.clone())?;
        self.note_transfer(|tape| Transfer::ClearTable {
            table: tape.mention(Object::Table(table.clone())),
            slots: [slots.start, slots.end],
        });
        Ok(())
    }

    /// Builds a bottom-level structure from what its buffers hold at this point. Every top-level structure that refers to it
    /// has to be built again before its next use. A frame that uses a structure which has never been built fails.
    pub fn build_blas(&mut self, blas: &Blas) -> Result<()> {
        self.recording().build_blas(blas, false)?;
        self.note_transfer(|tape| Transfer::BuildBlas(tape.mention(Object::Blas(blas.clone()))));
        Ok(())
    }

    /// Fits a structure that has been built to its new positions, which is quicker than building it. Its indices have to be
    /// as they were. Rays get slower as it moves further from its last build, and top-level structures have to follow as
    /// after a build.
    pub fn update_blas(&mut self, blas: &Blas) -> Result<()> {
        self.recording().build_blas(blas, true)?;
        self.note_transfer(|tape| Transfer::UpdateBlas(tape.mention(Object::Blas(blas.clone()))));
        Ok(())
    }

    /// Builds a top-level structure, which then has just these instances. Shaders number them in this order.
    pub fn build_tlas(&mut self, tlas: &Tlas, instances: &[TlasInstance<'_>]) -> Result<()> {
        if let Some(frame) = &mut self.frame {
            let size = instances.len() * size_of::<NativeInstance>();
            frame.make_room(&mut self.draft, size as u64)?;
        }
        self.recording().build_tlas(tlas, instances)?;
        self.note_transfer(|tape| Transfer::BuildTlas {
            tlas: tape.mention(Object::Tlas(tlas.clone())),
            instances: instances
                .iter()
                .map(|instance| tape.instance(instance))
                .collect(),
        });
        Ok(())
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}
