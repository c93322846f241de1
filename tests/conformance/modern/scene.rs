//! Geometry to trace, and a camera that looks at it in each way that a device has.
//!
//! The camera sends a ray along +Z through the middle of each of four columns, from a Z of 0.

use crate::harness::*;

/// The geometry usage, and another so that shaders can write it.
pub const GEOMETRY: BufferUsage = BufferUsage::GEOMETRY.union(BufferUsage::STORAGE);

/// Bakes a stage that may trace rays in either way.
pub fn stage(stage: Stage, source: &str) -> Shader {
    let extension = if source.contains("rayQueryEXT") {
        "GL_EXT_ray_query"
    } else {
        "GL_EXT_ray_tracing"
    };
    graphics_shader(&[(
        stage,
        &format!("#version 460\n#extension {extension} : require\n{source}"),
    )])
}

/// A triangle that only the ray of one column meets, at a distance.
pub fn triangle(column: u32, distance: u32) -> [[f32; 3]; 3] {
    let (x, z) = (column as f32, distance as f32);
    [[x - 0.4, -1.0, z], [x + 0.4, -1.0, z], [x, 1.0, z]]
}

pub fn triangles(gpu: &Gpu, triangles: &[[[f32; 3]; 3]]) -> Result<BlasGeometry> {
    Ok(BlasGeometry::triangles(
        &gpu.new_buffer_with(GEOMETRY, triangles)?,
        12,
    ))
}

/// A box that only the ray of one column enters, at a distance.
pub fn cube(gpu: &Gpu, column: u32, distance: u32) -> Result<BlasGeometry> {
    let (x, z) = (column as f32, distance as f32);
    let corners = [x - 0.4, -1.0, z, x + 0.4, 1.0, z + 1.0];
    Ok(BlasGeometry::boxes(
        &gpu.new_buffer_with(GEOMETRY, &corners)?,
    ))
}

pub fn built(gpu: &Gpu, desc: impl Into<BlasDesc>) -> Result<Blas> {
    let blas = gpu.new_blas(desc)?;
    gpu.frame(|frame| frame.build_blas(&blas))?;
    Ok(blas)
}

pub fn scene_of(gpu: &Gpu, instances: &[TlasInstance<'_>]) -> Result<Tlas> {
    let tlas = gpu.new_tlas(instances.len() as u32)?;
    gpu.frame(|frame| frame.build_tlas(&tlas, instances))?;
    Ok(tlas)
}

pub fn moved(blas: &Blas, columns: f32, distance: f32) -> TlasInstance<'_> {
    TlasInstance::new(blas).transform([
        [1.0, 0.0, 0.0, columns],
        [0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 1.0, distance],
    ])
}

/// The digits of a hit are its custom index, geometry, primitive and distance. A miss is 0.
const DIGITS: &str = "
    uint digits(int custom, int geometry, int primitive, float distance) {
        return 1000 * custom + 100 * geometry + 10 * primitive + uint(round(distance));
    }";

pub const BINDINGS: &str = "
    layout(binding = 0) uniform accelerationStructureEXT scene;
    layout(binding = 1) buffer Hits { uint hits[4]; };";

/// Defines `uint look(uint column)`. Rays have the mask 1, and pass through the first of triangles that are not opaque.
pub fn query() -> String {
    format!(
        "{DIGITS}
        uint look(uint column) {{
            rayQueryEXT ray;
            rayQueryInitializeEXT(ray, scene, 0, 1, vec3(column, 0, 0), 0.0, vec3(0, 0, 1), 100.0);
            while (rayQueryProceedEXT(ray)) {{
                if (rayQueryGetIntersectionTypeEXT(ray, false) == gl_RayQueryCandidateIntersectionAABBEXT) {{
                    rayQueryGenerateIntersectionEXT(ray, 9.0);
                }} else if (rayQueryGetIntersectionPrimitiveIndexEXT(ray, false) > 0) {{
                    rayQueryConfirmIntersectionEXT(ray);
                }}
            }}
            if (rayQueryGetIntersectionTypeEXT(ray, true) == gl_RayQueryCommittedIntersectionNoneEXT) {{ return 0; }}
            return digits(
                rayQueryGetIntersectionInstanceCustomIndexEXT(ray, true), rayQueryGetIntersectionGeometryIndexEXT(ray, true),
                rayQueryGetIntersectionPrimitiveIndexEXT(ray, true), rayQueryGetIntersectionTEXT(ray, true));
        }}"
    )
}

/// Defines the same for a pipeline that has [`with_records`].
pub const TRACE: &str = "
    layout(location = 0) rayPayloadEXT uint hit;
    uint look(uint column) {
        traceRayEXT(scene, 0, 1, 0, 0, 0, vec3(column, 0, 0), 0.0, vec3(0, 0, 1), 100.0, 0);
        return hit;
    }";

pub fn ray_generation() -> Shader {
    let main = "void main() { hits[gl_LaunchIDEXT.x] = look(gl_LaunchIDEXT.x); }";
    stage(Stage::RayGeneration, &format!("{BINDINGS}{TRACE}{main}"))
}

/// Adds a miss, and hit records for triangles and then for boxes.
pub fn with_records(generation: &Shader) -> RayTracingPipelineDesc {
    let payload = "layout(location = 0) rayPayloadInEXT uint hit;";
    let closest = format!(
        "{payload}{DIGITS}
        void main() {{ hit = digits(gl_InstanceCustomIndexEXT, gl_GeometryIndexEXT, gl_PrimitiveID, gl_HitTEXT); }}"
    );
    let closest = ShaderRecord::new(&stage(Stage::ClosestHit, &closest));
    let any = "void main() { if (gl_PrimitiveID == 0) { ignoreIntersectionEXT; } }";
    let intersection = "void main() { reportIntersectionEXT(9.0, 0); }";
    RayTracingPipelineDesc::new(generation)
        .miss(&stage(
            Stage::Miss,
            &format!("{payload} void main() {{ hit = 0; }}"),
        ))
        .hit(closest.clone().shader(&stage(Stage::AnyHit, any)))
        .hit(closest.shader(&stage(Stage::Intersection, intersection)))
}

pub fn bind(gpu: &Gpu, tlas: &Tlas, hits: &Buffer) -> Result<ShaderResourceBindings> {
    gpu.new_shader_resource_bindings([Binding::tlas(0, tlas), Binding::buffer(1, hits)])
}

/// The hits of a ray-tracing pipeline.
pub fn traced(gpu: &Gpu, pipeline: &RayTracingPipeline, tlas: &Tlas) -> Result<Vec<u32>> {
    let hits = gpu.zeros(4)?;
    let set = bind(gpu, tlas, &hits)?;
    gpu.frame(|frame| {
        frame
            .ray_tracing_pass()
            .set_pipeline(pipeline)
            .set_shader_resources(&set)
            .trace_rays(4, 1, 1)
    })?;
    gpu.read(&hits)
}

pub struct Camera<'a> {
    gpu: &'a Gpu,
    by_query: Option<ComputePipeline>,
    by_pipeline: Option<RayTracingPipeline>,
}

impl<'a> Camera<'a> {
    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        let mut camera = Self {
            gpu,
            by_query: None,
            by_pipeline: None,
        };
        if gpu.has(Feature::RayQueries) {
            let main = "
                layout(local_size_x = 4) in;
                void main() { hits[gl_LocalInvocationIndex] = look(gl_LocalInvocationIndex); }";
            let shader = stage(Stage::Compute, &format!("{BINDINGS}{}{main}", query()));
            camera.by_query = Some(gpu.new_compute_pipeline(&shader)?);
        }
        if gpu.has(Feature::RayTracing) || camera.by_query.is_none() {
            camera.by_pipeline =
                Some(gpu.new_ray_tracing_pipeline(with_records(&ray_generation()))?);
        }
        Ok(camera)
    }

    /// Gives the hits, on which both ways agree.
    pub fn look(&self, tlas: &Tlas) -> Result<Vec<u32>> {
        let mut results = Vec::new();
        if let Some(pipeline) = &self.by_query {
            let hits = self.gpu.zeros(4)?;
            self.gpu
                .dispatch(pipeline, &bind(self.gpu, tlas, &hits)?, 1)?;
            results.push(self.gpu.read(&hits)?);
        }
        if let Some(pipeline) = &self.by_pipeline {
            results.push(traced(self.gpu, pipeline, tlas)?);
        }
        assert_eq!(results.first(), results.last());
        Ok(results.remove(0))
    }
}
