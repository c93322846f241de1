#version 450
#include "common.glsl"

layout(set = 0, binding = 2) uniform sampler2D panorama;
layout(push_constant) uniform Face {
    float face;
    // Below 0 for diffuse light.
    float roughness;
};
layout(location = 0) in vec2 clip;
layout(location = 0) out vec4 light;

const int RAYS = 128;
const float GOLDEN_ANGLE = 2.39996323;

// Takes the level whose texels are as large as a ray's share of the sphere, so that few rays give no noise.
vec3 sky(vec3 direction, float solid_angle) {
    vec2 size = vec2(textureSize(panorama, 0));
    float level = 0.5 * log2(max(solid_angle * size.x * size.y / (4.0 * PI), 1.0));
    vec2 place = vec2(atan(direction.z, direction.x) / (2.0 * PI), acos(clamp(direction.y, -1.0, 1.0)) / PI);
    return textureLod(panorama, place, level).rgb;
}

void main() {
    vec3 normal = normalize(face_axes(int(face)) * vec3(clip, 1.0));
    if (roughness == 0.0) {
        light = vec4(sky(normal, 4.0 * PI / (6.0 * 128.0 * 128.0)), 1.0);
        return;
    }
    vec3 across = normalize(cross(abs(normal.y) < 0.999 ? vec3(0, 1, 0) : vec3(1, 0, 0), normal));
    mat3 around = mat3(across, cross(normal, across), normal);
    float alpha = roughness * roughness;
    vec4 sum = vec4(0.0);
    for (int ray = 0; ray < RAYS; ray++) {
        float share = (float(ray) + 0.5) / float(RAYS);
        float cosine = sqrt((1.0 - share) / (1.0 + (alpha * alpha - 1.0) * share));
        float angle = mod(GOLDEN_ANGLE * float(ray), 2.0 * PI);
        vec3 chosen = around * vec3(sqrt(1.0 - cosine * cosine) * vec2(cos(angle), sin(angle)), cosine);
        vec3 direction = roughness < 0.0 ? chosen : reflect(-normal, chosen);
        float weight = roughness < 0.0 ? 1.0 : max(dot(direction, normal), 0.0);
        float density = 0.25 * distribution(cosine, alpha);
        sum += weight * vec4(sky(direction, 4.0 / (float(RAYS) * density)), 1.0);
    }
    light = sum / sum.a;
}
