//! Draws that are recorded once. Drivers are given long lists in another way than short ones, so cases have both.

use crate::harness::*;

cases! {
    a_list_reads_an_input
    runs_among_other_draws takes_the_state_of_each_pass own_state_does_not_last reads_what_is_there_when_it_runs
    indirect_draws queries_and_samples on_another_thread in_a_command_list shares_a_buffer_with_its_pass several_views
    mistakes
}

/// How often each list repeats its draws.
const LENGTHS: [u32; 2] = [1, 100];

fn filling(
    gpu: &Gpu,
    layout: impl Into<TargetLayout> + Copy,
    length: u32,
    vertices: [[f32; 3]; 6],
    letter: char,
) -> Result<DrawList> {
    let pipeline = gpu.new_graphics_pipeline(painter(layout))?;
    gpu.new_draw_list(layout, |pass| {
        pass.push_debug_group("left open").set_pipeline(&pipeline);
        (0..length).try_for_each(|_| fill(pass, &vertices, letter))
    })
}

fn runs_among_other_draws(gpu: &Gpu) -> Outcome {
    for length in LENGTHS {
        let green = filling(gpu, RGBA8, length, columns(1..4, 0.0), 'G')?;
        let blue = filling(gpu, RGBA8, length, columns(2..4, 0.0), 'B')?;
        for _ in 0..2 {
            let shown = gpu.drawn([4, 2], painter(RGBA8), |pass| {
                fill(
                    pass.push_debug_group("around"),
                    &quad([-1.0, 1.0, 1.0, 0.0], 0.0),
                    'R',
                )?;
                pass.run(&green)?;
                pass.run(&blue)?;
                // The pass still has its own pipeline, vertices and constants.
                pass.pop_debug_group()
                    .set_scissor(Rect::new(3, 0, 1, 2))
                    .draw(0..6, 0..1)
            })?;
            assert_eq!(shown, "RGBR .GBB");
        }
    }
    Ok(())
}

fn takes_the_state_of_each_pass(gpu: &Gpu) -> Outcome {
    let by_constant = Blend::new(BlendFactor::ConstantColor, BlendFactor::Zero, BlendOp::Add);
    let pipeline = gpu.new_graphics_pipeline(painter(RGBA8).blend(by_constant))?;
    for length in LENGTHS {
        let list = gpu.new_draw_list(RGBA8, |pass| {
            (0..length)
                .try_for_each(|_| fill(pass.set_pipeline(&pipeline), &columns(0..4, 0.0), 'W'))
        })?;
        let colors = gpu.target(RGBA8, 12, 1)?;
        gpu.frame(|frame| {
            let mut pass = frame.render_pass(&cleared(&colors))?;
            // These are more states than a list keeps forms for.
            for (left, letter) in (0..).zip("RGBYMCWRGB".chars()) {
                pass.set_viewport(Rect::new(left, 0, 9, 1))
                    .set_scissor(Rect::new(0, 0, 11, 1))
                    .set_blend_constant(paint(letter))
                    .run(&list)?;
            }
            pass.set_viewport(Rect::default())
                .set_blend_constant(paint('W'))
                .run(&list)
        })?;
        assert_eq!(gpu.picture(&colors)?, "RGBYMCWRGBB.", "{length} draws");
    }
    Ok(())
}

fn own_state_does_not_last(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.new_graphics_pipeline(painter(RGBA8))?;
    for length in LENGTHS {
        let list = gpu.new_draw_list(RGBA8, |pass| {
            pass.set_pipeline(&pipeline)
                .set_viewport(Rect::new(0, 0, 8, 1))
                .set_scissor(Rect::new(2, -5, 100, 100));
            (0..length).try_for_each(|_| fill(pass, &columns(0..4, 0.0), 'G'))
        })?;
        let shown = gpu.drawn([4, 2], painter(RGBA8), |pass| {
            pass.run(&list)?;
            fill(pass, &columns(0..1, 0.0), 'R')
        })?;
        assert_eq!(shown, "R.GG R...");
    }
    Ok(())
}

fn reads_what_is_there_when_it_runs(gpu: &Gpu) -> Outcome {
    let fragment = "
        layout(binding = 0) uniform sampler2D picture;
        layout(binding = 1) uniform Tint { vec4 tint; };
        layout(binding = 2) uniform Kept { vec4 kept; };
        layout(location = 0) out vec4 color;
        void main() { color = texture(picture, vec2(0.5)) + tint + kept; }";
    let pipeline = gpu.new_graphics_pipeline(
        pipeline_desc(COVER, fragment, RGBA8)
            .transient_uniforms("Kept")
            .dynamic_offset(0, 1),
    )?;
    for length in LENGTHS {
        let picture = gpu.target(RGBA8, 1, 1)?;
        let tint = gpu.zeros(128)?;
        let set = gpu.new_shader_resource_bindings([
            Binding::sampled_texture(0, &picture, &gpu.nearest()?),
            Binding::buffer(1, &tint),
        ])?;
        let list = gpu.new_draw_list(RGBA8, |pass| {
            pass.set_pipeline(&pipeline)
                .set_uniform_block("Kept", &paint('B'));
            (0..length).try_for_each(|_| {
                pass.set_shader_resources_at(0, &set, &[256])
                    .draw(0..3, 0..1)
            })
        })?;
        drop(set);
        let colors = gpu.target(RGBA8, 3, 1)?;
        gpu.frame(|frame| {
            let run = |frame: &mut Frame, left| {
                frame
                    .render_pass(&RenderTarget::new().color(&colors))?
                    .set_scissor(Rect::new(left, 0, 1, 1))
                    .run(&list)
            };
            run(frame, 0)?;
            frame.clear_texture(&picture, [1.0, 0.0, 0.0, 1.0])?;
            run(frame, 1)?;
            frame.upload_buffer(&tint, 256, &paint('G'))?;
            run(frame, 2)?;
            fails(
                frame.render_pass(&cleared(&picture))?.run(&list),
                ErrorKind::UsageConflict,
                &["attachment"],
            );
            Ok(())
        })?;
        assert_eq!(gpu.picture(&colors)?, "BMW");
    }
    Ok(())
}

fn indirect_draws(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::DrawIndirect)?;
    let pipeline = gpu.new_graphics_pipeline(painter(RGBA8))?;
    let indices = gpu.buffer(&[9u16, 9, 0, 1, 2, 3, 4, 5])?;
    let arguments = gpu.buffer(&[6u32, 1, 0, 0, 0])?;
    for length in LENGTHS {
        let list = gpu.new_draw_list(RGBA8, |pass| {
            pass.set_pipeline(&pipeline)
                .set_vertex_data(0, &columns(1..3, 0.0))
                .set_index_buffer(IndexFormat::Uint16, indices.slice(4..));
            (0..length).try_for_each(|_| {
                pass.set_push_constants(&paint('G'))
                    .draw_indexed_indirect(&arguments)
            })
        })?;
        let shown = gpu.drawn([4, 1], painter(RGBA8), |pass| {
            pass.set_vertex_data(0, &columns(0..2, 0.0))
                .set_push_constants(&paint('R'))
                .draw_indirect(&arguments)?;
            pass.run(&list)
        })?;
        assert_eq!(shown, "RGG.");
    }
    Ok(())
}

fn queries_and_samples(gpu: &Gpu) -> Outcome {
    let desc = |format| {
        TextureDesc::new_2d(format, 4, 1)
            .samples(4)
            .usage(TextureUsage::RENDER_TARGET)
    };
    let resolved = gpu.target(RGBA8, 4, 1)?;
    let colors = ColorAttachment::new(&gpu.new_texture(desc(RGBA8))?)
        .clear([0.0, 0.0, 1.0, 1.0])
        .resolve_to(&resolved)
        .discard();
    let depth = DepthStencilAttachment::new(&gpu.new_texture(desc(gpu.depth_stencil_format()))?)
        .clear_depth(1.0);
    let target = RenderTarget::new().color(colors).depth_stencil(depth);
    for length in LENGTHS {
        let list = filling(gpu, &target, length, columns(0..2, 0.0), 'G')?;
        gpu.frame(|frame| frame.render_pass(&target)?.run(&list))?;
        assert_eq!(gpu.picture(&resolved)?, "GGBB");
        let visible = gpu.frame(|frame| {
            let mut pass = frame.render_pass(&target)?;
            let visible = pass.begin_occlusion_query()?;
            pass.run(&list)?;
            Ok(visible)
        })?;
        assert_eq!(visible.wait()?, true);
    }
    Ok(())
}

fn on_another_thread(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.new_graphics_pipeline(painter(RGBA8))?;
    let rhi = Rhi::clone(gpu);
    let record = move || {
        rhi.new_draw_list(RGBA8, |pass| {
            fill(pass.set_pipeline(&pipeline), &columns(0..1, 0.0), 'Y')
        })
    };
    let list = elsewhere(record)?;
    let colors = gpu.target(RGBA8, 4, 1)?;
    // The frame keeps the list alive.
    gpu.frame(|frame| frame.render_pass(&cleared(&colors))?.run(&{ list }))?;
    assert_eq!(gpu.picture(&colors)?, "Y...");
    Ok(())
}

fn in_a_command_list(gpu: &Gpu) -> Outcome {
    for length in LENGTHS {
        let colors = gpu.target(RGBA8, 4, 1)?;
        let mut recorder = gpu.begin_command_list()?;
        recorder.render_pass(&cleared(&colors))?.run(&filling(
            gpu,
            RGBA8,
            length,
            columns(3..4, 0.0),
            'M',
        )?)?;
        let commands = recorder.finish()?;
        gpu.frame(|frame| (0..2).try_for_each(|_| frame.run(&commands)))?;
        assert_eq!(gpu.picture(&colors)?, "...M");
    }
    Ok(())
}

fn shares_a_buffer_with_its_pass(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::FragmentStorage)?;
    let read = "layout(binding = 0) uniform Tint { vec4 tint; }; layout(location = 0) out vec4 color; void main() { color = tint; }";
    let write =
        "layout(binding = 0) buffer Count { uint count; }; void main() { atomicAdd(count, 1u); }";
    let arena = gpu.buffer(&[paint('C'), [0.0; 4]].map(|value| [value; 16]))?;
    let reader = gpu.new_graphics_pipeline(pipeline_desc(COVER, read, RGBA8))?;
    let tint = gpu.new_shader_resource_bindings([Binding::buffer(0, arena.slice(..16))])?;
    let list = gpu.new_draw_list(RGBA8, |pass| {
        pass.set_pipeline(&reader)
            .set_shader_resources(&tint)
            .draw(0..3, 0..1)
    })?;
    let count = gpu.new_shader_resource_bindings([Binding::buffer(0, arena.slice(256..))])?;
    let shown = gpu.drawn([2, 1], pipeline_desc(COVER, write, RGBA8), |pass| {
        pass.run(&list)?;
        pass.set_shader_resources(&count).draw(0..3, 0..1)
    })?;
    assert_eq!((shown.as_str(), gpu.read::<u32>(&arena)?[64]), ("CC", 2));
    Ok(())
}

fn several_views(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Multiview)?;
    let colors = gpu.new_texture(
        TextureDesc::new_2d(RGBA8, 4, 1)
            .array(2)
            .usage(TextureUsage::RENDER_TARGET),
    )?;
    let target = cleared(colors.view().layers(..));
    for length in LENGTHS {
        let list = filling(gpu, &target, length, columns(1..3, 0.0), 'G')?;
        gpu.frame(|frame| frame.render_pass(&target)?.run(&list))?;
        assert_eq!(gpu.picture(&colors)?, ".GG. .GG.");
    }
    Ok(())
}

fn a_list_reads_an_input(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::IndependentBlend)?;
    let fragment = "
        layout(input_attachment_index = 0, binding = 0) uniform subpassInput first;
        layout(location = 0) out vec4 own;
        layout(location = 1) out vec4 second;
        void main() { own = vec4(0.0); second = subpassLoad(first).grba; }";
    let [first, second] = [gpu.target(RGBA8, 1, 1)?, gpu.target(RGBA8, 1, 1)?];
    let red = ColorAttachment::new(&first).clear([1.0, 0.0, 0.0, 1.0]);
    let target = RenderTarget::new().color(red.input()).color(&second);
    let set = gpu.new_shader_resource_bindings([Binding::texture(0, &first)])?;
    let run = |desc: GraphicsPipelineDesc| {
        let pipeline = gpu.new_graphics_pipeline(desc)?;
        let list = gpu.new_draw_list(&target, |pass| {
            pass.set_pipeline(&pipeline)
                .set_shader_resources(&set)
                .draw(0..3, 0..1)
        })?;
        gpu.frame(|frame| frame.render_pass(&target)?.run(&list))
    };
    let writing = pipeline_desc(COVER, fragment, &target);
    run(writing
        .clone()
        .target_blend(0, Blend::default().write_mask(ColorMask::empty())))?;
    assert_eq!([gpu.picture(&first)?, gpu.picture(&second)?], ["R", "G"]);
    fails(run(writing), ErrorKind::Unsupported, &["reads and writes"]);
    Ok(())
}

fn mistakes(gpu: &Gpu) -> Outcome {
    let list = filling(gpu, RGBA8, 1, columns(0..1, 0.0), 'R')?;
    let other_format = TextureFormat::Rgba8Srgb;
    fails(
        gpu.begin_frame()?
            .render_pass(&cleared(&gpu.target(other_format, 1, 1)?))?
            .run(&list),
        ErrorKind::InvalidInput,
        &["draw list is made for"],
    );
    fails(
        gpu.new_draw_list(RGBA8, |pass| pass.run(&list)),
        ErrorKind::InvalidInput,
        &["another draw list"],
    );
    fails(
        gpu.new_draw_list(RGBA8, |pass| pass.begin_occlusion_query().map(drop)),
        ErrorKind::InvalidInput,
        &["needs a frame"],
    );
    let pipeline = gpu.new_graphics_pipeline(painter(RGBA8))?;
    fails(
        gpu.new_draw_list(other_format, |pass| {
            fill(pass.set_pipeline(&pipeline), &columns(0..1, 0.0), 'R')
        }),
        ErrorKind::InvalidInput,
        &["is made for"],
    );
    let placed = gpu.new_draw_list(RGBA8, |pass| {
        pass.set_viewport(Rect::new(0, 0, 1, 1));
        Ok(())
    })?;
    fails(
        gpu.begin_frame()?
            .render_pass(&cleared(&gpu.target(RGBA8, 1, 1)?))?
            .set_viewport(Rect::new(0, 0, 0, 0))
            .run(&placed),
        ErrorKind::InvalidInput,
        &["cannot be empty"],
    );
    let other = gpu.another()?;
    fails(
        other
            .begin_frame()?
            .render_pass(&cleared(&other.target(RGBA8, 1, 1)?))?
            .run(&list),
        ErrorKind::WrongDevice,
        &["draw list"],
    );
    gpu.frame(|frame| {
        frame
            .render_pass(&cleared(&gpu.target(RGBA8, 1, 1)?))?
            .run(&gpu.new_draw_list(RGBA8, |_| Ok(()))?)
    })
}
