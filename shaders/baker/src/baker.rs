use crate::{Language, Source, cross, glsl, qsb};
use rhi_shader::spirv::{ClipSpace, Index, Module};
use rhi_shader::{Entry, Result, Scalar, Shader, Stage, bail, ensure, error};
use std::path::PathBuf;

/// The compilers recurse once for each operator of an expression, and this holds the longest statement that GLSL may
/// have. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 256 << 20;

/// Bakes one or more sources into one [`Shader`]. GLSL stages are linked together, so they need no explicit locations.
#[derive(Clone, Debug, Default)]
#[doc(alias = "QShaderBaker")]
#[must_use]
pub struct Baker {
    sources: Vec<Source>,
    defines: Vec<(String, String)>,
    include_dirs: Vec<PathBuf>,
    overrides: Vec<(String, Scalar)>,
    clip_space: ClipSpace,
    dependencies: Vec<PathBuf>,
}

/// A module as a front end made it.
pub(crate) struct Compiled<'s> {
    pub source: &'s Source,
    pub module: Module,
    pub aliases: Vec<(u32, u32)>,
}

impl Baker {
    /// A baker with no sources.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a source.
    pub fn source(mut self, source: Source) -> Self {
        self.sources.push(source);
        self
    }

    /// Defines a macro in GLSL.
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.defines.push((name.into(), value.to_string()));
        self
    }

    /// Adds a folder in which `#include` looks, after the folder of the including file.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_dirs.push(folder.into());
        self
    }

    /// Gives a value to a WGSL `override`, by its name or its `@id`, in each source that has it. Baking fixes it.
    pub fn override_value(mut self, name: impl Into<String>, value: impl Into<Scalar>) -> Self {
        self.overrides.push((name.into(), value.into()));
        self
    }

    /// States the convention in which the last stage before rasterization writes positions.
    pub fn clip_space(self, clip_space: ClipSpace) -> Self {
        Self { clip_space, ..self }
    }

    /// The files that the last bake read or tried to, includes too. Watch these to know when to bake again.
    pub fn dependencies(&self) -> &[PathBuf] {
        &self.dependencies
    }

    /// Reads and compiles the sources. Errors name the file and line.
    pub fn bake(&mut self) -> Result<Shader> {
        ensure!(
            !self.sources.is_empty(),
            InvalidInput,
            "there is nothing to bake; add a source"
        );
        let files = self.sources.iter().filter(|source| source.is_file());
        let mut dependencies: Vec<PathBuf> = files.map(|source| source.path.clone()).collect();
        let shader = on_large_stack(|| {
            self.compile(&mut dependencies)
                .and_then(|compiled| self.package(compiled))
        });
        self.dependencies = dependencies;
        let shader = shader?;
        shader
            .warnings()
            .iter()
            .for_each(|warning| log::warn!("{}: {warning}", self.sources[0].path.display()));
        Ok(shader)
    }

    fn compile(&self, dependencies: &mut Vec<PathBuf>) -> Result<Vec<Compiled<'_>>> {
        let (mut compiled, mut stages) = (Vec::new(), Vec::new());
        #[cfg_attr(not(feature = "wgsl"), expect(unused_mut))]
        let mut undeclared: Vec<&str> = self.overrides.iter().map(|(name, _)| &**name).collect();
        for source in &self.sources {
            let named = |error: rhi_shader::Error| error.about(source.path.display());
            let modules = match source.known_language()? {
                Language::Glsl => {
                    stages.push(source);
                    continue;
                }
                #[cfg(feature = "wgsl")]
                Language::Wgsl => crate::wgsl::compile(source, &self.overrides, &mut undeclared)?,
                #[cfg(not(feature = "wgsl"))]
                Language::Wgsl => {
                    return Err(named(error!(
                        Unsupported,
                        "baking WGSL needs the `wgsl` cargo feature of rhi-rs"
                    )));
                }
                Language::SpirV => vec![Module::from_bytes(&source.read()?).map_err(named)?],
                Language::Qsb => vec![qsb::extract(&source.read()?).map_err(named)?],
            };
            compiled.extend(modules.into_iter().map(|module| Compiled {
                source,
                module,
                aliases: Vec::new(),
            }));
        }
        if let Some(name) = undeclared.first() {
            bail!(
                InvalidInput,
                "no WGSL source has an override named `{name}`"
            );
        }
        compiled.extend(glsl::compile(
            &stages,
            &self.defines,
            &self.include_dirs,
            dependencies,
        )?);
        Ok(compiled)
    }

    fn package(&self, compiled: Vec<Compiled<'_>>) -> Result<Shader> {
        let mut entry_points = Vec::new();
        for Compiled {
            source,
            module,
            aliases,
        } in compiled
        {
            let named = |error: rhi_shader::Error| error.about(source.path.display());
            let modules = module.split_entry_points().map_err(named)?;
            ensure!(
                !modules.is_empty(),
                Shader,
                "{}: there is no entry point",
                source.path.display()
            );
            for module in modules {
                let stage = Index::new(&module).entry_point().map_err(named)?.0;
                entry_points.push((
                    stage,
                    Compiled {
                        source,
                        module,
                        aliases: aliases.clone(),
                    },
                ));
            }
        }
        entry_points.sort_by_key(|(stage, _)| *stage);
        let positioning = [
            Stage::Vertex,
            Stage::TessellationEvaluation,
            Stage::Geometry,
        ];
        let last = entry_points
            .iter()
            .map(|(stage, _)| *stage)
            .rfind(|stage| positioning.contains(stage));

        let mut entries = Vec::new();
        for (
            stage,
            Compiled {
                source,
                mut module,
                aliases,
            },
        ) in entry_points
        {
            if Some(stage) == last {
                module.convert_clip_space(self.clip_space);
            }
            if self.clip_space == ClipSpace::Vulkan {
                module.reverse_tessellation();
            }
            let entry = Entry::new(module.words(), aliases)
                .map_err(|error| error.about(source.path.display()))?;
            entries.push(Entry {
                glsl: cross::translate(&module, &entry.reflection),
                ..entry
            });
        }
        rhi_shader::package(entries)
    }
}

fn on_large_stack(bake: impl FnOnce() -> Result<Shader> + Send) -> Result<Shader> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .name("rhi baker".into())
            .stack_size(STACK_SIZE)
            .spawn_scoped(scope, bake);
        let thread = thread
            .map_err(|cause| error!(OutOfMemory, "the baker cannot start its thread: {cause}"))?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
