//! Puts kept draws among the commands of their passes: as one command if the driver has translated them, and otherwise
//! as a copy of theirs.

use super::Scratch;
use crate::backend::{Command, ListId, Payload, Run, ViewportState};
use crate::device::Owned;
use crate::record::{Inherited, KeptDraws, KeptRun, RecordedPass, Segment, Translated};
use crate::types::Rect;
use rhi_shader::{Result, ensure};
use std::sync::Arc;

/// Fewer commands are translated again quicker than a pass is divided for them.
const MIN_TRANSLATED_COMMANDS: usize = 128;

/// A list keeps this many forms, such as one for each cascade of a shadow.
const MAX_TRANSLATED_FORMS: usize = 8;

/// Gives each pass that runs kept draws a new range of commands, which has those too.
pub(super) fn insert_kept_draws(segment: &mut Segment, scratch: &mut Scratch) -> Result<()> {
    let Segment {
        passes,
        commands,
        payload,
        kept_runs,
        resources,
        pipelines,
        ..
    } = segment;
    for pass in passes.iter_mut().filter(|pass| pass.kept_runs.len > 0) {
        let is_plain = is_plain(pass, scratch);
        let start = commands.len();
        let mut next = pass.commands.range().start;
        for run in &kept_runs[pass.kept_runs.range()] {
            commands.extend_from_within(next..run.position);
            next = run.position;
            if is_plain && let Some(list) = translate(run, scratch)? {
                commands.push(Command::RunDraws(list));
                payload.has_kept_draws = true;
                continue;
            }
            append(&run.draws, run.inherited.target_size, commands, payload);
            if !is_plain {
                // Lowering looks these up by their ids.
                pipelines.extend_from_slice(&run.draws.pipelines);
            }
            if pass.shares_buffers {
                resources.sets.extend_from_slice(&run.draws.sets);
            }
        }
        commands.extend_from_within(next..pass.commands.range().end);
        pass.commands = Run::between(start, commands.len());
        pass.part_starts = Run::default();
    }
    Ok(())
}

/// Says whether a pass keeps the rules for [`Command::RunDraws`], and no lowering has to see its commands.
fn is_plain(recorded: &RecordedPass, scratch: &Scratch) -> bool {
    let capabilities = scratch.capabilities();

    let pass = &recorded.pass;
    recorded.queries.is_none()
        && pass.shading_rates.is_none()
        && recorded.leaked_into.is_empty()
        && (capabilities.takes_indirect_draws() || !recorded.has_indirect_draws)
        && !(recorded.shares_buffers && capabilities.tracks_whole_buffers)
        && !(pass.views > 1 && scratch.device.pass_faults.mixes_clipped_views)
}

/// Gives the driver's form of a run, if it makes such forms.
fn translate(run: &KeptRun, scratch: &mut Scratch) -> Result<Option<ListId>> {
    let KeptRun {
        draws, inherited, ..
    } = run;
    if !scratch.capabilities().keeps_draws
        || draws.commands.len() < MIN_TRANSLATED_COMMANDS
        || draws.viewports > 1
    {
        return Ok(None);
    }
    let mut forms = draws.translated.lock();
    let form = match forms.iter().position(|form| form.inherited == *inherited) {
        Some(position) => forms.remove(position),
        None => Arc::new(translate_anew(draws, inherited)?),
    };
    if forms.len() == MAX_TRANSLATED_FORMS {
        forms.remove(0);
    }
    forms.push(form.clone());
    let id = form.native.id;
    scratch.hold(form);
    Ok(Some(id))
}

/// Gives the commands of kept draws that fill an area of the host's pass, or `None` if that is empty.
pub(crate) fn commands_for_host(
    draws: &KeptDraws,
    area: Rect,
) -> Result<Option<(Vec<Command>, Payload)>> {
    let most = draws.device.capabilities.limits.max_texture_size;
    ensure!(
        area == area.clipped([most; 2]) || area.width == 0 || area.height == 0,
        OutOfRange,
        "{area:?} lies in no target"
    );
    if area.width == 0 || area.height == 0 {
        return Ok(None);
    }
    let inherited = Inherited {
        target_size: [area.x as u32 + area.width, area.y as u32 + area.height],
        viewport: ViewportState {
            rect: area,
            min_depth: 0.0,
            max_depth: 1.0,
        },
        state: [
            Command::SetScissor(area),
            Command::SetBlendConstant([0.0; 4]),
            Command::SetStencilReference(0),
        ]
        .map(Some),
    };
    Ok(Some(with_state(draws, &inherited)))
}

/// Gives the commands of kept draws, after those that set what they inherit.
fn with_state(draws: &KeptDraws, inherited: &Inherited) -> (Vec<Command>, Payload) {
    let mut payload = Payload {
        viewports: vec![inherited.viewport],
        ..Payload::default()
    };
    let mut commands = vec![Command::SetViewport(0)];
    commands.extend(inherited.state.into_iter().flatten());
    append(draws, inherited.target_size, &mut commands, &mut payload);
    (commands, payload)
}

fn translate_anew(draws: &KeptDraws, inherited: &Inherited) -> Result<Translated> {
    let (commands, payload) = with_state(draws, inherited);
    // SAFETY: the commands were checked when recorded and set all state, and the draws hold all that they name.
    let id = draws.device.call("create_draws", |driver| unsafe {
        driver.create_draws(&draws.layout, &commands, &payload)
    })?;
    Ok(Translated {
        native: Owned::new(&draws.device, id),
        inherited: inherited.clone(),
    })
}

/// Adds the commands of kept draws to others, and their payload to that of those.
fn append(
    draws: &KeptDraws,
    target_size: [u32; 2],
    commands: &mut Vec<Command>,
    payload: &mut Payload,
) {
    let start = commands.len();
    commands.extend_from_slice(&draws.commands);
    for command in &mut commands[start..] {
        match command {
            Command::SetBindings { offsets: words, .. } | Command::PushConstants(words) => {
                words.start += payload.words.len() as u32
            }
            Command::DeclareBuffers(run) => run.start += payload.declared.len() as u32,
            Command::PushGroup(label) => label.start += payload.text.len() as u32,
            Command::SetViewport(index) => *index += payload.viewports.len() as u32,
            Command::DrawIndirect(index) => *index += payload.indirect.len() as u32,
            Command::SetScissor(rect) => *rect = rect.clipped(target_size),
            _ => {}
        }
    }
    payload.words.extend_from_slice(&draws.payload.words);
    payload.text.push_str(&draws.payload.text);
    payload.declared.extend_from_slice(&draws.payload.declared);
    payload
        .viewports
        .extend_from_slice(&draws.payload.viewports);
    payload.indirect.extend_from_slice(&draws.payload.indirect);
}
