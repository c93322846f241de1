#version 450
// Each value makes a pipeline that the driver has never compiled.
layout(constant_id = 0) const float shininess = 1.0;
layout(location = 0) in vec3 place;
layout(location = 0) out vec4 color;
layout(binding = 1) uniform Lights { vec4 lights[8]; };
layout(binding = 2) uniform sampler2D albedo;

void main() {
    vec3 normal = normalize(cross(dFdx(place), dFdy(place)));
    float brightness = 0.0;
    for (int index = 0; index < 8; index++) {
        vec3 to_light = normalize(lights[index].xyz - place);
        float highlight = pow(max(dot(reflect(-to_light, normal), normalize(-place)), 0.0), shininess);
        brightness += lights[index].w * (max(dot(normal, to_light), 0.0) + highlight);
    }
    color = texture(albedo, place.xy) * brightness;
}
