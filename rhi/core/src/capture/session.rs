//! The capture of one device: its file, and which objects that knows.

use super::definitions::define;
use super::file::Writer;
use super::format::{self, Definition, Id, Record};
use super::{IS_POSSIBLE, Object, Tape};
use crate::device::{Device, Identity};
use crate::types::Settings;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxHashMap, FxHashSet};
use std::fs::{File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// With more objects than this, the dropped ones are looked for only when their number has doubled.
const FEW_OBJECTS: usize = 4096;

pub(crate) struct Capture {
    frames: Range<u64>,
    /// The number of frames that have begun to be submitted. Its lock is held from before work is written until that is
    /// submitted, which gives the file the order of the queue.
    frame_count: Mutex<u64>,
    /// Whether no more work will be written.
    is_over: AtomicBool,
    last_id: AtomicU64,
    known: Mutex<Known>,
    output: Mutex<Output>,
}

/// The objects that have an id, by their addresses. An [`Identity`] keeps another object from getting that address.
#[derive(Default)]
struct Known {
    objects: FxHashMap<usize, KnownObject>,
    swept_count: usize,
}

struct KnownObject {
    id: Id,
    identity: Identity,
}

struct Output {
    path: PathBuf,
    device: format::Device,
    file: FileState,
    defined: FxHashSet<Id>,
    /// Shader packages by their hashes.
    shaders: FxHashMap<u64, Id>,
    gaps: FxHashSet<String>,
}

enum FileState {
    /// Many devices are opened only to be looked at, and must not replace the file.
    Unopened,
    Open(Writer<File>),
    Failed,
}

impl Capture {
    pub fn start(device: &Device, settings: &Settings) -> Option<Arc<Self>> {
        let path = settings.capture_path().filter(|_| IS_POSSIBLE)?;
        let frames = settings
            .captured_frames()
            .inspect_err(|error| log::error!("nothing is captured: {error}"))
            .ok()?;
        let adapter = &device.capabilities.adapter;
        let device = format::Device {
            backend: adapter.backend.name().into(),
            adapter: adapter.name.clone(),
            driver: adapter.driver.clone(),
            features: device
                .capabilities
                .features
                .iter()
                .map(|feature| feature.name().into())
                .collect(),
        };
        let output = Output {
            path,
            device,
            file: FileState::Unopened,
            defined: FxHashSet::default(),
            shaders: FxHashMap::default(),
            gaps: FxHashSet::default(),
        };
        Some(Arc::new(Self {
            is_over: AtomicBool::new(frames.is_empty()),
            frames,
            frame_count: Mutex::new(0),
            last_id: AtomicU64::new(0),
            known: Mutex::default(),
            output: Mutex::new(output),
        }))
    }

    /// Gives a tape for a new recorder, unless the capture is over.
    pub fn new_tape(self: &Arc<Self>) -> Option<Box<Tape>> {
        (!self.is_over.load(Relaxed)).then(|| Box::new(Tape::new(self)))
    }

    fn new_id(&self) -> Id {
        Id(self.last_id.fetch_add(1, Relaxed) + 1)
    }

    pub(super) fn id_of(&self, object: &Object) -> Id {
        let identity = object.identity();
        let mut known = self.known.lock();
        let entry = known.objects.entry(identity.as_ptr().addr());
        entry
            .or_insert_with(|| KnownObject {
                id: self.new_id(),
                identity,
            })
            .id
    }

    /// Has one object take the place of another in the file.
    pub fn replace(&self, old: &Object, new: &Object) {
        let identity = new.identity();
        let objects = &mut self.known.lock().objects;
        if let Some(KnownObject { id, .. }) = objects.remove(&old.identity().as_ptr().addr()) {
            objects.insert(identity.as_ptr().addr(), KnownObject { id, identity });
        }
    }

    /// Waits until no other work is being written and submitted. The guard holds the number of frames so far.
    pub fn take_turn(&self) -> MutexGuard<'_, u64> {
        self.frame_count.lock()
    }

    /// Says whether work is written, once this many frames have begun to be submitted.
    pub fn is_running(&self, frame_count: u64) -> bool {
        !self.is_over.load(Relaxed) && (self.frames.start == 0 || frame_count > self.frames.start)
    }

    /// Says whether objects may have contents from before the capture.
    pub fn starts_late(&self) -> bool {
        self.frames.start > 0
    }

    /// Forgets the objects that are gone, and gives their ids.
    fn sweep(&self) -> Vec<Id> {
        let mut known = self.known.lock();
        if known.objects.len() > FEW_OBJECTS && known.objects.len() < 2 * known.swept_count {
            return Vec::new();
        }
        let gone = known
            .objects
            .extract_if(|_, object| object.identity.strong_count() == 0);
        let gone = gone.map(|(_, object)| object.id).collect();
        known.swept_count = known.objects.len();
        gone
    }

    /// Writes that the objects which are gone have been released, if the file has them.
    pub fn release_dropped(&self) {
        let mut gone = self.sweep();
        let mut output = self.output.lock();
        gone.retain(|id| output.defined.remove(id));
        gone.sort_unstable();
        if !gone.is_empty() {
            self.add(&mut output, &Record::Release(gone));
        }
    }

    /// Writes the definitions that a tape needs, and gives the objects that were new to the file.
    pub fn define(&self, tape: &mut Tape) -> Vec<Object> {
        let output = &mut *self.output.lock();
        let mut new = Vec::new();
        for mention in tape.mentions.clone() {
            if !output.defined.insert(mention.id) {
                continue;
            }
            let definition = Box::new(define(&mention.object, tape, &mut |shader| {
                self.define_shader(output, shader.to_bytes())
            }));
            self.add(
                output,
                &Record::Define {
                    id: mention.id,
                    definition,
                },
            );
            new.push(mention.object);
        }
        new
    }

    fn define_shader(&self, output: &mut Output, package: Vec<u8>) -> Id {
        let mut hasher = DefaultHasher::new();
        package.hash(&mut hasher);
        if let Some(&id) = output.shaders.get(&hasher.finish()) {
            return id;
        }
        let id = self.new_id();
        output.shaders.insert(hasher.finish(), id);
        let definition = Box::new(Definition::Shader(package.into()));
        self.add(output, &Record::Define { id, definition });
        id
    }

    /// Writes the calls of a tape whose objects are defined.
    pub fn write_work(&self, tape: Tape, frame: Option<u64>, is_end: bool) {
        for ticket in &tape.tickets {
            ticket.is_wanted.store(true, Relaxed);
        }
        if frame.is_some() || !tape.calls.is_empty() {
            self.write(&Record::Work(format::Work {
                frame,
                is_end,
                calls: tape.calls,
            }));
        }
    }

    /// Ends the capture if this frame was the last of its range.
    pub fn end_frame(&self, frame: u64) {
        if frame + 1 == self.frames.end {
            self.end();
        }
    }

    /// Notes, once, something that a replay will lack.
    pub fn write_gap(&self, sentence: String) {
        if self.output.lock().gaps.insert(sentence.clone()) {
            self.write(&Record::Gap(sentence));
        }
    }

    pub fn note_hosted_draws(&self) {
        let is_open = matches!(self.output.lock().file, FileState::Open(_));
        if is_open && !self.is_over.load(Relaxed) {
            self.write_gap("Draws in a pass of the host's are missing.".into());
        }
    }

    pub fn end(&self) {
        let is_unopened = matches!(self.output.lock().file, FileState::Unopened);
        if is_unopened && self.starts_late() && !self.is_over.load(Relaxed) && *self.take_turn() > 0
        {
            // This also keeps the file of an earlier run from passing for this one's.
            let sentence = format!(
                "The program ended before frame {}, where the capture was to start.",
                self.frames.start
            );
            log::warn!("{sentence}");
            self.write_gap(sentence);
        }
        let has_begun = matches!(self.output.lock().file, FileState::Open(_));
        if !self.is_over.swap(true, Relaxed) && has_begun {
            self.write(&Record::End);
        }
    }

    fn write(&self, record: &Record) {
        let mut output = self.output.lock();
        self.add(&mut output, record);
        self.attempt(&mut output, Writer::flush);
    }

    fn add(&self, output: &mut Output, record: &Record) {
        self.attempt(output, |writer| writer.add(record));
    }

    /// A failure ends the capture, and not the program.
    fn attempt(
        &self,
        output: &mut Output,
        write: impl FnOnce(&mut Writer<File>) -> io::Result<()>,
    ) {
        if !IS_POSSIBLE {
            return;
        }
        let outcome = output
            .writer()
            .and_then(|writer| writer.map_or(Ok(()), write));
        if let Err(cause) = outcome {
            log::error!(
                "the capture stops, since {} cannot be written: {cause}",
                output.path.display()
            );
            output.file = FileState::Failed;
            self.is_over.store(true, Relaxed);
        }
    }
}

impl Output {
    /// Takes a name that no other device has. A child process inherits the same name, so that may be in use too.
    fn create_file(&mut self) -> io::Result<File> {
        let wanted = self.path.clone();
        loop {
            self.path = unclaimed(&wanted);
            let file = File::options().append(true).create(true).open(&self.path)?;
            if !file.metadata()?.is_file() {
                return Ok(file);
            }
            // A lock on Windows would keep readers out.
            if cfg!(not(unix)) {
                return File::create(&self.path);
            }
            if !matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
                file.set_len(0)?;
                return Ok(file);
            }
        }
    }

    /// Gives `None` after a failure.
    fn writer(&mut self) -> io::Result<Option<&mut Writer<File>>> {
        if let FileState::Unopened = self.file {
            let mut writer = Writer::new(self.create_file()?)?;
            writer.add(&Record::Device(self.device.clone()))?;
            log::info!("capturing to {}", self.path.display());
            self.file = FileState::Open(writer);
        }
        match &mut self.file {
            FileState::Open(writer) => Ok(Some(writer)),
            _ => Ok(None),
        }
    }
}

/// Gives each device of the program a file of its own: `app.rhic`, then `app.2.rhic`, and so on.
fn unclaimed(path: &Path) -> PathBuf {
    static CLAIMED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let mut claimed = CLAIMED.lock();
    claimed.push(path.into());
    let number = claimed.iter().filter(|other| *other == path).count();
    if number == 1 {
        return path.into();
    }
    let numbered = path.with_extension(number.to_string());
    numbered.with_added_extension(path.extension().unwrap_or_default())
}

/// A readback or a query, whose result is written when the program first reads it.
pub(crate) struct Ticket {
    pub id: Id,
    capture: Arc<Capture>,
    /// Whether the file has its call, and not yet its result.
    is_wanted: AtomicBool,
}

impl Ticket {
    pub(super) fn new(capture: &Arc<Capture>) -> Arc<Self> {
        Arc::new(Self {
            id: capture.new_id(),
            capture: capture.clone(),
            is_wanted: AtomicBool::new(false),
        })
    }

    pub fn answer(&self, bytes: &[u8]) {
        if self.is_wanted.swap(false, Relaxed) {
            self.capture.write(&Record::Result {
                ticket: self.id,
                bytes: bytes.to_vec().into(),
            });
        }
    }
}
