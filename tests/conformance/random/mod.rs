//! Random programs, against a model on the CPU.

pub mod generator;
pub mod machine;
pub mod model;
pub mod program;

use crate::harness::*;
use crate::speed::take_every_detour;
use generator::{Repertoire, generate};
use machine::Machine;
use model::{Model, Readbacks};
use program::{Op, Patch, Scale, Slice, Step, shrink};
use rhi_core::backend::settings;

cases! {
    programs_match_the_model programs_that_race_on_nvidia a_read_follows_a_draw_that_follows_a_read
    a_read_follows_the_zeroing_of_what_was_discarded a_fill_waits_for_a_dispatch_that_reads
}

fn programs_match_the_model(gpu: &Gpu) -> Outcome {
    let first = setting("SEED", 0);
    // Some faults of NVIDIA's OpenGL take a hundred programs on one device to show.
    let is_software = gpu.adapter().kind == AdapterKind::Software;
    let count = setting("PROGRAMS", if is_software { 40 } else { 200 });
    check(
        gpu,
        Scale(setting("SCALE", 8)),
        Repertoire::Full,
        first..first + count,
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
        Repertoire::Frozen,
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
            vertices: Slice::new(0, 0..1),
            to,
            clear: None,
            discards,
        },
    )
}

fn repeat(gpu: &Gpu, scale: Scale, steps: &[Step], times: u32) -> Outcome {
    let machine = Machine::new(gpu.around(Rhi::clone(gpu)), scale)?;
    let expected = Model::run(steps, scale).readbacks;
    for _ in 0..times {
        assert!(machine.run(steps, || Ok(()))? == expected);
    }
    Ok(())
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

/// NVIDIA's Vulkan gets this wrong every time without the workaround, and needs each of these steps to do so.
fn a_fill_waits_for_a_dispatch_that_reads(gpu: &Gpu) -> Outcome {
    let scale = Scale(256);
    let operations = [
        Op::Store {
            from: Slice::new(1, 0..196611),
            to: Patch {
                origin: [123, 107],
                size: [38, 20],
                ..scale.whole(0, 0, 0)
            },
        },
        Op::Copy {
            from: Slice::new(2, 575930..589311),
            to: Slice::new(2, 554398..567779),
        },
        Op::Fill(Slice::new(1, 0..786444), 3746609997),
        Op::Mix {
            from: Slice::new(0, 0..131075),
            to: Slice::new(4, 353344..361689),
            is_indirect: false,
            is_dynamic: false,
        },
        Op::Fetch {
            from: Patch {
                origin: [39, 102],
                size: [24, 9],
                ..scale.whole(2, 1, 1)
            },
            to: Slice::new(4, 123328..376945),
        },
        Op::ReadTexels(scale.whole(0, 0, 0)),
    ];
    let mut steps = Vec::from(operations.map(|operation| Step::Record(0, operation)));
    steps.push(Step::End(0));
    let in_order = gpu.another_with(|options| options.scheduling(false))?;
    repeat(&in_order, scale, &steps, 1)
}

/// A machine, with the words that tell it from the others.
struct Variant {
    name: &'static str,
    machine: Machine,
}

fn variants(gpu: &Gpu, scale: Scale, repertoire: Repertoire) -> Result<Vec<Variant>> {
    // The synchronisation checks of Vulkan's layer (1.3.239) ignore dynamic offsets, and so report hazards on bytes
    // that nothing uses. Real offsets get a device without the layer.
    let misleads_layer = gpu.profile.backend == Backend::Vulkan
        && gpu.profile.uses_layer()
        && repertoire == Repertoire::Full;
    let mut variants = Vec::new();
    for scheduling in [true, false] {
        let gpu = gpu.another_with(|options| options.scheduling(scheduling))?;
        let mut machine = Machine::new(gpu, scale)?;
        machine.keeps_offsets_at_zero = misleads_layer;
        let name = if scheduling {
            "scheduling on"
        } else {
            "scheduling off"
        };
        variants.push(Variant { name, machine });
    }
    let mut options = gpu.options();
    settings(&mut options).hooks.restrict = Some(take_every_detour);
    let mut machine = Machine::new(gpu.around(open_with(options)?), scale)?;
    machine.keeps_offsets_at_zero = misleads_layer;
    machine.numbers_steps = false;
    variants.push(Variant {
        name: "every detour",
        machine,
    });
    if misleads_layer {
        let gpu = gpu.another_with(|options| options.native_validation(false))?;
        variants.push(Variant {
            name: "no validation layer",
            machine: Machine::new(gpu, scale)?,
        });
    }
    Ok(variants)
}

/// Says whether a program gives what the model does, as many times as asked.
fn agrees(machine: &Machine, steps: &[Step], expected: &Readbacks) -> Result<bool> {
    for _ in 0..setting("REPEATS", 1) {
        if machine.run(steps, || Ok(()))? != *expected {
            return Ok(false);
        }
    }
    Ok(true)
}

fn check(
    gpu: &Gpu,
    scale: Scale,
    repertoire: Repertoire,
    seeds: impl Iterator<Item = u32>,
) -> Outcome {
    let variants = variants(gpu, scale, repertoire)?;
    for seed in seeds {
        let steps = generate(seed.into(), scale, repertoire);
        let expected = Model::run(&steps, scale).readbacks;
        for Variant { name, machine } in &variants {
            if agrees(machine, &steps, &expected)? || !executes() {
                continue;
            }
            let fails = |steps: &[Step]| {
                agrees(machine, steps, &Model::run(steps, scale).readbacks) != Ok(true)
            };
            let mut message = format!("seed {seed} differs from the model, with {name}:");
            for step in shrink(steps, fails) {
                message += &format!("\n{step:?}");
            }
            panic!("{message}");
        }
    }
    Ok(())
}
