#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 128) in;

// One slot for each subgroup: 128 divided by the least subgroup size.
layout(constant_id = 0) const uint SLOTS = 42;

layout(binding = 0) readonly buffer Input { float numbers[]; };
layout(binding = 1) writeonly buffer Output { float total; };

shared float partial[SLOTS];

void main() {
    float sum = subgroupAdd(numbers[gl_LocalInvocationID.x]);
    if (gl_SubgroupInvocationID == 0) {
        partial[gl_SubgroupID] = sum;
    }
    barrier();
    if (gl_LocalInvocationID.x == 0) {
        sum = 0.0;
        for (uint subgroup = 0; subgroup < gl_NumSubgroups; subgroup++) {
            sum += partial[subgroup];
        }
        total = sum;
    }
}
