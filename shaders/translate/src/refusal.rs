//! Why a shader cannot be translated, in its author's terms.

use rhi_shader::{Entry, Error, Stage, Target, error};
use std::fmt::Display;

/// A driver's or a compiler's own words are cut to this many characters.
const MAX_DETAIL: usize = 160;

/// The remedy that is left when no other is known.
pub(crate) const USE_VULKAN: &str = if cfg!(target_family = "wasm") {
    "do without that in shaders for the web"
} else {
    "use the vulkan backend, which takes the shader as it is"
};

/// A construct that a target cannot take.
#[derive(Clone, Debug)]
pub struct Refusal {
    construct: String,
    remedy: String,
    detail: Option<String>,
    id: Option<u32>,
    byte: Option<usize>,
}

impl Refusal {
    /// `construct` follows "the shader has", and `remedy` is an instruction to its author.
    pub fn new(construct: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            construct: construct.into(),
            remedy: remedy.into(),
            detail: None,
            id: None,
            byte: None,
        }
    }

    /// A refusal by a compiler that rhi did not foresee.
    pub fn unforeseen(compiler: &str, message: impl Display) -> Self {
        Self::new(format!("a construct that {compiler} refuses"), USE_VULKAN).detail(message)
    }

    /// Names the result id of the instruction at fault, by which the baker finds its line.
    pub fn at(self, id: impl Into<Option<u32>>) -> Self {
        Self {
            id: id.into(),
            ..self
        }
    }

    /// Names the offset of the construct in the text, which has a meaning if that is WGSL.
    pub fn at_byte(self, byte: Option<usize>) -> Self {
        Self { byte, ..self }
    }

    /// The place of the construct as `file:line`, if it was found in the WGSL of `entry`.
    pub fn place_in_wgsl(&self, entry: &Entry) -> Option<String> {
        Some(entry.wgsl.as_ref()?.place_of(self.byte?))
    }

    /// Adds the start of what a compiler said.
    pub fn detail(self, message: impl Display) -> Self {
        let detail = shorten(message);
        Self {
            detail: Some(detail),
            ..self
        }
    }

    /// The result id of the instruction at fault, if it is known.
    pub fn id(&self) -> Option<u32> {
        self.id
    }

    /// The construct, the remedy and any detail, as a sentence.
    pub fn reason(&self, stage: Stage) -> String {
        let Self {
            construct, remedy, ..
        } = self;
        let reason = format!("the {stage} shader has {construct}; {remedy}");
        match &self.detail {
            Some(detail) => format!("{reason} ({detail})"),
            None => reason,
        }
    }

    /// The error for a pipeline. If baking warned of the same thing, the warning also has its file and line.
    pub fn into_error(self, entry: &Entry, target: Target) -> Error {
        let reason = self.reason(entry.reflection.stage);
        let warning = entry.warning_for(target);
        let placed = warning.filter(|warning| warning.ends_with(&reason));
        error!(
            Unsupported,
            "it will not run on {target}: {}",
            placed.unwrap_or(&reason)
        )
    }
}

/// Passes that the backends share report plain errors, which name their construct.
impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new("a construct that rhi cannot translate", USE_VULKAN).detail(error)
    }
}

/// The error for a pipeline that was translated, and that a driver or wgpu then refused. `what` says what it did.
pub fn refused_by_driver(what: &str, message: impl Display) -> Error {
    error!(Unsupported, "{what}; {USE_VULKAN} ({})", shorten(message))
}

/// Cuts a compiler's message to the start of its first error, or else of its first line.
fn shorten(message: impl Display) -> String {
    let message = message.to_string();
    let mut lines = message.trim().lines();
    let first_error = lines
        .clone()
        .find(|line| line.contains("error:") || line.contains("error C"));
    let first_line = first_error.or(lines.next()).unwrap_or_default();
    let mut detail: String = first_line.chars().take(MAX_DETAIL).collect();
    if detail.len() < first_line.len() {
        detail.push('…');
    }
    detail
}
