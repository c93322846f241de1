//! Translates SPIR-V to GLSL and ESSL, through SPIRV-Cross.
//!
//! Slots, formats and the names that link stages are known only when a pipeline is made, so the text has
//! placeholders for them. `docs/package-format.md` lists these. They get into the text in two ways. `prepare` gives
//! variables their placeholders as debug names, which SPIRV-Cross repeats. What cannot be named, such as a binding,
//! gets a recognizable value there instead, and is replaced in the text here.

mod atomics;
mod blocks;
mod foreign;
mod prepare;
mod subgroups;
mod textures;
mod varyings;
mod workarounds;

use prepare::{Prepared, PreparedResource, marked_binding};
use rhi_shader::spirv::Module;
use rhi_shader::{Dialect, Glsl, GlslResource, Reflection, ResourceKind, Stage};
use rhi_translate::{Refusal, normalize, table, with_bounded_growth};
use spirv_cross2::compile::glsl::{CompilerOptions, GlslVersion};
use spirv_cross2::handle::VariableId;
use spirv_cross2::{Compiler, SpirvCrossError, targets};
use std::collections::HashMap;
use textures::Needs;

/// A dialect that packages hold.
struct Target {
    dialect: Dialect,
    /// What SPIRV-Cross calls the dialect.
    cross_version: GlslVersion,
}

impl Target {
    const fn glsl(version: u32, cross_version: GlslVersion) -> Self {
        Self {
            dialect: Dialect { es: false, version },
            cross_version,
        }
    }

    const fn essl(version: u32, cross_version: GlslVersion) -> Self {
        Self {
            dialect: Dialect { es: true, version },
            cross_version,
        }
    }

    fn has_compute(&self) -> bool {
        let first_version = if self.dialect.es { 310 } else { 430 };
        self.dialect.version >= first_version
    }
}

/// The oldest version of each API, the first with compute, and one with everything.
const TARGETS: [Target; 6] = [
    Target::glsl(330, GlslVersion::Glsl330),
    Target::glsl(430, GlslVersion::Glsl430),
    Target::glsl(450, GlslVersion::Glsl450),
    Target::essl(300, GlslVersion::Glsl300Es),
    Target::essl(310, GlslVersion::Glsl310Es),
    Target::essl(320, GlslVersion::Glsl320Es),
];

/// The GLSL for one dialect, or why there is none.
pub(crate) struct Translation {
    pub dialect: Dialect,
    pub glsl: Result<Glsl, Refusal>,
}

/// Translates an entry point into each dialect. A refusal does not stop the bake, since other backends need no GLSL.
pub(crate) fn translate(module: &Module, reflection: &Reflection) -> Vec<Translation> {
    let mut normal = module.clone();
    let normal = normalize(&mut normal).map(|()| &normal);
    let mut prepared_by_needs = HashMap::new();
    let mut translate_for = |target: &Target| {
        let dialect = target.dialect;
        table::check_features(reflection, dialect.target())?;
        let module = normal.clone()?;
        table::check(module, dialect.target())?;
        if dialect.es {
            varyings::check_for_es(module)?;
        }
        let needs = Needs::of(module, dialect);
        let prepared = prepared_by_needs
            .entry(needs)
            .or_insert_with(|| prepare(module, reflection, needs));
        compile(
            prepared.as_ref().map_err(Refusal::clone)?,
            target.cross_version,
        )
    };
    let mut translations = Vec::new();
    for target in &TARGETS {
        if reflection.stage != Stage::Compute || target.has_compute() {
            translations.push(Translation {
                dialect: target.dialect,
                glsl: translate_for(target),
            });
        }
    }
    translations
}

fn prepare(module: &Module, reflection: &Reflection, needs: Needs) -> Result<Prepared, Refusal> {
    let mut used = reflection.resources.iter().filter(|resource| resource.used);
    if used.any(|resource| resource.kind == ResourceKind::Sampler && resource.count > 1) {
        return Err(Refusal::new(
            "an array of separate samplers",
            "use an array of combined samplers",
        ));
    }
    with_bounded_growth(&mut module.clone(), |module| {
        foreign::rewrite(module)?;
        textures::rewrite(module, needs)?;
        varyings::simplify(module, reflection.stage);
        Prepared::new(module, reflection)
    })
}

fn refused(cause: SpirvCrossError) -> Refusal {
    if cause
        .to_string()
        .contains("image format not supported in ES")
    {
        return Refusal::new(
            "a storage image of a format that OpenGL ES lacks",
            "declare it with four channels, or with one of 32 bits, such as `rgba16f` or `r32f`",
        );
    }
    Refusal::unforeseen("SPIRV-Cross", cause)
}

fn compile(prepared: &Prepared, version: GlslVersion) -> Result<Glsl, Refusal> {
    let module = spirv_cross2::Module::from_words(&prepared.words);
    let mut compiler = Compiler::<targets::Glsl>::new(module).map_err(refused)?;
    let mut resources: Vec<GlslResource> = prepared
        .resources
        .iter()
        .map(PreparedResource::stored)
        .collect();
    combine_samplers(&mut compiler, prepared, &mut resources)?;

    let compiled = compiler.compile(&options(version)).map_err(refused)?;
    let mut source = correct_output(compiled.as_ref(), version);
    source = subgroups::call_built_ins(source, &prepared.stand_ins);
    for (number, resource) in prepared.resources.iter().enumerate() {
        source = insert_slot_and_format(&source, number, resource);
        if resource.is_block {
            // SAFETY: the variable is one of the module that this compiler was made from.
            let variable = unsafe { compiled.create_handle(VariableId::from(resource.variable)) };
            if let Some(declared_name) = compiled
                .remapped_declared_block_name(variable)
                .map_err(refused)?
            {
                source = rename_block(&source, &declared_name, number);
            }
        }
        if resource.is_restrict_buffer {
            source = restore_restrict(&source, number);
        }
    }
    Ok(Glsl { source, resources })
}

/// OpenGL has no separate samplers. So each pair of a texture and a sampler that the code uses becomes a combined
/// sampler, which is added to `resources`.
fn combine_samplers(
    compiler: &mut Compiler<targets::Glsl>,
    prepared: &Prepared,
    resources: &mut Vec<GlslResource>,
) -> Result<(), Refusal> {
    // A texture that is only fetched from or measured is paired with a dummy, which is no resource.
    let dummy_sampler = compiler
        .create_dummy_sampler_for_combined_images()
        .map_err(refused)?;
    compiler
        .build_combined_image_samplers(dummy_sampler)
        .map_err(refused)?;
    for pair in compiler.combined_image_samplers().map_err(refused)? {
        let texture = prepared.reflected_index(pair.image_id.id());
        let sampler = prepared.reflected_index(pair.sampler_id.id());
        compiler
            .set_name(pair.combined_id, resource_name(resources.len()))
            .map_err(refused)?;
        resources.push(GlslResource {
            resource: texture,
            sampler,
        });
    }
    Ok(())
}

fn options(version: GlslVersion) -> CompilerOptions {
    let mut options = CompilerOptions::default();
    options.version = version;
    options.enable_420pack_extension = false;
    options.es_default_float_precision_highp = true;
    // Its wrapper functions, meant for old AMD drivers, do not compile for arrays.
    options.enable_row_major_load_workaround = false;
    options
}

/// Corrects what SPIRV-Cross writes that would keep stages from compiling or linking.
fn correct_output(source: &str, version: GlslVersion) -> String {
    // Where it flattens a block for ESSL 3.00, SPIRV-Cross may take its own names for reserved, in one stage only.
    let source = source.replace("_RESERVED_IDENTIFIER_FIXUP", "");
    let source = enable_viewport_index(source);
    // Only the oldest version wants an input to be as invariant as its output. Drivers refuse that in the others.
    match version {
        GlslVersion::Glsl330 => source,
        _ => source.replace("invariant in ", "in "),
    }
}

/// The placeholder for the name of element `number` of [`Glsl::resources`].
fn resource_name(number: usize) -> String {
    format!("RHI_resource{number}_")
}

/// Replaces the marked binding of a storage resource, and any format that only stands in, with placeholders.
fn insert_slot_and_format(source: &str, number: usize, resource: &PreparedResource) -> String {
    let marked = format!("binding = {}", marked_binding(number));
    let slot = format!("binding = RHI_slot{number}_");
    let source = source.replace(&marked, &slot);
    match resource.stand_in_format {
        Some(format) => source.replace(
            &format!("{slot}, {format})"),
            &format!("{slot}, RHI_format{number}_)"),
        ),
        None => source,
    }
}

/// Gives a block its placeholder for a name. That is not done through debug names, as blocks may share a type.
fn rename_block(source: &str, declared_name: &str, number: usize) -> String {
    let placeholder = resource_name(number);
    let source = source.replace(
        &format!(" {declared_name}\n{{"),
        &format!(" {placeholder}\n{{"),
    );
    // The type may also be declared as a plain structure of the same name, which has to keep that name.
    source.replace(
        &format!("struct {placeholder}"),
        &format!("struct {declared_name}"),
    )
}

/// Gives a storage buffer back the `restrict` that SPIRV-Cross was not shown, so that drivers can still use it.
/// Images do without: a driver may refuse to pass a `restrict` one to a parameter that lacks the qualifier.
///
/// The comment tells this text from the first release's, whose order of loads may rely on `restrict`.
fn restore_restrict(source: &str, number: usize) -> String {
    let declaration = format!("buffer {}\n", resource_name(number));
    source.replace(
        &declaration,
        &format!("/* ordered */ restrict {declaration}"),
    )
}

/// SPIRV-Cross names the extension that lets a stage with no geometry choose a layer, but not for a viewport alone.
fn enable_viewport_index(source: String) -> String {
    const EXTENSION: &str = "#extension GL_ARB_shader_viewport_layer_array : require";
    let is_geometry = source.contains("EmitVertex()");
    if !source.contains("gl_ViewportIndex =") || is_geometry || source.contains(EXTENSION) {
        return source;
    }
    // It goes after the first line, which has to be the version.
    source.replacen('\n', &format!("\n{EXTENSION}\n"), 1)
}
