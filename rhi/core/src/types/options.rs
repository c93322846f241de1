//! The options with which a device is opened.

use super::Bounds;
use super::{AdapterInfo, Backend, Capabilities, pipeline_cache};
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use rhi_shader::{Feature, Features, Result, error};
use std::fmt;
use std::ops::{Range, RangeBounds};
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

/// The options that choose a device and configure it, for `rhi::open_with`.
///
/// ```
/// use rhi::{Feature, Options};
///
/// let options = Options::new()
///     .require(Feature::Compute) // Skip devices without compute shaders.
///     .request(Feature::RayQueries) // Turn on ray queries if the device has them.
///     .max_threads(2);
/// let rhi = rhi::open_with(options)?;
/// assert!(rhi.has(Feature::Compute));
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Options(Settings);

impl Options {
    /// Returns the default options, which choose the best device that starts, hardware before
    /// software, unless `RHI_BACKEND` names a backend.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Tries only this backend, whatever `RHI_BACKEND` says.
        backend(backend: Backend) => 0.backend = Some(backend);
        /// Sets whether software renderers are skipped.
        require_hardware(required: bool) => 0.require_hardware = required;
        /// Turns on the API's own validation: Vulkan's layer with its synchronization checks, or
        /// OpenGL's debug output. Opening fails if the layer is not installed. On an adopted device
        /// validation is the host's to turn on. rhi's own checks are always on.
        native_validation(on: bool) => 0.native_validation = on;
        /// Sends the messages of native validation to a callback, instead of to the log. The
        /// callback must not call into rhi.
        on_validation_message(report: impl Fn(&str) + Send + Sync + 'static)
            => 0.report = Some(Arc::new(report));
        /// Sets whether `RHI_BACKEND` and `RHI_CAPTURE` are ignored.
        ignore_environment(ignored: bool) => 0.ignore_environment = ignored;
        /// Sets whether independent work may run out of its recorded order; it may by default.
        /// Results are the same either way, but a graphics debugger is easier to read with this
        /// off.
        scheduling(on: bool) => 0.in_order = !on;
        /// Limits the threads that the device keeps, besides the one that owns an OpenGL context.
        /// The first wakes futures, and frees finished work while the program is quiet. The others
        /// copy, translate and compile. With fewer, callers do that work themselves. By default
        /// there may be one for each core, up to 16, and each starts only when it is needed.
        max_threads(count: usize) => 0.max_threads = Some(count);
        /// Loads a pipeline cache that `Rhi::pipeline_cache` returned in an earlier run. A stale or
        /// damaged cache is ignored; one that is whole goes to the driver, and is trusted like
        /// shaders.
        ///
        /// ```
        /// use rhi::{Feature, Options, Stage};
        ///
        /// let saved = rhi::open()?.pipeline_cache()?;
        ///
        /// // In a later run:
        /// let rhi = rhi::open_with(Options::new().pipeline_cache(&saved))?;
        /// let shader = rhi::bake::glsl(Stage::Compute, "void main() {}")?;
        /// rhi.new_compute_pipeline(&shader)?;
        /// assert_eq!(rhi.pipeline_cache()?.is_empty(), !rhi.has(Feature::PipelineCache));
        /// # Ok::<(), rhi::Error>(())
        /// ```
        pipeline_cache(bytes: &[u8]) => 0.saved_cache = bytes.into();
        /// Records all that the device is asked to do in a file for `rhi replay`, as the environment variable
        /// `RHI_CAPTURE` does. If the file cannot be written, that is logged. A browser has no files, and ignores this.
        capture(path: impl Into<PathBuf>) => 0.capture = Some(path.into());
        /// Captures only these frames, with the contents that they start from, as `RHI_CAPTURE_FRAMES=100..110` does.
        /// Frames count from 0, in the order submitted.
        capture_frames(frames: impl RangeBounds<u64>) => 0.captured_frames = Some(Bounds::of(frames));
        /// Names the display that windows will be on: any of the windows, or their event loop.
        /// OpenGL needs this to make swapchains, since its context belongs to one display.
        display(display: impl HasDisplayHandle + Send + Sync + 'static)
            => 0.display = Some(Arc::new(display));
    }

    /// Names the window that the device will draw to, and so its [display](Self::display) too. A device on WebGL 2
    /// needs this to make a swapchain, since it belongs to one canvas.
    #[must_use]
    pub fn window(
        mut self,
        window: impl HasWindowHandle + HasDisplayHandle + Send + Sync + 'static,
    ) -> Self {
        let window = Arc::new(window);
        self.0.display = Some(window.clone());
        self.0.window = Some(window);
        self
    }

    /// Tries only this adapter, which comes from `rhi::adapters`.
    ///
    /// ```
    /// use rhi::Options;
    ///
    /// let adapters = rhi::adapters();
    /// let rhi = rhi::open_with(Options::new().adapter(&adapters[0]))?;
    /// assert_eq!(rhi.adapter().name, adapters[0].name);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    #[must_use]
    pub fn adapter(mut self, adapter: &AdapterInfo) -> Self {
        self.0.adapter = Some(adapter.clone());
        self.backend(adapter.backend)
    }

    /// Turns on a feature that is off by default, if the device has it. The ray-tracing features
    /// are off by default, since they slow the opening of a device.
    #[must_use]
    pub fn request(mut self, feature: Feature) -> Self {
        self.0.requested.insert(feature);
        self
    }

    /// Skips devices that lack a feature, and [requests](Self::request) that feature.
    #[must_use]
    pub fn require(mut self, feature: Feature) -> Self {
        self.0.required.insert(feature);
        self.request(feature)
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("backend", &self.0.backend)
            .field("adapter", &self.0.adapter)
            .field("required", &self.0.required)
            .finish_non_exhaustive()
    }
}

/// The contents of [`Options`]. This is no method, so that it stays out of the public API.
pub fn settings(options: &mut Options) -> &mut Settings {
    &mut options.0
}

/// Takes the messages of native validation.
pub type Report = Arc<dyn Fn(&str) + Send + Sync>;

/// The contents of [`Options`].
#[derive(Clone, Default)]
#[expect(missing_docs, reason = "the setters of `Options` describe these")]
pub struct Settings {
    pub backend: Option<Backend>,
    pub adapter: Option<AdapterInfo>,
    pub required: Features,
    pub requested: Features,
    pub require_hardware: bool,
    pub native_validation: bool,
    pub ignore_environment: bool,
    pub display: Option<Arc<dyn HasDisplayHandle + Send + Sync>>,
    pub window: Option<Arc<dyn HasWindowHandle + Send + Sync>>,
    pub hooks: Hooks,
    /// The `EGLContext` or `HGLRC` with which a new context shares its objects.
    pub shared_gl_context: Option<u64>,
    report: Option<Report>,
    pub(crate) in_order: bool,
    pub(crate) max_threads: Option<usize>,
    saved_cache: Arc<[u8]>,
    capture: Option<PathBuf>,
    captured_frames: Option<Bounds>,
}

impl Settings {
    /// Where the messages of native validation go.
    pub fn reporter(&self) -> Report {
        match &self.report {
            Some(report) => report.clone(),
            None => Arc::new(|message| log::error!("{message}")),
        }
    }

    fn variable(&self, name: &str) -> Option<std::ffi::OsString> {
        std::env::var_os(name).filter(|value| !value.is_empty() && !self.ignore_environment)
    }

    /// The file to capture to, if there is one.
    pub(crate) fn capture_path(&self) -> Option<PathBuf> {
        self.capture
            .clone()
            .or_else(|| self.variable("RHI_CAPTURE").map(PathBuf::from))
    }

    /// The frames to capture.
    pub(crate) fn captured_frames(&self) -> Result<Range<u64>> {
        if let Some(Bounds { start, end }) = self.captured_frames {
            return Ok(start..end.unwrap_or(u64::MAX));
        }
        let Some(text) = self.variable("RHI_CAPTURE_FRAMES") else {
            return Ok(0..u64::MAX);
        };
        let text = text.to_string_lossy();
        parse_frames(text.trim()).ok_or_else(|| {
            error!(
                InvalidInput,
                "RHI_CAPTURE_FRAMES is `{text}`; write it as 100..110, 100.. or 100"
            )
        })
    }

    /// What this adapter's driver saved in an earlier run, or nothing.
    pub fn pipeline_cache(&self, adapter: &AdapterInfo) -> &[u8] {
        pipeline_cache::unwrap(&self.saved_cache, adapter)
    }

    /// Says whether the backend should use this optional part of its API, if the driver has it.
    pub fn allows(&self, capability: &str) -> bool {
        !self.hooks.masked.contains(&capability)
    }
}

fn parse_frames(text: &str) -> Option<Range<u64>> {
    match text.split_once("..") {
        Some((first, "")) => Some(first.parse().ok()?..u64::MAX),
        Some((first, end)) => Some(first.parse().ok()?..end.parse().ok()?),
        None => text
            .parse()
            .ok()
            .map(|only: u64| only..only.saturating_add(1)),
    }
}

/// Ways for tests to make a device poorer than it is, or make it fail.
#[derive(Clone, Default)]
pub struct Hooks {
    /// Runs before each fallible call of the driver, with its name, and before each large
    /// allocation of CPU memory, with `"allocate"`. An error takes the place of the call.
    pub before_call: Option<Arc<dyn Fn(&'static str) -> Result<()> + Send + Sync>>,
    /// Changes what the core is told about the driver.
    pub restrict: Option<fn(&mut Capabilities)>,
    /// Optional parts of an API that its backend is to do without.
    pub masked: Vec<&'static str>,
    /// Awaits a ticket for a call that waits for it, where that would otherwise be refused. A test in a browser can
    /// suspend itself. The library's own work never uses this.
    pub suspend: Option<Suspend>,
}

/// Returns once a future is complete.
pub type Suspend = fn(Pin<&mut dyn Future<Output = ()>>);
