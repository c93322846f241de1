//! Workloads that are bound by the cost of calls.

use crate::Bench;
use bytemuck::cast_slice;
use rhi_bench::*;
use wgpu::*;

const DOT: &str = "
    @group(0) @binding(0) var<uniform> pixel: vec4f;
    @vertex fn corner(@builtin(vertex_index) n: u32) -> @builtin(position) vec4f {
        return vec4f((pixel.xy + 1.5 * vec2f(f32(n & 1), f32(n >> 1))) / 32 - 1, 0, 1);
    }
    @fragment fn add_one() -> @location(0) vec4f { return vec4f(1.0 / 255); }";

/// When tuned, the shader writes to mappable memory and the host spins.
fn roundtrip(bench: &Bench, is_tuned: bool) -> impl FnMut() {
    let (square, mut numbers, mut result) = (
        bench.kernel(64, "f32", "dst[i] = src[i] * src[i]"),
        pattern(1024, 0),
        vec![0.0; 1024],
    );
    let (input, output) = (bench.storage(4096), bench.storage(4096));
    let mapped = bench.buffer(
        4096,
        BufferUsages::MAP_READ
            | if is_tuned {
                BufferUsages::STORAGE
            } else {
                BufferUsages::COPY_DST
            },
    );
    let set = bench.set(
        &square.layout,
        [&input, if is_tuned { &mapped } else { &output }],
    );
    move || {
        numbers[0] = numbers[0] % 4000.0 + 1.0;
        bench.queue.write_buffer(&input, 0, cast_slice(&numbers));
        bench.submit(|encoder| {
            square.pass(encoder, [&set], [16, 1]);
            if !is_tuned {
                encoder.copy_buffer_to_buffer(&output, 0, &mapped, 0, None);
            }
        });
        while is_tuned && !bench.device.poll(PollType::Poll).unwrap().is_queue_empty() {}
        bench.fetch(&mapped, &mut result);
        check_squared(&result, &numbers);
    }
}

pub fn first_roundtrip(bench: &Bench) {
    roundtrip(bench, false)();
}

pub fn roundtrips(bench: &Bench) {
    for (name, is_tuned) in [("roundtrip", false), ("roundtrip+mapped+spin", true)] {
        bench.report.emit(
            name,
            timed(100, 1100, roundtrip(bench, is_tuned)) * 1e6,
            "us",
        );
    }
}

pub fn chain(bench: &Bench) {
    let (numbers, step) = (
        pattern(64, 0),
        bench.kernel(64, "f32", "dst[i] = src[i] + 1"),
    );
    let (a, b) = (bench.filled(&numbers), bench.storage(256));
    let pair = [
        bench.set(&step.layout, [&a, &b]),
        bench.set(&step.layout, [&b, &a]),
    ];
    let times = timed_frames(|| {
        bench.frame(|encoder| step.pass(encoder, pair.iter().cycle().take(CALLS), [1, 1]))
    });
    check_affine(&bench.read(&a), &numbers, 1, CALLS * RUNS);
    bench.report.calls("dispatch_chain", times);
}

pub fn independent(bench: &Bench) {
    let (numbers, add) = (
        pattern(SETS * 64, 0),
        bench.kernel(64, "f32", "dst[i] += src[i]"),
    );
    // Shorter passes let wgpu merge the barriers of first uses.
    let lengths = [
        ("", CALLS),
        ("+passes_of_100", 100),
        ("+passes_of_1000", 1000),
    ];
    for ((name, set_of), (tag, length)) in ORDERS
        .into_iter()
        .flat_map(|order| lengths.map(|length| (order, length)))
    {
        let buffers = Vec::from_iter(
            numbers
                .chunks(64)
                .map(|own| [bench.filled(own), bench.filled(own)]),
        );
        let sets = Vec::from_iter(
            buffers
                .iter()
                .map(|pair| bench.set(&add.layout, pair.each_ref())),
        );
        let record = |encoder: &mut CommandEncoder| {
            (0..CALLS).step_by(length).for_each(|first| {
                add.pass(
                    encoder,
                    (first..first + length).map(|call| &sets[set_of(call)]),
                    [1, 1],
                )
            });
        };
        let times = timed_frames(|| bench.frame(record));
        check_affine(
            &Vec::from_iter(buffers.iter().flat_map(|[_, total]| bench.read(total))),
            &numbers,
            1 + STEPS * RUNS,
            0,
        );
        bench.report.calls(&format!("{name}{tag}"), times);
    }
}

pub fn draws(bench: &Bench) {
    let (size, format) = (
        Extent3d {
            width: SIDE,
            height: SIDE,
            depth_or_array_layers: 1,
        },
        TextureFormat::Rgba8Unorm,
    );
    let texture = bench.device.create_texture(&TextureDescriptor {
        label: None,
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: TextureDimension::D2,
        format,
        usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    let (view, module) = (
        &texture.create_view(&Default::default()),
        &bench.module(DOT),
    );
    let (set_layout, layout) =
        bench.layouts(ShaderStages::VERTEX, &[(BufferBindingType::Uniform, 16)], 0);
    let add = BlendComponent {
        src_factor: BlendFactor::One,
        dst_factor: BlendFactor::One,
        operation: BlendOperation::Add,
    };
    let targets = &[Some(ColorTargetState {
        blend: Some(BlendState {
            color: add,
            alpha: add,
        }),
        ..format.into()
    })];
    let pipeline = bench
        .device
        .create_render_pipeline(&RenderPipelineDescriptor {
            label: None,
            layout: Some(&layout),
            vertex: VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets,
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
    let sets = Vec::from_iter((0..SETS).map(|n| {
        let buffer = bench.buffer(256, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        bench.queue.write_buffer(&buffer, 0, cast_slice(&dot(n)));
        bench.set(&set_layout, [&buffer])
    }));
    let record = |encoder: &mut CommandEncoder| {
        let color = RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        };
        let mut pass = encoder.begin_render_pass(&RenderPassDescriptor {
            color_attachments: &[Some(color)],
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        for set in sets.iter().cycle().take(CALLS) {
            pass.set_bind_group(0, set, &[]);
            pass.draw(0..3, 0..1);
        }
    };
    let times = timed_frames(|| bench.frame(record));
    let (buffer, layout) = (
        &bench.storage((4 * SIDE * SIDE) as usize),
        TexelCopyBufferLayout {
            bytes_per_row: Some(4 * SIDE),
            ..Default::default()
        },
    );
    bench.submit(|encoder| {
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            TexelCopyBufferInfo { buffer, layout },
            size,
        )
    });
    check_dots(&bench.read(buffer));
    bench.report.calls("draws", times);
}

pub fn objects(bench: &Bench) {
    fn churn<T>(bench: &Bench, name: &str, make: impl Fn() -> T) {
        let time = timed(1, 6, || {
            drop(Vec::from_iter((0..OBJECTS).map(|_| make())));
            bench.wait();
        });
        bench.report.emit(name, time / OBJECTS as f64 * 1e6, "us");
    }
    churn(bench, "create_buffer", || bench.storage(256));
    let (layout, a, b) = (
        bench.kernel(64, "f32", "dst[i] = src[i]").layout,
        bench.storage(256),
        bench.storage(256),
    );
    churn(bench, "create_binding_set", || bench.set(&layout, [&a, &b]));
}
