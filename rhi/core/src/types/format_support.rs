//! What a device can do with each texture format.

use super::{Supported, TextureFormat};
use rhi_shader::{Result, SampleType, ensure};

/// The numbers of samples that any API can offer.
const SAMPLE_COUNTS: [u32; 7] = [1, 2, 4, 8, 16, 32, 64];

flags! {
    /// A set of operations that a device may support for a texture format.
    FormatUses {
        /// Textures of the format can be made, given colour by uploads, and read in shaders.
        SAMPLED = 0,
        /// The format can be sampled with linear filters. Depth formats lack this, but comparisons
        /// may always filter.
        FILTER = 1,
        /// Shaders can load from or store to storage textures of the format.
        STORAGE = 2,
        /// Shaders can both load and store the format through one binding.
        STORAGE_READ_WRITE = 3,
        /// Render passes can draw to the format.
        RENDER_TARGET = 4,
        /// Draws to the format can blend.
        BLEND = 5,
        /// Mip levels can be generated for the format.
        GENERATE_MIPS = 6,
        /// The format can be copied between textures.
        COPY = 7,
        /// The format's colour or depth can be read back.
        READBACK = 8,
    }
}

/// The operations and sample counts that a device supports for one texture format.
///
/// ```
/// use rhi::{FormatUses, TextureDesc, TextureFormat, TextureUsage};
///
/// # let rhi = rhi::open()?;
/// // Take the first format that this device can blend into, with the most samples that it allows.
/// let format = [TextureFormat::Rgba16Float, TextureFormat::Rgba8Unorm]
///     .into_iter()
///     .find(|&format| rhi.format_support(format).allows(FormatUses::BLEND))
///     .expect("every device blends Rgba8Unorm");
/// let samples = rhi.format_support(format).sample_counts().max().unwrap_or(1);
///
/// let desc = TextureDesc::new_2d(format, 64, 64).usage(TextureUsage::RENDER_TARGET);
/// assert_eq!(rhi.new_texture(desc.samples(samples))?.samples(), samples);
/// # Ok::<(), rhi::Error>(())
/// ```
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

    /// Returns every operation that the device supports for the format. The set is empty if the
    /// device lacks the format.
    pub fn uses(self) -> FormatUses {
        self.uses
    }

    /// Says whether the device supports all of `uses` for the format.
    pub fn allows(self, uses: FormatUses) -> bool {
        self.uses.contains(uses)
    }

    /// Returns the sample counts that a render target of the format can have, from 1 up.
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
