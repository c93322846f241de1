//! Random programs, against a model on the CPU.

pub mod machine;
pub mod model;
pub mod program;

use crate::harness::*;
use machine::Machine;
use model::{Model, Readbacks};
use program::{Op, Patch, Scale, Slice, Step, generate, shrink};

cases! { programs_match_the_model programs_that_race_on_nvidia a_read_follows_a_draw_that_follows_a_read }

fn programs_match_the_model(gpu: &Gpu) -> Outcome {
    let first = setting("SEED", 0);
    check(gpu, Scale(setting("SCALE", 8)), first..first + setting("PROGRAMS", 40))
}

/// Each needs one of the backends' workarounds for NVIDIA's barriers, at a scale that would take software minutes.
fn programs_that_race_on_nvidia(gpu: &Gpu) -> Outcome {
    let scale = Scale(if gpu.adapter().kind == AdapterKind::Software { 8 } else { 256 });
    check(gpu, scale, [111, 183, 1062, 4309, 7031].into_iter().chain([838; 4]))
}

/// llvmpipe races here about one time in five, without the workaround.
fn a_read_follows_a_draw_that_follows_a_read(gpu: &Gpu) -> Outcome {
    let (scale, vertices) = (Scale(8), Slice(0, 0..1));
    let [a, b, c] = [0, 1, 2].map(|texture| Patch { texture, level: 0, layer: 0, origin: [0, 0], size: scale.size(0) });
    let draw = |from, to| Op::Draw { from, vertices: vertices.clone(), to, clear: None, discards: false };
    let mut steps = Vec::from([draw(b, c), draw(a, b), Op::ReadTexels(b)].map(|op| Step::Record(0, op)));
    steps.push(Step::End(0));
    let (machine, expected) = (Machine::new(gpu.around(Rhi::clone(gpu)), scale)?, Model::run(&steps, scale).readbacks);
    (0..50).try_for_each(|_| machine.run(&steps, || Ok(())).map(|result| assert_eq!(result, expected)))
}

fn check(gpu: &Gpu, scale: Scale, seeds: impl Iterator<Item = u32>) -> Outcome {
    let machine = |scheduling| Machine::new(gpu.another_with(|options| options.scheduling(scheduling))?, scale);
    let machines = [("on", machine(true)?), ("off", machine(false)?)];
    let repeats = setting("REPEATS", 1);
    for seed in seeds {
        let steps = generate(seed.into(), scale);
        let expected = Model::run(&steps, scale).readbacks;
        for (scheduling, machine) in &machines {
            let differs = |steps: &[Step], expected: &Readbacks| {
                (0..repeats).map(|_| machine.run(steps, || Ok(()))).find(|result| result.as_ref() != Ok(expected))
            };
            if differs(&steps, &expected).transpose()?.is_some() {
                let fails = |steps: &[Step]| differs(steps, &Model::run(steps, scale).readbacks).is_some();
                let lines: Vec<String> = shrink(steps, fails).iter().map(|step| format!("{step:?}")).collect();
                panic!("seed {seed} differs from the model, with scheduling {scheduling}:\n{}", lines.join("\n"));
            }
        }
    }
    Ok(())
}
