//! Plans one segment: puts its operations in order of phase, and lowers each.

use super::actions::{ActionKind, Actions, Lowering};
use super::kept_draws::insert_kept_draws;
use super::sharing::NativeSets;
use super::{PlacedReadback, ReadbackPolicy, Scratch, passes};
use crate::backend::{Access, Transfer};
use crate::record::{Op, Route, Segment, Upload, Work};
use rhi_shader::Result;

/// A segment with the actions that run it.
pub(crate) struct Plan {
    pub segment: Box<Segment>,
    pub actions: Actions,
}

impl Plan {
    /// Plans a segment, and adds the places of its readbacks to `placed`.
    pub(super) fn new(
        mut segment: Box<Segment>,
        scratch: &mut Scratch,
        policy: ReadbackPolicy,
        placed: &mut Vec<PlacedReadback>,
    ) -> Result<Self> {
        sort_by_phase(&mut segment);
        for queries in segment.query_sets() {
            queries.create()?;
        }
        if !segment.kept_runs.is_empty() {
            insert_kept_draws(&mut segment, scratch)?;
        }
        if !scratch.capabilities().forgets_draw_counter {
            passes::count_every_draw(&mut segment.payload, scratch)?;
        }
        let rules = scratch.capabilities().copy_rules;
        let progress = &scratch.device.progress;
        let is_of_frame = segment.resources.frame.is_some();
        let mut lowering = Lowering {
            expects_idle_gpu: is_of_frame && progress.completed() == progress.submitted(),
            actions: Actions::with_room_for(&segment),
            scratch,
            rules,
            group: None,
        };
        lowering.lower_segment(&mut segment, policy, placed)?;
        Ok(Self {
            segment,
            actions: lowering.actions,
        })
    }
}

impl Lowering<'_> {
    fn lower_segment(
        &mut self,
        segment: &mut Segment,
        policy: ReadbackPolicy,
        placed: &mut Vec<PlacedReadback>,
    ) -> Result<()> {
        let Segment {
            ops,
            resources,
            commands,
            payload,
            ..
        } = segment;
        let mut native_sets = NativeSets::new(&resources.sets);
        let mut next_phase = 0;
        // The accesses that the CPU's reads have to follow.
        let mut before_cpu_reads = if segment.copies_to_cpu {
            Access::COPY_WRITE
        } else {
            Access::empty()
        };
        let has_small_uploads = !segment.uploads.is_empty() || !segment.rectangles.is_empty();
        for (position, &Op { phase, group, work }) in ops.iter().enumerate() {
            let begins_phase = next_phase <= phase;
            while next_phase <= phase {
                self.push(ActionKind::Phase(next_phase));
                next_phase += 1;
            }
            if has_small_uploads && (begins_phase || is_timestamp(&ops[position - 1])) {
                let unordered = unordered_ops(&ops[position..]);
                self.group = None;
                self.scatter_uploads(unordered, &mut segment.uploads, commands)?;
                self.scatter_rectangles(unordered, &mut segment.rectangles, commands)?;
            }
            self.group = group;
            match work {
                Work::Dispatch(run) => self.dispatch(run),
                Work::SharingDispatch(run) => {
                    self.read_from_copies(&mut commands[run.range()], payload, &mut native_sets)?;
                    self.dispatch(run);
                }
                Work::Render(index) => {
                    let pass = &mut segment.passes[index as usize];
                    let own_commands = &mut commands[pass.commands.range()];
                    self.prepare_pass(pass, own_commands, payload, &mut native_sets)?;
                    let resolves = self.resolve_to_scratch(pass)?;
                    if pass.pass.views > 1 && self.scratch.device.pass_faults.mixes_clipped_views {
                        self.draw_views_apart(
                            index,
                            &mut segment.passes,
                            commands,
                            &segment.pipelines,
                        );
                    } else if !pass.leaked_into.is_empty() {
                        self.draw_and_undo_leaks(index, &mut segment.passes, commands, payload)?;
                    } else {
                        let starts = &segment.part_starts[pass.part_starts.range()];
                        self.draw_in_parts(index, starts, &mut segment.passes);
                    }
                    for resolve in &resolves {
                        self.copy_resolved(resolve);
                    }
                }
                Work::Transfers(run) => {
                    for &transfer in &segment.transfers[run.range()] {
                        self.lower_transfer(transfer)?;
                    }
                }
                Work::CopyWithin(index) => {
                    self.copy_within_texture(&segment.copies_within[index as usize])?
                }
                Work::Readback(index) => {
                    let readback = &segment.readbacks[index as usize];
                    if let Some(placement) =
                        self.place_readback(readback, resources, phase, policy)?
                    {
                        before_cpu_reads |= placement.last_access();
                        placed.push(placement);
                    }
                }
                Work::Uploads(run) => {
                    for index in run.range() {
                        self.lower_upload(index, &segment.uploads[index])?;
                    }
                }
                Work::Rectangle(index) => {
                    let rectangle = &segment.rectangles[index as usize];
                    if !rectangle.is_scattered {
                        self.write_rows(rectangle.from, rectangle.stride, rectangle.to);
                    }
                }
                Work::Timestamp(index) => self.push(ActionKind::Timestamp(index)),
                Work::Build(index) => self.push(ActionKind::Build(index)),
                Work::Nothing => {}
            }
        }
        if !before_cpu_reads.is_empty() {
            self.barrier(before_cpu_reads, Access::CPU_READ);
        }
        Ok(())
    }

    #[inline]
    fn lower_upload(&mut self, index: usize, upload: &Upload) -> Result<()> {
        let from = upload.data.span;
        let to = upload.to;
        let size = upload.range.len();
        match upload.route {
            Route::Copy => self.copy(from, to, size)?,
            Route::CopyUnlessIdle => {
                self.direct_upload(index as u32, Transfer::Copy { from, to, size });
            }
            Route::Direct | Route::Scatter => {}
        }
        Ok(())
    }

    fn lower_transfer(&mut self, transfer: Transfer) -> Result<()> {
        match transfer {
            Transfer::Copy { from, to, size } => self.copy(from, to, size)?,
            Transfer::Fill { to, size, value } => self.fill(to, size, value)?,
            Transfer::Write { from, stride, to } => self.write_rows(from, stride, to),
            Transfer::Read { from, to, stride } => self.read_rows(from, to, stride),
            Transfer::MoveBytes { .. }
            | Transfer::CopyTexture { .. }
            | Transfer::Downsample { .. } => self.transfer(transfer),
        }
        Ok(())
    }
}

fn is_timestamp(op: &Op) -> bool {
    matches!(op.work, Work::Timestamp(_))
}

/// The leading operations that may run in any order: those of one phase, up to a timestamp.
fn unordered_ops(ops: &[Op]) -> &[Op] {
    let is_unordered = |op: &&Op| op.phase == ops[0].phase && !is_timestamp(op);
    &ops[..ops.iter().take_while(is_unordered).count()]
}

/// A counting sort, which is stable.
fn sort_by_phase(segment: &mut Segment) {
    if segment.ops.is_sorted_by_key(|op| op.phase) {
        return;
    }
    let mut next_position = vec![0; segment.resources.tracker.phase_count() as usize];
    for op in &segment.ops {
        next_position[op.phase as usize] += 1;
    }
    let mut earlier_ops = 0;
    for position in &mut next_position {
        let count = *position;
        *position = earlier_ops;
        earlier_ops += count;
    }
    segment.spare_ops.clone_from(&segment.ops);
    for op in &segment.spare_ops {
        let position = &mut next_position[op.phase as usize];
        segment.ops[*position] = *op;
        *position += 1;
    }
}
