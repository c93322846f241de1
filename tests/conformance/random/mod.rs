//! Random programs, against a model on the CPU.

pub mod machine;
pub mod model;
pub mod program;

use crate::harness::*;
use machine::Machine;
use model::Model;
use program::{Scale, Step, generate, shrink};

cases! { programs_match_the_model programs_that_race_on_nvidia }

fn programs_match_the_model(gpu: &Gpu) -> Outcome {
    let first = setting("SEED", 0);
    check(gpu, Scale(setting("SCALE", 8)), first..first + setting("PROGRAMS", 40))
}

/// Each needs one of the backends' workarounds for NVIDIA's barriers, at a scale that would take software minutes.
fn programs_that_race_on_nvidia(gpu: &Gpu) -> Outcome {
    let scale = Scale(if gpu.adapter().kind == AdapterKind::Software { 8 } else { 256 });
    check(gpu, scale, [111, 183, 1062, 4309, 7031].into_iter().chain([838; 4]))
}

fn check(gpu: &Gpu, scale: Scale, seeds: impl Iterator<Item = u32>) -> Outcome {
    let machine = |scheduling| Machine::new(gpu.another_with(|options| options.scheduling(scheduling))?, scale);
    let machines = [("on", machine(true)?), ("off", machine(false)?)];
    for seed in seeds {
        let steps = generate(seed.into(), scale);
        let expected = Model::run(&steps, scale).readbacks;
        for (scheduling, machine) in &machines {
            if machine.run(&steps, || Ok(()))? != expected {
                let fails = |steps: &[Step]| machine.run(steps, || Ok(())) != Ok(Model::run(steps, scale).readbacks);
                let lines: Vec<String> = shrink(steps, fails).iter().map(|step| format!("{step:?}")).collect();
                panic!("seed {seed} differs from the model, with scheduling {scheduling}:\n{}", lines.join("\n"));
            }
        }
    }
    Ok(())
}
