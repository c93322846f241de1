//! Many objects, each with a matrix, a mesh and a material.

use super::{RGBA, texels, time_frames};
use crate::Bench;
use rhi::*;
use rhi_bench::apps::*;

struct Mesh {
    vertices: Buffer,
    indices: Buffer,
}

pub struct Scene {
    matrices: Matrices,
    picture: Texture,
    target: RenderTarget,
    pipelines: Vec<GraphicsPipeline>,
    camera: ShaderResourceBindings,
    materials: Vec<ShaderResourceBindings>,
    meshes: Vec<Mesh>,
    objects: Vec<Object>,
}

impl Scene {
    pub fn new(rhi: &Rhi, matrices: Matrices) -> Result<Self> {
        let desc = TextureDesc::new_2d(RGBA, SIDE, SIDE).usage(TextureUsage::RENDER_TARGET);
        let picture = rhi.new_texture(desc)?;
        let target = RenderTarget::new().color(ColorAttachment::new(&picture).clear([0.0; 4]));
        let mut pipelines = Vec::new();
        for number in 0..PIPELINES {
            let shader = bake::wgsl(&matrices.wgsl(number))?;
            let vertices = VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0);
            let mut desc = GraphicsPipelineDesc::new(&shader, &target).vertex_buffer(vertices);
            if matrices == Matrices::Uniform {
                desc = desc.transient_uniforms("object");
            }
            pipelines.push(rhi.new_graphics_pipeline(desc)?);
        }
        let camera = rhi.new_buffer_with(BufferUsage::UNIFORM, &IDENTITY)?;
        let nearest = rhi.new_sampler(Filter::Nearest)?;
        let mut materials = Vec::new();
        for number in 0..MATERIALS {
            let tint = rhi.new_buffer_with(BufferUsage::UNIFORM, &tint(number))?;
            let desc = TextureDesc::new_2d(RGBA, 4, 4);
            let albedo = rhi.new_texture_with(desc, &[number as u8; 64])?;
            materials.push(rhi.new_shader_resource_bindings([
                Binding::buffer(0, &tint),
                Binding::texture(1, &albedo),
                Binding::sampler(2, &nearest),
            ])?);
        }
        let mut meshes = Vec::new();
        for number in 0..MESHES {
            meshes.push(Mesh {
                vertices: rhi.new_buffer_with(BufferUsage::VERTEX, &mesh(number))?,
                indices: rhi.new_buffer_with(BufferUsage::INDEX, &[0u32, 1, 2])?,
            });
        }
        Ok(Self {
            matrices,
            picture,
            target,
            pipelines,
            camera: rhi.new_shader_resource_bindings([Binding::buffer(0, &camera)])?,
            materials,
            meshes,
            objects: objects(),
        })
    }

    pub fn draw(&self, frame: &mut Frame) -> Result<()> {
        let mut pass = frame.render_pass(&self.target)?;
        let mut pipeline = usize::MAX;
        let mut material = usize::MAX;
        pass.set_shader_resources_at(0, &self.camera, &[]);
        for object in &self.objects {
            if pipeline != object.pipeline {
                pipeline = object.pipeline;
                pass.set_pipeline(&self.pipelines[pipeline]);
            }
            if material != object.material {
                material = object.material;
                pass.set_shader_resources_at(1, &self.materials[material], &[]);
            }
            match self.matrices {
                Matrices::Pushed => pass.set_push_constants(&object.transform),
                Matrices::Uniform => pass.set_uniform_block("object", &object.transform),
            };
            let mesh = &self.meshes[object.mesh];
            pass.set_vertex_buffer(0, &mesh.vertices)
                .set_index_buffer(IndexFormat::Uint32, &mesh.indices)
                .draw_indexed(0..3, 0, 0..1)?;
        }
        Ok(())
    }

    pub fn check(&self, rhi: &Rhi) -> Result<()> {
        check_scene(&texels(rhi, &self.picture)?);
        Ok(())
    }
}

pub fn time(bench: &Bench, matrices: Matrices) -> Result<()> {
    let scene = Scene::new(&bench.rhi, matrices)?;
    time_frames(bench, matrices.workload(), |frame| scene.draw(frame));
    scene.check(&bench.rhi)
}
