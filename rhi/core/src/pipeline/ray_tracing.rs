//! Ray-tracing pipelines, and their description.

use super::common::{Common, DynamicOffset};
use super::constant::ConstantValue;
use super::recipe::{Recipe, Source};
use super::stage::EntryPoint;
use super::{Pipeline, common_setters};
use crate::backend::{RayTracingState, Record, ShaderGroup};
use crate::device::{Device, Named};
use crate::resource::{BindingKey, Layouts};
use crate::types::Limits;
use bytemuck::Pod;
use rhi_shader::{Feature, Result, Scalar, Shader, Stage, bail, ensure};
use std::collections::HashMap;
use std::sync::Arc;

/// The ray-tracing shaders that run for one kind of ray, hit or call, with the data that they read
/// from their `shaderRecordEXT` block. A `&Shader` alone converts to one.
///
/// It takes from its shaders only the stages that its place in the pipeline calls for, so one package may serve several.
#[derive(Clone, Debug)]
pub struct ShaderRecord {
    pub(crate) shaders: Vec<Shader>,
    pub(crate) entry_points: HashMap<Stage, String>,
    pub(crate) data: Vec<u8>,
}

impl ShaderRecord {
    /// Makes a shader record with the stages of `shader` and no data.
    pub fn new(shader: &Shader) -> Self {
        Self {
            shaders: vec![shader.clone()],
            entry_points: HashMap::new(),
            data: Vec::new(),
        }
    }

    /// Adds the stages of another shader, for a hit record.
    #[must_use]
    pub fn shader(mut self, shader: &Shader) -> Self {
        self.shaders.push(shader.clone());
        self
    }

    /// Chooses a stage's entry point by name, where the record's shaders have several.
    #[must_use]
    pub fn entry_point(mut self, stage: Stage, name: impl Into<String>) -> Self {
        self.entry_points.insert(stage, name.into());
        self
    }

    /// Sets the record's data, laid out as the shaders' `shaderRecordEXT` block is.
    #[must_use]
    pub fn data<T: Pod>(self, value: &T) -> Self {
        self.data_bytes(bytemuck::bytes_of(value))
    }

    /// Sets the record's data from bytes, for data whose size is only known at run time.
    #[must_use]
    pub fn data_bytes(mut self, bytes: &[u8]) -> Self {
        self.data = bytes.to_vec();
        self
    }
}

impl From<&Shader> for ShaderRecord {
    fn from(shader: &Shader) -> Self {
        Self::new(shader)
    }
}

/// One of the lists of a pipeline's records.
struct RecordKind {
    name: &'static str,
    stages: &'static [Stage],
}

/// In the order of [`RayTracingState::records`].
const KINDS: [RecordKind; 4] = [
    RecordKind {
        name: "ray generation",
        stages: &[Stage::RayGeneration],
    },
    RecordKind {
        name: "miss",
        stages: &[Stage::Miss],
    },
    RecordKind {
        name: "hit",
        stages: &[Stage::ClosestHit, Stage::AnyHit, Stage::Intersection],
    },
    RecordKind {
        name: "callable",
        stages: &[Stage::Callable],
    },
];

/// The shader records and the recursion depth of a new ray-tracing pipeline. Its miss, hit and
/// callable records each count from 0, in the order added.
///
/// The numbers by which shaders and instances choose records cannot be checked, and have to name ones that exist.
///
/// ```
/// # use rhi::{Binding, BlasGeometry, BufferUsage, Stage, TlasInstance};
/// use rhi::{Feature, Options, RayTracingPipelineDesc, ShaderRecord};
///
/// let rhi = rhi::open_with(Options::new().request(Feature::RayTracing))?;
/// if !rhi.has(Feature::RayTracing) {
///     return Ok(());
/// }
/// # let bake = |stage, text| rhi::bake::glsl(stage, &format!("#extension GL_EXT_ray_tracing : require\n{text}"));
/// # let camera = bake(Stage::RayGeneration, "
/// #     layout(binding = 0) uniform accelerationStructureEXT scene;
/// #     layout(binding = 1) buffer Results { uint results[]; };
/// #     layout(location = 0) rayPayloadEXT uint payload;
/// #     void main() {
/// #         traceRayEXT(scene, 0, 0xff, 0, 0, 0, vec3(gl_LaunchIDEXT.x * 5, 0, -1), 0, vec3(0, 0, 1), 9, 0);
/// #         results[gl_LaunchIDEXT.x] = payload;
/// #     }")?;
/// # let report = "layout(location = 0) rayPayloadInEXT uint payload;
/// #     layout(shaderRecordEXT) buffer Record { uint value; };
/// #     void main() { payload = value; }";
/// # let surface = bake(Stage::ClosestHit, report)?;
/// # let sky = bake(Stage::Miss, report)?;
/// # let corners = [[-1.0f32, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 1.0, 0.0]];
/// # let vertices = rhi.new_buffer_with(BufferUsage::GEOMETRY, &corners)?;
/// # let triangle = rhi.new_blas(BlasGeometry::triangles(&vertices, 12))?;
/// # let scene = rhi.new_tlas(1)?;
/// # let results = rhi.new_buffer(BufferUsage::STORAGE, 8)?;
/// # let set = rhi.new_shader_resource_bindings([Binding::tlas(0, &scene), Binding::buffer(1, &results)])?;
/// // `camera` traces one ray that hits and one that misses, and stores their payloads.
/// // `surface` and `sky` each set the payload to the number in their record.
/// let desc = RayTracingPipelineDesc::new(&camera)
///     .hit(ShaderRecord::new(&surface).data(&7u32))
///     .miss(ShaderRecord::new(&sky).data(&9u32));
/// let pipeline = rhi.new_ray_tracing_pipeline(desc)?;
///
/// let mut frame = rhi.begin_frame()?;
/// # frame.build_blas(&triangle)?;
/// # frame.build_tlas(&scene, &[TlasInstance::new(&triangle)])?;
/// frame.ray_tracing_pass().set_pipeline(&pipeline).set_shader_resources(&set).trace_rays(2, 1, 1)?;
/// let payloads = frame.read_back_buffer::<u32>(&results, ..)?;
/// frame.end()?;
/// assert_eq!(payloads.wait()?, [7, 9]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RayTracingPipelineDesc {
    pub(crate) generation: ShaderRecord,
    pub(crate) misses: Vec<ShaderRecord>,
    pub(crate) hits: Vec<ShaderRecord>,
    pub(crate) callables: Vec<ShaderRecord>,
    pub(crate) max_recursion: u32,
    pub(crate) common: Common,
}

impl RayTracingPipelineDesc {
    /// Describes a pipeline with this ray generation shader, and a recursion depth of 1, so that no
    /// other stage traces rays.
    pub fn new(ray_generation: impl Into<ShaderRecord>) -> Self {
        Self {
            generation: ray_generation.into(),
            misses: Vec::new(),
            hits: Vec::new(),
            callables: Vec::new(),
            max_recursion: 1,
            common: Common::default(),
        }
    }

    /// Adds a record with a miss shader.
    #[must_use]
    pub fn miss(mut self, record: impl Into<ShaderRecord>) -> Self {
        self.misses.push(record.into());
        self
    }

    /// Adds a hit record, with any of a closest-hit, an any-hit and an intersection shader. The
    /// record is for boxes if it has an intersection shader, and otherwise for triangles.
    #[must_use]
    pub fn hit(mut self, record: impl Into<ShaderRecord>) -> Self {
        self.hits.push(record.into());
        self
    }

    /// Adds a record with a callable shader.
    #[must_use]
    pub fn callable(mut self, record: impl Into<ShaderRecord>) -> Self {
        self.callables.push(record.into());
        self
    }

    setters! {
        /// Sets the greatest recursion depth of rays. With 2, the shaders of a first ray can trace
        /// another.
        max_recursion(depth: u32) => max_recursion = depth;
    }

    common_setters!();

    fn compile(&self, device: &Arc<Device>, layouts: &Arc<Layouts>) -> Result<RayTracingPipeline> {
        device.require(Feature::RayTracing, "it")?;
        let limits = &device.capabilities.limits;
        ensure!(
            self.max_recursion > 0,
            InvalidInput,
            "its `max_recursion` cannot be 0"
        );
        within_limit!(
            self.max_recursion,
            limits.max_ray_recursion,
            "its `max_recursion`"
        );

        let mut gatherer = Gatherer::default();
        let mut records = <[Vec<Record>; 4]>::default();
        let lists = [
            std::slice::from_ref(&self.generation),
            &self.misses,
            &self.hits,
            &self.callables,
        ];
        for ((kind, given), gathered) in KINDS.iter().zip(lists).zip(&mut records) {
            for (number, record) in given.iter().enumerate() {
                let added = gatherer.add(record, kind, limits);
                gathered.push(
                    added.map_err(|error| {
                        error.about(format_args!("{} record {number}", kind.name))
                    })?,
                );
            }
        }
        let mut recipe = Recipe::new(device, gatherer.entry_points, &self.common)?;
        recipe.source = device
            .is_captured
            .then(|| Box::new(Source::RayTracing(self.clone())));
        for stage in &recipe.stages {
            let kind = stage.reflection.stage;
            ensure!(
                self.max_recursion > 1
                    || kind == Stage::RayGeneration
                    || !stage.module.traces_rays(),
                InvalidInput,
                "its {kind} shader traces rays too, so it needs a `max_recursion` of 2 or more"
            );
        }
        recipe.ray_tracing = Some(RayTracingState {
            groups: gatherer.groups,
            records,
            max_recursion: self.max_recursion,
        });
        Pipeline::new(device, layouts, recipe, &self.common).map(RayTracingPipeline)
    }
}

/// Lists each entry point and each group once, however many records have it.
#[derive(Default)]
struct Gatherer {
    entry_points: Vec<EntryPoint>,
    groups: Vec<ShaderGroup>,
}

impl Gatherer {
    fn add(&mut self, record: &ShaderRecord, kind: &RecordKind, limits: &Limits) -> Result<Record> {
        within_limit!(
            record.data.len(),
            limits.max_shader_record_size,
            "the size of its data"
        );
        if let Some(stage) = record
            .entry_points
            .keys()
            .find(|stage| !kind.stages.contains(stage))
        {
            bail!(
                InvalidInput,
                "it has no {stage} stage to choose an entry point for"
            );
        }
        let mut group = ShaderGroup::default();
        for &stage in kind.stages {
            let name = record.entry_points.get(&stage).map(String::as_str);
            let Some(entry_point) = EntryPoint::find(&record.shaders, stage, name)? else {
                continue;
            };
            let block = entry_point.entry().reflection.shader_record.as_ref();
            let needed = block.map_or(0, |block| block.ty.size());
            let given = record.data.len() as u64;
            ensure!(
                needed <= given,
                Binding,
                "its {stage} shader reads {needed} bytes of data, and {given} are given"
            );
            let position = Some(self.position_of(entry_point));
            match stage {
                Stage::ClosestHit => group.closest_hit = position,
                Stage::AnyHit => group.any_hit = position,
                Stage::Intersection => group.intersection = position,
                _ => group.general = position,
            }
        }
        ensure!(
            group != ShaderGroup::default(),
            InvalidInput,
            "its shader has no {} entry point",
            kind.name
        );
        let known = self.groups.iter().position(|known| *known == group);
        let position = known.unwrap_or(self.groups.len());
        if known.is_none() {
            self.groups.push(group);
        }
        Ok(Record {
            group: position,
            data: record.data.clone(),
        })
    }

    fn position_of(&mut self, entry_point: EntryPoint) -> u32 {
        let address = entry_point.address();
        if let Some(position) = self
            .entry_points
            .iter()
            .position(|known| known.address() == address)
        {
            return position as u32;
        }
        self.entry_points.push(entry_point);
        self.entry_points.len() as u32 - 1
    }
}

/// A compiled ray-tracing pipeline, with its shader records. Clones share it.
/// [`RayTracingPipelineDesc`] has an example.
#[derive(Clone)]
pub struct RayTracingPipeline(pub(crate) Arc<Pipeline>);
handle_traits!(RayTracingPipeline);

impl RayTracingPipeline {
    pub(crate) fn create(
        device: &Arc<Device>,
        layouts: &Arc<Layouts>,
        desc: &RayTracingPipelineDesc,
    ) -> Result<Self> {
        let compiled = desc.compile(device, layouts);
        compiled
            .map_err(|error| error.about(Named::new("ray-tracing pipeline", &desc.common.label)))
    }

    /// Returns the pipeline's label, which may be empty.
    pub fn label(&self) -> &str {
        &self.0.recipe.label
    }
}
