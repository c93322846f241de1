//! SPIR-V to GLSL and ESSL, through SPIRV-Cross.
//!
//! Slots, formats and the names that link stages are known only when a pipeline is made, so the text has
//! placeholders for them. `docs/package-format.md` lists these.

mod workarounds;

use rhi_shader::spirv::{Index, Module};
use rhi_shader::{Dialect, Glsl, GlslResource, Reflection, ResourceKind, Stage};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};
use spirv_cross2::compile::glsl::{CompilerOptions, GlslVersion};
use spirv_cross2::handle::VariableId;
use spirv_cross2::{Compiler, targets};
use std::collections::HashSet;
use std::error::Error;

/// The oldest version of each API, the first with compute, and one with everything.
const DIALECTS: [(bool, u32, GlslVersion); 6] = [
    (false, 330, GlslVersion::Glsl330),
    (false, 430, GlslVersion::Glsl430),
    (false, 450, GlslVersion::Glsl450),
    (true, 300, GlslVersion::Glsl300Es),
    (true, 310, GlslVersion::Glsl310Es),
    (true, 320, GlslVersion::Glsl320Es),
];

/// Storage resources get this binding plus their index, to be found in the text and replaced.
const MARKED_BINDING: u32 = 700_000;

pub(crate) fn translate(
    module: &Module,
    reflection: &Reflection,
) -> Vec<(Dialect, Result<Glsl, String>)> {
    let prepared = prepare(module.clone(), reflection);
    let possible = |&(_, version, _): &(bool, u32, _)| {
        reflection.stage != Stage::Compute || ![300, 330].contains(&version)
    };
    let translate = |(es, version, target)| {
        let glsl = match &prepared {
            Ok(prepared) => {
                compile(prepared, reflection, target).map_err(|cause| cause.to_string())
            }
            Err(cause) => Err(cause.to_string()),
        };
        (Dialect { es, version }, glsl)
    };
    DIALECTS
        .into_iter()
        .filter(possible)
        .map(translate)
        .collect()
}

/// A module with placeholders for names.
struct Prepared {
    words: Vec<u32>,
    /// The variable behind each entry of [`Glsl::resources`].
    resources: Vec<(u32, GlslResource)>,
}

/// A format that the text holds in place of a storage texture's missing one.
fn stand_in_format(kind: &ResourceKind) -> Option<&'static str> {
    let ResourceKind::StorageTexture(texture) = kind else {
        return None;
    };
    texture
        .format_qualifier
        .is_none()
        .then(|| texture.stand_in_format())
}

fn prepare(mut module: Module, reflection: &Reflection) -> rhi_shader::Result<Prepared> {
    let original = module.clone();
    let index = Index::new(&original);
    let bound = index.bound_variables();
    workarounds::apply(&mut module, &index)?;
    let (mut names, mut resources, mut unused) = (Vec::new(), Vec::new(), HashSet::new());
    let is_binding =
        |operand: &Operand| matches!(operand, Operand::Decoration(Decoration::Binding));
    module
        .0
        .annotations
        .retain(|annotation| !annotation.operands.iter().any(is_binding));

    for (position, (&id, resource)) in (0..).zip(bound.resources.iter().zip(&reflection.resources))
    {
        if !resource.used {
            unused.insert(id);
            continue;
        }
        if matches!(
            resource.kind,
            ResourceKind::StorageBuffer(_) | ResourceKind::StorageTexture(_)
        ) {
            let marked = Operand::LiteralBit32(MARKED_BINDING + resources.len() as u32);
            module.decorate(id, Decoration::Binding, Some(marked));
        }
        if let Some(format) = stand_in_format(&resource.kind) {
            module.set_image_format(id, format)?;
        }
        resources.push((
            id,
            GlslResource {
                resource: Some(position),
                sampler: None,
            },
        ));
    }
    module.remove(&unused);
    resources.extend(bound.loose_uniforms.map(|id| {
        (
            id,
            GlslResource {
                resource: None,
                sampler: None,
            },
        )
    }));
    for (n, &(id, _)) in resources.iter().enumerate() {
        let is_block = index.opcode(index.pointee(id)) == Op::TypeStruct;
        names.push((
            id,
            format!("RHI_{}{n}_", if is_block { "instance" } else { "resource" }),
        ));
    }

    for (id, class) in index.variables() {
        let component = index.number(id, None, Decoration::Component).unwrap_or(0);
        let source = index.number(id, None, Decoration::Index).unwrap_or(0);
        let name = match (class, index.location(id)) {
            (StorageClass::PushConstant, _) => "RHI_push".into(),
            (StorageClass::Input, Some(location)) => {
                format!("RHI_in_{location}_{component}_{source}")
            }
            (StorageClass::Output, Some(location)) => {
                format!("RHI_out_{location}_{component}_{source}")
            }
            _ if index.built_in(id, None) == Some(BuiltIn::ViewIndex) => {
                make_uniform(&mut module, id, index.pointee(id));
                "RHI_view".into()
            }
            _ => continue,
        };
        let ty = index.innermost(index.pointee(id));
        if class != StorageClass::PushConstant {
            name_by_shape(&index, ty, &mut names);
        }
        let is_block = index.has(ty, None, Decoration::Block);
        names.extend(is_block.then(|| (ty, format!("{name}_type"))));
        names.push((id, name));
    }
    module
        .0
        .capabilities
        .retain(|capability| capability.operands != [Capability::MultiView.into()]);
    module
        .0
        .extensions
        .retain(|extension| extension.operands != ["SPV_KHR_multiview".into()]);

    // Without their names, members are `_m0`, `_m1` and so on, in every stage alike.
    let name = |(id, name): (u32, String)| {
        Instruction::new(Op::Name, None, None, vec![Operand::IdRef(id), name.into()])
    };
    module.0.debug_names = names.into_iter().map(name).collect();
    Ok(Prepared {
        words: module.words(),
        resources,
    })
}

/// Stages link only if their structures have the same names. So each is named for its shape, which this returns.
fn name_by_shape(index: &Index<'_>, ty: u32, names: &mut Vec<(u32, String)>) -> String {
    match index.opcode(ty) {
        Op::TypeStruct => {
            let members = Vec::from_iter(
                index
                    .members(ty)
                    .map(|member| name_by_shape(index, member, names)),
            );
            let shape = format!("of_{}_end", members.join("_"));
            names.extend(
                (!index.has(ty, None, Decoration::Block))
                    .then(|| (ty, format!("RHI_struct_{shape}"))),
            );
            shape
        }
        Op::TypeArray => {
            format!(
                "{}_{}",
                name_by_shape(index, index.operand(ty, 0), names),
                index.array_len(ty).unwrap_or(0)
            )
        }
        _ => index
            .numeric(ty)
            .map(|numeric| numeric.to_string())
            .unwrap_or_default(),
    }
}

/// OpenGL draws each view in turn, so the view index is a uniform there.
fn make_uniform(module: &mut Module, variable: u32, ty: u32) {
    module.remove(&[variable].into());
    module.retype_variable(variable, StorageClass::UniformConstant, ty);
    module.0.entry_points[0]
        .operands
        .push(Operand::IdRef(variable));
}

fn compile(
    prepared: &Prepared,
    reflection: &Reflection,
    version: GlslVersion,
) -> Result<Glsl, Box<dyn Error>> {
    let mut compiler =
        Compiler::<targets::Glsl>::new(spirv_cross2::Module::from_words(&prepared.words))?;
    let mut resources: Vec<GlslResource> = prepared
        .resources
        .iter()
        .map(|&(_, resource)| resource)
        .collect();
    let resource_of = |id: u32| {
        prepared
            .resources
            .iter()
            .find(|(other, _)| *other == id)
            .and_then(|(_, r)| r.resource)
    };

    let dummy_sampler = compiler.create_dummy_sampler_for_combined_images()?;
    compiler.build_combined_image_samplers(dummy_sampler)?;
    for pair in compiler.combined_image_samplers()? {
        let (resource, sampler) = (
            resource_of(pair.image_id.id()),
            resource_of(pair.sampler_id.id()),
        );
        if sampler.is_some_and(|sampler| reflection.resources[sampler as usize].count > 1) {
            return Err("an array of separate samplers has no equivalent; use an array of combined samplers".into());
        }
        compiler.set_name(
            pair.combined_id,
            format!("RHI_resource{}_", resources.len()),
        )?;
        resources.push(GlslResource { resource, sampler });
    }

    let mut options = CompilerOptions::default();
    options.version = version;
    options.enable_420pack_extension = false;
    options.es_default_float_precision_highp = true;
    // Its wrapper functions, meant for old AMD drivers, do not compile for arrays.
    options.enable_row_major_load_workaround = false;
    let compiled = compiler.compile(&options)?;
    // Where it flattens a block for ESSL 3.00, SPIRV-Cross may take its own names for reserved, in one stage only.
    let mut source = compiled
        .to_string()
        .replace("_RESERVED_IDENTIFIER_FIXUP", "");
    // Only the oldest version wants an input to be as invariant as its output. Drivers refuse that in the others.
    if !matches!(version, GlslVersion::Glsl330) {
        source = source.replace("invariant in ", "in ");
    }

    for (n, &(id, GlslResource { resource, .. })) in prepared.resources.iter().enumerate() {
        let kind = resource.map(|position| &reflection.resources[position as usize].kind);
        let (marked, slot) = (
            format!("binding = {}", MARKED_BINDING + n as u32),
            format!("binding = RHI_slot{n}_"),
        );
        source = source.replace(&marked, &slot);
        if let Some(format) = kind.and_then(stand_in_format) {
            source = source.replace(
                &format!("{slot}, {format})"),
                &format!("{slot}, RHI_format{n}_)"),
            );
        }
        if matches!(
            kind,
            None | Some(ResourceKind::UniformBuffer(_) | ResourceKind::StorageBuffer(_))
        ) {
            // SAFETY: `id` is a variable of the module that this compiler was made from.
            let variable = unsafe { compiled.create_handle(VariableId::from(id)) };
            if let Some(declared) = compiled.remapped_declared_block_name(variable)? {
                source = source
                    .replace(
                        &format!(" {declared}\n{{"),
                        &format!(" RHI_resource{n}_\n{{"),
                    )
                    .replace(
                        &format!("struct RHI_resource{n}_"),
                        &format!("struct {declared}"),
                    );
            }
        }
    }
    Ok(Glsl { source, resources })
}
