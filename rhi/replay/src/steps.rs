//! Divides calls into *steps*, each of which can be recorded by itself: a whole pass, or one other call.

use crate::catalog::Catalog;
use rhi_core::Result;
use rhi_core::capture::format::{Call, Command, Pass, ReadbackSource, Setting, Target, Transfer};

#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub first: &'a Call,
    /// The settings and commands of a pass.
    pub inner: &'a [Call],
}

pub(crate) fn steps(calls: &[Call]) -> impl Iterator<Item = Step<'_>> {
    let runs = calls.chunk_by(|_, next| matches!(next, Call::Set(_) | Call::Run(_)));
    runs.map(|run| Step {
        first: &run[0],
        inner: &run[1..],
    })
}

/// A step, with the labels of the debug groups around it.
pub(crate) struct GroupedStep<'a> {
    pub step: Step<'a>,
    pub groups: Vec<&'a str>,
}

/// Gives the steps that do any work. If `opens_lists`, those of command lists stand in the place of the lists.
pub(crate) fn grouped_steps<'a>(
    calls: &'a [Call],
    catalog: &'a Catalog,
    opens_lists: bool,
) -> Result<Vec<GroupedStep<'a>>> {
    let mut found = Vec::new();
    let mut groups = Vec::new();
    // Each list has the number of groups that were open outside it.
    let mut open = vec![(steps(calls), 0)];
    while let Some((innermost, outer_groups)) = open.last_mut() {
        let Some(step) = innermost.next() else {
            groups.truncate(*outer_groups);
            open.pop();
            continue;
        };
        match step.first {
            Call::PushGroup(label) => groups.push(label.as_str()),
            Call::PopGroup => groups.truncate(groups.len().saturating_sub(1).max(*outer_groups)),
            Call::RunList(list) if opens_lists => {
                open.push((steps(catalog.calls(*list)?), groups.len()))
            }
            _ => found.push(GroupedStep {
                step,
                groups: groups.clone(),
            }),
        }
    }
    Ok(found)
}

impl GroupedStep<'_> {
    /// Adds the groups to the name of the step, or of part of it.
    pub fn place(&self, name: String) -> String {
        if self.groups.is_empty() {
            name
        } else {
            format!("{name}, in {:?}", self.groups.join(" / "))
        }
    }
}

impl<'a> Step<'a> {
    pub fn pass(self) -> Option<&'a Pass> {
        match self.first {
            Call::BeginPass(pass) => Some(pass),
            _ => None,
        }
    }

    pub fn command_count(self) -> usize {
        self.inner
            .iter()
            .filter(|call| matches!(call, Call::Run(_)))
            .count()
    }

    pub fn name(self, catalog: &Catalog) -> String {
        let labeled = |kind: &str, label: &str| {
            if label.is_empty() {
                format!("a {kind} pass")
            } else {
                format!("{kind} pass {label:?}")
            }
        };
        match self.first {
            Call::BeginPass(pass) => match &**pass {
                Pass::Compute { label } => labeled("compute", label),
                Pass::RayTracing { label } => labeled("ray-tracing", label),
                Pass::Render(target) => labeled("render", &target.label),
            },
            Call::Transfer(transfer) => transfer_name(transfer, catalog),
            Call::RunList(list) => catalog.name(*list),
            Call::ReadBack(readback) => match readback.source {
                ReadbackSource::Buffer { slice, .. } => {
                    format!("a readback of {}", catalog.name(slice.buffer))
                }
                ReadbackSource::Texture(region) => {
                    format!("a readback of {}", catalog.name(region.texture))
                }
            },
            Call::Present(_) => "showing a window's image".into(),
            Call::PushGroup(_) | Call::PopGroup | Call::Set(_) | Call::Run(_) => "a call".into(),
        }
    }

    /// Gives each command of a pass as a pass of its own. One after another, those do what the whole does.
    pub fn split(self, catalog: &'a Catalog) -> impl Iterator<Item = Piece> + 'a {
        let count = self.command_count();
        let mut settings: Vec<&Setting> = Vec::new();
        let mut position = 0;
        self.inner.iter().filter_map(move |call| {
            if let Call::Set(setting) = call {
                settings.retain(|earlier| !replaces(setting, earlier));
                settings.extend(lasts(setting).then_some(setting));
            }
            let Call::Run(command) = call else {
                return None;
            };
            let mut pass = self.pass()?.clone();
            if let Pass::Render(target) = &mut pass {
                continue_target(target, position > 0, position + 1 < count);
            }
            let mut name = format!(
                "{} {position} of {}",
                command_name(command),
                self.name(catalog)
            );
            position += 1;

            let mut calls = vec![Call::BeginPass(Box::new(pass))];
            for &setting in &settings {
                calls.push(Call::Set(setting.clone()));
                match setting {
                    Setting::Pipeline(id) if !matches!(command, Command::DrawList(_)) => {
                        name += &format!(", with {}", catalog.name(*id))
                    }
                    // It may have been set for an earlier pipeline, and is a mistake if set just for this one.
                    Setting::Uniform { .. } | Setting::UniformBlock { .. } => {
                        calls.push(Call::Set(Setting::Failure))
                    }
                    _ => {}
                }
            }
            calls.push(call.clone());
            Some(Piece { name, calls })
        })
    }
}

/// One command of a pass.
pub(crate) struct Piece {
    pub name: String,
    calls: Vec<Call>,
}

impl Piece {
    pub fn step(&self) -> Step<'_> {
        Step {
            first: &self.calls[0],
            inner: &self.calls[1..],
        }
    }
}

fn continue_target(target: &mut Target, has_begun: bool, goes_on: bool) {
    for attachment in target.colors.iter_mut().chain(&mut target.depth_stencil) {
        attachment.discards &= !goes_on;
        if has_begun {
            attachment.clear = None;
            attachment.clear_stencil = None;
        }
    }
}

/// Says whether later commands depend on a setting.
fn lasts(setting: &Setting) -> bool {
    use Setting::{BeginQuery, EndQuery, Failure, PopGroup, PushGroup};
    !matches!(
        setting,
        PushGroup(_) | PopGroup | BeginQuery { .. } | EndQuery | Failure
    )
}

fn replaces(later: &Setting, earlier: &Setting) -> bool {
    use Setting::{
        Bindings, IndexBuffer, IndexData, Scissor, Uniform, UniformBlock, VertexBuffer, VertexData,
        Viewport,
    };
    match (later, earlier) {
        (Bindings { set: own, .. }, Bindings { set: other, .. })
        | (
            VertexBuffer { slot: own, .. } | VertexData { slot: own, .. },
            VertexBuffer { slot: other, .. } | VertexData { slot: other, .. },
        )
        | (Viewport { index: own, .. }, Viewport { index: other, .. })
        | (Scissor { index: own, .. }, Scissor { index: other, .. }) => own == other,
        (Uniform { name: own, .. }, Uniform { name: other, .. })
        | (UniformBlock { name: own, .. }, UniformBlock { name: other, .. }) => own == other,
        (IndexBuffer { .. } | IndexData { .. }, IndexBuffer { .. } | IndexData { .. }) => true,
        _ => std::mem::discriminant(later) == std::mem::discriminant(earlier),
    }
}

fn command_name(command: &Command) -> &'static str {
    match command {
        Command::Dispatch(_) | Command::DispatchIndirect(_) => "dispatch",
        Command::TraceRays(_) => "trace",
        Command::DrawList(_) => "the draw list at draw",
        _ => "draw",
    }
}

fn transfer_name(transfer: &Transfer, catalog: &Catalog) -> String {
    let (words, id) = match *transfer {
        Transfer::UploadBuffer { buffer, .. } => ("an upload to", buffer),
        Transfer::UploadTexture { region, .. } | Transfer::UploadVideo { region, .. } => {
            ("an upload to", region.texture)
        }
        Transfer::CopyBuffer { to, .. } | Transfer::CopyTextureToBuffer { to, .. } => {
            ("a copy to", to.buffer)
        }
        Transfer::CopyBufferToTexture { to, .. } | Transfer::CopyTexture { to, .. } => {
            ("a copy to", to.texture)
        }
        Transfer::FillBuffer { slice, .. } => ("a fill of", slice.buffer),
        Transfer::Blit { to, .. } => ("a blit to", to.texture),
        Transfer::ClearTexture { region, .. } => ("a clear of", region.texture),
        Transfer::GenerateMips(texture) => ("generating the mip levels of", texture),
        Transfer::UpdateTable { table, .. } | Transfer::ClearTable { table, .. } => {
            ("an update of", table)
        }
        Transfer::BuildBlas(id)
        | Transfer::UpdateBlas(id)
        | Transfer::BuildTlas { tlas: id, .. } => ("a build of", id),
    };
    format!("{words} {}", catalog.name(id))
}
