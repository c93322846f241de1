//! Compiles GLSL to SPIR-V, through glslang.
//!
//! glslang reads GLSL by Vulkan's rules, and its relaxed rules admit most of OpenGL's GLSL as well. For the forms that
//! people write and it still refuses or silently ignores, the text is edited. Each stage goes through these steps:
//!
//! 1. `version` may raise its version, and `header` adds the defines.
//! 2. glslang preprocesses it, and `includes` finds the files that it asks for. `rehearsal` checks before that the work
//!    will end soon, and `limits` afterwards that parsing will.
//! 3. `keywords`, `initializers`, `arguments`, `workgroup_size` and `patch_arrays` edit the preprocessed text.
//! 4. glslang parses the result, and links the graphics stages together.
//!
//! No edit changes the number of a line, so errors point into the author's text.

mod arguments;
mod arrays;
mod cube_bias;
mod edits;
mod glslang;
mod header;
mod includes;
mod initializers;
mod integers;
mod keywords;
mod limits;
mod patch_arrays;
mod rehearsal;
mod tokens;
mod version;
mod workgroup_size;

pub(crate) use glslang::check_for_opengl;
pub(crate) use header::Define;

use crate::Source;
use crate::baker::{Compiled, file_name};
use includes::Includes;
use rhi_shader::spirv::{Index, Lines, Module};
use rhi_shader::{Result, Stage, ensure, error};
use rspirv::spirv::{Decoration, StorageClass};
use std::path::PathBuf;

/// Compiles the sources, linking the graphics stages together. Adds included files to `dependencies`.
pub(crate) fn compile<'s>(
    sources: &[&'s Source],
    defines: &[Define],
    include_dirs: &[PathBuf],
    dependencies: &mut Vec<PathBuf>,
) -> Result<Vec<Compiled<'s>>> {
    let stages = read_stages(sources)?;
    let has_stage = |wanted| stages.iter().any(|text| text.stage == wanted);
    let mut compiler = Compiler {
        defines,
        include_dirs,
        dependencies,
        links_patches: has_stage(Stage::TessellationControl)
            && has_stage(Stage::TessellationEvaluation),
    };

    let texts: Vec<&str> = stages.iter().map(|stage| stage.text.as_str()).collect();
    if !version::should_raise(&texts) {
        return compiler.compile(&stages);
    }
    let mut raised = stages.clone();
    for stage in &mut raised {
        stage.text = version::raise(&stage.text);
    }
    match compiler.compile(&raised) {
        Ok(compiled) => Ok(compiled),
        // The later version has more keywords, which the shaders may use as names. If they fail in their own
        // version too, the first error is the one to report.
        Err(first_error) => compiler.compile(&stages).map_err(|_| first_error),
    }
}

/// The text of one stage.
#[derive(Clone)]
struct StageText<'s> {
    source: &'s Source,
    stage: Stage,
    text: String,
}

/// One stage, ready to be linked.
struct ParsedStage<'s> {
    source: &'s Source,
    unit: glslang::Unit,
    /// The hidden constants that were added to the text, as in [`Entry::aliases`](rhi_shader::Entry::aliases).
    aliases: Vec<(u32, u32)>,
    /// The path for each of the numbers by which glslang knows files.
    files: Vec<PathBuf>,
}

impl ParsedStage<'_> {
    /// The name of the file that glslang calls `number`. It has no name for the source itself.
    fn file_name(&self, number: &str) -> String {
        let file = number
            .parse()
            .ok()
            .and_then(|number: usize| self.files.get(number));
        file_name(&file.unwrap_or(&self.source.path).to_string_lossy())
    }
}

fn read_stages<'s>(sources: &[&'s Source]) -> Result<Vec<StageText<'s>>> {
    let mut stages: Vec<StageText<'s>> = Vec::new();
    for &source in sources {
        let stage = source.known_stage()?;
        ensure!(
            stages.iter().all(|earlier| earlier.stage != stage),
            InvalidInput,
            "{}: this is a second {stage} shader; bake it apart",
            source.path.display()
        );
        let text = source.read_text()?;
        stages.push(StageText {
            source,
            stage,
            text,
        });
    }
    Ok(stages)
}

/// What stays the same between the attempts to compile a set of stages.
struct Compiler<'a> {
    defines: &'a [Define],
    include_dirs: &'a [PathBuf],
    dependencies: &'a mut Vec<PathBuf>,
    /// Whether both tessellation stages are present, so that variables of a whole patch have to link.
    links_patches: bool,
}

impl Compiler<'_> {
    /// Compiles under the relaxed rules, and then again under Vulkan's for any stage that those got wrong.
    fn compile<'s>(&mut self, stages: &[StageText<'s>]) -> Result<Vec<Compiled<'s>>> {
        let relaxed = self.parse_and_link(stages, &[])?;
        let mut strict_stages = Vec::new();
        for compiled in &relaxed {
            if has_invented_texture(&compiled.module) {
                strict_stages.push(compiled.source.known_stage()?);
            }
        }
        if strict_stages.is_empty() {
            return Ok(relaxed);
        }
        self.parse_and_link(stages, &strict_stages).map_err(|cause| {
            error!(
                Unsupported,
                "{cause}\nonly Vulkan's GLSL can index a function's parameter of samplers, or combine its texture and \
                 sampler; do that in the caller, or put loose uniforms in a block"
            )
        })
    }

    /// The `strict_stages` are held to Vulkan's rules, and the others to the relaxed ones.
    fn parse_and_link<'s>(
        &mut self,
        stages: &[StageText<'s>],
        strict_stages: &[Stage],
    ) -> Result<Vec<Compiled<'s>>> {
        let mut parsed = Vec::new();
        for stage in stages {
            let is_relaxed = !strict_stages.contains(&stage.stage);
            parsed.push(self.parse(stage, is_relaxed)?);
        }
        parsed.sort_by_key(|stage| (stage.unit.stage == Stage::Fragment, stage.unit.stage));

        let (graphics, others): (Vec<_>, Vec<_>) = parsed.into_iter().partition(|stage| {
            stage.unit.stage == Stage::Fragment || stage.unit.stage.precedes_rasterization()
        });
        let mut compiled = link(&graphics)?;
        // Each of these is a program of its own.
        for stage in others.chunks(1) {
            compiled.extend(link(stage)?);
        }
        Ok(compiled)
    }

    fn parse<'s>(&mut self, input: &StageText<'s>, is_relaxed: bool) -> Result<ParsedStage<'s>> {
        let source = input.source;
        let name_source = |error| source.name_in(error);
        let with_header =
            header::insert(&input.text, input.stage, self.defines).map_err(name_source)?;
        rehearsal::check(
            &with_header,
            &source.path,
            self.include_dirs,
            self.dependencies,
        )?;
        let mut includes = Includes::new(&source.path, self.include_dirs, self.dependencies);
        let mut unit =
            glslang::Unit::preprocess(input.stage, &with_header, is_relaxed, &mut includes)?;
        let preprocessed = unit.preprocessed_text();
        limits::check(&preprocessed).map_err(name_source)?;

        let text = keywords::rename_conflicts(&preprocessed);
        let code = tokens::code_tokens(&text);
        let mut edits = initializers::keep(&text, &code);
        edits.extend(arguments::read_in_order(&code));
        let mut aliases = Vec::new();
        if input.stage.has_workgroups() {
            edits.extend(workgroup_size::declare(&code, &mut aliases).map_err(name_source)?);
        }
        if input.stage == Stage::Fragment {
            edits.extend(cube_bias::mark(&text, &code));
        }
        if self.links_patches {
            edits.extend(patch_arrays::wrap_in_blocks(&code));
        }

        unit.parse(&edits::apply(&text, edits), &includes)?;
        Ok(ParsedStage {
            source,
            unit,
            aliases,
            files: includes.into_files(),
        })
    }
}

/// Links the stages of one program, and returns a module for each.
fn link<'s>(stages: &[ParsedStage<'s>]) -> Result<Vec<Compiled<'s>>> {
    if stages.is_empty() {
        return Ok(Vec::new());
    }
    let units: Vec<&glslang::Unit> = stages.iter().map(|stage| &stage.unit).collect();
    let names: Vec<String> = stages
        .iter()
        .map(|stage| stage.source.path.display().to_string())
        .collect();
    let spirv = glslang::link(&units).map_err(|error| error.about(names.join(", ")))?;

    let mut compiled = Vec::new();
    for (stage, words) in stages.iter().zip(spirv) {
        let source = stage.source;
        let mut module = Module::parse(&words).map_err(|error| source.name_in(error))?;
        keywords::restore_debug_names(&mut module);
        cube_bias::restore(&mut module);
        compiled.push(Compiled {
            source,
            lines: Lines::of(&module, |number| stage.file_name(number)),
            module,
            aliases: stage.aliases.clone(),
            wgsl: None,
        });
    }
    Ok(compiled)
}

/// Under its relaxed rules, glslang turns an argument such as `samplers[1]` or `sampler2D(t, s)` into a new global
/// with no binding, if it is made of a function's parameters.
fn has_invented_texture(module: &Module) -> bool {
    let index = Index::new(module);
    let mut textures = index.variables_in(StorageClass::UniformConstant);
    textures.any(|variable| !index.has(variable, None, Decoration::Binding))
}
