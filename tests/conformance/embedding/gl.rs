//! rhi in a context that the host made.

use super::gl_host::Host;
use crate::compute::dispatch::INCREMENT;
use crate::harness::*;
use glow::HasContext;
use rhi::native::*;

cases! {
    draws_over_the_hosts_framebuffer draws_into_the_hosts_texture samples_the_hosts_texture computes_in_the_hosts_buffer
    native_commands_run_in_place the_hosts_errors_are_not_rhis other_threads_are_refused handles_outlive_the_hosts_context
    a_single_indirect_draw_takes_any_stride
    the_hosts_parameter_buffer_counts_no_draws native_commands_find_no_pixel_buffers
}

/// Runs `guest` on a new adopted device, and checks that the host's state comes through all of its life.
fn visit(host: &Host, gpu: &Gpu, guest: impl FnOnce(&Gpu) -> Outcome) -> Outcome {
    host.turn_hostile();
    let before = host.state();
    let adopted = host.adopt(gpu)?;
    guest(&adopted)?;
    assert_eq!(host.state(), before);
    drop(adopted);
    assert_eq!(host.state(), before);
    Ok(())
}

fn wrap(gpu: &Gpu, native: NativeTexture) -> Result<Texture> {
    let desc =
        TextureDesc::new_2d(RGBA8, 4, 2).usage(TextureUsage::RENDER_TARGET | TextureUsage::SAMPLED);
    // SAFETY: each case makes such an object, and never deletes it.
    unsafe { gpu.wrap_texture(desc, native) }
}

/// Draws green over the three pixels at the top left, from an uploaded texture and a loose uniform.
fn paint_top_left(gpu: &Gpu, native: NativeTexture) -> Outcome {
    let fragment = "layout(location = 0) out vec4 color; uniform sampler2D t; uniform int x; void main() { color = texelFetch(t, ivec2(x, 1), 0); }";
    let set = gpu.new_shader_resource_bindings([Binding::sampled_texture(
        "t",
        &gpu.texture_of("RRR RRG")?,
        &gpu.nearest()?,
    )])?;
    gpu.render(
        &RenderTarget::new().color(&wrap(gpu, native)?),
        pipeline_desc(COVER, fragment, RGBA8),
        |pass| {
            pass.set_shader_resources(&set)
                .set_uniform("x", 2)
                .set_scissor(Rect::new(0, 0, 3, 1))
                .draw(0..3, 0..1)
        },
    )
}

const DRAWN: [(Origin, &str); 2] = [
    (Origin::BottomLeft, "RBBB GGGW"),
    (Origin::TopLeft, "GGGB YYYW"),
];

fn draws_over_the_hosts_framebuffer(gpu: &Gpu) -> Outcome {
    DRAWN.into_iter().try_for_each(|(origin, expected)| {
        let host = Host::new(gpu);
        let (_, framebuffer) = host.canvas("RBBB YYYW");
        visit(&host, gpu, |gpu| {
            paint_top_left(
                gpu,
                NativeTexture::gl_framebuffer(framebuffer.0.get(), origin),
            )
        })?;
        assert_eq!(host.rows(framebuffer, [4, 2]), expected);
        Ok(())
    })
}

fn draws_into_the_hosts_texture(gpu: &Gpu) -> Outcome {
    DRAWN.into_iter().try_for_each(|(origin, expected)| {
        let host = Host::new(gpu);
        let (texture, framebuffer) = host.canvas("RBBB YYYW");
        visit(&host, gpu, |gpu| {
            paint_top_left(gpu, NativeTexture::gl(texture.0.get(), origin))
        })?;
        assert_eq!(host.rows(framebuffer, [4, 2]), expected);
        Ok(())
    })
}

fn samples_the_hosts_texture(gpu: &Gpu) -> Outcome {
    let host = Host::new(gpu);
    let (name, _) = host.canvas("RBBB YYYW");
    visit(&host, gpu, |gpu| {
        for (origin, expected) in [
            (Origin::TopLeft, "RBBB YYYW"),
            (Origin::BottomLeft, "YYYW RBBB"),
        ] {
            let texture = wrap(gpu, NativeTexture::gl(name.0.get(), origin))?;
            let binding = Binding::sampled_texture("t", &texture, &gpu.nearest()?);
            assert_eq!(
                gpu.shaded([4, 2], "uniform sampler2D t;", "texture(t, uv)", [binding])?,
                expected
            );
            assert_eq!(gpu.picture(&texture)?, expected);
        }
        Ok(())
    })?;
    // SAFETY: the context is current.
    unsafe {
        host.gl.bind_texture(glow::TEXTURE_2D, Some(name));
        assert_eq!(
            host.gl
                .get_tex_parameter_i32(glow::TEXTURE_2D, glow::TEXTURE_SWIZZLE_R),
            glow::BLUE as i32
        );
    }
    Ok(())
}

fn computes_in_the_hosts_buffer(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let (host, target) = (Host::new(gpu), glow::COPY_READ_BUFFER);
    // SAFETY: the context is current, and the buffer holds the bytes that are wrapped and mapped.
    unsafe {
        let name = host.gl.create_buffer().unwrap();
        host.gl.bind_buffer(target, Some(name));
        host.gl
            .buffer_data_u8_slice(target, &[1; 260], glow::DYNAMIC_COPY);
        visit(&host, gpu, |gpu| {
            let buffer =
                gpu.wrap_buffer(BufferUsage::STORAGE, 4, NativeBuffer::gl(name.0.get(), 256))?;
            gpu.dispatch(&gpu.compute(INCREMENT)?, &gpu.set([&buffer])?, 1)
        })?;
        host.gl.bind_buffer(target, Some(name));
        assert_eq!(
            *host
                .gl
                .map_buffer_range(target, 254, 6, glow::MAP_READ_BIT)
                .cast::<[u8; 6]>(),
            [1, 1, 2, 1, 1, 1]
        );
    }
    Ok(())
}

struct Shared<'a>(&'a glow::Context);
// SAFETY: an adopted context runs native commands on the thread that owns it.
unsafe impl Send for Shared<'_> {}

fn native_commands_run_in_place(gpu: &Gpu) -> Outcome {
    let host = Host::new(gpu);
    visit(&host, gpu, |gpu| {
        let (buffer, copy, shared) = (gpu.zeros(2)?, gpu.zeros(2)?, Shared(&host.gl));
        let NativeBuffer::Gl { name, offset, .. } = buffer.native()? else {
            panic!("not OpenGL's")
        };
        gpu.frame(|frame| {
            frame.fill_buffer(&buffer, 7)?;
            frame.fill_buffer(buffer.slice(4..), 8)?;
            // SAFETY: the copy is within the buffer, which is named.
            unsafe {
                frame.run_native(&[&buffer], &[], |_| {
                    let (Shared(gl), target) = ({ shared }, glow::COPY_READ_BUFFER);
                    gl.bind_buffer(target, name.try_into().ok().map(glow::NativeBuffer));
                    gl.copy_buffer_sub_data(target, target, offset as i32 + 4, offset as i32, 4);
                })?;
            }
            frame.copy_buffer(&buffer, &copy)
        })?;
        assert_eq!(gpu.read::<u32>(&copy)?, [8, 8]);
        Ok(())
    })
}

fn the_hosts_errors_are_not_rhis(gpu: &Gpu) -> Outcome {
    // SAFETY: the context is current, and an unknown switch only raises an error.
    let (host, blunder) = (Host::new(gpu), |Shared(gl): Shared<'_>| unsafe {
        gl.enable(0)
    });
    blunder(Shared(&host.gl));
    let gpu = host.adopt(gpu)?;
    blunder(Shared(&host.gl));
    let (texture, shared) = (gpu.texture_of("RG")?, Shared(&host.gl));
    // SAFETY: the commands change nothing.
    gpu.frame(|frame| unsafe { frame.run_native(&[], &[&texture], |_| blunder(shared)) })?;
    blunder(Shared(&host.gl));
    assert_eq!(gpu.picture(&texture)?, "RG");
    Ok(())
}

fn other_threads_are_refused(gpu: &Gpu) -> Outcome {
    visit(&Host::new(gpu), gpu, |gpu| {
        let (texture, doomed) = (gpu.texture_of("RR")?, gpu.texture_of("B")?);
        let elsewhere = || {
            fails(gpu.picture(&doomed), ErrorKind::WrongThread, &["thread"]);
            drop(doomed);
            let mut batch = UpdateBatch::new();
            batch.upload_texture(&texture, &pixels("GB"));
            batch
        };
        let batch = std::thread::scope(|scope| scope.spawn(elsewhere).join().unwrap());
        gpu.frame(|frame| frame.apply(&batch))?;
        assert_eq!(gpu.picture(&texture)?, "GB");
        Ok(())
    })
}

fn handles_outlive_the_hosts_context(gpu: &Gpu) -> Outcome {
    let host = Host::new(gpu);
    let gpu = host.adopt(gpu)?;
    let (texture, pipeline) = (
        gpu.texture_of("RG")?,
        gpu.new_graphics_pipeline(painter(RGBA8))?,
    );
    let ticket = gpu.frame(|frame| frame.read_back_texture::<[u8; 4]>(&texture))?;
    gpu.shutdown();
    drop(host);
    assert_eq!(ticket.wait()?, pixels("RG"));
    fails(gpu.picture(&texture), ErrorKind::ShutDown, &[]);
    drop(pipeline);
    Ok(())
}

/// Draws green over a black pixel, with one indirect draw.
fn draw_indirectly(gpu: &Gpu, draws: IndirectDraws<'_>) -> Result<String> {
    let fragment = "layout(location = 0) out vec4 color; void main() { color = vec4(0, 1, 0, 1); }";
    let desc = pipeline_desc(COVER, fragment, RGBA8);
    gpu.drawn([1, 1], desc, |pass| pass.draw_indirect(draws))
}

/// OpenGL takes the stride as a signed number.
fn a_single_indirect_draw_takes_any_stride(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::DrawIndirect)?;
    let arguments = gpu.buffer(&[3u32, 1, 0, 0])?;
    let draws = IndirectDraws::new(&arguments, 1).stride(1 << 31);
    assert_eq!(draw_indirectly(gpu, draws)?, "G");
    Ok(())
}

fn the_hosts_parameter_buffer_counts_no_draws(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::DrawIndirectCount)?;
    let host = Host::new(gpu);
    // SAFETY: the context is current, and it has this target since it has counted draws.
    let counter = unsafe {
        let counter = host.gl.create_buffer().ok();
        host.gl.bind_buffer(glow::PARAMETER_BUFFER, counter);
        host.gl
            .buffer_data_u8_slice(glow::PARAMETER_BUFFER, &[0; 4], glow::STATIC_DRAW);
        counter
    };
    visit(&host, gpu, |gpu| {
        let arguments = gpu.buffer(&[3u32, 1, 0, 0])?;
        let draws = IndirectDraws::new(&arguments, 1);
        assert_eq!(draw_indirectly(gpu, draws)?, "G");
        Ok(())
    })?;
    // SAFETY: the context is current, and this binding has one value.
    let bound = unsafe { host.gl.get_parameter_buffer(glow::PARAMETER_BUFFER_BINDING) };
    assert_eq!(bound, counter);
    Ok(())
}

/// With a pixel buffer bound, OpenGL would take the host's pointers for offsets into rhi's staging memory.
fn native_commands_find_no_pixel_buffers(gpu: &Gpu) -> Outcome {
    let host = Host::new(gpu);
    visit(&host, gpu, |gpu| {
        let texture = gpu.texture_of("RG")?;
        let shared = Shared(&host.gl);
        let names = [
            glow::PIXEL_PACK_BUFFER_BINDING,
            glow::PIXEL_UNPACK_BUFFER_BINDING,
            glow::PACK_ROW_LENGTH,
            glow::UNPACK_ROW_LENGTH,
        ];
        let mut found = None;
        gpu.frame(|frame| {
            let mut batch = UpdateBatch::new();
            batch.upload_texture(&texture, &pixels("GB"));
            frame.apply(&batch)?;
            // SAFETY: the commands only read state, and each of these names has one value.
            unsafe {
                frame.run_native(&[], &[&texture], |_| {
                    let Shared(gl) = { shared };
                    found = Some(names.map(|name| gl.get_parameter_i32(name)));
                })
            }
        })?;
        assert_eq!(found, Some([0; 4]));
        Ok(())
    })
}
