//! A winit window on a canvas, for a sample that is written as one loop.

use crate::page;
use js_sys::futures::JsFuture;
use rhi::{Error, ErrorKind, Options, Result, Rhi, Swapchain, SwapchainDesc};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use web_sys::HtmlCanvasElement;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::platform::web::{EventLoopExtWebSys, WindowAttributesExtWebSys};
use winit::window::WindowId;

pub struct Window {
    raw: Arc<winit::window::Window>,
    events: Receiver<WindowEvent>,
}

impl Window {
    pub async fn on(canvas: HtmlCanvasElement) -> Result<Self> {
        let (window_sender, window) = channel();
        let (event_sender, events) = channel();
        EventLoop::new().map_err(no_window)?.spawn_app(Forwarder {
            canvas: Some(canvas),
            window: window_sender,
            events: event_sender,
        });
        loop {
            if let Ok(raw) = window.try_recv() {
                return Ok(Self {
                    raw: Arc::new(raw?),
                    events,
                });
            }
            _ = JsFuture::from(page::next_frame()).await;
        }
    }

    pub fn options(&self) -> Options {
        Options::new().window(self.raw.clone())
    }

    /// It is 0 until the page has been laid out.
    pub fn size(&self) -> [u32; 2] {
        self.raw.inner_size().into()
    }

    pub fn new_swapchain(&self, rhi: &Rhi) -> Result<Swapchain> {
        let [width, height] = self.size().map(|length| length.max(1));
        rhi.new_swapchain(SwapchainDesc::new(self.raw.clone(), width, height))
    }

    /// Ends when both the browser and the GPU are ready for a frame, and gives the events since the last one.
    pub async fn next_frame(&self, rhi: &Rhi) -> Result<Vec<WindowEvent>> {
        loop {
            _ = JsFuture::from(page::next_frame()).await;
            if rhi.can_submit()? {
                return Ok(self.events.try_iter().collect());
            }
        }
    }
}

fn no_window(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Unavailable,
        format!("winit gives no window: {cause}"),
    )
}

struct Forwarder {
    canvas: Option<HtmlCanvasElement>,
    window: Sender<Result<winit::window::Window>>,
    events: Sender<WindowEvent>,
}

impl ApplicationHandler for Forwarder {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if let Some(canvas) = self.canvas.take() {
            let attributes = winit::window::Window::default_attributes().with_canvas(Some(canvas));
            _ = self
                .window
                .send(events.create_window(attributes).map_err(no_window));
        }
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        _ = self.events.send(event);
    }
}
