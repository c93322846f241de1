//! Random programs of tables, addresses, meshes and rays, against a model on the CPU.

mod kernels;
pub mod machine;
pub mod program;

use crate::harness::*;
use machine::Machine;
use program::generate;

cases! { programs_match_the_model }

fn programs_match_the_model(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Bindless)?;
    let is_software = gpu.adapter().kind == AdapterKind::Software;
    let side = 8 * setting("SCALE", if is_software { 1 } else { 32 });
    let machine = Machine::new(gpu.with_rays()?, side)?;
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
