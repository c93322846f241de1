//! Tables of textures and of buffers.

use crate::harness::*;

cases! {
    each_pixel_picks_a_texture separate_samplers_and_other_shapes buffers_and_their_lengths members_are_passed_to_functions slots_change_in_flight a_member_is_drawn_to_between_uses a_table_keeps_its_members_alive an_abandoned_frame_changes_nothing
    a_list_sees_later_changes many_members misuse
}

const USAGE: TextureUsage = TextureUsage::TABLE
    .union(TextureUsage::SAMPLED)
    .union(TextureUsage::RENDER_TARGET);

/// Shows a slot in each column.
const SHOW: &str = "
    #extension GL_EXT_nonuniform_qualifier : require
    layout(binding = 0) uniform sampler2D textures[];
    layout(location = 0) out vec4 color;
    void main() { color = textureLod(textures[nonuniformEXT(int(gl_FragCoord.x))], vec2(0.5), 0.0); }";

fn swatch(gpu: &Gpu, letter: char) -> Result<Texture> {
    gpu.new_texture_with(TextureDesc::new_2d(RGBA8, 1, 1).usage(USAGE), &rgba(letter))
}

/// A table of four textures, and what draws six slots of it.
struct Viewer {
    table: ResourceTable,
    pipeline: GraphicsPipeline,
    set: ShaderResourceBindings,
    target: Texture,
}

impl Viewer {
    fn new(gpu: &Gpu) -> Result<Self> {
        let table = gpu.new_resource_table(ResourceTableDesc::textures(TextureKind::D2, 4))?;
        Ok(Self {
            pipeline: gpu.new_graphics_pipeline(pipeline_desc(COVER, SHOW, RGBA8))?,
            set: gpu.new_shader_resource_bindings([Binding::table(0, &table)])?,
            target: gpu.target(RGBA8, 6, 1)?,
            table,
        })
    }

    fn put(&self, recorder: &mut Recorder, slot: u32, texture: &Texture) -> Outcome {
        recorder.update_table(&self.table, [Binding::texture(slot, texture)])
    }

    fn draw(&self, recorder: &mut Recorder) -> Outcome {
        let mut pass = recorder.render_pass(&cleared(&self.target))?;
        pass.set_pipeline(&self.pipeline)
            .set_shader_resources(&self.set)
            .draw(0..3, 0..1)
    }

    fn look(&self, frame: &mut Frame) -> Result<Readback<[u8; 4]>> {
        self.draw(frame)?;
        frame.read_back_texture(&self.target)
    }

    fn picture(&self, gpu: &Gpu) -> Result<String> {
        text(gpu.frame(|frame| self.look(frame))?)
    }
}

fn text(readback: Readback<[u8; 4]>) -> Result<String> {
    Ok(letters(&readback.wait()?, 6))
}

fn each_pixel_picks_a_texture(gpu: &Gpu) -> Outcome {
    let viewer = Viewer::new(gpu)?;
    assert_eq!(viewer.picture(gpu)?, "......");
    assert_eq!(gpu.texels::<u32>(&viewer.target)?, [0; 6]);
    gpu.frame(|frame| {
        let pair = [&swatch(gpu, 'G')?, &swatch(gpu, 'B')?];
        frame.update_table(
            &viewer.table,
            [
                Binding::texture(0, &swatch(gpu, 'R')?),
                Binding::textures(2, pair),
            ],
        )
    })?;
    assert_eq!(viewer.picture(gpu)?, "R.GB..");
    gpu.frame(|frame| frame.clear_table(&viewer.table, 1..3))?;
    assert_eq!(viewer.picture(gpu)?, "R..B..");
    Ok(())
}

/// The shader forgets `nonuniformEXT`, as many do.
fn separate_samplers_and_other_shapes(gpu: &Gpu) -> Outcome {
    let flat = gpu.new_resource_table(ResourceTableDesc::textures(TextureKind::D2, 2))?;
    let cubes = gpu.new_resource_table(ResourceTableDesc::textures(TextureKind::Cube, 2))?;
    let stripes =
        gpu.new_texture_with(TextureDesc::new_2d(RGBA8, 2, 1).usage(USAGE), &pixels("RG"))?;
    let cube = gpu.new_texture_with(
        TextureDesc::new_cube(RGBA8, 1).usage(USAGE),
        &pixels("...B.."),
    )?;
    gpu.frame(|frame| {
        let members = [
            Binding::texture(0, &stripes),
            Binding::texture(1, cube.view().layer(0)),
        ];
        frame.update_table(&flat, members)?;
        frame.update_table(
            &cubes,
            [Binding::sampled_texture(1, &cube, &gpu.nearest()?)],
        )
    })?;
    let declarations = "
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform texture2D flat_ones[];
        layout(binding = 1) uniform samplerCube cubes[];
        layout(binding = 2) uniform sampler nearest;";
    let color = "textureLod(sampler2D(flat_ones[int(gl_FragCoord.y)], nearest), uv, 0.0)
        + textureLod(cubes[int(gl_FragCoord.x)], vec3(0, -1, 0), 0.0)";
    let bindings = [
        Binding::table(0, &flat),
        Binding::table("cubes", &cubes),
        Binding::sampler(2, &gpu.nearest()?),
    ];
    assert_eq!(gpu.shaded([2, 2], declarations, color, bindings)?, "RC .B");
    Ok(())
}

fn buffers_and_their_lengths(gpu: &Gpu) -> Outcome {
    let table = gpu.new_resource_table(ResourceTableDesc::buffers(3))?;
    let pipeline = gpu.compute(
        "#extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 5) in;
        layout(binding = 0) readonly buffer Member { uint words[]; } members[];
        layout(binding = 1) buffer Out { uint sums[]; };
        void main() {
            uint slot = gl_LocalInvocationIndex == 4 ? ~0u : gl_LocalInvocationIndex;
            sums[gl_LocalInvocationIndex] += 100000 * members[nonuniformEXT(slot)].words.length();
            for (int word = 0; word < members[nonuniformEXT(slot)].words.length(); word++) {
                sums[gl_LocalInvocationIndex] += members[nonuniformEXT(slot)].words[word];
            }
        }",
    )?;
    let arena = gpu.new_buffer_with(BufferUsage::TABLE, &Vec::from_iter(1..=128_u32))?;
    let sums = gpu.zeros(5)?;
    let set =
        gpu.new_shader_resource_bindings([Binding::table(0, &table), Binding::buffer(1, &sums)])?;
    gpu.frame(|frame| {
        frame.update_table(
            &table,
            [
                Binding::buffer(0, arena.slice(..4)),
                Binding::buffer(2, arena.slice(256..264)),
            ],
        )
    })?;
    gpu.dispatch(&pipeline, &set, 1)?;
    assert_eq!(gpu.read::<u32>(&sums)?, [100_001, 0, 200_131, 0, 0]);
    gpu.frame(|frame| frame.upload_buffer(&arena, 256, &[1000_u32]))?;
    gpu.dispatch(&pipeline, &set, 1)?;
    assert_eq!(gpu.read::<u32>(&sums)?, [200_002, 0, 401_197, 0, 0]);
    Ok(())
}

fn members_are_passed_to_functions(gpu: &Gpu) -> Outcome {
    let viewer = Viewer::new(gpu)?;
    let members = [swatch(gpu, 'R')?, swatch(gpu, 'G')?, swatch(gpu, 'B')?];
    gpu.frame(|frame| frame.update_table(&viewer.table, [Binding::textures(0, &members)]))?;
    let declarations = "
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform sampler2D textures[];
        vec4 inner(sampler2D member) { return textureLod(member, vec2(0.5), 0.0); }
        vec4 outer(sampler2D member) { return inner(member); }";
    let color = "outer(textures[int(gl_FragCoord.x)])";
    assert_eq!(
        gpu.shaded(
            [4, 1],
            declarations,
            color,
            [Binding::table(0, &viewer.table)]
        )?,
        "RGB."
    );
    Ok(())
}

fn slots_change_in_flight(gpu: &Gpu) -> Outcome {
    let viewer = Viewer::new(gpu)?;
    let colors = "RGYBMCW".repeat(6);
    let mut seen = Vec::new();
    for group in colors.as_bytes().chunks(3) {
        let mut frame = gpu.begin_frame()?;
        for &letter in group {
            viewer.put(&mut frame, 1, &swatch(gpu, letter.into())?)?;
            seen.push(viewer.look(&mut frame)?);
        }
        frame.submit()?;
    }
    for (readback, letter) in seen.into_iter().zip(colors.chars()) {
        assert_eq!(text(readback)?, format!(".{letter}...."));
    }
    Ok(())
}

fn a_member_is_drawn_to_between_uses(gpu: &Gpu) -> Outcome {
    let viewer = Viewer::new(gpu)?;
    let member = swatch(gpu, 'R')?;
    let unwritten = gpu.new_texture(TextureDesc::new_2d(RGBA8, 1, 1).usage(USAGE))?;
    let blue = RenderTarget::new().color(ColorAttachment::new(&member).clear([0.0, 0.0, 1.0, 1.0]));
    let [first, second, third] = gpu.frame(|frame| {
        viewer.put(frame, 0, &member)?;
        viewer.put(frame, 1, &unwritten)?;
        let first = viewer.look(frame)?;
        frame.render_pass(&blue)?;
        let second = viewer.look(frame)?;
        frame.copy_texture(&member, &unwritten)?;
        frame.upload_texture(&member, &rgba('Y'))?;
        Ok([first, second, viewer.look(frame)?])
    })?;
    assert_eq!(
        [text(first)?, text(second)?, text(third)?],
        ["R.....", "B.....", "YB...."]
    );
    // This frame names no table, and still has to leave the member fit for one.
    gpu.frame(|frame| frame.render_pass(&blue).map(drop))?;
    assert_eq!(viewer.picture(gpu)?, "BB....");
    Ok(())
}

fn a_table_keeps_its_members_alive(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.another()?;
    let viewer = Viewer::new(gpu)?;
    let textures = || gpu.wait_idle().map(|()| gpu.statistics().textures);
    let before = textures()?;
    for letter in ['R', 'M'] {
        gpu.frame(|frame| viewer.put(frame, 3, &swatch(gpu, letter)?))?;
    }
    assert_eq!(textures()?, before + 1);
    assert_eq!(viewer.picture(gpu)?, "...M..");
    gpu.frame(|frame| frame.clear_table(&viewer.table, ..))?;
    assert_eq!(textures()?, before);
    gpu.frame(|frame| viewer.put(frame, 0, &swatch(gpu, 'G')?))?;
    drop(viewer);
    assert_eq!(textures()?, 0);
    Ok(())
}

fn an_abandoned_frame_changes_nothing(gpu: &Gpu) -> Outcome {
    let viewer = Viewer::new(gpu)?;
    gpu.frame(|frame| viewer.put(frame, 0, &swatch(gpu, 'R')?))?;
    let mut frame = gpu.begin_frame()?;
    viewer.put(&mut frame, 0, &swatch(gpu, 'G')?)?;
    drop(frame);
    gpu.frame(|frame| viewer.put(frame, 1, &swatch(gpu, 'B')?))?;
    assert_eq!(viewer.picture(gpu)?, "RB....");
    Ok(())
}

fn a_list_sees_later_changes(gpu: &Gpu) -> Outcome {
    let viewer = Viewer::new(gpu)?;
    let mut recorder = gpu.begin_command_list()?;
    viewer.put(&mut recorder, 0, &swatch(gpu, 'W')?)?;
    viewer.draw(&mut recorder)?;
    let list = recorder.finish()?;
    for letter in ['R', 'G', 'C'] {
        gpu.frame(|frame| {
            viewer.put(frame, 0, &swatch(gpu, 'B')?)?;
            viewer.put(frame, 1, &swatch(gpu, letter)?)?;
            frame.run(&list)
        })?;
        assert_eq!(gpu.picture(&viewer.target)?, format!("W{letter}...."));
    }
    Ok(())
}

fn many_members(gpu: &Gpu) -> Outcome {
    const SLOTS: u32 = 100_000;
    let table = gpu.new_resource_table(ResourceTableDesc::textures(TextureKind::D2, SLOTS))?;
    let swatches = [swatch(gpu, 'R')?, swatch(gpu, 'G')?, swatch(gpu, 'B')?];
    let members = swatches.iter().cycle().take(SLOTS as usize);
    gpu.frame(|frame| frame.update_table(&table, [Binding::textures(0, members)]))?;
    let declarations = "
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform sampler2D textures[];";
    let color = "texelFetch(textures[nonuniformEXT(99997 + int(gl_FragCoord.x))], ivec2(0), 0)";
    assert_eq!(
        gpu.shaded([4, 1], declarations, color, [Binding::table(0, &table)])?,
        "GBR."
    );
    Ok(())
}

fn misuse(gpu: &Gpu) -> Outcome {
    if !gpu.has(Feature::Bindless) {
        let missing = ErrorKind::MissingFeature(Feature::Bindless);
        fails(
            gpu.new_resource_table(ResourceTableDesc::buffers(4)),
            missing,
            &[],
        );
        fails(
            gpu.new_graphics_pipeline(pipeline_desc(COVER, SHOW, RGBA8)),
            missing,
            &[],
        );
        return Ok(());
    }
    fails(
        gpu.new_resource_table(ResourceTableDesc::buffers(u32::MAX)),
        ErrorKind::LimitExceeded,
        &["max_table_members"],
    );
    let viewer = Viewer::new(gpu)?;
    let red = swatch(gpu, 'R')?;
    let integers =
        gpu.new_texture(TextureDesc::new_2d(TextureFormat::R32Uint, 1, 1).usage(USAGE))?;
    let buffer = gpu.new_buffer(BufferUsage::TABLE, 4)?;
    let foreign = swatch(&gpu.another()?, 'G')?;
    let mistakes = [
        (Binding::texture(4, &red), ErrorKind::OutOfRange, "4 slots"),
        (
            Binding::textures(u32::MAX, [&red, &red]),
            ErrorKind::OutOfRange,
            "4 slots",
        ),
        (
            Binding::texture("first", &red),
            ErrorKind::Binding,
            "numbers",
        ),
        (
            Binding::texture(1, &viewer.target),
            ErrorKind::InvalidInput,
            "TABLE",
        ),
        (
            Binding::texture(1, &integers),
            ErrorKind::Binding,
            "integers",
        ),
        (
            Binding::buffer(1, &buffer),
            ErrorKind::Binding,
            "holds only",
        ),
        (
            Binding::table(1, &viewer.table),
            ErrorKind::Binding,
            "holds only",
        ),
        (Binding::texture(1, &foreign), ErrorKind::WrongDevice, ""),
    ];
    gpu.frame(|frame| {
        for (mistake, kind, words) in mistakes {
            fails(
                frame.update_table(&viewer.table, [Binding::texture(0, &red), mistake]),
                kind,
                &[words],
            );
        }
        fails(
            frame.clear_table(&viewer.table, 3..5),
            ErrorKind::OutOfRange,
            &["4 slots"],
        );

        let buffers = gpu.new_resource_table(ResourceTableDesc::buffers(1))?;
        let mut pass = frame.render_pass(&cleared(&viewer.target))?;
        pass.set_pipeline(&viewer.pipeline);
        for binding in [Binding::table(0, &buffers), Binding::texture(0, &red)] {
            pass.set_shader_resources(&gpu.new_shader_resource_bindings([binding])?);
            fails(pass.draw(0..3, 0..1), ErrorKind::Binding, &["table"]);
        }
        Ok(())
    })?;
    assert_eq!(viewer.picture(gpu)?, "......");
    Ok(())
}
