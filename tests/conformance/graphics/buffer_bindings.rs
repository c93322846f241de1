//! Buffers that are bound as texels, and arrays of blocks.

use super::formats::{Texel, plain_colors};
use crate::harness::*;

cases! {
    every_format_of_buffer_texture stores_then_fetches mistakes_with_buffer_textures uniform_blocks_by_constants
    storage_blocks_by_constants blocks_by_variables a_load_precedes_a_store_to_its_twin layouts_of_arrays mistakes_with_arrays
}

const USAGE: BufferUsage = BufferUsage::TEXTURE.union(BufferUsage::STORAGE);

fn every_format_of_buffer_texture(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::BufferTextures)?;
    let offset = gpu.limits().buffer_texture_alignment as usize;
    let mut taken = 0;
    for format in plain_colors(gpu, FormatUses::SAMPLED) {
        let texel = Texel::of(format);
        let bytes = [
            vec![9; offset],
            vec![0; 2 * texel.bytes.len()],
            texel.bytes.clone(),
        ]
        .concat();
        let buffer = gpu.new_buffer_with(USAGE, &bytes)?;
        let bindings = [
            Binding::buffer_texture("t", buffer.slice(offset as u64..), format),
            Binding::buffer(
                "Wanted",
                &gpu.buffer(&texel.values.map(|value| value as f32))?,
            ),
        ];
        let declarations = format!(
            "uniform {}samplerBuffer t; uniform Wanted {{ vec4 wanted; }};",
            texel.prefix
        );
        match gpu.shaded(
            [1, 1],
            &declarations,
            "vec4(vec4(texelFetch(t, 2)) == wanted && textureSize(t) == 3)",
            bindings,
        ) {
            Ok(shown) => {
                assert_eq!(shown, "W", "{format:?}");
                taken += 1;
            }
            refused => fails(refused, ErrorKind::Unsupported, &["cannot be"]),
        }
    }
    assert_eq!(taken, 27);
    Ok(())
}

fn stores_then_fetches(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::BufferTextures)?;
    let store = gpu.compute(
        "
        layout(local_size_x = 4) in;
        layout(binding = 0, rgba8) uniform writeonly imageBuffer colors;
        layout(binding = 1, r32ui) uniform uimageBuffer counts;
        void main() {
            int at = int(gl_LocalInvocationIndex);
            imageStore(colors, at, vec4(at & 1, at >> 1, imageLoad(counts, 1).r, 1));
            imageAtomicAdd(counts, 0, uint(imageSize(colors)));
        }",
    )?;
    let colors = gpu.new_buffer(USAGE, 16)?;
    let counts = gpu.new_buffer_with(USAGE, &[5u32, 1])?;
    let set = gpu.new_shader_resource_bindings([
        Binding::buffer_texture(0, &colors, RGBA8),
        Binding::buffer_texture(1, &counts, TextureFormat::R32Uint),
    ])?;
    let fragment = "
        #extension GL_EXT_samplerless_texture_functions : require
        layout(binding = 0) uniform textureBuffer colors;
        layout(location = 0) out vec4 color;
        void main() { color = texelFetch(colors, int(gl_FragCoord.x)); }";
    let show = gpu.new_graphics_pipeline(pipeline_desc(COVER, fragment, RGBA8))?;
    let shown = gpu.target(RGBA8, 4, 1)?;
    gpu.frame(|frame| {
        frame
            .compute_pass()
            .set_pipeline(&store)
            .set_shader_resources(&set)
            .dispatch(1, 1, 1)?;
        frame
            .render_pass(&cleared(&shown))?
            .set_pipeline(&show)
            .set_shader_resources(&set)
            .draw(0..3, 0..1)?;
        frame.fill_buffer(&colors, 0)
    })?;
    assert_eq!(gpu.picture(&shown)?, "BMCW");
    assert_eq!(gpu.read::<u32>(&counts)?, [21, 1]);
    Ok(())
}

fn mistakes_with_buffer_textures(gpu: &Gpu) -> Outcome {
    let buffer = gpu.new_buffer(BufferUsage::TEXTURE, 1024)?;
    let fetch = |binding| {
        gpu.shaded(
            [1, 1],
            "uniform samplerBuffer t;",
            "texelFetch(t, 0)",
            [binding],
        )
    };
    if !gpu.has(Feature::BufferTextures) {
        fails(
            fetch(Binding::buffer_texture("t", &buffer, RGBA8)),
            ErrorKind::MissingFeature(Feature::BufferTextures),
            &["fragment"],
        );
        return Ok(());
    }
    fails(
        fetch(Binding::buffer("t", &buffer)),
        ErrorKind::Binding,
        &["Binding::buffer_texture"],
    );
    fails(
        fetch(Binding::buffer_texture("t", buffer.slice(4..), RGBA8)),
        ErrorKind::Binding,
        &["buffer_texture_alignment"],
    );
    fails(
        fetch(Binding::buffer_texture("t", buffer.slice(..6), RGBA8)),
        ErrorKind::Binding,
        &["whole texels"],
    );
    fails(
        fetch(Binding::buffer_texture(
            "t",
            &buffer,
            TextureFormat::R32Uint,
        )),
        ErrorKind::Binding,
        &["R32Uint"],
    );
    fails(
        fetch(Binding::buffer_texture("t", &gpu.zeros(1)?, RGBA8)),
        ErrorKind::InvalidInput,
        &["TEXTURE"],
    );
    Ok(())
}

const LIGHTS: &str = "
    layout(binding = 0) uniform Light { vec4 colors[2]; } lights[3];
    layout(binding = 1) uniform Last { vec4 last; };";

fn lights(gpu: &Gpu) -> Result<[Binding; 2]> {
    let light = |letters: [char; 2]| gpu.buffer(&letters.map(paint));
    let lights = [light(['R', '.'])?, light(['.', 'G'])?, light(['B', 'R'])?];
    Ok([
        Binding::buffers("lights", &lights),
        Binding::buffer("Last", &gpu.buffer(&paint('.'))?),
    ])
}

fn uniform_blocks_by_constants(gpu: &Gpu) -> Outcome {
    let color =
        "lights[1].colors[int(gl_FragCoord.x)] + lights[2].colors[int(gl_FragCoord.x)] + last";
    assert_eq!(gpu.shaded([2, 1], LIGHTS, color, lights(gpu)?)?, "BY");
    Ok(())
}

fn storage_blocks_by_constants(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "
        layout(local_size_x = 2) in;
        layout(binding = 0) buffer Words { uint words[]; } lists[3];
        void main() {
            uint at = gl_LocalInvocationIndex;
            lists[2].words[at] = lists[0].words[at] + uint(lists[1].words.length());
            atomicAdd(lists[1].words[0], 1u);
        }",
    )?;
    let lists = [gpu.buffer(&[10u32, 20])?, gpu.zeros(3)?, gpu.zeros(2)?];
    gpu.dispatch(
        &pipeline,
        &gpu.new_shader_resource_bindings([Binding::buffers(0, &lists)])?,
        1,
    )?;
    assert_eq!(
        [gpu.read::<u32>(&lists[1])?, gpu.read(&lists[2])?],
        [vec![2, 0, 0], vec![13, 23]]
    );
    // Two elements may be one buffer.
    gpu.dispatch(
        &pipeline,
        &gpu.new_shader_resource_bindings([Binding::buffers(
            0,
            [&lists[0], &lists[1], &lists[0]],
        )])?,
        1,
    )?;
    assert_eq!(gpu.read::<u32>(&lists[0])?, [13, 23]);
    Ok(())
}

fn a_load_precedes_a_store_to_its_twin(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "
        layout(binding = 0) buffer Words { uint words[]; } lists[2];
        layout(binding = 1) buffer Result { uint result[]; };
        void main() {
            uint at = gl_WorkGroupID.x;
            uint old = lists[0].words[at];
            lists[1].words[at] = 5u;
            result[at] = old;
        }",
    )?;
    let words = gpu.buffer(&[7u32])?;
    let result = gpu.zeros(1)?;
    let bindings = [
        Binding::buffers(0, [&words, &words]),
        Binding::buffer(1, &result),
    ];
    gpu.dispatch(&pipeline, &gpu.new_shader_resource_bindings(bindings)?, 1)?;
    assert_eq!(gpu.read::<u32>(&result)?, [7]);
    Ok(())
}

fn layouts_of_arrays(gpu: &Gpu) -> Outcome {
    let source = |layout: &str| {
        format!(
            "
        #extension GL_EXT_scalar_block_layout : require
        layout(binding = 0, {layout}) uniform Turn {{ mat2 turn; }} turns[2];
        layout(binding = 1, row_major) buffer Result {{ mat2 result; }};
        void main() {{ result = turns[1].turn; }}"
        )
    };
    let numbers = gpu.buffer(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0])?;
    let result = gpu.zeros(4)?;
    let set = gpu.new_shader_resource_bindings([
        Binding::buffers(0, [&numbers, &numbers]),
        Binding::buffer(1, &result),
    ])?;
    gpu.dispatch(&gpu.compute(&source("std140"))?, &set, 1)?;
    assert_eq!(gpu.read::<f32>(&result)?, [1.0, 5.0, 2.0, 6.0]);

    let packed = gpu.compute(&source("std430"));
    if matches!(gpu.backend(), Backend::Gl | Backend::Gles) {
        fails(packed, ErrorKind::Unsupported, &["an array of blocks"]);
    } else {
        gpu.dispatch(&packed?, &set, 1)?;
        assert_eq!(gpu.read::<f32>(&result)?, [1.0, 3.0, 2.0, 4.0]);
    }
    Ok(())
}

fn blocks_by_variables(gpu: &Gpu) -> Outcome {
    let shown = gpu.shaded(
        [1, 1],
        LIGHTS,
        "lights[int(last.a) + 1].colors[0]",
        lights(gpu)?,
    );
    if gpu.has(Feature::BufferBindingArrays) {
        assert_eq!(shown?, "B");
    } else {
        fails(
            shown,
            ErrorKind::MissingFeature(Feature::BufferBindingArrays),
            &["fragment"],
        );
    }
    Ok(())
}

fn mistakes_with_arrays(gpu: &Gpu) -> Outcome {
    let one = Binding::buffer("lights", &gpu.zeros(8)?);
    fails(
        gpu.shaded([1, 1], LIGHTS, "lights[0].colors[0]", [one]),
        ErrorKind::Binding,
        &["array of 3"],
    );
    let fragment = format!(
        "{LIGHTS} layout(location = 0) out vec4 color; void main() {{ color = lights[1].colors[0]; }}"
    );
    let desc = pipeline_desc(COVER, &fragment, RGBA8);
    fails(
        gpu.new_graphics_pipeline(desc.clone().dynamic_offset(0, "lights")),
        ErrorKind::Unsupported,
        &["array of blocks"],
    );
    fails(
        gpu.new_graphics_pipeline(desc.transient_uniforms("Light")),
        ErrorKind::Unsupported,
        &["array of blocks"],
    );
    Ok(())
}
