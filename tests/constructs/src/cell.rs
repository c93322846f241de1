//! One shader, with the way to tell whether it ran right.

mod assembler;

use rhi::bake::{Baker, Language, Source};
use rhi::{Rhi, Shader, Stage};

/// The source of one stage of GLSL, of all stages of WGSL, or of a module of SPIR-V.
pub struct Text {
    pub language: Language,
    /// `None` except for GLSL.
    pub stage: Option<Stage>,
    pub text: String,
}

impl Text {
    pub fn glsl(stage: Stage, text: impl Into<String>) -> Self {
        Self {
            language: Language::Glsl,
            stage: Some(stage),
            text: text.into(),
        }
    }

    pub fn wgsl(text: impl Into<String>) -> Self {
        Self {
            language: Language::Wgsl,
            stage: None,
            text: text.into(),
        }
    }

    /// SPIR-V in the language of `spirv-as`, as far as [`assembler`] knows it.
    pub fn spirv(text: impl Into<String>) -> Self {
        Self {
            language: Language::SpirV,
            stage: None,
            text: text.into(),
        }
    }

    fn source(&self) -> Source {
        if self.language == Language::SpirV {
            let words = assembler::assemble(&self.text);
            return Source::bytes(Language::SpirV, bytemuck::cast_slice(&words));
        }
        match self.stage {
            Some(stage) => Source::glsl(stage, &self.text),
            None => Source::wgsl(&self.text),
        }
    }
}

/// Why a cell was not right.
pub enum Fault {
    /// rhi gave an error.
    Error(rhi::Error),
    /// The result differs from the CPU's, as this says.
    Wrong(String),
}

impl From<rhi::Error> for Fault {
    fn from(error: rhi::Error) -> Self {
        Self::Error(error)
    }
}

pub type Outcome = Result<(), Fault>;

/// Makes a pipeline of the baked shader, runs it, and compares what it gives.
type Check = dyn Fn(&Rhi, &Shader) -> Outcome;

pub struct Cell {
    /// Words between slashes, from the group and the language down: `arithmetic/glsl/abs/int`.
    pub name: String,
    pub texts: Vec<Text>,
    pub check: Box<Check>,
}

impl Cell {
    pub fn new(
        name: impl Into<String>,
        texts: Vec<Text>,
        check: impl Fn(&Rhi, &Shader) -> Outcome + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            texts,
            check: Box::new(check),
        }
    }

    /// The group and the language.
    pub fn row(&self) -> String {
        let words: Vec<&str> = self.name.split('/').take(2).collect();
        words.join("/")
    }

    pub fn bake(&self) -> rhi::Result<Shader> {
        let mut baker = Baker::new();
        for text in &self.texts {
            baker = baker.source(text.source());
        }
        baker.bake()
    }
}

/// Runs one workgroup with `input` in the storage buffer at binding 0, and returns the first `output_len` words of
/// that at binding 1.
pub fn run_kernel(
    rhi: &Rhi,
    shader: &Shader,
    input: &[u32],
    output_len: usize,
) -> rhi::Result<Vec<u32>> {
    let pipeline = rhi.new_compute_pipeline(shader)?;
    let input = rhi.new_buffer_with(rhi::BufferUsage::STORAGE, input)?;
    let output = rhi.new_buffer(rhi::BufferUsage::STORAGE, 4 * output_len as u64)?;
    let bindings = [
        rhi::Binding::buffer(0, &input),
        rhi::Binding::buffer(1, &output),
    ];
    let bindings = rhi.new_shader_resource_bindings(bindings)?;
    let mut frame = rhi.begin_offscreen_frame()?;
    frame
        .compute_pass()
        .set_pipeline(&pipeline)
        .set_shader_resources(&bindings)
        .dispatch(1, 1, 1)?;
    let result = frame.read_back_buffer(&output, ..)?;
    frame.end()?;
    result.wait()
}

/// Fails at the first word that differs.
pub fn expect_words(actual: &[u32], expected: &[u32]) -> Outcome {
    assert_eq!(actual.len(), expected.len(), "a cell reads what it expects");
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        if actual != expected {
            return Err(Fault::Wrong(format!(
                "word {index} is {actual:#x}, not {expected:#x}"
            )));
        }
    }
    Ok(())
}
