//! Shows that each check can fail, by spoiling sound records or by holding them to another driver's rules.

use super::devices::{Completion, Device, GL, VULKAN, WGPU};
use super::order::check_order;
use super::rig::Rig;
use super::{Rule, SCALE, check_events, read_part_of_depth};
use crate::harness::*;
use crate::random::generator::{Repertoire, generate};
use crate::random::model::Model;
use crate::random::program::{Op, Slice, Step};
use rhi_core::backend::{Access, CopyRules, Layout, Sharing};
use rhi_null::{Event, LayoutChange, Place, Work, WorkKind};

const PROGRAMS: u64 = 8;

/// The sound records of some programs on one device.
struct Records {
    device: Device,
    records: Vec<Vec<Event>>,
}

impl Records {
    fn new(gpu: &Gpu, device: Device, programs: &[Vec<Step>]) -> Result<Self> {
        let rig = Rig::new(gpu, device, true)?;
        let mut records = Vec::new();
        for (seed, steps) in (0..).zip(programs) {
            let events = rig.record(steps, seed)?;
            assert_eq!(check_events(&events, &device), []);
            records.push(events);
        }
        Ok(Self { device, records })
    }

    /// Asserts that one of the records breaks a rule once it has been doctored.
    #[track_caller]
    fn assert_breaks(&self, rule: Rule, doctor: impl Fn(&mut Vec<Event>)) {
        let is_caught = self.records.iter().any(|events| {
            let mut events = events.clone();
            doctor(&mut events);
            breaks(&events, &self.device, rule)
        });
        assert!(is_caught, "no record breaks {rule:?}");
    }

    /// Asserts that one of the records breaks a rule of a stricter device.
    #[track_caller]
    fn assert_too_lax(&self, rule: Rule, tighten: impl Fn(&mut Device)) {
        let mut device = self.device;
        tighten(&mut device);
        let is_caught = self
            .records
            .iter()
            .any(|events| breaks(events, &device, rule));
        assert!(is_caught, "no record breaks {rule:?}");
    }
}

fn breaks(events: &[Event], device: &Device, rule: Rule) -> bool {
    let violations = check_events(events, device);
    violations.iter().any(|violation| violation.rule == rule)
}

/// Takes some accesses out of the first and the second half of every barrier.
fn weaken(events: &mut [Event], earlier: Access, later: Access) {
    for event in events {
        if let Event::Barrier { before, after, .. } = event {
            before.remove(earlier);
            after.remove(later);
        }
    }
}

fn edit_transitions(events: &mut [Event], edit: impl Fn(&mut Vec<LayoutChange>)) {
    for event in events {
        if let Event::Barrier { transitions, .. } = event {
            edit(transitions);
        }
    }
}

fn start_transitions_from(events: &mut [Event], layout: Layout) {
    edit_transitions(events, |changes| {
        for change in changes {
            change.from = layout;
        }
    });
}

fn edit_work(events: &mut [Event], edit: impl Fn(&mut Work)) {
    for event in events {
        if let Event::Work(work) = event {
            edit(work);
        }
    }
}

fn hide_completions(events: &mut Vec<Event>) {
    events.retain(|event| !matches!(event, Event::Completed { .. }));
}

/// The second readback gets the memory of the first, whose frame has finished but has no barrier after it.
fn read_twice() -> [Step; 5] {
    let words = Slice::new(0, 0..16);
    let read = Step::Record(0, Op::Read(words));
    [
        read.clone(),
        Step::End(0),
        Step::Collect,
        read,
        Step::End(0),
    ]
}

pub fn the_checks_can_fail(gpu: &Gpu) -> Outcome {
    let mut programs =
        Vec::from_iter((0..PROGRAMS).map(|seed| generate(seed, SCALE, Repertoire::Full)));
    programs.push(read_part_of_depth().into());
    programs.push(read_twice().into());
    let vulkan = Records::new(gpu, VULKAN, &programs)?;
    let gl = Records::new(gpu, GL, &programs)?;
    let wgpu = Records::new(gpu, WGPU, &programs)?;

    barriers_are_needed(&vulkan);
    barriers_are_needed(&gl);
    gl.assert_breaks(Rule::GlBits, |events| {
        weaken(events, Access::COMPUTE_WRITE, Access::empty())
    });
    layouts_are_followed(&vulkan);
    for records in [&vulkan, &gl, &wgpu] {
        the_cpu_has_to_wait(records);
    }
    completion_counts_only_where_it_may(&vulkan, &gl);
    the_contract_is_checked(&vulkan, &wgpu);

    let mut order = Model::run(&programs[0], SCALE).order;
    assert_eq!(check_order(&vulkan.records[0], &order), None);
    order.reverse();
    assert!(check_order(&vulkan.records[0], &order).is_some());
    Ok(())
}

fn barriers_are_needed(records: &Records) {
    let none = Access::empty();
    for earlier in [Access::WRITES, !Access::WRITES] {
        records.assert_breaks(Rule::Race, |events| weaken(events, earlier, none));
    }
    for later in [
        Access::COMPUTE_READ,
        Access::VERTEX,
        Access::INDIRECT,
        Access::DEPTH_READ,
    ] {
        records.assert_breaks(Rule::Race, |events| weaken(events, none, later));
    }
    // Copies to separate rectangles have no barrier between them.
    records.assert_breaks(Rule::Race, |events| {
        edit_work(events, |work| {
            for used in &mut work.uses {
                if let Place::Texture(texels) = &mut used.place {
                    *texels = texels.subresource.whole();
                }
            }
        });
    });
}

fn layouts_are_followed(records: &Records) {
    records.assert_breaks(Rule::EarlyTransition, |events| {
        weaken(events, Access::COPY_WRITE, Access::empty())
    });
    records.assert_breaks(Rule::WrongLayout, |events| {
        edit_transitions(events, Vec::clear)
    });
    records.assert_breaks(Rule::WrongLayout, |events| {
        start_transitions_from(events, Layout::General)
    });
    records.assert_breaks(Rule::LostContents, |events| {
        start_transitions_from(events, Layout::Undefined)
    });
}

fn the_cpu_has_to_wait(records: &Records) {
    for rule in [
        Rule::EarlyCpuWrite,
        Rule::EarlyCpuRead,
        Rule::EarlyDestruction,
    ] {
        records.assert_breaks(rule, hide_completions);
    }
    records.assert_breaks(Rule::NoBarrierToCpu, |events| {
        weaken(events, Access::empty(), Access::CPU_READ)
    });
}

fn completion_counts_only_where_it_may(vulkan: &Records, gl: &Records) {
    vulkan.assert_breaks(Rule::Race, hide_completions);
    vulkan.assert_too_lax(Rule::Race, |device| {
        device.completion = Completion::FreesBytes
    });
    // Only recycled memory makes a difference between these two.
    gl.assert_too_lax(Rule::Race, |device| {
        device.completion = Completion::IsNothing
    });
}

fn the_contract_is_checked(vulkan: &Records, wgpu: &Records) {
    let restrictions: [fn(&mut CopyRules); 6] = [
        |rules| rules.whole_words = true,
        |rules| rules.within_buffer = false,
        |rules| rules.fills_any_value = false,
        |rules| rules.whole_depth_layers = true,
        |rules| rules.stride_alignment = 256,
        |rules| rules.rows_offset_alignment = 512,
    ];
    for restrict in restrictions {
        vulkan.assert_too_lax(Rule::CopyRules, |device| restrict(&mut device.copy_rules));
    }
    wgpu.assert_too_lax(Rule::CopyRules, |device| {
        device.copy_rules.fills_zeros = false
    });

    vulkan.assert_too_lax(Rule::WholeBuffers, |device| {
        device.tracks_whole_buffers = true
    });
    wgpu.assert_breaks(Rule::WholeBuffers, |events| {
        edit_work(events, |work| {
            for used in &mut work.uses {
                used.sharing = Sharing::None;
            }
        });
    });
    vulkan.assert_breaks(Rule::Overlap, |events| {
        edit_work(events, |work| {
            if let WorkKind::Dispatch { is_aliased } = &mut work.kind {
                *is_aliased = false;
            }
        });
    });
}
