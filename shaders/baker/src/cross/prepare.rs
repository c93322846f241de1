//! Edits a module so that the text which SPIRV-Cross makes of it has our placeholders, and none of the author's names.

use super::subgroups::{self, StandIn};
use super::{atomics, blocks, resource_name, workarounds};
use rhi_shader::spirv::{Index, Module};
use rhi_shader::{GlslResource, Reflection, ResourceKind, Result};
use rhi_translate::Refusal;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};
use std::collections::HashSet;

/// The binding that marks storage resource `number`, so that it can be found in the text and replaced.
pub(super) fn marked_binding(number: usize) -> u32 {
    const FIRST_MARKED_BINDING: u32 = 700_000;
    FIRST_MARKED_BINDING + number as u32
}

/// A module that is ready for SPIRV-Cross, for any dialect.
pub(super) struct Prepared {
    pub words: Vec<u32>,
    /// The resources that the code uses, and then any loose uniforms. Placeholders number them in this order.
    pub resources: Vec<PreparedResource>,
    /// The functions that are called in place of subgroup operations.
    pub stand_ins: Vec<StandIn>,
}

/// A block, image or sampler of a [`Prepared`] module.
pub(super) struct PreparedResource {
    pub variable: u32,
    /// The index into [`Reflection::resources`], or `None` for the loose uniforms.
    pub reflected_index: Option<u32>,
    pub is_block: bool,
    /// Whether this is a storage buffer that the author declared `restrict`.
    pub is_restrict_buffer: bool,
    /// The format that a storage texture was given for now, because it declares none.
    pub stand_in_format: Option<&'static str>,
}

impl PreparedResource {
    /// What a package records about the resource.
    pub fn stored(&self) -> GlslResource {
        GlslResource {
            resource: self.reflected_index,
            sampler: None,
        }
    }
}

impl Prepared {
    pub fn new(module: &mut Module, reflection: &Reflection) -> Result<Self, Refusal> {
        let stand_ins = subgroups::call_stand_ins(module);

        let original = module.clone();
        let index = Index::new(&original);
        workarounds::apply(module, &index)?;
        let resources = prepare_resources(module, &index, reflection)?;

        let mut names = Names::default();
        names.name_resources(&index, &resources);
        for stand_in in &stand_ins {
            names.add(stand_in.id, stand_in.name());
        }
        for (variable, class) in index.variables() {
            if class == StorageClass::PushConstant {
                names.name_variable(&index, variable, "RHI_push");
            } else if let Some(name) = varying_name(&index, variable, class) {
                names.name_structures(&index, index.innermost(index.pointee(variable)));
                names.name_variable(&index, variable, &name);
            } else if index.built_in(variable, None) == Some(BuiltIn::ViewIndex) {
                // OpenGL draws each view in turn, so the view index is a uniform there.
                make_uniform(module, variable, index.pointee(variable));
                names.name_variable(&index, variable, "RHI_view");
            }
        }
        module.remove_capability(Capability::MultiView);
        module.remove_extension("SPV_KHR_multiview");

        // Without their names, members are `_m0`, `_m1` and so on, in every stage alike.
        module.0.debug_names = names.instructions;
        blocks::rewrite(module)?;
        atomics::order_later_loads(module);
        Ok(Self {
            words: module.words(),
            resources,
            stand_ins,
        })
    }

    /// The index into [`Reflection::resources`] of the resource in `variable`, if there is one.
    pub fn reflected_index(&self, variable: u32) -> Option<u32> {
        let resource = self
            .resources
            .iter()
            .find(|resource| resource.variable == variable)?;
        resource.reflected_index
    }
}

/// Removes the unused resources, marks the bindings of storage resources, and fills in missing formats.
fn prepare_resources(
    module: &mut Module,
    index: &Index<'_>,
    reflection: &Reflection,
) -> Result<Vec<PreparedResource>> {
    module.remove_decoration(Decoration::Binding);
    let bound = index.bound_variables();
    let mut resources = Vec::new();
    let mut unused = HashSet::new();
    for (position, resource) in reflection.resources.iter().enumerate() {
        let variable = bound.resources[position];
        if !resource.used {
            unused.insert(variable);
            continue;
        }
        // OpenGL ES can give a storage resource its slot only in the text. The others are found by name.
        if let ResourceKind::StorageBuffer(_) | ResourceKind::StorageTexture(_) = resource.kind {
            let binding = Operand::LiteralBit32(marked_binding(resources.len()));
            module.decorate(variable, Decoration::Binding, Some(binding));
        }
        let stand_in_format = stand_in_format(&resource.kind);
        if let Some(format) = stand_in_format {
            module.set_image_format(variable, format)?;
        }
        resources.push(PreparedResource {
            variable,
            reflected_index: Some(position as u32),
            is_block: resource.kind.block().is_some(),
            is_restrict_buffer: is_restrict_buffer(index, variable, &resource.kind),
            stand_in_format,
        });
    }
    module.remove(&unused);

    if let Some(variable) = bound.loose_uniforms {
        resources.push(PreparedResource {
            variable,
            reflected_index: None,
            is_block: true,
            is_restrict_buffer: false,
            stand_in_format: None,
        });
    }
    Ok(resources)
}

/// Whether `variable` is a storage buffer that is decorated `Restrict`, itself or in all of its members.
fn is_restrict_buffer(index: &Index<'_>, variable: u32, kind: &ResourceKind) -> bool {
    if !matches!(kind, ResourceKind::StorageBuffer(_)) {
        return false;
    }
    let block = index.innermost(index.pointee(variable));
    let mut members = 0..index.members(block).count() as u32;
    index.has(variable, None, Decoration::Restrict)
        || members.all(|member| index.has(block, Some(member), Decoration::Restrict))
}

/// The format that the text holds in place of a storage texture's missing one.
fn stand_in_format(kind: &ResourceKind) -> Option<&'static str> {
    match kind {
        ResourceKind::StorageTexture(texture) if texture.format_qualifier.is_none() => {
            Some(texture.stand_in_format())
        }
        _ => None,
    }
}

/// The placeholder for an input or output. Built-ins and other variables have none.
fn varying_name(index: &Index<'_>, variable: u32, class: StorageClass) -> Option<String> {
    let direction = match class {
        StorageClass::Input => "in",
        StorageClass::Output => "out",
        _ => return None,
    };
    let location = index.location(variable)?;
    let component = index
        .number(variable, None, Decoration::Component)
        .unwrap_or(0);
    let blend_source = index.number(variable, None, Decoration::Index).unwrap_or(0);
    Some(format!(
        "RHI_{direction}_{location}_{component}_{blend_source}"
    ))
}

/// Turns a built-in input of type `ty` into a plain uniform.
fn make_uniform(module: &mut Module, variable: u32, ty: u32) {
    // Removing the variable first takes its decorations away.
    module.remove(&HashSet::from([variable]));
    module.retype_variable(variable, StorageClass::UniformConstant, ty);
    let entry_point = &mut module.0.entry_points[0];
    entry_point.operands.push(Operand::IdRef(variable));
}

/// The debug names that take the place of the module's own.
#[derive(Default)]
struct Names {
    instructions: Vec<Instruction>,
}

impl Names {
    fn add(&mut self, id: u32, name: String) {
        let operands = vec![Operand::IdRef(id), name.into()];
        self.instructions
            .push(Instruction::new(Op::Name, None, None, operands));
    }

    fn name_resources(&mut self, index: &Index<'_>, resources: &[PreparedResource]) {
        for (number, resource) in resources.iter().enumerate() {
            // The name of a block's variable is its instance name.
            let ty = index.innermost(index.pointee(resource.variable));
            let has_members = index.opcode(ty) == Op::TypeStruct;
            let name = if has_members {
                format!("RHI_instance{number}_")
            } else {
                resource_name(number)
            };
            self.add(resource.variable, name);
        }
    }

    /// Names a variable, and its type too if that is a block.
    fn name_variable(&mut self, index: &Index<'_>, variable: u32, name: &str) {
        let ty = index.innermost(index.pointee(variable));
        if index.has(ty, None, Decoration::Block) {
            self.add(ty, format!("{name}_type"));
        }
        self.add(variable, name.into());
    }

    /// Stages link only if their structures have the same names. So each structure in `ty` is named for its shape,
    /// such as `of_vec2_float_4_end`. Returns the shape of `ty`.
    fn name_structures(&mut self, index: &Index<'_>, ty: u32) -> String {
        match index.opcode(ty) {
            Op::TypeStruct => {
                let mut members = Vec::new();
                for member in index.members(ty) {
                    members.push(self.name_structures(index, member));
                }
                let shape = format!("of_{}_end", members.join("_"));
                if !index.has(ty, None, Decoration::Block) {
                    self.add(ty, format!("RHI_struct_{shape}"));
                }
                shape
            }
            Op::TypeArray => {
                let element = self.name_structures(index, index.operand(ty, 0));
                let len = index.array_len(ty).unwrap_or(0);
                format!("{element}_{len}")
            }
            _ => match index.numeric(ty) {
                Some(numeric) => numeric.to_string(),
                None => String::new(),
            },
        }
    }
}
