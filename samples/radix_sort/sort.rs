//! A radix sort of `u32` keys. Its 24 dispatches each depend on the last, and none needs a barrier from us.

use rhi::{
    Binding, Buffer, BufferUsage, ComputePipeline, ComputePipelineDesc, Recorder, Result, Rhi,
    ShaderResourceBindings,
};

const KEYS_PER_TILE: u64 = 2048;
const DIGITS: u64 = 16;

pub struct Sorter {
    count: ComputePipeline,
    scan: ComputePipeline,
    scatter: ComputePipeline,
}

/// What it takes to sort one buffer, any number of times.
pub struct Job {
    /// From the keys to a second buffer, and back.
    directions: [ShaderResourceBindings; 2],
    tiles: u32,
}

impl Job {
    pub fn new(rhi: &Rhi, keys: &Buffer) -> Result<Self> {
        let tiles = (keys.size() / 4).div_ceil(KEYS_PER_TILE);
        let spare = rhi.new_buffer(BufferUsage::STORAGE, keys.size())?;
        let places = rhi.new_buffer(BufferUsage::STORAGE, 4 * DIGITS * tiles)?;
        let direction = |from: &Buffer, to: &Buffer| {
            rhi.new_shader_resource_bindings([
                Binding::buffer(0, from),
                Binding::buffer(1, to),
                Binding::buffer(2, &places),
            ])
        };
        Ok(Self {
            directions: [direction(keys, &spare)?, direction(&spare, keys)?],
            tiles: tiles as u32,
        })
    }
}

impl Sorter {
    pub fn new(rhi: &Rhi) -> Result<Self> {
        let shader = rhi::bake::wgsl(include_str!("sort.wgsl"))?;
        let pipeline =
            |name| rhi.new_compute_pipeline(ComputePipelineDesc::new(&shader).entry_point(name));
        Ok(Self {
            count: pipeline("count")?,
            scan: pipeline("scan")?,
            scatter: pipeline("scatter")?,
        })
    }

    pub fn sort(&self, recorder: &mut Recorder, job: &Job) -> Result<()> {
        let mut pass = recorder.compute_pass();
        for (shift, direction) in (0..32u32).step_by(4).zip(job.directions.iter().cycle()) {
            pass.set_shader_resources(direction)
                .set_push_constants(&shift);
            pass.set_pipeline(&self.count).dispatch(job.tiles, 1, 1)?;
            pass.set_pipeline(&self.scan).dispatch(1, 1, 1)?;
            pass.set_pipeline(&self.scatter).dispatch(job.tiles, 1, 1)?;
        }
        Ok(())
    }
}
