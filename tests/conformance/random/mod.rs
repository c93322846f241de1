//! Random programs, against a model on the CPU.

pub mod machine;
pub mod model;
pub mod program;

use crate::harness::*;
use machine::Machine;
use model::Model;
use program::{Scale, Step, generate, shrink};

cases! { programs_match_the_model }

fn programs_match_the_model(gpu: &Gpu) -> Outcome {
    let (first, count, scale) = (setting("SEED", 0), setting("PROGRAMS", 40), Scale(setting("SCALE", 8)));
    let machine = |scheduling| Machine::new(gpu.another_with(|options| options.scheduling(scheduling))?, scale);
    let machines = [("on", machine(true)?), ("off", machine(false)?)];
    for seed in first..first + count {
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
