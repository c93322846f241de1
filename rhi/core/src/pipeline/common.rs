//! What the descriptions of compute and graphics pipelines share.

use super::constant::ConstantValue;
use super::layout_entry::block_of;
use super::stage::EntryPoint;
use crate::resource::{BindingKey, Variable};
use rhi_shader::{Constant, Resource, ResourceKind, Result, bail, ensure};

/// The settings that both kinds of description have.
#[derive(Clone, Debug, Default)]
pub(crate) struct Common {
    pub label: String,
    pub constants: Vec<ConstantValue>,
    /// Those of one set are in the order in which the caller gives their offsets.
    pub dynamic_offsets: Vec<DynamicOffset>,
    /// The names of the uniform blocks whose contents are given during a pass.
    pub transient_blocks: Vec<String>,
    /// Whether the caller goes on while it compiles.
    pub is_in_background: bool,
}

/// A buffer that takes an offset when its set is bound.
#[derive(Clone, Debug)]
pub(crate) struct DynamicOffset {
    pub set: u32,
    pub binding: BindingKey,
}

impl Common {
    /// Fails if it gives a value to a constant that no stage declares.
    pub(super) fn check_constants_exist(&self, entry_points: &[EntryPoint]) -> Result<()> {
        let mut declared: Vec<&Constant> = Vec::new();
        for entry_point in entry_points {
            declared.extend(&entry_point.entry().reflection.constants);
        }
        for ConstantValue { key, .. } in &self.constants {
            if !declared.iter().any(|constant| key.matches(constant)) {
                let known: Vec<String> = declared
                    .iter()
                    .map(|constant| format!("{} {}", constant.id, constant.name))
                    .collect();
                bail!(InvalidInput, "it has no {key}, only {known:?}");
            }
        }
        Ok(())
    }

    /// Fails if it names a transient block or a dynamic buffer that no stage declares, or one
    /// dynamic buffer twice.
    pub fn check_bindings_exist(&self, declared: &[&Resource]) -> Result<()> {
        for name in &self.transient_blocks {
            let exists = declared
                .iter()
                .any(|resource| is_uniform_block(resource, name));
            ensure!(exists, Binding, "it has no uniform block `{name}`");
        }
        for (position, DynamicOffset { set, binding }) in self.dynamic_offsets.iter().enumerate() {
            let buffer = declared.iter().find(|resource| {
                let is_bound_buffer = block_of(resource).is_some() && !self.is_transient(resource);
                is_bound_buffer && resource.set == *set && Variable::of(resource).matches(binding)
            });
            let Some(buffer) = buffer else {
                bail!(
                    Binding,
                    "set {set} has no buffer at {binding} to take a dynamic offset"
                );
            };
            // One key may be the buffer's name, and another its number.
            let takes_one_already = self.dynamic_offsets[..position].iter().any(|earlier| {
                earlier.set == *set && Variable::of(buffer).matches(&earlier.binding)
            });
            ensure!(
                !takes_one_already,
                InvalidInput,
                "the buffer at {binding} of set {set} is given two dynamic offsets; \
                 call `dynamic_offset` once for it"
            );
        }
        Ok(())
    }

    /// Says whether `resource` is a uniform block whose contents are given during a pass.
    pub fn is_transient(&self, resource: &Resource) -> bool {
        let mut names = self.transient_blocks.iter();
        names.any(|name| is_uniform_block(resource, name))
    }
}

fn is_uniform_block(resource: &Resource, name: &str) -> bool {
    matches!(resource.kind, ResourceKind::UniformBuffer(_)) && Variable::of(resource).is_named(name)
}
