//! How vertex buffers feed a vertex shader.

use crate::backend::{Attribute, Channel, VertexBufferState, VertexInfo};
use crate::device::Device;
use crate::{Feature, Result, ensure, error, within_limit};
use rhi_shader::{DataType, Numeric, ScalarType, Varying};

macro_rules! vertex_formats {
    ($($channel:ident $bits:literal $doc:literal: $($name:ident $components:literal)*;)*) => {
        /// What a vertex attribute is made of. Components that it lacks read as 0, and the fourth as 1.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum VertexFormat {
            $($(#[doc = concat!($components, " of ", $doc)] $name,)*)*
        }

        impl VertexFormat {
            /// Every format. Later releases may add more.
            pub const ALL: &[VertexFormat] = &[$($(Self::$name,)*)*];

            fn info(self) -> VertexInfo {
                match self {
                    $($(Self::$name => VertexInfo { channel: Channel::$channel, bits: $bits, components: $components },)*)*
                }
            }
        }
    };
}

vertex_formats! {
    Float 32 "`f32`.": Float32 1 Float32x2 2 Float32x3 3 Float32x4 4;
    Uint 32 "`u32`.": Uint32 1 Uint32x2 2 Uint32x3 3 Uint32x4 4;
    Sint 32 "`i32`.": Sint32 1 Sint32x2 2 Sint32x3 3 Sint32x4 4;
    Float 16 "half floats.": Float16 1 Float16x2 2 Float16x3 3 Float16x4 4;
    Uint 16 "`u16`.": Uint16 1 Uint16x2 2 Uint16x3 3 Uint16x4 4;
    Sint 16 "`i16`.": Sint16 1 Sint16x2 2 Sint16x3 3 Sint16x4 4;
    Unorm 16 "`u16`, normalized to 0..1.": Unorm16 1 Unorm16x2 2 Unorm16x4 4;
    Snorm 16 "`i16`, normalized to -1..1.": Snorm16 1 Snorm16x2 2 Snorm16x4 4;
    Uint 8 "`u8`.": Uint8 1 Uint8x2 2 Uint8x4 4;
    Sint 8 "`i8`.": Sint8 1 Sint8x2 2 Sint8x4 4;
    Unorm 8 "`u8`, normalized to 0..1.": Unorm8 1 Unorm8x2 2 Unorm8x4 4;
    Snorm 8 "`i8`, normalized to -1..1.": Snorm8 1 Snorm8x2 2 Snorm8x4 4;
}

impl VertexFormat {
    /// Its size in bytes.
    pub fn size(self) -> u32 {
        self.info().bits / 8 * self.info().components
    }
}

/// The attributes in one vertex buffer. Its stride is a multiple of 4, as is the offset of any attribute of more
/// than 2 bytes. A matrix takes one attribute for each column.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "QRhiVertexInputLayout", alias = "QRhiVertexInputBinding")]
pub struct VertexLayout {
    stride: u32,
    step_rate: Option<u32>,
    attributes: Vec<(u32, VertexFormat, u32)>,
}

impl VertexLayout {
    /// A buffer with an element of `stride` bytes for each vertex.
    pub fn per_vertex(stride: u32) -> Self {
        Self {
            stride,
            step_rate: None,
            attributes: Vec::new(),
        }
    }

    /// A buffer with an element of `stride` bytes for each instance.
    pub fn per_instance(stride: u32) -> Self {
        Self::per_vertex(stride).step_rate(1)
    }

    setters! {
        /// Makes each element serve this many instances, up to 65,535.
        step_rate(instances: u32) => step_rate = Some(instances);
    }

    /// Feeds the shader's input at `location` from `offset` bytes into each element.
    #[must_use]
    #[doc(alias = "QRhiVertexInputAttribute")]
    pub fn attribute(mut self, location: u32, format: VertexFormat, offset: u32) -> Self {
        self.attributes.push((location, format, offset));
        self
    }
}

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
        let mut feeding = all.filter(|(_, attribute)| attribute.0 == location);
        let (slot, &(_, format, offset)) = feeding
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
