//! Command lists, which are planned once and submitted many times.

use super::{Draft, KeptPlans, Part, Plan, PlannedWork, ReadbackPolicy, Steps, WorkMemory};
use crate::backend::{ListId, ListUse};
use crate::device::{Device, Owned};
use crate::record::Pool;
use rhi_shader::Result;
use std::sync::Arc;

/// A planned segment of a command list.
pub(crate) struct KeptPlan {
    /// Its steps, if the driver has translated them once and for all.
    native: Option<Owned<ListId>>,
    pub plan: Plan,
    pool: Arc<Pool>,
    /// The segments of one list share this.
    _memory: Arc<WorkMemory>,
}

impl KeptPlan {
    pub fn native(&self) -> Option<ListId> {
        self.native.as_ref().map(|native| native.id)
    }
}

impl Drop for KeptPlan {
    fn drop(&mut self) {
        // The native list goes before what it refers to.
        self.native = None;
        self.pool.recycle(std::mem::take(&mut self.plan.segment));
    }
}

impl Draft {
    /// Plans it as a command list.
    pub fn keep(self) -> Result<KeptPlans> {
        let device = self.recording.device.clone();
        let pool = self.recording.pool.clone();
        let PlannedWork {
            parts, mut memory, ..
        } = self.plan(ReadbackPolicy::AlwaysCopy)?;
        memory.transient.staging.write()?;
        memory.transient.staging.release_bytes();
        memory.scratch.release_bytes();
        let memory = Arc::new(memory);

        let mut kept = Vec::with_capacity(parts.len());
        for part in parts {
            match part {
                Part::Kept(nested) => kept.push(nested),
                Part::Own(plan) if plan.segment.ops.is_empty() => pool.recycle(plan.segment),
                Part::Own(mut plan) => {
                    plan.segment.drop_indices();
                    plan.segment.resources.tracker.make_digest();
                    let native = translate(&device, &plan)?;
                    kept.push(Arc::new(KeptPlan {
                        native,
                        plan,
                        pool: pool.clone(),
                        _memory: memory.clone(),
                    }));
                }
            }
        }
        Ok(kept.into())
    }
}

fn translate(device: &Arc<Device>, plan: &Plan) -> Result<Option<Owned<ListId>>> {
    // An adopted context translates only on its own thread, and gains nothing from doing it early.
    if device.capabilities.single_threaded {
        return Ok(None);
    }
    let mut steps = Steps::default();
    steps.push_actions(plan, &plan.actions.list, &mut None);
    // SAFETY: the steps were checked when recorded and have been lowered, and the kept plan holds all that they name.
    let list = device.call("create_list", |driver| unsafe {
        driver.create_list(&steps.list, ListUse::Repeated)
    })?;
    Ok(list.map(|id| Owned::new(device, id)))
}
