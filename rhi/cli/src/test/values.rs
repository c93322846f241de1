//! Numbers with a GLSL type, and their places in a buffer.

use super::Outcome;
use super::words::{Words, hexadecimal, number};
use rhi::Scalar;
use rhi::reflect::{Numeric, ScalarType};

#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub is_std140: bool,
    pub is_row_major: bool,
}

impl Layout {
    /// Reads the words after `layout`.
    pub fn parse(words: &mut Words<'_>, default: Self) -> Outcome<Self> {
        words.try_fold(default, |layout, word| match word {
            "std140" | "std430" => Ok(Self {
                is_std140: word == "std140",
                ..layout
            }),
            "row_major" | "column_major" => Ok(Self {
                is_row_major: word == "row_major",
                ..layout
            }),
            _ => skip!("the layout `{word}` is not known"),
        })
    }
}

pub fn parse_type(name: &str) -> Outcome<Numeric> {
    let sized = [8, 16, 32, 64].into_iter().flat_map(|bits| {
        [
            ScalarType::Int(bits),
            ScalarType::Uint(bits),
            ScalarType::Float(bits),
        ]
    });
    let shapes = |scalar| (0..16).map(move |n| (Numeric::vector(scalar, n % 4 + 1), n / 4 + 1));
    let mut types = sized
        .chain([ScalarType::Bool])
        .flat_map(shapes)
        .map(|(mut ty, columns)| {
            ty.columns = columns;
            ty
        });
    let short = name
        .replace("2x2", "2")
        .replace("3x3", "3")
        .replace("4x4", "4");
    let Some(ty) = types.find(|ty| ty.scalar != ScalarType::Float(8) && ty.to_string() == short)
    else {
        skip!("the type `{name}` is not known")
    };
    Ok(ty)
}

/// A float in hexadecimal is its bit pattern.
pub fn parse_scalar(word: &str, ty: ScalarType) -> Outcome<Scalar> {
    let value = match (hexadecimal(word), ty) {
        (Some(bits), _) => Scalar::from_bits(bits, ty),
        (None, ScalarType::Float(_)) => Scalar::Float(number(
            word.strip_suffix('f')
                .filter(|rest| !rest.ends_with('n'))
                .unwrap_or(word),
        )?),
        (None, _) => Scalar::Int(number(word.trim_end_matches(['u', 'U']))?),
    };
    let Some(bits) = value.to_bits(ty) else {
        fail!("`{word}` does not fit in a {ty}")
    };
    Ok(Scalar::from_bits(bits, ty))
}

/// The rest of a line, as one or more whole values of a type.
pub fn parse_scalars(words: &mut Words<'_>, ty: Numeric) -> Outcome<Vec<Scalar>> {
    let scalars = words
        .map(|word| parse_scalar(word, ty.scalar))
        .collect::<Outcome<Vec<_>>>()?;
    if scalars.is_empty()
        || !scalars
            .len()
            .is_multiple_of((ty.rows * ty.columns) as usize)
    {
        fail!("{} numbers are no whole number of {ty}", scalars.len());
    }
    Ok(scalars)
}

/// An array of values in a buffer.
pub struct Values {
    pub ty: Numeric,
    /// Each number, after its offset.
    pub scalars: Vec<(u64, Scalar)>,
}

impl Values {
    pub fn parse(
        words: &mut Words<'_>,
        mut ty: Numeric,
        start: u32,
        layout: Layout,
    ) -> Outcome<Self> {
        ty.row_major = layout.is_row_major && ty.columns > 1;
        let (length, vectors) = if ty.row_major {
            (ty.columns, ty.rows)
        } else {
            (ty.rows, ty.columns)
        };
        ty.matrix_stride = (length.next_power_of_two() * ty.scalar.size())
            .max(if layout.is_std140 { 16 } else { 0 });
        let starts = (u64::from(start)..).step_by((ty.matrix_stride * vectors) as usize);
        let offsets = starts.flat_map(|start| ty.offsets().map(move |offset| start + offset));
        Ok(Self {
            ty,
            scalars: offsets.zip(parse_scalars(words, ty)?).collect(),
        })
    }

    /// The bytes from the first number to the end of the last.
    pub fn range(&self) -> std::ops::Range<u64> {
        let offsets = || self.scalars.iter().map(|(offset, _)| *offset);
        offsets().min().unwrap_or(0)
            ..offsets().max().unwrap_or(0) + u64::from(self.ty.scalar.size())
    }

    /// Writes them into bytes that begin at offset `base`, and leaves the gaps between them as they are.
    pub fn write(&self, bytes: &mut [u8], base: u64) {
        let size = self.ty.scalar.size() as usize;
        for (offset, scalar) in &self.scalars {
            let bits = scalar.to_bits(self.ty.scalar).unwrap_or(0);
            bytes[(offset - base) as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    }
}

pub fn read_scalar(bytes: &[u8], ty: ScalarType) -> Scalar {
    let bits = bytes[..ty.size() as usize]
        .iter()
        .rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    Scalar::from_bits(bits, ty)
}

pub fn as_float(scalar: Scalar) -> f64 {
    f64::from_bits(scalar.to_bits(ScalarType::Float(64)).unwrap_or(0))
}
