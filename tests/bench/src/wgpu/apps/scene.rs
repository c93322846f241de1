//! Many objects, each with a matrix, a mesh and a material.

use super::{RGBA, part_of, render_pass, rows_of, view};
use crate::Bench;
use bytemuck::{Pod, cast_slice};
use rhi_bench::apps::*;
use wgpu::*;

const MATRIX_BYTES: usize = 64;

struct Mesh {
    vertices: Buffer,
    indices: Buffer,
}

struct Layouts {
    camera: BindGroupLayout,
    material: BindGroupLayout,
    object: BindGroupLayout,
}

impl Layouts {
    fn new(bench: &Bench) -> Self {
        let uniform = |has_dynamic_offset, size: usize| BindingType::Buffer {
            ty: BufferBindingType::Uniform,
            has_dynamic_offset,
            min_binding_size: BufferSize::new(size as u64),
        };
        let texture = BindingType::Texture {
            sample_type: TextureSampleType::Float { filterable: true },
            view_dimension: TextureViewDimension::D2,
            multisampled: false,
        };
        let sampler = BindingType::Sampler(SamplerBindingType::Filtering);
        Self {
            camera: layout_of(bench, &[uniform(false, MATRIX_BYTES)]),
            material: layout_of(bench, &[uniform(false, 16), texture, sampler]),
            object: layout_of(bench, &[uniform(true, MATRIX_BYTES)]),
        }
    }
}

fn layout_of(bench: &Bench, types: &[BindingType]) -> BindGroupLayout {
    let mut entries = Vec::new();
    for (binding, &ty) in (0..).zip(types) {
        entries.push(BindGroupLayoutEntry {
            binding,
            visibility: ShaderStages::VERTEX_FRAGMENT,
            ty,
            count: None,
        });
    }
    bench
        .device
        .create_bind_group_layout(&BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        })
}

fn buffer_with<T: Pod>(bench: &Bench, usage: BufferUsages, data: &[T]) -> Buffer {
    let buffer = bench.buffer(size_of_val(data), usage | BufferUsages::COPY_DST);
    bench.queue.write_buffer(&buffer, 0, cast_slice(data));
    buffer
}

fn pipelines(bench: &Bench, layouts: &Layouts, matrices: Matrices) -> Vec<RenderPipeline> {
    let mut groups = vec![Some(&layouts.camera), Some(&layouts.material)];
    let mut immediate_size = 0;
    match matrices {
        Matrices::Pushed => immediate_size = MATRIX_BYTES as u32,
        Matrices::Uniform => groups.push(Some(&layouts.object)),
    }
    let layout = bench
        .device
        .create_pipeline_layout(&PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &groups,
            immediate_size,
        });
    let vertices = [Some(VertexBufferLayout {
        array_stride: 12,
        step_mode: VertexStepMode::Vertex,
        attributes: &vertex_attr_array![0 => Float32x3],
    })];
    let pipeline = |number| bench.render_pipeline(&matrices.wgsl(number), Some(&layout), &vertices);
    (0..PIPELINES).map(pipeline).collect()
}

fn materials(bench: &Bench, layout: &BindGroupLayout) -> Vec<BindGroup> {
    let nearest = bench.device.create_sampler(&Default::default());
    let mut materials = Vec::new();
    for number in 0..MATERIALS {
        let tint = buffer_with(bench, BufferUsages::UNIFORM, &tint(number));
        let albedo = bench.texture(RGBA, [4, 4], TextureUsages::TEXTURE_BINDING);
        let texels = [number as u8; 64];
        bench
            .queue
            .write_texture(albedo.as_image_copy(), &texels, rows_of(16), albedo.size());
        let resources = [
            tint.as_entire_binding(),
            BindingResource::TextureView(&view(&albedo)),
            BindingResource::Sampler(&nearest),
        ];
        materials.push(bench.group(layout, &resources));
    }
    materials
}

pub fn time(bench: &Bench, matrices: Matrices) {
    let picture = bench.texture(RGBA, [SIDE; 2], TextureUsages::RENDER_ATTACHMENT);
    let target = view(&picture);
    let layouts = Layouts::new(bench);
    let pipelines = pipelines(bench, &layouts, matrices);
    let camera = buffer_with(bench, BufferUsages::UNIFORM, &IDENTITY);
    let camera = bench.group(&layouts.camera, &[camera.as_entire_binding()]);
    let materials = materials(bench, &layouts.material);
    let meshes = Vec::from_iter((0..MESHES).map(|number| Mesh {
        vertices: buffer_with(bench, BufferUsages::VERTEX, &mesh(number)),
        indices: buffer_with(bench, BufferUsages::INDEX, &[0u32, 1, 2]),
    }));
    let alignment = bench.device.limits().min_uniform_buffer_offset_alignment;
    let stride = MATRIX_BYTES.max(alignment as usize);
    let mut gathered = vec![0u8; OBJECTS * stride];
    let transforms = buffer_with(bench, BufferUsages::UNIFORM, &gathered);
    let transform_group = bench.group(&layouts.object, &[part_of(&transforms, 0, MATRIX_BYTES)]);
    let objects = objects();

    bench.time_frames(matrices.workload(), |encoder| {
        let mut pass = render_pass(encoder, &target);
        let mut pipeline = usize::MAX;
        let mut material = usize::MAX;
        pass.set_bind_group(0, &camera, &[]);
        for (number, object) in objects.iter().enumerate() {
            if pipeline != object.pipeline {
                pipeline = object.pipeline;
                pass.set_pipeline(&pipelines[pipeline]);
            }
            if material != object.material {
                material = object.material;
                pass.set_bind_group(1, &materials[material], &[]);
            }
            let matrix = cast_slice(&object.transform);
            if matrices == Matrices::Pushed {
                pass.set_immediates(0, matrix);
            } else {
                gathered[number * stride..][..MATRIX_BYTES].copy_from_slice(matrix);
                pass.set_bind_group(2, &transform_group, &[(number * stride) as u32]);
            }
            let mesh = &meshes[object.mesh];
            pass.set_vertex_buffer(0, mesh.vertices.slice(..));
            pass.set_index_buffer(mesh.indices.slice(..), IndexFormat::Uint32);
            pass.draw_indexed(0..3, 0, 0..1);
        }
        if matrices == Matrices::Uniform {
            bench.queue.write_buffer(&transforms, 0, &gathered);
        }
    });
    check_scene(&bench.texels(&picture));
}
