#version 450
#include "powers.glsl"

layout(binding = 0) buffer Numbers { int numbers[]; };

void main() {
    numbers[gl_GlobalInvocationID.x] = cube(numbers[gl_GlobalInvocationID.x]);
}
