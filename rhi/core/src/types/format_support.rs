//! What a device can do with each texture format.

use super::{Supported, TextureFormat};
use rhi_shader::{Result, SampleType, ensure};

/// The numbers of samples that any API can offer.
const SAMPLE_COUNTS: [u32; 7] = [1, 2, 4, 8, 16, 32, 64];

flags! {
    /// What can be done with a format.
    FormatUses {
        /// Making textures, uploading colour to them, and reading them in shaders.
        SAMPLED = 0,
        /// Sampling with linear filters. Depth formats lack this, but comparisons may always
        /// filter.
        FILTER = 1,
        /// Loading or storing in shaders.
        STORAGE = 2,
        /// Both loading and storing through one binding.
        STORAGE_READ_WRITE = 3,
        /// Drawing to it.
        RENDER_TARGET = 4,
        /// Blending when drawing to it.
        BLEND = 5,
        /// Generating mip levels.
        GENERATE_MIPS = 6,
        /// Copying between textures.
        COPY = 7,
        /// Reading back its colour or depth.
        READBACK = 8,
    }
}

/// What a device can do with a format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatSupport {
    uses: FormatUses,
    /// The numbers of samples that a render target can have, or'ed together.
    sample_counts: u32,
}

impl FormatSupport {
    /// Takes a driver's answer, less what rhi offers on no backend.
    pub(crate) fn new(format: TextureFormat, supported: Supported) -> Self {
        let mut uses = supported.uses;
        if format.is_compressed() {
            uses &= FormatUses::SAMPLED | FormatUses::FILTER | FormatUses::COPY;
        }
        if format == TextureFormat::Rgb9E5Float {
            uses &= FormatUses::SAMPLED | FormatUses::FILTER | FormatUses::COPY;
        }
        if format.has_depth() || format.info().sample_type() != SampleType::Float {
            uses -= FormatUses::FILTER | FormatUses::BLEND | FormatUses::GENERATE_MIPS;
        }
        if format.info().qualifier.is_none() {
            uses -= FormatUses::STORAGE | FormatUses::STORAGE_READ_WRITE;
        }
        let mut sample_counts = 0;
        if uses.contains(FormatUses::RENDER_TARGET) {
            sample_counts = supported.sample_counts | 1;
        }
        Self {
            uses,
            sample_counts,
        }
    }

    /// Everything that can be done. Empty if the device lacks the format.
    pub fn uses(self) -> FormatUses {
        self.uses
    }

    /// Says whether all of these can be done.
    pub fn allows(self, uses: FormatUses) -> bool {
        self.uses.contains(uses)
    }

    /// The numbers of samples that a render target can have, from 1 up.
    #[doc(alias = "supportedSampleCounts")]
    pub fn sample_counts(self) -> impl Iterator<Item = u32> {
        SAMPLE_COUNTS
            .into_iter()
            .filter(move |count| self.sample_counts & count != 0)
    }

    /// Fails unless a render target can have this many samples.
    pub(crate) fn check_samples(self, format: TextureFormat, samples: u32) -> Result<()> {
        let counts: Vec<u32> = self.sample_counts().collect();
        ensure!(
            counts.contains(&samples),
            Unsupported,
            "this device draws to {format:?} with {counts:?} samples, not {samples}"
        );
        Ok(())
    }
}
