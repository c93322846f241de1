#version 330 core
uniform vec2 size;
uniform float seconds;
out vec4 color;

// Edit this while the sample runs.
void main() {
    vec2 place = (2.0 * gl_FragCoord.xy - size) / size.y;
    float wave = sin(9.0 * length(place) - 2.0 * seconds) + sin(4.0 * place.x + seconds);
    color = vec4(0.5 + 0.4 * cos(wave + vec3(0.0, 2.0, 4.0)), 1.0);
}
