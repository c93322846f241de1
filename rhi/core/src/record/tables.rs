//! Changes to the slots of tables. Each is an upload of heap indices, so it is ordered like any other.

use super::Recording;
use crate::backend::Access;
use crate::device::Named;
use crate::resource::{Binding, Held, Member, MemberResource, ResourceTable};
use crate::sync::{ResourceKey, Role};
use rhi_shader::{Result, ensure};
use std::ops::Range;

impl Recording {
    /// Gives a new table its contents.
    pub fn initialize_table(&mut self, table: &ResourceTable) -> Result<()> {
        self.fill_buffer(table.all_indices(), table.empty().heap_index())?;
        self.admit(table.empty());
        Ok(())
    }

    pub fn update_table(&mut self, table: &ResourceTable, bindings: &[Binding]) -> Result<()> {
        self.device
            .check_owns(table.indices().buffer.device(), table.name())?;
        let mut fillings = Vec::new();
        for binding in bindings {
            let filling = table.admit(binding);
            fillings.push(filling.map_err(|error| {
                error.about(format_args!("{} of {}", binding.key, table.name()))
            })?);
        }
        for filling in fillings {
            let members = filling.members;
            let indices = Vec::from_iter(members.iter().map(|member| member.heap_index()));
            let to = table.indices_of(filling.first_slot, indices.len() as u64)?;
            if let Some(to) = table.sizes_of(to) {
                let sizes = Vec::from_iter(members.iter().map(|member| member.size()));
                self.upload_buffer(to, bytemuck::cast_slice(&sizes))?;
            }
            self.upload_buffer(to, bytemuck::cast_slice(&indices))?;
            for (slot, member) in (filling.first_slot..).zip(members) {
                self.admit(&member);
                self.segment
                    .references
                    .push(table.reference(slot, Some(member as Held)));
            }
        }
        Ok(())
    }

    pub fn clear_table(&mut self, table: &ResourceTable, slots: Range<u32>) -> Result<()> {
        self.device
            .check_owns(table.indices().buffer.device(), table.name())?;

        let indices = table.indices_of(slots.start, slots.len() as u64)?;
        if let Some(sizes) = table.sizes_of(indices) {
            self.fill_buffer(sizes, 0)?;
        }
        self.fill_buffer(indices, table.empty().heap_index())?;
        let references = slots.map(|slot| table.reference(slot, None));
        self.segment.references.extend(references);
        Ok(())
    }

    fn admit(&mut self, member: &Member) {
        let resources = &mut self.segment.resources;
        match &member.resource {
            MemberResource::Buffer(element) => {
                let resource = resources.track_buffer(&element.buffer);
                resources.tracker.admit(resource, element.range);
            }
            MemberResource::Texture { texture, part, .. } => {
                let resource = resources.track_texture(texture);
                for range in texture.unit_ranges(part) {
                    resources.tracker.admit(resource, range);
                }
            }
        }
    }
}

/// The host's commands run after their segment, by which time a member is back at rest.
pub(super) fn check_is_no_member(access: Access, key: ResourceKey, name: Named<'_>) -> Result<()> {
    ensure!(
        access != Access::EXTERNAL || key.role == Role::Plain,
        Unsupported,
        "{name} can be in a table, so native commands cannot use it; have them use a copy"
    );
    Ok(())
}
