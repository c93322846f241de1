//! The package file: a header with a checksum, then the entries in postcard's encoding.
//! `docs/package-format.md` describes it.

use crate::spirv::ClipSpace;
use crate::{
    Dialect, Entry, Glsl, OverrideValue, Result, Shader, Warning, Wgsl, bail, ensure, error,
    package,
};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

const MAGIC: &[u8; 8] = b"RHISHADR";
const VERSION: u32 = 2;

/// The most bytes that any shader file may hold or inflate to. Real ones stay under a few MiB.
pub const MAX_FILE_SIZE: usize = 64 << 20;

impl Shader {
    /// Serializes the shader as a package, for [`from_bytes`](Self::from_bytes). The same input
    /// always gives the same bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(&Body::new(&self.entries))
            .expect("vectors, strings and numbers always serialize");
        let header = Header {
            version: VERSION,
            body_length: body.len() as u32,
            checksum: crc32fast::hash(&body),
        };

        let mut bytes = MAGIC.to_vec();
        header.write(&mut bytes);
        bytes.extend(body);
        bytes
    }

    /// Reads a shader from the bytes of a package that this or any earlier release baked.
    ///
    /// ```
    /// use rhi::{ErrorKind, Shader, Stage};
    ///
    /// let bytes = rhi::bake::glsl(Stage::Compute, "void main() {}")?.to_bytes();
    /// assert_eq!(Shader::from_bytes(&bytes)?.entry_points().len(), 1);
    ///
    /// let truncated = Shader::from_bytes(&bytes[..bytes.len() - 1]);
    /// assert_eq!(truncated.unwrap_err().kind(), ErrorKind::Shader);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Shader`](crate::ErrorKind::Shader) if the bytes are not a package, are truncated or
    ///   damaged, or have the format of a later release.
    /// - [`LimitExceeded`](crate::ErrorKind::LimitExceeded) if there are more than 64 MiB.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        check_size(bytes.len(), "the package")?;
        let Some(after_magic) = bytes.strip_prefix(MAGIC) else {
            bail!(
                Shader,
                "this is not a shader package; make one with `rhi bake`"
            );
        };
        let Some((header, body)) = after_magic.split_first_chunk() else {
            bail!(Shader, "the package is truncated");
        };
        let header = Header::read(header);
        header.check(body)?;

        let stored = decode(header.version, body)
            .map_err(|cause| error!(Shader, "the package is damaged: {cause}"))?;
        package(stored.into_entries()?)
    }

    /// Reads a shader from a package file.
    ///
    /// ```
    /// use rhi::{Shader, Stage};
    ///
    /// # let folder = std::env::temp_dir().join(format!("rhi-load-{}", std::process::id()));
    /// # std::fs::create_dir_all(&folder)?;
    /// let path = folder.join("kernel.rhi");
    /// let baked = rhi::bake::glsl(Stage::Compute, "void main() {}")?;
    /// baked.save(&path)?;
    /// assert_eq!(Shader::load(&path)?.to_bytes(), baked.to_bytes());
    /// # std::fs::remove_dir_all(folder)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Io`](crate::ErrorKind::Io) if the file cannot be read, and otherwise the errors of
    /// [`from_bytes`](Self::from_bytes).
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        ensure!(
            !cfg!(target_family = "wasm"),
            Io,
            "a browser has no files; pass the package's bytes to `Shader::from_bytes`"
        );
        let bytes = read_file(path)?;
        Self::from_bytes(&bytes).map_err(|error| error.about(path.display()))
    }

    /// Writes the shader to a package file, through any symbolic link. If writing fails, any old
    /// file stays as it was.
    ///
    /// # Errors
    ///
    /// [`Io`](crate::ErrorKind::Io) if the file cannot be written, or a temporary file cannot be
    /// made in its folder.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let bytes = self.to_bytes();
        let written = match path.canonicalize() {
            Ok(target) if target.is_file() => write_atomically(&target, &bytes),
            Err(_) if !path.is_symlink() => write_atomically(path, &bytes),
            // A pipe, a device or a link to nothing has no contents to keep, and has to stay what it is.
            _ => std::fs::write(path, bytes),
        };
        written.map_err(|cause| error!(Io, "{}: {cause}", path.display()))
    }
}

/// The little-endian numbers between the magic bytes and the body.
struct Header {
    version: u32,
    body_length: u32,
    /// The CRC-32 of the body.
    checksum: u32,
}

impl Header {
    const SIZE: usize = 12;

    fn read(bytes: &[u8; Self::SIZE]) -> Self {
        let (words, _) = bytes.as_chunks();
        Self {
            version: u32::from_le_bytes(words[0]),
            body_length: u32::from_le_bytes(words[1]),
            checksum: u32::from_le_bytes(words[2]),
        }
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.version.to_le_bytes());
        bytes.extend(self.body_length.to_le_bytes());
        bytes.extend(self.checksum.to_le_bytes());
    }

    /// Fails unless this release knows the format and `body` is whole.
    fn check(&self, body: &[u8]) -> Result<()> {
        let version = self.version;
        ensure!(
            (1..=VERSION).contains(&version),
            Shader,
            "the package has format version {version}, and this release reads up to version {VERSION}; upgrade rhi or bake it again"
        );
        let length = self.body_length as usize;
        ensure!(
            body.len() >= length,
            Shader,
            "the package is truncated: {} of {length} bytes",
            body.len()
        );
        ensure!(
            body.len() == length && crc32fast::hash(body) == self.checksum,
            Shader,
            "the package is damaged: its checksum does not match"
        );
        Ok(())
    }
}

fn decode(version: u32, body: &[u8]) -> postcard::Result<Body> {
    if version > 1 {
        return postcard::from_bytes(body);
    }
    let entries: Vec<Version1Entry> = postcard::from_bytes(body)?;
    Ok(Body {
        texts: Vec::new(),
        entries: entries.into_iter().map(StoredEntry::from).collect(),
    })
}

/// What follows the header. Here and in the types that it holds, the order and types of the fields are part of the
/// format.
#[derive(Serialize, Deserialize)]
struct Body {
    /// Each text of WGSL, once however many entry points it has.
    texts: Vec<String>,
    entries: Vec<StoredEntry>,
}

impl Body {
    fn new(entries: &[Entry]) -> Self {
        let mut texts = Vec::new();
        let store = |entry| StoredEntry::new(entry, &mut texts);
        let entries = entries.iter().map(store).collect();
        Self { texts, entries }
    }

    fn into_entries(self) -> Result<Vec<Entry>> {
        let texts: Vec<Arc<str>> = self.texts.into_iter().map(Arc::from).collect();
        let entries = self.entries.into_iter();
        entries.map(|entry| entry.into_entry(&texts)).collect()
    }
}

/// An entry of a version 1 package.
#[derive(Deserialize)]
struct Version1Entry {
    spirv: Vec<u32>,
    aliases: Vec<(u32, u32)>,
    glsl: Vec<(Dialect, Result<Glsl, String>)>,
}

impl From<Version1Entry> for StoredEntry {
    fn from(entry: Version1Entry) -> Self {
        Self {
            spirv: entry.spirv,
            aliases: entry.aliases,
            glsl: entry.glsl,
            warnings: Vec::new(),
            wgsl: None,
        }
    }
}

/// An [`Entry`] without its reflection, which is derived again on loading.
#[derive(Serialize, Deserialize)]
struct StoredEntry {
    spirv: Vec<u32>,
    aliases: Vec<(u32, u32)>,
    glsl: Vec<(Dialect, Result<Glsl, String>)>,
    warnings: Vec<Warning>,
    wgsl: Option<StoredWgsl>,
}

impl StoredEntry {
    /// Adds any WGSL of the entry to `texts`.
    fn new(entry: &Entry, texts: &mut Vec<String>) -> Self {
        Self {
            spirv: entry.spirv.clone(),
            aliases: entry.aliases.clone(),
            glsl: entry.glsl.clone(),
            warnings: entry.warnings.clone(),
            wgsl: entry.wgsl.as_ref().map(|wgsl| StoredWgsl::new(wgsl, texts)),
        }
    }

    fn into_entry(self, texts: &[Arc<str>]) -> Result<Entry> {
        let mut entry = Entry::new(self.spirv, self.aliases)?;
        let resource_count = entry.reflection.resources.len();
        let is_known = |index: Option<u32>| index.is_none_or(|i| (i as usize) < resource_count);
        for (_, translation) in &self.glsl {
            let Ok(glsl) = translation else { continue };
            for named in &glsl.resources {
                ensure!(
                    is_known(named.resource) && is_known(named.sampler),
                    Shader,
                    "the package is damaged: its GLSL names a resource that its SPIR-V lacks"
                );
            }
        }
        entry.glsl = self.glsl;
        entry.warnings = self.warnings;
        if let Some(stored) = self.wgsl {
            entry.wgsl = Some(stored.into_wgsl(texts)?);
        }
        Ok(entry)
    }
}

/// A [`Wgsl`] whose text is kept apart.
#[derive(Serialize, Deserialize)]
struct StoredWgsl {
    file_name: String,
    /// An index into [`Body::texts`].
    text: usize,
    overrides: Vec<OverrideValue>,
    #[serde(with = "StoredClipSpace")]
    clip_space: ClipSpace,
}

/// Stores a [`ClipSpace`], and keeps serde out of the public API.
#[derive(Serialize, Deserialize)]
#[serde(remote = "ClipSpace")]
enum StoredClipSpace {
    Standard,
    OpenGl,
    Vulkan,
    OpenGlBottomUp,
}

impl StoredWgsl {
    fn new(wgsl: &Wgsl, texts: &mut Vec<String>) -> Self {
        let known = texts.iter().position(|text| **text == *wgsl.text);
        let text = known.unwrap_or(texts.len());
        if known.is_none() {
            texts.push(wgsl.text.to_string());
        }
        Self {
            file_name: wgsl.file_name.clone(),
            text,
            overrides: wgsl.overrides.clone(),
            clip_space: wgsl.clip_space,
        }
    }

    fn into_wgsl(self, texts: &[Arc<str>]) -> Result<Wgsl> {
        let Some(text) = texts.get(self.text) else {
            bail!(
                Shader,
                "the package is damaged: it lacks the WGSL of an entry point"
            );
        };
        Ok(Wgsl {
            file_name: self.file_name,
            text: text.clone(),
            overrides: self.overrides,
            clip_space: self.clip_space,
        })
    }
}

/// Writes a temporary file beside `path` and renames it, so that no reader sees half a package.
fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    // Opening it here gives the usual permissions, where a temporary file would be private.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// Reads a file of at most [`MAX_FILE_SIZE`] bytes.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let io_error = |cause: io::Error| error!(Io, "{}: {cause}", path.display());
    let file = File::open(path).map_err(io_error)?;
    // One byte past the limit is enough to tell that the file is too large, even if it never ends.
    let mut reader = file.take(MAX_FILE_SIZE as u64 + 1);
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map_err(io_error)?;
    check_size(bytes.len(), path.display())?;
    Ok(bytes)
}

/// Fails if `what`, of `size` bytes, is past [`MAX_FILE_SIZE`].
pub fn check_size(size: usize, what: impl std::fmt::Display) -> Result<()> {
    ensure!(
        size <= MAX_FILE_SIZE,
        LimitExceeded,
        "{what} is larger than the limit of {} MiB",
        MAX_FILE_SIZE >> 20
    );
    Ok(())
}
