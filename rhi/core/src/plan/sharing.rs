//! For drivers that track whole buffers, and refuse one that a dispatch or a pass writes any other use there.
//!
//! A dispatch's storage bindings have been declared writable by then, through a variant of its pipeline. Every other
//! use of such a buffer only reads, and reads bytes that the operation does not write. So those bytes are copied to
//! scratch memory first, and the commands are changed to read the copy.

use super::actions::{ALL_WORK, Lowering};
use super::buffers::Words;
use crate::backend::{
    Access, Bound, BufferId, Command, LayoutEntry, Payload, Run, SetId, Sharing, Span, Transfer,
    elements,
};
use crate::resource::{Prepared, ShaderResourceBindings};
use rhi_shader::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// Finds what a native set of a segment holds.
pub(super) struct NativeSets<'a> {
    sets: &'a [ShaderResourceBindings],
    /// Filled at the first need.
    by_id: FxHashMap<SetId, &'a Prepared>,
}

impl<'a> NativeSets<'a> {
    pub fn new(sets: &'a [ShaderResourceBindings]) -> Self {
        Self {
            sets,
            by_id: FxHashMap::default(),
        }
    }

    /// Gives `None` for a set of transient uniforms.
    fn find(&mut self, id: SetId) -> Option<&'a Prepared> {
        for set in std::mem::take(&mut self.sets) {
            for prepared in set.all_prepared() {
                self.by_id
                    .extend(prepared.native.map(|native| (native, prepared)));
            }
        }
        self.by_id.get(&id).copied()
    }
}

fn is_declared_writable(entry: &LayoutEntry) -> bool {
    entry.written || entry.sharing != Sharing::None
}

/// The copies that one dispatch or pass reads.
#[derive(Default)]
struct Copies {
    written: FxHashSet<BufferId>,
    /// The copy of each range, by its start and its size.
    made: FxHashMap<(Span, u64), Span>,
}

impl Lowering<'_> {
    /// Changes the commands of one dispatch or pass so that they only write the buffers that they write.
    pub fn read_from_copies(
        &mut self,
        commands: &mut [Command],
        payload: &mut Payload,
        sets: &mut NativeSets<'_>,
    ) -> Result<()> {
        let mut copies = Copies {
            written: written_buffers(commands, sets),
            ..Copies::default()
        };
        self.scratch.start_pass();
        for command in commands {
            match command {
                Command::SetBindings { set, offsets, .. } => {
                    if let Some(prepared) = sets.find(*set) {
                        self.redirect_set(prepared, set, offsets, &mut payload.words, &mut copies)?;
                    }
                }
                Command::SetVertexBuffer { size, start, .. }
                | Command::SetIndexBuffer { size, start, .. } => {
                    self.redirect(start, (*size).into(), &mut copies)?;
                }
                Command::DispatchIndirect(arguments) => {
                    self.redirect(arguments, size_of::<[u32; 3]>() as u64, &mut copies)?
                }
                Command::DrawIndirect(index) => {
                    let draws = &mut payload.indirect[*index as usize];
                    let size = draws.argument_bytes();
                    self.redirect(&mut draws.arguments, size, &mut copies)?;
                    if let Some(counter) = &mut draws.counter {
                        self.redirect(counter, size_of::<u32>() as u64, &mut copies)?;
                    }
                }
                _ => {}
            }
        }
        if !copies.made.is_empty() {
            self.barrier(Access::COPIES, ALL_WORK);
        }
        Ok(())
    }

    /// Points `start` at a copy of the `size` bytes there, if their buffer is written.
    fn redirect(&mut self, start: &mut Span, size: u64, copies: &mut Copies) -> Result<()> {
        if !copies.written.contains(&start.buffer) {
            return Ok(());
        }
        if let Some(&known) = copies.made.get(&(*start, size)) {
            *start = known;
            return Ok(());
        }
        if copies.made.is_empty() {
            self.barrier(ALL_WORK, Access::COPIES);
        }
        // An empty binding still needs a word to point at.
        let words = Words::around(*start, size.max(1));
        let to = self.scratch.pass_bytes(words.size)?;
        if size > 0 {
            self.transfer(Transfer::Copy {
                from: words.start,
                to,
                size: words.size,
            });
        }
        let copy = to.skip(words.lead);
        copies.made.insert((*start, size), copy);
        *start = copy;
        Ok(())
    }

    /// Replaces a set, and its dynamic offsets, if it reads a written buffer.
    fn redirect_set(
        &mut self,
        prepared: &Prepared,
        set: &mut SetId,
        offsets: &mut Run,
        words: &mut Vec<u32>,
        copies: &mut Copies,
    ) -> Result<()> {
        let mut resources = SmallVec::<[Bound; 8]>::new();
        let mut new_offsets = SmallVec::<[u32; 4]>::new();
        let mut old_offsets = words[offsets.range()].iter().copied();
        for element in elements(&prepared.layout.entries, &prepared.resources) {
            let mut bound = element.bound;
            let mut offset = if element.entry.dynamic {
                old_offsets.next()
            } else {
                None
            };
            if let Bound::Buffer { start, size } = &mut bound
                && !is_declared_writable(element.entry)
                && copies.written.contains(&start.buffer)
            {
                *start = start.skip(offset.unwrap_or(0).into());
                self.redirect(start, *size, copies)?;
                offset = offset.map(|_| 0);
            }
            resources.push(bound);
            new_offsets.extend(offset);
        }
        if resources[..] == prepared.resources[..] {
            return Ok(());
        }
        // SAFETY: each resource is the checked one, or an aligned copy of the same size, which the scratch holds.
        *set = unsafe { prepared.layout.create_set(&resources) }?;
        self.scratch.hold_set(*set);
        let start = words.len();
        words.extend_from_slice(&new_offsets);
        *offsets = Run::between(start, words.len());
        Ok(())
    }
}

/// The buffers that some commands bind as writable.
fn written_buffers(commands: &[Command], sets: &mut NativeSets<'_>) -> FxHashSet<BufferId> {
    let mut written = FxHashSet::default();
    for command in commands {
        if let Command::SetBindings { set, .. } = *command
            && let Some(prepared) = sets.find(set)
        {
            for element in elements(&prepared.layout.entries, &prepared.resources) {
                if let Bound::Buffer { start, .. } = element.bound
                    && is_declared_writable(element.entry)
                {
                    written.insert(start.buffer);
                }
            }
        }
    }
    written
}
