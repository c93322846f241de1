//! Repeats a capture on one device, through the calls that its program made.

mod passes;
mod pipelines;
mod resources;
mod transfers;

use crate::catalog::{Catalog, undefined};
use crate::steps::{Step, steps};
use pipelines::AnyPipeline;
use rhi_core::capture::format::{Call, Definition, Id, ReadbackSource, Record};
use rhi_core::{CommandList, Frame, Query, Readback, Recorder, Result, Rhi};
use std::any::Any;
use std::collections::HashMap;

/// A result that a replay has asked for.
pub(crate) enum Ticket {
    Readback(Readback<u8>),
    IsVisible(Query<bool>),
    Samples(Query<u64>),
}

impl Ticket {
    /// Gives its result as a capture stores that.
    pub fn wait(&self) -> Result<Vec<u8>> {
        match self {
            Self::Readback(readback) => readback.wait(),
            Self::IsVisible(query) => Ok(u64::from(query.wait()?).to_le_bytes().into()),
            Self::Samples(query) => Ok(query.wait()?.to_le_bytes().into()),
        }
    }
}

pub(crate) type Tickets = Vec<(Id, Ticket)>;

pub(crate) struct Player {
    objects: HashMap<Id, Box<dyn Any>>,
    pub rhi: Rhi,
}

impl Player {
    pub fn new(rhi: Rhi) -> Self {
        Self {
            objects: HashMap::new(),
            rhi,
        }
    }

    pub fn get<T: 'static>(&self, id: Id) -> Result<&T> {
        let object = self
            .objects
            .get(&id)
            .and_then(|object| object.downcast_ref());
        object.ok_or_else(|| undefined(id))
    }

    /// Makes or drops objects, if a record says so. The catalog has followed that record.
    pub fn follow(&mut self, record: &Record, catalog: &Catalog) -> Result<()> {
        match record {
            Record::Define { id, definition } => {
                let object = self.make(definition, catalog)?;
                self.objects.insert(*id, object);
            }
            Record::Release(ids) => {
                for id in ids {
                    self.objects.remove(id);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn make(&self, definition: &Definition, catalog: &Catalog) -> Result<Box<dyn Any>> {
        Ok(match definition {
            Definition::Buffer { label, usage, size } => {
                Box::new(self.make_buffer(label, usage.0, *size)?)
            }
            Definition::Texture(texture) => Box::new(self.make_texture(texture)?),
            Definition::Sampler(sampler) => Box::new(self.make_sampler(sampler)?),
            Definition::Bindings(bindings) => Box::new(
                self.rhi
                    .new_shader_resource_bindings(self.bindings(bindings)?)?,
            ),
            Definition::Shader(_) => Box::new(()),
            Definition::Pipeline(pipeline) => {
                Box::new(AnyPipeline::make(&self.rhi, pipeline, catalog)?)
            }
            Definition::CommandList(calls) => {
                let mut recorder = self.rhi.begin_command_list()?;
                for step in steps(calls) {
                    self.record(&mut recorder, step, &mut Tickets::new())?;
                }
                Box::new(recorder.finish()?)
            }
            Definition::DrawList { layout, calls } => {
                let layout = pipelines::target_layout(layout);
                Box::new(self.rhi.new_draw_list(layout, |pass| {
                    self.play_pass(pass, calls, &mut Tickets::new())
                })?)
            }
            Definition::Table { label, kind, slots } => {
                Box::new(self.make_table(label, kind.map(|kind| kind.0), *slots)?)
            }
            Definition::Blas {
                label,
                geometries,
                is_updatable,
            } => Box::new(self.make_blas(label, geometries, *is_updatable)?),
            Definition::Tlas {
                label,
                max_instances,
            } => Box::new(
                self.rhi
                    .new_tlas(rhi_core::TlasDesc::new(*max_instances).label(label))?,
            ),
        })
    }

    /// Records a step of a frame, and adds the results that it asks for to `tickets`.
    pub fn play(&self, frame: &mut Frame, step: Step<'_>, tickets: &mut Tickets) -> Result<()> {
        let Call::ReadBack(readback) = step.first else {
            return self.record(frame, step, tickets);
        };
        let ticket = match readback.source {
            ReadbackSource::Buffer { slice, .. } => {
                frame.read_back_buffer(self.get(slice.buffer)?, slice.start..slice.end)?
            }
            ReadbackSource::Texture(region) => frame.read_back_texture(self.region(region)?)?,
        };
        tickets.push((readback.ticket, Ticket::Readback(ticket)));
        Ok(())
    }

    /// Submits some calls as a frame, and leaves out their results.
    pub fn play_all(&self, calls: &[Call]) -> Result<()> {
        let mut frame = self.rhi.begin_frame()?;
        for step in steps(calls) {
            self.record(&mut frame, step, &mut Tickets::new())?;
        }
        frame.submit().map(drop)
    }

    /// Records a step, unless it is a readback.
    pub fn record(
        &self,
        recorder: &mut Recorder,
        step: Step<'_>,
        tickets: &mut Tickets,
    ) -> Result<()> {
        match step.first {
            Call::PushGroup(label) => _ = recorder.push_debug_group(label),
            Call::PopGroup => _ = recorder.pop_debug_group(),
            Call::BeginPass(pass) => self.record_pass(recorder, pass, step.inner, tickets)?,
            Call::Transfer(transfer) => self.transfer(recorder, transfer)?,
            Call::RunList(list) => recorder.run(self.get::<CommandList>(*list)?)?,
            Call::ReadBack(_) | Call::Present(_) | Call::Set(_) | Call::Run(_) => {}
        }
        Ok(())
    }
}
