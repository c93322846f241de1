//! One window, redrawn without pause.

use crate::Outcome;
use std::process::ExitCode;
use std::sync::Arc;
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

/// The command line of a sample with a window.
#[derive(clap::Parser)]
#[command(about = None, long_about = None)]
pub struct Arguments {
    /// The backend: vulkan, gl, gles or wgpu
    #[arg(long)]
    backend: Option<rhi::Backend>,
    /// Exit after this many frames
    #[arg(long)]
    frames: Option<u64>,
}

impl Arguments {
    /// Options for a device with no window.
    pub fn offscreen_options(&self) -> rhi::Options {
        match self.backend {
            Some(backend) => rhi::Options::new().backend(backend),
            None => rhi::Options::new(),
        }
    }

    /// Options for a device that can draw to this window.
    pub fn options(&self, window: &Arc<Window>) -> rhi::Options {
        self.offscreen_options().display(window.clone())
    }
}

/// Says whether there is a display to open a window on.
pub fn has_display() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(any(windows, target_vendor = "apple")) || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
}

/// What fills a window.
pub trait App {
    /// Sees every event of the window.
    fn event(&mut self, _event: &WindowEvent) {}
    /// Draws one frame, at this size in pixels.
    fn draw(&mut self, size: [u32; 2]) -> Outcome;
}

struct Runner<'a, A, F> {
    title: &'a str,
    start: Option<F>,
    running: Option<(A, Arc<Window>)>,
    frames_left: u64,
    outcome: Outcome,
}

/// Opens a window, and runs what `start` makes until that is closed.
pub fn run<A: App>(
    title: &str,
    arguments: &Arguments,
    start: impl FnOnce(Arc<Window>) -> Outcome<A>,
) -> ExitCode {
    let frames_left = arguments.frames.unwrap_or(u64::MAX);
    let mut runner = Runner {
        title,
        start: Some(start),
        running: None,
        frames_left,
        outcome: Ok(()),
    };
    let ran = EventLoop::new().and_then(|events| events.run_app(&mut runner));
    crate::report(runner.outcome.and(ran.map_err(Into::into)))
}

impl<A: App, F: FnOnce(Arc<Window>) -> Outcome<A>> ApplicationHandler for Runner<'_, A, F> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let Some(start) = self.start.take() else {
            return;
        };
        let attributes = Window::default_attributes()
            .with_title(self.title)
            .with_inner_size(PhysicalSize::new(960, 600));
        let window = events
            .create_window(attributes)
            .map(Arc::new)
            .map_err(Into::into);
        self.outcome = window.and_then(|window| {
            self.running = Some((start(window.clone())?, window));
            Ok(())
        });
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some((app, window)) = self.running.as_mut().filter(|_| self.outcome.is_ok()) else {
            return;
        };
        app.event(&event);
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::RedrawRequested => {
                self.outcome = app.draw(window.inner_size().into());
                self.frames_left = self.frames_left.saturating_sub(1);
                window.request_redraw();
            }
            _ => {}
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        if self.outcome.is_err() || self.frames_left == 0 {
            events.exit();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.running = None;
    }
}
