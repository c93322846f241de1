//! Runs the cases in this process, and counts what became of them.

use super::{Case, Gpu, Outcome, Plan, Profile, gpu, judge, profile};
use libtest_mimic::{Arguments, Failed, Trial};
use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

pub use pollster::block_on;
pub use std::thread::yield_now;

/// Runs something on another thread, where there are threads.
pub fn elsewhere<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join().unwrap())
}

/// Leaves a case out in a browser, which has no such thing.
pub fn need_desktop(_thing: &str) {}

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
    let missing = judge(profile, case)?;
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

pub fn run(plan: &Plan<'_>) -> ExitCode {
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
