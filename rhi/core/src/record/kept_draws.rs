//! Draws that are recorded once, and run inside any pass with their layout.
//!
//! They are recorded as a pass with no attachments, which is never committed. Running them only repeats their merged
//! claims. `plan` puts their commands in place.

use super::Recording;
use super::resources::{Handle, OwnedHandle};
use super::segment::Work;
use super::transient::Transient;
use crate::backend::{Access, Command, ListId, Payload, ViewportState};
use crate::device::{Device, Owned};
use crate::pipeline::Pipeline;
use crate::resource::{ShaderResourceBindings, Subresources, Texture};
use crate::sync::{Claim, Contents, Interval, ResourceKey, TextureShape, disturbs};
use crate::types::TargetLayout;
use parking_lot::Mutex;
use rhi_shader::{Result, ensure};
use std::sync::Arc;

/// The fields drop in this order, so what the driver has translated goes before all that it names.
pub(crate) struct KeptDraws {
    /// The forms that have run lately, oldest first.
    pub translated: Mutex<Vec<Arc<Translated>>>,
    pub device: Arc<Device>,
    pub layout: TargetLayout,
    pub commands: Vec<Command>,
    pub payload: Payload,
    pub pipelines: Vec<Arc<Pipeline>>,
    pub sets: Vec<ShaderResourceBindings>,
    /// The most viewports that one of the pipelines has.
    pub viewports: u32,
    /// Whether they set a viewport or a scissor.
    sets_bounds: bool,
    claims: Vec<KeptClaim>,
    /// The resource of each claim.
    handles: Arc<[OwnedHandle]>,
    _transient: Transient,
}

/// Kept draws as a driver has translated them.
pub(crate) struct Translated {
    pub native: Owned<ListId>,
    pub inherited: Inherited,
}

/// What kept draws take from their pass.
#[derive(Clone, PartialEq)]
pub(crate) struct Inherited {
    pub target_size: [u32; 2],
    pub viewport: ViewportState,
    /// The commands that set the scissor, the blend constant and the stencil reference.
    pub state: [Option<Command>; 3],
}

/// A point of a pass at which kept draws run.
pub(crate) struct KeptRun {
    /// The number of the segment's commands that precede them.
    pub position: usize,
    pub draws: Arc<KeptDraws>,
    pub inherited: Inherited,
}

/// A claim, with all that a segment needs in order to track its resource.
struct KeptClaim {
    key: ResourceKey,
    texture: Option<TextureShape>,
    range: Interval,
    access: Access,
}

impl KeptDraws {
    /// Says whether any of the draws samples some of these texels.
    pub(super) fn samples(&self, texture: &Texture, part: &Subresources) -> bool {
        self.claims.iter().any(|claim| {
            claim.key == texture.key()
                && Access::SAMPLED.contains(claim.access)
                && texture
                    .unit_ranges(part)
                    .any(|range| range.overlaps(claim.range))
        })
    }
}

impl Recording {
    /// Makes this recording, which is new, one of kept draws.
    pub fn begin_kept_draws(&mut self, layout: TargetLayout) {
        let state = &mut self.pass.render;
        state.is_kept = true;
        state.layout = Some(layout);
        // Scissors are clipped again for each pass.
        state.target.pass.size = [self.device.capabilities.limits.max_texture_size; 2];
        state.parts.next_start = usize::MAX;
    }

    pub fn finish_kept_draws(mut self) -> Result<KeptDraws> {
        let state = &mut self.pass.render;
        state.close_groups(&mut self.segment);
        self.transient.staging.write()?;
        self.transient.staging.release_bytes();

        let resources = &mut self.segment.resources;
        let mut claims = Vec::new();
        let mut handles = Vec::new();
        for Claim {
            resource,
            range,
            access,
            ..
        } in resources.tracker.open_claims()
        {
            let mut shape = None;
            match resources.handle(resource) {
                Handle::Buffer(buffer) => handles.push(OwnedHandle::Buffer(buffer.clone())),
                Handle::Texture(texture) => {
                    shape = Some(texture.shape());
                    handles.push(OwnedHandle::Texture(texture.clone()));
                }
            }
            claims.push(KeptClaim {
                key: resources.tracker.key(resource),
                texture: shape,
                range,
                access,
            });
        }
        let segment = *self.segment;
        let viewports = segment
            .pipelines
            .iter()
            .map(|pipeline| pipeline.graphics().viewports);
        let dynamic = &state.parts.state;
        Ok(KeptDraws {
            translated: Mutex::default(),
            device: self.device,
            layout: state.layout.take().expect("kept draws have a layout"),
            viewports: viewports.max().unwrap_or(1),
            sets_bounds: dynamic.viewport.is_some() || dynamic.scissor.is_some(),
            commands: segment.commands,
            payload: segment.payload,
            pipelines: segment.pipelines,
            sets: segment.resources.sets,
            claims,
            handles: handles.into(),
            _transient: self.transient,
        })
    }

    pub fn run_kept_draws(&mut self, draws: &Arc<KeptDraws>) -> Result<()> {
        self.check_kept_draws(draws)?;
        let mark = self.segment.mark();
        self.claim_kept_draws(draws)
            .inspect_err(|_| self.roll_back(mark))?;
        let state = &mut self.pass.render;
        let dynamic = &state.parts.state;
        let Some(Command::SetViewport(viewport)) =
            dynamic.viewport.filter(|_| !state.viewport_is_empty)
        else {
            return Ok(());
        };
        let inherited = Inherited {
            target_size: state.target.pass.size,
            viewport: self.segment.payload.viewports[viewport as usize],
            state: [
                dynamic.scissor,
                dynamic.blend_constant,
                dynamic.stencil_reference,
            ],
        };
        state.has_indirect_draws |= !draws.payload.indirect.is_empty();
        self.encode_further_viewports(draws.viewports);
        let position = self.segment.commands.len();
        self.segment.kept_runs.push(KeptRun {
            position,
            draws: draws.clone(),
            inherited,
        });
        self.restate();
        Ok(())
    }

    /// Gets all that some kept draws use ready for a pass of the host's, which follows this recording.
    pub fn prepare_for_host_pass(&mut self, lists: &[Arc<KeptDraws>]) -> Result<()> {
        self.end_pass();
        for draws in lists {
            self.device.check_owns(&draws.device, "the draw list")?;
            ensure!(
                draws.viewports == 1,
                Unsupported,
                "the host's pass gives a draw list one viewport"
            );
            // Such a texture has been handed back by then.
            let is_shared = |handle: &OwnedHandle| matches!(handle, OwnedHandle::Texture(texture) if texture.is_borrowed());
            ensure!(
                !draws.handles.iter().any(is_shared),
                Unsupported,
                "in the host's pass, a draw list cannot use a texture that is wrapped or shared; copy that first"
            );
            // A member is back at rest by then.
            let disturbs_member =
                |claim: &KeptClaim| disturbs(claim.key.role, claim.texture.is_some(), claim.access);
            ensure!(
                !draws.claims.iter().any(disturbs_member),
                Unsupported,
                "in the host's pass, a draw list can only sample or read a resource that has the usage `TABLE`"
            );
            ensure!(
                draws.payload.indirect.is_empty()
                    || self.device.capabilities.takes_indirect_draws(),
                Unsupported,
                "this driver's indirect draws need rhi's help, so they cannot go in the host's pass"
            );
            self.claim_kept_draws(draws)?;
            self.segment.held.push(draws.clone());
        }
        self.segment.commit(Work::Nothing);
        Ok(())
    }

    fn check_kept_draws(&mut self, draws: &KeptDraws) -> Result<()> {
        self.device.check_owns(&draws.device, "the draw list")?;
        let state = &self.pass.render;
        state.check_is_pass("another draw list")?;
        let layout = state.layout.as_ref().expect("an open pass has a layout");
        ensure!(
            draws.layout == *layout,
            InvalidInput,
            "the draw list {}",
            draws.layout.mismatch(layout)
        );
        // On OpenGL, setting the first sets them all.
        ensure!(
            draws.viewports == 1 || !draws.sets_bounds,
            Unsupported,
            "a draw list that chooses among viewports cannot set a viewport or a scissor; leave that to the pass"
        );
        ensure!(
            !state.viewport_is_empty || !draws.sets_bounds,
            InvalidInput,
            "the draw list sets a viewport or a scissor, so the pass's viewport cannot be empty"
        );
        self.arrange_inputs_for_list(draws)?;

        let state = &mut self.pass.render;
        state.set_unknown_bounds(draws.sets_bounds);
        let outcome = draws
            .pipelines
            .iter()
            .try_for_each(|pipeline| state.check_pipeline(pipeline));
        state.set_unknown_bounds(false);
        outcome
    }

    fn claim_kept_draws(&mut self, draws: &KeptDraws) -> Result<()> {
        let resources = &mut self.segment.resources;
        let first = resources.hold_shared(&draws.handles);
        for (number, kept) in (first..).zip(&draws.claims) {
            let resource = resources.track_shared(kept.key, kept.texture, number);
            resources.claim(&Claim {
                resource,
                range: kept.range,
                access: kept.access,
                contents: Contents::Needed,
            })?;
        }
        Ok(())
    }
}
