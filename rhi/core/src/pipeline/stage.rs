//! Chooses the entry point of one stage, and specializes it.

use super::constant::ConstantValue;
use rhi_shader::spirv::Module;
use rhi_shader::{Entry, Reflection, Result, Shader, Stage, bail, entries};
use std::collections::HashMap;

/// One entry point of a shader.
pub(super) struct EntryPoint {
    shader: Shader,
    /// Its position among the shader's entries.
    index: usize,
}

impl EntryPoint {
    /// Finds the entry point of `stage` with this name, or else the only one. Gives `None` if no
    /// name is given and the shaders lack that stage.
    pub fn find(shaders: &[Shader], stage: Stage, name: Option<&str>) -> Result<Option<Self>> {
        let mut names = Vec::new();
        let mut matching = Vec::new();
        for shader in shaders {
            for (index, entry) in entries(shader).iter().enumerate() {
                if entry.reflection.stage != stage {
                    continue;
                }
                let entry_name: &str = &entry.reflection.entry_point;
                names.push(entry_name);
                if name.is_none_or(|name| name == entry_name) {
                    matching.push(Self {
                        shader: shader.clone(),
                        index,
                    });
                }
            }
        }

        if matching.len() > 1 {
            bail!(
                InvalidInput,
                "there are several {stage} entry points, {names:?}; choose one with `entry_point`"
            );
        }
        if let Some(name) = name
            && matching.is_empty()
        {
            bail!(
                InvalidInput,
                "there is no {stage} entry point `{name}`, only {names:?}"
            );
        }
        Ok(matching.pop())
    }

    /// Gives a number that tells it from every other live entry point.
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self.entry()).addr()
    }

    pub fn entry(&self) -> &Entry {
        &entries(&self.shader)[self.index]
    }
}

/// An entry point with its specialization constants fixed.
pub(super) struct SpecializedStage {
    pub entry_point: EntryPoint,
    pub module: Module,
    /// The bit pattern of each constant that was given, by id.
    pub constants: HashMap<u32, u64>,
    /// The reflection of `module`, since constants can change the sizes of arrays and workgroups.
    pub reflection: Reflection,
}

impl SpecializedStage {
    pub fn new(entry_point: EntryPoint, values: &[ConstantValue]) -> Result<Self> {
        let entry = entry_point.entry();
        let constants = constant_bits(entry, values)?;
        let mut module = Module::parse(&entry.spirv)?;
        module.specialize(&constants);
        module.check_array_lengths()?;
        let reflection = module.reflect()?;
        Ok(Self {
            entry_point,
            module,
            constants,
            reflection,
        })
    }
}

/// Converts each value that `entry` has a constant for to that constant's type. A later value
/// replaces an earlier one.
fn constant_bits(entry: &Entry, values: &[ConstantValue]) -> Result<HashMap<u32, u64>> {
    let mut bits_by_id = HashMap::new();
    for ConstantValue { key, value } in values {
        for constant in &entry.reflection.constants {
            if !key.matches(constant) {
                continue;
            }
            let ty = constant.ty;
            let Some(bits) = value.to_bits(ty) else {
                bail!(
                    InvalidInput,
                    "{key} is of type {ty:?}, which cannot hold {value}"
                );
            };
            bits_by_id.insert(constant.id, bits);
            // A hidden constant takes the value of the one that it follows.
            for &(hidden, followed) in &entry.aliases {
                if followed == constant.id {
                    bits_by_id.insert(hidden, bits);
                }
            }
        }
    }
    Ok(bits_by_id)
}
