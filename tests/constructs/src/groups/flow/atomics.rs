//! Each atomic operation on each type, in buffers and in shared memory, and the variables that hold atomics.

use super::kernel::{Kernel, Language};
use crate::cell::Cell;

const INVOCATIONS: u32 = 48;
const MEMORY_SCOPES: &str = "#extension GL_KHR_memory_scope_semantics : require";
const LONG_ATOMICS: &str = "#extension GL_ARB_gpu_shader_int64 : require
#extension GL_EXT_shader_atomic_int64 : require";

#[derive(Clone, Copy)]
struct Integer {
    glsl: &'static str,
    wgsl: &'static str,
    is_signed: bool,
    bits: u32,
}

const fn integer(glsl: &'static str, wgsl: &'static str, is_signed: bool, bits: u32) -> Integer {
    Integer {
        glsl,
        wgsl,
        is_signed,
        bits,
    }
}

const INTEGERS: [Integer; 4] = [
    integer("uint", "u32", false, 32),
    integer("int", "i32", true, 32),
    integer("uint64_t", "u64", false, 64),
    integer("int64_t", "i64", true, 64),
];

impl Integer {
    /// Wraps a number into the range of the type.
    fn wrap(self, number: i128) -> i128 {
        let spare_bits = 128 - self.bits;
        if self.is_signed {
            number << spare_bits >> spare_bits
        } else {
            number & ((1 << self.bits) - 1)
        }
    }
}

/// An operation whose final result does not depend on the order of the invocations.
struct Operation {
    name: &'static str,
    apply: fn(i128, i128) -> i128,
}

const fn operation(name: &'static str, apply: fn(i128, i128) -> i128) -> Operation {
    Operation { name, apply }
}

const OPERATIONS: [Operation; 7] = [
    operation("Add", |old, value| old + value),
    operation("Min", i128::min),
    operation("Max", i128::max),
    operation("And", |old, value| old & value),
    operation("Or", |old, value| old | value),
    operation("Xor", |old, value| old ^ value),
    // GLSL lacks this one.
    operation("Sub", |old, value| old - value),
];

/// Writes a kernel on the atomics `slots`, together with what it has to give.
struct Script {
    language: Language,
    ty: Integer,
    body: String,
    expected: Vec<u32>,
}

impl Script {
    /// The expression for number `index` of the input, which takes two words.
    fn input(&self, index: &str) -> String {
        let name = self.language.pick(self.ty.glsl, self.ty.wgsl);
        let long = self.language.pick("uint64_t", "u64");
        let low = format!("a[2u * ({index})]");
        match self.ty.bits {
            32 => format!("{name}({low})"),
            _ => format!("{name}({long}({low}) | ({long}(a[2u * ({index}) + 1u]) << 32u))"),
        }
    }

    fn call(&self, name: &str, slot: usize, arguments: &str) -> String {
        let reference = self.language.pick("", "&");
        format!("atomic{name}({reference}slots[{slot}], {arguments})")
    }

    fn store(&mut self, slot: usize, value: &str) {
        self.body += &match self.language {
            Language::Glsl => format!("slots[{slot}] = {value};\n"),
            Language::Wgsl => format!("{};\n", self.call("Store", slot, value)),
        };
    }

    fn expect(&mut self, expression: &str, value: i128) {
        let declaration = self.language.pick(self.ty.glsl, "let");
        let word = self.language.pick("uint", "u32");
        self.body += &format!("{{ {declaration} seen = {expression};");
        for shift in (0..self.ty.bits).step_by(32) {
            let position = self.expected.len();
            self.body += &format!(" b[{position}] = {word}(seen >> {shift}u);");
            self.expected.push((value >> shift) as u32);
        }
        self.body += " }\n";
    }

    fn expect_slot(&mut self, slot: usize, value: i128) {
        let load = match self.language {
            Language::Glsl => format!("slots[{slot}]"),
            Language::Wgsl => format!("atomicLoad(&slots[{slot}])"),
        };
        self.expect(&load, value);
    }

    fn barrier(&mut self) {
        self.body += self.language.pick(
            "memoryBarrier(); barrier();\n",
            "storageBarrier(); workgroupBarrier();\n",
        );
    }

    /// Has every invocation apply each operation, and then one look at the result and at what an operation returns.
    fn contend(&mut self, operations: &[Operation], numbers: &[i128]) {
        self.body += "if (me == 0u) {\n";
        for slot in 0..operations.len() {
            self.store(slot, &self.input("0u"));
        }
        self.body += "}\n";
        self.barrier();
        for (slot, operation) in operations.iter().enumerate() {
            let call = self.call(operation.name, slot, &self.input("me"));
            self.body += &format!("{call};\n");
        }
        self.barrier();

        self.body += "if (me == 0u) {\n";
        for (slot, operation) in operations.iter().enumerate() {
            let ty = self.ty;
            let apply = |old, &value| ty.wrap((operation.apply)(old, value));
            self.expect_slot(slot, numbers.iter().fold(numbers[0], apply));
            self.store(slot, &self.input("1u"));
            let call = self.call(operation.name, slot, &self.input("2u"));
            self.expect(&call, numbers[1]);
            self.expect_slot(slot, apply(numbers[1], &numbers[2]));
        }
        self.body += "}\n";
    }

    /// Exchanges plainly, after a comparison that fails, and after one that succeeds.
    fn exchange(&mut self, numbers: &[i128]) {
        let [first, second, third] = ["0u", "1u", "2u"].map(|index| self.input(index));
        self.body += "if (me == 0u) {\n";
        self.store(0, &first);
        self.expect(&self.call("Exchange", 0, &second), numbers[0]);
        for (expected, result) in [(&first, numbers[1]), (&second, numbers[2])] {
            let arguments = format!("{expected}, {third}");
            if self.language == Language::Glsl {
                self.expect(&self.call("CompSwap", 0, &arguments), numbers[1]);
            } else {
                let call = self.call("CompareExchangeWeak", 0, &arguments);
                self.body += &format!("loop {{ let outcome = {call};\n");
                self.expect("outcome.old_value", numbers[1]);
                self.body += &format!(
                    "if outcome.exchanged || outcome.old_value != {expected} {{ break; }} }}\n"
                );
            }
            self.expect_slot(0, result);
        }
        self.body += "}\n";
    }
}

fn operations_cell(language: Language, ty: Integer, is_shared: bool) -> Cell {
    // The numbers agree in some bits, so that `And` and `Or` leave something to see. Their signs alternate.
    let mut rng = fastrand::Rng::with_seed(1);
    let mut input = Vec::new();
    let mut numbers = Vec::new();
    for index in 0..INVOCATIONS {
        let sign = (index % 2) << 31;
        let [low, high] = [(); 2].map(|()| rng.u32(..) & 0x7F0F_0FF0 | 0x0030_0003 | sign);
        input.extend([low, high]);
        numbers.push(ty.wrap(i128::from(high) << 32 | i128::from(low)));
    }
    let mut script = Script {
        language,
        ty,
        body: String::new(),
        expected: Vec::new(),
    };
    script.contend(&OPERATIONS[..language.pick(6, 7)], &numbers);
    script.exchange(&numbers);

    let Integer { glsl, wgsl, .. } = ty;
    let declaration = match (language, is_shared) {
        (Language::Glsl, true) => format!("shared {glsl} slots[8];"),
        (Language::Glsl, false) => {
            format!("layout(std430, binding = 2) coherent buffer Slots {{ {glsl} slots[]; }};")
        }
        (Language::Wgsl, true) => format!("var<workgroup> slots: array<atomic<{wgsl}>, 8>;"),
        (Language::Wgsl, false) => {
            format!("@group(0) @binding(2) var<storage, read_write> slots: array<atomic<{wgsl}>>;")
        }
    };
    let mut kernel = Kernel::new(language, &declaration, &script.body).invocations(INVOCATIONS);
    if language == Language::Glsl && ty.bits == 64 {
        kernel = kernel.directives(LONG_ATOMICS);
    }
    if !is_shared {
        kernel = kernel.scratch(16);
    }
    let memory = if is_shared { "shared" } else { "buffer" };
    let name = format!("atomic/{memory}/{}", language.pick(glsl, wgsl));
    kernel.cell(&name, &input, &script.expected)
}

/// Code for one invocation on the members of a buffer, or on shared variables. `a[n]` is `n`.
struct Shape {
    name: &'static str,
    members: &'static [&'static str],
    body: &'static str,
    expected: &'static [u32],
}

const STRUCTURES: &str =
    "struct S { float weight; uint hits; ivec2 at; }; struct Outer { S list[2]; uvec3 plain; };";

const SHAPES: &[Shape] = &[
    Shape {
        name: "vector_component",
        members: &["uvec3 v", "uint after", "ivec2 w"],
        body: "v = uvec3(a[1], a[2], a[3]); after = a[4]; w = ivec2(a[5]);
            b[0] = atomicAdd(v.y, 10u); atomicOr(v[a[2]], 8u); atomicMin(w.x, -1); v.x += 1u;
            uvec3 whole = v; b[1] = whole.x; b[2] = whole.y; b[3] = whole.z; b[4] = after;
            w.yx = w; b[5] = uint(w.x); b[6] = uint(w.y);",
        expected: &[2, 2, 12, 11, 4, 5, u32::MAX],
    },
    Shape {
        name: "array_of_vectors",
        members: &["uvec3 list[3]"],
        body: "list = uvec3[](uvec3(a[1]), uvec3(a[2]), uvec3(a[3])); atomicAdd(list[a[1]].z, 5u);
            uvec3 copy[3] = list; b[0] = copy[1].z; b[1] = copy[2].x; b[2] = list[a[1]].y;",
        expected: &[7, 3, 2],
    },
    Shape {
        name: "copy_of_array",
        members: &["uint grid[2][2]"],
        body: "grid[0] = uint[](a[1], a[2]); grid[1] = grid[0]; atomicAdd(grid[a[1]][a[0]], 5u);
            uint copy[2][2] = grid; atomicExchange(grid[1][0], 0u); b[0] = copy[1][0]; b[1] = copy[1][1]; b[2] = grid[1][0];",
        expected: &[6, 2, 0],
    },
    Shape {
        name: "copy_of_structure",
        members: &["Outer outer", "S other"],
        body: "S s = S(float(a[1]), a[2], ivec2(a[3], a[4])); outer = Outer(S[](s, s), uvec3(a[9])); other = s;
            atomicAdd(outer.list[a[1]].hits, 5u); atomicMax(other.at.y, 8);
            outer.list[0] = other; Outer copy = outer;
            b[0] = copy.list[1].hits; b[1] = uint(copy.list[0].at.y); b[2] = uint(copy.list[1].weight); b[3] = copy.plain.z;",
        expected: &[7, 8, 1, 9],
    },
];

fn shape_cell(shape: &Shape, is_shared: bool) -> Cell {
    let mut declarations = String::from(STRUCTURES);
    if is_shared {
        for member in shape.members {
            declarations += &format!(" shared {member};");
        }
    } else {
        let members = shape.members.join("; ");
        declarations += &format!(" layout(std430, binding = 2) buffer Scratch {{ {members}; }};");
    }
    let memory = if is_shared { "shared" } else { "buffer" };
    let input: Vec<u32> = (0..10).collect();
    Kernel::new(Language::Glsl, &declarations, shape.body)
        .scratch(if is_shared { 0 } else { 32 })
        .cell(
            &format!("atomic/{memory}/{}", shape.name),
            &input,
            shape.expected,
        )
}

/// Invocations of several workgroups take tickets, and add to a float by comparing and exchanging.
fn contention_cell(language: Language) -> Cell {
    const WORKGROUPS: u32 = 3;
    let kernel = match language {
        Language::Glsl => Kernel::new(
            language,
            "layout(std430, binding = 2) buffer Scratch { uint tickets; };",
            "b[1u + atomicAdd(tickets, 1u)] += 1u;
            uint guess = 0u;
            for (;;) {
                uint old = atomicCompSwap(b[0], guess, floatBitsToUint(uintBitsToFloat(guess) + float(a[0])));
                if (old == guess) break;
                guess = old;
            }",
        ),
        Language::Wgsl => Kernel::new(
            language,
            "struct Scratch { tickets: atomic<u32>, sum: atomic<u32> }
            @group(0) @binding(2) var<storage, read_write> scratch: Scratch;",
            "b[1u + atomicAdd(&scratch.tickets, 1u)] += 1u;
            var guess = 0u;
            loop {
                let sum = bitcast<f32>(guess) + f32(a[0]);
                let outcome = atomicCompareExchangeWeak(&scratch.sum, guess, bitcast<u32>(sum));
                if outcome.exchanged { if sum == f32(a[0] * a[1]) { b[0] = bitcast<u32>(sum); } break; }
                guess = outcome.old_value;
            }",
        ),
    };
    let count = WORKGROUPS * INVOCATIONS;
    let mut expected = vec![1; 1 + count as usize];
    expected[0] = (2.0 * count as f32).to_bits();
    let kernel = kernel.invocations(INVOCATIONS).workgroups(WORKGROUPS);
    kernel
        .scratch(2)
        .cell("atomic/contention", &[2, count], &expected)
}

fn scoped_cell(name: &str, release: &str, acquire: &str) -> Cell {
    let body = format!(
        "b[0] = a[0]; flag = 0u;
        atomicStore(flag, a[1], gl_ScopeWorkgroup, {release});
        b[1] = atomicLoad(flag, gl_ScopeWorkgroup, {acquire});
        atomicStore(b[2], a[0], gl_ScopeDevice, {release});
        b[3] = atomicAdd(b[2], a[1], gl_ScopeDevice, {acquire});
        b[4] = atomicLoad(b[2], gl_ScopeDevice, {acquire});"
    );
    Kernel::new(Language::Glsl, "shared uint flag;", &body)
        .directives(MEMORY_SCOPES)
        .cell(name, &[3, 4], &[3, 4, 7, 3, 7])
}

pub fn cells() -> Vec<Cell> {
    let mut cells = Vec::new();
    for is_shared in [false, true] {
        for language in Language::ALL {
            cells.extend(INTEGERS.map(|ty| operations_cell(language, ty, is_shared)));
        }
        cells.extend(SHAPES.iter().map(|shape| shape_cell(shape, is_shared)));
    }
    cells.extend(Language::ALL.map(contention_cell));
    cells.push(scoped_cell("atomic/relaxed", "0, 0", "0, 0"));
    cells.push(scoped_cell(
        "atomic/ordered",
        "gl_StorageSemanticsBuffer, gl_SemanticsRelease",
        "gl_StorageSemanticsBuffer, gl_SemanticsAcquire",
    ));
    cells
}
