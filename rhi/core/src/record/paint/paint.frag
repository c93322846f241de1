#version 450
// The fragment stage of each `Job`, chosen by a definition. `bake.sh` makes the packages that the core holds.
//
// Texels are fetched and blended here, since samplers differ in their precision and in the formats that they filter.
#extension GL_EXT_samplerless_texture_functions : require

#if defined(FLOATS) || defined(FROM_DEPTH)
#define TEXTURE texture2D
#define TEXEL vec4
#elif defined(SINTS)
#define TEXTURE itexture2D
#define TEXEL ivec4
#else
#define TEXTURE utexture2D
#define TEXEL uvec4
#endif

layout(binding = 0) uniform TEXTURE source;
layout(binding = 2) uniform Stroke {
    ivec2 source_origin;
    ivec2 source_size;
    ivec2 target_origin;
    ivec2 target_size;
    ivec2 flips;
    int level;
    // Its meaning depends on the job.
    uint detail;
    vec4 to_rgb[3];
};

// The centre of this pixel in the source, in texels divided by twice the target's size.
uvec2 place() {
    ivec2 pixel = ivec2(gl_FragCoord.xy) - target_origin;
    pixel += flips * (target_size - 1 - 2 * pixel);
    return uvec2(2 * pixel + 1) * uvec2(source_size);
}

TEXEL fetch(ivec2 texel) {
    return texelFetch(source, source_origin + clamp(texel, ivec2(0), source_size - 1), level);
}

TEXEL nearest() {
    return fetch(ivec2(place() / uvec2(2 * target_size)));
}

const float TWO_TO_24 = 16777216.0;

#if defined(FLOATS)

layout(location = 0) out vec4 color;

// An infinite neighbour with no weight must not make a NaN.
vec4 blend(vec4 first, vec4 second, float weight) {
    return weight == 0.0 ? first : first * (1.0 - weight) + second * weight;
}

// `detail` says whether to blend.
void main() {
    if (detail == 0u) {
        color = nearest();
        return;
    }
    uvec2 unit = uvec2(2 * target_size);
    uvec2 shifted = place() + uvec2(target_size);
    ivec2 after = ivec2(shifted / unit);
    vec2 weight = vec2(shifted % unit) / vec2(unit);
    vec4 upper = blend(fetch(after - 1), fetch(after - ivec2(0, 1)), weight.x);
    vec4 lower = blend(fetch(after - ivec2(1, 0)), fetch(after), weight.x);
    color = blend(upper, lower, weight.y);
}

#elif defined(UINTS) || defined(SINTS)

layout(location = 0) out TEXEL color;

void main() {
    color = nearest();
}

#elif defined(FROM_DEPTH)

layout(location = 0) out uvec4 bits;

// `detail` is the number of bits.
void main() {
    float depth = nearest().x;
    if (detail == 32u) {
        bits = uvec4(floatBitsToUint(depth));
    } else if (detail == 24u) {
        // The scaled depth and its fraction are exact, where a product with 2^24 - 1 would not be.
        float scaled = depth * TWO_TO_24;
        bits = uvec4(int(scaled) + int(roundEven(fract(scaled) - depth * 1.000001)));
    } else {
        bits = uvec4(roundEven(depth * 65535.0));
    }
}

#elif defined(TO_DEPTH)

// `detail` is the number of bits.
void main() {
    uint bits = nearest().x;
    if (detail == 32u) {
        gl_FragDepth = clamp(uintBitsToFloat(bits), 0.0, 1.0);
    } else if (detail == 24u) {
        // The float nearest to bits / (2^24 - 1) is the one after bits / 2^24.
        float lower = float(bits & 0xffffffu) / TWO_TO_24;
        gl_FragDepth = lower == 0.0 ? 0.0 : uintBitsToFloat(floatBitsToUint(lower) + 1u);
    } else {
        gl_FragDepth = float(bits) / 65535.0;
    }
}

#elif defined(TO_STENCIL)

// `detail` has the bits that have to be set.
void main() {
    if ((nearest().x & detail) != detail) discard;
}

#elif defined(VIDEO)

layout(binding = 1) uniform utexture2D chroma;
layout(location = 0) out vec4 color;

// `detail` has the number of unused low bits, and this if the target encodes sRGB.
const uint IS_SRGB = 256u;

vec2 chroma_at(ivec2 texel) {
    ivec2 last = (source_size - 1) / 2;
    return vec2(texelFetch(chroma, clamp(texel, ivec2(0), last), 0).xy >> (detail % IS_SRGB));
}

vec2 chroma_of_row(int column, int row) {
    return 0.5 * (chroma_at(ivec2(column / 2, row)) + chroma_at(ivec2((column + 1) / 2, row)));
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy) - target_origin;
    int own_row = pixel.y / 2;
    int other_row = own_row + 2 * (pixel.y & 1) - 1;
    vec2 cb_cr = 0.75 * chroma_of_row(pixel.x, own_row) + 0.25 * chroma_of_row(pixel.x, other_row);
    vec4 samples = vec4(fetch(pixel).x >> (detail % IS_SRGB), cb_cr, 1.0);
    vec3 rgb = vec3(dot(samples, to_rgb[0]), dot(samples, to_rgb[1]), dot(samples, to_rgb[2]));
    rgb = clamp(rgb, 0.0, 1.0);
    if (detail >= IS_SRGB) {
        rgb = mix(pow((rgb + 0.055) / 1.055, vec3(2.4)), rgb / 12.92, lessThanEqual(rgb, vec3(0.04045)));
    }
    color = vec4(rgb, 1.0);
}

#endif
