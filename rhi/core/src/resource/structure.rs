//! What both levels of acceleration structure have: a native object in a buffer of its own, by which it is tracked.

use super::{Buffer, BufferElement};
use crate::backend::{StructureId, StructureInput, StructureSizes, StructureSpec};
use crate::device::{Device, Named, Owned};
use crate::sync::Role;
use rhi_shader::Result;
use std::sync::Arc;

/// The fields drop in this order, so the native object goes before its memory.
pub(crate) struct Structure {
    native: Owned<StructureId>,
    pub storage: BufferElement,
    pub address: u64,
    pub sizes: StructureSizes,
}

impl Structure {
    /// Makes one that can be built from an input.
    ///
    /// # Safety
    /// The input is within the device's features and limits.
    pub unsafe fn for_input(
        device: &Arc<Device>,
        input: &StructureInput,
        label: &str,
    ) -> Result<Self> {
        // SAFETY: the caller has checked the input.
        let sizes = device.call("structure_sizes", |driver| unsafe {
            driver.structure_sizes(input)
        })?;
        let role = match input {
            StructureInput::Geometries { .. } => Role::Blas,
            StructureInput::Instances { .. } => Role::Tlas,
        };
        Self::new(device, role, sizes, label)
    }

    pub fn new(
        device: &Arc<Device>,
        role: Role,
        sizes: StructureSizes,
        label: &str,
    ) -> Result<Self> {
        let buffer = Buffer::create_for(role, device, sizes.structure.max(1), label)?;
        let spec = StructureSpec {
            is_top_level: role == Role::Tlas,
            start: buffer.span(0),
            size: buffer.size(),
        };
        // SAFETY: every block is aligned for a structure, and this one outlives the native object.
        let (id, address) = device.call("create_structure", |driver| unsafe {
            driver.create_structure(&spec)
        })?;
        Ok(Self {
            native: Owned::new(device, id),
            storage: buffer.slice(..).into(),
            address,
            sizes,
        })
    }

    pub fn id(&self) -> StructureId {
        self.native.id
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.native.device
    }

    pub fn label(&self) -> &str {
        self.storage.buffer.label()
    }

    pub fn name(&self) -> Named<'_> {
        Named::new("acceleration structure", self.label())
    }
}
