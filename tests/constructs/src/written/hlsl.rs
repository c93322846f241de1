//! Lays out the constant buffers in a text of HLSL, which packs them into registers of 16 bytes.
//!
//! A vector never straddles two registers. Each structure, element of an array and vector of a matrix starts a new
//! one, and the next member may share the last of those.

use super::declarations::{Declaration, Numbers, members, structure};
use super::layout::{Field, Layout};

const REGISTER_SIZE: u64 = 16;

const SCALARS: [(&str, u64); 9] = [
    ("half", 2),
    ("int16_t", 2),
    ("uint16_t", 2),
    ("int", 4),
    ("uint", 4),
    ("float", 4),
    ("double", 8),
    ("int64_t", 8),
    ("uint64_t", 8),
];

struct Measured {
    layout: Layout,
    /// The bytes up to the end of the last scalar.
    size: u64,
    alignment: u64,
}

/// Lays out the constant buffer in a register space.
pub fn block(text: &str, space: usize) -> Result<Layout, String> {
    let register = match space {
        0 => "register(b0) {".into(),
        _ => format!("register(b0, space{space}) {{"),
    };
    let (_, body) = text
        .split_once(&register)
        .ok_or(format!("no constant buffer is in space {space}"))?;
    match &members(body)?[..] {
        [variable] => Ok(measure(text, variable)?.layout),
        _ => Err("a constant buffer has other than one variable".into()),
    }
}

fn measure(text: &str, declaration: &Declaration<'_>) -> Result<Measured, String> {
    let mut measured = match Numbers::parse(declaration.ty, &SCALARS) {
        Some(numbers) => {
            // naga keeps each column of a matrix in a row of HLSL's.
            if numbers.vectors > 1 && !declaration.qualifiers.contains(&"row_major") {
                return Err(format!("`{}` is transposed", declaration.name));
            }
            measure_numbers(numbers)
        }
        None => measure_structure(text, declaration.ty)?,
    };
    for &len in declaration.lengths.iter().rev() {
        let stride = measured.size.next_multiple_of(REGISTER_SIZE);
        measured = Measured {
            size: stride * (len - 1) + measured.size,
            alignment: REGISTER_SIZE,
            layout: Layout::Array {
                element: Box::new(measured.layout),
                len: Some(len),
                stride,
            },
        };
    }
    Ok(measured)
}

fn measure_numbers(
    Numbers {
        width,
        vectors,
        len,
    }: Numbers,
) -> Measured {
    let stride = (width * len).next_multiple_of(REGISTER_SIZE);
    Measured {
        layout: Layout::Numbers {
            width,
            rows: len,
            columns: vectors,
            stride,
        },
        size: stride * (vectors - 1) + width * len,
        alignment: if vectors > 1 { REGISTER_SIZE } else { width },
    }
}

fn measure_structure(text: &str, name: &str) -> Result<Measured, String> {
    let mut fields = Vec::new();
    let mut end = 0u64;
    for member in structure(text, name)? {
        let measured = measure(text, &member)?;
        let mut offset = end.next_multiple_of(measured.alignment);
        if offset % REGISTER_SIZE + measured.size > REGISTER_SIZE {
            offset = offset.next_multiple_of(REGISTER_SIZE);
        }
        end = offset + measured.size;
        if !member.is_padding() {
            fields.push(Field {
                name: member.name.into(),
                offset,
                layout: measured.layout,
            });
        }
    }
    Ok(Measured {
        layout: Layout::Struct(fields),
        size: end,
        alignment: REGISTER_SIZE,
    })
}
