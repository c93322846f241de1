//! Runs a capture as its program did, and compares the results with those that the program got.

use crate::Progress;
use crate::capture::{Capture, frame_name};
use crate::catalog::Catalog;
use crate::contents::{Agreement, Difference, Meaning, Numbers, Picture, Texels, Tolerance};
use crate::layouts::Layouts;
use crate::player::{Player, Ticket, Tickets};
use crate::steps::{Step, steps};

use rhi_core::capture::format::{Call, Definition, Id, ReadbackSource, Record, Region, Work};
use rhi_core::shader::ScalarType;
use rhi_core::{Readback, Result, Rhi, Texture, TextureFormat};
use std::collections::HashMap;

/// Mismatches after these are only counted.
const MAX_MISMATCHES: usize = 10;

/// What became of a replay.
#[derive(Default)]
pub struct Replay {
    /// The number of results that have the captured bytes.
    pub identical: u64,
    /// The number that differ within the tolerance.
    pub close: u64,
    /// The number that differ by more.
    pub different: u64,
    /// The first few of those.
    pub mismatches: Vec<Mismatch>,
    /// What could not be replayed, in sentences.
    pub gaps: Vec<String>,
    /// The last picture that was read back, and the last that a window showed.
    pub pictures: Vec<Shown>,
}

/// A result that differs from the captured one.
pub struct Mismatch {
    /// Its frame.
    pub frame: Option<u64>,
    /// What was asked for.
    pub subject: String,
    /// Where it differs.
    pub difference: Difference,
}

/// A picture of the replay.
pub struct Shown {
    /// What it is.
    pub title: String,
    /// The picture.
    pub picture: Picture,
    /// Where it differs from the captured one, if there is that.
    pub differences: Option<Picture>,
}

/// A result that the capture has further on.
struct Expected {
    ticket: Ticket,
    frame: Option<u64>,
    subject: String,
    meaning: Meaning,
}

/// Texels of which it is not yet known whether they are the last.
struct Kept<T> {
    title: String,
    texels: Texels,
    bytes: T,
}

struct Replayer<'a> {
    capture: &'a Capture,
    tolerance: Tolerance,
    catalog: Catalog,
    player: Player,
    expected: HashMap<Id, Expected>,
    layouts: Layouts,
    last_read: Option<Kept<[Vec<u8>; 2]>>,
    last_shown: Option<Kept<Readback<u8>>>,
    outcome: Replay,
}

/// Runs a capture on a device.
pub fn replay(
    capture: &Capture,
    rhi: Rhi,
    tolerance: Tolerance,
    progress: Progress<'_>,
) -> Result<Replay> {
    let mut replayer = Replayer {
        capture,
        tolerance,
        catalog: Catalog::default(),
        player: Player::new(rhi),
        expected: HashMap::new(),
        layouts: Layouts::default(),
        last_read: None,
        last_shown: None,
        outcome: Replay {
            gaps: capture.gaps.clone(),
            ..Replay::default()
        },
    };
    for record in capture.records()? {
        let record = record?;
        replayer.follow(&record)?;
        if let Record::Work(work) = &record {
            replayer
                .play(work)
                .map_err(|error| error.about(frame_name(work.frame)))?;
            progress();
        }
    }
    replayer.finish()
}

impl Replayer<'_> {
    fn follow(&mut self, record: &Record) -> Result<()> {
        self.catalog.follow(record)?;
        self.layouts.follow(record);
        self.player.follow(record, &self.catalog)?;
        match record {
            Record::Define { id, definition } => {
                if matches!(&**definition, Definition::Pipeline(pipeline) if pipeline.uses_addresses)
                {
                    let name = self.catalog.name(*id);
                    self.outcome.gaps.push(format!(
                        "The commands of {name} are left out, since it follows buffer addresses."
                    ));
                }
            }

            Record::Result { ticket, bytes } => self.judge(*ticket, bytes)?,
            _ => {}
        }
        Ok(())
    }

    fn play(&mut self, work: &Work) -> Result<()> {
        let mut frame = self.player.rhi.begin_frame()?;
        for step in steps(&work.calls) {
            let mut tickets = Tickets::new();
            self.player
                .play(&mut frame, step, &mut tickets)
                .map_err(|error| error.about(step.name(&self.catalog)))?;
            self.layouts.note(step, &self.catalog)?;
            for (id, ticket) in tickets {
                if self.capture.answered.contains(&id) {
                    let expected = self.expect(ticket, step, work.frame)?;
                    self.expected.insert(id, expected);
                }
            }
            if let Call::Present(id) = *step.first {
                let texture: &Texture = self.player.get(id)?;
                self.last_shown = Some(Kept {
                    title: format!("The window in {}", frame_name(work.frame)),
                    texels: Texels {
                        format: texture.format(),
                        level: 0,
                        origin: [0; 3],
                        size: [texture.width(), texture.height()],
                    },
                    bytes: frame.read_back_texture(texture)?,
                });
            }
        }
        frame.submit().map(drop)
    }

    fn expect(&self, ticket: Ticket, step: Step<'_>, frame: Option<u64>) -> Result<Expected> {
        let mut subject = step.name(&self.catalog);
        let meaning = match step.first {
            Call::ReadBack(readback) => match &readback.source {
                ReadbackSource::Buffer { slice, element } => self.layouts.meaning(
                    slice.buffer,
                    slice.start..slice.end,
                    Numbers::type_named(element),
                ),
                ReadbackSource::Texture(region) => Meaning::Texels(self.texels(*region)?),
            },
            _ => {
                subject = format!("an occlusion query in {subject}");
                Meaning::Numbers(Numbers {
                    start: 0,
                    blocks: Vec::new(),
                    otherwise: ScalarType::Uint(64),
                })
            }
        };
        Ok(Expected {
            ticket,
            frame,
            subject,
            meaning,
        })
    }

    fn texels(&self, region: Region) -> Result<Texels> {
        let texture: &Texture = self.player.get(region.texture)?;
        let [full_width, full_height, _] = texture.level_size(region.level);
        let [x, y, width, height] = region.rect.unwrap_or([0, 0, full_width, full_height]);
        Ok(Texels {
            format: if region.is_stencil {
                TextureFormat::R8Uint
            } else {
                texture.format()
            },
            level: region.level,
            origin: [x, y, region.layers.start],
            size: [width, height],
        })
    }

    fn judge(&mut self, ticket: Id, captured: &[u8]) -> Result<()> {
        // A ticket of a frame that is not whole has not been replayed.
        let Some(Expected {
            ticket,
            frame,
            subject,
            meaning,
        }) = self.expected.remove(&ticket)
        else {
            return Ok(());
        };
        let replayed = ticket.wait()?;
        let outcome = &mut self.outcome;
        match meaning.compare(captured, &replayed, self.tolerance) {
            Agreement::Identical => outcome.identical += 1,
            Agreement::Close => outcome.close += 1,
            Agreement::DiffersAt(byte) => {
                outcome.different += 1;
                if outcome.mismatches.len() < MAX_MISMATCHES {
                    let difference = meaning.difference(
                        byte,
                        &[("captured", captured), ("replayed", &replayed)],
                        self.tolerance,
                    );
                    outcome.mismatches.push(Mismatch {
                        frame,
                        subject,
                        difference,
                    });
                }
                return Ok(());
            }
        }
        if let Meaning::Texels(texels) = meaning
            && !captured.is_empty()
        {
            let title = format!("In {}, {subject}", frame_name(frame));
            self.last_read = Some(Kept {
                title,
                texels,
                bytes: [captured.into(), replayed],
            });
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Replay> {
        self.player.rhi.wait_idle()?;
        if let Some(Kept {
            title,
            texels,
            bytes: [captured, replayed],
        }) = self.last_read
        {
            let differences = Some(texels.differences(&captured, &replayed, 0, self.tolerance));
            self.outcome.pictures.push(Shown {
                title,
                picture: texels.picture(&replayed, 0),
                differences,
            });
        }
        if let Some(Kept {
            title,
            texels,
            bytes,
        }) = self.last_shown
        {
            self.outcome.pictures.push(Shown {
                title,
                picture: texels.picture(&bytes.wait()?, 0),
                differences: None,
            });
        }
        Ok(self.outcome)
    }
}
