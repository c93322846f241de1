//! The twins of rhi's frames that are shaped like real apps.

mod scene;
mod video;

use crate::Bench;
use bytemuck::{Pod, cast_slice};
use rhi_bench::apps::*;
use wgpu::*;

const RGBA: TextureFormat = TextureFormat::Rgba8Unorm;

pub fn all(bench: &Bench) {
    scene::time(bench, Matrices::Pushed);
    scene::time(bench, Matrices::Uniform);
    passes(bench);
    arena_jobs(bench);
    scattered_writes(bench);
    glyphs(bench);
    video::play(bench);
}

impl Bench {
    fn texture(&self, format: TextureFormat, size: [u32; 2], usage: TextureUsages) -> Texture {
        self.device.create_texture(&TextureDescriptor {
            label: None,
            size: extent(size),
            mip_level_count: 1,
            sample_count: 1,
            dimension: TextureDimension::D2,
            format,
            usage: usage | TextureUsages::COPY_SRC | TextureUsages::COPY_DST,
            view_formats: &[],
            texture_binding_view_dimension: None,
        })
    }

    fn compute_pipeline(&self, wgsl: &str) -> ComputePipeline {
        self.device
            .create_compute_pipeline(&ComputePipelineDescriptor {
                label: None,
                layout: None,
                module: &self.module(wgsl),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            })
    }

    fn render_pipeline(
        &self,
        wgsl: &str,
        layout: Option<&PipelineLayout>,
        buffers: &[Option<VertexBufferLayout>],
    ) -> RenderPipeline {
        let module = &self.module(wgsl);
        self.device
            .create_render_pipeline(&RenderPipelineDescriptor {
                label: None,
                layout,
                vertex: VertexState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    buffers,
                },
                fragment: Some(FragmentState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    targets: &[Some(RGBA.into())],
                }),
                primitive: Default::default(),
                depth_stencil: None,
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            })
    }

    fn group(&self, layout: &BindGroupLayout, resources: &[BindingResource]) -> BindGroup {
        let mut entries = Vec::new();
        for (binding, resource) in (0..).zip(resources.iter().cloned()) {
            entries.push(BindGroupEntry { binding, resource });
        }
        self.device.create_bind_group(&BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }

    fn time_frames(&self, workload: &str, mut record: impl FnMut(&mut CommandEncoder)) {
        self.report
            .frames(workload, || self.submit(&mut record), |_| self.wait());
    }

    fn texels<T: Pod>(&self, texture: &Texture) -> Vec<T> {
        let size = (row_bytes(texture) * texture.height()) as usize;
        let staging = self.buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        self.submit(|encoder| {
            let rows = rows_in(&staging, texture);
            encoder.copy_texture_to_buffer(texture.as_image_copy(), rows, texture.size());
        });
        let mut texels = vec![T::zeroed(); size / size_of::<T>()];
        self.fetch(&staging, &mut texels);
        texels
    }
}

fn extent([width, height]: [u32; 2]) -> Extent3d {
    Extent3d {
        width,
        height,
        depth_or_array_layers: 1,
    }
}

fn row_bytes(texture: &Texture) -> u32 {
    texture.width() * texture.format().block_copy_size(None).unwrap()
}

fn rows_of(bytes: u32) -> TexelCopyBufferLayout {
    TexelCopyBufferLayout {
        bytes_per_row: Some(bytes),
        ..Default::default()
    }
}

/// All of a texture's rows, from the start of a buffer.
fn rows_in<'a>(buffer: &'a Buffer, texture: &Texture) -> TexelCopyBufferInfo<'a> {
    TexelCopyBufferInfo {
        buffer,
        layout: rows_of(row_bytes(texture)),
    }
}

fn view(texture: &Texture) -> TextureView {
    texture.create_view(&Default::default())
}

fn part_of(buffer: &Buffer, offset: usize, size: usize) -> BindingResource<'_> {
    BindingResource::Buffer(BufferBinding {
        buffer,
        offset: offset as u64,
        size: BufferSize::new(size as u64),
    })
}

fn render_pass<'a>(encoder: &'a mut CommandEncoder, view: &TextureView) -> RenderPass<'a> {
    let color = RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: Default::default(),
    };
    encoder.begin_render_pass(&RenderPassDescriptor {
        color_attachments: &[Some(color)],
        ..Default::default()
    })
}

/// A texture of a chain, with the ways to draw to it and to sample it.
struct Link {
    texture: Texture,
    view: TextureView,
    group: BindGroup,
}

fn passes(bench: &Bench) {
    let pipeline = bench.render_pipeline(ADD_ONE_PASS, None, &[]);
    let layout = pipeline.get_bind_group_layout(0);
    let mut links = Vec::new();
    for _ in 0..CHAINS * (CHAIN_LENGTH + 1) {
        let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING;
        let texture = bench.texture(RGBA, [PASS_SIDE; 2], usage);
        links.push(Link {
            group: bench.group(&layout, &[BindingResource::TextureView(&view(&texture))]),
            view: view(&texture),
            texture,
        });
    }
    bench.time_frames("passes", |encoder| {
        for chain in links.chunks(CHAIN_LENGTH + 1) {
            for [previous, link] in chain.array_windows() {
                let mut pass = render_pass(encoder, &link.view);
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(0, &previous.group, &[]);
                pass.draw(0..3, 0..1);
            }
        }
    });
    for chain in links.chunks(CHAIN_LENGTH + 1) {
        check_chain(&bench.texels(&chain[CHAIN_LENGTH].texture));
    }
}

fn arena_jobs(bench: &Bench) {
    let pipeline = bench.compute_pipeline(ADD_ONE_IN_PLACE);
    let layout = pipeline.get_bind_group_layout(0);
    let arena = bench.storage(JOBS * SLOT);
    let group = |job| bench.group(&layout, &[part_of(&arena, job * SLOT, SLOT)]);
    let groups = Vec::from_iter((0..JOBS).map(group));
    bench.time_frames("arena_jobs", |encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        for group in &groups {
            pass.set_bind_group(0, group, &[]);
            for _ in 0..STEPS {
                pass.dispatch_workgroups(1, 1, 1);
            }
        }
    });
    check_arena(&bench.read(&arena));
}

fn scattered_writes(bench: &Bench) {
    let buffer = bench.storage(WRITES * SLOT);
    bench.time_frames("scattered_writes", |_| {
        for number in 0..WRITES {
            let words = [number as u32; 16];
            bench
                .queue
                .write_buffer(&buffer, write_offset(number), cast_slice(&words));
        }
    });
    check_writes(&bench.read(&buffer));

    // This gathers the bytes, uploads them once, and copies each piece.
    let buffer = bench.storage(WRITES * SLOT);
    let staging = bench.storage(WRITES * SLOT);
    bench.time_frames("scattered_writes+gathered", |encoder| {
        let gathered = Vec::from_iter((0..WRITES as u32).map(|number| [number; 16]));
        bench.queue.write_buffer(&staging, 0, cast_slice(&gathered));
        for number in 0..WRITES {
            let from = 64 * number as u64;
            encoder.copy_buffer_to_buffer(&staging, from, &buffer, write_offset(number), 64);
        }
    });
    check_writes(&bench.read(&buffer));
}

fn glyphs(bench: &Bench) {
    let usage = TextureUsages::TEXTURE_BINDING;
    let atlas = bench.texture(TextureFormat::R8Unorm, [ATLAS_SIDE; 2], usage);
    bench.time_frames("glyphs", |_| {
        for number in 0..GLYPHS {
            let [x, y] = glyph_corner(number);
            let corner = TexelCopyTextureInfo {
                origin: Origin3d { x, y, z: 0 },
                ..atlas.as_image_copy()
            };
            let size = extent([GLYPH_SIDE; 2]);
            bench
                .queue
                .write_texture(corner, &glyph(number), rows_of(GLYPH_SIDE), size);
        }
    });
    check_glyphs(&bench.texels(&atlas));
}
