@group(0) @binding(0) var previous: texture_2d<f32>;

@vertex fn vs(@builtin(vertex_index) n: u32) -> @builtin(position) vec4f {
    return vec4f(f32(n & 1) * 4 - 1, f32(n >> 1) * 4 - 1, 0, 1);
}

@fragment fn fs(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return textureLoad(previous, vec2i(at.xy), 0) + 1.0 / 255;
}
