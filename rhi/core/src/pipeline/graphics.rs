use super::recipe::{Chosen, Common, Recipe};
use super::vertex::{self, converts, locations};
use super::{Pipeline, common_setters};
use crate::backend::{ColorTarget, DepthBias, GraphicsState};
use crate::device::{Device, Named};
use crate::resource::{BindingKey, Layouts};
use crate::types::{
    Blend, BlendFactor, ColorMask, CompareOp, CullMode, FormatUses, FrontFace, StencilFace,
    TargetLayout, TextureFormat, Topology, VertexLayout,
};
use rhi_shader::{Feature, Reflection, Result, Scalar, Shader, Stage, ensure, error};
use std::sync::Arc;

/// The description of a graphics pipeline. Unless told otherwise it draws triangles of both faces, with no vertex
/// buffers, blending, depth test or stencil test.
#[derive(Clone, Debug)]
pub struct GraphicsPipelineDesc {
    shaders: Vec<Shader>,
    entry_points: Vec<(Stage, String)>,
    vertex_layouts: Vec<VertexLayout>,
    blend: Blend,
    target_blends: Vec<(u32, Blend)>,
    state: GraphicsState,
    common: Common,
}

impl GraphicsPipelineDesc {
    /// A pipeline with the graphics stages of `shader`, for targets of this layout.
    pub fn new(shader: &Shader, target: impl Into<TargetLayout>) -> Self {
        let target: TargetLayout = target.into();
        let state = GraphicsState {
            vertex_buffers: Vec::new(),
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
            views: target.views,
            target,
        };
        let (entry_points, vertex_layouts, blend, target_blends, common) = Default::default();
        Self {
            shaders: vec![shader.clone()],
            entry_points,
            vertex_layouts,
            blend,
            target_blends,
            state,
            common,
        }
    }

    /// Adds the stages of another shader.
    #[must_use]
    pub fn shader(mut self, shader: &Shader) -> Self {
        self.shaders.push(shader.clone());
        self
    }

    /// Chooses among several entry points of a stage.
    #[must_use]
    pub fn entry_point(mut self, stage: Stage, name: impl Into<String>) -> Self {
        self.entry_points.push((stage, name.into()));
        self
    }

    /// Adds a vertex buffer. Slots count from 0 in the order added.
    #[must_use]
    pub fn vertex_buffer(mut self, layout: VertexLayout) -> Self {
        self.vertex_layouts.push(layout);
        self
    }

    /// Blends one colour attachment in its own way.
    #[must_use]
    pub fn target_blend(mut self, attachment: u32, blend: Blend) -> Self {
        self.target_blends.push((attachment, blend));
        self
    }

    /// Keeps fragments whose depth compares so with the stored one, and stores theirs.
    #[must_use]
    pub fn depth_test(mut self, compare: CompareOp) -> Self {
        (self.state.depth_compare, self.state.depth_write) = (compare, true);
        self
    }

    /// Keeps fragments whose depth compares so with the stored one, and leaves that as it is.
    #[must_use]
    pub fn depth_test_read_only(mut self, compare: CompareOp) -> Self {
        (self.state.depth_compare, self.state.depth_write) = (compare, false);
        self
    }

    /// Limits the stencil bits that are compared, and those that are written.
    #[must_use]
    pub fn stencil_masks(mut self, read: u8, write: u8) -> Self {
        self.state.stencil_read_mask = read;
        self.state.stencil_write_mask = write;
        self
    }

    setters! {
        /// Sets how vertices form primitives.
        topology(topology: Topology) => state.topology = topology;
        /// Leaves out triangles by the way that they face.
        cull_mode(mode: CullMode) => state.cull_mode = mode;
        /// Sets which triangles face the viewer.
        front_face(face: FrontFace) => state.front_face = face;
        /// Draws only the outlines of triangles.
        wireframe(on: bool) => state.wireframe = on;
        /// Sets the width of lines, in pixels.
        line_width(width: f32) => state.line_width = width;
        /// Adds to the depth of triangles: `constant` of the format's least steps, and `slope` times their slope.
        depth_bias(constant: i32, slope: f32) => state.depth_bias = DepthBias { constant, slope };
        /// Clamps depth instead of clipping at the near and far planes.
        depth_clamp(on: bool) => state.depth_clamp = on;
        /// Turns on the stencil test.
        stencil_test(front: StencilFace, back: StencilFace) => state.stencil = Some([front.0, back.0]);
        /// Blends every colour attachment.
        blend(blend: Blend) => blend = blend;
    }

    common_setters!();

    fn compile(&self, device: &Arc<Device>, layouts: &Arc<Layouts>) -> Result<GraphicsPipeline> {
        use Stage::*;
        let mut chosen = Vec::new();
        for stage in [
            Vertex,
            TessellationControl,
            TessellationEvaluation,
            Geometry,
            Fragment,
        ] {
            let name = self
                .entry_points
                .iter()
                .rfind(|(other, _)| *other == stage)
                .map(|(_, name)| name.as_str());
            chosen.extend(Chosen::find(&self.shaders, stage, name)?);
        }
        let mut recipe = Recipe::new(device, chosen, &self.common)?;
        let stages: Vec<&Reflection> = recipe
            .stages
            .iter()
            .map(|stage| &stage.reflection)
            .collect();
        let find = |stage| {
            stages
                .iter()
                .copied()
                .find(|reflection| reflection.stage == stage)
        };
        let vertex = find(Vertex).ok_or_else(|| error!(InvalidInput, "it has no vertex shader"))?;
        let has_patches = matches!(self.state.topology, Topology::Patches(_));
        ensure!(
            [TessellationControl, TessellationEvaluation]
                .into_iter()
                .all(|stage| find(stage).is_some() == has_patches),
            InvalidInput,
            "`Topology::Patches` and the two tessellation stages only work all together"
        );
        check_primitives(&recipe, self.state.topology)?;
        stages
            .windows(2)
            .try_for_each(|pair| check_varyings(device, pair[0], pair[1]))?;

        let mut state = self.state.clone();
        state.vertex_buffers = vertex::resolve(device, &self.vertex_layouts, &vertex.inputs)?;
        state.colors = self.colors(device, find(Fragment))?;
        check_state(&state, device)?;
        if state.views > 1 {
            ensure!(
                !has_patches && find(Geometry).is_none(),
                Unsupported,
                "multiview takes no tessellation or geometry stages"
            );
        }
        // Only Vulkan could bias points and lines.
        if matches!(
            state.topology,
            Topology::Points | Topology::Lines | Topology::LineStrip
        ) && find(Geometry).is_none()
        {
            state.depth_bias = DepthBias::default();
        }
        recipe.graphics = Some(state);
        Pipeline::new(device, layouts, recipe).map(GraphicsPipeline)
    }

    /// The blending of each attachment. What the shader does not write is masked, since APIs differ about it.
    fn colors(&self, device: &Device, fragment: Option<&Reflection>) -> Result<Vec<ColorTarget>> {
        let formats = &self.state.target.colors;
        let mut blends = vec![self.blend; formats.len()];
        for &(index, blend) in &self.target_blends {
            *blends.get_mut(index as usize).ok_or_else(|| {
                error!(OutOfRange, "it has no colour attachment {index} to blend")
            })? = blend;
        }
        let outputs = fragment.map_or(&[][..], |fragment| &fragment.outputs);
        let mut colors = Vec::new();
        for (index, (&format, mut blend)) in
            (0..).zip(formats.iter().zip(blends.iter().map(|blend| blend.0)))
        {
            let mut written = 0;
            for output in outputs.iter().filter(|output| output.index == 0) {
                for (_, ty) in locations(output)
                    .into_iter()
                    .filter(|(location, _)| *location == index)
                {
                    ensure!(
                        converts(format.info().channel, ty.scalar),
                        Binding,
                        "output `{}` is a {ty}, and attachment {index} is {format:?}",
                        output.name
                    );
                    written |= ((1u32 << ty.rows.min(4)) - 1) << output.component.min(4);
                }
            }
            // Channels that the format lacks are left unmasked, which some drivers do faster.
            let stored = format.info().bits.iter().filter(|&&bits| bits > 0).count();
            let kept = if written == 0 {
                0
            } else {
                written | 0xF << stored
            };
            blend.mask &= ColorMask(kept);
            if blend.blends() {
                let can_blend = device.format_support(format)?.allows(FormatUses::BLEND);
                ensure!(
                    can_blend,
                    Unsupported,
                    "attachment {index} is {format:?}, which this device cannot blend"
                );
            }
            use BlendFactor::*;
            ensure!(
                ![blend.color.destination, blend.alpha.destination].contains(&SrcAlphaSaturate),
                InvalidInput,
                "`SrcAlphaSaturate` is only a source factor"
            );
            if blend.factors().iter().any(|f| {
                matches!(
                    f,
                    Src1Color | OneMinusSrc1Color | Src1Alpha | OneMinusSrc1Alpha
                )
            }) {
                device.require(Feature::DualSourceBlend, "it")?;
                let has_second =
                    formats.len() == 1 && outputs.iter().any(|output| output.index == 1);
                ensure!(
                    has_second,
                    Binding,
                    "dual-source blending needs one attachment, and an output with `index = 1`"
                );
            }
            colors.push(ColorTarget { format, blend });
        }
        if colors.iter().any(|color| color.blend != colors[0].blend) {
            device.require(
                Feature::IndependentBlend,
                "blending or writing its attachments differently",
            )?;
        }
        Ok(colors)
    }
}

/// A geometry stage has to take the primitives that reach it.
fn check_primitives(recipe: &Recipe, topology: Topology) -> Result<()> {
    let Some(geometry) = recipe
        .stages
        .iter()
        .position(|stage| stage.reflection.stage == Stage::Geometry)
    else {
        return Ok(());
    };
    let given = match topology {
        Topology::Points => Some(1),
        Topology::Lines | Topology::LineStrip => Some(2),
        Topology::Patches(_) => recipe.stages[..geometry]
            .iter()
            .filter_map(|stage| stage.module.corners())
            .min(),
        _ => Some(3),
    };
    let [given, taken] =
        [given, recipe.stages[geometry].module.corners()].map(Option::unwrap_or_default);
    ensure!(
        given == taken,
        InvalidInput,
        "its geometry stage takes {taken} vertices at a time, and is given {given}"
    );
    Ok(())
}

fn check_varyings(device: &Device, from: &Reflection, to: &Reflection) -> Result<()> {
    let limits = &device.capabilities.limits;
    for output in &from.outputs {
        let end = locations(output)
            .last()
            .map_or(0, |(location, _)| u64::from(*location) + 1);
        within_limit!(
            end,
            limits.max_varyings,
            "the number of locations up to output `{}`",
            output.name
        );
    }
    for input in &to.inputs {
        let name = format!(
            "input `{}` of the {} stage, at location {}",
            input.name, to.stage, input.location
        );
        let output = from.outputs.iter().find(|output| {
            (output.location, output.component) == (input.location, input.component)
        });
        let output = output
            .ok_or_else(|| error!(Binding, "the {} stage has no output for {name}", from.stage))?;
        ensure!(
            locations(output) == locations(input),
            Binding,
            "{name}, is a {}, and is given a {}",
            input.ty,
            output.ty
        );
    }
    Ok(())
}

/// Compiled shaders with their fixed-function state. Clones share them.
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

    /// Its label, which may be empty.
    pub fn label(&self) -> &str {
        &self.0.recipe.label
    }
}

fn check_state(state: &GraphicsState, device: &Device) -> Result<()> {
    let (
        limits,
        TargetLayout {
            colors,
            depth_stencil,
            samples,
            views,
        },
    ) = (&device.capabilities.limits, &state.target);
    within_limit!(
        colors.len(),
        limits.max_color_attachments,
        "its number of colour attachments"
    );
    ensure!(
        !colors.is_empty() || depth_stencil.is_some(),
        InvalidInput,
        "its target layout has no attachment"
    );
    for (format, is_depth) in colors
        .iter()
        .map(|&color| (color, false))
        .chain(depth_stencil.map(|depth| (depth, true)))
    {
        ensure!(
            format.has_depth() == is_depth,
            InvalidInput,
            "{format:?} is the wrong kind of format for its attachment"
        );
        device
            .format_support(format)?
            .check_samples(format, *samples)?;
    }
    ensure!(
        !state.tests_depth() || depth_stencil.is_some(),
        InvalidInput,
        "it tests depth, and its target layout has none"
    );
    ensure!(
        state.stencil.is_none() || depth_stencil.is_some_and(TextureFormat::has_stencil),
        InvalidInput,
        "it tests the stencil, and its target layout has none"
    );
    ensure!(
        state.line_width > 0.0 && state.line_width.is_finite(),
        InvalidInput,
        "its line width is {}",
        state.line_width
    );
    ensure!(
        state.depth_bias.slope.is_finite(),
        InvalidInput,
        "its depth bias has a slope of {}",
        state.depth_bias.slope
    );
    let needs = [
        (
            state.topology == Topology::TriangleFan,
            Feature::TriangleFans,
        ),
        (state.wireframe, Feature::Wireframe),
        (state.line_width != 1.0, Feature::WideLines),
        (state.depth_clamp, Feature::DepthClamp),
        (*views > 1, Feature::Multiview),
    ];
    needs
        .into_iter()
        .filter(|need| need.0)
        .try_for_each(|(_, feature)| device.require(feature, "it"))?;
    ensure!(
        *views > 0 && state.topology != Topology::Patches(0),
        InvalidInput,
        "its views and its patch size cannot be 0"
    );
    within_limit!(*views, limits.max_multiview_count, "its number of views");
    if let Topology::Patches(size) = state.topology {
        within_limit!(size, limits.max_patch_size, "its patch size");
    }
    Ok(())
}
