#version 430
layout(local_size_x = 1) in;

layout(std430, binding = 1) buffer Numbers { float numbers[]; };

void main() {
    numbers[gl_GlobalInvocationID.x] += 100.0;
}
