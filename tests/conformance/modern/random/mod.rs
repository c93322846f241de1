//! Random programs of tables, addresses, meshes and rays, against a model on the CPU.

mod kernels;
pub mod machine;
pub mod program;

use crate::harness::*;
use crate::speed::take_every_detour;
use machine::Machine;
use program::generate;
use rhi_core::backend::settings;

cases! { programs_match_the_model }

fn programs_match_the_model(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Bindless)?;
    let is_software = gpu.adapter().kind == AdapterKind::Software;
    let side = 8 * setting("SCALE", if is_software { 1 } else { 32 });
    let with_detours = gpu.another_with(|mut options| {
        settings(&mut options).hooks.restrict = Some(take_every_detour);
        // Without queries, barriers have to leave out the stages that would make them.
        options.request(Feature::RayTracing)
    })?;
    check(&Machine::new(gpu.with_rays()?, side)?, is_software)?;
    check(&Machine::new(with_detours, side)?, is_software)
}

fn check(machine: &Machine, is_software: bool) -> Outcome {
    let first = setting("SEED", 0);
    for seed in first..first + setting("PROGRAMS", if is_software { 60 } else { 200 }) {
        let program = generate(seed, &machine.kernels);
        let reads = machine.run(&program)?;
        assert_eq!(reads.len(), program.expected.len());
        for (number, (actual, &expected)) in reads.iter().zip(&program.expected).enumerate() {
            let wrong = actual.iter().find(|&&value| value != expected);
            assert_eq!(
                wrong, None,
                "seed {seed}, read {number}, not {expected}: {:?}",
                program.batches
            );
        }
    }
    Ok(())
}
