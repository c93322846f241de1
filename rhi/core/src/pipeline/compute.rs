//! Compute pipelines, and their description.

use super::common::{Common, DynamicOffset};
use super::constant::ConstantValue;
use super::recipe::{Recipe, Source};
use super::stage::EntryPoint;
use super::{Pipeline, common_setters};
use crate::device::{Device, Named};
use crate::resource::{BindingKey, Layouts};
use crate::types::Limits;
use rhi_shader::{Feature, Reflection, Result, Scalar, Shader, Stage, bail, ensure};
use std::sync::Arc;

/// The shader, workgroup size and specialization constants of a new compute pipeline. A `&Shader`
/// alone converts to one.
///
/// ```
/// # use rhi::{Binding, BufferUsage};
/// use rhi::{ComputePipelineDesc, Stage};
///
/// # let rhi = rhi::open()?;
/// let glsl = "layout(local_size_x_id = 0) in;
///     layout(constant_id = 1) const uint STEP = 1;
///     buffer Numbers { uint x[]; };
///     void main() { x[gl_GlobalInvocationID.x] = gl_GlobalInvocationID.x * STEP; }";
/// let shader = rhi::bake::glsl(Stage::Compute, glsl)?;
/// let desc = ComputePipelineDesc::new(&shader).workgroup_size(4, 1, 1).constant("STEP", 10);
/// let pipeline = rhi.new_compute_pipeline(desc)?;
/// # let numbers = rhi.new_buffer(BufferUsage::STORAGE, 16)?;
/// # let bindings = rhi.new_shader_resource_bindings([Binding::buffer("Numbers", &numbers)])?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame.compute_pass().set_pipeline(&pipeline).set_shader_resources(&bindings).dispatch(1, 1, 1)?;
/// let result = frame.read_back_buffer::<u32>(&numbers, ..)?;
/// frame.end()?;
/// assert_eq!(result.wait()?, [0, 10, 20, 30]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ComputePipelineDesc {
    pub(crate) shader: Shader,
    pub(crate) entry_point: Option<String>,
    pub(crate) workgroup_size: Option<[u32; 3]>,
    pub(crate) subgroup_size: Option<u32>,
    pub(crate) common: Common,
}

impl ComputePipelineDesc {
    /// Describes a pipeline for the shader's compute entry point.
    pub fn new(shader: &Shader) -> Self {
        Self {
            shader: shader.clone(),
            entry_point: None,
            workgroup_size: None,
            subgroup_size: None,
            common: Common::default(),
        }
    }

    setters! {
        /// Chooses the compute entry point by name, where the shader has several.
        entry_point(name: impl Into<String>) => entry_point = Some(name.into());
        /// Sets the workgroup size, through the specialization constants that the shader declares
        /// for it. An axis that has no such constant must be given as the shader has it.
        workgroup_size(x: u32, y: u32, z: u32) => workgroup_size = Some([x, y, z]);
        /// Sets the exact number of invocations in every subgroup, which is a power of two from
        /// `min_subgroup_size` to `max_subgroup_size`. This needs [`Feature::SubgroupSizeControl`].
        subgroup_size(size: u32) => subgroup_size = Some(size);
    }

    common_setters!();

    fn compile(&mut self, device: &Arc<Device>, layouts: &Arc<Layouts>) -> Result<ComputePipeline> {
        device.require(Feature::Compute, "it")?;
        let shaders = std::slice::from_ref(&self.shader);
        let name = self.entry_point.as_deref();
        let Some(entry_point) = EntryPoint::find(shaders, Stage::Compute, name)? else {
            bail!(InvalidInput, "its shader has no compute entry point");
        };
        self.set_workgroup_constants(&entry_point.entry().reflection);
        let mut recipe = Recipe::new(device, vec![entry_point], &self.common)?;

        let reflection = &recipe.stages[0].reflection;
        if let Some(wanted) = self.workgroup_size {
            let size = reflection.workgroup_size;
            ensure!(
                size == wanted,
                InvalidInput,
                "its shader's workgroup size is {size:?}; \
                 declare `local_size_x_id` and the like to make it {wanted:?}"
            );
        }
        check_workgroup(reflection, &device.capabilities.limits)?;
        self.check_subgroups(device, reflection)?;
        recipe.subgroup_size = self.subgroup_size;
        recipe.source = device
            .is_captured
            .then(|| Box::new(Source::Compute(self.clone())));
        Pipeline::new(device, layouts, recipe, &self.common).map(ComputePipeline)
    }

    fn check_subgroups(&self, device: &Device, reflection: &Reflection) -> Result<()> {
        let limits = &device.capabilities.limits;
        let [width, height, depth] = reflection.workgroup_size;
        if let Some(size) = self.subgroup_size {
            device.require(
                Feature::SubgroupSizeControl,
                "choosing the size of its subgroups",
            )?;
            let sizes = limits.min_subgroup_size..=limits.max_subgroup_size;
            ensure!(
                size.is_power_of_two() && sizes.contains(&size),
                LimitExceeded,
                "this device's subgroups have a power of two in {sizes:?} invocations, not {size}"
            );
            let subgroups = (width * height * depth).div_ceil(size);
            within_limit!(
                subgroups,
                limits.max_workgroup_subgroups,
                "its number of subgroups"
            );
        }
        let size = self.subgroup_size.unwrap_or(limits.max_subgroup_size);
        ensure!(
            !reflection
                .required_features
                .contains(Feature::CooperativeMatrices)
                || width.is_multiple_of(size),
            InvalidInput,
            "cooperative matrices need whole subgroups, so its workgroup's width of {width} has to be a multiple of {size}"
        );
        Ok(())
    }

    /// Gives the wanted size to each axis of the workgroup that has a constant behind it.
    fn set_workgroup_constants(&mut self, reflection: &Reflection) {
        let Some(wanted) = self.workgroup_size else {
            return;
        };
        for (axis, size) in wanted.into_iter().enumerate() {
            if let Some(id) = reflection.workgroup_size_constants[axis] {
                self.common.constants.push(ConstantValue {
                    key: id.into(),
                    value: size.into(),
                });
            }
        }
    }
}

impl From<&Shader> for ComputePipelineDesc {
    fn from(shader: &Shader) -> Self {
        Self::new(shader)
    }
}

/// A compiled compute pipeline. Clones share it. [`ComputePipelineDesc`] has an example.
#[derive(Clone)]
#[doc(alias = "QRhiComputePipeline")]
pub struct ComputePipeline(pub(crate) Arc<Pipeline>);
handle_traits!(ComputePipeline);

impl ComputePipeline {
    pub(crate) fn create(
        device: &Arc<Device>,
        layouts: &Arc<Layouts>,
        mut desc: ComputePipelineDesc,
    ) -> Result<Self> {
        let compiled = desc.compile(device, layouts);
        compiled.map_err(|error| error.about(Named::new("compute pipeline", &desc.common.label)))
    }

    /// Returns the pipeline's workgroup size along X, Y and Z, after specialization.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.0.workgroup_size()
    }

    /// Returns the pipeline's label, which may be empty.
    pub fn label(&self) -> &str {
        &self.0.recipe.label
    }
}

impl Pipeline {
    /// The workgroup size of a compute pipeline.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.recipe.stages[0].reflection.workgroup_size
    }
}

fn check_workgroup(reflection: &Reflection, limits: &Limits) -> Result<()> {
    let size = reflection.workgroup_size;
    ensure!(
        !size.contains(&0),
        InvalidInput,
        "its workgroup size is {size:?}, and no axis can be 0"
    );

    let max_size = limits.max_workgroup_size;
    let mut invocations: u64 = 1;
    for (length, max_length) in size.into_iter().zip(max_size) {
        ensure!(
            length <= max_length,
            LimitExceeded,
            "its workgroup size is {size:?}, past this device's `max_workgroup_size` of \
             {max_size:?}; use smaller groups, and more"
        );
        invocations = invocations.saturating_mul(length.into());
    }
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
    Ok(())
}
