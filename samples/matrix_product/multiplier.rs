//! Chooses a kernel for the device.

use rhi::reflect::ScalarType::Float;
use rhi::{
    ComputePipeline, ComputePipelineDesc, Recorder, Result, Rhi, ShaderResourceBindings, Stage,
    bake,
};

/// As in `tensor_cores.comp`.
const TILES: u32 = 4;

/// Multiplies square matrices of `f16` into one of `f32`.
pub struct Multiplier {
    pipeline: ComputePipeline,
    /// The columns and the rows that one workgroup works out.
    block: [u32; 2],
    pub method: String,
}

impl Multiplier {
    pub fn new(rhi: &Rhi) -> Result<Self> {
        let types = [Float(16), Float(16), Float(32), Float(32)];
        let offered = rhi.cooperative_matrices().iter();
        let fitting = offered.filter(|shape| [shape.a, shape.b, shape.c, shape.result] == types);
        let Some(shape) = fitting.max_by_key(|shape| shape.m * shape.n * shape.k) else {
            let shader = bake::glsl(Stage::Compute, include_str!("plain.comp"))?;
            return Ok(Self {
                pipeline: rhi.new_compute_pipeline(&shader)?,
                block: [16, 8],
                method: "plain arithmetic".into(),
            });
        };
        let shader = bake::glsl(Stage::Compute, include_str!("tensor_cores.comp"))?;
        let width = rhi.limits().max_subgroup_size;
        let desc = ComputePipelineDesc::new(&shader)
            .subgroup_size(width)
            .workgroup_size(width, 1, 1)
            .constant("M", shape.m)
            .constant("N", shape.n)
            .constant("K", shape.k);
        Ok(Self {
            pipeline: rhi.new_compute_pipeline(desc)?,
            block: [TILES * shape.n, TILES * shape.m],
            method: format!("cooperative matrices, {shape}"),
        })
    }

    /// `matrices` binds both factors and then the product. `side` is a multiple of 256.
    pub fn multiply(
        &self,
        recorder: &mut Recorder,
        matrices: &ShaderResourceBindings,
        side: u32,
    ) -> Result<()> {
        recorder
            .compute_pass()
            .set_pipeline(&self.pipeline)
            .set_shader_resources(matrices)
            .set_push_constants(&side)
            .dispatch(side / self.block[0], side / self.block[1], 1)
    }
}
