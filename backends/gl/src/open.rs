//! Listing adapters, and making a context of our own on one of them through glutin.

use crate::context::{Context, DeviceInfo};
use crate::driver::{ContextOwner, Gl};
use crate::extensions::Extension;
use crate::functions::Functions;
use crate::platform::{self, Adapter, Connection, api};
use crate::thread::{ContextThread, IdleThread};
use crate::window_system::Glutin;
use glow::HasContext;
use glutin::config::{Api, ColorBufferType, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{ContextApi, ContextAttributesBuilder, GlProfile, Robustness, Version};
use glutin::prelude::{GlConfig, GlDisplay};
use rhi_core::backend::Settings;
use rhi_core::{AdapterKind, Backend, Candidate, Error, Result, Rhi, ensure, error};
use std::cell::Cell;
use std::rc::Rc;

/// The versions to ask for. NVIDIA gives exactly the one that is asked for, so the newest is first.
const DESKTOP_VERSIONS: &[u8] = &[46, 45, 44, 43, 42, 41, 40, 33];
const ES_VERSIONS: &[u8] = &[32, 31, 30];

pub(crate) fn unavailable(cause: impl std::fmt::Display) -> Error {
    error!(Unavailable, "{cause}")
}

/// An adapter, with what is known about it before it is opened.
struct ListedAdapter {
    adapter: Adapter,
    index: usize,
    name: String,
    kind: AdapterKind,
}

/// Lists every adapter or, if the settings name a display, the one behind that.
pub fn candidates(backend: Backend, settings: &Settings) -> Result<Vec<Candidate>> {
    let listing_thread = IdleThread::spawn()?;
    let thread_settings = settings.clone();
    let adapters = listing_thread.run(move || list_adapters(&thread_settings))?;

    // The first candidate to be opened takes this thread. `IdleThread` says why.
    let spare_thread = Rc::new(Cell::new(Some(listing_thread)));
    let mut candidates = Vec::new();
    for listed in adapters {
        let spare_thread = spare_thread.clone();
        let settings = settings.clone();
        candidates.push(Candidate {
            name: listed.name.clone(),
            kind: listed.kind,
            open: Box::new(move || open(listed, spare_thread.take(), backend, &settings)),
        });
    }
    Ok(candidates)
}

fn list_adapters(settings: &Settings) -> Result<Vec<ListedAdapter>> {
    let mut listed = Vec::new();
    for (index, adapter) in platform::adapters(settings)?.into_iter().enumerate() {
        let (name, kind) = adapter.describe();
        listed.push(ListedAdapter {
            adapter,
            index,
            name,
            kind,
        });
    }
    Ok(listed)
}

fn open(
    listed: ListedAdapter,
    spare_thread: Option<IdleThread>,
    backend: Backend,
    settings: &Settings,
) -> Result<Rhi> {
    let idle_thread = match spare_thread {
        Some(thread) => thread,
        None => IdleThread::spawn()?,
    };
    let thread_settings = settings.clone();
    let (thread, info) = ContextThread::start(idle_thread, move || {
        start_context(listed, backend, &thread_settings)
    })?;
    Ok(Gl::open(ContextOwner::Thread(thread), info, settings))
}

/// Makes a context, and leaves it current on the calling thread.
fn start_context(
    listed: ListedAdapter,
    backend: Backend,
    settings: &Settings,
) -> Result<(Context, DeviceInfo)> {
    let is_es = backend == Backend::Gles;
    let display_handle = match &settings.display {
        Some(display) => Some(display.display_handle().map_err(unavailable)?.as_raw()),
        None => None,
    };
    // SAFETY: `Glutin` keeps the settings, and so the display, for longer than the connection.
    let mut connection = unsafe { listed.adapter.connect(display_handle) }?;
    let config = choose_config(&connection, is_es, display_handle.is_some())?;
    let context = create_context(&connection, &config, is_es, settings)?;
    let context = connection.make_current(context, &config)?;

    // SAFETY: the context stays current on this thread, and its display finds its functions.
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
    if settings.native_validation {
        forward_debug_messages(&mut gl, settings);
    }
    let window_system = Glutin::new(context, config, connection, display_handle, settings);
    Context::new(gl, listed.index, settings, Some(Box::new(window_system)))
}

/// Has the driver report each misuse of OpenGL, if it can.
fn forward_debug_messages(gl: &mut Functions, settings: &Settings) {
    const MISUSES: [u32; 3] = [
        glow::DEBUG_TYPE_ERROR,
        glow::DEBUG_TYPE_UNDEFINED_BEHAVIOR,
        glow::DEBUG_TYPE_DEPRECATED_BEHAVIOR,
    ];
    if !gl.has(Extension::Debug) {
        return;
    }
    gl.set_enabled(glow::DEBUG_OUTPUT, true);
    gl.set_enabled(glow::DEBUG_OUTPUT_SYNCHRONOUS, true);
    let report = settings.reporter();
    let on_message = move |source, ty, _id, _severity, message: &str| {
        // A shader that the driver refuses is reported as an error already.
        if MISUSES.contains(&ty) && source != glow::DEBUG_SOURCE_SHADER_COMPILER {
            report(message);
        }
    };
    // SAFETY: the context has `Extension::Debug`, and glow keeps the callback alive.
    unsafe { gl.glow.debug_message_callback(on_message) };
}

/// Chooses the plainest configuration, since frames are drawn to textures and only copied to it.
fn choose_config(
    connection: &Connection,
    is_es: bool,
    has_display: bool,
) -> Result<api::config::Config> {
    const RGB8: ColorBufferType = ColorBufferType::Rgb {
        r_size: 8,
        g_size: 8,
        b_size: 8,
    };
    let surface_types = if has_display || connection.window().is_some() {
        ConfigSurfaceTypes::WINDOW
    } else {
        ConfigSurfaceTypes::empty()
    };
    let mut template = ConfigTemplateBuilder::new()
        .with_surface_type(surface_types)
        .with_depth_size(0)
        .with_stencil_size(0)
        .with_api(if is_es { Api::GLES3 } else { Api::OPENGL });
    if let Some(window) = connection.window() {
        template = template.compatible_with_native_window(window);
    }
    // SAFETY: the window, if there is one, belongs to the connection and so is alive.
    let configs =
        unsafe { connection.display.find_configs(template.build()) }.map_err(unavailable)?;
    let plainest = configs.min_by_key(|config| {
        let is_unusual = config.color_buffer_type() != Some(RGB8);
        // WGL also lists the formats of Microsoft's software renderer, which has only OpenGL 1.1.
        let is_unaccelerated = !config.hardware_accelerated();
        (
            is_unaccelerated,
            is_unusual,
            config.num_samples(),
            config.depth_size(),
        )
    });
    plainest.ok_or_else(|| unavailable("the driver has no configuration for this API"))
}

/// Makes the newest robust context that the driver has, or failing that the newest of any sort.
fn create_context(
    connection: &Connection,
    config: &api::config::Config,
    is_es: bool,
    settings: &Settings,
) -> Result<api::context::NotCurrentContext> {
    let versions = if is_es { ES_VERSIONS } else { DESKTOP_VERSIONS };
    let mut last_failure = String::new();
    for robustness in [Robustness::RobustLoseContextOnReset, Robustness::NotRobust] {
        for &version in versions {
            let mut attributes = attributes_for(is_es, version);
            if let Some(context) = settings.shared_gl_context {
                attributes = attributes.with_sharing(&platform::HostContext(context));
            }
            let attributes = attributes
                .with_debug(settings.native_validation)
                .with_robustness(robustness)
                .build(connection.window());
            // SAFETY: the configuration and the window belong to the connection.
            match unsafe { connection.display.create_context(config, &attributes) } {
                Ok(context) => {
                    if robustness == Robustness::NotRobust {
                        log::warn!(
                            "the driver has no robust contexts, so shaders have to stay within their buffers"
                        );
                    }
                    return Ok(context);
                }
                Err(cause) => last_failure = cause.to_string(),
            }
        }
    }
    let sharing = if settings.shared_gl_context.is_some() {
        " that shares with the host's context"
    } else {
        ""
    };
    let oldest = if is_es { "OpenGL ES 3.0" } else { "OpenGL 3.3" };
    Err(error!(
        Unavailable,
        "the driver has no {oldest}{sharing}: {last_failure}"
    ))
}

fn attributes_for(is_es: bool, version: u8) -> ContextAttributesBuilder {
    let version = Some(Version::new(version / 10, version % 10));
    let attributes = ContextAttributesBuilder::new();
    if is_es {
        attributes.with_context_api(ContextApi::Gles(version))
    } else {
        attributes
            .with_context_api(ContextApi::OpenGl(version))
            .with_profile(GlProfile::Core)
    }
}
