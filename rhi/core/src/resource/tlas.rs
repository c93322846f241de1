//! Top-level acceleration structures, and their instances.

use super::referents::Referents;
use super::{Blas, Held, Reference, Structure};
use crate::backend::{NativeInstance, StructureInput};
use crate::device::{Device, Named};
use rhi_shader::{Result, ensure};
use std::sync::Arc;

/// The numbers of an instance have this many bits.
const NUMBER_BITS: u32 = 24;

/// The description of a [`Tlas`]. A number of instances alone converts to one.
#[derive(Clone, Debug)]
pub struct TlasDesc {
    max_instances: u32,
    label: String,
}

impl TlasDesc {
    /// A structure for up to this many instances.
    pub fn new(max_instances: u32) -> Self {
        Self {
            max_instances,
            label: String::new(),
        }
    }

    setters! {
        /// Names it in errors.
        label(label: impl Into<String>) => label = label.into();
    }
}

impl From<u32> for TlasDesc {
    fn from(max_instances: u32) -> Self {
        Self::new(max_instances)
    }
}

/// A [`Blas`] with its place in a scene.
#[derive(Clone, Copy, Debug)]
pub struct TlasInstance<'a> {
    pub(crate) blas: &'a Blas,
    pub(crate) transform: [[f32; 4]; 3],
    pub(crate) custom_index: u32,
    pub(crate) mask: u8,
    pub(crate) hit_record: u32,
}

impl<'a> TlasInstance<'a> {
    /// An instance that is not moved, that every ray sees, and whose numbers are 0.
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
        /// Sets the first three rows of the matrix from the object to the world. Each ends with its translation.
        transform(rows: [[f32; 4]; 3]) => transform = rows;
        /// Sets what shaders read as `gl_InstanceCustomIndexEXT`, which is below 2²⁴.
        custom_index(index: u32) => custom_index = index;
        /// Hides it from the rays whose mask has none of these bits.
        mask(mask: u8) => mask = mask;
        /// Sets the first of the pipeline's [hit records](crate::RayTracingPipelineDesc::hit) that rays choose among.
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

    /// The most instances that it takes.
    pub fn max_instances(&self) -> u32 {
        self.0.max_instances
    }

    /// Its label, which may be empty.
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
