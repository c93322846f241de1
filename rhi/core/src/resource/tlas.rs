//! Top-level acceleration structures, and their instances.

use super::referents::Referents;
use super::{Blas, Held, Reference, Structure};
use crate::backend::{NativeInstance, StructureInput};
use crate::device::{Device, Named};
use rhi_shader::{Result, ensure};
use std::sync::Arc;

/// The numbers of an instance have this many bits.
const NUMBER_BITS: u32 = 24;

/// The capacity and the label of a new [`Tlas`]. A number of instances alone converts to one.
#[derive(Clone, Debug)]
pub struct TlasDesc {
    max_instances: u32,
    label: String,
}

impl TlasDesc {
    /// Describes a top-level acceleration structure for up to this many instances.
    pub fn new(max_instances: u32) -> Self {
        Self {
            max_instances,
            label: String::new(),
        }
    }

    setters! {
        /// Names the acceleration structure in errors.
        label(label: impl Into<String>) => label = label.into();
    }
}

impl From<u32> for TlasDesc {
    fn from(max_instances: u32) -> Self {
        Self::new(max_instances)
    }
}

/// An instance of a [`Blas`] in a scene, with its transform.
#[derive(Clone, Copy, Debug)]
pub struct TlasInstance<'a> {
    pub(crate) blas: &'a Blas,
    pub(crate) transform: [[f32; 4]; 3],
    pub(crate) custom_index: u32,
    pub(crate) mask: u8,
    pub(crate) hit_record: u32,
}

impl<'a> TlasInstance<'a> {
    /// Makes an instance with the identity transform, which every ray sees, and whose custom index
    /// and hit record are 0.
    pub fn new(blas: &'a Blas) -> Self {
        Self {
            blas,
            transform: [
                [1.0, 0.0, 0.0, 0.0],
                [0.0, 1.0, 0.0, 0.0],
                [0.0, 0.0, 1.0, 0.0],
            ],
            custom_index: 0,
            mask: u8::MAX,
            hit_record: 0,
        }
    }

    setters! {
        /// Sets the first three rows of the instance's object-to-world matrix. Each row ends with
        /// its translation.
        transform(rows: [[f32; 4]; 3]) => transform = rows;
        /// Sets the index that shaders read as `gl_InstanceCustomIndexEXT`, which is below 2²⁴.
        custom_index(index: u32) => custom_index = index;
        /// Hides the instance from rays whose cull mask has none of these bits.
        mask(mask: u8) => mask = mask;
        /// Sets the first of the pipeline's [hit records](crate::RayTracingPipelineDesc::hit) that
        /// rays choose among for this instance.
        hit_record(index: u32) => hit_record = index;
    }

    pub(crate) fn to_native(self, device: &Device) -> Result<NativeInstance> {
        let structure = self.blas.structure();
        device.check_owns(structure.device(), structure.name())?;
        ensure!(
            (self.custom_index | self.hit_record) >> NUMBER_BITS == 0,
            LimitExceeded,
            "its custom index and its hit record have {NUMBER_BITS} bits, too few for {} and {}",
            self.custom_index,
            self.hit_record
        );
        Ok(NativeInstance {
            transform: self.transform,
            index_and_mask: self.custom_index | u32::from(self.mask) << NUMBER_BITS,
            hit_record: self.hit_record,
            structure: structure.address,
        })
    }
}

/// A top-level acceleration structure: a scene of instances, which shaders trace rays through. Clones share it.
///
/// [`Recorder::build_tlas`](crate::Recorder::build_tlas) gives it its instances, whose structures it then keeps alive.
///
/// ```
/// # use rhi::{BlasGeometry, BufferUsage, Stage};
/// use rhi::{Binding, Feature, Options, TlasInstance};
///
/// let rhi = rhi::open_with(Options::new().request(Feature::RayQueries))?;
/// if !rhi.has(Feature::RayQueries) {
///     return Ok(());
/// }
/// # let corners = [[-1.0f32, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 1.0, 0.0]];
/// # let vertices = rhi.new_buffer_with(BufferUsage::GEOMETRY, &corners)?;
/// # let triangle = rhi.new_blas(BlasGeometry::triangles(&vertices, 12))?;
/// let glsl = "#version 460
///     #extension GL_EXT_ray_query : require
///     layout(binding = 0) uniform accelerationStructureEXT scene;
///     layout(binding = 1) buffer Hit { float t; };
///     void main() {
///         rayQueryEXT ray;
///         rayQueryInitializeEXT(ray, scene, 0, 0xff, vec3(0), 0, vec3(0, 0, 1), 100);
///         while (rayQueryProceedEXT(ray)) {}
///         t = rayQueryGetIntersectionTEXT(ray, true);
///     }";
/// # let pipeline = rhi.new_compute_pipeline(&rhi::bake::glsl(Stage::Compute, glsl)?)?;
/// # let hit = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
/// let scene = rhi.new_tlas(1)?;
/// let set = rhi.new_shader_resource_bindings([Binding::tlas(0, &scene), Binding::buffer(1, &hit)])?;
///
/// // `triangle` is a `Blas` around the origin, in the plane Z = 0. Move it to Z = 4.
/// let moved = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 4.0]];
/// let mut frame = rhi.begin_frame()?;
/// frame.build_blas(&triangle)?;
/// frame.build_tlas(&scene, &[TlasInstance::new(&triangle).transform(moved)])?;
/// frame.compute_pass().set_pipeline(&pipeline).set_shader_resources(&set).dispatch(1, 1, 1)?;
/// let distance = frame.read_back_buffer::<f32>(&hit, ..)?;
/// frame.end()?;
/// assert!((distance.wait()?[0] - 4.0).abs() < 1e-4);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone)]
pub struct Tlas(Arc<Inner>);
handle_traits!(Tlas);

struct Inner {
    structure: Structure,
    max_instances: u32,
    /// One slot, for the structures of all its instances.
    referents: Arc<Referents>,
}

impl Tlas {
    pub(crate) fn create(device: &Arc<Device>, desc: &TlasDesc) -> Result<Self> {
        let name = Named::new("acceleration structure", &desc.label);
        device.require_structures(name)?;
        let limits = &device.capabilities.limits;
        within_limit!(
            desc.max_instances,
            limits.max_tlas_instances,
            "the number of instances of {name}"
        );
        let input = StructureInput::Instances {
            start: None,
            count: desc.max_instances,
        };
        // SAFETY: the feature and the number of instances were checked above.
        let structure = unsafe { Structure::for_input(device, &input, &desc.label) }
            .map_err(|error| error.about(name))?;
        Ok(Self(Arc::new(Inner {
            structure,
            max_instances: desc.max_instances,
            referents: Referents::new(1),
        })))
    }

    /// Returns the most instances that the acceleration structure can hold.
    pub fn max_instances(&self) -> u32 {
        self.0.max_instances
    }

    /// Returns the acceleration structure's label, which may be empty.
    pub fn label(&self) -> &str {
        self.structure().label()
    }

    pub(crate) fn structure(&self) -> &Structure {
        &self.0.structure
    }

    pub(crate) fn held(&self) -> Held {
        self.0.clone()
    }

    pub(crate) fn reference(&self, blases: Vec<Blas>) -> Reference {
        Reference {
            holder: self.0.referents.clone(),
            slot: 0,
            value: Some(Arc::new(blases)),
        }
    }
}
