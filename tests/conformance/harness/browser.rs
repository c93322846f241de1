//! Offers the cases of the `wgpu` backend to `tests/web`.

use super::{Backend, Plan, gpu, judge, profile};
use rhi::Verdict;
use std::process::ExitCode;

pub fn yield_now() {
    rhi::javascript("new Promise(resolve => setTimeout(resolve))");
}

pub fn elsewhere<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    work()
}

/// `tests/web` knows these words, and counts the case as left out.
pub fn need_desktop(thing: &str) {
    panic!("a browser has no {thing}");
}

pub fn run(plan: &Plan<'_>) -> ExitCode {
    gpu::watch_log();
    let is_wgpu = |profile: &&profile::Profile| profile.backend == Backend::Wgpu;
    let profile = profile::ALL.iter().find(is_wgpu).unwrap();
    let mut cases = Vec::new();
    for (backends, lists) in plan {
        if !backends.contains(&Backend::Wgpu) {
            continue;
        }
        for &(path, case) in lists.iter().copied().flatten() {
            let run = move || match judge(profile, case) {
                Ok(None) => Verdict::Passed,
                Ok(Some(feature)) => Verdict::Skipped(feature.into()),
                Err(reason) => Verdict::Failed(reason),
            };
            cases.push(rhi::Case {
                name: path.replacen("conformance", profile.name, 1),
                run: Box::new(run),
            });
        }
    }
    rhi::serve(cases);
    ExitCode::SUCCESS
}
