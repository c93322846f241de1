//! Graphics pipelines, and their description.

use super::common::{Common, DynamicOffset};
use super::constant::ConstantValue;
use super::linking::check_stages;
use super::mesh::check_mesh_stages;
use super::recipe::{Recipe, Source};
use super::stage::EntryPoint;
use super::state::check_state;
use super::{Pipeline, blending, common_setters, vertex};
use crate::backend::{ColorTarget, DepthBias, GraphicsState, view_mask};
use crate::device::{Device, Named};
use crate::resource::{BindingKey, Layouts};
use crate::types::{
    Blend, CompareOp, CullMode, FrontFace, StencilFace, TargetLayout, Topology, VertexLayout,
};
use rhi_shader::{Feature, Result, Scalar, Shader, Stage, bail, ensure};
use std::sync::Arc;

/// The stages that a graphics pipeline can have, in the order in which they run.
const STAGES: [Stage; 7] = [
    Stage::Vertex,
    Stage::TessellationControl,
    Stage::TessellationEvaluation,
    Stage::Geometry,
    Stage::Task,
    Stage::Mesh,
    Stage::Fragment,
];

/// The shaders, target layout and fixed-function state of a new graphics pipeline. By default the
/// pipeline draws triangles of both faces, with no vertex buffers, blending, depth test or stencil
/// test.
///
/// ```
/// # use rhi::{TextureDesc, TextureFormat, TextureUsage};
/// use rhi::{CullMode, GraphicsPipelineDesc, RenderTarget, Stage, Topology};
///
/// # let rhi = rhi::open()?;
/// # let desc = TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 1, 1);
/// # let picture = rhi.new_texture(desc.usage(TextureUsage::RENDER_TARGET))?;
/// let vertex = rhi::bake::glsl(
///     Stage::Vertex,
///     "const vec2 corners[] = vec2[](vec2(-1, -1), vec2(1, -1), vec2(-1, 1), vec2(1, 1));
///     void main() { gl_Position = vec4(corners[gl_VertexIndex], 0, 1); }",
/// )?;
/// let fragment = rhi::bake::glsl(
///     Stage::Fragment,
///     "layout(location = 0) out vec4 color; void main() { color = vec4(1, 0, 0, 1); }",
/// )?;
/// let target = RenderTarget::new().color(&picture);
/// let desc = GraphicsPipelineDesc::new(&vertex, &target)
///     .shader(&fragment)
///     .topology(Topology::TriangleStrip)
///     .cull_mode(CullMode::Back);
/// let pipeline = rhi.new_graphics_pipeline(desc)?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame.render_pass(&target)?.set_pipeline(&pipeline).draw(0..4, 0..1)?;
/// let pixels = frame.read_back_texture::<u8>(&picture)?;
/// frame.end()?;
/// assert_eq!(pixels.wait()?, [255, 0, 0, 255]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GraphicsPipelineDesc {
    pub(crate) shaders: Vec<Shader>,
    pub(crate) entry_points: Vec<EntryPointName>,
    pub(crate) vertex_layouts: Vec<VertexLayout>,
    pub(crate) blend: Blend,
    pub(crate) target_blends: Vec<TargetBlend>,
    /// Its vertex buffers and colour targets stay empty here, since they depend on the shaders.
    pub(crate) state: GraphicsState,
    pub(crate) common: Common,
}

/// The entry point that the caller chose for a stage.
#[derive(Clone, Debug)]
pub(crate) struct EntryPointName {
    pub stage: Stage,
    pub name: String,
}

/// The blending that the caller chose for one colour attachment.
#[derive(Clone, Debug)]
pub(crate) struct TargetBlend {
    pub attachment: u32,
    pub blend: Blend,
}

impl GraphicsPipelineDesc {
    /// Describes a pipeline with the graphics stages of `shader`, for render targets of this
    /// layout. The stages start with a vertex stage, or else with a task or mesh stage.
    pub fn new(shader: &Shader, target: impl Into<TargetLayout>) -> Self {
        let target: TargetLayout = target.into();
        let state = GraphicsState {
            vertex_buffers: Vec::new(),
            is_mesh: false,
            topology: Topology::Triangles,
            cull_mode: CullMode::None,
            front_face: FrontFace::CounterClockwise,
            wireframe: false,
            line_width: 1.0,
            depth_bias: DepthBias::default(),
            depth_clamp: false,
            depth_compare: CompareOp::Always,
            depth_write: false,
            stencil: None,
            stencil_read_mask: u8::MAX,
            stencil_write_mask: u8::MAX,
            colors: Vec::new(),
            depth_stencil: target.depth_stencil,
            samples: target.samples,
            alpha_to_coverage: false,
            sample_mask: u32::MAX,
            shading_rate: [1, 1],
            viewports: 1,
            view_mask: view_mask(target.views),
            chooses_layer: false,
            target,
        };
        Self {
            shaders: vec![shader.clone()],
            entry_points: Vec::new(),
            vertex_layouts: Vec::new(),
            blend: Blend::default(),
            target_blends: Vec::new(),
            state,
            common: Common::default(),
        }
    }

    /// Adds the stages of another shader to the pipeline.
    #[must_use]
    pub fn shader(mut self, shader: &Shader) -> Self {
        self.shaders.push(shader.clone());
        self
    }

    /// Chooses a stage's entry point by name, where the shaders have several.
    #[must_use]
    pub fn entry_point(mut self, stage: Stage, name: impl Into<String>) -> Self {
        let name = name.into();
        self.entry_points.push(EntryPointName { stage, name });
        self
    }

    /// Adds a vertex buffer with this layout. Slots count from 0 in the order added.
    #[must_use]
    pub fn vertex_buffer(mut self, layout: VertexLayout) -> Self {
        self.vertex_layouts.push(layout);
        self
    }

    /// Sets the blending of one colour attachment, in place of the pipeline's
    /// [`blend`](Self::blend).
    #[must_use]
    pub fn target_blend(mut self, attachment: u32, blend: Blend) -> Self {
        self.target_blends.push(TargetBlend { attachment, blend });
        self
    }

    /// Turns on the depth test and depth writes. A fragment is kept if its depth passes `compare`
    /// against the stored depth.
    #[must_use]
    pub fn depth_test(mut self, compare: CompareOp) -> Self {
        self.state.depth_compare = compare;
        self.state.depth_write = true;
        self
    }

    /// Turns on the depth test without depth writes. A fragment is kept if its depth passes
    /// `compare` against the stored depth.
    #[must_use]
    pub fn depth_test_read_only(mut self, compare: CompareOp) -> Self {
        self.state.depth_compare = compare;
        self.state.depth_write = false;
        self
    }

    /// Biases the depth of triangles by `constant` times the depth format's smallest step, plus
    /// `slope` times their depth slope.
    #[must_use]
    pub fn depth_bias(mut self, constant: i32, slope: f32) -> Self {
        self.state.depth_bias.constant = constant;
        self.state.depth_bias.slope = slope;
        self
    }

    /// Sets the masks of the stencil bits that are compared and that are written.
    #[must_use]
    pub fn stencil_masks(mut self, read: u8, write: u8) -> Self {
        self.state.stencil_read_mask = read;
        self.state.stencil_write_mask = write;
        self
    }

    setters! {
        /// Sets the primitive topology, which is how vertices form primitives.
        topology(topology: Topology) => state.topology = topology;
        /// Sets whether front-facing or back-facing triangles are culled.
        cull_mode(mode: CullMode) => state.cull_mode = mode;
        /// Sets the winding order of front-facing triangles.
        front_face(face: FrontFace) => state.front_face = face;
        /// Sets whether only the outlines of triangles are drawn.
        wireframe(on: bool) => state.wireframe = on;
        /// Sets the width of lines, in pixels.
        line_width(width: f32) => state.line_width = width;

        /// Sets whether depth is clamped, instead of clipped at the near and far planes.
        depth_clamp(on: bool) => state.depth_clamp = on;
        /// Keeps the depth bias at or below a positive bound, or at or above a negative one. It needs
        /// [`Feature::DepthBiasClamp`].
        depth_bias_clamp(bound: f32) => state.depth_bias.clamp = bound;
        /// Sets whether the alpha of output 0 decides what share of each pixel's samples is
        /// covered. The driver chooses which samples. The target needs several samples, and a first
        /// colour attachment with an alpha that is not an integer.
        alpha_to_coverage(on: bool) => state.alpha_to_coverage = on;
        /// Draws only to the samples whose bits are set. It needs [`Feature::SampleMask`], and several samples.
        sample_mask(mask: u32) => state.sample_mask = mask;
        /// Runs the fragment shader once for each block of pixels, whose sides are 1, 2 or 4. A device may take a
        /// smaller block. It needs [`Feature::ShadingRate`].
        #[doc(alias = "setShadingRate")]
        shading_rate(width: u32, height: u32) => state.shading_rate = [width, height];
        /// Turns on the stencil test, with settings for front faces and for back faces.
        stencil_test(front: StencilFace, back: StencilFace)
            => state.stencil = Some([front.0, back.0]);
        /// Sets the blending of every colour attachment.
        blend(blend: Blend) => blend = blend;
    }

    common_setters!();

    fn compile(&self, device: &Arc<Device>, layouts: &Arc<Layouts>) -> Result<GraphicsPipeline> {
        let entry_points = self.find_entry_points()?;
        let mut recipe = Recipe::new(device, entry_points, &self.common)?;
        recipe.graphics = Some(self.resolve_state(device, &recipe)?);
        recipe.source = device
            .is_captured
            .then(|| Box::new(Source::Graphics(Box::new(self.clone()))));
        Pipeline::new(device, layouts, recipe, &self.common).map(GraphicsPipeline)
    }

    fn find_entry_points(&self) -> Result<Vec<EntryPoint>> {
        for EntryPointName { stage, name } in &self.entry_points {
            ensure!(
                STAGES.contains(stage),
                InvalidInput,
                "it has no {stage} stage for entry point `{name}`; \
                 give that to `ComputePipelineDesc::entry_point`"
            );
        }
        let mut entry_points = Vec::new();
        for stage in STAGES {
            let last_choice = self
                .entry_points
                .iter()
                .rfind(|choice| choice.stage == stage);
            let name = last_choice.map(|choice| choice.name.as_str());
            if let Some(entry_point) = EntryPoint::find(&self.shaders, stage, name)? {
                entry_points.push(entry_point);
            }
        }
        Ok(entry_points)
    }

    /// Checks the stages and the state, and completes the state with what the stages read and
    /// write.
    fn resolve_state(&self, device: &Device, recipe: &Recipe) -> Result<GraphicsState> {
        let is_mesh = recipe.has_stage(Stage::Mesh) || recipe.has_stage(Stage::Task);
        let inputs = match recipe.reflection(Stage::Vertex) {
            _ if is_mesh => {
                check_mesh_stages(recipe, &device.capabilities.limits)?;
                self.check_suits_meshes()?;
                &[]
            }
            Some(vertex) => vertex.inputs.as_slice(),
            None => bail!(InvalidInput, "it has no vertex shader"),
        };
        let outputs = match recipe.reflection(Stage::Fragment) {
            Some(fragment) => fragment.outputs.as_slice(),
            None => &[],
        };
        let topology = self.state.topology;
        check_stages(recipe, topology, &device.capabilities.limits)?;

        let mut state = self.state.clone();
        state.vertex_buffers = vertex::resolve(device, &self.vertex_layouts, inputs)?;
        state.is_mesh = is_mesh;
        state.colors = blending::resolve(device, self.color_targets()?, outputs)?;
        let mut before_rasterization = recipe.stages.iter();
        if let Some(last) =
            before_rasterization.rfind(|stage| stage.reflection.stage.precedes_rasterization())
        {
            state.chooses_layer = last.module.writes_layer();
            if last.module.writes_viewport() {
                state.viewports = device.capabilities.limits.max_viewports;
            }
            if last.module.is_bottom_up() {
                state.front_face = state.front_face.mirrored();
            }
        }
        if state.alpha_to_coverage {
            blending::check_alpha_is_written(&state.colors, outputs)?;
        }
        check_state(device, &state)?;

        let has_patches = matches!(topology, Topology::Patches(_));
        let has_geometry = recipe.has_stage(Stage::Geometry);
        if topology == Topology::Points && !has_geometry && recipe.stages[0].module.sizes_points() {
            device.require(
                Feature::PointSize,
                "a `gl_PointSize` other than the constant 1",
            )?;
        }
        if state.target.views > 1 {
            ensure!(
                !has_patches && !has_geometry,
                Unsupported,
                "multiview takes no tessellation or geometry stages"
            );
            ensure!(
                !state.chooses_layer && state.viewports == 1,
                Unsupported,
                "with multiview a shader cannot write `gl_Layer` or `gl_ViewportIndex`"
            );
        }

        // Only Vulkan could bias points and lines.
        let has_points_or_lines = matches!(
            topology,
            Topology::Points | Topology::Lines | Topology::LineStrip
        );
        if has_points_or_lines && !has_geometry {
            state.depth_bias = DepthBias::default();
        }
        Ok(state)
    }

    fn check_suits_meshes(&self) -> Result<()> {
        ensure!(
            self.vertex_layouts.is_empty() && self.state.topology == Topology::Triangles,
            InvalidInput,
            "its mesh shader makes the vertices and says what they form, so it takes no vertex buffer or topology"
        );
        ensure!(
            self.state.target.views <= 1,
            Unsupported,
            "multiview takes no mesh stage"
        );
        Ok(())
    }

    /// Pairs each colour attachment with the blending that the caller chose for it.
    fn color_targets(&self) -> Result<Vec<ColorTarget>> {
        let mut targets = Vec::new();
        for &format in &self.state.target.colors {
            targets.push(ColorTarget {
                format,
                blend: self.blend.0,
            });
        }
        for &TargetBlend { attachment, blend } in &self.target_blends {
            let Some(target) = targets.get_mut(attachment as usize) else {
                bail!(
                    OutOfRange,
                    "it has no colour attachment {attachment} to blend"
                );
            };
            target.blend = blend.0;
        }
        Ok(targets)
    }
}

/// A compiled graphics pipeline: shaders with their fixed-function state. Clones share it.
/// [`GraphicsPipelineDesc`] has an example.
#[derive(Clone)]
#[doc(alias = "QRhiGraphicsPipeline")]
pub struct GraphicsPipeline(pub(crate) Arc<Pipeline>);
handle_traits!(GraphicsPipeline);

impl GraphicsPipeline {
    pub(crate) fn create(
        device: &Arc<Device>,
        layouts: &Arc<Layouts>,
        desc: &GraphicsPipelineDesc,
    ) -> Result<Self> {
        let compiled = desc.compile(device, layouts);
        compiled.map_err(|error| error.about(Named::new("graphics pipeline", &desc.common.label)))
    }

    /// Returns the pipeline's label, which may be empty.
    pub fn label(&self) -> &str {
        &self.0.recipe.label
    }
}
