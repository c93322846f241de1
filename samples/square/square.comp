#version 450

layout(binding = 0) buffer Input { float numbers[]; };
layout(binding = 1) buffer Output { float squares[]; };

void main() {
    uint index = gl_WorkGroupID.x * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    squares[index] = numbers[index] * numbers[index];
}
