//! Each barrier, in each kind of control flow, and the qualifiers that let invocations share a buffer.

use super::kernel::{Kernel, Language};
use crate::cell::{Cell, Text};
use crate::groups::spirv::drawing::expect_row;
use rhi::{Binding, BufferUsage, Stage, Topology};

/// Several subgroups on any device.
const INVOCATIONS: u32 = 128;
const MEMORY_SCOPES: &str = "#extension GL_KHR_memory_scope_semantics : require";
const MEMORY_MODEL: &str =
    "#extension GL_KHR_memory_scope_semantics : require\n#pragma use_vulkan_memory_model";
const GLSL_SHARED: &str = "shared uint slots[128];";
const WGSL_SHARED: &str = "var<workgroup> slots: array<u32, 128>;";

fn input() -> Vec<u32> {
    (0..INVOCATIONS).map(|index| 3 * index + 2).collect()
}

fn buffer(qualifier: &str, member_qualifier: &str) -> String {
    format!(
        "layout(std430, binding = 2) {qualifier} buffer Slots {{ {member_qualifier} uint slots[128]; uint other; }};"
    )
}

/// Each invocation writes its slot, and after `barrier` reads that of another subgroup.
fn reverse(language: Language, declarations: &str, barrier: &str) -> Kernel {
    let body = format!("slots[me] = a[me]; {barrier} b[me] = slots[127u - me];");
    let has_buffer = declarations.contains("binding");
    Kernel::new(language, declarations, &body)
        .invocations(INVOCATIONS)
        .scratch(if has_buffer { 132 } else { 0 })
}

fn reversal_cells() -> Vec<Cell> {
    use Language::{Glsl, Wgsl};
    let coherent = buffer("coherent", "");
    let shared = |barrier| reverse(Glsl, GLSL_SHARED, barrier);
    let fenced = |buffer: &str| reverse(Glsl, buffer, "memoryBarrierBuffer(); barrier();");
    let control = |storage: &str| {
        format!(
            "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemantics{storage}, gl_SemanticsAcquireRelease);"
        )
    };
    let in_model = |qualifier| {
        reverse(Glsl, &buffer(qualifier, ""), &control("Buffer")).directives(MEMORY_MODEL)
    };
    let execution_only = "memoryBarrierShared();
        controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, 0, 0); memoryBarrierShared();";
    let in_function = format!("{GLSL_SHARED} void wait() {{ groupMemoryBarrier(); barrier(); }}");
    let wgsl_buffer = "@group(0) @binding(2) var<storage, read_write> slots: array<u32, 128>;";
    let kernels = [
        ("barrier", shared("barrier();")),
        (
            "memoryBarrierShared",
            shared("memoryBarrierShared(); barrier();"),
        ),
        (
            "memoryBarrierImage",
            shared("memoryBarrierImage(); barrier();"),
        ),
        ("in_function", reverse(Glsl, &in_function, "wait();")),
        (
            "memoryBarrier",
            reverse(Glsl, &coherent, "memoryBarrier(); barrier();"),
        ),
        (
            "groupMemoryBarrier",
            reverse(Glsl, &coherent, "groupMemoryBarrier(); barrier();"),
        ),
        ("coherent", fenced(&coherent)),
        ("coherent_member", fenced(&buffer("", "coherent"))),
        ("volatile", fenced(&buffer("volatile", ""))),
        ("volatile_member", fenced(&buffer("", "volatile"))),
        (
            "controlBarrier",
            reverse(Glsl, GLSL_SHARED, &control("Shared")).directives(MEMORY_SCOPES),
        ),
        (
            "execution_only",
            shared(execution_only).directives(MEMORY_SCOPES),
        ),
        (
            "memory_model/shared",
            shared("barrier();").directives(MEMORY_MODEL),
        ),
        (
            "memory_model/workgroupcoherent",
            in_model("workgroupcoherent"),
        ),
        (
            "memory_model/queuefamilycoherent",
            in_model("queuefamilycoherent"),
        ),
        ("memory_model/volatile", in_model("volatile")),
        (
            "workgroupBarrier",
            reverse(Wgsl, WGSL_SHARED, "workgroupBarrier();"),
        ),
        (
            "storageBarrier",
            reverse(Wgsl, wgsl_buffer, "storageBarrier();"),
        ),
        (
            "textureBarrier",
            reverse(Wgsl, WGSL_SHARED, "textureBarrier(); workgroupBarrier();"),
        ),
    ];
    let input = input();
    let reversed: Vec<u32> = input.iter().rev().copied().collect();
    let mut cells = Vec::new();
    for (name, kernel) in kernels {
        cells.push(kernel.cell(&format!("barrier/{name}"), &input, &reversed));
    }
    cells
}

/// Sums in a tree, with a barrier in a loop.
fn sum_cells() -> Vec<Cell> {
    let glsl = |fence: &str| {
        let body = format!(
            "slots[me] = a[me]; barrier();
            for (uint step = 64u; step > 0u; step /= 2u) {{
                if (me < step) {{ slots[me] += slots[me + step]; {fence} }}
                barrier();
            }}
            if (me == 0u) b[0] = slots[0];"
        );
        Kernel::new(Language::Glsl, GLSL_SHARED, &body)
    };
    let wgsl = "slots[me] = a[me]; if me == 0u { first_step = 32u * a[0]; }
        for (var step = workgroupUniformLoad(&first_step); step > 0u; step /= 2u) {
            if me < step { slots[me] += slots[me + step]; }
            workgroupBarrier();
        }
        if me == 0u { b[0] = slots[0]; }";
    let declarations = format!("{WGSL_SHARED} var<workgroup> first_step: u32;");
    let kernels = [
        ("in_loop", glsl("")),
        (
            "fence_in_branch_before_barrier",
            glsl("memoryBarrierShared();"),
        ),
        (
            "workgroupUniformLoad",
            Kernel::new(Language::Wgsl, &declarations, wgsl),
        ),
    ];
    let input = input();
    let sum = input.iter().sum();
    let mut cells = Vec::new();
    for (name, kernel) in kernels {
        let name = format!("barrier/{name}");
        cells.push(kernel.invocations(INVOCATIONS).cell(&name, &input, &[sum]));
    }
    cells
}

/// Memory barriers with no control barrier beside them.
fn fence_cells() -> Vec<Cell> {
    let results =
        "layout(std430, binding = 2) coherent buffer Results { uint done; uint results[4]; };";
    let shared = "shared uint data, flag;";
    let kernel = |declarations, body| {
        Kernel::new(Language::Glsl, declarations, body)
            .invocations(INVOCATIONS)
            .workgroups(4)
    };
    let input = input();
    let first_four = &input[..4];
    let unobserved = kernel(
        "",
        "if (me == 0u) { b[1u + group] = a[group]; memoryBarrierBuffer(); atomicAdd(b[0], 1u); }",
    );
    let last_workgroup = kernel(
        results,
        "if (me == 0u) {
            results[group] = a[group]; memoryBarrierBuffer();
            if (atomicAdd(done, 1u) == 3u) {
                memoryBarrierBuffer();
                b[0] = results[0] + results[1] + results[2] + results[3];
            }
        }",
    );
    // An invocation that sees the flag has to see the data.
    let message = "if (me == 0u) { data = 0u; flag = 0u; } barrier();
        if (me == 0u) atomicExchange(data, a[group]);
        memoryBarrierShared();
        if (me == 0u) atomicExchange(flag, 1u);
        uint seen = atomicOr(flag, 0u);
        memoryBarrierShared();
        if (seen == 1u && atomicOr(data, 0u) != a[group]) b[4] = 1u;
        if (me == 0u) b[group] = seen * a[group];";
    let in_uniform_branch = format!("if (a[0] + group > 0u) {{ {message} }}");
    let after_return = "if (me > 0u) return;
        data = a[group]; memoryBarrierShared(); flag = data; b[group] = flag;";
    let delivered = [first_four, &[0]].concat();
    vec![
        unobserved.cell("fence/unobserved", &input, &[&[4], first_four].concat()),
        last_workgroup
            .scratch(5)
            .cell("fence/last_workgroup", &input, &[first_four.iter().sum()]),
        kernel(shared, message).cell("fence/message", &input, &delivered),
        kernel(shared, &in_uniform_branch).cell("fence/in_uniform_branch", &input, &delivered),
        kernel(shared, after_return).cell("fence/after_return", &input, first_four),
    ]
}

/// naga has no barriers outside compute shaders.
fn fragment_cell() -> Cell {
    let vertex = "#version 450
        void main() { gl_Position = vec4(4 * (gl_VertexIndex & 1) - 1, 2 * (gl_VertexIndex & 2) - 1, 0, 1); }";
    let fragment = "#version 450
        layout(std430, binding = 0) buffer Slots { uint slots[]; };
        layout(location = 0) out vec4 color;
        void main() {
            uint x = uint(gl_FragCoord.x);
            slots[x] += 5u; memoryBarrierBuffer(); color = unpackUnorm4x8(slots[x]);
        }";
    let texts = vec![
        Text::glsl(Stage::Vertex, vertex),
        Text::glsl(Stage::Fragment, fragment),
    ];
    Cell::new("flow/glsl/fence/in_fragment", texts, |rhi, shader| {
        let slots = rhi.new_buffer_with(BufferUsage::STORAGE, &[1_u32, 2, 3, 4])?;
        let bindings = vec![Binding::buffer(0, &slots)];
        expect_row(rhi, shader, Topology::Triangles, bindings, &[6, 7, 8, 9])
    })
}

pub fn cells() -> Vec<Cell> {
    let mut cells = reversal_cells();
    cells.extend(sum_cells());
    cells.extend(fence_cells());
    cells.push(fragment_cell());
    cells
}
