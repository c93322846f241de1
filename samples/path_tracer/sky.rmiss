#version 460
#extension GL_EXT_ray_tracing : require

struct Hit { vec3 albedo; float glow; vec3 normal; float distance; };
layout(location = 0) rayPayloadInEXT Hit hit;

void main() {
    hit.glow = 0.2;
}
