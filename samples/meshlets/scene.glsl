// What all stages share. A meshlet is a square of 4 by 4 quads, and has 25 vertices of its own.
const uint SIDE = 4;
const uint VERTICES = (SIDE + 1) * (SIDE + 1);

struct Meshlet { vec3 centre; float radius; uint material; };

layout(binding = 0) readonly buffer Meshlets { Meshlet meshlets[]; };
layout(binding = 1) readonly buffer Positions { vec4 positions[]; };
layout(push_constant) uniform Camera { mat4 to_clip; };

uvec3 corners(uint triangle) {
    uint quad = triangle / 2;
    uint first = quad + quad / SIDE;
    return first + (triangle % 2 == 0 ? uvec3(0, SIDE + 1, 1) : uvec3(1, SIDE + 1, SIDE + 2));
}
