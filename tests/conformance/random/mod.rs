//! Random programs, against a model on the CPU.

pub mod machine;
pub mod model;
pub mod program;

use crate::harness::*;
use machine::Machine;
use model::{Model, Readbacks};
use program::{Op, Scale, Slice, Step, generate, shrink};

cases! {
    programs_match_the_model programs_that_race_on_nvidia a_read_follows_a_draw_that_follows_a_read
    a_read_follows_the_zeroing_of_what_was_discarded
}

fn programs_match_the_model(gpu: &Gpu) -> Outcome {
    let first = setting("SEED", 0);
    check(
        gpu,
        Scale(setting("SCALE", 8)),
        first..first + setting("PROGRAMS", 40),
    )
}

/// Each needs one of the backends' workarounds for NVIDIA's barriers, at a scale that would take software minutes.
fn programs_that_race_on_nvidia(gpu: &Gpu) -> Outcome {
    let scale = Scale(if gpu.adapter().kind == AdapterKind::Software {
        8
    } else {
        256
    });
    check(
        gpu,
        scale,
        [111, 183, 1062, 4309, 7031].into_iter().chain([838; 4]),
    )
}

/// A draw from all of one level to all of another, each given by its texture and level.
fn draw(scale: Scale, from: (usize, u32), to: (usize, u32), discards: bool) -> Step {
    let (from, to) = (scale.whole(from.0, from.1, 0), scale.whole(to.0, to.1, 0));
    Step::Record(
        0,
        Op::Draw {
            from,
            vertices: Slice(0, 0..1),
            to,
            clear: None,
            discards,
        },
    )
}

fn repeat(gpu: &Gpu, scale: Scale, steps: &[Step], times: u32) -> Outcome {
    let (machine, expected) = (
        Machine::new(gpu.around(Rhi::clone(gpu)), scale)?,
        Model::run(steps, scale).readbacks,
    );
    (0..times).try_for_each(|_| {
        machine
            .run(steps, || Ok(()))
            .map(|result| assert!(result == expected))
    })
}

/// llvmpipe's OpenGL races here about one time in five, without the workaround.
fn a_read_follows_a_draw_that_follows_a_read(gpu: &Gpu) -> Outcome {
    let scale = Scale(8);
    let read = Step::Record(0, Op::ReadTexels(scale.whole(1, 0, 0)));
    repeat(
        gpu,
        scale,
        &[
            draw(scale, (1, 0), (2, 0), false),
            draw(scale, (0, 0), (1, 0), false),
            read,
            Step::End(0),
        ],
        50,
    )
}

/// Its Vulkan races here most times, without the workaround, since the zeroing has a command buffer of its own.
fn a_read_follows_the_zeroing_of_what_was_discarded(gpu: &Gpu) -> Outcome {
    let scale = Scale(96);
    let read = |texture| Step::Record(0, Op::ReadTexels(scale.whole(texture, 1, 0)));
    let steps = [
        draw(scale, (1, 0), (0, 1), false),
        Step::Submit(0),
        draw(scale, (0, 0), (2, 0), false),
        Step::Submit(0),
        draw(scale, (1, 0), (0, 1), true),
        read(0),
        read(2),
        Step::End(0),
    ];
    repeat(gpu, scale, &steps, 20)
}

fn check(gpu: &Gpu, scale: Scale, seeds: impl Iterator<Item = u32>) -> Outcome {
    let machine = |scheduling| {
        Machine::new(
            gpu.another_with(|options| options.scheduling(scheduling))?,
            scale,
        )
    };
    let machines = [("on", machine(true)?), ("off", machine(false)?)];
    let repeats = setting("REPEATS", 1);
    for seed in seeds {
        let steps = generate(seed.into(), scale);
        let expected = Model::run(&steps, scale).readbacks;
        for (scheduling, machine) in &machines {
            let differs = |steps: &[Step], expected: &Readbacks| {
                (0..repeats)
                    .map(|_| machine.run(steps, || Ok(())))
                    .find(|result| result.as_ref() != Ok(expected))
            };
            if differs(&steps, &expected).transpose()?.is_some() {
                let fails =
                    |steps: &[Step]| differs(steps, &Model::run(steps, scale).readbacks).is_some();
                let lines: Vec<String> = shrink(steps, fails)
                    .iter()
                    .map(|step| format!("{step:?}"))
                    .collect();
                panic!(
                    "seed {seed} differs from the model, with scheduling {scheduling}:\n{}",
                    lines.join("\n")
                );
            }
        }
    }
    Ok(())
}
