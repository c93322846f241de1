//! Calls that are mostly wrong, and data that points out of bounds. None may panic, crash, or upset native validation.

use crate::harness::*;
use fastrand::Rng;

cases! { random_calls_near_integer_limits indices_out_of_range shader_accesses_out_of_range }

/// Numbers that are small or hopeless, so that a call which happens to be valid is also quick.
struct Wild(Rng);

impl Wild {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    fn u32(&mut self) -> u32 {
        let huge = [
            1 << 31,
            (1 << 31) + 1,
            u32::MAX - 255,
            u32::MAX - 3,
            u32::MAX - 1,
            u32::MAX,
        ];
        if self.0.u32(..5) == 0 {
            self.pick(&huge)
        } else {
            self.pick(&[0, 0, 0, 1, 1, 1, 2, 3, 4, 4, 7, 16])
        }
    }

    fn u64(&mut self) -> u64 {
        let huge = [
            1 << 48,
            i64::MAX as u64,
            1 << 63,
            u64::MAX - 255,
            u64::MAX - 3,
            u64::MAX,
        ];
        if self.0.u32(..5) == 0 {
            self.pick(&huge)
        } else {
            self.pick(&[0, 0, 0, 1, 3, 4, 16, 64, 256, 256, 1024])
        }
    }

    fn f32(&mut self) -> f32 {
        self.pick(&[
            0.0,
            0.0,
            0.5,
            1.0,
            1.0,
            -1.0,
            f32::MAX,
            f32::INFINITY,
            f32::NAN,
        ])
    }

    fn maybe<T>(&mut self, value: T, change: impl FnOnce(T, &mut Self) -> T) -> T {
        if self.0.u32(..3) == 0 {
            change(value, self)
        } else {
            value
        }
    }

    fn slice<'b>(&mut self, buffers: &'b [Buffer]) -> BufferSlice<'b> {
        let buffer = &buffers[self.0.usize(..buffers.len())];
        self.maybe(buffer.slice(..), |_, wild| {
            if wild.0.bool() {
                buffer.slice(wild.u64()..)
            } else {
                buffer.slice(wild.u64()..=wild.u64())
            }
        })
    }

    fn rect(&mut self) -> Rect {
        Rect::new(self.u32() as i32, self.u32() as i32, self.u32(), self.u32())
    }

    fn region(&mut self, textures: &[Texture]) -> TextureRegion {
        let region = self.pick(textures).region();
        let region = self.maybe(region, |region, wild| {
            region.rect(wild.u32(), wild.u32(), wild.u32(), wild.u32())
        });
        let region = self.maybe(region, |region, wild| region.level(wild.u32()));
        let region = self.maybe(region, |region, wild| {
            if wild.0.bool() {
                region.layer(wild.u32())
            } else {
                region.layers(wild.u32()..=wild.u32())
            }
        });
        self.maybe(region, |region, wild| {
            if wild.0.bool() {
                region.stencil()
            } else {
                region.row_stride(wild.u32().wrapping_mul(16))
            }
        })
    }

    fn view(&mut self, textures: &[Texture]) -> TextureView {
        let view = self.pick(textures).view();
        let view = self.maybe(view, |view, wild| {
            if wild.0.bool() {
                view.level(wild.u32())
            } else {
                view.levels(wild.u32()..=wild.u32())
            }
        });
        self.maybe(view, |view, wild| match wild.0.u32(..3) {
            0 => view.layer(wild.u32()),
            1 => view.layers(wild.u32()..wild.u32()),
            _ => view.format(wild.pick(TextureFormat::ALL)),
        })
    }

    fn texture_desc(&mut self) -> TextureDesc {
        let (format, [width, height, depth]) =
            (self.pick(TextureFormat::ALL), [(); 3].map(|()| self.u32()));
        let shapes = [
            TextureDesc::new_1d(format, width),
            TextureDesc::new_2d(format, width, height),
            TextureDesc::new_2d(RGBA8, width, height),
            TextureDesc::new_3d(format, width, height, depth),
            TextureDesc::new_cube(format, width),
        ];
        let usages = [
            TextureUsage::SAMPLED,
            TextureUsage::STORAGE,
            TextureUsage::RENDER_TARGET,
            TextureUsage::SRGB_VIEWS,
        ];
        let desc = self
            .pick(&shapes)
            .usage(usages.into_iter().filter(|_| self.0.bool()).collect());
        let desc = self.maybe(desc, |desc, wild| desc.array(wild.u32()));
        self.maybe(desc, |desc, wild| {
            if wild.0.bool() {
                desc.levels(wild.u32())
            } else {
                desc.samples(wild.u32())
            }
        })
    }

    fn graphics_desc(&mut self) -> GraphicsPipelineDesc {
        let target = self.maybe(TargetLayout::from(RGBA8), |_, wild| {
            let colors = TargetLayout::new(vec![wild.pick(TextureFormat::ALL); wild.0.usize(..3)]);
            let target = wild.maybe(colors, |target, wild| {
                target.depth_stencil(wild.pick(TextureFormat::ALL))
            });
            wild.maybe(target, |target, wild| {
                target.samples(wild.u32()).views(wild.u32())
            })
        });
        let desc = self.maybe(painter(target), |desc, wild| {
            let plausible = VertexLayout::per_instance(wild.0.u32(..20));
            let layout = wild.maybe(plausible, |_, wild| {
                VertexLayout::per_instance(wild.u32()).step_rate(wild.u32())
            });
            desc.vertex_buffer(layout.attribute(
                wild.u32(),
                wild.pick(VertexFormat::ALL),
                wild.u32(),
            ))
        });
        self.maybe(desc, |desc, wild| match wild.0.u32(..4) {
            0 => desc.line_width(wild.f32()).topology(Topology::Lines),
            1 => desc.depth_bias(wild.u32() as i32, wild.f32()),
            2 => desc.target_blend(wild.u64() as u32, Blend::ADD),
            _ => desc.topology(Topology::Patches(wild.u32() as _)),
        })
    }
}

struct Scene<'g> {
    gpu: &'g Gpu,
    buffers: Vec<Buffer>,
    textures: Vec<Texture>,
    compute: Option<ComputePipeline>,
    graphics: GraphicsPipeline,
    /// Zeros, since what indirect arguments ask for cannot be checked.
    arguments: [Buffer; 1],
}

impl Scene<'_> {
    fn create(&mut self, wild: &mut Wild) -> Outcome {
        match wild.0.u32(..12) {
            0..2 => {
                self.buffers[wild.0.usize(1..4)] = self.gpu.new_buffer(
                    ANY_USE
                        .iter()
                        .filter(|_| wild.0.bool())
                        .collect::<BufferUsage>(),
                    wild.u64(),
                )?
            }
            2..9 => {
                self.textures[wild.0.usize(1..4)] = self.gpu.new_texture(wild.texture_desc())?
            }
            9 => {
                let desc = SamplerDesc::new(Filter::Linear)
                    .anisotropy(wild.u32())
                    .lod_range(wild.f32(), wild.f32());
                self.gpu
                    .new_sampler(wild.maybe(desc, |desc, wild| desc.lod_bias(wild.f32())))?;
            }
            _ => drop(self.gpu.new_graphics_pipeline(wild.graphics_desc())?),
        }
        Ok(())
    }

    fn transfer(&self, frame: &mut Frame, wild: &mut Wild) -> Outcome {
        let (buffers, textures, data) = (
            &self.buffers,
            &self.textures,
            vec![0u8; wild.pick(&[0, 1, 4, 16, 64, 256])],
        );
        match wild.0.u32(..10) {
            0 => frame.upload_buffer(&wild.pick(buffers), wild.u64(), &data),
            1 => frame.copy_buffer(wild.slice(buffers), wild.slice(buffers)),
            2 => frame.fill_buffer(wild.slice(buffers), 0),
            3 => frame
                .read_back_buffer::<[u8; 3]>(&wild.pick(buffers), wild.u64()..wild.u64())
                .map(drop),
            4 => frame.upload_texture(wild.region(textures), &data),
            5 => frame.copy_texture(wild.region(textures), wild.region(textures)),
            6 => frame.copy_buffer_to_texture(wild.slice(buffers), wild.region(textures)),
            7 => frame.copy_texture_to_buffer(wild.region(textures), wild.slice(buffers)),
            8 => frame
                .read_back_texture::<u8>(wild.region(textures))
                .map(drop),
            _ => frame.generate_mips(&wild.pick(textures)),
        }
    }

    fn dispatch(&self, frame: &mut Frame, wild: &mut Wild) -> Outcome {
        let bindings = [
            Binding::buffer(0, wild.slice(&self.buffers)),
            Binding::sampled_texture(1, wild.view(&self.textures), &self.gpu.nearest()?),
        ];
        let (set, mut pass) = (
            self.gpu.new_shader_resource_bindings(bindings)?,
            frame.compute_pass(),
        );
        self.compute
            .iter()
            .for_each(|pipeline| _ = pass.set_pipeline(pipeline));
        pass.set_shader_resources_at(wild.maybe(0, |_, wild| wild.u32()), &set, &[wild.u32()]);
        match wild.0.bool() {
            true => pass.dispatch(wild.u32(), wild.u32(), wild.u32()),
            false => pass.dispatch_indirect(wild.slice(&self.arguments)),
        }
    }

    fn draw(&self, frame: &mut Frame, wild: &mut Wild) -> Outcome {
        let color = ColorAttachment::new(wild.view(&self.textures)).clear([wild.f32().into(); 4]);
        let target = RenderTarget::new().color(wild.maybe(color, |color, wild| {
            color.resolve_to(wild.view(&self.textures))
        }));
        let target = wild.maybe(target, |target, wild| {
            target.depth_stencil(
                DepthStencilAttachment::new(wild.view(&self.textures)).clear_depth(wild.f32()),
            )
        });
        let mut pass = frame.render_pass(&target)?;
        pass.set_pipeline(&self.graphics)
            .set_push_constants(&[0.0f32; 4]);
        for _ in 0..12 {
            let format = wild.pick(&[IndexFormat::Uint16, IndexFormat::Uint32]);
            pass.set_vertex_buffer(0, wild.slice(&self.buffers))
                .set_vertex_buffer(1, wild.slice(&self.buffers));
            _ = match wild.0.u32(..7) {
                0 => pass
                    .set_viewport(Viewport::new(wild.rect()).depth_range(wild.f32(), wild.f32()))
                    .draw(0..3, 0..1),
                1 => pass
                    .set_scissor(wild.rect())
                    .set_blend_constant([wild.f32(); 4])
                    .draw(0..3, 0..1),
                2 => pass
                    .set_vertex_data(wild.u32(), &[0u8; 5])
                    .draw(wild.u32()..wild.u32(), 0..1),
                3 => pass.draw(wild.u32()..wild.u32(), wild.u32()..wild.u32()),
                4 => pass
                    .set_index_buffer(format, wild.slice(&self.arguments))
                    .draw_indexed(
                        wild.u32()..wild.u32(),
                        wild.0.i32(0..2),
                        wild.u32()..wild.u32(),
                    ),
                5 => pass.draw_indirect(
                    IndirectDraws::new(wild.slice(&self.arguments), wild.u32()).stride(wild.u32()),
                ),
                _ => pass.draw_indexed_indirect(
                    IndirectDraws::new(wild.slice(&self.arguments), wild.u32())
                        .counted_by(wild.slice(&self.arguments)),
                ),
            };
        }
        Ok(())
    }
}

fn random_calls_near_integer_limits(gpu: &Gpu) -> Outcome {
    let shader = "layout(binding = 0) buffer B { vec4 b; }; layout(binding = 1) uniform sampler2D t; void main() { b = texelFetch(t, ivec2(0), 0); }";
    let compute = ComputePipelineDesc::new(&compute_shader(shader)).dynamic_offset(0, 0);
    let compute = gpu
        .has(Feature::Compute)
        .then(|| gpu.new_compute_pipeline(compute))
        .transpose()?;
    // With a buffer for each instance, no draw can be both valid and long.
    let vertex = "layout(location = 0) in vec4 a; layout(location = 1) in vec4 b; void main() { gl_Position = a + b; }";
    let graphics = pipeline_desc(vertex, PAINT, RGBA8)
        .vertex_buffer(VertexLayout::per_vertex(4).attribute(0, VertexFormat::Unorm8x4, 0))
        .vertex_buffer(VertexLayout::per_instance(4).attribute(1, VertexFormat::Unorm8x4, 0));
    let (buffers, textures) = (vec![gpu.zeros(300)?; 4], vec![gpu.target(RGBA8, 4, 4)?; 4]);
    let mut scene = Scene {
        gpu,
        buffers,
        textures,
        compute,
        graphics: gpu.new_graphics_pipeline(graphics)?,
        arguments: [gpu.zeros(80)?],
    };
    let (mut wild, mut counts) = (Wild(Rng::with_seed(setting("SEED", 0).into())), [0; 2]);
    for _ in 0..setting("PROGRAMS", 100) {
        let mut frame = gpu.begin_frame()?;
        for _ in 0..60 {
            let outcome = match wild.0.u32(..8) {
                0 | 1 => scene.create(&mut wild),
                2 => scene.dispatch(&mut frame, &mut wild),
                3 => scene.draw(&mut frame, &mut wild),
                _ => scene.transfer(&mut frame, &mut wild),
            };
            let reached_driver = |error: &Error| {
                [
                    ErrorKind::Driver,
                    ErrorKind::OutOfMemory,
                    ErrorKind::DeviceLost,
                ]
                .contains(&error.kind())
            };
            assert!(!outcome.as_ref().is_err_and(reached_driver), "{outcome:?}");
            counts[usize::from(outcome.is_ok())] += 1;
        }
        frame.end()?;
    }
    assert!(
        counts[0] > counts[1] && counts[1] > counts[0] / 10,
        "{counts:?} calls failed and passed"
    );
    Ok(())
}

fn indices_out_of_range(gpu: &Gpu) -> Outcome {
    let (vertices, indices) = (
        gpu.buffer(&columns(0..4, 0.0))?,
        gpu.buffer(&[0u32, 1, 50_000_000, 7, 0x7fff_ffff, 9])?,
    );
    let arguments = gpu.buffer(&[
        [300u32, 1, 0, 0, 0],
        [6, 1, 40_000_000, 0, 0],
        [6, 1, 0, 40_000_000, 0],
    ])?;
    let picture = gpu.drawn([2, 1], painter(RGBA8), |pass| {
        pass.set_push_constants(&paint('R'))
            .set_vertex_buffer(0, &vertices);
        pass.set_index_buffer(IndexFormat::Uint32, &indices)
            .draw_indexed(0..6, 0, 0..1)?;
        if gpu.has(Feature::DrawIndirect) {
            pass.draw_indirect(IndirectDraws::new(&arguments, 2).stride(20))?;
            pass.draw_indexed_indirect(IndirectDraws::new(&arguments, 3))?;
        }
        fill(pass, &columns(0..4, 0.0), 'G')
    })?;
    assert_eq!(picture, "GG");
    Ok(())
}

fn shader_accesses_out_of_range(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "layout(binding = 0) buffer A { uint reach; uint a[]; }; layout(binding = 1) buffer B { uint done; };
        void main() { a[reach] = a[reach / 2u] + a[1000u + reach / 1000u]; done = 1u; }",
    )?;
    let done = gpu.zeros(1)?;
    gpu.dispatch(
        &pipeline,
        &gpu.set([&gpu.buffer(&[200_000_000u32, 0])?, &done])?,
        1,
    )?;
    assert_eq!(gpu.read::<u32>(&done)?, [1]);
    Ok(())
}
