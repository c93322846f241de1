// The shaders of random programs, each under a macro.
#define DEPTH_STEPS 16.0

#if !defined(VERTEX) && !defined(DEPTH_ONLY)
struct Area { uvec2 origin; uvec2 size; uint level; uint layer; uvec2 padding; };
layout(push_constant) uniform Constants { Area source; Area target; uint delay; uint side; };

uint mixed(uint old, uint value) {
    uint salt = 1u;
    for (uint turn = 0u; turn < delay; turn++) {
        salt = salt * 1664525u ^ salt >> 7;
    }
    return old * 31u + value + salt;
}

ivec3 texel(Area area, uint index) {
    return ivec3(area.origin + uvec2(index % area.size.x, index / area.size.x % area.size.y), area.layer);
}
#endif

#if defined(MIX_UNIFORM)
layout(binding = 0) uniform From { uint word; };
#define READ(index) word
#elif defined(FETCH) || defined(FRAGMENT)
layout(binding = 0) uniform usampler2DArray from;
#define READ(index) texelFetch(from, texel(source, index), int(source.level)).r
#elif defined(SAMPLE_DEPTH)
layout(binding = 0) uniform sampler2DArray from;
#define READ(index) uint(texelFetch(from, texel(source, index), int(source.level)).r * DEPTH_STEPS + 0.5)
#elif !defined(VERTEX) && !defined(DEPTH_ONLY)
layout(binding = 0) buffer From { uint from[]; };
#define READ(index) from[(index) % uint(from.length())]
#endif

#if defined(VERTEX)
layout(location = 0) in uint word;
layout(location = 0) flat out uint passed;
void main() {
    passed = word;
    gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0, 0.0, 1.0);
#ifdef DEPTH_BIAS
    gl_Position.z = (float(word % uint(DEPTH_STEPS)) + DEPTH_BIAS) / DEPTH_STEPS;
#endif
}
#elif defined(DEPTH_ONLY)
void main() {}
#elif defined(FRAGMENT) || defined(SAMPLE_DEPTH)
layout(location = 0) flat in uint passed;
layout(location = 0) out uint color;
void main() {
    uvec2 at = uvec2(gl_FragCoord.xy) - target.origin;
    color = mixed(passed, READ(at.y * target.size.x + at.x));
}
#elif defined(COUNT)
layout(binding = 1) buffer To { uint groups[3]; };
void main() {
    groups = uint[](mixed(0u, READ(0u)) % side, 1u, 1u);
}
#elif defined(STORE)
layout(local_size_x = 64) in;
layout(binding = 1, r32ui) uniform uimage2DArray to;
void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index < target.size.x * target.size.y) {
        imageStore(to, texel(target, index), uvec4(mixed(imageLoad(to, texel(target, index)).r, READ(index))));
    }
}
#else
layout(local_size_x = 64) in;
layout(binding = 1) buffer To { uint to[]; };
void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index < to.length()) {
        to[index] = mixed(to[index], READ(index));
    }
}
#endif
