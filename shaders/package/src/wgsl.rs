//! The text that a package keeps of a WGSL source.

use crate::spirv::ClipSpace;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The source of an entry point that was written in WGSL, with what the baker was told about it.
#[derive(Clone, Debug)]
pub struct Wgsl {
    /// The last part of the source's path, for messages.
    pub file_name: String,
    /// The whole text, which its entry points share.
    pub text: Arc<str>,
    /// The values that were given for its overrides.
    pub overrides: Vec<OverrideValue>,
    /// The convention from which the positions that the text writes have to be converted.
    pub clip_space: ClipSpace,
}

impl Wgsl {
    /// The place of a byte of the text, as `file:line`.
    pub fn place_of(&self, offset: usize) -> String {
        let before = self.text.bytes().take(offset);
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        format!("{}:{line}", self.file_name)
    }
}

/// The value of a WGSL `override`. Stored in packages.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OverrideValue {
    /// The `@id` in decimal if the override has one, or else its name.
    pub key: String,
    /// The value, which is converted to the declared type.
    pub value: f64,
}
