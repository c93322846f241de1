//! How vertex buffers feed a vertex shader.

use super::varying::{Location, can_convert, locations};
use crate::backend::{Attribute, VertexBufferState};
use crate::device::Device;
use crate::types::{Limits, VertexAttribute, VertexFormat, VertexInfo, VertexLayout};
use rhi_shader::{Feature, Result, Varying, ensure, error};
use std::fmt;

/// Strides are multiples of this, and so are the offsets of attributes that are at least as large.
const ALIGNMENT: u32 = 4;
const MAX_STEP_RATE: u32 = u16::MAX as u32;

/// Checks the layouts against a shader's inputs, and keeps the buffers and attributes that it
/// reads.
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

    let mut buffers = Vec::new();
    for (slot, layout) in layouts.iter().enumerate() {
        check_layout(device, slot, layout)?;
        buffers.push(VertexBufferState {
            slot,
            stride: layout.stride,
            step_rate: layout.step_rate.filter(|_| layout.stride > 0).unwrap_or(0),
            attributes: Vec::new(),
            extent: 0,
        });
    }

    for varying in inputs {
        for location in locations(varying) {
            let input = Input { varying, location };
            input.check_location(limits)?;
            let source = input.find_source(layouts)?;
            input.require_format(device, source.attribute.format)?;
            input.check_attribute(source.attribute, buffers[source.slot].stride, limits)?;
            input.add_to(&mut buffers[source.slot], source.attribute)?;
        }
    }
    buffers.retain(|buffer| !buffer.attributes.is_empty());
    Ok(buffers)
}

fn check_layout(device: &Device, slot: usize, layout: &VertexLayout) -> Result<()> {
    let limits = &device.capabilities.limits;
    let stride = layout.stride;
    within_limit!(
        stride,
        limits.max_vertex_stride,
        "the stride of vertex buffer {slot}"
    );
    ensure!(
        stride.is_multiple_of(ALIGNMENT),
        InvalidInput,
        "the stride of vertex buffer {slot} is {stride}; pad it to a multiple of {ALIGNMENT}"
    );

    if let Some(step_rate) = layout.step_rate {
        ensure!(
            (1..=MAX_STEP_RATE).contains(&step_rate),
            InvalidInput,
            "the step rate of vertex buffer {slot} has to be from 1 to {MAX_STEP_RATE}"
        );
        if step_rate > 1 {
            device.require(
                Feature::InstanceStepRate,
                format_args!("vertex buffer {slot}"),
            )?;
        }
    }
    Ok(())
}

/// One location of an input of the vertex shader.
struct Input<'a> {
    varying: &'a Varying,
    location: Location,
}

/// The attribute that feeds an [`Input`], and the slot of its buffer.
struct Source {
    slot: usize,
    attribute: VertexAttribute,
}

impl Input<'_> {
    fn check_location(&self, limits: &Limits) -> Result<()> {
        let count = u64::from(self.location.number) + 1;
        within_limit!(
            count,
            limits.max_vertex_attributes,
            "the number of attributes up to {self}"
        );
        Ok(())
    }

    /// Finds the attribute at its location, and fails unless there is exactly one.
    fn find_source(&self, layouts: &[VertexLayout]) -> Result<Source> {
        let mut source = None;
        for (slot, layout) in layouts.iter().enumerate() {
            for &attribute in &layout.attributes {
                if attribute.location == self.location.number {
                    ensure!(source.is_none(), Binding, "two attributes feed {self}");
                    source = Some(Source { slot, attribute });
                }
            }
        }
        source.ok_or_else(|| error!(Binding, "nothing feeds {self}; add an attribute"))
    }

    /// Adds the attribute that feeds it to its buffer.
    fn add_to(&self, buffer: &mut VertexBufferState, attribute: VertexAttribute) -> Result<()> {
        let format = self.fetched_format(attribute)?;
        let offset = attribute.offset;
        buffer.extent = buffer.extent.max(offset + attribute.format.size());

        // Inputs that take different components of one location share its attribute.
        let location = self.location.number;
        let is_added = buffer
            .attributes
            .iter()
            .any(|added| added.location == location);
        if !is_added {
            buffer.attributes.push(Attribute {
                location,
                offset,
                format,
            });
        }
        Ok(())
    }

    fn require_format(&self, device: &Device, format: VertexFormat) -> Result<()> {
        match format {
            VertexFormat::Unorm8x4Bgra => device.require(Feature::BgraVertices, self),
            VertexFormat::Snorm10x3A2 => device.require(Feature::SignedPackedVertices, self),
            _ => Ok(()),
        }
    }

    fn check_attribute(
        &self,
        attribute: VertexAttribute,
        stride: u32,
        limits: &Limits,
    ) -> Result<()> {
        let VertexAttribute { format, offset, .. } = attribute;
        let ty = self.location.ty;
        ensure!(
            can_convert(format.info().channel, ty.scalar),
            Binding,
            "{self} is a {ty}, which {format:?} cannot feed"
        );
        let end = offset.saturating_add(format.size());
        if stride == 0 {
            within_limit!(end, limits.max_vertex_stride, "the end of {self}");
        }
        ensure!(
            stride == 0 || end <= stride,
            InvalidInput,
            "{self} ends past the stride of {stride}"
        );
        let alignment = format.size().min(ALIGNMENT);
        ensure!(
            offset.is_multiple_of(alignment),
            InvalidInput,
            "{self} is at offset {offset}; align it to {alignment}"
        );
        Ok(())
    }

    /// Gives the format in which the driver is to fetch an attribute.
    fn fetched_format(&self, attribute: VertexAttribute) -> Result<VertexInfo> {
        let format = attribute.format;
        let ty = self.location.ty;
        let mut fetched = format.info();
        // Few devices fetch three 16-bit components. The alignment leaves room for a fourth, which
        // nothing reads.
        if fetched.components == 3 && fetched.bits == 16 {
            ensure!(
                self.varying.component + ty.rows <= 3,
                Unsupported,
                "{self} is a {ty}; to feed it from {format:?}, give it 3 components"
            );
            fetched.components = 4;
        }
        Ok(fetched)
    }
}

impl fmt::Display for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.varying.name;
        let location = self.location.number;
        write!(f, "input `{name}` at location {location}")
    }
}
