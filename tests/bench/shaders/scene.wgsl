// The program adds `object`, as push constants or as a uniform block, and the number `PIPELINE`.
@group(0) @binding(0) var<uniform> camera: mat4x4f;
@group(1) @binding(0) var<uniform> tint: vec4f;
@group(1) @binding(1) var albedo: texture_2d<f32>;
@group(1) @binding(2) var nearest: sampler;

struct Object { transform: mat4x4f }
struct Out { @builtin(position) position: vec4f, @location(0) mesh: f32 }

@vertex fn vs(@location(0) vertex: vec3f) -> Out {
    return Out(camera * object.transform * vec4f(vertex.xy, 0, 1), vertex.z);
}

@fragment fn fs(in: Out) -> @location(0) vec4f {
    return vec4f(textureSample(albedo, nearest, vec2f(0.5)).r, tint.x / 255, in.mesh / 255, PIPELINE / 255);
}
