//! Bottom-level acceleration structures, and the geometry that they are made from.

use super::{BufferElement, BufferSlice, Structure};
use crate::backend::{
    BOX_SIZE, GeometrySpec, POSITION_SIZE, Primitives, Span, StructureInput, StructureSizes,
};
use crate::device::{Device, Named};
use crate::sync::Role;
use crate::types::{BufferUsage, IndexFormat};
use rhi_shader::{Result, ensure};
use std::sync::Arc;

/// The triangles or boxes of a [`Blas`], in buffers with [`BufferUsage::GEOMETRY`]. They are opaque
/// by default.
#[derive(Clone, Debug)]
pub struct BlasGeometry {
    pub(crate) data: BufferElement,
    /// `None` for boxes.
    pub(crate) vertex_stride: Option<u32>,
    pub(crate) indices: Option<Indices>,
    pub(crate) is_opaque: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Indices {
    pub format: IndexFormat,
    pub data: BufferElement,
}

impl BlasGeometry {
    /// Describes triangles whose vertex positions are three `f32` at the start of each `stride`
    /// bytes. Without indices, each three vertices are a triangle.
    pub fn triangles<'a>(vertices: impl Into<BufferSlice<'a>>, stride: u32) -> Self {
        Self {
            vertex_stride: Some(stride),
            ..Self::boxes(vertices)
        }
    }

    /// Describes axis-aligned boxes of six `f32` each: the minimum corner, and then the maximum.
    /// Shaders find the hits inside them.
    pub fn boxes<'a>(boxes: impl Into<BufferSlice<'a>>) -> Self {
        Self {
            data: boxes.into().into(),
            vertex_stride: None,
            indices: None,
            is_opaque: true,
        }
    }

    /// Sets the geometry's index buffer, with three indices for each triangle. They cannot be
    /// checked, and have to name vertices that were given.
    #[must_use]
    pub fn indices<'a>(mut self, format: IndexFormat, indices: impl Into<BufferSlice<'a>>) -> Self {
        self.indices = Some(Indices {
            format,
            data: indices.into().into(),
        });
        self
    }

    setters! {
        /// Sets whether the geometry is opaque, so that every hit counts. If not, an any-hit shader
        /// or a ray query decides.
        opaque(is_opaque: bool) => is_opaque = is_opaque;
    }

    fn buffers(&self) -> impl Iterator<Item = &BufferElement> {
        let indices = self.indices.iter().map(|indices| &indices.data);
        indices.chain([&self.data])
    }

    fn resolve(&self, device: &Device) -> Result<GeometrySpec> {
        let Some(stride) = self.vertex_stride else {
            ensure!(
                self.indices.is_none(),
                InvalidInput,
                "boxes take no indices"
            );
            return Ok(GeometrySpec {
                primitives: Primitives::Boxes(aligned_start(device, &self.data, 8)?),
                count: whole_count(self.data.range.len(), BOX_SIZE, "bytes of boxes")?,
                is_opaque: self.is_opaque,
            });
        };
        ensure!(
            u64::from(stride) >= POSITION_SIZE && stride.is_multiple_of(4),
            InvalidInput,
            "the stride of {stride} has to be a multiple of 4, and at least {POSITION_SIZE}"
        );
        let vertices = aligned_start(device, &self.data, 4)?;
        // The last vertex needs only its position.
        let after_first = self.data.range.len().checked_sub(POSITION_SIZE);
        let vertex_count = after_first.map_or(0, |rest| rest / u64::from(stride) + 1);
        ensure!(vertex_count > 0, OutOfRange, "it has no vertex");
        let mut indices = None;
        let count = match &self.indices {
            Some(Indices { format, data }) => {
                let size = u64::from(format.size());
                indices = Some((*format, aligned_start(device, data, size)?));
                whole_count(data.range.len(), 3 * size, "bytes of indices")?
            }
            None => whole_count(vertex_count, 3, "vertices")?,
        };
        let vertex_count = whole_count(vertex_count, 1, "vertices")?;
        Ok(GeometrySpec {
            primitives: Primitives::Triangles {
                vertices,
                stride,
                vertex_count,
                indices,
            },
            count,
            is_opaque: self.is_opaque,
        })
    }
}

fn aligned_start(device: &Device, data: &BufferElement, alignment: u64) -> Result<Span> {
    let slice = data.slice();
    slice.check(device)?;
    data.buffer.check_usage(BufferUsage::GEOMETRY)?;
    ensure!(
        slice.span().offset.is_multiple_of(alignment),
        InvalidInput,
        "its data starts at a multiple of {alignment}, not at {} of {}",
        slice.start,
        data.buffer.name()
    );
    Ok(slice.span())
}

/// Divides some of `what` into primitives.
fn whole_count(total: u64, each: u64, what: &str) -> Result<u32> {
    ensure!(
        total.is_multiple_of(each),
        InvalidInput,
        "it has {total} {what}, which is no multiple of {each}"
    );
    let count = total / each;
    ensure!(
        count <= u32::MAX.into(),
        LimitExceeded,
        "it has {total} {what}; divide it"
    );
    Ok(count as u32)
}

/// The geometries and the settings of a new [`Blas`]. A [`BlasGeometry`] alone converts to one.
#[derive(Clone, Debug)]
pub struct BlasDesc {
    pub(crate) geometries: Vec<BlasGeometry>,
    pub(crate) is_updatable: bool,
    pub(crate) label: String,
}

impl BlasDesc {
    /// Describes a bottom-level acceleration structure whose geometries are all triangles or all
    /// boxes. Shaders number them in this order.
    pub fn new(geometries: impl IntoIterator<Item = BlasGeometry>) -> Self {
        Self {
            geometries: geometries.into_iter().collect(),
            is_updatable: false,
            label: String::new(),
        }
    }

    setters! {
        /// Sets whether [`update_blas`](crate::Recorder::update_blas) may refit the structure,
        /// which makes the structure a little larger and slower.
        updatable(is_updatable: bool) => is_updatable = is_updatable;
        /// Names the acceleration structure in errors.
        label(label: impl Into<String>) => label = label.into();
    }

    fn resolve(&self, device: &Device, is_compactable: bool) -> Result<StructureInput> {
        device.require_structures("it")?;
        let limits = &device.capabilities.limits;
        ensure!(
            !self.geometries.is_empty(),
            InvalidInput,
            "it has no geometry"
        );
        within_limit!(
            self.geometries.len(),
            limits.max_blas_geometries,
            "its number of geometries"
        );
        let has_boxes = self.geometries[0].vertex_stride.is_none();
        let mut geometries = Vec::new();
        let mut primitives = 0;
        for (number, geometry) in self.geometries.iter().enumerate() {
            ensure!(
                geometry.vertex_stride.is_none() == has_boxes,
                InvalidInput,
                "it has both triangles and boxes; make a structure of each"
            );
            let spec = geometry
                .resolve(device)
                .map_err(|error| error.about(format_args!("geometry {number}")))?;
            primitives += u64::from(spec.count);
            geometries.push(spec);
        }
        within_limit!(
            primitives,
            limits.max_blas_primitives,
            "its number of primitives"
        );
        Ok(StructureInput::Geometries {
            geometries: geometries.into(),
            is_updatable: self.is_updatable,
            is_compactable,
        })
    }
}

impl From<BlasGeometry> for BlasDesc {
    fn from(geometry: BlasGeometry) -> Self {
        Self::new([geometry])
    }
}

/// A bottom-level acceleration structure: the triangles or boxes of one object, arranged for tracing rays. Clones share it.
///
/// It keeps the buffers of its geometry alive, and [`Recorder::build_blas`](crate::Recorder::build_blas) builds it from
/// what they hold at that point.
///
/// [`Tlas`](crate::Tlas) has an example that traces a ray.
///
/// ```
/// use rhi::{BlasDesc, BlasGeometry, BufferUsage, Feature, IndexFormat, Options};
///
/// let rhi = rhi::open_with(Options::new().request(Feature::RayQueries))?;
/// if !rhi.has(Feature::RayQueries) {
///     return Ok(());
/// }
/// let corners = [[0.0f32, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]];
/// let vertices = rhi.new_buffer_with(BufferUsage::GEOMETRY, &corners)?;
/// let indices = rhi.new_buffer_with(BufferUsage::GEOMETRY, &[0u16, 1, 2, 2, 1, 3])?;
/// let quad = BlasGeometry::triangles(&vertices, 12).indices(IndexFormat::Uint16, &indices);
/// let blas = rhi.new_blas(BlasDesc::new([quad]).updatable(true))?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame.build_blas(&blas)?;
/// // Move a vertex, and refit the structure.
/// frame.upload_buffer(&vertices, 0, &[0.0f32, 0.0, 0.5])?;
/// frame.update_blas(&blas)?;
/// frame.end()?;
/// assert!(blas.size() > 0);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone)]
pub struct Blas(Arc<Inner>);
handle_traits!(Blas);

struct Inner {
    structure: Structure,
    /// A compact structure has none.
    source: Option<BlasSource>,
}

/// What a structure is built from.
pub(crate) struct BlasSource {
    pub input: StructureInput,
    pub buffers: Vec<BufferElement>,
    pub is_updatable: bool,
    /// Only a capture needs these.
    pub geometries: Vec<BlasGeometry>,
}

impl Blas {
    pub(crate) fn create(
        device: &Arc<Device>,
        desc: &BlasDesc,
        is_compactable: bool,
    ) -> Result<Self> {
        let name_it = |error: rhi_shader::Error| {
            error.about(Named::new("acceleration structure", &desc.label))
        };
        let input = desc.resolve(device, is_compactable).map_err(name_it)?;
        // SAFETY: resolving the description has checked the input.
        let structure =
            unsafe { Structure::for_input(device, &input, &desc.label) }.map_err(name_it)?;
        let buffers = desc.geometries.iter().flat_map(BlasGeometry::buffers);
        let source = BlasSource {
            input,
            buffers: buffers.cloned().collect(),
            is_updatable: desc.is_updatable,
            geometries: desc.geometries.clone(),
        };
        Ok(Self(Arc::new(Inner {
            structure,
            source: Some(source),
        })))
    }

    /// Makes one for this to be compacted into.
    pub(crate) fn with_compacted_size(&self, size: u64) -> Result<Self> {
        let sizes = StructureSizes {
            structure: size,
            ..StructureSizes::default()
        };
        let structure = Structure::new(self.structure().device(), Role::Blas, sizes, self.label())?;
        Ok(Self(Arc::new(Inner {
            structure,
            source: None,
        })))
    }

    /// Returns the acceleration structure's size in bytes.
    pub fn size(&self) -> u64 {
        self.structure().sizes.structure
    }

    /// Returns the acceleration structure's label, which may be empty.
    pub fn label(&self) -> &str {
        self.structure().label()
    }

    pub(crate) fn structure(&self) -> &Structure {
        &self.0.structure
    }

    pub(crate) fn source(&self) -> Option<&BlasSource> {
        self.0.source.as_ref()
    }

    pub(crate) fn held(&self) -> super::Held {
        self.0.clone()
    }
}
