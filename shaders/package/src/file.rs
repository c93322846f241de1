//! The package file. `docs/package-format.md` describes it.

use crate::{Dialect, Entry, Glsl, Result, Shader, ensure, error, package};
use serde::{Deserialize, Serialize};
use std::io::{Read, Write};
use std::path::Path;

const MAGIC: &[u8; 8] = b"RHISHADR";
const VERSION: u32 = 1;

/// The most bytes that any shader file may hold or inflate to. Real ones stay under a few MiB.
pub const MAX_FILE_SIZE: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
struct StoredEntry {
    spirv: Vec<u32>,
    aliases: Vec<(u32, u32)>,
    glsl: Vec<(Dialect, Result<Glsl, String>)>,
}

impl Shader {
    /// The package as bytes. The same input always gives the same bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let store = |entry: &Entry| {
            let Entry {
                spirv,
                aliases,
                glsl,
                ..
            } = entry.clone();
            StoredEntry {
                spirv,
                aliases,
                glsl,
            }
        };
        let entries: Vec<StoredEntry> = self.entries.iter().map(store).collect();
        let body =
            postcard::to_stdvec(&entries).expect("vectors, strings and integers always serialize");
        let header = [VERSION, body.len() as u32, crc32fast::hash(&body)].map(u32::to_le_bytes);
        [MAGIC, header.as_flattened(), &body].concat()
    }

    /// Opens a package that this or any earlier release baked.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        check_size(bytes.len(), "the package")?;
        let rest = bytes.strip_prefix(MAGIC);
        let rest = rest.ok_or_else(|| {
            error!(
                Shader,
                "this is not a shader package; make one with `rhi bake`"
            )
        })?;
        let (header, body) = rest
            .split_at_checked(12)
            .ok_or_else(|| error!(Shader, "the package is truncated"))?;
        let [version, length, checksum] =
            std::array::from_fn(|i| u32::from_le_bytes(header.as_chunks().0[i]));
        ensure!(
            version == VERSION,
            Shader,
            "the package has format version {version}, and this release reads version {VERSION}; upgrade rhi or bake it again"
        );
        ensure!(
            body.len() >= length as usize,
            Shader,
            "the package is truncated: {} of {length} bytes",
            body.len()
        );
        let is_intact = body.len() == length as usize && crc32fast::hash(body) == checksum;
        ensure!(
            is_intact,
            Shader,
            "the package is damaged: its checksum does not match"
        );

        let stored: Vec<StoredEntry> = postcard::from_bytes(body)
            .map_err(|cause| error!(Shader, "the package is damaged: {cause}"))?;
        package(stored.into_iter().map(restore).collect::<Result<_>>()?)
    }

    /// Reads a package from a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_bytes(&read_file(path)?).map_err(|error| error.about(path.display()))
    }

    /// Writes the package to a file, through any symbolic link. If that fails, any old file stays as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, bytes) = (path.as_ref(), self.to_bytes());
        let written = match path.canonicalize() {
            Ok(real) if real.is_file() => replace(&real, &bytes),
            Err(_) if !path.is_symlink() => replace(path, &bytes),
            // A pipe, a device or a link to nothing has no contents to keep, and has to stay what it is.
            _ => std::fs::write(path, bytes),
        };
        written.map_err(|cause| error!(Io, "{}: {cause}", path.display()))
    }
}

fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    // Opening it here gives the usual permissions, where a temporary file would be private.
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), create)?;
    file.write_all(bytes)?;
    Ok(file.persist(path).map(drop)?)
}

fn restore(stored: StoredEntry) -> Result<Entry> {
    let entry = Entry {
        glsl: stored.glsl,
        ..Entry::new(stored.spirv, stored.aliases)?
    };
    let named = entry
        .glsl
        .iter()
        .flat_map(|(_, glsl)| glsl)
        .flat_map(|glsl| &glsl.resources);
    let mut indices = named
        .flat_map(|resource| [resource.resource, resource.sampler])
        .flatten();
    let known = indices.all(|index| (index as usize) < entry.reflection.resources.len());
    ensure!(
        known,
        Shader,
        "the package is damaged: its GLSL names a resource that its SPIR-V lacks"
    );
    Ok(entry)
}

/// Reads a file of at most [`MAX_FILE_SIZE`] bytes.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_SIZE as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| error!(Io, "{}: {cause}", path.display()))?;
    check_size(bytes.len(), path.display()).map(|()| bytes)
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
