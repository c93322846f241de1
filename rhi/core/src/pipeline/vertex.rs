//! How vertex buffers feed a vertex shader.

use crate::backend::{Attribute, VertexBufferState};
use crate::device::Device;
use crate::types::{Channel, VertexAttribute, VertexLayout};
use rhi_shader::{DataType, Feature, Numeric, Result, ScalarType, Varying, ensure, error};

/// The type at each location of an input or output.
pub(super) fn locations(varying: &Varying) -> Vec<(u32, Numeric)> {
    fn flatten(ty: &DataType, into: &mut Vec<Numeric>) {
        match ty {
            DataType::Numeric(numeric) => into.extend(
                (0..numeric.columns).map(|_| Numeric::vector(numeric.scalar, numeric.rows)),
            ),
            // The cap is far above any device's locations, and bounds the work on a hostile length.
            DataType::Array { element, len, .. } => (0..len.unwrap_or(0))
                .take_while(|_| {
                    flatten(element, into);
                    into.len() < 1024
                })
                .for_each(drop),
            DataType::Struct { members, .. } => {
                members.iter().for_each(|member| flatten(&member.ty, into))
            }
            _ => {}
        }
    }
    let mut types = Vec::new();
    flatten(&varying.ty, &mut types);
    (0..)
        .map(|index| varying.location.saturating_add(index))
        .zip(types)
        .collect()
}

/// Can a shader read or write channels stored this way as `scalar`?
pub(super) fn converts(channel: Channel, scalar: ScalarType) -> bool {
    match scalar {
        ScalarType::Int(..=32) => channel == Channel::Sint,
        ScalarType::Uint(..=32) => channel == Channel::Uint,
        ScalarType::Float(..=32) => !matches!(channel, Channel::Sint | Channel::Uint),
        _ => false,
    }
}

/// Checks the layouts against a shader's inputs, and keeps what that reads.
pub(super) fn resolve(
    device: &Device,
    layouts: &[VertexLayout],
    inputs: &[Varying],
) -> Result<Vec<VertexBufferState>> {
    let limits = &device.capabilities.limits;
    within_limit!(
        layouts.len(),
        limits.max_vertex_buffers,
        "its number of vertex buffers"
    );
    let mut states = Vec::new();
    for (
        slot,
        &VertexLayout {
            stride, step_rate, ..
        },
    ) in layouts.iter().enumerate()
    {
        within_limit!(
            stride,
            limits.max_vertex_stride,
            "the stride of vertex buffer {slot}"
        );
        ensure!(
            stride > 0 && stride.is_multiple_of(4),
            InvalidInput,
            "the stride of vertex buffer {slot} is {stride}; pad it to a multiple of 4"
        );
        ensure!(
            step_rate.is_none_or(|rate| (1..=u16::MAX.into()).contains(&rate)),
            InvalidInput,
            "the step rate of vertex buffer {slot} has to be from 1 to 65535"
        );
        if step_rate > Some(1) {
            device.require(
                Feature::InstanceStepRate,
                format_args!("vertex buffer {slot}"),
            )?;
        }
        states.push(VertexBufferState {
            slot,
            stride,
            step_rate: step_rate.unwrap_or(0),
            attributes: Vec::new(),
            extent: 0,
        });
    }
    for (input, (location, ty)) in inputs
        .iter()
        .flat_map(|input| locations(input).into_iter().map(move |at| (input, at)))
    {
        let name = format!("input `{}` at location {location}", input.name);
        within_limit!(
            u64::from(location) + 1,
            limits.max_vertex_attributes,
            "the number of attributes up to {name}"
        );
        let all = layouts
            .iter()
            .enumerate()
            .flat_map(|(slot, layout)| layout.attributes.iter().map(move |a| (slot, a)));
        let mut feeding = all.filter(|(_, attribute)| attribute.location == location);
        let (slot, &VertexAttribute { format, offset, .. }) = feeding
            .next()
            .ok_or_else(|| error!(Binding, "nothing feeds {name}; add an attribute"))?;
        ensure!(
            feeding.next().is_none(),
            Binding,
            "two attributes feed {name}"
        );
        let (state, mut info, size) = (&mut states[slot], format.info(), format.size());
        ensure!(
            converts(info.channel, ty.scalar),
            Binding,
            "{name} is a {ty}, which {format:?} cannot feed"
        );
        ensure!(
            offset.saturating_add(size) <= state.stride,
            InvalidInput,
            "{name} ends past the stride of {}",
            state.stride
        );
        ensure!(
            offset.is_multiple_of(size.min(4)),
            InvalidInput,
            "{name} is at offset {offset}; align it to {}",
            size.min(4)
        );
        // Few devices fetch three 16-bit components. The alignment leaves room for a fourth, which nothing reads.
        if info.components == 3 && info.bits == 16 {
            ensure!(
                input.component + ty.rows <= 3,
                Unsupported,
                "{name} is a {ty}; to feed it from {format:?}, give it 3 components"
            );
            info.components = 4;
        }
        state.extent = state.extent.max(offset + size);
        if state
            .attributes
            .iter()
            .all(|known| known.location != location)
        {
            state.attributes.push(Attribute {
                location,
                offset,
                format: info,
            });
        }
    }
    states.retain(|state| !state.attributes.is_empty());
    Ok(states)
}
