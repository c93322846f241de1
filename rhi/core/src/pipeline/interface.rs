//! Merges what the stages of a pipeline declare into compact sets, without what they never use.
//!
//! The driver does not see the shader's own numbers. Sets are numbered by their position among
//! those in use, and bindings by their position in the set. Loose and transient uniforms go in one
//! more set, after all the others.

use super::common::Common;
use super::layout_entry::{self, block_of};
use crate::backend::{BindingType, LayoutEntry, TableKind};
use crate::resource::Variable;
use crate::types::{FormatInfo, Limits, MAX_SETS};
use rhi_shader::{Block, Reflection, Resource, Result, Stage, ensure};
use std::mem::discriminant;

/// Push constants are sized, and initialisers compared, in words of this many bytes.
const WORD_SIZE: usize = 4;

/// Everything that the stages of a pipeline take from outside, but for vertices.
#[derive(Default)]
pub(crate) struct Interface {
    /// The sets that the caller binds, in the order of their numbers.
    pub sets: Vec<Set>,
    pub uniform_blocks: Vec<UniformBlock>,
    pub push_constant_size: u32,
    pub has_tables: bool,
    /// Whether a shader reaches memory by an address.
    pub uses_addresses: bool,
    /// Transient blocks that are declared and never used. Giving their contents is no mistake.
    pub unused_blocks: Vec<Variable>,
    pub(super) stages: Vec<StagePositions>,
    sampled_pairs: Vec<SampledPair>,
}

/// Where a resource is bound, as the driver numbers it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Position {
    pub set: usize,
    pub entry: usize,
}

/// Where one stage's resources went.
pub(super) struct StagePositions {
    /// A position for each reflected resource, or `None` if it is unused.
    pub resources: Vec<Option<Position>>,
    pub loose_uniforms: Option<Position>,
}

/// A separate texture, and a sampler that it is sampled through.
#[derive(Clone, Copy)]
struct SampledPair {
    texture: Position,
    sampler: Position,
}

impl Interface {
    pub(super) fn new(stages: &[&Reflection], common: &Common, limits: &Limits) -> Result<Self> {
        let declared: Vec<&Resource> = stages.iter().flat_map(|stage| &stage.resources).collect();
        common.check_bindings_exist(&declared)?;

        let mut interface = Self::default();
        for number in used_set_numbers(&declared, common)? {
            interface.sets.push(Set {
                number,
                ..Set::default()
            });
        }
        for resource in declared {
            if !resource.used && common.is_transient(resource) {
                interface.unused_blocks.push(Variable::of(resource));
            }
        }
        for stage in stages {
            interface.add_bindings(stage, common)?;
            interface.add_push_constants(stage, limits)?;
            interface.uses_addresses |= stage.reads_addresses || stage.writes_addresses;
            interface.has_tables |= stage
                .resources
                .iter()
                .any(|resource| resource.used && resource.count == 0);
        }
        interface.restrict_sampler_filtering();
        for set in &mut interface.sets {
            set.mark_dynamic(common)?;
        }
        interface.check_limits(stages, limits)?;
        Ok(interface)
    }

    fn add_bindings(&mut self, stage: &Reflection, common: &Common) -> Result<()> {
        let mut resources = Vec::new();
        for (index, resource) in stage.resources.iter().enumerate() {
            let position = if !resource.used {
                None
            } else if let Some(block) = block_of(resource)
                && common.is_transient(resource)
            {
                let variable = Variable::of(resource);
                ensure!(
                    resource.count == 1,
                    Unsupported,
                    "{variable} is an array of blocks, so it cannot be transient"
                );
                Some(self.add_uniform_block(stage.stage, block, Some(variable)))
            } else {
                Some(self.add_resource(stage, index, &resources)?)
            };
            resources.push(position);
        }
        self.add_sampled_pairs(stage, &resources);

        let mut loose_uniforms = None;
        if let Some(block) = &stage.loose_uniforms {
            loose_uniforms = Some(self.add_uniform_block(stage.stage, block, None));
        }
        self.stages.push(StagePositions {
            resources,
            loose_uniforms,
        });
        Ok(())
    }

    /// Adds resource `index` of a stage to its set. `earlier` are the positions of those before it.
    fn add_resource(
        &mut self,
        stage: &Reflection,
        index: usize,
        earlier: &[Option<Position>],
    ) -> Result<Position> {
        let resource = &stage.resources[index];
        let entry = layout_entry::for_resource(stage, index);
        let variable = Variable::of(resource);
        check_storage_format(&entry, &variable)?;

        let set = self
            .sets
            .iter()
            .position(|set| set.number == resource.set as usize)
            .expect("every set in use is listed");
        let is_taken = |entry| earlier.contains(&Some(Position { set, entry }));
        let entry = self.sets[set].add(entry, variable, is_taken)?;
        Ok(Position { set, entry })
    }

    /// Adds a stage's loose uniforms or one of its transient blocks. Stages share a block where
    /// they can.
    fn add_uniform_block(
        &mut self,
        stage: Stage,
        block: &Block,
        transient: Option<Variable>,
    ) -> Position {
        let can_share = |known: &UniformBlock| {
            known.block.ty == block.ty
                && known.transient == transient
                && known.initializers_agree(block)
        };
        let index = if let Some(index) = self.uniform_blocks.iter().position(can_share) {
            self.uniform_blocks[index].merge_initializers(block);
            index
        } else {
            self.uniform_blocks.push(UniformBlock {
                block: block.clone(),
                entry: layout_entry::for_uniform_block(block),
                transient,
            });
            self.uniform_blocks.len() - 1
        };
        self.uniform_blocks[index].entry.stages.insert(stage);
        Position {
            set: self.sets.len(),
            entry: index,
        }
    }

    fn add_sampled_pairs(&mut self, stage: &Reflection, positions: &[Option<Position>]) {
        for (resource, &position) in stage.resources.iter().zip(positions) {
            for &sampler_index in &resource.samplers {
                // A combined texture and sampler names itself.
                if let Some(sampler) = positions[sampler_index]
                    && let Some(texture) = position
                    && texture != sampler
                    // The members of a table are checked when they join it.
                    && resource.count > 0
                {
                    self.sampled_pairs.push(SampledPair { texture, sampler });
                }
            }
        }
    }

    fn add_push_constants(&mut self, stage: &Reflection, limits: &Limits) -> Result<()> {
        let Some(block) = &stage.push_constants else {
            return Ok(());
        };
        let size = block.ty.size();
        within_limit!(
            size,
            limits.max_push_constant_size,
            "the size of its push constants"
        );
        let padded_size = size.next_multiple_of(WORD_SIZE as u64) as u32;
        self.push_constant_size = self.push_constant_size.max(padded_size);
        Ok(())
    }

    /// Lets a sampler filter only if every texture that it meets can be filtered.
    fn restrict_sampler_filtering(&mut self) {
        for &SampledPair { texture, sampler } in &self.sampled_pairs {
            let is_filterable = self.sets[texture.set].entries[texture.entry].filtering;
            self.sets[sampler.set].entries[sampler.entry].filtering &= is_filterable;
        }
    }

    /// Fails if, with these entries in its sets, a sampler that filters would meet a texture that
    /// cannot be filtered.
    pub(super) fn check_filtering(&self, entries: &[Vec<LayoutEntry>]) -> Result<()> {
        for pair in &self.sampled_pairs {
            let texture = &entries[pair.texture.set][pair.texture.entry];
            let sampler = &entries[pair.sampler.set][pair.sampler.entry];
            ensure!(
                texture.filtering || !sampler.filtering || texture.compared,
                Unsupported,
                "the format of {} cannot be filtered on this device; give {} `Filter::Nearest`",
                self.variable(pair.texture),
                self.variable(pair.sampler)
            );
        }
        Ok(())
    }

    fn variable(&self, position: Position) -> &Variable {
        &self.sets[position.set].variables[position.entry]
    }
}

/// Lists the shader's numbers for the sets that the caller has to bind, in order.
fn used_set_numbers(declared: &[&Resource], common: &Common) -> Result<Vec<usize>> {
    let mut numbers = Vec::new();
    for resource in declared {
        if resource.used && !common.is_transient(resource) {
            numbers.push(resource.set as usize);
        }
    }
    numbers.sort_unstable();
    numbers.dedup();
    if let Some(&highest) = numbers.last() {
        ensure!(
            highest < MAX_SETS,
            LimitExceeded,
            "it uses set {highest}; sets are numbered below {MAX_SETS}"
        );
    }
    Ok(numbers)
}

/// Fails if a storage texture is declared with a format that rhi lacks.
fn check_storage_format(entry: &LayoutEntry, variable: &Variable) -> Result<()> {
    if let BindingType::StorageBufferTexture(ty) = entry.ty {
        ensure!(
            ty.format_qualifier.is_some(),
            Unsupported,
            "{variable} is a storage buffer texture, so it has to declare its format"
        );
    }
    if let BindingType::StorageTexture(ty) = entry.ty
        && let Some(qualifier) = ty.format_qualifier
    {
        ensure!(
            FormatInfo::format_with_qualifier(qualifier).is_some(),
            Unsupported,
            "{variable} is declared `{qualifier}`, and no texture has that format"
        );
    }
    Ok(())
}

/// One of the sets that the caller binds.
#[derive(Default)]
pub(crate) struct Set {
    /// The shader's number for it.
    pub number: usize,
    pub entries: Vec<LayoutEntry>,
    /// How the shader refers to each entry.
    pub variables: Vec<Variable>,
    /// How many dynamic offsets the caller gives.
    pub offset_count: usize,
    /// For each dynamic entry, which of those is its own.
    pub offset_order: Vec<usize>,
}

impl Set {
    /// Adds a stage's entry, or merges it with an earlier stage's for the same resource. Gives its
    /// position. `is_taken` tells which entries the same stage has already.
    fn add(
        &mut self,
        entry: LayoutEntry,
        variable: Variable,
        is_taken: impl Fn(usize) -> bool,
    ) -> Result<usize> {
        for (position, known) in self.entries.iter_mut().enumerate() {
            // Stages that were baked apart may have given one number to different resources, which
            // names tell apart.
            let is_same_resource = self.variables[position] == variable
                && discriminant(&known.ty) == discriminant(&entry.ty)
                && !is_taken(position);
            if is_same_resource {
                ensure!(
                    layout_entry::can_merge(known, &entry),
                    Binding,
                    "its stages declare or sample {variable} differently"
                );
                layout_entry::merge(known, &entry);
                return Ok(position);
            }
        }
        self.entries.push(entry);
        self.variables.push(variable);
        Ok(self.entries.len() - 1)
    }

    /// Marks the buffers that take dynamic offsets, and notes which offset each takes.
    fn mark_dynamic(&mut self, common: &Common) -> Result<()> {
        let mut keys = Vec::new();
        for offset in &common.dynamic_offsets {
            if offset.set as usize == self.number {
                keys.push(&offset.binding);
            }
        }
        self.offset_count = keys.len();

        for (entry, variable) in self.entries.iter_mut().zip(&self.variables) {
            let is_buffer = matches!(
                entry.ty,
                BindingType::UniformBuffer | BindingType::StorageBuffer
            );
            let is_table = matches!(entry.ty, BindingType::Table(TableKind::Buffers));
            if (is_buffer || is_table)
                && let Some(position) = keys.iter().position(|key| variable.matches(key))
            {
                ensure!(
                    entry.count == 1 && !is_table,
                    Unsupported,
                    "{variable} is an array of blocks, so it takes no dynamic offset"
                );
                entry.dynamic = true;
                self.offset_order.push(position);
            }
        }
        Ok(())
    }
}

/// A uniform block whose contents are given during a pass.
pub(crate) struct UniformBlock {
    pub block: Block,
    pub entry: LayoutEntry,
    /// `None` for loose uniforms.
    pub transient: Option<Variable>,
}

impl UniformBlock {
    /// Says whether another stage's block, of the same type, contradicts none of its initialisers.
    /// A word of zeros counts as having none.
    fn initializers_agree(&self, other: &Block) -> bool {
        let is_zero = |word: &[u8]| word.iter().all(|&byte| byte == 0);
        let own_words = self.block.initial_data.chunks(WORD_SIZE);
        let other_words = other.initial_data.chunks(WORD_SIZE);
        own_words
            .zip(other_words)
            .all(|(own, other)| own == other || is_zero(own) || is_zero(other))
    }

    /// Takes on the initialisers of a block that agrees with it, since one in any stage holds for
    /// all.
    fn merge_initializers(&mut self, other: &Block) {
        let data = &mut self.block.initial_data;
        data.resize(data.len().max(other.initial_data.len()), 0);
        for (byte, other_byte) in data.iter_mut().zip(&other.initial_data) {
            *byte |= other_byte;
        }
    }
}
