//! What cases are written with, and how one is judged.

#[cfg(target_family = "wasm")]
mod browser;
#[cfg(not(target_family = "wasm"))]
mod desktop;
mod gpu;
mod picture;
mod profile;

#[cfg(target_family = "wasm")]
pub use browser::*;
#[cfg(not(target_family = "wasm"))]
pub use desktop::*;
pub use gpu::{ANY_USE, Gpu, compute_shader, fails};
pub use picture::*;
#[cfg(unix)]
pub use profile::ALL as PROFILES;
pub use profile::Profile;
pub use rhi::*;

use std::sync::LazyLock;

pub const IN_BROWSER: bool = cfg!(target_family = "wasm");

/// How a case ends. It is skipped if the error is that of a feature which the device reports missing.
pub type Outcome = Result<()>;
pub type Case = (&'static str, fn(&Gpu) -> Outcome);

/// Lists a module's cases. One that is left out is reported as dead code.
macro_rules! cases {
    ($($case:ident)*) => {
        pub const CASES: &[crate::harness::Case] = &[$((concat!(module_path!(), "::", stringify!($case)), $case)),*];
    };
}

/// Whether the driver runs what it is given. One that only compiles and validates has no results to compare.
pub fn executes() -> bool {
    static EXECUTES: LazyLock<bool> = LazyLock::new(|| setting("EXECUTES", 1) != 0);
    *EXECUTES
}

/// As the standard macro, but on a driver that [executes] nothing the case goes on, and makes all its objects.
macro_rules! assert {
    ($condition:expr $(, $($message:tt)*)?) => {
        std::assert!($condition || !crate::harness::executes() $(, $($message)*)?)
    };
}

/// Likewise.
macro_rules! assert_eq {
    ($left:expr, $right:expr $(, $($message:tt)*)?) => {
        match (&$left, &$right) {
            (left, right) if crate::harness::executes() => std::assert_eq!(*left, *right $(, $($message)*)?),
            _ => {}
        }
    };
}

/// The number in the environment variable `RHI_TEST_{name}`, which makes a case run longer or otherwise.
pub fn setting(name: &str, default: u32) -> u32 {
    std::env::var(format!("RHI_TEST_{name}")).map_or(default, |text| {
        text.parse().expect("a test setting is a number")
    })
}

/// Lists of cases, each for every profile of some backends.
pub type Plan<'a> = [(&'a [Backend], &'a [&'a [Case]])];

/// Runs a case, and gives the feature for want of which it was skipped, or else why it failed.
fn judge(
    profile: &'static Profile,
    case: fn(&Gpu) -> Outcome,
) -> std::result::Result<Option<&'static str>, String> {
    let gpu = Gpu::lease(profile).map_err(|error| error.to_string())?;
    let missing = match case(&gpu).and_then(|()| gpu.wait_idle()) {
        Ok(()) => None,
        Err(error) => match error.kind() {
            ErrorKind::MissingFeature(feature) if !gpu.has(feature) => Some(feature.name()),
            // WebGL 2 has fewer formats than cases may otherwise count on.
            ErrorKind::Unsupported if gpu.is_webgl() && error.to_string().contains(" lacks ") => {
                Some("a use of a format")
            }
            kind => {
                return Err(format!(
                    "{kind:?}: {error}\n{}",
                    gpu.take_messages().join("\n")
                ));
            }
        },
    };
    gpu.give_back()?;
    Ok(missing)
}
