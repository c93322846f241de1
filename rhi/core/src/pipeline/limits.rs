//! Checks the bindings of a pipeline against the device's limits.

use super::interface::Interface;
use crate::backend::{BindingType, LayoutEntry};
use crate::types::Limits;
use rhi_shader::{Reflection, Result, Stage};

impl Interface {
    pub(super) fn check_limits(&self, stages: &[&Reflection], limits: &Limits) -> Result<()> {
        // The uniform blocks together take one more set, and so does the heap behind the tables.
        let sets = self.sets.len()
            + usize::from(!self.uniform_blocks.is_empty())
            + usize::from(self.has_tables);
        within_limit!(sets, limits.max_binding_sets, "its number of sets");

        let dynamic = Counts::of(self.entries().filter(|entry| entry.dynamic));
        within_limit!(
            dynamic.uniform_buffers,
            limits.max_dynamic_uniform_buffers,
            "its number of dynamic uniform buffers"
        );
        within_limit!(
            dynamic.storage_buffers,
            limits.max_dynamic_storage_buffers,
            "its number of dynamic storage buffers"
        );

        for entry in self.entries() {
            if entry.ty == BindingType::UniformBuffer {
                within_limit!(
                    entry.min_size,
                    limits.max_uniform_buffer_range,
                    "the size of a uniform block"
                );
            }
        }
        for reflection in stages {
            self.check_stage_limits(reflection.stage, limits)?;
        }
        Ok(())
    }

    fn check_stage_limits(&self, stage: Stage, limits: &Limits) -> Result<()> {
        let counts = Counts::of(self.entries().filter(|entry| entry.stages.contains(stage)));
        let what = format!("in its {stage} stage, the number of");
        within_limit!(
            counts.uniform_buffers,
            limits.max_uniform_buffers_per_stage,
            "{what} uniform buffers"
        );
        if stage == Stage::Compute {
            within_limit!(
                counts.storage_buffers,
                limits.max_compute_storage_buffers,
                "{what} storage buffers"
            );
        } else {
            within_limit!(
                counts.storage_buffers,
                limits.max_storage_buffers_per_stage,
                "{what} storage buffers"
            );
        }
        within_limit!(
            counts.sampled_textures,
            limits.max_sampled_textures_per_stage,
            "{what} textures"
        );
        within_limit!(
            counts.samplers,
            limits.max_samplers_per_stage,
            "{what} samplers"
        );
        within_limit!(
            counts.storage_textures,
            limits.max_storage_textures_per_stage,
            "{what} storage textures"
        );
        within_limit!(
            counts.structures,
            limits.max_tlases_per_stage,
            "{what} acceleration structures"
        );
        Ok(())
    }

    /// Gives the entries of every set, and then those of the uniform blocks.
    fn entries(&self) -> impl Iterator<Item = &LayoutEntry> {
        let of_sets = self.sets.iter().flat_map(|set| &set.entries);
        let of_blocks = self.uniform_blocks.iter().map(|block| &block.entry);
        of_sets.chain(of_blocks)
    }
}

/// How many descriptors of each kind some entries take.
#[derive(Default)]
struct Counts {
    uniform_buffers: u64,
    storage_buffers: u64,
    sampled_textures: u64,
    samplers: u64,
    storage_textures: u64,
    structures: u64,
}

impl Counts {
    fn of<'a>(entries: impl Iterator<Item = &'a LayoutEntry>) -> Self {
        let mut counts = Self::default();
        for entry in entries {
            let count = u64::from(entry.count);
            match entry.ty {
                BindingType::UniformBuffer => counts.uniform_buffers += count,
                BindingType::Structure => counts.structures += count,
                BindingType::StorageBuffer | BindingType::Table(_) => {
                    counts.storage_buffers += count
                }
                BindingType::SampledTexture(_) => {
                    counts.sampled_textures += count;
                    counts.samplers += count;
                }
                BindingType::Texture(_) | BindingType::BufferTexture(_) => {
                    counts.sampled_textures += count
                }
                BindingType::Sampler => counts.samplers += count,
                BindingType::StorageTexture(_) | BindingType::StorageBufferTexture(_) => {
                    counts.storage_textures += count
                }
            }
        }
        counts
    }
}
