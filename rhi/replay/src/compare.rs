//! Runs a capture on several devices in step, to find the first command after which they differ.
//!
//! Reading everything back after each draw would take too long. So a first run compares after each pass or transfer, and
//! a second runs up to the pass that differed and then compares after each of its commands.

use crate::Progress;
use crate::capture::Capture;
use crate::catalog::Catalog;
use crate::contents::{Agreement, Difference, Meaning, Texels, Tolerance};
use crate::layouts::Layouts;
use crate::player::{Player, Tickets};
use crate::steps::{Step, grouped_steps};
use crate::uses::{Place, Use, uses};
use rhi_core::capture::format::{Record, Work};
use rhi_core::shader::ScalarType;
use rhi_core::{Error, ErrorKind, Frame, Readback, Result, Rhi, Texture, TextureFormat};
use std::cell::RefCell;
use std::collections::BTreeSet;

/// A device to compare.
pub struct Contestant<'a> {
    /// What the findings call it.
    pub name: String,
    /// Opens it anew.
    pub open: Box<dyn Fn() -> Result<Rhi> + 'a>,
}

/// What counts as a difference.
#[derive(Clone, Copy)]
pub struct Criteria<'a> {
    /// How far numbers may be apart.
    pub tolerance: Tolerance,
    /// The resources that may differ, by their labels or their numbers.
    pub ignored: &'a [String],
}

/// A device that cannot run the capture.
pub struct LeftOut {
    /// Its name.
    pub name: String,
    /// Why not.
    pub error: Error,
}

impl LeftOut {
    /// Says whether it failed at something that it offers.
    pub fn is_failure(&self) -> bool {
        use ErrorKind::{LimitExceeded, MissingFeature, Unavailable, Unsupported};
        !matches!(
            self.error.kind(),
            LimitExceeded | MissingFeature(_) | Unavailable | Unsupported
        )
    }
}

/// The first command after which a resource differs.
pub struct Finding {
    /// Its frame.
    pub frame: Option<u64>,
    /// The command, with its labels.
    pub command: String,
    /// The resource, and what the command takes it for.
    pub resource: String,
    /// Where it differs.
    pub difference: Difference,
    /// Whether two runs on one device differ.
    pub is_race: bool,
}

/// What became of a comparison.
pub struct Comparison {
    /// The names of the devices that were compared. The first ran twice.
    pub compared: Vec<String>,
    /// The others.
    pub left_out: Vec<LeftOut>,
    /// The resources that some device could not read, and that were not compared there.
    pub unread: BTreeSet<String>,
    /// `None` if all agree.
    pub finding: Option<Finding>,
}

impl Comparison {
    /// Says whether some device ran it, none failed, and no difference was found.
    pub fn all_agree(&self) -> bool {
        self.finding.is_none()
            && !self.compared.is_empty()
            && !self.left_out.iter().any(LeftOut::is_failure)
    }
}

/// Counts the pieces of work in a capture, and the steps in that piece.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct StepNumber {
    work: usize,
    step: usize,
}

/// Why a run has ended early.
enum Stop {
    Found {
        at: StepNumber,
        finding: Box<Finding>,
        has_commands_to_try: bool,
    },
    /// The contestant at this position has failed.
    Failed(usize, Error),
    /// The capture is at fault.
    Damaged(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Damaged(error)
    }
}

/// Compares every device with the first that can run the capture, and that with itself.
pub fn compare(
    capture: &Capture,
    mut contestants: Vec<Contestant<'_>>,
    criteria: Criteria<'_>,
    progress: Progress<'_>,
) -> Result<Comparison> {
    let mut left_out = Vec::new();
    let unread = RefCell::default();
    let mut suspect: Option<(StepNumber, Box<Finding>)> = None;
    while !contestants.is_empty() {
        let narrow_to = suspect.as_ref().map(|(at, _)| *at);
        match run(
            capture,
            &contestants,
            criteria,
            narrow_to,
            &unread,
            progress,
        ) {
            Err(Stop::Damaged(error)) => return Err(error),
            Err(Stop::Failed(position, error)) => {
                left_out.push(LeftOut {
                    name: contestants.remove(position).name,
                    error,
                });
                suspect = None;
            }
            Err(Stop::Found {
                at,
                mut finding,
                has_commands_to_try,
            }) => {
                finding.is_race |= suspect.is_some_and(|(_, earlier)| earlier.is_race);
                suspect = Some((at, finding));
                if !has_commands_to_try {
                    break;
                }
            }
            Ok(()) => break,
        }
    }
    Ok(Comparison {
        compared: contestants
            .into_iter()
            .map(|contestant| contestant.name)
            .collect(),
        left_out,
        unread: unread.into_inner(),
        finding: suspect.map(|(_, finding)| *finding),
    })
}

struct Runner {
    name: String,
    /// The position of its contestant.
    position: usize,
    player: Player,
}

/// The second runner is the first one's twin.
struct Run<'a> {
    unread: &'a RefCell<BTreeSet<String>>,
    runners: Vec<Runner>,
    catalog: Catalog,
    layouts: RefCell<Layouts>,
    criteria: Criteria<'a>,
}

fn run(
    capture: &Capture,
    contestants: &[Contestant<'_>],
    criteria: Criteria<'_>,
    narrow_to: Option<StepNumber>,
    unread: &RefCell<BTreeSet<String>>,
    progress: Progress<'_>,
) -> Result<(), Stop> {
    let mut run = Run {
        unread,
        runners: Vec::new(),
        catalog: Catalog::default(),
        layouts: RefCell::default(),
        criteria,
    };
    for position in [0].into_iter().chain(0..contestants.len()) {
        let Contestant { name, open } = &contestants[position];
        let rhi = open().map_err(|error| Stop::Failed(position, error))?;
        let name = if run.runners.len() == 1 {
            format!("{name}, again")
        } else {
            name.clone()
        };
        run.runners.push(Runner {
            name,
            position,
            player: Player::new(rhi),
        });
    }
    let mut work_count = 0;
    for record in capture.records()? {
        let record = record?;
        run.catalog.follow(&record)?;
        run.layouts.get_mut().follow(&record);
        for runner in &mut run.runners {
            runner
                .player
                .follow(&record, &run.catalog)
                .map_err(|error| Stop::Failed(runner.position, error))?;
        }
        let Record::Work(work) = &record else {
            continue;
        };
        match narrow_to {
            None => run.compare_steps(work, work_count)?,
            Some(at) if at.work == work_count => return run.compare_commands(work, at),
            Some(_) => _ = run.on_all(|player| player.play_all(&work.calls))?,
        }
        work_count += 1;
        progress();
    }
    Ok(())
}

/// Something that a step writes, as far as it can be read back.
struct Probe {
    used: Use,
    is_stencil: bool,
}

impl Run<'_> {
    fn on_all<T>(&self, work: impl Fn(&Player) -> Result<T>) -> Result<Vec<T>, Stop> {
        let run = |runner: &Runner| {
            work(&runner.player).map_err(|error| Stop::Failed(runner.position, error))
        };
        self.runners.iter().map(run).collect()
    }

    fn is_ignored(&self, used: &Use) -> bool {
        let is_named = |text: &String| self.catalog.is_called(used.place.object(), text);
        self.criteria.ignored.iter().any(is_named)
    }

    fn compare_steps(&self, work: &Work, work_number: usize) -> Result<(), Stop> {
        for (number, grouped) in grouped_steps(&work.calls, &self.catalog, true)?
            .iter()
            .enumerate()
        {
            let step = grouped.step;
            if let Some(mut finding) = self.compare_after(step, work)? {
                let only_piece = step
                    .split(&self.catalog)
                    .next()
                    .filter(|_| step.command_count() == 1);
                finding.command = grouped
                    .place(only_piece.map_or_else(|| step.name(&self.catalog), |piece| piece.name));
                let at = StepNumber {
                    work: work_number,
                    step: number,
                };
                return Err(Stop::Found {
                    at,
                    finding,
                    has_commands_to_try: step.command_count() > 1,
                });
            }
        }
        Ok(())
    }

    fn compare_commands(&self, work: &Work, at: StepNumber) -> Result<(), Stop> {
        let steps = grouped_steps(&work.calls, &self.catalog, true)?;
        self.on_all(|player| {
            let mut frame = player.rhi.begin_frame()?;
            for earlier in &steps[..at.step] {
                player.record(&mut frame, earlier.step, &mut Tickets::new())?;
            }
            frame.submit()
        })?;
        let grouped = &steps[at.step];
        for piece in grouped.step.split(&self.catalog) {
            if let Some(mut finding) = self.compare_after(piece.step(), work)? {
                finding.command = grouped.place(piece.name);
                return Err(Stop::Found {
                    at,
                    finding,
                    has_commands_to_try: false,
                });
            }
        }
        Ok(())
    }

    /// Runs a step everywhere, and compares all that it writes. The finding has yet to name the command.
    fn compare_after(&self, step: Step<'_>, work: &Work) -> Result<Option<Box<Finding>>, Stop> {
        self.layouts.borrow_mut().note(step, &self.catalog)?;
        let mut probes = Vec::new();
        for used in uses(step, &self.catalog)?
            .into_iter()
            .filter(|used| used.writes && !self.is_ignored(used))
        {
            let has_stencil = self
                .catalog
                .texture(used.place.object())
                .is_ok_and(|texture| texture.format.0.has_stencil());
            probes.push(Probe {
                used: used.clone(),
                is_stencil: false,
            });
            probes.extend(has_stencil.then_some(Probe {
                used,
                is_stencil: true,
            }));
        }
        let tickets = self.on_all(|player| {
            let mut frame = player.rhi.begin_frame()?;
            player.record(&mut frame, step, &mut Tickets::new())?;
            let tickets = Vec::from_iter(probes.iter().map(|probe| probe.read(player, &mut frame)));
            frame.submit()?;
            Ok(tickets)
        })?;
        for (number, probe) in probes.iter().enumerate() {
            let mut results = Vec::new();
            for (runner, tickets) in self.runners.iter().zip(&tickets) {
                if let Some(ticket) = &tickets[number] {
                    results.push((
                        runner,
                        ticket
                            .wait()
                            .map_err(|error| Stop::Failed(runner.position, error))?,
                    ));
                }
            }
            if results.len() < self.runners.len() {
                let name = self.catalog.name(probe.used.place.object());
                self.unread.borrow_mut().insert(name);
            }
            if let Some(finding) = self.judge(probe, &results, work)? {
                return Ok(Some(Box::new(finding)));
            }
        }
        Ok(None)
    }

    fn judge(
        &self,
        probe: &Probe,
        results: &[(&Runner, Vec<u8>)],
        work: &Work,
    ) -> Result<Option<Finding>> {
        let Some(((first, reference), others)) = results.split_first() else {
            return Ok(None);
        };
        let meaning = probe.meaning(&first.player, &self.layouts.borrow())?;
        for (runner, bytes) in others {
            if let Agreement::DiffersAt(byte) =
                meaning.compare(reference, bytes, self.criteria.tolerance)
            {
                let named = Vec::from_iter(
                    results
                        .iter()
                        .map(|(runner, bytes)| (runner.name.as_str(), &bytes[..])),
                );
                let stencil = if probe.is_stencil {
                    "the stencil of "
                } else {
                    ""
                };
                return Ok(Some(Finding {
                    frame: work.frame,
                    command: String::new(),
                    resource: format!(
                        "{stencil}{}, which is {}",
                        self.catalog.name(probe.used.place.object()),
                        probe.used.role
                    ),
                    difference: meaning.difference(byte, &named, self.criteria.tolerance),
                    is_race: runner.position == first.position,
                }));
            }
        }
        Ok(None)
    }
}

impl Probe {
    /// Gives `None` for what the device cannot read back, such as a multisampled texture.
    fn read(&self, player: &Player, frame: &mut Frame) -> Option<Readback<u8>> {
        match self.used.place.clone() {
            Place::Bytes { buffer, bytes } => {
                frame.read_back_buffer(player.get(buffer).ok()?, bytes).ok()
            }
            Place::Texels {
                texture,
                level,
                layers,
            } => {
                let region = player
                    .get::<Texture>(texture)
                    .ok()?
                    .region()
                    .level(level)
                    .layers(layers);
                frame
                    .read_back_texture(if self.is_stencil {
                        region.stencil()
                    } else {
                        region
                    })
                    .ok()
            }
            Place::Whole(_) => None,
        }
    }

    fn meaning(&self, player: &Player, layouts: &Layouts) -> Result<Meaning> {
        let (texture, level, layers) = match self.used.place.clone() {
            Place::Texels {
                texture,
                level,
                layers,
            } => (texture, level, layers),
            Place::Bytes { buffer, bytes } => {
                return Ok(layouts.meaning(buffer, bytes, ScalarType::Uint(8)));
            }
            Place::Whole(object) => return Ok(layouts.meaning(object, 0..0, ScalarType::Uint(8))),
        };
        let texture: &Texture = player.get(texture)?;
        let [width, height, _] = texture.level_size(level);
        let format = if self.is_stencil {
            TextureFormat::R8Uint
        } else {
            texture.format()
        };
        Ok(Meaning::Texels(Texels {
            format,
            level,
            origin: [0, 0, layers.start],
            size: [width, height],
        }))
    }
}
