//! How callers name specialization constants, and give them values.

use rhi_shader::{Constant, Scalar};
use std::fmt;

/// A specialization constant's id, or its name. Both `u32` and strings convert to one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConstantKey {
    /// The number in `layout(constant_id = …)` or `local_size_x_id = …`.
    Id(u32),
    /// The name that the shader gives to the specialization constant.
    Name(Box<str>),
}

impl From<u32> for ConstantKey {
    fn from(id: u32) -> Self {
        Self::Id(id)
    }
}

impl From<&str> for ConstantKey {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

impl From<&String> for ConstantKey {
    fn from(name: &String) -> Self {
        name.as_str().into()
    }
}

impl From<String> for ConstantKey {
    fn from(name: String) -> Self {
        Self::Name(name.into())
    }
}

impl fmt::Display for ConstantKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "constant {id}"),
            Self::Name(name) => write!(f, "constant `{name}`"),
        }
    }
}

impl ConstantKey {
    pub(super) fn matches(&self, constant: &Constant) -> bool {
        match self {
            Self::Id(id) => *id == constant.id,
            Self::Name(name) => !name.is_empty() && **name == constant.name,
        }
    }
}

/// The value that a description gives to a constant.
#[derive(Clone, Debug)]
pub(crate) struct ConstantValue {
    pub key: ConstantKey,
    pub value: Scalar,
}
