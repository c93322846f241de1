//! Runs the cases, and counts what became of them.

mod gpu;
mod picture;
mod profile;

pub use gpu::{ANY_USE, Gpu, compute_shader, fails};
pub use picture::*;
pub use profile::{ALL as PROFILES, Profile};
pub use rhi::*;

use libtest_mimic::{Arguments, Failed, Trial};
use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::{LazyLock, Mutex, PoisonError};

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

#[derive(Default)]
struct Tally {
    started: u32,
    passed: u32,
    skipped: BTreeMap<Box<str>, u32>,
}

static TALLIES: Mutex<BTreeMap<&str, Tally>> = Mutex::new(BTreeMap::new());

/// Vulkan's validation layer can crash when one thread opens or closes a device while another uses any.
static LAYER: Mutex<()> = Mutex::new(());

fn count(profile: &Profile, change: impl FnOnce(&mut Tally)) {
    change(TALLIES.lock().unwrap().entry(profile.name).or_default());
}

fn attempt(
    profile: &'static Profile,
    case: fn(&Gpu) -> Outcome,
) -> std::result::Result<libtest_mimic::Completion, Failed> {
    count(profile, |tally| tally.started += 1);
    let _turn = profile
        .uses_layer()
        .then(|| LAYER.lock().unwrap_or_else(PoisonError::into_inner));
    let gpu = Gpu::lease(profile)?;
    let missing = match case(&gpu).and_then(|()| gpu.wait_idle()) {
        Ok(()) => None,
        Err(error) => match error.kind() {
            ErrorKind::MissingFeature(feature) if !gpu.has(feature) => Some(feature.name()),
            _ => {
                return Err(format!(
                    "{:?}: {error}\n{}",
                    error.kind(),
                    gpu.take_messages().join("\n")
                )
                .into());
            }
        },
    };
    gpu.give_back()?;
    count(profile, |tally| match missing {
        None => tally.passed += 1,
        Some(feature) => *tally.skipped.entry(feature.into()).or_default() += 1,
    });
    Ok(
        missing.map_or(libtest_mimic::Completion::Completed, |feature| {
            libtest_mimic::Completion::ignored_with(format!("no {feature}"))
        }),
    )
}

/// Runs lists of cases, each on every profile of some backends.
pub fn run(plan: &[(&[Backend], &[&[Case]])]) -> ExitCode {
    gpu::watch_log();
    let trial = |profile: &'static Profile, &(path, case): &Case| {
        let name = path.replacen("conformance", profile.name, 1);
        Trial::ignorable_test(name, move || attempt(profile, case))
    };
    let mut trials = Vec::new();
    for (backends, lists) in plan {
        for case in lists.iter().copied().flatten() {
            let profiles = profile::ALL
                .iter()
                .filter(|profile| backends.contains(&profile.backend));
            trials.extend(profiles.map(|profile| trial(profile, case)));
        }
    }

    // libtest-mimic takes one filter, and the standard harness takes several.
    let mut previous = String::new();
    let is_filter = |argument: &String| {
        std::mem::replace(&mut previous, argument.clone()) != "--skip" && argument.contains("::")
    };
    let (filters, flags): (Vec<String>, _) = std::env::args().partition(is_filter);
    trials.retain(|trial| {
        filters.is_empty() || filters.iter().any(|filter| trial.name().contains(filter))
    });
    let conclusion = libtest_mimic::run(&Arguments::from_iter(flags), trials);

    for (
        name,
        Tally {
            started,
            passed,
            skipped,
        },
    ) in &*TALLIES.lock().unwrap()
    {
        let total: u32 = skipped.values().sum();
        let reasons: Vec<String> = skipped
            .iter()
            .map(|(feature, count)| format!("{count} without {feature}"))
            .collect();
        let reasons = if total > 0 {
            format!(" ({})", reasons.join(", "))
        } else {
            String::new()
        };
        println!(
            "{name}: passed {passed}, failed {}, skipped {total}{reasons}",
            started - passed - total
        );
    }
    match gpu::close_idle() {
        Ok(()) => conclusion.exit_code(),
        Err(messages) => {
            println!("while closing the devices: {messages}");
            ExitCode::FAILURE
        }
    }
}
