//! Windows. A frame draws straight to a window's image, which is leased to it from `acquire` until `submit`.

use crate::backend::{Access, NextImage, SurfaceId, SurfaceSpec};
use crate::capture::Tape;
use crate::capture::format::{Call, Transfer};
use crate::device::{Device, Owned};
use crate::plan::Draft;
use crate::queue::{FrameStatus, Queue};

use crate::resource::{ColorAttachment, DepthStencilAttachment, RenderTarget, Texture};
use crate::types::{
    AlphaMode, BlitDesc, ColorSpace, Filter, PresentMode, TargetLayout, TextureDesc, TextureFormat,
    TextureSpec, TextureUsage, WINDOW_FRAMES_IN_FLIGHT,
};
use parking_lot::Mutex;
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use rhi_shader::{Result, ensure};
use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

const MAX_FRAME_LATENCY: usize = 3;

/// The description of a swapchain. Unless told otherwise it has 8 bits to a channel with no sRGB encoding, one
/// sample and no depth.
#[derive(Clone)]
pub struct SwapchainDesc {
    surface: SurfaceSpec,
    size: [u32; 2],
    depth_stencil: Option<TextureFormat>,
    samples: u32,
    present_mode: PresentMode,
    is_bottom_up: bool,
}

impl SwapchainDesc {
    /// Describes a swapchain for a window of this size in pixels. It keeps the window alive, so pass an `Arc` to share
    /// that.
    pub fn new(
        window: impl HasWindowHandle + HasDisplayHandle + Send + Sync + 'static,
        width: u32,
        height: u32,
    ) -> Self {
        let surface = SurfaceSpec {
            window: Arc::new(window),
            formats: Vec::new(),
            color_space: ColorSpace::default(),
            frame_latency: WINDOW_FRAMES_IN_FLIGHT as u32,
            alpha_mode: AlphaMode::default(),
        };
        Self {
            surface,
            size: [width, height],
            depth_stencil: None,
            samples: 1,
            present_mode: PresentMode::default(),
            is_bottom_up: false,
        }
        .srgb(false)
    }

    setters! {
        /// Sets whether what is drawn to the window is encoded as sRGB. The order of the 8-bit channels is the window's
        /// own.
        srgb(on: bool) => surface.formats = match on {
            true => vec![TextureFormat::Rgba8Srgb, TextureFormat::Bgra8Srgb],
            false => vec![TextureFormat::Rgba8Unorm, TextureFormat::Bgra8Unorm],
        };
        /// Requires one exact format for the window's images. In the sRGB colour space it cannot be a float format.
        format(format: TextureFormat) => surface.formats = vec![format];
        /// Sets the present mode, which says when images are shown.
        present_mode(mode: PresentMode) => present_mode = mode;
        /// Sets the window's colour space. Any but sRGB has just one format, which this call also chooses.
        color_space(space: ColorSpace) => surface.color_space = space;
        /// Sets how many frames, from 1 to 3, may be unfinished when the next acquires its image. It is 2 unless set. With
        /// 1 the picture follows input soonest, and with 3 it is smoothest.
        frame_latency(frames: u32) => surface.frame_latency = frames;
        /// Shows row 0 at the bottom, for shaders that were baked for
        /// [`ClipSpace::OpenGlBottomUp`](crate::ClipSpace::OpenGlBottomUp). That costs a blit in each frame.
        bottom_up() => is_bottom_up = true;
        /// Sets how the desktop's compositor treats the window's alpha.
        alpha_mode(mode: AlphaMode) => surface.alpha_mode = mode;
        /// Adds a depth and stencil texture that follows the window's size.
        depth_stencil(format: TextureFormat) => depth_stencil = Some(format);
        /// Adds a multisampled texture that follows the window's size, and is resolved to its image.
        samples(samples: u32) => samples = samples;
    }
}

impl fmt::Debug for SwapchainDesc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SwapchainDesc")
            .field("size", &self.size)
            .field("formats", &self.surface.formats)
            .finish_non_exhaustive()
    }
}

/// A swapchain: the images that frames draw to and a window shows. Clones share them.
///
/// # Examples
/// ```no_run
/// # use rhi::*;
/// fn redraw(rhi: &Rhi, swapchain: &Swapchain, pipeline: &GraphicsPipeline, width: u32, height: u32) -> Result<()> {
///     swapchain.resize(width, height);
///     let mut frame = rhi.begin_frame()?;
///     if let Acquired::Ready(backbuffer) = frame.acquire(swapchain)? {
///         let target = backbuffer.render_target([0.1, 0.2, 0.3, 1.0]);
///         frame.render_pass(&target)?.set_pipeline(pipeline).draw(0..3, 0..1)?;
///     }
///     // Submitting the frame presents the image.
///     frame.submit()?;
///     Ok(())
/// }
/// ```
#[derive(Clone)]
#[doc(alias = "QRhiSwapChain")]
pub struct Swapchain(Arc<Inner>);

struct Inner {
    /// Dropped before the surface.
    state: Mutex<State>,
    surface: Owned<SurfaceId>,
    queue: Arc<Queue>,
    layout: TargetLayout,
    frame_latency: usize,
    is_bottom_up: bool,
}

#[derive(Default)]
struct State {
    requested: [u32; 2],
    present_mode: PresentMode,
    /// The size of the images, unless they have to be made anew.
    configured: Option<[u32; 2]>,
    multisampled: Option<Texture>,
    depth_stencil: Option<Texture>,
    /// What the frames of a bottom-up swapchain draw to.
    upside_down: Option<Texture>,
    /// The image that was acquired and not yet shown. A dropped frame leaves it here for the next.
    image: Option<Texture>,
    is_leased: bool,
    /// The last frames that showed an image, oldest first.
    frames: VecDeque<Arc<FrameStatus>>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        _ = self.queue.wait_idle();
    }
}

impl Swapchain {
    pub(super) fn create(queue: &Arc<Queue>, desc: SwapchainDesc) -> Result<Self> {
        let device = &queue.device;
        let SwapchainDesc {
            mut surface,
            size,
            depth_stencil,
            samples,
            present_mode,
            is_bottom_up,
        } = desc;
        if let Some(format) = surface.color_space.only_format() {
            surface.formats = vec![format];
        }
        ensure!(
            surface
                .formats
                .iter()
                .all(|&format| surface.color_space.takes(format)),
            Unsupported,
            "windows that show sRGB take no float formats; choose `ColorSpace::ExtendedLinear`"
        );
        let frame_latency = surface.frame_latency as usize;
        ensure!(
            (1..=MAX_FRAME_LATENCY).contains(&frame_latency),
            InvalidInput,
            "a swapchain's frame latency is from 1 to {MAX_FRAME_LATENCY}, not {frame_latency}"
        );
        let (id, format) =
            device.call("create_surface", |driver| driver.create_surface(&surface))?;
        let surface = Owned::new(device, id);
        ensure!(
            depth_stencil.is_none_or(TextureFormat::has_depth),
            InvalidInput,
            "a swapchain's depth needs a depth format"
        );
        for format in depth_stencil.into_iter().chain([format]) {
            device
                .format_support(format)?
                .check_samples(format, samples)?;
        }
        let layout = TargetLayout {
            depth_stencil,
            samples,
            ..format.into()
        };
        let state = Mutex::new(State {
            requested: size,
            present_mode,
            ..State::default()
        });
        Ok(Self(Arc::new(Inner {
            state,
            surface,
            queue: queue.clone(),
            layout,
            frame_latency,
            is_bottom_up,
        })))
    }

    /// Tells the swapchain its window's new size in pixels, which is 0 if the window is minimised. The next frame gets
    /// images of that size.
    #[doc(alias = "createOrResize")]
    pub fn resize(&self, width: u32, height: u32) {
        let mut state = self.0.state.lock();
        if state.requested != [width, height] {
            state.requested = [width, height];
            state.configured = None;
        }
    }

    /// Changes the present mode, which says when images are shown, from the next frame on.
    pub fn set_present_mode(&self, mode: PresentMode) {
        let mut state = self.0.state.lock();
        if state.present_mode != mode {
            state.present_mode = mode;
            state.configured = None;
        }
    }

    /// The format of the swapchain's images.
    pub fn format(&self) -> TextureFormat {
        self.0.layout.colors[0]
    }

    /// The layout that pipelines need to draw to the swapchain's [render targets](Backbuffer::render_target).
    pub fn layout(&self) -> TargetLayout {
        self.0.layout.clone()
    }

    pub(super) fn device(&self) -> &Arc<Device> {
        &self.0.surface.device
    }

    /// Lends the next image to a frame, and adds that to the frame's leases.
    pub(super) fn lend_image(&self, frame: u64, leases: &mut Vec<Lease>) -> Result<Acquired> {
        let mut state = self.0.state.lock();
        ensure!(
            !state.is_leased,
            InvalidInput,
            "an open frame holds this window's image; submit or drop that first"
        );
        let acquired = self.next_image(&mut state)?;
        if let (Acquired::Ready(_), Some(image)) = (&acquired, state.image.clone()) {
            state.is_leased = true;
            image.lend_to(Some(frame));
            leases.push(Lease {
                image,
                upside_down: state.upside_down.clone(),
                swapchain: self.clone(),
            });
        }
        Ok(acquired)
    }

    fn next_image(&self, state: &mut State) -> Result<Acquired> {
        // Images that turn out to be outdated are made anew once.
        for _attempt in 0..2 {
            let size = match state.configured {
                _ if state.requested.contains(&0) => return Ok(Acquired::Minimized),
                Some(size) => size,
                None => self.configure(state)?,
            };
            if size.contains(&0) {
                return Ok(Acquired::Minimized);
            }
            if state.image.is_none() {
                match self.acquire(state, size)? {
                    NextImage::Ready(image) => state.image = Some(image),
                    NextImage::Hidden => break,
                    NextImage::Outdated => {}
                }
            }
            if let Some(image) = state.image.clone() {
                let multisampled = state.multisampled.clone();
                let depth_stencil = state.depth_stencil.clone();
                return Ok(Acquired::Ready(Backbuffer {
                    image: state.upside_down.clone().unwrap_or(image),
                    multisampled,
                    depth_stencil,
                }));
            }
            state.configured = None;
        }
        Ok(Acquired::Outdated)
    }

    /// Takes an image from the driver.
    fn acquire(&self, state: &State, size: [u32; 2]) -> Result<NextImage<Texture>> {
        if state.frames.len() == self.0.frame_latency
            && !self.device().capabilities.never_blocks
            && let Some(oldest) = state.frames.front()
        {
            self.0.queue.wait_for_frame(oldest, None)?;
        }
        let device = self.device();
        let spec = attachment_spec(self.format(), size, 1, "window image");
        let support = device.format_support(self.format())?;
        // SAFETY: the surface is configured at this size, its last image has been shown, and the state is locked.
        let id = device.call("acquire", |driver| unsafe {
            driver.acquire(self.0.surface.id, &spec)
        })?;
        Ok(id.map(|id| Texture::of_window(device, id, spec, support)))
    }

    /// Makes the images and the textures that go with them anew, and gives their size.
    fn configure(&self, state: &mut State) -> Result<[u32; 2]> {
        let device = self.device();
        let limits = &device.capabilities.limits;
        let [width, height] = state.requested;
        within_limit!(
            width.max(height),
            limits.max_texture_size,
            "the window's size"
        );
        if !device.capabilities.never_blocks {
            self.0.queue.wait_idle()?;
        }
        state.image = None;
        state.multisampled = None;
        state.upside_down = None;
        state.depth_stencil = None;
        // SAFETY: no frame holds an image of the surface, all work is complete unless the driver never blocks, and the state is locked.
        let size = device.call("configure_surface", |driver| unsafe {
            driver.configure_surface(self.0.surface.id, state.requested, state.present_mode)
        })?;
        if size.contains(&0) {
            return Ok(size);
        }
        let TargetLayout {
            samples,
            depth_stencil,
            ..
        } = self.0.layout;
        if self.0.is_bottom_up {
            let mut spec = attachment_spec(self.format(), size, 1, "window image, upside down");
            spec.usage |= TextureUsage::SAMPLED;
            state.upside_down = Some(Texture::create_for_swapchain(device, spec)?);
        }
        if samples > 1 {
            let spec = attachment_spec(self.format(), size, samples, "window samples");
            state.multisampled = Some(Texture::create_for_swapchain(device, spec)?);
        }
        if let Some(format) = depth_stencil {
            let spec = attachment_spec(format, size, samples, "window depth");
            state.depth_stencil = Some(Texture::create_for_swapchain(device, spec)?);
        }
        state.configured = Some(size);
        Ok(size)
    }
}

fn attachment_spec(
    format: TextureFormat,
    [width, height]: [u32; 2],
    samples: u32,
    label: &str,
) -> TextureSpec {
    let desc = TextureDesc::new_2d(format, width, height).usage(TextureUsage::RENDER_TARGET);
    desc.samples(samples).label(label).into_spec()
}

impl From<&Swapchain> for TargetLayout {
    fn from(swapchain: &Swapchain) -> Self {
        swapchain.layout()
    }
}

impl fmt::Debug for Swapchain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Swapchain").field(&self.0.layout).finish()
    }
}

/// The outcome of [acquiring](crate::Frame::acquire) a window's image for a frame. Without an image the rest of the
/// frame still works.
#[derive(Debug)]
#[non_exhaustive]
pub enum Acquired {
    /// The window's next image, which is shown when the frame is submitted.
    Ready(Backbuffer),
    /// The window has no pixels.
    Minimized,
    /// The window is changing or hidden. A later frame may get an image.
    Outdated,
}

/// A window's image for one frame, with the swapchain's multisampled and depth textures.
#[derive(Clone, Debug)]
pub struct Backbuffer {
    image: Texture,
    multisampled: Option<Texture>,
    depth_stencil: Option<Texture>,
}

impl Backbuffer {
    /// The window's image, to draw to, copy or read back. It starts as zeros, and its size is the window's real one.
    pub fn texture(&self) -> &Texture {
        &self.image
    }

    /// The multisampled texture, if the swapchain has one.
    pub fn multisampled(&self) -> Option<&Texture> {
        self.multisampled.as_ref()
    }

    /// The depth and stencil texture, if the swapchain has one.
    pub fn depth_stencil(&self) -> Option<&Texture> {
        self.depth_stencil.as_ref()
    }

    /// Makes a render target for the window's image, which clears to `color` and to a depth of 1. Any multisampled
    /// texture is resolved to the image, and all but the image is discarded after the pass.
    #[doc(alias = "currentFrameRenderTarget")]
    pub fn render_target(&self, color: [f64; 4]) -> RenderTarget {
        let attachment = match &self.multisampled {
            Some(samples) => ColorAttachment::new(samples)
                .resolve_to(&self.image)
                .discard(),
            None => ColorAttachment::new(&self.image),
        };
        let target = RenderTarget::new().color(attachment.clear(color));
        match &self.depth_stencil {
            Some(depth) => target.depth_stencil(
                DepthStencilAttachment::new(depth)
                    .clear_depth(1.0)
                    .clear_stencil(0)
                    .discard(),
            ),
            None => target,
        }
    }
}

/// A frame's hold on a window's image.
pub(super) struct Lease {
    image: Texture,
    upside_down: Option<Texture>,
    swapchain: Swapchain,
}

impl Lease {
    /// Records what has to follow the frame's own work on the image.
    pub fn finish_image(&self, draft: &mut Draft) -> Result<()> {
        if let Some(tape) = &mut draft.tape {
            self.note_presenting(tape);
        }
        let recording = &mut draft.recording;
        if let Some(drawn) = &self.upside_down {
            let flip = BlitDesc::new(Filter::Nearest).flip_y();
            recording.blit(&drawn.region(), &self.image.region(), &flip)?;
            // Like any window's image, the next starts as zeros.
            recording.clear_texture(&drawn.region(), [0.0; 4])?;
        }
        recording.prepare_for(Access::PRESENT, &[], &[&self.image])
    }

    fn note_presenting(&self, tape: &mut Tape) {
        let shown = tape.texture(self.upside_down.as_ref().unwrap_or(&self.image));
        tape.calls.push(Call::Present(shown));
        if let Some(drawn) = &self.upside_down {
            let clear = Transfer::ClearTexture {
                region: tape.region(&drawn.region()),
                value: [0.0; 4],
            };
            tape.calls.push(Call::Transfer(Box::new(clear)));
        }
    }

    /// Shows the image after the work of its frame, which has been submitted.
    pub fn present(self, frame: &Arc<FrameStatus>) -> Result<()> {
        let Inner { state, surface, .. } = &*self.swapchain.0;
        let mut state = state.lock();
        state.image = None;
        if state.frames.len() == self.swapchain.0.frame_latency {
            state.frames.pop_front();
        }
        state.frames.push_back(frame.clone());
        // SAFETY: the image was acquired, the frame has left it ready to be shown, and the state is locked.
        let still_fits = surface
            .device
            .call("present", |driver| unsafe { driver.present(surface.id) });
        if still_fits != Ok(true) {
            state.configured = None;
        }
        still_fits.map(drop)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.image.lend_to(None);
        self.swapchain.0.state.lock().is_leased = false;
    }
}
