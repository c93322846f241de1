//! `rhi bake`.

use crate::Result;
use rhi::bake::{Baker, Language, Source};
use rhi::{ClipSpace, Scalar, Stage};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Shaders to link into one package: .comp .vert .frag .geom .tesc .tese .task .mesh .rgen .rahit .rchit .rmiss .rint .rcall .cs .vs .fs (each also before .glsl), .wgsl, .spv or .qsb
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The package to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Fails, and writes nothing, if some backend cannot take an entry point
    #[arg(long)]
    strict: bool,
    /// Writes a Rust module that holds the package, with types for its blocks, bindings and constants
    #[arg(long)]
    rust: bool,
    #[command(flatten)]
    options: Options,
}

/// How to compile shaders.
#[derive(clap::Args, Default, PartialEq)]
pub struct Options {
    /// Defines a GLSL macro, as 1 if it has no value
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Adds a folder for #include
    #[arg(short = 'I', long = "include", value_name = "FOLDER")]
    include_dirs: Vec<PathBuf>,
    /// Gives a value to a WGSL override
    #[arg(long = "override", value_name = "NAME=VALUE", value_parser = parse_override)]
    overrides: Vec<(String, Scalar)>,
    /// The language, whatever the extension says
    #[arg(long, ignore_case = true, value_parser = choice(LANGUAGES))]
    language: Option<Language>,
    /// The stage of GLSL, whatever the extension says
    #[arg(long, ignore_case = true, value_parser = choice(STAGES))]
    stage: Option<Stage>,
    /// The convention in which the shader writes gl_Position; standard, the default, has Y up and depth from 0 to 1
    #[arg(long, ignore_case = true, value_parser = choice(CLIP_SPACES))]
    clip_space: Option<ClipSpace>,
}

const LANGUAGES: &[(&str, Language)] = &[
    ("glsl", Language::Glsl),
    ("wgsl", Language::Wgsl),
    ("spirv", Language::SpirV),
    ("qsb", Language::Qsb),
];
const CLIP_SPACES: &[(&str, ClipSpace)] = &[
    ("standard", ClipSpace::Standard),
    ("opengl", ClipSpace::OpenGl),
    ("opengl-bottom-up", ClipSpace::OpenGlBottomUp),
    ("vulkan", ClipSpace::Vulkan),
];
const STAGES: &[(&str, Stage)] = &[
    ("comp", Stage::Compute),
    ("vert", Stage::Vertex),
    ("frag", Stage::Fragment),
    ("geom", Stage::Geometry),
    ("tesc", Stage::TessellationControl),
    ("tese", Stage::TessellationEvaluation),
    ("task", Stage::Task),
    ("mesh", Stage::Mesh),
    ("rgen", Stage::RayGeneration),
    ("rahit", Stage::AnyHit),
    ("rchit", Stage::ClosestHit),
    ("rmiss", Stage::Miss),
    ("rint", Stage::Intersection),
    ("rcall", Stage::Callable),
];

fn choice<T: Copy + Send + Sync + 'static>(
    choices: &'static [(&str, T)],
) -> impl clap::builder::TypedValueParser<Value = T> {
    use clap::builder::{PossibleValuesParser, TypedValueParser};
    let find = |name: String| {
        choices
            .iter()
            .find(|choice| choice.0.eq_ignore_ascii_case(&name))
            .expect("clap checked it")
            .1
    };
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).map(find)
}

fn parse_override(text: &str) -> std::result::Result<(String, Scalar), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    let scalar = value
        .parse()
        .map(Scalar::Bool)
        .ok()
        .or(value.parse().map(Scalar::Int).ok())
        .or(value.parse().map(Scalar::Float).ok());
    Ok((
        name.into(),
        scalar.ok_or("the value is a number, true or false")?,
    ))
}

impl Options {
    pub fn baker(&self, files: &[PathBuf]) -> Baker {
        let mut baker = Baker::new().clip_space(self.clip_space.unwrap_or_default());
        for file in files {
            let source = self
                .language
                .into_iter()
                .fold(Source::file(file), Source::language);
            baker = baker.source(self.stage.into_iter().fold(source, Source::stage));
        }
        for (name, value) in self
            .defines
            .iter()
            .map(|define| define.split_once('=').unwrap_or((define, "1")))
        {
            baker = baker.define(name, value);
        }
        let baker = self.include_dirs.iter().fold(baker, Baker::include_dir);
        self.overrides.iter().fold(baker, |baker, (name, value)| {
            baker.override_value(name, *value)
        })
    }
}

pub fn run(
    Arguments {
        files,
        output,
        strict,
        rust,
        options,
    }: Arguments,
) -> Result<ExitCode> {
    let mut baker = options.baker(&files).strict(strict);
    let shader = baker.bake()?;
    if let Ok(target) = output.canonicalize()
        && baker
            .dependencies()
            .iter()
            .any(|file| file.canonicalize().is_ok_and(|file| file == target))
    {
        return Err(format!(
            "{}: the output would replace a source; choose another name",
            output.display()
        )
        .into());
    }
    shader
        .warnings()
        .iter()
        .for_each(|warning| eprintln!("warning: {}: {warning}", output.display()));
    if rust {
        let module = rhi::bake::rust_module(&shader)?;
        std::fs::write(&output, module)
            .map_err(|cause| format!("{}: {cause}", output.display()))?;
    } else {
        shader.save(output)?;
    }
    Ok(ExitCode::SUCCESS)
}
