#version 450
layout(constant_id = 0) const uint TX = 1;
layout(local_size_x = TX) in;

layout(binding = 0) readonly buffer Left { float left[]; };
layout(binding = 1) readonly buffer Right { float right[]; };
layout(binding = 2) writeonly buffer Sums { float sums[]; };
layout(binding = 3) writeonly buffer Observed { uint last_invocation; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index < sums.length()) {
        sums[index] = left[index] + right[index];
    }
    if (index == gl_WorkGroupSize.x - 1) {
        last_invocation = gl_LocalInvocationID.x;
    }
}
