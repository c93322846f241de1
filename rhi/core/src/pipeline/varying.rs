//! The locations and types of a stage's inputs and outputs.

use crate::types::Channel;
use rhi_shader::{DataType, Numeric, ScalarType, Varying};

/// Far more locations than any device has. It bounds the work on an array of hostile length.
const MAX_LOCATIONS: usize = 1024;

/// The scalar or vector at one location of an input or output.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Location {
    pub number: u32,
    pub ty: Numeric,
}

/// Lists the locations that an input or output takes, in order.
pub(super) fn locations(varying: &Varying) -> Vec<Location> {
    let mut types = Vec::new();
    flatten(&varying.ty, &mut types);

    let mut locations = Vec::new();
    let mut number = varying.location;
    for ty in types {
        locations.push(Location { number, ty });
        // A location holds 16 bytes, so the longer vectors of 64 bits take two.
        number = number.saturating_add((ty.rows * ty.scalar.size()).div_ceil(16));
    }
    locations
}

/// Appends the scalars and vectors that make up `ty`. A matrix gives its columns.
fn flatten(ty: &DataType, types: &mut Vec<Numeric>) {
    match ty {
        DataType::Numeric(numeric) => {
            for _ in 0..numeric.columns {
                types.push(Numeric::vector(numeric.scalar, numeric.rows));
            }
        }
        DataType::Array { element, len, .. } => {
            for _ in 0..len.unwrap_or(0) {
                flatten(element, types);
                if types.len() >= MAX_LOCATIONS {
                    break;
                }
            }
        }
        DataType::Struct { members, .. } => {
            for member in members {
                flatten(&member.ty, types);
            }
        }
        _ => {}
    }
}

/// Says whether a shader can read or write channels that are stored this way as `scalar`.
pub(super) fn can_convert(channel: Channel, scalar: ScalarType) -> bool {
    match scalar {
        ScalarType::Int(..=32) => channel == Channel::Sint,
        ScalarType::Uint(..=32) => channel == Channel::Uint,
        ScalarType::Float(..=32) => !matches!(channel, Channel::Sint | Channel::Uint),
        _ => false,
    }
}
