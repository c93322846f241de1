use crate::{Language, Source, cross, glsl, qsb};
use rhi_shader::spirv::{ClipSpace, Index, Module};
use rhi_shader::{Entry, Result, Scalar, Shader, Stage, ensure};
use std::path::PathBuf;

/// Bakes one or more sources into one [`Shader`]. GLSL stages are linked together, so they need no explicit locations.
#[derive(Clone, Debug, Default)]
#[doc(alias = "QShaderBaker")]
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

    /// Gives a value to a WGSL `override`, by its name or its `@id`. Overrides are fixed by baking.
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
        ensure!(!self.sources.is_empty(), InvalidInput, "there is nothing to bake; add a source");
        let files = self.sources.iter().filter(|source| source.is_file());
        let mut dependencies: Vec<PathBuf> = files.map(|source| source.path.clone()).collect();
        let shader = self.compile(&mut dependencies).and_then(|compiled| self.package(compiled));
        self.dependencies = dependencies;
        shader
    }

    fn compile(&self, dependencies: &mut Vec<PathBuf>) -> Result<Vec<Compiled<'_>>> {
        let (mut compiled, mut stages) = (Vec::new(), Vec::new());
        for source in &self.sources {
            let modules = match source.known_language()? {
                Language::Glsl => {
                    stages.push(source);
                    continue;
                }
                #[cfg(feature = "wgsl")]
                Language::Wgsl => {
                    crate::source::decode(&source.read()?).and_then(|text| crate::wgsl::compile(&text, &self.overrides))
                }
                #[cfg(not(feature = "wgsl"))]
                Language::Wgsl => {
                    Err(rhi_shader::error!(Unsupported, "baking WGSL needs the `wgsl` cargo feature of rhi-rs"))
                }
                Language::SpirV => Module::from_bytes(&source.read()?).map(|module| vec![module]),
                Language::Qsb => qsb::extract(&source.read()?).map(|module| vec![module]),
            };
            let modules = modules.map_err(|error| error.about(source.path.display()))?;
            compiled.extend(modules.into_iter().map(|module| Compiled { source, module, aliases: Vec::new() }));
        }
        let has_wgsl = self.sources.iter().any(|source| source.known_language() == Ok(Language::Wgsl));
        ensure!(has_wgsl || self.overrides.is_empty(), InvalidInput, "overrides are for WGSL, and no source is WGSL");
        compiled.extend(glsl::compile(&stages, &self.defines, &self.include_dirs, dependencies)?);
        Ok(compiled)
    }

    fn package(&self, compiled: Vec<Compiled<'_>>) -> Result<Shader> {
        let mut entry_points = Vec::new();
        for Compiled { source, module, aliases } in compiled {
            let named = |error: rhi_shader::Error| error.about(source.path.display());
            let modules = module.split_entry_points().map_err(named)?;
            ensure!(!modules.is_empty(), Shader, "{}: there is no entry point", source.path.display());
            for module in modules {
                let stage = Index::new(&module).entry_point().map_err(named)?.0;
                entry_points.push((stage, Compiled { source, module, aliases: aliases.clone() }));
            }
        }
        entry_points.sort_by_key(|(stage, _)| *stage);
        let positioning = [Stage::Vertex, Stage::TessellationEvaluation, Stage::Geometry];
        let last = entry_points.iter().map(|(stage, _)| *stage).rfind(|stage| positioning.contains(stage));

        let mut entries = Vec::new();
        for (stage, Compiled { source, mut module, aliases }) in entry_points {
            if Some(stage) == last {
                module.convert_clip_space(self.clip_space);
            }
            if self.clip_space == ClipSpace::Vulkan {
                module.reverse_tessellation();
            }
            let entry = Entry::new(module.words(), aliases).map_err(|error| error.about(source.path.display()))?;
            entries.push(Entry { glsl: cross::translate(&module, &entry.reflection), ..entry });
        }
        let shader = rhi_shader::package(entries)?;
        shader.warnings().iter().for_each(|warning| log::warn!("{}: {warning}", self.sources[0].path.display()));
        Ok(shader)
    }
}
