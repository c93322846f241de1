struct Größe { länge: u32 }

@group(0) @binding(0) var<storage, read_write> numbers: array<vec3u>;
@group(0) @binding(1) var<uniform> größe: Größe;

@compute @workgroup_size(2) fn fill(@builtin(local_invocation_index) index: u32) {
    numbers[index] = vec3u(größe.länge);
}

@compute @workgroup_size(1) fn doubleLast() {
    numbers[1] *= 2;
}
