//! Compute shaders that read the words `a`, write the words `b`, and may have a third buffer at binding 2.

use crate::cell::{Cell, Text, expect_words};
use rhi::{Binding, BufferUsage, Rhi, Shader, Stage};

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Glsl,
    Wgsl,
}

impl Language {
    pub const ALL: [Self; 2] = [Self::Glsl, Self::Wgsl];

    pub fn name(self) -> &'static str {
        self.pick("glsl", "wgsl")
    }

    pub fn pick<T>(self, glsl: T, wgsl: T) -> T {
        match self {
            Self::Glsl => glsl,
            Self::Wgsl => wgsl,
        }
    }
}

/// A shader whose body can use `me`, its index in the workgroup, and `group`, the index of that.
#[derive(Clone)]
pub struct Kernel {
    pub language: Language,
    /// Extensions and pragmas.
    pub directives: String,
    pub declarations: String,
    /// More parameters for WGSL's entry point, each after a comma.
    pub parameters: &'static str,
    pub body: String,
    pub size: [u32; 3],
    pub workgroups: u32,
    /// The length in words of the buffer at binding 2, which starts as zeros. There is none if it is 0.
    pub scratch_len: u64,
}

impl Kernel {
    /// A kernel for one invocation.
    pub fn new(language: Language, declarations: &str, body: &str) -> Self {
        Self {
            language,
            directives: String::new(),
            declarations: declarations.into(),
            parameters: "",
            body: body.into(),
            size: [1; 3],
            workgroups: 1,
            scratch_len: 0,
        }
    }

    pub fn invocations(self, count: u32) -> Self {
        Self {
            size: [count, 1, 1],
            ..self
        }
    }

    pub fn workgroups(self, workgroups: u32) -> Self {
        Self { workgroups, ..self }
    }

    pub fn scratch(self, scratch_len: u64) -> Self {
        Self {
            scratch_len,
            ..self
        }
    }

    pub fn directives(self, directives: &str) -> Self {
        Self {
            directives: directives.into(),
            ..self
        }
    }

    pub fn text(&self) -> Text {
        let Self {
            directives,
            declarations,
            parameters,
            body,
            ..
        } = self;
        let [x, y, z] = self.size;
        match self.language {
            Language::Glsl => Text::glsl(
                Stage::Compute,
                format!(
                    "#version 450\n{directives}
layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;
layout(std430, binding = 0) readonly buffer In {{ uint a[]; }};
layout(std430, binding = 1) buffer Out {{ uint b[]; }};
{declarations}
void main() {{
uint me = gl_LocalInvocationIndex; uint group = gl_WorkGroupID.x;
{body}
}}"
                ),
            ),
            Language::Wgsl => Text::wgsl(format!(
                "{directives}
@group(0) @binding(0) var<storage> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> b: array<u32>;
{declarations}
@compute @workgroup_size({x}, {y}, {z})
fn main(@builtin(local_invocation_index) me: u32, @builtin(workgroup_id) group_id: vec3u{parameters}) {{
let group = group_id.x;
{body}
}}"
            )),
        }
    }

    /// Runs the baked kernel, and returns the first `output_len` words of `b`.
    pub fn run(
        &self,
        rhi: &Rhi,
        shader: &Shader,
        input: &[u32],
        output_len: usize,
    ) -> rhi::Result<Vec<u32>> {
        let pipeline = rhi.new_compute_pipeline(shader)?;
        let input = rhi.new_buffer_with(BufferUsage::STORAGE, input)?;
        let output = rhi.new_buffer(BufferUsage::STORAGE, 4 * output_len as u64)?;
        let mut bindings = vec![Binding::buffer(0, &input), Binding::buffer(1, &output)];
        let scratch;
        if self.scratch_len > 0 {
            scratch = rhi.new_buffer(BufferUsage::STORAGE, 4 * self.scratch_len)?;
            bindings.push(Binding::buffer(2, &scratch));
        }
        let bindings = rhi.new_shader_resource_bindings(bindings)?;
        let mut frame = rhi.begin_offscreen_frame()?;
        frame
            .compute_pass()
            .set_pipeline(&pipeline)
            .set_shader_resources(&bindings)
            .dispatch(self.workgroups, 1, 1)?;
        let result = frame.read_back_buffer(&output, ..)?;
        frame.end()?;
        result.wait()
    }

    /// Makes a cell of the group `flow` in which `input` has to give exactly `expected`.
    pub fn cell(self, name: &str, input: &[u32], expected: &[u32]) -> Cell {
        let name = format!("flow/{}/{name}", self.language.name());
        let input = input.to_vec();
        let expected = expected.to_vec();
        Cell::new(name, vec![self.text()], move |rhi, shader| {
            expect_words(&self.run(rhi, shader, &input, expected.len())?, &expected)
        })
    }
}
