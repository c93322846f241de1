//! Finds included files, and puts file names into glslang's messages.
//!
//! glslang knows each file only by a number: 0 for the source, and so on. That keeps users' paths out of the
//! preprocessed text, where quotes would break it, and out of the package.

use super::keywords;
use super::tokens::tokens;
use crate::source::decode;
use rhi_shader::{Error, Result, check_size, ensure, error, read_file};
use std::path::{Path, PathBuf};

/// Includes that nest deeper than this are taken for a cycle.
const MAX_DEPTH: usize = 64;
/// Files that each include the next twice would take exponential time, well within the limit on depth.
const MAX_INCLUDES: usize = 10_000;

/// The files that one stage has included so far.
pub(super) struct Includes<'b> {
    /// The path for each of glslang's numbers. A file gets a new number each time that it is included.
    files: Vec<PathBuf>,
    include_dirs: &'b [PathBuf],
    dependencies: &'b mut Vec<PathBuf>,
    /// The canonical paths of the files seen so far that say `#pragma once`.
    included_once: Vec<PathBuf>,
    total_bytes: usize,
    /// The first failure. glslang's own message would hide its cause.
    failure: Option<Error>,
}

/// The answer to an `#include`.
pub(super) struct IncludedFile {
    /// The number by which glslang knows the file.
    pub number: usize,
    pub text: String,
}

impl<'b> Includes<'b> {
    pub fn new(
        source: &Path,
        include_dirs: &'b [PathBuf],
        dependencies: &'b mut Vec<PathBuf>,
    ) -> Self {
        Self {
            files: vec![source.into()],
            include_dirs,
            dependencies,
            included_once: Vec::new(),
            total_bytes: 0,
            failure: None,
        }
    }

    /// The path for each of glslang's numbers.
    pub fn into_files(self) -> Vec<PathBuf> {
        self.files
    }

    /// Whether a file was found, but could not be included.
    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Reads the file that the one with the number `includer` calls `name`.
    pub fn include(&mut self, name: &str, includer: &str, depth: usize) -> Option<IncludedFile> {
        if self.has_failed() {
            return None;
        }
        // glslang has no name for the source itself.
        let includer = includer.parse().unwrap_or(0);
        let path = self.find(name, includer)?;
        match self.read(&path, depth) {
            Ok(text) => {
                let number = self.files.len();
                self.files.push(path);
                Some(IncludedFile { number, text })
            }
            Err(error) => {
                self.failure = Some(error);
                None
            }
        }
    }

    /// Looks for a file beside its includer and then in the include folders, and records the dependency.
    fn find(&mut self, name: &str, includer: usize) -> Option<PathBuf> {
        let mut candidates = Vec::new();
        if let Some(folder) = self.files.get(includer)?.parent() {
            candidates.push(folder.join(name));
        }
        for folder in self.include_dirs {
            candidates.push(folder.join(name));
        }

        if let Some(path) = candidates.iter().find(|path| path.is_file()) {
            self.depend_on(path);
            return Some(path.clone());
        }
        // The file may yet appear in any of these places.
        for path in &candidates {
            self.depend_on(path);
        }
        None
    }

    fn depend_on(&mut self, path: &Path) {
        if !self.dependencies.iter().any(|known| known == path) {
            self.dependencies.push(path.into());
        }
    }

    /// The text to include for a file, which is empty if `#pragma once` keeps it out.
    fn read(&mut self, path: &Path, depth: usize) -> Result<String> {
        let name = path.display();
        ensure!(
            depth <= MAX_DEPTH,
            Shader,
            "{name}: includes nest over {MAX_DEPTH} deep; is there an include cycle?"
        );
        let bytes = read_file(path)?;
        self.total_bytes += bytes.len();
        check_size(
            self.total_bytes,
            format_args!("{name}: the text of all includes"),
        )?;
        ensure!(
            self.files.len() <= MAX_INCLUDES,
            LimitExceeded,
            "{name}: includes are past the limit of {MAX_INCLUDES} files"
        );

        let text = decode(&bytes).map_err(|error| error.about(&name))?;
        if has_pragma_once(&text) {
            let canonical = path
                .canonicalize()
                .map_err(|cause| error!(Io, "{name}: {cause}"))?;
            if self.included_once.contains(&canonical) {
                return Ok(String::new());
            }
            self.included_once.push(canonical);
        }
        // The last line is ended, as it has to be if it is a directive.
        Ok(text.into_owned() + "\n")
    }

    /// Makes an error of a glslang log, with a line of the form `file:line: message` for each error in it.
    pub fn error_from_log(&self, log: &str) -> Error {
        if let Some(failure) = &self.failure {
            return failure.clone();
        }
        let log = keywords::restore(log);
        let mut messages = Vec::new();
        for line in log.lines() {
            let is_summary =
                line.contains("compilation terminated") || line.contains("No code generated");
            if !is_summary && let Some(message) = line.strip_prefix("ERROR: ") {
                messages.push(self.with_file_name(message.trim_end()));
            }
        }
        if messages.is_empty() {
            return error!(Shader, "{}: {}", self.files[0].display(), log.trim());
        }
        error!(Shader, "{}", messages.join("\n"))
    }

    /// Replaces the number that a message starts with by that file's name. Without one, it is about the source.
    fn with_file_name(&self, message: &str) -> String {
        if let Some((number, rest)) = message.split_once(':')
            && let Ok(number) = number.parse::<usize>()
            && let Some(file) = self.files.get(number)
        {
            return format!("{}:{rest}", file.display());
        }
        format!("{}: {message}", self.files[0].display())
    }
}

fn has_pragma_once(text: &str) -> bool {
    let mut directives = tokens(text).filter_map(|token| token.text.strip_prefix('#'));
    directives.any(|directive| directive.split_whitespace().eq(["pragma", "once"]))
}
