//! Checks each piece of work by itself, against what the core promises a driver.

use super::devices::Device;
use super::hazards::{overlap, without_own_results};
use super::{Rule, Violation};
use rhi_core::backend::{Access, Aspect, CopyRules, Sharing, Span, TextureBox, Transfer};
use rhi_null::{Event, Place, Use, Work, WorkKind};

pub fn check_contract(events: &[Event], device: &Device) -> Vec<Violation> {
    let mut violations = Vec::new();
    for (position, event) in events.iter().enumerate() {
        let Event::Work(work) = event else {
            continue;
        };
        let mut report = |rule| {
            violations.push(Violation {
                rule,
                event: position,
                details: format!("{work:?}"),
            });
        };
        if races_with_itself(work) {
            report(Rule::Overlap);
        }
        if let WorkKind::Transfer(transfer) = work.kind {
            if !keeps_copy_rules(transfer, &work.uses, &device.copy_rules) {
                report(Rule::CopyRules);
            }
        } else if device.tracks_whole_buffers && shares_a_written_buffer(&work.uses) {
            report(Rule::WholeBuffers);
        }
    }
    violations
}

fn races_with_itself(work: &Work) -> bool {
    // Only storage may overlap what is written, and in a dispatch only if the shader expects that.
    let may_overlap = match work.kind {
        WorkKind::Dispatch { is_aliased: true } => Access::COMPUTE_READ | Access::COMPUTE_WRITE,
        WorkKind::Pass => Access::GRAPHICS_WRITE,
        _ => Access::empty(),
    };
    let uses = without_own_results(&work.uses);
    for (index, first) in uses.iter().enumerate() {
        for second in &uses[..index] {
            let both = first.access | second.access;
            if both.writes() && !may_overlap.contains(both) && overlap(&first.place, &second.place)
            {
                return true;
            }
        }
    }
    false
}

/// Says whether a buffer is bound as writable storage, and also in some other way.
fn shares_a_written_buffer(uses: &[Use]) -> bool {
    let is_writable = |used: &Use| used.access.writes() || used.sharing != Sharing::None;
    for written in uses.iter().filter(|used| is_writable(used)) {
        let Place::Buffer(bytes) = &written.place else {
            continue;
        };
        let is_other_use = |used: &Use| used.place.resource() == bytes.buffer && !is_writable(used);
        if uses.iter().any(is_other_use) {
            return true;
        }
    }
    false
}

fn keeps_copy_rules(transfer: Transfer, uses: &[Use], rules: &CopyRules) -> bool {
    let are_words = |values: &[u64]| values.iter().all(|value| value.is_multiple_of(4));
    match transfer {
        Transfer::Copy { from, to, size } => {
            let is_aligned = !rules.whole_words || are_words(&[from.offset, to.offset, size]);
            size > 0 && is_aligned && (rules.within_buffer || from.buffer != to.buffer)
        }
        Transfer::Fill { to, size, value } => {
            let takes_value = rules.fills_any_value || (value == 0 && rules.fills_zeros);
            size > 0 && takes_value && are_words(&[to.offset, size])
        }
        Transfer::MoveBytes { words, .. } => rules.whole_words && words > 0,
        Transfer::Write { from, stride, to } => takes_rows(from, stride, to, rules),
        Transfer::Read { from, to, stride } => {
            let needs_whole_layers = rules.whole_depth_layers && from.aspect != Aspect::Color;
            let cuts_layer = needs_whole_layers && uses.iter().any(is_part_of_layer);
            takes_rows(to, stride, from, rules) && !cuts_layer
        }
        Transfer::CopyTexture { from, to } => !from.is_empty() && from.size == to.size,
        Transfer::Downsample { level, .. } => level > 0,
    }
}

fn takes_rows(start: Span, stride: u32, texels: TextureBox, rules: &CopyRules) -> bool {
    let is_aligned = stride.is_multiple_of(rules.stride_alignment)
        && start
            .offset
            .is_multiple_of(rules.rows_offset_alignment.into());
    !texels.is_empty() && (texels.rows() == 1 || is_aligned)
}

fn is_part_of_layer(used: &Use) -> bool {
    matches!(used.place, Place::Texture(texels) if texels != texels.subresource.whole())
}
