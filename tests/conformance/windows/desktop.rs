//! Real windows, on Wayland if `WAYLAND_DISPLAY` is set and otherwise on X11.

use rhi::raw_window_handle::{
    DisplayHandle, HandleError, HasDisplayHandle, HasWindowHandle, RawWindowHandle, WindowHandle,
};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, mpsc};
use std::thread::ThreadId;
use std::time::Duration;
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop, EventLoopProxy};
#[cfg(windows)]
use winit::platform::windows::EventLoopBuilderExtWindows;
#[cfg(target_os = "linux")]
use winit::platform::x11::EventLoopBuilderExtX11;
use winit::window::WindowId;
use x11rb::protocol::xproto::{ConnectionExt, ImageFormat};

type Request = ([u32; 2], mpsc::Sender<winit::window::Window>);

/// A window that gives its handle only to the case's thread, as winit on Windows does only to its event loop's.
pub struct Window {
    inner: winit::window::Window,
    owner: ThreadId,
}

impl std::ops::Deref for Window {
    type Target = winit::window::Window;

    fn deref(&self) -> &Self::Target {
        &self.inner
    }
}

impl HasWindowHandle for Window {
    fn window_handle(&self) -> Result<WindowHandle<'_>, HandleError> {
        if std::thread::current().id() != self.owner {
            return Err(HandleError::Unavailable);
        }
        // SAFETY: the event loop's thread does nothing with the window but take its messages.
        #[cfg(windows)]
        return unsafe {
            winit::platform::windows::WindowExtWindows::window_handle_any_thread(&self.inner)
        };
        #[cfg(not(windows))]
        self.inner.window_handle()
    }
}

impl HasDisplayHandle for Window {
    fn display_handle(&self) -> Result<DisplayHandle<'_>, HandleError> {
        self.inner.display_handle()
    }
}

struct Server;

impl ApplicationHandler<Request> for Server {
    fn resumed(&mut self, _: &ActiveEventLoop) {}

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, _: WindowEvent) {}

    fn user_event(&mut self, events: &ActiveEventLoop, (size, reply): Request) {
        let attributes = winit::window::Window::default_attributes()
            .with_decorations(false)
            .with_inner_size(PhysicalSize::<u32>::from(size));
        reply
            .send(events.create_window(attributes).unwrap())
            .unwrap();
    }
}

/// A process may have only one event loop.
static DESKTOP: LazyLock<Mutex<EventLoopProxy<Request>>> = LazyLock::new(|| {
    let (reply, proxy) = mpsc::channel();
    std::thread::spawn(move || {
        let events = EventLoop::with_user_event()
            .with_any_thread(true)
            .build()
            .expect("a display; tests/run starts one");
        reply.send(events.create_proxy()).unwrap();
        events.run_app(&mut Server)
    });
    Mutex::new(proxy.recv().unwrap())
});

/// The screen, which serves one case at a time so that no other's window covers its own.
pub struct Desktop(MutexGuard<'static, EventLoopProxy<Request>>);

impl Desktop {
    pub fn take() -> Self {
        Self(
            DESKTOP
                .lock()
                .unwrap_or_else(std::sync::PoisonError::into_inner),
        )
    }

    pub fn window(&self, size: [u32; 2]) -> Arc<Window> {
        let (reply, window) = mpsc::channel();
        self.0.send_event((size, reply)).unwrap();
        Arc::new(Window {
            inner: window.recv().unwrap(),
            owner: std::thread::current().id(),
        })
    }
}

pub fn resize(window: &Window, size: [u32; 2]) {
    let has_size = || <[u32; 2]>::from(window.inner_size()) == size;
    let resized = soon(|| {
        _ = window.request_inner_size(PhysicalSize::<u32>::from(size));
        // Wine goes back to an earlier size when the X server's notice of that arrives late.
        if cfg!(windows) {
            std::thread::sleep(Duration::from_millis(30));
        }
        has_size()
    });
    assert!(resized, "the window kept its size");
}

/// Does this come true within ten seconds?
pub fn soon(mut condition: impl FnMut() -> bool) -> bool {
    (0..500).any(|_| {
        condition() || {
            std::thread::sleep(Duration::from_millis(20));
            false
        }
    })
}

/// Destroys a window as another program would, and says whether the window system allows that.
pub fn destroy_from_outside(window: &Window) -> bool {
    let RawWindowHandle::Xlib(handle) = window.window_handle().unwrap().as_raw() else {
        return false;
    };
    let (connection, _) = x11rb::connect(None).unwrap();
    let request = connection.destroy_window(handle.window as u32).unwrap();
    request.check().unwrap();
    true
}

/// The pixels that the X server shows for a window, as another program sees them. Wayland tells no program that.
pub fn screenshot(window: &Window) -> Option<Vec<[u8; 4]>> {
    let RawWindowHandle::Xlib(handle) = window.window_handle().unwrap().as_raw() else {
        return None;
    };
    let ((connection, _), size) = (
        x11rb::connect(None).unwrap(),
        window.inner_size().cast::<u16>(),
    );
    let image = connection.get_image(
        ImageFormat::Z_PIXMAP,
        handle.window as u32,
        0,
        0,
        size.width,
        size.height,
        !0,
    );
    Some(
        image
            .unwrap()
            .reply()
            .unwrap()
            .data
            .as_chunks()
            .0
            .iter()
            .map(|&[blue, green, red, _]| [red, green, blue, 255])
            .collect(),
    )
}
