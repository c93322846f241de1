//! Acceleration structures, the work that makes them, and the state of ray-tracing pipelines.

use super::{QueriesId, Span, StructureId};
use crate::types::IndexFormat;
use bytemuck::{Pod, Zeroable};
use std::sync::Arc;

/// The offsets of acceleration structures and of their scratch memory are multiples of this.
pub const STRUCTURE_ALIGNMENT: u64 = 256;
/// The bytes of a box: its least corner and then its greatest, as floats.
pub const BOX_SIZE: u64 = 24;
/// The bytes of a position, as floats.
pub const POSITION_SIZE: u64 = 12;

/// What an acceleration structure is made from.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum StructureInput {
    /// Geometries of one kind, for a bottom-level structure.
    Geometries {
        geometries: Arc<[GeometrySpec]>,
        is_updatable: bool,
        is_compactable: bool,
    },
    /// [`NativeInstance`]s, for a top-level structure. They have a place only when it is built.
    Instances { start: Option<Span>, count: u32 },
}

/// Some triangles or boxes.
#[derive(Clone, Copy, Debug)]
pub struct GeometrySpec {
    /// Where they are.
    pub primitives: Primitives,
    /// Their number.
    pub count: u32,
    /// Whether hits on them skip the any-hit stage.
    pub is_opaque: bool,
}

/// Where the primitives of a geometry are.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Primitives {
    /// `vertex_count` positions that are `stride` bytes apart, and three indices or positions for each triangle.
    Triangles {
        vertices: Span,
        stride: u32,
        vertex_count: u32,
        indices: Option<(IndexFormat, Span)>,
    },
    /// Tightly packed boxes.
    Boxes(Span),
}

/// An instance, as Vulkan and Direct3D lay it out.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct NativeInstance {
    /// The rows of its matrix.
    pub transform: [[f32; 4]; 3],
    /// Its custom index in the low 24 bits, and its mask above.
    pub index_and_mask: u32,
    /// Its first hit record.
    pub hit_record: u32,
    /// The address of its bottom-level structure.
    pub structure: u64,
}

/// The bytes that a structure needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct StructureSizes {
    /// For itself.
    pub structure: u64,
    /// While it is built.
    pub build_scratch: u64,
    /// While it is updated.
    pub update_scratch: u64,
}

/// An acceleration structure to make, in part of a buffer.
#[derive(Clone, Copy, Debug)]
pub struct StructureSpec {
    /// Whether it holds instances.
    pub is_top_level: bool,
    /// Its first byte.
    pub start: Span,
    /// Its size.
    pub size: u64,
}

/// Work on one acceleration structure.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Build {
    /// Builds it anew, or updates it in place from the same input with other positions.
    FromInput {
        structure: StructureId,
        input: StructureInput,
        is_update: bool,
        scratch: Span,
        scratch_size: u64,
    },
    /// Writes its compacted size to the first of some queries.
    Measure {
        structure: StructureId,
        queries: QueriesId,
    },
    /// Compacts it into another structure, which has that size.
    Compact { from: StructureId, to: StructureId },
}

/// The shaders that run for one record, as positions among the stages of their pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ShaderGroup {
    /// A ray generation, miss or callable shader. Without one it is a hit group.
    pub general: Option<u32>,
    /// A hit group's closest-hit shader.
    pub closest_hit: Option<u32>,
    /// A hit group's any-hit shader.
    pub any_hit: Option<u32>,
    /// A hit group's intersection shader, if it is for boxes.
    pub intersection: Option<u32>,
}

/// One entry of a shader binding table.
#[derive(Clone, Debug)]
pub struct Record {
    /// A position among the groups.
    pub group: usize,
    /// What its shaders read as their record.
    pub data: Vec<u8>,
}

/// What a ray-tracing pipeline has besides its stages.
#[derive(Clone, Debug, Default)]
pub struct RayTracingState {
    /// The groups that records refer to.
    pub groups: Vec<ShaderGroup>,
    /// The records for ray generation, of which there is one, for misses, for hits and for calls.
    pub records: [Vec<Record>; 4],
    /// How deeply rays may be traced.
    pub max_recursion: u32,
}
