#version 450
layout(local_size_x = 128) in;

layout(binding = 0) readonly buffer Input { float numbers[]; };
layout(binding = 1) writeonly buffer Output { float total; };

shared float partial[128];

void main() {
    uint index = gl_LocalInvocationID.x;
    partial[index] = numbers[index];
    for (uint reach = 64; reach > 0; reach /= 2) {
        barrier();
        if (index < reach) {
            partial[index] += partial[index + reach];
        }
    }
    if (index == 0) {
        total = partial[0];
    }
}
