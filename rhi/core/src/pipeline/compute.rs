use super::recipe::{Chosen, Common, Recipe};
use super::{Pipeline, common_setters};
use crate::device::{Device, Named};
use crate::resource::{BindingKey, Layouts};
use rhi_shader::{Feature, Result, Scalar, Shader, Stage, ensure, error};
use std::sync::Arc;

/// The full description of a compute pipeline. A `&Shader` alone converts to one.
#[derive(Clone, Debug)]
pub struct ComputePipelineDesc {
    shader: Shader,
    entry_point: Option<String>,
    workgroup_size: Option<[u32; 3]>,
    common: Common,
}

impl ComputePipelineDesc {
    /// A pipeline for the shader's compute entry point.
    pub fn new(shader: &Shader) -> Self {
        Self {
            shader: shader.clone(),
            entry_point: None,
            workgroup_size: None,
            common: Common::default(),
        }
    }

    setters! {
        /// Chooses among several entry points.
        entry_point(name: impl Into<String>) => entry_point = Some(name.into());
        /// Sets the constants behind the workgroup size. An axis that has none must be given as the shader has it.
        workgroup_size(x: u32, y: u32, z: u32) => workgroup_size = Some([x, y, z]);
    }

    common_setters!();
}

impl From<&Shader> for ComputePipelineDesc {
    fn from(shader: &Shader) -> Self {
        Self::new(shader)
    }
}

/// A compiled compute shader. Clones share it.
#[derive(Clone)]
#[doc(alias = "QRhiComputePipeline")]
pub struct ComputePipeline(pub(crate) Arc<Pipeline>);
handle_traits!(ComputePipeline);

impl ComputePipeline {
    /// The workgroup size in force, along X, Y and Z.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.0.workgroup_size()
    }

    /// Its label, which may be empty.
    pub fn label(&self) -> &str {
        &self.0.recipe.label
    }
}

impl Pipeline {
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.recipe.stages[0].reflection.workgroup_size
    }
}

impl ComputePipeline {
    pub(crate) fn create(
        device: &Arc<Device>,
        layouts: &Arc<Layouts>,
        mut desc: ComputePipelineDesc,
    ) -> Result<Self> {
        let compiled = Self::compile(device, layouts, &mut desc);
        compiled.map_err(|error| error.about(Named::new("compute pipeline", &desc.common.label)))
    }

    fn compile(
        device: &Arc<Device>,
        layouts: &Arc<Layouts>,
        desc: &mut ComputePipelineDesc,
    ) -> Result<Self> {
        let limits = &device.capabilities.limits;
        device.require(Feature::Compute, "it")?;
        let chosen = Chosen::find(
            std::slice::from_ref(&desc.shader),
            Stage::Compute,
            desc.entry_point.as_deref(),
        )?;
        let chosen =
            chosen.ok_or_else(|| error!(InvalidInput, "its shader has no compute entry point"))?;
        for (id, size) in chosen
            .entry()
            .reflection
            .workgroup_size_constants
            .into_iter()
            .zip(desc.workgroup_size.into_iter().flatten())
        {
            desc.common
                .constants
                .extend(id.map(|id| (id.into(), size.into())));
        }
        let recipe = Recipe::new(device, vec![chosen], &desc.common)?;

        let reflection = &recipe.stages[0].reflection;
        let (size, most) = (reflection.workgroup_size, limits.max_workgroup_size);
        let wanted = desc.workgroup_size.unwrap_or(size);
        ensure!(
            size == wanted,
            InvalidInput,
            "its shader's workgroup size is {size:?}; declare `local_size_x_id` and the like to make it {wanted:?}"
        );
        ensure!(
            !size.contains(&0),
            InvalidInput,
            "its workgroup size is {size:?}, and no axis can be 0"
        );
        ensure!(
            size.iter().zip(most).all(|(&size, most)| size <= most),
            LimitExceeded,
            "its workgroup size is {size:?}, past this device's `max_workgroup_size` of {most:?}; use smaller groups, and more"
        );
        let invocations = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        within_limit!(
            invocations,
            limits.max_workgroup_invocations,
            "the number of invocations in its workgroup of {size:?}"
        );
        within_limit!(
            reflection.shared_memory_size,
            limits.max_shared_memory_size,
            "its shared memory"
        );
        Pipeline::new(device, layouts, recipe).map(ComputePipeline)
    }
}
