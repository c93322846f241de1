#version 450
layout(local_size_x = 1, local_size_y = 2) in;

struct Light { vec3 position; bool is_on; vec2 cone; };

layout(std140, binding = 0) uniform Scene {
    float exposure;
    vec3 eye;
    float weights[3];
    mat3 turn;
    layout(row_major) mat2x3 skew;
    Light lights[2];
    ivec2 grid[2][2];
} scene;
layout(std430, binding = 1) readonly buffer Lights { uint count; Light more[]; };
layout(std430, set = 1, binding = 0) writeonly buffer Seen { float seen[]; };
layout(push_constant) uniform Step { uint first; mat3 last; };
layout(constant_id = 3) const float SCALE = 1.5;
layout(constant_id = 4) const bool IS_NEGATED = false;

void main() {
    if (gl_LocalInvocationIndex > 0u) return;
    seen[0] = scene.exposure;
    seen[1] = scene.eye.z;
    seen[2] = scene.weights[2];
    seen[3] = scene.turn[2][1];
    seen[4] = scene.skew[1][2];
    seen[5] = scene.lights[1].is_on ? scene.lights[1].cone.y : 0.0;
    seen[6] = float(scene.grid[1][0].y);
    seen[7] = more[count].position.y;
    seen[8] = float(first);
    seen[9] = last[2][2];
    seen[10] = IS_NEGATED ? -SCALE : SCALE;
}
