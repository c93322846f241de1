#version 450

layout(location = 0) in vec2 texture_position;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) uniform Settings { vec2 size_in_points; uint flags; };

const uint SRGB_TEXTURE = 1;
const uint SRGB_TARGET = 2;
const uint DITHERS = 4;

vec3 encode(vec3 light) {
    return mix(1.055 * pow(light, vec3(1.0 / 2.4)) - 0.055, 12.92 * light, lessThan(light, vec3(0.0031308)));
}

vec3 decode(vec3 code) {
    return mix(pow((code + 0.055) / 1.055, vec3(2.4)), code / 12.92, lessThan(code, vec3(0.04045)));
}

// egui multiplies encoded colours.
void main() {
    vec4 texel = texture(picture, texture_position);
    if ((flags & SRGB_TEXTURE) != 0) {
        texel.rgb = encode(texel.rgb);
    }
    color = tint * texel;
    if ((flags & DITHERS) != 0) {
        // Jimenez's interleaved gradient noise. It is under half a step, so flat colours stay flat.
        float noise = fract(52.9829189 * fract(dot(gl_FragCoord.xy, vec2(0.06711056, 0.00583715))));
        color.rgb += 0.95 * (noise - 0.5) / 255.0;
    }
    if ((flags & SRGB_TARGET) != 0) {
        color.rgb = decode(color.rgb);
    }
}
