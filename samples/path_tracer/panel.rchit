#version 460
#extension GL_EXT_ray_tracing : require

struct Hit { vec3 albedo; float glow; vec3 normal; float distance; };
layout(location = 0) rayPayloadInEXT Hit hit;
layout(shaderRecordEXT) buffer Material { vec3 albedo; float glow; };

void main() {
    hit = Hit(albedo, glow, normalize(gl_ObjectToWorldEXT[2]), gl_HitTEXT);
}
