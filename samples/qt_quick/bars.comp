#version 450

// Works out the heights of eight bars, which rise from the left to the right and sway a little.
layout(local_size_x = 8) in;
layout(binding = 0) writeonly buffer Bars { float heights[]; };
layout(push_constant) uniform Clock { float seconds; };

void main() {
    float bar = float(gl_LocalInvocationIndex);
    heights[gl_LocalInvocationIndex] = 0.2 + 0.1 * bar + 0.05 * sin(3.0 * seconds + bar);
}
