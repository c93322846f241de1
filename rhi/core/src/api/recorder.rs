use super::batch::UpdateBatch;
use super::list::CommandList;
use super::open_frame::OpenFrame;
use super::pass::{ComputePass, RayTracingPass, RenderPass};
use crate::backend::NativeInstance;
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
use std::ops::Range;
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

impl Recorder {
    pub(super) fn new(queue: &Queue, frame: Option<OpenFrame>) -> Self {
        let number = frame.as_ref().map(|frame| frame.number);
        Self {
            draft: queue.draft(number),
            frame,
        }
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
        ComputePass(self)
    }

    /// Begins a pass that traces rays. Its label names it in debuggers and in pass times, and may be empty.
    pub fn ray_tracing_pass(&mut self, label: &str) -> RayTracingPass<'_> {
        self.recording().begin_compute_pass(label);
        RayTracingPass(self)
    }

    /// Begins a render pass.
    #[doc(alias = "beginPass")]
    pub fn render_pass(&mut self, target: &RenderTarget) -> Result<RenderPass<'_>> {
        self.recording().begin_render_pass(target)?;
        Ok(RenderPass(self))
    }

    /// Opens a group that graphics debuggers show around the work until it is popped.
    #[doc(alias = "debugMarkBegin")]
    pub fn push_debug_group(&mut self, label: &str) -> &mut Self {
        self.recording().push_debug_group(label);
        self
    }

    /// Closes the last group that was opened, if there is one. Groups that are left open close by themselves.
    #[doc(alias = "debugMarkEnd")]
    pub fn pop_debug_group(&mut self) -> &mut Self {
        self.recording().pop_debug_group();
        self
    }

    /// Runs a command list at this point.
    pub fn run(&mut self, list: &CommandList) -> Result<()> {
        self.device().check_owns(&list.device, "the command list")?;
        self.draft.run_list(&list.plans);
        Ok(())
    }

    /// Completes a command list.
    pub fn finish(self) -> Result<CommandList> {
        ensure!(
            self.frame.is_none(),
            InvalidInput,
            "this recorder belongs to a frame"
        );
        let device = self.device().clone();
        Ok(CommandList {
            device,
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
        if let Some(frame) = &mut self.frame {
            if to.size() > STREAM_THRESHOLD {
                let stream = BufferStream::reserve(&frame.queue, frame.number, to, bytes)?;
                frame.flush(&mut self.draft, None)?;
                return frame.stream(|| stream.upload());
            }
            frame.make_room(&mut self.draft, to.size())?;
        }
        self.recording().upload_buffer(to, bytes)
    }

    /// Copies all of `from` to the start of `to`. They may be in one buffer, and may overlap.
    pub fn copy_buffer<'b>(
        &mut self,
        from: impl Into<BufferSlice<'b>>,
        to: impl Into<BufferSlice<'b>>,
    ) -> Result<()> {
        self.recording().copy_buffer(from.into(), to.into())
    }

    /// Repeats the four little-endian bytes of `value` over a buffer or a slice, from its start.
    pub fn fill_buffer<'b>(&mut self, slice: impl Into<BufferSlice<'b>>, value: u32) -> Result<()> {
        self.recording().fill_buffer(slice.into(), value)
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
        let rows = self.recording().check_upload(&region, bytes.len() as u64)?;
        if rows.area.texels.format.has_depth() {
            return self.upload_depth_or_stencil(rows, bytes);
        }
        if let Some(frame) = &mut self.frame {
            let staged_size = rows.area.texels.bytes(rows.area.staged_stride());
            if staged_size > STREAM_THRESHOLD {
                let stream = TextureStream::reserve(&frame.queue, frame.number, rows, bytes)?;
                frame.flush(&mut self.draft, None)?;
                stream.prepare()?;
                return frame.stream(|| stream.upload());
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
            self.upload_texture(region, &bytes[start as usize..])?;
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
        self.upload_texture(luma, picture.luma.bytes)?;
        self.upload_texture(chroma, picture.chroma.bytes)?;
        self.recording().paint_video(picture, &planes, &region)
    }

    /// Copies texels from a buffer, where they lie as for an upload and start at a multiple of 4 and of their size.
    pub fn copy_buffer_to_texture<'b>(
        &mut self,
        from: impl Into<BufferSlice<'b>>,
        to: impl Into<TextureRegion>,
    ) -> Result<()> {
        self.recording()
            .copy_buffer_to_texture(from.into(), &to.into())
    }

    /// Copies texels to a buffer, likewise.
    pub fn copy_texture_to_buffer<'b>(
        &mut self,
        from: impl Into<TextureRegion>,
        to: impl Into<BufferSlice<'b>>,
    ) -> Result<()> {
        self.recording()
            .copy_texture_to_buffer(&from.into(), to.into())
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
        self.recording().copy_texture(&from.into(), &to.into())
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
        self.recording().blit(&from.into(), &to.into(), desc.into())
    }

    /// Sets every texel of a region to a colour, which is given as for [an attachment](crate::ColorAttachment::clear).
    /// A region of depth, or of stencil, takes the first number and leaves the other aspect as it is.
    pub fn clear_texture(
        &mut self,
        region: impl Into<TextureRegion>,
        value: [f64; 4],
    ) -> Result<()> {
        self.recording().clear_texture(&region.into(), value)
    }

    /// Makes every mip level after the first, each from the one before by linear filtering.
    pub fn generate_mips(&mut self, texture: &Texture) -> Result<()> {
        self.recording().generate_mips(texture)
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
        self.recording().update_table(table, bindings.into_iter())
    }

    /// Empties some slots of a table.
    pub fn clear_table(&mut self, table: &ResourceTable, slots: Range<u32>) -> Result<()> {
        self.recording().clear_table(table, slots)
    }

    /// Builds a bottom-level structure from what its buffers hold at this point. Every top-level structure that refers to it
    /// has to be built again before its next use. A frame that uses a structure which has never been built fails.
    pub fn build_blas(&mut self, blas: &Blas) -> Result<()> {
        self.recording().build_blas(blas, false)
    }

    /// Fits a structure that has been built to its new positions, which is quicker than building it. Its indices have to be
    /// as they were. Rays get slower as it moves further from its last build, and top-level structures have to follow as
    /// after a build.
    pub fn update_blas(&mut self, blas: &Blas) -> Result<()> {
        self.recording().build_blas(blas, true)
    }

    /// Builds a top-level structure, which then has just these instances. Shaders number them in this order.
    pub fn build_tlas(&mut self, tlas: &Tlas, instances: &[TlasInstance<'_>]) -> Result<()> {
        if let Some(frame) = &mut self.frame {
            let size = instances.len() * size_of::<NativeInstance>();
            frame.make_room(&mut self.draft, size as u64)?;
        }
        self.recording().build_tlas(tlas, instances)
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}
