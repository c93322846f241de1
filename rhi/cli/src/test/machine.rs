//! Runs a script on a device, a frame to each command.

use super::Outcome;
use super::command::{ClearValues, Command, Geometry, MAX_PUSH_CONSTANTS, Slot};
use super::format::{Encoding, Format};
use super::properties::Properties;
use super::script::Script;
use super::values::{Values, as_float};
use rhi::reflect::{Resource, ResourceKind};
use rhi::*;
use std::collections::{BTreeMap, HashMap};

struct Machine<'a> {
    script: &'a Script,
    rhi: &'a Rhi,
    buffers: HashMap<Slot, Buffer>,
    push_constants: Vec<u8>,
    /// In the order set. Those that name a texture hold its unit.
    uniforms: Vec<(&'a str, &'a [Scalar])>,
    textures: HashMap<u32, (Texture, &'a Format)>,
    color: (Texture, &'a Format),
    depth_stencil: Option<Texture>,
    compute: Option<ComputePipeline>,
}

pub fn run(script: &Script, rhi: &Rhi) -> Outcome {
    let mut machine = Machine::new(script, rhi)?;
    script
        .commands
        .iter()
        .try_for_each(|(line, command)| machine.run(command).map_err(|stop| stop.at(*line)))?;
    Ok(rhi.begin_frame()?.end()?)
}

impl<'a> Machine<'a> {
    fn new(script: &'a Script, rhi: &'a Rhi) -> Outcome<Self> {
        let needs = &script.requirements;
        needs
            .features
            .iter()
            .try_for_each(|&feature| rhi.features().require(feature, "the script"))?;
        let target = |format| {
            rhi.new_texture(
                TextureDesc::new_2d(format, needs.size[0], needs.size[1])
                    .usage(TextureUsage::RENDER_TARGET),
            )
        };
        let buffer = |(&slot, &size): (&Slot, &u64)| {
            Ok((
                slot,
                rhi.new_buffer(
                    BufferUsage::STORAGE | BufferUsage::UNIFORM,
                    size.max(least_size(script, slot)),
                )?,
            ))
        };
        Ok(Self {
            script,
            rhi,
            buffers: script.buffers.iter().map(buffer).collect::<Result<_>>()?,
            push_constants: vec![0; MAX_PUSH_CONSTANTS],
            uniforms: Vec::new(),
            textures: HashMap::new(),
            color: (target(needs.color.texture_format()?)?, &needs.color),
            depth_stencil: needs.depth_stencil.map(target).transpose()?,
            compute: None,
        })
    }

    fn run(&mut self, command: &'a Command) -> Outcome {
        match command {
            Command::Clear(values) => {
                self.record(|frame| frame.render_pass(&self.target(Some(*values))).map(drop))?
            }
            Command::Draw(geometry, topology, properties) => {
                self.draw(geometry, *topology, properties)?
            }
            Command::Compute(groups) => self.compute(*groups)?,
            Command::Push(values) => values.write(&mut self.push_constants, 0),
            Command::Write(slot, values) => {
                let mut bytes = self.read(*slot, values)?;
                values.write(&mut bytes, values.range().start);
                self.record(|frame| {
                    frame.upload_buffer(&self.buffers[slot], values.range().start, &bytes)
                })?;
            }
            Command::Uniform(name, scalars) => {
                self.uniforms.retain(|(own, _)| own != name);
                self.uniforms.push((name, scalars));
            }
            Command::Texture(unit, size, format) => {
                _ = self
                    .textures
                    .insert(*unit, (quartered(self.rhi, *size, format)?, format))
            }
            Command::Framebuffer(unit) => self.color = self.texture(*unit)?.clone(),
            Command::ProbeBuffer(slot, probe) => {
                probe.check(&self.read(*slot, &probe.expected)?)?
            }
            Command::ProbePixels(probe) => {
                let (texture, format) = &self.color;
                let rect @ [x, y, width, height] =
                    probe.rect([texture.width(), texture.height()])?;
                let ticket = self.record(|frame| {
                    frame.read_back_texture(texture.region().rect(x, y, width, height))
                })?;
                probe.check(&ticket.wait()?, format, rect)?;
            }
        }
        Ok(())
    }

    fn record<T>(&self, work: impl FnOnce(&mut Frame) -> Result<T>) -> Result<T> {
        let mut frame = self.rhi.begin_frame()?;
        let value = work(&mut frame)?;
        frame.submit().map(|_| value)
    }

    fn read(&self, slot @ (set, binding): Slot, values: &Values) -> Outcome<Vec<u8>> {
        let Some(buffer) = self.buffers.get(&slot) else {
            fail!("there is no buffer {set}:{binding}")
        };
        Ok(self
            .record(|frame| frame.read_back_buffer(buffer, values.range()))?
            .wait()?)
    }

    fn texture(&self, unit: u32) -> Outcome<&(Texture, &'a Format)> {
        let Some(texture) = self.textures.get(&unit) else {
            fail!("unit {unit} has no texture")
        };
        Ok(texture)
    }

    fn shader(&self) -> Outcome<&'a Shader> {
        let Some(shader) = &self.script.shader else {
            fail!("the script has no shader")
        };
        Ok(shader)
    }

    fn target(&self, clear: Option<ClearValues>) -> RenderTarget {
        let target = RenderTarget::new().color(
            clear
                .iter()
                .fold(ColorAttachment::new(&self.color.0), |color, to| {
                    color.clear(to.color)
                }),
        );
        self.depth_stencil.iter().fold(target, |target, texture| {
            let cleared = |depth: DepthStencilAttachment, to: &ClearValues| {
                depth.clear_depth(to.depth).clear_stencil(to.stencil)
            };
            target.depth_stencil(
                clear
                    .iter()
                    .fold(DepthStencilAttachment::new(texture), cleared),
            )
        })
    }

    fn binding(&self, resource: &Resource) -> Outcome<Option<Binding>> {
        let texture = || {
            let stated = self
                .uniforms
                .iter()
                .find(|(name, _)| *name == resource.name)
                .map(|(_, unit)| as_float(unit[0]) as u32);
            self.texture(
                stated
                    .or(Some(resource.binding).filter(|unit| self.textures.contains_key(unit)))
                    .unwrap_or(0),
            )
        };
        Ok(match resource.kind {
            ResourceKind::UniformBuffer(_) if self.script.requirements.is_piglit => {
                skip!("piglit's uniform blocks are not known")
            }
            ResourceKind::StorageTexture(_) => {
                Some(Binding::texture(&*resource.name, &texture()?.0))
            }
            ResourceKind::SampledTexture(_) => Some(Binding::sampled_texture(
                &*resource.name,
                &texture()?.0,
                &self.rhi.new_sampler(SamplerDesc::new(Filter::Nearest))?,
            )),
            _ => self
                .buffers
                .get(&(resource.set, resource.binding))
                .map(|buffer| Binding::buffer(resource.binding, buffer)),
        })
    }

    fn sets(&self, is_compute: bool) -> Outcome<Vec<(u32, ShaderResourceBindings)>> {
        let stages = self
            .shader()?
            .entry_points()
            .filter(|stage| (stage.stage == Stage::Compute) == is_compute);
        let mut sets = BTreeMap::<u32, BTreeMap<(u32, bool), Binding>>::new();
        for resource in stages
            .flat_map(|stage| &stage.resources)
            .filter(|resource| resource.used)
        {
            let key = (resource.binding, resource.kind.block().is_some());
            sets.entry(resource.set)
                .or_default()
                .extend(self.binding(resource)?.map(|binding| (key, binding)));
        }
        sets.into_iter()
            .map(|(index, bindings)| {
                Ok((
                    index,
                    self.rhi
                        .new_shader_resource_bindings(bindings.into_values())?,
                ))
            })
            .collect()
    }

    /// The uniforms that are values, and not the units of textures.
    fn loose_uniforms(&self) -> impl Iterator<Item = (&'a str, &'a [Scalar])> {
        self.uniforms
            .iter()
            .copied()
            .filter(|(name, _)| resources(self.script).all(|resource| resource.name != *name))
    }

    fn compute(&mut self, [x, y, z]: [u32; 3]) -> Outcome {
        let shader = self.shader()?;
        let pipeline = self
            .compute
            .take()
            .map_or_else(|| self.rhi.new_compute_pipeline(shader), Ok)?;
        let sets = self.sets(true)?;
        self.record(|frame| {
            let mut pass = frame.compute_pass();
            sets.iter()
                .for_each(|(index, set)| _ = pass.set_shader_resources_at(*index, set, &[]));
            self.loose_uniforms()
                .for_each(|(name, value)| _ = pass.set_uniform(name, value));
            pass.set_pipeline(&pipeline)
                .set_push_constant_bytes(&self.push_constants)
                .dispatch(x, y, z)
        })?;
        self.compute = Some(pipeline);
        Ok(())
    }

    fn draw(&self, geometry: &Geometry, topology: Topology, properties: &Properties) -> Outcome {
        let (script, target) = (self.script, self.target(None));
        let layout = match geometry {
            Geometry::Rect(_) => {
                Some(VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0))
            }
            Geometry::Arrays { .. } => script.vertices.layout(),
        };
        let desc = GraphicsPipelineDesc::new(self.shader()?, &target).topology(topology);
        let (desc, reference) = properties.apply(
            layout
                .into_iter()
                .fold(desc, GraphicsPipelineDesc::vertex_buffer),
            script.requirements.depth_stencil,
        )?;
        let (pipeline, sets) = (self.rhi.new_graphics_pipeline(desc)?, self.sets(false)?);
        Ok(self.record(|frame| {
            let mut pass = frame.render_pass(&target)?;
            sets.iter()
                .for_each(|(index, set)| _ = pass.set_shader_resources_at(*index, set, &[]));
            self.loose_uniforms()
                .for_each(|(name, value)| _ = pass.set_uniform(name, value));
            pass.set_pipeline(&pipeline)
                .set_push_constant_bytes(&self.push_constants)
                .set_stencil_reference(reference);
            pass.set_vertex_data(0, &script.vertices.attributes)
                .set_index_data(IndexFormat::Uint16, &script.indices);
            match geometry {
                Geometry::Rect(corners) => pass.set_vertex_data(0, corners).draw(0..4, 0..1),
                Geometry::Arrays {
                    vertices,
                    instances,
                    is_indexed: false,
                } => pass.draw(vertices.clone(), 0..*instances),
                Geometry::Arrays {
                    vertices,
                    instances,
                    ..
                } => pass.draw_indexed(
                    0..vertices.len() as u32,
                    vertices.start as i32,
                    0..*instances,
                ),
            }
        })?)
    }
}

fn resources(script: &Script) -> impl Iterator<Item = &Resource> {
    script
        .shader
        .iter()
        .flat_map(Shader::entry_points)
        .flat_map(|stage| &stage.resources)
}

/// Scripts often fill only the start of a block.
fn least_size(script: &Script, slot: Slot) -> u64 {
    let blocks = resources(script)
        .filter(|resource| (resource.set, resource.binding) == slot)
        .flat_map(|resource| resource.kind.block());
    blocks.map(|block| block.ty.size()).max().unwrap_or(0)
}

/// Red and green quarters in the first rows, and blue and white in the last.
fn quartered(rhi: &Rhi, [width, height]: [u32; 2], format: &Format) -> Outcome<Texture> {
    let usage = TextureUsage::SAMPLED | TextureUsage::STORAGE | TextureUsage::RENDER_TARGET;
    let texture =
        rhi.new_texture(TextureDesc::new_2d(format.texture_format()?, width, height).usage(usage))?;
    let ty = format.stored_type(format.channels[0].1);
    let full = if format.encoding == Encoding::Unorm {
        u64::MAX
    } else {
        Scalar::Float(1.0).to_bits(ty).unwrap_or(0)
    };
    let mut bytes = Vec::<u8>::new();
    for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
        let color = [[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]]
            [usize::from(x >= width / 2) + 2 * usize::from(y >= height / 2)];
        format.channels.iter().for_each(|&(place, _)| {
            bytes.extend(&(full * color[place]).to_le_bytes()[..ty.size() as usize])
        });
    }
    let mut frame = rhi.begin_frame()?;
    frame.upload_texture(&texture, &bytes)?;
    frame.submit()?;
    Ok(texture)
}
