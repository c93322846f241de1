//! Reads the declarations that Metal and HLSL share with C, as naga writes them.

/// A member or a variable, such as `row_major float4x4 bones[2]`.
pub struct Declaration<'t> {
    pub qualifiers: Vec<&'t str>,
    pub ty: &'t str,
    pub name: &'t str,
    /// The length of each array, from the outermost in.
    pub lengths: Vec<u64>,
}

impl<'t> Declaration<'t> {
    pub fn parse(text: &'t str) -> Result<Self, String> {
        let unreadable = || format!("cannot read the declaration `{text}`");
        let mut pieces = text.trim().split('[');
        let mut words: Vec<&str> = pieces
            .next()
            .unwrap_or_default()
            .split_whitespace()
            .collect();
        let name = words.pop().ok_or_else(unreadable)?;
        let ty = words.pop().ok_or_else(unreadable)?;
        let mut lengths = Vec::new();
        for piece in pieces {
            let length = piece.trim_end_matches(']').parse();
            lengths.push(length.map_err(|_| unreadable())?);
        }
        Ok(Self {
            qualifiers: words,
            ty,
            name,
            lengths,
        })
    }

    /// Whether naga added this member to move the next, or to fill its structure.
    pub fn is_padding(&self) -> bool {
        let number = self
            .name
            .strip_prefix("_pad")
            .or(self.name.strip_prefix("_end_pad_"));
        number.is_some_and(|number| number.starts_with(|first: char| first.is_ascii_digit()))
    }
}

/// Reads the declarations between a pair of braces, given the text after the first.
pub fn members(body: &str) -> Result<Vec<Declaration<'_>>, String> {
    let body = body.split('}').next().unwrap_or_default();
    let statements = body.split(';').filter(|text| !text.trim().is_empty());
    statements.map(Declaration::parse).collect()
}

/// Reads the members of the structure that `text` declares under this name.
pub fn structure<'t>(text: &'t str, name: &str) -> Result<Vec<Declaration<'t>>, String> {
    if let Some((_, body)) = text.split_once(&format!("struct {name} {{")) {
        return members(body);
    }
    let typedef = text.split_once(&format!("}} {name};"));
    match typedef.and_then(|(before, _)| before.rsplit_once("typedef struct {")) {
        Some((_, body)) => members(body),
        None => Err(format!("the text does not declare `{name}`")),
    }
}

/// A built-in type such as `float`, `half3` or `float4x2`.
pub struct Numbers {
    /// The bytes of each scalar.
    pub width: u64,
    /// The number of vectors, which is 1 except in a matrix.
    pub vectors: u64,
    /// The length of each vector.
    pub len: u64,
}

impl Numbers {
    /// Reads the name of a type, given the name and the width of each scalar in the language.
    pub fn parse(ty: &str, scalars: &[(&str, u64)]) -> Option<Self> {
        scalars.iter().find_map(|&(scalar, width)| {
            let digit = |byte: u8| u64::from(byte - b'0');
            let (vectors, len) = match *ty.strip_prefix(scalar)?.as_bytes() {
                [] => (1, 1),
                [len @ b'2'..=b'4'] => (1, digit(len)),
                [vectors @ b'2'..=b'4', b'x', len @ b'2'..=b'4'] => (digit(vectors), digit(len)),
                _ => return None,
            };
            Some(Self {
                width,
                vectors,
                len,
            })
        })
    }
}
