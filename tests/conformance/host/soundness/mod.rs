//! Checks by brute force, from the null backend's record of random programs, that nothing races: not on the GPU,
//! not with the CPU, and not in memory that is used a second time. It shares no logic with the core's `sync`.

mod contract;
pub mod devices;
mod doctored;
mod hazards;
mod order;
mod rig;

use crate::harness::*;
use crate::modern::random as modern;
use crate::random::generator::{Repertoire, generate};
use crate::random::model::Model;
use crate::random::program::{DEPTH, Op, Patch, READABLE, Scale, Slice, Step, shrink};
use devices::{DEVICES, Device, VULKAN, WITH_DETOURS};
use doctored::the_checks_can_fail;
use rhi_null::{Event, Monitor};
use rig::Rig;
use std::sync::{Arc, Mutex};

cases! {
    random_programs_are_sound modern_programs_are_sound detours_are_sound a_store_shows_through_a_later_draw reading_part_of_depth_is_sound the_checks_can_fail
    a_depth_write_waits_for_a_test_that_also_samples a_readback_moves_out_of_the_way failures_shrink
}

const SCALE: Scale = Scale(8);

/// A way in which a record can be wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// Two accesses of the GPU conflict, and nothing orders them.
    Race,
    /// Two operations that conflict have changed places.
    Order,
    /// A layout changes without waiting for an earlier access.
    EarlyTransition,
    /// A use or a transition finds another layout than it expects.
    WrongLayout,
    /// A texture is read after a transition threw its contents away.
    LostContents,
    /// OpenGL has not been told to show a shader's write to this kind of use.
    GlBits,
    /// The CPU writes bytes that unfinished work uses.
    EarlyCpuWrite,
    /// The CPU reads bytes that unfinished work writes.
    EarlyCpuRead,
    /// The CPU reads what the GPU wrote, with no finished barrier between.
    NoBarrierToCpu,
    /// Unfinished work uses a resource that is destroyed.
    EarlyDestruction,
    /// Two uses of one piece of work conflict.
    Overlap,
    /// The driver does not take this transfer.
    CopyRules,
    /// A driver that tracks whole buffers finds a written one in another use.
    WholeBuffers,
}

#[derive(Debug, PartialEq)]
pub struct Violation {
    rule: Rule,
    /// The position in the record.
    event: usize,
    details: String,
}

/// Runs every check that needs no model of the program.
pub fn check_events(events: &[Event], device: &Device) -> Vec<Violation> {
    let mut violations = hazards::check_hazards(events, device);
    violations.extend(contract::check_contract(events, device));
    violations
}

fn random_programs_are_sound(gpu: &Gpu) -> Outcome {
    let mut rigs = Vec::new();
    for device in DEVICES {
        rigs.push([Rig::new(gpu, device, true)?, Rig::new(gpu, device, false)?]);
    }
    let first = u64::from(setting("SEED", 0));
    for seed in first..first + u64::from(setting("PROGRAMS", 400)) {
        // Each device gets four seeds in turn, and schedules three of them.
        let [scheduled, in_order] = &rigs[seed as usize / 4 % rigs.len()];
        let rig = if seed % 4 == 3 { in_order } else { scheduled };
        rig.assert_sound(&generate(seed, SCALE, Repertoire::Full), seed)?;
    }
    Ok(())
}

fn modern_programs_are_sound(gpu: &Gpu) -> Outcome {
    let rng = Mutex::new(fastrand::Rng::with_seed(0));
    let monitor = Arc::new(Monitor::lagging(move || rng.lock().unwrap().u8(..4) == 0));
    let options = Options::new()
        .request(Feature::RayQueries)
        .request(Feature::RayTracing);
    let machine = modern::machine::Machine::new(VULKAN.open(gpu, options, &monitor), 8)?;
    assert_eq!(machine.kernels.len(), 12);
    let first = setting("SEED", 0);
    for seed in first..first + setting("PROGRAMS", 300) {
        let program = modern::program::generate(seed, &machine.kernels);
        machine.run(&program)?;
        machine.gpu.wait_idle()?;
        machine.gpu.release_cached_resources();
        let violations = check_events(&monitor.take_events(), &VULKAN);
        assert_eq!(
            violations.first(),
            None,
            "seed {seed}: {:?}",
            program.batches
        );
    }
    Ok(())
}

/// One dispatch then stands for many steps, so their order is left to the random programs on real drivers.
fn detours_are_sound(gpu: &Gpu) -> Outcome {
    let mut rig = Rig::new(gpu, WITH_DETOURS, true)?;
    rig.machine.numbers_steps = false;
    for seed in 0..u64::from(setting("PROGRAMS", 60)) {
        let events = rig.record(&generate(seed, SCALE, Repertoire::Full), seed)?;
        assert_eq!(check_events(&events, &WITH_DETOURS), [], "seed {seed}");
    }
    Ok(())
}

/// The barrier before the fetch names only the draw, and OpenGL still owes a bit for the store. Random programs hardly
/// ever get there, since any other store or transfer nearby brings that bit.
fn a_store_shows_through_a_later_draw(gpu: &Gpu) -> Outcome {
    let patch = Patch {
        size: [2, 2],
        ..SCALE.whole(0, 0, 0)
    };
    let words = Slice::new(0, 0..4);
    let draw = |layer| Op::Draw {
        from: Patch {
            texture: 1,
            ..patch
        },
        vertices: words.clone(),
        to: Patch { layer, ..patch },
        clear: None,
        discards: false,
    };
    // A store binds both layers.
    let store = Op::Store {
        from: words.clone(),
        to: patch,
    };
    let fetch = Op::Fetch {
        from: patch,
        to: Slice::new(1, 0..4),
    };
    let ops = [store, draw(0), draw(1), fetch];
    let mut steps = Vec::from(ops.map(|op| Step::Record(0, op)));
    steps.push(Step::End(0));
    for device in DEVICES {
        Rig::new(gpu, device, true)?.assert_sound(&steps, 0)?;
    }
    Ok(())
}

/// The pass samples all of the depth texture, which changes the layout of a level that it does not attach. That
/// change must not make the core forget the test against the level that it does attach.
fn a_depth_write_waits_for_a_test_that_also_samples(gpu: &Gpu) -> Outcome {
    let vertices = Slice::new(0, 0..1);
    let draw_depth = |level| Op::DrawDepth {
        vertices: vertices.clone(),
        to: SCALE.whole(DEPTH, level, 0),
        clear: None,
    };
    let test = Op::TestDepth {
        from: SCALE.whole(DEPTH, 0, 0),
        vertices: vertices.clone(),
        to: SCALE.whole(0, 0, 0),
    };
    let ops = [draw_depth(1), test, draw_depth(0)];
    let mut steps = Vec::from(ops.map(|op| Step::Record(0, op)));
    steps.push(Step::End(0));
    for device in DEVICES {
        Rig::new(gpu, device, true)?.assert_sound(&steps, 0)?;
    }
    Ok(())
}

/// The CPU would read these bytes where they are, but a later frame writes them while the first may still be running.
fn a_readback_moves_out_of_the_way(gpu: &Gpu) -> Outcome {
    let bytes = Slice::new(READABLE, 0..16);
    let steps = [
        Step::Record(0, Op::Fill(bytes.clone(), 1)),
        Step::Record(0, Op::Read(bytes.clone())),
        Step::Submit(0),
        Step::Record(0, Op::Fill(bytes, 2)),
        Step::Submit(0),
    ];
    for device in DEVICES {
        let rig = Rig::new(gpu, device, true)?;
        for seed in 0..8 {
            rig.assert_sound(&steps, seed)?;
        }
    }
    Ok(())
}

/// Random programs never read depth back, since OpenGL ES may be unable to.
fn read_part_of_depth() -> [Step; 3] {
    let part = |layer| Patch {
        origin: [1, 2],
        size: [3, 2],
        ..SCALE.whole(DEPTH, 0, layer)
    };
    [
        Step::Record(0, Op::ReadTexels(part(0))),
        Step::Record(0, Op::ReadTexels(part(1))),
        Step::End(0),
    ]
}

fn reading_part_of_depth_is_sound(gpu: &Gpu) -> Outcome {
    for device in DEVICES {
        Rig::new(gpu, device, true)?.assert_sound(&read_part_of_depth(), 0)?;
    }
    Ok(())
}

fn failures_shrink(_: &Gpu) -> Outcome {
    let gives_data = |steps: &[Step]| {
        let readbacks = Model::run(steps, SCALE).readbacks;
        readbacks.values().flatten().any(|&byte| byte != 0)
    };
    let small = shrink(generate(1, SCALE, Repertoire::Frozen), gives_data);
    assert!(gives_data(&small) && small.len() <= 5, "{small:?}");
    let is_read = |step: &Step| matches!(step, Step::Record(_, Op::Read(_) | Op::ReadTexels(_)));
    assert!(small.iter().any(is_read));
    Ok(())
}
