//! Specializes the stages of a pipeline, and keeps what it takes to compile them.

use super::Interface;
use crate::backend::{BindingType, GraphicsState, LayoutEntry, Sharing, StageSpec};
use crate::device::Device;
use crate::resource::BindingKey;
use rhi_shader::spirv::{Module, Placement};
use rhi_shader::{
    Constant, Entry, Reflection, Result, Scalar, Shader, Stage, bail, ensure, entries, error,
};
use std::collections::HashMap;
use std::fmt;

/// A specialization constant's id, or its name. Both `u32` and strings convert to one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConstantKey {
    /// The number in `layout(constant_id = …)` or `local_size_x_id = …`.
    Id(u32),
    /// The constant's name.
    Name(Box<str>),
}

impl From<u32> for ConstantKey {
    fn from(id: u32) -> Self {
        Self::Id(id)
    }
}

impl From<&str> for ConstantKey {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

impl From<&String> for ConstantKey {
    fn from(name: &String) -> Self {
        name.as_str().into()
    }
}

impl From<String> for ConstantKey {
    fn from(name: String) -> Self {
        Self::Name(name.into())
    }
}

impl fmt::Display for ConstantKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "constant {id}"),
            Self::Name(name) => write!(f, "constant `{name}`"),
        }
    }
}

impl ConstantKey {
    fn matches(&self, constant: &Constant) -> bool {
        match self {
            Self::Id(id) => *id == constant.id,
            Self::Name(name) => !name.is_empty() && **name == constant.name,
        }
    }
}

/// What compute and graphics descriptions share.
#[derive(Clone, Debug, Default)]
pub(super) struct Common {
    pub label: String,
    pub constants: Vec<(ConstantKey, Scalar)>,
    pub dynamic: Vec<(u32, BindingKey)>,
    pub transient: Vec<String>,
}

/// One entry point of a shader.
#[derive(Clone)]
pub(super) struct Chosen(Shader, usize);

impl Chosen {
    /// The entry point of `stage` with this name, or else the only one. `None` if there are none of that stage.
    pub fn find(shaders: &[Shader], stage: Stage, name: Option<&str>) -> Result<Option<Self>> {
        let all = shaders
            .iter()
            .flat_map(|shader| (0..entries(shader).len()).map(|index| Self(shader.clone(), index)));
        let of_stage: Vec<Self> = all
            .filter(|chosen| chosen.entry().reflection.stage == stage)
            .collect();
        let names: Vec<&str> = of_stage
            .iter()
            .map(|chosen| &*chosen.entry().reflection.entry_point)
            .collect();
        let mut matching = of_stage
            .iter()
            .zip(&names)
            .filter(|(_, own)| name.is_none_or(|name| name == **own));
        match (matching.next(), matching.next(), name) {
            (Some((only, _)), None, _) => Ok(Some(only.clone())),
            (None, _, None) => Ok(None),
            (None, _, Some(name)) => bail!(
                InvalidInput,
                "there is no {stage} entry point `{name}`, only {names:?}"
            ),
            _ => {
                bail!(
                    InvalidInput,
                    "there are several {stage} entry points, {names:?}; choose one with `entry_point`"
                )
            }
        }
    }

    pub fn entry(&self) -> &Entry {
        &entries(&self.0)[self.1]
    }
}

pub(super) struct Specialized {
    chosen: Chosen,
    pub module: Module,
    constants: HashMap<u32, u64>,
    pub reflection: Reflection,
}

impl Specialized {
    fn new(chosen: Chosen, values: &[(ConstantKey, Scalar)]) -> Result<Self> {
        let entry = chosen.entry();
        let mut constants = HashMap::new();
        for (key, value) in values {
            for constant in entry
                .reflection
                .constants
                .iter()
                .filter(|constant| key.matches(constant))
            {
                let unfit = || {
                    error!(
                        InvalidInput,
                        "{key} is of type {:?}, which cannot hold {value}", constant.ty
                    )
                };
                let bits = value.to_bits(constant.ty).ok_or_else(unfit)?;
                let hidden = entry
                    .aliases
                    .iter()
                    .filter(|(_, shown)| *shown == constant.id)
                    .map(|(hidden, _)| *hidden);
                constants.extend(hidden.chain([constant.id]).map(|id| (id, bits)));
            }
        }
        let mut module = Module::parse(&entry.spirv)?;
        module.specialize(&constants);
        let reflection = module.reflect()?;
        Ok(Self {
            chosen,
            module,
            constants,
            reflection,
        })
    }
}

pub(crate) struct Recipe {
    pub label: String,
    pub interface: Interface,
    pub graphics: Option<GraphicsState>,
    pub(super) stages: Vec<Specialized>,
}

impl Recipe {
    pub(super) fn new(device: &Device, chosen: Vec<Chosen>, common: &Common) -> Result<Self> {
        device.check_open()?;
        let declared = || {
            chosen
                .iter()
                .flat_map(|chosen| &chosen.entry().reflection.constants)
        };
        for (key, _) in &common.constants {
            let known: Vec<String> = declared()
                .map(|constant| format!("{} {}", constant.id, constant.name))
                .collect();
            ensure!(
                declared().any(|constant| key.matches(constant)),
                InvalidInput,
                "it has no {key}, only {known:?}"
            );
        }
        let stages = chosen
            .into_iter()
            .map(|chosen| Specialized::new(chosen, &common.constants));
        let stages = stages.collect::<Result<Vec<_>>>()?;
        let reflections: Vec<&Reflection> = stages.iter().map(|stage| &stage.reflection).collect();
        for Reflection {
            stage,
            required_features,
            ..
        } in &reflections
        {
            required_features.iter().try_for_each(|feature| {
                device.require(feature, format_args!("its {stage} shader"))
            })?;
        }
        let interface = Interface::new(&reflections, common, &device.capabilities.limits)?;
        Ok(Self {
            label: common.label.clone(),
            interface,
            graphics: None,
            stages,
        })
    }

    pub(super) fn stage_specs(&self, sets: &[&[LayoutEntry]]) -> Vec<StageSpec<'_>> {
        let place = |&(set, binding): &(usize, usize)| {
            let format = if let BindingType::StorageTexture(ty) = sets[set][binding].ty {
                ty.format_qualifier
            } else {
                None
            };
            Placement {
                set: set as u32,
                binding: binding as u32,
                format,
            }
        };
        let stages = self.stages.iter().zip(&self.interface.stages);
        stages
            .map(|(stage, positions)| StageSpec {
                entry: stage.chosen.entry(),
                specialized: &stage.module,
                reflection: &stage.reflection,
                constants: &stage.constants,
                resources: positions
                    .resources
                    .iter()
                    .map(|position| position.as_ref().map(place))
                    .collect(),
                aliased: positions
                    .resources
                    .iter()
                    .map(|position| {
                        position
                            .is_some_and(|(set, entry)| sets[set][entry].sharing == Sharing::Memory)
                    })
                    .collect(),
                loose_uniforms: positions.loose_uniforms.as_ref().map(place),
            })
            .collect()
    }
}
