//! Merges what the stages of a pipeline declare into compact sets, without what they never use.

use super::recipe::Common;
use crate::backend::{BindingType, LayoutEntry, Sharing, Stages};
use crate::resource::Variable;
use crate::types::{FormatInfo, Limits, MAX_SETS};
use rhi_shader::{
    Block, DataType, Reflection, Resource, ResourceKind, Result, SampleType, TextureType, ensure,
    error,
};
use std::mem::discriminant;

/// The position of a set among a pipeline's, and of an entry in that.
pub(super) type Position = (usize, usize);

pub(crate) struct Set {
    /// The shader's number for it.
    pub number: usize,
    pub entries: Vec<LayoutEntry>,
    pub variables: Vec<Variable>,
    /// How many dynamic offsets the caller gives.
    pub offset_count: usize,
    /// For each dynamic entry, which of those is its own.
    pub offset_order: Vec<usize>,
}

/// A uniform block whose contents are given during a pass.
pub(crate) struct UniformBlock {
    pub block: Block,
    pub entry: LayoutEntry,
    /// `None` for loose uniforms.
    pub transient: Option<Variable>,
}

impl UniformBlock {
    /// An initialiser in one stage holds for all. False if another stage's block, of the same type, contradicts one.
    fn share_initializers(&mut self, other: &Block) -> bool {
        let (own, other) = (&mut self.block.initial_data, &other.initial_data);
        let agree = |(a, b): (&[u8], &[u8])| {
            a == b || [a, b].iter().any(|word| word.iter().all(|&byte| byte == 0))
        };
        let all_agree = own.chunks(4).zip(other.chunks(4)).all(agree);
        if all_agree {
            own.resize(own.len().max(other.len()), 0);
            own.iter_mut()
                .zip(other)
                .for_each(|(own, other)| *own |= other);
        }
        all_agree
    }
}

/// Where one stage's resources went.
pub(super) struct StagePositions {
    pub resources: Vec<Option<Position>>,
    pub loose_uniforms: Option<Position>,
}

#[derive(Default)]
pub(crate) struct Interface {
    pub sets: Vec<Set>,
    pub uniform_blocks: Vec<UniformBlock>,
    pub push_constant_size: u32,
    /// Transient blocks that are declared and never used. Giving their contents is no mistake.
    pub unused_blocks: Vec<Variable>,
    pub(super) stages: Vec<StagePositions>,
    /// Separate textures, with the samplers that they are sampled through.
    pairs: Vec<(Position, Position)>,
}

impl Interface {
    pub(super) fn new(stages: &[&Reflection], common: &Common, limits: &Limits) -> Result<Self> {
        let declared = || stages.iter().flat_map(|stage| &stage.resources);
        let is_named = |resource: &Resource, name: &str| {
            matches!(resource.kind, ResourceKind::UniformBuffer(_))
                && Variable::of(resource).is_named(name)
        };
        let is_transient =
            |resource: &Resource| common.transient.iter().any(|name| is_named(resource, name));
        for name in &common.transient {
            ensure!(
                declared().any(|resource| is_named(resource, name)),
                Binding,
                "it has no uniform block `{name}`"
            );
        }
        for (set, key) in &common.dynamic {
            let is_it = |r: &Resource| {
                r.set == *set
                    && block_of(r).is_some()
                    && !is_transient(r)
                    && Variable::of(r).matches(key)
            };
            ensure!(
                declared().any(is_it),
                Binding,
                "set {set} has no buffer at {key} to take a dynamic offset"
            );
        }

        let mut numbers: Vec<usize> = declared()
            .filter(|r| r.used && !is_transient(r))
            .map(|r| r.set as usize)
            .collect();
        numbers.sort_unstable();
        numbers.dedup();
        let highest = numbers.last().copied().unwrap_or(0);
        ensure!(
            highest < MAX_SETS,
            LimitExceeded,
            "it uses set {highest}; sets are numbered below {MAX_SETS}"
        );
        let empty = |number| Set {
            number,
            entries: vec![],
            variables: vec![],
            offset_count: 0,
            offset_order: vec![],
        };
        let mut interface = Self {
            sets: numbers.into_iter().map(empty).collect(),
            ..Self::default()
        };
        interface.unused_blocks = declared()
            .filter(|r| !r.used && is_transient(r))
            .map(Variable::of)
            .collect();

        for stage in stages {
            let mut resources = Vec::new();
            for (index, resource) in stage.resources.iter().enumerate() {
                resources.push(match block_of(resource) {
                    _ if !resource.used => None,
                    Some(block) if is_transient(resource) => {
                        Some(interface.add_block(stage, block, Some(Variable::of(resource))))
                    }
                    _ => Some(interface.add_resource(stage, index)?),
                });
            }
            for (resource, texture) in stage.resources.iter().zip(&resources) {
                let samplers = resource
                    .samplers
                    .iter()
                    .filter_map(|&sampler| texture.zip(resources[sampler]));
                interface
                    .pairs
                    .extend(samplers.filter(|(texture, sampler)| texture != sampler));
            }
            let loose_uniforms = stage
                .loose_uniforms
                .as_ref()
                .map(|block| interface.add_block(stage, block, None));
            interface.stages.push(StagePositions {
                resources,
                loose_uniforms,
            });
            let size = stage
                .push_constants
                .as_ref()
                .map_or(0, |block| block.ty.size());
            within_limit!(
                size,
                limits.max_push_constant_size,
                "the size of its push constants"
            );
            interface.push_constant_size = interface
                .push_constant_size
                .max(size.next_multiple_of(4) as u32);
        }
        for &((set, entry), sampler) in &interface.pairs {
            let filtering = interface.sets[set].entries[entry].filtering;
            interface.sets[sampler.0].entries[sampler.1].filtering &= filtering;
        }
        interface
            .sets
            .iter_mut()
            .for_each(|set| set.mark_dynamic(common));
        interface.check_limits(stages, limits)?;
        Ok(interface)
    }

    fn add_resource(&mut self, stage: &Reflection, index: usize) -> Result<Position> {
        let resource = &stage.resources[index];
        let (new, variable) = (entry_of(stage, index), Variable::of(resource));
        if let BindingType::StorageTexture(TextureType {
            format_qualifier: Some(qualifier),
            ..
        }) = new.ty
        {
            let is_known = FormatInfo::format_with_qualifier(qualifier).is_some();
            ensure!(
                is_known,
                Unsupported,
                "{variable} is declared `{qualifier}`, and no texture has that format"
            );
        }
        let position = self
            .sets
            .iter()
            .position(|set| set.number == resource.set as usize)
            .expect("all are listed");
        let set = &mut self.sets[position];
        // Stages that were baked apart may have given one number to different resources, which names tell apart.
        let is_same = |(entry, known): (&LayoutEntry, &Variable)| {
            *known == variable
                && discriminant(&entry.ty) == discriminant(&new.ty)
                && !entry.stages.contains(stage.stage)
        };
        let Some(known) = set.entries.iter().zip(&set.variables).position(is_same) else {
            set.entries.push(new);
            set.variables.push(variable);
            return Ok((position, set.entries.len() - 1));
        };
        let entry = &mut set.entries[known];
        let agree = entry.ty == new.ty
            && entry.count == new.count
            && (entry.compared == new.compared || !entry.sampled || !new.sampled);
        agree.then_some(()).ok_or_else(|| {
            error!(
                Binding,
                "its stages declare or sample {variable} differently"
            )
        })?;
        entry.stages.insert(stage.stage);
        entry.min_size = entry.min_size.max(new.min_size);
        entry.padded_size = entry.padded_size.max(new.padded_size);
        entry.open_stride = entry.open_stride.or(new.open_stride);
        entry.read |= new.read;
        entry.written |= new.written;
        entry.sampled |= new.sampled;
        entry.compared |= new.compared;
        entry.filtering |= new.filtering;
        Ok((position, known))
    }

    fn add_block(
        &mut self,
        stage: &Reflection,
        block: &Block,
        transient: Option<Variable>,
    ) -> Position {
        let is_same =
            |known: &UniformBlock| known.block.ty == block.ty && known.transient == transient;
        let known = self
            .uniform_blocks
            .iter_mut()
            .position(|known| is_same(known) && known.share_initializers(block));
        let index = known.unwrap_or_else(|| {
            let (min_size, padded_size) = (block.ty.size(), padded_size(&block.ty));
            let entry = LayoutEntry {
                dynamic: true,
                min_size,
                padded_size,
                ..plain_entry(BindingType::UniformBuffer)
            };
            self.uniform_blocks.push(UniformBlock {
                block: block.clone(),
                entry,
                transient,
            });
            self.uniform_blocks.len() - 1
        });
        self.uniform_blocks[index].entry.stages.insert(stage.stage);
        (self.sets.len(), index)
    }

    fn check_limits(&self, stages: &[&Reflection], limits: &Limits) -> Result<()> {
        use BindingType::*;
        let entries = || {
            self.sets
                .iter()
                .flat_map(|set| &set.entries)
                .chain(self.uniform_blocks.iter().map(|block| &block.entry))
        };
        let count = |counts: &dyn Fn(&LayoutEntry) -> bool| {
            entries()
                .filter(|e| counts(e))
                .map(|e| u64::from(e.count))
                .sum::<u64>()
        };
        let sets = self.sets.len() + usize::from(!self.uniform_blocks.is_empty());
        within_limit!(sets, limits.max_binding_sets, "its number of sets");
        let dynamic = |ty| count(&|entry| entry.dynamic && entry.ty == ty);
        within_limit!(
            dynamic(UniformBuffer),
            limits.max_dynamic_uniform_buffers,
            "its number of dynamic uniform buffers"
        );
        within_limit!(
            dynamic(StorageBuffer),
            limits.max_dynamic_storage_buffers,
            "its number of dynamic storage buffers"
        );
        for entry in entries().filter(|entry| entry.ty == UniformBuffer) {
            within_limit!(
                entry.min_size,
                limits.max_uniform_buffer_range,
                "the size of a uniform block"
            );
        }
        for &&Reflection { stage, .. } in stages {
            let of = |is: fn(BindingType) -> bool| {
                count(&|entry| entry.stages.contains(stage) && is(entry.ty))
            };
            let what = format!("in its {stage} stage, the number of");
            within_limit!(
                of(|ty| ty == UniformBuffer),
                limits.max_uniform_buffers_per_stage,
                "{what} uniform buffers"
            );
            within_limit!(
                of(|ty| ty == StorageBuffer),
                limits.max_storage_buffers_per_stage,
                "{what} storage buffers"
            );
            within_limit!(
                of(|ty| matches!(ty, SampledTexture(_) | Texture(_))),
                limits.max_sampled_textures_per_stage,
                "{what} textures"
            );
            within_limit!(
                of(|ty| matches!(ty, SampledTexture(_) | Sampler)),
                limits.max_samplers_per_stage,
                "{what} samplers"
            );
            within_limit!(
                of(|ty| matches!(ty, StorageTexture(_))),
                limits.max_storage_textures_per_stage,
                "{what} storage textures"
            );
        }
        Ok(())
    }

    /// Fails if a sampler that filters would meet a texture that cannot be filtered.
    pub(super) fn check_filtering(&self, entries: &[Vec<LayoutEntry>]) -> Result<()> {
        for &(texture, sampler) in &self.pairs {
            let [texture_entry, sampler_entry] =
                [texture, sampler].map(|(set, entry)| entries[set][entry]);
            let [texture, sampler] =
                [texture, sampler].map(|(set, entry)| &self.sets[set].variables[entry]);
            ensure!(
                texture_entry.filtering || !sampler_entry.filtering || texture_entry.compared,
                Unsupported,
                "the format of {texture} cannot be filtered on this device; give {sampler} `Filter::Nearest`"
            );
        }
        Ok(())
    }
}

impl Set {
    fn mark_dynamic(&mut self, common: &Common) {
        let keys = || {
            common
                .dynamic
                .iter()
                .filter(|(set, _)| *set as usize == self.number)
                .map(|(_, key)| key)
        };
        self.offset_count = keys().count();
        for (entry, variable) in self.entries.iter_mut().zip(&self.variables) {
            let is_buffer = matches!(
                entry.ty,
                BindingType::UniformBuffer | BindingType::StorageBuffer
            );
            let position = keys().position(|key| is_buffer && variable.matches(key));
            entry.dynamic = position.is_some();
            self.offset_order.extend(position);
        }
    }
}

fn block_of(resource: &Resource) -> Option<&Block> {
    match &resource.kind {
        ResourceKind::UniformBuffer(block) | ResourceKind::StorageBuffer(block) => Some(block),
        _ => None,
    }
}

fn plain_entry(ty: BindingType) -> LayoutEntry {
    let (stages, count, min_size) = (Stages::default(), 1, 0);
    LayoutEntry {
        ty,
        count,
        stages,
        read: true,
        written: false,
        sharing: Sharing::None,
        dynamic: false,
        min_size,
        padded_size: 0,
        open_stride: None,
        sampled: false,
        compared: false,
        filtering: false,
    }
}

fn entry_of(stage: &Reflection, index: usize) -> LayoutEntry {
    let resource = &stage.resources[index];
    let ty = match resource.kind {
        ResourceKind::UniformBuffer(_) => BindingType::UniformBuffer,
        ResourceKind::StorageBuffer(_) => BindingType::StorageBuffer,
        ResourceKind::SampledTexture(ty) => BindingType::SampledTexture(ty),
        ResourceKind::Texture(ty) => BindingType::Texture(ty),
        ResourceKind::StorageTexture(mut ty) => {
            ty.format_qualifier.get_or_insert(ty.stand_in_format());
            BindingType::StorageTexture(ty)
        }
        _ => BindingType::Sampler,
    };
    let (sampled, may_filter) = match ty {
        BindingType::SampledTexture(ty) | BindingType::Texture(ty) => (
            !resource.samplers.is_empty(),
            ty.sample_type == SampleType::Float && !ty.depth,
        ),
        _ => (
            stage
                .resources
                .iter()
                .any(|texture| texture.samplers.contains(&index)),
            true,
        ),
    };
    let mut entry = LayoutEntry {
        count: resource.count,
        read: resource.read,
        written: resource.written,
        min_size: block_of(resource).map_or(0, |block| block.ty.size()),
        padded_size: block_of(resource).map_or(0, |block| padded_size(&block.ty)),
        open_stride: block_of(resource).and_then(|block| open_stride(&block.ty)),
        sampled,
        compared: resource.compared,
        filtering: sampled && may_filter && !resource.compared,
        ..plain_entry(ty)
    };
    entry.stages.insert(stage.stage);
    entry
}

fn alignment(ty: &DataType) -> u64 {
    match ty {
        DataType::Numeric(numeric) => {
            u64::from(numeric.scalar.size() * numeric.rows.next_power_of_two())
        }
        DataType::Array { element, .. } => alignment(element),
        DataType::Struct { members, .. } => members
            .iter()
            .map(|member| alignment(&member.ty))
            .max()
            .unwrap_or(1),
        _ => 1,
    }
}

fn padded_size(ty: &DataType) -> u64 {
    let end = match ty {
        DataType::Array { len, stride, .. } => u64::from(len.unwrap_or(1)) * u64::from(*stride),
        DataType::Struct { members, .. } => members.last().map_or(0, |last| {
            padded_size(&last.ty).saturating_add(last.offset.into())
        }),
        _ => 0,
    };
    end.max(ty.size())
        .checked_next_multiple_of(alignment(ty))
        .unwrap_or(u64::MAX)
}

fn open_stride(ty: &DataType) -> Option<u32> {
    match ty {
        DataType::Struct { members, .. } => open_stride(&members.last()?.ty),
        DataType::Array {
            len: None, stride, ..
        } => Some(*stride),
        _ => None,
    }
}
