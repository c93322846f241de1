@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var inverted: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(16, 16) fn main(@builtin(global_invocation_id) id: vec3u) {
    textureStore(inverted, id.xy, 1 - textureLoad(source, id.xy, 0));
}
