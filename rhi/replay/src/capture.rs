//! A capture's file, which is checked as a whole before any of it runs.

use rhi_core::capture::Reader;
use rhi_core::capture::format::{Device, Id, Record};
use rhi_core::{Backend, Feature, Options, Result, bail, ensure, error};
use std::collections::HashSet;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

/// How a file ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// The device was shut down, or the range of frames was over.
    Whole,
    /// The program was stopped, or the file has been cut.
    Cut,
}

/// A file that is fit to replay.
pub struct Capture {
    path: PathBuf,
    /// The device that was captured.
    pub device: Device,
    /// The number of whole frames.
    pub frame_count: u64,
    /// The number of pieces of work that a replay submits.
    pub work_count: u64,
    /// What cannot be replayed, in sentences.
    pub gaps: Vec<String>,
    /// How it ends.
    pub ending: Ending,
    /// The tickets whose results it has.
    pub(crate) answered: HashSet<Id>,
}

fn open_reader(path: &Path) -> Result<Reader<BufReader<File>>> {
    let file = File::open(path).map_err(|cause| error!(Io, "{cause}"))?;
    Reader::new(BufReader::new(file))
}

impl Capture {
    /// Reads a file through once.
    pub fn open(path: &Path) -> Result<Self> {
        Self::survey(path).map_err(|error| error.about(path.display()))
    }

    fn survey(path: &Path) -> Result<Self> {
        let cut_early = "the capture is cut short before its first whole frame";
        let mut reader = open_reader(path)?;
        let device = match reader.next_record()? {
            Some(Record::Device(device)) => device,
            Some(_) => bail!(InvalidInput, "the capture is damaged: it names no device"),
            None => bail!(InvalidInput, "{cut_early}"),
        };
        let mut capture = Self {
            path: path.into(),
            device,
            frame_count: 0,
            work_count: 0,
            gaps: Vec::new(),
            ending: Ending::Cut,
            answered: HashSet::new(),
        };
        let mut work_so_far = 0;
        while let Some(record) = reader.next_record()? {
            match record {
                Record::Work(work) => {
                    work_so_far += 1;
                    if work.frame.is_some() && work.is_end {
                        capture.frame_count += 1;
                        capture.work_count = work_so_far;
                    }
                }
                Record::Result { ticket, .. } => _ = capture.answered.insert(ticket),
                Record::Gap(sentence) => capture.gaps.push(sentence),
                Record::End => capture.ending = Ending::Whole,
                Record::Device(_) | Record::Define { .. } | Record::Release(_) => {}
            }
        }
        if reader.is_cut() {
            capture.ending = Ending::Cut;
        }
        ensure!(
            capture.frame_count > 0 || capture.ending == Ending::Whole,
            InvalidInput,
            "{cut_early}"
        );
        Ok(capture)
    }

    /// The backend that was captured, if this release has it.
    pub fn backend(&self) -> Option<Backend> {
        self.device.backend.parse().ok()
    }

    /// Options for a device to replay on. They ask for all that the captured one had, and capture nothing.
    pub fn options(&self) -> Options {
        let mut options = Options::new().ignore_environment(true);
        for &feature in Feature::ALL {
            if self
                .device
                .features
                .iter()
                .any(|name| name == feature.name())
            {
                options = options.request(feature);
            }
        }
        options
    }

    /// Gives its records again. After its last whole frame it gives only results.
    pub(crate) fn records(&self) -> Result<impl Iterator<Item = Result<Record>>> {
        let mut reader = open_reader(&self.path)?;
        let mut work_left = self.work_count;
        let records = std::iter::from_fn(move || reader.next_record().transpose());
        Ok(records.filter(move |record| match record {
            Ok(Record::Result { .. }) | Err(_) => true,
            _ if work_left == 0 => false,
            Ok(Record::Work(_)) => {
                work_left -= 1;
                true
            }
            Ok(_) => true,
        }))
    }
}

/// Names the frame that some work belongs to.
pub fn frame_name(frame: Option<u64>) -> String {
    frame.map_or("the setup of resources".into(), |number| {
        format!("frame {number}")
    })
}
