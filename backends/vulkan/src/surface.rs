//! Creates the surfaces and swapchains of windows, and acquires and presents their images.
//!
//! Swapchains work only with binary semaphores, which the rest of the backend knows nothing of. An
//! empty submission after each acquire waits for the image, and another before each present signals
//! that it is drawn. The queue's order puts the frame's own submissions between the two.

use crate::convert::{self, Context};
use crate::driver::Vulkan;
use crate::formats::texture_format;
use crate::queue::at_all_stages;
use crate::resource::Texture;
use ash::{ext, khr, vk};
use raw_window_handle::RawDisplayHandle;
use rhi_core::backend::{NextImage, SurfaceSpec, TextureSpec, Window, window_support};
use rhi_core::{
    AlphaMode, ColorSpace, PresentMode, Result, TextureFormat, WindowSupport, ensure, error,
};
use std::ffi::CStr;
use std::sync::Arc;

/// A window that gives no image for this long is taken to be hidden.
const ACQUIRE_TIMEOUT_NS: u64 = 1_000_000_000;

/// A window's surface, with its current swapchain.
pub(crate) struct Surface {
    raw: vk::SurfaceKHR,
    khr_surface: khr::surface::Instance,
    /// The description, which keeps the window alive.
    spec: SurfaceSpec,
    format: vk::Format,
    /// The swapchain, once the surface has been configured.
    swapchain: Option<Swapchain>,
}

struct Swapchain {
    raw: vk::SwapchainKHR,
    images: Vec<SwapchainImage>,
    /// The semaphores that acquiring signals, with the least recently used first.
    acquire_semaphores: Vec<vk::Semaphore>,
    /// The index of the image that was acquired last.
    acquired_index: u32,
}

#[derive(Clone, Copy)]
struct SwapchainImage {
    raw: vk::Image,
    /// The semaphore that presenting waits for, which is signalled once the image is drawn.
    drawn: vk::Semaphore,
}

impl Surface {
    fn configured_swapchain(&mut self) -> &mut Swapchain {
        self.swapchain
            .as_mut()
            .expect("the core configures a surface before it uses the images")
    }
}

impl Swapchain {
    fn acquired_image(&self) -> SwapchainImage {
        self.images[self.acquired_index as usize]
    }
}

impl Vulkan {
    /// Creates a surface with no swapchain yet, and chooses the format of its images.
    pub(crate) fn new_surface(&self, spec: &SurfaceSpec) -> Result<(Surface, TextureFormat)> {
        let raw = self.raw_surface(&*spec.window)?;
        let mut surface = Surface {
            raw,
            khr_surface: self.khr_surface(),
            spec: spec.clone(),
            format: vk::Format::UNDEFINED,
            swapchain: None,
        };
        match self.choose_surface_format(&surface) {
            Ok(format) => {
                surface.format = texture_format(format);
                Ok((surface, format))
            }
            Err(error) => {
                // SAFETY: the surface was just created, and has no images that could be in use.
                unsafe { self.destroy_surface(&mut surface) };
                Err(error)
            }
        }
    }

    /// Asks what a window can show.
    pub(crate) fn query_window(&self, window: &Arc<dyn Window>) -> Result<WindowSupport> {
        let raw = self.raw_surface(&**window)?;
        let support = self.surface_support(raw);
        // SAFETY: the surface was made just above, and has no swapchain.
        unsafe { self.khr_surface().destroy_surface(raw, None) };
        support
    }

    fn khr_surface(&self) -> khr::surface::Instance {
        khr::surface::Instance::new(&self.instance.entry, &self.instance.raw)
    }

    /// Makes a surface, which the caller destroys before the window.
    fn raw_surface(&self, window: &dyn Window) -> Result<vk::SurfaceKHR> {
        let no_handle = |cause| error!(InvalidInput, "the window has no handle: {cause}");
        let display = window.display_handle().map_err(no_handle)?.as_raw();
        let handle = window.window_handle().map_err(no_handle)?.as_raw();
        self.check_window_extensions(display)?;

        let entry = &self.instance.entry;
        let instance = &self.instance.raw;
        // SAFETY: the extensions are enabled, and the surface keeps the window alive.
        unsafe { ash_window::create_surface(entry, instance, display, handle, None) }
            .context("use the window")
    }

    /// Fails unless the extensions for the windows of this kind of display are enabled.
    fn check_window_extensions(&self, display: RawDisplayHandle) -> Result<()> {
        let required = ash_window::enumerate_required_extensions(display)
            .context("use this kind of window")?;
        let instance_has_all = required.iter().all(|&name| {
            // SAFETY: `ash_window` returns pointers to static C strings.
            let name = unsafe { CStr::from_ptr(name) };
            self.instance.has_extension(name)
        });
        ensure!(
            instance_has_all && self.features.has_extension(khr::swapchain::NAME),
            Unsupported,
            "this Vulkan device lacks the extensions for such windows"
        );
        Ok(())
    }

    /// Checks that the device can present to a surface as asked, and chooses the format.
    fn choose_surface_format(&self, surface: &Surface) -> Result<TextureFormat> {
        let support = self.surface_support(surface.raw)?;
        choose_composite_alpha(
            surface.spec.alpha_mode,
            &self.surface_capabilities(surface)?,
        )?;
        surface.spec.choose_format(&support)
    }

    fn surface_support(&self, surface: vk::SurfaceKHR) -> Result<WindowSupport> {
        let khr_surface = self.khr_surface();
        // SAFETY: the surface and the physical device belong to this instance.
        let can_present = unsafe {
            khr_surface.get_physical_device_surface_support(
                self.physical_device,
                self.queue.family,
                surface,
            )
        };
        let can_present = can_present.context("ask about the window")?;
        ensure!(
            can_present,
            Unsupported,
            "this device cannot show that window"
        );

        // SAFETY: the physical device was just found to support the surface.
        let offered = unsafe {
            khr_surface.get_physical_device_surface_formats(self.physical_device, surface)
        };
        let offered = offered.context("ask about the window")?;
        let has_more_spaces = self.instance.has_extension(ext::swapchain_colorspace::NAME);
        let is_offered = |format, space| {
            let wanted = vk::SurfaceFormatKHR {
                format: texture_format(format),
                color_space: color_space(space),
            };
            offered.contains(&wanted) && (has_more_spaces || space == ColorSpace::Srgb)
        };
        let has_no_vsync =
            self.choose_present_mode(surface, PresentMode::NoVSync) != vk::PresentModeKHR::FIFO;
        Ok(window_support(is_offered, has_no_vsync))
    }

    fn surface_capabilities(&self, surface: &Surface) -> Result<vk::SurfaceCapabilitiesKHR> {
        // SAFETY: the surface belongs to this instance, and the physical device supports it.
        let capabilities = unsafe {
            surface
                .khr_surface
                .get_physical_device_surface_capabilities(self.physical_device, surface.raw)
        };
        capabilities.context("ask about the window")
    }

    /// Chooses a present mode. FIFO waits for the display, and is the one that every surface has.
    fn choose_present_mode(
        &self,
        surface: vk::SurfaceKHR,
        mode: PresentMode,
    ) -> vk::PresentModeKHR {
        if mode != PresentMode::NoVSync {
            return vk::PresentModeKHR::FIFO;
        }
        // SAFETY: the surface belongs to this instance, and the physical device supports it.
        let offered = unsafe {
            self.khr_surface()
                .get_physical_device_surface_present_modes(self.physical_device, surface)
        };
        let offered = offered.unwrap_or_default();
        [vk::PresentModeKHR::IMMEDIATE, vk::PresentModeKHR::MAILBOX]
            .into_iter()
            .find(|mode| offered.contains(mode))
            .unwrap_or(vk::PresentModeKHR::FIFO)
    }

    /// Replaces a surface's swapchain, and returns the size of the new images. If the window is
    /// minimised, this keeps the old swapchain and returns a size of 0.
    ///
    /// # Safety
    /// The surface must be a live one of this device, and its old images must not be used again.
    pub(crate) unsafe fn recreate_swapchain(
        &self,
        surface: &mut Surface,
        wanted_size: [u32; 2],
        mode: PresentMode,
    ) -> Result<[u32; 2]> {
        let capabilities = self.surface_capabilities(surface)?;
        let size = choose_size(wanted_size, &capabilities);
        if size.contains(&0) {
            return Ok([0, 0]);
        }
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT
            | vk::ImageUsageFlags::TRANSFER_SRC
            | vk::ImageUsageFlags::TRANSFER_DST;
        ensure!(
            capabilities.supported_usage_flags.contains(usage),
            Unsupported,
            "the window's images cannot be copied"
        );

        // SAFETY: the old images are not used again.
        unsafe { self.destroy_swapchain(surface) };
        let composite_alpha = choose_composite_alpha(surface.spec.alpha_mode, &capabilities)?;
        let frame_latency = surface.spec.frame_latency;
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface.raw)
            .min_image_count(choose_image_count(frame_latency, &capabilities))
            .image_format(surface.format)
            .image_color_space(color_space(surface.spec.color_space))
            .image_extent(convert::extent_2d(size))
            .image_array_layers(1)
            .image_usage(usage)
            .pre_transform(choose_transform(&capabilities))
            .composite_alpha(composite_alpha)
            .present_mode(self.choose_present_mode(surface.raw, mode));
        // SAFETY: the surface has no other swapchain, and `info` is within its capabilities.
        let raw = unsafe { self.khr_swapchain.create_swapchain(&info, None) }
            .context("make a swapchain")?;

        // The surface owns each object as soon as it exists, so that a failure leaks nothing.
        let swapchain = surface.swapchain.insert(Swapchain {
            raw,
            images: Vec::new(),
            acquire_semaphores: Vec::new(),
            acquired_index: 0,
        });
        // SAFETY: this device has just created the swapchain.
        let images = unsafe { self.khr_swapchain.get_swapchain_images(raw) }
            .context("get the window's images")?;
        for image in images {
            let drawn = self.new_binary_semaphore()?;
            swapchain.images.push(SwapchainImage { raw: image, drawn });
        }
        // With one more than there are frames in flight, the oldest is always free.
        for _ in 0..=frame_latency {
            let semaphore = self.new_binary_semaphore()?;
            swapchain.acquire_semaphores.push(semaphore);
        }
        Ok(size)
    }

    fn new_binary_semaphore(&self) -> Result<vk::Semaphore> {
        let info = vk::SemaphoreCreateInfo::default();
        // SAFETY: the default description is valid on every device.
        unsafe { self.device.create_semaphore(&info, None) }.context("make a semaphore")
    }

    /// Acquires the next image, and makes all later work wait for it.
    ///
    /// # Safety
    /// The surface must be configured, and fewer of the frames that acquired its images may be
    /// incomplete than its latency.
    pub(crate) unsafe fn acquire_image(
        &self,
        surface: &mut Surface,
        spec: &TextureSpec,
    ) -> Result<NextImage<Texture>> {
        let swapchain = surface.configured_swapchain();
        let acquired = swapchain.acquire_semaphores[0];
        // SAFETY: the frame that last waited for this semaphore is complete.
        let result = unsafe {
            self.khr_swapchain.acquire_next_image(
                swapchain.raw,
                ACQUIRE_TIMEOUT_NS,
                acquired,
                vk::Fence::null(),
            )
        };
        match result {
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => return Ok(NextImage::Outdated),
            Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => return Ok(NextImage::Hidden),
            _ => {}
        }
        let (index, _is_suboptimal) = result.context("get the window's next image")?;
        swapchain.acquired_index = index;
        swapchain.acquire_semaphores.rotate_left(1);

        let waits = [at_all_stages(acquired, 0)];
        let info = vk::SubmitInfo2::default().wait_semaphore_infos(&waits);
        // SAFETY: the acquire will signal the semaphore, which lives until the queue is idle.
        unsafe { self.queue.submit(&self.device, info) }?;
        Ok(NextImage::Ready(Texture::borrowed(
            swapchain.acquired_image().raw,
            spec,
        )))
    }

    /// Presents the acquired image after all submitted work. Returns false if the swapchain should
    /// be replaced.
    ///
    /// # Safety
    /// An image must be acquired, and submitted work must leave it in the layout for presenting.
    pub(crate) unsafe fn present_image(&self, surface: &mut Surface) -> Result<bool> {
        let swapchain = surface.configured_swapchain();
        let drawn = swapchain.acquired_image().drawn;
        let signals = [at_all_stages(drawn, 0)];
        let info = vk::SubmitInfo2::default().signal_semaphore_infos(&signals);
        // SAFETY: the image was acquired again, so its last present has consumed the semaphore.
        unsafe { self.queue.submit(&self.device, info) }?;

        let waits = [drawn];
        let swapchains = [swapchain.raw];
        let indices = [swapchain.acquired_index];
        let info = vk::PresentInfoKHR::default()
            .wait_semaphores(&waits)
            .swapchains(&swapchains)
            .image_indices(&indices);
        let result = self.queue.with_exclusive_access(|queue| {
            // SAFETY: the image is acquired, and in the layout for presenting once it is drawn.
            unsafe { self.khr_swapchain.queue_present(queue, &info) }
        });
        if result == Err(vk::Result::ERROR_OUT_OF_DATE_KHR) {
            return Ok(false);
        }
        let is_suboptimal = result.context("show the image")?;
        // Android calls every image of a rotated screen suboptimal, so new ones would not help.
        Ok(!is_suboptimal || cfg!(target_os = "android"))
    }

    /// Waits for the queue, and destroys a surface's swapchain if it has one.
    ///
    /// # Safety
    /// The swapchain's images must not be used again.
    unsafe fn destroy_swapchain(&self, surface: &mut Surface) {
        // Presenting has no serial, so only an idle queue is known to be done with the semaphores.
        self.queue.wait_until_idle(&self.device);
        let Some(swapchain) = surface.swapchain.take() else {
            return;
        };
        // SAFETY: the queue is idle, and no later work uses the images or their semaphores.
        unsafe {
            for image in swapchain.images {
                self.device.destroy_semaphore(image.drawn, None);
            }
            for semaphore in swapchain.acquire_semaphores {
                self.device.destroy_semaphore(semaphore, None);
            }
            self.khr_swapchain.destroy_swapchain(swapchain.raw, None);
        }
    }

    /// Destroys a surface with its swapchain.
    ///
    /// # Safety
    /// The surface and its images must not be used again.
    pub(crate) unsafe fn destroy_surface(&self, surface: &mut Surface) {
        // SAFETY: neither is used again, and the swapchain is destroyed before its surface.
        unsafe {
            self.destroy_swapchain(surface);
            surface.khr_surface.destroy_surface(surface.raw, None);
        }
    }
}

/// Chooses the size of the images. Most window systems dictate it; the others, such as Wayland,
/// report an extent of `u32::MAX` and take the size from the swapchain.
fn choose_size([width, height]: [u32; 2], capabilities: &vk::SurfaceCapabilitiesKHR) -> [u32; 2] {
    let current = capabilities.current_extent;
    if current.width != u32::MAX {
        return [current.width, current.height];
    }
    let min = capabilities.min_image_extent;
    let max = capabilities.max_image_extent;
    [
        width.min(max.width).max(min.width),
        height.min(max.height).max(min.height),
    ]
}

/// Chooses an image for each frame in flight, and one that is shown.
fn choose_image_count(frame_latency: u32, capabilities: &vk::SurfaceCapabilitiesKHR) -> u32 {
    let count = (frame_latency + 1).max(capabilities.min_image_count);
    match capabilities.max_image_count {
        // Vulkan reports 0 where there is no limit.
        0 => count,
        max_count => count.min(max_count),
    }
}

/// Leaves rotating the images to the window system wherever it offers to.
fn choose_transform(capabilities: &vk::SurfaceCapabilitiesKHR) -> vk::SurfaceTransformFlagsKHR {
    let identity = vk::SurfaceTransformFlagsKHR::IDENTITY;
    if capabilities.supported_transforms.contains(identity) {
        identity
    } else {
        capabilities.current_transform
    }
}

fn choose_composite_alpha(
    mode: AlphaMode,
    capabilities: &vk::SurfaceCapabilitiesKHR,
) -> Result<vk::CompositeAlphaFlagsKHR> {
    use vk::CompositeAlphaFlagsKHR as Alpha;

    // With `INHERIT` the window system decides, and it takes alpha as premultiplied or ignores it.
    let choices: &[Alpha] = match mode {
        AlphaMode::Premultiplied => &[Alpha::PRE_MULTIPLIED, Alpha::INHERIT],
        AlphaMode::Straight => &[Alpha::POST_MULTIPLIED],
        _ => &[Alpha::OPAQUE, Alpha::INHERIT],
    };
    choices
        .iter()
        .copied()
        .find(|&choice| capabilities.supported_composite_alpha.contains(choice))
        .ok_or_else(|| error!(Unsupported, "the window does not take {mode:?} alpha"))
}

fn color_space(space: ColorSpace) -> vk::ColorSpaceKHR {
    match space {
        ColorSpace::ExtendedLinear => vk::ColorSpaceKHR::EXTENDED_SRGB_LINEAR_EXT,
        ColorSpace::Hdr10 => vk::ColorSpaceKHR::HDR10_ST2084_EXT,
        _ => vk::ColorSpaceKHR::SRGB_NONLINEAR,
    }
}
