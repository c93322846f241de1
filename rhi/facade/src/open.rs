//! Choosing among the backends that are built in.

use rhi_core::backend::{Settings, settings};
use rhi_core::{
    AdapterInfo, AdapterKind, Backend, Candidate, Error, ErrorKind, Options, Result, Rhi, bail,
    ensure,
};

/// The order in which backends are tried.
const PREFERENCE: [Backend; 4] = match cfg!(target_vendor = "apple") {
    true => [Backend::Wgpu, Backend::Vulkan, Backend::Gl, Backend::Gles],
    false => [Backend::Vulkan, Backend::Gl, Backend::Gles, Backend::Wgpu],
};

/// Opens the best device that starts: hardware before software, and Vulkan before OpenGL. The environment variable
/// `RHI_BACKEND` names a backend to use instead.
///
/// # Errors
/// - `Unavailable` if no device opens. The message gives the reason for each that was tried.
/// - `InvalidInput` if `RHI_BACKEND` is not the name of a backend.
/// - `WouldBlock` in a browser. Use [`open_async`] there.
///
/// # Examples
/// ```
/// let rhi = rhi::open()?;
/// println!("{} through {}", rhi.adapter().name, rhi.backend());
/// assert!(rhi.limits().max_texture_size >= 2048);
/// # Ok::<(), rhi::Error>(())
/// ```
#[doc(alias = "create")]
pub fn open() -> Result<Rhi> {
    open_with(Options::new())
}

/// Opens the best device that meets `options`.
///
/// # Errors
/// `Unavailable` if no device meets them, as when each lacks a required feature. The message gives the reason for each
/// that was tried. The other errors are those of [`open`].
///
/// # Examples
/// ```
/// use rhi::{Feature, Options};
///
/// let rhi = rhi::open_with(Options::new().require(Feature::Compute).request(Feature::RayQueries))?;
/// println!("ray queries: {}", rhi.has(Feature::RayQueries));
/// assert!(rhi.has(Feature::Compute));
/// # Ok::<(), rhi::Error>(())
/// ```
pub fn open_with(mut options: Options) -> Result<Rhi> {
    let settings = &*settings(&mut options);
    let backends = chosen_backend(settings)?.map_or(PREFERENCE.to_vec(), |backend| vec![backend]);
    ensure!(
        !needs_browser(&backends),
        WouldBlock,
        "a browser cannot wait for a device; `await` `rhi::open_async`"
    );
    let mut failures: Vec<Error> = Vec::new();
    let mut software = Vec::new();
    for backend in backends {
        let mut found = candidates(backend, settings).unwrap_or_else(|error| {
            failures.push(error.about(backend));
            Vec::new()
        });
        found.sort_by_key(|candidate| rank(candidate.kind));
        for candidate in found {
            if candidate.kind == AdapterKind::Software {
                software.push((backend, candidate));
            } else if let Some(rhi) = attempt(backend, candidate, settings, &mut failures) {
                // OpenGL may tell that it is software only once it is open.
                if rhi.adapter().kind != AdapterKind::Software {
                    return Ok(rhi);
                }
                let (name, kind) = (rhi.adapter().name.clone(), AdapterKind::Software);
                software.push((
                    backend,
                    Candidate {
                        name,
                        kind,
                        open: Box::new(|| Ok(rhi)),
                    },
                ));
            }
        }
    }
    let opened = software
        .into_iter()
        .find_map(|(backend, candidate)| attempt(backend, candidate, settings, &mut failures));
    opened.ok_or_else(|| none_opened(&failures))
}

/// Opens the best device that meets `options`, on every platform, browsers included. In a browser it tries WebGPU and
/// then WebGL 2, and elsewhere it is the same as [`open_with`].
///
/// # Errors
/// The errors are those of [`open_with`], except `WouldBlock`.
///
/// # Examples
/// ```
/// # pollster::block_on(async {
/// let rhi = rhi::open_async(rhi::Options::new()).await?;
/// let numbers = rhi.new_buffer_with(rhi::BufferUsage::VERTEX, &[1u32, 2, 3])?;
/// let mut frame = rhi.begin_frame()?;
/// let readback = frame.read_back_buffer::<u32>(&numbers, ..)?;
/// frame.submit()?;
/// assert_eq!(readback.await?, [1, 2, 3]);
/// # Ok::<(), rhi::Error>(()) }).unwrap();
/// ```
pub async fn open_async(options: Options) -> Result<Rhi> {
    #[cfg(target_family = "wasm")]
    if let Some(opened) = crate::browser::open(options.clone()).await {
        return opened;
    }
    open_with(options)
}

/// Lists every adapter that opens, on every platform, browsers included. Outside a browser it is the same as
/// [`adapters`].
pub async fn adapters_async() -> Vec<AdapterInfo> {
    #[cfg(target_family = "wasm")]
    return crate::browser::adapters().await;
    #[cfg(not(target_family = "wasm"))]
    adapters()
}

fn needs_browser(backends: &[Backend]) -> bool {
    cfg!(target_family = "wasm") && backends.contains(&Backend::Wgpu)
}

pub(crate) fn none_opened(failures: &[Error]) -> Error {
    let reasons: Vec<String> = failures.iter().map(Error::to_string).collect();
    Error::new(
        ErrorKind::Unavailable,
        format!("no device could be opened: {}", reasons.join("; ")),
    )
}

/// Lists every adapter that opens, on every backend but `null`. Pass one to [`Options::adapter`]. A browser lists none
/// here, and answers [`adapters_async`].
///
/// # Examples
/// ```
/// for adapter in rhi::adapters() {
///     let rhi = rhi::open_with(rhi::Options::new().adapter(&adapter))?;
///     assert_eq!(rhi.adapter().name, adapter.name);
/// }
/// # Ok::<(), rhi::Error>(())
/// ```
#[doc(alias = "enumerateAdapters")]
pub fn adapters() -> Vec<AdapterInfo> {
    let found = PREFERENCE
        .into_iter()
        .flat_map(|backend| candidates(backend, &Settings::default()).unwrap_or_default());
    found
        .filter_map(|candidate| (candidate.open)().ok())
        .map(|rhi| rhi.adapter().clone())
        .collect()
}

/// Lower is tried sooner.
fn rank(kind: AdapterKind) -> u32 {
    match kind {
        AdapterKind::Discrete => 0,
        AdapterKind::Integrated => 1,
        AdapterKind::Virtual => 2,
        _ => 3,
    }
}

fn chosen_backend(settings: &Settings) -> Result<Option<Backend>> {
    let named = std::env::var_os("RHI_BACKEND")
        .filter(|name| !name.is_empty() && !settings.ignore_environment);
    match (settings.backend, named) {
        (None, Some(name)) => name
            .to_string_lossy()
            .parse()
            .map(Some)
            .map_err(|error: Error| error.about("RHI_BACKEND")),
        (backend, _) => Ok(backend),
    }
}

fn candidates(backend: Backend, settings: &Settings) -> Result<Vec<Candidate>> {
    let mut found = match backend {
        #[cfg(all(feature = "vulkan", not(target_family = "wasm")))]
        Backend::Vulkan => rhi_vulkan::candidates(settings)?,
        #[cfg(all(feature = "gl", not(target_family = "wasm")))]
        Backend::Gl | Backend::Gles => rhi_gl::candidates(backend, settings)?,
        #[cfg(all(
            any(feature = "wgpu", target_vendor = "apple"),
            not(target_family = "wasm")
        ))]
        Backend::Wgpu => rhi_wgpu::candidates(settings)?,
        Backend::Null => rhi_null::candidates(settings),
        _ if cfg!(target_family = "wasm") => bail!(Unavailable, "a browser has only `wgpu`"),
        _ => {
            let feature = if backend == Backend::Gles {
                Backend::Gl
            } else {
                backend
            };
            bail!(
                Unavailable,
                "it is not built in; turn on the cargo feature `{feature}`"
            )
        }
    };
    // With a display OpenGL has only that one's adapter, which `accept` compares.
    let follows_display =
        settings.display.is_some() && matches!(backend, Backend::Gl | Backend::Gles);
    if let Some(adapter) = settings.adapter.as_ref().filter(|_| !follows_display) {
        found = found.into_iter().skip(adapter.index).take(1).collect();
    }
    ensure!(!found.is_empty(), Unavailable, "it has no such adapter");
    Ok(found)
}

fn attempt(
    backend: Backend,
    candidate: Candidate,
    settings: &Settings,
    failures: &mut Vec<Error>,
) -> Option<Rhi> {
    let opened = (candidate.open)().and_then(|rhi| accept(rhi, settings));
    match opened {
        Ok(rhi) => Some(rhi),
        Err(cause) => {
            let error = cause.about(format_args!("{backend} on {}", candidate.name));
            log::debug!("{error}");
            failures.push(error);
            None
        }
    }
}

/// Fails unless the device is what the settings ask for.
pub(crate) fn accept(rhi: Rhi, settings: &Settings) -> Result<Rhi> {
    let is_software = rhi.adapter().kind == AdapterKind::Software;
    ensure!(
        !(is_software && settings.require_hardware),
        Unavailable,
        "it is a software renderer"
    );
    if let Some(wanted) = &settings.adapter {
        ensure!(
            rhi.adapter().name == wanted.name,
            Unavailable,
            "it is not the chosen adapter, {}",
            wanted.name
        );
    }
    if let Some(feature) = settings.required.iter().find(|&feature| !rhi.has(feature)) {
        bail!(Unavailable, "it lacks the required feature `{feature}`");
    }
    Ok(rhi)
}
