//! Subgroup operations and built-ins, for any size of subgroup and any way of dealing invocations to them.

mod drawing;
mod harness;
mod operations;
mod types;

use super::flow::kernel::{Kernel, Language};
use crate::cell::Cell;
use harness::{Operation, Test};
use types::Kind::{Bool, Float, Int, Uint};
use types::{BOOL, Type, UINT};

const INVOCATIONS: u32 = 64;

const PLAIN_TYPES: [Type; 8] = [
    BOOL,
    Type::new(Bool, 32, 2),
    Type::new(Int, 32, 1),
    Type::new(Int, 32, 3),
    UINT,
    Type::new(Uint, 32, 2),
    Type::new(Float, 32, 1),
    Type::new(Float, 32, 4),
];

/// The types that need a feature of their own, in GLSL.
const EXTENDED_TYPES: [Type; 7] = [
    Type::new(Float, 16, 2),
    Type::new(Float, 64, 1),
    Type::new(Int, 8, 1),
    Type::new(Int, 16, 2),
    Type::new(Uint, 16, 1),
    Type::new(Int, 64, 1),
    Type::new(Uint, 64, 1),
];

/// Makes a test that may use these of GLSL's subgroup extensions.
fn test(language: Language, extensions: &[&str], ty: Type, operations: Vec<Operation>) -> Test {
    let mut kernel = Kernel::new(language, "", "").invocations(INVOCATIONS);
    if language == Language::Glsl {
        kernel.directives = ty.extensions();
        for extension in ["basic"].iter().chain(extensions) {
            kernel.directives +=
                &format!("#extension GL_KHR_shader_subgroup_{extension} : require\n");
        }
    }
    Test {
        kernel,
        ty,
        operations,
    }
}

/// A cell for each feature that has operations on the type.
fn typed_cells(language: Language, ty: Type) -> Vec<Cell> {
    let mut families = vec![
        ("vote", operations::vote(language, ty)),
        ("arithmetic", operations::arithmetic(language, ty)),
        ("clustered", operations::clustered(language, ty)),
    ];
    if language == Language::Glsl || ty.kind != Bool {
        families.extend([
            ("ballot", operations::broadcast(ty)),
            ("shuffle", operations::shuffle(ty)),
            ("shuffle_relative", operations::relative(ty)),
            ("quad", operations::quad(language, ty)),
        ]);
    }
    let mut cells = Vec::new();
    for (extension, operations) in families {
        if !operations.is_empty() {
            let name = format!("{extension}/{}", ty.name(language));
            cells.push(test(language, &[extension], ty, operations).cell(&name));
        }
    }
    cells
}

fn ballot_cells() -> Vec<Cell> {
    let glsl = |operations| test(Language::Glsl, &["ballot"], BOOL, operations);
    let wgsl = |operations| test(Language::Wgsl, &[], BOOL, operations);
    vec![
        glsl(vec![operations::elect()]).cell("elect"),
        glsl(vec![operations::plain_ballot()]).cell("ballot/plain"),
        wgsl(vec![operations::plain_ballot()]).cell("ballot/plain"),
        glsl(operations::ballot_functions(false)).cell("ballot/functions"),
        glsl(operations::ballot_functions(true)).cell("ballot/functions_of_complement"),
        glsl(operations::masks()).cell("masks"),
    ]
}

/// Workgroups of two and three dimensions, and those that do not fill their last subgroup.
fn shape_cells() -> Vec<Cell> {
    let mut cells = Vec::new();
    for size in [[37, 1, 1], [3, 1, 1], [8, 8, 1], [5, 3, 1], [4, 3, 5]] {
        let mut operations = operations::invocation_ids(size);
        operations.push(operations::elect());
        operations.extend(operations::arithmetic(Language::Glsl, BOOL));
        operations.push(operations::plain_ballot());
        let mut test = test(Language::Glsl, &["arithmetic", "ballot"], BOOL, operations);
        test.kernel.size = size;
        let [x, y, z] = size;
        cells.push(test.cell(&format!("workgroup/{x}x{y}x{z}")));
    }
    // naga's WGSL has the subgroup built-ins only in one dimension.
    let operations = operations::arithmetic(Language::Wgsl, UINT);
    let mut test = test(Language::Wgsl, &[], UINT, operations);
    test.kernel.size = [37, 1, 1];
    cells.push(test.cell("workgroup/37x1x1"));
    cells
}

/// Lanes pass values through memory, in a branch that only some take.
fn barrier_cells() -> Vec<Cell> {
    let shared = "shared uint slots[768];";
    let buffer = "layout(std430, binding = 2) coherent buffer Slots { uint slots[768]; };";
    let mut cells = Vec::new();
    for (name, slots, fence) in [
        ("subgroupBarrier", shared, ""),
        ("subgroupBarrier_for_buffer", buffer, ""),
        ("subgroupMemoryBarrier", shared, "subgroupMemoryBarrier();"),
        (
            "subgroupMemoryBarrierShared",
            shared,
            "subgroupMemoryBarrierShared();",
        ),
        (
            "subgroupMemoryBarrierBuffer",
            buffer,
            "subgroupMemoryBarrierBuffer();",
        ),
        (
            "subgroupMemoryBarrierImage",
            shared,
            "subgroupMemoryBarrierImage();",
        ),
    ] {
        let mut test = test(Language::Glsl, &[], UINT, vec![operations::exchange()]);
        test.kernel.scratch_len = if slots == buffer { 768 } else { 0 };
        test.kernel.declarations = format!(
            "{slots}
            uint exchange(uint value, uint subgroup, uint lane, uint size, uint group) {{
                uint first = 256u * group + subgroup * size;
                slots[first + lane] = value; {fence} subgroupBarrier();
                return slots[first + (lane ^ 1u)];
            }}"
        );
        cells.push(test.cell(&format!("barrier/{name}")));
    }
    let mut test = test(Language::Wgsl, &[], UINT, vec![operations::exchange()]);
    test.kernel.declarations = "var<workgroup> slots: array<u32, 256>;
        fn exchange(value: u32, subgroup: u32, lane: u32, size: u32, group: u32) -> u32 {
            slots[subgroup * size + lane] = value; subgroupBarrier();
            return slots[subgroup * size + (lane ^ 1u)];
        }"
    .into();
    cells.push(test.cell("barrier/subgroupBarrier"));
    cells
}

pub fn cells() -> Vec<Cell> {
    let mut cells = ballot_cells();
    cells.extend(shape_cells());
    cells.extend(barrier_cells());
    cells.extend(drawing::cells());
    for language in Language::ALL {
        for ty in PLAIN_TYPES {
            cells.extend(typed_cells(language, ty));
        }
    }
    for ty in EXTENDED_TYPES {
        cells.extend(typed_cells(Language::Glsl, ty));
    }
    cells
}
