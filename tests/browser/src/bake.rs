//! As much of `rhi::bake` as the suites use. The `rhi` command does the baking, outside the browser.

#![expect(missing_docs, reason = "each item is as in `rhi::bake`")]

use rhi::{ClipSpace, Error, ErrorKind, Result, Scalar, Shader, Stage};
use serde_json::json;
use wasm_bindgen::JsCast;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Glsl,
    Wgsl,
    SpirV,
    Qsb,
}

#[derive(Clone)]
pub struct Source {
    name: String,
    bytes: Vec<u8>,
}

impl Source {
    pub fn bytes(language: Language, bytes: impl Into<Vec<u8>>) -> Self {
        let extension = match language {
            Language::Glsl => "glsl",
            Language::Wgsl => "wgsl",
            Language::SpirV => "spv",
            Language::Qsb => "qsb",
        };
        Self {
            name: format!("shader.{extension}"),
            bytes: bytes.into(),
        }
    }

    pub fn glsl(stage: Stage, text: &str) -> Self {
        let extension = match stage {
            Stage::Vertex => "vert",
            Stage::TessellationControl => "tesc",
            Stage::TessellationEvaluation => "tese",
            Stage::Geometry => "geom",
            Stage::Fragment => "frag",
            Stage::Task => "task",
            Stage::Mesh => "mesh",
            Stage::RayGeneration => "rgen",
            Stage::AnyHit => "rahit",
            Stage::ClosestHit => "rchit",
            Stage::Miss => "rmiss",
            Stage::Intersection => "rint",
            Stage::Callable => "rcall",
            _ => "comp",
        };
        Self {
            name: format!("shader.{extension}"),
            bytes: text.into(),
        }
    }

    pub fn wgsl(text: &str) -> Self {
        Self::bytes(Language::Wgsl, text)
    }

    pub fn name(self, name: &str) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }
}

#[derive(Clone, Default)]
pub struct Baker {
    sources: Vec<Source>,
    arguments: Vec<String>,
}

impl Baker {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn source(mut self, source: Source) -> Self {
        self.sources.push(source);
        self
    }

    fn argument(mut self, argument: String) -> Self {
        self.arguments.push(argument);
        self
    }

    pub fn define(self, name: &str, value: impl ToString) -> Self {
        self.argument(format!("--define={name}={}", value.to_string()))
    }

    pub fn override_value(self, name: &str, value: impl Into<Scalar>) -> Self {
        self.argument(format!("--override={name}={}", value.into()))
    }

    pub fn clip_space(self, clip_space: ClipSpace) -> Self {
        let name = match clip_space {
            ClipSpace::OpenGl => "opengl",
            ClipSpace::OpenGlBottomUp => "opengl-bottom-up",
            ClipSpace::Vulkan => "vulkan",
            _ => "standard",
        };
        self.argument(format!("--clip-space={name}"))
    }

    pub fn bake(&mut self) -> Result<Shader> {
        let describe = |source: &Source| json!({ "name": source.name, "bytes": source.bytes });
        let sources = Vec::from_iter(self.sources.iter().map(describe));
        let request = json!({ "sources": sources, "arguments": self.arguments });
        match crate::javascript(&format!("bake({request})")).dyn_into::<js_sys::Uint8Array>() {
            Ok(package) => Shader::from_bytes(&package.to_vec()),
            Err(message) => Err(Error::new(
                ErrorKind::Shader,
                message.as_string().unwrap_or_default(),
            )),
        }
    }
}

pub fn glsl(stage: Stage, text: &str) -> Result<Shader> {
    Baker::new().source(Source::glsl(stage, text)).bake()
}

pub fn wgsl(text: &str) -> Result<Shader> {
    Baker::new().source(Source::wgsl(text)).bake()
}

pub fn spirv(bytes: &[u8]) -> Result<Shader> {
    Baker::new()
        .source(Source::bytes(Language::SpirV, bytes))
        .bake()
}
