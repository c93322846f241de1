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

/// A recorder of passes and transfers, for a [`Frame`](crate::Frame) or for a [`CommandList`].
///
/// Results are as if everything ran one by one in the order recorded. A call that fails records nothing, and the
/// recorder stays usable.
///
/// # Examples
/// ```
/// # use rhi::*;
/// # let rhi = rhi::open()?;
/// // A function that takes a recorder works for frames and command lists alike.
/// fn reset(recorder: &mut Recorder, buffer: &Buffer) -> Result<()> {
///     recorder.fill_buffer(buffer, 0)?;
///     recorder.upload_buffer(buffer, 0, &[1u32])
/// }
///
/// let buffer = rhi.new_buffer_with(BufferUsage::STORAGE, &[5u32, 5])?;
/// let mut frame = rhi.begin_frame()?;
/// reset(&mut frame, &buffer)?;
/// let contents = frame.read_back_buffer::<u32>(&buffer, ..)?;
/// frame.end()?;
/// assert_eq!(contents.wait()?, [1, 0]);
/// # Ok::<(), rhi::Error>(())
/// ```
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

    /// Begins a render pass that draws to a target.
    ///
    /// # Errors
    /// - `InvalidInput` if the target has neither an attachment nor a size, its attachments differ in size, layers or
    ///   samples, or one lacks the usage `RENDER_TARGET`, has the wrong kind of format or cannot be resolved as asked.
    /// - `UsageConflict` if the same texels are attached twice.
    /// - `OutOfRange` if a view names a mip level or a layer that its texture lacks.
    /// - `MissingFeature` or `LimitExceeded` if the device lacks what the target needs, such as multiview or that many
    ///   attachments.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let desc = TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 1, 1).usage(TextureUsage::RENDER_TARGET);
    /// let picture = rhi.new_texture(desc)?;
    /// let target = RenderTarget::new().color(ColorAttachment::new(&picture).clear([0.0, 0.0, 1.0, 1.0]));
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// // A pass with no draws still clears.
    /// frame.render_pass(&target)?;
    /// let pixel = frame.read_back_texture::<u8>(&picture)?;
    /// frame.end()?;
    /// assert_eq!(pixel.wait()?, [0, 0, 255, 255]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    #[doc(alias = "beginPass")]
    pub fn render_pass(&mut self, target: &RenderTarget) -> Result<RenderPass<'_>> {
        self.recording().begin_render_pass(target)?;
        self.note(|tape| Call::BeginPass(Box::new(Pass::Render(Box::new(tape.target(target))))));
        Ok(RenderPass(self))
    }

    /// Opens a debug group, which graphics debuggers show around the work until it is popped.
    #[doc(alias = "debugMarkBegin")]
    pub fn push_debug_group(&mut self, label: &str) -> &mut Self {
        self.recording().push_debug_group(label);
        self.note(|_| Call::PushGroup(label.into()));
        self
    }

    /// Closes the last debug group that was opened, if there is one. Groups that are left open close by themselves.
    #[doc(alias = "debugMarkEnd")]
    pub fn pop_debug_group(&mut self) -> &mut Self {
        self.recording().pop_debug_group();
        self.note(|_| Call::PopGroup);
        self
    }

    /// Runs a command list at this point.
    ///
    /// # Errors
    /// `WrongDevice` if the list was recorded on another device.
    pub fn run(&mut self, list: &CommandList) -> Result<()> {
        self.device().check_owns(&list.device, "the command list")?;
        self.draft.run_list(&list.plans);
        if let Some(kept) = &list.tape {
            self.note(|tape| Call::RunList(tape.mention(Object::List(kept.clone()))));
        }
        Ok(())
    }

    /// Ends recording, and returns the command list.
    ///
    /// # Errors
    /// `InvalidInput` if the recorder belongs to a frame.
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
    /// Uploads `data` to a buffer, starting `offset` bytes into it. The data is copied before this returns.
    ///
    /// A frame's staging is bounded, so a large upload, or one after many, submits the frame so far and may wait.
    /// If there is no memory to stage the data, the buffer stays as it was. If a submission fails once writing has
    /// begun, so does the frame, and each byte is then old, new or zero.
    ///
    /// # Errors
    /// `OutOfRange` if the data reaches past the end of the buffer.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let buffer = rhi.new_buffer(BufferUsage::STORAGE, 16)?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.upload_buffer(&buffer, 4, &[1.0f32, 2.0])?;
    /// let contents = frame.read_back_buffer::<f32>(&buffer, ..)?;
    /// frame.end()?;
    /// assert_eq!(contents.wait()?, [0.0, 1.0, 2.0, 0.0]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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

    /// Copies all of one buffer or slice to the start of another. They may be in one buffer, and may overlap.
    ///
    /// # Errors
    /// `OutOfRange` if a slice reaches past its buffer, or `to` is shorter than `from`.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let buffer = rhi.new_buffer_with(BufferUsage::STORAGE, b"abcdef")?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.copy_buffer(buffer.slice(..4), buffer.slice(2..))?;
    /// let contents = frame.read_back_buffer::<u8>(&buffer, ..)?;
    /// frame.end()?;
    /// assert_eq!(contents.wait()?, b"ababcd");
    /// # Ok::<(), rhi::Error>(())
    /// ```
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

    /// Fills a buffer or a slice by repeating the four little-endian bytes of `value` from its start.
    ///
    /// # Errors
    /// `OutOfRange` if the slice reaches past its buffer.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let buffer = rhi.new_buffer(BufferUsage::STORAGE, 12)?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.fill_buffer(buffer.slice(4..), 1.5f32.to_bits())?;
    /// let contents = frame.read_back_buffer::<f32>(&buffer, ..)?;
    /// frame.end()?;
    /// assert_eq!(contents.wait()?, [0.0, 1.5, 1.5]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn fill_buffer<'b>(&mut self, slice: impl Into<BufferSlice<'b>>, value: u32) -> Result<()> {
        let slice = slice.into();
        self.recording().fill_buffer(slice, value)?;
        self.note_transfer(|tape| Transfer::FillBuffer {
            slice: tape.slice(slice),
            value,
        });
        Ok(())
    }

    /// Uploads texels, given in rows from the top, to a texture region. The data is copied before this returns. Depth
    /// is given as it [reads back](crate::TextureFormat::Depth16), from 0 to 1, and leaves the stencil as it is. It
    /// passes through a 32-bit float, which may change a 24-bit depth by one step; so do copies between depth and a
    /// buffer.
    ///
    /// Staging is bounded as for an [upload to a buffer](Self::upload_buffer), and running out of memory or a failed
    /// submission has the same effects.
    ///
    /// # Errors
    /// - `OutOfRange` if the region is not inside the texture, or `data` is the wrong size for it.
    /// - `InvalidInput` if the texture is multisampled, the row stride is less than a row, or the region is not whole
    ///   blocks of a compressed format.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let texture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, 3, 2))?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.upload_texture(texture.region().rect(1, 0, 2, 2), &[1u8, 2, 3, 4])?;
    /// let texels = frame.read_back_texture::<[u8; 3]>(&texture)?;
    /// frame.end()?;
    /// assert_eq!(texels.wait()?, [[0, 1, 2], [0, 3, 4]]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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

    /// Uploads a video's picture to a texture region of its size, as red, green and blue with an alpha of 1. The planes
    /// are copied before this returns, and converted by the GPU.
    ///
    /// The region's format is one that can be drawn to, and holds no integers. It is given the video's own encoding,
    /// with no change of primaries or transfer function. So an sRGB format gets the bytes of a plain one, to within 1,
    /// and samples as nearly linear light.
    ///
    /// # Errors
    /// - `OutOfRange` if the region is not one layer of the picture's size, or a plane has too few bytes.
    /// - `InvalidInput` if the picture is empty, a plane's stride is less than a row, or the texture is 1D or its
    ///   format cannot hold the colours.
    /// - `Unsupported` if the device cannot draw to the format.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let texture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 2, 2))?;
    /// // In video range, a luma of 16 is black and 235 is white.
    /// let picture = VideoPicture::new(VideoFormat::Nv12, 2, 2).luma(&[16, 235, 16, 235], 2).chroma(&[128, 128], 2);
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// frame.upload_video(&texture, &picture)?;
    /// let pixels = frame.read_back_texture::<[u8; 4]>(&texture)?;
    /// frame.end()?;
    /// assert_eq!(pixels.wait()?[..2], [[0, 0, 0, 255], [255, 255, 255, 255]]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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

    /// Copies texels from a buffer to a texture region. In the buffer they are laid out as for an
    /// [upload](Self::upload_texture), and start at a multiple of 4 and of the size of a texel.
    ///
    /// # Errors
    /// - `OutOfRange` if the slice or the region is not inside its resource, or the slice is too short.
    /// - `InvalidInput` if the texels or their rows are misaligned in the buffer, the row stride is less than a row, or
    ///   the texture is multisampled.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let buffer = rhi.new_buffer_with(BufferUsage::STORAGE, &[1.0f32, 2.0, 3.0])?;
    /// let texture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R32Float, 2, 1))?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.copy_buffer_to_texture(buffer.slice(4..), &texture)?;
    /// let texels = frame.read_back_texture::<f32>(&texture)?;
    /// frame.end()?;
    /// assert_eq!(texels.wait()?, [2.0, 3.0]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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

    /// Copies the texels of a texture region to a buffer. There they are laid out as for an
    /// [upload](Self::upload_texture), and start at a multiple of 4 and of the size of a texel.
    ///
    /// # Errors
    /// - Any error of [`copy_buffer_to_texture`](Self::copy_buffer_to_texture).
    /// - `Unsupported` if the device cannot read the format back.
    /// - `MissingFeature` for stencil, without [`Feature::StencilReadback`](crate::Feature::StencilReadback).
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let texture = rhi.new_texture_with(TextureDesc::new_2d(TextureFormat::R32Float, 2, 1), &[1.0f32, 2.0])?;
    /// let buffer = rhi.new_buffer(BufferUsage::STORAGE, 12)?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.copy_texture_to_buffer(&texture, buffer.slice(4..))?;
    /// let contents = frame.read_back_buffer::<f32>(&buffer, ..)?;
    /// frame.end()?;
    /// assert_eq!(contents.wait()?, [0.0, 1.0, 2.0]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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

    /// Copies the bits of one texture region to the top left of another. They may overlap.
    ///
    /// Their formats may differ if a texel or block of each has as many bytes, as with sRGB and plain. Depth is copied
    /// within one format, with its stencil unless both regions are of the [stencil](TextureRegion::stencil) alone.
    ///
    /// # Errors
    /// - `OutOfRange` if a region is not inside its texture, or `from` does not fit in `to`.
    /// - `InvalidInput` if the formats do not match in this way, or a texture is multisampled.
    /// - `Unsupported` if only one texture is 1D, or the device cannot copy the format.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let tile = rhi.new_texture_with(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 1), &[7u8, 8])?;
    /// let atlas = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, 4, 1))?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.copy_texture(&tile, atlas.region().rect(1, 0, 2, 1))?;
    /// let texels = frame.read_back_texture::<u8>(&atlas)?;
    /// frame.end()?;
    /// assert_eq!(texels.wait()?, [0, 7, 8, 0]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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

    /// Scales one texture region to fill another, layer by layer, and converts between their formats. The regions may
    /// overlap.
    ///
    /// The format of `to` is one that can be drawn to; neither texture needs any usage. Integers go only to integers of
    /// the same sign, and depth may go to depth or to red. sRGB is blended as linear light. To shrink a picture to less
    /// than half, take several steps.
    ///
    /// # Errors
    /// - `OutOfRange` if a region is not inside its texture, the numbers of layers differ, or only `from` is empty.
    /// - `InvalidInput` if the formats do not convert, or need `Filter::Nearest` and are given another filter.
    /// - `Unsupported` for a 1D texture, for stencil, or for a format that the device cannot draw to.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let small = rhi.new_texture_with(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 1), &[0u8, 255])?;
    /// let large = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R32Float, 4, 1))?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.blit(&small, &large, BlitDesc::new(Filter::Nearest).flip_x())?;
    /// let texels = frame.read_back_texture::<f32>(&large)?;
    /// frame.end()?;
    /// assert_eq!(texels.wait()?, [1.0, 1.0, 0.0, 0.0]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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
    ///
    /// # Errors
    /// - `OutOfRange` if the region is not inside the texture.
    /// - `InvalidInput` if the texture is multisampled, or a depth is not from 0 to 1.
    /// - `Unsupported` if the format cannot be cleared, as a compressed one cannot.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let texture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 2, 1))?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.clear_texture(texture.region().rect(1, 0, 1, 1), [0.0, 1.0, 0.0, 1.0])?;
    /// let pixels = frame.read_back_texture::<[u8; 4]>(&texture)?;
    /// frame.end()?;
    /// assert_eq!(pixels.wait()?, [[0, 0, 0, 0], [0, 255, 0, 255]]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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

    /// Generates every mip level of a texture after the first, each from the one before by linear filtering.
    ///
    /// # Errors
    /// `Unsupported` if the texture has several levels, and its format lacks
    /// [`FormatUses::GENERATE_MIPS`](crate::FormatUses::GENERATE_MIPS).
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let texture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2).mipmapped())?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.upload_texture(&texture, &[0u8, 40, 80, 120])?;
    /// frame.generate_mips(&texture)?;
    /// let average = frame.read_back_texture::<u8>(texture.region().level(1))?;
    /// frame.end()?;
    /// assert_eq!(average.wait()?, [60]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn generate_mips(&mut self, texture: &Texture) -> Result<()> {
        self.recording().generate_mips(texture)?;
        self.note_transfer(|tape| Transfer::GenerateMips(tape.texture(texture)));
        Ok(())
    }

    /// Records the transfers of a batch, which may be applied again. If one is invalid, or the batch had no memory to
    /// copy its data, none is recorded. If there is no memory to stage an upload, those before it stay recorded.
    ///
    /// # Errors
    /// A transfer fails as the call of the same name does here, and the message gives its index in the batch.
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
    ///
    /// # Errors
    /// - `Binding` if a binding has a name in place of a number, or its resource does not suit the table.
    /// - `OutOfRange` if a slot is past the end of the table.
    /// - `InvalidInput` if a resource lacks the usage `TABLE`.
    /// - `LimitExceeded` if all tables together would pass [`max_table_members`](crate::Limits::max_table_members).
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// if !rhi.has(Feature::Bindless) {
    ///     return Ok(());
    /// }
    /// let glsl = "#extension GL_EXT_nonuniform_qualifier : require
    ///     layout(binding = 0) uniform sampler2D textures[];
    ///     layout(binding = 1) buffer Output { float red[]; };
    ///     void main() { red[gl_WorkGroupID.x] = textureLod(textures[gl_WorkGroupID.x], vec2(0.5), 0).r; }";
    /// let pipeline = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, glsl)?)?;
    /// let desc = TextureDesc::new_2d(TextureFormat::R8Unorm, 1, 1).usage(TextureUsage::SAMPLED | TextureUsage::TABLE);
    /// let white = rhi.new_texture_with(desc, &[255u8])?;
    /// let table = rhi.new_resource_table(ResourceTableDesc::textures(TextureKind::D2, 3))?;
    /// let output = rhi.new_buffer(BufferUsage::STORAGE, 12)?;
    /// let bindings = rhi.new_shader_resource_bindings([Binding::table(0, &table), Binding::buffer(1, &output)])?;
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// frame.update_table(&table, [Binding::texture(1, &white)])?;
    /// frame.compute_pass().set_pipeline(&pipeline).set_shader_resources(&bindings).dispatch(3, 1, 1)?;
    /// let red = frame.read_back_buffer::<f32>(&output, ..)?;
    /// frame.end()?;
    /// // Empty slots read as zeros.
    /// assert_eq!(red.wait()?, [0.0, 1.0, 0.0]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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
    ///
    /// # Errors
    /// `OutOfRange` if the slots are not inside the table.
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

    /// Builds a bottom-level acceleration structure from what its buffers hold at this point. Every top-level structure
    /// that refers to it has to be built again before its next use. A frame that uses a structure which has never been
    /// built fails.
    ///
    /// # Errors
    /// `InvalidInput` if the structure is compact.
    pub fn build_blas(&mut self, blas: &Blas) -> Result<()> {
        self.recording().build_blas(blas, false)?;
        self.note_transfer(|tape| Transfer::BuildBlas(tape.mention(Object::Blas(blas.clone()))));
        Ok(())
    }

    /// Refits a built bottom-level acceleration structure to its new vertex positions, which is quicker than building
    /// it. Its indices have to be as they were. Rays get slower as it moves further from its last build, and top-level
    /// structures that refer to it have to be built again.
    ///
    /// # Errors
    /// `InvalidInput` if the structure is compact, or was not made [`updatable`](crate::BlasDesc::updatable).
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open_with(Options::new().request(Feature::RayQueries))?;
    /// # if !rhi.has(Feature::RayQueries) { return Ok(()); }
    /// # let glsl = "#extension GL_EXT_ray_query : require
    /// #     layout(binding = 0) uniform accelerationStructureEXT scene;
    /// #     layout(binding = 1) buffer Hit { float t; };
    /// #     void main() {
    /// #         rayQueryEXT ray;
    /// #         rayQueryInitializeEXT(ray, scene, gl_RayFlagsOpaqueEXT, 0xFF, vec3(0), 0.0, vec3(0, 0, 1), 100.0);
    /// #         while (rayQueryProceedEXT(ray)) {}
    /// #         t = rayQueryGetIntersectionTEXT(ray, true);
    /// #     }";
    /// # let pipeline = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, &format!("#version 460\n{glsl}"))?)?;
    /// # let distance_along_z = |mut frame: Frame, scene: &Tlas| -> Result<f32> {
    /// #     let hit = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
    /// #     let bindings = rhi.new_shader_resource_bindings([Binding::tlas(0, scene), Binding::buffer(1, &hit)])?;
    /// #     frame.compute_pass().set_pipeline(&pipeline).set_shader_resources(&bindings).dispatch(1, 1, 1)?;
    /// #     let distance = frame.read_back_buffer::<f32>(&hit, ..)?;
    /// #     frame.end()?;
    /// #     Ok(distance.wait()?[0].round())
    /// # };
    /// let corners_at = |z: f32| [[-1.0, -1.0, z], [1.0, -1.0, z], [0.0, 1.0, z]];
    /// let vertices = rhi.new_buffer_with(BufferUsage::GEOMETRY, &corners_at(5.0))?;
    /// let triangle = rhi.new_blas(BlasDesc::new([BlasGeometry::triangles(&vertices, 12)]).updatable(true))?;
    /// let scene = rhi.new_tlas(1)?;
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// frame.build_blas(&triangle)?;
    /// frame.upload_buffer(&vertices, 0, &corners_at(6.0))?;
    /// frame.update_blas(&triangle)?;
    /// frame.build_tlas(&scene, &[TlasInstance::new(&triangle)])?;
    /// // This helper dispatches a ray query from the origin, and ends the frame.
    /// assert_eq!(distance_along_z(frame, &scene)?, 6.0);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn update_blas(&mut self, blas: &Blas) -> Result<()> {
        self.recording().build_blas(blas, true)?;
        self.note_transfer(|tape| Transfer::UpdateBlas(tape.mention(Object::Blas(blas.clone()))));
        Ok(())
    }

    /// Builds a top-level acceleration structure, which then has just these instances. Shaders number them in this
    /// order.
    ///
    /// # Errors
    /// - `OutOfRange` if there are more instances than the structure was made for.
    /// - `LimitExceeded` if an instance's custom index or hit record does not fit in 24 bits.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open_with(Options::new().request(Feature::RayQueries))?;
    /// # if !rhi.has(Feature::RayQueries) { return Ok(()); }
    /// # let glsl = "#extension GL_EXT_ray_query : require
    /// #     layout(binding = 0) uniform accelerationStructureEXT scene;
    /// #     layout(binding = 1) buffer Hit { float t; };
    /// #     void main() {
    /// #         rayQueryEXT ray;
    /// #         rayQueryInitializeEXT(ray, scene, gl_RayFlagsOpaqueEXT, 0xFF, vec3(0), 0.0, vec3(0, 0, 1), 100.0);
    /// #         while (rayQueryProceedEXT(ray)) {}
    /// #         t = rayQueryGetIntersectionTEXT(ray, true);
    /// #     }";
    /// # let pipeline = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, &format!("#version 460\n{glsl}"))?)?;
    /// # let distance_along_z = |mut frame: Frame, scene: &Tlas| -> Result<f32> {
    /// #     let hit = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
    /// #     let bindings = rhi.new_shader_resource_bindings([Binding::tlas(0, scene), Binding::buffer(1, &hit)])?;
    /// #     frame.compute_pass().set_pipeline(&pipeline).set_shader_resources(&bindings).dispatch(1, 1, 1)?;
    /// #     let distance = frame.read_back_buffer::<f32>(&hit, ..)?;
    /// #     frame.end()?;
    /// #     Ok(distance.wait()?[0].round())
    /// # };
    /// let corners = [[-1.0f32, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 1.0, 0.0]];
    /// let vertices = rhi.new_buffer_with(BufferUsage::GEOMETRY, &corners)?;
    /// let objects = rhi.new_compact_blases([BlasGeometry::triangles(&vertices, 12)])?;
    /// let instance_at = |z| {
    ///     TlasInstance::new(&objects[0]).transform([[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, z]])
    /// };
    ///
    /// let scene = rhi.new_tlas(2)?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.build_tlas(&scene, &[instance_at(8.0), instance_at(3.0)])?;
    /// // This helper dispatches a ray query from the origin, and ends the frame.
    /// assert_eq!(distance_along_z(frame, &scene)?, 3.0);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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
