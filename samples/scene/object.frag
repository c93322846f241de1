#version 450
layout(location = 0) in vec3 world_position;
layout(location = 1) in vec3 world_normal;
layout(location = 2) in vec2 texture_position;
layout(location = 0) out vec4 color;

uniform sampler2D checks;
uniform sampler2DShadow shadows;
uniform mat4 sun_camera;
uniform vec3 sun;
uniform vec3 eye;
uniform vec3 tint;

float sunlight(vec3 normal) {
    // Stepping off the surface keeps it out of its own shadow.
    vec4 seen = sun_camera * vec4(world_position + 0.02 * normal, 1.0);
    // Clip space has Y up, and textures start at the top.
    vec3 place = vec3(0.5 + vec2(0.5, -0.5) * seen.xy, seen.z);
    float lit = 0.0;
    for (int tap = 0; tap < 9; tap++) {
        vec2 offset = vec2(tap % 3 - 1, tap / 3 - 1) / vec2(textureSize(shadows, 0));
        lit += texture(shadows, place + vec3(offset, 0.0)) / 9.0;
    }
    return lit;
}

void main() {
    vec3 normal = normalize(world_normal);
    vec3 halfway = normalize(sun + normalize(eye - world_position));
    vec3 albedo = tint * texture(checks, texture_position).rgb;
    vec3 direct = albedo * max(dot(normal, sun), 0.0) + 0.35 * pow(max(dot(normal, halfway), 0.0), 48.0);
    vec3 sky = albedo * vec3(0.12, 0.15, 0.22) * (1.0 + 0.5 * normal.y);
    color = vec4(sky + sunlight(normal) * direct, 1.0);
}
