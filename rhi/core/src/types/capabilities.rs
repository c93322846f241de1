//! What a driver can do, and which rules the core has to keep for it.

use super::{AdapterInfo, FormatUses, Limits, Tuning};
use rhi_shader::Features;
use rhi_shader::spirv::CooperativeMatrix;

/// What a driver offers, to users and to the core.
#[derive(Clone, Debug)]
pub struct Capabilities {
    /// The device.
    pub adapter: AdapterInfo,
    /// The device's features.
    pub features: Features,
    /// The device's limits.
    pub limits: Limits,
    /// The products of cooperative matrices that it has.
    pub cooperative_matrices: Vec<CooperativeMatrix>,
    /// Which copies and fills the driver takes.
    pub copy_rules: CopyRules,
    /// When detours pay.
    pub tuning: Tuning,
    /// Whether buffers that the CPU can reach stay mapped, and work like any others. Otherwise they
    /// serve only for staging.
    pub maps: bool,
    /// Whether several of the user's buffers may share a native one.
    pub suballocates: bool,
    /// Whether a buffer that a dispatch or a render pass writes can have no other use there, even
    /// of other bytes. The core then declares its storage bindings writable, or has the other uses
    /// read a copy.
    pub tracks_whole_buffers: bool,
    /// Whether work that is known to be complete needs no barrier before later work.
    pub completion_is_barrier: bool,
    /// Whether a pass can sample its own read-only depth attachment. If not, the core attaches a
    /// copy.
    pub samples_read_only_depth: bool,
    /// Whether indirect draws heed the offset of the index buffer. If not, the core keeps that
    /// offset at 0.
    pub offsets_indirect_indices: bool,
    /// Whether a counted draw leaves later indirect draws alone. If not, the core gives each a
    /// counter too.
    pub forgets_draw_counter: bool,
    /// The most draws that a counter may ask for.
    pub max_counted_draws: u32,
    /// The most layers that the shaders of a pass can choose among.
    pub max_target_layers: u32,
    /// Whether new and discarded textures read as zeros with no help.
    pub zeroes_textures: bool,
    /// Whether the value that an integer attachment is cleared to passes through a 32-bit float.
    pub clears_through_floats: bool,
    /// Whether pipelines depend on which of their textures and samplers filter.
    pub typed_filtering: bool,
    /// Whether it can [translate draws](crate::backend::Driver::create_draws) ahead of their passes.
    pub keeps_draws: bool,
    /// Whether the GPU starts on a submission while the rest of it is translated. If not, large
    /// ones come in batches.
    pub starts_early: bool,
    /// Whether only the thread that opened the driver may call it.
    pub single_threaded: bool,
    /// Whether it cannot wait, as in a browser, and [reports](crate::backend::Driver::report_later) instead. What the CPU
    /// writes to its buffers takes effect after the work that has been submitted, and it keeps what the GPU is
    /// using by itself. So the core lets go of work once that is submitted, and reuses its staging with no wait.
    pub never_blocks: bool,
}

impl Capabilities {
    /// Says whether indirect draws reach the driver as they were recorded.
    pub(crate) fn takes_indirect_draws(&self) -> bool {
        self.offsets_indirect_indices && self.forgets_draw_counter
    }
}

/// The copies and fills that a driver takes. The core lowers all others to those.
#[derive(Clone, Copy, Debug)]
pub struct CopyRules {
    /// Whether the offsets and sizes of buffer copies have to be multiples of 4.
    pub whole_words: bool,
    /// Whether one buffer can be both the source and the destination of a copy.
    pub within_buffer: bool,
    /// Whether it can fill a buffer with zeros.
    pub fills_zeros: bool,
    /// Whether it can fill a buffer with any word.
    pub fills_any_value: bool,
    /// Whether depth and stencil can be read and copied only in whole layers.
    pub whole_depth_layers: bool,
    /// Whether it can copy less than the whole of a multisampled texture.
    pub parts_of_multisampled: bool,
    /// Which other formats it copies the bits of a texture to.
    pub other_formats: OtherFormats,
    /// The multiple of bytes between staged rows that it copies fastest.
    pub best_row_alignment: u32,
    /// A copy of several rows needs a stride that is a multiple of this. Other rows go one at a
    /// time.
    pub stride_alignment: u32,
    /// A copy of several rows needs an offset that is a multiple of this, likewise.
    pub rows_offset_alignment: u32,
}

/// The formats, besides a texture's own, that a driver copies its bits to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OtherFormats {
    /// None.
    None,
    /// Its sRGB twin. Such a driver also copies every colour format to a buffer, compressed or not.
    SrgbTwin,
    /// That, and every uncompressed colour format with blocks of as many bytes.
    SameBlockSize,
}

impl CopyRules {
    /// The rules of a driver that takes every copy whose source and destination do not overlap.
    pub const UNRESTRICTED: Self = Self {
        whole_words: false,
        within_buffer: true,
        fills_zeros: true,
        fills_any_value: true,
        whole_depth_layers: false,
        parts_of_multisampled: true,
        other_formats: OtherFormats::SameBlockSize,
        best_row_alignment: 4,
        stride_alignment: 1,
        rows_offset_alignment: 1,
    };
}

/// What a driver says that its device can do with one format.
#[derive(Clone, Copy, Debug, Default)]
pub struct Supported {
    /// The format's uses, which are empty if the device lacks it.
    pub uses: FormatUses,
    /// The numbers of samples that a render target can have, or'ed together.
    pub sample_counts: u32,
}
