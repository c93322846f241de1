#version 460 core
layout(local_size_x = 10) in;

layout(std430, binding = 1) readonly buffer Left { uint left[]; };
layout(std430, binding = 2) readonly buffer Right { uint right[]; };
layout(std430, binding = 3) writeonly buffer Products { uint products[]; };

uniform uint factor;

void main() {
    uint index = gl_GlobalInvocationID.x;
    products[index] = left[index] * right[index] * factor;
}
