//! The bytes of a capture: a header, and then chunks of records, each compressed and checksummed by itself.

use super::format::Record;
use rhi_shader::{Error, Result, ensure, error};
use std::io::{self, Read, Write};

const MAGIC: &[u8; 8] = b"RHICAPT\n";
/// The version of the format that this release writes.
pub const VERSION: u32 = 1;
/// The most bytes of records in one chunk. That bounds one upload, one readback and one command list.
pub const MAX_CHUNK_SIZE: usize = 2 << 30;
/// A chunk ends with the record that takes it past this.
const USUAL_CHUNK_SIZE: usize = 16 << 20;
/// LZ4 cannot shrink anything by more.
const MAX_RATIO: u64 = 255;

/// Precedes each chunk, in little-endian words.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct ChunkHeader {
    stored_size: [u8; 4],
    size: [u8; 4],
    checksum: [u8; 4],
    /// Of the three words before it. Without this, a damaged size would pass for a file that is cut short.
    own_checksum: [u8; 4],
}

impl ChunkHeader {
    fn due_checksum(&self) -> [u8; 4] {
        crc32fast::hash([self.stored_size, self.size, self.checksum].as_flattened()).to_le_bytes()
    }
}

pub(super) struct Writer<W> {
    file: W,
    chunk: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(mut file: W) -> io::Result<Self> {
        file.write_all(&[MAGIC, &VERSION.to_le_bytes()[..]].concat())?;
        Ok(Self {
            file,
            chunk: Vec::new(),
        })
    }

    pub fn add(&mut self, record: &Record) -> io::Result<()> {
        postcard::to_io(record, &mut self.chunk).map_err(io::Error::other)?;
        if self.chunk.len() > MAX_CHUNK_SIZE {
            return Err(io::Error::other(format!(
                "one piece of work has more than {MAX_CHUNK_SIZE} bytes"
            )));
        }
        if self.chunk.len() > USUAL_CHUNK_SIZE {
            self.flush()?;
        }
        Ok(())
    }

    /// Hands the records so far to the system, where they survive the end of the program.
    pub fn flush(&mut self) -> io::Result<()> {
        let chunk = std::mem::take(&mut self.chunk);
        if chunk.is_empty() {
            return Ok(());
        }
        let stored = lz4_flex::compress(&chunk);
        let mut header = ChunkHeader {
            stored_size: (stored.len() as u32).to_le_bytes(),
            size: (chunk.len() as u32).to_le_bytes(),
            checksum: crc32fast::hash(&stored).to_le_bytes(),
            own_checksum: [0; 4],
        };
        header.own_checksum = header.due_checksum();
        self.file.write_all(bytemuck::bytes_of(&header))?;
        self.file.write_all(&stored)
    }
}

/// Reads the records of a capture, up to the last whole chunk.
pub struct Reader<R> {
    file: R,
    chunk: Vec<u8>,
    position: usize,
    is_cut: bool,
}

fn damaged(how: impl std::fmt::Display) -> Error {
    error!(InvalidInput, "the capture is damaged: {how}")
}

impl<R: Read> Reader<R> {
    /// Checks the header.
    pub fn new(file: R) -> Result<Self> {
        let mut reader = Self {
            file,
            chunk: Vec::new(),
            position: 0,
            is_cut: false,
        };
        ensure!(
            reader.read_up_to(MAGIC.len())? == MAGIC,
            InvalidInput,
            "this is no capture of rhi's"
        );
        let version = reader
            .read_up_to(size_of::<u32>())?
            .try_into()
            .map_err(|_| damaged("it ends in its header"))?;
        let version = u32::from_le_bytes(version);
        ensure!(
            (1..=VERSION).contains(&version),
            Unsupported,
            "the capture is of version {version}, and this release reads up to {VERSION}; use a newer one"
        );
        Ok(reader)
    }

    /// Says whether the file has turned out to end in the middle of a chunk.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// Gives the next record, or `None` at the end.
    pub fn next_record(&mut self) -> Result<Option<Record>> {
        while self.position == self.chunk.len() {
            if !self.read_chunk()? {
                return Ok(None);
            }
        }
        let (record, rest) = postcard::take_from_bytes(&self.chunk[self.position..])
            .map_err(|_| damaged("it has a record that this release does not know"))?;
        self.position = self.chunk.len() - rest.len();
        Ok(Some(record))
    }

    fn read_up_to(&mut self, len: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = self.file.by_ref().take(len as u64).read_to_end(&mut bytes);
        read.map_err(|cause| error!(Io, "{cause}"))?;
        Ok(bytes)
    }

    /// Says whether there was another whole chunk.
    fn read_chunk(&mut self) -> Result<bool> {
        let bytes = self.read_up_to(size_of::<ChunkHeader>())?;
        let Ok(header) = bytemuck::try_pod_read_unaligned::<ChunkHeader>(&bytes) else {
            self.is_cut |= !bytes.is_empty();
            return Ok(false);
        };
        if header.own_checksum != header.due_checksum() {
            return Err(damaged("the checksum of a chunk's header does not match"));
        }
        let size = u32::from_le_bytes(header.size) as usize;
        let stored_size = u32::from_le_bytes(header.stored_size) as usize;
        ensure!(
            size <= MAX_CHUNK_SIZE,
            LimitExceeded,
            "the capture has a chunk of {size} bytes, past the limit of {MAX_CHUNK_SIZE}"
        );
        if size as u64 > MAX_RATIO * stored_size as u64 {
            return Err(damaged("a chunk cannot have the size that it states"));
        }
        let stored = self.read_up_to(stored_size)?;
        if stored.len() < stored_size {
            self.is_cut = true;
            return Ok(false);
        }
        if crc32fast::hash(&stored).to_le_bytes() != header.checksum {
            return Err(damaged("the checksum of a chunk does not match"));
        }
        self.chunk = lz4_flex::decompress(&stored, size).map_err(damaged)?;
        self.position = 0;
        Ok(true)
    }
}
