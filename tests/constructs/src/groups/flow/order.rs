//! The order of evaluation, where the language defines it, and values that outlive a store or a construct.
//!
//! `a[n]` is `n`, and `next()` counts up from 1.

use super::kernel::{Kernel, Language};
use crate::cell::Cell;

struct Case {
    name: &'static str,
    declarations: &'static str,
    body: &'static str,
    expected: &'static [u32],
}

const GLSL_COUNTER: &str = "uint count = 0u; uint next() { count += a[1]; return count; }\n";
const WGSL_COUNTER: &str =
    "var<private> count: u32; fn next() -> u32 { count += a[1]; return count; }\n";

const GLSL: &[Case] = &[
    Case {
        name: "arguments",
        declarations: "uint digits(uint x, uint y, uint z) { return 100u * x + 10u * y + z; }",
        body: "b[0] = digits(next(), next(), next());
            uint i = a[1]; b[1] = digits(i++, i++, i); b[2] = digits(i, ++i, i--); b[3] = i;
            uvec3 v = uvec3(next(), next(), next()); b[4] = digits(v.x, v.y, v.z);
            b[5] = digits(count, next(), count);",
        expected: &[123, 123, 344, 3, 456, 677],
    },
    Case {
        name: "arguments_of_each_type",
        declarations: "struct S { uint x; }; S global_s; uint global_list[2]; uint change();
            uint sum(S, in highp uint[1 << 1], inout uint, vec2 v, uint);
            uint sum(S s, in highp uint list[1 << 1], inout uint total, vec2 v, uint) {
                s.x += list[1]; total = s.x + uint(v.y); return total; }
            uint sum(const uint x, uint y) { return x + y; }
            uint change() { global_s.x = 100u; global_list[1] = 100u; return 1u; }",
        body: "global_s.x = a[1]; global_list[1] = a[2]; uint total = 0u; vec2 v = vec2(a[4]);
            b[0] = sum(global_s, global_list, total, v, change() + uint(v.y = 100.0)); b[1] = total;
            b[2] = sum(total, total <<= 1u);",
        expected: &[7, 7, 21],
    },
    Case {
        name: "compound_assignment",
        declarations: "",
        body: "b[next()] += 5u; b[next()]++; --b[next()]; b[0] = count;
            uint list[3] = uint[](1u, 2u, 3u); uint i = a[0]; list[i++] *= 7u; list[i++] <<= 2u;
            uvec4 v = uvec4(a[1]); v[i++] += 3u; v.wx += uvec2(10u, 20u);
            b[4] = list[0]; b[5] = list[1]; b[6] = i; b[7] = v.x; b[8] = v.z; b[9] = v.w;",
        expected: &[3, 5, 1, u32::MAX, 7, 8, 3, 21, 4, 11],
    },
    Case {
        name: "sequence_and_chained_assignment",
        declarations: "",
        body: "uint x, y; b[0] = (x = next(), y = next(), 10u * x + y);
            b[1] = x = y = next(); b[2] = x + y; b[3] = (x += 4u) * 2u; b[4] = x--; b[5] = x;",
        expected: &[12, 3, 6, 14, 7, 6],
    },
    Case {
        name: "short_circuit",
        declarations: "",
        body: "bool no = a[0] == 1u; bool yes = !no;
            b[0] = uint(no && next() > 0u); b[1] = uint(yes || next() > 0u); b[2] = count;
            b[3] = uint(yes && next() > 0u); b[4] = uint(no || next() > 5u); b[5] = count;
            b[6] = uint(yes ^^ (next() > 0u)); b[7] = count;",
        expected: &[0, 1, 0, 1, 0, 2, 0, 3],
    },
    Case {
        name: "ternary",
        declarations: "struct S { uint x; uvec2 v; }; S make() { return S(next(), uvec2(next())); }",
        body: "bool no = a[0] == 1u;
            b[0] = no ? next() : 9u; b[1] = !no ? next() : next() + 100u;
            S s = no ? make() : S(a[7], uvec2(a[8])); b[2] = s.x + s.v.y; s = !no ? make() : s; b[3] = s.v.x;
            uint p[2] = uint[](a[1], a[2]); uint q[2] = uint[](a[3], a[4]); b[4] = (no ? p : q)[1];
            mat2 m = no ? mat2(1.0) : mat2(float(a[5])); b[5] = uint(m[1][1]);
            no ? b[6]++ : b[7]++;",
        expected: &[9, 1, 15, 3, 4, 5, 0, 1],
    },
    Case {
        name: "parameters_are_copied",
        declarations: "uint global; shared uint common_value;
            void change(in uint x) { x += 1u; b[0] = x; }
            uint late(inout uint x) { x += 10u; return global; }
            uint late_out(out uint x) { x = 50u; return b[4]; }
            uint early(uint x) { global = 0u; return x; }
            uint early_const(const in uint x) { global = 1u; return x; }
            uint late_shared(inout uint x) { x *= 2u; return common_value; }",
        body: "uint x = a[3]; change(x); b[1] = x;
            global = a[2]; b[2] = late(global); b[3] = global;
            b[4] = a[4]; b[5] = late_out(b[4]);
            b[6] = early(global); global = a[6]; b[7] = early_const(global);
            common_value = a[7]; b[8] = late_shared(common_value); b[9] = common_value;",
        expected: &[4, 3, 2, 12, 50, 4, 12, 6, 7, 14],
    },
    Case {
        name: "out_parameters_of_parts",
        declarations: "struct S { uint list[2]; uvec3 v; };
            void swap(inout uint x, inout uint y) { uint t = x; x = y; y = t; }
            void set(out uvec2 v) { v = uvec2(a[8], a[9]); }
            void fill(inout S s, out uint list[2]) { list = s.list; if (a[1] == 1u) { s.v.x++; return; } s.v.x = 0u; }",
        body: "S s = S(uint[](a[1], a[2]), uvec3(a[3])); uint i = a[0];
            swap(s.list[i++], s.v[i]); set(s.v.zx); uint list[2]; fill(s, list);
            b[0] = list[0]; b[1] = list[1]; b[2] = s.v.x; b[3] = s.v.y; b[4] = s.v.z; b[5] = i;",
        expected: &[3, 2, 10, 1, 8, 1],
    },
    Case {
        name: "loads_held_across_stores",
        declarations: "shared uint slots[2]; uint overwrite() { b[0] = 70u; slots[0] = 80u; return 1u; }
            uvec2 pair(uint x, uint y) { return uvec2(x, y); }",
        body: "b[0] = a[5]; slots[0] = a[6]; uint old = b[0]; uint old_slot = slots[a[0]];
            overwrite(); b[1] = old; b[2] = old_slot;
            b[0] = a[7]; b[3] = pair(b[a[0]], overwrite()).x;
            b[4] = b[0]++; b[5] = pair(b[0], atomicAdd(b[0], 2u)).x;
            uint list[2] = uint[](a[1], a[2]); uint copy[2] = list; list[a[1]] = 9u; b[6] = copy[1];
            uvec2 v = uvec2(a[3], a[4]); v = v.yx; v.xy = uvec2(v.y, v.x + v.y); b[7] = v.x; b[8] = v.y;",
        expected: &[73, 5, 6, 7, 70, 71, 2, 3, 7],
    },
    Case {
        name: "values_across_rounds",
        declarations: "",
        body: "uint x = a[0], y = a[1], last = 0u;
            for (uint i = 0u; i < a[9]; i++) { uint t = x; x = y; y += t; last = i; } b[0] = x; b[1] = last;
            for (uint i = 0u; i < a[3]; i++) { uint fresh = 1u; fresh += i; b[2] += fresh; }
            uint j = 0u; while (j++ < a[4]); b[3] = j;
            for (uint p = 0u, q = a[9]; p < q; p++, q--) b[4] += q - p;
            while (bool more = next() < 3u) b[5] += uint(more);
            do { b[6]++; if (a[1] == 1u) continue; b[6] = 9u; } while (false);",
        expected: &[34, 8, 6, 5, 25, 2, 1],
    },
    Case {
        name: "returned_values",
        declarations: "uint find(uint wanted) { for (uint i = 0u; i < 4u; i++) for (uint j = 0u; j < 4u; j++)
                    switch (i * j) { case 6u: if (wanted == 6u) return 10u * i + j; default: continue; case 9u: return 99u; }
                return 0u; }
            uint sign_of(uint x) { if (x > 4u) { return 2u; } else if (x > 2u) { return 1u; } else { return 0u; } }
            uint forever(uint x) { while (true) { if (++x > 7u) return x; } }
            uint pick(uint x) { switch (x) { case 0u: return 5u; default: return 6u; } }",
        body: "b[0] = find(a[6]); b[1] = find(a[5]); b[2] = sign_of(a[3]); b[3] = forever(a[1]);
            b[4] = pick(a[0]) * pick(a[1]); switch (next()) { } b[5] = count;
            if (a[1] == 1u) return; b[0] = 0u;",
        expected: &[23, 99, 1, 8, 30, 1],
    },
];

const WGSL: &[Case] = &[
    Case {
        name: "arguments_and_operands",
        declarations: "fn digits(x: u32, y: u32, z: u32) -> u32 { return 100u * x + 10u * y + z; }",
        body: "b[0] = digits(next(), next(), next()); b[1] = digits(count, next(), count);
            b[2] = 10u * next() + next(); b[3] = count + 10u * next() + 100u * count;
            let v = vec2(next(), next()); b[4] = 10u * v.x + v.y;
            b[5] = select(next(), next(), next() == 0u); b[6] = count;",
        expected: &[123, 344, 56, 776, 89, 10, 12],
    },
    Case {
        name: "assignment",
        declarations: "",
        body: "b[next()] = next(); b[next()] += next(); b[next()]++; b[0] = count;
            var grid: array<array<u32, 8>, 8>; grid[next()][next()] = 3u; b[2] = grid[6][7];
            _ = next(); b[4] = count;",
        expected: &[5, 2, 3, 4, 8, 1],
    },
    Case {
        name: "compound_assignment_loads_first",
        declarations: "",
        body: "count = a[4]; count += next(); b[0] = count;",
        expected: &[9],
    },
    Case {
        name: "short_circuit",
        declarations: "",
        body: "let no = a[0] == 1u; let yes = !no;
            b[0] = u32(no && next() > 0u); b[1] = u32(yes || next() > 0u); b[2] = count;
            b[3] = u32(no & (next() > 0u)); b[4] = u32(yes | (next() > 5u)); b[5] = count;",
        expected: &[0, 1, 0, 0, 1, 2],
    },
    Case {
        name: "pointers",
        declarations: "var<private> global: u32;
            fn swap(x: ptr<function, u32>, y: ptr<function, u32>) { let t = *x; *x = *y; *y = t; }
            fn double(x: ptr<private, u32>) { *x *= 2u; }
            fn fill(list: ptr<function, array<u32, 2>>, i: u32) { (*list)[i] = 9u; }",
        body: "var x = a[1]; var y = a[2]; swap(&x, &y); b[0] = 10u * x + y;
            global = a[3]; double(&global); b[1] = global;
            var list = array(a[4], a[5]); var i = a[0]; let element = &list[i]; i++;
            fill(&list, i); *element += 1u; b[2] = list[0]; b[3] = list[1];
            let word = &b[next() + 3u]; for (var k = 0u; k < a[3]; k++) { *word += k; } b[5] = count;",
        expected: &[21, 6, 5, 9, 3, 1],
    },
    Case {
        name: "pointer_to_a_global_that_is_read",
        declarations: "var<private> global: u32; var<private> other: u32;
            fn peek(x: ptr<private, u32>) -> u32 { other = 3u; return *x + global; }",
        body: "global = a[4]; b[0] = peek(&global); b[1] = other;",
        expected: &[8, 3],
    },
    Case {
        name: "loads_held_across_stores",
        declarations: "var<workgroup> slots: array<u32, 2>;
            fn overwrite() -> u32 { b[0] = 70u; slots[0] = 80u; return 1u; }",
        body: "b[0] = a[5]; slots[0] = a[6]; let old = b[0]; let old_slots = slots;
            overwrite(); b[1] = old; b[2] = old_slots[a[0]];
            b[0] = a[7]; b[3] = b[a[0]] + overwrite();
            var v = vec2(a[3], a[4]); let w = v; v.x = 0u; b[4] = w.x;
            var x = a[1]; let before = x * 2u; for (var i = 0u; i < a[3]; i++) { x += before; } b[5] = x;",
        expected: &[70, 5, 6, 8, 3, 7],
    },
    Case {
        name: "code_after_returns",
        declarations: "fn run() {
                switch a[1] {
                    case 1u: {
                        switch a[2] { case 7u: { next(); return; } default: { next(); next(); return; } }
                        count += 10u;
                    }
                    default: { if a[0] == 0u { return; } else { return; } count += 100u; }
                }
                count += 1000u;
            }",
        body: "run(); b[0] = count;",
        expected: &[2],
    },
    Case {
        name: "values_across_rounds",
        declarations: "",
        body: "for (var i = 0u; i < a[3]; i++) { var zeroed: u32; var one = 1u; zeroed += i; one += i; b[0] += zeroed + one; }
            var j = 0u;
            loop { let seen = j; j += 2u; if j == 4u { continue; } b[1] += 1u;
                continuing { b[2] += seen; j++; break if seen >= a[6]; } }
            b[3] = j;
            var k = 0u; loop { let old = k; continuing { k++; break if old == a[2]; } } b[4] = k;
            var n = 0u; loop { continuing { for (var m = 0u; m < 2u; m++) { n++; } break if n > a[4]; } } b[5] = n;",
        expected: &[9, 3, 9, 9, 3, 6],
    },
];

pub fn cells() -> Vec<Cell> {
    let input: Vec<u32> = (0..10).collect();
    let mut cells = Vec::new();
    for language in Language::ALL {
        let counter = language.pick(GLSL_COUNTER, WGSL_COUNTER);
        for case in language.pick(GLSL, WGSL) {
            let declarations = format!("{counter}{}", case.declarations);
            let kernel = Kernel::new(language, &declarations, case.body);
            cells.push(kernel.cell(&format!("order/{}", case.name), &input, case.expected));
        }
    }
    cells
}
