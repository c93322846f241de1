//! Windows. A frame draws straight to a window's image, which is leased to it from `acquire` until `submit`.

use crate::backend::{Channel, SurfaceId, SurfaceSpec};
use crate::device::{Device, Owned};
use crate::resource::Provenance;
use crate::{
    ColorAttachment, DepthStencilAttachment, Frame, RenderTarget, Result, Rhi, TargetLayout,
    Texture, TextureDesc, TextureFormat, TextureUsage, ensure, within_limit,
};
use parking_lot::Mutex;
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) const WINDOW_FRAMES_IN_FLIGHT: usize = 2;
/// The frame number of an image that no frame holds.
const NO_FRAME: u64 = u64::MAX;

/// When a window shows a new image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PresentMode {
    /// At the display's next refresh, after those before it.
    #[default]
    VSync,
    /// As soon as the system allows, tearing if it must. Where it allows nothing else, this is `VSync`.
    NoVSync,
}

/// What a window's alpha means to the desktop behind it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AlphaMode {
    /// Nothing.
    #[default]
    Opaque,
    /// Coverage, by which the colour is already multiplied.
    Premultiplied,
    /// Coverage, by which the desktop multiplies the colour.
    Straight,
}

/// The description of a swapchain. Unless told otherwise it has 8 bits to a channel with no sRGB encoding, one
/// sample and no depth.
#[derive(Clone)]
pub struct SwapchainDesc {
    surface: SurfaceSpec,
    size: [u32; 2],
    depth_stencil: Option<TextureFormat>,
    samples: u32,
}

impl SwapchainDesc {
    /// A swapchain for a window of this size in pixels. It keeps the window alive, so pass an `Arc` to share that.
    pub fn new(
        window: impl HasWindowHandle + HasDisplayHandle + Send + Sync + 'static,
        width: u32,
        height: u32,
    ) -> Self {
        let (present_mode, alpha_mode) = Default::default();
        let surface = SurfaceSpec {
            window: Arc::new(window),
            formats: Vec::new(),
            present_mode,
            alpha_mode,
        };
        Self {
            surface,
            size: [width, height],
            depth_stencil: None,
            samples: 1,
        }
        .srgb(false)
    }

    setters! {
        /// Whether what is drawn is encoded as sRGB. The order of the 8-bit channels is the window's own.
        srgb(on: bool) => surface.formats = match on {
            true => vec![TextureFormat::Rgba8Srgb, TextureFormat::Bgra8Srgb],
            false => vec![TextureFormat::Rgba8Unorm, TextureFormat::Bgra8Unorm],
        };
        /// Insists on one format, which has no floats. A window's colour space is always sRGB.
        format(format: TextureFormat) => surface.formats = vec![format];
        /// Sets when images are shown.
        present_mode(mode: PresentMode) => surface.present_mode = mode;
        /// Sets what alpha means to the desktop.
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

/// The images of a window. Clones share them.
#[derive(Clone)]
#[doc(alias = "QRhiSwapChain")]
pub struct Swapchain(Arc<Inner>);

struct Inner {
    /// Dropped before the surface.
    state: Mutex<State>,
    surface: Owned<SurfaceId>,
    layout: TargetLayout,
}

#[derive(Default)]
struct State {
    requested: [u32; 2],
    /// The size of the images, unless they have to be made anew.
    configured: Option<[u32; 2]>,
    multisampled: Option<Texture>,
    depth_stencil: Option<Texture>,
    /// The image that was acquired and not yet shown. A dropped frame leaves it here for the next.
    image: Option<Texture>,
    is_leased: bool,
    serials: [u64; WINDOW_FRAMES_IN_FLIGHT],
}

impl Drop for Inner {
    fn drop(&mut self) {
        _ = self.surface.device.wait_idle();
    }
}

impl Rhi {
    /// Makes a swapchain. On OpenGL the device has to be opened with [`Options::display`](crate::Options::display).
    pub fn new_swapchain(&self, desc: SwapchainDesc) -> Result<Swapchain> {
        let (
            device,
            SwapchainDesc {
                surface,
                size,
                depth_stencil,
                samples,
            },
        ) = (self.device(), desc);
        // Each API takes floats to mean another colour space.
        let is_float = |format: &TextureFormat| format.info().channel == Channel::Float;
        ensure!(
            !surface.formats.iter().any(is_float),
            Unsupported,
            "windows show sRGB, and take no float formats"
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
            self.format_support(format).check_samples(format, samples)?;
        }
        let layout = TargetLayout {
            depth_stencil,
            samples,
            ..format.into()
        };
        Ok(Swapchain(Arc::new(Inner {
            state: Mutex::new(State {
                requested: size,
                ..State::default()
            }),
            surface,
            layout,
        })))
    }
}

impl Swapchain {
    /// Tells it the window's new size in pixels, 0 if that is minimised. The next frame gets images of that size.
    #[doc(alias = "createOrResize")]
    pub fn resize(&self, width: u32, height: u32) {
        let mut state = self.0.state.lock();
        if state.requested != [width, height] {
            (state.requested, state.configured) = ([width, height], None);
        }
    }

    /// The format of its images.
    pub fn format(&self) -> TextureFormat {
        self.0.layout.colors[0]
    }

    /// The layout that pipelines need to draw to its [render targets](Backbuffer::render_target).
    pub fn layout(&self) -> TargetLayout {
        self.0.layout.clone()
    }

    fn device(&self) -> &Arc<Device> {
        &self.0.surface.device
    }

    fn desc(&self, format: TextureFormat, [width, height]: [u32; 2], label: &str) -> TextureDesc {
        TextureDesc::new_2d(format, width, height)
            .usage(TextureUsage::RENDER_TARGET)
            .label(label)
    }

    fn configure(&self, state: &mut State) -> Result<[u32; 2]> {
        let (device, layout, limits) = (
            self.device(),
            &self.0.layout,
            &self.device().capabilities.limits,
        );
        within_limit!(
            state.requested[0].max(state.requested[1]),
            limits.max_texture_size,
            "the window's size"
        );
        device.wait_idle()?;
        (state.image, state.multisampled, state.depth_stencil) = (None, None, None);
        let size = device.call("configure_surface", |driver| {
            driver.configure_surface(self.0.surface.id, state.requested)
        })?;
        if !size.contains(&0) {
            let make = |format, label| {
                Texture::create(
                    device,
                    self.desc(format, size, label).samples(layout.samples),
                    None,
                )
            };
            state.multisampled = (layout.samples > 1)
                .then(|| make(self.format(), "window samples"))
                .transpose()?;
            state.depth_stencil = layout
                .depth_stencil
                .map(|format| make(format, "window depth"))
                .transpose()?;
            state.configured = Some(size);
        }
        Ok(size)
    }

    /// The next image, or why there is none.
    fn next_image(&self, state: &mut State) -> Result<Result<Texture, Acquired>> {
        let device = self.device();
        for _attempt in 0..2 {
            let size = match state.configured {
                _ if state.requested.contains(&0) => [0, 0],
                Some(size) => size,
                None => self.configure(state)?,
            };
            if size.contains(&0) {
                return Ok(Err(Acquired::Minimized));
            }
            if let Some(image) = &state.image {
                return Ok(Ok(image.clone()));
            }
            device.wait_for(state.serials[0], None)?;
            let (spec, support) = (
                self.desc(self.format(), size, "window image").into_spec(),
                device.format_support(self.format())?,
            );
            match device.call("acquire", |driver| driver.acquire(self.0.surface.id, &spec))? {
                Some(id) => {
                    let image = Texture::new(
                        device,
                        id,
                        spec,
                        support,
                        Provenance::Backbuffer(AtomicU64::new(NO_FRAME)),
                    );
                    return Ok(Ok(state.image.insert(image).clone()));
                }
                None => state.configured = None,
            }
        }
        Ok(Err(Acquired::Outdated))
    }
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

/// What a frame got from a window. Without an image the rest of the frame still works.
#[derive(Debug)]
#[non_exhaustive]
pub enum Acquired {
    /// An image, which is shown when the frame is submitted.
    Ready(Backbuffer),
    /// The window has no pixels.
    Minimized,
    /// The window is changing or hidden. A later frame may get an image.
    Outdated,
}

/// A window's image for one frame, with the textures that go with it.
#[derive(Clone, Debug)]
pub struct Backbuffer {
    image: Texture,
    multisampled: Option<Texture>,
    depth_stencil: Option<Texture>,
}

impl Backbuffer {
    /// The image, to draw to, copy or read back. It starts as zeros, and its size is the window's real one.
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

    /// A target that clears to `color` and to a depth of 1, resolves to the image, and discards the rest.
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
pub(crate) struct Lease {
    image: Texture,
    swapchain: Swapchain,
}

impl Lease {
    pub fn image(&self) -> &Texture {
        &self.image
    }

    fn assign(&self, frame: u64) {
        if let Provenance::Backbuffer(holder) = &self.image.0.provenance {
            holder.store(frame, Relaxed);
        }
    }

    /// Shows the image after the work of `serial`.
    pub fn present(self, serial: u64) -> Result<()> {
        let Inner { state, surface, .. } = &*self.swapchain.0;
        let mut state = state.lock();
        state.image = None;
        state.serials.rotate_left(1);
        state.serials[WINDOW_FRAMES_IN_FLIGHT - 1] = serial;
        let still_fits = surface
            .device
            .call("present", |driver| driver.present(surface.id));
        if still_fits != Ok(true) {
            state.configured = None;
        }
        still_fits.map(drop)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.assign(NO_FRAME);
        self.swapchain.0.state.lock().is_leased = false;
    }
}

impl Frame {
    /// Takes a window's next image for this frame. It waits while two earlier frames of that window are unfinished.
    pub fn acquire(&mut self, swapchain: &Swapchain) -> Result<Acquired> {
        ensure!(
            self.number() != 0,
            InvalidInput,
            "a window's image needs a frame, not a command list"
        );
        self.device()
            .check_owns(swapchain.device(), "the swapchain")?;
        let mut state = swapchain.0.state.lock();
        ensure!(
            !state.is_leased,
            InvalidInput,
            "an open frame holds this window's image; submit or drop that first"
        );
        let image = match swapchain.next_image(&mut state)? {
            Ok(image) => image,
            Err(outcome) => return Ok(outcome),
        };
        state.is_leased = true;
        let lease = Lease {
            image: image.clone(),
            swapchain: swapchain.clone(),
        };
        lease.assign(self.number());
        self.state().leases.push(lease);
        Ok(Acquired::Ready(Backbuffer {
            image,
            multisampled: state.multisampled.clone(),
            depth_stencil: state.depth_stencil.clone(),
        }))
    }
}
