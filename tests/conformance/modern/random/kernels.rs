//! The shaders of the random programs: each source of values, in each stage that a device has.

use super::program::{Kernel, Place, Source};
use crate::harness::*;
use crate::modern::scene;

pub enum Pipeline {
    Compute(ComputePipeline),
    Graphics(GraphicsPipeline),
    Rays(RayTracingPipeline),
}

impl Kernel {
    /// Lists all that a device can run.
    pub fn all(gpu: &Gpu) -> Vec<Self> {
        let mut kernels = Vec::new();
        for place in [
            Place::Compute,
            Place::RayGeneration,
            Place::Fragment,
            Place::Mesh,
        ] {
            let has_place = match place {
                Place::RayGeneration => gpu.has(Feature::RayTracing),
                Place::Mesh => gpu.has(Feature::MeshShaders),
                Place::Compute | Place::Fragment => true,
            };
            for source in [Source::Tables, Source::Address, Source::Scene] {
                let has_source = match source {
                    Source::Tables => true,
                    Source::Address => gpu.has(Feature::BufferAddresses),
                    Source::Scene => place == Place::RayGeneration || gpu.has(Feature::RayQueries),
                };
                if has_place && has_source {
                    kernels.push(Self { place, source });
                }
            }
        }
        kernels
    }

    /// Defines `uint value(uint element)`. It idles first, which gives a missing barrier the time to show.
    fn definitions(self, side: u32) -> String {
        let is_trace = self.place == Place::RayGeneration;
        let meshes = if self.place == Place::Mesh {
            "#extension GL_EXT_mesh_shader : require"
        } else {
            ""
        };
        let rays = match self.source {
            _ if is_trace => "#extension GL_EXT_ray_tracing : require",
            Source::Scene => "#extension GL_EXT_ray_query : require",
            _ => "",
        };
        let address = if self.source == Source::Address {
            "Words"
        } else {
            "uvec2"
        };
        let (resources, fetch) = match self.source {
            Source::Tables => (
                "layout(binding = 0) readonly buffer Member { uint words[]; } buffers[];
                layout(binding = 2) uniform sampler2D textures[];"
                    .to_owned(),
                "uint texel = packUnorm4x8(textureLod(textures[index], (vec2(element % SIDE, element / SIDE) + 0.5) / SIDE, 0.0));
                return buffers[index].words[min(element, max(buffers[index].words.length(), 1) - 1)] ^ (texel << 8 | texel >> 24);",
            ),
            Source::Address => (
                "layout(buffer_reference, buffer_reference_align = 4) readonly buffer Words { uint words[]; };".to_owned(),
                "return from.words[element];",
            ),
            Source::Scene => {
                let look = if is_trace { scene::TRACE.to_owned() } else { scene::query() };
                (format!("layout(binding = 0) uniform accelerationStructureEXT scene;{look}"), "return look(0);")
            }
        };
        format!(
            "#version 460
            #extension GL_EXT_nonuniform_qualifier : require
            #extension GL_EXT_buffer_reference : require
            {meshes}
            {rays}
            const uint SIDE = {side};
            {resources}
            layout(push_constant) uniform Choice {{ {address} from; uint index; uint zero; }};
            uint fetch(uint element) {{ {fetch} }}
            uint value(uint element) {{
                uint noise = element;
                for (uint turn = 0; turn < SIDE; turn++) {{ noise = noise * noise + turn; }}
                return fetch(element + noise * zero) * 31 + 7;
            }}"
        )
    }

    pub fn compile(self, gpu: &Gpu, side: u32) -> Result<Pipeline> {
        let definitions = self.definitions(side);
        let results = "layout(binding = 1) writeonly buffer Results { uint results[]; };";
        let color = "layout(location = 0) out vec4 color;";
        let desc = match self.place {
            Place::Compute => {
                let main = "layout(local_size_x = 64) in;
                    void main() { results[gl_GlobalInvocationID.x] = value(gl_GlobalInvocationID.x); }";
                return gpu
                    .compute(&format!("{definitions}{results}{main}"))
                    .map(Pipeline::Compute);
            }
            Place::RayGeneration => {
                let main = "void main() { results[gl_LaunchIDEXT.x] = value(gl_LaunchIDEXT.x); }";
                let generation = graphics_shader(&[(
                    Stage::RayGeneration,
                    &format!("{definitions}{results}{main}"),
                )]);
                return gpu
                    .new_ray_tracing_pipeline(scene::with_records(&generation))
                    .map(Pipeline::Rays);
            }
            Place::Fragment => {
                let main = "void main() { color = unpackUnorm4x8(value(uint(gl_FragCoord.x) + SIDE * uint(gl_FragCoord.y))); }";
                pipeline_desc(COVER, &format!("{definitions}{color}{main}"), RGBA8)
            }
            Place::Mesh => {
                let main = "layout(local_size_x = 1) in;
                    layout(triangles, max_vertices = 3, max_primitives = 1) out;
                    layout(location = 0) flat out uint results[];
                    void main() {
                        SetMeshOutputsEXT(3, 1);
                        uint result = value(SIDE * SIDE - 1);
                        for (int corner = 0; corner < 3; corner++) {
                            gl_MeshVerticesEXT[corner].gl_Position = vec4(vec2(corner & 1, corner >> 1) * 4.0 - 1.0, 0, 1);
                            results[corner] = result;
                        }
                        gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
                    }";
                let fragment = format!(
                    "{color} layout(location = 0) flat in uint result; void main() {{ color = unpackUnorm4x8(result); }}"
                );
                let stages = graphics_shader(&[
                    (Stage::Mesh, &format!("{definitions}{main}")),
                    (Stage::Fragment, &fragment),
                ]);
                GraphicsPipelineDesc::new(&stages, RGBA8)
            }
        };
        gpu.new_graphics_pipeline(desc).map(Pipeline::Graphics)
    }
}
