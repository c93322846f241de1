//! The two layouts that every dialect of GLSL has.

use super::PlacedStage;
use crate::words::MEMBER_NAME;
use rhi_shader::DataType;

/// A set of rules for the layout of a block.
#[derive(Clone, Copy)]
pub enum Standard {
    /// Matrices, arrays and structures are aligned to 16 bytes.
    Std140,
    /// They are aligned like their parts.
    Std430,
}

impl Standard {
    /// Whether these rules give a type the offsets and strides that it has.
    pub fn gives(self, ty: &DataType) -> bool {
        let least_alignment = match self {
            Self::Std140 => 16,
            Self::Std430 => 1,
        };
        measure(ty, least_alignment).is_some()
    }
}

/// SPIRV-Cross declares a storage block as `std430` if it differs from that only in the strides of its matrices.
/// `number` is the block's position in the stage's list of resources.
pub(super) fn restore_std140(text: String, number: usize, stage: &PlacedStage<'_>) -> String {
    let Some(position) = stage.glsl.resources[number].resource else {
        return text;
    };
    let resource = &stage.entry.reflection.resources[position as usize];
    let Some(block) = resource.kind.block() else {
        return text;
    };
    let std430 = format!("RHI_slot{number}_, std430)");
    let Some((_, rest)) = text.split_once(&std430) else {
        return text;
    };
    let members = rest.split('}').next().unwrap_or_default();
    let is_words = members.contains(MEMBER_NAME);
    if is_words || Standard::Std430.gives(&block.ty) || !Standard::Std140.gives(&block.ty) {
        return text;
    }
    text.replace(&std430, &format!("RHI_slot{number}_, std140)"))
}

struct Extent {
    size: u64,
    alignment: u64,
}

/// Measures a type, if it is laid out by the standard in which matrices, arrays and structures have `least_alignment`.
fn measure(ty: &DataType, least_alignment: u64) -> Option<Extent> {
    let repeat = |element: Extent, count: u32, stride: u32| {
        let alignment = element.alignment.max(least_alignment);
        let stride = u64::from(stride);
        let size = stride * u64::from(count);
        (stride == element.size.next_multiple_of(alignment)).then_some(Extent { size, alignment })
    };
    match ty {
        DataType::Numeric(numeric) => {
            let vector = |len: u32| Extent {
                size: u64::from(numeric.scalar.size() * len),
                alignment: u64::from(numeric.scalar.size() * len.next_power_of_two()),
            };
            if numeric.columns == 1 {
                Some(vector(numeric.rows))
            } else if numeric.row_major {
                repeat(vector(numeric.columns), numeric.rows, numeric.matrix_stride)
            } else {
                repeat(vector(numeric.rows), numeric.columns, numeric.matrix_stride)
            }
        }
        DataType::Array {
            element,
            len,
            stride,
            ..
        } => repeat(
            measure(element, least_alignment)?,
            len.unwrap_or(1),
            *stride,
        ),
        DataType::Struct { members, .. } => {
            let mut end = 0u64;
            let mut alignment = least_alignment;
            for member in members {
                let extent = measure(&member.ty, least_alignment)?;
                let offset = end.next_multiple_of(extent.alignment);
                if offset != u64::from(member.offset) {
                    return None;
                }
                end = offset + extent.size;
                alignment = alignment.max(extent.alignment);
            }
            let size = end.next_multiple_of(alignment);
            Some(Extent { size, alignment })
        }
        _ => None,
    }
}
