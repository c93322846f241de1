//! Checks by brute force, from the null backend's record of random programs, that every two uses of which one writes
//! keep their order and have a barrier between. It shares no logic with the tracker.

use crate::harness::*;
use crate::random::machine::Machine;
use crate::random::model::Model;
use crate::random::program::{Op, Patch, Scale, Slice, Step, generate, shrink};
use rhi_core::backend::{Access, Layout, settings};
use rhi_null::{Event, Monitor, Place, Use};
use std::sync::Arc;

cases! { random_programs_are_sound a_store_shows_through_a_later_draw the_checks_can_fail failures_shrink }

type Verdict = std::result::Result<(), String>;

macro_rules! demand {
    ($condition:expr, $($complaint:tt)+) => {
        if !$condition {
            return Err(format!($($complaint)+));
        }
    };
}

fn overlap(a: &Place, b: &Place) -> bool {
    match (a, b) {
        (Place::Buffer(a, x), Place::Buffer(b, y)) => a == b && x.start < y.end && y.start < x.end,
        _ => a == b,
    }
}

fn conflict((a, first): &Use, (b, second): &Use) -> bool {
    overlap(a, b) && (*first | *second).writes()
}

/// Barriers order every two conflicting uses, and each texture is in the layout of its use.
pub fn check_barriers(events: &[Event]) -> Verdict {
    // Each use, with the accesses that barriers have put after it.
    let mut past: Vec<(&Use, Access)> = Vec::new();
    let mut layouts: Vec<(&Place, Layout)> = Vec::new();
    for (position, event) in events.iter().enumerate() {
        let layout = |layouts: &[(&Place, Layout)], place| {
            layouts.iter().rfind(|own| own.0 == place).map(|own| own.1)
        };
        match event {
            Event::Barrier(before, after, transitions) => {
                // Barriers chain: what follows a follower follows the use too.
                let is_covered = |((_, access), followers): &(&Use, Access)| {
                    before.intersects(*access | *followers)
                };
                for (place, from, to) in transitions {
                    let current = layout(&layouts, place).unwrap_or_default();
                    demand!(
                        current == *from,
                        "event {position} moves {place:?} from {from:?}, not {current:?}"
                    );
                    demand!(
                        past.iter()
                            .filter(|(own, _)| own.0 == *place)
                            .all(is_covered),
                        "event {position} moves {place:?} too early"
                    );
                    layouts.push((place, *to));
                }
                past.iter_mut()
                    .filter(|earlier| is_covered(earlier))
                    .for_each(|earlier| earlier.1 |= *after);
            }
            Event::Work(_, uses) => {
                for used @ (place, access) in uses {
                    let racing = past.iter().find(|(earlier, followers)| {
                        conflict(earlier, used) && !followers.contains(*access)
                    });
                    demand!(
                        racing.is_none(),
                        "event {position}: {used:?} races with {racing:?}"
                    );
                    let is_laid_out = matches!(place, Place::Buffer(..))
                        || layout(&layouts, place) == Some(access.layout());
                    demand!(
                        is_laid_out,
                        "event {position}: {used:?} finds another layout"
                    );
                }
                past.extend(uses.iter().map(|used| (used, Access::empty())));
            }
        }
    }
    Ok(())
}

/// What the description of `glMemoryBarrier` asks for, before this use of what a shader wrote.
fn gl_bits((place, access): &Use) -> u32 {
    let is_buffer = matches!(place, Place::Buffer(..));
    match *access {
        Access::INDIRECT => glow::COMMAND_BARRIER_BIT,
        Access::INDEX => glow::ELEMENT_ARRAY_BARRIER_BIT,
        Access::VERTEX => glow::VERTEX_ATTRIB_ARRAY_BARRIER_BIT,
        Access::COMPUTE_UNIFORM | Access::GRAPHICS_UNIFORM => glow::UNIFORM_BARRIER_BIT,
        Access::COMPUTE_SAMPLED | Access::GRAPHICS_SAMPLED => glow::TEXTURE_FETCH_BARRIER_BIT,
        Access::COLOR | Access::DEPTH => glow::FRAMEBUFFER_BARRIER_BIT,
        Access::COPY_READ | Access::COPY_WRITE if is_buffer => {
            glow::BUFFER_UPDATE_BARRIER_BIT | glow::PIXEL_BUFFER_BARRIER_BIT
        }
        Access::COPY_READ | Access::COPY_WRITE => {
            glow::TEXTURE_UPDATE_BARRIER_BIT | glow::FRAMEBUFFER_BARRIER_BIT
        }
        _ if is_buffer => glow::SHADER_STORAGE_BARRIER_BIT,
        _ => glow::SHADER_IMAGE_ACCESS_BARRIER_BIT,
    }
}

/// The OpenGL backend issues the right bits between each write of a shader's and each later use.
fn check_gl_bits(events: &[Event]) -> Verdict {
    let mut barriers = rhi_gl::MemoryBarriers::default();
    // Each write, with the bits issued since.
    let mut writes: Vec<(&Use, u32)> = Vec::new();
    for (position, event) in events.iter().enumerate() {
        match event {
            Event::Barrier(before, after, _) => {
                let bits = barriers.between(*before, *after);
                writes.iter_mut().for_each(|write| write.1 |= bits);
            }
            Event::Work(_, uses) => {
                barriers.note_work();
                for used in uses {
                    let unseen = writes
                        .iter()
                        .find(|(write, bits)| conflict(write, used) && gl_bits(used) & !bits != 0);
                    demand!(
                        unseen.is_none(),
                        "event {position}: OpenGL does not show {unseen:?} to {used:?}"
                    );
                }
                writes.extend(
                    uses.iter()
                        .filter(|used| used.1.intersects(Access::SHADER_WRITES))
                        .map(|used| (used, 0)),
                );
            }
        }
    }
    Ok(())
}

/// Conflicting work runs as `order` lists its steps. A step of a command list may be listed several times.
fn check_order(events: &[Event], order: &[usize]) -> Verdict {
    let mut past: Vec<(&Use, usize)> = Vec::new();
    for (position, event) in events.iter().enumerate() {
        let Event::Work(label, uses) = event else {
            continue;
        };
        let Ok(step) = label.parse::<usize>() else {
            continue;
        };
        let conflicting = past
            .iter()
            .filter(|(earlier, _)| uses.iter().any(|used| conflict(earlier, used)));
        let earliest = conflicting.map(|(_, rank)| *rank).max().unwrap_or(0);
        let rank = (earliest..order.len()).find(|&rank| order[rank] == step);
        let rank = rank.ok_or_else(|| {
            format!(
                "event {position}: step {step} runs after step {}",
                order[earliest]
            )
        })?;
        past.extend(uses.iter().map(|used| (used, rank)));
    }
    Ok(())
}

const SCALE: Scale = Scale(8);

fn record(gpu: &Gpu, steps: &[Step], scheduling: bool) -> Result<Vec<Event>> {
    let (monitor, mut options) = (
        Arc::new(Monitor::default()),
        Options::new().scheduling(scheduling),
    );
    // The record knows nothing of waits, so no memory may be used a second time.
    settings(&mut options).hooks.restrict = Some(|capabilities| capabilities.suballocates = false);
    let machine = Machine::new(
        gpu.around(rhi_null::open(
            settings(&mut options),
            Some(monitor.clone()),
        )),
        SCALE,
    )?;
    machine.run(steps, || {
        machine
            .gpu
            .wait_idle()
            .map(|()| machine.gpu.release_cached_resources())
    })?;
    Ok(monitor.take_events())
}

fn check(gpu: &Gpu, steps: &[Step], scheduling: bool) -> Result<Verdict> {
    let (events, order) = (
        record(gpu, steps, scheduling)?,
        Model::run(steps, SCALE).order,
    );
    Ok(check_barriers(&events)
        .and(check_gl_bits(&events))
        .and(check_order(&events, &order)))
}

fn random_programs_are_sound(gpu: &Gpu) -> Outcome {
    for seed in 0..setting("PROGRAMS", 400) {
        assert_eq!(
            check(gpu, &generate(seed.into(), SCALE), seed % 4 != 0)?,
            Ok(()),
            "seed {seed}"
        );
    }
    Ok(())
}

/// The barrier before the fetch names only the draw, and OpenGL still owes a bit for the store. Random programs hardly
/// ever get there, since any other store or transfer nearby brings that bit.
fn a_store_shows_through_a_later_draw(gpu: &Gpu) -> Outcome {
    let (patch, words) = (
        Patch {
            texture: 0,
            level: 0,
            layer: 0,
            origin: [0, 0],
            size: [2, 2],
        },
        Slice(0, 0..4),
    );
    let (from, vertices) = (
        Patch {
            texture: 1,
            ..patch
        },
        words.clone(),
    );
    let draw = |layer| Op::Draw {
        from,
        vertices: vertices.clone(),
        to: Patch { layer, ..patch },
        clear: None,
        discards: false,
    };
    // A store binds both layers.
    let ops = [
        Op::Store {
            from: words,
            to: patch,
        },
        draw(0),
        draw(1),
        Op::Fetch {
            from: patch,
            to: Slice(1, 0..4),
        },
    ];
    let steps = Vec::from_iter(
        ops.into_iter()
            .map(|op| Step::Record(0, op))
            .chain([Step::End(0)]),
    );
    assert_eq!(check(gpu, &steps, true)?, Ok(()));
    Ok(())
}

fn the_checks_can_fail(gpu: &Gpu) -> Outcome {
    let steps = (0..)
        .map(|seed| generate(seed, SCALE))
        .find(|steps| steps.len() > 80)
        .unwrap();
    let (events, mut order) = (record(gpu, &steps, true)?, Model::run(&steps, SCALE).order);
    let without = |access: Access| {
        let weaken = |event: &Event| match event.clone() {
            Event::Barrier(before, after, transitions) => {
                Event::Barrier(before - access, after, transitions)
            }
            work => work,
        };
        Vec::from_iter(events.iter().map(weaken))
    };
    assert!(check_barriers(&without(!Access::WRITES)).is_err());
    assert!(check_barriers(&without(Access::WRITES)).is_err());
    assert!(check_gl_bits(&without(Access::COMPUTE_WRITE)).is_err());
    order.reverse();
    assert!(check_order(&events, &order).is_err());
    Ok(())
}

fn failures_shrink(_: &Gpu) -> Outcome {
    let gives_data = |steps: &[Step]| {
        Model::run(steps, SCALE)
            .readbacks
            .values()
            .flatten()
            .any(|&byte| byte != 0)
    };
    let small = shrink(generate(1, SCALE), gives_data);
    assert!(gives_data(&small) && small.len() <= 5, "{small:?}");
    assert!(
        small
            .iter()
            .any(|step| matches!(step, Step::Record(_, Op::Read(_) | Op::ReadTexels(_))))
    );
    Ok(())
}
