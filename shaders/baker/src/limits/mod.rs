//! Refuses shaders that are small to store and huge to compile.
//!
//! No compiler can be stopped once it has begun, so each is given only what has been measured first. Each front end
//! checks its text, in its own `limits`, and the SPIR-V of every language is checked here before it is translated.
//! `docs/shaders.md` lists the limits beside the largest real shaders.

pub(crate) mod constants;
pub(crate) mod spirv;

use rhi_shader::{Result, ensure};

/// The most tokens in a text, after any macros.
const MAX_TOKENS: usize = 500_000;
/// The deepest nesting of brackets, branches or calls. It is SPIR-V's own limit for branches.
const MAX_NESTING: usize = 1023;
/// The most members of a type, with those of the structures within it.
const MAX_MEMBERS: u64 = 4096;
/// The deepest nesting of arrays and structures.
const MAX_TYPE_DEPTH: u32 = 64;
/// The most scalars in a value, in a uniform block, or in a variable that each invocation has to itself.
const MAX_VALUE_SCALARS: u64 = 1 << 18;
/// The most locations of inputs and outputs. A patch of 32 vertices has 1,024 each way on the largest devices.
const MAX_LOCATIONS: u64 = 4096;

pub(crate) fn check_locations(locations: u64) -> Result<()> {
    ensure!(
        locations <= MAX_LOCATIONS,
        LimitExceeded,
        "the inputs and outputs take {locations} locations or more, past the limit of {MAX_LOCATIONS}"
    );
    Ok(())
}

pub(crate) fn check_token_count(count: usize) -> Result<()> {
    ensure!(
        count <= MAX_TOKENS,
        LimitExceeded,
        "the text is past the limit of {MAX_TOKENS} tokens; use loops and functions, and put data in a buffer"
    );
    Ok(())
}

/// Fails if `what`, a plural, nest too deep.
pub(crate) fn check_nesting(depth: usize, what: &str) -> Result<()> {
    ensure!(
        depth <= MAX_NESTING,
        LimitExceeded,
        "{what} nest deeper than the limit of {MAX_NESTING}"
    );
    Ok(())
}

/// The measures of a type that decide how long a compiler takes over it.
#[derive(Clone, Copy)]
pub(crate) struct TypeSize {
    /// The types in its tree. The element of an array counts once.
    members: u64,
    depth: u32,
    /// Its scalars, vectors and columns. Each element of an array counts.
    pub vectors: u64,
    pub scalars: u64,
}

impl TypeSize {
    pub const SCALAR: Self = Self::vector(1);

    pub const fn vector(len: u32) -> Self {
        Self {
            members: 1,
            depth: 0,
            vectors: 1,
            scalars: len as u64,
        }
    }

    /// An array of this type, or a matrix of it.
    pub fn repeated(self, len: u64) -> Self {
        Self {
            members: self.members,
            depth: self.depth + 1,
            vectors: self.vectors.saturating_mul(len),
            scalars: self.scalars.saturating_mul(len),
        }
    }

    /// Even an empty structure counts as a scalar, since an array of them takes time too.
    pub fn structure(members: impl IntoIterator<Item = Self>) -> Self {
        let mut sum = Self {
            members: 1,
            depth: 1,
            vectors: 0,
            scalars: 0,
        };
        for member in members {
            sum.members = sum.members.saturating_add(member.members);
            sum.depth = sum.depth.max(member.depth + 1);
            sum.vectors = sum.vectors.saturating_add(member.vectors);
            sum.scalars = sum.scalars.saturating_add(member.scalars);
        }
        sum.vectors = sum.vectors.max(1);
        sum.scalars = sum.scalars.max(1);
        sum
    }

    /// Fails if no shader may declare the type. Its `name` may be empty.
    pub fn check(self, name: &str) -> Result<()> {
        ensure!(
            self.members <= MAX_MEMBERS && self.depth <= MAX_TYPE_DEPTH,
            LimitExceeded,
            "{} is past the limit of {MAX_MEMBERS} members in {MAX_TYPE_DEPTH} levels; use arrays",
            describe("type", name)
        );
        Ok(())
    }

    /// Fails if the type is too large for anything but a storage buffer or shared memory.
    pub fn check_value(self, name: &str) -> Result<()> {
        ensure!(
            self.scalars <= MAX_VALUE_SCALARS,
            LimitExceeded,
            "{} has {} scalars, past the limit of {MAX_VALUE_SCALARS}; keep it in a storage buffer, and use its elements",
            describe("value", name),
            self.scalars
        );
        Ok(())
    }
}

fn describe(noun: &str, name: &str) -> String {
    if name.is_empty() {
        return format!("a {noun}");
    }
    format!("the {noun} `{name}`")
}
