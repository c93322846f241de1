use rhi_shader::{Result, Stage, check_size, ensure, error, read_file};
use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// What a shader is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// GLSL for Vulkan or for OpenGL, from `#version 330` and `300 es` up.
    Glsl,
    /// WGSL. Needs the `wgsl` cargo feature.
    Wgsl,
    /// A SPIR-V module for Vulkan.
    SpirV,
    /// A file from Qt 6's `qsb` tool.
    Qsb,
}

/// One input to a [`Baker`](crate::Baker).
#[derive(Clone, Debug)]
#[must_use]
pub struct Source {
    pub(crate) path: PathBuf,
    bytes: Option<Vec<u8>>,
    language: Option<Language>,
    stage: Option<Stage>,
}

impl Source {
    /// A file, read at each bake. Its extension gives the language and stage: `.comp`, `.vert`, `.frag`, `.geom`,
    /// `.tesc`, `.tese`, `.cs`, `.vs` or `.fs`, each also before `.glsl`; or `.wgsl`, `.spv` or `.qsb`.
    pub fn file(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let extension = |path: &Path| {
            path.extension()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase()
        };
        let (language, stage) = match &*extension(path) {
            "wgsl" => (Some(Language::Wgsl), None),
            "spv" => (Some(Language::SpirV), None),
            "qsb" => (Some(Language::Qsb), None),
            "glsl" => (
                Some(Language::Glsl),
                stage_of(&extension(&path.with_extension(""))),
            ),
            other => (None, stage_of(other)),
        };
        Self {
            path: path.into(),
            bytes: None,
            language,
            stage,
        }
    }

    /// The contents of a file, from memory.
    pub fn bytes(language: Language, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            path: "shader".into(),
            bytes: Some(bytes.into()),
            language: Some(language),
            stage: None,
        }
    }

    /// One stage of GLSL.
    pub fn glsl(stage: Stage, text: &str) -> Self {
        Self::bytes(Language::Glsl, text)
            .stage(stage)
            .name(format!("{stage} shader"))
    }

    /// A WGSL text. Needs the `wgsl` cargo feature.
    #[cfg(feature = "wgsl")]
    pub fn wgsl(text: &str) -> Self {
        Self::bytes(Language::Wgsl, text)
    }

    /// Sets the language, whatever the extension says.
    pub fn language(self, language: Language) -> Self {
        Self {
            language: Some(language),
            ..self
        }
    }

    /// Sets the stage of GLSL, whatever the extension says. Other languages state their own.
    pub fn stage(self, stage: Stage) -> Self {
        Self {
            stage: Some(stage),
            ..self
        }
    }

    /// Names a source from memory in errors. Includes are looked for beside that path. Files keep their own name.
    pub fn name(self, name: impl Into<PathBuf>) -> Self {
        if self.is_file() {
            self
        } else {
            Self {
                path: name.into(),
                ..self
            }
        }
    }

    pub(crate) fn is_file(&self) -> bool {
        self.bytes.is_none()
    }

    pub(crate) fn read(&self) -> Result<Cow<'_, [u8]>> {
        let Some(bytes) = &self.bytes else {
            return read_file(&self.path).map(Cow::Owned);
        };
        check_size(bytes.len(), self.path.display()).map(|()| bytes.into())
    }

    pub(crate) fn known_language(&self) -> Result<Language> {
        self.language
            .or(self.stage.map(|_| Language::Glsl))
            .ok_or_else(|| self.unknown("language"))
    }

    pub(crate) fn known_stage(&self) -> Result<Stage> {
        self.stage.ok_or_else(|| self.unknown("stage"))
    }

    fn unknown(&self, what: &str) -> rhi_shader::Error {
        error!(
            InvalidInput,
            "{}: cannot tell the {what}; state it, or use one of the extensions \
             .comp .vert .frag .geom .tesc .tese .cs .vs .fs .wgsl .spv .qsb",
            self.path.display()
        )
    }
}

fn stage_of(extension: &str) -> Option<Stage> {
    Some(match extension {
        "comp" | "cs" => Stage::Compute,
        "vert" | "vs" => Stage::Vertex,
        "frag" | "fs" => Stage::Fragment,
        "geom" => Stage::Geometry,
        "tesc" => Stage::TessellationControl,
        "tese" => Stage::TessellationEvaluation,
        _ => return None,
    })
}

/// The text of a file in UTF-8 or, with a byte order mark, UTF-16.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    ensure!(
        !text.contains('\0'),
        Shader,
        "this is not text: it holds NUL bytes; save it as UTF-8"
    );
    Ok(text)
}
