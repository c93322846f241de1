//! The baker: what it takes, what it reports, and what it refuses.

use crate::harness::*;
use bake::{Baker, Source};
use reflect::{DataType, ResourceKind};
use rhi_core::shader::{entries, spirv};
use std::path::{Path, PathBuf};

cases! {
    a_storage_format_that_es_lacks_is_named
    essl_may_start_with_a_comment unread_indices_are_not_declared includes_and_defines errors_name_the_file_and_line
    include_cycles text_as_people_save_it extensions_in_any_case packages_are_reproducible reflection_has_the_layout
    what_gles_cannot_express_is_a_warning addresses_need_their_feature a_missing_include_is_watched long_statements
    overrides_in_several_files features_as_a_set textures_pass_through_functions vendors_instructions_are_refused
    atomics_on_texels_and_doubles_are_refused aliased_resources_lose_their_promises glsl_keeps_loads_before_stores
    loads_held_across_stores_are_found
}

const STORE: &str =
    "#version 450\nlayout(binding = 0) buffer B { uint b; };\nvoid main() { b = 7u; }\n";

pub fn write(folder: &Path, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap())
        .and_then(|()| std::fs::write(&path, contents))
        .unwrap();
    path
}

fn includes_and_defines(_: &Gpu) -> Outcome {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("a \"folder\" é");
    let files = [
        write(
            &folder,
            "main.comp",
            "#version 450\n#include \"near.glsl\"\n#include <far.glsl>\nlayout(local_size_x = X, local_size_y = Y, local_size_z = Z) in;\nvoid main() {}",
        ),
        write(&folder, "near.glsl", "#define X 2\n#include \"far.glsl\""),
        write(
            &folder,
            "library/far.glsl",
            "# pragma once // guard\nconst int Y = 3;",
        ),
    ];
    let mut baker = Baker::new()
        .source(Source::file(&files[0]))
        .include_dir(folder.join("library"))
        .define("Z", 4);
    assert_eq!(
        baker.bake()?.entry_points().next().unwrap().workgroup_size,
        [2, 3, 4]
    );
    assert_eq!(baker.dependencies(), files);
    Ok(())
}

fn errors_name_the_file_and_line(_: &Gpu) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let bake = |name, text| bake::file(write(folder.path(), name, text));
    write(folder.path(), "bad.glsl", "\n\nint wrong = unknown;");
    fails(
        bake("a.comp", "#version 450\n\n\nvoid main() { oops; }"),
        ErrorKind::Shader,
        &["a.comp:4", "oops"],
    );
    fails(
        bake(
            "b.comp",
            "#version 450\n#include \"bad.glsl\"\nvoid main() {}",
        ),
        ErrorKind::Shader,
        &["bad.glsl:3", "unknown"],
    );
    fails(
        bake("c.comp", "#version 450\n#include \"none.glsl\""),
        ErrorKind::Shader,
        &["c.comp:2", "none.glsl"],
    );
    fails(
        bake(
            "d.wgsl",
            "\n@compute @workgroup_size(1) fn main() { oops(); }",
        ),
        ErrorKind::Shader,
        &["d.wgsl:2:41: ", "oops"],
    );
    fails(
        bake("g.comp", "#version 450\nvoid main() { sampler = 1; }"),
        ErrorKind::Shader,
        &["g.comp:2", "'sampler'"],
    );
    fails(
        bake("e.txt", STORE),
        ErrorKind::InvalidInput,
        &["e.txt", ".comp"],
    );
    fails(bake("f.comp", ""), ErrorKind::Shader, &["f.comp"]);
    fails(
        bake::file(folder.path().join("absent.comp")),
        ErrorKind::Io,
        &["absent.comp"],
    );
    Ok(())
}

fn include_cycles(_: &Gpu) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    write(
        folder.path(),
        "twice.glsl",
        "#include \"twice.glsl\"\n#include \"twice.glsl\"\n",
    );
    let main = write(
        folder.path(),
        "main.comp",
        "#version 450\n#include \"twice.glsl\"\nvoid main() {}",
    );
    fails(
        bake::file(main),
        ErrorKind::Shader,
        &["twice.glsl", "cycle"],
    );
    Ok(())
}

fn text_as_people_save_it(_: &Gpu) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let wgsl = "@group(0) @binding(0) var<storage, read_write> b: u32;\n@compute @workgroup_size(1) fn main() { b = 7u; }\n";
    for (name, text) in [("a.comp", STORE), ("a.wgsl", wgsl)] {
        let bake = |bytes: &[u8]| bake::file(write(folder.path(), name, bytes));
        let (clean, marked) = (
            without_wgsl(bake(text.as_bytes())?)?,
            format!("\u{feff}// größe 大きさ\n{text}").replace('\n', "\r\n"),
        );
        let utf16 =
            |order: fn(u16) -> [u8; 2]| Vec::from_iter(marked.encode_utf16().flat_map(order));
        let latin1 = [b"// gr\xf6\xdfe\n", text.as_bytes()].concat();
        for bytes in [
            marked.clone().into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
            latin1,
            text.trim_end().into(),
        ] {
            assert!(without_wgsl(bake(&bytes)?)? == clean, "{name} as {bytes:?}");
        }

        // A package keeps WGSL with its comments, but not the way in which it was saved.
        let plain = bake(format!("// größe 大きさ\n{}", text.trim_end()).as_bytes())?.to_bytes();
        for bytes in [marked.clone().into(), utf16(u16::to_le_bytes)] {
            assert!(bake(&bytes)?.to_bytes() == plain, "{name} as {bytes:?}");
        }
    }
    Ok(())
}

/// The bytes of a package, less any text of WGSL.
fn without_wgsl(shader: Shader) -> Result<Vec<u8>> {
    let mut entries = entries(&shader).to_vec();
    for entry in &mut entries {
        entry.wgsl = None;
    }
    Ok(rhi_core::shader::package(entries)?.to_bytes())
}

fn extensions_in_any_case(_: &Gpu) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    for (name, stage) in [
        ("a.COMP", Stage::Compute),
        ("b.Cs.GLSL", Stage::Compute),
        ("c.vs", Stage::Vertex),
        ("d.frag.glsl", Stage::Fragment),
    ] {
        let shader = bake::file(write(folder.path(), name, "#version 450\nvoid main() {}"))?;
        assert_eq!(shader.entry_points().next().unwrap().stage, stage);
    }
    Ok(())
}

fn packages_are_reproducible(_: &Gpu) -> Outcome {
    let bake = || {
        let folder = tempfile::tempdir().unwrap();
        let stages = [
            ("s.vert", include_str!("../../fixtures/stored.vert")),
            ("s.frag", include_str!("../../fixtures/stored.frag")),
            (
                "s.wgsl",
                include_str!("../../../samples/radix_sort/sort.wgsl"),
            ),
        ];
        stages
            .iter()
            .fold(Baker::new(), |baker, (name, text)| {
                baker.source(Source::file(write(folder.path(), name, text)))
            })
            .bake()
    };
    let bytes = bake()?.to_bytes();
    assert!(bytes == bake()?.to_bytes() && bytes == Shader::from_bytes(&bytes)?.to_bytes());
    Ok(())
}

fn reflection_has_the_layout(_: &Gpu) -> Outcome {
    let shader = compute_shader(
        "layout(set = 1, binding = 2, std140) uniform Light { float power; vec3 color; float steps[2]; } light;
        layout(binding = 0) buffer Out { double total; }; shared vec4 partial[3];
        void main() { partial[1].x = light.steps[1]; total = partial[1].x; }",
    );
    let entry = shader.entry_points().next().unwrap();
    let resource = |name: &str| {
        entry
            .resources
            .iter()
            .find(|resource| resource.name == name)
            .unwrap()
    };
    let (light, out) = (resource("Light"), resource("Out"));
    let ResourceKind::UniformBuffer(reflect::Block {
        ty: DataType::Struct { members, .. },
        ..
    }) = &light.kind
    else {
        panic!("{light:?}")
    };
    assert_eq!(
        Vec::from_iter(members.iter().map(|member| (&*member.name, member.offset))),
        [("power", 0), ("color", 16), ("steps", 32)]
    );
    assert!(matches!(members[2].ty, DataType::Array { stride: 16, .. }));
    assert_eq!(
        (
            light.set,
            light.binding,
            &*light.instance_name,
            out.read,
            out.written
        ),
        (1, 2, "light", false, true)
    );
    assert!(entry.required_features.contains(Feature::Float64) && entry.shared_memory_size == 48);
    Ok(())
}

fn what_gles_cannot_express_is_a_warning(_: &Gpu) -> Outcome {
    let warnings =
        compute_shader("layout(binding = 0) buffer B { double b; }; void main() { b *= 2.0; }")
            .warnings();
    let targets = ["gles", "Metal", "Direct3D 12", "WebGPU"];
    assert_eq!(warnings.len(), targets.len(), "{warnings:?}");
    for (warning, target) in warnings.iter().zip(targets) {
        assert!(warning.contains(target), "{warning}");
    }
    assert!(compute_shader(STORE).warnings().is_empty());
    Ok(())
}

fn addresses_need_their_feature(_: &Gpu) -> Outcome {
    let text = "#version 450\n#extension GL_EXT_buffer_reference : require\nlayout(buffer_reference) buffer Far { uint word; };
        layout(push_constant) uniform P { Far far; }; void main() { far.word = 1u; }";
    let shader = bake::glsl(Stage::Compute, text)?;
    let reflection = shader.entry_points().next().unwrap();
    assert!(
        reflection
            .required_features
            .contains(Feature::BufferAddresses)
    );
    Ok(())
}

fn vendors_instructions_are_refused(_: &Gpu) -> Outcome {
    let text = "#version 450\n#extension GL_AMD_shader_trinary_minmax : require
        buffer B { vec3 n; }; void main() { n.x = mid3(n.x, n.y, n.z); }";
    fails(
        bake::glsl(Stage::Compute, text),
        ErrorKind::Unsupported,
        &["SPV_AMD_shader_trinary_minmax"],
    );
    Ok(())
}

fn atomics_on_texels_and_doubles_are_refused(_: &Gpu) -> Outcome {
    for text in [
        "layout(r32f) uniform image2D t; void main() { imageAtomicExchange(t, ivec2(0), 1.0); }",
        "#extension GL_EXT_shader_explicit_arithmetic_types : require\nbuffer B { double b; }; void main() { atomicExchange(b, 1.0lf); }",
    ] {
        let text = format!(
            "#version 450\n#extension GL_EXT_shader_atomic_float : require
            #extension GL_KHR_memory_scope_semantics : require\n{text}"
        );
        fails(
            bake::glsl(Stage::Compute, &text),
            ErrorKind::Unsupported,
            &["atomic", "float"],
        );
    }
    Ok(())
}

fn unread_indices_are_not_declared(_: &Gpu) -> Outcome {
    let shader = bake::glsl(
        Stage::Vertex,
        "#version 450\nvoid main() { gl_Position = vec4(gl_VertexIndex); }",
    )?;
    let (_, glsl) = rhi_core::shader::entries(&shader)[0].glsl_for(rhi_core::shader::Dialect {
        es: false,
        version: 450,
    })?;
    assert!(
        glsl.source.contains("gl_VertexID") && !glsl.source.contains("Instance"),
        "{}",
        glsl.source
    );
    Ok(())
}

fn essl_may_start_with_a_comment(_: &Gpu) -> Outcome {
    let source = |body| {
        format!("// Tints.\n\n#version 300 es\nout highp vec4 color;\nvoid main() {{ {body}; }}")
    };
    fails(
        bake::glsl(Stage::Fragment, &source("color = tint")),
        ErrorKind::Shader,
        &[":5:", "tint"],
    );
    bake::glsl(Stage::Fragment, &source("color = vec4(1.0)")).map(drop)
}

fn a_missing_include_is_watched(_: &Gpu) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let main = write(
        folder.path(),
        "main.comp",
        "#version 450\n#include \"late.glsl\"\n",
    );
    let mut baker = Baker::new()
        .source(Source::file(&main))
        .include_dir(folder.path().join("library"));
    fails(baker.bake(), ErrorKind::Shader, &["late.glsl"]);
    assert_eq!(
        baker.dependencies(),
        ["main.comp", "late.glsl", "library/late.glsl"].map(|name| folder.path().join(name))
    );
    write(folder.path(), "library/late.glsl", "void main() {}");
    baker.bake().map(drop)
}

/// Commas nest deepest for their length, and leave little code to translate.
fn long_statements(_: &Gpu) -> Outcome {
    let bake = |terms| {
        bake::glsl(
            Stage::Compute,
            &STORE.replace("7u", &format!("(7u{})", ", 7u".repeat(terms))),
        )
    };
    fails(
        bake(40_000),
        ErrorKind::LimitExceeded,
        &["compute shader", "80000 tokens"],
    );
    bake(39_990).map(drop)
}

fn overrides_in_several_files(_: &Gpu) -> Outcome {
    let baker = Baker::new()
        .source(Source::wgsl(
            "override N = 1u; @compute @workgroup_size(N) fn a() {}",
        ))
        .source(Source::wgsl("@compute @workgroup_size(1) fn b() {}"));
    let shader = baker.clone().override_value("N", 4).bake()?;
    assert_eq!(
        Vec::from_iter(shader.entry_points().map(|entry| entry.workgroup_size[0])),
        [4, 1]
    );
    fails(
        baker.override_value("M", 4).bake(),
        ErrorKind::InvalidInput,
        &["`M`"],
    );
    Ok(())
}

fn features_as_a_set(_: &Gpu) -> Outcome {
    let mut features = Features::default();
    features.extend(
        Feature::ALL
            .iter()
            .map(|feature| feature.name().parse::<Feature>().unwrap()),
    );
    assert_eq!(Vec::from_iter(features), Feature::ALL);
    for feature in features {
        assert!(!features.is_empty());
        features.remove(feature);
    }
    assert!(features.is_empty());
    fails(
        "telepathy".parse::<Feature>(),
        ErrorKind::InvalidInput,
        &["telepathy"],
    );
    assert_eq!(
        ErrorKind::MissingFeature(Feature::Int8).to_string(),
        "missing feature `int8`"
    );
    assert_eq!(reflect::ScalarType::Uint(16).to_string(), "uint16_t");
    Ok(())
}

fn textures_pass_through_functions(_: &Gpu) -> Outcome {
    let fragment =
        "uniform texture2D[2] t; uniform sampler s; uniform sampler2D both[2]; out vec4 color;
        vec4 textureCube(texture2D, sampler);
        vec4 textureCube(texture2D a, sampler b) { return texture(sampler2D(a, b), vec2(0)); }
        vec4 second(sampler2D all[2]) { return texture(all[1], vec2(0)); }
        void main() { color = textureCube(t[1], s) + second(both); }";
    let bake = |fragment: &str| {
        let vertex = Source::glsl(
            Stage::Vertex,
            "uniform vec4 place; void main() { gl_Position = place; }",
        );
        Baker::new()
            .source(vertex)
            .source(Source::glsl(Stage::Fragment, fragment))
            .bake()
    };
    let shader = bake(fragment)?;
    let resources = shader.entry_points().flat_map(|entry| &entry.resources);
    let mut names = Vec::from_iter(resources.map(|resource| (&*resource.name, resource.used)));
    names.sort();
    assert_eq!(names, [("both", true), ("s", true), ("t", true)]);
    fails(
        bake(&format!("uniform float loose; {fragment}")),
        ErrorKind::Unsupported,
        &["fragment shader:1", "parameter"],
    );
    Ok(())
}

fn aliased_resources_lose_their_promises(_: &Gpu) -> Outcome {
    let shader = bake::glsl(
        Stage::Compute,
        "#version 450
        layout(binding = 0) restrict readonly buffer Marked { uint marked; };
        layout(binding = 1) restrict readonly buffer Apart { uint apart; };
        layout(binding = 2, r32ui) restrict writeonly uniform uimage2D image;
        void put(restrict writeonly uimage2D target, uint value) { imageStore(target, ivec2(0), uvec4(value)); }
        void main() { put(image, marked + apart); }",
    )?;
    let entry = &entries(&shader)[0];
    let resources = &entry.reflection.resources;
    let is_aliased = Vec::from_iter(resources.iter().map(|resource| resource.name != "Apart"));
    let mut module = spirv::Module::parse(&entry.spirv)?;
    module.mark_aliased(&is_aliased);

    let index = spirv::Index::new(&module);
    let names_with = |decoration: &str| {
        let mut names = Vec::new();
        for annotation in &module.0.annotations {
            if annotation.operands.last().unwrap().to_string() == decoration {
                let target = spirv::id_operand(annotation, 0);
                // A block's variable has no name, so its type stands for it.
                names.push(match index.name(target, None) {
                    "" => index.name(index.pointee(target), None),
                    name => name,
                });
            }
        }
        names.sort();
        names.dedup();
        names
    };
    assert_eq!(names_with("Aliased"), ["Marked", "image", "target"]);
    assert_eq!(names_with("Restrict"), ["Apart"]);
    assert_eq!(names_with("NonWritable"), ["Apart"]);
    Ok(())
}

/// The backend deletes `restrict` where bindings overlap, so the order of the text must not rely on it.
fn glsl_keeps_loads_before_stores(_: &Gpu) -> Outcome {
    // The SPIR-V loads `loaded`, stores to `stored`, and only then uses the loaded value.
    let shader = bake::glsl(
        Stage::Compute,
        "#version 450
        layout(binding = 0) restrict readonly buffer Loaded { uint padding; uint loaded; };
        layout(binding = 1) restrict buffer Stored { uint stored; };
        layout(binding = 2) buffer Sum { uint sum; };
        void main() { sum = loaded + (stored = 5u); }",
    )?;
    for (dialect, glsl) in &entries(&shader)[0].glsl {
        let source = &glsl.as_ref().unwrap().source;
        let load = source.find("._m1").unwrap();
        let store = source.find("._m0 = 5u;").unwrap();
        assert!(load < store, "{dialect} reorders them:\n{source}");
        assert_eq!(source.matches("restrict buffer").count(), 2, "{source}");
    }
    Ok(())
}

fn loads_held_across_stores_are_found(_: &Gpu) -> Outcome {
    for (body, is_held) in [
        ("b = a * 2;", false),
        ("uint kept = a; b = 1; apart = kept;", false),
        ("b = a + load();", false),
        ("b = a + (apart = 1);", false),
        ("b = apart + store();", false),
        ("apart = a * 2 + (b = 1);", true),
        ("apart = a + atomicAdd(b, 1);", true),
        ("apart = a + store_indirectly();", true),
        ("apart = load() + store();", true),
        ("apart = imageLoad(source, ivec2(0)).x + put(target);", true),
    ] {
        let source = format!(
            "#version 450
            layout(binding = 0) buffer A {{ uint a; }};
            layout(binding = 1) buffer B {{ uint b; }};
            layout(binding = 2) buffer Apart {{ uint apart; }};
            layout(binding = 3, r32ui) uniform uimage2D source;
            layout(binding = 4, r32ui) writeonly uniform uimage2D target;
            uint load() {{ return a; }}
            uint store() {{ b = 1; return 1; }}
            uint store_indirectly() {{ return store(); }}
            uint put(writeonly uimage2D image) {{ imageStore(image, ivec2(0), uvec4(1)); return 1; }}
            void main() {{ {body} }}"
        );
        let shader = bake::glsl(Stage::Compute, &source)?;
        let entry = &entries(&shader)[0];
        let resources = &entry.reflection.resources;
        let is_aliased = Vec::from_iter(resources.iter().map(|resource| resource.name != "Apart"));
        let module = spirv::Module::parse(&entry.spirv)?;
        assert_eq!(
            module.holds_load_across_store(&is_aliased),
            is_held,
            "{body}"
        );
    }
    Ok(())
}

fn a_storage_format_that_es_lacks_is_named(_: &Gpu) -> Outcome {
    let source = "layout(r16f) uniform writeonly image2D image; void main() { imageStore(image, ivec2(0), vec4(1)); }";
    let warnings = bake::glsl(Stage::Compute, source)?.warnings();
    let is_named = |warning: &String| warning.contains("gles") && warning.contains("`r32f`");
    assert!(warnings.iter().any(is_named), "{warnings:?}");
    Ok(())
}
