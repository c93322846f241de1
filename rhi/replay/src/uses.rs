//! What a step reads and writes, from its calls and from the reflection of its shaders.

use crate::catalog::Catalog;
use crate::contents::Block;
use crate::steps::{Step, grouped_steps};
use rhi_core::capture::format::{
    Attachment, Binding, Bounds, Call, Command, Definition, Id, Key, Pass, Pipeline, PipelineKind,
    ReadbackSource, Region, Resource, Setting, Shaders, Slice, Transfer, View,
};
use rhi_core::shader::{self, Reflection, ResourceKind};
use rhi_core::{Result, Stage};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

/// Part of a resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Bytes {
        buffer: Id,
        bytes: Range<u64>,
    },
    /// The third axis of a volume counts as layers.
    Texels {
        texture: Id,
        level: u32,
        layers: Range<u32>,
    },
    /// A table or an acceleration structure.
    Whole(Id),
}

impl Place {
    pub fn object(&self) -> Id {
        match *self {
            Self::Bytes { buffer: id, .. } | Self::Texels { texture: id, .. } | Self::Whole(id) => {
                id
            }
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let parts_overlap = match (self, other) {
            (Self::Bytes { bytes: own, .. }, Self::Bytes { bytes: other, .. }) => {
                own.start < other.end && other.start < own.end
            }
            (
                Self::Texels {
                    level, layers: own, ..
                },
                Self::Texels {
                    level: other_level,
                    layers: other,
                    ..
                },
            ) => level == other_level && own.start < other.end && other.start < own.end,
            _ => true,
        };
        self.object() == other.object() && parts_overlap
    }
}

#[derive(Clone)]
pub(crate) struct Use {
    pub place: Place,
    pub writes: bool,
    /// What the step takes it for, such as "the source" or "storage buffer `Particles`".
    pub role: String,
    /// The block that a shader finds in it.
    pub block: Option<Arc<Block>>,
}

/// Gives each use of a step once. What shaders reach through a table counts as a read of the table.
pub(crate) fn uses(step: Step<'_>, catalog: &Catalog) -> Result<Vec<Use>> {
    let mut finder = Finder {
        catalog,
        uses: Vec::new(),
        known: HashSet::new(),
    };
    finder.step(step)?;
    Ok(finder.uses)
}

/// The role of what a transfer reads.
pub(crate) const SOURCE: &str = "the source";

const READS: bool = false;
const WRITES: bool = true;
const ALL: Bounds = Bounds {
    start: 0,
    end: None,
};
const FIRST: Bounds = Bounds {
    start: 0,
    end: Some(1),
};

struct Finder<'a> {
    catalog: &'a Catalog,
    uses: Vec<Use>,
    known: HashSet<(Place, bool)>,
}

/// A binding set, with its dynamic offsets.
type BoundSet<'a> = (Id, &'a [u32]);

impl Finder<'_> {
    fn add(&mut self, place: Place, writes: bool, role: &str) -> Option<&mut Use> {
        let is_new = self.known.insert((place.clone(), writes));
        is_new.then(|| {
            self.uses.push_mut(Use {
                place,
                writes,
                role: role.into(),
                block: None,
            })
        })
    }

    fn slice(&mut self, slice: Slice, writes: bool, role: &str) -> Option<&mut Use> {
        self.add(
            Place::Bytes {
                buffer: slice.buffer,
                bytes: slice.start..slice.end,
            },
            writes,
            role,
        )
    }

    fn texels(
        &mut self,
        texture: Id,
        levels: Bounds,
        layers: Bounds,
        writes: bool,
        role: &str,
    ) -> Result<()> {
        let definition = self.catalog.texture(texture)?;
        let level_count = definition.levels.min(u32::BITS);
        for level in levels.start..levels.end.unwrap_or(u32::MAX).min(level_count) {
            let count = (definition.size[2] >> level)
                .max(1)
                .saturating_mul(definition.layers);
            let layers = layers.start..layers.end.unwrap_or(count).min(count);
            self.add(
                Place::Texels {
                    texture,
                    level,
                    layers,
                },
                writes,
                role,
            );
        }
        Ok(())
    }

    fn region(&mut self, region: Region, writes: bool, role: &str) -> Result<()> {
        let level = Bounds {
            start: region.level,
            end: region.level.checked_add(1),
        };
        self.texels(region.texture, level, region.layers, writes, role)
    }

    fn step(&mut self, step: Step<'_>) -> Result<()> {
        match step.first {
            Call::BeginPass(pass) => {
                if let Pass::Render(target) = &**pass {
                    let default_layers = if target.is_layered { ALL } else { FIRST };
                    for attachment in target.colors.iter().chain(&target.depth_stencil) {
                        self.attachment(attachment, default_layers)?;
                    }
                }
                self.pass(step.inner, true)?;
            }
            Call::Transfer(transfer) => self.transfer(transfer)?,
            Call::RunList(list) => {
                for inner in grouped_steps(self.catalog.calls(*list)?, self.catalog, true)? {
                    self.step(inner.step)?;
                }
            }
            Call::ReadBack(readback) => match readback.source {
                ReadbackSource::Buffer { slice, .. } => _ = self.slice(slice, READS, "the source"),
                ReadbackSource::Texture(region) => self.region(region, READS, "the source")?,
            },
            _ => {}
        }
        Ok(())
    }

    fn attachment(&mut self, attachment: &Attachment, default_layers: Bounds) -> Result<()> {
        let mut add = |view: View, writes, role| {
            self.texels(
                view.texture,
                view.levels.unwrap_or(FIRST),
                view.layers.unwrap_or(default_layers),
                writes,
                role,
            )
        };
        add(attachment.view, !attachment.is_read_only, "an attachment")?;
        attachment
            .resolve
            .map_or(Ok(()), |view| add(view, WRITES, "the target of a resolve"))
    }

    fn pass(&mut self, calls: &[Call], may_run_lists: bool) -> Result<()> {
        let mut pipeline = None;
        let mut sets: HashMap<u32, BoundSet<'_>> = HashMap::new();
        for call in calls {
            match call {
                Call::Set(Setting::Pipeline(id)) => pipeline = Some(self.catalog.pipeline(*id)?),
                Call::Set(Setting::Bindings {
                    set,
                    bindings,
                    offsets,
                }) => _ = sets.insert(*set, (*bindings, offsets)),
                Call::Set(Setting::VertexBuffer { slice, .. }) => {
                    _ = self.slice(*slice, READS, "vertices")
                }
                Call::Set(Setting::IndexBuffer { slice, .. }) => {
                    _ = self.slice(*slice, READS, "indices")
                }
                Call::Run(Command::DrawList(list)) if may_run_lists => {
                    self.pass(self.catalog.calls(*list)?, false)?
                }
                Call::Run(command) => {
                    self.arguments(command);
                    if let Some(pipeline) = pipeline {
                        self.shaders(pipeline, &sets)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn arguments(&mut self, command: &Command) {
        let slices = match command {
            Command::DispatchIndirect(slice) => [Some(*slice), None],
            Command::DrawIndirect(draws)
            | Command::DrawIndexedIndirect(draws)
            | Command::DrawMeshTasksIndirect(draws) => [Some(draws.arguments), draws.counter],
            _ => [None; 2],
        };
        for slice in slices.into_iter().flatten() {
            self.slice(slice, READS, "indirect arguments");
        }
    }

    fn shaders(&mut self, pipeline: &Pipeline, sets: &HashMap<u32, BoundSet<'_>>) -> Result<()> {
        let catalog = self.catalog;
        for reflection in entry_points(pipeline, catalog)? {
            for variable in reflection.resources.iter().filter(|variable| variable.used) {
                let Some(&(set, offsets)) = sets.get(&variable.set) else {
                    continue;
                };
                let bindings = fillers(catalog.bindings(set)?, variable);
                let mut dynamic = pipeline
                    .dynamic_offsets
                    .iter()
                    .filter(|offset| offset.set == variable.set);
                let position = dynamic.position(|offset| names(&offset.key, variable));
                let offset = position.and_then(|position| offsets.get(position).copied());
                for binding in bindings {
                    self.binding(&binding.resource, variable, offset.unwrap_or(0).into())?;
                }
            }
        }
        Ok(())
    }

    fn binding(
        &mut self,
        resource: &Resource,
        variable: &shader::Resource,
        offset: u64,
    ) -> Result<()> {
        let role = match &variable.name[..] {
            "" => format!("the {} at binding {}", variable.kind, variable.binding),
            name => format!("{} `{name}`", variable.kind),
        };
        match resource {
            Resource::Buffers(slices) => {
                for slice in slices {
                    let moved = Slice {
                        start: slice.start.saturating_add(offset),
                        end: slice.end.saturating_add(offset),
                        ..*slice
                    };
                    if let Some(added) = self.slice(moved, variable.written, &role) {
                        added.block = Block::of(variable, moved.start..moved.end);
                    }
                }
            }
            Resource::BufferTexture { slice, .. } => {
                _ = self.slice(*slice, variable.written, &role)
            }
            Resource::Textures { views, .. } => {
                let is_storage = matches!(variable.kind, ResourceKind::StorageTexture(_));
                for view in views {
                    let levels = view.levels.unwrap_or(if is_storage { FIRST } else { ALL });
                    self.texels(
                        view.texture,
                        levels,
                        view.layers.unwrap_or(ALL),
                        variable.written,
                        &role,
                    )?;
                }
            }
            Resource::Table(id) | Resource::Tlas(id) => {
                _ = self.add(Place::Whole(*id), READS, &role)
            }
        }
        Ok(())
    }

    fn transfer(&mut self, transfer: &Transfer) -> Result<()> {
        let source = SOURCE;
        let destination = "the destination";
        let start_of = |to: Slice, size: u64| Slice {
            end: to.end.min(to.start.saturating_add(size)),
            ..to
        };
        match *transfer {
            Transfer::UploadBuffer {
                buffer,
                offset,
                ref bytes,
            } => {
                self.slice(
                    start_of(
                        Slice {
                            buffer,
                            start: offset,
                            end: u64::MAX,
                        },
                        bytes.len() as u64,
                    ),
                    WRITES,
                    destination,
                );
            }
            Transfer::CopyBuffer { from, to } => {
                self.slice(from, READS, source);
                self.slice(
                    start_of(to, from.end.saturating_sub(from.start)),
                    WRITES,
                    destination,
                );
            }
            Transfer::FillBuffer { slice, .. } => _ = self.slice(slice, WRITES, destination),
            Transfer::UploadTexture { region, .. }
            | Transfer::UploadVideo { region, .. }
            | Transfer::ClearTexture { region, .. } => self.region(region, WRITES, destination)?,
            Transfer::CopyBufferToTexture { from, to } => {
                self.slice(from, READS, source);
                self.region(to, WRITES, destination)?;
            }
            Transfer::CopyTextureToBuffer { from, to } => {
                self.region(from, READS, source)?;
                self.slice(to, WRITES, destination);
            }
            Transfer::CopyTexture { from, to } | Transfer::Blit { from, to, .. } => {
                self.region(from, READS, source)?;
                self.region(to, WRITES, destination)?;
            }
            Transfer::GenerateMips(texture) => {
                self.texels(texture, FIRST, ALL, READS, source)?;
                self.texels(
                    texture,
                    Bounds {
                        start: 1,
                        end: None,
                    },
                    ALL,
                    WRITES,
                    destination,
                )?;
            }
            Transfer::UpdateTable { table, .. } | Transfer::ClearTable { table, .. } => {
                _ = self.add(Place::Whole(table), WRITES, destination)
            }
            Transfer::BuildBlas(blas) | Transfer::UpdateBlas(blas) => {
                if let Definition::Blas { geometries, .. } = self.catalog.get(blas)? {
                    for geometry in geometries {
                        self.slice(geometry.data, READS, "geometry");
                    }
                }
                self.add(Place::Whole(blas), WRITES, destination);
            }
            Transfer::BuildTlas {
                tlas,
                ref instances,
            } => {
                for instance in instances {
                    self.add(Place::Whole(instance.blas), READS, "an instance");
                }
                self.add(Place::Whole(tlas), WRITES, destination);
            }
        }
        Ok(())
    }
}

fn names(key: &Key, variable: &shader::Resource) -> bool {
    match key {
        Key::Number(number) => *number == variable.binding,
        Key::Name(name) => {
            !name.is_empty() && (*name == variable.name || *name == variable.instance_name)
        }
    }
}

fn entry_points<'a>(pipeline: &Pipeline, catalog: &'a Catalog) -> Result<Vec<&'a Reflection>> {
    let all_shaders: Vec<&Shaders> = match &pipeline.kind {
        PipelineKind::Compute { shaders, .. } => vec![shaders],
        PipelineKind::Graphics(graphics) => vec![&graphics.shaders],
        PipelineKind::RayTracing { records, .. } => records
            .iter()
            .flatten()
            .map(|record| &record.shaders)
            .collect(),
    };
    let is_compute = matches!(pipeline.kind, PipelineKind::Compute { .. });
    let mut found = Vec::new();
    for shaders in all_shaders {
        let is_chosen = |entry: &&Reflection| {
            let choice = shaders
                .entry_points
                .iter()
                .rfind(|choice| choice.stage.0 == entry.stage);
            (entry.stage == Stage::Compute) == is_compute
                && choice.is_none_or(|choice| choice.name == entry.entry_point)
        };
        for &package in &shaders.packages {
            found.extend(catalog.shader(package)?.entry_points().filter(is_chosen));
        }
    }
    Ok(found)
}

/// Gives the bindings that may fill a variable. A name outranks a number, and kinds of resource may share a number.
/// Of two buffers with one number the core takes one, by its usage, and this gives both.
fn fillers<'a>(bindings: &'a [Binding], variable: &shader::Resource) -> Vec<&'a Binding> {
    let has_kind = |binding: &&Binding| match &binding.resource {
        Resource::Buffers(_) => variable.kind.block().is_some(),
        Resource::BufferTexture { .. } | Resource::Textures { .. } => {
            variable.kind.block().is_none() && variable.kind != ResourceKind::AccelerationStructure
        }
        Resource::Tlas(_) => variable.kind == ResourceKind::AccelerationStructure,
        Resource::Table(_) => true,
    };
    let mut found = Vec::from_iter(bindings.iter().filter(has_kind));
    found.retain(|binding| names(&binding.key, variable));
    let is_named = |binding: &&Binding| matches!(binding.key, Key::Name(_));
    if found.iter().any(is_named) {
        found.retain(is_named);
    }
    found
}
