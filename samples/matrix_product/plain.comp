#version 450

// An invocation works out two neighbours in a row, since each word holds two halves.
layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) readonly buffer Left { uint left[]; };
layout(binding = 1) readonly buffer Right { uint right[]; };
layout(binding = 2) writeonly buffer Product { vec2 product[]; };
layout(push_constant) uniform Size { uint side; };

void main() {
    uint pairs = side / 2;
    uvec2 place = gl_GlobalInvocationID.xy;
    vec2 sum = vec2(0);
    for (uint pair = 0; pair < pairs; pair++) {
        vec2 factors = unpackHalf2x16(left[place.y * pairs + pair]);
        sum += factors.x * unpackHalf2x16(right[2 * pair * pairs + place.x]);
        sum += factors.y * unpackHalf2x16(right[(2 * pair + 1) * pairs + place.x]);
    }
    product[place.y * pairs + place.x] = sum;
}
