//! The inputs to a bake, and how their language and stage are told.

use rhi_shader::{Error, Result, Stage, check_size, ensure, error, read_file};
use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// The language or the file format of a shader source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// GLSL for Vulkan or for OpenGL, from `#version 330` and `300 es` up.
    Glsl,
    /// WGSL, the shading language of WebGPU. It needs the `wgsl` cargo feature.
    Wgsl,
    /// A SPIR-V module for Vulkan.
    SpirV,
    /// A file from Qt 6's `qsb` tool.
    Qsb,
}

/// One input to a [`Baker`](crate::Baker): a shader file, or a shader's text or bytes in memory.
///
/// ```
/// use rhi::bake::{Baker, Source};
/// use rhi::Stage;
///
/// let source = Source::glsl(Stage::Compute, "void main() {\n typo;\n}").name("blur.comp");
/// let error = Baker::new().source(source).bake().unwrap_err();
/// assert!(error.to_string().contains("blur.comp:2"));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Source {
    /// The file to read, or the name of a source from memory.
    pub(crate) path: PathBuf,
    /// The contents of a source from memory. A file has none here, since it is read at each bake.
    bytes: Option<Vec<u8>>,
    language: Option<Language>,
    stage: Option<Stage>,
}

impl Source {
    /// Makes a source from a file, which is read at each bake. Its extension gives the language and
    /// stage: `.comp`, `.vert`, `.frag`, `.geom`, `.tesc`, `.tese`, `.cs`, `.vs`, `.gs`, `.fs`,
    /// `.task`, `.mesh`, `.rgen`, `.rahit`, `.rchit`, `.rmiss`, `.rint` or `.rcall`, each also
    /// before `.glsl`; or `.wgsl`, `.spv` or `.qsb`.
    pub fn file(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let extension = lowercase_extension(path);
        let language = match extension.as_str() {
            "glsl" => Some(Language::Glsl),
            "wgsl" => Some(Language::Wgsl),
            "spv" => Some(Language::SpirV),
            "qsb" => Some(Language::Qsb),
            _ => None,
        };
        // In a name such as `blur.comp.glsl`, the stage comes before the last extension.
        let stage_extension = match language {
            Some(Language::Glsl) => lowercase_extension(&path.with_extension("")),
            _ => extension,
        };
        Self {
            path: path.into(),
            bytes: None,
            language,
            stage: stage_for_extension(&stage_extension),
        }
    }

    /// Makes a source from the contents of a shader file that are already in memory.
    pub fn bytes(language: Language, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            path: "shader".into(),
            bytes: Some(bytes.into()),
            language: Some(language),
            stage: None,
        }
    }

    /// Makes a source from the text of one GLSL stage.
    pub fn glsl(stage: Stage, text: &str) -> Self {
        Self::bytes(Language::Glsl, text)
            .stage(stage)
            .name(format!("{stage} shader"))
    }

    /// Makes a source from WGSL text. Needs the `wgsl` cargo feature.
    #[cfg(feature = "wgsl")]
    pub fn wgsl(text: &str) -> Self {
        Self::bytes(Language::Wgsl, text)
    }

    /// Sets the source's language, whatever its extension says.
    pub fn language(self, language: Language) -> Self {
        Self {
            language: Some(language),
            ..self
        }
    }

    /// Sets the stage of a GLSL source, whatever its extension says. Other languages state their
    /// own.
    pub fn stage(self, stage: Stage) -> Self {
        Self {
            stage: Some(stage),
            ..self
        }
    }

    /// Sets the name that errors give to a source from memory. Includes are looked for beside that
    /// path. Files keep their own name.
    pub fn name(self, name: impl Into<PathBuf>) -> Self {
        if self.is_file() {
            return self;
        }
        Self {
            path: name.into(),
            ..self
        }
    }

    pub(crate) fn is_file(&self) -> bool {
        self.bytes.is_none()
    }

    /// The contents, which for a file are read anew.
    pub(crate) fn read(&self) -> Result<Cow<'_, [u8]>> {
        let Some(bytes) = &self.bytes else {
            return read_file(&self.path).map(Cow::Owned);
        };
        check_size(bytes.len(), self.path.display())?;
        Ok(Cow::Borrowed(bytes))
    }

    /// The contents as text.
    pub(crate) fn read_text(&self) -> Result<String> {
        let bytes = self.read()?;
        let text = decode(&bytes).map_err(|error| self.name_in(error))?;
        Ok(text.into_owned())
    }

    /// Puts the source's name before the message of `error`.
    pub(crate) fn name_in(&self, error: Error) -> Error {
        error.about(self.path.display())
    }

    /// The language, or an error if neither the caller nor the extension has told it.
    pub(crate) fn known_language(&self) -> Result<Language> {
        match self.language {
            Some(language) => Ok(language),
            // Only GLSL has to be told its stage.
            None if self.stage.is_some() => Ok(Language::Glsl),
            None => Err(self.cannot_tell("language")),
        }
    }

    /// The stage, or an error if neither the caller nor the extension has told it.
    pub(crate) fn known_stage(&self) -> Result<Stage> {
        self.stage.ok_or_else(|| self.cannot_tell("stage"))
    }

    fn cannot_tell(&self, what: &str) -> Error {
        error!(
            InvalidInput,
            "{}: cannot tell the {what}; state it, or use one of the extensions \
             .comp .vert .frag .geom .tesc .tese .cs .vs .gs .fs \
             .task .mesh .rgen .rahit .rchit .rmiss .rint .rcall .wgsl .spv .qsb",
            self.path.display()
        )
    }
}

fn lowercase_extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

fn stage_for_extension(extension: &str) -> Option<Stage> {
    match extension {
        "comp" | "cs" => Some(Stage::Compute),
        "vert" | "vs" => Some(Stage::Vertex),
        "frag" | "fs" => Some(Stage::Fragment),
        "geom" | "gs" => Some(Stage::Geometry),
        "tesc" => Some(Stage::TessellationControl),
        "tese" => Some(Stage::TessellationEvaluation),
        "task" => Some(Stage::Task),
        "mesh" => Some(Stage::Mesh),
        "rgen" => Some(Stage::RayGeneration),
        "rahit" => Some(Stage::AnyHit),
        "rchit" => Some(Stage::ClosestHit),
        "rmiss" => Some(Stage::Miss),
        "rint" => Some(Stage::Intersection),
        "rcall" => Some(Stage::Callable),
        _ => None,
    }
}

/// Decodes the text of a file in UTF-8 or, with a byte order mark, UTF-16.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    // Malformed bytes become replacement characters, so a comment in an older encoding does no harm.
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
    ensure!(
        !text.contains('\0'),
        Shader,
        "this is not text: it holds NUL bytes; save it as UTF-8"
    );
    Ok(text)
}
