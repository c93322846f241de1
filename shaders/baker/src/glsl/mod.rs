//! GLSL to SPIR-V, through glslang.

mod glslang;
mod includes;
mod keywords;
mod limits;
mod rewrite;
mod tokens;
mod version;

use crate::Source;
use crate::baker::Compiled;
use crate::source::decode;
use includes::Includes;
use rhi_shader::spirv::{Index, Module};
use rhi_shader::{Result, Stage, ensure, error};
use rspirv::spirv::{Decoration, StorageClass};
use std::path::PathBuf;

/// Compiles the sources, linking the graphics stages together. Adds included files to `dependencies`.
pub(crate) fn compile<'s>(
    sources: &[&'s Source],
    defines: &[(String, String)],
    include_dirs: &[PathBuf],
    dependencies: &mut Vec<PathBuf>,
) -> Result<Vec<Compiled<'s>>> {
    let (mut stages, mut texts) = (Vec::new(), Vec::new());
    for source in sources {
        let (stage, file) = (source.known_stage()?, source.path.display());
        ensure!(
            !stages.contains(&stage),
            InvalidInput,
            "{file}: this is a second {stage} shader; bake it apart"
        );
        stages.push(stage);
        texts.push(
            decode(&source.read()?)
                .map_err(|error| error.about(file))?
                .into_owned(),
        );
    }
    let mut program = Program {
        sources,
        stages,
        defines,
        include_dirs,
        dependencies,
    };
    match version::raise(&texts) {
        // The later version has more keywords, which the shaders may use as names.
        Some(raised) => program
            .compile(&raised)
            .or_else(|error| program.compile(&texts).map_err(|_| error)),
        None => program.compile(&texts),
    }
}

/// Under its relaxed rules, glslang turns an argument such as `samplers[1]` or `sampler2D(t, s)` into a new global
/// with no binding, if it is made of a function's parameters.
fn has_invented_texture(module: &Module) -> bool {
    let index = Index::new(module);
    let is_unbound = |id| !index.has(id, None, Decoration::Binding);
    index
        .variables()
        .any(|(id, class)| class == StorageClass::UniformConstant && is_unbound(id))
}

/// Sources that are compiled together. Its methods take a text for each.
struct Program<'a, 's> {
    sources: &'a [&'s Source],
    stages: Vec<Stage>,
    defines: &'a [(String, String)],
    include_dirs: &'a [PathBuf],
    dependencies: &'a mut Vec<PathBuf>,
}

impl<'s> Program<'_, 's> {
    fn compile(&mut self, texts: &[String]) -> Result<Vec<Compiled<'s>>> {
        let compiled = self.compile_with(&[], texts)?;
        let spoiled = compiled
            .iter()
            .filter(|stage| has_invented_texture(&stage.module));
        let strict: Vec<Stage> = spoiled
            .map(|stage| stage.source.known_stage())
            .collect::<Result<_>>()?;
        if strict.is_empty() {
            return Ok(compiled);
        }
        self.compile_with(&strict, texts).map_err(|cause| {
            error!(
                Unsupported,
                "{cause}\nonly Vulkan's GLSL can index a function's parameter of samplers, or combine its texture and \
                 sampler; do that in the caller, or put loose uniforms in a block"
            )
        })
    }

    /// The `strict` stages are held to Vulkan's rules.
    fn compile_with(&mut self, strict: &[Stage], texts: &[String]) -> Result<Vec<Compiled<'s>>> {
        let tessellation = [Stage::TessellationControl, Stage::TessellationEvaluation];
        let (links_patches, mut stages) = (
            tessellation.iter().all(|stage| self.stages.contains(stage)),
            Vec::new(),
        );
        for ((&source, &stage), text) in self.sources.iter().zip(&self.stages).zip(texts) {
            let named = |error: rhi_shader::Error| error.about(source.path.display());
            let text = rewrite::insert_header(text, self.defines).map_err(named)?;
            let mut includes = Includes::new(&source.path, self.include_dirs, self.dependencies);
            let (mut unit, text) =
                glslang::Unit::preprocess(stage, &text, !strict.contains(&stage), &mut includes)?;
            limits::check_statements(&text).map_err(named)?;
            let (text, aliases) =
                rewrite::mend(&keywords::avoid(&text), stage, links_patches).map_err(named)?;
            unit.parse(&text, &includes)?;
            stages.push((source, unit, aliases));
        }
        stages.sort_by_key(|(_, unit, _)| unit.stage);

        let mut compiled = Vec::new();
        for group in stages.chunk_by(|_, (_, unit, _)| unit.stage != Stage::Compute) {
            let names: Vec<String> = group
                .iter()
                .map(|(source, ..)| source.path.display().to_string())
                .collect();
            let units: Vec<&glslang::Unit> = group.iter().map(|(_, unit, _)| unit).collect();
            let modules = glslang::link(&units).map_err(|error| error.about(names.join(", ")))?;
            for ((source, _, aliases), words) in group.iter().zip(modules) {
                let mut module =
                    Module::parse(&words).map_err(|error| error.about(source.path.display()))?;
                keywords::restore_names(&mut module);
                compiled.push(Compiled {
                    source,
                    module,
                    aliases: aliases.clone(),
                });
            }
        }
        Ok(compiled)
    }
}
