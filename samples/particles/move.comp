#version 450
layout(local_size_x = 64) in;

struct Particle { vec2 position; vec2 velocity; };

layout(binding = 0) buffer Particles { Particle particles[]; };
layout(binding = 1) writeonly buffer Visible { Particle visible[]; };
layout(binding = 2) buffer Draw { uint vertices, instances, first_vertex, first_instance; };
layout(push_constant) uniform Step { vec2 attractor; float seconds; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= particles.length()) {
        return;
    }
    Particle particle = particles[index];
    vec2 pull = attractor - particle.position;
    particle.velocity += seconds * 0.12 * pull / pow(dot(pull, pull) + 0.02, 1.5);
    particle.position += seconds * particle.velocity;
    particles[index] = particle;
    // The GPU alone knows how many there are to draw.
    if (all(lessThan(abs(particle.position), vec2(2.0, 1.0)))) {
        visible[atomicAdd(instances, 1u)] = particle;
    }
}
