//! Shaders that are small to store and huge to compile, and large ones that still have to bake.

use super::baking::write;
use crate::harness::*;

cases! {
    macros_that_multiply macros_that_nest macros_in_includes macros_that_only_look_large long_texts deep_nesting
    calls_that_multiply types_that_multiply constants_that_multiply huge_values huge_interfaces
    huge_arrays_used_by_element many_entry_points many_instructions translations_that_multiply huge_spirv
}

const GLSL: &str = "#version 450\nlayout(binding = 0) buffer B { uint x[]; };\n";
const WGSL: &str = "@group(0) @binding(0) var<storage, read_write> x: array<u32>;\n";

fn glsl(declarations: &str, body: &str) -> Result<Shader> {
    let text = format!("{GLSL}{declarations}\nvoid main() {{ {body} }}");
    bake::glsl(Stage::Compute, &text)
}

fn wgsl(declarations: &str, body: &str) -> Result<Shader> {
    bake::wgsl(&format!(
        "{WGSL}{declarations}\n@compute @workgroup_size(1) fn main() {{ {body} }}"
    ))
}

/// Repeats a line for each number from 1, with that for `$` and the one before for `@`.
fn chain(line: &str, count: u32) -> String {
    let mut text = String::new();
    for number in 1..=count {
        let line = line.replace('$', &number.to_string());
        text += &line.replace('@', &(number - 1).to_string());
        text.push('\n');
    }
    text
}

#[track_caller]
fn is_past(result: Result<Shader>, words: &[&str]) {
    fails(result, ErrorKind::LimitExceeded, words);
}

fn doubling_macros() -> String {
    format!("#define A0 x[0]++;\n{}", chain("#define A$ A@ A@", 40))
}

fn macros_that_multiply(_: &Gpu) -> Outcome {
    let macros = doubling_macros();
    is_past(glsl(&macros, "A40"), &["shader:45", "2000000 tokens"]);
    let pasted = format!("{macros}#define JOIN(a, b) a ## b");
    is_past(glsl(&pasted, "JOIN(A, 40)"), &["2000000 tokens"]);
    let undecided = format!("#ifdef GL_ES\n#else\n{macros}#endif");
    is_past(glsl(&undecided, "A40"), &["2000000 tokens"]);
    let body = format!("{}x[0]++;{}", "D(".repeat(40), ")".repeat(40));
    is_past(glsl("#define D(a) a a", &body), &["2000000 tokens"]);
    Ok(())
}

fn macros_that_nest(_: &Gpu) -> Outcome {
    let nested = |depth| format!("x[0] = {}1u{};", "F(".repeat(depth), ")".repeat(depth));
    is_past(glsl("#define F(a) a", &nested(300)), &["macros", "256"]);
    glsl("#define F(a) a", &nested(200))?;
    let condition = format!("#if {}1\n#endif", "!".repeat(20_000));
    is_past(glsl(&condition, ""), &["shader:3", "10000 tokens"]);
    Ok(())
}

fn macros_in_includes(_: &Gpu) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let text = format!("{GLSL}{}#include \"use.glsl\"", doubling_macros());
    let main = write(folder.path(), "main.comp", text);
    let included = write(folder.path(), "use.glsl", "\nvoid main() { A40 }");
    let mut baker = bake::Baker::new().source(bake::Source::file(&main));
    is_past(baker.bake(), &["use.glsl:2", "2000000 tokens"]);
    assert_eq!(baker.dependencies(), [main, included]);
    Ok(())
}

fn macros_that_only_look_large(_: &Gpu) -> Outcome {
    let macros = doubling_macros();
    for body in [
        "A2",
        "/* A40 */ // \\\n A40\n",
        "\n#if defined(A0) && (3 << 1) % 4 == 2\nA1\n#else\nA40\n#endif\n",
        "\n#if defined GL_ES && 0\nA40\n#elif 1\n#elif 1\nA40\n#endif\n",
        "\n#undef A39\n#define A39\nA40",
    ] {
        glsl(&macros, body)?;
    }
    glsl("uint y;\n#define y (y + y)", "x[0] = y;").map(drop)
}

fn long_texts(_: &Gpu) -> Outcome {
    is_past(glsl(&doubling_macros(), "A17"), &["500000 tokens"]);
    is_past(wgsl("", &"x[0]++;".repeat(80_000)), &["500000 tokens"]);
    let cases = format!("switch (x[0]) {{ {} }}", chain("case $u: break;", 10_001));
    is_past(glsl("", &cases), &["10000 `case` labels"]);
    let functions = format!("void f0() {{}}{}", chain("void f$() { f@(); }", 3001));
    is_past(glsl(&functions, ""), &["3000 pairs"]);
    is_past(
        glsl(&chain("uniform uint u$;", 5000), ""),
        &["4096 uniforms"],
    );
    let aliases = chain("alias A@ = A$;", 10_001);
    is_past(wgsl(&aliases, ""), &["10000 declarations"]);
    Ok(())
}

fn deep_nesting(_: &Gpu) -> Outcome {
    let negations = format!("let a = {}true;", "!".repeat(100_000));
    is_past(wgsl("", &negations), &["shader:3", "4096 operators"]);
    let sum = |terms| format!("let b = x[1]; x[0] = {}1u;", "b + ".repeat(terms));
    is_past(wgsl("", &sum(5000)), &["4096 operators"]);
    wgsl("", &sum(1000))?;

    let branches = |count| {
        format!(
            "{}{{}}",
            "if (x[0] == 1u) { x[1] = 1u; } else ".repeat(count)
        )
    };
    is_past(wgsl("", &branches(1100)), &["branches", "1023"]);
    is_past(glsl("", &branches(1100)), &["branches", "1023"]);
    wgsl("", &branches(100))?;
    let blocks = "{".repeat(2000) + &"}".repeat(2000);
    is_past(glsl("", &blocks), &["brackets", "1023"]);
    let functions = format!("void f0() {{}}{}", chain("void f$() { f@(); }", 1100));
    is_past(glsl(&functions, "f1100();"), &["calls", "1023"]);
    Ok(())
}

fn calls_that_multiply(_: &Gpu) -> Outcome {
    let words = ["inlined", "2000000 instructions"];
    let functions = chain("void f$() { f@(); f@(); }", 70);
    let functions = format!("void f0() {{ x[0]++; }}{functions}");
    is_past(glsl(&functions, "f70();"), &words);
    is_past(wgsl(&functions.replace("void", "fn"), "f70();"), &words);
    glsl(&functions, "f10();").map(drop)
}

fn types_that_multiply(_: &Gpu) -> Outcome {
    let words = ["`S11`", "4096 members"];
    let types = chain("struct S$ { S@ a, b; };", 27);
    is_past(
        glsl(&format!("struct S0 {{ uint a; }};{types}"), ""),
        &words,
    );
    let types = chain("struct S$ { a: S@, b: S@ }", 27);
    is_past(wgsl(&format!("struct S0 {{ a: u32 }}{types}"), ""), &words);
    let deep = format!("uint{} a, b = a;", "[1]".repeat(100));
    is_past(glsl("", &deep), &["64 levels"]);
    Ok(())
}

fn constants_that_multiply(_: &Gpu) -> Outcome {
    // Only glslang works out this length, so the limit on whole arrays does not stop it.
    let constants = chain(
        "struct S$ { S@ a[abs(2)]; }; const S$ c$ = {{ c@, c@ }};",
        30,
    );
    let constants = format!("struct S0 {{ uint a; }}; const S0 c0 = S0(1u);{constants}");
    is_past(glsl(&constants, ""), &["4000000 elements"]);
    // WGSL may use a constant before it declares it.
    let constants = chain("const c@ = array(c$, c$);", 27) + "const c27 = 1;";
    is_past(wgsl(&constants, "let all = c0;"), &["4000000 elements"]);

    // These stay small however long the chain is.
    let vectors = chain("const c$ = max(c@, c@.yx);", 60);
    wgsl(
        &format!("const c0 = vec2(1u, 2u);{vectors}"),
        "x[0] = c60.x;",
    )
    .map(drop)
}

fn huge_values(_: &Gpu) -> Outcome {
    let words = ["scalars", "262144"];
    let extension = "#extension GL_EXT_null_initializer : enable";
    is_past(
        glsl(extension, "uint u[400000000] = {}; x[0] = u[x[1]];"),
        &words,
    );
    is_past(glsl("uint u[400000000];", "x[0] = u[x[1]];"), &words);
    is_past(
        glsl("uniform U { mat2 m[20000000]; };", "x[0] = uint(m[x[1]]);"),
        &words,
    );
    let zeros = "var a = array<u32, 200000000>(); x[0] = a[x[1]];";
    is_past(wgsl("", zeros), &["shader:3", "262144"]);

    let buffer = "const int N = 1 << 26; struct S { uint a[N]; }; buffer C { S s[2]; } c;";
    for body in ["c.s[0] = c.s[1];", "x[0] = uint((c).s[0].a == (c.s[1]).a);"] {
        is_past(glsl(buffer, body), &["`c`", "200000 elements"]);
    }
    Ok(())
}

fn huge_interfaces(_: &Gpu) -> Outcome {
    for declaration in [
        "out vec4 v[400000000];",
        "out vec4 v[20000][20000];",
        "out Block { vec4 a[20000]; } v[20000];",
        "struct S { vec4 a[20000]; }; layout(location = 0) out S v[20000];",
    ] {
        let text = format!("{declaration} void main() {{}}");
        is_past(bake::glsl(Stage::Vertex, &text), &["locations", "4096"]);
    }
    Ok(())
}

fn huge_arrays_used_by_element(_: &Gpu) -> Outcome {
    glsl(
        "struct S { uint a[100000000]; uint n; }; buffer C { S s; }; uint twice(uint s) { return s + s; }",
        "x[0] = (s).a[x[1]] + twice(s.n) + s.a.length(); { uint s = 1u; x[1] = s; }",
    )?;
    wgsl(
        "@group(0) @binding(1) var<storage> big: array<u32, 100000000>;",
        "x[0] = big[x[1]];",
    )
    .map(drop)
}

fn many_entry_points(_: &Gpu) -> Outcome {
    let kernels =
        chain("%compute %workgroup_size(1) fn main$() { work(); }", 200).replace('%', "@");
    let work = format!("fn work() {{ {} }}", "x[0]++;".repeat(2000));
    is_past(
        wgsl(&(work + &kernels), ""),
        &["201 entry points", "2000000"],
    );
    Ok(())
}

fn many_instructions(_: &Gpu) -> Outcome {
    is_past(glsl(&doubling_macros(), "A15"), &["instructions", "50000"]);
    // These take time with the square of their number.
    is_past(
        glsl("", &"if (x[0] == 1u) return;".repeat(5000)),
        &["instructions", "50000"],
    );
    is_past(
        glsl(
            &chain("buffer C$ { uint c$; };", 2000),
            &chain("c$ = 1u;", 2000),
        ),
        &["instructions", "50000"],
    );
    // Each of these is few instructions, which a translator spells out.
    let copies = "{ let copy = z; x[0] += copy[x[1]]; }".repeat(3);
    let declaration = "var<private> z: array<u32, 200000>;";
    is_past(wgsl(declaration, &copies), &["instructions", "50000"]);
    Ok(())
}

/// Vulkan takes these as they are, so the other targets are only warned of.
fn translations_that_multiply(_: &Gpu) -> Outcome {
    let declaration = "layout(binding = 1, row_major) buffer C { mat4 m[2]; };";
    let warnings = glsl(declaration, &"m[0] = m[1];".repeat(2000))?.warnings();
    for target in ["gl", "wgpu"] {
        let is_refusal = |warning: &String| warning.contains(target) && warning.contains("60000");
        assert!(warnings.iter().any(is_refusal), "{warnings:?}");
    }
    Ok(())
}

/// No front end has seen these modules, which are baked ones with another length for their array.
fn huge_spirv(_: &Gpu) -> Outcome {
    let lengthened = |shader: Shader| {
        let mut words = rhi_core::shader::entries(&shader)[0].spirv.clone();
        // An `OpConstant` of four words: its type, its result and its value.
        let is_length = |words: &[u32]| words[0] == (4 << 16 | 43) && words[3] == 23;
        let position = words.windows(4).position(is_length).unwrap();
        words[position + 3] = 400_000_000;
        bake::spirv(bytemuck::cast_slice(&words))
    };
    let zeros = wgsl("", "var a = array<u32, 23>(); x[0] = a[x[1]];")?;
    is_past(lengthened(zeros), &["400000000 scalars"]);
    let text = "out vec4 v[23]; void main() { v[1] = vec4(1); }";
    is_past(lengthened(bake::glsl(Stage::Vertex, text)?), &["locations"]);
    Ok(())
}
