#version 450
layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, rgba8) readonly uniform image2D original;
layout(binding = 1, rgba8) writeonly uniform image2D inked;

// Darkens each pixel by the Sobel gradient around it.
void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(original);
    if (any(greaterThanEqual(pixel, size))) {
        return;
    }
    vec3 across = vec3(0.0), down = vec3(0.0);
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            vec3 neighbour = imageLoad(original, clamp(pixel + ivec2(x, y), ivec2(0), size - 1)).rgb;
            across += neighbour * x * (2 - abs(y));
            down += neighbour * y * (2 - abs(x));
        }
    }
    float edge = smoothstep(0.1, 0.8, length(vec2(length(across), length(down))));
    vec4 color = imageLoad(original, pixel);
    imageStore(inked, pixel, vec4(color.rgb * (1.0 - edge), color.a));
}
