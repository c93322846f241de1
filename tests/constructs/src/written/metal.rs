//! Lays out the blocks in a text of Metal's shading language: as C++ does, with vectors aligned to their size.

use super::declarations::{Declaration, Numbers, structure};
use super::layout::{Field, Layout};

const SCALARS: [(&str, u64); 10] = [
    ("char", 1),
    ("uchar", 1),
    ("short", 2),
    ("ushort", 2),
    ("half", 2),
    ("int", 4),
    ("uint", 4),
    ("float", 4),
    ("long", 8),
    ("ulong", 8),
];

struct Measured {
    layout: Layout,
    size: u64,
    alignment: u64,
}

/// Lays out the type of the entry point's argument for a buffer slot.
pub fn block(text: &str, slot: usize) -> Result<Layout, String> {
    let attribute = format!("[[buffer({slot})]]");
    let line = text.lines().find(|line| line.contains(&attribute));
    // The argument is a reference, such as `device Block const& name`.
    let reference = line.and_then(|line| line.split('&').next());
    let ty = reference.and_then(|it| it.split_whitespace().rfind(|&word| word != "const"));
    let ty = ty.ok_or(format!("no argument has {attribute}"))?;
    Ok(measure(text, ty)?.layout)
}

fn measure(text: &str, ty: &str) -> Result<Measured, String> {
    if let Some(measured) = measure_built_in(ty) {
        return Ok(measured);
    }
    // An open array is declared with one element.
    let open_array = format!(" {ty}[1];");
    for line in text.lines() {
        if let Some(rest) = line.strip_prefix("typedef ")
            && let Some(element) = rest.strip_suffix(&open_array)
        {
            return Ok(repeat(measure(text, element)?, None));
        }
    }

    let mut fields = Vec::new();
    let mut end = 0u64;
    let mut alignment = 1;
    for member in structure(text, ty)? {
        let measured = measure_member(text, &member)?;
        let offset = end.next_multiple_of(measured.alignment);
        end = offset + measured.size;
        alignment = alignment.max(measured.alignment);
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
        size: end.next_multiple_of(alignment),
        alignment,
    })
}

fn measure_member(text: &str, member: &Declaration<'_>) -> Result<Measured, String> {
    let mut measured = measure(text, member.ty)?;
    for &len in member.lengths.iter().rev() {
        measured = repeat(measured, Some(len));
    }
    Ok(measured)
}

fn repeat(element: Measured, len: Option<u64>) -> Measured {
    Measured {
        size: element.size * len.unwrap_or(1),
        alignment: element.alignment,
        layout: Layout::Array {
            element: Box::new(element.layout),
            len,
            stride: element.size,
        },
    }
}

fn measure_built_in(ty: &str) -> Option<Measured> {
    let ty = ty
        .trim_start_matches("metal::")
        .trim_start_matches("atomic_");
    let packed = ty.strip_prefix("packed_");
    let Numbers {
        width,
        vectors,
        len,
    } = Numbers::parse(packed.unwrap_or(ty), &SCALARS)?;
    if packed.is_some() {
        return Some(Measured {
            layout: Layout::vector(width, len),
            size: width * len,
            alignment: width,
        });
    }
    let stride = width * len.next_power_of_two();
    Some(Measured {
        layout: Layout::Numbers {
            width,
            rows: len,
            columns: vectors,
            stride,
        },
        size: stride * vectors,
        alignment: stride,
    })
}
