//! How a device schedules a capture, and how long its passes take.
//!
//! The phases are the core's own. The core merges the hazards before a phase into one barrier, and keeps no reasons. So
//! those are found again here, from what each command reads and writes.

use crate::Progress;
use crate::capture::Capture;
use crate::catalog::Catalog;
use crate::player::{Player, Tickets};
use crate::steps::{Step, grouped_steps};
use crate::uses::{Place, SOURCE, Use, uses};
use rhi_core::capture::format::{Call, Id, Pass, Record, Work};
use rhi_core::{Feature, Frame, Position, Result, Rhi, position_of_last};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

/// A schedule is worked out for this many commands. Passes are timed in all frames.
const MAX_SCHEDULED: usize = 5000;
/// A cause is looked for among this many of a resource's latest uses.
const MAX_HISTORY: usize = 1024;

/// The work of a capture.
#[derive(Default)]
pub struct Outline {
    /// In order.
    pub submissions: Vec<Submission>,
    /// Whether there was too much for the last of them to have their phases.
    pub is_shortened: bool,
}

/// What was submitted at once.
pub struct Submission {
    /// Its frame.
    pub frame: Option<u64>,
    /// In the order in which they run.
    pub phases: Vec<Phase>,
    /// Its passes, in the order recorded, if the device can time them.
    pub times: Vec<Row>,
}

/// Commands that may run side by side.
pub struct Phase {
    /// What they wait for.
    pub barrier: Barrier,
    /// Their names.
    pub commands: Vec<String>,
}

/// The reasons for one barrier.
pub type Barrier = Vec<Cause>;

/// Two uses of a resource that have to be kept in order.
pub struct Cause {
    /// The resource.
    pub resource: String,
    /// The earlier use.
    pub before: String,
    /// The later one.
    pub after: String,
    /// Whether the earlier one is of another submission, which may have finished anyway.
    pub is_from_earlier_work: bool,
}

/// A pass, with the GPU's time for it.
pub struct Row {
    /// Its name.
    pub name: String,
    /// The time.
    pub duration: Duration,
}

/// A use that later ones may have to wait for.
struct Past {
    used: Use,
    command: String,
    submission: usize,
    position: Position,
}

#[derive(Default)]
struct Scheduler {
    history: HashMap<Id, Vec<Past>>,
    phases: BTreeMap<Position, Phase>,
    submission: usize,
    command_count: usize,
}

/// Runs a capture on a device.
pub fn outline(capture: &Capture, rhi: Rhi, progress: Progress<'_>) -> Result<Outline> {
    let mut catalog = Catalog::default();
    let mut player = Player::new(rhi);
    let mut scheduler = Scheduler::default();
    let mut outline = Outline::default();
    for record in capture.records()? {
        let record = record?;
        catalog.follow(&record)?;
        player.follow(&record, &catalog)?;
        if let Record::Work(work) = &record {
            outline.is_shortened = scheduler.command_count > MAX_SCHEDULED;
            let phases = if outline.is_shortened {
                Vec::new()
            } else {
                scheduler.schedule(work, &player, &catalog)?
            };
            let times = time(work, &player, &catalog)?;
            outline.submissions.push(Submission {
                frame: work.frame,
                phases,
                times,
            });
            progress();
        }
    }
    Ok(outline)
}

fn time(work: &Work, player: &Player, catalog: &Catalog) -> Result<Vec<Row>> {
    let mut frame = player.rhi.begin_frame()?;
    let times = player
        .rhi
        .has(Feature::Timestamps)
        .then(|| frame.time_passes())
        .transpose()?;
    let mut names = Vec::new();
    // A command list's own passes cannot be timed, so they are recorded anew.
    for grouped in grouped_steps(&work.calls, catalog, true)? {
        player.record(&mut frame, grouped.step, &mut Tickets::new())?;
        names.extend(
            grouped
                .step
                .pass()
                .map(|_| grouped.place(grouped.step.name(catalog))),
        );
    }
    frame.end()?;
    let times = times.map_or(Ok(Vec::new()), |times| times.wait())?;
    Ok(names
        .into_iter()
        .zip(times)
        .map(|(name, time)| Row {
            name,
            duration: time.duration,
        })
        .collect())
}

impl Scheduler {
    /// Records some work in a frame that never runs.
    fn schedule(&mut self, work: &Work, player: &Player, catalog: &Catalog) -> Result<Vec<Phase>> {
        let mut frame = player.rhi.begin_frame()?;
        // The core divides a frame into segments at each command list, which has a schedule of its own.
        let mut list_count = 0;
        let mut last = Position {
            segment: 0,
            phase: 0,
        };
        for grouped in grouped_steps(&work.calls, catalog, false)? {
            let step = grouped.step;
            let mut add = |name: String, step: Step<'_>| -> Result<()> {
                let position = match record(player, &mut frame, step)? {
                    _ if matches!(step.first, Call::RunList(_)) => {
                        list_count += 1;
                        Position {
                            segment: last.segment + 1,
                            phase: 0,
                        }
                    }
                    Some(own) => Position {
                        segment: own.segment + list_count,
                        ..own
                    },
                    None => return Ok(()),
                };
                last = last.max(position);
                self.add(grouped.place(name), position, uses(step, catalog)?, catalog);
                Ok(())
            };
            if let Some(Pass::Compute { .. } | Pass::RayTracing { .. }) = step.pass() {
                for piece in step.split(catalog) {
                    add(piece.name.clone(), piece.step())?;
                }
            } else {
                add(step.name(catalog), step)?;
            }
        }
        self.submission += 1;
        Ok(std::mem::take(&mut self.phases).into_values().collect())
    }

    fn add(&mut self, command: String, position: Position, uses: Vec<Use>, catalog: &Catalog) {
        self.command_count += 1;
        let phase = self.phases.entry(position).or_insert_with(|| Phase {
            barrier: Vec::new(),
            commands: Vec::new(),
        });
        for used in &uses {
            let history = self.history.get(&used.place.object()).into_iter().flatten();
            let is_earlier =
                |past: &&Past| past.submission < self.submission || past.position < position;
            if let Some(past) = history
                .filter(is_earlier)
                .rfind(|past| conflict(&past.used, used))
            {
                phase.barrier.push(Cause {
                    resource: catalog.name(used.place.object()),
                    before: describe(&past.used, &past.command),
                    after: describe(used, &command),
                    is_from_earlier_work: past.submission < self.submission,
                });
            }
        }
        for used in uses {
            let history = self.history.entry(used.place.object()).or_default();
            if history.len() == MAX_HISTORY {
                history.remove(0);
            }
            history.push(Past {
                used,
                command: command.clone(),
                submission: self.submission,
                position,
            });
        }
        phase.commands.push(command);
    }
}

fn record(player: &Player, frame: &mut Frame, step: Step<'_>) -> Result<Option<Position>> {
    position_of_last(frame, |frame| player.play(frame, step, &mut Tickets::new()))
}

fn conflict(earlier: &Use, later: &Use) -> bool {
    // Two reads of a texture conflict too, if it changes its layout between them.
    let is_copied = |used: &Use| used.role == SOURCE;
    let changes_layout =
        matches!(later.place, Place::Texels { .. }) && is_copied(earlier) != is_copied(later);
    (earlier.writes || later.writes || changes_layout) && earlier.place.overlaps(&later.place)
}

fn describe(used: &Use, command: &str) -> String {
    let verb = if used.writes { "written" } else { "read" };
    format!("{verb} as {} by {command}", used.role)
}
