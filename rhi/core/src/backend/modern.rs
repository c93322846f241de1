//! The part of the contract that buffer addresses, tables and ray tracing need.

use super::{Bound, Driver, Objects, StructureInput, StructureSizes, StructureSpec, lacks};
use rhi_shader::Result;

/// Buffer addresses, the heap behind tables, and acceleration structures.
///
/// The rules of [`Driver`] hold here too. A driver that lacks one of these leaves its method as it is.
pub trait ModernFeatures: Driver {
    /// Gives the address by which shaders reach a buffer.
    ///
    /// # Safety
    /// The device has that feature, and the buffer is neither imported pages nor a host's that lacks an address.
    unsafe fn buffer_address(&self, _buffer: &Self::Buffer) -> Result<u64> {
        Err(lacks("buffer addresses"))
    }

    /// Puts a sampled texture with its sampler, or a storage buffer, at an index of the
    /// [heap](rhi_shader::spirv::TEXTURE_HEAP).
    ///
    /// # Safety
    /// The index is below `max_table_members`, and no unfinished work reaches it. The resource outlives the work that will.
    unsafe fn write_heap(
        &self,
        _index: u32,
        _member: Bound,
        _objects: &Objects<Self>,
    ) -> Result<()> {
        Err(lacks("tables"))
    }

    /// Says how much memory an acceleration structure needs for an input, or for one with fewer instances.
    ///
    /// # Safety
    /// The input is within the device's features and limits.
    unsafe fn structure_sizes(&self, _input: &StructureInput) -> Result<StructureSizes> {
        Err(lacks("acceleration structures"))
    }

    /// Makes an acceleration structure that is not built yet, and gives its address.
    ///
    /// # Safety
    /// Its bytes are aligned and lie inside their buffer, which outlives it.
    unsafe fn create_structure(
        &self,
        _spec: &StructureSpec,
        _objects: &Objects<Self>,
    ) -> Result<(Self::Structure, u64)> {
        Err(lacks("acceleration structures"))
    }
}
