//! The library's own compute shaders.

use super::{ComputePipeline, ComputePipelineDesc, Natives};
use crate::backend::{Bound, PipelineId, SetId};
use crate::device::Device;
use crate::resource::SetLayout;
use rhi_shader::{Result, Shader};
use std::sync::Arc;

/// A compute pipeline with one set, which the statistics do not count among the user's.
pub(crate) struct Kernel {
    natives: Natives,
    layout: Arc<SetLayout>,
}

impl Kernel {
    pub fn new(device: &Arc<Device>, shader: &Shader, label: &str) -> Result<Self> {
        let desc = ComputePipelineDesc::new(shader).label(label);
        let ComputePipeline(pipeline) = ComputePipeline::create(device, &Arc::default(), desc)?;
        Ok(Self {
            natives: pipeline.natives.clone(),
            layout: pipeline.sets[0].layout.clone(),
        })
    }

    pub fn id(&self) -> PipelineId {
        self.natives[0].id
    }

    /// Makes a set, of one resource for each of the shader's binding numbers from 0 on.
    ///
    /// # Safety
    /// As for [`SetLayout::create_set`].
    pub unsafe fn create_set(&self, by_number: &[Bound]) -> Result<SetId> {
        let mut resources = Vec::new();
        for variable in &self.layout.variables {
            resources.push(by_number[variable.number as usize]);
        }
        // SAFETY: the caller makes the same promise.
        unsafe { self.layout.create_set(&resources) }
    }
}
