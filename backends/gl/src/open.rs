//! Making a context of our own, and surfaces for it, through glutin.

use crate::context::{Context, Description};
use crate::driver::{Gl, Home};
use crate::functions::{Functions, Part};
use crate::platform::{self, api};
use crate::surface::{Handles, Windows, surface_lost};
use crate::thread::{Thread, Vacant};
use glow::HasContext;
use glutin::config::{Api, ColorBufferType, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{
    AsRawContext, ContextApi, ContextAttributesBuilder, GlProfile, Robustness, Version,
};
use glutin::prelude::*;
use glutin::surface::{SurfaceAttributesBuilder, SwapInterval, WindowSurface};
use raw_window_handle::{RawDisplayHandle, RawWindowHandle};
use rhi_core::backend::{Candidate, Settings};
use rhi_core::{AdapterKind, Backend, Error, PresentMode, Result, ensure, error};
use std::cell::Cell;
use std::collections::HashMap;
use std::num::NonZeroU32;
use std::rc::Rc;

pub(crate) type WindowSurfaceOf = api::surface::Surface<WindowSurface>;

pub(crate) fn unavailable(cause: impl std::fmt::Display) -> Error {
    error!(Unavailable, "{cause}")
}

/// Every adapter; or, given a display, the one behind it.
pub fn candidates(backend: Backend, settings: &Settings) -> Result<Vec<Candidate>> {
    let (lister, copy) = (Vacant::spawn()?, settings.clone());
    let described = |adapter: platform::Adapter| (adapter.describe(), adapter);
    let adapters = lister.run(move || {
        Ok(Vec::from_iter(
            platform::adapters(&copy)?.into_iter().map(described),
        ))
    })?;
    let lister = Rc::new(Cell::new(Some(lister)));
    let candidate = |(index, ((name, kind), adapter))| {
        let (lister, settings) = (lister.clone(), settings.clone());
        let open = move || {
            let (vacant, copy) = (
                lister.take().map_or_else(Vacant::spawn, Ok)?,
                settings.clone(),
            );
            let is_hardware = |description: &Description| {
                description.capabilities.adapter.kind != AdapterKind::Software
            };
            let (thread, description) = Thread::start(
                vacant,
                move || start(adapter, backend, index, &copy),
                is_hardware,
            )?;
            Ok(Gl::open(Home::Own(thread), description, &settings))
        };
        Candidate {
            name,
            kind,
            open: Box::new(open),
        }
    };
    Ok(adapters.into_iter().enumerate().map(candidate).collect())
}

/// Runs on the context's thread.
fn start(
    adapter: platform::Adapter,
    backend: Backend,
    index: usize,
    settings: &Settings,
) -> Result<(Context, Description)> {
    let handle = settings
        .display
        .as_ref()
        .map(|display| display.display_handle().map_err(unavailable))
        .transpose()?;
    let (handle, is_es) = (
        handle.map(|handle| handle.as_raw()),
        backend == Backend::Gles,
    );
    // SAFETY: `Own` keeps the settings, and so the display, for longer than the connection.
    let mut connection = unsafe { adapter.connect(handle) }?;
    let config = choose_config(&connection, is_es, handle.is_some())?;
    let context = create_context(&connection, &config, is_es, settings)?;
    let context = connection.make_current(context, &config)?;
    // SAFETY: the context is current, and these are its functions.
    let mut gl = unsafe {
        Functions::load(
            &mut |name| connection.display.get_proc_address(name),
            settings,
        )
    }?;
    ensure!(
        gl.is_es == is_es,
        Unavailable,
        "the driver gave a context of another API"
    );
    if settings.native_validation && gl.has(Part::Debug) {
        let report = settings.reporter();
        let faults = [
            glow::DEBUG_TYPE_ERROR,
            glow::DEBUG_TYPE_UNDEFINED_BEHAVIOR,
            glow::DEBUG_TYPE_DEPRECATED_BEHAVIOR,
        ];
        // SAFETY: the contract.
        unsafe {
            gl.enable(glow::DEBUG_OUTPUT);
            gl.enable(glow::DEBUG_OUTPUT_SYNCHRONOUS);
            gl.glow
                .debug_message_callback(move |source, ty, _, _, message| {
                    // A shader that the driver refuses is reported as an error already.
                    if faults.contains(&ty) && source != glow::DEBUG_SOURCE_SHADER_COMPILER {
                        report(message);
                    }
                });
        }
    }
    let (surfaces, made, current) = Default::default();
    let own = Own {
        surfaces,
        made,
        current,
        context,
        config,
        connection,
        handle,
        _settings: settings.clone(),
    };
    Context::new(gl, index, settings, Some(Box::new(own)))
}

fn choose_config(
    connection: &platform::Connection,
    is_es: bool,
    has_windows: bool,
) -> Result<api::config::Config> {
    let surfaces = if has_windows || connection.window().is_some() {
        ConfigSurfaceTypes::WINDOW
    } else {
        ConfigSurfaceTypes::empty()
    };
    let template = ConfigTemplateBuilder::new()
        .with_surface_type(surfaces)
        .with_depth_size(0)
        .with_stencil_size(0);
    let mut template = template.with_api(if is_es { Api::GLES3 } else { Api::OPENGL });
    if let Some(window) = connection.window() {
        template = template.compatible_with_native_window(window);
    }
    // SAFETY: the window, if there is one, is the connection's.
    let configs =
        unsafe { connection.display.find_configs(template.build()) }.map_err(unavailable)?;
    let rgb8 = Some(ColorBufferType::Rgb {
        r_size: 8,
        g_size: 8,
        b_size: 8,
    });
    let plainest = configs.min_by_key(|config| {
        (
            config.color_buffer_type() != rgb8,
            config.num_samples(),
            config.depth_size(),
        )
    });
    plainest.ok_or_else(|| unavailable("the driver has no configuration for this API"))
}

/// NVIDIA gives exactly the version that is asked for, so this asks for the newest first.
fn create_context(
    connection: &platform::Connection,
    config: &api::config::Config,
    is_es: bool,
    settings: &Settings,
) -> Result<api::context::NotCurrentContext> {
    let versions: &[u8] = if is_es {
        &[32, 31, 30]
    } else {
        &[46, 45, 44, 43, 42, 41, 40, 33]
    };
    let mut failure = String::new();
    let preferences = [Robustness::RobustLoseContextOnReset, Robustness::NotRobust];
    for (robustness, version) in preferences
        .into_iter()
        .flat_map(|kind| versions.iter().map(move |n| (kind, n)))
    {
        let version = Some(Version::new(version / 10, version % 10));
        let attributes = ContextAttributesBuilder::new()
            .with_debug(settings.native_validation)
            .with_robustness(robustness);
        let attributes = match is_es {
            true => attributes.with_context_api(ContextApi::Gles(version)),
            false => attributes
                .with_context_api(ContextApi::OpenGl(version))
                .with_profile(GlProfile::Core),
        };
        // SAFETY: the config and the window are the connection's.
        match unsafe {
            connection
                .display
                .create_context(config, &attributes.build(connection.window()))
        } {
            Ok(context) => {
                if robustness == Robustness::NotRobust {
                    log::warn!(
                        "the driver has no robust contexts, so shaders have to stay within their buffers"
                    );
                }
                return Ok(context);
            }
            Err(cause) => failure = cause.to_string(),
        }
    }
    Err(error!(
        Unavailable,
        "the driver has no {}: {failure}",
        if is_es { "OpenGL ES 3.0" } else { "OpenGL 3.3" }
    ))
}

/// Fields drop in order, each before what it was made from.
struct Own {
    surfaces: HashMap<u64, WindowSurfaceOf>,
    made: u64,
    /// glutin cannot tell which of these is current on WGL.
    current: Cell<Option<u64>>,
    context: api::context::PossiblyCurrentContext,
    config: api::config::Config,
    connection: platform::Connection,
    handle: Option<RawDisplayHandle>,
    _settings: Settings,
}

/// # Safety
/// The window has to outlive the surface.
pub(crate) unsafe fn window_surface(
    display: &api::display::Display,
    config: &api::config::Config,
    window: RawWindowHandle,
    is_srgb: bool,
) -> Result<WindowSurfaceOf> {
    let attributes =
        SurfaceAttributesBuilder::<WindowSurface>::new().with_srgb(is_srgb.then_some(true));
    // SAFETY: the caller's promise.
    unsafe {
        display.create_window_surface(
            config,
            &attributes.build(window, NonZeroU32::MIN, NonZeroU32::MIN),
        )
    }
    .map_err(surface_lost)
}

impl Own {
    fn leave_surface(&self) -> Result<()> {
        self.current.set(None);
        self.connection.leave_surface(&self.context)
    }
}

impl Windows for Own {
    fn context(&self) -> u64 {
        platform::address(self.context.raw_context())
    }

    fn create(
        &mut self,
        Handles { display, window }: Handles,
        mode: PresentMode,
        is_srgb: bool,
    ) -> Result<u64> {
        ensure!(
            self.connection.window().is_some() || self.handle == Some(display),
            InvalidInput,
            "an OpenGL context belongs to one display; open the device with this window's, through `Options::display`"
        );
        ensure!(
            !is_srgb || self.config.srgb_capable(),
            Unsupported,
            "this driver has no sRGB windows for OpenGL ES"
        );
        // SAFETY: the backend's `Surface` keeps the window until this is destroyed.
        let surface =
            unsafe { window_surface(&self.connection.display, &self.config, window, is_srgb) }?;
        self.context.make_current(&surface).map_err(surface_lost)?;
        let is_synchronized = mode == PresentMode::VSync;
        // A system that refuses waits for the display.
        _ = surface.set_swap_interval(
            &self.context,
            if is_synchronized {
                SwapInterval::Wait(NonZeroU32::MIN)
            } else {
                SwapInterval::DontWait
            },
        );
        self.leave_surface()?;
        self.made += 1;
        self.surfaces.insert(self.made, surface);
        Ok(self.made)
    }

    fn resize(&mut self, surface: u64, size: [u32; 2]) {
        let [width, height] = size.map(|side| NonZeroU32::new(side).unwrap_or(NonZeroU32::MIN));
        // While a surface is current, Mesa may hold on to a buffer of the old size.
        _ = self.leave_surface();
        self.surfaces[&surface].resize(&self.context, width, height);
    }

    fn present(&self, number: u64, draw: &dyn Fn()) -> Result<()> {
        let surface = &self.surfaces[&number];
        if self.current.take() != Some(number) {
            self.context.make_current(surface).map_err(surface_lost)?;
        }
        self.current.set(Some(number));
        draw();
        surface.swap_buffers(&self.context).map_err(surface_lost)
    }

    fn destroy(&mut self, surface: u64) {
        _ = self.leave_surface();
        self.surfaces.remove(&surface);
    }
}

impl Drop for Own {
    fn drop(&mut self) {
        // A context that is still current is never destroyed.
        _ = self.context.make_not_current_in_place();
    }
}
