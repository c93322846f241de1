//! The error type that all of rhi's crates share, and the macros that make one.

use std::fmt;

/// The result of an rhi call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of an [`Error`], for a program to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No device could be opened. The message lists what was tried.
    Unavailable,
    /// The device lacks a feature that the call needs.
    MissingFeature(crate::Feature),
    /// The backend cannot do what was asked, such as use a format in some way or express a
    /// construct of a shader.
    Unsupported,
    /// A size or count is past a limit of the device or the library.
    LimitExceeded,
    /// A range reaches past the end of a buffer or texture.
    OutOfRange,
    /// A binding, uniform or push constant is missing or does not fit the shader.
    Binding,
    /// One dispatch or render pass writes a resource and also uses it in another way.
    UsageConflict,
    /// A handle belongs to another device.
    WrongDevice,
    /// An adopted OpenGL context was used from another thread.
    WrongThread,
    /// The call breaks a rule that no other kind of error covers.
    InvalidInput,
    /// A shader does not compile, or its file is damaged.
    Shader,
    /// A file could not be read or written.
    Io,
    /// The frame that holds the awaited work has not been submitted yet.
    NotSubmitted,
    /// The frame that holds the awaited work was dropped. What it wrote is unspecified.
    Abandoned,
    /// CPU or device memory is exhausted. The device still works.
    OutOfMemory,
    /// The window's surface is gone. Make a new swapchain.
    SurfaceLost,
    /// The device is gone. Open a new one.
    DeviceLost,
    /// The device was shut down.
    ShutDown,
    /// The driver failed in a way that no other kind of error covers.
    Driver,
    /// The call would have to wait, which a browser does not allow. The message names what to await instead.
    WouldBlock,
}

/// Shows a short phrase in lower case. The wording may change.
impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phrase = match self {
            Self::Unavailable => "no device available",
            Self::MissingFeature(feature) => return f.pad(&format!("missing feature `{feature}`")),
            Self::Unsupported => "unsupported",
            Self::LimitExceeded => "limit exceeded",
            Self::OutOfRange => "out of range",
            Self::Binding => "bad binding",
            Self::UsageConflict => "usage conflict",
            Self::WrongDevice => "wrong device",
            Self::WrongThread => "wrong thread",
            Self::InvalidInput => "invalid input",
            Self::Shader => "bad shader",
            Self::Io => "input or output failed",
            Self::NotSubmitted => "not submitted",
            Self::Abandoned => "abandoned",
            Self::OutOfMemory => "out of memory",
            Self::SurfaceLost => "surface lost",
            Self::DeviceLost => "device lost",
            Self::ShutDown => "shut down",
            Self::Driver => "driver failure",
            Self::WouldBlock => "would block",
        };
        f.pad(phrase)
    }
}

/// The error of a failed call: a [kind](Error::kind) to match on, and a message with the numbers
/// and the remedy.
///
/// ```
/// use rhi::{BufferDesc, BufferUsage, ErrorKind};
///
/// # let rhi = rhi::open()?;
/// let buffer = rhi.new_buffer(BufferDesc::new(BufferUsage::STORAGE).label("particles"), 8)?;
/// let mut frame = rhi.begin_frame()?;
///
/// let error = frame.upload_buffer(&buffer, 0, &[0u32; 3]).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::OutOfRange);
/// assert!(error.to_string().contains("particles"));
///
/// // The call recorded nothing, and the frame is still usable.
/// frame.end()?;
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

/// The contents of an [`Error`]. They are boxed, so that a `Result` stays small on the paths that succeed.
#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// Makes an error of this kind, with this message.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
        }))
    }

    /// Returns the kind of the error, for a program to match on.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The same error, with `subject: ` before its message.
    #[doc(hidden)]
    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self::new(self.kind(), format!("{subject}: {self}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// Shows the message unescaped, since this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`] from the name of a kind and a format string.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => { $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)) };
}

/// Returns an [`Error`] from the enclosing function. It takes the same arguments as [`error!`].
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => { return Err($crate::error!($($error)+)) };
}

/// Returns an [`Error`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        // Negating the condition would trip clippy wherever it compares floats.
        if $condition {} else { $crate::bail!($($error)+) }
    };
}
