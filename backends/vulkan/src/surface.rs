//! Windows.
//!
//! Empty submissions wait for each image and signal that it is drawn, so the frames between know nothing of these
//! semaphores.

use crate::convert::Check;
use crate::driver::Vulkan;
use crate::formats;
use crate::queue::at_all_stages;
use crate::resource::Texture;
use ash::khr;
use ash::vk::{self, Handle};
use rhi_core::backend::{Driver, SurfaceSpec, TextureSpec};
use rhi_core::native::NativeTexture;
use rhi_core::{AlphaMode, PresentMode, Result, TextureFormat, ensure, error};

/// A window that gives no image for this long is taken to be hidden.
const ACQUIRE_TIMEOUT_NS: u64 = 1_000_000_000;
/// One more than the frames in flight, so the oldest is always free.
const ACQUIRE_SEMAPHORES: usize = 3;

pub(crate) struct Surface {
    raw: vk::SurfaceKHR,
    functions: khr::surface::Instance,
    spec: SurfaceSpec,
    format: vk::Format,
    swapchain: vk::SwapchainKHR,
    /// Each image, with the semaphore that says it is drawn.
    images: Vec<(vk::Image, vk::Semaphore)>,
    acquired: Vec<vk::Semaphore>,
    current: u32,
}

impl Vulkan {
    pub(crate) fn new_surface(&self, spec: &SurfaceSpec) -> Result<(Surface, TextureFormat)> {
        let no_handle = |cause| error!(InvalidInput, "the window has no handle: {cause}");
        let (display, window) = (
            spec.window.display_handle().map_err(no_handle)?,
            spec.window.window_handle().map_err(no_handle)?,
        );
        let needed = ash_window::enumerate_required_extensions(display.as_raw())
            .check("use this kind of window")?;
        // SAFETY: these are static C strings.
        let has_all = needed
            .iter()
            .all(|&name| self.instance.has(unsafe { std::ffi::CStr::from_ptr(name) }));
        ensure!(
            has_all && self.enabled.has(khr::swapchain::NAME),
            Unsupported,
            "this Vulkan device lacks the extensions for such windows"
        );
        let (entry, instance) = (&self.instance.entry, &self.instance.raw);
        // SAFETY: the extensions are on, and the surface keeps the window alive.
        let raw = unsafe {
            ash_window::create_surface(entry, instance, display.as_raw(), window.as_raw(), None)
        };
        let (format, swapchain, images, acquired, current) = Default::default();
        let (raw, functions) = (
            raw.check("use the window")?,
            khr::surface::Instance::new(entry, instance),
        );
        let mut surface = Surface {
            raw,
            functions,
            spec: spec.clone(),
            format,
            swapchain,
            images,
            acquired,
            current,
        };
        // SAFETY: nothing has used it.
        let format = self
            .choose_format(&surface)
            .inspect_err(|_| unsafe { self.destroy_surface(&mut surface) })?;
        surface.format = formats::native(format);
        Ok((surface, format))
    }

    fn choose_format(&self, surface: &Surface) -> Result<TextureFormat> {
        let Surface {
            raw,
            functions,
            spec,
            ..
        } = surface;
        // SAFETY: the surface and the physical device are of this instance.
        let offered = unsafe {
            let presents = functions.get_physical_device_surface_support(
                self.physical,
                self.queue.family,
                *raw,
            );
            ensure!(
                presents.check("ask about the window")?,
                Unsupported,
                "this device cannot show that window"
            );
            functions
                .get_physical_device_surface_formats(self.physical, *raw)
                .check("ask about the window")?
        };
        alpha(
            spec.alpha_mode,
            self.surface_limits(surface)?.supported_composite_alpha,
        )?;
        let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
        spec.choose_format(|format| {
            offered.contains(&vk::SurfaceFormatKHR {
                format: formats::native(format),
                color_space,
            })
        })
    }

    fn surface_limits(&self, surface: &Surface) -> Result<vk::SurfaceCapabilitiesKHR> {
        // SAFETY: the surface and the physical device are of this instance.
        unsafe {
            surface
                .functions
                .get_physical_device_surface_capabilities(self.physical, surface.raw)
        }
        .check("ask about the window")
    }

    pub(crate) fn new_images(
        &self,
        surface: &mut Surface,
        [width, height]: [u32; 2],
    ) -> Result<[u32; 2]> {
        use vk::{ImageUsageFlags as U, PresentModeKHR as Mode};
        let limits = self.surface_limits(surface)?;
        let (least, most) = (limits.min_image_extent, limits.max_image_extent);
        let size = match limits.current_extent {
            vk::Extent2D {
                width: u32::MAX, ..
            } => [
                width.min(most.width).max(least.width),
                height.min(most.height).max(least.height),
            ],
            vk::Extent2D { width, height } => [width, height],
        };
        if size.contains(&0) {
            return Ok([0, 0]);
        }
        let usage = U::COLOR_ATTACHMENT | U::TRANSFER_SRC | U::TRANSFER_DST;
        ensure!(
            limits.supported_usage_flags.contains(usage),
            Unsupported,
            "the window's images cannot be copied"
        );
        // SAFETY: the core is done with the old images, and `info` is within the surface's limits.
        unsafe {
            self.destroy_images(surface);
            let modes = surface
                .functions
                .get_physical_device_surface_present_modes(self.physical, surface.raw)
                .unwrap_or_default();
            let quick = [Mode::IMMEDIATE, Mode::MAILBOX]
                .into_iter()
                .find(|mode| modes.contains(mode));
            let most_images = if limits.max_image_count == 0 {
                u32::MAX
            } else {
                limits.max_image_count
            };
            let info = vk::SwapchainCreateInfoKHR::default()
                .surface(surface.raw)
                .min_image_count(limits.min_image_count.max(3).min(most_images))
                .image_format(surface.format)
                .image_extent(vk::Extent2D {
                    width: size[0],
                    height: size[1],
                })
                .image_array_layers(1)
                .image_usage(usage)
                .pre_transform(
                    match limits
                        .supported_transforms
                        .contains(vk::SurfaceTransformFlagsKHR::IDENTITY)
                    {
                        true => vk::SurfaceTransformFlagsKHR::IDENTITY,
                        false => limits.current_transform,
                    },
                )
                .composite_alpha(alpha(
                    surface.spec.alpha_mode,
                    limits.supported_composite_alpha,
                )?)
                .present_mode(
                    quick
                        .filter(|_| surface.spec.present_mode == PresentMode::NoVSync)
                        .unwrap_or(Mode::FIFO),
                );
            surface.swapchain = self
                .swapchains
                .create_swapchain(&info, None)
                .check("make a swapchain")?;
            let semaphore = || {
                self.device
                    .create_semaphore(&Default::default(), None)
                    .check("make a semaphore")
            };
            for image in self
                .swapchains
                .get_swapchain_images(surface.swapchain)
                .check("get the window's images")?
            {
                surface.images.push((image, semaphore()?));
            }
            for _ in 0..ACQUIRE_SEMAPHORES {
                surface.acquired.push(semaphore()?);
            }
        }
        Ok(size)
    }

    pub(crate) fn next_image(
        &self,
        surface: &mut Surface,
        spec: &TextureSpec,
    ) -> Result<Option<Texture>> {
        let ready = surface.acquired[0];
        // SAFETY: the core has waited for the frame that last waited on this semaphore.
        surface.current = match unsafe {
            self.swapchains.acquire_next_image(
                surface.swapchain,
                ACQUIRE_TIMEOUT_NS,
                ready,
                vk::Fence::null(),
            )
        } {
            Err(
                vk::Result::ERROR_OUT_OF_DATE_KHR | vk::Result::TIMEOUT | vk::Result::NOT_READY,
            ) => return Ok(None),
            result => result.check("get the window's next image")?.0,
        };
        surface.acquired.rotate_left(1);
        self.queue.submit(
            &self.device,
            vk::SubmitInfo2::default().wait_semaphore_infos(&[at_all_stages(ready, 0)]),
        )?;
        let (image, layout) = (
            surface.images[surface.current as usize].0.as_raw(),
            vk::ImageLayout::GENERAL.as_raw(),
        );
        Ok(Some(Texture::borrowed(
            spec,
            NativeTexture::vulkan(image, layout, layout),
        )))
    }

    pub(crate) fn show(&self, surface: &mut Surface) -> Result<bool> {
        let (drawn, swapchains, indices) = (
            [surface.images[surface.current as usize].1],
            [surface.swapchain],
            [surface.current],
        );
        self.queue.submit(
            &self.device,
            vk::SubmitInfo2::default().signal_semaphore_infos(&[at_all_stages(drawn[0], 0)]),
        )?;
        let info = vk::PresentInfoKHR::default()
            .wait_semaphores(&drawn)
            .swapchains(&swapchains)
            .image_indices(&indices);
        // SAFETY: the image was acquired, and the core left it in the layout for presenting.
        match self
            .queue
            .with(|queue| unsafe { self.swapchains.queue_present(queue, &info) })
        {
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => Ok(false),
            // Android calls every image of a rotated screen suboptimal, and new ones would be no better.
            result => result
                .check("show the image")
                .map(|is_suboptimal| !is_suboptimal || cfg!(target_os = "android")),
        }
    }

    unsafe fn destroy_images(&self, surface: &mut Surface) {
        // Presenting has no serial, so only an idle queue is known to be done with the semaphores.
        self.finish();
        let semaphores = surface
            .images
            .drain(..)
            .map(|(_, drawn)| drawn)
            .chain(surface.acquired.drain(..));
        // SAFETY: the queue is idle, and the caller is done with the images.
        unsafe {
            semaphores.for_each(|semaphore| self.device.destroy_semaphore(semaphore, None));
            self.swapchains
                .destroy_swapchain(std::mem::take(&mut surface.swapchain), None);
        }
    }

    /// # Safety
    /// Nothing may use it or its images any more.
    pub(crate) unsafe fn destroy_surface(&self, surface: &mut Surface) {
        // SAFETY: the caller's promise.
        unsafe {
            self.destroy_images(surface);
            surface.functions.destroy_surface(surface.raw, None);
        }
    }
}

fn alpha(
    mode: AlphaMode,
    offered: vk::CompositeAlphaFlagsKHR,
) -> Result<vk::CompositeAlphaFlagsKHR> {
    use vk::CompositeAlphaFlagsKHR as A;
    // Where the window system decides, it takes alpha as premultiplied, or ignores it.
    let choices = match mode {
        AlphaMode::Premultiplied => [A::PRE_MULTIPLIED, A::INHERIT],
        AlphaMode::Straight => [A::POST_MULTIPLIED; 2],
        _ => [A::OPAQUE, A::INHERIT],
    };
    let choice = choices.into_iter().find(|&choice| offered.contains(choice));
    choice.ok_or_else(|| error!(Unsupported, "the window does not take {mode:?} alpha"))
}
