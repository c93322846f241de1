//! Samplers.

use crate::backend::SamplerId;
use crate::device::{Device, HandleKind, Named, Owned, Slot};
use crate::types::{Filter, SamplerState};
use rhi_shader::{Feature, Result, ensure};
use std::sync::Arc;

/// The greatest bias, up or down, that every device allows.
const MAX_LOD_BIAS: f32 = 2.0;

/// A sampler, which sets how shaders filter and address textures. Clones share it.
/// [`SamplerDesc`](crate::SamplerDesc) has an example.
#[derive(Clone)]
#[doc(alias = "QRhiSampler")]
pub struct Sampler(Arc<Inner>);
handle_traits!(Sampler);

struct Inner {
    slot: Slot,
    native: Owned<SamplerId>,
    state: SamplerState,
}

impl Sampler {
    pub(crate) fn create(device: &Arc<Device>, state: SamplerState) -> Result<Self> {
        check_state(&state, device)?;
        // SAFETY: the state has just been checked.
        let id = device.call("create_sampler", |driver| unsafe {
            driver.create_sampler(&state)
        })?;
        let slot = Slot::new(device, HandleKind::Sampler);
        Ok(Self(Arc::new(Inner {
            slot,
            native: Owned::new(device, id),
            state,
        })))
    }

    /// Returns the sampler's label, which may be empty.
    pub fn label(&self) -> &str {
        &self.0.state.label
    }

    pub(crate) fn name(&self) -> Named<'_> {
        Named::new("sampler", self.label())
    }

    pub(crate) fn device(&self) -> &Device {
        &self.0.slot.device
    }

    pub(crate) fn id(&self) -> SamplerId {
        self.0.native.id
    }

    pub(crate) fn state(&self) -> &SamplerState {
        &self.0.state
    }
}

/// Checks a new sampler against the device.
fn check_state(state: &SamplerState, device: &Device) -> Result<()> {
    let name = Named::new("sampler", &state.label);
    check_lod(state, device, name)?;
    if state.border().is_some() {
        device.require(Feature::BorderColors, name)?;
    }
    check_anisotropy(state, device, name)
}

fn check_lod(state: &SamplerState, device: &Device, name: Named<'_>) -> Result<()> {
    let [min, max] = state.lod_range;
    ensure!(
        0.0 <= min && min <= max,
        InvalidInput,
        "{name}: its LOD range {min}..{max} has to rise from 0 or more"
    );

    let bias = state.lod_bias;
    ensure!(
        bias.abs() <= MAX_LOD_BIAS,
        InvalidInput,
        "{name}: its LOD bias {bias} is not between -{MAX_LOD_BIAS} and {MAX_LOD_BIAS}"
    );
    if bias != 0.0 {
        device.require(Feature::LodBias, name)?;
    }
    Ok(())
}

fn check_anisotropy(state: &SamplerState, device: &Device, name: Named<'_>) -> Result<()> {
    let anisotropy = state.anisotropy;
    if anisotropy == 1 {
        return Ok(());
    }
    device.require(Feature::Anisotropy, name)?;
    let limits = &device.capabilities.limits;
    within_limit!(
        anisotropy,
        limits.max_anisotropy,
        "the anisotropy of {name}"
    );
    let is_linear = state.filters() == [Filter::Linear; 3];
    ensure!(
        is_linear && anisotropy > 0,
        InvalidInput,
        "{name}: anisotropy is 1 or more, and needs linear filters"
    );
    Ok(())
}
