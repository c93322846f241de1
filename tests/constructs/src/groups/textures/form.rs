//! The forms of a lookup, and the shaders that hold several.

use super::texture::{Number, Shape};
use std::fmt;

pub const CONSTANT_OFFSET: [i32; 3] = [3, -2, 1];
/// These reach both ends of the range that every device has.
pub const FOUR_OFFSETS: [[i32; 3]; 4] = [[0, 0, 0], [5, -1, 0], [-8, 7, 0], [2, 3, 0]];

/// The number of textures in an array of them.
pub const ELEMENTS: u32 = 3;
/// The one that is read.
pub const CHOSEN_ELEMENT: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Sample,
    /// With the component, if the call names one.
    Gather(Option<usize>),
    Fetch,
    Size,
    Levels,
    Samples,
    LevelOfDetail,
}

/// How a sample chooses its level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Implicit,
    Bias,
    Explicit,
    Gradients,
    /// A constant level of 0.
    First,
    /// Constant gradients of 0.
    NoGradients,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Offset {
    None,
    Constant,
    Variable,
    Four,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    None,
    /// The divisor follows the coordinate.
    Next,
    /// The divisor is the last of four components.
    Fourth,
}

#[derive(Clone, Copy)]
pub struct Form {
    pub operation: Operation,
    pub level: Level,
    pub offset: Offset,
    pub projection: Projection,
    pub compares: bool,
}

impl Form {
    pub fn plain(operation: Operation) -> Self {
        Self {
            operation,
            level: Level::Implicit,
            offset: Offset::None,
            projection: Projection::None,
            compares: false,
        }
    }

    pub fn sample(level: Level) -> Self {
        Self {
            level,
            ..Self::plain(Operation::Sample)
        }
    }

    pub fn comparing(self) -> Self {
        Self {
            compares: true,
            ..self
        }
    }

    pub fn with_offset(self, offset: Offset) -> Self {
        Self { offset, ..self }
    }

    /// What its result's components are.
    pub fn result(self, texels: Number) -> Number {
        match self.operation {
            Operation::Size | Operation::Levels | Operation::Samples => Number::Int,
            Operation::LevelOfDetail => Number::Float,
            _ => texels,
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.operation)?;
        if self.operation == Operation::Sample {
            write!(f, " {:?}", self.level)?;
        }
        if self.offset != Offset::None {
            write!(f, " offset {:?}", self.offset)?;
        }
        if self.projection != Projection::None {
            write!(f, " projection {:?}", self.projection)?;
        }
        f.write_str(if self.compares { " compared" } else { "" })
    }
}

/// How a shader gets at its texture.
#[derive(Clone, Copy, PartialEq)]
pub struct Access {
    /// Whether the texture and its sampler are one variable.
    pub is_combined: bool,
    pub element: Element,
    /// Whether they are passed down through two functions.
    pub is_passed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    /// There is no array.
    None,
    Constant,
    Variable,
}

/// A shader that does whichever of several lookups a uniform names.
#[derive(Clone)]
pub struct Lookups {
    pub shape: Shape,
    pub number: Number,
    pub forms: Vec<Form>,
    pub access: Access,
}

impl Lookups {
    pub fn compares(&self) -> bool {
        self.forms.iter().any(|form| form.compares)
    }
}

/// The first `len` of `x`, `y`, `z` and `w`.
pub fn swizzle(len: usize) -> &'static str {
    &"xyzw"[..len]
}

/// Numbers between commas.
pub fn list(values: &[i32]) -> String {
    let texts: Vec<String> = values.iter().map(i32::to_string).collect();
    texts.join(", ")
}
