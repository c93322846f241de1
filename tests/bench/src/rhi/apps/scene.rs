//! Many objects, each with a matrix, a mesh and a material.

use super::{RGBA, texels, time_frames};
use crate::Bench;
use rhi::*;
use rhi_bench::apps::*;
use rhi_bench::{measured, seconds};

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
        self.record(&mut frame.render_pass(&self.target)?)
    }

    fn record(&self, pass: &mut RenderPass<'_>) -> Result<()> {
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

/// Times the scene's draws as they are recorded anew, and as they are run from a list.
pub fn time_kept(bench: &Bench) {
    let rhi = &bench.rhi;
    let scene = Scene::new(rhi, Matrices::Pushed).unwrap();
    let list = rhi
        .new_draw_list(&scene.target, |pass| scene.record(pass))
        .unwrap();
    let anew = |frame: &mut Frame| scene.draw(frame);
    let kept = |frame: &mut Frame| frame.render_pass(&scene.target)?.run(&list);
    for (name, record) in [
        ("scene_anew", &anew as &dyn Fn(&mut Frame) -> Result<()>),
        ("scene_kept", &kept),
    ] {
        let recording = measured(5, 30, || {
            let mut frame = rhi.begin_frame().unwrap();
            let time = seconds(|| record(&mut frame).unwrap());
            frame.end().unwrap();
            time
        });
        bench
            .report
            .emit(&format!("{name}.record"), recording * 1e3, "ms");
        time_frames(bench, name, record);
        scene.check(rhi).unwrap();
    }
}
