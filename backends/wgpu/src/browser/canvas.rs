//! Canvases, and their sizes.

use raw_window_handle::{
    DisplayHandle, HandleError, HasDisplayHandle, HasWindowHandle, RawWindowHandle,
    WebCanvasWindowHandle, WindowHandle,
};
use rhi_core::{Result, bail, error};
use std::ptr::NonNull;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{HtmlCanvasElement, OffscreenCanvas};

/// A canvas of the web page, which stands in for a window in a program that has no windowing
/// library.
///
/// A swapchain follows the size that its canvas has on the page, in the display's own pixels.
#[derive(Clone, Debug)]
pub struct Canvas(HtmlCanvasElement);

impl Canvas {
    /// Finds a canvas as the first element that a CSS selector, such as `#view`, matches.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](rhi_core::ErrorKind::InvalidInput) if the selector matches nothing, or its
    /// first match is not a `<canvas>`.
    pub fn select(selector: &str) -> Result<Self> {
        let document = web_sys::window().and_then(|window| window.document());
        let element = document.and_then(|document| document.query_selector(selector).ok()?);
        match element.map(JsCast::dyn_into) {
            Some(Ok(canvas)) => Ok(Self(canvas)),
            Some(Err(_)) => bail!(InvalidInput, "`{selector}` is no canvas"),
            None => bail!(InvalidInput, "the page has no `{selector}`"),
        }
    }

    /// Returns the canvas's width and height in pixels. Neither is ever 0, so that a swapchain of
    /// this size goes on following a canvas that is hidden at first.
    pub fn size(&self) -> [u32; 2] {
        let size = size_on_page(&self.0).unwrap_or([self.0.width(), self.0.height()]);
        size.map(|length| length.max(1))
    }
}

impl HasWindowHandle for Canvas {
    fn window_handle(&self) -> std::result::Result<WindowHandle<'_>, HandleError> {
        let value: &JsValue = &self.0;
        let handle = WebCanvasWindowHandle::new(NonNull::from(value).cast());
        // SAFETY: the handle points to a canvas, and borrows that.
        Ok(unsafe { WindowHandle::borrow_raw(handle.into()) })
    }
}

impl HasDisplayHandle for Canvas {
    fn display_handle(&self) -> std::result::Result<DisplayHandle<'_>, HandleError> {
        Ok(DisplayHandle::web())
    }
}

#[derive(Clone, PartialEq)]
pub(super) enum AnyCanvas {
    Element(HtmlCanvasElement),
    Offscreen(OffscreenCanvas),
}

impl AnyCanvas {
    pub fn of(window: &(impl HasWindowHandle + ?Sized)) -> Result<Self> {
        let handle = window
            .window_handle()
            .map_err(|cause| error!(SurfaceLost, "the window has no canvas: {cause}"))?;
        let object = |address: NonNull<std::ffi::c_void>| {
            // SAFETY: each of these handles points to a `JsValue`, which lives while the window is borrowed.
            unsafe { address.cast::<JsValue>().as_ref() }.clone()
        };
        match handle.as_raw() {
            RawWindowHandle::WebCanvas(raw) => Ok(Self::Element(object(raw.obj).unchecked_into())),
            RawWindowHandle::WebOffscreenCanvas(raw) => {
                Ok(Self::Offscreen(object(raw.obj).unchecked_into()))
            }
            RawWindowHandle::Web(raw) => Ok(Self::Element(
                Canvas::select(&format!("[data-raw-handle='{}']", raw.id))?.0,
            )),
            _ => bail!(Unsupported, "the window is no canvas"),
        }
    }

    pub fn hidden() -> Result<Self> {
        let canvas = OffscreenCanvas::new(1, 1).map_err(|_| {
            error!(
                Unavailable,
                "this browser has no hidden canvases; name one with `Options::window`"
            )
        })?;
        Ok(Self::Offscreen(canvas))
    }

    pub fn new_surface(&self, instance: &wgpu::Instance) -> Result<wgpu::Surface<'static>> {
        let target = match self.clone() {
            Self::Element(canvas) => wgpu::SurfaceTarget::Canvas(canvas),
            Self::Offscreen(canvas) => wgpu::SurfaceTarget::OffscreenCanvas(canvas),
        };
        instance.create_surface(target).map_err(|cause| {
            log::debug!("{cause}");
            error!(
                Unsupported,
                "the canvas gives no context; it may already have one of another kind"
            )
        })
    }

    pub fn webgl_context(&self) -> Option<web_sys::WebGl2RenderingContext> {
        let context = match self {
            Self::Element(canvas) => canvas.get_context("webgl2"),
            Self::Offscreen(canvas) => canvas.get_context("webgl2"),
        };
        context.ok()??.dyn_into().ok()
    }

    /// The number of pixels that it holds, which the page can change too.
    pub fn pixel_size(&self) -> [u32; 2] {
        match self {
            Self::Element(canvas) => [canvas.width(), canvas.height()],
            Self::Offscreen(canvas) => [canvas.width(), canvas.height()],
        }
    }

    /// The pixels that it covers, if it is on a page.
    pub fn size_on_page(&self) -> Option<[u32; 2]> {
        match self {
            Self::Element(canvas) => size_on_page(canvas),
            Self::Offscreen(_) => None,
        }
    }

    /// Runs something that sets its number of pixels. If no style gives it a size, it would take that number as its size
    /// in CSS pixels, and so grow with every frame on a dense display. It then gets a style that keeps it as it was.
    pub fn resize(&self, set_pixels: impl FnOnce()) {
        let Self::Element(canvas) = self else {
            return set_pixels();
        };
        let before = css_size(canvas);
        set_pixels();
        for (axis, property) in ["width", "height"].into_iter().enumerate() {
            if let (Some(before), Some(after)) = (before, css_size(canvas))
                && (before[axis] - after[axis]).abs() >= 1.0
            {
                _ = canvas
                    .style()
                    .set_property(property, &format!("{}px", before[axis]));
            }
        }
    }
}

/// The size of its content, which leaves out any padding.
fn css_size(canvas: &HtmlCanvasElement) -> Option<[f64; 2]> {
    if !canvas.is_connected() {
        return None;
    }
    let style = web_sys::window()?.get_computed_style(canvas).ok()??;
    let padding = |side: &str| -> f64 {
        let value = style
            .get_property_value(&format!("padding-{side}"))
            .unwrap_or_default();
        value.trim_end_matches("px").parse().unwrap_or(0.0)
    };
    let width = f64::from(canvas.client_width()) - padding("left") - padding("right");
    let height = f64::from(canvas.client_height()) - padding("top") - padding("bottom");
    Some([width, height])
}

fn size_on_page(canvas: &HtmlCanvasElement) -> Option<[u32; 2]> {
    let density = web_sys::window()?.device_pixel_ratio();
    Some(css_size(canvas)?.map(|length| (length * density).round() as u32))
}
