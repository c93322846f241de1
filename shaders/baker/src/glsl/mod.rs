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
    let compiled = compile_with(&[], sources, defines, include_dirs, dependencies)?;
    let spoiled = compiled.iter().filter(|stage| has_invented_texture(&stage.module));
    let strict: Vec<Stage> = spoiled.map(|stage| stage.source.known_stage()).collect::<Result<_>>()?;
    if strict.is_empty() {
        return Ok(compiled);
    }
    compile_with(&strict, sources, defines, include_dirs, dependencies).map_err(|cause| {
        error!(
            Unsupported,
            "{cause}\nonly Vulkan's GLSL can index a function's parameter of samplers, or combine its texture and \
             sampler; do that in the caller, or put loose uniforms in a block"
        )
    })
}

/// Under its relaxed rules, glslang turns an argument such as `samplers[1]` or `sampler2D(t, s)` into a new global
/// with no binding, if it is made of a function's parameters.
fn has_invented_texture(module: &Module) -> bool {
    let index = Index::new(module);
    let is_unbound = |id| !index.has(id, None, Decoration::Binding);
    index.variables().any(|(id, class)| class == StorageClass::UniformConstant && is_unbound(id))
}

/// The `strict` stages are held to Vulkan's rules.
fn compile_with<'s>(
    strict: &[Stage],
    sources: &[&'s Source],
    defines: &[(String, String)],
    include_dirs: &[PathBuf],
    dependencies: &mut Vec<PathBuf>,
) -> Result<Vec<Compiled<'s>>> {
    let has = |stage| sources.iter().any(|source| source.known_stage() == Ok(stage));
    let links_patches = has(Stage::TessellationControl) && has(Stage::TessellationEvaluation);
    let mut stages = Vec::new();
    for &source in sources {
        let (stage, bytes) = (source.known_stage()?, source.read()?);
        let named = |error: rhi_shader::Error| error.about(source.path.display());
        let repeated = stages.iter().any(|(_, unit, _): &(_, glslang::Unit, _)| unit.stage == stage);
        ensure!(!repeated, InvalidInput, "{}: this is a second {stage} shader; bake it apart", source.path.display());
        let text = decode(&bytes).map_err(named)?;
        let mut parse = |text: &str| -> Result<_> {
            let text = rewrite::insert_header(text, defines).map_err(named)?;
            let mut includes = Includes::new(&source.path, include_dirs, dependencies);
            let (mut unit, text) = glslang::Unit::preprocess(stage, &text, !strict.contains(&stage), &mut includes)?;
            limits::check_statements(&text).map_err(named)?;
            let (text, aliases) = rewrite::mend(&keywords::avoid(&text), stage, links_patches).map_err(named)?;
            unit.parse(&text, &includes).map(|()| (unit, aliases))
        };
        let (unit, aliases) = match version::raise(&text) {
            // The later version has more keywords, which the shader may use as names.
            Some(raised) => parse(&raised).or_else(|error| parse(&text).map_err(|_| error))?,
            None => parse(&text)?,
        };
        stages.push((source, unit, aliases));
    }
    stages.sort_by_key(|(_, unit, _)| unit.stage);

    let mut compiled = Vec::new();
    for group in stages.chunk_by(|_, (_, unit, _)| unit.stage != Stage::Compute) {
        let names: Vec<String> = group.iter().map(|(source, ..)| source.path.display().to_string()).collect();
        let units: Vec<&glslang::Unit> = group.iter().map(|(_, unit, _)| unit).collect();
        let modules = glslang::link(&units).map_err(|error| error.about(names.join(", ")))?;
        for ((source, _, aliases), words) in group.iter().zip(modules) {
            let mut module = Module::parse(&words).map_err(|error| error.about(source.path.display()))?;
            keywords::restore_names(&mut module);
            compiled.push(Compiled { source, module, aliases: aliases.clone() });
        }
    }
    Ok(compiled)
}
