//! Runs the lookups of a shader, and compares their results with the model's.
//!
//! Each probe has a square of four pixels, over which its coordinate changes by its derivatives. The result is taken
//! from the first of those.

use super::form::{CHOSEN_ELEMENT, ELEMENTS, Element, Form, Level, Lookups, Operation};
use super::model::{MAX_PROBES, Model, Sampler};
use super::texture::{Contents, Number};
use crate::cell::{Fault, Outcome};
use rhi::AddressMode::{ClampToEdge, Mirror, Repeat};
use rhi::{
    Binding, BufferUsage, CompareOp, Filter, GraphicsPipeline, GraphicsPipelineDesc, RenderTarget,
    Result, Rhi, SamplerDesc, Shader, Texture, TextureDesc, TextureFormat, TextureUsage,
};

const WORDS_IN_PROBE: usize = 24;

const USUAL: Sampler = Sampler {
    name: "usual",
    modes: [Repeat, Mirror, ClampToEdge],
    least_level: 0.0,
    blends: false,
    passes_less: true,
};
const LIMITED: Sampler = Sampler {
    name: "limited",
    modes: [ClampToEdge, Repeat, Mirror],
    least_level: 1.0,
    blends: false,
    passes_less: false,
};
const BLENDING: Sampler = Sampler {
    name: "blending",
    blends: true,
    ..USUAL
};

pub fn check(rhi: &Rhi, shader: &Shader, lookups: &Lookups) -> Outcome {
    let desc = TextureDesc::new_2d(TextureFormat::Rgba32Uint, 2 * MAX_PROBES as u32, 2);
    let canvas = rhi.new_texture(desc.usage(TextureUsage::RENDER_TARGET))?;
    let target = RenderTarget::new().color(&canvas);
    let pipeline = rhi.new_graphics_pipeline(GraphicsPipelineDesc::new(shader, &target))?;
    let trial = Trial {
        rhi,
        lookups,
        pipeline,
        canvas,
    };

    // wgpu imitates these lookups, so the sampler's state and the number of levels lead to other code there.
    let chooses_level =
        |form: &Form| matches!(form.level, Level::Bias | Level::Explicit | Level::Gradients);
    let is_imitated = lookups.forms.iter().any(|form| match form.operation {
        Operation::Sample => lookups.number.is_integer() || (form.compares && chooses_level(form)),
        _ => false,
    });
    let mut samplers = vec![USUAL];
    if is_imitated {
        // In a cube it can do that only if there is one level.
        if lookups.shape.is_cube() {
            trial.run(1, &samplers).map_err(|fault| match fault {
                Fault::Error(error) => Fault::Wrong(format!("with one level: {error}")),
                wrong => wrong,
            })?;
        }
        samplers.push(LIMITED);
        if lookups.number == Number::Depth && !lookups.shape.is_cube() {
            samplers.push(BLENDING);
        }
    }
    trial.run(lookups.shape.levels(rhi), &samplers)
}

struct Trial<'a> {
    rhi: &'a Rhi,
    lookups: &'a Lookups,
    pipeline: GraphicsPipeline,
    canvas: Texture,
}

impl Trial<'_> {
    fn run(&self, levels: u32, samplers: &[Sampler]) -> Outcome {
        let Lookups { shape, number, .. } = *self.lookups;
        let is_array = self.lookups.access.element != Element::None;
        let contents = |element| Contents {
            shape,
            number,
            levels,
            element,
        };
        let mut textures = Vec::new();
        for element in 0..if is_array { ELEMENTS } else { 1 } {
            textures.push(contents(element).create(self.rhi, TextureUsage::SAMPLED)?);
        }

        let mut faults = Vec::new();
        for &sampler in samplers {
            let bindings = self.bind(&textures, sampler)?;
            for (position, &form) in self.lookups.forms.iter().enumerate() {
                // Devices differ in what the other options give with these samplers.
                let is_sample = form.operation == Operation::Sample;
                let is_exact = form.compares && form.level == Level::Explicit;
                if (sampler.least_level > 0.0 && !is_sample) || (sampler.blends && !is_exact) {
                    continue;
                }
                let model = Model {
                    contents: contents(if is_array { CHOSEN_ELEMENT } else { 0 }),
                    sampler,
                    form,
                };
                faults.extend(self.compare(&model, position, &bindings)?);
            }
        }
        if faults.is_empty() {
            return Ok(());
        }
        Err(Fault::Wrong(faults.join("; ")))
    }

    fn bind(&self, textures: &[Texture], state: Sampler) -> Result<Vec<Binding>> {
        let [u, v, w] = state.modes;
        let desc = |filter| {
            SamplerDesc::new(filter)
                .mip_filter(filter)
                .address_modes(u, v, w)
                .lod_range(state.least_level as f32, 16.0)
        };
        let filter = if state.blends {
            Filter::Linear
        } else {
            Filter::Nearest
        };
        let order = if state.passes_less {
            CompareOp::Less
        } else {
            CompareOp::GreaterOrEqual
        };
        let plain = self.rhi.new_sampler(desc(Filter::Nearest))?;
        let comparing = self.rhi.new_sampler(desc(filter).compare(order))?;
        if !self.lookups.access.is_combined {
            return Ok(vec![
                Binding::textures(1, textures),
                Binding::sampler(2, &plain),
                Binding::sampler(3, &comparing),
            ]);
        }
        let sampler = if self.lookups.compares() {
            &comparing
        } else {
            &plain
        };
        let elements = textures.iter().map(|texture| (texture, sampler));
        Ok(vec![Binding::sampled_textures(1, elements)])
    }

    /// Does the lookup at `position` among the shader's, and describes the first result that is wrong.
    fn compare(
        &self,
        model: &Model,
        position: usize,
        bindings: &[Binding],
    ) -> Result<Option<String>> {
        let probes = model.probes();
        let mut inputs = vec![position as u32, CHOSEN_ELEMENT, 0, 0];
        // Every pixel gets valid inputs.
        for probe in probes.iter().cycle().take(MAX_PROBES) {
            inputs.extend(probe.words(self.lookups.shape));
        }
        assert_eq!(
            inputs.len(),
            4 + WORDS_IN_PROBE * MAX_PROBES.max(probes.len())
        );
        let pixels = self.draw(&inputs, bindings)?;

        let number = model.form.result(self.lookups.number);
        for (index, probe) in probes.iter().enumerate() {
            let actual = pixels[2 * index].map(|bits| number.decode(bits));
            let expected = model.expected(probe);
            let mut pairs = actual.iter().zip(expected);
            if !pairs.all(|(actual, expected)| (actual - expected).abs() <= model.tolerance()) {
                let form = model.form;
                let sampler = model.sampler.name;
                let fault = format!(
                    "{form}, {sampler} sampler: probe {index} is {actual:?}, not {expected:?}"
                );
                return Ok(Some(fault));
            }
        }
        Ok(None)
    }

    fn draw(&self, inputs: &[u32], bindings: &[Binding]) -> Result<Vec<[u32; 4]>> {
        let inputs = self.rhi.new_buffer_with(BufferUsage::UNIFORM, inputs)?;
        let mut bindings = bindings.to_vec();
        bindings.push(Binding::buffer(0, &inputs));
        let bindings = self.rhi.new_shader_resource_bindings(bindings)?;
        let mut frame = self.rhi.begin_offscreen_frame()?;
        frame
            .render_pass(&RenderTarget::new().color(&self.canvas))?
            .set_pipeline(&self.pipeline)
            .set_shader_resources(&bindings)
            .draw(0..3, 0..1)?;
        let pixels = frame.read_back_texture(&self.canvas)?;
        frame.end()?;
        pixels.wait()
    }
}
