//! Finds included files, and puts file names into glslang's messages.
//!
//! glslang knows each file only by a number: 0 for the source, and so on. That keeps users' paths out of the
//! preprocessed text, where quotes would break it, and out of the package.

use super::keywords::restore;
use super::tokens::tokens;
use crate::source::decode;
use rhi_shader::{Error, Result, check_size, ensure, error, read_file};
use std::path::{Path, PathBuf};

const MAX_DEPTH: usize = 64;
const MAX_INCLUDES: usize = 10_000;

pub(super) struct Includes<'b> {
    files: Vec<PathBuf>,
    folders: &'b [PathBuf],
    dependencies: &'b mut Vec<PathBuf>,
    /// The files seen so far that say `#pragma once`.
    once: Vec<PathBuf>,
    bytes: usize,
    /// The first failure. glslang's own message would hide its cause.
    pub failure: Option<Error>,
}

impl<'b> Includes<'b> {
    pub fn new(source: &Path, folders: &'b [PathBuf], dependencies: &'b mut Vec<PathBuf>) -> Self {
        Self {
            files: vec![source.into()],
            folders,
            dependencies,
            once: Vec::new(),
            bytes: 0,
            failure: None,
        }
    }

    /// The number and text of the file that `includer` calls `name`.
    pub fn include(&mut self, name: &str, includer: &str, depth: usize) -> Option<(usize, String)> {
        let includer = self
            .files
            .get(includer.parse().unwrap_or(0))
            .filter(|_| self.failure.is_none())?
            .clone();
        let beside = includer.parent().map(|folder| folder.join(name));
        let places: Vec<PathBuf> = beside
            .into_iter()
            .chain(self.folders.iter().map(|folder| folder.join(name)))
            .collect();
        let Some(path) = places.iter().find(|place| place.is_file()).cloned() else {
            // The file may yet appear in any of them.
            places.iter().for_each(|place| self.depend_on(place));
            return None;
        };
        self.depend_on(&path);
        let text = self
            .read(&path, depth)
            .map_err(|error| self.failure = Some(error))
            .ok()?;
        self.files.push(path);
        Some((self.files.len() - 1, text))
    }

    fn depend_on(&mut self, path: &Path) {
        if !self.dependencies.iter().any(|known| known == path) {
            self.dependencies.push(path.into());
        }
    }

    fn read(&mut self, path: &Path, depth: usize) -> Result<String> {
        let name = path.display();
        ensure!(
            depth <= MAX_DEPTH,
            Shader,
            "{name}: includes nest over {MAX_DEPTH} deep; is there an include cycle?"
        );
        let bytes = read_file(path)?;
        self.bytes += bytes.len();
        check_size(self.bytes, format_args!("{name}: the text of all includes"))?;
        ensure!(
            self.files.len() <= MAX_INCLUDES,
            LimitExceeded,
            "{name}: includes are past the limit of {MAX_INCLUDES} files"
        );
        let text = decode(&bytes).map_err(|error| error.about(&name))?;
        if tokens(&text).any(|token| {
            token.is_directive() && token.text[1..].split_whitespace().eq(["pragma", "once"])
        }) {
            let identity = path
                .canonicalize()
                .map_err(|cause| error!(Io, "{name}: {cause}"))?;
            if self.once.contains(&identity) {
                return Ok(String::new());
            }
            self.once.push(identity);
        }
        Ok(text.into_owned() + "\n")
    }

    /// The errors in a glslang log, each as `file:line: message`.
    pub fn explain(&self, log: &str) -> Error {
        let log = restore(log);
        let errors = log.lines().filter_map(|line| line.strip_prefix("ERROR: "));
        let errors = errors.filter(|line| {
            !line.contains("compilation terminated") && !line.contains("No code generated")
        });
        let locate = |line: &str| {
            let numbered = line.split_once(':').and_then(|(file, rest)| {
                Some((self.files.get(file.parse::<usize>().ok()?)?, rest))
            });
            match numbered {
                Some((file, rest)) => format!("{}:{}", file.display(), rest.trim_end()),
                None => format!("{}: {}", self.files[0].display(), line.trim_end()),
            }
        };
        let lines: Vec<String> = errors.map(locate).collect();
        self.failure.clone().unwrap_or_else(|| match &lines[..] {
            [] => error!(Shader, "{}: {}", self.files[0].display(), log.trim()),
            lines => error!(Shader, "{}", lines.join("\n")),
        })
    }
}
