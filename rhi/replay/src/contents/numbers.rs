//! The numbers in a buffer, as its shaders declare them.

use super::{Agreement, is_within};
use rhi_core::Scalar;
use rhi_core::shader::{DataType, Numeric, Resource, ScalarType};
use std::ops::Range;
use std::sync::Arc;

/// A shader's block in some bytes of a buffer.
#[derive(Clone, PartialEq)]
pub(crate) struct Block {
    name: String,
    ty: DataType,
    /// Where its first byte is, which after a copy may be before the buffer's.
    origin: i128,
    pub bytes: Range<u64>,
}

impl Block {
    pub fn of(variable: &Resource, bytes: Range<u64>) -> Option<Arc<Self>> {
        let name = if variable.instance_name.is_empty() {
            &variable.name
        } else {
            &variable.instance_name
        };
        Some(Arc::new(Self {
            name: name.clone(),
            ty: variable.kind.block()?.ty.clone(),
            origin: bytes.start.into(),
            bytes,
        }))
    }

    /// The part of it that a copy of the bytes `from` brings to `to`, if there is any.
    pub fn copied(&self, from: Range<u64>, to: u64) -> Option<Arc<Self>> {
        let common = self.bytes.start.max(from.start)..self.bytes.end.min(from.end);
        let moved = |byte: u64| (byte - from.start).saturating_add(to);
        (!common.is_empty()).then(|| {
            let origin = self.origin + i128::from(to) - i128::from(from.start);
            Arc::new(Self {
                origin,
                bytes: moved(common.start)..moved(common.end),
                ..self.clone()
            })
        })
    }
}

/// Some bytes of a buffer.
pub(crate) struct Numbers {
    /// Where they start.
    pub start: u64,
    /// The blocks that may be in them. A later one counts before an earlier one.
    pub blocks: Vec<Arc<Block>>,
    /// What they hold outside those.
    pub otherwise: ScalarType,
}

/// One number.
pub(super) struct Element {
    pub name: String,
    /// Its first byte among those compared, which may lie before them.
    start: i128,
    ty: ScalarType,
}

impl Element {
    fn end(&self) -> i128 {
        self.start + i128::from(self.ty.size())
    }

    fn value(&self, bytes: &[u8]) -> Option<Scalar> {
        let own =
            bytes.get(usize::try_from(self.start).ok()?..usize::try_from(self.end()).ok()?)?;
        let bits = own
            .iter()
            .rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Some(Scalar::from_bits(bits, self.ty))
    }

    pub fn text(&self, bytes: &[u8]) -> String {
        match self.value(bytes) {
            // As a double it would show digits that it does not have.
            Some(Scalar::Float(value)) if self.ty != ScalarType::Float(64) => {
                format!("{:?}", value as f32)
            }
            Some(value) => value.to_string(),
            None => "only partly read".into(),
        }
    }
}

impl Numbers {
    /// The type of the numbers in a Rust type such as `[f32; 4]`. Those of a structure count as bytes.
    pub fn type_named(rust_type: &str) -> ScalarType {
        let innermost = rust_type
            .trim_start_matches('[')
            .split(';')
            .next()
            .unwrap_or_default();
        match innermost
            .split_at_checked(1)
            .map(|(kind, bits)| (kind, bits.parse()))
        {
            Some(("f", Ok(bits @ (32 | 64)))) => ScalarType::Float(bits),
            Some(("i", Ok(bits @ (8 | 16 | 32 | 64)))) => ScalarType::Int(bits),
            Some(("u", Ok(bits @ (16 | 32 | 64)))) => ScalarType::Uint(bits),
            _ => ScalarType::Uint(8),
        }
    }

    pub(super) fn compare(&self, left: &[u8], right: &[u8], tolerance: f64) -> Agreement {
        let mut next = 0;
        while let Some(byte) = (next..left.len()).find(|&byte| left[byte] != right[byte]) {
            let element = self.element_at(byte);
            match (element.value(left), element.value(right)) {
                (Some(Scalar::Float(left)), Some(Scalar::Float(right)))
                    if is_within(left, right, tolerance) =>
                {
                    next = element.end() as usize
                }
                _ => return Agreement::DiffersAt(byte),
            }
        }
        Agreement::Close
    }

    pub(super) fn element_at(&self, byte: usize) -> Element {
        let in_buffer = self.start.saturating_add(byte as u64);
        for block in self
            .blocks
            .iter()
            .rev()
            .filter(|block| block.bytes.contains(&in_buffer))
        {
            let offset = (i128::from(in_buffer) - block.origin) as u64;
            let mut name = block.name.clone();
            if let Some((ty, lead)) = find(&block.ty, offset, &mut name) {
                return Element {
                    name: format!("`{}`", name.trim_start_matches('.')),
                    start: byte as i128 - i128::from(lead),
                    ty,
                };
            }
        }
        let lead = byte % self.otherwise.size() as usize;
        Element {
            name: format!("the {} at byte {}", self.otherwise, in_buffer - lead as u64),
            start: (byte - lead) as i128,
            ty: self.otherwise,
        }
    }
}

/// Adds the path of the number that has a byte to `path`. Gives its type, and its bytes before that one.
fn find(ty: &DataType, offset: u64, path: &mut String) -> Option<(ScalarType, u64)> {
    match ty {
        DataType::Numeric(numeric) => find_component(*numeric, offset, path),
        DataType::Array {
            element, stride, ..
        } => {
            let index = offset.checked_div((*stride).into())?;
            *path += &format!("[{index}]");
            find(element, offset % u64::from(*stride), path)
        }
        DataType::Struct { members, .. } => {
            let earlier = members
                .iter()
                .filter(|member| u64::from(member.offset) <= offset);
            let member = earlier.max_by_key(|member| member.offset)?;
            if !member.name.is_empty() {
                *path += &format!(".{}", member.name);
            }
            find(&member.ty, offset - u64::from(member.offset), path)
        }
        _ => None,
    }
}

fn find_component(numeric: Numeric, offset: u64, path: &mut String) -> Option<(ScalarType, u64)> {
    let size = u64::from(numeric.scalar.size());
    let (position, start) = numeric
        .offsets()
        .enumerate()
        .find(|&(_, start)| (start..start + size).contains(&offset))?;
    let rows = numeric.rows as usize;
    if numeric.columns > 1 {
        *path += &format!("[{}][{}]", position / rows, position % rows);
    } else if rows > 1 {
        *path += [".x", ".y", ".z", ".w"].get(position)?;
    }
    Some((numeric.scalar, offset - start))
}
