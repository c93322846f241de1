#version 450

layout(binding = 0) uniform sampler2D light;
layout(binding = 1) uniform sampler2D glow;
layout(push_constant) uniform Shares {
    float of_light;
    float of_glow;
};
layout(location = 0) in vec2 clip;
layout(location = 0) out vec4 color;

const float EXPOSURE = 1.6;

void main() {
    vec2 place = vec2(0.5, -0.5) * clip + 0.5;
    vec3 linear = of_light * texture(light, place).rgb + of_glow * texture(glow, place).rgb;
    // As on film, each further bit of light has less left to expose.
    vec3 shown = 1.0 - exp(-EXPOSURE * max(linear, 0.0));
    vec3 encoded = mix(1.055 * pow(shown, vec3(1.0 / 2.4)) - 0.055, 12.92 * shown, lessThan(shown, vec3(0.0031308)));
    color = vec4(encoded, 1.0);
}
