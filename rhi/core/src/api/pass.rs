//! The guards through which passes are recorded.

use super::draw_list::DrawList;
use super::recorder::Recorder;
use super::ticket::Query;
use crate::backend::DrawKind;
use crate::capture::format::{self, Call, Command, Setting};
use crate::capture::{Name, Object, Tape};
use crate::pipeline::{ComputePipeline, GraphicsPipeline, Pipeline, RayTracingPipeline};
use crate::record::{IndirectDraws, OcclusionQuery};
use crate::resource::{BufferSlice, ShaderResourceBindings};
use crate::types::{IndexFormat, Rect, UniformValue, Viewport};
use bytemuck::Pod;
use rhi_shader::{Feature, Result};
use std::ops::Range;
use std::sync::Arc;

impl Recorder {
    #[inline(always)]
    fn note_setting(&mut self, describe: impl FnOnce(&mut Tape) -> Setting) {
        self.note(|tape| Call::Set(describe(tape)));
    }

    /// Notes a draw or a dispatch with this outcome, and passes that on.
    #[inline(always)]
    fn note_command(
        &mut self,
        outcome: Result<()>,
        describe: impl FnOnce(&mut Tape) -> Command,
    ) -> Result<()> {
        let has_failed = outcome.is_err();
        self.note(move |tape| {
            if has_failed {
                Call::Set(Setting::Failure)
            } else {
                Call::Run(describe(tape))
            }
        });
        outcome
    }

    #[inline(always)]
    fn set_pipeline(&mut self, pipeline: &Arc<Pipeline>) {
        self.recording().set_pipeline(pipeline);
        // One that has no description is another device's, and every draw with it fails.
        self.note_setting(move |tape| match pipeline.recipe.source {
            Some(_) => Setting::Pipeline(tape.mention(Object::Pipeline(pipeline.clone()))),
            None => Setting::Failure,
        });
    }
}

fn describe_indirect(draws: IndirectDraws<'_>, tape: &mut Tape) -> format::Indirect {
    format::Indirect {
        arguments: tape.slice(draws.arguments),
        count: draws.count,
        stride: draws.stride,
        counter: draws.counter.map(|counter| tape.slice(counter)),
    }
}

/// The setters that every kind of pass has.
macro_rules! binding_setters {
    () => {
        /// Binds a set of shader resources as set 0.
        #[inline]
        pub fn set_shader_resources(&mut self, bindings: &ShaderResourceBindings) -> &mut Self {
            self.set_shader_resources_at(0, bindings, &[])
        }

        /// Binds a set of shader resources at any set number, with an offset in bytes for each of the pipeline's
        /// dynamic bindings in it. Sets stay bound when the pipeline changes.
        #[inline]
        pub fn set_shader_resources_at(
            &mut self,
            set: u32,
            bindings: &ShaderResourceBindings,
            dynamic_offsets: &[u32],
        ) -> &mut Self {
            let recording = self.0.recording();
            recording.set_shader_resources(set, bindings, dynamic_offsets);
            self.0.note_setting(move |tape| Setting::Bindings {
                set,
                bindings: tape.mention(Object::Bindings(bindings.clone())),
                offsets: dynamic_offsets.to_vec(),
            });
            self
        }

        /// Sets the push constants, from their first byte.
        #[inline]
        pub fn set_push_constants<T: Pod>(&mut self, value: &T) -> &mut Self {
            self.set_push_constant_bytes(bytemuck::bytes_of(value))
        }

        /// Sets the push constants from bytes whose number is only known at run time.
        #[inline]
        pub fn set_push_constant_bytes(&mut self, bytes: &[u8]) -> &mut Self {
            self.0.recording().set_push_constants(bytes);
            self.0
                .note_setting(move |_| Setting::PushConstants(bytes.to_vec().into()));
            self
        }

        /// Sets an OpenGL-style loose uniform, or part of one such as `lights[2].color`, for the rest of the pass.
        /// The next pipeline to run has to have it. Uniforms that are never set hold their initialiser, or zeros.
        pub fn set_uniform(&mut self, name: &str, value: impl UniformValue) -> &mut Self {
            self.0.recording().set_uniform(name, &value);
            self.0.note_setting(|_| {
                let mut numbers = Vec::new();
                value.for_each_scalar(&mut |scalar| numbers.push(scalar.into()));
                Setting::Uniform {
                    name: name.into(),
                    numbers,
                }
            });
            self
        }

        /// Sets the contents of a uniform block that the pipeline's description named in `transient_uniforms`, laid out
        /// as the shader has it.
        #[inline]
        pub fn set_uniform_block<T: Pod>(&mut self, name: &str, value: &T) -> &mut Self {
            self.set_uniform_block_bytes(name, bytemuck::bytes_of(value))
        }

        /// Sets the contents of a [transient uniform block](Self::set_uniform_block) from bytes whose number is only
        /// known at run time.
        #[inline]
        pub fn set_uniform_block_bytes(&mut self, name: &str, bytes: &[u8]) -> &mut Self {
            self.0.recording().set_uniform_block(name, bytes);
            self.0.note_setting(move |_| Setting::UniformBlock {
                name: name.into(),
                bytes: bytes.to_vec().into(),
            });
            self
        }

        /// Declares which buffer slices shaders reach by their [addresses](crate::Buffer::address), until the next such
        /// call or the end of the pass. rhi orders them and keeps them alive as if they were bound. What is written may
        /// be read too.
        ///
        /// # Safety
        /// By their addresses, those shaders read only these slices, and write only those in `written`. Each such access
        /// is aligned as its shader declares.
        pub unsafe fn declare_buffers(
            &mut self,
            read: &[BufferSlice<'_>],
            written: &[BufferSlice<'_>],
        ) -> &mut Self {
            self.0.recording().declare_buffers(read, written);
            self
        }
    };
}

/// A compute pass, which records dispatches and ends when dropped. Each dispatch sees the results of all before it.
///
/// Setters never fail; the next dispatch reports their mistakes.
///
/// # Examples
/// ```
/// # use rhi::*;
/// # let rhi = rhi::open()?;
/// let glsl = "layout(push_constant) uniform Step { uint digit; };
///     buffer Number { uint number; };
///     void main() { number = 10 * number + digit; }";
/// let append_digit = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, glsl)?)?;
/// let buffer = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
/// let bindings = rhi.new_shader_resource_bindings([Binding::buffer("Number", &buffer)])?;
///
/// let mut frame = rhi.begin_frame()?;
/// let mut pass = frame.compute_pass();
/// pass.set_pipeline(&append_digit).set_shader_resources(&bindings);
/// for digit in [1u32, 2, 3] {
///     pass.set_push_constants(&digit).dispatch(1, 1, 1)?;
/// }
/// drop(pass);
/// let number = frame.read_back_buffer::<u32>(&buffer, ..)?;
/// frame.end()?;
/// assert_eq!(number.wait()?, [123]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Debug)]
pub struct ComputePass<'a>(pub(super) &'a mut Recorder);

impl ComputePass<'_> {
    /// Sets the compute pipeline for the dispatches that follow.
    #[inline]
    #[doc(alias = "setComputePipeline")]
    pub fn set_pipeline(&mut self, pipeline: &ComputePipeline) -> &mut Self {
        self.0.set_pipeline(&pipeline.0);
        self
    }

    binding_setters!();

    /// Dispatches the compute pipeline with this many workgroups along each axis.
    ///
    /// # Errors
    /// - `InvalidInput` if no pipeline is set, or a bound resource lacks the usage that the shader needs.
    /// - `Binding` if a set, a resource, a uniform or the push constants are missing or do not fit the shader.
    /// - `UsageConflict` if the dispatch writes what it also samples, or reads as uniforms or indirect arguments.
    /// - `LimitExceeded` if a count is past [`max_workgroup_count`](crate::Limits::max_workgroup_count).
    /// - The error of a setter that was given a bad argument since the last dispatch.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let glsl = "uniform uint scale;
    ///     buffer Output { uint numbers[]; };
    ///     void main() { numbers[gl_WorkGroupID.x] = scale * gl_WorkGroupID.x; }";
    /// let pipeline = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, glsl)?)?;
    /// let output = rhi.new_buffer(BufferUsage::STORAGE, 16)?;
    /// let bindings = rhi.new_shader_resource_bindings([Binding::buffer("Output", &output)])?;
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// let mut pass = frame.compute_pass();
    /// pass.set_pipeline(&pipeline).set_uniform("scale", 10u32);
    /// // A dispatch that fails records nothing, and the pass stays usable.
    /// assert_eq!(pass.dispatch(4, 1, 1).unwrap_err().kind(), ErrorKind::Binding);
    /// pass.set_shader_resources(&bindings).dispatch(4, 1, 1)?;
    /// drop(pass);
    /// let numbers = frame.read_back_buffer::<u32>(&output, ..)?;
    /// frame.end()?;
    /// assert_eq!(numbers.wait()?, [0, 10, 20, 30]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    #[inline]
    pub fn dispatch(&mut self, x: u32, y: u32, z: u32) -> Result<()> {
        let outcome = self.0.recording().dispatch(x, y, z);
        self.0
            .note_command(outcome, move |_| Command::Dispatch([x, y, z]))
    }

    /// Dispatches enough workgroups for this many invocations along each axis. The last group may reach past that
    /// number, so the shader has to check its index.
    ///
    /// # Errors
    /// The errors are those of [`dispatch`](Self::dispatch).
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let glsl = "layout(local_size_x = 64) in;
    ///     buffer Numbers { uint numbers[]; };
    ///     void main() {
    ///         uint i = gl_GlobalInvocationID.x;
    ///         if (i < numbers.length()) numbers[i] = i;
    ///     }";
    /// let pipeline = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, glsl)?)?;
    /// let buffer = rhi.new_buffer(BufferUsage::STORAGE, 100 * 4)?;
    /// let bindings = rhi.new_shader_resource_bindings([Binding::buffer("Numbers", &buffer)])?;
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// frame.compute_pass().set_pipeline(&pipeline).set_shader_resources(&bindings).dispatch_threads(100, 1, 1)?;
    /// let numbers = frame.read_back_buffer::<u32>(&buffer, ..)?;
    /// frame.end()?;
    /// assert_eq!(numbers.wait()?, Vec::from_iter(0..100));
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn dispatch_threads(&mut self, x: u32, y: u32, z: u32) -> Result<()> {
        let size = self.0.recording().workgroup_size();
        if size.is_err() {
            self.0.note_setting(|_| Setting::Failure);
        }
        let [width, height, depth] = size?;
        self.dispatch(x.div_ceil(width), y.div_ceil(height), z.div_ceil(depth))
    }

    /// Dispatches with workgroup counts that the GPU reads from a buffer: three `u32` at the start of `arguments`. They
    /// cannot be checked, and have to be within [`max_workgroup_count`](crate::Limits::max_workgroup_count).
    ///
    /// # Errors
    /// - `InvalidInput` if the buffer lacks the usage `INDIRECT`, or the slice does not start at a multiple of 4.
    /// - `OutOfRange` if the slice is shorter than 12 bytes, or reaches past its buffer.
    /// - Any error that [`dispatch`](Self::dispatch) gives for the pipeline and its bindings.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// # let glsl = "buffer Counter { uint count; }; void main() { atomicAdd(count, 1); }";
    /// # let add_one = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, glsl)?)?;
    /// # let counter = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
    /// # let bindings = rhi.new_shader_resource_bindings([Binding::buffer("Counter", &counter)])?;
    /// let arguments = rhi.new_buffer_with(BufferUsage::INDIRECT, &[3u32, 2, 1])?;
    /// let mut frame = rhi.begin_frame()?;
    /// // Each workgroup of `add_one` increments the `u32` in `counter`.
    /// frame.compute_pass().set_pipeline(&add_one).set_shader_resources(&bindings).dispatch_indirect(&arguments)?;
    /// let count = frame.read_back_buffer::<u32>(&counter, ..)?;
    /// frame.end()?;
    /// assert_eq!(count.wait()?, [6]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn dispatch_indirect<'b>(&mut self, arguments: impl Into<BufferSlice<'b>>) -> Result<()> {
        let arguments = arguments.into();
        let outcome = self.0.recording().dispatch_indirect(arguments);
        self.0.note_command(outcome, |tape| {
            Command::DispatchIndirect(tape.slice(arguments))
        })
    }
}

impl Drop for ComputePass<'_> {
    fn drop(&mut self) {
        self.0.recording().end_pass();
    }
}

/// A ray-tracing pass, which records traces and ends when dropped. Each trace sees the results of all before it.
///
/// Setters never fail; the next trace reports their mistakes.
///
/// # Examples
/// ```
/// # use rhi::*;
/// let rhi = rhi::open_with(Options::new().request(Feature::RayTracing))?;
/// if !rhi.has(Feature::RayTracing) {
///     return Ok(());
/// }
/// let stage = |stage, text| bake::glsl(stage, &format!("#extension GL_EXT_ray_tracing : require\n{text}"));
/// let generation = stage(Stage::RayGeneration, "
///     layout(binding = 0) uniform accelerationStructureEXT scene;
///     layout(binding = 1) buffer Output { int hits[]; };
///     layout(location = 0) rayPayloadEXT int hit;
///     void main() {
///         vec3 origin = vec3(10 * gl_LaunchIDEXT.x, 0, 0);
///         traceRayEXT(scene, gl_RayFlagsOpaqueEXT, 0xFF, 0, 0, 0, origin, 0.0, vec3(0, 0, 1), 100.0, 0);
///         hits[gl_LaunchIDEXT.x] = hit;
///     }")?;
/// let hit = stage(Stage::ClosestHit, "layout(location = 0) rayPayloadInEXT int hit; void main() { hit = 1; }")?;
/// let miss = stage(Stage::Miss, "layout(location = 0) rayPayloadInEXT int hit; void main() { hit = -1; }")?;
/// let pipeline = rhi.new_ray_tracing_pipeline(RayTracingPipelineDesc::new(&generation).hit(&hit).miss(&miss))?;
/// # let vertices = rhi.new_buffer_with(BufferUsage::GEOMETRY, &[[-1.0f32, -1.0, 5.0], [1.0, -1.0, 5.0], [0.0, 1.0, 5.0]])?;
/// # let triangle = rhi.new_blas(BlasGeometry::triangles(&vertices, 12))?;
/// # let scene = rhi.new_tlas(1)?;
/// # let mut frame = rhi.begin_frame()?;
/// # frame.build_blas(&triangle)?;
/// # frame.build_tlas(&scene, &[TlasInstance::new(&triangle)])?;
/// # frame.submit()?;
///
/// // `scene` is a `Tlas` with one small triangle on the Z axis.
/// let output = rhi.new_buffer(BufferUsage::STORAGE, 8)?;
/// let bindings = rhi.new_shader_resource_bindings([Binding::tlas(0, &scene), Binding::buffer(1, &output)])?;
/// let mut frame = rhi.begin_frame()?;
/// frame.ray_tracing_pass().set_pipeline(&pipeline).set_shader_resources(&bindings).trace_rays(2, 1, 1)?;
/// let hits = frame.read_back_buffer::<i32>(&output, ..)?;
/// frame.end()?;
/// assert_eq!(hits.wait()?, [1, -1]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Debug)]
pub struct RayTracingPass<'a>(pub(super) &'a mut Recorder);

impl RayTracingPass<'_> {
    /// Sets the ray-tracing pipeline for the traces that follow.
    pub fn set_pipeline(&mut self, pipeline: &RayTracingPipeline) -> &mut Self {
        self.0.set_pipeline(&pipeline.0);
        self
    }

    binding_setters!();

    /// Runs the ray generation shader once for each point of a grid.
    ///
    /// # Errors
    /// `LimitExceeded` if the grid is larger than the device allows, and any error that [`ComputePass::dispatch`] gives
    /// for the pipeline and its bindings.
    pub fn trace_rays(&mut self, width: u32, height: u32, depth: u32) -> Result<()> {
        let outcome = self.0.recording().trace_rays([width, height, depth]);
        self.0
            .note_command(outcome, |_| Command::TraceRays([width, height, depth]))
    }
}

impl Drop for RayTracingPass<'_> {
    fn drop(&mut self) {
        self.0.recording().end_pass();
    }
}

/// A render pass, which records draws and ends when dropped.
///
/// Clip space has Y up and depth from 0 to 1; pixels count from the top left. The viewport and the scissor start as
/// the whole target. Setters never fail; the next draw reports their mistakes.
///
/// # Examples
/// ```
/// # use rhi::*;
/// # let rhi = rhi::open()?;
/// # let vertex = bake::glsl(Stage::Vertex, "layout(location = 0) in vec2 p; void main() { gl_Position = vec4(p, 0, 1); }")?;
/// # let fragment = bake::glsl(Stage::Fragment, "layout(location = 0) out vec4 color; void main() { color = vec4(1); }")?;
/// # let positions = VertexLayout::per_vertex(8).attribute(0, VertexFormat::Float32x2, 0);
/// # let desc = GraphicsPipelineDesc::new(&vertex, TextureFormat::R8Unorm).shader(&fragment).vertex_buffer(positions);
/// # let white_pipeline = rhi.new_graphics_pipeline(desc)?;
/// # let covering_triangle = rhi.new_buffer_with(BufferUsage::VERTEX, &[[-1.0f32, -1.0], [3.0, -1.0], [-1.0, 3.0]])?;
/// let desc = TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2).usage(TextureUsage::RENDER_TARGET);
/// let picture = rhi.new_texture(desc)?;
/// let target = RenderTarget::new().color(ColorAttachment::new(&picture).clear([0.0; 4]));
///
/// let mut frame = rhi.begin_frame()?;
/// let mut pass = frame.render_pass(&target)?;
/// pass.set_pipeline(&white_pipeline).set_vertex_buffer(0, &covering_triangle);
/// pass.set_viewport(Rect::new(0, 0, 2, 1)).draw(0..3, 0..1)?;
/// drop(pass);
/// let rows = frame.read_back_texture::<[u8; 2]>(&picture)?;
/// frame.end()?;
/// assert_eq!(rows.wait()?, [[255, 255], [0, 0]]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Debug)]
pub struct RenderPass<'a>(pub(super) &'a mut Recorder);

impl RenderPass<'_> {
    /// Sets the graphics pipeline for the draws that follow. It has to be made for the target's layout.
    #[inline]
    #[doc(alias = "setGraphicsPipeline")]
    pub fn set_pipeline(&mut self, pipeline: &GraphicsPipeline) -> &mut Self {
        self.0.set_pipeline(&pipeline.0);
        self
    }

    binding_setters!();

    /// Binds a vertex buffer, or a slice that starts at a multiple of 4, to one of the pipeline's slots.
    #[doc(alias = "setVertexInput")]
    pub fn set_vertex_buffer<'b>(
        &mut self,
        slot: u32,
        vertices: impl Into<BufferSlice<'b>>,
    ) -> &mut Self {
        let vertices = vertices.into();
        self.0.recording().set_vertex_buffer(slot, vertices);
        self.0.note_setting(move |tape| Setting::VertexBuffer {
            slot,
            slice: tape.slice(vertices),
        });
        self
    }

    /// Copies vertices for the draws that follow, with no buffer to make.
    pub fn set_vertex_data<T: Pod>(&mut self, slot: u32, vertices: &[T]) -> &mut Self {
        let bytes = bytemuck::cast_slice(vertices);
        self.0.recording().set_vertex_data(slot, bytes);
        self.0.note_setting(move |_| Setting::VertexData {
            slot,
            bytes: bytes.to_vec().into(),
        });
        self
    }

    /// Binds a buffer of indices, or a slice that starts at a whole index.
    pub fn set_index_buffer<'b>(
        &mut self,
        format: IndexFormat,
        indices: impl Into<BufferSlice<'b>>,
    ) -> &mut Self {
        let indices = indices.into();
        self.0.recording().set_index_buffer(format, indices);
        self.0.note_setting(move |tape| Setting::IndexBuffer {
            format: Name(format),
            slice: tape.slice(indices),
        });
        self
    }

    /// Copies indices for the draws that follow, with no buffer to make. They are integers of that format, or bytes.
    pub fn set_index_data<T: Pod>(&mut self, format: IndexFormat, indices: &[T]) -> &mut Self {
        self.0.recording().set_index_data(format, indices);
        self.0.note_setting(move |_| Setting::IndexData {
            format: Name(format),
            bytes: bytemuck::cast_slice(indices).to_vec().into(),
        });
        self
    }

    /// Sets the viewport: the rectangle that clip space maps to, which may reach outside the target.
    pub fn set_viewport(&mut self, viewport: impl Into<Viewport>) -> &mut Self {
        let viewport = viewport.into();
        self.0.recording().set_viewport(viewport);
        self.note_viewport(0, viewport)
    }

    /// Sets the scissor: the rectangle that draws are kept inside, which may reach outside the target.
    pub fn set_scissor(&mut self, rect: Rect) -> &mut Self {
        self.0.recording().set_scissor(rect);
        self.0.note_setting(move |_| Setting::Scissor {
            index: 0,
            rect: rect.into(),
        });
        self
    }

    /// Sets one of the viewports that a shader chooses among by `gl_ViewportIndex`. Number 0 is that of
    /// [`set_viewport`](Self::set_viewport), and the others need
    /// [`Feature::MultipleViewports`](crate::Feature::MultipleViewports).
    pub fn set_viewport_at(&mut self, index: u32, viewport: impl Into<Viewport>) -> &mut Self {
        let viewport = viewport.into();
        self.0.recording().set_viewport_at(index, viewport);
        self.note_viewport(index, viewport)
    }

    #[inline]
    fn note_viewport(&mut self, index: u32, viewport: Viewport) -> &mut Self {
        self.0.note_setting(move |_| Setting::Viewport {
            index,
            rect: viewport.rect.into(),
            depths: viewport.depths,
        });
        self
    }

    /// Sets the scissor of one of the [viewports that a shader chooses among](Self::set_viewport_at).
    pub fn set_scissor_at(&mut self, index: u32, rect: Rect) -> &mut Self {
        self.0.recording().set_scissor_at(index, rect);
        self.0.note_setting(move |_| Setting::Scissor {
            index,
            rect: rect.into(),
        });
        self
    }

    /// Sets the constant colour that blend factors can refer to. It starts as zeros.
    pub fn set_blend_constant(&mut self, color: [f32; 4]) -> &mut Self {
        self.0.recording().set_blend_constant(color);
        self.0.note_setting(move |_| Setting::BlendConstant(color));
        self
    }

    /// Sets the reference value of the stencil test. It starts as 0.
    pub fn set_stencil_reference(&mut self, reference: u8) -> &mut Self {
        self.0.recording().set_stencil_reference(reference);
        self.0
            .note_setting(move |_| Setting::StencilReference(reference));
        self
    }

    /// Opens a debug group, which graphics debuggers show around the draws until it is popped.
    pub fn push_debug_group(&mut self, label: &str) -> &mut Self {
        self.0.recording().push_draw_group(label);
        self.0.note_setting(|_| Setting::PushGroup(label.into()));
        self
    }

    /// Closes the last debug group that was opened in this pass, if there is one.
    pub fn pop_debug_group(&mut self) -> &mut Self {
        self.0.recording().pop_draw_group();
        self.0.note_setting(|_| Setting::PopGroup);
        self
    }

    /// Begins an occlusion query, which tells whether any sample passes the depth and stencil tests. It covers the
    /// draws from here until the next query, [`end_occlusion_query`](Self::end_occlusion_query) or the end of the pass.
    ///
    /// # Errors
    /// - `InvalidInput` in a command list or a draw list.
    /// - `Unsupported` in a multiview pass.
    /// - `LimitExceeded` if the pass already holds 4,096 queries.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// # let vertex = bake::glsl(Stage::Vertex, "layout(location = 0) in vec2 p; void main() { gl_Position = vec4(p, 0, 1); }")?;
    /// # let fragment = bake::glsl(Stage::Fragment, "layout(location = 0) out vec4 color; void main() { color = vec4(1); }")?;
    /// # let positions = VertexLayout::per_vertex(8).attribute(0, VertexFormat::Float32x2, 0);
    /// # let desc = GraphicsPipelineDesc::new(&vertex, TextureFormat::R8Unorm).shader(&fragment).vertex_buffer(positions);
    /// # let white_pipeline = rhi.new_graphics_pipeline(desc)?;
    /// # let picture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2).usage(TextureUsage::RENDER_TARGET))?;
    /// # let target = RenderTarget::new().color(&picture);
    /// let mut frame = rhi.begin_frame()?;
    /// let mut pass = frame.render_pass(&target)?;
    /// pass.set_pipeline(&white_pipeline);
    /// let on_screen = pass.begin_occlusion_query()?;
    /// pass.set_vertex_data(0, &[[-1.0f32, -1.0], [1.0, -1.0], [0.0, 1.0]]).draw(0..3, 0..1)?;
    /// let off_screen = pass.begin_occlusion_query()?;
    /// pass.set_vertex_data(0, &[[4.0f32, -1.0], [6.0, -1.0], [5.0, 1.0]]).draw(0..3, 0..1)?;
    /// drop(pass);
    /// frame.end()?;
    /// assert!(on_screen.wait()?);
    /// assert!(!off_screen.wait()?);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn begin_occlusion_query(&mut self) -> Result<Query<bool>> {
        self.begin_query(false, |samples| samples != 0)
    }

    /// Begins an [occlusion query](Self::begin_occlusion_query) that counts the samples which pass.
    ///
    /// # Errors
    /// `MissingFeature` without [`Feature::OcclusionCounts`], and any error of
    /// [`begin_occlusion_query`](Self::begin_occlusion_query).
    pub fn begin_counting_occlusion_query(&mut self) -> Result<Query<u64>> {
        self.begin_query(true, |samples| samples)
    }

    fn begin_query<T: 'static>(&mut self, counts: bool, result: fn(u64) -> T) -> Result<Query<T>> {
        let completion = self.0.frame("an occlusion query")?.completion();
        let OcclusionQuery { queries, index } = self.0.recording().begin_occlusion_query(counts)?;
        let mut captured = None;
        self.0.note_setting(|tape| Setting::BeginQuery {
            ticket: captured.insert(tape.new_ticket()).id,
            counts,
        });
        Ok(Query::new(completion, move || {
            // SAFETY: a query reads its result only once its frame is complete.
            let samples_passed = unsafe { queries.values() }?;
            let samples = samples_passed[index as usize];
            if let Some(ticket) = &captured {
                ticket.answer(&if counts { samples } else { samples.min(1) }.to_le_bytes());
            }
            Ok(result(samples))
        }))
    }

    /// Ends the open occlusion query, if there is one.
    pub fn end_occlusion_query(&mut self) -> &mut Self {
        self.0.recording().end_occlusion_query();
        self.0.note_setting(|_| Setting::EndQuery);
        self
    }

    /// Draws a range of vertices for a range of instances. `gl_InstanceIndex` counts from the first of those.
    ///
    /// # Errors
    /// - `InvalidInput` if no pipeline is set, it is made for another layout or has a mesh shader, or a bound resource
    ///   lacks the usage that it needs.
    /// - `Binding` if a vertex buffer, a set, a resource, a uniform or the push constants are missing or do not fit the
    ///   shaders.
    /// - `OutOfRange` if a vertex buffer is too short for the draw.
    /// - `UsageConflict` if the pass writes a resource and also uses it in another way, as by sampling an attachment.
    /// - The error of a setter that was given a bad argument since the last draw.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// # let vertex = bake::glsl(Stage::Vertex, "layout(location = 0) in vec2 p; void main() { gl_Position = vec4(p, 0, 1); }")?;
    /// # let fragment = bake::glsl(Stage::Fragment, "layout(location = 0) out vec4 color; void main() { color = vec4(1); }")?;
    /// # let positions = VertexLayout::per_vertex(8).attribute(0, VertexFormat::Float32x2, 0);
    /// # let desc = GraphicsPipelineDesc::new(&vertex, TextureFormat::R8Unorm).shader(&fragment).vertex_buffer(positions);
    /// # let white_pipeline = rhi.new_graphics_pipeline(desc)?;
    /// # let picture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2).usage(TextureUsage::RENDER_TARGET))?;
    /// # let target = RenderTarget::new().color(&picture);
    /// // This triangle is in the top left quarter of clip space, and so of the 2x2 target.
    /// let vertices = rhi.new_buffer_with(BufferUsage::VERTEX, &[[-1.0f32, 0.0], [0.0, 0.0], [-0.5, 1.0]])?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.render_pass(&target)?.set_pipeline(&white_pipeline).set_vertex_buffer(0, &vertices).draw(0..3, 0..1)?;
    /// let rows = frame.read_back_texture::<[u8; 2]>(&picture)?;
    /// frame.end()?;
    /// assert_eq!(rows.wait()?, [[255, 0], [0, 0]]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    #[inline]
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) -> Result<()> {
        let outcome = self.0.recording().draw(vertices.clone(), instances.clone());
        self.0.note_command(outcome, move |_| Command::Draw {
            vertices: [vertices.start, vertices.end],
            instances: [instances.start, instances.end],
        })
    }

    /// Draws a range of indices, with `base_vertex` added to each, for a range of instances.
    ///
    /// # Errors
    /// - `Binding` if no indices are set.
    /// - `OutOfRange` if the range reaches past the indices.
    /// - `MissingFeature` if `base_vertex` is not 0, without [`Feature::BaseVertex`].
    /// - Any error that [`draw`](Self::draw) gives for the pipeline and its bindings.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// # let vertex = bake::glsl(Stage::Vertex, "layout(location = 0) in vec2 p; void main() { gl_Position = vec4(p, 0, 1); }")?;
    /// # let fragment = bake::glsl(Stage::Fragment, "layout(location = 0) out vec4 color; void main() { color = vec4(1); }")?;
    /// # let positions = VertexLayout::per_vertex(8).attribute(0, VertexFormat::Float32x2, 0);
    /// # let desc = GraphicsPipelineDesc::new(&vertex, TextureFormat::R8Unorm).shader(&fragment).vertex_buffer(positions);
    /// # let white_pipeline = rhi.new_graphics_pipeline(desc)?;
    /// # let picture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2).usage(TextureUsage::RENDER_TARGET))?;
    /// # let target = RenderTarget::new().color(&picture);
    /// let mut frame = rhi.begin_frame()?;
    /// frame
    ///     .render_pass(&target)?
    ///     .set_pipeline(&white_pipeline)
    ///     .set_vertex_data(0, &[[-1.0f32, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])
    ///     .set_index_data(IndexFormat::Uint16, &[0u16, 1, 2, 0, 2, 3])
    ///     .draw_indexed(0..6, 0, 0..1)?;
    /// let pixels = frame.read_back_texture::<u8>(&picture)?;
    /// frame.end()?;
    /// assert_eq!(pixels.wait()?, [255; 4]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    #[inline]
    pub fn draw_indexed(
        &mut self,
        indices: Range<u32>,
        base_vertex: i32,
        instances: Range<u32>,
    ) -> Result<()> {
        let outcome =
            self.0
                .recording()
                .draw_indexed(indices.clone(), base_vertex, instances.clone());
        self.0.note_command(outcome, move |_| Command::DrawIndexed {
            indices: [indices.start, indices.end],
            base_vertex,
            instances: [instances.start, instances.end],
        })
    }

    /// Runs the draws of a [`DrawList`] at this point of the pass. They start with the pass's viewport, scissor, blend
    /// constant and stencil reference, and nothing that they set outlasts them.
    ///
    /// # Errors
    /// - `InvalidInput` if the list is made for another layout, or is run inside a draw list.
    /// - `UsageConflict` if the list's use of a resource conflicts with the pass's.
    pub fn run(&mut self, list: &DrawList) -> Result<()> {
        let outcome = self.0.recording().run_kept_draws(&list.0);
        let Some(kept) = &list.1 else {
            return outcome;
        };
        self.0.note_command(outcome, |tape| {
            Command::DrawList(tape.mention(Object::List(kept.clone())))
        })
    }

    /// Draws vertices with [arguments](IndirectDraws) that the GPU reads from a buffer.
    ///
    /// # Errors
    /// - `MissingFeature` without [`Feature::DrawIndirect`], or for counted draws without
    ///   [`Feature::DrawIndirectCount`].
    /// - `InvalidInput` if a buffer lacks the usage `INDIRECT`, the arguments are misaligned, or their stride is
    ///   invalid.
    /// - `OutOfRange` if the slice is too short for the draws.
    /// - Any error that [`draw`](Self::draw) gives for the pipeline and its bindings.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// # let vertex = bake::glsl(Stage::Vertex, "layout(location = 0) in vec2 p; void main() { gl_Position = vec4(p, 0, 1); }")?;
    /// # let fragment = bake::glsl(Stage::Fragment, "layout(location = 0) out vec4 color; void main() { color = vec4(1); }")?;
    /// # let positions = VertexLayout::per_vertex(8).attribute(0, VertexFormat::Float32x2, 0);
    /// # let desc = GraphicsPipelineDesc::new(&vertex, TextureFormat::R8Unorm).shader(&fragment).vertex_buffer(positions);
    /// # let white_pipeline = rhi.new_graphics_pipeline(desc)?;
    /// # let picture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2).usage(TextureUsage::RENDER_TARGET))?;
    /// # let target = RenderTarget::new().color(&picture);
    /// # let covering_triangle = rhi.new_buffer_with(BufferUsage::VERTEX, &[[-1.0f32, -1.0], [3.0, -1.0], [-1.0, 3.0]])?;
    /// # if !rhi.has(Feature::DrawIndirect) { return Ok(()); }
    /// // Three vertices and one instance, from vertex 0 and instance 0.
    /// let arguments = rhi.new_buffer_with(BufferUsage::INDIRECT, &[3u32, 1, 0, 0])?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame
    ///     .render_pass(&target)?
    ///     .set_pipeline(&white_pipeline)
    ///     .set_vertex_buffer(0, &covering_triangle)
    ///     .draw_indirect(&arguments)?;
    /// let pixels = frame.read_back_texture::<u8>(&picture)?;
    /// frame.end()?;
    /// assert_eq!(pixels.wait()?, [255; 4]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn draw_indirect<'b>(&mut self, draws: impl Into<IndirectDraws<'b>>) -> Result<()> {
        self.draw_from_buffer(draws.into(), DrawKind::Vertices, Command::DrawIndirect)
    }

    fn draw_from_buffer(
        &mut self,
        draws: IndirectDraws<'_>,
        kind: DrawKind,
        command: fn(format::Indirect) -> Command,
    ) -> Result<()> {
        let outcome = self.0.recording().draw_indirect(draws, kind);
        self.0
            .note_command(outcome, |tape| command(describe_indirect(draws, tape)))
    }

    /// Draws indexed vertices with [arguments](IndirectDraws) that the GPU reads from a buffer.
    ///
    /// # Errors
    /// `Binding` if no indices are set, and any error of [`draw_indirect`](Self::draw_indirect).
    pub fn draw_indexed_indirect<'b>(&mut self, draws: impl Into<IndirectDraws<'b>>) -> Result<()> {
        self.draw_from_buffer(
            draws.into(),
            DrawKind::Indices,
            Command::DrawIndexedIndirect,
        )
    }

    /// Draws with a mesh pipeline, by running this many workgroups of its task stage, or of its mesh stage if it has no
    /// task stage.
    ///
    /// # Errors
    /// - `MissingFeature` without [`Feature::MeshShaders`].
    /// - `InvalidInput` if the pipeline has no mesh shader.
    /// - `LimitExceeded` if there are more workgroups than the device allows.
    /// - Any error that [`draw`](Self::draw) gives for the pipeline's layout and its bindings.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// if !rhi.has(Feature::MeshShaders) {
    ///     return Ok(());
    /// }
    /// # let picture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2).usage(TextureUsage::RENDER_TARGET))?;
    /// # let target = RenderTarget::new().color(&picture);
    /// # let white = bake::glsl(Stage::Fragment, "layout(location = 0) out vec4 color; void main() { color = vec4(1); }")?;
    /// let mesh = bake::glsl(Stage::Mesh, "#extension GL_EXT_mesh_shader : require
    ///     layout(triangles, max_vertices = 3, max_primitives = 1) out;
    ///     void main() {
    ///         SetMeshOutputsEXT(3, 1);
    ///         gl_MeshVerticesEXT[0].gl_Position = vec4(-1, -1, 0, 1);
    ///         gl_MeshVerticesEXT[1].gl_Position = vec4(3, -1, 0, 1);
    ///         gl_MeshVerticesEXT[2].gl_Position = vec4(-1, 3, 0, 1);
    ///         gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
    ///     }")?;
    /// // `white` is a fragment shader.
    /// let pipeline = rhi.new_graphics_pipeline(GraphicsPipelineDesc::new(&mesh, &target).shader(&white))?;
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// frame.render_pass(&target)?.set_pipeline(&pipeline).draw_mesh_tasks(1, 1, 1)?;
    /// let pixels = frame.read_back_texture::<u8>(&picture)?;
    /// frame.end()?;
    /// assert_eq!(pixels.wait()?, [255; 4]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn draw_mesh_tasks(&mut self, x: u32, y: u32, z: u32) -> Result<()> {
        let outcome = self.0.recording().draw_mesh_tasks([x, y, z]);
        self.0
            .note_command(outcome, |_| Command::DrawMeshTasks([x, y, z]))
    }

    /// Draws with a mesh pipeline, with [workgroup counts](IndirectDraws) that the GPU reads from a buffer. The counts
    /// cannot be checked, and have to be within the device's limits.
    ///
    /// # Errors
    /// - `MissingFeature` without [`Feature::MeshShaders`].
    /// - `InvalidInput` if the pipeline has no mesh shader.
    /// - Any error that [`draw_indirect`](Self::draw_indirect) gives for the arguments and the bindings.
    pub fn draw_mesh_tasks_indirect<'b>(
        &mut self,
        draws: impl Into<IndirectDraws<'b>>,
    ) -> Result<()> {
        self.0
            .device()
            .require(Feature::MeshShaders, "drawing mesh tasks")?;
        self.draw_from_buffer(
            draws.into(),
            DrawKind::MeshTasks,
            Command::DrawMeshTasksIndirect,
        )
    }
}

impl Drop for RenderPass<'_> {
    fn drop(&mut self) {
        self.0.recording().end_pass();
    }
}
