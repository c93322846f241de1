//! The steps of a bake. A front end compiles each source to SPIR-V, each entry point becomes a module of its own in
//! the standard clip space, and that module is reflected and translated for OpenGL.

use crate::glsl::{self, Define};
use crate::limits::spirv::Budget;
#[cfg(feature = "wgsl")]
use crate::wgsl::compile as compile_wgsl;
use crate::{Language, Source, cross, qsb, warnings};
use rhi_shader::spirv::{ClipSpace, Index, Lines, Module, Walk};
use rhi_shader::{Entry, Result, Scalar, Shader, Stage, Wgsl, bail, ensure, error};
use std::collections::HashSet;
use std::path::PathBuf;

/// The compilers recurse once for each operator of an expression, and this holds the longest statement that GLSL may
/// have. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 256 << 20;

/// A builder that bakes one or more sources into one [`Shader`]. GLSL stages are linked together,
/// so they need no explicit locations.
///
/// ```
/// use rhi::bake::{Baker, Source};
/// use rhi::{ClipSpace, Stage};
///
/// let vertex = "in vec2 position; out vec2 uv;
///     void main() { uv = position; gl_Position = vec4(position * SCALE, 0, 1); }";
/// let fragment = "in vec2 uv; out vec4 color; void main() { color = vec4(uv, 0, 1); }";
/// let shader = Baker::new()
///     .source(Source::glsl(Stage::Vertex, vertex))
///     .source(Source::glsl(Stage::Fragment, fragment))
///     .define("SCALE", 0.5)
///     .clip_space(ClipSpace::OpenGl)
///     .strict(true)
///     .bake()?;
///
/// let stages: Vec<Stage> = shader.entry_points().map(|entry| entry.stage).collect();
/// assert_eq!(stages, [Stage::Vertex, Stage::Fragment]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[doc(alias = "QShaderBaker")]
#[must_use]
pub struct Baker {
    sources: Vec<Source>,
    defines: Vec<Define>,
    include_dirs: Vec<PathBuf>,
    overrides: Vec<Override>,
    clip_space: ClipSpace,
    is_strict: bool,
    dependencies: Vec<PathBuf>,
}

/// The value for a WGSL `override`.
#[derive(Clone, Debug)]
pub(crate) struct Override {
    /// The name of the override, or its `@id` in decimal.
    pub name: String,
    #[cfg_attr(not(feature = "wgsl"), expect(dead_code))]
    pub value: Scalar,
}

/// A module as a front end made it, with any number of entry points.
pub(crate) struct Compiled<'s> {
    pub source: &'s Source,
    pub module: Module,
    /// The hidden constants that the front end added, as in [`Entry::aliases`].
    pub aliases: Vec<(u32, u32)>,
    pub lines: Lines,
    pub wgsl: Option<Wgsl>,
}

/// A module with one entry point, on its way to becoming an [`Entry`].
struct EntryPoint<'s> {
    stage: Stage,
    source: &'s Source,
    module: Module,
    aliases: Vec<(u32, u32)>,
    lines: Lines,
    wgsl: Option<Wgsl>,
}

impl Baker {
    /// Makes a baker that has no sources yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a source to bake.
    pub fn source(mut self, source: Source) -> Self {
        self.sources.push(source);
        self
    }

    /// Defines a preprocessor macro for the GLSL sources.
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.defines.push(Define {
            name: name.into(),
            value: value.to_string(),
        });
        self
    }

    /// Adds a folder in which `#include` looks, after the folder of the including file.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_dirs.push(folder.into());
        self
    }

    /// Gives a value to a WGSL `override`, by its name or its `@id`, in each source that has it.
    /// The value is fixed once the shader is baked.
    pub fn override_value(mut self, name: impl Into<String>, value: impl Into<Scalar>) -> Self {
        self.overrides.push(Override {
            name: name.into(),
            value: value.into(),
        });
        self
    }

    /// Sets the clip space in which the last stage before rasterization writes positions.
    pub fn clip_space(self, clip_space: ClipSpace) -> Self {
        Self { clip_space, ..self }
    }

    /// Sets whether baking fails if some backend cannot take an entry point. By default such an
    /// entry point only adds to [`Shader::warnings`].
    pub fn strict(self, is_strict: bool) -> Self {
        Self { is_strict, ..self }
    }

    /// Returns the files that the last bake read or tried to read, with their includes. Watch these
    /// to know when to bake again.
    ///
    /// ```
    /// use rhi::bake::{Baker, Source};
    ///
    /// # let folder = std::env::temp_dir().join(format!("rhi-dependencies-{}", std::process::id()));
    /// # std::fs::create_dir_all(&folder)?;
    /// std::fs::write(folder.join("size.glsl"), "layout(local_size_x = 8) in;")?;
    /// std::fs::write(folder.join("blur.comp"), "#include \"size.glsl\"\nvoid main() {}")?;
    ///
    /// let mut baker = Baker::new().source(Source::file(folder.join("blur.comp")));
    /// baker.bake()?;
    /// assert_eq!(baker.dependencies(), [folder.join("blur.comp"), folder.join("size.glsl")]);
    /// # std::fs::remove_dir_all(folder)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn dependencies(&self) -> &[PathBuf] {
        &self.dependencies
    }

    /// Reads and compiles the sources into one shader. Errors name the file and line.
    ///
    /// # Errors
    ///
    /// - [`Shader`](rhi_shader::ErrorKind::Shader) if a source does not compile or link, is
    ///   damaged, or has no entry point, or if two entry points have the same stage and name.
    /// - [`Io`](rhi_shader::ErrorKind::Io) if a source file cannot be read.
    /// - [`InvalidInput`](rhi_shader::ErrorKind::InvalidInput) if there is no source, a source's
    ///   language or GLSL stage is unknown, two GLSL sources have the same stage, a macro is
    ///   malformed, or no WGSL source has an `override` that was given a value.
    /// - [`Unsupported`](rhi_shader::ErrorKind::Unsupported) if a shader has a construct that rhi
    ///   cannot bake, if a source is WGSL and the `wgsl` cargo feature is off, or if a
    ///   [strict](Self::strict) bake has warnings.
    /// - [`LimitExceeded`](rhi_shader::ErrorKind::LimitExceeded) if a source is past the baker's
    ///   limits on size and complexity, which `docs/shaders.md` lists.
    pub fn bake(&mut self) -> Result<Shader> {
        ensure!(
            !self.sources.is_empty(),
            InvalidInput,
            "there is nothing to bake; add a source"
        );
        let files = self.sources.iter().filter(|source| source.is_file());
        let mut dependencies: Vec<PathBuf> = files.map(|source| source.path.clone()).collect();
        let result = on_large_stack(|| {
            let compiled = self.compile(&mut dependencies)?;
            self.package(split_entry_points(compiled)?)
        });
        // A failed bake has dependencies too: changing one of them may fix it.
        self.dependencies = dependencies;

        let shader = result?;
        let name = self.sources[0].path.display();
        let mut warnings = shader.warnings();
        for warning in &mut warnings {
            *warning = format!("{name}: {warning}");
        }
        if self.is_strict && !warnings.is_empty() {
            bail!(Unsupported, "{}", warnings.join("\n"));
        }
        for warning in warnings {
            log::warn!("{warning}");
        }
        Ok(shader)
    }

    /// Turns every source into SPIR-V. Adds included files to `dependencies`.
    fn compile(&self, dependencies: &mut Vec<PathBuf>) -> Result<Vec<Compiled<'_>>> {
        let mut compiled = Vec::new();
        let mut glsl_sources = Vec::new();
        let mut used_overrides = HashSet::new();
        for source in &self.sources {
            let name_source = |error| source.name_in(error);
            let module = match source.known_language()? {
                // GLSL stages are linked together, so they wait until all are known.
                Language::Glsl => {
                    glsl_sources.push(source);
                    continue;
                }
                Language::Wgsl => {
                    compiled.extend(compile_wgsl(source, &self.overrides, &mut used_overrides)?);
                    continue;
                }
                Language::SpirV => Module::from_bytes(&source.read()?).map_err(name_source)?,
                Language::Qsb => qsb::extract(&source.read()?).map_err(name_source)?,
            };
            compiled.push(Compiled {
                source,
                lines: Lines::of(&module, file_name),
                module,
                aliases: Vec::new(),
                wgsl: None,
            });
        }
        for Override { name, .. } in &self.overrides {
            if !used_overrides.contains(name) {
                bail!(
                    InvalidInput,
                    "no WGSL source has an override named `{name}`"
                );
            }
        }

        let linked = glsl::compile(
            &glsl_sources,
            &self.defines,
            &self.include_dirs,
            dependencies,
        )?;
        compiled.extend(linked);
        Ok(compiled)
    }

    /// Converts each entry point to the standard clip space, reflects it and translates it.
    fn package(&self, entry_points: Vec<EntryPoint<'_>>) -> Result<Shader> {
        use Stage::{Geometry, TessellationEvaluation, Vertex};
        let last_before_rasterization = entry_points
            .iter()
            .map(|entry_point| entry_point.stage)
            .filter(|stage| matches!(stage, Vertex | TessellationEvaluation | Geometry))
            .max();

        let mut entries = Vec::new();
        for entry_point in entry_points {
            let mut module = entry_point.module;
            let mut wgsl = entry_point.wgsl;
            if Some(entry_point.stage) == last_before_rasterization {
                module.convert_clip_space(self.clip_space);
                if let Some(wgsl) = &mut wgsl {
                    wgsl.clip_space = self.clip_space;
                }
            }
            if entry_point.stage == Stage::Mesh {
                let converted = module.convert_mesh_positions(self.clip_space);
                converted.map_err(|error| entry_point.source.name_in(error))?;
            }
            if self.clip_space == ClipSpace::Vulkan {
                module.reverse_tessellation();
            }
            if self.clip_space == ClipSpace::OpenGlBottomUp {
                module.flip_point_coordinates();
            }
            let mut entry = Entry::new(module.words(), entry_point.aliases)
                .map_err(|error| entry_point.source.name_in(error))?;
            entry.wgsl = wgsl;
            for cross::Translation { dialect, glsl } in cross::translate(&module, &entry.reflection)
            {
                let glsl = glsl.map_err(|refusal| {
                    warnings::placed_reason(&refusal, &entry, &entry_point.lines)
                });
                entry.glsl.push((dialect, glsl));
            }
            entry.warnings = warnings::find(&entry, &entry_point.lines);
            entries.push(entry);
        }
        rhi_shader::package(entries)
    }
}

/// The last part of a path. A package must not depend on where its sources lie.
pub(crate) fn file_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or(path).into()
}

/// Stands in for the WGSL front end in a build without it.
#[cfg(not(feature = "wgsl"))]
fn compile_wgsl<'s>(
    source: &'s Source,
    _: &[Override],
    _: &mut HashSet<String>,
) -> Result<Vec<Compiled<'s>>> {
    let error = error!(
        Unsupported,
        "baking WGSL needs the `wgsl` cargo feature of rhi-rs"
    );
    Err(source.name_in(error))
}

/// Gives each entry point a module of its own, and returns them in the order of their stages.
fn split_entry_points(all_compiled: Vec<Compiled<'_>>) -> Result<Vec<EntryPoint<'_>>> {
    let mut entry_points = Vec::new();
    let mut budget = Budget::default();
    for compiled in all_compiled {
        let source = compiled.source;
        let name_source = |error| source.name_in(error);
        let size = compiled.module.0.walk().count();
        let count = compiled.module.0.entry_points.len();
        budget.charge_copies(size, count).map_err(name_source)?;
        let modules = compiled.module.split_entry_points().map_err(name_source)?;
        ensure!(
            !modules.is_empty(),
            Shader,
            "{}: there is no entry point",
            source.path.display()
        );
        for mut module in modules {
            module.fetch_subpass_inputs();
            budget
                .charge(&module, &compiled.lines)
                .map_err(name_source)?;
            let (stage, _) = Index::new(&module).entry_point().map_err(name_source)?;
            entry_points.push(EntryPoint {
                stage,
                source,
                module,
                aliases: compiled.aliases.clone(),
                lines: compiled.lines.clone(),
                wgsl: compiled.wgsl.clone(),
            });
        }
    }
    entry_points.sort_by_key(|entry_point| entry_point.stage);
    Ok(entry_points)
}

/// Runs `bake` on a thread with a stack of [`STACK_SIZE`], and waits for it. A panic there continues here.
fn on_large_stack(bake: impl FnOnce() -> Result<Shader> + Send) -> Result<Shader> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .name("rhi baker".into())
            .stack_size(STACK_SIZE)
            .spawn_scoped(scope, bake)
            .map_err(|cause| error!(OutOfMemory, "the baker cannot start its thread: {cause}"))?;
        match thread.join() {
            Ok(result) => result,
            Err(panic) => std::panic::resume_unwind(panic),
        }
    })
}
